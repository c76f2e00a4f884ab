"""Read millions of named places into compact arrays, one chunk of the file at a time."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import shapely
from pandas.api.types import union_categoricals

from toponymy.errors import InputError
from toponymy.geo.features.chunking import iter_file_chunks, may_have_rows
from toponymy.geo.features.column_mapping import get_required_header_sets
from toponymy.geo.features.normalization import (
    format_issue_examples,
    list_row_issues,
    mark_dropped,
)
from toponymy.geo.features.point_reader import PointReadOptions, detect_unpopulated_rows
from toponymy.geo.features.reading import read_normalized_rows
from toponymy.geo.gazetteer import get_country_names
from toponymy.io.input_file import InputFile
from toponymy.io.limits import MAX_ROW_COUNT
from toponymy.names.alphabet import MAX_NAME_LENGTH
from toponymy.names.qualifiers import strip_qualifiers
from toponymy.training.large.config import MIN_LARGE_PLACE_COUNT

MAX_PLACE_COUNT = 20_000_000
_COUNTRY_HEADERS = ("countrycode", "isoa2", "iso2", "country")  # in order of preference
_MAX_ISSUES_PER_CHUNK = 100
_MAX_POPULATION = 2**31 - 1

logger = logging.getLogger(__name__)


def read_large_places(file: InputFile, options: PointReadOptions) -> pd.DataFrame:
    """Read the usable places of a file, and log how many rows were left out and why.

    Parameters
    ----------
    file
        In any format that `read_point_dataset` accepts; see `iter_file_chunks` for those that are
        streamed.
    options
        How to read `file`.

    Returns
    -------
    DataFrame
        `name` (Arrow strings without bracketed qualifiers), `lat` and `lon` (float32), `population`
        (int32, 0 if unknown), `country` (categorical ISO codes, missing if not stated) and, if the
        file has it, `split` (categorical).

    Raises
    ------
    InputError
        If the file is unreadable, is a flat map, or has no place or over `MAX_PLACE_COUNT`.
    """
    tables, issue_tables = [], []
    place_count = dropped_count = unpopulated_count = 0
    for rows, chunk_unpopulated_count in iter_place_rows(file, options):
        unpopulated_count += chunk_unpopulated_count
        dropped_count += int(rows["is_dropped"].sum())
        issue_tables.append(list_row_issues(rows[rows["is_dropped"]].head(_MAX_ISSUES_PER_CHUNK)))
        tables.append(_compact_rows(rows[~rows["is_dropped"]]))
        place_count += len(tables[-1])
        if place_count > MAX_PLACE_COUNT:
            raise InputError(f"{file.name} has more than the limit of {MAX_PLACE_COUNT:,} places.")

    examples = f" ({format_issue_examples(pd.concat(issue_tables))})" if dropped_count else ""
    if not place_count:
        hint = "; add --all-kinds to use features other than populated places"
        raise InputError(
            f"{file.name} has no usable row{examples}{hint if unpopulated_count else ''}."
        )
    file.log_notices()
    if unpopulated_count:
        logger.warning(
            "Only populated places are used, which leaves out %s features.",
            f"{unpopulated_count:,}",
        )
    if dropped_count:
        logger.warning("Rows left out: %s%s.", f"{dropped_count:,}", examples)
    categorical_columns = tables[0].select_dtypes("category").columns
    places = pd.concat(
        [table.drop(columns=categorical_columns) for table in tables], ignore_index=True
    )
    for column in categorical_columns:
        places[column] = union_categoricals([table[column] for table in tables])
    return places


def needs_large_atlas(file: InputFile, options: PointReadOptions) -> bool:
    """Test whether a file is too large for the regional trainer, reading no more than necessary.

    Parameters
    ----------
    file, options
        See `read_large_places`.

    Returns
    -------
    bool
        True if it has `MIN_LARGE_PLACE_COUNT` places, or over `MAX_ROW_COUNT` rows. False if
        `iter_place_rows` rejects it, so that the regional trainer reads it or reports the error.
    """
    place_count = row_count = 0
    with suppress(InputError):
        if not may_have_rows(file, MIN_LARGE_PLACE_COUNT):
            return False
        for rows, unpopulated_count in iter_place_rows(file, options):
            place_count += int((~rows["is_dropped"]).sum())
            row_count += len(rows) + unpopulated_count
            if place_count >= MIN_LARGE_PLACE_COUNT or row_count > MAX_ROW_COUNT:
                return True
    return False


def iter_place_rows(
    file: InputFile, options: PointReadOptions
) -> Iterator[tuple[pd.DataFrame, int]]:
    """Parse and validate a file chunk by chunk.

    Parameters
    ----------
    file, options
        See `read_large_places`.

    Yields
    ------
    rows
        A row table (see `normalize_layer`) of a chunk's places. The label of a dropped row is its
        position in `file`.
    unpopulated_count
        The number of other features in the chunk, which `rows` omits.

    Raises
    ------
    InputError
        If the file is unreadable or is a flat map.
    """
    crs = options.resolve_crs()
    column_overrides = {"id": None, "start": None, "end": None, **options.columns}
    chunks = iter_file_chunks(file, get_required_header_sets(column_overrides))
    for chunk_file, row_offset in chunks:
        rows, _, column_mapping = read_normalized_rows(
            chunk_file, column_overrides, crs, extra_headers=["split", *_COUNTRY_HEADERS]
        )
        if rows["is_flat"].any():
            raise InputError(
                f"A large atlas needs places on Earth, but {file.name} was read as a flat map; "
                "give the --crs of its x and y."
            )
        if not row_offset:
            for notice in chunk_file.notices:
                file.add_notice(notice)
        row_count = len(rows)
        if not options.all_kinds:
            rows = rows[~detect_unpopulated_rows(rows, column_mapping, is_chunk=True)]
        _clean_names(rows)
        if row_offset and rows["is_dropped"].any():
            rows.loc[rows["is_dropped"], "row"] = [
                _shift_row_label(label, row_offset) for label in rows["row"][rows["is_dropped"]]
            ]
        yield rows, row_count - len(rows)


def _clean_names(rows: pd.DataFrame) -> None:
    """Remove bracketed qualifiers, and drop the rows whose name cannot be scored, in place."""
    has_bracket = rows["name"].str.contains("[(\\[{<（［｛＜【〔〈《「『]")
    if has_bracket.any():
        rows.loc[has_bracket, "name"] = rows["name"][has_bracket].map(strip_qualifiers)
    names = rows["name"]
    mark_dropped(rows, names.str.contains("\ufffd"), "its name has bytes that could not be decoded")
    mark_dropped(rows, ~names.str.contains(r"\pL"), "its name has no letters")
    is_too_long = names.str.len() > MAX_NAME_LENGTH
    mark_dropped(rows, is_too_long, f"its name is longer than {MAX_NAME_LENGTH} characters")


def _shift_row_label(label: str, row_offset: int) -> str:
    return re.sub(r"\d+$", lambda match: str(int(match[0]) + row_offset), label)


def _compact_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Convert usable rows to the columns of `read_large_places`."""
    points = rows["geometry"].to_numpy(copy=True)
    is_not_point = shapely.get_type_id(points) != shapely.GeometryType.POINT
    points[is_not_point] = shapely.point_on_surface(points[is_not_point])
    lon, lat = shapely.get_coordinates(points).astype(np.float32).T
    table = pd.DataFrame({"name": rows["name"], "lat": lat, "lon": lon})
    table["population"] = rows["population"].fillna(0).clip(upper=_MAX_POPULATION).astype(np.int32)
    header = next((header for header in _COUNTRY_HEADERS if header in rows), None)
    labels = rows[header] if header else pd.Series("", rows.index, dtype=str)
    codes = labels.str.lower().astype("category").map(_get_country_codes_by_label())
    table["country"] = pd.Categorical(codes.astype(object), sorted(get_country_names()))
    if "split" in rows:
        table["split"] = rows["split"].str.lower().astype("category")
    return table


@cache
def _get_country_codes_by_label() -> dict[str, str]:
    """Return each ISO alpha-2 code by its own lowercase form and by the lowercase country name."""
    return {
        label.lower(): code for code, name in get_country_names().items() for label in (code, name)
    }
