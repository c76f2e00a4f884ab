"""Read the texts to tag from a text file, a directory of them, or a column of a table.

Nothing here writes to disk, and the functions that take an `InputFile` do not log, so they are safe
for uploaded data.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from toponymy.errors import InputError
from toponymy.io import table_reader
from toponymy.io.csv_reader import read_csv_table
from toponymy.io.format_detection import WORKBOOK_SUFFIXES
from toponymy.io.input_file import InputFile
from toponymy.io.table import Table, normalize_header
from toponymy.io.writers import to_cell_text, unescape_formula

MAX_TEXT_BYTES = 5_000_000  # enough for `pipeline.MAX_CHARACTERS` in any encoding
TEXT_SUFFIXES = (".txt", ".text", ".md")
TABLE_SUFFIXES = (".csv", ".tsv", *table_reader.STRUCTURED_TABLE_SUFFIXES)

# Normalized column headers, in order of preference.
_TEXT_COLUMN_HEADERS = [
    *["text", "texts", "fulltext", "body", "content", "tweet", "post", "message", "article"],
    *["story", "passage", "description", "comment", "review", "abstract", "summary", "sentence"],
]
_SAMPLE_ROW_COUNT = 200


@dataclass(frozen=True)
class TextEntry:
    """One text to tag, with the input row that it comes from.

    Attributes
    ----------
    text
        The text.
    cells
        The input row by column name, which is copied to the result.
    text_column
        The key of `cells` that holds the text, if any.
    hint
        A hint for this text only.
    problem
        The error message if the text could not be read.
    column_types
        The type of each column that holds numbers or dates, for formats that have types.
    notices
        The notices from reading the text's own file, if it is one of a directory.
    """

    text: str
    cells: dict[str, Any] = field(default_factory=dict)
    text_column: str | None = None
    hint: str | None = None
    problem: str | None = None
    column_types: Mapping[str, type] = field(default_factory=dict)
    notices: Sequence[str] = ()


def read_text(name: str, content: bytes | Path, *, encoding: str | None = None) -> str:
    """Decode a text file, and log its notices.

    Parameters
    ----------
    name
        The file name, for messages.
    content
        The file's bytes or path.
    encoding
        The character encoding. Default: detected.

    Returns
    -------
    str
        The decoded text.

    Raises
    ------
    InputError
        If the file is binary or larger than `MAX_TEXT_BYTES`, or `encoding` is unknown.
    """
    file = InputFile(name, content).with_encoding(encoding)
    text = read_text_file(file)
    file.log_notices()
    return text


def read_text_file(file: InputFile) -> str:
    """Decode a text file without logging.

    Parameters
    ----------
    file
        The input. Notices are appended to `file.notices`.

    Returns
    -------
    str
        The decoded text.

    Raises
    ------
    InputError
        If the file is binary, or larger than `MAX_TEXT_BYTES` or `file.max_bytes`.
    """
    return replace(file, max_bytes=min(file.max_bytes, MAX_TEXT_BYTES)).read_text()


def is_table_filename(filename: str) -> bool:
    """Return whether a file should be read as a table rather than as one text.

    Parameters
    ----------
    filename
        The name, of which only the suffix is used.

    Returns
    -------
    bool
        True also for unsupported table formats, so that reading them gives a specific error.
    """
    return InputFile(filename, b"").suffix in TABLE_SUFFIXES + table_reader.UNSUPPORTED_SUFFIXES


def is_workbook_filename(filename: str) -> bool:
    """Return whether a file is an Excel workbook, which may have several sheets.

    Parameters
    ----------
    filename
        The name, of which only the suffix is used.

    Returns
    -------
    bool
        True if the suffix is in `WORKBOOK_SUFFIXES`.
    """
    return InputFile(filename, b"").suffix in WORKBOOK_SUFFIXES


def read_table(
    name: str,
    content: bytes | Path,
    *,
    column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Open a CSV, Excel, JSON or JSON Lines table, and log its notices.

    Parameters
    ----------
    name
        The file name, whose suffix indicates the format.
    content
        The file's bytes or path.
    column
        A column header that the table is known to have, which helps to detect the header row.
    sheet
        The sheet of a workbook. Default: the first that has a text column.
    encoding
        The encoding of a text format. By default it is detected, and logged unless it is Unicode.

    Returns
    -------
    Table
        `table.columns` lists the column headers and `len(table)` counts the rows. Cells of CSV and
        Excel are strings; those of JSON keep their types.

    Raises
    ------
    InputError
        If the file is not a supported table, has no rows or exceeds a size limit.
    """
    file = InputFile(name, content).with_encoding(encoding)
    table = read_table_file(file, column=column, sheet=sheet)
    file.log_notices()
    return table


