"""Resumable training of a large atlas from a file of millions of places."""

import logging
import shlex
from dataclasses import asdict, replace
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.features.point_reader import PointReadOptions
from toponymy.geo.region_builder import normalize_title
from toponymy.io.atomic_write import wrap_write_errors
from toponymy.io.input_file import InputFile
from toponymy.names.alphabet import Alphabet, normalize_whitespace
from toponymy.names.atlas import Atlas
from toponymy.names.base_checkpoint import Card
from toponymy.names.bloom_filter import BloomFilter
from toponymy.names.dataset import select_split
from toponymy.names.large.checkpoint import LargeCheckpoint
from toponymy.names.lists import evaluate_atlas
from toponymy.runtime.lazy import Lazy
from toponymy.training.atlas.output import save_atlas, validate_atlas_output_path
from toponymy.training.large.config import LargeAtlasConfig
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.corpus_builder import build_corpus
from toponymy.training.large.distances import estimate_distances
from toponymy.training.large.encoding import iterate_name_chunks
from toponymy.training.large.generator import fit_generator
from toponymy.training.large.model import fit_large_model
from toponymy.training.large.pattern_table import build_pattern_table
from toponymy.training.large.reader import read_large_places
from toponymy.training.loop import TrainingRun, open_resumable_run
from toponymy.types import StageProgressCallback

MAX_EVALUATED_PLACE_COUNT = 20_000  # of each split; a larger one is sampled
# A Bloom filter gets 24 bits per name up to this size, and never fewer than the minimum.
_BLOOM_FILTER_BYTES = 4_000_000
_MIN_BLOOM_BITS_PER_NAME = 11

logger = logging.getLogger(__name__)


def train_large_atlas(
    input_path: Path,
    output_path: Path,
    config: LargeAtlasConfig,
    *,
    budget: float = 1,
    options: PointReadOptions | None = None,
    encoding: str | None = None,
    title: str = "",
    credit: str = "",
    overwrite: bool = False,
    on_progress: StageProgressCallback = lambda _stage, _fraction: None,
) -> Atlas:
    """Train a large atlas on a file of places and save it.

    The state of both networks is kept in `<output_path>.training`, so the same call resumes an
    interrupted run. The other stages are short and deterministic, and are repeated. `output_path`
    is not modified until the new atlas is complete.

    Parameters
    ----------
    input_path
        See `read_large_places`. Rows whose `split` is "dev" are only evaluated.
    output_path
        A `.atlas` or `.zip` file, or a directory.
    config
        The settings of every stage.
    budget
        The factor for `LargeAtlasConfig.scale_budget`.
    options, encoding, title, credit, overwrite, on_progress
        See `train_atlas`.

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
    file = InputFile.from_source(input_path).with_encoding(encoding)
    config, title = config.scale_budget(budget), normalize_title(title)
    corpus, places_by_split = _prepare_data(file, options, config, title, on_progress)

    arguments = ["toponymy", "train", file.name, *options.to_cli_arguments()]
    arguments += ["--encoding", encoding] if encoding else []
    arguments += ["--large", "--out", output_path.name, "--seed", str(config.seed)]
    arguments += ["--budget", f"{budget:g}"] if budget != 1 else []
    arguments += ["--title", title] if title else []
    card = Card(
        data={"file": file.name, "places": len(corpus.unit_indices), "names": len(corpus.names)},
        credit=credit,
        command=shlex.join(arguments),
        settings=asdict(config),
        scores={},
        particles=[],  # the generator predicts case itself
        unusual_bits=0,
    )
    fingerprint = _compute_run_fingerprint(corpus, config)
    with (
        wrap_write_errors(output_path),
        open_resumable_run(output_path, fingerprint, config.seed, on_progress) as run,
    ):
        checkpoint = _fit_checkpoint(corpus, config, card, run)
        scores = _evaluate_splits(Atlas(checkpoint), places_by_split, run)
        checkpoint = replace(checkpoint, card=replace(checkpoint.card, scores=scores))
        save_atlas(checkpoint, output_path, run.directory)
    return Atlas(checkpoint)


def _prepare_data(
    file: InputFile,
    options: PointReadOptions,
    config: LargeAtlasConfig,
    title: str,
    on_progress: StageProgressCallback,
) -> tuple[LargeCorpus, dict[str, pd.DataFrame]]:
    """Return the corpus, and the places to evaluate by split. The file's table is then freed."""
    on_progress("reading", 0)
    places = read_large_places(file, options)
    on_progress("reading", 1)
    dev_places = places[places["split"] == "dev"] if "split" in places else places.iloc[:0]
    place_count, places = len(places), select_split(places, "train")
    if unused_count := place_count - len(places) - len(dev_places):
        logger.warning("Left out, with a split other than train or dev: %s.", f"{unused_count:,}")
    on_progress("units", 0)
    corpus, held_out_places = build_corpus(places, config, title or file.name.partition(".")[0])
    on_progress("units", 1)
    return corpus, {"held_out": held_out_places, "dev": dev_places}


