"""Compare two estimators of the Hellinger distance between adjacent units.

    python -m benchmarks.borders_accuracy NAMES.csv

The reference is a slow, independent estimate from 1,000 names sampled in each unit of a pair.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy.special import softmax

import toponymy
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.names.dataset import assign_places_to_units, select_split
from toponymy.names.generation import sample_names
from toponymy.names.hellinger import compute_hellinger_distance, estimate_bhattacharyya_coefficients
from toponymy.names.model import NameModel
from toponymy.types import FloatArray, IntArray


def main(file: Path, region: str = "switzerland") -> None:
    """Print the errors of the blog post's 250-name estimator and of the atlas's estimator."""
    atlas, rng = toponymy.load_atlas(region), np.random.default_rng(0)
    borders, model = atlas.borders(), atlas.model
    if not isinstance(model, NameModel):
        raise typer.BadParameter(f"region must be a regional atlas, got {region!r}.")
    unit_pairs, atlas_estimates = (
        borders[["left", "right"]].to_numpy(),
        borders["hellinger"].to_numpy(),
    )
    places = read_point_dataset(file).table
    train_places = select_split(places, "train")
    train_names = assign_places_to_units(train_places, atlas.region, model.alphabet)[
        "normalized_name"
    ]
    sample_estimates = [
        _estimate_from_name_sample(
            model, train_names.sample(250, random_state=i).tolist(), unit_pairs
        )
        for i in range(10)
    ]
    is_strong = atlas_estimates > np.quantile(atlas_estimates, 0.95)
    reference_indices = np.r_[
        rng.choice(len(atlas_estimates), 30), rng.choice(np.flatnonzero(is_strong), 30)
    ]
    reference = np.array(
        [_estimate_reference_distance(model, pair, rng) for pair in unit_pairs[reference_indices]]
    )

    def compute_errors(
        estimates: list[FloatArray], expected: FloatArray, border_indices: np.ndarray
    ) -> dict[str, float]:
        error = np.abs(np.array(estimates)[:, border_indices] - expected)
        return {"mean gap": float(error.mean()), "largest": float(error.max(axis=1).mean())}

    errors_by_comparison = {
        "250 names against the atlas, all borders": compute_errors(
            sample_estimates, atlas_estimates, np.arange(len(atlas_estimates))
        ),
        "250 names against the atlas, strongest 5%": compute_errors(
            sample_estimates, atlas_estimates[is_strong], is_strong
        ),
        "250 names against the reference, 60 borders": compute_errors(
            sample_estimates, reference, reference_indices
        ),
        "the atlas against the reference, 60 borders": compute_errors(
            [atlas_estimates], reference, reference_indices
        ),
    }
    print(
        f"{len(atlas_estimates):,} borders, mean {atlas_estimates.mean():.3f}, "
        f"strongest 5% {atlas_estimates[is_strong].mean():.3f}"
    )
    print(pd.DataFrame(errors_by_comparison).T.round(3).to_string())


def _estimate_from_name_sample(
    model: NameModel, names: list[str], unit_pairs: IntArray
) -> FloatArray:
    """Return each pair's Hellinger distance, with P(name given unit) normalized over `names`."""
    sqrt_probabilities = np.sqrt(softmax(model.score_letters(names).astype(float), axis=0))
    return compute_hellinger_distance(sqrt_probabilities[:, unit_pairs].prod(axis=2).sum(axis=0))


def _estimate_reference_distance(
    model: NameModel, unit_pair: IntArray, rng: np.random.Generator
) -> float:
    """Return the Hellinger distance of two units, from 1,000 names sampled in each."""
    names, _ = sample_names(model, np.repeat(unit_pair, 1_000), rng)
    log_p = model.letter_network.compute_log_probabilities(
        model.alphabet.encode(names), unit_pair
    ).sum(axis=1)
    return float(compute_hellinger_distance(estimate_bhattacharyya_coefficients([log_p]))[0, 1])


if __name__ == "__main__":
    typer.run(main)
