"""Interpretation of coordinates: missing positions, flat maps, swapped axes and hemispheres."""

import json
from xml.etree import ElementTree

import geopandas as gpd
import pytest
from shapely import Point

import toponymy
from toponymy.derivation import exports
from toponymy.derivation.geometry import encode_geometries, get_display_geometries
from toponymy.derivation.pipeline import infer
from toponymy.errors import InputError
from toponymy.geo.features import reading
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.geo.planar_transform import is_flat_map
from toponymy.io.input_file import InputFile


@pytest.mark.parametrize(
    "table",
    [
        "name,lat,lon\nAby,0,0\nBby,0,1",
        "name,lat,lon\nAby,0.000,-0.0\nBby,0,1",
        "name,wkt\nAby,POINT (0 0)\nBby,POINT (1 0)",
    ],
)
def test_zero_lat_and_lon_is_missing_position(read_upload, table):
    result = read_upload("a.csv", table)
    assert result.features["name"].tolist() == ["Bby"]
    assert result.problems["problem"].tolist() == ["its position is missing (0, 0)"]


def test_origin_of_flat_map_is_valid_position(read_upload):
    assert len(read_upload("a.csv", "name,x,y\nAby,0,0\nBby,0,1").features) == 2


@pytest.mark.parametrize(
    ("rows", "is_flat"),
    [
        ("Bree,10,20\nBree Bridge,11,20", True),
        ("Bern,2600000,1200000\nThun,2614000,1178000", True),
        ("Bern,7.447,46.948\nAby,7.5,46.9", False),
    ],
)
def test_feature_and_point_readers_agree_on_flat_map_detection(read_upload, rows, is_flat):
    table = f"name,x,y\n{rows}"
    result = read_upload("a.csv", table)
    dataset = read_point_dataset(InputFile("a.csv", table.encode()))
    assert is_flat_map(result.features) == (dataset.plane is not None) == is_flat
    assert result.notices == dataset.notices
    assert any("flat map" in notice for notice in result.notices) == is_flat


def test_crs_overrides_flat_map_detection_and_notice(read_upload):
    file = InputFile("a.csv", b"name,x,y\nAby,10,20")
    assert reading.read_feature_file(file).notices
    result = reading.read_feature_file(file, crs="EPSG:4326")
    assert (result.features.crs, result.notices) == ("EPSG:4326", [])
    assert is_flat_map(read_upload("a.csv", "name,wkt\nAby,POINT (500 700)", crs="flat").features)


def test_flat_map_links_are_independent_of_map_unit(read_upload):
    probabilities = []
    for scale, distance in [(1, "1 map unit"), (5000, "5,000 map units")]:
        rows = [("Bree", "town", 10), ("Bree Bridge", "bridge", 11), ("Aby", "town", 12)]
        lines = [f"{name},{category},{x * scale},{20 * scale}" for name, category, x in rows]
        features = read_upload("a.csv", "\n".join(["name,category,x,y", *lines])).features
        assert features.geometry[1] == Point(11 * scale, 20 * scale)
        (link,) = toponymy.derive(features).itertuples()
        assert link.evidence == f"Shares “Bree”; the source is {distance} away."
        probabilities.append(link.probability)
        encoded_features = encode_geometries(features)
        assert is_flat_map(encoded_features.iloc[1:])
        assert get_display_geometries(encoded_features.iloc[1:])[0] == Point(0, 0)
    assert probabilities[0] == pytest.approx(probabilities[1])


@pytest.mark.parametrize("is_encoded", [False, True])
def test_flat_map_exports_use_map_units(read_upload, is_encoded):
    features = read_upload(
        "a.csv", "name,type,x,y\nBree,town,-170,20\nBree Bridge,bridge,230,20"
    ).features
    links = infer(features)
    features = encode_geometries(features) if is_encoded else features
    link = json.loads(exports.to_bytes(features, links, "geojson"))["features"][-1]
    assert link["geometry"]["coordinates"] == [[-170, 20], [230, 20]]
    assert link["properties"]["distance"] == 400
    assert "distance_m" not in link["properties"]
    graph = ElementTree.fromstring(exports.to_bytes(features, links, "graphml"))
    for key, expected in {"x": [-170, 230], "y": [20, 20], "distance": [400], "lon": []}.items():
        assert [float(data.text) for data in graph.iterfind(f".//*[@key='{key}']")] == expected


def test_flat_map_segments_are_merged_in_map_units(read_upload):
    lines = ['Aa,river,"LINESTRING (500 0, 600 0)"', 'Aa,river,"LINESTRING (600 0, 700 50)"']
    features = read_upload("a.csv", "\n".join(["name,type,wkt", *lines]), crs="flat").features
    assert features.geometry.to_wkt().tolist() == ["LINESTRING (500 0, 600 0, 700 50)"]


@pytest.mark.parametrize(
    "rows", ["Bern,7.447,46.948\nBern Airport,7.499,46.912", "Aby,7°26′E,46°56′N"]
)
def test_swapped_axes_within_range_are_rejected(read_upload, rows):
    with pytest.raises(InputError, match="swapped"):
        read_upload("a.csv", f"name,lat,lon\n{rows}")
    assert read_upload("a.csv", f"name,lon,lat\n{rows}").features.geometry[0].y > 46


def test_swapped_axes_in_geodataframe_are_rejected():
    frame = gpd.GeoDataFrame({"name": ["Bern"]}, geometry=[Point(46.948, 7.447)], crs=4326)
    with pytest.raises(InputError, match="swapped"):
        toponymy.derive(frame)


@pytest.mark.parametrize(
    ("rows", "expected_lon"),
    [
        ("Bern;46°57′N;7°30′O", 7.5),
        ("Nantes;47°13′N;1°30′O", -1.5),
        ("Qqa;47°N;O 1,5\nQqb;47°N;2°W", 1.5),
        ("Qqa;47°N;1°30′ O\nQqb;47°N;2°E", -1.5),
        ("Qqa;47° Nord;1°30′ Ost", 1.5),
        ("Qqa;47° Nord;1°30′ Ouest", -1.5),
        ("Qqa;57°N;10°30′Ø", 10.5),
    ],
)
def test_hemisphere_names_in_other_languages_are_parsed(read_upload, rows, expected_lon):
    assert read_upload("a.csv", f"name;lat;lon\n{rows}").features.geometry[0].x == expected_lon


def test_ambiguous_hemisphere_letter_is_reported(read_upload):
    result = read_upload("a.csv", "name;lat;lon\nQqa;47°N;1°30′O\nQqb;47;2")
    assert result.features["name"].tolist() == ["Qqb"]
    assert "east in German and west in French" in result.notices[0]
