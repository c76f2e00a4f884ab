"""Create map units from H3 cells, for an area that has no suitable administrative units."""

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import scipy
import shapely
from shapely.geometry.base import BaseGeometry

from toponymy.errors import InputError
from toponymy.geo.distance import KM_PER_DEGREE, compute_haversine_km
from toponymy.types import BoolArray, FloatArray, GeometryArray, IntArray

# A cell with a smaller fraction of its hexagon inside the area is merged into its neighbors.
MIN_CELL_AREA_FRACTION = 0.3
PLACES_PER_CELL = 10
MIN_CELL_COUNT = 24
MAX_CELL_COUNT = 3000

_SNAP_GRID_DEGREES = 1e-5
_UNASSIGNED_CELL = -1
_COMPASS_DIRECTIONS = [
    "east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east",
]  # fmt: skip
# A grid around places is built on a scaled copy of their area, centered on this point. H3 cells
# are regular there, and scaling allows any cell size, whereas H3's areas differ by factors of 7.
_H3_REFERENCE_LON_LAT = np.array([25.0, 0.0])
_H3_RESOLUTION = 7
_MAX_LATITUDE_DEGREES = 85.0  # the limit of Web Mercator
_FOOTPRINT_SAMPLE_SIZE = 2000


def create_h3_grid(area: BaseGeometry, resolution: int) -> gpd.GeoDataFrame:
    """Tile an area with H3 cells, merging slivers into their neighbors.

    Parameters
    ----------
    area
        A polygon or multipolygon in EPSG:4326, split at the antimeridian.
    resolution
        H3 resolution, from 0 to 15.

    Returns
    -------
    GeoDataFrame
        One `geometry` per cell, clipped to `area`. Neighbors share their edges exactly.
    """
    edge_length_degrees = h3.average_hexagon_edge_length(resolution) / KM_PER_DEGREE
    hexagons, cell_indices = _create_hexagons(area, resolution, edge_length_degrees)
    # Noding all lines in one operation gives both sides of an edge the same vertices.
    lines = shapely.union_all(
        [*shapely.boundary(hexagons), area.boundary], grid_size=_SNAP_GRID_DEGREES
    )
    faces = shapely.get_parts(shapely.polygonize([lines]))
    face_points = shapely.point_on_surface(faces)
    shapely.prepare(area)
    is_inside = shapely.contains(area, face_points)
    faces = faces[is_inside]
    hexagon_indices = shapely.STRtree(hexagons).nearest(face_points[is_inside])

    area_fractions = shapely.area(faces) / shapely.area(hexagons)[hexagon_indices]
    face_cells = _merge_slivers(
        faces, cell_indices[hexagon_indices], area_fractions, 2 * edge_length_degrees
    )
    cells = gpd.GeoDataFrame(geometry=faces, crs=4326).dissolve(face_cells, method="coverage")
    return cells.reset_index(drop=True)


def name_cells(cells: gpd.GeoDataFrame, towns: pd.DataFrame) -> pd.Series[str]:
    """Name each cell after its most populous town, or else relative to the nearest town.

    Parameters
    ----------
    cells
        Polygons in EPSG:4326.
    towns
        At least one row, with `name`, `lat`, `lon` and `population`.

    Returns
    -------
    Series of str
        Unique names with the index of `cells`, such as "Oban" or "North of Oban". Duplicates are
        numbered from the second on: "Newport 2".
    """
    towns = towns.sort_values("population", ascending=False, kind="stable", ignore_index=True)
    lat, lon = towns["lat"].to_numpy(), towns["lon"].to_numpy()
    points = shapely.points(lon, lat)
    town_indices, cell_indices = cells.sindex.query(points, predicate="intersects")
    # In this order, the most populous of the towns with the same name gets the unnumbered name.
    largest_towns = pd.Series(town_indices).groupby(cell_indices).min().sort_values(kind="stable")
    name_by_cell: dict[int, str] = dict(
        zip(largest_towns.index, towns["name"].iloc[largest_towns], strict=True)
    )

    for cell_index, point in enumerate(shapely.point_on_surface(cells.geometry.to_numpy())):
        if cell_index not in name_by_cell:
            nearest = int(compute_haversine_km(point.y, point.x, lat, lon).argmin())
            east_offset = ((point.x - lon[nearest] + 180) % 360 - 180) * np.cos(np.radians(point.y))
            octant = round(np.arctan2(point.y - lat[nearest], east_offset) / (np.pi / 4))
            direction = _COMPASS_DIRECTIONS[octant].capitalize()
            name_by_cell[cell_index] = f"{direction} of {towns['name'].iloc[nearest]}"

    cell_by_unique_name: dict[str, int] = {}
    for cell_index, name in name_by_cell.items():
        unique_name, occurrence = name, 1
        while unique_name in cell_by_unique_name:
            occurrence += 1
            unique_name = f"{name} {occurrence}"
        cell_by_unique_name[unique_name] = cell_index
    names = pd.Series(list(cell_by_unique_name), index=list(cell_by_unique_name.values()))
    return names.sort_index().set_axis(cells.index)


