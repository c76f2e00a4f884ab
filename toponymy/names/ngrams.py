"""A sparse table of how many names in each unit contain each n-gram of 3 to 8 symbols.

A symbol is a character or a name boundary, so a suffix differs from the same letters inside a name.
An n-gram's key is the base-128 number whose digits are its codes plus one. Key 0 is no n-gram.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from toponymy.names.alphabet import BOUNDARY_CODE, Alphabet
from toponymy.types import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from scipy import sparse

NGRAM_LENGTHS = np.arange(3, 9)
_BITS_PER_LETTER = 7  # codes are below 127, and eight digits fit in an int64
_KEY_BASE = 1 << _BITS_PER_LETTER
_KEY_BASE_POWERS = _KEY_BASE ** np.arange(NGRAM_LENGTHS[-1], dtype=np.int64)
_BOUNDARY_DIGIT = BOUNDARY_CODE + 1
_PARQUET_BATCH_ROWS = 2**17


@dataclass(frozen=True)
class NgramTable:
    """For each n-gram, the number of distinct names in each unit that contain it.

    Attributes
    ----------
    keys
        The key of each row, ascending. The first is 0, and its row is empty.
    csr_arrays
        The data, column indices and row pointers of `counts`.
    unit_count
        The number of columns.
    """

    keys: IntArray
    csr_arrays: tuple[IntArray, IntArray, IntArray]
    unit_count: int

    @classmethod
    def from_counts(cls, keys: IntArray, counts: sparse.csr_array) -> NgramTable:
        """Wrap a sparse matrix without copying it.

        Parameters
        ----------
        keys
            The key of each row, ascending.
        counts
            Shape (keys, units).

        Returns
        -------
        NgramTable
            A table that references the matrix's arrays.
        """
        return cls(keys, (counts.data, counts.indices, counts.indptr), counts.shape[1])

    @classmethod
    def from_encoded_names(
        cls, codes: IntArray, unit_indices: IntArray, unit_count: int, max_length: int = 8
    ) -> NgramTable:
        """Count the n-grams of training names.

        Parameters
        ----------
        codes
            A result of `Alphabet.encode`.
        unit_indices
            The unit of each name.
        unit_count
            The number of units in the region.
        max_length
            The longest n-gram to count, from 3 to 8.

        Returns
        -------
        NgramTable
            Counts in which an n-gram repeated within one name counts once.
        """
        from scipy import sparse

        name_keys = compute_ngram_keys(codes)[:, max_length >= NGRAM_LENGTHS]
        name_keys = np.sort(name_keys.reshape(len(codes), -1), axis=1)
        # In a sorted row, a nonzero difference marks the first occurrence of a nonzero key.
        name_indices, key_indices = np.nonzero(np.diff(name_keys, axis=1, prepend=0))
        keys, rows = np.unique(np.r_[0, name_keys[name_indices, key_indices]], return_inverse=True)
        entries = np.ones(len(name_indices), np.float32), (rows[1:], unit_indices[name_indices])
        return cls.from_counts(keys, sparse.csr_array(entries, shape=(len(keys), unit_count)))

    @classmethod
    def from_parquet(cls, path: Path, unit_count: int) -> NgramTable:
        """Read a table that `to_parquet` wrote.

        Parameters
        ----------
        path
            A Parquet file sorted by `key`.
        unit_count
            The number of units in the region.

        Returns
        -------
        NgramTable
            An unvalidated table whose counts and column indices have the smallest sufficient
            integer types.
        """
        file = pq.ParquetFile(path)
        key_chunks, pointer_chunks = [np.zeros(1, np.int64)], [np.zeros(1, np.int32)]
        values, unit_indices = (np.zeros(file.metadata.num_rows, np.uint8) for _ in range(2))
        entry_count, previous_key = 0, 0
        # Reading all rows at once would take four times the memory of the result.
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
            keys, units, counts = (batch[column].to_numpy() for column in ("key", "unit", "count"))
            row_starts = np.flatnonzero(np.diff(keys, prepend=previous_key))
            key_chunks.append(keys[row_starts])
            pointer_chunks.append((entry_count + row_starts).astype(np.int32))
            unit_indices = _store_integers(unit_indices, entry_count, units)
            values = _store_integers(values, entry_count, counts)
            entry_count += len(keys)
            previous_key = keys[-1]
        pointer_chunks.append(np.array([entry_count], np.int32))
        csr_arrays = (
            values[:entry_count],
            unit_indices[:entry_count],
            np.concatenate(pointer_chunks),
        )
        return cls(np.concatenate(key_chunks), csr_arrays, unit_count)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """The matrix, shaped (keys, units).

        The app avoids it, because SciPy is slow to import and copies the column indices as int32.
        """
        from scipy import sparse

        return sparse.csr_array(self.csr_arrays, shape=(len(self.keys), self.unit_count))

    def to_parquet(self, path: Path) -> None:
        """Write a row of `key`, `unit` and `count` for each nonzero count.

        Parameters
        ----------
        path
            The file to create or overwrite.
        """
        entries = self.counts.tocoo()
        table = pa.table(
            {
                "key": self.keys[entries.row],
                "unit": entries.col.astype(np.int32),
                "count": entries.data.astype(np.int32),
            }
        )
        pq.write_table(
            table,
            path,
            compression="brotli",
            compression_level=9,
            # Pages are compressed independently, so large pages compress better.
            data_page_size=2**24,
            max_rows_per_page=2**20,
            use_dictionary=["count"],
            column_encoding={"key": "BYTE_STREAM_SPLIT", "unit": "BYTE_STREAM_SPLIT"},
        )

    def get_counts(self, codes: IntArray) -> FloatArray:
        """Look up the counts of every n-gram of some names.

        Parameters
        ----------
        codes
            A result of `Alphabet.encode`.

        Returns
        -------
        FloatArray
            Shape (names, n-gram lengths, start indices, units), with 0 for an unknown n-gram.
        """
        rows = self._find_key_rows(compute_ngram_keys(codes))
        entry_indices, row_lengths = self._find_entries(rows.ravel())
        values, unit_indices, _ = self.csr_arrays
        row_offsets = (np.arange(rows.size) * self.unit_count).repeat(row_lengths)
        dense_counts = np.zeros(rows.size * self.unit_count, np.float32)
        dense_counts[row_offsets + unit_indices[entry_indices]] = values[entry_indices]
        return dense_counts.reshape(*rows.shape, -1)

    def find_ngram_rows(self, codes: IntArray, ngram_length: int) -> IntArray:
        """Find the table row of each n-gram in one sequence of codes.

        Parameters
        ----------
        codes
            A one-dimensional sequence, with any boundaries already included.
        ngram_length
            From 3 to 8.

        Returns
        -------
        IntArray
            A row index per start index, or 0 where the table lacks the n-gram.
        """
        starts = range(len(codes) - ngram_length + 1)
        ngrams = np.array([codes[start : start + ngram_length] for start in starts], np.int64)
        digits = ngrams.reshape(-1, ngram_length) + 1
        return self._find_key_rows(digits @ _KEY_BASE_POWERS[:ngram_length][::-1])

    def decode_rows(self, row_indices: IntArray) -> IntArray:
        """Convert the keys of some rows back to codes.

        Parameters
        ----------
        row_indices
            One index into `keys`, or an array of them.

        Returns
        -------
        IntArray
            Eight codes per row along a new last axis, left-padded with `BOUNDARY_CODE`.
        """
        digits = self.keys[row_indices, None] // _KEY_BASE_POWERS[::-1] % _KEY_BASE
        return np.maximum(digits - 1, BOUNDARY_CODE)

    def get_ngram_lengths(self) -> IntArray:
        """Return the n-gram length of each row, which is non-decreasing."""
        lengths = np.arange(len(_KEY_BASE_POWERS) + 1, dtype=np.int8)
        return self._map_key_intervals(_KEY_BASE_POWERS, lengths)

    def get_prefix_mask(self) -> BoolArray:
        """Return a mask of the rows whose n-gram starts with a boundary."""
        bounds = np.outer(_KEY_BASE_POWERS, [_BOUNDARY_DIGIT, _BOUNDARY_DIGIT + 1]).ravel()
        return self._map_key_intervals(bounds, np.arange(len(bounds) + 1) % 2 == 1)

    def get_suffix_mask(self) -> BoolArray:
        """Return a mask of the rows whose n-gram ends with a boundary."""
        return np.asarray(self.keys.astype(np.uint8) % _KEY_BASE == _BOUNDARY_DIGIT)

    def select_rows(self, row_indices: IntArray) -> sparse.csr_array:
        """Return `counts[row_indices]` without building `counts`.

        Parameters
        ----------
        row_indices
            Indices into `keys`, shaped (rows,).

        Returns
        -------
        csr_array
            Shape (rows, units).
        """
        from scipy import sparse

        values, unit_indices, _ = self.csr_arrays
        entry_indices, row_lengths = self._find_entries(row_indices)
        row_pointers = np.r_[0, row_lengths.cumsum()].astype(np.int32)
        return sparse.csr_array(
            (values[entry_indices], unit_indices[entry_indices], row_pointers),
            shape=(len(row_indices), self.unit_count),
        )

    def select_units(self, unit_indices: IntArray) -> NgramTable:
        """Return the counts in some units, without the n-grams that occur only in other units.

        Parameters
        ----------
        unit_indices
            Distinct columns of this table, in the order of the result's columns.

        Returns
        -------
        NgramTable
            A table that shares no array with this one.
        """
        values, old_columns, row_pointers = self.csr_arrays
        new_columns = np.full(self.unit_count, -1)
        new_columns[unit_indices] = np.arange(len(unit_indices))
        entry_indices = np.flatnonzero((new_columns >= 0)[old_columns])
        entry_rows = row_pointers.searchsorted(entry_indices.astype(np.int32), side="right") - 1
        rows, row_starts = np.unique(entry_rows, return_index=True)
        csr_arrays = (
            values[entry_indices],
            new_columns[old_columns[entry_indices]].astype(old_columns.dtype),
            np.r_[0, row_starts, len(entry_indices)].astype(np.int32),  # row 0 is empty
        )
        return NgramTable(self.keys[np.r_[0, rows]], csr_arrays, len(unit_indices))

    def select_suffixes(self) -> NgramTable:
        """Return a table of only the n-grams that end a name and are not a whole name."""
        rows = np.flatnonzero(self.get_suffix_mask() & ~self.get_prefix_mask())
        return NgramTable.from_counts(self.keys[rows], self.select_rows(rows))

    def is_compatible_with(self, alphabet: Alphabet) -> bool:
        """Test whether every key can be decoded.

        Parameters
        ----------
        alphabet
            The alphabet of the atlas.

        Returns
        -------
        bool
            True if each key has at most eight digits, all valid for `alphabet`.
        """
        return self.keys[-1] < _KEY_BASE * _KEY_BASE_POWERS[-1] and all(
            (key_chunk // power % _KEY_BASE <= len(alphabet)).all()
            for key_chunk in np.array_split(self.keys, 16)  # limits the size of temporary arrays
            for power in _KEY_BASE_POWERS
        )

    def _find_key_rows(self, keys: IntArray) -> IntArray:
        """Return the row index of each key, or 0 for a key that is not in the table."""
        rows = np.searchsorted(self.keys, keys, side="right") - 1
        return np.where(self.keys[rows] == keys, rows, 0)

    def _find_entries(self, row_indices: IntArray) -> tuple[IntArray, IntArray]:
        """Return the concatenated entry indices of some rows, and each row's number of entries."""
        row_pointers = self.csr_arrays[2]
        stops = row_pointers[row_indices + 1]
        row_lengths = stops - row_pointers[row_indices]
        offsets = (stops - row_lengths.cumsum()).repeat(row_lengths)
        return offsets + np.arange(len(offsets)), row_lengths

    def _map_key_intervals(self, bounds: IntArray, values: np.ndarray) -> np.ndarray:
        """Return `values[np.digitize(keys, bounds)]` without allocating an int64 per key."""
        return np.repeat(values, np.diff(np.r_[0, self.keys.searchsorted(bounds), len(self.keys)]))


