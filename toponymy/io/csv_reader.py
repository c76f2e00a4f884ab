"""Read text delimited by tabs, semicolons, commas or pipes, and recover from malformed quotes."""

import csv
from array import array
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice, takewhile, zip_longest

from toponymy.errors import InputError
from toponymy.io import limits
from toponymy.io.header_detection import (
    MAX_HEADER_SEARCH_ROWS,
    RequiredHeaderSets,
    find_header_index,
    has_any_header,
    has_required_headers,
)
from toponymy.io.input_file import InputFile
from toponymy.io.table import (
    RawRow,
    Row,
    Table,
    build_column_names,
    get_row_width,
    report_title_rows,
)

DELIMITERS = "\t;,|"  # in order of precedence when their scores tie
# `InputFile` rejects text that contains NUL, so this delimiter makes each row a single cell.
SINGLE_COLUMN_DELIMITER = "\0"

csv.field_size_limit(2**31 - 1)  # the default, 131,072 characters, is less than a long article


def read_csv_table(
    file: InputFile,
    expected_headers: Collection[str],
    required_header_sets: RequiredHeaderSets = (),
) -> Table:
    """Read delimited text as a table, detecting its delimiter and header row.

    Parameters
    ----------
    file
        The file. It receives a notice about skipped title rows and about unmatched quotes.
    expected_headers, required_header_sets
        Normalized headers that identify the header row; see `find_header_index`.

    Returns
    -------
    Table
        The rows below the header, as strings. A row with an unclosed quote or with too many cells
        keeps its text and has an `error`.

    Raises
    ------
    InputError
        If the file is not text, has no rows below the header or exceeds a limit.
    """
    delimiter, header_row = detect_csv_layout(file, expected_headers, required_header_sets)
    if len(header_row.cells) == 1:
        delimiter = SINGLE_COLUMN_DELIMITER
    strip_spaces = is_space_padded(header_row.cells)

    def iter_raw_rows() -> Iterator[RawRow]:
        return split_rows(
            file.iter_lines(),
            delimiter,
            strip_spaces=strip_spaces,
            column_count=len(header_row.cells),
        )

    def is_above_header(row: RawRow) -> bool:
        return row.line_number < header_row.line_number

    def iter_rows_from_header() -> Iterator[RawRow]:
        return dropwhile(is_above_header, iter_raw_rows())

    report_title_rows(file, takewhile(is_above_header, iter_raw_rows()))
    # The header is split again, because detection does not strip spaces.
    header = next(iter_rows_from_header(), header_row).cells
    file.check_limit(limits.COLUMN_LIMIT, len(header))
    columns = build_column_names(header, len(header))

    def iter_rows() -> Iterator[Row]:
        body_rows = islice(iter_rows_from_header(), 1, None)
        return (_build_row(row, columns, delimiter) for row in body_rows)

    line_numbers = array("L")
    first_literal_quote_line = None
    for row in iter_rows_from_header():
        line_numbers.append(row.line_number)
        if row.has_literal_quote and first_literal_quote_line is None:
            first_literal_quote_line = row.line_number
    if first_literal_quote_line is not None:
        file.add_notice(
            f"Unmatched quotes in {file.name} were read as part of the text, first on line "
            f"{first_literal_quote_line:,}."
        )
    return Table(file.name, columns, line_numbers[1:], iter_rows)


def detect_csv_layout(
    file: InputFile,
    expected_headers: Collection[str],
    required_header_sets: RequiredHeaderSets = (),
) -> tuple[str, RawRow]:
    """Detect the delimiter and the header row from the first `MAX_HEADER_SEARCH_ROWS` rows.

    Parameters
    ----------
    file
        Delimited text.
    expected_headers, required_header_sets
        Normalized headers that identify the header row; see `find_header_index`.

    Returns
    -------
    delimiter : str
        One of `DELIMITERS`.
    header_row : RawRow
        The header, with any spaces around its cells.

    Raises
    ------
    InputError
        If the file is not text, has no non-empty cell or exceeds a limit.
    """
    check_text_limits(file)
    leading_rows_by_delimiter = {}
    for delimiter in DELIMITERS:
        rows = split_rows(file.iter_lines(), delimiter, strip_spaces=False)
        leading_rows_by_delimiter[delimiter] = list(islice(rows, MAX_HEADER_SEARCH_ROWS))
    if not all(leading_rows_by_delimiter.values()):
        raise InputError(f"{file.name} is empty.")
    best_delimiter, leading_rows = max(
        leading_rows_by_delimiter.items(),
        key=lambda item: _score_delimiter(item[1], expected_headers, required_header_sets),
    )
    header_index = find_header_index(leading_rows, expected_headers, required_header_sets)
    return best_delimiter, leading_rows[header_index]


