"""Write layers of points as a GeoPackage (OGC 12-128r17, version 1.3).

The tables are created with SQLite directly. pyogrio can write only one layer to an in-memory file,
while an uploaded text must never reach the disk, and it cannot replace several layers of an
existing file in one transaction.
"""

import sqlite3
import struct
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from pyproj import CRS

from toponymy.errors import InputError
from toponymy.io.atomic_write import write_atomically
from toponymy.io.format_detection import SQLITE_SIGNATURE
from toponymy.io.table import deduplicate_names
from toponymy.io.writers import OptionalLonLat, Record, RowWriter, to_cell_text

_WGS84_SRS_ID = 4326
_LOCK_TIMEOUT_SECONDS = 60
_SQL_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL", date: "DATE", datetime: "DATETIME"}
_SCHEMA_SQL = """
PRAGMA application_id = 0x47504B47;
PRAGMA user_version = 10300;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL PRIMARY KEY,
    organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL,
    definition TEXT NOT NULL,
    description TEXT
);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY,
    data_type TEXT NOT NULL,
    identifier TEXT UNIQUE,
    description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE,
    min_y DOUBLE,
    max_x DOUBLE,
    max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id)
);
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name),
    column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
    z TINYINT NOT NULL,
    m TINYINT NOT NULL,
    PRIMARY KEY (table_name, column_name)
);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);
"""


def initialize_geopackage(database: sqlite3.Connection) -> None:
    """Create the metadata tables of a GeoPackage, and register WGS 84.

    Parameters
    ----------
    database
        An empty database. The caller commits.
    """
    database.executescript(_SCHEMA_SQL)
    database.execute(
        "INSERT INTO gpkg_spatial_ref_sys VALUES ('WGS 84', ?, 'EPSG', ?, ?, NULL)",
        (_WGS84_SRS_ID, _WGS84_SRS_ID, CRS(_WGS84_SRS_ID).to_wkt("WKT1_GDAL")),
    )


def add_point_layer(
    database: sqlite3.Connection, layer_name: str, column_types: Mapping[str, type]
) -> RowWriter:
    """Create a layer of WGS 84 points.

    Parameters
    ----------
    database
        A database prepared by `initialize_geopackage`. The caller commits.
    layer_name
        The name of the new table.
    column_types
        `str`, `int`, `float`, `date` or `datetime` for each column name. Names that differ only in
        case get a numeric suffix. Values of `date` and `datetime` columns are ISO 8601 strings.

    Returns
    -------
    RowWriter
        Inserts the values of a record, which must be in the order of `column_types`. A point of
        None becomes a null geometry.
    """
    # SQLite column names are case-insensitive, and cannot contain NUL.
    requested_names = [
        name.replace("\0", " ") or "unnamed" for name in [*column_types, "fid", "geom"]
    ]
    *column_names, id_column, geometry_column = deduplicate_names(requested_names, key=str.casefold)
    value_types = list(column_types.values())
    table = quote_sql_identifier(layer_name)
    column_definitions = [
        f"{id_column} INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL",
        f"{geometry_column} POINT",
        *(
            f"{quote_sql_identifier(name)} {_SQL_TYPES[value_type]}"
            for name, value_type in zip(column_names, value_types, strict=True)
        ),
    ]
    database.execute(f"CREATE TABLE {table} ({', '.join(column_definitions)})")
    database.execute(
        "INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id) "
        "VALUES (?, 'features', ?, ?)",
        (layer_name, layer_name, _WGS84_SRS_ID),
    )
    database.execute(
        "INSERT INTO gpkg_geometry_columns VALUES (?, ?, 'POINT', ?, 0, 0)",
        (layer_name, geometry_column, _WGS84_SRS_ID),
    )
    insert_sql = f"INSERT INTO {table} VALUES (NULL, ?{', ?' * len(column_names)})"

    def write_row(record: Record, point: OptionalLonLat) -> None:
        values = map(_encode_value, record.values(), value_types, strict=True)
        database.execute(insert_sql, [_encode_point(*point) if point else None, *values])

    return write_row


