"""Spatial relations of a geometry to a subject polygon."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from shapely import LineString, MultiPolygon, Point, box

from toponymy.geo.relations import (
    SpatialRelation,
    classify_best_relation,
    classify_relation,
    is_within_distance,
)

GEOD = Geod(ellps="WGS84")
SUBJECT = box(0, 0, 1, 1)
GEOMETRY_BY_RELATION = {
    SpatialRelation.TARGET: SUBJECT,
    SpatialRelation.PARENT: box(-5, -5, 5, 5),
    SpatialRelation.ADJACENT: box(1, 0, 2, 1),
    SpatialRelation.CROSSING: LineString([(-1, 0.5), (2, 0.5)]),
    SpatialRelation.CHILD: Point(0.5, 0.5),
    SpatialRelation.INCIDENTAL: box(3, 3, 4, 4),
}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        *[(geometry, relation) for relation, geometry in GEOMETRY_BY_RELATION.items()],
        (box(0.19, 0, 1.19, 1), SpatialRelation.TARGET),
        (box(0.21, 0, 1.21, 1), SpatialRelation.ADJACENT),
        (box(0.19, -5, 5, 5), SpatialRelation.PARENT),
        (box(0.21, -5, 5, 5), SpatialRelation.ADJACENT),
        (box(0.919, 0.4, 1.019, 0.5), SpatialRelation.CHILD),
        (box(0.921, 0.4, 1.021, 0.5), SpatialRelation.ADJACENT),
        (LineString([(0.2, 0.5), (0.8, 0.5)]), SpatialRelation.CHILD),
        (LineString([(0.5, 0.5), (2, 0.5)]), SpatialRelation.CROSSING),
        (LineString([(1, 0.2), (1, 0.8)]), SpatialRelation.ADJACENT),
    ],
)
def test_relation_rules_and_thresholds(other, expected):
    assert classify_relation(SUBJECT, other) is expected


@given(st.lists(st.sampled_from(list(GEOMETRY_BY_RELATION)), min_size=1))
def test_best_relation_follows_precedence_order(relations):
    expected = min(relations, key=list(GEOMETRY_BY_RELATION).index)
    assert (
        classify_best_relation(SUBJECT, [GEOMETRY_BY_RELATION[relation] for relation in relations])
        is expected
    )


def test_name_without_geometry_is_incidental():
    assert classify_best_relation(SUBJECT, []) is SpatialRelation.INCIDENTAL


@given(lon=st.decimals(-170, 170, places=5).map(float), lat=st.floats(-80, 80))
def test_adjacency_threshold_is_one_kilometer_at_any_latitude(lon, lat):
    subject = box(lon - 0.5, lat - 0.5, lon, lat + 0.5)
    near_point, far_point = (Point(GEOD.fwd(lon, lat, 90, meters)[:2]) for meters in (990, 1010))
    assert classify_relation(subject, near_point) is SpatialRelation.ADJACENT
    assert classify_relation(subject, far_point) is SpatialRelation.INCIDENTAL


def test_distance_is_measured_across_antimeridian():
    assert is_within_distance(box(179, 0, 179.999, 1), box(-179.999, 0, -179, 1), 1000)
    assert not is_within_distance(box(179, 0, 179.99, 1), box(-179.99, 0, -179, 1), 1000)


def test_overlap_fraction_uses_spherical_area():
    # Each part is one square degree, but the polar part has under a fifth of the other's area.
    subject = MultiPolygon([box(0, 0, 1, 1), box(0, 80, 1, 81)])
    assert classify_relation(subject, box(-10, -10, 10, 10)) is SpatialRelation.PARENT
