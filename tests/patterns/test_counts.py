"""Pattern counts from n-gram tables and from lists, checked against a brute-force count."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.patterns.synthetic_data import (
    UNIT_COUNT,
    create_counted_names,
    create_listed_names,
    create_square_region,
)
from toponymy.errors import CheckpointError
from toponymy.names.alphabet import Alphabet
from toponymy.names.ngrams import NgramTable
from toponymy.patterns.counted import CountedNames, UncountablePatternError
from toponymy.patterns.matches import find
from toponymy.patterns.query import Pattern, PatternGroup

# With two letters, patterns often match, overlap and repeat within a name.
PLACES = st.sets(
    st.tuples(st.text("ab", min_size=1, max_size=11), st.integers(0, UNIT_COUNT - 1)),
    min_size=1,
    max_size=40,
).map(sorted)


def pattern_strategy(positions=("start", "end", "anywhere"), length_range=(1, 10)):
    texts = st.text("ab", min_size=length_range[0], max_size=length_range[1])
    return st.builds(Pattern, texts, st.sampled_from(positions))


def group_strategy(member_strategy):
    return st.lists(member_strategy, min_size=1, max_size=3, unique=True).map(
        lambda members: PatternGroup(tuple(members))
    )


def count_by_brute_force(places, group):
    def matches_pattern(name, pattern):
        template = {"start": "^{}", "end": "{}$", "anywhere": "{}"}[pattern.position]
        return template.format(pattern.text) in f"^{name}$"

    units = [
        unit
        for name, unit in places
        if any(matches_pattern(name, pattern) for pattern in group.patterns)
    ]
    return [units.count(unit) for unit in range(UNIT_COUNT)]


@settings(max_examples=200)
@given(PLACES, group_strategy(pattern_strategy()), st.booleans())
def test_ngram_count_is_exact_or_rejected(places, group, pruned):
    source = create_counted_names(places, pruned=pruned)
    assert source.totals.tolist() == create_listed_names(places).totals.tolist()
    with contextlib.suppress(UncountablePatternError):
        assert source.count_matches(group).tolist() == count_by_brute_force(places, group)


@given(
    PLACES,
    group_strategy(pattern_strategy(["end"], (1, 7)))
    | group_strategy(pattern_strategy(["start"], (1, 7)))
    | pattern_strategy(["anywhere"], (3, 8)).map(lambda pattern: PatternGroup((pattern,))),
)
def test_ngram_count_supports_all_documented_pattern_lengths(places, group):
    assert create_counted_names(places).count_matches(group).tolist() == count_by_brute_force(
        places, group
    )


@given(PLACES, group_strategy(pattern_strategy()))
def test_list_count_is_exact_for_any_group(places, group):
    assert create_listed_names(places).count_matches(group).tolist() == count_by_brute_force(
        places, group
    )


@settings(max_examples=30)
@given(PLACES)
def test_ngram_and_list_sources_have_the_same_affixes(places):
    def to_count_dict(affixes):
        return dict(zip(affixes.patterns, affixes.counts.toarray().tolist(), strict=True))

    assert to_count_dict(create_counted_names(places).affixes) == to_count_dict(
        create_listed_names(places).affixes
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("-inghausen", "up to 7 letters.*try -ghausen"),
        ("-in-", "3 letters or more"),
        ("Reck- + -hausen", "both Reck- and -hausen"),
    ],
)
def test_uncountable_pattern_error_suggests_an_alternative(query, message):
    with pytest.raises(UncountablePatternError, match=message):
        find(create_counted_names([("recklinghausen", 0)]), query)


def test_pruned_ngram_is_distinguished_from_an_absent_one():
    source = create_counted_names(
        [("zollikon", 0), ("wetzikon", 1), *[("hausen", 2)] * 2], pruned=True
    )
    assert find(source, "-ikon, -xlikon").counts.sum(axis=1).tolist() == [2, 0]
    with pytest.raises(UncountablePatternError, match="no count"):
        find(source, "-likon")


def test_error_reports_the_maximum_length_of_a_shorter_table():
    alphabet = Alphabet.from_names([])
    table = NgramTable.from_encoded_names(
        alphabet.encode(["darlington"]), np.array([0]), UNIT_COUNT, max_length=6
    )
    with pytest.raises(UncountablePatternError, match=r"up to 5 letters.*try -ngton"):
        find(CountedNames(table, alphabet, create_square_region(), ""), "-ington")


@pytest.mark.parametrize("factor", [0, -1, 10**8])
def test_impossible_counts_are_rejected(factor):
    alphabet = Alphabet.from_names([])
    table = NgramTable.from_encoded_names(alphabet.encode(["derby"]), np.array([0]), UNIT_COUNT)
    with pytest.raises(CheckpointError, match="damaged"):
        CountedNames(
            NgramTable.from_counts(table.keys, table.counts * factor),
            alphabet,
            create_square_region(),
            "",
        )


def test_label_is_the_transliterated_pattern():
    assert find(create_counted_names([("tarnow", 0)]), "-ów").labels == ["-ow"]


def test_list_ignores_case_and_symbols_but_not_accents():
    source = create_listed_names(
        [("GROSS Ilde", 0), ("Groß  Ilde (2)", 0), ("Größ Ilde", 1), ("123", 2)]
    )
    assert find(source, "Groß -, -ilde").counts.tolist() == [[2, 0, 0, 0], [2, 1, 0, 0]]
    assert source.totals.sum() == 3


def test_fractions_are_per_unit_or_pooled_with_neighbors():
    matches = find(create_listed_names([("Aby", 0), ("Ton", 0), ("Ton", 1), ("Ton", 1)]), "-by")
    np.testing.assert_equal(matches.compute_shares()[0], [0.5, 0, np.nan, np.nan])
    np.testing.assert_equal(matches.compute_shares(pooled=True)[0], [0.25, 0.25, 0, np.nan])


def test_swiss_total_is_between_the_name_and_place_counts(atlas):
    total = CountedNames.of(atlas).totals.sum()
    assert atlas.card.data["names"] <= total <= atlas.card.data["places"]
