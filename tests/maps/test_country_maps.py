"""Maps and figures of country views."""

import json

import geopandas as gpd
import pytest

import toponymy
from toponymy.maps import atlas_maps
from toponymy.maps.export import export_result
from toponymy.maps.spec import align_longitudes


@pytest.fixture(scope="module")
def world_atlas():
    return toponymy.load_atlas("world")


def test_figure_of_a_country_with_too_few_names_says_so(world_atlas):
    map_spec = atlas_maps.build_border_map(world_atlas.select_country("MC"))
    assert "too few" in export_result("svg", map_spec.features, map_spec).decode()


def test_map_across_the_antimeridian_is_contiguous_and_exported_in_range(world_atlas):
    view = world_atlas.select_country("RU")
    assert align_longitudes(view.region, [37.6, -175]) == pytest.approx([37.6, 185])
    map_spec = atlas_maps.build_posterior_map(view, "Ivanovka", view.locate("Ivanovka"))
    geojson = json.loads(export_result("geojson", map_spec.features, map_spec))
    west, _, east, _ = gpd.GeoDataFrame.from_features(geojson).total_bounds
    assert (west, east) == pytest.approx((-180, 180))
