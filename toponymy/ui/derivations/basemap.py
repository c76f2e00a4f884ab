"""Build the background of a family's map: borders, water, towns and nearby features."""

import math
from typing import Any

import numpy as np
import shapely

from toponymy.derivation.geometry import get_display_geometries
from toponymy.derivation.graph import LinkGraph
from toponymy.geo import gazetteer
from toponymy.geo.distance import KM_PER_DEGREE, compute_haversine_km
from toponymy.geo.features.categories import CATEGORIES_BY_GROUP
from toponymy.geo.gazetteer_format import PlaceKind
from toponymy.geo.planar_transform import is_flat_map
from toponymy.types import FloatArray, IntArray
from toponymy.ui.components import leaflet_geometry

EXTENT_SCALE = 3.5  # the width of the basemap, as a multiple of the initial view's
INITIAL_VIEW_NEIGHBOR_COUNT = 60  # the initial view is sized to the distance of this many features
MIN_COARSE_VIEW_DEGREES = 0.5  # in a smaller view, the gazetteer's rivers are visibly misplaced
# Each of these two limits applies once inside the initial view and once outside it.
MAX_LAYER_SHAPES = 1500
MAX_TOWNS = 60
MAX_LAYER_VERTICES = 9000  # inside the initial view; a third as many outside it

# For each layer, bottom first: its feature categories, and the gazetteer kind to fall back on.
_LAYER_SOURCES: dict[str, tuple[list[str], PlaceKind | None]] = {
    "ground": ([], PlaceKind.PROVINCE),
    "counties": (["county"], PlaceKind.COUNTY),
    "green": (["forest", "park", "wetland"], None),
    "built": (["city", "town", "village", "populated place"], None),
    "provinces": (["state"], PlaceKind.PROVINCE),
    "lakes": (["lake", "reservoir"], PlaceKind.LAKE),
    "rivers": (["river", "canal"], PlaceKind.RIVER),
    "roads": (["road", "railway"], None),
}


def compute_initial_bounds(graph: LinkGraph, shapes: np.ndarray) -> FloatArray:
    """Compute the initial map view, which contains a family and some of its surroundings.

    Parameters
    ----------
    graph
        All features. The denser they are near the family, the smaller the view can be.
    shapes
        The Shapely geometries of the family's members, in degrees.

    Returns
    -------
    FloatArray
        West, south, east and north, in degrees. The view extends at least 0.3 km from its center.
    """
    west, south, east, north = shapely.total_bounds(shapes)
    lon, lat = (west + east) / 2, (south + north) / 2
    bounds = graph.bounds
    distances_km = compute_haversine_km(
        lat, lon, bounds[:, 1::2].mean(axis=1), bounds[:, ::2].mean(axis=1)
    )
    rank = min(INITIAL_VIEW_NEIGHBOR_COUNT, len(distances_km) - 1)
    half_height_degrees = (
        np.clip(0.7 * np.partition(distances_km, rank)[rank], 0.3, 30) / KM_PER_DEGREE
    )
    min_bounds = _compute_square_bounds(lon, lat, half_height_degrees)
    return np.append(
        np.minimum([west, south], min_bounds[:2]), np.maximum([east, north], min_bounds[2:])
    )


