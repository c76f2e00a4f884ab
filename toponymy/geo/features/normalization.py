"""Convert a `Layer` to a table of validated rows, and record each row's problems in that table."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from toponymy.errors import InputError
from toponymy.geo.features.categories import classify_features
from toponymy.geo.features.column_mapping import ColumnMapping, describe_missing_column
from toponymy.geo.features.coordinate_validation import GazetteerMatcher
from toponymy.geo.features.crs import FLAT_CRS, parse_crs, reproject_to_wgs84
from toponymy.geo.features.geometry import parse_geometries, repair_geometries
from toponymy.geo.features.layer import Layer
from toponymy.geo.features.value_parsers import (
    describe_invalid_coordinates,
    has_value,
    normalize_hemispheres,
    parse_coordinates,
    parse_counts,
    parse_ids,
    parse_names,
    parse_years,
    replace_hemisphere,
    to_stripped_text,
)
from toponymy.io.limits import MAX_NAME_LENGTH
from toponymy.io.table import deduplicate_names, normalize_header
from toponymy.types import FloatArray, GeometryArray

AMBIGUOUS_HEMISPHERE_MESSAGE = "its longitude has “O”, which is east in German and west in French"

_TOTALS_LABEL_PATTERN = re.compile(
    r"(?i)(?:grand )?(?:tota+l[es]?|sum(?:me|m?a)?|gesamt\w*|ergebnis|razem):?"
)
_PLACEHOLDER_NUMBER_PATTERN = r"(?:0|9999)(?:\.0|-.*)?"  # commonly used for a missing value
_ZERO_TOLERANCE = 1e-9  # a reprojected 0, 0 is not exactly 0, 0
_MAX_OUT_OF_RANGE_FRACTION = 0.05  # of the rows, for x and y to be degrees
_HEMISPHERE_SAMPLE_SIZE = 1000
_MAX_EXAMPLE_COUNT = 3
# By role, the parser and the message for a value that it cannot parse.
_NUMERIC_ROLE_PARSERS = {
    "start": (parse_years, "has no four-digit year"),
    "end": (parse_years, "has no four-digit year"),
    "population": (parse_counts, "is not a count"),
}


def normalize_layer(layer: Layer, column_mapping: ColumnMapping, crs: CRS | None) -> pd.DataFrame:
    """Parse and validate every row of a layer.

    Parameters
    ----------
    layer
        The output of a format reader.
    column_mapping
        The result of `infer_column_mapping` for `layer`.
    crs
        Overrides the CRS that the layer declares.

    Returns
    -------
    DataFrame
        The row table, with one row per row of `layer` and these columns:

        - `id`, `name`, `category`, `geometry`, `start`, `end`, `population`: the feature. Ids may
          be missing or duplicated. The geometry is in EPSG:4326 unless `is_flat`.
        - `row`, `problem`, `is_dropped`: the row's label, its problems ("" for none), and whether
          it is unusable.
        - `source_category`, `has_id_column`, `is_flat`, `is_y_down`: properties of the source.

    Raises
    ------
    InputError
        If the axes are swapped, or as `CrsError` if the CRS is missing or unusable.
    """
    rows = pd.DataFrame({"row": layer.row_labels, "problem": "", "is_dropped": False})

    def get_cells(role: str) -> pd.Series:
        column = column_mapping[role]
        return layer.get_column(column) if column else pd.Series(np.nan, index=rows.index)

    rows["name"] = parse_names(get_cells("name"))
    rows["source_category"] = to_stripped_text(get_cells("category"))
    rows["category"] = classify_features(rows["source_category"], rows["name"], layer.name)
    rows["geometry"] = None
    rows["is_flat"] = False
    rows["is_y_down"] = layer.is_y_down
    if missing_column := describe_missing_column(layer, column_mapping):
        mark_dropped(rows, rows.index, f"its layer has {missing_column}")
    else:
        mark_dropped(rows, rows["name"] == "", "it has no name")
        is_too_long = rows["name"].str.len() > MAX_NAME_LENGTH
        mark_dropped(rows, is_too_long, f"its name is longer than {MAX_NAME_LENGTH} characters")
        _record_row_issues(rows, layer.row_errors, layer.row_repairs)
        rows["geometry"] = _build_geometries(rows, layer, column_mapping, crs)

    id_cells = get_cells("id")
    if layer.is_text_only:
        # A footnote or a totals row in the id column must not turn every id into a string.
        id_cells = id_cells.mask(rows["is_dropped"] & ~to_stripped_text(id_cells).str.isdigit())
    rows["id"] = parse_ids(id_cells, is_typed=not layer.is_text_only)
    rows["has_id_column"] = bool(column_mapping["id"])

    for role, (parse_cells, message) in _NUMERIC_ROLE_PARSERS.items():
        if not column_mapping[role]:
            rows[role] = pd.Series(index=rows.index, dtype="Int64")
            continue
        cells = get_cells(role)
        rows[role] = parse_cells(cells)
        unparsed = to_stripped_text(cells[rows[role].isna() & has_value(cells)])
        unparsed = unparsed[~unparsed.str.fullmatch(_PLACEHOLDER_NUMBER_PATTERN)]
        _mark_repaired(rows, unparsed.index, f"its {role} “" + unparsed.str[:40] + f"” {message}")
    return rows


def assign_unique_ids(rows: pd.DataFrame, feature_index: pd.Index) -> pd.Series:
    """Give each feature a unique id, replacing missing and duplicate ones.

    Parameters
    ----------
    rows
        A row table (see `normalize_layer`). Replacements are recorded in it as repairs.
    feature_index
        The index labels of the rows that become features.

    Returns
    -------
    Series
        Ids of the same type as the existing ones, indexed by `feature_index`. If no row has an
        id, they are the one-based row numbers.
    """
    ids = rows.loc[feature_index, "id"]
    if rows["id"].isna().all():
        return pd.Series(feature_index + 1, index=feature_index, dtype="int64")
    is_missing = ids.isna()
    is_duplicate = ids.duplicated() & ~is_missing
    has_id_column = rows.loc[feature_index, "has_id_column"]
    _mark_repaired(rows, feature_index[is_missing & has_id_column], "it had no id")
    duplicate_messages = "an earlier row has its id “" + ids[is_duplicate].astype(str) + "”"
    _mark_repaired(rows, feature_index[is_duplicate], duplicate_messages)
    needs_id = is_missing | is_duplicate
    if ids.dtype == "Int64":
        return ids.mask(needs_id, needs_id.cumsum() + rows["id"].max()).astype("int64")
    if not needs_id.any():
        return ids
    new_ids = (ids.fillna("row") + "_" + (feature_index + 1).astype(str))[needs_id]
    ids[needs_id] = deduplicate_names([*ids[~needs_id], *new_ids])[-len(new_ids) :]
    return ids


def mark_dropped(rows: pd.DataFrame, selector: Any, message: str | pd.Series) -> None:
    """Mark rows as unusable, in place. A row that is already dropped keeps its first message.

    Parameters
    ----------
    rows
        A row table (see `normalize_layer`).
    selector
        A boolean mask or index labels.
    message
        The reason, as one string or as a Series aligned with `rows`. It replaces any repairs.
    """
    index = _select_retained_rows(rows, selector)
    if len(index):
        rows.loc[index, "problem"] = message
        rows.loc[index, "is_dropped"] = True


def list_row_issues(rows: pd.DataFrame) -> pd.DataFrame:
    """List the rows that were dropped or repaired.

    Parameters
    ----------
    rows
        A row table (see `normalize_layer`).

    Returns
    -------
    DataFrame
        `row`, `name` (at most 100 characters), `problem` and `outcome`, which is "left out" or
        "repaired".
    """
    issues = rows[rows["problem"] != ""].reset_index(drop=True)
    outcomes = pd.Series(np.where(issues["is_dropped"], "left out", "repaired"), dtype=str)
    return issues[["row", "name", "problem"]].assign(
        name=issues["name"].str[:100], outcome=outcomes
    )


def format_issue_examples(issues: pd.DataFrame) -> str:
    """Format the first occurrence of each of the three most frequent problems.

    Parameters
    ----------
    issues
        A result of `list_row_issues`.

    Returns
    -------
    str
        For example "line 2: it has no name; line 7: it has no position".
    """
    frequent_problems = issues["problem"].value_counts().index[:_MAX_EXAMPLE_COUNT]
    first_rows = issues.drop_duplicates("problem").set_index("problem")["row"]
    return "; ".join(f"{first_rows[problem]}: {problem}" for problem in frequent_problems)


def _mark_repaired(rows: pd.DataFrame, selector: Any, message: str | pd.Series) -> None:
    """Append `message` to the problems of the selected rows that are not dropped."""
    problems = rows.loc[_select_retained_rows(rows, selector), "problem"]
    if len(problems):
        rows.loc[problems.index, "problem"] = (problems + "; " + message).str.removeprefix("; ")


def _select_retained_rows(rows: pd.DataFrame, selector: Any) -> pd.Index:
    """Return the index labels of the selected rows that are not dropped."""
    is_dropped = rows["is_dropped"].loc[selector]
    return is_dropped.index[~is_dropped]


def _record_row_issues(
    rows: pd.DataFrame, row_errors: Mapping[int, str], row_repairs: Mapping[int, str]
) -> None:
    """Drop the rows in `row_errors`, and mark those in `row_repairs` as repaired."""
    if row_errors:
        mark_dropped(rows, list(row_errors), pd.Series(row_errors, dtype=str))
    if row_repairs:
        _mark_repaired(rows, list(row_repairs), pd.Series(row_repairs, dtype=str))


def _build_geometries(
    rows: pd.DataFrame, layer: Layer, column_mapping: ColumnMapping, crs_override: CRS | None
) -> GeometryArray:
    """Return a valid geometry for each usable row, set `is_flat`, and drop the other rows."""
    geometries, crs = _read_source_geometries(rows, layer, column_mapping, crs_override)
    rows["is_flat"] = crs is FLAT_CRS
    if crs is not FLAT_CRS:
        is_origin = (np.abs(shapely.bounds(geometries)) < _ZERO_TOLERANCE).all(axis=1)
        mark_dropped(rows, is_origin, "its position is missing (0, 0)")
    geometries[rows["is_dropped"].to_numpy()] = None

    reprojected, is_out_of_range = reproject_to_wgs84(layer.name, geometries, crs)
    messages = [
        f"it is out of range, at x (longitude) {x:.10g} and y (latitude) {y:.10g}"
        for x, y in shapely.bounds(geometries[is_out_of_range])[:, :2]
    ]
    mark_dropped(rows, is_out_of_range, pd.Series(messages, rows.index[is_out_of_range], dtype=str))
    reprojected[is_out_of_range] = None

    repaired, row_repairs = repair_geometries(reprojected)
    _record_row_issues(rows, {}, row_repairs)
    has_no_position = shapely.is_missing(repaired) | shapely.is_empty(repaired)
    mark_dropped(rows, has_no_position, "it has no position")
    return repaired


def _read_source_geometries(
    rows: pd.DataFrame, layer: Layer, column_mapping: ColumnMapping, crs_override: CRS | None
) -> tuple[GeometryArray, CRS | None]:
    """Return the layer's geometries and their CRS. Mapped columns replace `layer.geometries`."""
    wkt_column, lon_column, lat_column = (column_mapping[role] for role in ("wkt", "lon", "lat"))
    geometries: GeometryArray = np.full(len(rows), None)
    declared_crs: CRS | str | None = crs_override
    if wkt_column:
        parsed = parse_geometries(layer.get_column(wkt_column))
        _record_row_issues(rows, parsed.row_errors, parsed.row_repairs)
        geometries = parsed.geometries
        declared_crs = crs_override or parsed.crs
    elif not lat_column and layer.geometries is not None:
        geometries = layer.geometries.copy()
        declared_crs = crs_override or layer.crs
    crs = parse_crs(declared_crs) if declared_crs else None

    if lon_column and lat_column:
        lon_cells, lat_cells = layer.get_column(lon_column), layer.get_column(lat_column)
        _validate_hemispheres(layer.name, lat_cells.head(_HEMISPHERE_SAMPLE_SIZE))
        is_xy = {normalize_header(lon_column), normalize_header(lat_column)} == {"x", "y"}
        may_be_flat = is_xy and crs is None and not wkt_column
        if may_be_flat and not _is_geographic(rows, lon_cells, lat_cells):
            crs = FLAT_CRS
        is_projected = crs is not None and not crs.is_geographic
        _fill_missing_points(rows, geometries, lon_cells, lat_cells, is_projected=is_projected)
    return geometries, crs


