"""Read JSON Lines, or a JSON array of objects, as a table."""

import json
import math
from collections.abc import Iterator
from typing import Any

from toponymy.errors import InputError
from toponymy.io import limits
from toponymy.io.input_file import InputFile
from toponymy.io.table import (
    Row,
    Table,
    infer_column_types,
    infer_value_type,
    replace_lone_surrogates,
)

UNPARSED_LINE_COLUMN = "unread_line"  # holds the text of a line that is not a JSON object


def read_json_table(file: InputFile) -> Table:
    """Read JSON Lines or a JSON array, with a row per object and a column per distinct key.

    Parameters
    ----------
    file
        The file. It is read as an array if it parses as a non-empty one.

    Returns
    -------
    Table
        Parsed JSON values, with None for a missing key. A line or item that is not an object
        becomes a row with an `error` and its text in `UNPARSED_LINE_COLUMN`.

    Raises
    ------
    InputError
        If the file is not text, contains no object with a key, or exceeds a limit.
    """
    check_json_limits(file)
    first_character = next(
        (line.lstrip()[0] for line in file.iter_lines() if not line.isspace()), None
    )
    if first_character is None:
        raise InputError(f"{file.name} is empty.")
    array_items = _parse_json(file.read_text()) if first_character == "[" else None
    line_count = len(array_items) if array_items else file.count_characters("\n")[0]
    file.check_limit(limits.LINE_LIMIT, line_count)

    def iter_sparse_rows() -> Iterator[Row]:
        lines = map(_serialize_json, array_items) if array_items else file.iter_lines()
        for line_number, line in enumerate(lines, start=1):
            # The round trip replaces lone surrogates at any depth, which UTF-8 cannot encode.
            value = _parse_json(_serialize_json(_parse_json(line)))
            if isinstance(value, dict):
                yield Row(value)
            elif line.strip():
                error = f"{'Item' if array_items else 'Line'} {line_number} is not a JSON object."
                yield Row({UNPARSED_LINE_COLUMN: line.strip()}, error)

    empty_cells: dict[str, None] = {}  # every key, in order of first occurrence
    observed_types = set[tuple[str, type]]()
    row_count = 0
    for row in iter_sparse_rows():
        empty_cells |= dict.fromkeys(row.cells)
        file.check_limit(limits.COLUMN_LIMIT, len(empty_cells))
        observed_types.update(
            (key, infer_value_type(value)) for key, value in row.cells.items() if value is not None
        )
        row_count += 1
    if not empty_cells.keys() - {UNPARSED_LINE_COLUMN}:
        raise InputError(
            f"{file.name} must hold a JSON object on each line, or one valid list of them."
        )

    def iter_rows() -> Iterator[Row]:
        return (Row(empty_cells | cells, error) for cells, error in iter_sparse_rows())

    column_types = infer_column_types(observed_types)
    return Table(file.name, list(empty_cells), range(1, row_count + 1), iter_rows, column_types)


def check_json_limits(file: InputFile) -> None:
    """Bound the number of JSON values in an upload by its punctuation, before it is parsed.

    Parameters
    ----------
    file
        A JSON file. Nothing is checked unless it is an upload.

    Raises
    ------
    InputError
        If it exceeds `VALUE_LIMIT`.
    """
    if file.is_upload:
        file.check_limit(limits.VALUE_LIMIT, sum(file.count_characters(*"[{:,")))


def _parse_json(text: str) -> Any:
    """Parse JSON, keeping non-finite numbers as strings; return None if it is invalid."""
    try:
        return json.loads(text, strict=False, parse_constant=str, parse_float=_parse_finite_float)
    except ValueError, RecursionError:
        return None


def _serialize_json(value: Any) -> str:
    """Serialize to JSON without lone surrogates; return "null" if it is nested too deeply."""
    try:
        return replace_lone_surrogates(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return "null"


def _parse_finite_float(literal: str) -> float | str:
    """Parse a number, or return `literal` if it overflows to infinity."""
    value = float(literal)
    return value if math.isfinite(value) else literal
