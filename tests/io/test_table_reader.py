"""Tables are read exactly from CSV, Excel and JSON, including malformed ones."""

import csv
import datetime as dt
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from toponymy.errors import InputError
from toponymy.io.input_file import InputFile
from toponymy.text.sources import (
    guess_text_column,
    read_table,
    read_table_file,
    read_text,
    table_entries,
)

HEADER = ["zip", "Text", "note"]
ROWS = [
    ["00501", "Zürich, “the city”; a|b", "NA"],
    ["007", 'Two\r\nlines, and "quotes"', ""],
    ["1e5", "  Spaces stay ", "null"],
]


def format_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def create_workbook(**sheets):
    workbook = Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return serialize_workbook(workbook)


def serialize_workbook(workbook):
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def to_rows(table):
    """Return the header and the rows as lists."""
    return [table.columns, *(list(row.cells.values()) for row in table)]


@pytest.mark.parametrize(
    "title_rows", [[], [["Posts"]], [["Posts, 2027"], []], [["Posts", "", ""]]]
)
def test_text_column_is_detected_under_unknown_header(title_rows):
    expected_rows = [["zip", "What happened", "note"], *ROWS]
    table = read_table("posts.csv", format_csv(title_rows + expected_rows, delimiter=";").encode())
    assert to_rows(table) == expected_rows
    assert guess_text_column(table) == "What happened"


CELL_STRATEGY = st.text(
    st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from(',;"\n\t|')
)


@given(st.lists(st.tuples(CELL_STRATEGY, CELL_STRATEGY), min_size=1), st.sampled_from(",;\t|"))
def test_any_cells_round_trip_exactly(cells, delimiter):
    rows = [["id", "text", "note"], *([str(index), *row] for index, row in enumerate(cells))]
    assert to_rows(read_table("a.csv", format_csv(rows, delimiter=delimiter).encode())) == rows


@given(CELL_STRATEGY, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_text_is_decoded_exactly(text, encoding):
    assert read_text("a.txt", f"🎉{text}±".encode(encoding)) == f"🎉{text}±"


@given(
    st.binary(max_size=200) | CELL_STRATEGY.map(str.encode),
    st.sampled_from(["csv", "jsonl", "xlsx"]),
)
def test_any_bytes_give_table_or_input_error(content, suffix):
    try:
        table = read_table(f"a.{suffix}", content)
    except InputError as error:
        message = str(error)
    else:
        assert [list(row.cells) for row in table] == [table.columns] * len(table)
        return
    assert message.startswith("a.")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text\nParis, France\nLeeds, UK\n", [["text"], ["Paris, France"], ["Leeds, UK"]]),
        ('id, text\n1, "Leeds, UK"\n', [["id", "text"], ["1", "Leeds, UK"]]),
        ("sep=;\nid;text\n1;Leeds, UK\n", [["id", "text"], ["1", "Leeds, UK"]]),
        ("said\nHull, UK\nLeeds, UK\n", [["said"], ["Hull, UK"], ["Leeds, UK"]]),
        ("# Posts\n# of 2027\ntext\nLeeds\n", [["text"], ["Leeds"]]),
        ("Who,,What\nid,by,text\n1,Al,Leeds\n", [["id", "by", "text"], ["1", "Al", "Leeds"]]),
        ("kind,said\ntext,Leeds\n", [["kind", "said"], ["text", "Leeds"]]),
        (",text,a,a\n0,Leeds\n", [["column_1", "text", "a", "a_2"], ["0", "Leeds", "", ""]]),
        ('id\ttext\n1\t"Hi" from Leeds\n', [["id", "text"], ["1", '"Hi" from Leeds']]),
    ],
)
def test_irregular_csv_is_parsed_without_errors(content, expected):
    table = read_table("a.csv", content.encode())
    assert to_rows(table) == expected
    assert not any(row.error for row in table)


def test_malformed_row_keeps_its_cells_and_does_not_affect_others():
    content = b'id,text\n1,"Leeds\n2,York\n3,Hull,UK\n4,"Bath, UK"\n'
    table = read_table("a.csv", content)
    assert [row.cells["text"] for row in table] == ['"Leeds', "York", "Hull,UK", "Bath, UK"]
    first_error, second_error, third_error, fourth_error = (row.error for row in table)
    assert first_error == "Line 2 has an unclosed quote."
    assert third_error.startswith("Line 4 has more cells")
    assert second_error is fourth_error is None


