"""Detect a file's format from its suffix and its leading bytes."""

from collections.abc import Iterable
from enum import Enum, auto

from toponymy.io.archive import is_workbook
from toponymy.io.input_file import InputFile

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SQLITE_SIGNATURE = b"SQLite format 3\0"
_ZIP_SIGNATURE = b"PK\x03\x04"
_PREFIX_LENGTH_BYTES = 1000


class FileFormat(Enum):
    """A format that `detect_format` recognizes. A file can match several: a workbook is a zip."""

    GEOPACKAGE = auto()
    PARQUET = auto()
    OSM_PBF = auto()
    WORKBOOK = auto()
    ZIP = auto()  # includes KMZ
    JSON_DOCUMENT = auto()  # one JSON value, such as a GeoJSON FeatureCollection
    JSON_RECORDS = auto()  # JSON Lines, or a JSON array of objects
    KML = auto()  # matched by suffix only; KML with another suffix matches XML
    XML = auto()


def detect_format(file: InputFile, candidates: Iterable[FileFormat]) -> FileFormat | None:
    """Return the first of `candidates` that matches the file's suffix or its leading bytes.

    Parameters
    ----------
    file
        The file to inspect. A gzip file is detected by its decompressed content.
    candidates
        The formats that the caller can read, in order of precedence.

    Returns
    -------
    FileFormat or None
        None if no candidate matches, as for delimited or plain text.

    Raises
    ------
    InputError
        If the file is unreadable, or is a corrupt zip that is tested for `FileFormat.WORKBOOK`.
    """
    with file.open() as stream:
        prefix = stream.read(_PREFIX_LENGTH_BYTES)
    for file_format in candidates:
        if _matches_format(file, prefix, file_format):
            return file_format
    return None


def _matches_format(file: InputFile, prefix: bytes, file_format: FileFormat) -> bool:
    """Return True if the suffix of `file`, or its leading bytes `prefix`, indicate the format."""
    suffix = file.suffix
    match file_format:
        case FileFormat.GEOPACKAGE:
            return suffix == ".gpkg" or prefix.startswith(SQLITE_SIGNATURE)
        case FileFormat.PARQUET:
            return suffix in (".parquet", ".geoparquet") or prefix.startswith(b"PAR1\x15")
        case FileFormat.OSM_PBF:
            return suffix == ".pbf" or prefix[6:15] == b"OSMHeader"
        case FileFormat.WORKBOOK:
            is_zip = prefix.startswith(_ZIP_SIGNATURE)
            return suffix in WORKBOOK_SUFFIXES or (is_zip and is_workbook(file))
        case FileFormat.ZIP:
            return suffix in (".zip", ".kmz") or prefix.startswith(_ZIP_SIGNATURE)
        case FileFormat.JSON_DOCUMENT:
            return suffix in (".geojson", ".json") or prefix.lstrip().startswith(b"{")
        case FileFormat.JSON_RECORDS:
            # A bracket alone is not enough, because a line of plain text can start with one.
            has_json_prefix = prefix.startswith((b'{"', b"[{", b"[\n"))
            return suffix in (*JSON_SUFFIXES, ".geojson") or has_json_prefix
        case FileFormat.KML:
            return suffix == ".kml"
        case FileFormat.XML:
            return prefix.lstrip().startswith(b"<")
