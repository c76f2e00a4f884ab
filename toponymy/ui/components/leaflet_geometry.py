"""Convert Shapely geometries in degrees to the [latitude, longitude] lists that Leaflet draws."""

import numpy as np
import pandas as pd
import shapely
from shapely.affinity import translate

from toponymy.types import BoolArray, FloatArray

COORDINATE_DECIMALS = 5  # about one meter

_MIN_VERTICES_PER_SHAPE = 5  # simplification keeps about this many, as in a closed quadrilateral


def shift_to_longitude(shapes: np.ndarray, center_lon: float) -> np.ndarray:
    """Shift each part of each geometry by a multiple of 360°, to lie nearest to a longitude.

    This keeps a geometry that crosses the antimeridian, such as the Aleutians, contiguous.

    Parameters
    ----------
    shapes
        Geometries in degrees.
    center_lon
        The longitude at the center of the map.

    Returns
    -------
    numpy.ndarray
        A copy of `shapes`, in which a shifted multipart geometry is a GeometryCollection.
    """
    shapes = shapes.copy()
    west, _, east, _ = shapely.bounds(shapes).T
    for index in np.flatnonzero((west < center_lon - 180) | (east > center_lon + 180)):
        parts = shapely.get_parts(shapes[index])
        part_lons = shapely.bounds(parts)[:, ::2].mean(axis=1)
        offsets = 360 * np.round((center_lon - part_lons) / 360)
        shifted = [translate(part, offset) for part, offset in zip(parts, offsets, strict=True)]
        shapes[index] = shapely.GeometryCollection(shifted) if len(shifted) > 1 else shifted[0]
    return shapes


def is_schematic_line(shapes: np.ndarray, categories: pd.Series) -> BoolArray:
    """Detect lines that only join a feature's ends, such as a stream's source and mouth.

    Parameters
    ----------
    shapes
        The geometry of each feature.
    categories
        The category of each feature.

    Returns
    -------
    BoolArray
        True for each line with two vertices, except for roads, which may really be straight.
    """
    is_straight = (shapely.get_num_coordinates(shapes) == 2) & (shapely.get_dimensions(shapes) == 1)
    return np.asarray(is_straight & (categories != "road").to_numpy())


def simplify_to_vertex_limit(shapes: np.ndarray, max_vertices: int) -> np.ndarray:
    """Simplify geometries with an increasing tolerance until they have few enough vertices.

    Parameters
    ----------
    shapes
        Geometries in degrees.
    max_vertices
        The target total, in addition to five vertices per geometry.

    Returns
    -------
    numpy.ndarray
        The geometries in the same order. They may exceed the target after the last of ten passes.
    """
    # A tolerance far below a thousandth of the median length takes time and removes nothing.
    min_tolerance = np.median(shapely.length(shapes)) / 1000 if len(shapes) else 0
    vertex_limit = max_vertices + _MIN_VERTICES_PER_SHAPE * len(shapes)
    for tolerance in max(1e-5, min_tolerance) * 3 ** np.arange(10):
        if shapely.get_num_coordinates(shapes).sum() <= vertex_limit:
            break
        shapes = shapely.simplify(shapes, tolerance)
    return shapes


def to_leaflet_paths(
    shapes: np.ndarray, decimals: int = COORDINATE_DECIMALS
) -> dict[str, list[list[list[float]]]]:
    """Convert the polygons and lines among geometries to paths.

    Parameters
    ----------
    shapes
        Geometries in degrees. Points are ignored.
    decimals
        The precision of the coordinates.

    Returns
    -------
    dict
        Lists of paths under "rings" and "lines", each only if there are any. Holes wind opposite
        to exterior rings, for the nonzero fill rule.
    """
    parts = shapely.get_parts(shapely.get_parts(shapes))  # a collection may have multipart members
    parts = parts[~shapely.is_empty(parts)]
    dimensions = shapely.get_dimensions(parts)
    rings = shapely.get_rings(shapely.orient_polygons(parts[dimensions == 2]))
    paths_by_kind = {"rings": rings, "lines": parts[dimensions == 1]}
    return {
        kind: [to_leaflet_points(path, decimals) for path in paths]
        for kind, paths in paths_by_kind.items()
        if len(paths)
    }


def to_leaflet_points(
    shapes: np.ndarray | shapely.Geometry, decimals: int = COORDINATE_DECIMALS
) -> list[list[float]]:
    """List the vertices of geometries.

    Parameters
    ----------
    shapes
        One or more geometries in degrees.
    decimals
        The precision of the coordinates.

    Returns
    -------
    list
        [latitude, longitude] of each vertex, in order.
    """
    return list(shapely.get_coordinates(shapes)[:, ::-1].round(decimals).tolist())


def to_leaflet_bounds(bounds: FloatArray) -> list[list[float]]:
    """Convert a bounding box to two corners.

    Parameters
    ----------
    bounds
        West, south, east and north, in degrees.

    Returns
    -------
    list
        [[south, west], [north, east]].
    """
    return to_leaflet_points(shapely.points(np.reshape(bounds, (2, 2))))
