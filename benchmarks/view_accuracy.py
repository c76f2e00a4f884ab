"""Compare a regional atlas with the world atlas, on the regional atlas's units and prior.

    python -m benchmarks.view_accuracy REGION NAMES.csv

The world's likelihood for a regional unit is that of its own unit at the regional unit's center.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

import toponymy
from benchmarks.markdown_table import print_markdown_table
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.names.atlas import Atlas
from toponymy.names.dataset import assign_places_to_units, select_split
from toponymy.names.evaluation import aggregate_metrics, create_scorer
from toponymy.types import FloatArray


def main(region: str, file: Path) -> None:
    """Print both atlases' metrics on the dev names that neither was trained on."""
    atlas, world = toponymy.load_atlas(region), toponymy.load_atlas("world")
    dev = select_split(read_point_dataset(file).table, "dev")
    dev = assign_places_to_units(dev, atlas.region, atlas.model.alphabet)
    is_known = dev["name"].map(lambda name: atlas.is_known(name) or world.is_known(name))
    print(f"{is_known.sum():,} of {len(dev):,} dev names are known to an atlas, and are omitted.")
    dev = dev[~is_known]

    scorer = create_scorer(atlas.region, atlas.model.prior, atlas.checkpoint.unit_centers)
    regional_scores = scorer.score_names(atlas.posterior(dev["name"]), dev)
    world_scores = scorer.score_names(_transfer_posterior(world, atlas, dev["name"]), dev)
    print_markdown_table(
        {region: aggregate_metrics(regional_scores), "world": aggregate_metrics(world_scores)}
    )
    gain = world_scores["bits"] - regional_scores["bits"]
    print(f"\nThe world gains {gain.mean():+.3f} bits, with a standard error of {gain.sem():.3f}.")


def _transfer_posterior(world: Atlas, atlas: Atlas, names: pd.Series) -> FloatArray:
    """Return P(unit | name) over the units of `atlas`, from its prior and `world`'s likelihood."""
    lat, lon = atlas.region.unproject_points(atlas.checkpoint.unit_centers)
    world_units, _ = world.region.find_nearest_units(lat, lon)
    scores = world.checkpoint.score_names([world.spell(name) for name in names])
    posterior = scores.compute_posterior(world_units, uniform_prior=True) * atlas.model.prior
    return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))


if __name__ == "__main__":
    typer.run(main)
