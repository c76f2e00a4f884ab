"""Tiling an area with H3 cells, and naming the cells."""

import h3
import pandas as pd
import pytest
import shapely

from toponymy.errors import InputError
from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX, compute_unit_edges
from toponymy.geo.h3_grid import (
    MIN_CELL_AREA_FRACTION,
    create_grid_around_places,
    create_h3_grid,
    name_cells,
)

AREA_WITH_HOLE = shapely.Point(8, 47).buffer(1).difference(shapely.Point(8.2, 47).buffer(0.2))
AREA_ACROSS_ANTIMERIDIAN = shapely.MultiPolygon(
    [shapely.box(179, -18, 180, -17), shapely.box(-180, -18, -179, -17)]
)


def create_towns(*rows):
    return pd.DataFrame(rows, columns=["name", "lat", "lon", "population"])


@pytest.mark.parametrize(
    "area", [AREA_WITH_HOLE, AREA_ACROSS_ANTIMERIDIAN], ids=["hole", "antimeridian"]
)
def test_cells_tile_the_area(area):
    polygons = create_h3_grid(area, 5).geometry.to_numpy()
    assert shapely.coverage_is_valid(polygons)
    assert shapely.union_all(polygons).symmetric_difference(area).area < 1e-4 * area.area


def test_every_cell_has_minimum_area_and_a_neighbor():
    cells = create_h3_grid(AREA_WITH_HOLE, 5)
    hexagon_area_km2 = h3.cell_area(h3.latlng_to_cell(47, 8, 5))
    assert (cells.to_crs(3035).area / 1e6).min() > 0.9 * MIN_CELL_AREA_FRACTION * hexagon_area_km2
    edges = compute_unit_edges(cells.geometry)
    adjacent_pairs = edges.loc[edges["right"] != OUTSIDE_UNIT_INDEX, ["left", "right"]]
    assert set(adjacent_pairs.stack()) == set(cells.index)


def test_near_islet_is_merged_and_distant_islet_is_own_cell():
    near_islet, distant_islet = (shapely.Point(lon, 47).buffer(0.01) for lon in (9.1, 12))
    cells = create_h3_grid(shapely.union_all([AREA_WITH_HOLE, near_islet, distant_islet]), 5)
    assert len(cells) == len(create_h3_grid(AREA_WITH_HOLE, 5)) + 1


def test_area_smaller_than_cell_is_one_unit():
    assert len(create_h3_grid(shapely.box(8, 47, 8.001, 47.001), 3)) == 1


def test_cell_is_named_after_largest_or_nearest_town():
    cells = create_h3_grid(AREA_WITH_HOLE, 5)
    names = name_cells(
        cells,
        create_towns(("Small", 47, 7.5, 10), ("Large", 47, 7.5, 900), ("Large", 46.4, 8, 500)),
    )
    assert names.is_unique

    def get_cell_name(lat, lon):
        return names[cells.contains(shapely.Point(lon, lat))].item()

    assert (get_cell_name(47, 7.5), get_cell_name(46.4, 8)) == ("Large", "Large 2")
    assert get_cell_name(47.8, 7.5).startswith("North of Large")


@pytest.mark.parametrize(
    ("position_count", "expected"), [(1, "only 1 position,"), (2, "only 2 different positions,")]
)
def test_too_few_positions_error_states_count_and_minimum(position_count, expected):
    places = create_towns(*[("Au", 47, 8 + index % position_count, 0) for index in range(30)])
    with pytest.raises(InputError, match=f"{expected}.*at least 24"):
        create_grid_around_places(places)
