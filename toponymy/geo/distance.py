"""Distances, destinations and Cartesian coordinates on a spherical Earth."""

import math
from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import ArrayLike

from toponymy.types import BoolArray, FloatArray, GeometryArray

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)


def compute_unit_vectors(lon: ArrayLike, lat: ArrayLike) -> FloatArray:
    """Convert longitudes and latitudes to Cartesian coordinates on the unit sphere.

    Parameters
    ----------
    lon, lat
        Coordinates in degrees, each of shape (n,). They are converted to float64.

    Returns
    -------
    FloatArray
        C-contiguous array of shape (3, n) whose rows are x, y and z.
    """
    lon_radians, lat_radians = (
        np.radians(np.asarray(lon, float)),
        np.radians(np.asarray(lat, float)),
    )
    cos_lat = np.cos(lat_radians)
    return np.array(
        [cos_lat * np.cos(lon_radians), cos_lat * np.sin(lon_radians), np.sin(lat_radians)]
    )


def compute_haversine_km(
    lat: ArrayLike, lon: ArrayLike, to_lat: ArrayLike, to_lon: ArrayLike
) -> FloatArray:
    """Compute great-circle distances with the haversine formula.

    Parameters
    ----------
    lat, lon
        Start points in degrees.
    to_lat, to_lon
        End points in degrees. All four arguments broadcast against each other.

    Returns
    -------
    FloatArray
        Distances in kilometers, with the broadcast shape.
    """
    lat, lon, to_lat, to_lon = (
        np.radians(np.asarray(degrees)) for degrees in (lat, lon, to_lat, to_lon)
    )
    lon_term = np.cos(lat) * np.cos(to_lat) * np.sin((to_lon - lon) / 2) ** 2
    haversine = np.sin((to_lat - lat) / 2) ** 2 + lon_term
    distance_km: FloatArray = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    return distance_km


def compute_destination(
    lat: float, lon: float, bearing_degrees: float, distance_km: float
) -> tuple[float, float]:
    """Compute the end point of a great-circle arc.

    Parameters
    ----------
    lat, lon
        Start point in degrees.
    bearing_degrees
        Initial bearing, clockwise from north.
    distance_km
        Length of the arc.

    Returns
    -------
    tuple of float
        Latitude and longitude in degrees. The longitude is in [-180, 180).
    """
    start_lat = math.radians(lat)
    bearing = math.radians(bearing_degrees)
    arc = distance_km / EARTH_RADIUS_KM
    sin_start_lat, cos_start_lat = math.sin(start_lat), math.cos(start_lat)
    sin_end_lat = sin_start_lat * math.cos(arc) + cos_start_lat * math.sin(arc) * math.cos(bearing)
    lon_offset = math.atan2(
        math.sin(bearing) * math.sin(arc) * cos_start_lat,
        math.cos(arc) - sin_start_lat * sin_end_lat,
    )
    end_lat = math.degrees(math.asin(max(-1, min(1, sin_end_lat))))
    return end_lat, (lon + math.degrees(lon_offset) + 180) % 360 - 180


def compute_geometry_distances_km(
    geometries: GeometryArray,
    other_geometries: GeometryArray,
    to_degrees: Callable[[FloatArray], FloatArray] = np.asarray,
) -> tuple[FloatArray, BoolArray]:
    """Compute the great-circle distance between the nearest points of each pair of geometries.

    Parameters
    ----------
    geometries, other_geometries
        Arrays of shape (n,), compared element by element. The nearest points are chosen in
        the plane of their coordinates.
    to_degrees
        Converts an (m, 2) array of those coordinates to longitude and latitude.

    Returns
    -------
    distances_km
        Shape (n,); 0 where the pair intersects.
    intersects
        Shape (n,); True where the pair intersects.
    """
    distances_km = np.zeros(len(geometries))
    intersects = shapely.intersects(geometries, other_geometries)
    endpoints = shapely.get_coordinates(
        shapely.shortest_line(geometries[~intersects], other_geometries[~intersects])
    )
    lon, lat = to_degrees(endpoints).T
    distances_km[~intersects] = compute_haversine_km(lat[::2], lon[::2], lat[1::2], lon[1::2])
    return distances_km, intersects
