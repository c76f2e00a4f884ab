"""Select the projection and extent of a figure that displays all or part of a region."""

from dataclasses import dataclass, replace
from functools import cached_property

import geopandas as gpd
import numpy as np
import pyproj
import shapely

from toponymy.geo.region import Region
from toponymy.types import BoolArray, FloatArray

# A part of the world with a larger span keeps the Equal Earth projection.
_MAX_AZIMUTHAL_SPAN_DEGREES = 150
# The antipode of an azimuthal projection's center maps to a circle of radius 12,742 km. A geometry
# near it would be drawn across the whole figure.
_MAX_AZIMUTHAL_RADIUS_KM = 12_000


@dataclass(frozen=True, eq=False)
class Extent:
    """A rectangle in a region's projection.

    Attributes
    ----------
    region
        The region, whose `crs` suits the rectangle.
    bounds
        West, south, east and north, in kilometers.
    """

    region: Region
    bounds: FloatArray

    def get_visibility_mask(self, geometries: gpd.GeoSeries) -> BoolArray:
        """Test which geometries must be drawn.

        Parameters
        ----------
        geometries
            Geometries in `region.crs`.

        Returns
        -------
        BoolArray
            True where the bounding box intersects the rectangle and is not near the antipode.
        """
        boxes = shapely.bounds(geometries.to_numpy())
        minima, maxima = boxes[:, :2], boxes[:, 2:]
        is_visible = ((minima <= self.bounds[2:]) & (maxima >= self.bounds[:2])).all(axis=1)
        if self.region.about.view and not self.region.about.is_global:
            is_visible &= np.hypot(*np.maximum(-minima, maxima).T) < _MAX_AZIMUTHAL_RADIUS_KM
        return np.asarray(is_visible)


def compute_extent(region: Region, viewport_bounds: list[float] | None) -> Extent:
    """Compute the projection and projected bounds for a viewport.

    Parameters
    ----------
    region
        The region of the map.
    viewport_bounds
        West, south, east and north of the part to show, in degrees. If None, or if they lie outside
        the region, the extent is the whole region.

    Returns
    -------
    Extent
        Its region is reprojected around the visible part if `region` has a default view.
    """
    metadata = region.about
    region_box = shapely.box(*region.units.total_bounds)
    visible_box = region_box
    if viewport_bounds is not None:
        visible_box = region_box & shapely.box(*viewport_bounds)
    is_cropped = 0 < visible_box.area < region_box.area
    west, south, east, north = visible_box.bounds
    span_degrees = max(east - west, north - south)
    if metadata.view and is_cropped and span_degrees <= _MAX_AZIMUTHAL_SPAN_DEGREES:
        metadata = replace(metadata, view=[west, south, east, north], is_global=False)
    if metadata.view and not metadata.is_global:
        region = _CenteredRegion(metadata, region.units, region.edges, region.lakes, region.towns)
    if not is_cropped:
        return Extent(region, region.projected_units.total_bounds)
    # The sides of the box are curved after projection, so its corners alone do not bound it.
    lon, lat = shapely.get_coordinates(visible_box.segmentize(visible_box.length / 200)).T
    xy = region.project_points(lat, lon)
    return Extent(region, np.concatenate([xy.min(axis=0), xy.max(axis=0)]))


class _CenteredRegion(Region):
    """A region projected around its view, so that Alaska does not tilt the other states."""

    @cached_property
    def crs(self) -> pyproj.CRS:
        lon, lat = np.reshape(self.about.view or [], (2, 2)).mean(axis=0)
        return pyproj.CRS(f"+proj=laea +datum=WGS84 +units=km +lon_0={lon} +lat_0={lat}")
