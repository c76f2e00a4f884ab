"""Link exports in each file format."""

import csv
import io
import json

import geopandas as gpd
import pytest
import shapely
from defusedxml.ElementTree import fromstring

from tests.derivation import synthetic_data
from toponymy.derivation.exports import EXPORT_FORMATS, to_bytes
from toponymy.derivation.geometry import encode_geometries
from toponymy.errors import InputError

NAME_WITH_SPECIAL_CHARACTERS = '=cmd|"a"</data>&amp;\x00\x1b\ufffe\n,'


def export_links(file_format, *, name="Éska Airport"):
    features = synthetic_data.create_features().replace({"name": {"Éska Airport": name}})
    return to_bytes(features, synthetic_data.create_links(), file_format)


def test_csv_and_json_name_both_ends_of_each_link():
    rows = list(csv.DictReader(io.StringIO(export_links("csv").decode("utf-8-sig"))))
    objects = json.loads(export_links("json"))
    assert rows == [{key: str(value) for key, value in record.items()} for record in objects]
    assert [(row["source_id"], row["derived_id"], row["probability"]) for row in objects] == (
        synthetic_data.LINKS
    )
    assert (rows[0]["source_name"], rows[0]["derived_category"]) == ("Éska", "airport")


@pytest.mark.parametrize("file_format", EXPORT_FORMATS)
def test_wkb_geometries_give_identical_export(file_format):
    wkb_features = encode_geometries(synthetic_data.create_features())
    assert to_bytes(wkb_features, synthetic_data.create_links(), file_format) == export_links(
        file_format
    )


@pytest.mark.parametrize("file_format", ["xlsx", "CSV", ""])
def test_unknown_format_is_rejected(file_format):
    with pytest.raises(InputError, match=f"file_format must be one of csv, .*got '{file_format}'"):
        export_links(file_format)


def test_csv_escapes_formulas():
    rows = csv.DictReader(
        io.StringIO(export_links("csv", name=NAME_WITH_SPECIAL_CHARACTERS).decode("utf-8-sig"))
    )
    assert next(rows)["derived_name"] == f"'{NAME_WITH_SPECIAL_CHARACTERS}"


def test_geojson_has_feature_geometries_and_one_line_per_link():
    table = gpd.read_file(io.BytesIO(export_links("geojson")))
    geometries = table[table["kind"] == "feature"].set_index("feature_id").geometry
    assert "alone" not in geometries
    assert geometries["town"].exterior.is_ccw
    assert geometries["river"] == synthetic_data.FEATURES[1][-1]
    links = table[table["kind"] == "link"]
    assert len(links) == len(synthetic_data.LINKS)
    for link in links.itertuples():
        start, end = shapely.points(link.geometry.coords)
        assert start.intersects(geometries[link.source_id])
        assert end.intersects(geometries[link.derived_id])


def test_graphml_edges_are_directed_and_names_are_sanitized():
    graph = fromstring(export_links("graphml", name=NAME_WITH_SPECIAL_CHARACTERS)).find("{*}graph")
    nodes = {
        node.get("id"): {data.get("key"): data.text for data in node}
        for node in graph.findall("{*}node")
    }
    edges = [
        tuple(nodes[edge.get(end)]["feature_id"] for end in ("source", "target"))
        for edge in graph.findall("{*}edge")
    ]
    assert graph.get("edgedefault") == "directed"
    assert edges == [link[:2] for link in synthetic_data.LINKS]
    assert nodes["n0"]["name"] == '=cmd|"a"</data>&amp;\ufffd\ufffd\ufffd\n,'
    assert nodes["n0"]["start"] == "1950"
    assert "start" not in nodes["n1"]


@pytest.mark.parametrize("file_format", EXPORT_FORMATS)
def test_export_without_links_is_valid(file_format):
    content = to_bytes(
        synthetic_data.create_features(), synthetic_data.create_links().head(0), file_format
    )
    parser_by_format = {"csv": lambda text: text.index(b"source_id"), "graphml": fromstring}
    parser_by_format.get(file_format, json.loads)(content)
    assert "ska" not in content.decode()


@pytest.mark.parametrize(
    ("source_lon", "derived_lon", "expected"),
    [
        (179, -177, "MULTILINESTRING ((179 0, 180 1), (-180 1, -177 4))"),
        (-179, 177, "MULTILINESTRING ((-179 0, -180 1), (180 1, 177 4))"),
        (180, -179, "LINESTRING (-180 0, -179 4)"),
        (179, -180, "LINESTRING (179 0, 180 4)"),
        (180, -180, "LINESTRING (-180 0, -180 4)"),
        (-1, 1, "LINESTRING (-1 0, 1 4)"),
    ],
)
def test_geojson_link_is_cut_at_antimeridian(source_lon, derived_lon, expected):
    links = synthetic_data.create_links().head(1)
    features = (
        synthetic_data.create_features()
        .set_index("id")
        .loc[list(synthetic_data.LINKS[0][:2])]
        .reset_index()
    )
    features["geometry"] = shapely.points([(source_lon, 0), (derived_lon, 4)])
    link = json.loads(to_bytes(features, links, "geojson"))["features"][-1]
    assert shapely.geometry.shape(link["geometry"]).wkt == expected