def detect_position_outliers(places: pd.DataFrame) -> BoolArray:
    """Detect places so far from the rest, such as mistyped ones, that they would distort the map.

    Parameters
    ----------
    places
        With `lat` and `lon`.

    Returns
    -------
    BoolArray
        True where a coordinate is outside its 1st to 99th percentile range by more than the
        longer of the two ranges.
    """
    xy = places[["lon", "lat"]].to_numpy()
    lower, upper = np.quantile(xy, [0.01, 0.99], axis=0)
    margin = (upper - lower).max()
    return np.asarray(((xy < lower - margin) | (xy > upper + margin)).any(axis=1))


def create_grid_around_places(places: pd.DataFrame) -> gpd.GeoDataFrame:
    """Create named cells that cover a set of places, about one per `PLACES_PER_CELL` places.

    Parameters
    ----------
    places
        With `name`, `lat`, `lon` and `population`. Longitudes may be unwrapped past 180°.

    Returns
    -------
    GeoDataFrame
        `geometry` in EPSG:4326 and `name`, for about `MIN_CELL_COUNT` to `MAX_CELL_COUNT` cells.

    Raises
    ------
    InputError
        If there are fewer than `MIN_CELL_COUNT` distinct positions, or all are beyond 85°.
    """
    # An equirectangular projection at the median latitude keeps the cells regular on the ground.
    lon_scale = np.cos(np.radians(np.clip(places["lat"].median(), -80, 80)))
    axis_scales = np.array([lon_scale, 1])
    xy = np.unique(places[["lon", "lat"]].to_numpy(), axis=0) * axis_scales
    if len(xy) < MIN_CELL_COUNT:
        count_text = "1 position" if len(xy) == 1 else f"{len(xy)} different positions"
        raise InputError(
            f"The places have only {count_text}, which is too few to learn from; "
            f"at least {MIN_CELL_COUNT} are needed."
        )
    cell_count = int(np.clip(len(places) / PLACES_PER_CELL, MIN_CELL_COUNT, MAX_CELL_COUNT))
    west = min(-180, xy[:, 0].min() / lon_scale) * lon_scale
    east = (540 if places["lon"].max() > 180 else 180) * lon_scale
    map_extent = shapely.box(west, -_MAX_LATITUDE_DEGREES, east, _MAX_LATITUDE_DEGREES)
    area = _compute_footprint(xy, cell_count) & map_extent
    if area.is_empty:
        raise InputError(
            f"All the places are beyond {_MAX_LATITUDE_DEGREES:g}° of latitude, where the map ends."
        )

    hexagon_area = h3.average_hexagon_area(_H3_RESOLUTION) / KM_PER_DEGREE**2
    scale = np.sqrt(cell_count * hexagon_area / area.area)
    center = np.array(area.centroid.coords[0])
    scaled_area = shapely.transform(area, lambda xy: (xy - center) * scale + _H3_REFERENCE_LON_LAT)
    polygons = create_h3_grid(scaled_area, _H3_RESOLUTION).geometry.transform(
        lambda xy: ((xy - _H3_REFERENCE_LON_LAT) / scale + center) / axis_scales
    )
    cells = gpd.GeoDataFrame(geometry=polygons, crs=4326)
    return cells.assign(name=name_cells(cells, places))


