"""Every reader returns the same rows for a table in any common dialect or encoding."""

import csv
import gzip
import io
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from toponymy.errors import InputError
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.geo.features.reading import read_feature_file
from toponymy.geo.region_builder import load_region
from toponymy.io.input_file import InputFile
from toponymy.io.name_reader import read_names
from toponymy.text.sources import guess_text_column, read_table_file, table_entries

NAMES = ["Zürich", "NA", "Au, “Ober”; Egg"]
POINTS = [[8.54, 7.37], [7.0, 6.5], [9.25, 7.0]]
SQUARES = [f"POLYGON (({x} 1, {x} 2, {x + 1} 2, {x + 1} 1, {x} 1))" for x in range(3)]


def build_rows(header, *columns):
    return [header.split(), *map(list, zip(*columns, strict=True))]


def read_place_rows(file):
    return read_point_dataset(file).table[["name", "lon", "lat"]].to_numpy().tolist()


def read_flat_place_rows(file):
    dataset = read_point_dataset(file)
    map_table = dataset.plane.to_map_units(dataset.table)
    return map_table[["name", "x", "y"]].round(2).to_numpy().tolist()


def read_feature_rows(file):
    frame = read_feature_file(file).features
    frame = frame.assign(x=frame.geometry.x, y=frame.geometry.y)
    return frame[["id", "name", "category", "x", "y", "start"]].to_numpy().tolist()


def read_polygon_rows(file):
    units = load_region(file).units
    return [list(pair) for pair in zip(units["name"], units.normalize().to_wkt(), strict=True)]


def read_text_rows(file):
    text_table = read_table_file(file)
    return [[entry.text] for entry in table_entries(text_table, guess_text_column(text_table))]


def read_name_rows(file):
    return [[name] for name in read_names(file)]


COORDINATE_COLUMNS = list(zip(*POINTS, strict=True))
FEATURE_ROWS = build_rows(
    "id name category lon lat start",
    [7, 8, 9],
    NAMES,
    ["town", "lake", "dam"],
    *COORDINATE_COLUMNS,
    [1850] * 3,
)
# (read function, input rows, slice of the input columns that the function returns)
READERS = {
    "list of names": (read_name_rows, build_rows("name", NAMES), slice(1)),
    "table of names": (
        read_name_rows,
        build_rows("name height", NAMES, COORDINATE_COLUMNS[0]),
        slice(1),
    ),
    "places": (read_place_rows, build_rows("name lon lat", NAMES, *COORDINATE_COLUMNS), slice(3)),
    "flat places": (
        read_flat_place_rows,
        build_rows("name x y", NAMES, *COORDINATE_COLUMNS),
        slice(3),
    ),
    "features": (read_feature_rows, FEATURE_ROWS, slice(6)),
    "polygons": (read_polygon_rows, build_rows("name wkt", NAMES, SQUARES), slice(2)),
    "texts": (read_text_rows, build_rows("text height", NAMES, COORDINATE_COLUMNS[0]), slice(1)),
}


