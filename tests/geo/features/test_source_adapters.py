"""The conventions of Azgaar's generator, Wikidata and GNIS, and the encodings of feature files."""

import json

import geopandas as gpd
import pytest
from shapely import LineString, MultiPoint, Point

from toponymy.derivation.geometry import encode_geometries, get_display_geometries
from toponymy.errors import InputError
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.geo.features.reading import read_features, read_path
from toponymy.geo.planar_transform import is_flat_map
from toponymy.io.input_file import InputFile

ENTITY_PREFIX = "http://www.wikidata.org/entity/"
WKT_LITERAL = "^^<http://www.opengis.net/ont/geosparql#wktLiteral>"
ITEMS = [("Q1", "Thun", "Point(7.63 46.76)"), ("Q2", "Spiez", "Point(7.68 46.69)")]
RECORDS = [
    {"town": ENTITY_PREFIX + item, "townLabel": name, "p": point} for item, name, point in ITEMS
]
BINDINGS = [{key: {"value": value} for key, value in record.items()} for record in RECORDS]
BURGS = [
    0,
    {"i": 1, "name": "Brannoc", "x": 120.5, "y": 88, "population": 4.2, "capital": 1},
    {"i": 2, "name": "Gone", "x": 1, "y": 2, "removed": True},
    {"i": 3, "name": "Elm Creek", "x": 640, "y": 301.3, "population": 0.9, "type": "River"},
]
BURGS_TABLE = """Id,Burg,Culture,Group,Population,X,Y,Latitude,Longitude,Capital,Port
1,Brannoc,Keld,capital,2100,120.5,88,12.4,-3.1,capital,port,
3,Elm Creek,Keld,fort,450,640,301.3,10.9,2.6,,,
"""


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.json", json.dumps({"settings": {"populationRate": "500"}, "pack": {"burgs": BURGS}})),
        ("a.json", json.dumps({"settings": {"urbanization": 0.5}, "cells": {"burgs": BURGS}})),
        ("a.csv", BURGS_TABLE),
    ],
    ids=["full", "pack cells", "table"],
)
def test_azgaar_exports_are_flat_maps_of_settlements(read_upload, file_name, content):
    features = read_upload(file_name, content).features
    assert is_flat_map(features)
    assert features[["id", "name", "category", "geometry", "population"]].to_numpy().tolist() == [
        [1, "Brannoc", "city", Point(120.5, 88), 2100],
        [3, "Elm Creek", "populated place", Point(640, 301.3), 450],
    ]
    dataset = read_point_dataset(InputFile(file_name, content.encode()))
    brannoc_lat, elm_creek_lat = dataset.table["lat"]
    assert brannoc_lat > elm_creek_lat


def test_azgaar_map_is_displayed_with_north_up(read_upload):
    result = read_upload("a.csv", BURGS_TABLE)
    features = encode_geometries(result.features, is_y_down=result.is_y_down)
    northern_point, southern_point = get_display_geometries(features)
    assert northern_point.y > southern_point.y
    assert not read_upload("a.csv", "name,x,y\nAby,500,700\nBly,600,900").is_y_down


def test_burgs_table_without_x_and_y_uses_latitude_and_longitude(read_upload):
    table = "Id,Burg,Culture,Latitude,Longitude,Capital,Port\n1,Orvanth,Keld,12.4,-3.1,,port,\n"
    assert read_upload("a.csv", table).features.geometry.tolist() == [Point(-3.1, 12.4)]


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.csv", "item,itemLabel,coord\n" + "\n".join(map(",".join, ITEMS))),
        (
            "a.csv",
            "countryLabel,town,townLabel,location\n"
            + "".join(f"Switzerland,{ENTITY_PREFIX}{','.join(item)}\n" for item in ITEMS),
        ),
        (
            "a.tsv",
            "?item\t?itemLabel\t?coord\n"
            + "".join(
                f'<{ENTITY_PREFIX}{item}>\t"{name}"@de\t"{point}"{WKT_LITERAL}\n'
                for item, name, point in ITEMS
            ),
        ),
        ("a.json", json.dumps(RECORDS)),
        (
            "a.json",
            json.dumps({"results": {"bindings": BINDINGS}}),
        ),
    ],
    ids=["CSV", "other variables", "verbose TSV", "JSON", "verbose JSON"],
)
def test_wikidata_results_are_read_in_every_download_format(read_upload, file_name, content):
    features = read_upload(file_name, content).features
    assert features[["id", "name", "geometry"]].to_numpy().tolist() == [
        ["Q1", "Thun", Point(7.63, 46.76)],
        ["Q2", "Spiez", Point(7.68, 46.69)],
    ]


