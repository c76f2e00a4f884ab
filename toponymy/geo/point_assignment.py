"""Assign millions of points to the units of a global region, without a geometry per point."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.distance import EARTH_RADIUS_KM, compute_unit_vectors
from toponymy.types import FloatArray, GeometryArray, IntArray

# The generalized map omits small islands, so a real place can be this far from every unit.
MAX_OFFSHORE_KM = 500
_BOUNDARY_STEP_DEGREES = 0.05


def assign_points_to_units(
    units: gpd.GeoDataFrame, lon: FloatArray, lat: FloatArray, countries: pd.Categorical
) -> IntArray:
    """Find the unit that contains each point, or else the nearest one, within the point's country.

    Parameters
    ----------
    units
        Polygons in EPSG:4326, with an ISO code in `country`.
    lon, lat
        Degrees, each of shape (n,).
    countries
        The ISO code of each point. If it is missing or has no unit, all units are candidates.

    Returns
    -------
    IntArray
        Shape (n,), int32. `OUTSIDE_UNIT_INDEX` if no candidate is within `MAX_OFFSHORE_KM`.
    """
    polygons = units.geometry.to_numpy()
    units_by_country = units.groupby("country").indices
    country_codes = countries.set_categories(list(units_by_country)).codes
    # Missing countries have code -1, and so form the first group.
    candidate_groups = [np.arange(len(units)), *units_by_country.values()]
    order = np.argsort(country_codes, kind="stable")
    group_sizes = np.bincount(country_codes.astype(np.int16) + 1, minlength=len(candidate_groups))
    row_groups = np.split(order, np.cumsum(group_sizes)[:-1])
    unit_indices = np.empty(len(lon), np.int32)
    for candidates, rows in zip(candidate_groups, row_groups, strict=True):
        if len(rows):
            indices = find_containing_polygons(polygons[candidates], lon[rows], lat[rows])
            is_outside = indices == OUTSIDE_UNIT_INDEX
            if is_outside.any():
                indices[is_outside] = _find_nearest_polygons(
                    polygons[candidates], lon[rows[is_outside]], lat[rows[is_outside]]
                )
            unit_indices[rows] = np.append(candidates, OUTSIDE_UNIT_INDEX)[indices]
    return unit_indices


def find_containing_polygons(polygons: GeometryArray, x: FloatArray, y: FloatArray) -> IntArray:
    """Find the polygon that contains each point.

    Parameters
    ----------
    polygons
        Polygons or multipolygons that do not overlap.
    x, y
        Coordinates in the CRS of `polygons`, each of shape (n,).

    Returns
    -------
    IntArray
        Shape (n,): an index into `polygons`, or `OUTSIDE_UNIT_INDEX`.
    """
    order = np.argsort(x, kind="stable")
    sorted_x, sorted_y = x[order], y[order]
    parts, polygon_indices = shapely.get_parts(polygons, return_index=True)
    shapely.prepare(parts)
    west, south, east, north = shapely.bounds(parts).astype(x.dtype).T
    starts, stops = sorted_x.searchsorted(west), sorted_x.searchsorted(east, side="right")
    indices = np.full(len(x), OUTSIDE_UNIT_INDEX, np.int32)
    for i in np.flatnonzero(starts < stops):
        strip_y = sorted_y[starts[i] : stops[i]]
        rows = starts[i] + np.flatnonzero((south[i] <= strip_y) & (strip_y <= north[i]))
        rows = rows[indices[order[rows]] == OUTSIDE_UNIT_INDEX]
        is_inside = shapely.intersects_xy(parts[i], sorted_x[rows], sorted_y[rows])
        indices[order[rows[is_inside]]] = polygon_indices[i]
    return indices


def _find_nearest_polygons(polygons: GeometryArray, lon: FloatArray, lat: FloatArray) -> IntArray:
    """Return the polygon with the nearest boundary point on the sphere, within the maximum."""
    vertices, polygon_indices = shapely.get_coordinates(
        shapely.segmentize(shapely.boundary(polygons), _BOUNDARY_STEP_DEGREES), return_index=True
    )
    _, vertex_indices = KDTree(compute_unit_vectors(*vertices.T).T).query(
        compute_unit_vectors(lon, lat).T, distance_upper_bound=MAX_OFFSHORE_KM / EARTH_RADIUS_KM
    )
    # The tree returns the number of vertices for a point that has none within the bound.
    return np.asarray(np.append(polygon_indices, OUTSIDE_UNIT_INDEX)[vertex_indices])