def _fit_checkpoint(
    corpus: LargeCorpus, config: LargeAtlasConfig, card: Card, run: TrainingRun
) -> LargeCheckpoint:
    """Run the stages in order, and assemble their results."""
    model = fit_large_model(corpus, config.model, run)
    generator = fit_generator(corpus, model.unit_vectors, config.generator, run)
    distances = estimate_distances(corpus, model, config.distances, run)
    run.on_progress("name statistics", 0)
    pattern_table, pattern_alphabet = build_pattern_table(corpus, config)
    run.on_progress("name statistics", 0.5)
    training_names = _build_bloom_filter(corpus, model.alphabet)
    run.on_progress("name statistics", 1)

    x, y, z = corpus.unit_positions.T
    lat, lon = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return LargeCheckpoint(
        replace(card, unusual_bits=model.unusual_bits),
        corpus.region,
        model,
        corpus.region.project_points(lat, lon),
        training_names,
        np.bincount(corpus.unit_indices, minlength=len(model.prior)).astype(np.int32),
        Lazy(lambda: generator),
        Lazy(lambda: distances),
        Lazy(lambda: pattern_table),
        pattern_alphabet,
    )


def _build_bloom_filter(corpus: LargeCorpus, alphabet: Alphabet) -> BloomFilter:
    """Return a filter of the normalized names of the places and of the region's towns."""
    town_names = corpus.region.towns["name"].tolist()
    name_count = len(corpus.names) + len(town_names)
    max_bytes = max(_BLOOM_FILTER_BYTES, _MIN_BLOOM_BITS_PER_NAME * name_count // 8)
    bloom_filter = BloomFilter.create_empty(name_count, max_bytes)
    for names in chain(iterate_name_chunks(corpus.names), [town_names]):
        bloom_filter.add_names(normalize_whitespace(alphabet.transliterate(name)) for name in names)
    return bloom_filter


def _evaluate_splits(
    atlas: Atlas, places_by_split: dict[str, pd.DataFrame], run: TrainingRun
) -> dict[str, dict[str, float]]:
    """Return the metrics of each split. One that is empty or cannot be scored is omitted."""
    scores = {}
    for split, places in places_by_split.items():
        if places.empty:
            continue
        sample = places.sample(min(len(places), MAX_EVALUATED_PLACE_COUNT), random_state=run.seed)
        try:
            scores[split] = evaluate_atlas(
                atlas,
                sample.sort_index().astype({"lat": float, "lon": float}),
                on_progress=partial(run.on_progress, f"scoring {split} names"),
            )
        except InputError as error:  # unusable dev rows must not cost the trained atlas
            logger.warning("The %s rows were not scored. %s", split, error)
    # The Bloom filter contains the held-out names, but the models were not trained on them.
    scores.get("held_out", {}).pop("names_trained_on", None)
    return scores


def _compute_run_fingerprint(corpus: LargeCorpus, config: LargeAtlasConfig) -> bytes:
    """Hash the inputs that determine the trained weights."""
    digest = sha256(repr(config).encode())
    for names in iterate_name_chunks(corpus.names):
        digest.update("\n".join(names).encode())
    for array in (
        corpus.name_indices,
        corpus.unit_indices,
        corpus.populations,
        corpus.is_held_out,
        corpus.unit_positions,
    ):
        digest.update(array.tobytes())
    return digest.digest()
