"""Classification of source categories into the vocabulary."""

import pandas as pd
import pytest

from toponymy.geo.features import category_synonyms
from toponymy.geo.features.categories import CATEGORIES, classify_features


@pytest.mark.parametrize(
    ("source_category", "name", "expected"),
    [
        ("Populated Place", "Shaw Creek", "populated place"),
        ("STM", "Aa", "river"),
        ("T.XYZ", "Aa", "landform"),
        ("Post Offices", "Aa", "post office"),
        ("small_airport", "Aa", "airport"),
        ("amenity=bar", "Aa", "business"),
        ("Bar", "Aa", "landform"),
        ("Fliessgewaesser", "Aa", "river"),
        ("Fliessgewässer", "Aa", "river"),
        ("See", "Aa", "lake"),
        ("Alpiner Gipfel", "Aa", "mountain"),
        ("Grotte, Hoehle", "Aa", "landform"),
        ("Haltestelle Bahn", "Aa", "station"),
        ("Schul- und Hochschulareal", "Aa", "school"),
        ("Flurname swisstopo", "Aa", "locality"),
        ("other", "Shaw Creek", "other"),
        ("", "Shaw Creek", "river"),
        ("42", "Shaw Post Office (historical)", "post office"),
    ],
)
def test_source_category_is_classified(source_category, name, expected):
    categories = classify_features(pd.Series([source_category]), pd.Series([name]), "a.csv")
    assert categories.tolist() == [expected]


@pytest.mark.parametrize(
    "table_name",
    [
        "WORDS_BY_CATEGORY",
        "OSM_TAGS_BY_CATEGORY",
        "GEONAMES_CODES_BY_CATEGORY",
        "SWISSNAMES_TYPES_BY_CATEGORY",
        "GENERIC_TERMS_BY_CATEGORY",
    ],
)
def test_each_synonym_maps_to_one_known_category(table_name):
    synonyms = " ".join(getattr(category_synonyms, table_name).values()).split()
    assert len(synonyms) == len(set(synonyms))
    assert getattr(category_synonyms, table_name).keys() <= set(CATEGORIES)