def compute_ngram_keys(codes: IntArray) -> IntArray:
    """Compute the key of every n-gram of some names.

    Parameters
    ----------
    codes
        A result of `Alphabet.encode`.

    Returns
    -------
    IntArray
        Shape (names, n-gram lengths, start indices), with 0 where an n-gram would extend past the
        closing boundary.
    """
    min_length, max_length = NGRAM_LENGTHS[0], NGRAM_LENGTHS[-1]
    start_count = codes.shape[1] - min_length + 1
    symbol_counts = (codes != BOUNDARY_CODE).sum(axis=1, keepdims=True) + 2
    remaining_symbols = symbol_counts - np.arange(start_count)
    digits = np.zeros((len(codes), start_count + max_length), np.int64)
    digits[:, : codes.shape[1]] = codes + 1
    # A shorter n-gram's key is the leading digits of the longest one with the same start.
    window_indices = np.arange(start_count)[:, None] + np.arange(max_length)
    longest_keys = digits[:, window_indices] @ _KEY_BASE_POWERS[::-1]
    keys = longest_keys[:, None] >> _BITS_PER_LETTER * (max_length - NGRAM_LENGTHS[:, None])
    keys *= NGRAM_LENGTHS[:, None] <= remaining_symbols[:, None]
    return keys


def _store_integers(array: np.ndarray, start: int, values: IntArray) -> np.ndarray:
    """Write `values` into `array` from `start`, or into a copy of a wider type if necessary."""
    extremes = np.array([int(values.min()), int(values.max())])
    if (extremes.astype(array.dtype) != extremes).any():
        array = array.astype(np.result_type(array, *map(np.min_scalar_type, extremes)))
    array[start : start + len(values)] = values
    return array