def _is_geographic(rows: pd.DataFrame, x_cells: pd.Series, y_cells: pd.Series) -> bool:
    """Return whether x and y are degrees, as in a GIS export, rather than a flat map."""
    lon = parse_coordinates(x_cells, is_projected=False)
    lat = parse_coordinates(y_cells, is_projected=False)
    if ((np.abs(lon) > 180) | (np.abs(lat) > 90)).mean() > _MAX_OUT_OF_RANGE_FRACTION:
        return False
    if any(to_stripped_text(cells).str.contains("°").any() for cells in (x_cells, y_cells)):
        return True
    matcher = GazetteerMatcher(rows)
    return matcher.is_conclusive(len(matcher.find_matches(lon, lat)))


def _parse_longitudes(rows: pd.DataFrame, cells: pd.Series, lat: FloatArray) -> FloatArray:
    """Parse longitudes, in which "O" is either east (Ost, oost) or west (ouest, oeste, ovest).

    If the column also has exactly one of "E" and "W", "O" is the other. Otherwise the gazetteer
    decides, and if it is inconclusive, the rows with "O" are dropped.
    """
    lon = parse_coordinates(cells, is_projected=False)
    if not (np.isnan(lon) & has_value(cells)).any():
        return lon
    texts = normalize_hemispheres(to_stripped_text(cells))
    lon_if_east = parse_coordinates(replace_hemisphere(texts, "O", "E"), is_projected=False)
    is_ambiguous = np.isnan(lon) & ~np.isnan(lon_if_east)
    if not is_ambiguous.any():
        return lon
    lon_if_west = np.where(is_ambiguous, -lon_if_east, lon)
    parsed_texts = texts[~np.isnan(lon)]
    has_east = parsed_texts.str.contains("^E|E$").any()
    has_west = parsed_texts.str.contains("^W|W$").any()
    if has_east != has_west:
        return lon_if_west if has_east else lon_if_east
    matcher = GazetteerMatcher(rows[is_ambiguous])
    east_count = len(matcher.find_matches(lon_if_east[is_ambiguous], lat[is_ambiguous]))
    west_count = len(matcher.find_matches(lon_if_west[is_ambiguous], lat[is_ambiguous]))
    if matcher.is_conclusive(east_count, west_count):
        return lon_if_east
    if matcher.is_conclusive(west_count, east_count):
        return lon_if_west
    mark_dropped(rows, is_ambiguous, AMBIGUOUS_HEMISPHERE_MESSAGE)
    return lon