def _create_hexagons(
    area: BaseGeometry, resolution: int, edge_length_degrees: float
) -> tuple[GeometryArray, IntArray]:
    """Return the hexagons that may intersect `area`, and the cell index of each.

    A cell on the antimeridian has two hexagons, one for each side.
    """
    boundary_points = shapely.get_coordinates(shapely.segmentize(area, edge_length_degrees / 2))
    boundary_ids = {h3.latlng_to_cell(lat, lon, resolution) for lon, lat in boundary_points}
    cell_ids = {neighbor for cell_id in boundary_ids for neighbor in h3.grid_disk(cell_id, 1)}
    # H3 treats an edge longer than 180° as crossing the antimeridian, so it is given 90° strips.
    for west in range(-180, 180, 90):
        for part in shapely.get_parts(area & shapely.box(west, -90, west + 90, 90)):
            if part.area:
                cell_ids.update(h3.geo_to_cells(part, resolution))

    hexagons, cell_indices = [], []
    for cell_index, cell_id in enumerate(sorted(cell_ids)):
        lat, lon = np.array(h3.cell_to_boundary(cell_id)).T
        lon_copies = [lon % 360, lon % 360 - 360] if np.ptp(lon) > 180 else [lon]
        hexagons += [shapely.Polygon(np.c_[x, lat].round(5)) for x in lon_copies]
        cell_indices += [cell_index] * len(lon_copies)
    return np.array(hexagons), np.array(cell_indices)


def _merge_slivers(
    faces: GeometryArray,
    cell_indices: IntArray,
    area_fractions: FloatArray,
    max_distance_degrees: float,
) -> IntArray:
    """Return the cell index of each face after reassigning the faces of undersized cells.

    Such a face joins the assigned face with which it shares the longest edge. If it has none, it
    joins the nearest assigned face within `max_distance_degrees`, or else keeps its own cell.
    """
    is_large = np.bincount(cell_indices, area_fractions)[cell_indices] >= MIN_CELL_AREA_FRACTION
    face_cells = np.where(is_large, cell_indices, _UNASSIGNED_CELL)
    all_slivers = np.flatnonzero(~is_large)
    query_indices, neighbors = shapely.STRtree(faces).query(faces[all_slivers], predicate="touches")
    slivers = all_slivers[query_indices]
    edge_lengths = shapely.length(shapely.intersection(faces[slivers], faces[neighbors]))
    # Sort the pairs by increasing edge length, and drop those that touch only at a corner.
    order = np.argsort(edge_lengths, kind="stable")[np.count_nonzero(edge_lengths == 0) :]
    slivers, neighbors = slivers[order], neighbors[order]

    while (is_unassigned := face_cells == _UNASSIGNED_CELL).any():
        can_join = is_unassigned[slivers] & ~is_unassigned[neighbors]
        if can_join.any():
            # The last pair of each sliver, which has its longest edge, overwrites the others.
            new_cells = dict(zip(slivers[can_join], face_cells[neighbors[can_join]], strict=True))
            face_cells[list(new_cells)] = list(new_cells.values())
            continue
        largest_face = np.flatnonzero(is_unassigned)[area_fractions[is_unassigned].argmax()]
        nearest_faces = shapely.STRtree(faces[~is_unassigned]).query_nearest(
            faces[largest_face], max_distance=max_distance_degrees
        )
        if len(nearest_faces):
            face_cells[largest_face] = face_cells[~is_unassigned][nearest_faces[0]]
        else:
            face_cells[largest_face] = cell_indices[largest_face]
    return face_cells


def _compute_footprint(xy: FloatArray, cell_count: int) -> shapely.Geometry:
    """Return a smooth polygon around the points: their morphological closing, plus a margin."""
    # The cell width follows the distance from a typical point to its k-th nearest neighbor, where
    # k is the number of points per cell.
    neighbor_count = max(3, len(xy) // cell_count)
    sample = xy[:: 1 + len(xy) // _FOOTPRINT_SAMPLE_SIZE]
    distances, _ = scipy.spatial.KDTree(xy).query(sample, [neighbor_count + 1])
    # The lower bound keeps the cells of widely separated clusters visible.
    cell_width = max(1.8 * np.quantile(distances, 0.75), np.ptp(xy, axis=0).max() / 150)
    grid_size = cell_width / 3
    snapped_points = shapely.points(np.unique((xy / grid_size).round(), axis=0) * grid_size)
    dilated = shapely.union_all(shapely.buffer(snapped_points, 1.5 * cell_width, quad_segs=5))
    return dilated.buffer(-1.05 * cell_width).buffer(0.1 * cell_width).simplify(cell_width / 60)
