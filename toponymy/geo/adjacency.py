"""Compute the edges that map units share with each other and with the region's boundary."""

import geopandas as gpd
import numpy as np
import shapely

from toponymy.types import GeometryArray

OUTSIDE_UNIT_INDEX = -1


def compute_unit_edges(units: gpd.GeoSeries) -> gpd.GeoDataFrame:
    """Compute one line per pair of adjacent units, then one per unit on the outer boundary.

    Parameters
    ----------
    units
        Polygons that share their edges exactly. Units that touch only at a corner are not
        adjacent.

    Returns
    -------
    GeoDataFrame
        Columns `left`, `right` and `geometry`, in the CRS of `units`. For an interior edge, `left`
        and `right` are indices into `units` with `left < right`. For an exterior edge, `right` is
        `OUTSIDE_UNIT_INDEX`.
    """
    polygons = units.to_numpy()
    boundaries = shapely.boundary(polygons)
    left, right = shapely.STRtree(polygons).query(polygons, predicate="intersects")
    left, right = left[left < right], right[left < right]
    interior_edges = shapely.intersection(boundaries[left], boundaries[right])

    exterior_segments = _split_into_segments(shapely.boundary(shapely.union_all(polygons)))
    segment_indices, unit_indices = shapely.STRtree(boundaries).query_nearest(
        shapely.centroid(exterior_segments), all_matches=False
    )
    order = np.argsort(unit_indices, kind="stable")
    exterior_edges = np.full(len(units), shapely.MultiLineString())
    shapely.multilinestrings(
        exterior_segments[segment_indices[order]], indices=unit_indices[order], out=exterior_edges
    )

    edges = gpd.GeoDataFrame(
        {
            "left": np.r_[left, np.arange(len(units))],
            "right": np.r_[right, np.full(len(units), OUTSIDE_UNIT_INDEX)],
        },
        geometry=shapely.line_merge(np.r_[interior_edges, exterior_edges]),
        crs=units.crs,
    )
    return edges[~edges.is_empty].reset_index(drop=True)


def _split_into_segments(lines: shapely.Geometry) -> GeometryArray:
    """Return a two-point LineString for each pair of consecutive vertices in `lines`."""
    vertices, line_indices = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    vertex_pairs = np.stack([vertices[:-1], vertices[1:]], axis=1)
    return np.asarray(shapely.linestrings(vertex_pairs[line_indices[:-1] == line_indices[1:]]))
