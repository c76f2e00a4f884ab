"""Evaluate a regional atlas and its baselines on the dev split.

python -m benchmarks.locate_accuracy NAMES.csv [--region ID] [--post] [--record]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from scipy.optimize import minimize_scalar
from scipy.special import softmax

import toponymy
from benchmarks import gru_baseline, ngram_baseline
from benchmarks.calibration import compute_calibration_curve
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.names import checkpoint_io
from toponymy.names.checkpoint import Checkpoint
from toponymy.names.dataset import assign_places_to_units, select_split
from toponymy.names.evaluation import PosteriorScorer, aggregate_metrics
from toponymy.paths import ROOT_DIRECTORY
from toponymy.runtime import model_card
from toponymy.runtime.model_card import format_command_line
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.training.loop import TrainingRun
from toponymy.types import FloatArray


def main(
    file: Path,
    region: str = "switzerland",
    dev_file: Path | None = None,
    post: bool = False,
    record: bool = False,
) -> None:
    """Print each model's metrics on the dev names.

    --post also trains the blog post's GRU, which is slow, so only 500 names are evaluated.

    --dev-file supplies the dev places if FILE contains only training places.

    --record writes the metrics to the atlas's measured.json, for the Models page.
    """
    atlas = toponymy.load_atlas(region)
    if not isinstance(atlas.checkpoint, Checkpoint):
        raise typer.BadParameter(f"{region} is a large atlas; use benchmarks.country_accuracy.")
    places = read_point_dataset(file).table
    corpus = TrainingCorpus.from_places(select_split(places, "train"), atlas.region, AtlasConfig())
    dev = select_split(read_point_dataset(dev_file).table if dev_file else places, "dev")
    dev = assign_places_to_units(dev, atlas.region, corpus.alphabet)
    dev = dev.sample(500, random_state=0) if post else dev
    names = dev["normalized_name"].tolist()
    posteriors = {
        "The atlas": atlas.posterior(names),
        "The n-gram expert": ngram_baseline.compute_posterior(corpus, names),
        "The prior alone": np.tile(corpus.prior, (len(names), 1)),
    }
    if post:
        posteriors |= _compute_gru_posteriors(
            corpus, names, ROOT_DIRECTORY / ".cache" / f"post-{Path(region).name}"
        )
    scorer = PosteriorScorer(corpus.prior, corpus.unit_centers, atlas.region.unit_areas_km2)
    scores = {
        model: aggregate_metrics(scorer.score_names(posterior, dev))
        for model, posterior in posteriors.items()
    }
    print(pd.DataFrame(scores).T.to_string())
    if record:
        curves = {
            model: compute_calibration_curve(
                [(posterior, dev["unit"])], atlas.region.unit_areas_km2
            )
            for model, posterior in posteriors.items()
        }
        model_card.record_metrics(
            checkpoint_io.resolve_checkpoint_path(region),
            "post" if post else "dev",
            format_command_line("python -m benchmarks.locate_accuracy", sys.argv[1:]),
            {"scores": scores} | ({} if post else {"calibration": curves}),
        )


def _compute_gru_posteriors(
    corpus: TrainingCorpus, names: list[str], run_directory: Path
) -> dict[str, FloatArray]:
    """Train the GRU, and return its posteriors with and without the prior and tempering."""
    run_directory.mkdir(parents=True, exist_ok=True)
    model = gru_baseline.fit_gru(
        corpus, TrainingRun(run_directory, 0, lambda _stage, _fraction: None), epochs=8
    )

    def compute_log_likelihood(normalized_names: list[str]) -> FloatArray:
        # Padding after the end symbol has probability 1, so it is omitted to save time.
        encoded_names = (torch.tensor(corpus.alphabet.encode([name])) for name in normalized_names)
        log_likelihoods = (
            model.compute_unit_log_likelihoods(
                codes[:, : gru_baseline.MAX_NAME_LENGTH + 1], corpus.unit_centers
            )
            for codes in encoded_names
        )
        return np.array(list(log_likelihoods), dtype=float)

    def compute_tempered_posterior(log_p: FloatArray, exponent: float) -> FloatArray:
        return np.asarray(softmax(exponent * log_p + np.log(corpus.prior), axis=1))

    held_out = corpus.places[corpus.places["held_out"]].sample(200, random_state=0)
    held_out_log_p = compute_log_likelihood(held_out["normalized_name"].tolist())
    dev_log_p = compute_log_likelihood(names)

    def compute_held_out_loss(exponent: float) -> float:
        posterior = compute_tempered_posterior(held_out_log_p, exponent)
        return float(-np.log(posterior[np.arange(len(held_out_log_p)), held_out["unit"]]).mean())

    optimum = minimize_scalar(compute_held_out_loss, bounds=(0, 1.5))
    return {
        "The post’s GRU, uniform prior": softmax(dev_log_p, axis=1),
        "The post’s GRU, density prior, tempered": compute_tempered_posterior(dev_log_p, optimum.x),
    }


if __name__ == "__main__":
    typer.run(main)