def build_basemap(
    graph: LinkGraph, view_bounds: FloatArray, member_rows: IntArray
) -> dict[str, Any]:
    """Build the background layers around a view, from the data and the gazetteer.

    Parameters
    ----------
    graph
        All features. The gazetteer is not used if they are on a flat map.
    view_bounds
        The initial view: west, south, east and north, in degrees.
    member_rows
        The family's rows in `graph.features`, which are excluded from the background.

    Returns
    -------
    dict
        In Leaflet coordinates: `extent`, the bounds covered; `layers`, the paths by layer name;
        `dots`, unlabeled points; and `towns`, each with a `name` and a `point`.
    """
    extent = _expand_bounds(view_bounds, EXTENT_SCALE)
    visible_bounds = _expand_bounds(view_bounds, 1.2)
    is_near = _intersects_box(graph.bounds, extent)
    is_near[member_rows] = False
    is_point = (graph.bounds[:, :2] == graph.bounds[:, 2:]).all(axis=1)
    nearby_features = graph.features[is_near & ~is_point]
    members = graph.features.iloc[member_rows]
    shapes, categories = get_display_geometries(nearby_features), nearby_features["category"]
    if is_flat_map(graph.features):
        gazetteer_rows: IntArray = np.empty(0, np.int64)
    else:
        gazetteer_rows = _find_nearby_gazetteer_rows(extent)

    is_schematic = leaflet_geometry.is_schematic_line(shapes, categories)
    is_drawable = (shapely.get_dimensions(shapes) > 0) & ~is_schematic
    shapes_by_layer = {
        layer: shapes[is_drawable & categories.isin(layer_categories).to_numpy()]
        for layer, (layer_categories, _) in _LAYER_SOURCES.items()
    }
    has_counties_or_roads = any(len(shapes_by_layer[layer]) for layer in ("counties", "roads"))
    # The gazetteer's rivers are coarse: they would misalign with streets, or duplicate a member.
    is_small_view = visible_bounds[3] - visible_bounds[1] < MIN_COARSE_VIEW_DEGREES
    omit_rivers = is_small_view or "river" in set(members["category"])
    for layer, (_, kind) in _LAYER_SOURCES.items():
        is_omitted = omit_rivers and kind is PlaceKind.RIVER
        if kind and not len(shapes_by_layer[layer]) and not is_omitted:
            shapes_by_layer[layer] = _get_gazetteer_outlines(gazetteer_rows, kind)

    towns, dots = _select_gazetteer_towns(gazetteer_rows, visible_bounds), shapes[:0]
    if not has_counties_or_roads:
        # The data's own point features provide the spatial context instead.
        rows = np.flatnonzero(is_near & is_point)
        center = (view_bounds[:2] + view_bounds[2:]) / 2
        distances = np.hypot(*(graph.bounds[rows, :2] - center).T)
        points = graph.features.iloc[rows[np.argsort(distances)[: 2 * MAX_LAYER_SHAPES]]]
        dots = get_display_geometries(points)
        is_settlement = points["category"].isin(CATEGORIES_BY_GROUP["settlement"])
        settlements = points[is_settlement].head(MAX_TOWNS)
        settlement_points = get_display_geometries(settlements)
        for name, point in zip(settlements["name"], settlement_points, strict=True):
            towns.setdefault(name, point)
    for name in members["name"]:
        towns.pop(name, None)

    center_lon = float(view_bounds[::2].mean())
    town_points = leaflet_geometry.to_leaflet_points(
        leaflet_geometry.shift_to_longitude(np.array(list(towns.values()), object), center_lon)
    )
    return {
        "extent": leaflet_geometry.to_leaflet_bounds(extent),
        "layers": {
            layer: _build_layer(layer, layer_shapes, visible_bounds, extent)
            for layer, layer_shapes in shapes_by_layer.items()
        },
        "dots": leaflet_geometry.to_leaflet_points(
            leaflet_geometry.shift_to_longitude(dots, center_lon)
        ),
        "towns": [
            {"name": name, "point": point} for name, point in zip(towns, town_points, strict=True)
        ],
    }


def _build_layer(
    layer_name: str, shapes: np.ndarray, visible_bounds: FloatArray, extent: FloatArray
) -> dict[str, Any]:
    """Return simplified paths of the shapes in `extent`, with more detail in `visible_bounds`."""
    if layer_name == "counties" and len(shapes) > MAX_LAYER_SHAPES:  # too dense to be legible
        return {}
    shapes = leaflet_geometry.shift_to_longitude(shapes, float(extent[::2].mean()))
    shapes = shapes[shapely.intersects(shapes, shapely.box(*extent))]
    shapes = shapes[np.argsort(-shapely.length(shapes))]
    is_visible = _intersects_box(shapely.bounds(shapes), visible_bounds)
    outer_shapes = leaflet_geometry.simplify_to_vertex_limit(
        shapes[~is_visible][:MAX_LAYER_SHAPES], MAX_LAYER_VERTICES // 3
    )
    inner_shapes = leaflet_geometry.simplify_to_vertex_limit(
        shapes[is_visible][:MAX_LAYER_SHAPES], MAX_LAYER_VERTICES
    )
    decimals = min(
        leaflet_geometry.COORDINATE_DECIMALS,
        round(4 - math.log10(visible_bounds[3] - visible_bounds[1])),
    )
    return leaflet_geometry.to_leaflet_paths(np.concatenate([outer_shapes, inner_shapes]), decimals)