def serialize_rows(
    rows, *, transform=list, encoding="utf-8", prefix="", decimal_mark=".", suffix="csv", **dialect
):
    """Return `rows` as a CSV, gzip or Excel file, after applying `transform` to them."""
    rows = transform(rows)
    if suffix == "xlsx":
        workbook = Workbook()
        for row in rows:
            workbook.active.append(row)
        stream = io.BytesIO()
        workbook.save(stream)
        return InputFile("a.xlsx", stream.getvalue())
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(
        [str(cell).replace(".", decimal_mark) if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    content = (prefix + text.getvalue()).encode(encoding)
    return InputFile(f"a.{suffix}", gzip.compress(content) if suffix.endswith("gz") else content)


def create_header_transform(transform_cell):
    return lambda rows: [list(map(transform_cell, rows[0])), *rows[1:]]


def add_blank_rows(rows):
    return [line for row in rows for line in ([""] * len(row), row, [])]


def add_title_rows(rows):
    return [["Places, 2027"], ["Saved on 4.1.2027", *[""] * (len(rows[0]) - 1)], [], *rows]


VARIANTS = {
    "clean": {},
    "UTF-8 BOM": {"prefix": "\ufeff"},
    "UTF-16 LE": {"prefix": "\ufeff", "encoding": "utf-16-le", "delimiter": "\t"},
    "UTF-16 BE": {"prefix": "\ufeff", "encoding": "utf-16-be"},
    "UTF-16 without BOM": {"encoding": "utf-16-le"},
    "Mac Excel": {"encoding": "mac-roman", "lineterminator": "\r"},
    "Windows-1252": {"encoding": "cp1252"},
    "LF": {"lineterminator": "\n"},
    "CR": {"lineterminator": "\r"},
    "semicolons": {"delimiter": ";"},
    "pipes": {"delimiter": "|"},
    "sep line": {"delimiter": ";", "prefix": "sep=;\r\n"},
    "all quoted": {"quoting": csv.QUOTE_ALL},
    "decimal commas": {"decimal_mark": ","},
    "title rows": {"transform": add_title_rows},
    "empty rows": {"transform": add_blank_rows},
    "uppercase header": {"transform": create_header_transform(str.upper)},
    "padded header": {"transform": create_header_transform("{} ".format)},
    "trailing delimiter": {"transform": lambda rows: [[*row, ""] for row in rows]},
    "columns reversed": {"transform": lambda rows: [row[::-1] for row in rows]},
    "gzip": {"suffix": "CSV.gz"},
    "Excel": {"suffix": "xlsx"},
    "Excel, offset from A1": {
        "suffix": "xlsx",
        "transform": lambda rows: [[None, *row] for row in add_title_rows(add_blank_rows(rows))],
    },
    "German Excel": {
        "encoding": "cp1252",
        "delimiter": ";",
        "decimal_mark": ",",
        "transform": add_title_rows,
    },
}


def assert_round_trip(reader_name, **options):
    read_rows, rows, returned_columns = READERS[reader_name]
    assert read_rows(serialize_rows(rows, **options)) == [row[returned_columns] for row in rows[1:]]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("reader_name", READERS)
def test_every_reader_accepts_every_variant(reader_name, variant):
    assert_round_trip(reader_name, **VARIANTS[variant])


@settings(max_examples=30)
@given(
    reader_name=st.sampled_from(list(READERS)),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    delimiter=st.sampled_from(",;\t|"),
    lineterminator=st.sampled_from(["\n", "\r\n", "\r"]),
    decimal_mark=st.sampled_from(".,"),
    transform=st.sampled_from(
        [list, add_title_rows, add_blank_rows, create_header_transform(str.title)]
    ),
)
def test_combined_variants_round_trip(
    reader_name, encoding, delimiter, lineterminator, decimal_mark, transform
):
    if (encoding, lineterminator) == ("cp1252", "\r"):
        encoding = "mac-roman"  # the detector takes CR line endings as evidence of a Mac
    dialect = {"delimiter": delimiter, "lineterminator": lineterminator}
    assert_round_trip(
        reader_name, encoding=encoding, decimal_mark=decimal_mark, transform=transform, **dialect
    )


@pytest.mark.parametrize(
    ("filename", "content", "expected_message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"name,text,lat,lon\n", "no rows"),
        ("a.csv", b"name,lat,lon\nA\0u,1,2", "save it as text or CSV in UTF-8"),
        ("a.csv", b"%PDF-1.4\n1 0 obj\n", "not a text file"),
        ("a.csv.gz", b"name,text\n", "not a whole gzip file"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0\0", "save it as"),
    ],
)
@pytest.mark.parametrize("reader_name", READERS)
def test_every_reader_reports_cause_of_invalid_file(
    reader_name, filename, content, expected_message
):
    with pytest.raises(InputError, match=expected_message):
        READERS[reader_name][0](InputFile(filename, content))


def test_rare_cp1252_characters_are_decoded():
    text = "Þórðarhöfði, Kárášjohka, Œuilly, Šibenik, SÃO JOÃO, Rìgh: £5 or £bn a m³. ¿Qué? „Öl“"
    assert InputFile("a.txt", text.encode("cp1252")).read_text() == text


def test_footnote_row_keeps_ids_numeric():
    assert_round_trip("features", transform=lambda rows: [*rows, ["Source: our survey", "2027"]])


@pytest.mark.parametrize("reader_name", ["places", "flat places", "features"])
def test_totals_row_is_dropped(reader_name):
    def add_totals_row(rows):
        columns = list(zip(*rows[1:], strict=True))[1:]
        return [
            *rows,
            ["Total", *("" if isinstance(column[0], str) else sum(column) for column in columns)],
        ]

    assert_round_trip(reader_name, transform=add_totals_row)


def test_place_named_total_is_kept():
    assert (
        len(read_place_rows(InputFile("a.csv", b"name,lon,lat\nAu,1,2\nEgg,2,2\nTotal,1,3\n"))) == 3
    )


NAME_STRATEGY = st.text(
    st.characters(categories=["L", "M", "N", "P", "S"]) | st.sampled_from(',;"|')
)


@settings(max_examples=20)
@given(st.lists(NAME_STRATEGY.map("A{}".format), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_names_round_trip_and_place_names_are_nfc_normalized(original_names, delimiter):
    rows = build_rows("name lon lat", original_names, *[[1.5] * len(original_names)] * 2)
    file = serialize_rows(rows, delimiter=delimiter)
    assert read_names(file) == original_names
    assert [row[0] for row in read_place_rows(file)] == [
        unicodedata.normalize("NFC", name) for name in original_names
    ]


TOKEN_STRATEGY = st.sampled_from(
    [*',;\t"\n\r 1.-', "name", "lat", "lon", "wkt", "POINT (1 2)", "Total", "é"]
)


@given(st.sampled_from(list(READERS)), st.booleans(), st.lists(TOKEN_STRATEGY, max_size=30))
def test_any_text_is_read_or_rejected_in_one_sentence(reader_name, has_header, tokens):
    read_rows, rows, _ = READERS[reader_name]
    header_line = ",".join(rows[0]) + "\n" if has_header else ""
    text = header_line + "".join(tokens)
    try:
        assert read_rows(InputFile("a.csv", text.encode()))
    except InputError as error:
        assert re.fullmatch(r"[^\n]+\.", str(error))  # noqa: PT017 (either outcome is valid)
