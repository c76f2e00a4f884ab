"""Reading each spatial and tabular file format."""

import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from shapely import LineString, Point, box

from toponymy.geo.features.reading import read_path

WRITERS = {
    "a.geojson": lambda frame, path: frame.to_file(path),
    "a.gpkg": lambda frame, path: frame.to_file(path),
    "a.parquet": lambda frame, path: frame.to_parquet(path, write_covering_bbox=True),
    "a.csv": lambda frame, path: frame.to_wkt(rounding_precision=-1).to_csv(path, index=False),
    "hex.csv": lambda frame, path: frame.to_wkb(hex=True).to_csv(path, index=False),
    "a.xlsx": lambda frame, path: frame.to_wkt(rounding_precision=-1).to_excel(path, index=False),
}
LEGACY_GNIS_HEADER = (
    "FEATURE_ID|FEATURE_NAME|FEATURE_CLASS|PRIMARY_LAT_DMS|PRIM_LAT_DEC|PRIM_LONG_DEC|"
    "SOURCE_LAT_DEC|SOURCE_LONG_DEC|DATE_CREATED"
)


def assert_features_equal(features, expected):
    columns = ["id", "name", "category"]
    assert features[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()
    assert features.crs == "EPSG:4326"
    assert shapely.hausdorff_distance(features.geometry, expected.geometry).max() < 1e-6
    assert features.geom_type.equals(expected.geom_type)


@pytest.mark.parametrize("crs", [4326, 2056])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_yields_same_features(tmp_path, sample_features, name, crs):
    WRITERS[name](sample_features.to_crs(crs), tmp_path / name)
    declares_crs = name.endswith(("geojson", "gpkg", "parquet"))
    result = read_path(tmp_path / name, crs=None if declares_crs else f"EPSG:{crs}")
    assert_features_equal(result.features, sample_features)
    assert result.problems.empty
    assert list(result.features.dtypes.astype(str).items()) == [
        *[("id", "int64"), ("name", "str"), ("category", "str"), ("geometry", "geometry")],
        *[("start", "Int64"), ("end", "Int64"), ("population", "Int64")],
    ]


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.parquet", "a.csv", "a.xlsx"])
def test_file_is_read_zipped_gzipped_or_without_suffix(
    tmp_path, read_upload, create_zip, sample_features, name
):
    WRITERS[name](sample_features, tmp_path / name)
    content = (tmp_path / name).read_bytes()
    members = {f"data/{name}": content, f"__MACOSX/data/._{name}": b"\0", "README.txt": "Hello"}
    assert_features_equal(read_upload("a.ZIP", create_zip(members)).features, sample_features)
    assert_features_equal(
        read_upload(f"{name.upper()}.GZ", gzip.compress(content)).features, sample_features
    )
    assert_features_equal(read_upload("/vsicurl/download", content).features, sample_features)


@pytest.mark.parametrize(
    ("crs", "encoding", "has_cpg"),
    [
        (4326, "utf-8", True),
        (2056, "cp1252", True),
        (3857, "utf-8", False),
        (4326, "cp1252", False),
    ],
)
def test_zipped_shapefile_is_read_in_any_crs_and_encoding(
    read_upload, create_zip, create_shapefile, sample_features, crs, encoding, has_cpg
):
    points = sample_features.set_geometry(sample_features.representative_point())
    parts = create_shapefile(points.to_crs(crs), encoding=encoding)
    members = {
        f"../Map/{name.upper()}": content
        for name, content in parts.items()
        if has_cpg or "cpg" not in name
    }
    assert_features_equal(read_upload("a.zip", create_zip(members)).features, points)


def test_geofabrik_layer_name_determines_category(read_upload, create_zip, create_shapefile):
    layers = {
        "roads": [
            ("1", "residential", "Elm", LineString([(8, 47), (8.1, 47)])),
            ("2", "track_grade2", "Elm", LineString([(8.1, 47), (8.2, 47)])),
            ("3", "service", None, LineString([(8, 46), (8.2, 46)])),
        ],
        "landuse_a": [("4", "residential", "Oak", box(7, 46, 7.1, 46.1))],
        "places": [("1", "village", "Au", Point(9.05, 47.05))],
        "places_a": [("6", "village", "Au", box(9, 47, 9.1, 47.1))],
        "pofw": [("7", "christian_catholic", "St Anna", Point(9, 47))],
        "pois": [("8", "bar", "Anna's", Point(9, 47))],
    }
    members = {"README": "About"}
    for theme, rows in layers.items():
        frame = gpd.GeoDataFrame(rows, columns=["osm_id", "fclass", "name", "geometry"], crs=4326)
        members |= create_shapefile(frame, f"gis_osm_{theme}_free_1")
    result = read_upload("a.shp.zip", create_zip(members))
    features = result.features.set_index("name")
    assert features["category"].to_dict() == {
        "Elm": "road",
        "Oak": "populated place",
        "Au": "village",
        "St Anna": "church",
        "Anna's": "business",
    }
    assert features["id"].is_unique
    assert features.geom_type["Au"] == "Polygon"
    assert "gis_osm_roads_free_1, record 3" in result.problems["row"].tolist()


def test_all_geopackage_layers_are_read(tmp_path, sample_features):
    path = tmp_path / "a.gpkg"
    sample_features[:1].drop(columns=["id", "category"]).to_crs(2056).to_file(path, layer="rivers")
    sample_features[1:].drop(columns="id").to_file(path, layer="the rest")
    sample_features[["geometry"]][:1].to_file(path, layer="zones")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")  # as QGIS leaves it
    result = read_path(path)
    assert_features_equal(result.features, sample_features.assign(id=[1, 2, 3]))
    assert result.problems.to_numpy().tolist() == [
        ["zones, fid 1", "", "its layer has no name column", "left out"]
    ]


@pytest.mark.parametrize("row", [0, 1, 2])
def test_geoarrow_geometry_is_read(tmp_path, sample_features, row):
    expected = sample_features[row : row + 1].reset_index(drop=True)
    expected.to_parquet(tmp_path / "a.parquet", geometry_encoding="geoarrow")
    assert_features_equal(read_path(tmp_path / "a.parquet").features, expected)


def test_parquet_with_coordinates_nested_name_and_long_ids_is_read(tmp_path):
    names = [{"primary": "Au", "other": ["x"]}, {"primary": "Egg", "other": []}]
    table = pa.table({"id": [2**60 + 1, None], "names": names, "lat": [47, 46], "lon": [8.5, 9]})
    pq.write_table(table, tmp_path / "a.parquet")
    features = read_path(tmp_path / "a.parquet").features
    assert features["name"].tolist() == ["Au", "Egg"]
    assert features["id"].tolist() == [2**60 + 1, 2**60 + 2]


def test_geojson_keeps_string_ids_and_classifies_overpass_tags(read_upload):
    def create_feature(feature_id, **properties):
        geometry = {"type": "Point", "coordinates": [8, 47, 400, 1]}
        return {"type": "Feature", "id": feature_id, "geometry": geometry, "properties": properties}

    village = create_feature("12", name="Au")
    assert read_upload("a.json", json.dumps(village)).features["id"].tolist() == ["12"]
    peak = create_feature("node/5", name="Horn", natural="peak", type="x")
    assert read_upload("a.json", json.dumps(peak)).features["category"].tolist() == ["mountain"]


@pytest.mark.parametrize("header", [LEGACY_GNIS_HEADER, "\ufeff" + LEGACY_GNIS_HEADER.lower()])
def test_gnis_text_is_read(read_upload, header):
    result = read_upload(
        "a.txt",
        f"""{header}
11|Shaw Run|Stream|375915N|38|-79|38.1|-79.1|09/28/1979
12|Shaw Run|Stream|375915N|38.1|-79.1|38.2|-79.2|09/28/1979
13|"Old" Shaw|Populated Place|375915N|38|-79|0.0|0.0|09/28/1979
14|Lost Knob|Summit|Unknown|0|0|||09/28/1979
""",
    )
    features = result.features
    assert features["id"].tolist() == [11, 12, 13]  # touching GNIS streams are not merged
    assert features.geometry[0] == LineString([(-79.1, 38.1), (-79, 38)])
    assert features.loc[2, ["name", "geometry"]].tolist() == ['"Old" Shaw', Point(-79, 38)]
    assert features["start"].isna().all()
    assert result.problems.to_numpy().tolist() == [
        ["line 5", "Lost Knob", "it has no position", "left out"]
    ]


def test_geonames_dump_is_read(read_upload, create_zip):
    rows = [
        (1, "Aulikon", 47, "P", "PPL", 120),
        (2, "Aulikon", 47.02, "A", "ADM3", 150),
        (3, '"Horn', 46, "T", "PK", 0),
        (4, "Platte", 46, "T", "PLAT", 0),
    ]
    line_template = (
        "{}\t{}\t\t\t{}\t8\t{}\t{}\tCH\t\t\t\t\t\t{}\t\t400\tEurope/Zurich\t2020-01-01\n"
    )
    dump = "".join(line_template.format(*row) for row in rows) + "5\tCut\t\t\t4"
    result = read_upload("XX.zip", create_zip({"readme.txt": "About", "XX.txt": dump}))
    assert result.features[["id", "name", "category", "population"]].to_numpy().tolist() == [
        [1, "Aulikon", "populated place", 150],
        [3, '"Horn', "mountain", pd.NA],
        [4, "Platte", "landform", pd.NA],
    ]
    assert result.problems["row"].tolist() == ["line 2", "line 5"]


@pytest.mark.parametrize(("delimiter", "lat"), [(",", "47.5"), (";", "47,5"), ("\t", "47.5")])
def test_geonames_dump_saved_by_spreadsheet_is_read(read_upload, delimiter, lat):
    name = 'Au, "Ober"; Egg'
    row = [1, name, "", "Ouw,Ow", lat, 8, "P", "PPL", "CH", *[""] * 5, 120, "", 400, "", "1/4/2027"]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerow(row)
    (feature,) = read_upload("CH.csv", buffer.getvalue()).features.itertuples()
    assert (feature.name, feature.geometry, feature.population) == (name, Point(8, 47.5), 120)


def test_extended_wkt_declares_crs(read_upload):
    point = read_upload(
        "a.csv", "name,geom\nBern,SRID=2056;POINT Z (2600000 1200000 5)"
    ).features.geometry
    assert shapely.get_coordinates(point, include_z=False).round(2).tolist() == [[7.44, 46.95]]
    assert not point.has_z.any()
