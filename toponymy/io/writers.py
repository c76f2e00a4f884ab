"""Stream rows to CSV, JSON, JSON Lines or GeoJSON, and escape spreadsheet formulas in CSV."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

_FORMULA_PREFIX_REGEX = r"[=+\-@＝＋－＠]"
_FORMULA_PATTERN = re.compile(rf"[\t\r]|\s*{_FORMULA_PREFIX_REGEX}")
# A spreadsheet whose delimiter is a semicolon or a tab ignores the quotes around a cell. It starts
# a new cell at each of these characters, and treats a quote after them as an opening quote.
_EMBEDDED_FORMULA_PATTERN = re.compile(rf'[;\t\r\n](?=(?:[^\S\t\r\n]|")*+{_FORMULA_PREFIX_REGEX})')
# Matches the escaping apostrophe of either pattern. Replacing it with \1\2 removes the apostrophe.
ESCAPED_FORMULA_REGEX = rf"""(^|[;\t\r\n])'([\s"]*{_FORMULA_PREFIX_REGEX})"""
_NUMBER_PATTERN = re.compile(r"[+-]?(?:\d*[.,])?\d+(?:[eE][+-]?\d+)?")

Record = Mapping[str, Any]
OptionalLonLat = tuple[float, float] | None
# Writes one row. Formats that have no geometry ignore the point.
RowWriter = Callable[[Record, OptionalLonLat], None]
# Writes one GeoJSON feature, given its properties and its GeoJSON geometry object or None.
FeatureWriter = Callable[[Record, Mapping[str, Any] | None], None]


@contextmanager
def open_csv_writer(stream: IO[bytes], columns: Iterable[str]) -> Iterator[RowWriter]:
    """Write CSV in UTF-8, with the byte-order mark that Excel needs and with formulas escaped.

    Parameters
    ----------
    stream
        The destination, which stays open.
    columns
        The header row, which is written immediately.

    Yields
    ------
    RowWriter
        Writes the values of a record, which must be in the order of `columns`.
    """
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream))

    def write_row(record: Record, _point: OptionalLonLat) -> None:
        writer.writerow(_escape_row_formulas(map(to_cell_text, record.values())))

    writer.writerow(_escape_row_formulas(columns))
    yield write_row


@contextmanager
def open_json_lines_writer(stream: IO[bytes]) -> Iterator[RowWriter]:
    """Write JSON Lines in UTF-8.

    Parameters
    ----------
    stream
        The destination, which is flushed after each row so that a pipe receives it immediately.

    Yields
    ------
    RowWriter
        Writes a record as one line.
    """

    def write_row(record: Record, _point: OptionalLonLat) -> None:
        stream.write(_encode_json(record) + b"\n")
        stream.flush()

    yield write_row


@contextmanager
def open_json_writer(stream: IO[bytes]) -> Iterator[RowWriter]:
    """Write a JSON array in UTF-8, with one object per line.

    Parameters
    ----------
    stream
        The destination, which stays open. The array is left unterminated if the block raises.

    Yields
    ------
    RowWriter
        Appends a record to the array.
    """
    with _open_json_array(stream, b"[", b"]") as write_object:
        yield lambda record, _point: write_object(record)


@contextmanager
def open_feature_collection_writer(stream: IO[bytes]) -> Iterator[FeatureWriter]:
    """Write a GeoJSON FeatureCollection (RFC 7946), with one feature per line.

    Parameters
    ----------
    stream
        The destination, which stays open.

    Yields
    ------
    FeatureWriter
        Appends a feature. Its geometry is written unchanged, so the caller orients polygon rings.
    """
    opening = b'{"type": "FeatureCollection", "features": ['
    with _open_json_array(stream, opening, b"]}") as write_object:

        def write_feature(properties: Record, geometry: Mapping[str, Any] | None) -> None:
            write_object({"type": "Feature", "geometry": geometry, "properties": properties})

        yield write_feature


@contextmanager
def open_geojson_writer(stream: IO[bytes]) -> Iterator[RowWriter]:
    """Write rows as a GeoJSON FeatureCollection of points.

    Parameters
    ----------
    stream
        The destination, which stays open.

    Yields
    ------
    RowWriter
        Appends a record as a feature's properties. A point of None becomes a null geometry.
    """
    with open_feature_collection_writer(stream) as write_feature:

        def write_row(record: Record, point: OptionalLonLat) -> None:
            write_feature(record, {"type": "Point", "coordinates": point} if point else None)

        yield write_row


def to_cell_text(value: Any) -> str:
    """Convert a value to the text of a table cell.

    Parameters
    ----------
    value
        Any JSON-serializable value. NaN and infinity raise `ValueError`.

    Returns
    -------
    str
        "" for None, a string unchanged, and JSON for any other value.
    """
    if value is None:
        return ""
    return value if isinstance(value, str) else _encode_json(value).decode()


def unescape_formula(cell: str) -> str:
    """Remove the apostrophes that `open_csv_writer` inserts before formula characters.

    Parameters
    ----------
    cell
        The text of a CSV cell.

    Returns
    -------
    str
        The text before escaping. Other apostrophes, as in "'s-Hertogenbosch", are preserved.
    """
    return re.sub(ESCAPED_FORMULA_REGEX, r"\1\2", cell) if "'" in cell else cell


@contextmanager
def _open_json_array(
    stream: IO[bytes], opening: bytes, closing: bytes
) -> Iterator[Callable[[Record], None]]:
    """Yield a function that writes one object per line between `opening` and `closing`."""
    separator = b"\n"

    def write_object(record: Record) -> None:
        nonlocal separator
        stream.write(separator + _encode_json(record))
        separator = b",\n"

    stream.write(opening)
    yield write_object
    stream.write(b"\n" + closing + b"\n")


def _escape_formula(cell: str) -> str:
    """Insert an apostrophe before any text that a spreadsheet would evaluate, except a number."""
    if _EMBEDDED_FORMULA_PATTERN.search(cell):
        cell = _EMBEDDED_FORMULA_PATTERN.sub(r"\g<0>'", cell)
    if _FORMULA_PATTERN.match(cell) and not _NUMBER_PATTERN.fullmatch(cell):
        return f"'{cell}"
    return cell


def _escape_row_formulas(cells: Iterable[str]) -> list[str]:
    """Escape each cell, and a signed integer that starts a row of several cells."""
    row = list(map(_escape_formula, cells))
    # In a locale with a decimal comma, the cells -1 and 5*A1 join into the formula -1,5*A1.
    if len(row) > 1 and row[0].startswith(("+", "-")) and row[0][1:].isdigit():
        row[0] = f"'{row[0]}"
    return row


def _encode_json(value: Any) -> bytes:
    """Serialize to strict JSON in UTF-8, replacing each lone surrogate with "?"."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
