"""Building a region around a set of places."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from toponymy.geo.features.point_reader import PointReadOptions, read_point_dataset
from toponymy.geo.region_builder import H3_CELL_UNITS, build_region
from toponymy.io.input_file import InputFile


def read_points(places, **options):
    file = InputFile("places.csv", places.to_csv(index=False).encode(), 10**7)
    return read_point_dataset(file, PointReadOptions(**options))


def create_random_places(x, y, radius, place_count=400, columns=("lon", "lat")):
    xy = np.random.default_rng(0).uniform(-radius, radius, (place_count, 2)) + np.array([x, y])
    return pd.DataFrame(xy, columns=columns).assign(name=[f"Place{i}" for i in range(place_count)])


def create_polygon_file(*geometries, crs=None):
    frame = gpd.GeoDataFrame(
        {"name": list("abcd"[: len(geometries)])}, geometry=list(geometries), crs=crs
    )
    return InputFile("shires.geojson", frame.to_json().encode(), 10**7)


def test_cells_cover_places_and_scale_with_place_count():
    for place_count in (400, 2000):
        places = read_points(create_random_places(20, 65, 2, place_count))
        region = build_region(places, None)
        assert 0.7 < len(region.units) / (place_count / 10) < 1.4
        assert not region.find_nearest_units(places.table["lat"], places.table["lon"])[1].any()
        assert len(region.interior_edges) > 2 * len(region.units)


def test_position_outlier_does_not_extend_region():
    places = create_random_places(20, 50, 1)
    places.loc[0, ["lat", "lon"]] = 0
    assert build_region(read_points(places), H3_CELL_UNITS).units.total_bounds[1] > 48


def test_swiss_places_default_to_municipalities():
    places = read_points(create_random_places(8, 46.9, 0.3))
    assert build_region(places, None).about.title == "Switzerland"
    assert build_region(places, H3_CELL_UNITS).about.unit == "cell"


@pytest.mark.parametrize(
    "units",
    [
        H3_CELL_UNITS,
        create_polygon_file(shapely.box(179, -18, 180, -16), shapely.box(-180, -18, -179, -16)),
    ],
)
def test_region_across_antimeridian_is_contiguous(units):
    places = create_random_places(180, -17, 1)
    region = build_region(read_points(places.assign(lon=(places["lon"] + 180) % 360 - 180)), units)
    assert region.units.union_all().geom_type == "Polygon"
    assert 40_000 < region.unit_areas_km2.sum() < 80_000
    assert (
        region.find_unit_index(-17, -179.5)
        == region.find_unit_index(-17, 180.5)
        != region.find_unit_index(-17, 179.5)
    )
    exported = region.exported(region.units)
    assert exported.total_bounds[[0, 2]].tolist() == [-180, 180]
    np.testing.assert_allclose(shapely.area(exported.geometry), shapely.area(region.units.geometry))


@pytest.mark.parametrize(("size", "y_down"), [(0.01, False), (1e7, True)])
def test_flat_map_is_exported_in_map_units(size, y_down):
    places = create_random_places(size, size, size, columns=("x", "y"))
    dataset = read_points(places, y_down=y_down)
    halves = create_polygon_file(*(shapely.box(x, 0, x + size, 2 * size) for x in (0, size)))
    region = build_region(dataset, halves)
    exported = region.exported(dataset.table)
    np.testing.assert_allclose(exported[["x", "y"]], places[["x", "y"]], atol=size / 1e5)
    assert (np.corrcoef(dataset.table["lat"], places["y"])[0, 1] < 0) == y_down
    areas = region.exported(region.units.assign(area_km2=region.unit_areas_km2))
    np.testing.assert_allclose([areas["area"], areas.area], 2 * size**2, rtol=0.01)
