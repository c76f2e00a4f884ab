"""Parse geometries from untrusted WKT or WKB, and repair invalid ones."""

import re
import struct
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from toponymy.io.limits import MAX_GEOMETRY_DEPTH
from toponymy.types import GeometryArray

UNREADABLE_GEOMETRY_MESSAGE = "its geometry cannot be read"
_UNCLOSED_RING_MESSAGE = "a ring of its outline was not closed"
_MIXED_DIMENSIONS_MESSAGE = (
    "its geometry mixed points, lines or areas, and the largest kind is kept"
)
_SRID_PATTERN = re.compile(r"\s*SRID=(\d+);", re.IGNORECASE)
_HEX_WKB_PATTERN = re.compile(r"0[01](?:[0-9A-Fa-f]{2})+")
_CONTAINER_TYPE_PATTERN = re.compile("COLLECTION|CURVE|SURFACE", re.IGNORECASE)

_WKB_POINT, _WKB_LINESTRING, _WKB_POLYGON = 1, 2, 3
_WKB_COLLECTION_TYPES = range(4, 8)  # MultiPoint to GeometryCollection
_WKB_COLLECTION_HEADER_BYTES = 9  # byte order, type and member count
_WKB_UINT32_BY_BYTE_ORDER = (struct.Struct(">I"), struct.Struct("<I"))
# Extended WKB sets these bits of the type. ISO WKB adds 1000 (Z), 2000 (M) or 3000 (ZM) to it.
_EWKB_Z_FLAG, _EWKB_M_FLAG, _EWKB_SRID_FLAG = 1 << 31, 1 << 30, 1 << 29


class ParsedGeometries(NamedTuple):
    """The result of `parse_geometries`.

    Attributes
    ----------
    geometries
        One per cell; None for a blank or unreadable cell.
    row_errors, row_repairs
        Messages by cell index, as in `Layer`.
    crs
        The SRID of extended WKT or WKB as "EPSG:2056", or None. Conflicting SRIDs are joined
        with " and ", which `parse_crs` rejects.
    """

    geometries: GeometryArray
    row_errors: dict[int, str]
    row_repairs: dict[int, str]
    crs: str | None


def parse_geometries(cells: Iterable[Any]) -> ParsedGeometries:
    """Parse a column of geometries, closing any unclosed rings.

    Parameters
    ----------
    cells
        WKT, WKB or hexadecimal WKB, each optionally extended with an SRID, or Shapely geometries.

    Returns
    -------
    ParsedGeometries
        A blank cell is not an error. Curves and collections nested deeper than
        `MAX_GEOMETRY_DEPTH` are.
    """
    values = pd.Series(list(cells), dtype=object).to_numpy()
    wkt_values, wkb_values, geometries = (np.full(len(values), None) for _ in range(3))
    is_encoded = np.zeros(len(values), bool)
    srids = set()
    for index, value in enumerate(values):
        if isinstance(value, str):
            value = value.strip()
            if _HEX_WKB_PATTERN.fullmatch(value):
                value = bytes.fromhex(value)
        if isinstance(value, shapely.Geometry):
            geometries[index] = value
        elif isinstance(value, bytes) and value:
            is_encoded[index] = True
            if _is_within_nesting_limit(value):
                wkb_values[index] = value
        elif isinstance(value, str) and value:
            is_encoded[index] = True
            if len(_CONTAINER_TYPE_PATTERN.findall(value)) <= MAX_GEOMETRY_DEPTH:
                if srid_match := _SRID_PATTERN.match(value):
                    srids.add(srid_match[1])
                    value = value[srid_match.end() :]
                wkt_values[index] = value.encode("ascii", "replace").decode()

    needs_repair = np.zeros(len(values), bool)
    for decoder, sources in [(shapely.from_wkt, wkt_values), (shapely.from_wkb, wkb_values)]:
        has_source = sources.astype(bool)
        geometries[has_source] = _decode_geometries(decoder, sources[has_source], "ignore")
        has_failed = has_source & shapely.is_missing(geometries)
        geometries[has_failed] = _decode_geometries(decoder, sources[has_failed], "fix")
        needs_repair |= has_failed
    srids |= {str(srid) for srid in np.unique(shapely.get_srid(geometries)) if srid > 0}
    is_missing = shapely.is_missing(geometries)
    unreadable_indices = np.flatnonzero(is_encoded & is_missing).tolist()
    repaired_indices = np.flatnonzero(needs_repair & ~is_missing).tolist()
    return ParsedGeometries(
        geometries,
        dict.fromkeys(unreadable_indices, UNREADABLE_GEOMETRY_MESSAGE),
        dict.fromkeys(repaired_indices, _UNCLOSED_RING_MESSAGE),
        " and ".join(f"EPSG:{srid}" for srid in sorted(srids)) or None,
    )


