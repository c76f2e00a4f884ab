"""Batch tagging, result tables and exports, with a fake tagger."""

import csv
import datetime as dt
import io
import json
import sqlite3
from contextlib import closing
from itertools import count, islice

import geopandas as gpd
import pandas as pd
import pyogrio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

import toponymy
from toponymy.geo.features.reading import read_feature_file
from toponymy.geo.place import Place
from toponymy.io.input_file import InputFile
from toponymy.text import pipeline
from toponymy.text.document import Document, Mention, Role
from toponymy.text.results import (
    describe_ignored_hints,
    mention_table,
    open_file_writer,
    tag_all,
    text_table,
    to_bytes,
)
from toponymy.text.sources import TextEntry, create_text_entry, read_table, table_entries

PLACES = {
    "Leeds": Place("Leeds", "town", 53.8, -1.5, "GB", ("England", "United Kingdom"), 2644688),
    "Elmby": Place("Elmby", "town", 53.0, -1.0, "GB", ("England",), radius_km=250.0),
    "Mordor": None,
}
POSTS = (
    b"zip,text,Lat,fid\n007,Leeds Mordor,-3.50,NA\n008,Elmby,,\n009,Mordor,,\n010,no,,\n011,bad,,"
)


def fake_tag(text, *, hint=None):
    if text == "bad":
        raise toponymy.InputError("Too long.")
    mentions = [
        Mention(
            text.index(name),
            text.index(name) + len(name),
            name,
            Role.TARGET,
            0.9,
            place,
            confidence,
        )
        for (name, place), confidence in zip(PLACES.items(), [1.0, 0.5, 0.0], strict=True)
        if name in text
    ]
    return Document(text, mentions, mentions[0].place if mentions else None)


@pytest.fixture(autouse=True, scope="module")
def _patch_tagger():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "tag_text", fake_tag)
        yield


@pytest.fixture
def results():
    return list(tag_all(table_entries(read_table("posts.csv", POSTS), "text")))


def parse_csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_csv_has_one_row_per_text_and_preserves_input_columns(results):
    header, *rows = parse_csv_rows(to_bytes(results, "csv"))
    assert [row[:4] for row in [header, *rows]] == parse_csv_rows(POSTS)
    assert dict(zip(header[4:], rows[0][4:], strict=True)) == {
        "row": "1",
        "status": "located",
        "place": "Leeds",
        "kind": "town",
        "parents": "England › United Kingdom",
        "country": "GB",
        "geonames_id": "2644688",
        "tag_lat": "53.8",
        "lon": "-1.5",
        "radius_km": "",
        "doubt": "0.1",
        "mention_count": "2",
        "problem": "",
    }
    assert [row[5] for row in rows[1:]] == ["approximate", "unresolved", "no places", "failed"]
    assert rows[-1][-1] == "Too long."


def test_doubtful_rows_sort_first(results):
    table = text_table(results, doubtful_first=True)
    assert table["zip"].tolist() == ["009", "011", "008", "007", "010"]
    assert table.index.tolist() == [2, 4, 1, 0, 3]


def test_mention_table_includes_unresolved_mentions(results):
    table = mention_table(results)
    assert table["mention"].tolist() == ["Leeds", "Mordor", "Elmby", "Mordor"]
    assert table["zip"].tolist() == ["007", "007", "008", "009"]
    assert table["place"].isna().tolist() == [False, True, False, True]
    assert table["radius_km"][2] == 250
    assert "text" not in table


def test_document_without_mentions_has_empty_table():
    assert mention_table(fake_tag("")).shape == (0, 16)
    assert json.loads(to_bytes(fake_tag(""), "geojson"))["features"] == []


def test_json_nests_mentions_in_their_texts(results):
    records = json.loads(to_bytes(results, "json"))
    assert records == [json.loads(line) for line in to_bytes(results, "jsonl").splitlines()]
    assert [len(row["mentions"]) for row in records] == [2, 1, 1, 0, 0]
    record = json.loads(to_bytes(fake_tag("🎉Leeds"), "json"))
    assert record["text"][record["mentions"][0]["start"] : record["mentions"][0]["end"]] == "Leeds"


def test_geojson_uses_lon_lat_order_and_null_for_unresolved_rows(results):
    features = json.loads(to_bytes(results, "geojson"))["features"]
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [-1.5, 53.8]}
    assert [feature["geometry"] for feature in features[2:]] == [None] * 3


@pytest.mark.parametrize("in_memory", [True, False])
def test_gdal_opens_both_layers_of_the_geopackage(results, tmp_path, in_memory):
    path = tmp_path / "posts.gpkg"
    if in_memory:
        path.write_bytes(to_bytes(results, "gpkg"))
    else:
        with open_file_writer(path, results[0].entry) as write_result:
            for result in results:
                write_result(result)
    assert pyogrio.list_layers(path).tolist() == [["texts", "Point"], ["mentions", "Point"]]
    texts = gpd.read_file(path, layer="texts")
    assert texts.crs == 4326
    assert texts.loc[0, ["zip", "fid", "geonames_id"]].tolist() == ["007", "NA", 2644688]
    assert texts.geometry[0].coords[0] == (-1.5, 53.8)
    assert texts.geometry.isna().tolist() == [False, False, True, True, True]
    assert len(gpd.read_file(path, layer="mentions")) == 4


COLUMN_NAMES = st.text() | st.sampled_from(
    ["row", "ROW", "tag_row", "geom", "FID", '"', "mentions"]
)


