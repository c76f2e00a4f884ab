"""Read one sheet of an Excel workbook as a table."""

import datetime as dt
import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice, zip_longest
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from toponymy.errors import InputError
from toponymy.io import limits
from toponymy.io.header_detection import (
    MAX_HEADER_SEARCH_ROWS,
    RequiredHeaderSets,
    find_header_index,
    has_any_header,
    has_required_headers,
)
from toponymy.io.input_file import InputFile, wrap_parser_errors
from toponymy.io.table import (
    RawRow,
    Row,
    Table,
    build_column_names,
    format_quoted_list,
    get_row_width,
    infer_column_types,
    infer_value_type,
    normalize_header,
    replace_lone_surrogates,
    report_title_rows,
)

_INVALID_WORKBOOK_MESSAGE = "is damaged, has a password or is not an .xlsx workbook; save it as CSV"

# openpyxl warns about styles and drawings that saving would lose, and this module never saves.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read_excel_table(
    file: InputFile,
    expected_headers: Collection[str],
    sheet_name: str | None = None,
    required_header_sets: RequiredHeaderSets = (),
) -> Table:
    """Read one sheet of a workbook, detecting its header row.

    Parameters
    ----------
    file
        An .xlsx or .xlsm file. It receives a notice about skipped title rows and unread sheets.
    expected_headers, required_header_sets
        Normalized headers that identify the sheet and its header row; see `find_header_index`.
    sheet_name
        The sheet to read, ignoring case and punctuation. By default, the first visible sheet with
        the required headers, else with an expected header, else with any cell.

    Returns
    -------
    Table
        The rows below the header as strings, with `column_types`. A formula gives its last saved
        value.

    Raises
    ------
    InputError
        If the workbook is corrupt, empty or too large, or has no sheet `sheet_name`.
    """
    file = file.load_into_memory()
    leading_rows_by_sheet: dict[str, list[RawRow]] = {}
    for title, row in _iter_workbook_rows(file, sheet_name, max_rows=MAX_HEADER_SEARCH_ROWS):
        leading_rows_by_sheet.setdefault(title, []).append(row)
    if not leading_rows_by_sheet:
        raise InputError(f"{file.name} is empty.")

    def score_sheet(title: str) -> tuple[bool, bool]:
        rows = leading_rows_by_sheet[title]
        header_row = rows[find_header_index(rows, expected_headers, required_header_sets)]
        return (
            has_required_headers(header_row, required_header_sets),
            has_any_header(header_row, expected_headers),
        )

    selected_title = max(leading_rows_by_sheet, key=score_sheet)
    if unread_titles := [title for title in leading_rows_by_sheet if title != selected_title]:
        file.add_notice(
            f"Only the sheet “{selected_title}” of {file.name} was read, "
            f"not {format_quoted_list(unread_titles)}."
        )
    leading_rows = leading_rows_by_sheet[selected_title]
    header_index = find_header_index(leading_rows, expected_headers, required_header_sets)
    report_title_rows(file, leading_rows[:header_index])

    def iter_body_rows() -> Iterator[RawRow]:
        titled_rows = islice(_iter_workbook_rows(file, selected_title), header_index + 1, None)
        return (row for _, row in titled_rows)

    line_numbers = []
    observed_types = set[tuple[int, type]]()  # (column index, type) of the non-empty cells
    for row in iter_body_rows():
        line_numbers.append(row.line_number)
        observed_types.update(
            (index, row.cell_types[index]) for index, cell in enumerate(row.cells) if cell
        )
    header = leading_rows[header_index].cells
    body_width = max((index + 1 for index, _ in observed_types), default=0)
    columns = build_column_names(header, max(len(header), body_width))
    column_types = infer_column_types(
        (columns[index], cell_type) for index, cell_type in observed_types
    )

    def iter_rows() -> Iterator[Row]:
        for row in iter_body_rows():
            yield Row(dict(zip_longest(columns, row.cells, fillvalue="")))

    return Table(file.name, columns, line_numbers, iter_rows, column_types)


def _iter_workbook_rows(
    file: InputFile, sheet_name: str | None, max_rows: int | None = None
) -> Iterator[tuple[str, RawRow]]:
    """Yield (sheet title, row) for up to `max_rows` non-empty rows of each selected sheet."""
    stream = io.BytesIO(file.read_bytes())
    with wrap_parser_errors(file.name, _INVALID_WORKBOOK_MESSAGE):
        # zipfile returns no more of a member than the size that the archive declares.
        total_size_bytes = sum(member.file_size for member in ZipFile(stream).infolist())
        file.check_limit(limits.WORKBOOK_BYTES_LIMIT, total_size_bytes)
        with closing(load_workbook(stream, read_only=True, data_only=True)) as workbook:
            for sheet in _select_sheets(file.name, workbook.worksheets, sheet_name):
                for row in islice(_iter_nonempty_rows(file, sheet), max_rows):
                    yield sheet.title, row


def _select_sheets(filename: str, sheets: list[Any], sheet_name: str | None) -> list[Any]:
    """Return the best match for `sheet_name` in a list, or all visible sheets if it is None."""
    if sheet_name is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    normalized_name = normalize_header(sheet_name)
    matches = [sheet for sheet in sheets if normalize_header(sheet.title) == normalized_name]
    if not matches:
        titles = ", ".join(f"“{sheet.title}”" for sheet in sheets)
        raise InputError(f"{filename} has no sheet “{sheet_name}”, only {titles}.")
    exact_matches = [sheet for sheet in matches if sheet.title == sheet_name]
    return exact_matches or matches[:1]


def _iter_nonempty_rows(file: InputFile, sheet: Any) -> Iterator[RawRow]:
    """Yield a sheet's non-empty rows without trailing blank cells, checking the file's limits."""
    sheet.reset_dimensions()  # some programs record dimensions that would truncate the sheet
    for line_number, cells in enumerate(sheet.iter_rows(), start=1):
        file.check_limit(limits.SHEET_ROW_LIMIT, line_number)
        texts = ["" if cell.value is None else _format_cell(cell) for cell in cells]
        if width := get_row_width(texts):
            file.check_limit(limits.COLUMN_LIMIT, width)
            cell_types = [
                str if _is_zero_padded(cell) else infer_value_type(cell.value)
                for cell in cells[:width]
            ]
            yield RawRow(line_number, texts[:width], cell_types=cell_types)


def _format_cell(cell: Any) -> str:
    """Convert a cell to text: a date in ISO 8601, and a code such as 00501 with its zeros."""
    value = cell.value
    if isinstance(value, str):
        return replace_lone_surrogates(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    return str(value).zfill(len(cell.number_format)) if _is_zero_padded(cell) else str(value)


def _is_zero_padded(cell: Any) -> bool:
    """Return True for an integer with a number format such as "00000"."""
    return isinstance(cell.value, int) and bool(re.fullmatch("00+", cell.number_format))