def repair_geometries(geometries: GeometryArray) -> tuple[GeometryArray, dict[int, str]]:
    """Make geometries valid and two-dimensional, and reduce collections to a single type.

    Parameters
    ----------
    geometries
        May contain None. The array is not modified.

    Returns
    -------
    geometries
        Without Z and M. A collection keeps only its parts of the highest dimension.
    row_repairs
        By index, a message for each geometry that was invalid or lost parts.
    """
    geometries = geometries.copy()
    has_extra_ordinates = shapely.has_z(geometries) | shapely.has_m(geometries)
    geometries[has_extra_ordinates] = shapely.force_2d(geometries[has_extra_ordinates])

    is_invalid = ~shapely.is_valid(geometries) & ~shapely.is_missing(geometries)
    reasons = shapely.is_valid_reason(geometries[is_invalid])  # such as "Self-intersection[1 2]"
    row_repairs = {
        int(index): f"its geometry was invalid ({reason.partition('[')[0].lower()})"
        for index, reason in zip(np.flatnonzero(is_invalid), reasons, strict=True)
    }
    geometries[is_invalid] = shapely.make_valid(geometries[is_invalid], method="structure")

    is_collection = shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION
    for index in np.flatnonzero(is_collection & ~shapely.is_empty(geometries)):
        parts = shapely.get_parts(shapely.union_all(geometries[index]))
        dimensions = shapely.get_dimensions(parts)
        geometries[index] = shapely.union_all(parts[dimensions == dimensions.max()])
        if dimensions.min() < dimensions.max():
            row_repairs[int(index)] = _MIXED_DIMENSIONS_MESSAGE
    return geometries, row_repairs


def _decode_geometries(
    decoder: Callable[..., GeometryArray], sources: GeometryArray, on_invalid: str
) -> GeometryArray:
    """Apply `shapely.from_wkt` or `shapely.from_wkb`, returning None for each curved geometry."""
    try:
        with np.errstate(all="ignore"):
            return decoder(sources, on_invalid=on_invalid)
    except NotImplementedError:
        # One curve fails the whole array, so bisect to isolate it.
        if len(sources) == 1:
            return np.full(1, None)
        halves = np.array_split(sources, 2)
        return np.concatenate([_decode_geometries(decoder, half, on_invalid) for half in halves])


def _is_within_nesting_limit(wkb: bytes) -> bool:
    """Return whether WKB is safe for GEOS, whose parser overflows the stack on deep nesting."""
    if len(wkb) <= _WKB_COLLECTION_HEADER_BYTES * MAX_GEOMETRY_DEPTH:
        return True
    offset = 0
    remaining_counts = [1]  # a stack with the number of unread members of each open collection
    try:
        while remaining_counts and len(remaining_counts) <= MAX_GEOMETRY_DEPTH:
            if not remaining_counts[-1]:
                remaining_counts.pop()
                continue
            remaining_counts[-1] -= 1
            unpack_uint32 = _WKB_UINT32_BY_BYTE_ORDER[wkb[offset]].unpack_from
            (type_code,) = unpack_uint32(wkb, offset + 1)
            iso_variant, geometry_type = divmod(type_code & 0xFFFF, 1000)
            vertex_bytes = 16
            if iso_variant in (1, 3) or type_code & _EWKB_Z_FLAG:
                vertex_bytes += 8
            if iso_variant in (2, 3) or type_code & _EWKB_M_FLAG:
                vertex_bytes += 8
            offset += 9 if type_code & _EWKB_SRID_FLAG else 5
            if geometry_type == _WKB_POINT:
                offset += vertex_bytes
                continue
            (element_count,) = unpack_uint32(wkb, offset)
            offset += 4
            if geometry_type == _WKB_LINESTRING:
                offset += vertex_bytes * element_count
            elif geometry_type == _WKB_POLYGON:
                for _ in range(element_count):
                    offset += 4 + vertex_bytes * unpack_uint32(wkb, offset)[0]
            elif geometry_type in _WKB_COLLECTION_TYPES:
                remaining_counts.append(element_count)
            else:
                return False
    except IndexError, struct.error:
        return False
    return not remaining_counts
