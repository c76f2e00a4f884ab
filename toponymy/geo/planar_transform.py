"""Map the x and y of a flat (non-geographic) map to degrees around 0°, 0°, and back.

The rest of the package can then treat a flat map as a small area on the equator.
"""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import scipy  # loads `scipy.spatial` lazily
import shapely
from numpy.typing import ArrayLike

from toponymy.errors import InputError
from toponymy.geo.distance import KM_PER_DEGREE
from toponymy.types import FloatArray, GeometryArray

# The `DataFrame.attrs` key that marks a flat map in a table of WKB, which has no CRS.
PLANE_ATTRIBUTE = "plane"
_TARGET_SPAN_DEGREES = 4.0
_MAX_SPAN_DEGREES = 30.0  # within 15° of the equator, a degree is square to within 4%
_LENGTH_EXPONENT_BY_SUFFIX = {"km": 1, "km2": 2}


@dataclass(frozen=True)
class PlanarTransform:
    """A translation and uniform scaling between map units and degrees.

    Attributes
    ----------
    x, y
        Map coordinates of longitude 0°, latitude 0°.
    per_degree
        Map units per degree.
    y_down
        Whether y increases southward, as in the pixel coordinates of an image.
    """

    x: float
    y: float
    per_degree: float
    y_down: bool = False

    @classmethod
    def from_points(cls, xy: FloatArray, *, y_down: bool = False) -> PlanarTransform:
        """Fit a transform that centers points on 0°, 0°.

        Parameters
        ----------
        xy
            Shape (n, 2), in map units.
        y_down
            Whether y increases southward.

        Returns
        -------
        PlanarTransform
            Scales the 1st to 99th percentile range of the longer axis to 4°.

        Raises
        ------
        InputError
            If that range is zero.
        """
        lower, upper = np.quantile(xy, [0.01, 0.99], axis=0)
        span = float((upper - lower).max())
        if not span > 0:  # also rejects NaN
            raise InputError("All the places have the same x and y.")
        x, y = ((lower + upper) / 2).tolist()
        return cls(x, y, span / _TARGET_SPAN_DEGREES, y_down)

    @property
    def map_units_per_km(self) -> float:
        """Map units per kilometer of a distance that is computed from the transform's degrees."""
        return self.per_degree / KM_PER_DEGREE

    def to_degrees(self, xy: ArrayLike) -> FloatArray:
        """Convert map coordinates to degrees.

        Parameters
        ----------
        xy
            Shape (..., 2), in map units.

        Returns
        -------
        FloatArray
            Shape (..., 2): longitude and latitude.
        """
        return np.asarray((np.asarray(xy) - [self.x, self.y]) / self._axis_scales)

    def from_degrees(self, lon_lat: ArrayLike) -> FloatArray:
        """Convert degrees to map coordinates: the inverse of `to_degrees`.

        Parameters
        ----------
        lon_lat
            Shape (..., 2): longitude and latitude.

        Returns
        -------
        FloatArray
            Shape (..., 2): x and y, rounded to at most a millionth of `per_degree`.
        """
        xy = np.asarray(lon_lat, float) * self._axis_scales + [self.x, self.y]
        return np.asarray(xy.round(6 - int(np.floor(np.log10(self.per_degree)))))

    def to_map_units(self, table: pd.DataFrame) -> pd.DataFrame:
        """Convert the positions, lengths, areas and geometry of a result to map units.

        Parameters
        ----------
        table
            A DataFrame or GeoDataFrame in degrees and kilometers.

        Returns
        -------
        DataFrame
            A copy with `x` and `y` instead of `lat` and `lon`. Columns named `*_km` or `*_km2`
            lose that suffix and are rounded to four significant digits. Geometry has no CRS.
        """
        table = table.copy()
        if "lat" in table and "lon" in table:
            # `lat` precedes `lon` in results, so it receives x to keep x before y.
            table[["lat", "lon"]] = self.from_degrees(table[["lon", "lat"]])
        new_column_names = {"lat": "x", "lon": "y"}
        for column in table.columns:
            base_name, _, suffix = str(column).rpartition("_")
            if exponent := _LENGTH_EXPONENT_BY_SUFFIX.get(suffix):
                scaled_values = table[column] * self.map_units_per_km**exponent
                table[column] = scaled_values.map("{:.4g}".format).astype(float)
                new_column_names[column] = base_name
        if isinstance(table, gpd.GeoDataFrame):
            geometries = shapely.transform(table.geometry.to_numpy(), self.from_degrees)
            table = table.set_geometry(geometries).set_crs(None, allow_override=True)
        return table.rename(columns=new_column_names)

    @property
    def _axis_scales(self) -> list[float]:
        """Signed map units per degree of longitude and of latitude."""
        return [self.per_degree, -self.per_degree if self.y_down else self.per_degree]


def is_flat_map(features: pd.DataFrame) -> bool:
    """Return whether features are in the x and y of a flat map.

    Parameters
    ----------
    features
        A GeoDataFrame, or a DataFrame whose geometry is encoded as WKB.

    Returns
    -------
    bool
        True for a GeoDataFrame with an engineering CRS, or a DataFrame with `PLANE_ATTRIBUTE`.
    """
    if isinstance(features, gpd.GeoDataFrame):
        return features.crs is not None and bool(features.crs.is_engineering)
    return PLANE_ATTRIBUTE in features.attrs


def fit_planar_transform(geometries: GeometryArray) -> PlanarTransform:
    """Fit a transform under which the median nearest-neighbor distance is 1 km.

    That is the order of magnitude in gazetteers, for which merging and derivation are tuned, and
    it makes their results independent of the map's unit.

    Parameters
    ----------
    geometries
        In map units. Missing geometries are ignored.

    Returns
    -------
    PlanarTransform
        Centered on the bounds of `geometries`, and scaled down if they would span more than 30°.
    """
    centroids = np.unique(shapely.get_coordinates(shapely.centroid(geometries)), axis=0)
    if not len(centroids):
        return PlanarTransform(0.0, 0.0, KM_PER_DEGREE)
    lower, upper = shapely.total_bounds(geometries).reshape(2, 2)
    median_spacing = 1.0
    if len(centroids) > 1:
        distances, _ = scipy.spatial.KDTree(centroids).query(centroids, 2)
        median_spacing = float(np.median(distances[:, 1]))  # column 0 is the point itself
    span = float((upper - lower).max())
    x, y = ((lower + upper) / 2).tolist()
    return PlanarTransform(x, y, max(median_spacing * KM_PER_DEGREE, span / _MAX_SPAN_DEGREES))
