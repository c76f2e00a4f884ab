"""Read a list of names from a table column, from plain text or from Azgaar name bases."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from toponymy.errors import InputError
from toponymy.io.csv_reader import (
    DELIMITERS,
    SINGLE_COLUMN_DELIMITER,
    check_text_limits,
    detect_csv_layout,
    is_space_padded,
    read_csv_table,
    split_rows,
)
from toponymy.io.format_detection import WORKBOOK_SUFFIXES
from toponymy.io.header_detection import MAX_HEADER_SEARCH_ROWS, MAX_TITLE_ROWS, has_any_header
from toponymy.io.input_file import InputFile
from toponymy.io.limits import LINE_LIMIT, SizeLimit
from toponymy.io.table import Table, format_quoted_list, normalize_header
from toponymy.io.table_reader import read_structured_table
from toponymy.io.writers import to_cell_text, unescape_formula

NAME_HEADERS = ["name", "names", "placename", "placenames", "toponym", "ortsname", "nom", "nome"]
AMBIGUOUS_NAME_HEADER = "nome"  # "name" in Italian and Portuguese, and a town in Alaska
_UNAMBIGUOUS_NAME_HEADERS = frozenset(NAME_HEADERS) - {AMBIGUOUS_NAME_HEADER}
# Other normalized headers. They can also be names, so they count only in a list's first row.
_FIRST_ROW_HEADER_PATTERN = re.compile(
    r"(?:name(?:of)?)?(?:village|town|city|cities|place|settlement|hamlet|burg|location|toponym"
    r"|locality|localities|municipality|municipalities|parish|parishes|station)s?(?:names?)?"
    r"|label|title|item(?:label)?"
    r"|(?:orts?|gemeinde|flur|siedlungs?)(?:namen?)?|orte|ortschaft(?:en)?|gemeinden|stadt|städte"
    r"|dorf|dörfer|namen|noms|(?:ville|commune|localité|toponyme)s?|lieux?|nomi|comuni|comune|città"
    r"|località|(?:nombre|pueblo|municipio|município|localidade?|topónimo|cidade)s?|ciudad|lugar"
    r"|naam|plaats(?:naam|namen)?|gemeente|dorp|namn|ortnamn|navn|stednavn|nimi|nazwa|miejscowość"
    r"|miasto|název|obec|név|település|название|город|назва"
)
# name|min length|max length|doubled letters|multi-word rate|names. Some versions start with an id.
_NAME_BASE_PATTERN = re.compile(r"(?:[^|]*\|){1,2}\d+\|\d+\|[^|]*\|[^|]*\|(?P<names>[^|]*)")
_COMMENT_PATTERN = re.compile(r"#|```|sep=.\s*$")
_TITLE_PATTERN = re.compile(r":$|\d|^(?:\S+\s+){4}")  # a colon, a digit, or five words
_NUMBER_PATTERN = re.compile(r"[-+\d.,°\s]+")
# Each delimiter can start a name, which uses as much memory as a name on its own line.
_DELIMITED_NAME_LIMIT = SizeLimit(math.inf, LINE_LIMIT.max_per_upload, "values")
_MAX_NAME_PARTS = 3  # as in "Paris, Texas, USA"


def read_names(
    source: InputFile | Path, *, column: str | None = None, encoding: str | None = None
) -> list[str]:
    """Read the names in a table's name column, in a plain list, or in Azgaar name bases.

    Parameters
    ----------
    source
        The file. Anything skipped or assumed is reported in the `notices` of an `InputFile`, and
        is logged for a path.
    column
        The header of the name column, if it is not one of `NAME_HEADERS`.
    encoding
        The character encoding of a text format. By default it is detected.

    Returns
    -------
    list of str
        The stripped names in file order, including duplicates. An empty table cell gives "".

    Raises
    ------
    InputError
        If the file is unreadable, malformed or has no names, or its name column is ambiguous.
    """
    file = InputFile.from_source(source).load_into_memory()
    if encoding is not None:
        file = file.with_encoding(encoding)
    file.notices.clear()  # notices from a read of another column no longer apply
    names = _extract_names(file, column)
    if not names:
        raise InputError(f"{file.name} has no rows with names.")
    if isinstance(source, Path):
        file.log_notices()
    return names


def _extract_names(file: InputFile, column: str | None) -> list[str]:
    """Detect whether the file is a table, name bases or a plain list, and read its names."""
    headers = [normalize_header(column)] if column else NAME_HEADERS
    unambiguous_headers = frozenset(headers) if column else _UNAMBIGUOUS_NAME_HEADERS
    required_header_sets = [unambiguous_headers]
    table = read_structured_table(
        file, unambiguous_headers, required_header_sets=required_header_sets
    )
    if table is None:
        check_text_limits(file)
        if not column and (names := _read_azgaar_name_bases(file)) is not None:
            return names
        delimiter, header_row = detect_csv_layout(file, (), required_header_sets)
        # "Nome, Alaska" is a name, and "Nome;Provincia" is a header.
        is_prose = delimiter == "," and is_space_padded(header_row.cells)
        has_name_header = has_any_header(header_row, unambiguous_headers if is_prose else headers)
        is_table = len(header_row.cells) > 1 and has_name_header
        if not (column or is_table):
            return _read_text_list(file)
        table = read_csv_table(file, (), required_header_sets)

    if not column and len(table.columns) == 1 and file.suffix in WORKBOOK_SUFFIXES:
        # A sheet with one column is a plain list, so its first row may be a name.
        (first_row,) = table.columns
        return _remove_header_rows(file, [first_row.strip(), *_read_column(table, first_row)])
    name_column = table.get_column(column) if column else table.find_first_column(headers)
    if not name_column:
        raise InputError(
            f"{file.name} has no column of names; choose among {table.format_columns()}."
        )
    return _read_column(table, name_column)


def _read_column(table: Table, column: str) -> list[str]:
    """Return a column's stripped, unescaped text; raise `InputError` on a malformed row."""
    names = []
    for cells, error in table:
        if error:
            raise InputError(error)
        names.append(unescape_formula(to_cell_text(cells[column])).strip())
    return names


