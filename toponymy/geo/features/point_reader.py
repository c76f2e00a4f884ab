"""Read the named points on which an atlas is trained or evaluated, from any feature file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import shapely
from pyproj import CRS

from toponymy.errors import InputError
from toponymy.geo.features.categories import CATEGORIES_BY_GROUP, is_possibly_inhabited
from toponymy.geo.features.column_mapping import ColumnMapping
from toponymy.geo.features.crs import FLAT_CRS, parse_crs
from toponymy.geo.features.deduplication import merge_duplicate_features
from toponymy.geo.features.normalization import format_issue_examples, list_row_issues
from toponymy.geo.features.reading import list_notices, read_normalized_rows
from toponymy.geo.planar_transform import PlanarTransform
from toponymy.io.input_file import InputFile
from toponymy.io.table import normalize_header

_POPULATED_CATEGORIES = [
    category for category in CATEGORIES_BY_GROUP["settlement"] if category != "locality"
]
# Gazetteers classify every row, so an unrecognized class is not a settlement. In a user's own
# table it may be one: "burgh", "Weiler".
_GAZETTEER_CATEGORY_HEADERS = {"featurecode", "featureclass", "osmtag", "fclass", "objektart"}


@dataclass(frozen=True)
class PointReadOptions:
    """Options that override or supplement what a file declares.

    Attributes
    ----------
    columns
        Column name for any of the roles `name`, `lat`, `lon`, `wkt`, `category` and `population`.
        None disables a role.
    crs
        A definition for `parse_crs`, such as "EPSG:2056".
    flat
        The coordinates are x and y on a flat map. This is the default for columns named x and y,
        unless there is a `crs` or the gazetteer has the named places at those degrees.
    y_down
        y increases southward, as in the pixel coordinates of an image. Implies `flat`.
    all_kinds
        Keep features of every category, instead of only populated places.
    """

    columns: Mapping[str, str | None] = field(default_factory=dict)
    crs: str | None = None
    flat: bool = False
    y_down: bool = False
    all_kinds: bool = False

    def to_cli_arguments(self) -> list[str]:
        """Return the equivalent arguments of `toponymy train` and `toponymy evaluate`."""
        arguments = [f"--column={role}={column or ''}" for role, column in self.columns.items()]
        if self.crs:
            arguments += ["--crs", self.crs]
        flags = {"--flat": self.flat, "--y-down": self.y_down, "--all-kinds": self.all_kinds}
        return arguments + [flag for flag, is_set in flags.items() if is_set]

    def resolve_crs(self) -> CRS | None:
        """Return the CRS that these options specify, or None to use the file's own.

        Raises
        ------
        InputError
            If `crs` is unusable, or is combined with `flat` or `y_down`.
        """
        is_flat = self.flat or self.y_down
        if self.crs and is_flat:
            raise InputError(
                f"A flat map has no CRS, but “{self.crs[:60]}” was given; give one or the other."
            )
        if self.crs:
            return parse_crs(self.crs)
        return FLAT_CRS if is_flat else None


@dataclass(frozen=True, eq=False)
class PointDataset:
    """The named points of a file, with a report on how they were read.

    Attributes
    ----------
    file_name
        Name of the file, without its directory.
    table
        `name`, `lat`, `lon`, `population` (0 if unknown) and, if the file has it, `split`. The
        index is the line number as a string, or the row label of a format without lines.
    plane
        The transform that converted a flat map's x and y to `lon` and `lat`, or None on Earth.
    problems
        `row`, `name`, `problem` and `outcome` of each row that is unusable.
    notices
        Sentences about the file as a whole, including how many rows were dropped.
    available_columns, column_mapping
        As in `ReadResult`.
    """

    file_name: str
    table: pd.DataFrame
    plane: PlanarTransform | None
    problems: pd.DataFrame
    notices: list[str]
    available_columns: list[str]
    column_mapping: ColumnMapping


def read_point_dataset(
    file: InputFile | Path,
    options: PointReadOptions | None = None,
    *,
    plane: PlanarTransform | None = None,
) -> PointDataset:
    """Read the features of a file as named points.

    Parameters
    ----------
    file
        In any format that `read_feature_file` accepts. A line or polygon becomes a point on it.
    options
        By default, columns and CRS are inferred, and only populated places are kept.
    plane
        The transform to use if the file is a flat map. By default, one is fitted to the points.

    Returns
    -------
    PointDataset
        With at least one point.

    Raises
    ------
    InputError
        If `options` conflict, the file cannot be read (see `read_path`), or too few rows are
        usable.
    """
    options = options or PointReadOptions()
    file = InputFile.from_source(file)
    crs = options.resolve_crs()
    column_overrides = {"start": None, "end": None, **options.columns}  # years are not needed
    rows, available_columns, column_mapping = read_normalized_rows(
        file, column_overrides, crs, extra_headers=["split", "namentyp"]
    )
    notices = list_notices(file, rows, crs)
    is_flat = bool(rows["is_flat"].any())
    is_y_down = options.y_down or bool(rows["is_y_down"].any())
    if not options.all_kinds:
        is_unpopulated = detect_unpopulated_rows(rows, column_mapping)
        if unpopulated_count := is_unpopulated.sum():
            rows = rows[~is_unpopulated]
            notices.append(
                f"Only populated places are used, which leaves out {unpopulated_count:,} features."
            )
    if "namentyp" in rows:  # swissNAMES3D also lists exonyms, such as "Genf" for "Genève"
        rows = rows[rows["namentyp"].str.lower() != "exonym"]

    problems = list_row_issues(rows[rows["is_dropped"]])
    if rows["may_have_duplicates"].any() and not is_flat:
        rows = merge_duplicate_features(file, rows)
    rows = rows[~rows["is_dropped"]]
    if rows.empty:
        raise InputError(f"{file.name} has no usable row ({format_issue_examples(problems)}).")
    if len(problems):
        examples = format_issue_examples(problems)
        if is_flat and not plane and len(rows) == 1:  # a scale cannot be fitted to one point
            raise InputError(f"{file.name} has only one usable row ({examples}).")
        notices.append(f"Rows left out: {len(problems):,} ({examples}).")

    xy = shapely.get_coordinates(shapely.point_on_surface(rows["geometry"].to_numpy()))
    if is_flat:
        plane = plane or PlanarTransform.from_points(xy, y_down=is_y_down)
        lon, lat = plane.to_degrees(xy).T
    else:
        plane = None
        lon, lat = xy.T
    table = pd.DataFrame({"name": rows["name"], "lat": lat, "lon": lon})
    table["population"] = rows["population"].fillna(0).astype(int)
    if "split" in rows:
        table["split"] = rows["split"].str.lower()
    table.index = pd.Index(rows["row"].str.removeprefix("line ").to_numpy())
    return PointDataset(
        file.name, table, plane, problems, notices, available_columns, column_mapping
    )


def detect_unpopulated_rows(
    rows: pd.DataFrame, column_mapping: ColumnMapping, *, is_chunk: bool = False
) -> pd.Series[bool]:
    """Find the rows that are not populated places.

    Parameters
    ----------
    rows, column_mapping
        Results of `read_normalized_rows`.
    is_chunk
        Whether `rows` are only part of a file, so that a gazetteer's rows may all be unpopulated.

    Returns
    -------
    Series
        True for each such row. All False if the file has no category column or no populated place.
    """
    is_populated = rows["category"].isin(_POPULATED_CATEGORIES)
    category_header = normalize_header(column_mapping["category"] or "")
    if category_header in _GAZETTEER_CATEGORY_HEADERS and (is_chunk or is_populated.any()):
        return ~is_populated
    if not column_mapping["category"] or not is_populated.any():
        return pd.Series(False, rows.index)
    # An explicit category overrides the last word of the name: a castle may be "Raven Peak".
    source_categories = rows["source_category"]
    is_inhabited = source_categories.map(
        {category: is_possibly_inhabited(category) for category in source_categories.unique()}
    )
    is_unclassified = rows["category"].isin(["other", "locality", "township"])
    is_inhabited = is_inhabited.astype(bool).where(source_categories != "", is_unclassified)
    return ~is_populated & ~is_inhabited
