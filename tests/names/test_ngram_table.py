"""The n-gram table's lookups equal those of the SciPy matrix that it avoids building."""

import numpy as np
import pytest

from toponymy.names.alphabet import Alphabet
from toponymy.names.ngrams import NgramTable

NAMES = ["oberdorf", "unterdorf", "dorf", "oberberg", "au", "niederdorf"]
UNIT_INDICES = np.array([0, 3, 3, 300, 7, 0])
ALPHABET = Alphabet("abdefginortu")


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "grams.parquet"
    NgramTable.from_encoded_names(ALPHABET.encode(NAMES), UNIT_INDICES, 301).to_parquet(path)
    return NgramTable.from_parquet(path, 301)


def test_loaded_table_uses_the_smallest_integer_types(table):
    assert [array.dtype for array in table.csr_arrays[:2]] == [np.uint8, np.uint16]


def test_get_counts_returns_the_names_per_unit_for_each_ngram(table):
    counts = table.get_counts(ALPHABET.encode(["dorf", "fff"]))
    suffix_counts = counts[0, 2, 1]  # "dorf" and the closing boundary
    assert {unit: suffix_counts[unit] for unit in suffix_counts.nonzero()[0]} == {0: 2, 3: 2}
    assert not counts[1].any()


@pytest.mark.parametrize("row_indices", [[], [0], [9, 2, 2, 0, 30]])
def test_select_rows_equals_matrix_indexing(table, row_indices):
    row_indices = np.array(row_indices, int)
    selected = table.select_rows(row_indices)
    np.testing.assert_array_equal(selected.toarray(), table.counts.toarray()[row_indices])


@pytest.mark.parametrize("unit_indices", [[300, 3], [1]])
def test_select_units_drops_the_ngrams_of_other_units(table, unit_indices):
    selected = table.select_units(np.array(unit_indices))
    expected = table.counts.toarray()[:, unit_indices]
    rows = np.r_[0, expected.any(axis=1).nonzero()[0]]
    np.testing.assert_array_equal(selected.keys, table.keys[rows])
    np.testing.assert_array_equal(selected.counts.toarray(), expected[rows])
