"""Read the burgs (settlements) of Azgaar's Fantasy Map Generator, from JSON or its burgs table."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.features.layer import Layer, create_column_accessor, create_row_labels
from toponymy.geo.features.value_parsers import to_stripped_text
from toponymy.io.input_file import InputFile
from toponymy.io.table import index_columns_by_header

_CATEGORY_COLUMN = "burg category"
_CATEGORY_BY_GROUP = {
    "capital": "city", "city": "city", "town": "town", "village": "village", "hamlet": "village",
}  # fmt: skip
# The type of a burg describes its surroundings, so a burg of type "River" is not a river.
_DISTINCTIVE_TYPES = {"generic", "naval", "nomadic", "hunting", "highland"}
_BURG_TYPES = {*_DISTINCTIVE_TYPES, "river", "lake", ""}
_DEFAULT_POPULATION_RATE = 1000  # inhabitants per unit of a burg's `population`


def find_burgs(document: dict[str, Any]) -> list[Any] | None:
    """Find the burgs in a full, minimal or pack-cells export.

    Parameters
    ----------
    document
        Any parsed JSON object.

    Returns
    -------
    list or None
        The unvalidated burgs, or None if `document` is not such an export.
    """
    for key in ("pack", "cells"):
        section = document.get(key)
        if isinstance(section, dict) and isinstance(section.get("burgs"), list):
            return section["burgs"]
    return None


def read_burgs(file: InputFile, document: dict[str, Any], burgs: list[Any]) -> Layer:
    """Convert the burgs of a JSON export to the columns of a burgs table.

    Parameters
    ----------
    file
        Supplies the layer's name and the size limits.
    document
        The parsed export, whose settings scale the populations.
    burgs
        The result of `find_burgs` for `document`.

    Returns
    -------
    Layer
        With `id`, `burg`, `x`, `y`, `population` and `group`, and without removed burgs.

    Raises
    ------
    InputError
        If the map has no burgs, or too many.
    """
    file.check_table_size(len(burgs))
    settings = document.get("settings")
    if not isinstance(settings, dict):
        settings = {}
    population_rate = _parse_number(settings.get("populationRate"), _DEFAULT_POPULATION_RATE)
    population_rate *= _parse_number(settings.get("urbanization"), 1)
    # Index 0 is a placeholder for "no burg", and a removed burg keeps its index.
    burg_by_index = {
        index: burg
        for index, burg in enumerate(burgs)
        if isinstance(burg, dict) and (index > 0 or "x" in burg) and not burg.get("removed")
    }
    if not burg_by_index:
        raise InputError(f"{file.name} is an export of Azgaar's generator with no burgs.")
    records = [
        {
            "id": burg.get("i"),
            "burg": burg.get("name"),
            "x": burg.get("x"),
            "y": burg.get("y"),
            "population": _parse_number(burg.get("population"), math.nan) * population_rate,
            "group": "capital" if burg.get("capital") else burg.get("group"),
        }
        for burg in burg_by_index.values()
    ]
    columns, get_column = create_column_accessor(records)
    return Layer(file.name, columns, get_column, create_row_labels("burg", list(burg_by_index)))


def adapt_azgaar_layer(layer: Layer) -> Layer:
    """Classify every row of a burgs table as a settlement.

    Parameters
    ----------
    layer
        Any layer. A burgs table is recognized by its headers or by the values of its `type`.

    Returns
    -------
    Layer
        With an additional category column, and with y increasing southward if the headers are
        the generator's own. Any other layer is returned unchanged.
    """
    columns_by_header = index_columns_by_header(layer.columns)
    headers = columns_by_header.keys()

    def get_lowercase_cells(header: str) -> pd.Series:
        if header not in headers:
            return pd.Series("", index=layer.row_labels.index)
        return to_stripped_text(layer.get_column(columns_by_header[header])).str.lower()

    # "Burg" alone could be the header of a German table of castles.
    is_export = "burg" in headers and bool(headers & {"culture", "group", "capital"})
    if not is_export:
        types = set(get_lowercase_cells("type").unique())
        if not (types <= _BURG_TYPES and types & _DISTINCTIVE_TYPES):
            return layer
    is_capital = get_lowercase_cells("capital").isin(["capital", "1", "true"])
    categories = get_lowercase_cells("group").map(_CATEGORY_BY_GROUP).fillna("populated place")
    categories = pd.Series(np.where(is_capital, "city", categories))
    column_mapping = {**layer.column_mapping, "category": _CATEGORY_COLUMN}
    if is_export and headers >= {"x", "y"}:
        # The table's latitude and longitude refer to the fictional globe, not to Earth.
        column_mapping |= {"lon": columns_by_header["x"], "lat": columns_by_header["y"]}

    def get_column(column: str) -> pd.Series:
        return categories if column == _CATEGORY_COLUMN else layer.get_column(column)

    return replace(
        layer,
        columns=[*layer.columns, _CATEGORY_COLUMN],
        get_column=get_column,
        column_mapping=column_mapping,
        is_y_down=is_export,
    )


def _parse_number(value: Any, default: float) -> float:
    """Parse a number, which older versions of the generator store as a string."""
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return default
