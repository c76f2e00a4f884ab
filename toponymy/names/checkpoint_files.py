"""Parse and write the files of each kind of checkpoint. `checkpoint_io` verifies them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from toponymy.geo.region import Region
from toponymy.names.alphabet import Alphabet
from toponymy.names.base_checkpoint import BaseCheckpoint, Card
from toponymy.names.bloom_filter import BloomFilter
from toponymy.names.checkpoint import Checkpoint
from toponymy.names.hellinger import HellingerDistances
from toponymy.names.large.checkpoint import LargeCheckpoint
from toponymy.names.large.distances import LargeDistances
from toponymy.names.large.generator import LargeNameGenerator
from toponymy.names.large.model import LargeNameModel
from toponymy.names.model import LetterNetwork, NameModel, NgramNetwork
from toponymy.names.ngrams import NgramTable
from toponymy.runtime.lazy import Lazy
from toponymy.runtime.model_card import CheckpointFormat
from toponymy.runtime.onnx_session import UntrustedGraph

_COMMON_FILENAMES = [
    "grams.parquet", "arrays.npz", "region.json",
    "units.parquet", "edges.parquet", "lakes.parquet", "towns.parquet",
]  # fmt: skip

ATLAS_FORMAT = CheckpointFormat(
    model_label="atlas",
    version=4,
    filenames=["letters.onnx", "grams.onnx", *_COMMON_FILENAMES],
    required_fields=["alphabet", "exponents", *Card.__annotations__],
)
LARGE_ATLAS_FORMAT = replace(
    ATLAS_FORMAT,
    filenames=[
        *LargeNameModel.FILENAMES,
        *LargeNameGenerator.FILENAMES,
        *LargeDistances.FILENAMES,
        *_COMMON_FILENAMES,
    ],
    required_fields=["pattern_alphabet", *Card.__annotations__],
)


def read_regional_files(
    directory: Path, card_fields: dict[str, Any], *, sandboxed: bool
) -> Checkpoint:
    """Parse the files of a regional atlas without validating them.

    Parameters
    ----------
    directory
        Contains the files of `ATLAS_FORMAT`.
    card_fields
        The parsed `card.json`.
    sandboxed
        Run the ONNX graphs in a subprocess with time and memory limits.

    Returns
    -------
    Checkpoint
        A checkpoint that no longer depends on `directory`.
    """

    def read_graph(filename: str) -> bytes:
        graph = (directory / filename).read_bytes()
        return UntrustedGraph(graph) if sandboxed else graph

    region = Region.load(directory)
    unit_count = len(region.units)
    with (
        ThreadPoolExecutor(1) as pool,
        np.load(directory / "arrays.npz", allow_pickle=False) as arrays,
    ):
        # The table is read on this thread, because Arrow retains the memory of a finished thread.
        ngram_network_future = pool.submit(NgramNetwork, read_graph("grams.onnx"))
        ngram_table = NgramTable.from_parquet(directory / "grams.parquet", unit_count)
        model = NameModel(
            Alphabet(card_fields["alphabet"]),
            LetterNetwork(read_graph("letters.onnx"), unit_count),
            ngram_network_future.result(),
            ngram_table,
            arrays["prior"],
            tuple(card_fields["exponents"]),
        )
        return Checkpoint(
            _create_card(card_fields),
            region,
            model,
            arrays["centres"],
            BloomFilter(arrays["bloom"]),
            HellingerDistances(arrays["hellinger"], arrays["profiles"]),
        )


def read_large_files(
    directory: Path, card_fields: dict[str, Any], *, sandboxed: bool
) -> LargeCheckpoint:
    """Parse the files of a large atlas without validating them.

    Parameters
    ----------
    directory, card_fields, sandboxed
        See `read_regional_files`.

    Returns
    -------
    LargeCheckpoint
        Each of its lazy components reads from `directory` on first use.
    """
    region = Region.load(directory)
    country_indices, _ = pd.factorize(region.units["country"])
    with np.load(directory / "arrays.npz", allow_pickle=False) as arrays:
        return LargeCheckpoint(
            _create_card(card_fields),
            region,
            LargeNameModel.load(directory, country_indices, sandboxed=sandboxed),
            arrays["centres"],
            BloomFilter(arrays["bloom"], arrays["bloom_hash_count"].item()),
            arrays["place_counts"],
            Lazy(partial(LargeNameGenerator.load, directory, country_indices, sandboxed=sandboxed)),
            Lazy(partial(LargeDistances.load, directory)),
            Lazy(partial(NgramTable.from_parquet, directory / "grams.parquet", len(region.units))),
            Alphabet(card_fields["pattern_alphabet"]),
        )


def write_regional_files(checkpoint: Checkpoint, directory: Path) -> dict[str, object]:
    """Write the files of `ATLAS_FORMAT`.

    Parameters
    ----------
    checkpoint
        The atlas.
    directory
        Created if necessary.

    Returns
    -------
    dict
        The card fields that only this kind of atlas has.
    """
    model = checkpoint.model
    _write_common_files(
        checkpoint,
        directory,
        prior=model.prior,
        hellinger=checkpoint.distances.edge_distances,
        profiles=checkpoint.distances.unit_embeddings,
    )
    (directory / "letters.onnx").write_bytes(model.letter_network.graph)
    (directory / "grams.onnx").write_bytes(model.ngram_network.graph)
    return {"alphabet": model.alphabet.letters, "exponents": model.exponents}


def write_large_files(checkpoint: LargeCheckpoint, directory: Path) -> dict[str, object]:
    """Write the files of `LARGE_ATLAS_FORMAT`.

    Parameters
    ----------
    checkpoint, directory
        See `write_regional_files`.

    Returns
    -------
    dict
        The card fields that only this kind of atlas has.
    """
    _write_common_files(
        checkpoint,
        directory,
        bloom_hash_count=np.array(checkpoint.training_names.hash_count),
        place_counts=checkpoint.unit_place_counts,
    )
    for component in (checkpoint.model, checkpoint.generator.get(), checkpoint.distances.get()):
        component.save(directory)
    return {"pattern_alphabet": checkpoint.pattern_alphabet.letters}


def _write_common_files(
    checkpoint: BaseCheckpoint, directory: Path, **extra_arrays: np.ndarray
) -> None:
    checkpoint.region.save(directory)
    ngram_table, _ = checkpoint.get_ngram_counts()
    ngram_table.to_parquet(directory / "grams.parquet")
    np.savez_compressed(
        directory / "arrays.npz",
        allow_pickle=False,
        centres=checkpoint.unit_centers,
        bloom=checkpoint.training_names.bits,
        **extra_arrays,
    )


def _create_card(card_fields: dict[str, Any]) -> Card:
    return Card(**{field: card_fields[field] for field in Card.__annotations__})
