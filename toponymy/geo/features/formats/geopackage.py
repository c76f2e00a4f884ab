"""Read the layers of a GeoPackage (OGC 12-128r17) with SQLite, in memory.

Only stored columns of ordinary tables are read. A view, a virtual table or a generated column runs
code from the file, which could open another file or never terminate.
"""

import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any

import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.features.geometry import parse_geometries
from toponymy.geo.features.layer import Layer, create_row_labels
from toponymy.io import limits
from toponymy.io.geopackage_writer import quote_sql_identifier
from toponymy.io.input_file import InputFile, wrap_parser_errors

_CORRUPT_FILE_MESSAGE = "is damaged or is not a GeoPackage"
_GEOMETRY_HEADER_BYTES = 8
_ENVELOPE_BYTES = [0, 32, 48, 48, 64, 0, 0, 0]  # by the envelope code in a geometry's header
_ROLLBACK_JOURNAL_VERSIONS = b"\1\1"  # bytes 18 and 19 of a database without a write-ahead log
_VIRTUAL_COLUMN_FLAG = 2  # `hidden` in `PRAGMA table_xinfo` for a generated, unstored column
_LAYERS_QUERY = """
SELECT table_name, column_name, organization, organization_coordsys_id, definition
FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id) LIMIT ?
"""


class _GeoPackageConnection(sqlite3.Connection):
    """An in-memory database that stays open while a layer's `get_column` references it."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(":memory:", check_same_thread=False)
        self.file = file
        self._bytes_read = 0

    def __del__(self) -> None:
        self.close()

    def iter_column(self, table: str, column: str) -> Iterator[Any]:
        """Yield the cells of a column in row order, counting them toward the content limit."""
        with wrap_parser_errors(self.file.name, _CORRUPT_FILE_MESSAGE):
            quoted_table, quoted_column = quote_sql_identifier(table), quote_sql_identifier(column)
            for (cell,) in self.execute(f"SELECT {quoted_column} FROM {quoted_table} NOT INDEXED"):
                # A default value is stored once for all rows, so the file size is not a bound.
                if isinstance(cell, str | bytes):
                    self._bytes_read += len(cell)
                    self.file.check_limit(limits.CONTENT_BYTES_LIMIT, self._bytes_read)
                yield cell


def read_geopackage(file: InputFile) -> Iterator[Layer]:
    """Read the feature tables of a GeoPackage.

    Parameters
    ----------
    file
        A GeoPackage in any journal mode.

    Yields
    ------
    Layer
        One per geometry column. Its attribute columns are read on demand.

    Raises
    ------
    InputError
        If the file is corrupt, exceeds a limit, or has a view or virtual table as a layer.
    """
    database = _GeoPackageConnection(file)
    with wrap_parser_errors(file.name, _CORRUPT_FILE_MESSAGE):
        database.deserialize(_disable_write_ahead_log(file.read_bytes()))
        database.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
        database.text_factory = lambda encoded: encoded.decode(errors="replace")
        for table in ("gpkg_geometry_columns", "gpkg_spatial_ref_sys"):
            _list_stored_columns(database, table)  # raises unless the table is safe to query
        layers = database.execute(_LAYERS_QUERY, [limits.MAX_MEMBER_COUNT + 1]).fetchall()
        file.check_limit(limits.LAYER_LIMIT, len(layers))
        for table, geometry_column, authority, code, definition in dict.fromkeys(layers):
            crs = _format_crs(authority, code, definition)
            yield _read_layer(database, table, geometry_column, crs)


def _disable_write_ahead_log(content: bytes) -> bytes:
    """Patch the header to rollback-journal mode, without which SQLite cannot open it in memory."""
    if content[18:20] == _ROLLBACK_JOURNAL_VERSIONS:
        return content
    return content[:18] + _ROLLBACK_JOURNAL_VERSIONS + content[20:]


def _format_crs(authority: object, code: object, definition: object) -> str | None:
    """Return a row of `gpkg_spatial_ref_sys` as text for `parse_crs`, or None if undefined."""
    if str(authority).upper() in ("EPSG", "ESRI"):
        return f"{authority}:{code}"
    if code in (0, -1, None) or "Undefined SRS" in str(definition):
        return None
    return str(definition)


def _list_stored_columns(database: _GeoPackageConnection, table: str) -> dict[str, bool]:
    """Map each stored column to whether it is in the primary key; reject an unsafe table."""
    # PRAGMA statements are used because a table in the file could shadow a pragma's function.
    quoted_table = quote_sql_identifier(table)
    table_types = [row[2] for row in database.execute(f"PRAGMA table_list({quoted_table})")]
    if not table_types:
        raise LookupError(f"The table {table!r} does not exist.")
    schema = []
    if table_types == ["table"]:
        schema = database.execute(f"PRAGMA table_xinfo({quoted_table})").fetchall()
    stored_columns = {
        column: bool(key_position)
        for _, column, *_, key_position, hidden in schema
        if hidden != _VIRTUAL_COLUMN_FLAG
    }
    if not schema or (table.startswith("gpkg_") and len(stored_columns) < len(schema)):
        raise InputError(
            f"“{table[:60]}” in {database.file.name} is a view or a virtual table, which is not "
            "read; export it as a layer."
        )
    return stored_columns


def _read_layer(
    database: _GeoPackageConnection, table: str, geometry_column: str, crs: str | None
) -> Layer:
    """Read the geometry and primary key of a table, deferring its other columns."""
    is_key_by_column = _list_stored_columns(database, table)
    count_query = f"SELECT count(*) FROM {quote_sql_identifier(table)} NOT INDEXED"
    (row_count,) = database.execute(count_query).fetchone()
    database.file.check_table_size(row_count, len(is_key_by_column))
    geometry_column = next(
        column for column in is_key_by_column if column.lower() == geometry_column.lower()
    )
    del is_key_by_column[geometry_column]
    parsed = parse_geometries(map(_extract_wkb, database.iter_column(table, geometry_column)))

    @cache
    def get_column(column: str) -> pd.Series:
        return pd.Series(database.iter_column(table, column), dtype=object)

    key_column = next((column for column, is_key in is_key_by_column.items() if is_key), None)
    row_keys = get_column(key_column).tolist() if key_column else range(1, row_count + 1)
    return Layer(
        name=table,
        columns=list(is_key_by_column),
        get_column=get_column,
        row_labels=create_row_labels("fid", row_keys),
        geometries=parsed.geometries,
        crs=crs,
        row_errors=parsed.row_errors,
        row_repairs=parsed.row_repairs,
    )


def _extract_wkb(blob: object) -> bytes | None:
    """Strip the header and envelope from a GeoPackage geometry; None if it is not one."""
    if not isinstance(blob, bytes) or len(blob) < _GEOMETRY_HEADER_BYTES:
        return None
    envelope_code = (blob[3] >> 1) & 0b111  # bits 1 to 3 of the flags
    return blob[_GEOMETRY_HEADER_BYTES + _ENVELOPE_BYTES[envelope_code] :]
