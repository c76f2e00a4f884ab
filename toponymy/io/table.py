"""The table that every reader returns: its rows, column names and column types."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import count
from typing import Any, NamedTuple

from toponymy.errors import InputError
from toponymy.io.input_file import InputFile

_MAX_QUOTED_ITEMS = 12
_MAX_QUOTED_ITEM_LENGTH = 40
_PROMOTED_TYPES = {frozenset({int, float}): float, frozenset({date, datetime}): datetime}


class RawRow(NamedTuple):
    """A row as it was split from a file, before its cells are mapped to columns.

    Attributes
    ----------
    line_number
        The 1-based line on which the row starts.
    cells
        The text of each cell.
    has_unclosed_quote
        Whether a quote is never closed, so that the cell boundaries are uncertain.
    cell_types
        The type of each cell in a workbook. Empty for delimited text.
    has_literal_quote
        Whether an unmatched quote in tab-separated text was read as an ordinary character.
    """

    line_number: int
    cells: list[str]
    has_unclosed_quote: bool = False
    cell_types: Sequence[type] = ()
    has_literal_quote: bool = False


class Row(NamedTuple):
    """A row of a `Table`.

    Attributes
    ----------
    cells
        A value for every column, in column order.
    error
        A sentence for the user if the row is malformed, and otherwise None.
    """

    cells: dict[str, Any]
    error: str | None = None


@dataclass(frozen=True)
class Table:
    """A lazy table of at least one row. Each iteration parses the file again, to save memory.

    Attributes
    ----------
    name
        The filename, for messages.
    columns
        The unique column names, in file order.
    line_numbers
        The 1-based line on which each row starts. For JSON, the row's ordinal number.
    iter_rows
        Returns a new iterator over the rows.
    column_types
        The type of each column, if the format has types. A missing column is `str`.

    Raises
    ------
    InputError
        If there are no rows.
    """

    name: str
    columns: list[str]
    line_numbers: Sequence[int]
    iter_rows: Callable[[], Iterator[Row]]
    column_types: Mapping[str, type] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.line_numbers:
            raise InputError(f"{self.name} has no rows below a header.")

    def __iter__(self) -> Iterator[Row]:
        return self.iter_rows()

    def __len__(self) -> int:
        return len(self.line_numbers)

    def get_column(self, header: str) -> str:
        """Resolve a header that the user typed to a column name.

        Parameters
        ----------
        header
            Matched exactly, or else ignoring case, spaces and punctuation.

        Returns
        -------
        str
            An element of `columns`.

        Raises
        ------
        InputError
            If no column matches.
        """
        if header in self.columns:
            return header
        column = self.find_first_column([normalize_header(header)])
        if column is None:
            raise InputError(f"{self.name} has no column “{header}”, only {self.format_columns()}.")
        return column

    def find_first_column(self, headers: Iterable[str]) -> str | None:
        """Find the column for the first of `headers` that the table has.

        Parameters
        ----------
        headers
            Normalized headers, in order of preference.

        Returns
        -------
        str or None
            An element of `columns`, or None if no header matches.
        """
        columns_by_header = index_columns_by_header(self.columns)
        return next(
            (columns_by_header[header] for header in headers if header in columns_by_header), None
        )

    def format_columns(self) -> str:
        """Return the first column names, quoted for a message."""
        return format_quoted_list(self.columns)


def get_row_width(cells: Sequence[str]) -> int:
    """Count the cells of a row, excluding trailing blank ones.

    Parameters
    ----------
    cells
        The text of each cell. Whitespace counts as blank.

    Returns
    -------
    int
        The 1-based index of the last non-blank cell, or 0 if there is none.
    """
    for width in range(len(cells), 0, -1):
        if cells[width - 1].strip():
            return width
    return 0


def format_quoted_list(items: Sequence[str]) -> str:
    """Format strings from a file as a bounded, single-line list for a message.

    Parameters
    ----------
    items
        The strings, of which the first 12 are quoted and truncated to 40 characters.

    Returns
    -------
    str
        Such as "“a”, “b”", followed by " and more" if items were omitted.
    """
    excerpts = (
        " ".join(item[:_MAX_QUOTED_ITEM_LENGTH].splitlines()) for item in items[:_MAX_QUOTED_ITEMS]
    )
    quoted_list = ", ".join(f"“{excerpt}”" for excerpt in excerpts)
    return f"{quoted_list} and more" if len(items) > _MAX_QUOTED_ITEMS else quoted_list


def report_title_rows(file: InputFile, rows: Iterable[RawRow]) -> None:
    """Add a notice that quotes the skipped rows above a header, in case they were data.

    Parameters
    ----------
    file
        The file that receives the notice.
    rows
        The skipped rows. Excel's "sep=" directive is not reported.
    """
    row_texts = (" ".join(filter(None, map(str.strip, row.cells))) for row in rows)
    if titles := [text for text in row_texts if not text.lower().startswith("sep=")]:
        file.add_notice(f"Skipped above the header of {file.name}: {format_quoted_list(titles)}.")


def build_column_names(header: Sequence[str], column_count: int) -> list[str]:
    """Derive unique column names from a header row.

    Parameters
    ----------
    header
        The header's cells, which are truncated or padded to `column_count`.
    column_count
        The number of names to return.

    Returns
    -------
    list of str
        Each cell unchanged, except that a blank becomes "column_N" (N from 1) and a duplicate gets
        a numeric suffix.
    """
    padded_header = [*header[:column_count], *[""] * (column_count - len(header))]
    return deduplicate_names(
        cell if cell.strip() else f"column_{number}"
        for number, cell in enumerate(padded_header, start=1)
    )


def deduplicate_names(names: Iterable[str], key: Callable[[str], str] = str) -> list[str]:
    """Make names unique by adding a numeric suffix to each repetition: "a", "a_2".

    Parameters
    ----------
    names
        The names. The first occurrence of each is never changed.
    key
        The form in which names are compared, such as `str.casefold`.

    Returns
    -------
    list of str
        The unique names, in input order.
    """
    names = list(names)
    reserved_keys = set(map(key, names))
    seen_keys = set()
    unique_names = []
    for name in names:
        unique_name = name
        if key(name) in seen_keys:
            candidates = (f"{name}_{number}" for number in count(2))
            unique_name = next(
                candidate for candidate in candidates if key(candidate) not in reserved_keys
            )
        seen_keys.add(key(name))
        reserved_keys.add(key(unique_name))
        unique_names.append(unique_name)
    return unique_names


def replace_lone_surrogates(text: str) -> str:
    """Replace each unpaired UTF-16 surrogate, such as half of a truncated emoji, with U+FFFD.

    Parameters
    ----------
    text
        Any string. A valid surrogate pair is combined into one character.

    Returns
    -------
    str
        Text that can be encoded as UTF-8.
    """
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def normalize_header(header: str) -> str:
    """Normalize a column header for comparison.

    Parameters
    ----------
    header
        A header as written, such as "Place_Name".

    Returns
    -------
    str
        Its case-folded letters and digits, such as "placename".
    """
    return re.sub(r"[\W_]", "", header.casefold())


def index_columns_by_header(columns: Sequence[str]) -> dict[str, str]:
    """Build a lookup from normalized headers to column names.

    Parameters
    ----------
    columns
        Column names, in file order.

    Returns
    -------
    dict
        The first column for each normalized header.
    """
    return {normalize_header(column): column for column in reversed(columns)}


def infer_value_type(value: object) -> type:
    """Choose the GIS field type that can store a value.

    Parameters
    ----------
    value
        A value parsed from a workbook or from JSON.

    Returns
    -------
    type
        `int` for a 64-bit integer, `float` for a finite float, `date` for a datetime at midnight,
        `datetime` for any other, and `str` for everything else, including booleans.
    """
    if isinstance(value, datetime):
        return date if value.time() == datetime.min.time() else datetime
    if type(value) is int and abs(value) < 2**63:
        return int
    return float if isinstance(value, float) and math.isfinite(value) else str


def infer_column_types(observed_types: Iterable[tuple[str, type]]) -> dict[str, type]:
    """Choose the type of each column that can store all of its values.

    Parameters
    ----------
    observed_types
        (column name, `infer_value_type` result) for the non-empty cells.

    Returns
    -------
    dict
        A type for each observed column. `int` with `float` gives `float`, `date` with `datetime`
        gives `datetime`, and any other mixture gives `str`.
    """
    types_by_column = defaultdict[str, set[type]](set)
    for column, value_type in observed_types:
        types_by_column[column].add(value_type)
    return {
        column: types.pop() if len(types) == 1 else _PROMOTED_TYPES.get(frozenset(types), str)
        for column, types in types_by_column.items()
    }


def convert_cell(cell: Any, column_type: type) -> Any:
    """Convert a cell to the value that a typed export stores.

    Parameters
    ----------
    cell
        A value from `Row.cells`.
    column_type
        The column's entry in `Table.column_types`.

    Returns
    -------
    Any
        `cell` unchanged in a `str` column. Otherwise None if it is empty, an ISO 8601 string for a
        date or datetime, or a number.
    """
    if column_type is str:
        return cell
    if cell in ("", None):
        return None
    if column_type is datetime:
        return datetime.fromisoformat(cell).isoformat(timespec="milliseconds")
    return cell if column_type is date else column_type(cell)