def test_long_cell_in_gzip_file_is_read():
    rows = [["id", "text"], ["1", "Leeds, " * 50_000]]
    assert to_rows(read_table("a.CSV.gz", gzip.compress(format_csv(rows).encode()))) == rows


def test_cp1252_character_at_end_of_file_is_detected():
    content = b"text\n" + b"Leeds\n" * 30_000 + "Zürich\n".encode("cp1252")
    assert to_rows(read_table("a.csv", content))[-1] == ["Zürich"]


def test_workbook_cover_sheet_and_title_are_skipped():
    rows = [HEADER, ROWS[0], ROWS[2]]
    content = create_workbook(Cover=[["About"], ["this"]], Posts=[["Posts of 2027"], [], *rows])
    assert to_rows(read_table("a.xlsx", content)) == rows
    assert to_rows(read_table("a.xlsx", content, sheet="cover")) == [["About"], ["this"]]
    with pytest.raises(InputError, match="only “Cover”, “Posts”"):
        read_table("a.xlsx", content, sheet="Other")


def test_workbook_cells_are_formatted_as_displayed():
    workbook = Workbook()
    workbook.active.append(["zip", "day", "text"])
    workbook.active.append([501, dt.date(2027, 1, 4), "a_x000D_\nb", True])
    workbook.active["A2"].number_format = "00000"
    assert to_rows(read_table("a.xlsx", serialize_workbook(workbook))) == [
        ["zip", "day", "text", "column_4"],
        ["00501", "2027-01-04", "a\r\nb", "TRUE"],
    ]


def test_json_lines_preserve_values_and_invalid_lines():
    lines = ['{"id": 12345678901234567890, "text": "Leeds \\ud83d"}', "", "{oops", '{"x": [NaN]}']
    table = read_table("a.jsonl", "\n".join(lines).encode("utf-16"))
    assert to_rows(table) == [
        ["id", "text", "unread_line", "x"],
        [12345678901234567890, "Leeds \ufffd", None, None],
        [None, None, "{oops", None],
        [None, None, None, ["NaN"]],
    ]
    errors = [entry.problem for entry in table_entries(table, "TEXT")]
    assert errors == [None, "Line 3 is not a JSON object.", None]


def test_json_array_is_read_as_table():
    content = json.dumps([{"text": "Leeds"}, {"text": {"en": "York"}}], indent=2).encode()
    string_entry, nested_entry = table_entries(read_table("a.json", content), "text")
    assert (string_entry.text, string_entry.problem) == ("Leeds", None)
    assert "not a text" in nested_entry.problem


def test_json_lines_without_objects_are_rejected():
    with pytest.raises(InputError, match="JSON object on each line"):
        read_table("a.jsonl", b"Leeds\nYork\n")


def test_notice_lists_read_and_unread_sheets():
    content = create_workbook(Jan=[["text"], ["Leeds"]], Feb=[["text"], ["York"]], Blank=[])
    file = InputFile("a.xlsx", content)
    assert to_rows(read_table_file(file)) == [["text"], ["Leeds"]]
    assert file.notices == ["Only the sheet “Jan” of a.xlsx was read, not “Feb”."]
    assert to_rows(read_table_file(file, sheet="Feb")) == [["text"], ["York"]]
    assert file.notices == []


@pytest.mark.parametrize(
    "texts",
    [
        ['"We will rebuild', "Floods", 'Snow reached 12"', "Fair"],
        ['"We will rebuild', '"So will we', '"Hi" from Leeds', 'A 12" pipe'],
        ["Floods", '"Never closed', "Fair"],
    ],
)
@pytest.mark.parametrize("row_format", ["{0}\t{1}\n", "{1}\t{0}\r\n", "post-{0}\t{1}\tnote\n"])
def test_quotes_in_unquoted_tsv_do_not_merge_rows(texts, row_format):
    lines = [
        row_format.format("id", "text"),
        *(row_format.format(*row) for row in enumerate(texts)),
    ]
    file = InputFile("a.tsv", "".join(lines).encode())
    entries = table_entries(read_table_file(file), "text")
    assert [(entry.text, entry.problem) for entry in entries] == [(text, None) for text in texts]
    assert "Unmatched quotes" in file.notices[0]


def test_quoted_tsv_preserves_multiline_cells():
    rows = [["id", "text"], ["1", "Two\nlines"], ["2", "Scores:\nLeeds\t3\nYork\t1"]]
    assert to_rows(read_table("a.tsv", format_csv(rows, delimiter="\t").encode())) == rows
