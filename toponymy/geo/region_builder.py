"""Build the `Region` of an atlas from a shipped region, a file of polygons or an H3 grid."""

from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from toponymy.errors import InputError
from toponymy.geo.antimeridian import find_western_bound, unwrap_geometries, unwrap_longitudes
from toponymy.geo.features.crs import FLAT_CRS, CrsError, parse_crs
from toponymy.geo.features.point_reader import PointDataset
from toponymy.geo.features.reading import read_normalized_rows
from toponymy.geo.h3_grid import create_grid_around_places, detect_position_outliers
from toponymy.geo.planar_transform import PlanarTransform
from toponymy.geo.region import BOUNDARY_TOLERANCE_KM, Region, RegionMetadata
from toponymy.io.input_file import InputFile
from toponymy.paths import REGIONS_DIRECTORY, list_shipped_regions

H3_CELL_UNITS = "cells"
MAX_TOWN_COUNT = 2000  # in addition to the most populous town of each unit
MAX_UNIT_COUNT = 10_000

_DEFAULT_REGION_ID = "switzerland"
_MIN_CONTAINED_FRACTION = 0.9  # of the places, for the default region to be selected
_CONTAINMENT_SAMPLE_SIZE = 2000
_MAX_TITLE_LENGTH = 100
_MAX_TOWN_NAME_LENGTH = 60
_MAX_FLAT_UNIT_DEGREES = 60  # the places of a flat map lie within about 2° of the origin
_UNIT_ATTRIBUTE_HEADERS = ("province", "country")


def build_region(
    point_dataset: PointDataset,
    units: str | InputFile | Region | None,
    *,
    title: str = "",
    crs: str | None = None,
) -> Region:
    """Build the region on which to train an atlas of some places.

    Parameters
    ----------
    point_dataset
        The places. They also supply the towns, unless the region is a shipped one.
    units
        `H3_CELL_UNITS` for a grid around the places, a `region` for `load_region`, or the region of
        a country view. None selects Switzerland's municipalities if at least 90% of the places are
        there, and otherwise a grid.
    title
        Replaces the region's title, unless it is blank. Truncated to 100 characters.
    crs
        See `load_region`.

    Returns
    -------
    Region
        With `point_dataset.plane` as its transform.

    Raises
    ------
    InputError
        If `units` cannot be loaded or has only one unit, or the places are too few for a grid.
    """
    places, plane = point_dataset.table, point_dataset.plane
    if units is None:
        fits_default = not plane and _contains_most_places(load_region(_DEFAULT_REGION_ID), places)
        units = _DEFAULT_REGION_ID if fits_default else H3_CELL_UNITS
    if units == H3_CELL_UNITS:
        western_bound = find_western_bound(places["lon"])
        places = places.assign(lon=unwrap_longitudes(places["lon"], western_bound))
        metadata = RegionMetadata(point_dataset.file_name.partition(".")[0], "cell", plane=plane)
        cells = create_grid_around_places(places[~detect_position_outliers(places)])
        region = Region.from_units(metadata, cells)
    elif isinstance(units, Region):
        region = units
        _validate_country_region(region, plane)
    else:
        region = load_region(units, plane=plane, crs=crs)

    is_shipped = isinstance(units, str) and units.lower() in list_shipped_regions()
    if not is_shipped and not isinstance(units, Region):
        towns = _select_towns(region, places)
        if len(towns):
            region = replace(region, towns=towns)
    title = normalize_title(title) or region.about.title
    return replace(region, about=replace(region.about, title=title))


def normalize_title(title: str) -> str:
    """Clean up a title that a user gave to a region.

    Parameters
    ----------
    title
        Any text.

    Returns
    -------
    str
        At most 100 characters, with single spaces. It is empty if `title` is blank.
    """
    return " ".join(title.split())[:_MAX_TITLE_LENGTH]


def load_region(
    region: str | InputFile, *, plane: PlanarTransform | None = None, crs: str | None = None
) -> Region:
    """Load a shipped region, or create one from a file of named polygons.

    Parameters
    ----------
    region
        The id of a shipped region in any case, a file of 2 to `MAX_UNIT_COUNT` polygons, or the
        path of such a file. For a path, the file's notices are logged.
    plane
        The transform of the flat map whose x and y the polygons use.
    crs
        Used only if the polygons are projected and the file declares no usable CRS.

    Returns
    -------
    Region
        For a file, it is titled after the file name and has placeholder towns. For the world, the
        units are the provinces from which those of its atlas were split.

    Raises
    ------
    InputError
        If `region` is unknown, a polygon is unusable, or `plane` is given with a shipped region.
    """
    if isinstance(region, InputFile):
        file = region
    elif region.lower() in list_shipped_regions():
        if plane:
            raise InputError(f"A flat map cannot be drawn on {region}; give the places' CRS.")
        return Region.load(REGIONS_DIRECTORY / region.lower())
    elif Path(region).is_file():
        file = InputFile.from_source(Path(region))
    else:
        raise InputError(
            f"There is no region called “{region}”; give {', '.join(list_shipped_regions())}, "
            "cells or a file of polygons."
        )
    units = _read_units(file, plane=plane, crs=crs)
    if isinstance(region, str):
        file.log_notices()  # the caller has no InputFile from which to read them
    return Region.from_units(RegionMetadata(file.name.partition(".")[0], plane=plane), units)


