"""Score names under one interpolated Kneser-Ney character model per country.

In backoff form, log P(letter | history) is a sum of one term for each n-gram that ends at the
letter and one backoff weight for each context that precedes it. A context is itself an n-gram of
the name, so its backoff weight is stored in that n-gram's entry, and

    log P(name | country) = Σ weight[n-gram, country]

over the n-grams of the name that are in the table.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toponymy.names.alphabet import BOUNDARY_CODE
from toponymy.types import BoolArray, FloatArray, IntArray

MAX_ORDER = 5
BITS_PER_LETTER = 5
NATS_PER_WEIGHT = 1 / 8  # the quantization step, which gives int8 a range of ±16 nats

# Most countries have most unigrams and bigrams, so dense rows are faster to sum than sparse ones.
_DENSE_ORDER = 2
_DENSE_KEY_COUNT = 2 << BITS_PER_LETTER * _DENSE_ORDER


def find_scored_positions(codes: IntArray) -> BoolArray:
    """Find each name's letters and closing boundary.

    Parameters
    ----------
    codes
        A result of `Alphabet.encode`.

    Returns
    -------
    BoolArray
        A mask over `codes[:, 1:]` that is False at padding.
    """
    is_scored = np.asarray(codes[:, :-1] != BOUNDARY_CODE)
    is_scored[:, 0] = True
    return is_scored


def compute_ngram_keys(codes: IntArray) -> IntArray:
    """Pack every n-gram into an integer: a leading 1 bit, then `BITS_PER_LETTER` for each code.

    Parameters
    ----------
    codes
        Encoded names without accents.

    Returns
    -------
    IntArray
        Shape (`MAX_ORDER`, names, columns - 1), as uint32. Element [n - 1, i, j] is the key of the
        n-gram that ends at `codes[i, j + 1]`, or 0 if it extends past either boundary.
    """
    codes = codes.astype(np.uint32)
    keys = np.zeros((MAX_ORDER, *codes.shape), np.uint32)
    keys[0] = 1 << BITS_PER_LETTER | codes
    for index in range(1, MAX_ORDER):
        keys[index, :, index:] = keys[index - 1, :, index - 1 : -1] << BITS_PER_LETTER
        keys[index, :, index:] |= codes[:, index:]
    return np.asarray(keys[:, :, 1:] * find_scored_positions(codes))


@dataclass(frozen=True, eq=False)
class CountryModel:
    """A sparse (n-gram, country) table of quantized weights, in compressed sparse row format.

    Attributes
    ----------
    keys
        Each row's key from `compute_ngram_keys`, in ascending order.
    row_offsets
        The index of each row's first entry, followed by the number of entries.
    country_indices, weights
        Each entry's column, and its int8 value in units of `NATS_PER_WEIGHT`.
    country_count
        The number of columns.
    """

    keys: IntArray
    row_offsets: IntArray
    country_indices: IntArray
    weights: IntArray
    country_count: int

    @classmethod
    def from_arrays(cls, arrays: dict[str, IntArray], country_count: int) -> CountryModel:
        """Decode a result of `to_arrays`.

        Parameters
        ----------
        arrays
            The stored arrays, by name.
        country_count
            The number of countries.

        Returns
        -------
        CountryModel
            The table, which has not been validated.
        """
        row_offsets = np.zeros(len(arrays["row_lengths"]) + 1, np.int32)
        row_offsets[1:] = arrays["row_lengths"]
        keys = arrays["key_differences"]
        return cls(
            np.cumsum(keys, out=keys),
            np.cumsum(row_offsets, out=row_offsets),
            arrays["country_indices"],
            arrays["weights"],
            country_count,
        )

    def to_arrays(self) -> dict[str, IntArray]:
        """Return the table as named arrays, with sorted values delta-encoded for compression."""
        return {
            "key_differences": np.diff(self.keys, prepend=np.uint32(0)),
            "row_lengths": np.diff(self.row_offsets).astype(np.min_scalar_type(self.country_count)),
            "country_indices": self.country_indices,
            "weights": self.weights,
        }

    def compute_log_likelihoods(self, codes: IntArray) -> FloatArray:
        """Compute log P(name | country).

        Parameters
        ----------
        codes
            Encoded names without accents.

        Returns
        -------
        FloatArray
            Shape (names, countries), as float32.
        """
        keys = compute_ngram_keys(codes)
        totals = self._dense_weights[keys[:_DENSE_ORDER]].sum(axis=(0, 2), dtype=np.int32)

        sparse_keys = keys[_DENSE_ORDER:]
        name_indices, query_keys = np.nonzero(sparse_keys)[1], sparse_keys[sparse_keys > 0]
        rows = np.minimum(self.keys.searchsorted(query_keys), len(self.keys) - 1)
        starts = self.row_offsets[rows]
        lengths = (self.row_offsets[rows + 1] - starts) * (self.keys[rows] == query_keys)
        entries = np.repeat(starts - lengths.cumsum() + lengths, lengths)
        entries += np.arange(len(entries))
        cells = np.repeat(name_indices * self.country_count, lengths)
        cells += self.country_indices.take(entries)
        sparse_totals = np.bincount(cells, self.weights.take(entries), totals.size)
        log_likelihoods = (totals + sparse_totals.reshape(totals.shape)) * NATS_PER_WEIGHT
        return np.asarray(log_likelihoods, np.float32)

    def is_valid(self) -> bool:
        """Test the types and index ranges of a table that may come from an untrusted file."""
        row_lengths = np.diff(self.row_offsets)
        return bool(
            self.keys.dtype == np.uint32
            and self.keys.shape == row_lengths.shape
            and (self.keys[1:] > self.keys[:-1]).all()
            and self.keys[0] > 0
            and 0 <= row_lengths.min() <= row_lengths.max() <= self.country_count
            and self.weights.dtype == np.int8
            and self.weights.shape == self.country_indices.shape == (self.row_offsets[-1],)
            and self.country_indices.dtype in (np.uint8, np.uint16)
            and self.country_indices.max() < self.country_count
        )

    @cached_property
    def _dense_weights(self) -> IntArray:
        """The rows up to `_DENSE_ORDER`, indexed by key. Row 0, for padding, is zero."""
        row_count = self.keys.searchsorted(np.uint32(_DENSE_KEY_COUNT))
        entry_keys = np.repeat(self.keys[:row_count], np.diff(self.row_offsets[: row_count + 1]))
        entries = slice(len(entry_keys))
        dense_weights = np.zeros((_DENSE_KEY_COUNT, self.country_count), np.int8)
        dense_weights[entry_keys, self.country_indices[entries]] = self.weights[entries]
        return dense_weights
