"""Extraction of one country's region from a global region."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.country_region import extract_country_region, find_inner_edges
from toponymy.geo.region import Region, RegionMetadata


def create_global_region(polygons, country_codes):
    units = gpd.GeoDataFrame(
        {"name": [f"unit {index}" for index in range(len(polygons))], "country": country_codes},
        geometry=polygons,
        crs=4326,
    )
    units = units.assign(province=units["country"] + " Islands", subdivision="North")
    return Region.from_units(RegionMetadata("the world", is_global=True), units)


def test_frontier_becomes_an_exterior_edge():
    polygons = [shapely.box(west, 0, west + 1, 1) for west in range(3)]
    world = create_global_region(polygons, ["AA", "BB", "BB"])
    country = extract_country_region(world, np.array([1, 2]), np.ones(2))

    assert country.about.title == "the BB Islands"
    assert country.units["province"].tolist() == ["North", "North"]
    assert country.towns["unit"].tolist() == [0, 1]
    sides = country.edges[["left", "right"]].to_numpy().tolist()
    assert sides == [[0, 1], [0, OUTSIDE_UNIT_INDEX], [1, OUTSIDE_UNIT_INDEX]]
    assert shapely.length(country.edges.geometry.to_numpy()).tolist() == [1, 3, 3]
    assert find_inner_edges(world, np.array([1, 2])).tolist() == [1]


@pytest.mark.parametrize(("island_weight", "expected_view"), [(1, [0, 0, 2, 2]), (50, None)])
def test_initial_view_omits_only_a_remote_part_with_few_places(island_weight, expected_view):
    world = create_global_region([shapely.box(0, 0, 2, 2), shapely.box(20, 0, 21, 1)], ["AA"] * 2)
    country = extract_country_region(world, np.arange(2), np.array([100, island_weight]))
    assert country.about.view == expected_view


@pytest.mark.parametrize("sign", [1, -1])
def test_country_across_the_antimeridian_is_contiguous_and_is_split_for_export(sign):
    def create_box(west, east):
        return shapely.box(sign * west, 0, sign * east, 1)

    split_unit = shapely.MultiPolygon([create_box(179, 180), create_box(-180, -178)])
    world = create_global_region([create_box(177, 179), split_unit], ["AA"] * 2)
    country = extract_country_region(world, np.arange(2), np.ones(2))

    assert country.units.union_all().equals(create_box(177, 182))
    assert shapely.length(country.edges.geometry.to_numpy()).tolist() == [1, 5, 7]
    assert country.towns["lon"].tolist() == [sign * 178, sign * 181]
    assert country.find_unit_index(0.5, sign * -179) == 1
    assert country.exported(country.units).geometry[1].equals(split_unit)


def test_global_region_loads_its_areas_without_projecting(tmp_path):
    world = create_global_region([shapely.box(0, 0, 1, 1), shapely.box(0, 60, 1, 61)], ["AA"] * 2)
    world.save(tmp_path)
    loaded = Region.load(tmp_path)
    np.testing.assert_array_equal(loaded.unit_areas_km2, world.unit_areas_km2)
    assert "projected_units" not in vars(loaded)
    assert loaded.units.columns.tolist() == world.units.columns.tolist()
