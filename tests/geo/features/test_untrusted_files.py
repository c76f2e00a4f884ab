"""Safeguards against corrupt, oversized and malicious feature files."""

import json
import sqlite3
import struct
import zipfile
from contextlib import closing, suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyproj import CRS
from shapely import Point

from toponymy.errors import InputError
from toponymy.geo.features import crs, geometry
from toponymy.geo.features.crs import CrsError
from toponymy.geo.features.reading import read_path
from toponymy.io import limits

CSV_TEXT = "name,lat,lon\nAu,47,8\nEgg,46,8\nRied,45,8\n"


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.csv", "a.parquet", "a.vrt", "a.zip"])
def test_reference_to_other_file_is_not_followed(tmp_path, read_upload, create_zip, name):
    other_path = tmp_path / "other.csv"
    other_path.write_text(CSV_TEXT)
    layer = f'<OGRVRTLayer name="other"><SrcDataSource>{other_path}</SrcDataSource></OGRVRTLayer>'
    content = f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"
    if name == "a.zip":
        content = create_zip(dict.fromkeys(["a.shp", "a.shx", "a.dbf", "a.vrt"], content))
    with pytest.raises(InputError):
        read_upload(name, content)


def test_crs_link_is_not_followed(tmp_path, read_upload, sample_features):
    other_path = tmp_path / "crs.wkt"
    other_path.write_text(CRS(4326).to_wkt())
    link = {"type": "link", "properties": {"href": other_path.as_uri(), "type": "ogcwkt"}}
    content = json.dumps(json.loads(sample_features.to_json()) | {"crs": link})
    with pytest.raises(CrsError, match="link"):
        read_upload("a.geojson", content)
    assert len(read_upload("a.geojson", content, crs="EPSG:4326").features) == 3


def test_crs_with_file_reference_is_rejected(tmp_path):
    proj_string = f"+proj=longlat +ellps=bessel +nadgrids={tmp_path.as_posix()}/grid.gsb +type=crs"
    other_notations = [
        CRS(proj_string).to_wkt(),
        CRS(proj_string).to_wkt("WKT1_GDAL"),
        CRS(proj_string).to_json(),
    ]
    for definition in [proj_string, f"+init={tmp_path}/list:1", *other_notations]:
        with pytest.raises(CrsError, match="another file"):
            crs.parse_crs(definition)


@pytest.mark.parametrize(
    "definition",
    [
        *["3857", "epsg:3857", "EPSG 3857", "+init=epsg:3857", "urn:ogc:def:crs:EPSG::3857"],
        *[CRS(3857).to_wkt("WKT1_GDAL"), CRS(3857).to_wkt("WKT1_ESRI"), CRS(3857).to_json()],
    ],
    ids=lambda definition: definition[:20],
)
def test_crs_notations_are_parsed(definition):
    assert crs.parse_crs(definition).to_epsg() == 3857


@pytest.mark.parametrize(
    ("table", "definition"),
    [
        ("a", "VIEW a AS SELECT 1 AS name, 2 AS geom"),
        ("a", "VIRTUAL TABLE a USING fts5(name, geom)"),
        ("gpkg_spatial_ref_sys", "VIEW gpkg_spatial_ref_sys AS SELECT 1"),
    ],
)
def test_geopackage_view_or_virtual_table_is_rejected(tmp_path, sample_features, table, definition):
    sample_features.to_file(path := tmp_path / "a.gpkg", spatial_index=False)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"DROP TABLE {table}; CREATE {definition}")
    with pytest.raises(InputError, match="view or a virtual table"):
        read_path(path)


@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False, "column_encoding": {"name": "DELTA_BYTE_ARRAY"}}]
)
def test_parquet_limit_applies_to_decoded_size(tmp_path, monkeypatch, options):
    monkeypatch.setattr(
        limits, "CONTENT_BYTES_LIMIT", limits.CONTENT_BYTES_LIMIT._replace(max_per_file=10**6)
    )
    table = pa.table({"name": ["x" * 2000] * 1000, "lat": [1] * 1000, "lon": [1] * 1000})
    pq.write_table(table, tmp_path / "a.parquet", **options)
    with pytest.raises(InputError, match="unpacks to more"):
        read_path(tmp_path / "a.parquet")