@contextmanager
def write_layers_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and move its layers to `path` if the block raises no exception.

    Parameters
    ----------
    path
        The destination. An existing GeoPackage keeps the layers that have other names. It is
        updated in one transaction instead of being replaced, because a GIS may have it open, with
        edits in a write-ahead log.

    Yields
    ------
    Path
        The file in which the caller creates a new GeoPackage.

    Raises
    ------
    InputError
        If `path` cannot be written, or is a database that is corrupt, locked or not a GeoPackage.
    """
    try:
        if _is_sqlite_file(path):
            with write_atomically(path, commit=_merge_layers) as temporary_path:
                # Reject an unusable database before the caller starts a long job.
                with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database:
                    database.execute("SELECT 1 FROM gpkg_contents")
                yield temporary_path
        else:
            with write_atomically(path) as temporary_path:
                yield temporary_path
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot write the GeoPackage {path}: {error}.") from error


def quote_sql_identifier(name: str) -> str:
    """Quote a table or column name for interpolation into SQL.

    Parameters
    ----------
    name
        The name, which may be untrusted.

    Returns
    -------
    str
        `name` in double quotes, with each double quote in it doubled.
    """
    return '"' + name.replace('"', '""') + '"'


def _is_sqlite_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE


def _merge_layers(temporary_path: Path, target_path: Path) -> None:
    """Copy each layer into `target_path` in one transaction, replacing any of the same name."""
    with closing(sqlite3.connect(target_path, timeout=_LOCK_TIMEOUT_SECONDS)) as database, database:
        database.execute("PRAGMA secure_delete = ON")  # erases replaced texts from free pages
        database.execute("ATTACH ? AS staged", [str(temporary_path)])
        database.execute("BEGIN IMMEDIATE")
        schemas = dict(database.execute("SELECT name, sql FROM staged.sqlite_master"))
        # A GeoPackage that has only tiles or attributes lacks this table.
        database.execute(schemas["gpkg_geometry_columns"].replace("TABLE", "TABLE IF NOT EXISTS"))
        layer_rows = database.execute("SELECT table_name FROM staged.gpkg_contents").fetchall()
        for (layer_name,) in layer_rows:
            _drop_layer(database, layer_name)
            database.execute(schemas[layer_name])
            table = quote_sql_identifier(layer_name)
            database.execute(f"INSERT INTO main.{table} SELECT * FROM staged.{table}")
            _register_layer(database, layer_name)


def _drop_layer(database: sqlite3.Connection, layer_name: str) -> None:
    """Drop a layer if it exists, with its spatial index and its rows in the metadata tables."""
    spatial_indexes = database.execute(
        "SELECT 'rtree_' || table_name || '_' || column_name FROM main.gpkg_geometry_columns "
        "WHERE table_name = ? COLLATE NOCASE",
        [layer_name],
    ).fetchall()
    for (object_name,) in [(layer_name,), *spatial_indexes]:
        object_types = database.execute(
            "SELECT type FROM main.sqlite_master "
            "WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')",
            [object_name],
        ).fetchall()
        for (object_type,) in object_types:
            database.execute(f"DROP {object_type} main.{quote_sql_identifier(object_name)}")
    metadata_tables = database.execute(
        "SELECT t.name FROM main.sqlite_master AS t, pragma_table_info(t.name, 'main') AS c "
        "WHERE t.type = 'table' AND t.name GLOB 'gpkg_*' AND c.name = 'table_name'"
    ).fetchall()
    for (metadata_table,) in metadata_tables:
        database.execute(
            f"DELETE FROM main.{quote_sql_identifier(metadata_table)} "
            "WHERE table_name = ? COLLATE NOCASE",
            [layer_name],
        )


def _register_layer(database: sqlite3.Connection, layer_name: str) -> None:
    """Copy a layer's metadata rows from the staged database to the main one."""
    database.execute(
        "INSERT INTO main.gpkg_contents (table_name, data_type, identifier, srs_id) "
        "SELECT table_name, data_type, identifier, srs_id FROM staged.gpkg_contents "
        "WHERE table_name = ?",
        [layer_name],
    )
    database.execute(
        "INSERT INTO main.gpkg_geometry_columns "
        "SELECT * FROM staged.gpkg_geometry_columns WHERE table_name = ?",
        [layer_name],
    )


def _encode_value(value: Any, column_type: type) -> Any:
    """Convert a value to its SQLite form: a datetime in UTC, and text as valid UTF-8."""
    if value is None:
        return None
    if column_type is datetime:
        # The standard allows only YYYY-MM-DDTHH:MM:SS.SSSZ. A naive value keeps its clock time.
        timestamp = datetime.fromisoformat(value)
        if timestamp.tzinfo:
            timestamp = timestamp.astimezone(UTC).replace(tzinfo=None)
        return timestamp.isoformat(timespec="milliseconds") + "Z"
    return to_cell_text(value).encode(errors="replace").decode() if column_type is str else value


def _encode_point(lon: float, lat: float) -> bytes:
    """Return a geometry blob: the header (version 0, little-endian, no envelope), then WKB."""
    return struct.pack("<2sBBi BIdd", b"GP", 0, 1, _WGS84_SRS_ID, 1, 1, lon, lat)
