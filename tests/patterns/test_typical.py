"""Significance tests for over-represented affixes, example queries and outlines."""

from itertools import permutations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.patterns.synthetic_data import (
    UNIT_COUNT,
    WEST_UNIT_MASK,
    create_listed_names,
    generate_stems,
)
from toponymy.errors import InputError
from toponymy.patterns import outlines
from toponymy.patterns.counted import CountedNames
from toponymy.patterns.examples import build_example_query
from toponymy.patterns.matches import find
from toponymy.patterns.query import parse_query
from toponymy.patterns.typical import apply_holm_correction, compute_fisher_p_values, typical


@pytest.fixture(scope="module")
def swiss_source(atlas):
    return CountedNames.of(atlas)


@given(st.lists(st.integers(0, 60), min_size=4, max_size=4))
def test_fisher_p_value_is_the_hypergeometric_tail(cells):
    inside_count, overall_count = cells[0], cells[0] + cells[1]
    inside_total, overall_total = cells[0] + cells[2], sum(cells)
    combination_count = sum(
        comb(overall_count, k) * comb(overall_total - overall_count, inside_total - k)
        for k in range(inside_count, inside_total + 1)
    )
    p_values = compute_fisher_p_values(
        np.array([inside_count, inside_count]),
        np.array([overall_count, overall_count]),
        inside_total,
        overall_total,
    )
    assert p_values == pytest.approx(
        [combination_count / comb(overall_total, inside_total)] * 2, rel=1e-9, abs=0
    )


def test_holm_correction_matches_a_worked_example():
    assert apply_holm_correction(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx(
        [0.03, 0.06, 0.06, 0.02]
    )


def test_injected_suffix_is_reported_once_at_full_length():
    places = [
        (stem + ("ikon" if index % 8 == 0 else ""), index % UNIT_COUNT)
        for index, stem in enumerate(generate_stems(1600))
    ]
    results = typical(create_listed_names(places), WEST_UNIT_MASK)
    assert results[["pattern", "inside", "outside", "names_inside"]].to_numpy().tolist() == [
        ["-ikon", 200, 0, 800]
    ]


def test_false_positive_rate_on_randomly_placed_names():
    sources = (
        create_listed_names(
            (stem, index % UNIT_COUNT) for index, stem in enumerate(generate_stems(800, seed))
        )
        for seed in range(20)
    )
    assert sum(not typical(source, WEST_UNIT_MASK).empty for source in sources) <= 1


def test_zurich_results_include_ikon_and_no_nested_affixes(swiss_source):
    area_mask = (swiss_source.region.units["province"] == "Zürich").to_numpy()
    results = typical(swiss_source, area_mask).set_index("pattern")
    assert "-ikon" in results.index[:3]
    patterns = [parse_query(pattern)[0].patterns[0] for pattern in results.index]
    assert not any(first.subsumes(second) for first, second in permutations(patterns, 2))
    for pattern, count in results["inside"].items():
        assert find(swiss_source, pattern).counts[0, area_mask].sum() == count


@pytest.mark.parametrize(
    ("area_mask", "message"), [(~WEST_UNIT_MASK, "no names"), (WEST_UNIT_MASK, "every name")]
)
def test_area_with_no_names_or_all_names_is_rejected(area_mask, message):
    with pytest.raises(InputError, match=message):
        typical(create_listed_names([("Aby", 0)]), area_mask)


def test_two_names_give_an_example_query_and_no_significant_affix():
    source = create_listed_names([("Aby", 0), ("Ton", 3)])
    assert typical(source, WEST_UNIT_MASK).empty
    assert find(source, build_example_query(source)).counts.any()


def test_example_query_has_frequent_suffixes_of_different_provinces(swiss_source):
    results = find(swiss_source, build_example_query(swiss_source))
    assert results.counts.sum(axis=1).min() >= 50
    assert results.summed("province")[results.labels].idxmax().nunique() >= 3


def test_self_intersecting_outline_selects_units_by_representative_point():
    self_intersecting_ring = outlines.decode_outline(
        outlines.encode_outline([(0, 0), (2, 1), (2, 0), (0, 1)])
    )
    assert (
        outlines.select_units_in_outline(
            create_listed_names([("Aby", 0)]), self_intersecting_ring
        ).tolist()
        == WEST_UNIT_MASK.tolist()
    )


@pytest.mark.parametrize(
    "text", ["", "1_2_3", "1_2_3_4", "a_b", "nan_0_1_1_2_0", "1_" * 999], ids=len
)
def test_malformed_outline_is_rejected(text):
    with pytest.raises(InputError, match="outline"):
        outlines.select_units_in_outline(
            create_listed_names([("Aby", 0)]), outlines.decode_outline(text)
        )
