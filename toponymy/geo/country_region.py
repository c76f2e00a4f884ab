"""Extract the `Region` of one country from a region that spans several."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.antimeridian import find_western_bound, unwrap_longitudes
from toponymy.geo.country_names import add_definite_article
from toponymy.geo.region import Region, create_placeholder_towns
from toponymy.types import FloatArray, GeometryArray, IntArray

_CLUSTER_MARGIN_DEGREES = 1.0  # polygons less than twice this far apart are in one cluster
_MIN_CLUSTER_WEIGHT_RATIO = 0.1  # to the heaviest cluster, for a cluster to be in the initial view
_MAX_VIEW_AREA_FRACTION = 0.6  # of the full bounds; a larger view is not worth cropping to
_ANTIMERIDIAN = shapely.MultiLineString([[(lon, -90), (lon, 90)] for lon in (-180, 180)])


def extract_country_region(
    region: Region, unit_indices: IntArray, unit_weights: FloatArray
) -> Region:
    """Create a region from the units of one country.

    Parameters
    ----------
    region
        Its units' `province` is the name of their country.
    unit_indices
        The units of the country, in ascending order.
    unit_weights
        Their relative numbers of places. The initial view omits remote parts with few places.

    Returns
    -------
    Region
        Its `province` is the `subdivision`, and its interior edges are those of
        `find_inner_edges`. Longitudes are contiguous, so they may lie outside [-180, 180].
    """
    new_indices = np.full(len(region.units) + 1, OUTSIDE_UNIT_INDEX)  # the last is for the outside
    new_indices[unit_indices] = np.arange(len(unit_indices))
    units = region.units.iloc[unit_indices].reset_index(drop=True)
    country_name = units["province"].iloc[0] or units["country"].iloc[0]
    subdivisions = units.get("subdivision", pd.Series("", units.index))
    units["province"] = subdivisions.str.removesuffix(f" ({country_name})")
    edges = _select_edges(region, unit_indices, new_indices)
    lake_indices, _ = units.sindex.query(region.lakes.geometry, predicate="intersects")
    lakes = region.lakes.iloc[np.unique(lake_indices)].reset_index(drop=True)
    towns = region.towns.assign(unit=new_indices[region.towns["unit"]])
    towns = towns[towns["unit"] != OUTSIDE_UNIT_INDEX].reset_index(drop=True)
    if towns.empty:
        towns = create_placeholder_towns(units)
    title = add_definite_article(country_name)
    metadata = replace(region.about, title=title, province="province", is_global=None)
    country = _join_across_antimeridian(Region(metadata, units, edges, lakes, towns))
    view = _compute_initial_view(country.units.geometry.to_numpy(), unit_weights)
    return replace(country, about=replace(metadata, view=view))


def find_inner_edges(region: Region, unit_indices: IntArray) -> IntArray:
    """Find the edges that have one of some units on both sides.

    Parameters
    ----------
    region
        Supplies the edges.
    unit_indices
        Indices into `region.units`.

    Returns
    -------
    IntArray
        Ascending indices into `region.interior_edges`.
    """
    sides = region.edges[["left", "right"]].to_numpy()
    return np.flatnonzero(np.isin(sides, unit_indices).all(axis=1))


def _select_edges(
    region: Region, unit_indices: IntArray, new_indices: IntArray
) -> gpd.GeoDataFrame:
    """Renumber the inner edges, and merge each unit's other edges into one exterior edge."""
    sides = new_indices[region.edges[["left", "right"]].to_numpy()]
    lines = region.edges.geometry.to_numpy()
    inner_rows = find_inner_edges(region, unit_indices)
    is_exterior = (sides == OUTSIDE_UNIT_INDEX).sum(axis=1) == 1
    parts, line_indices = shapely.get_parts(lines[is_exterior], return_index=True)
    part_units = sides[is_exterior].max(axis=1)[line_indices]
    exterior_units = np.unique(part_units)
    exterior_lines = [
        shapely.multilinestrings(parts[part_units == unit]) for unit in exterior_units
    ]
    return gpd.GeoDataFrame(
        {
            "left": np.r_[sides[inner_rows, 0], exterior_units],
            "right": np.r_[sides[inner_rows, 1], np.full_like(exterior_units, OUTSIDE_UNIT_INDEX)],
        },
        geometry=np.r_[lines[inner_rows], shapely.line_merge(exterior_lines)],
        crs=region.edges.crs,
    )


def _join_across_antimeridian(region: Region) -> Region:
    """Move the smaller side of a region that the antimeridian splits next to the larger side."""
    unit_lon = shapely.get_coordinates(region.units.geometry)[:, 0]
    western_bound = find_western_bound(unit_lon)
    if western_bound == -180:
        return region
    offset = 360 * ((unit_lon < western_bound).mean() > 0.5)

    def shift_geometries(table: gpd.GeoDataFrame) -> GeometryArray:
        return shapely.transform(
            table.geometry.to_numpy(),
            lambda lon, lat: (unwrap_longitudes(lon, western_bound) - offset, lat),
            interleaved=False,
        )

    # The two halves of a split polygon now touch, and the cut between them is no coast.
    polygons = shapely.make_valid(shift_geometries(region.units), method="structure")
    lines = shift_geometries(region.edges)
    is_exterior = (region.edges["right"] == OUTSIDE_UNIT_INDEX).to_numpy()
    lines[is_exterior] = shapely.line_merge(shapely.difference(lines[is_exterior], _ANTIMERIDIAN))
    edges = region.edges.set_geometry(lines, crs=4326)
    return Region(
        region.about,
        region.units.set_geometry(polygons, crs=4326),
        edges[~edges.is_empty].reset_index(drop=True),
        region.lakes.set_geometry(shift_geometries(region.lakes), crs=4326),
        region.towns.assign(lon=unwrap_longitudes(region.towns["lon"], western_bound) - offset),
    )


def _compute_initial_view(polygons: GeometryArray, unit_weights: FloatArray) -> list[float] | None:
    """Return the bounds of the main clusters of polygons, or None if they nearly fill the map."""
    parts, part_units = shapely.get_parts(polygons, return_index=True)
    part_weights = (
        unit_weights[part_units] * shapely.area(parts) / shapely.area(polygons)[part_units]
    )
    margins = _CLUSTER_MARGIN_DEGREES * np.array([-1, -1, 1, 1])
    boxes = shapely.box(*(shapely.bounds(parts) + margins).T)
    clusters = shapely.get_parts(shapely.union_all(boxes))
    _, part_clusters = shapely.STRtree(clusters).query_nearest(
        shapely.centroid(boxes), all_matches=False
    )
    cluster_weights = pd.Series(part_weights).groupby(part_clusters).transform("sum").to_numpy()
    is_main = cluster_weights >= _MIN_CLUSTER_WEIGHT_RATIO * cluster_weights.max()
    view = shapely.total_bounds(parts[is_main])
    area_fraction = shapely.box(*view).area / shapely.box(*shapely.total_bounds(parts)).area
    return view.round(3).tolist() if area_fraction <= _MAX_VIEW_AREA_FRACTION else None
