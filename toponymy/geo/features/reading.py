"""Read named features from a file, or validate those in a GeoDataFrame."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
from pyproj import CRS

from toponymy.errors import InputError
from toponymy.geo.features.column_mapping import (
    COLUMN_ROLES,
    ColumnMapping,
    describe_missing_column,
    get_required_header_sets,
    infer_column_mapping,
)
from toponymy.geo.features.coordinate_validation import validate_axis_order
from toponymy.geo.features.crs import FLAT_CRS, WGS84, CrsError, parse_crs
from toponymy.geo.features.deduplication import merge_duplicate_features
from toponymy.geo.features.formats import read_layers
from toponymy.geo.features.layer import Layer, create_row_labels
from toponymy.geo.features.normalization import (
    AMBIGUOUS_HEMISPHERE_MESSAGE,
    assign_unique_ids,
    format_issue_examples,
    list_row_issues,
    normalize_layer,
)
from toponymy.geo.features.value_parsers import parse_ids, to_stripped_text
from toponymy.geo.planar_transform import fit_planar_transform
from toponymy.io.input_file import InputFile
from toponymy.io.table import build_column_names, format_quoted_list, normalize_header

_logger = logging.getLogger(__name__)
_FEATURE_COLUMNS = ["id", "name", "category", "geometry", "start", "end", "population"]
_FRAME_SOURCE_NAME = "the table of features"  # replaces the file name in messages


class ColumnsError(InputError):
    """The name column, the position columns or a requested column is missing.

    Attributes
    ----------
    available
        The columns that the file has.
    """

    def __init__(self, message: str, available_columns: list[str] | None = None) -> None:
        super().__init__(message)
        self.available = available_columns or []


@dataclass(frozen=True)
class ReadResult:
    """The features of a file, with a report on how they were read.

    Attributes
    ----------
    features
        In EPSG:4326: `id`, `name`, `category`, `geometry`, and, NA where unknown, the years
        `start` and `end` and the `population`. A flat map keeps its x and y, in `FLAT_CRS`.
    problems
        `row`, `name`, `problem` and `outcome` of each row that was "repaired" or "left out".
    available_columns
        The columns that the file has.
    column_mapping
        The column that was used for each of `COLUMN_ROLES`, or None.
    notices
        Sentences about the file as a whole, such as its detected encoding.
    is_y_down
        Whether the format is known to have a y axis that points down, as Azgaar's exports do.
    """

    features: gpd.GeoDataFrame
    problems: pd.DataFrame
    available_columns: list[str]
    column_mapping: ColumnMapping
    notices: list[str] = field(default_factory=list)
    is_y_down: bool = False


def read_features(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str | None] | None = None,
    crs: str | None = None,
    encoding: str | None = None,
) -> gpd.GeoDataFrame:
    """Read the features of a file on disk, and log its notices and row problems as warnings.

    Parameters
    ----------
    path, columns, crs, encoding
        See `read_path`.

    Returns
    -------
    GeoDataFrame
        See `ReadResult.features`.

    Raises
    ------
    InputError
        See `read_path`.
    """
    result = read_path(path, columns=columns, crs=crs, encoding=encoding)
    for notice in result.notices:
        _logger.warning("%s", notice)
    _log_row_issues(Path(path).name, result.problems, "read_path(path)")
    return result.features


def read_path(
    path: str | PathLike[str],
    *,
    columns: Mapping[str, str | None] | None = None,
    crs: str | None = None,
    encoding: str | None = None,
) -> ReadResult:
    """Read the features of a file on disk, with the problems of its rows.

    Parameters
    ----------
    path
        A file in a supported format, optionally gzipped or zipped.
    columns
        Column name by role, such as `{"name": "Ort"}`. The roles are `name`, `category`, `id`,
        `lat`, `lon`, `wkt`, `start`, `end` and `population`. None disables a role, and omitted
        roles are inferred from the headers.
    crs
        Such as "EPSG:2056", or "flat" for a flat map. It overrides the CRS that the file declares.
    encoding
        Overrides the detected character encoding.

    Returns
    -------
    ReadResult
        With at least one feature. Segments and duplicates are merged.

    Raises
    ------
    ColumnsError
        If there is no name or position column, or `columns` names a missing one.
    CrsError
        If coordinates are projected and there is no CRS, or the CRS is unknown.
    InputError
        If the file is unreadable or corrupt, exceeds a limit or has no usable row.
    """
    file = InputFile.from_source(Path(path)).with_encoding(encoding)
    return read_feature_file(file, columns=columns, crs=crs)


def read_feature_file(
    file: InputFile, *, columns: Mapping[str, str | None] | None = None, crs: str | None = None
) -> ReadResult:
    """Read the features of an `InputFile`, such as an upload.

    Parameters
    ----------
    file
        In a format of `formats.SUPPORTED_SUFFIXES`.
    columns, crs
        See `read_path`.

    Returns
    -------
    ReadResult
        With at least one feature. Segments and duplicates are merged.

    Raises
    ------
    InputError
        See `read_path`.
    """
    crs_override = parse_crs(str(crs)) if crs else None
    rows, available_columns, column_mapping = read_normalized_rows(file, columns, crs_override)
    notices = list_notices(file, rows, crs_override)
    is_y_down = bool(rows["is_y_down"].any())
    if rows["is_flat"].any():
        rows = _merge_flat_map(file, rows)
    else:
        rows = merge_duplicate_features(file, rows)
    feature_ids = assign_unique_ids(rows, rows.index[~rows["is_dropped"] & ~rows["is_merged"]])
    features = _create_feature_frame(rows, feature_ids)
    problems = list_row_issues(rows)
    if features.empty:
        raise InputError(f"{file.name} has no usable row ({format_issue_examples(problems)}).")
    return ReadResult(features, problems, available_columns, column_mapping, notices, is_y_down)


def read_normalized_rows(
    file: InputFile,
    columns: Mapping[str, str | None] | None,
    crs: CRS | None,
    *,
    extra_headers: Collection[str] = (),
) -> tuple[pd.DataFrame, list[str], ColumnMapping]:
    """Read all layers of a file into one row table, without merging or removing rows.

    Parameters
    ----------
    file
        In a format of `formats.SUPPORTED_SUFFIXES`.
    columns
        See `read_path`.
    crs
        Overrides the declared CRS. With None, columns named x and y are a flat map, unless the
        gazetteer has the named places at those degrees.
    extra_headers
        Normalized headers of further columns to include as text, where a layer has them.

    Returns
    -------
    rows
        The columns of `normalize_layer`, any of `extra_headers`, and two flags of the source:
        `may_have_duplicates` (one feature can have several ids) and `has_complete_lines` (lines
        are not split into segments).
    available_columns
        The columns of all layers.
    column_mapping
        For each role, the column that the first layer with that role uses.

    Raises
    ------
    InputError
        See `read_path`. A file whose rows are all unusable is not an error here.
    """
    column_overrides = dict(columns or {})
    layers = list(read_layers(file, get_required_header_sets(column_overrides)))
    if not layers:
        raise InputError(" ".join([f"{file.name} holds no features.", *file.notices]))
    available_columns = list(dict.fromkeys(column for layer in layers for column in layer.columns))
    _validate_column_overrides(file.name, column_overrides, available_columns)
    layer_mappings = [
        infer_column_mapping(layer, column_overrides, is_only_layer=len(layers) == 1)
        for layer in layers
    ]
    _validate_required_columns(file.name, layers, layer_mappings, available_columns)

    tables = []
    for layer, layer_mapping in zip(layers, layer_mappings, strict=True):
        table = normalize_layer(layer, layer_mapping, crs)
        for column in reversed(layer.columns):  # the first column with a header takes precedence
            if normalize_header(column) in extra_headers:
                table[normalize_header(column)] = to_stripped_text(layer.get_column(column))
        if len(layers) > 1:
            table["row"] = f"{layer.name}, " + table["row"]
        tables.append(table.assign(**_detect_source_flags(layer)))
    if any(table["id"].dtype != "Int64" for table in tables):
        tables = [table.astype({"id": str}) for table in tables]
    rows = pd.concat(tables, ignore_index=True)
    _validate_positions(file.name, rows)
    column_mapping = {
        role: next((mapping[role] for mapping in layer_mappings if mapping[role]), None)
        for role in COLUMN_ROLES
    }
    return rows, available_columns, column_mapping


def list_notices(file: InputFile, rows: pd.DataFrame, crs: CRS | None) -> list[str]:
    """List the notices of a file, followed by those about its coordinates.

    The latter depend on the options, so they are not stored in `file`, which may be read again.

    Parameters
    ----------
    file, crs
        The arguments that were passed to `read_normalized_rows`.
    rows
        The rows that it returned.

    Returns
    -------
    list of str
        Complete sentences for display.
    """
    notices = list(file.notices)
    # A layer that specifies the direction of y is known to be flat, and needs no notice.
    if crs is None and (rows["is_flat"] & ~rows["is_y_down"]).any():
        notices.append(
            "x and y were read as a flat map; if they are on Earth, give their CRS "
            "(EPSG:4326 for degrees)."
        )
    if ambiguous_count := (rows["problem"] == AMBIGUOUS_HEMISPHERE_MESSAGE).sum():
        notices.append(
            "“O” in a longitude is east in German and west in French; write E or W. "
            f"Rows left out for this: {ambiguous_count:,}."
        )
    return notices


def normalize_features(frame: gpd.GeoDataFrame) -> ReadResult:
    """Convert a GeoDataFrame to the form of `ReadResult.features`, without merging rows.

    Parameters
    ----------
    frame
        With a name column; it is not modified. If it has no id column and its index is unique,
        the index supplies the ids.

    Returns
    -------
    ReadResult
        Its `features` may be empty.

    Raises
    ------
    InputError
        If `frame` has no geometry or names, repeats an id, has swapped axes, or is projected with
        no CRS.
    """
    if not isinstance(frame, gpd.GeoDataFrame) or frame.active_geometry_name not in frame:
        raise InputError(
            "features must be a GeoDataFrame with an active geometry column, as read_features "
            f"returns; got {type(frame).__name__}."
        )
    table = pd.DataFrame(frame.drop(columns=frame.active_geometry_name)).reset_index(drop=True)
    available_columns = build_column_names(list(map(str, table.columns)), table.shape[1])
    table.columns = available_columns
    index = frame.index.to_flat_index()
    layer = Layer(
        name=_FRAME_SOURCE_NAME,
        columns=available_columns,
        get_column=table.__getitem__,
        row_labels=create_row_labels("row", index),
        geometries=frame.geometry.to_numpy(),
        crs=frame.crs,
    )
    column_mapping = infer_column_mapping(layer, {})
    _validate_required_columns(
        _FRAME_SOURCE_NAME.capitalize(), [layer], [column_mapping], available_columns
    )
    rows = normalize_layer(layer, column_mapping, None)
    _validate_positions(_FRAME_SOURCE_NAME, rows)
    if not column_mapping["id"] and index.is_unique:
        rows["id"] = parse_ids(pd.Series(index), is_typed=True)
    ids = rows["id"].dropna()
    duplicate_ids = ids[ids.duplicated()]
    if len(duplicate_ids):
        raise InputError(
            f"Each feature needs its own id, but “{duplicate_ids.iloc[0]}” is repeated."
        )
    feature_ids = assign_unique_ids(rows, rows.index[~rows["is_dropped"]])
    features = _create_feature_frame(rows, feature_ids)
    return ReadResult(features, list_row_issues(rows), available_columns, column_mapping)


def validate_features(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Normalize a GeoDataFrame, and log one warning if rows were dropped or repaired.

    Parameters
    ----------
    frame
        See `normalize_features`.

    Returns
    -------
    GeoDataFrame
        See `ReadResult.features`.

    Raises
    ------
    InputError
        See `normalize_features`.
    """
    result = normalize_features(frame)
    _log_row_issues(_FRAME_SOURCE_NAME, result.problems, "normalize_features(features)")
    return result.features