def test_row_count_is_limited(read_upload, create_zip, monkeypatch):
    monkeypatch.setattr(limits, "ROW_LIMIT", limits.ROW_LIMIT._replace(max_per_file=4))
    assert len(read_upload("a.csv", CSV_TEXT).features) == 3
    for name, content in [
        ("a.csv", CSV_TEXT * 2),
        ("a.zip", create_zip({"a.csv": CSV_TEXT, "b.csv": CSV_TEXT})),
    ]:
        with pytest.raises(InputError, match="limit of 4 rows"):
            read_upload(name, content)


def test_unclosed_quotes_are_parsed_in_linear_time(read_upload):
    assert len(read_upload("a.csv", CSV_TEXT + 'a",1,"1\n' * 20_000).problems) == 20_000


def test_nesting_depth_is_limited(read_upload):
    def create_nested_geometries(depth):
        wkb = struct.pack("<BII", 1, 7, 1) * depth + Point(8, 47).wkb
        return [wkb, "GEOMETRYCOLLECTION (" * depth + "POINT (8 47)" + ")" * depth]

    assert not geometry.parse_geometries(
        create_nested_geometries(limits.MAX_GEOMETRY_DEPTH - 1)
    ).row_errors
    assert len(geometry.parse_geometries(create_nested_geometries(100_000)).row_errors) == 2
    with pytest.raises(InputError, match="nested too deeply"):
        read_upload("a.geojson", '{"features": ' + "[" * 100_000)


def test_invalid_zip_error_states_cause(read_upload, create_zip):
    for content, expected_message in [
        (create_zip({"a.shp": b"x"}), r"needs its \.shx and \.dbf"),
        (create_zip({"a.png": b"x"}), "holds no Shapefile"),
        (create_zip({"a.csv": CSV_TEXT}, zipfile.ZIP_BZIP2), "Deflate"),
        (create_zip({"a.csv": CSV_TEXT})[:-30], "damaged"),
    ]:
        with pytest.raises(InputError, match=expected_message):
            read_upload("a.zip", content)


def test_unreadable_path_raises_input_error(tmp_path):
    for path in (tmp_path, tmp_path / "missing.csv"):
        with pytest.raises(InputError, match="Cannot read"):
            read_path(path)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.parquet", "a.csv", "a.shp", "a.dbf"])
def test_corrupt_file_is_read_or_rejected(
    tmp_path, read_upload, create_zip, create_shapefile, sample_features, name
):
    parts = create_shapefile(sample_features[1:2], "a")
    sample_features.to_file(tmp_path / "a.gpkg", spatial_index=False)
    sample_features.to_parquet(tmp_path / "a.parquet", compression=None)
    content_by_name = parts | {
        "a.geojson": sample_features.to_json().encode(),
        "a.gpkg": (tmp_path / "a.gpkg").read_bytes(),
        "a.parquet": (tmp_path / "a.parquet").read_bytes(),
        "a.csv": sample_features.to_csv().encode(),
    }

    def read_member(content):
        members = (parts if name in parts else {}) | {name: content}
        return read_upload("a.zip", create_zip(members)).features.set_index("name")

    # A corrupted value is read as it is, and a corrupted structure is rejected.
    assert (
        read_member(content_by_name[name]).geometry["Zwingsee"].equals(sample_features.geometry[1])
    )
    if name == "a.shp":
        modified_content = content_by_name[name].replace(
            struct.pack("<d", 8.2), struct.pack("<d", 8.4)
        )
        assert read_member(modified_content).geometry["Zwingsee"].bounds == (8.1, 47.1, 8.4, 47.2)
    else:
        renamed = read_member(content_by_name[name].replace(b"Zwingsee", b"Zwingsex"))
        assert renamed.geometry["Zwingsex"].equals(sample_features.geometry[1])
    with pytest.raises(InputError, match=r"^a\."):
        read_member(b"\0" * 12 + content_by_name[name][12:-12] + b"\0" * 12)

    @settings(max_examples=8, suppress_health_check=list(HealthCheck))
    @given(
        st.lists(
            st.tuples(st.integers(0, len(content_by_name[name]) - 1), st.integers(0, 255)),
            min_size=1,
        )
    )
    def check_random_corruption(changes):
        content = bytearray(content_by_name[name])
        for offset, byte in changes:
            content[offset] = byte
        with suppress(InputError):
            features = read_member(bytes(content))
            assert len(features)
            assert features.is_valid.all()

    check_random_corruption()
