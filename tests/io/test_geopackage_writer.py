"""GeoPackage layers are merged into an existing file in one transaction."""

import sqlite3
from contextlib import closing
from datetime import datetime

import geopandas as gpd
import pyogrio
import pytest
import shapely

from toponymy.errors import InputError
from toponymy.io import geopackage_writer


def write_layer(path, layer_name, values, column_type=str):
    with (
        geopackage_writer.write_layers_atomically(path) as temporary_path,
        closing(sqlite3.connect(temporary_path)) as database,
    ):
        geopackage_writer.initialize_geopackage(database)
        write_row = geopackage_writer.add_point_layer(database, layer_name, {"value": column_type})
        for value in values:
            write_row({"value": value}, (8, 47))
        database.commit()


def query_database(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return [row[0] for row in database.execute(sql)]


@pytest.fixture
def gdal_geopackage(tmp_path):
    path = tmp_path / "project.gpkg"
    for layer_name in ("roads", "Texts"):
        geometries = [shapely.LineString([(0, 0), (1, 1)])]
        gpd.GeoDataFrame({"value": ["old"]}, geometry=geometries, crs=2056).to_file(
            path, layer=layer_name
        )
    return path


def test_geopackage_keeps_other_layers(gdal_geopackage):
    write_layer(gdal_geopackage, "texts", ["first"])
    write_layer(gdal_geopackage, "texts", ["second", "third"])
    assert sorted(pyogrio.list_layers(gdal_geopackage)[:, 0]) == ["roads", "texts"]
    roads = gpd.read_file(gdal_geopackage, layer="roads", bbox=(0, 0, 1, 1))
    assert (roads.crs, roads["value"].tolist()) == (2056, ["old"])
    texts = gpd.read_file(gdal_geopackage, layer="texts", bbox=(7, 46, 9, 48))
    assert (texts.crs, texts["value"].tolist()) == (4326, ["second", "third"])
    assert pyogrio.read_info(gdal_geopackage, layer="texts")["features"] == 2
    assert query_database(gdal_geopackage, "SELECT table_name FROM gpkg_extensions") == ["roads"]
    assert query_database(gdal_geopackage, "PRAGMA foreign_key_check") == []


def test_open_geopackage_keeps_edits_in_write_ahead_log(gdal_geopackage):
    with closing(sqlite3.connect(gdal_geopackage, autocommit=True)) as gis_connection:
        gis_connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE edits AS SELECT 7")
        write_layer(gdal_geopackage, "texts", ["new"])
        assert gis_connection.execute("SELECT value FROM texts").fetchall() == [("new",)]
    assert query_database(gdal_geopackage, "SELECT * FROM edits") == [7]


def test_failed_geopackage_merge_is_rolled_back(gdal_geopackage):
    with closing(sqlite3.connect(gdal_geopackage, autocommit=True)) as database:
        database.execute("UPDATE gpkg_contents SET identifier = 'texts' WHERE table_name = 'roads'")
    with pytest.raises(InputError, match="UNIQUE"):
        write_layer(gdal_geopackage, "texts", ["new"])
    assert query_database(gdal_geopackage, "SELECT value FROM Texts") == ["old"]


def test_other_sqlite_database_is_not_replaced(tmp_path):
    path = tmp_path / "other.gpkg"
    query_database(path, "CREATE TABLE texts AS SELECT 7")
    with pytest.raises(InputError, match="gpkg_contents"):
        write_layer(path, "texts", ["new"])
    assert query_database(path, "SELECT * FROM texts") == [7]


def test_geopackage_datetimes_are_utc_with_milliseconds(tmp_path):
    path = tmp_path / "times.gpkg"
    write_layer(path, "times", ["2027-01-04T12:00", "2027-01-04T00:30:00.25+01:00", None], datetime)
    expected = ["2027-01-04T12:00:00.000Z", "2027-01-03T23:30:00.250Z", None]
    assert query_database(path, "SELECT value FROM times") == expected
