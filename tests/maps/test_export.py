"""Export of result tables and maps."""

import io
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import shapely

from toponymy.maps import atlas_maps
from toponymy.maps.export import export_csv, export_result


def test_csv_escapes_formulas_but_not_negative_numbers():
    table = pd.DataFrame({"name": ["=1+1", " @x", "-ikon", "Au"], "lon": [-1.5] * 4})
    exported_table = pd.read_csv(io.BytesIO(export_csv(table)))
    assert exported_table["name"].tolist() == ["'=1+1", "' @x", "'-ikon", "Au"]
    assert exported_table["lon"].tolist() == [-1.5] * 4


def test_posterior_color_is_monotonic_in_probability_density(atlas):
    units = atlas.locate("Zwinglikon").sort_index()
    classes = atlas_maps.build_posterior_map(atlas, "Zwinglikon", units).classes
    densities = units["probability"] / atlas.region.unit_areas_km2
    assert (np.diff(classes[np.argsort(densities)]) >= 0).all()


def test_naming_region_legend_lists_distinctive_suffixes(atlas):
    descriptions = atlas.describe_regions(2)
    map_spec = atlas_maps.build_naming_region_map(atlas, 2, descriptions)
    first, second, *_ = descriptions["endings"][0]
    assert map_spec.legend.labels[0] == f"1: {first}, {second}"


def test_geojson_follows_rfc_7946(atlas):
    map_spec = atlas_maps.build_neighbor_distance_map(atlas)
    features = json.loads(export_result("geojson", map_spec.features, map_spec))["features"]
    polygons = shapely.get_parts(
        [shapely.geometry.shape(feature["geometry"]) for feature in features]
    )
    assert shapely.is_ccw(shapely.get_exterior_ring(polygons)).all()


def test_figure_has_legend_scale_bar_and_attribution(atlas):
    map_spec = atlas_maps.build_border_map(atlas)
    svg = export_result("svg", map_spec.features, map_spec).decode()
    assert ElementTree.fromstring(svg).tag.endswith("svg")
    assert all(text in svg for text in ("Hellinger distance", "50 km", "swisstopo"))