def test_unusable_wikidata_rows_are_listed(read_upload):
    rows = ["Q1,Thun,Point(7.63 46.76)", "Q1,Thun,Point(7.6 46.7)", "Q3,Q3,Point(7 46)"]
    rows += [f"Q4,Tycho,<{ENTITY_PREFIX}Q405> Point(-11 -43)", "Q5,Atlantis,"]
    result = read_upload("a.csv", "\n".join(["item,itemLabel,coord", *rows]))
    assert result.features["name"].tolist() == ["Thun"]
    assert result.problems["problem"].tolist() == [
        "it repeats the item Q1",
        "it has no label, only an id",
        "its position is on another globe",
        "it has no position",
    ]


def test_coordinates_column_is_used_only_if_it_contains_points(read_upload):
    for table in ["name,coordinates\nAby,Point(8 47)", 'name,coordinates,lat,lon\nAby,"4, 8",47,8']:
        assert read_upload("a.csv", table).features.geometry.tolist() == [Point(8, 47)]


@pytest.mark.parametrize("suffix", ["gpkg", "geojson"])
def test_gnis_in_a_spatial_format_equals_gnis_text(tmp_path, suffix):
    frame = gpd.GeoDataFrame(
        {
            "feature_id": [11, 12, 13],
            "feature_name": ["Shaw Run", "Shaw", "Lost Knob"],
            "feature_class": ["Stream", "Populated Place", "Summit"],
            "prim_lat_dec": [38.0, 38.5, 0],
            "prim_long_dec": [-79.0, -79.5, 0],
            "source_lat_dec": [38.1, 0, None],
            "source_long_dec": [-79.1, 0, None],
        },
        geometry=[MultiPoint([xy]) for xy in [(-79, 38), (-79.5, 38.5), (-2e-11, 0)]],
        crs=4269,
    )
    frame.to_file(tmp_path / f"a.{suffix}")
    frame.drop(columns="geometry").to_csv(tmp_path / "a.txt", sep="|", index=False)
    result = read_path(tmp_path / f"a.{suffix}")
    assert result.features.equals(read_path(tmp_path / "a.txt").features)
    assert result.features.geometry[0] == LineString([(-79.1, 38.1), (-79, 38)])
    assert result.problems["name"].tolist() == ["Lost Knob"]


def test_detected_encoding_is_logged_and_can_be_overridden(tmp_path, caplog):
    table = "name,category,lat,lon\nТверь,city,56.86,35.9\nТверь Airport,airport,56.83,35.76\n"
    (path := tmp_path / "a.csv").write_bytes(table.encode("cp1251"))
    assert read_features(path)["name"][0] == "Тверь"
    assert "Windows-1251" in caplog.text
    assert read_features(path, encoding="cp1252")["name"][0] == "Òâåðü"
    with pytest.raises(InputError, match="no-such-codec"):
        read_features(path, encoding="no-such-codec")


def test_shapefile_without_a_code_page_is_detected_or_overridden(
    tmp_path, create_zip, create_shapefile
):
    names = ["Тверь", "Новгород", "Ярославль", "Владимир"]
    frame = gpd.GeoDataFrame({"name": names}, geometry=[Point(36, 57)] * 4, crs=4326)
    parts = create_shapefile(frame, encoding="cp1251")
    del parts["layer.cpg"]
    (path := tmp_path / "a.zip").write_bytes(create_zip(parts))
    result = read_path(path)
    assert result.features["name"].tolist() == names
    assert "Windows-1251" in result.notices[0]
    path.write_bytes(create_zip(parts | {"layer.cpg": "1252"}))
    assert read_path(path, encoding="cp1251").features["name"].tolist() == names
