"""Bracketed qualifiers, such as "(historical)", are excluded from pattern counts."""

import pandas as pd
import pytest

from tests.patterns.synthetic_data import (
    create_listed_names,
    create_square_region,
    generate_villages,
)
from toponymy.io.input_file import InputFile
from toponymy.names.qualifiers import strip_qualifiers
from toponymy.patterns import lists
from toponymy.patterns.counted import CountedNames
from toponymy.patterns.matches import find
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.dataset import TrainingCorpus


def load_affixes(table):
    source, _ = lists.from_file(InputFile("places.csv", table.to_csv(index=False).encode(), 10**6))
    return source.affixes


def count_matches(source, query):
    return find(source, query).counts.sum(axis=1).tolist()


@pytest.mark.parametrize(
    "name",
    [
        *(f"Ashby {left}historical{right}" for left, right in ["()", "[]", "{}", "<>", "(]"]),
        *(f"Ashby{left}historical{right}" for left, right in ["()", "（）", "【】", "〔〕", "⟨⟩"]),
        "(historical) Ashby",
        "Ashby (old (disused) historical)",
        "Ashby (Kent) [historical]",
        "Ashby - (historical)",
        "Ashby (historical",
    ],
)
def test_qualifier_is_not_counted_but_is_displayed(name):
    source = create_listed_names([(name, 0)])
    assert count_matches(source, "-by, Ash-, historical") == [1, 1, 0]
    assert find(source, "-by").to_place_table()["name"].tolist() == [name]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Jolda (Madalena) e Rio Cabrão", "Jolda e Rio Cabrão"),
        ("(Neuhof)", "(Neuhof)"),
        ("Osada „Leśna”", "Osada „Leśna”"),
        ("Biel/Bienne", "Biel/Bienne"),
        ("Ashby) Folville", "Ashby) Folville"),
    ],
)
def test_text_outside_qualifiers_is_preserved(name, expected):
    assert strip_qualifiers(name) == expected


def test_qualifiers_do_not_change_the_affixes_of_a_file():
    table = generate_villages()
    clean = load_affixes(table)
    qualified = load_affixes(table.assign(name=table["name"] + " (historical)"))
    assert qualified.patterns == clean.patterns
    assert (qualified.counts != clean.counts).nnz == 0


def test_gazetteer_towns_are_counted_without_qualifiers(atlas):
    names = find(lists.towns(atlas.region), "-dorf").to_place_table()["name"]
    assert not names.str.endswith("(Dorf)").any()
    assert "Dübendorf" in names.tolist()


def test_trained_atlas_counts_names_without_qualifiers():
    table = generate_villages(west=0.1, south=0.1)
    table = table.assign(name=table["name"] + pd.Series([" (historical)", " [ruin]"] * 300))
    corpus = TrainingCorpus.from_places(table, create_square_region(), AtlasConfig())
    source = CountedNames(
        corpus.count_ngrams(include_held_out=True), corpus.alphabet, create_square_region(), ""
    )
    assert count_matches(source, "-ikon + -ville, -ical, -ruin") == [source.totals.sum(), 0, 0]