@given(st.dictionaries(COLUMN_NAMES, st.text(), min_size=1, max_size=6))
def test_arbitrary_input_columns_are_preserved(cells):
    results = list(tag_all([TextEntry("Leeds", cells)]))
    assert cells.items() <= json.loads(to_bytes(results, "jsonl")).items()
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(to_bytes(results, "gpkg"))
        (row,) = database.execute("SELECT * FROM texts")
    assert list(row[2 : 3 + len(cells)]) == [*cells.values(), 1]


def test_gis_formats_preserve_workbook_number_and_date_types(tmp_path):
    workbook, noon = Workbook(), dt.datetime(2027, 1, 4, 12)
    workbook.active.append(["text", "count", "share", "day", "time", "zip", "mixed"])
    workbook.active.append(["Leeds", 0, 1, noon.date(), noon.date(), 501, 1])
    workbook.active.append(["Elmby", 2**40, 0.5, None, noon, 90210, "n/a"])
    workbook.active["F2"].number_format = "00000"
    workbook.save(tmp_path / "a.xlsx")
    results = list(tag_all(table_entries(read_table("a.xlsx", tmp_path / "a.xlsx"), "text")))
    for name in ("a.gpkg", "a.geojson"):
        (tmp_path / name).write_bytes(to_bytes(results, name[2:], per="text"))
        table = pyogrio.read_dataframe(tmp_path / name).iloc[:, 1:7]
        if name == "a.gpkg":  # whose specification puts every datetime in UTC
            assert str(table["time"].dt.tz) == "UTC"
            table["time"] = table["time"].dt.tz_localize(None)
        assert table.iloc[0].tolist() == [0, 1, *[pd.Timestamp("2027-01-04")] * 2, "00501", "1"]
        assert table.iloc[1].tolist() == [2**40, 0.5, pd.NaT, noon, "90210", "n/a"]
    assert parse_csv_rows(to_bytes(results, "csv"))[1][1:5] == [
        "0",
        "1",
        "2027-01-04",
        "2027-01-04",
    ]


def test_geopackage_preserves_json_numbers():
    lines = b'{"text": "Leeds", "n": 7, "long": 12345678901234567890}\n{"text": "Elmby"}'
    results = list(tag_all(table_entries(read_table("a.jsonl", lines), "text")))
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(to_bytes(results, "gpkg"))
        rows = database.execute("SELECT n, long FROM mentions").fetchall()
    assert rows == [(7, "12345678901234567890"), (None, None)]


def test_mention_export_read_as_features_uses_input_coordinates_and_no_years():
    results = list(tag_all([TextEntry("In Leeds", {"lat": "10", "lng": "20"})]))
    file = InputFile("a.csv", to_bytes(results, "csv", per="mention"))
    (feature,) = read_feature_file(file, columns={"name": "place"}).features.itertuples()
    assert (feature.geometry.x, feature.geometry.y, feature.start, feature.end) == (
        20,
        10,
        pd.NA,
        pd.NA,
    )


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =A1", "\tA1", "\rA1"])
def test_csv_escapes_formulas_in_cells_and_headers(cell):
    header, row = parse_csv_rows(to_bytes(list(tag_all([TextEntry("", {cell: cell})])), "csv"))
    assert header[0] == row[0] == f"'{cell}"


def test_formula_escapes_are_removed_only_when_reading_an_export():
    cells = {"n": "-1", "text": "@Leeds;=1+1\r\n- 'Elmby'"}
    exported = to_bytes(list(tag_all([TextEntry("", cells)])), "csv")
    (entry,) = table_entries(read_table("a.csv", exported), "text")
    assert (entry.cells["n"], entry.text) == tuple(cells.values())
    (entry,) = table_entries(read_table("a.csv", b"text\n'@Leeds'"), "text")
    assert entry.text == "'@Leeds'"


def test_tag_all_is_lazy():
    infinite_entries = (create_text_entry("Leeds") for _ in count())
    assert [result.row for result in islice(tag_all(infinite_entries), 2)] == [1, 2]


def test_unexpected_error_fails_one_row_but_checkpoint_error_propagates(monkeypatch):
    def tag_with_error(text, *, hint):
        raise toponymy.CheckpointError("Damaged.") if text == "stop" else KeyError(text)

    monkeypatch.setattr(pipeline, "tag_text", tag_with_error)
    results = tag_all(map(create_text_entry, ["secret", "stop"]))
    assert next(results).problem == "The tagger failed on this text (KeyError)."
    with pytest.raises(toponymy.CheckpointError):
        next(results)


def test_invalid_hint_cell_is_ignored_and_reported(monkeypatch):
    monkeypatch.setattr(pipeline, "tag_text", lambda text, hint: Document(text, [], hint=hint))
    invalid_hints = ["Reuters", "n/a", "Reuters", "None", "-", "x" * 300]
    entries = [TextEntry("Rain", hint=hint) for hint in ["Ohio", None, *invalid_hints]]
    results = list(tag_all(entries, hint="Kenya"))
    assert [result.problem for result in results] == [None] * 8
    assert [result.document.hint for result in results] == ["Ohio", *["Kenya"] * 7]
    ignored_hints = [result.entry.hint for result in results if result.is_hint_ignored]
    assert ignored_hints == invalid_hints
    assert describe_ignored_hints(ignored_hints[:3]) == (
        "3 texts were tagged without the row's hint, which names no known place: “Reuters”, “n/a”."
    )
    assert describe_ignored_hints([]) is None


def test_invalid_default_hint_is_rejected():
    with pytest.raises(toponymy.InputError, match="names no known place"):
        tag_all([create_text_entry("Leeds")], hint="Reuters")
