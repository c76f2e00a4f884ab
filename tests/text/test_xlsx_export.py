"""The Excel export preserves every text exactly, in a text cell."""

import datetime as dt
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from toponymy.io import excel_writer
from toponymy.text.document import Document, Mention, Role
from toponymy.text.result_schema import TaggingResult
from toponymy.text.results import to_bytes
from toponymy.text.sources import TextEntry, create_text_entry, read_table, table_entries


def export_entries(entries):
    results = [
        TaggingResult(row, entry, Document(entry.text, [])) for row, entry in enumerate(entries, 1)
    ]
    return to_bytes(results, "xlsx")


@pytest.mark.parametrize("text", ["@anna", "+41 44 123", "=1+1", "#N/A", "007", " a\r\n<b>& "])
def test_text_is_written_unchanged_as_text_cell(text):
    content = export_entries([TextEntry(text, {text: text}, text)])
    sheet = load_workbook(io.BytesIO(content))["texts"]
    cells = [(cell.value, cell.data_type, cell.number_format) for cell in sheet["A"]]
    assert cells == [(text, "s", "@")] * 2


@settings(max_examples=20, deadline=None)
@given(st.text(st.characters(codec="utf-8")))
@example("_x000D_ _x005F_ _x0041\x01 \x1b\x0b\uffff '=1")
def test_any_text_round_trips(text):
    (entry,) = table_entries(
        read_table("a.xlsx", export_entries([create_text_entry(f"a{text}")])), "text"
    )
    assert entry.text == f"a{text}"


def test_leading_apostrophe_round_trips():
    (entry,) = table_entries(
        read_table("a.xlsx", export_entries([create_text_entry("'@bob")])), "text"
    )
    assert entry.text == "'@bob"


def test_numbers_and_dates_keep_their_types_unless_excel_would_change_them():
    cells = {"count": "0", "id": "1234567890123456789", "day": "2027-01-04", "old": "1850-05-01"}
    column_types = {"count": int, "id": int, "day": dt.date, "old": dt.date, "time": dt.datetime}
    entry = TextEntry("", cells | {"time": "2027-01-04 12:30:00"}, column_types=column_types)
    _, row = load_workbook(io.BytesIO(export_entries([entry]))).active.values
    day, time = map(dt.datetime.fromisoformat, ["2027-01-04", "2027-01-04 12:30"])
    assert row[:5] == (0, "1234567890123456789", day, "1850-05-01", time)


def test_single_document_exports_one_row_per_mention():
    document = Document("@bob Paris", [Mention(5, 10, "Paris", Role.TARGET, 0.9)])
    _, row = load_workbook(io.BytesIO(to_bytes(document, "xlsx")))["mentions"].values
    assert row[:4] == (1, 5, 10, "Paris")


def test_text_past_the_cell_limit_continues_on_another_sheet():
    text = "🌊" * 40_000
    workbook = load_workbook(io.BytesIO(export_entries([create_text_entry(text)])))
    _, *continuations = workbook["long cells"].values
    assert [row[:3] for row in continuations] == [("texts", "A2", 2), ("texts", "A2", 3)]
    parts = [workbook["texts"]["A2"].value, *(row[3] for row in continuations)]
    assert "".join(parts) == text
    assert max(len(part.encode("utf-16-le")) // 2 for part in parts) <= 32_767


def test_rows_past_the_row_limit_continue_on_another_sheet(monkeypatch):
    monkeypatch.setattr(excel_writer, "MAX_SHEET_ROWS", 3)
    workbook = load_workbook(io.BytesIO(export_entries(map(create_text_entry, "abcd"))))
    assert {sheet.title: [cell.value for cell in sheet["A"]] for sheet in workbook} == {
        "texts": ["text", "a", "b"],
        "texts 2": ["text", "c", "d"],
    }
