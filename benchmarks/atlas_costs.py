"""Measure the latency and file sizes of each shipped atlas.

python -m benchmarks.atlas_costs
"""

from time import process_time

import pandas as pd

import toponymy
from toponymy.names.atlas import Atlas
from toponymy.paths import CHECKPOINTS_DIRECTORY, REGIONS_DIRECTORY, STATIC_DIRECTORY


def main() -> None:
    """Print the median CPU time to locate one name, and the file sizes in MB."""
    atlases = {region: toponymy.load_atlas(region) for region in toponymy.shipped_atlases()}
    # The atlases are interleaved, so that background load affects them equally.
    timing_rounds = [
        {name: _time_posterior(atlas, seed) for name, atlas in atlases.items()}
        for seed in range(60)
    ]
    costs = pd.DataFrame(
        {region: _measure_sizes(region, atlas) for region, atlas in atlases.items()}
    ).T
    costs["ms"] = 1000 * pd.DataFrame(timing_rounds).median()
    costs["times the Swiss"] = costs["ms"] / costs.loc["switzerland", "ms"]
    print(costs.round(1).to_string())


def _time_posterior(atlas: Atlas, seed: int) -> float:
    """Return the CPU seconds to compute the posterior of one randomly chosen town name."""
    names = atlas.region.towns["name"].sample(random_state=seed).tolist()
    start = process_time()
    atlas.posterior(names)
    return process_time() - start


def _measure_sizes(region_id: str, atlas: Atlas) -> dict[str, float]:
    map_paths = [
        *(REGIONS_DIRECTORY / region_id).iterdir(),
        STATIC_DIRECTORY / "regions" / f"{region_id}.json.gz",
    ]
    checkpoint_paths = (CHECKPOINTS_DIRECTORY / region_id).iterdir()
    return {
        "units": len(atlas.region.units),
        "atlas MB": sum(file.stat().st_size for file in checkpoint_paths) / 1e6,
        "map MB": sum(file.stat().st_size for file in map_paths) / 1e6,
    }


if __name__ == "__main__":
    main()
