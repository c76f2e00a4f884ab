"""Parse an untrusted coordinate reference system (CRS), and reproject geometries to WGS 84."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from toponymy.errors import InputError
from toponymy.io.table import replace_lone_surrogates
from toponymy.types import BoolArray, GeometryArray

WGS84 = CRS(4326)
FLAT_CRS = CRS('LOCAL_CS["flat",UNIT["unit",1]]')  # the x and y of a non-geographic map

_FLAT_WKT_PATTERN = re.compile(r'(?:LOCAL_CS|ENGCRS)\["flat"')  # `FLAT_CRS` as GDAL writes it
_MAX_CRS_LENGTH = 50_000
_AUTHORITY_CODE_PATTERN = re.compile(
    r"(?:(?:\+init=|urn:(?:x-)?ogc:def:crs:|https?://www\.opengis\.net/def/crs/)?"
    r"(?P<authority>[a-z_]+)(?:[:/][\d.]*)?[:/ ] ?)?(?P<code>\w+)",
    re.IGNORECASE,
)
_FULL_DEFINITION_PATTERN = re.compile(r"\w+\s*[\[(]|\{|\+?\w+=")  # WKT, PROJJSON or PROJ string
# All the ways in which PROJ accepts a file name. "@null", which Web Mercator uses, is not a file.
_FILE_REFERENCE_PATTERN = re.compile(
    r"(?:init|grids?|file|model)\s*=(?!@null[\s\"]|@null$)|PARAMETERFILE|PROJ4_GRIDS|pipeline",
    re.IGNORECASE,
)
_CHUNK_COUNT = 8  # the bounds check copies the coordinates of one chunk at a time
_BOUNDS_TOLERANCE_DEGREES = 1e-6  # world maps exceed 180° by rounding error


class CrsError(InputError):
    """Coordinates are projected and no CRS is declared, or the declared one cannot be used."""


def parse_crs(definition: CRS | str) -> CRS:
    """Parse a CRS without letting PROJ open a file or guess from a similar name.

    Parameters
    ----------
    definition
        An authority code such as "EPSG:2056" or "2056", WKT, PROJJSON, a PROJ string, "flat", or
        a `CRS` object, which is trusted.

    Returns
    -------
    CRS
        A geographic or projected CRS, or the `FLAT_CRS` object itself for a flat map.

    Raises
    ------
    CrsError
        If `definition` is unknown, is neither geographic nor projected, or refers to a file.
    """
    if isinstance(definition, CRS):
        return FLAT_CRS if definition.is_engineering else definition
    text = replace_lone_surrogates(definition).strip()
    if text.upper().replace(" ", "") in ("WGS84", "CRS84"):
        return WGS84
    if text.lower() == "flat" or _FLAT_WKT_PATTERN.match(text):
        return FLAT_CRS
    excerpt = " ".join(text[:60].split())
    unknown_message = f"“{excerpt}” is not a known CRS; give a code such as EPSG:2056."
    file_reference_message = (
        f"The CRS “{excerpt}” refers to another file, which is not read; "
        "give a code such as EPSG:2056."
    )
    try:
        if match := _AUTHORITY_CODE_PATTERN.fullmatch(text):
            crs = CRS.from_authority((match["authority"] or "EPSG").upper(), match["code"])
        else:
            if not _is_full_definition(text):
                raise CrsError(unknown_message)
            if _FILE_REFERENCE_PATTERN.search(text):
                raise CrsError(file_reference_message)
            crs = CRS(text)
            if _FILE_REFERENCE_PATTERN.search(crs.to_wkt()):
                raise CrsError(file_reference_message)
    except (ProjError, UnicodeError, RecursionError, json.JSONDecodeError) as error:
        raise CrsError(unknown_message) from error
    if not (crs.is_geographic or crs.is_projected):
        raise CrsError(unknown_message)
    return crs


def reproject_to_wgs84(
    source_name: str, geometries: GeometryArray, crs: CRS | None
) -> tuple[GeometryArray, BoolArray]:
    """Reproject geometries to EPSG:4326, and detect those that are out of range.

    Parameters
    ----------
    source_name
        Name of the file or layer, for error messages.
    geometries
        May contain None.
    crs
        Their CRS. None is treated as EPSG:4326, and `FLAT_CRS` is not reprojected.

    Returns
    -------
    geometries
        The input array itself if no reprojection is needed.
    is_out_of_range
        True for a geometry with a vertex beyond ±180° or ±90°, or an infinite one on a flat map.

    Raises
    ------
    CrsError
        If `crs` cannot be transformed, or the magnitude of the coordinates contradicts it.
    InputError
        If latitude and longitude appear to be swapped.
    """
    if crs is FLAT_CRS:
        return geometries, np.isinf(shapely.bounds(geometries)).any(axis=1)
    is_present = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
    if crs is None or crs.is_geographic:
        _validate_geographic_bounds(source_name, geometries[is_present], crs)
    if crs is not None and not crs.equals(WGS84, ignore_axis_order=True):
        try:
            transform = Transformer.from_crs(crs, WGS84, always_xy=True).transform
        except ProjError as error:
            raise CrsError(
                f"The CRS of {source_name} cannot be converted to degrees on Earth."
            ) from error
        if (
            crs.is_projected
            and is_present.any()
            and np.abs(shapely.total_bounds(geometries)).max() <= 180
        ):
            _validate_projected_origin(source_name, crs, transform)
        geometries = shapely.transform(
            geometries, lambda xy: np.column_stack(transform(*xy.T.tolist()))
        )
    chunks = np.array_split(geometries, _CHUNK_COUNT)
    return geometries, np.concatenate([_detect_out_of_bounds(chunk) for chunk in chunks])


def _is_full_definition(text: str) -> bool:
    """Return whether `text` has the form of WKT, PROJJSON or a PROJ string."""
    # PROJ would match other text to the most similar name, such as "foo" to Amersfoort.
    if len(text) > _MAX_CRS_LENGTH or not _FULL_DEFINITION_PATTERN.match(text):
        return False
    # pyproj converts such JSON to a PROJ string, which would bypass `_FILE_REFERENCE_PATTERN`.
    return not (text.startswith("{") and json.loads(text).keys() & {"proj", "init"})


def _detect_out_of_bounds(geometries: GeometryArray) -> BoolArray:
    """Return True for each geometry with a vertex that is NaN or beyond ±180° or ±90°."""
    vertices, geometry_indices = shapely.get_coordinates(geometries, return_index=True)
    max_degrees = [180 + _BOUNDS_TOLERANCE_DEGREES, 90 + _BOUNDS_TOLERANCE_DEGREES]
    is_in_bounds = (np.abs(vertices) <= max_degrees).all(axis=1)
    return np.bincount(geometry_indices[~is_in_bounds], minlength=len(geometries)) > 0


def _validate_projected_origin(source_name: str, crs: CRS, transform: Callable[..., Any]) -> None:
    """Raise `CrsError` unless the origin of `crs` is in its area of use.

    If it is not, coordinates within ±180 are degrees that were declared as meters.
    """
    if area := crs.area_of_use:
        lon, lat = transform(0, 0)
        if not (area.west <= lon <= area.east and area.south <= lat <= area.north):
            raise CrsError(
                f"The coordinates of {source_name} look like degrees, but its CRS is projected; "
                "give EPSG:4326 instead."
            )


def _validate_geographic_bounds(
    source_name: str, geometries: GeometryArray, crs: CRS | None
) -> None:
    """Reject a layer in degrees if many rows are projected or swapped; a few are row errors."""
    bounds = shapely.bounds(geometries)
    bounds = bounds[np.isfinite(bounds).all(axis=1)]
    max_abs_x = np.abs(bounds[:, ::2]).max(axis=1)
    max_abs_y = np.abs(bounds[:, 1::2]).max(axis=1)
    is_projected = np.maximum(max_abs_x, max_abs_y) > 360
    if is_projected.sum() > len(bounds) / 2:
        conflict = "declares no CRS" if crs is None else "its CRS is in degrees"
        x, y = bounds[is_projected][0, :2]
        raise CrsError(
            f"{source_name} has projected coordinates, such as {x:.0f}, {y:.0f}, but {conflict}; "
            "give its CRS as a code such as EPSG:2056."
        )
    is_swapped = (
        (max_abs_y > 90 + _BOUNDS_TOLERANCE_DEGREES) & (max_abs_y <= 180) & (max_abs_x <= 90)
    )
    # Tolerate 5% of the rows, one row among several, or as many as are provably not swapped.
    tolerated_count = max(len(bounds) / 20, min(1, len(bounds) - 1), (max_abs_x > 90).sum())
    if is_swapped.sum() > tolerated_count:
        raise InputError(
            f"Latitude and longitude seem to be swapped in {source_name}, "
            f"which has a latitude of {bounds[is_swapped][0, 1]:g}."
        )