def split_rows(
    lines: Iterable[str], delimiter: str, *, strip_spaces: bool, column_count: int = 0
) -> Iterator[RawRow]:
    """Parse lines as CSV, confining the effect of an unclosed quote to its own line.

    Parameters
    ----------
    lines
        The lines of the file, each with its line ending.
    delimiter
        One character.
    strip_spaces
        Whether to remove the whitespace around each cell.
    column_count
        The table's width, or 0 if unknown. Tab-separated text is often written without quoting,
        so a quote in it is read literally wherever the lines already have this many cells.

    Yields
    ------
    RawRow
        Each row that has a non-blank cell.
    """
    unread_lines = iter(lines)
    replay_lines = deque[str]()  # lines that a malformed row consumed, to be parsed again
    row_lines = list[str]()  # lines that the current row has consumed

    def iter_row_lines() -> Iterator[str]:
        while line := (replay_lines.popleft() if replay_lines else next(unread_lines, "")):
            row_lines.append(line)
            yield line
            # An open quote has already been followed through these lines to a parse error.
            # Following another would take quadratic time.
            if replay_lines:
                return

    line_number = 1
    while True:
        reader = csv.reader(
            iter_row_lines(), delimiter=delimiter, skipinitialspace=strip_spaces, strict=True
        )
        try:
            cells, is_malformed = next(reader, None), False
        except csv.Error:
            cells, is_malformed = None, True
        is_unquoted_tsv = (
            delimiter == "\t"
            and (is_malformed or len(row_lines) > 1)
            and _are_complete_rows(row_lines[:1] if is_malformed else row_lines, column_count)
        )
        has_unmatched_quote = False
        if is_malformed or is_unquoted_tsv:
            replay_lines.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            cells, has_unmatched_quote = _split_malformed_line(
                row_lines[0], delimiter, strip_spaces=strip_spaces
            )
        if cells is None:
            return
        if any(map(str.strip, cells)):
            cells = [cell.strip() for cell in cells] if strip_spaces else cells
            has_unclosed_quote = has_unmatched_quote and not is_unquoted_tsv
            has_literal_quote = has_unmatched_quote and is_unquoted_tsv
            yield RawRow(line_number, cells, has_unclosed_quote, (), has_literal_quote)
        line_number += len(row_lines)
        row_lines.clear()


def is_space_padded(header: list[str]) -> bool:
    """Test whether a space follows every delimiter, as in "name, lat, lon".

    Parameters
    ----------
    header
        The unstripped cells of a row.

    Returns
    -------
    bool
        False for a single cell.
    """
    return len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])


def check_text_limits(file: InputFile) -> None:
    """Check the line and delimiter counts of an upload before it is parsed.

    Parameters
    ----------
    file
        A text file. Nothing is checked unless it is an upload.

    Raises
    ------
    InputError
        If it exceeds `LINE_LIMIT` or `VALUE_LIMIT`.
    """
    if file.is_upload:
        file.check_limit(limits.LINE_LIMIT, max(file.count_characters("\n", "\r")))
        file.check_limit(limits.VALUE_LIMIT, max(file.count_characters(*DELIMITERS)))


def _are_complete_rows(lines: Sequence[str], column_count: int) -> bool:
    """Return True if the first line and at least half of the rest have `column_count` cells."""
    first_row, *other_rows = (line.split("\t") for line in lines if line.strip())
    if column_count < 2 or len(first_row) != column_count:
        return False
    # A quoted cell can also contain tabs, but its lines do not continue a column of ids.
    has_ids = first_row[0].isdigit()
    complete_count = sum(
        len(cells) == column_count and (not has_ids or any(map(str.isdigit, cells[0])))
        for cells in other_rows
    )
    return complete_count >= len(other_rows) / 2


def _split_malformed_line(
    line: str, delimiter: str, *, strip_spaces: bool
) -> tuple[list[str], bool]:
    """Return the cells of a line that is not valid CSV, and whether one has an unmatched quote."""
    if strip_spaces and line.count('"') % 2 == 0:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), False
    cells = line.rstrip("\r\n").split(delimiter)
    return cells, any(cell.count('"') % 2 for cell in cells)


def _score_delimiter(
    leading_rows: Sequence[RawRow],
    expected_headers: Collection[str],
    required_header_sets: RequiredHeaderSets,
) -> tuple[int, ...]:
    """Return a sort key for the delimiter that produced `leading_rows`; greater is better.

    The first element is 2 if the header has the required headers, 1 if it has an expected header,
    and otherwise 0. The rest break ties: by the earliest required header, or else by how many rows
    have the header's width.
    """
    header = leading_rows[find_header_index(leading_rows, expected_headers, required_header_sets)]
    column_count = len(header.cells)
    if has_required_headers(header, required_header_sets):
        return 2, -header.line_number, column_count
    has_expected_header = has_any_header(header, expected_headers)
    if header is not leading_rows[0] and is_space_padded(header.cells) and not has_expected_header:
        return 0, 0, 0, 0  # a sentence with commas, below the header of a single column
    width_counts = Counter(len(row.cells) for row in leading_rows if not row.has_unclosed_quote)
    matching_row_count = width_counts[column_count] if column_count > 1 else 0
    is_majority = 2 * matching_row_count > len(leading_rows)
    return has_expected_header, is_majority, matching_row_count, column_count


def _build_row(raw_row: RawRow, columns: list[str], delimiter: str) -> Row:
    """Map cells to `columns`, padding a short row and joining excess cells into the last one."""
    cells = raw_row.cells[: len(columns)]
    error = None
    if get_row_width(raw_row.cells) > len(columns):
        cells[-1] = delimiter.join(raw_row.cells[len(columns) - 1 :])
        error = (
            f"Line {raw_row.line_number} has more cells than the header; "
            f"put quotes around values that contain “{delimiter}”."
        )
    if raw_row.has_unclosed_quote:
        error = f"Line {raw_row.line_number} has an unclosed quote."
    return Row(dict(zip_longest(columns, cells, fillvalue="")), error)
