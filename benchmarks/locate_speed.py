"""Time the atlas against the blog post's GRU, each on one thread.

python -m benchmarks.locate_speed
"""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import median
from time import perf_counter

import torch

import toponymy
from benchmarks.gru_baseline import LocationGRU, pad_codes


def main() -> None:
    """Print the fraction of generated names that are novel, and the time to locate one name."""
    torch.set_num_threads(1)
    atlas = toponymy.load_atlas()
    towns = atlas.units["name"].sample(100, random_state=0)
    generated_names = [
        name
        for town in towns
        for name in atlas.generate(place=town, n=20, seed=0, include_known=True)
    ]
    novel_names = [name for name in generated_names if not atlas.is_known(name)]
    fraction = len(novel_names) / len(generated_names)
    print(f"Generated names that are new, unfiltered: {fraction:.1%} of {len(generated_names)}")

    gru = LocationGRU(len(atlas.model.alphabet)).eval()  # speed is independent of the weights

    def run_gru(name: str, *, padded: bool) -> object:
        codes = torch.tensor(atlas.model.alphabet.encode([atlas.spell(name)]))
        return gru.compute_unit_log_likelihoods(
            pad_codes(codes) if padded else codes, atlas.checkpoint.unit_centers
        )

    names = novel_names[:: len(novel_names) // 30]
    atlas_seconds = _measure_median_seconds(lambda name: atlas.posterior([name]), names)
    print(f"atlas.posterior, one name: {1000 * atlas_seconds:.2f} ms")
    for padded, label in [(True, "16 steps, as published"), (False, "without its padding")]:
        gru_seconds = _measure_median_seconds(partial(run_gru, padded=padded), names)
        ratio = gru_seconds / atlas_seconds
        print(f"The post's GRU, {label}: {1000 * gru_seconds:.0f} ms, {ratio:.0f} times ours")


def _measure_median_seconds[T](call: Callable[[T], object], inputs: Iterable[T]) -> float:
    durations = []
    for argument in inputs:
        start = perf_counter()
        call(argument)
        durations.append(perf_counter() - start)
    return median(durations)


if __name__ == "__main__":
    main()