def _validate_column_overrides(
    file_name: str, column_overrides: Mapping[str, str | None], available_columns: list[str]
) -> None:
    """Raise `InputError` for an unknown role, and `ColumnsError` for a missing column."""
    available_headers = set(map(normalize_header, available_columns))
    for role, column in column_overrides.items():
        if role not in COLUMN_ROLES:
            raise InputError(
                f"“{role}” is not a column's role; give one of {', '.join(COLUMN_ROLES)}."
            )
        if column and normalize_header(column) not in available_headers:
            raise ColumnsError(
                f"{file_name} has no column “{column}”, "
                f"only {format_quoted_list(available_columns)}.",
                available_columns,
            )


def _validate_required_columns(
    source_name: str,
    layers: list[Layer],
    column_mappings: list[ColumnMapping],
    available_columns: list[str],
) -> None:
    """Raise `ColumnsError` unless at least one layer has both names and positions."""
    missing_columns = list(map(describe_missing_column, layers, column_mappings, strict=True))
    if not all(missing_columns):
        return
    if any(re.fullmatch(r"-?\d+[.,]\d+", column) for column in available_columns):
        raise ColumnsError(
            f"{source_name} seems to have no header row; add one.", available_columns
        )
    hint = f"; choose among {format_quoted_list(available_columns)}" if available_columns else ""
    raise ColumnsError(f"{source_name} has {missing_columns[0]}{hint}.", available_columns)


