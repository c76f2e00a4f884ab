"""End-to-end tests of link inference with the shipped models."""

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, box

import toponymy
from toponymy.derivation import classifier, us_dataset
from toponymy.derivation.pair_features import FEATURE_GROUPS
from toponymy.derivation.pipeline import infer
from toponymy.geo.features.categories import CATEGORIES

RIVER = LineString([(-74.0, 40.7), (-73.97, 41.4), (-73.7, 42.7)])
COUNTY = box(-73.6, 43.0, -73.2, 43.6)


def create_features(*rows):
    table = gpd.GeoDataFrame(rows, columns=["name", "category", "geometry"], crs=4326)
    return table.assign(id=range(len(rows)))


def derive_name_pairs(*rows):
    links = toponymy.derive(create_features(*rows))
    return {(rows[link.source_id][0], rows[link.derived_id][0]) for link in links.itertuples()}


@pytest.mark.parametrize(
    ("source", "derived"),
    [
        (
            ("Hudson River", "river", RIVER),
            ("Hudson Highlands State Park", "park", box(-73.96, 41.4, -73.9, 41.48)),
        ),
        (
            ("Washington County", "county", COUNTY),
            ("Washingtonville Post Office", "post office", Point(-73.4, 43.3)),
        ),
        (
            ("Shaw Creek", "river", LineString([(-120.0, 45.0), (-120.15, 45.05)])),
            ("South Fork Shaw Creek", "river", LineString([(-120.0, 45.0), (-120.02, 44.95)])),
        ),
        (
            ("Bladen County", "county", box(-78.9, 34.4, -78.2, 34.85)),
            ("Bladenboro", "town", Point(-78.79, 34.54)),
        ),
        (
            ("New Paltz", "town", Point(-74.087, 41.748)),
            ("State University of New York at New Paltz", "college", Point(-74.085, 41.739)),
        ),
        (
            ("Rhein", "river", LineString([(9.5, 47.0), (9.52, 47.3)])),
            ("Rheinstrasse", "road", LineString([(9.511, 47.15), (9.52, 47.15)])),
        ),
        (("Минск", "city", Point(27.56, 53.9)), ("Аэропорт Минск", "airport", Point(27.54, 53.86))),
    ],
    ids=lambda row: row[0],
)
def test_link_direction_is_independent_of_row_order(source, derived):
    assert (
        derive_name_pairs(source, derived)
        == derive_name_pairs(derived, source)
        == {(source[0], derived[0])}
    )


def test_links_form_a_chain():
    river = ("Tuscarawas River", "river", LineString([(-81.5, 40.9), (-81.4, 40.4), (-81.9, 40.3)]))
    town = ("Tuscarawas", "village", Point(-81.405, 40.4))
    airport = ("Tuscarawas Municipal Airport", "airport", Point(-81.43, 40.41))
    assert derive_name_pairs(river, town, airport) == {(river[0], town[0]), (town[0], airport[0])}


def test_features_named_after_one_person_are_not_linked():
    assert not derive_name_pairs(
        ("Lincoln County", "county", box(-100.2, 40.8, -99.6, 41.3)),
        ("Lincoln Elementary School", "school", Point(-99.3, 41.0)),
        ("Lincoln Street", "road", LineString([(-99.33, 41.01), (-99.33, 41.02)])),
        ("Lincoln Township", "township", Point(-99.1, 41.1)),
    )


def test_name_containing_county_links_to_county_not_town():
    county = ("Quimby County", "county", COUNTY)
    airport = ("Quimby County Airport", "airport", Point(-73.4, 43.3))
    assert (county[0], airport[0]) in derive_name_pairs(
        county, airport, ("Quimby", "town", Point(-73.41, 43.3))
    )


def test_link_crosses_antimeridian_but_respects_max_distance():
    town = ("Waiyevo", "town", Point(179.99, -16.8))
    assert derive_name_pairs(town, ("Waiyevo Airport", "airport", Point(-179.99, -16.8)))
    assert not derive_name_pairs(town, ("Waiyevo Airport", "airport", Point(170, -16.8)))


