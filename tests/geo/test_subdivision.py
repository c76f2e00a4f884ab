"""Assigning points to units, and splitting polygons by the density of points."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.point_assignment import assign_points_to_units, find_containing_polygons
from toponymy.geo.subdivision import allocate_cell_counts, subdivide_polygons


def test_points_are_assigned_within_their_stated_country():
    units = gpd.GeoDataFrame(
        {"country": ["AA", "AA", "BB"]}, geometry=shapely.box([0, 1, 2], 0, [1, 2, 3], 1)
    )
    lon = np.array([0.5, 2.1, 2.1, 2.1, 3.5, 40])
    countries = pd.Categorical(["AA", "AA", None, "ZZ", None, "BB"])
    unit_indices = assign_points_to_units(units, lon, np.full(len(lon), 0.5), countries)
    assert unit_indices.tolist() == [0, 1, 2, 2, 2, OUTSIDE_UNIT_INDEX]


def test_nearest_unit_is_found_across_the_antimeridian():
    units = gpd.GeoDataFrame(
        {"country": "AA"}, [0, 1], geometry=shapely.box([179, -178], 0, [180, -177], 1)
    )
    point = np.array([-179.9]), np.array([0.5])
    assert assign_points_to_units(units, *point, pd.Categorical(["AA"])).tolist() == [0]


def test_cells_form_a_coverage_that_follows_density():
    slanted_edge = [(4, 0), (3.317, 4)]
    with_lake = shapely.Polygon(
        [(0, 0), *slanted_edge, (0, 4)], [shapely.box(1, 2.5, 2, 3).exterior]
    )
    polygons = np.array([with_lake, shapely.Polygon([*slanted_edge, (8, 4), (8, 0)])])
    rng = np.random.default_rng(0)
    points = np.r_[rng.uniform(0, [8, 4], (1000, 2)), rng.uniform(0, 1, (1000, 2))]
    cells, polygon_indices = subdivide_polygons(polygons, np.array([12, 3]), points, seed=0)

    assert polygon_indices.tolist() == [0] * 12 + [1] * 3
    assert shapely.is_valid(cells).all()
    assert shapely.coverage_is_valid(cells)
    areas = shapely.area(cells)
    assert np.bincount(polygon_indices, areas) == pytest.approx(shapely.area(polygons), abs=0.01)
    dense_cell, sparse_cell = find_containing_polygons(cells, *np.array([[0.5, 3], [0.5, 2]]))
    assert areas[dense_cell] < areas[sparse_cell] / 4


def test_cell_is_continuous_across_the_antimeridian():
    polygon = shapely.multipolygons(shapely.box([170, -180], 0, [180, -170], 2))
    lon = np.r_[np.linspace(178, 182, 100), np.linspace(188, 189, 100)]
    points = np.column_stack([(lon + 180) % 360 - 180, np.ones(len(lon))])
    cells, _ = subdivide_polygons(np.array([polygon]), np.array([2]), points, seed=0)
    west, east, far_east = find_containing_polygons(
        cells, np.array([179.0, -179, -171]), np.ones(3)
    )
    assert west == east != far_east


def test_detached_fragment_joins_the_adjacent_cell():
    u_shape = shapely.box(0, 0, 10, 4).difference(shapely.box(1, 1, 9.8, 4))
    jitter = np.random.default_rng(0).uniform(-0.1, 0.1, (200, 2))
    # The tip of the narrow right arm is nearer to the left cluster than to the bottom one.
    points = np.repeat([[0.5, 3.8], [0.6, 0.5]], 100, axis=0) + jitter
    cells, _ = subdivide_polygons(np.array([u_shape]), np.array([2]), points, seed=0)
    assert shapely.get_num_geometries(cells).tolist() == [1, 1]


def test_polygon_with_one_distinct_point_is_not_split():
    polygons = np.array([shapely.box(0, 0, 1, 1)])
    cells, _ = subdivide_polygons(polygons, np.array([5]), np.full((50, 2), 0.5), seed=0)
    assert shapely.equals(cells, polygons).tolist() == [True]


def test_allocation_is_proportional_within_bounds():
    weights, minimums, maximums = np.array([[0, 1, 3, 100], [1] * 4, [99, 99, 99, 9]])
    assert allocate_cell_counts(weights, 50, minimums, maximums).tolist() == [1, 10, 30, 9]
