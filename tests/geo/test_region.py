"""Unit edges, regions from polygon files, and lookup of places in a region."""

import geopandas as gpd
import pytest
from shapely import Point, box

from toponymy.errors import InputError
from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX, compute_unit_edges
from toponymy.geo.region_builder import load_region

SQUARES = [box(x, y, x + 1, y + 1) for y in range(2) for x in range(2)]


def test_units_touching_at_corner_are_not_adjacent():
    edges = compute_unit_edges(gpd.GeoSeries(SQUARES))
    interior_edges = edges[edges["right"] != OUTSIDE_UNIT_INDEX]
    assert sorted(zip(interior_edges["left"], interior_edges["right"], strict=True)) == [
        (0, 1), (0, 2), (1, 3), (2, 3),
    ]  # fmt: skip
    assert edges.length.sum() == 12


def test_duplicate_polygon_names_are_numbered(tmp_path):
    path = tmp_path / "shire.geojson"
    path.write_text(gpd.GeoDataFrame({"NAME": list("abba")}, geometry=SQUARES).to_json())
    region = load_region(str(path))
    assert region.units["name"].tolist() == ["a", "b", "b (2)", "a (2)"]
    assert region.find_unit_index(1.5, 0.5) == 2


@pytest.mark.parametrize(
    ("column", "geometries", "expected_message"),
    [
        ("size", SQUARES, "no name column"),
        ("name", [Point(1, 1)] * 4, "must be a polygon"),
        ("name", [box(0, 0, 2_600_000, 1)] * 4, "projected coordinates"),
        ("name", SQUARES[:1] * 4, "no area outside"),
    ],
)
def test_invalid_polygon_file_error_states_cause(tmp_path, column, geometries, expected_message):
    path = tmp_path / "shire.geojson"
    path.write_text(gpd.GeoDataFrame({column: list("abcd")}, geometry=geometries).to_json())
    with pytest.raises(InputError, match=expected_message):
        load_region(str(path))


def test_place_lookup_ignores_case_and_accents(atlas):
    assert atlas.places.resolve_label(" NEUCHATEL ") == "Neuchâtel"
    assert len(atlas.places.get_unit_indices("Bern")) == 1
    assert len(atlas.places.get_unit_indices("bern (canton)")) > 300
    with pytest.raises(InputError, match="could be"):
        atlas.places.resolve_label("Buchs")