def _validate_positions(source_name: str, rows: pd.DataFrame) -> None:
    """Raise `InputError` for swapped axes, and `CrsError` for flat and geographic rows together."""
    rows = rows.loc[~rows["is_dropped"], ["name", "category", "population", "geometry", "is_flat"]]
    if not rows["is_flat"].any():
        west, south, east, north = shapely.bounds(rows["geometry"].to_numpy()).T
        validate_axis_order(source_name, rows, (west + east) / 2, (south + north) / 2)
    elif not rows["is_flat"].all():
        raise CrsError(
            f"{source_name} has layers on Earth beside a table of x and y with no CRS; "
            "give the CRS, or read them separately."
        )


def _merge_flat_map(file: InputFile, rows: pd.DataFrame) -> pd.DataFrame:
    """Merge duplicates in degrees, keeping the exact x and y of each unchanged geometry."""
    geometries = rows["geometry"].to_numpy(copy=True)
    plane = fit_planar_transform(geometries)
    geometries_in_degrees = shapely.transform(geometries, plane.to_degrees)
    merged_rows = merge_duplicate_features(file, rows.assign(geometry=geometries_in_degrees.copy()))
    merged_geometries = merged_rows["geometry"].to_numpy()
    is_changed = ~shapely.equals_exact(merged_geometries, geometries_in_degrees)
    geometries[is_changed] = shapely.transform(merged_geometries[is_changed], plane.from_degrees)
    return merged_rows.assign(geometry=geometries)


