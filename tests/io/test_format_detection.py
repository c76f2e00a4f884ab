"""Formats are detected by suffix or by leading bytes, in the caller's order of precedence."""

import gzip
import io
import zipfile

import pytest

from toponymy.io.format_detection import FileFormat, detect_format
from toponymy.io.input_file import InputFile


def create_zip(member_name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(member_name, "")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("filename", "content", "expected"),
    [
        ("a.GPKG", b"", FileFormat.GEOPACKAGE),
        ("a", b"SQLite format 3\0", FileFormat.GEOPACKAGE),
        ("a.gz", gzip.compress(b"PAR1\x15"), FileFormat.PARQUET),
        ("a", b"\0\0\0\x0d\x0a\x09OSMHeader", FileFormat.OSM_PBF),
        ("a.zip", create_zip("xl/workbook.xml"), FileFormat.WORKBOOK),
        ("a.csv", create_zip("a.csv"), FileFormat.ZIP),
        ("a", b"\n {}", FileFormat.JSON_DOCUMENT),
        ("a", b"[{}]", FileFormat.JSON_RECORDS),
        ("a.kml", b"<kml/>", FileFormat.KML),
        ("a", b"<kml/>", FileFormat.XML),
        ("a.txt", b"[Au]\nEgg", None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_format_is_detected(filename, content, expected):
    assert detect_format(InputFile(filename, content), FileFormat) is expected


def test_first_matching_candidate_is_returned():
    file = InputFile("a", create_zip("xl/workbook.xml"))
    assert detect_format(file, [FileFormat.ZIP, FileFormat.WORKBOOK]) is FileFormat.ZIP
    assert detect_format(file, [FileFormat.JSON_RECORDS]) is None