def read_table_file(
    file: InputFile, *, column: str | None = None, sheet: str | None = None
) -> Table:
    """Open a table without logging.

    Parameters
    ----------
    file
        The input and its size limits. `file.notices` is replaced by the notices of this read.
    column, sheet
        As in `read_table`.

    Returns
    -------
    Table
        As in `read_table`.

    Raises
    ------
    InputError
        If the file is not a supported table, has no rows or exceeds a size limit.
    """
    file.notices.clear()  # those of another sheet or column no longer apply
    expected_headers = [normalize_header(column)] if column else _TEXT_COLUMN_HEADERS
    table = table_reader.read_structured_table(file, expected_headers, sheet)
    return table or read_csv_table(file, expected_headers)


def find_text_column_by_header(table: Table) -> str | None:
    """Find the column whose header indicates text, such as "text" or "body".

    Parameters
    ----------
    table
        A table from `read_table`.

    Returns
    -------
    str or None
        The column's name, or None if no header is recognized.
    """
    return table.find_first_column(_TEXT_COLUMN_HEADERS)


def guess_text_column(table: Table) -> str:
    """Choose the column that most probably holds the texts.

    Parameters
    ----------
    table
        A table from `read_table`.

    Returns
    -------
    str
        The column with a recognized header, or else the one with the most words in the first 200
        rows.
    """
    if text_column := find_text_column_by_header(table):
        return text_column
    word_counts = Counter(dict.fromkeys(table.columns, 0))
    for cells, problem in islice(table, _SAMPLE_ROW_COUNT):
        if not problem:
            word_counts.update(
                {name: len(cell.split()) for name, cell in cells.items() if isinstance(cell, str)}
            )
    return word_counts.most_common(1)[0][0]


def table_entries(table: Table, column: str, hint_column: str | None = None) -> Iterator[TextEntry]:
    """Create an entry for each row of a table, lazily.

    Parameters
    ----------
    table
        A table from `read_table`.
    column
        The column that holds the texts.
    hint_column
        The column that holds each text's own hint, if any.

    Returns
    -------
    Iterator of TextEntry
        Exactly `len(table)` entries. An unreadable row gives an entry with a `problem`.

    Raises
    ------
    InputError
        If the table has no such `column` or `hint_column`.
    """
    text_key = table.get_column(column)
    hint_key = table.get_column(hint_column) if hint_column else None
    # This package's CSV export escapes formulas with apostrophes. In other tables they are data.
    is_export = "mention_count" in table.columns and not is_workbook_filename(table.name)

    def create_entry(cells: dict[str, Any], problem: str | None) -> TextEntry:
        if is_export:
            cells = {
                name: unescape_formula(cell) if isinstance(cell, str) else cell
                for name, cell in cells.items()
            }
        if isinstance(cells[text_key], list | dict):
            problem = f"“{text_key}” holds a list or an object, not a text."
        hint = None if hint_key is None else to_cell_text(cells[hint_key]).strip()
        return TextEntry(
            to_cell_text(cells[text_key]),
            cells,
            text_key,
            hint or None,
            problem,
            table.column_types,
        )

    return (create_entry(*row) for row in table)


def create_text_entry(text: str) -> TextEntry:
    """Create the entry for a text that does not come from a table.

    Parameters
    ----------
    text
        The text to tag.

    Returns
    -------
    TextEntry
        An entry whose only column is `text`.
    """
    return TextEntry(text, {"text": text}, "text")


def find_text_files(directory: Path) -> list[Path]:
    """List the text files in a directory, recursively.

    Parameters
    ----------
    directory
        The root. Hidden files and subdirectories are skipped.

    Returns
    -------
    list of Path
        The sorted paths whose suffix is in `TEXT_SUFFIXES`.

    Raises
    ------
    InputError
        If there are none.
    """
    paths = sorted(
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in TEXT_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
        and (path.is_file() or not path.exists())  # a broken symlink gets a failed row
    )
    if not paths:
        raise InputError(f"The directory {directory} has no {' or '.join(TEXT_SUFFIXES)} files.")
    return paths


def read_file_entry(path: Path, directory: Path, *, encoding: str | None = None) -> TextEntry:
    """Read one file of a directory as an entry.

    Parameters
    ----------
    path
        A path from `find_text_files`.
    directory
        The root, relative to which the entry's `file` column gives the path.
    encoding
        The character encoding. Default: detected.

    Returns
    -------
    TextEntry
        The text and its notices, or an empty text with a `problem` if the file is unreadable.
    """
    cells = {"file": path.relative_to(directory).as_posix()}
    file = InputFile(cells["file"], path).with_encoding(encoding)
    try:
        return TextEntry(read_text_file(file), cells, notices=tuple(file.notices))
    except InputError as error:
        return TextEntry("", cells, problem=str(error))
