"""Read delimited text and Excel, including the GeoNames, GNIS and swissNAMES3D layouts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from toponymy.geo.features.layer import Layer, create_row_labels
from toponymy.geo.features.value_parsers import describe_invalid_coordinates, parse_coordinates
from toponymy.io.csv_reader import DELIMITERS, check_text_limits, read_csv_table, split_rows
from toponymy.io.header_detection import MAX_HEADER_SEARCH_ROWS, RequiredHeaderSets
from toponymy.io.input_file import InputFile
from toponymy.io.table import Table, index_columns_by_header
from toponymy.types import FloatArray

_ROW_BATCH_SIZE = 2000
_MAX_DETECTION_LINE_LENGTH = 50_000

_GEONAMES_COLUMNS = [
    "geonameid", "name", "asciiname", "alternatenames", "latitude", "longitude", "feature class",
    "feature code", "country code", "cc2", "admin1 code", "admin2 code", "admin3 code",
    "admin4 code", "population", "elevation", "dem", "timezone", "modification date",
]  # fmt: skip
_GEONAMES_ROW_PATTERN = re.compile(
    r"^\d[\d.]*\t(?:[^\t\n]*\t){5}[AHLPRSTUV]\t[A-Z0-9]*\t[A-Z]{0,2}\t(?:[^\t\n]*\t){9}",
    re.MULTILINE,
)
# A dump has no quoting, so a quote is part of a name, unless a spreadsheet added it on saving.
_QUOTED_FIELD_PATTERN = r'"[^",]*(?:,|"")(?:[^"]|"")*"'

# Normalized headers of longitude and latitude. The primary point of a stream is its mouth.
_GNIS_MOUTH_HEADERS = ("primlongdec", "primlatdec")
_GNIS_SOURCE_HEADERS = ("sourcelongdec", "sourcelatdec")

_MIN_LV95_EASTING = 2e6  # the eastings of the older LV03 grid are below 1e6


def read_delimited_layer(file: InputFile, required_header_sets: RequiredHeaderSets) -> Layer:
    """Read delimited text as one layer.

    Parameters
    ----------
    file
        A table with a header row, or a GeoNames dump, which has none, with any delimiter.
    required_header_sets
        The result of `get_required_header_sets`, which identifies the header row.

    Returns
    -------
    Layer
        With string cells, and line numbers as row labels.

    Raises
    ------
    InputError
        If the file is not text, has no rows or exceeds a limit.
    """
    file.check_table_size(max(file.count_characters("\n", "\r")) - 1)
    check_text_limits(file)
    first_lines = [
        line[:_MAX_DETECTION_LINE_LENGTH]
        for line in islice(file.iter_lines(), MAX_HEADER_SEARCH_ROWS)
    ]
    if _is_geonames(first_lines):
        return _read_geonames_layer(file, enumerate(file.iter_lines(), 1))
    for delimiter in DELIMITERS:  # a dump that a spreadsheet saved as CSV
        if _is_geonames(line for _, line in _to_tab_separated_lines(first_lines, delimiter)):
            return _read_geonames_layer(file, _to_tab_separated_lines(file.iter_lines(), delimiter))
    name_headers = required_header_sets[0]
    return _table_to_layer(file, read_csv_table(file, name_headers, required_header_sets))


def read_excel_layer(file: InputFile, required_header_sets: RequiredHeaderSets) -> Layer:
    """Read one sheet of an Excel workbook as a layer.

    Parameters
    ----------
    file
        An `.xlsx` or `.xlsm` workbook.
    required_header_sets
        The result of `get_required_header_sets`, which identifies the sheet and its header row.

    Returns
    -------
    Layer
        With string cells, and the sheet's row numbers as row labels.

    Raises
    ------
    InputError
        If the workbook is corrupt, has no rows or exceeds a limit.
    """
    from toponymy.io.excel_reader import read_excel_table  # openpyxl is slow to import

    name_headers = required_header_sets[0]
    table = read_excel_table(file, name_headers, required_header_sets=required_header_sets)
    return _table_to_layer(file, table)


def adapt_gnis_layer(layer: Layer) -> Layer:
    """Build the geometries of a GNIS layer from its coordinate columns.

    Parameters
    ----------
    layer
        Any layer. The multipoints of GNIS's own GeoPackage are replaced.

    Returns
    -------
    Layer
        With a line from source to mouth for a stream or valley, and a point for other features.
        A layer without GNIS columns is returned unchanged, as is a layer of lines or polygons that
        was only joined with GNIS attributes.
    """
    columns_by_header = index_columns_by_header(layer.columns)
    if not columns_by_header.keys() >= set(_GNIS_MOUTH_HEADERS):
        return layer
    if layer.geometries is not None and (shapely.get_dimensions(layer.geometries) > 0).any():
        return layer

    def parse_axis(header: str) -> FloatArray:
        if header not in columns_by_header:
            return np.zeros(len(layer.row_labels))
        return parse_coordinates(layer.get_column(columns_by_header[header]), is_projected=False)

    mouths = np.column_stack([parse_axis(header) for header in _GNIS_MOUTH_HEADERS])
    sources = np.column_stack([parse_axis(header) for header in _GNIS_SOURCE_HEADERS])
    # GNIS writes 0, 0 for an unknown position.
    has_mouth = ~np.isnan(mouths).any(axis=1) & mouths.any(axis=1)
    has_source = ~np.isnan(sources).any(axis=1) & sources.any(axis=1)
    geometries = np.full(len(mouths), None)
    if layer.geometries is not None:
        is_in_degrees = (np.abs(shapely.bounds(layer.geometries)) <= 180).all(axis=1)
        keeps_geometry = np.isnan(mouths).any(axis=1) & is_in_degrees
        geometries[keeps_geometry] = layer.geometries[keeps_geometry]
    geometries[has_source] = shapely.points(sources[has_source])
    geometries[has_mouth] = shapely.points(mouths[has_mouth])
    is_line = has_mouth & has_source & (mouths != sources).any(axis=1)
    # A line across the antimeridian would circle the Earth.
    is_line &= np.abs(mouths - sources)[:, 0] < 180
    geometries[is_line] = shapely.linestrings(np.stack([sources, mouths], axis=1)[is_line])

    row_errors = dict(layer.row_errors)
    for header, values in zip(_GNIS_MOUTH_HEADERS, mouths.T, strict=True):
        column = columns_by_header[header]
        messages = describe_invalid_coordinates(layer.get_column(column), values, column)
        row_errors = messages.to_dict() | row_errors  # the first error of a row takes precedence
    return replace(layer, geometries=geometries, crs=None, row_errors=row_errors)


def _table_to_layer(file: InputFile, table: Table) -> Layer:
    """Load the rows of a table into memory as strings, in batches."""
    file.check_table_size(len(table), len(table.columns))
    row_errors: dict[int, str] = {}
    frames = []
    for batch in batched(enumerate(table), _ROW_BATCH_SIZE, strict=False):
        # The sentence "Line 7 has more cells ...." becomes the clause "it has more cells ...".
        row_errors |= {
            index: re.sub(r"^Line \d+", "it", row.error[:-1]) for index, row in batch if row.error
        }
        cells = [list(row.cells.values()) for _, row in batch]
        frames.append(pd.DataFrame(cells, columns=table.columns, dtype=str))
    layer = Layer(
        name=table.name,
        columns=table.columns,
        get_column=pd.concat(frames, ignore_index=True).__getitem__,
        row_labels=create_row_labels("line", np.asarray(table.line_numbers)),
        row_errors=row_errors,
        is_text_only=True,
    )
    return _adapt_swissnames_layer(layer)


def _adapt_swissnames_layer(layer: Layer) -> Layer:
    """Build swissNAMES3D's points from E and N, in LV95 or LV03; return other layers unchanged."""
    columns_by_header = index_columns_by_header(layer.columns)
    if not columns_by_header.keys() >= {"objektart", "e", "n"}:
        return layer
    eastings = parse_coordinates(layer.get_column(columns_by_header["e"]), is_projected=True)
    northings = parse_coordinates(layer.get_column(columns_by_header["n"]), is_projected=True)
    points = shapely.points(eastings, northings)
    points[np.isnan(eastings + northings)] = None
    crs = "EPSG:2056" if (eastings > _MIN_LV95_EASTING).any() else "EPSG:21781"
    return replace(layer, geometries=points, crs=crs)