def _read_azgaar_name_bases(file: InputFile) -> list[str] | None:
    """Return the names in name bases of Azgaar's Fantasy Map Generator, or None if it has none."""
    leading_lines = islice(file.iter_lines(), MAX_HEADER_SEARCH_ROWS)
    first_record = next((line for line in leading_lines if "|" in line), "")
    if not _NAME_BASE_PATTERN.fullmatch(first_record.strip()):
        return None
    file.check_limit(_DELIMITED_NAME_LIMIT, sum(file.count_characters(",")))
    names: list[str] = []
    skipped_lines = []
    base_count = 0
    for line_number, line in enumerate(map(str.strip, file.iter_lines()), start=1):
        if match := _NAME_BASE_PATTERN.fullmatch(line):
            base_count += 1
            names.extend(_split_on_commas(match["names"]))
        elif "|" in line.strip("|"):
            raise InputError(
                f"Line {line_number} of {file.name} is not a name base; expected "
                "“name|min|max|doubled letters|rate|names”."
            )
        elif line.strip("|"):
            skipped_lines.append(line)
    _report_skipped_rows(file, skipped_lines)
    if base_count > 1:
        file.add_notice(f"The names of all {base_count:,} name bases in {file.name} were read.")
    return names


def _read_text_list(file: InputFile) -> list[str]:
    """Read text that has one name per line, or several names on a single line."""
    file.check_limit(_DELIMITED_NAME_LIMIT, sum(file.count_characters(*DELIMITERS)))
    lines = []
    comments = []
    for line in file.iter_lines():
        is_comment = _COMMENT_PATTERN.match(line) is not None
        if is_comment:
            comments.append(line.strip())
        # A skipped line becomes blank, so that errors report the file's line numbers.
        lines.append("\n" if is_comment or not line.strip().strip(DELIMITERS) else line)
    _report_skipped_rows(file, comments)

    names = []
    for row in split_rows(lines, SINGLE_COLUMN_DELIMITER, strip_spaces=True):
        if row.has_unclosed_quote:
            raise InputError(f"Line {row.line_number} has an unclosed quote.")
        names.append(unescape_formula(row.cells[0]).strip())
    # Below the header of a single column, a delimiter is part of the name.
    if _find_name_header_index(names) is None:
        names = _split_delimited_names(file, lines, names)
    names = _remove_header_rows(file, names)

    if _is_single_line_list(names):
        *titles, last_line = names
        _report_skipped_rows(file, titles)
        names = _split_on_commas(last_line)
        file.add_notice(f"The last line of {file.name} was read as {len(names):,} names.")
    return names


