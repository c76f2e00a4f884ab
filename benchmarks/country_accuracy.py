"""Evaluate the `world` atlas on unseen villages, against a naive Bayes classifier and the prior.

    python -m benchmarks.country_accuracy PLACES.parquet DEV.csv [--record]

PLACES has the training rows and the dev rows of all countries. DEV is an independent set from
fewer countries. Both have `name`, `lat`, `lon` and `country`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import toponymy
from benchmarks import naive_bayes_baseline
from benchmarks.calibration import compute_calibration_curve
from benchmarks.markdown_table import print_markdown_table
from toponymy.names.atlas import Atlas
from toponymy.names.dataset import assign_places_to_units, select_split
from toponymy.names.evaluation import aggregate_metrics, compute_credible_region, create_scorer
from toponymy.names.registry import WORLD_ATLAS_ID
from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime.model_card import Metrics, format_command_line, record_metrics

_CHUNK_SIZE = 250  # names
_ATLAS_LABEL = "The atlas"
_BASELINE_LABEL = "Naive Bayes"


def main(file: Path, dev_file: Path, record: bool = False) -> None:
    """Print the rate of the right country, the median error and the calibration.

    --record writes the metrics to the atlas's measured.json, for the Models page.
    """
    atlas, places = toponymy.load_atlas(WORLD_ATLAS_ID), pd.read_parquet(file)
    dev = select_split(places, "dev")
    independent_dev = pd.read_csv(dev_file, keep_default_na=False)
    sections = _measure_country_accuracy(atlas, select_split(places, "train"), dev, independent_dev)
    sections["dev"] = _measure_location_accuracy(atlas, dev)

    command = format_command_line("python -m benchmarks.country_accuracy", sys.argv[1:])
    for section_name, metrics in sections.items():
        print_markdown_table(metrics["scores"])
        if record:
            record_metrics(CHECKPOINTS_DIRECTORY / WORLD_ATLAS_ID, section_name, command, metrics)


def _measure_country_accuracy(
    atlas: Atlas, train: pd.DataFrame, dev: pd.DataFrame, independent_dev: pd.DataFrame
) -> dict[str, Metrics]:
    """Classify `dev` among all countries, and `independent_dev` among its own."""
    names = pd.concat([dev["name"], independent_dev["name"]], ignore_index=True)
    atlas_scores = _compute_country_posteriors(atlas, names)
    baseline_scores = naive_bayes_baseline.compute_log_likelihoods(train, names)
    dev_rows, independent_rows = slice(len(dev)), slice(len(dev), None)
    countries = independent_dev["country"].unique()

    def compute_accuracy(scores: pd.DataFrame, places: pd.DataFrame) -> float:
        return round(float((scores.idxmax(axis=1).to_numpy() == places["country"]).mean()), 3)

    all_country_scores = {
        label: {"right_country_of_all": compute_accuracy(scores[dev_rows], dev)}
        for label, scores in {_ATLAS_LABEL: atlas_scores, _BASELINE_LABEL: baseline_scores}.items()
    }
    independent_scores = {
        label: {"right_country": compute_accuracy(scores[independent_rows], independent_dev)}
        for label, scores in {
            _ATLAS_LABEL: atlas_scores[countries],
            f"{_ATLAS_LABEL}, among all countries": atlas_scores,
            _BASELINE_LABEL: baseline_scores[countries],
        }.items()
    }
    return {
        "all_countries": {"scores": all_country_scores},
        "countries": {"scores": independent_scores},
    }


def _compute_country_posteriors(atlas: Atlas, names: pd.Series) -> pd.DataFrame:
    """Return P(country | name), with a row per name and a column per country code."""
    countries = atlas.units["country"].drop_duplicates()  # a country's units are consecutive
    posteriors = [
        np.add.reduceat(
            atlas.posterior(names[start : start + _CHUNK_SIZE]), countries.index, axis=1
        )
        for start in range(0, len(names), _CHUNK_SIZE)
    ]
    return pd.DataFrame(np.concatenate(posteriors), columns=countries)


def _measure_location_accuracy(atlas: Atlas, dev: pd.DataFrame) -> Metrics:
    """Return the scores of the atlas and of its prior, and the atlas's calibration curve."""
    dev = assign_places_to_units(dev, atlas.region, atlas.model.alphabet)
    prior, areas = atlas.model.prior, atlas.region.unit_areas_km2
    scorer = create_scorer(atlas.region, prior, atlas.checkpoint.unit_centers)
    chunks = [dev[start : start + _CHUNK_SIZE] for start in range(0, len(dev), _CHUNK_SIZE)]
    atlas_scores = pd.concat(
        scorer.score_names(atlas.posterior(chunk["name"]), chunk) for chunk in chunks
    )
    prior_scores = pd.DataFrame(
        {
            "bits": 0,
            "km": scorer.compute_baseline_errors_km(dev),
            "covered_by_count": compute_credible_region(prior, 0.8)[dev["unit"]],
            "covered_by_area": compute_credible_region(prior, 0.8, areas)[dev["unit"]],
        }
    )
    curve = compute_calibration_curve(
        ((atlas.posterior(chunk["name"]), chunk["unit"]) for chunk in chunks), areas
    )
    return {
        "scores": {
            # The other sections have this rate, by the file's countries instead of the units'.
            _ATLAS_LABEL: aggregate_metrics(atlas_scores.drop(columns="right_country")),
            "The prior alone": aggregate_metrics(prior_scores),
        },
        "calibration": {_ATLAS_LABEL: curve},
    }


if __name__ == "__main__":
    typer.run(main)