def test_links_have_evidence_and_are_independent_of_crs():
    features = create_features(
        ("Zürich", "city", Point(8.54, 47.37)), ("Zurich Airport", "airport", Point(8.54, 47.45))
    ).assign(id=["a", "b"], start=[1218, 1948])
    links = toponymy.derive(features)
    assert list(links) == ["source_id", "derived_id", "probability", "evidence"]
    assert links.iloc[0, [0, 1, 3]].tolist() == [
        "a", "b", "Shares “Zürich”; the source is 8.9 km away and is 730 years older.",
    ]  # fmt: skip
    pd.testing.assert_frame_equal(toponymy.derive(features.to_crs(2056)), links)


@pytest.mark.parametrize("names", [[], ["Alone"], ["🎉", "--"], ["Elm", "Oak"]])
def test_unrelated_features_give_empty_table(names):
    links = toponymy.derive(
        create_features(*[(name, "town", Point(i, 0)) for i, name in enumerate(names)])
    )
    assert links.shape == (0, 4)


@pytest.mark.parametrize("min_probability", [-0.1, 50, float("nan"), "high", None])
def test_invalid_min_probability_is_rejected(min_probability):
    with pytest.raises(toponymy.InputError, match="min_probability must be between 0 and 1"):
        toponymy.derive(
            create_features(("Elm", "town", Point(0, 0))), min_probability=min_probability
        )


WORDS = st.sampled_from(["Quimby", "Quimbyville", "Shaw", "River", "Lake", "North", "Airport", "3"])
COORDINATES = st.floats(0, 0.05)
FEATURES = st.tuples(
    st.lists(WORDS, min_size=1, max_size=3).map(" ".join),
    st.sampled_from(CATEGORIES),
    st.builds(Point, COORDINATES, COORDINATES),
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(FEATURES, min_size=2, max_size=25))
def test_links_form_forest_and_higher_threshold_gives_subset(rows):
    links = toponymy.derive(create_features(*rows), min_probability=0)
    assert links["derived_id"].is_unique
    assert links["probability"].between(0, 1).all()
    assert nx.is_directed_acyclic_graph(nx.DiGraph(links.iloc[:, :2].to_numpy().tolist()))
    likely_links = links[links["probability"] >= 0.3]
    pd.testing.assert_frame_equal(
        toponymy.derive(create_features(*rows), min_probability=0.3), likely_links
    )


def test_stored_links_match_shipped_model():
    features = us_dataset.load_features()
    assert len(set(features["states"].str.split().explode())) == 51
    recomputed, stored = (
        infer(features, min_probability=us_dataset.MIN_STORED_PROBABILITY),
        us_dataset.load_links(),
    )
    common_links = recomputed.merge(stored, on=["source_id", "derived_id"])
    matching_count = np.isclose(
        common_links["probability_x"], common_links["probability_y"], atol=1e-4
    ).sum()
    assert matching_count > 0.995 * max(
        len(recomputed), len(stored)
    )  # processors round differently


@pytest.mark.parametrize("submodel", classifier.MODEL_FILES)
def test_contributions_account_for_the_differences_in_log_odds(submodel):
    links = us_dataset.load_links().query("rivals == 0")
    links = links[classifier.select_submodels(links) == submodel].iloc[[0, -1]]
    contributions = classifier.compute_contributions(links)
    assert list(contributions) == list(FEATURE_GROUPS)
    log_odds = np.log(links["probability"] / (1 - links["probability"]))
    assert np.diff(contributions.sum(axis=1)) == pytest.approx(np.diff(log_odds), abs=1e-3)


def test_stored_contributions_match_shipped_model():
    recomputed = classifier.compute_contributions(us_dataset.load_links().iloc[::200])
    stored = us_dataset.load_links_with_contributions().iloc[::200]
    assert np.allclose(stored[list(FEATURE_GROUPS)], recomputed, atol=0.006)
