"""Embed names with the hashed n-gram network.

The dot product of a name's vector and a unit's vector is log P(name | unit), up to an additive
constant per name and a calibration exponent.
"""

import numpy as np

from toponymy.names.large.country_model import find_scored_positions
from toponymy.runtime.onnx_session import create_session
from toponymy.types import FloatArray, IntArray

PADDING_ROW = 0  # the table row of an absent n-gram, which is all zeros

_UNACCENTED_LENGTHS = (2, 3, 4, 5)
_ACCENTED_LENGTHS = (1, 3)
HASHED_NGRAM_LENGTHS = np.array(_UNACCENTED_LENGTHS + _ACCENTED_LENGTHS)
_BEFORE_START_CODE = 255
# The multipliers of Fibonacci hashing and of MurmurHash3's finalizer.
_STEP_MULTIPLIER = np.uint32(0x9E3779B1)
_FINAL_MULTIPLIER = np.uint32(0x85EBCA6B)


def hash_ngrams(codes: IntArray, unaccented_codes: IntArray, row_count: int) -> IntArray:
    """Map the n-grams that end at each position of each name to rows of the embedding table.

    Parameters
    ----------
    codes, unaccented_codes
        The encoded names, with and without accents.
    row_count
        The number of rows in the table: a power of two.

    Returns
    -------
    IntArray
        Shape (names, columns - 1, n-grams), as int32, with `PADDING_ROW` at padding. The last axis
        corresponds to `HASHED_NGRAM_LENGTHS`.
    """
    hashes = []
    sources = (unaccented_codes, _UNACCENTED_LENGTHS), (codes, _ACCENTED_LENGTHS)
    for seed, (source, lengths) in enumerate(sources, start=1):
        state = np.full(codes.shape, seed, np.uint32)
        letters = source.astype(np.uint32)
        for length in range(1, max(lengths) + 1):
            state = (state ^ letters) * _STEP_MULTIPLIER
            state ^= state >> 15
            if length in lengths:
                hashes.append(state[:, 1:])
            letters[:, 1:] = letters[:, :-1]
            letters[:, 0] = _BEFORE_START_CODE
    rows = (np.stack(hashes, axis=-1) * _FINAL_MULTIPLIER) >> (33 - row_count.bit_length())
    rows = np.maximum(rows, PADDING_ROW + 1) * find_scored_positions(codes)[..., None]
    return np.asarray(rows, np.int32)


class NameEncoder:
    """The embedding table of hashed n-grams, and the network that pools their embeddings.

    The table is outside the graph, so that it is stored compressed and held in memory only once.

    Attributes
    ----------
    table
        Shape (rows, dimensions), as int8. The graph applies the quantization scale.
    graph
        The serialized ONNX model.
    """

    def __init__(self, table: IntArray, graph: bytes) -> None:
        self.table = table
        self.graph = graph
        self._session = create_session(graph)

    def embed_names(self, ngram_rows: IntArray) -> FloatArray:
        """Compute a vector for each name.

        Parameters
        ----------
        ngram_rows
            A result of `hash_ngrams`. Set an element to `PADDING_ROW` to mask its n-gram.

        Returns
        -------
        FloatArray
            Shape (names, dimensions), as float32.
        """
        embeddings = self.table.take(np.moveaxis(ngram_rows, -1, 0), axis=0)
        input_feed = {
            "embeddings": embeddings.sum(axis=0, dtype=np.int16).astype(np.float32),
            "mask": (ngram_rows != PADDING_ROW).any(axis=-1).astype(np.float32),
        }
        return np.asarray(self._session.run(None, input_feed)[0])

    def is_valid(self) -> bool:
        """Test the type and shape of a table that may come from an untrusted file."""
        row_count = len(self.table)
        return (
            self.table.dtype == np.int8
            and self.table.ndim == 2
            and row_count > 1
            and row_count.bit_count() == 1
        )