def _validate_hemispheres(layer_name: str, lat_cells: pd.Series) -> None:
    """Raise `InputError` if more than half of the latitudes are marked as east or west."""
    texts = to_stripped_text(lat_cells)
    is_longitude = texts.str.contains(r"^[EWO] ?[0-9]|[0-9°º'′’\"″”] ?[EWO]$")
    if is_longitude.mean() > 0.5:
        raise InputError(
            f"Latitude and longitude seem to be swapped in {layer_name}, "
            f"which has a latitude of {texts[is_longitude].iloc[0][:40]}."
        )


def _fill_missing_points(
    rows: pd.DataFrame,
    geometries: GeometryArray,
    lon_cells: pd.Series,
    lat_cells: pd.Series,
    *,
    is_projected: bool,
) -> None:
    """Replace each missing geometry with its row's point, and drop invalid and totals rows."""
    is_missing = shapely.is_missing(geometries)
    y = parse_coordinates(lat_cells, is_projected=is_projected)
    if is_projected:
        x = parse_coordinates(lon_cells, is_projected=True)
    else:
        x = _parse_longitudes(rows, lon_cells, y)
    for axis_name, cells, values in [("longitude", lon_cells, x), ("latitude", lat_cells, y)]:
        messages = describe_invalid_coordinates(cells[is_missing], values[is_missing], axis_name)
        mark_dropped(rows, messages.index, messages)
    if len(rows) > 1 and _has_totals_row(rows["name"], x, y):
        mark_dropped(rows, rows.index[-1:], "it is the total of the rows above")
    can_fill = is_missing & ~np.isnan(x) & ~np.isnan(y)
    geometries[can_fill] = shapely.points(x[can_fill], y[can_fill])


def _has_totals_row(names: pd.Series, *axes: FloatArray) -> bool:
    """Return whether the last row is named like "Total" and its coordinates are the column sums.

    The name alone is not enough, because a filling station can be named "Total".
    """
    return bool(_TOTALS_LABEL_PATTERN.fullmatch(names.iloc[-1])) and all(
        math.isclose(axis[-1], sum(axis[:-1][~np.isnan(axis[:-1])].tolist()), rel_tol=1e-3)
        for axis in axes
    )
