"""Stem extraction, stem matching, geometry and candidate pairs."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod
from shapely import LineString, Point, box

from toponymy.derivation.candidates import find_candidate_pairs, iter_stem_matches
from toponymy.derivation.generic_words import KIND_BY_CATEGORY
from toponymy.derivation.geometry import TOPOLOGICAL_RELATIONS, SpatialIndex
from toponymy.derivation.stems import find_surface_form, parse
from toponymy.geo.features.categories import CATEGORIES


def test_every_category_has_a_kind():
    assert KIND_BY_CATEGORY.keys() >= set(CATEGORIES)


@pytest.mark.parametrize(
    ("name", "category", "stem"),
    [
        ("Red Lake River", "river", "red lake"),
        ("Hood River", "city", "hood river"),
        ("City of St. Mary's", "city", "saint marys"),
        ("Lac de Neuchâtel", "lake", "neuchatel"),
        ("Bacova School (historical)", "school", "bacova"),
        ("Powell Creek Dam No. 24", "dam", "powell creek"),
    ],
)
def test_stem_excludes_generic_words_of_own_kind(name, category, stem):
    assert " ".join(parse(name, category).stem) == stem


@pytest.mark.parametrize(
    ("source", "name", "expected_match"),
    [
        ("Bladen", "Bladenboro", True),
        ("York", "New Yorker Avenue", True),
        ("Nez Perce", "Nezperce", True),
        ("Bighorn", "Big Horn Dam", True),
        ("Ft. Wayne", "FORT WAYNE AIRPORT", True),
        ("Rock", "Rock Dam", True),
        ("Rock", "Table Rock Dam", False),
        ("Salem", "Males", False),
        ("Marion", "Romain", False),
        ("Wash", "Washington", False),
        ("Elm", "Elmira", False),
    ],
)
def test_indirect_forms_match_and_anagrams_do_not(source, name, expected_match):
    assert (
        any(iter_stem_matches(parse(name, "dam"), parse(source, "town").get_stem_keys()))
        == expected_match
    )


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=60), st.sampled_from(CATEGORIES))
def test_any_name_has_valid_stem_and_surface_form(name, category):
    parsed = parse(name, category)
    assert 0 <= parsed.start <= parsed.stop <= len(parsed.words)
    assert all(find_surface_form(name, key) for key in parsed.get_stem_keys())


@pytest.mark.parametrize(
    ("other", "relation", "converse"),
    [
        (Point(0.5, 0.5), "contains", "within"),
        (box(0, 0, 1, 1), "equals", "equals"),
        (box(1, 0, 2, 1), "touches", "touches"),
        (box(0.5, 0.5, 2, 2), "overlaps", "overlaps"),
        (LineString([(-1, 0.5), (2, 0.5)]), "crosses", "crosses"),
        (Point(3, 3), "disjoint", "disjoint"),
    ],
)
def test_topological_relations_follow_de9im(other, relation, converse):
    spatial_index = SpatialIndex(np.array([box(0, 0, 1, 1), other]))
    distances_m, relation_indices = spatial_index.measure_pairs(np.array([0, 1]), np.array([1, 0]))
    assert [TOPOLOGICAL_RELATIONS[i] for i in relation_indices] == [relation, converse]
    assert (distances_m > 0).tolist() == [relation == "disjoint"] * 2


def test_distance_matches_geodesic_at_high_latitude():
    river, town = LineString([(-150, 68), (-149.4, 68.2)]), Point(-149.8, 68.2)
    lon, lat = shapely.get_coordinates(river.segmentize(1e-4)).T
    expected_m = Geod(ellps="WGS84").inv(lon, lat, 0 * lon + town.x, 0 * lat + town.y)[2].min()
    distances_m, _ = SpatialIndex(np.array([river, town])).measure_pairs(
        np.array([0]), np.array([1])
    )
    assert distances_m[0] == pytest.approx(expected_m, rel=0.01)


def test_common_name_yields_linear_pair_count_including_town():
    names = [parse("Quimby Street", "road")] * 2000 + [parse("Quimby", "town")]
    points = shapely.points(np.random.default_rng(0).random((len(names), 2)) / 100)
    pairs = find_candidate_pairs(names, SpatialIndex(points))
    assert len(pairs) < 10 * len(names)
    assert (pairs["source"] == 2000).sum() == 2000
