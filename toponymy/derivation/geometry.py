"""Measure distances and topology between features, and store their geometries as WKB."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from toponymy.geo.distance import (
    EARTH_RADIUS_KM,
    compute_geometry_distances_km,
    compute_unit_vectors,
)
from toponymy.geo.planar_transform import PLANE_ATTRIBUTE, fit_planar_transform, is_flat_map
from toponymy.types import FloatArray, GeometryArray, IntArray

# DE-9IM relations of a source to a derived feature. The first that holds is reported.
TOPOLOGICAL_RELATIONS = [
    "disjoint",
    "equals",
    "contains",
    "within",
    "touches",
    "crosses",
    "overlaps",
]
_MAX_MERCATOR_LATITUDE = 89.9


class SpatialIndex:
    """The bounding spheres of features, and their prepared geometries for pairwise measurement.

    Parameters
    ----------
    geometries
        Non-empty geometries in degrees of longitude and latitude.

    Attributes
    ----------
    centers
        Shape (n, 3): each feature's center in Earth-centered coordinates, in km. Distances between
        these are continuous across the antimeridian.
    radii
        The distance in km from each center to the feature's farthest vertex.
    dimensions
        0 for a point, 1 for a line and 2 for a polygon.
    """

    def __init__(self, geometries: GeometryArray) -> None:
        degrees, feature_indices = shapely.get_coordinates(geometries, return_index=True)
        xyz = EARTH_RADIUS_KM * np.ascontiguousarray(compute_unit_vectors(*degrees.T).T)
        starts = np.searchsorted(feature_indices, np.arange(len(geometries)))
        self.centers = (np.minimum.reduceat(xyz, starts) + np.maximum.reduceat(xyz, starts)) / 2
        self.radii = np.maximum.reduceat(
            np.linalg.norm(xyz - self.centers[feature_indices], axis=1), starts
        )
        self.dimensions = shapely.get_dimensions(geometries)
        self._vertex_counts = shapely.get_num_coordinates(geometries)
        # The Mercator projection is conformal, so it locally preserves which points are nearest.
        self._projected = shapely.transform(geometries, _project_to_mercator)
        shapely.prepare(self._projected[self._vertex_counts > 1])

    def measure_pairs(
        self, source_indices: IntArray, derived_indices: IntArray
    ) -> tuple[FloatArray, IntArray]:
        """Measure the distance and the topological relation of pairs of features.

        Parameters
        ----------
        source_indices, derived_indices
            Parallel arrays of indices into the geometries.

        Returns
        -------
        distances_m : FloatArray
            The distance between the nearest points of each pair; 0 if they intersect.
        relations : IntArray
            The relation of each source to its derived feature, as an index into
            `TOPOLOGICAL_RELATIONS`.
        """
        # Shapely uses only its first argument's prepared index, so the larger geometry goes first.
        is_swapped = self._vertex_counts[source_indices] < self._vertex_counts[derived_indices]
        larger = self._projected[np.where(is_swapped, derived_indices, source_indices)]
        smaller = self._projected[np.where(is_swapped, source_indices, derived_indices)]
        distances_km, intersects = compute_geometry_distances_km(
            larger, smaller, _project_to_degrees
        )

        relations = np.zeros(len(intersects), int)
        larger, smaller, is_swapped = (
            larger[intersects],
            smaller[intersects],
            is_swapped[intersects],
        )
        contains, within = shapely.contains(larger, smaller), shapely.within(larger, smaller)
        is_partial = ~(contains | within)
        touches, crosses = np.zeros((2, len(is_partial)), bool)
        touches[is_partial] = shapely.touches(larger[is_partial], smaller[is_partial])
        crosses[is_partial] = shapely.crosses(larger[is_partial], smaller[is_partial])
        conditions = {
            "equals": contains & within,
            "contains": np.where(is_swapped, within, contains),
            "within": ~is_partial,
            "touches": touches,
            "crosses": crosses,
        }
        relations[intersects] = np.select(
            list(conditions.values()),
            [TOPOLOGICAL_RELATIONS.index(relation) for relation in conditions],
            default=TOPOLOGICAL_RELATIONS.index("overlaps"),
        )
        return 1000 * distances_km, relations


def encode_geometries(features: gpd.GeoDataFrame, *, is_y_down: bool = False) -> pd.DataFrame:
    """Convert features to a table with WKB geometries, which takes much less memory.

    Parameters
    ----------
    features
        Features in degrees, or in the units of a flat map.
    is_y_down
        Whether a flat map's y axis points down. It affects only how the map is displayed.

    Returns
    -------
    DataFrame
        The same columns, with `geometry` as one Arrow array of WKB. For a flat map, `attrs` holds
        the transform that `get_display_geometries` applies.
    """
    table: pd.DataFrame = features.to_wkb()
    table = table.astype({"geometry": pd.ArrowDtype(pa.binary())})
    if is_flat_map(features):
        transform = fit_planar_transform(get_geometries(features))
        table.attrs[PLANE_ATTRIBUTE] = replace(transform, y_down=is_y_down)
    return table


def get_geometries(features: pd.DataFrame) -> np.ndarray:
    """Return the `geometry` column as Shapely geometries.

    Parameters
    ----------
    features
        A GeoDataFrame, or a table whose `geometry` is WKB.

    Returns
    -------
    ndarray
        One geometry per row, in the table's own coordinates.
    """
    stored = features["geometry"].to_numpy()
    return stored if isinstance(features, gpd.GeoDataFrame) else shapely.from_wkb(stored)


def get_display_geometries(features: pd.DataFrame) -> np.ndarray:
    """Return the geometries in degrees. A flat map is transformed to an area at the equator.

    Parameters
    ----------
    features
        Rows of a table from `encode_geometries`, whose subsets all share one transform.

    Returns
    -------
    ndarray
        One Shapely geometry per row.
    """
    transform = features.attrs.get(PLANE_ATTRIBUTE)
    geometries = get_geometries(features)
    return shapely.transform(geometries, transform.to_degrees) if transform else geometries


def _project_to_mercator(degrees: FloatArray) -> FloatArray:
    lon, lat = np.radians(degrees.T)
    max_lat = np.radians(_MAX_MERCATOR_LATITUDE)
    return np.c_[lon, np.arcsinh(np.tan(lat.clip(-max_lat, max_lat)))]


def _project_to_degrees(mercator: FloatArray) -> FloatArray:
    x, y = mercator.T
    return np.degrees(np.c_[x, np.arctan(np.sinh(y))])
