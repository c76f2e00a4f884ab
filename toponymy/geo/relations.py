"""Classify the spatial relation of a geometry to a subject polygon (Shingleton and Basiri, 2024).

Geometries must be valid, in degrees of longitude and latitude, and split at the antimeridian as in
GeoJSON. Topology is tested in degrees; areas, lengths and distances are measured on the globe.
"""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np
import shapely
from pyproj import Geod
from shapely.geometry.base import BaseGeometry

from toponymy.types import FloatArray

OVERLAP_THRESHOLD = 0.8  # a geometry counts as inside another above this fraction of its size
MAX_ADJACENT_DISTANCE_METERS = 1000.0

_WGS84_GEOD = Geod(ellps="WGS84")
_MIN_METERS_PER_DEGREE = 110_000  # of latitude; a degree of longitude is this times cos(latitude)
_MAX_SEGMENT_DEGREES = 0.05  # edges this short stay straight in every projection used here


class SpatialRelation(StrEnum):
    """The relation of a geometry to the subject, in order of precedence."""

    TARGET = "target"
    PARENT = "parent"
    ADJACENT = "adjacent"
    CROSSING = "crossing"
    CHILD = "child"
    INCIDENTAL = "incidental"


def classify_best_relation(
    subject: BaseGeometry, geometries: Iterable[BaseGeometry]
) -> SpatialRelation:
    """Classify a name that may refer to any of several geometries.

    Parameters
    ----------
    subject
        A polygon or multipolygon.
    geometries
        The geometries of all places with that name.

    Returns
    -------
    SpatialRelation
        The relation with the highest precedence, or `INCIDENTAL` if `geometries` is empty.
    """
    relations = {classify_relation(subject, geometry) for geometry in geometries}
    return min(relations, key=list(SpatialRelation).index, default=SpatialRelation.INCIDENTAL)


def classify_relation(subject: BaseGeometry, other: BaseGeometry) -> SpatialRelation:
    """Classify the relation of one geometry to the subject.

    Parameters
    ----------
    subject
        A polygon or multipolygon.
    other
        A point, line or polygon, or a multipart geometry of one of these.

    Returns
    -------
    SpatialRelation
        `CROSSING` for a line that intersects the subject's boundary only at points. With "inside"
        defined by `OVERLAP_THRESHOLD`: `TARGET` if each is inside the other, `PARENT` if `subject`
        is inside `other`, and `CHILD` if `other` is inside `subject`. Otherwise `ADJACENT` within
        `MAX_ADJACENT_DISTANCE_METERS`, and `INCIDENTAL` beyond it.
    """
    if other.intersects(subject):
        dimension = shapely.get_dimensions(other)
        if dimension == 1 and _intersects_only_at_points(other, subject.boundary):
            return SpatialRelation.CROSSING
        intersection = subject if other.covers(subject) else subject & other
        overlap = _measure_geometry(intersection, dimension)
        is_other_inside = overlap > OVERLAP_THRESHOLD * _measure_geometry(other, dimension)
        if dimension == 2 and overlap > OVERLAP_THRESHOLD * _measure_geometry(subject, 2):
            return SpatialRelation.TARGET if is_other_inside else SpatialRelation.PARENT
        # A line along the boundary is covered by the subject, but has no length in its interior.
        if is_other_inside and not other.touches(subject):
            return SpatialRelation.CHILD
    if is_within_distance(subject, other, MAX_ADJACENT_DISTANCE_METERS):
        return SpatialRelation.ADJACENT
    return SpatialRelation.INCIDENTAL


def is_within_distance(subject: BaseGeometry, other: BaseGeometry, distance_meters: float) -> bool:
    """Test whether two geometries come close to each other on the WGS 84 ellipsoid.

    Parameters
    ----------
    subject, other
        Geometries of any type.
    distance_meters
        The threshold. It must be short, because the nearest points are located in a projection.

    Returns
    -------
    bool
        True if the geometries intersect or their distance is less than `distance_meters`.
    """
    if other.intersects(subject):
        return True
    clipped_other = _clip_to_neighborhood(subject, other, distance_meters)
    if clipped_other.is_empty:
        return False
    clipped_subject = _clip_to_neighborhood(clipped_other, subject, distance_meters)
    if clipped_subject.is_empty:
        return False
    # Locate the nearest points in a local projection, then measure the geodesic between them.
    center_lon, center_lat = shapely.get_coordinates(clipped_subject)[0]
    shortest_line = shapely.shortest_line(
        _project_azimuthal_equidistant(clipped_subject, center_lon, center_lat),
        _project_azimuthal_equidistant(clipped_other, center_lon, center_lat),
    )
    x, y = shapely.get_coordinates(shortest_line).T
    lon, lat, _ = _WGS84_GEOD.fwd(
        [center_lon] * 2, [center_lat] * 2, np.degrees(np.arctan2(x, y)), np.hypot(x, y)
    )
    return bool(_WGS84_GEOD.line_length(lon, lat) < distance_meters)


def _intersects_only_at_points(line: BaseGeometry, boundary: BaseGeometry) -> bool:
    intersection = line & boundary
    return not intersection.is_empty and intersection.length == 0


def _measure_geometry(geometry: BaseGeometry, dimension: int) -> float:
    """Return the point count, length or relative area of the parts that have `dimension`."""
    parts = shapely.get_parts(geometry)
    parts = shapely.segmentize(
        parts[shapely.get_dimensions(parts) == dimension], _MAX_SEGMENT_DEGREES
    )
    if dimension == 0:
        return float(shapely.get_num_coordinates(parts).sum())
    if dimension == 1:
        return float(sum(_WGS84_GEOD.geometry_length(part) for part in parts))
    # Lambert's cylindrical projection, (longitude, sin latitude), is equal-area.
    projected = shapely.transform(parts, lambda xy: np.c_[xy[:, 0], np.sin(np.radians(xy[:, 1]))])
    return float(shapely.area(projected).sum())


def _clip_to_neighborhood(
    center: BaseGeometry, other: BaseGeometry, distance_meters: float
) -> BaseGeometry:
    """Clip `other` to bounding boxes that cover all points within `distance_meters` of `center`."""
    west, south, east, north = shapely.bounds(shapely.get_parts(center)).T
    lat_margin = distance_meters / _MIN_METERS_PER_DEGREE
    south, north = south - lat_margin, north + lat_margin
    max_abs_lat = np.radians(np.maximum(-south, north).clip(max=90))
    lon_margin = np.minimum(lat_margin / np.cos(max_abs_lat), 360)
    # The shifted copies cover neighbors across the antimeridian.
    lon_shifts = np.array([[-360], [0], [360]])
    boxes = shapely.box(
        west - lon_margin + lon_shifts, south, east + lon_margin + lon_shifts, north
    ).ravel()
    return other & shapely.union_all(boxes[shapely.intersects(other, boxes)])


def _project_azimuthal_equidistant(geometry: BaseGeometry, lon: float, lat: float) -> BaseGeometry:
    """Project to meters east and north of a point, preserving distances and bearings from it."""

    def project_vertices(xy: FloatArray) -> FloatArray:
        bearings, _, meters = _WGS84_GEOD.inv(np.full(len(xy), lon), np.full(len(xy), lat), *xy.T)
        angles = np.radians(bearings)
        return np.column_stack([meters * np.sin(angles), meters * np.cos(angles)])

    return shapely.transform(shapely.segmentize(geometry, _MAX_SEGMENT_DEGREES), project_vertices)