def _find_nearby_gazetteer_rows(extent: FloatArray) -> IntArray:
    """Return the rows of places that may overlap `extent`, assuming twice their stored radius."""
    lon, lat = (extent[:2] + extent[2:]) / 2
    table = gazetteer.load_gazetteer().table
    max_distances_km = 2 * table["radius_km"].astype(np.float32)
    max_distances_km += 0.75 * (extent[3] - extent[1]) * KM_PER_DEGREE
    rows = np.flatnonzero(np.abs(table["lat"] - np.float32(lat)) * KM_PER_DEGREE < max_distances_km)
    return rows[
        compute_haversine_km(lat, lon, table["lat"][rows], table["lon"][rows])
        < max_distances_km[rows]
    ]


def _get_gazetteer_outlines(rows: IntArray, kind: PlaceKind) -> np.ndarray:
    """Return the outlines of the places of `kind` among `rows`, skipping those without one."""
    places = gazetteer.load_gazetteer()
    rows = rows[places.table["kind"][rows] == kind]
    shapes = np.array([places.get_outline(row) for row in rows.tolist()], object)
    return shapes[~shapely.is_missing(shapes)]


def _select_gazetteer_towns(rows: IntArray, visible_bounds: FloatArray) -> dict[str, shapely.Point]:
    """Return the `MAX_TOWNS` highest-weight towns overall and in view, by descending weight."""
    places = gazetteer.load_gazetteer()
    rows = rows[places.table["kind"][rows] == PlaceKind.TOWN]
    rows = rows[np.argsort(-places.table["log_weight"][rows], kind="stable")]
    lon, lat = places.table["lon"][rows], places.table["lat"][rows]
    is_visible = _intersects_box(np.column_stack([lon, lat, lon, lat]), visible_bounds)
    is_selected = (np.arange(len(rows)) < MAX_TOWNS) | (
        is_visible & (is_visible.cumsum() <= MAX_TOWNS)
    )
    towns: dict[str, shapely.Point] = {}
    for place in map(places.place, rows[is_selected].tolist()):
        towns.setdefault(place.name, shapely.Point(place.lon, place.lat))
    return towns


def _compute_square_bounds(lon: float, lat: float, half_height_degrees: float) -> FloatArray:
    """Return bounds that are centered on a point and square when projected."""
    half_width_degrees = half_height_degrees / _compute_longitude_scale(lat)
    return np.array(
        [
            lon - half_width_degrees,
            max(-90, lat - half_height_degrees),
            lon + half_width_degrees,
            min(90, lat + half_height_degrees),
        ]
    )


def _expand_bounds(bounds: FloatArray, scale: float) -> FloatArray:
    """Return square bounds with the same center, `scale` times the longer side of `bounds`."""
    west, south, east, north = bounds
    lat = (south + north) / 2
    side_degrees = max((east - west) * _compute_longitude_scale(lat), north - south)
    return _compute_square_bounds((west + east) / 2, lat, scale * side_degrees / 2)


def _compute_longitude_scale(lat: float) -> float:
    """Return the ratio of a degree of longitude to one of latitude, clamped near the poles."""
    return max(0.1, math.cos(math.radians(lat)))


def _intersects_box(bounds: FloatArray, box: FloatArray) -> np.ndarray:
    """Return whether each row of `bounds` intersects `box`, with longitudes modulo 360."""
    west, south, east, north = bounds.T
    longitude_overlaps = [
        (west + shift <= box[2]) & (east + shift >= box[0]) for shift in (-360, 0, 360)
    ]
    return np.any(longitude_overlaps, axis=0) & (south <= box[3]) & (north >= box[1])
