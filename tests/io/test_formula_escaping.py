"""No cell or header of an exported CSV file is a spreadsheet formula."""

import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.io.input_file import InputFile
from toponymy.io.name_reader import read_names
from toponymy.io.writers import open_csv_writer
from toponymy.maps.export import export_csv
from toponymy.paths import ROOT_DIRECTORY

FORMULA_PREFIXES = "=+-@＝＋－＠"
# Under another delimiter a number joins the next cell, but its decimal mark prevents a formula.
NUMBER_PATTERN = re.compile(r"[+-]\d+\Z|[+-]\d*[.,]\d+(?:[,\"]|\s*\Z)")


def export_with_row_writer(header, *rows):
    stream = io.BytesIO()
    with open_csv_writer(stream, header) as write_row:
        for row in rows:
            write_row(dict(zip(header, row, strict=True)), None)
    return stream.getvalue()


def create_dataframe_exporter(dtype):
    return lambda header, *rows: export_csv(pd.DataFrame(rows, columns=header).astype(dtype))


def parse_csv(content, delimiter=","):
    text = io.StringIO(content.decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter=delimiter))


EXPORTERS = [export_with_row_writer, *map(create_dataframe_exporter, [str, object, "category"])]


CELL_TOKENS_STRATEGY = st.lists(
    st.sampled_from([*FORMULA_PREFIXES, *' \t\r\n;,"', "1", "-1", "-1.5", "A1"]), max_size=5
)
ROW_STRATEGY = st.lists(CELL_TOKENS_STRATEGY.map("".join), min_size=2, max_size=2, unique=True)


@settings(max_examples=150)
@given(st.sampled_from(EXPORTERS), st.lists(ROW_STRATEGY, min_size=2, max_size=3))
@example(export_with_row_writer, [["a;=1+1", 'a;"=1+1'], ["-1", "5*A1"], ["a\t@A1", "a\r\n -A1"]])
def test_no_cell_is_a_formula_under_any_delimiter(export, rows):
    content = export(*rows)
    for delimiter in ",;\t":
        for cell in (cell.lstrip() for row in parse_csv(content, delimiter) for cell in row):
            assert not cell.startswith(tuple(FORMULA_PREFIXES)) or NUMBER_PATTERN.match(cell)
    assert [[cell.replace("'", "") for cell in row] for row in parse_csv(content)] == rows


@pytest.mark.parametrize("export", EXPORTERS)
def test_ordinary_text_and_numbers_are_not_escaped(export):
    rows = [["lon", "text"], ["-1.5", "-3"], ["7", 'a; b - c, @d\n"e" = 1'], ["8", '"@f"']]
    assert parse_csv(export(*rows)) == rows


def test_export_round_trips_names_and_coordinates():
    names = ["a;=1+1", "-ikon", "Au\n- Egg", "'s-Hertogenbosch"]
    file = InputFile("a.csv", export_csv(pd.DataFrame({"lon": -1, "lat": -4.5, "name": names})))
    assert read_names(file) == names
    places = read_point_dataset(file).table[["name", "lon", "lat"]].to_numpy().tolist()
    assert places == [[name.replace("\n", " "), -1, -4.5] for name in names]


def test_only_one_module_writes_csv():
    paths = [
        ROOT_DIRECTORY / "app.py",
        *ROOT_DIRECTORY.glob("pages/*.py"),
        *ROOT_DIRECTORY.glob("toponymy/**/*.py"),
    ]
    writer_calls = [b"csv.writer(", b"DictWriter(", b".to_csv(", b"write_csv("]
    writer_paths = {
        path for path in paths if any(call in path.read_bytes() for call in writer_calls)
    }
    assert writer_paths == {ROOT_DIRECTORY / "toponymy/io/writers.py"}