def _to_tab_separated_lines(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, str]]:
    """Yield the line number of each CSV row, and its unquoted cells joined with tabs."""
    for row in split_rows(lines, delimiter, strip_spaces=False):
        yield row.line_number, "\t".join(row.cells)


def _is_geonames(first_lines: Iterable[str]) -> bool:
    """Return whether the lines contain a GeoNames row with no header row above it."""
    text = "\n".join(first_lines)
    row_match = _GEONAMES_ROW_PATTERN.search(text)
    return row_match is not None and "\tlat" not in text[: row_match.start()].lower()


def _read_geonames_layer(file: InputFile, numbered_lines: Iterable[tuple[int, str]]) -> Layer:
    """Create a layer from the lines of a GeoNames dump, which are split only at tabs."""
    column_count = len(_GEONAMES_COLUMNS)
    line_numbers, batches = [], []
    nonblank_lines = (
        (line_number, line.rstrip("\r\n")) for line_number, line in numbered_lines if line.strip()
    )
    for lines_by_number in map(dict, batched(nonblank_lines, _ROW_BATCH_SIZE, strict=False)):
        line_numbers += list(lines_by_number)
        lines = list(lines_by_number.values())
        batches.append(pc.split_pattern(lines, "\t", max_splits=column_count))
    rows = pa.chunked_array(batches)
    truncated_indices = np.flatnonzero(pc.list_value_length(rows).to_numpy() < column_count)

    def get_column(column: str) -> pd.Series:
        index = _GEONAMES_COLUMNS.index(column)
        # A fixed-size slice pads truncated rows with null.
        slices = pc.list_slice(rows, index, index + 1, return_fixed_size_list=True)
        cells = pc.list_element(slices, 0).to_pandas()
        if "name" in column:
            quoted = cells[cells.str.fullmatch(_QUOTED_FIELD_PATTERN, na=False)]
            cells[quoted.index] = quoted.str[1:-1].str.replace('""', '"')
        if column == "feature code":  # prefixed with its class, as in GeoNames' list of codes
            return get_column("feature class") + "." + cells
        if column == "population":  # 0 means unknown
            return cells.mask(cells.isin(["0", "0.0"]))
        return cells

    return Layer(
        name=file.name,
        columns=_GEONAMES_COLUMNS,
        get_column=get_column,
        row_labels=create_row_labels("line", line_numbers),
        column_mapping={"category": "feature code"},
        row_errors=dict.fromkeys(
            truncated_indices.tolist(), f"it lacks some of the {column_count} columns"
        ),
        is_text_only=True,
    )
