"""Unwrap longitudes past 180° to keep a region contiguous, and split geometry there for export."""

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import ArrayLike

from toponymy.types import FloatArray, GeometryArray


def find_western_bound(lon: ArrayLike) -> float:
    """Choose the start of the 360° range in which a set of longitudes is contiguous.

    Parameters
    ----------
    lon
        Degrees in [-180, 180].

    Returns
    -------
    float
        The midpoint of the widest gap between the longitudes, if starting there at least halves
        their span; otherwise -180.
    """
    sorted_lon = np.unique(np.asarray(lon, float))
    gaps = np.diff(sorted_lon)
    if not len(gaps) or 360 - gaps.max() > np.ptp(sorted_lon) / 2:
        return -180.0
    return float(sorted_lon[gaps.argmax()] + gaps.max() / 2)


def unwrap_longitudes(lon: ArrayLike, western_bound: float) -> FloatArray:
    """Add 360° to each longitude that is west of `western_bound`.

    Parameters
    ----------
    lon
        Degrees in [-180, 180].
    western_bound
        Degrees, usually from `find_western_bound`.

    Returns
    -------
    FloatArray
        Longitudes in the 360° range that starts at `western_bound`.
    """
    lon = np.asarray(lon, float)
    return np.where(lon < western_bound, lon + 360, lon)


def unwrap_geometries(geometries: GeometryArray) -> GeometryArray:
    """Unwrap the longitudes of geometries so that they are contiguous across the antimeridian.

    Parameters
    ----------
    geometries
        In degrees, with longitudes in [-180, 180].

    Returns
    -------
    GeometryArray
        New geometries, whose longitudes may exceed 180°.
    """
    western_bound = find_western_bound(shapely.get_coordinates(geometries)[:, 0])
    return shapely.transform(
        geometries, lambda xy: np.c_[unwrap_longitudes(xy[:, 0], western_bound), xy[:, 1]]
    )


def split_at_antimeridian(features: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Split geometries at 180° (RFC 7946, 3.1.9): the inverse of `unwrap_geometries`.

    Parameters
    ----------
    features
        In degrees, with longitudes that may exceed 180° east or west.

    Returns
    -------
    GeoDataFrame
        With longitudes in [-180, 180]; `features` itself if none exceeds 180°.
    """
    geometries = features.geometry.to_numpy().copy()
    exceeds_range = (np.abs(shapely.bounds(geometries)[:, ::2]) > 180).any(axis=1)
    if not exceeds_range.any():
        return features
    unwrapped = geometries[exceeds_range]
    offset = 360 if shapely.total_bounds(unwrapped)[2] > 180 else -360
    inner_parts = shapely.intersection(unwrapped, shapely.box(-180, -90, 180, 90))
    outer_parts = shapely.intersection(unwrapped, shapely.box(offset - 180, -90, offset + 180, 90))
    wrapped_parts = shapely.transform(outer_parts, lambda xy: xy - [offset, 0])
    geometries[exceeds_range] = list(
        map(_drop_degenerate_parts, shapely.union(inner_parts, wrapped_parts))
    )
    return features.set_geometry(geometries, crs=features.crs)


def connect_points(starts: GeometryArray, ends: GeometryArray) -> GeometryArray:
    """Return the shorter line between each pair of points, split at 180° (RFC 7946, 3.1.9).

    Parameters
    ----------
    starts, ends
        Shapely points, in degrees.

    Returns
    -------
    GeometryArray
        A LineString from start to end, or a MultiLineString of two parts in that order.
    """
    lines = shapely.shortest_line(starts, ends)
    for index in np.flatnonzero(abs(shapely.get_x(starts) - shapely.get_x(ends)) > 180):
        (start_lon, start_lat), (end_lon, end_lat) = shapely.get_coordinates(lines[index])
        edge_lon = np.copysign(180, start_lon)
        if start_lon == edge_lon:
            lines[index] = shapely.LineString([(-edge_lon, start_lat), (end_lon, end_lat)])
        elif end_lon == -edge_lon:
            lines[index] = shapely.LineString([(start_lon, start_lat), (edge_lon, end_lat)])
        else:
            fraction = (edge_lon - start_lon) / (end_lon + 2 * edge_lon - start_lon)
            edge_lat = start_lat + fraction * (end_lat - start_lat)
            first_part = [(start_lon, start_lat), (edge_lon, edge_lat)]
            second_part = [(-edge_lon, edge_lat), (end_lon, end_lat)]
            lines[index] = shapely.MultiLineString([first_part, second_part])
    return lines


def _drop_degenerate_parts(geometry: shapely.Geometry) -> shapely.Geometry:
    """Remove the lower-dimensional parts that clipping leaves where an outline follows the cut."""
    if not isinstance(geometry, shapely.GeometryCollection):
        return geometry
    parts = shapely.get_parts(geometry)
    return shapely.union_all(
        parts[shapely.get_dimensions(parts) == shapely.get_dimensions(geometry)]
    )
