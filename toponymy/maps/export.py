"""Serialize a result table as CSV or JSON, or a map as GeoJSON, PNG or SVG."""

import io
from dataclasses import replace

import pandas as pd

from toponymy.errors import InputError
from toponymy.io.writers import open_csv_writer
from toponymy.maps.spec import MapSpec

_CSV_BATCH_ROWS = 5000  # limits how many cells exist as Python strings at one time


def export_result(file_format: str, table: pd.DataFrame, map_spec: MapSpec | None) -> bytes:
    """Serialize a result in the requested format.

    Parameters
    ----------
    file_format
        "csv" or "json" for `table`; "geojson", "png" or "svg" for `map_spec`.
    table
        Written as given, so pass it through `Region.exported` first.
    map_spec
        The map of the result, or None if it has none.

    Returns
    -------
    bytes
        The content of the file.

    Raises
    ------
    InputError
        If `file_format` needs a map and `map_spec` is None.
    """
    if file_format == "csv":
        return export_csv(table)
    if file_format == "json":
        return export_json(table)
    if map_spec is None:
        raise InputError(
            f"A list of names has no single map to save as .{file_format}; "
            "save it as .csv or .json."
        )
    map_spec = replace(map_spec, features=map_spec.region.exported(map_spec.features))
    if file_format == "geojson":
        # RFC 7946 requires counterclockwise exterior rings.
        features = map_spec.features.set_geometry(map_spec.features.orient_polygons())
        return str(features.to_json(ensure_ascii=False)).encode()
    from toponymy.maps import figure  # imported here because Matplotlib is slow to import

    return figure.render_figure(map_spec, file_format)


def export_csv(table: pd.DataFrame) -> bytes:
    """Serialize a table as CSV, without its index or geometry.

    Parameters
    ----------
    table
        A cell that contains a list of strings is joined with commas.

    Returns
    -------
    bytes
        The output of `open_csv_writer`, which escapes spreadsheet formulas.
    """
    table = drop_geometry(table)
    for column in table.columns[table.dtypes == "object"]:
        cells = [", ".join(cell) if isinstance(cell, list) else cell for cell in table[column]]
        table[column] = pd.Series(cells, table.index, dtype=object)
    headers = list(map(str, table.columns))
    stream = io.BytesIO()
    with open_csv_writer(stream, headers) as write_row:
        for start in range(0, len(table), _CSV_BATCH_ROWS):
            batch = table.iloc[start : start + _CSV_BATCH_ROWS].astype(str).fillna("")
            for row in batch.to_numpy():
                write_row(dict(zip(headers, row, strict=True)), None)
    return stream.getvalue()


def export_json(table: pd.DataFrame) -> bytes:
    """Serialize a table as JSON, without its index or geometry.

    Parameters
    ----------
    table
        Its missing values become null.

    Returns
    -------
    bytes
        A UTF-8 array with one object per row.
    """
    return drop_geometry(table).to_json(orient="records", force_ascii=False, indent=2).encode()


def drop_geometry(table: pd.DataFrame) -> pd.DataFrame:
    """Remove the `geometry` column, if there is one.

    Parameters
    ----------
    table
        A DataFrame or GeoDataFrame, which is not modified.

    Returns
    -------
    DataFrame
        A new table that is never a GeoDataFrame.
    """
    return pd.DataFrame(table).drop(columns="geometry", errors="ignore")


def drop_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Remove the columns in which every value is missing or an empty string.

    Parameters
    ----------
    table
        For example, a result with a `province` column in a region that has no provinces.

    Returns
    -------
    DataFrame
        The remaining columns. A table with no rows keeps all of them.
    """
    if len(table) == 0:
        return table
    return table.loc[:, (table.astype(str).fillna("") != "").any()]
