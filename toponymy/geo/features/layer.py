"""`Layer`: the table that each format reader returns, before its columns are mapped to roles."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pyproj import CRS

from toponymy.types import GeometryArray


@dataclass(frozen=True)
class Layer:
    """One table of a file, with rows identified by their zero-based index.

    Attributes
    ----------
    name
        Name of the file, sheet or layer. It appears in messages, and can imply a category.
    columns
        Column names as they are in the file.
    get_column
        Returns the cells of one of `columns`, with a RangeIndex. It may read them on demand.
    row_labels
        The location of each row in the file, such as "line 7".
    geometries
        One geometry or None per row, for a format that stores geometry apart from the columns.
    crs
        The CRS that the file declares. A string has not been validated.
    column_mapping
        Column name by role, for the roles that the format determines.
    row_errors
        By row index, why the row is unusable.
    row_repairs
        By row index, what was repaired in the row.
    is_text_only
        Whether the format has no value types, so that a string of digits is a number.
    is_y_down
        Whether y increases southward, if the layer is a flat map.
    """

    name: str
    columns: list[str]
    get_column: Callable[[str], pd.Series]
    row_labels: pd.Series
    geometries: GeometryArray | None = None
    crs: CRS | str | None = None
    column_mapping: Mapping[str, str] = field(default_factory=dict)
    row_errors: Mapping[int, str] = field(default_factory=dict)
    row_repairs: Mapping[int, str] = field(default_factory=dict)
    is_text_only: bool = False
    is_y_down: bool = False


def create_row_labels(prefix: str, numbers: Iterable[Any]) -> pd.Series:
    """Create `Layer.row_labels`.

    Parameters
    ----------
    prefix
        The format's term for a row, such as "line" or "feature".
    numbers
        The number or key of each row.

    Returns
    -------
    Series
        Strings such as "line 1" and "line 2".
    """
    return f"{prefix} " + pd.Series(numbers).astype(str)


def create_column_accessor(
    records: Sequence[Mapping[str, Any]],
) -> tuple[list[str], Callable[[str], pd.Series]]:
    """Create `Layer.columns` and `Layer.get_column` for a list of records.

    Parameters
    ----------
    records
        One mapping per row. They need not have the same keys.

    Returns
    -------
    columns
        All keys, in order of first occurrence.
    get_column
        Returns the values of a key as objects, with None where a record lacks it.
    """

    def get_column(column: str) -> pd.Series:
        return pd.Series([record.get(column) for record in records], dtype=object)

    return list(dict.fromkeys(key for record in records for key in record)), get_column