def _validate_country_region(region: Region, plane: PlanarTransform | None) -> None:
    """Raise `InputError` unless an atlas of places with the transform `plane` can use `region`."""
    title = region.about.title
    if plane:
        raise InputError(f"A flat map cannot be drawn on {title}; give the places' CRS.")
    if len(region.units) < 2:
        raise InputError(
            f"The map of {title} has a single {region.about.unit}, and an atlas needs at least "
            "two; use cells or a file of polygons."
        )


def _contains_most_places(region: Region, places: pd.DataFrame) -> bool:
    """Test on a sample whether `_MIN_CONTAINED_FRACTION` of `places` are in a European region."""
    sample = places.iloc[:: 1 + len(places) // _CONTAINMENT_SAMPLE_SIZE]
    # Clipping keeps the points away from the antipode, where the projection is undefined.
    lat, lon = sample["lat"].clip(0, 80), sample["lon"].clip(-60, 60)
    _, distances_km = region.find_nearest_units(lat, lon)
    return bool((distances_km <= BOUNDARY_TOLERANCE_KM).mean() >= _MIN_CONTAINED_FRACTION)


def _select_towns(region: Region, places: pd.DataFrame) -> pd.DataFrame:
    """Select the most populous place of each unit, and the next `MAX_TOWN_COUNT` overall."""
    places = places.sort_values("population", ascending=False, kind="stable", ignore_index=True)
    places = places[np.isfinite(region.project_points(places["lat"], places["lon"])).all(axis=1)]
    unit_indices, distances_km = region.find_nearest_units(places["lat"], places["lon"])
    towns = places[["name", "lat", "lon", "population"]].assign(unit=unit_indices)
    towns = towns[distances_km <= BOUNDARY_TOLERANCE_KM]
    towns = towns[towns["name"].str.len() <= _MAX_TOWN_NAME_LENGTH]
    towns = towns.drop_duplicates(["name", "unit"])
    is_additional = towns["unit"].duplicated()
    return towns[~is_additional | (is_additional.cumsum() <= MAX_TOWN_COUNT)].reset_index(drop=True)


def _read_units(
    file: InputFile, *, plane: PlanarTransform | None, crs: str | None
) -> gpd.GeoDataFrame:
    """Read polygons as a valid coverage in degrees, with `name`, `province` and `country`."""
    try:
        rows, _, _ = read_normalized_rows(
            file, None, FLAT_CRS if plane else None, extra_headers=_UNIT_ATTRIBUTE_HEADERS
        )
    except CrsError:
        if not crs:
            raise
        rows, _, _ = read_normalized_rows(
            file, None, parse_crs(crs), extra_headers=_UNIT_ATTRIBUTE_HEADERS
        )
    _validate_unit_rows(file.name, rows)

    polygons = rows["geometry"].to_numpy()
    if plane:
        polygons = shapely.transform(polygons, plane.to_degrees)
        if abs(shapely.total_bounds(polygons)).max() > _MAX_FLAT_UNIT_DEGREES:
            raise InputError(
                f"The polygons of {file.name} do not use the same x and y as the places."
            )
    else:
        polygons = unwrap_geometries(polygons)
    polygons = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
    polygons = shapely.coverage_clean(polygons)
    units = rows.reindex(columns=["name", *_UNIT_ATTRIBUTE_HEADERS]).astype(str).fillna("")
    is_empty = shapely.is_empty(polygons)
    if is_empty.any():
        name = units["name"][is_empty].iloc[0]
        raise InputError(f"“{name}” in {file.name} has no area outside the other polygons.")
    # Units are selected by name, so duplicate names are numbered.
    occurrence = units.groupby("name").cumcount() + 1
    units["name"] += (" (" + occurrence.astype(str) + ")").where(occurrence > 1, "")
    return gpd.GeoDataFrame(units, geometry=polygons, crs=4326)


def _validate_unit_rows(file_name: str, rows: pd.DataFrame) -> None:
    """Raise `InputError` unless `rows` are 2 to `MAX_UNIT_COUNT` polygons, with none dropped."""
    if rows["is_dropped"].any():
        row_label, problem = rows.loc[rows["is_dropped"], ["row", "problem"]].iloc[0]
        raise InputError(f"In {file_name}, {row_label} cannot be a map unit because {problem}.")
    is_not_polygon = shapely.get_dimensions(rows["geometry"].to_numpy()) != 2
    if is_not_polygon.any():
        name = rows["name"][is_not_polygon].iloc[0]
        raise InputError(
            f"Every feature of {file_name} must be a polygon, but “{name[:60]}” is not."
        )
    if not 2 <= len(rows) <= MAX_UNIT_COUNT:
        count_text = "1 polygon" if len(rows) == 1 else f"{len(rows):,} polygons"
        raise InputError(f"{file_name} has {count_text}, and needs 2 to {MAX_UNIT_COUNT:,}.")
