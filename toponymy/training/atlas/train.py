"""Resumable training of an atlas from a file of places, and its atomic saving."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from toponymy.geo.features.point_reader import PointDataset, PointReadOptions, read_point_dataset
from toponymy.geo.region import Region
from toponymy.geo.region_builder import build_region
from toponymy.io.atomic_write import (
    wrap_write_errors,
)
from toponymy.io.input_file import InputFile
from toponymy.names import checkpoint_io, evaluation, registry
from toponymy.names.atlas import Atlas
from toponymy.names.checkpoint import Checkpoint
from toponymy.names.dataset import select_split
from toponymy.names.lists import evaluate_atlas
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.training.atlas.fit import fit_checkpoint
from toponymy.training.atlas.output import save_atlas, validate_atlas_output_path
from toponymy.training.loop import open_resumable_run
from toponymy.types import StageProgressCallback

SMALL_DATASET_MAX_PLACES = 10_000

logger = logging.getLogger(__name__)


def train_atlas(
    input_path: Path,
    region: str | None,
    output_path: Path,
    config: AtlasConfig,
    *,
    options: PointReadOptions | None = None,
    encoding: str | None = None,
    title: str = "",
    credit: str = "",
    overwrite: bool = False,
    on_progress: StageProgressCallback = lambda _stage, _fraction: None,
) -> Atlas:
    """Train an atlas on a file of places and save it.

    The state is kept in `<output_path>.training`, so the same call resumes an interrupted run.
    `output_path` is not modified until the new atlas is complete.

    Parameters
    ----------
    input_path
        A table, gazetteer or GIS file. Rows whose `split` is "dev" are only evaluated.
    region
        A shipped region id, a country's name or code, the path of a file of polygons, "cells", or
        None to choose from the places.
    output_path
        A `.atlas` or `.zip` file, or a directory.
    config
        Adjusted by `scale_config_to_dataset`.
    options, encoding
        How to read `input_path`; detected by default.
    title
        Display name of the region.
    credit
        Attribution of the data, for the model card.
    overwrite
        Whether to replace an atlas at `output_path`.
    on_progress
        Called with the stage name and the fraction done.

    Returns
    -------
    Atlas
        The saved atlas.

    Raises
    ------
    InputError
        If the input is unusable, or `output_path` cannot be written or replaced.
    """
    output_path, options = output_path.resolve(), options or PointReadOptions()
    validate_atlas_output_path(output_path, overwrite=overwrite)
    dataset = read_point_dataset(InputFile.from_source(input_path).with_encoding(encoding), options)
    for notice in dataset.notices:
        logger.warning(notice)
    training_dataset = replace(dataset, table=select_split(dataset.table, "train"))
    built_region = build_region(
        training_dataset, _resolve_country_region(region), title=title, crs=options.crs
    )
    config = scale_config_to_dataset(config, len(training_dataset.table))
    arguments = ["toponymy", "train", input_path.name, *options.to_cli_arguments()]
    arguments += ["--encoding", encoding] if encoding else []
    arguments += ["--region", Path(region).name] if region else []
    arguments += [
        "--out",
        output_path.name,
        "--seed",
        str(config.seed),
        "--epochs",
        str(config.epochs),
    ]
    with (
        wrap_write_errors(output_path),
        run_atlas_training(
            dataset, built_region, config, output_path, credit, shlex.join(arguments), on_progress
        ) as (checkpoint, run_directory),
    ):
        save_atlas(checkpoint, output_path, run_directory)
    return Atlas(checkpoint)


def scale_config_to_dataset(config: AtlasConfig, place_count: int) -> AtlasConfig:
    """Adapt the default model size and epoch count to the size of the dataset.

    Parameters
    ----------
    config
        An `epochs` of 0 requests the default.
    place_count
        Up to `SMALL_DATASET_MAX_PLACES`, the default is 16 epochs and the default LSTM size is
        halved, which loses no accuracy.

    Returns
    -------
    AtlasConfig
        A copy with a positive `epochs`.
    """
    if place_count > SMALL_DATASET_MAX_PLACES:
        return replace(config, epochs=config.epochs or AtlasConfig.epochs)
    hidden = AtlasConfig.hidden // 2 if config.hidden == AtlasConfig.hidden else config.hidden
    return replace(config, epochs=config.epochs or 16, hidden=hidden)


@contextmanager
def run_atlas_training(
    named_places: PointDataset,
    region: Region,
    config: AtlasConfig,
    output_path: Path,
    credit: str,
    command: str,
    on_progress: StageProgressCallback,
) -> Iterator[tuple[Checkpoint, Path]]:
    """Train and evaluate an atlas, keeping its resumable state until the block succeeds.

    Parameters
    ----------
    named_places
        The training places. Rows whose `split` is "dev" are only evaluated.
    region
        The units to predict.
    config
        Used without adjustment.
    output_path
        Locates the state directory, `<output_path>.training`. It is not written.
    credit, command
        Attribution of the data and the training command, for the model card.
    on_progress
        Called with the stage name and the fraction done.

    Yields
    ------
    checkpoint
        The trained atlas, with its metrics in the card.
    run_directory
        The state directory, which the caller may use to stage files.

    Raises
    ------
    InputError
        If most places are outside `region`, or too few names are rare.
    """
    places = named_places.table
    corpus = TrainingCorpus.from_places(select_split(places, "train"), region, config)
    for warning in evaluation.get_small_dataset_warnings(
        corpus.places["normalized_name"].nunique()
    ):
        logger.warning(warning)
    with open_resumable_run(
        output_path, _compute_run_fingerprint(corpus, config), config.seed, on_progress
    ) as run:
        checkpoint = fit_checkpoint(
            corpus, config, run, file_name=named_places.file_name, credit=credit, command=command
        )
        metrics, held_out = dict(checkpoint.card.scores), corpus.places[corpus.places["held_out"]]
        metrics["held_out"] = evaluation.add_baseline_metrics(
            metrics["held_out"], checkpoint, held_out
        )
        if "split" in places and (places["split"] == "dev").any():
            metrics["dev"] = evaluate_atlas(Atlas(checkpoint), select_split(places, "dev"))
        yield replace(checkpoint, card=replace(checkpoint.card, scores=metrics)), run.directory


def _resolve_country_region(region: str | None) -> str | Region | None:
    """Return the units of the world's view if `region` names a country, and otherwise `region`."""
    if region is None or Path(region).is_file():
        return region
    if view := registry.get_country_views().get(registry.resolve_region_id(region) or ""):
        return (
            checkpoint_io.load_region_checkpoint(registry.WORLD_ATLAS_ID)
            .select_country(view.country_code)
            .region
        )
    return region


def _compute_run_fingerprint(corpus: TrainingCorpus, config: AtlasConfig) -> bytes:
    """Serialize the inputs that determine the trained weights."""
    row_hashes = pd.util.hash_pandas_object(
        corpus.places[["normalized_name", "unit", "x", "y"]], index=False
    )
    return repr(config).encode() + row_hashes.to_numpy().tobytes() + corpus.unit_centers.tobytes()
