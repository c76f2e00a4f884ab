"""A file just over each documented limit is rejected in a memory-limited process."""

import gzip
import io
import json
import sqlite3
import sys
import tomllib
import zipfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.io import memory_limited_readers
from toponymy.errors import ToponymyError
from toponymy.io import geopackage_writer, limits
from toponymy.names import untrusted_loader
from toponymy.paths import ROOT_DIRECTORY
from toponymy.runtime.subprocess_worker import SubprocessWorker

MB = 10**6
AVAILABLE_MEMORY_MB = 240  # what a running app leaves of Streamlit Community Cloud's 690 MB
HEADER = "name,lat,lon\n"
GEONAMES_ROW_FORMAT = (
    "{0}\tAu{0}\t\t\t47.{0}\t8\tP\tPPL\tCH\t\t\t\t\t\t0\t\t400\tEurope/Zurich\t2020-01-01\n"
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")


@pytest.fixture(scope="module")
def worker():
    subprocess_worker = SubprocessWorker(
        memory_limited_readers.count_records, timeout_seconds=120, max_memory_mb=AVAILABLE_MEMORY_MB
    )
    yield subprocess_worker
    subprocess_worker.stop_when_idle()


@pytest.fixture
def count_records(worker, tmp_path):
    """Return a function that reads content in the worker; an int is a sparse file's size."""

    def write_and_count(reader_name, filename, create_content, *, is_upload):
        path = tmp_path / filename
        content = create_content()
        with path.open("wb") as stream:
            if isinstance(content, int):
                stream.truncate(content)
            else:
                stream.write(content.encode() if isinstance(content, str) else content)
        try:
            return worker(reader_name, path, is_upload)
        finally:
            path.unlink()

    return write_and_count


def create_gzip(size_mb):
    """Return gzip data that decompresses to one byte more than `size_mb`."""
    return gzip.compress(b"a" * MB) * size_mb + gzip.compress(b"a")


def create_zip(members, declared_size=None):
    """Return a zip whose first member claims `declared_size`, which is all a reader can check."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        if declared_size:
            archive.infolist()[0].file_size = declared_size
    return stream.getvalue()


def create_parquet(row_count, name_length=1):
    names = pa.DictionaryArray.from_arrays(pa.repeat(0, row_count), ["x" * name_length])
    table = pa.table(
        {"name": names, "lat": pa.repeat(1, row_count), "lon": pa.repeat(1, row_count)}
    )
    stream = io.BytesIO()
    pq.write_table(table, stream)
    return stream.getvalue()


def create_geopackage(layer_count, row_count=0, name_length=0):
    with closing(sqlite3.connect(":memory:")) as database:
        geopackage_writer.initialize_geopackage(database)
        for layer_index in range(layer_count):
            write_row = geopackage_writer.add_point_layer(database, f"a{layer_index}", {})
        for _ in range(row_count):
            write_row({}, (1, 1))
        database.execute(f"ALTER TABLE a0 ADD name DEFAULT '{'x' * name_length}'")
        return database.serialize()


def create_osm_pbf(declared_size):
    """Return one OSM block whose header declares `declared_size` uncompressed bytes."""
    groups = [declared_size >> shift & 0x7F for shift in range(0, 35, 7)]
    varint = bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
    return b"\0\0\0\x02" + b"\x18\x06" + b"\x10" + varint


def create_road_segments_csv(pair_count):
    """Return just enough adjacent segments of one road to form more than `pair_count` pairs."""
    segment_indices = range(int((2 * pair_count) ** 0.5) + 2)
    return "name,type,wkt\n" + "".join(
        f'A,road,"LINESTRING(0 0, 1 0.{index}1)"\n' for index in segment_indices
    )


def create_wide_csv(row_count):
    """Return a table of 1,000 columns."""
    return HEADER[:-1] + ",a" * 997 + "\n" + "Au\n" * row_count


def create_polygons_csv(row_count):
    row = 'A,"POLYGON((0 0, 0 1, 1 1, 0 0))"\n'
    return "name,wkt\n" + row * row_count


def create_geonames_zip(row_count):
    return create_zip({"CH.txt": "\t\t\t\t\t\tP\t\n" * row_count})


FILE_LIMIT_CASES = [
    *(
        (reader_name, "a.csv", lambda: 200 * MB + 1, "200 MB")
        for reader_name in ("features", "names")
    ),
    ("texts", "a.csv", lambda: 200 * MB + 1, "200 MB"),
    ("features", "a.csv.gz", lambda: create_gzip(200), "200 MB"),
    ("features", "a.zip", lambda: create_zip({"a.csv": ""}, 500 * MB + 1), "500 MB"),
    ("features", "a.osm.pbf", lambda: create_osm_pbf(500 * MB + 1), "500 MB"),
    ("features", "a.parquet", lambda: create_parquet(501, MB), "500 MB"),
    *(
        (reader_name, "a.xlsx", lambda: create_zip({"a": ""}, 100 * MB + 1), "100 MB")
        for reader_name in ("features", "names", "texts")
    ),
    ("features", "a.csv", lambda: HEADER + "A\n" * 3_000_001, "3,000,000 rows"),
    ("features", "a.parquet", lambda: create_parquet(3_000_001), "3,000,000 rows"),
    ("features", "a.geojson", lambda: '"Feature"' * 3_000_001, "3,000,000 rows"),
    ("features", "a.csv", lambda: create_wide_csv(70_001), "70,000,000 cells"),
    ("features", "a.csv", lambda: HEADER[:-1] + ",a" * 998 + "\nAu", "1,000 columns"),
    ("texts", "a.jsonl", lambda: json.dumps(dict.fromkeys(range(1001))), "1,000 columns"),
    (
        "features",
        "a.zip",
        lambda: create_zip(dict.fromkeys(map(str, range(1001)), "")),
        "1,000 files",
    ),
    (
        "features",
        "a.zip",
        lambda: create_zip({f"{index}.pbf": "" for index in range(9)}),
        "8 Parquet",
    ),
    ("features", "a.zip", lambda: create_zip({"a.csv": create_zip({"b": ""})}), "zip within a zip"),
    ("features", "a.gpkg", lambda: create_geopackage(1001), "1,000 layers"),
    ("features", "a.geojson", lambda: "[" * 20_000_001, "20,000,000 vertices"),
    ("features", "a.csv", lambda: create_road_segments_csv(5_000_000), "5,000,000 pairs"),
    ("features", "a.csv", lambda: HEADER + "a" * 501 + ",1,1", "500 characters"),
    ("features", "a.csv", lambda: "Title\n" * 30 + HEADER + "Au,1,1", "choose among “Title”"),
    ("polygons", "a.csv", lambda: create_polygons_csv(10_001), "2 to 10,000"),
    ("polygons", "a.csv", lambda: create_polygons_csv(1), "2 to 10,000"),
    ("dump", "CH.zip", lambda: create_geonames_zip(400_001), "400,000 places"),
    ("text", "a.txt", lambda: 5 * MB + 1, "5 MB"),
    ("text", "a.txt", lambda: "a" * 1_000_001, "1,000,000"),
    ("name", "a.txt", lambda: "a" * 201, "limit is 200"),
    ("patterns", "a.txt", lambda: "a" * 41, "limit is 40"),
    ("patterns", "a.txt", lambda: "a" * 401, "limit is 400"),
    ("patterns", "a.txt", lambda: "+".join("abcdefghijklm"), "limit is 12"),
    ("patterns", "a.txt", lambda: ",".join("abcdefg"), "takes 6"),
    ("atlas", "a.atlas", lambda: 200 * MB + 1, "200 MB"),
    ("atlas", "a.atlas", lambda: create_zip({"card.json": ""}, 200 * MB + 1), "200 MB"),
    ("uploaded atlas", "a.atlas", lambda: 50 * MB + 1, "50 MB"),
    ("uploaded atlas", "a.atlas", lambda: create_zip({"card.json": ""}, 50 * MB + 1), "50 MB"),
]
UPLOAD_LIMIT_CASES = [
    ("features", "a.csv", lambda: 25 * MB + 1, "25 MB"),
    *(
        (reader_name, "a.gz", lambda: create_gzip(25), "25 MB")
        for reader_name in ("features", "names", "texts")
    ),
    ("features", "a.zip", lambda: create_zip({"a.csv": ""}, 40 * MB + 1), "40 MB"),
    ("features", "a.osm.pbf", lambda: create_osm_pbf(40 * MB + 1), "40 MB"),
    ("features", "a.zip", lambda: create_zip({"a.csv": ""}, 25 * MB + 1), "25 MB"),
    ("features", "a.parquet", lambda: create_parquet(26, MB), "25 MB"),
    ("features", "a.gpkg", lambda: create_geopackage(1, 26, MB), "25 MB"),
    ("texts", "a.xlsx", lambda: create_zip({"a": ""}, 25 * MB + 1), "25 MB"),
    ("features", "a.zip", lambda: create_zip({"a.pbf": "", "b.pbf": ""}), "1 Parquet"),
    ("features", "a.csv", lambda: HEADER + "A\n" * 150_001, "150,000 rows"),
    ("features", "a.csv", lambda: create_wide_csv(3501), "3,500,000 cells"),
    ("features", "a.geojson", lambda: "[" * 500_001, "500,000 vertices"),
    ("features", "a.csv", lambda: create_road_segments_csv(500_000), "500,000 pairs"),
    ("dump", "CH.zip", lambda: create_geonames_zip(150_001), "150,000 places"),
    *(
        (reader_name, "a.csv", lambda: "a\n" * 500_001, "500,000 lines")
        for reader_name in ("names", "texts")
    ),
    ("texts", "a.csv", lambda: "ab," * 3_000_001, "3,000,000 values"),
    ("texts", "a.json", lambda: "[" + "{}," * 1_500_000, "3,000,000 values"),
]


def format_case_id(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("reader_name", "filename", "create_content", "expected_message"),
    FILE_LIMIT_CASES,
    ids=format_case_id,
)
def test_file_over_limit_is_rejected(
    count_records, reader_name, filename, create_content, expected_message
):
    with pytest.raises(ToponymyError, match=expected_message):
        count_records(reader_name, filename, create_content, is_upload=False)


@pytest.mark.parametrize(
    ("reader_name", "filename", "create_content", "expected_message"),
    UPLOAD_LIMIT_CASES,
    ids=format_case_id,
)
def test_upload_over_limit_is_rejected_with_cli_hint(
    count_records, reader_name, filename, create_content, expected_message
):
    with pytest.raises(
        ToponymyError, match=f"limit of {expected_message}.*upload; the toponymy command"
    ):
        count_records(reader_name, filename, create_content, is_upload=True)


def create_state_gnis_file():
    header = "feature_id|feature_name|feature_class|prim_lat_dec|prim_long_dec" + "|more" * 15
    row = "\n{0}|Shaw {0} Run|Stream|38.{0}|-79.5" + "|Bath" * 15
    return header + "".join(map(row.format, range(120_000)))


def create_country_geonames_zip():
    return create_zip({"CH.txt": "".join(map(GEONAMES_ROW_FORMAT.format, range(100_000)))})


@pytest.mark.parametrize(
    ("reader_name", "filename", "create_content", "row_count"),
    [
        ("features", "CA.txt", create_state_gnis_file, 120_000),
        ("features", "CH.zip", create_country_geonames_zip, 100_000),
        ("names", "a.txt", lambda: "Zwinglikön\n" * 100_000, 100_000),
        ("texts", "a.csv", lambda: "text\n" + f"🎉{'Leeds ' * 200}\n" * 5000, 5000),
    ],
    ids=format_case_id,
)
def test_large_realistic_upload_fits_in_memory_limit(
    count_records, reader_name, filename, create_content, row_count
):
    assert count_records(reader_name, filename, create_content, is_upload=True) == row_count


def test_server_upload_limit_equals_largest_accepted_upload():
    config = tomllib.loads((ROOT_DIRECTORY / ".streamlit" / "config.toml").read_text())
    assert config["server"]["maxUploadSize"] == max(
        limits.MAX_UPLOAD_MB, untrusted_loader.MAX_ATLAS_UPLOAD_MB
    )
