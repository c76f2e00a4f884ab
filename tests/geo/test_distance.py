"""Distances, destinations and unit vectors on the sphere."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toponymy.geo.distance import (
    EARTH_RADIUS_KM,
    compute_destination,
    compute_haversine_km,
    compute_unit_vectors,
)


@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 5000))
def test_destination_is_at_requested_distance(lat, lon, bearing, distance_km):
    destination = compute_destination(lat, lon, bearing, distance_km)
    assert compute_haversine_km(lat, lon, *destination) == pytest.approx(distance_km, abs=0.01)


def test_unit_vectors_of_axis_points_are_the_standard_basis():
    vectors = compute_unit_vectors(lon=[0, 90, 0], lat=[0, 0, 90])
    np.testing.assert_allclose(vectors, np.eye(3), atol=1e-15)


def test_angle_between_unit_vectors_matches_haversine_distance():
    lon, lat = np.float32([7.45, -179.5]), np.float32([46.95, -17])
    vectors = compute_unit_vectors(lon, lat)
    assert (vectors.shape, vectors.dtype) == ((3, 2), np.float64)
    distance_km = EARTH_RADIUS_KM * np.arccos(vectors[:, 0] @ vectors[:, 1])
    assert distance_km == pytest.approx(compute_haversine_km(46.95, 7.45, -17, -179.5))