def _detect_source_flags(layer: Layer) -> dict[str, bool]:
    """Return the deduplication flags of a layer, by the headers of OSM, GeoNames and GNIS."""
    headers = set(map(normalize_header, layer.columns))
    return {
        "may_have_duplicates": bool(headers & {"osmid", "osmtag", "geonameid"}),
        "has_complete_lines": "primlatdec" in headers,
    }


def _create_feature_frame(rows: pd.DataFrame, feature_ids: pd.Series) -> gpd.GeoDataFrame:
    """Create `ReadResult.features` from the rows in the index of `feature_ids`."""
    table = rows.loc[feature_ids.index, _FEATURE_COLUMNS].assign(id=feature_ids)
    crs = FLAT_CRS if rows.loc[feature_ids.index, "is_flat"].any() else WGS84
    return gpd.GeoDataFrame(table.reset_index(drop=True), geometry="geometry", crs=crs)


def _log_row_issues(source_name: str, issues: pd.DataFrame, call_expression: str) -> None:
    """Log one warning that counts `issues` and names the call in this module that lists them."""
    if issues.empty:
        return
    dropped_count = (issues["outcome"] == "left out").sum()
    _logger.warning(
        "Rows of %s: %s (%s). To list all, use %s.%s.problems.",
        source_name,
        f"{dropped_count:,} left out and {len(issues) - dropped_count:,} repaired",
        format_issue_examples(issues),
        __name__,
        call_expression,
    )