def _is_single_line_list(rows: Sequence[str]) -> bool:
    """Return True for one row with more commas than a name has, below at most one title row."""
    if len(rows) not in (1, 2):
        return False
    *titles, last_row = rows
    return last_row.count(",") >= _MAX_NAME_PARTS and not any("," in title for title in titles)


def _split_delimited_names(file: InputFile, lines: Sequence[str], names: list[str]) -> list[str]:
    """Split names at a delimiter that separates them; raise `InputError` if it makes a table.

    `lines` are the raw lines, and `names` is the result if each line is one name.
    """
    for delimiter in DELIMITERS:
        if not any(delimiter in name for name in names):
            continue
        rows = [
            [cell for cell in row.cells if cell]
            for row in split_rows(lines, delimiter, strip_spaces=True)
        ]
        multi_cell_count = sum(len(cells) > 1 for cells in rows)
        has_numbers = any(_NUMBER_PATTERN.fullmatch(cell) for cells in rows[:100] for cell in cells)
        if len(rows) == multi_cell_count == 1 and not has_numbers:
            file.add_notice(f"The one line of {file.name} was read as {len(rows[0]):,} names.")
            return rows[0]
        if not multi_cell_count:
            # The delimiters are inside quotes, or mark a spreadsheet's empty columns.
            return [unescape_formula(cell) for cells in rows for cell in cells]
        if multi_cell_count > len(rows) / 2:
            if has_numbers or delimiter != "," or not _has_qualified_names(names, rows):
                raise InputError(
                    f"{file.name} has several columns and none is called “name”; "
                    "say which column holds the names."
                )
            file.add_notice(f"Each line of {file.name} was read as one name, with its commas.")
            return [name.rstrip(", ") for name in names]
    return names


def _has_qualified_names(lines: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Return True if `lines`, split into `rows`, resemble "Portland, Oregon" and not a table."""
    has_header = len(rows[0]) > 1 and any(map(_is_first_row_header, rows[0]))
    unspaced_line_count = sum(bool(re.search(r",\S", line)) for line in lines)
    wide_row_count = sum(len(cells) > _MAX_NAME_PARTS for cells in rows)
    return not has_header and max(unspaced_line_count, wide_row_count) < len(rows) / 2


def _remove_header_rows(file: InputFile, rows: Sequence[str]) -> list[str]:
    """Remove the title and headers from the non-empty rows of one column, and add notices."""
    header_index = _find_name_header_index(rows)
    rows_above_header = rows[: header_index or 0]
    # Several rows above a header are another list, unless one of them looks like a title.
    has_title = len(rows_above_header) == 1 or any(map(_TITLE_PATTERN.search, rows_above_header))
    start_index = len(rows_above_header) if has_title else 0
    if start_index == 0 and rows and header_index != 0:
        if rows[0] == AMBIGUOUS_NAME_HEADER.title():
            file.add_notice(
                f"“{rows[0]}”, the first row of {file.name}, was read as a name. If it is the "
                "heading, give it as the column of names."
            )
        elif normalize_header(rows[0]) == AMBIGUOUS_NAME_HEADER or _is_first_row_header(rows[0]):
            start_index = 1

    # A header in the first row, or directly below the title, is dropped without a notice.
    expected_header_index = start_index if has_title else 0
    names = []
    skipped_rows = list(rows[:start_index])
    for index, row in enumerate(rows[start_index:], start_index):
        if normalize_header(row) not in _UNAMBIGUOUS_NAME_HEADERS:
            names.append(row)
        elif index != expected_header_index:
            skipped_rows.append(row)
    _report_skipped_rows(file, skipped_rows)
    return names


def _find_name_header_index(rows: Sequence[str]) -> int | None:
    """Return the index of the first unambiguous header below at most `MAX_TITLE_ROWS` rows."""
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if normalize_header(row) in _UNAMBIGUOUS_NAME_HEADERS:
            return index
    return None


def _is_first_row_header(cell: str) -> bool:
    """Return True for a word such as "Village", which is a header only in the first row."""
    return _FIRST_ROW_HEADER_PATTERN.fullmatch(normalize_header(cell)) is not None


def _split_on_commas(line: str) -> list[str]:
    return list(filter(None, map(str.strip, line.split(","))))


def _report_skipped_rows(file: InputFile, rows: Sequence[str]) -> None:
    if rows:
        file.add_notice(
            f"Skipped as a title, heading or comment in {file.name}: {format_quoted_list(rows)}."
        )
