"""Render a family of names with the component in `frontend/derivation_graph/`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np
import shapely
import streamlit as st

from toponymy.derivation import us_dataset
from toponymy.derivation.geometry import get_display_geometries
from toponymy.derivation.graph import LinkGraph
from toponymy.geo import gazetteer
from toponymy.geo.features.categories import GROUP_BY_CATEGORY
from toponymy.geo.planar_transform import is_flat_map
from toponymy.maps.spec import format_probability
from toponymy.paths import STATIC_DIRECTORY
from toponymy.types import IntArray
from toponymy.ui.components import leaflet_geometry
from toponymy.ui.components.loader import MAP_COLOR_CSS, register_component
from toponymy.ui.derivations.basemap import build_basemap, compute_initial_bounds
from toponymy.ui.derivations.inputs import GROUP_COLOR_CSS

MAX_DISPLAYED_MEMBERS = 1500
MAX_FAMILY_VERTICES = 25_000
MAX_NAME_LENGTH = 200
MAX_EVIDENCE_LENGTH = 2 * MAX_NAME_LENGTH

_COMPONENT_KEY = "family"
_STATE_KEY = "family-scene"
# The component is in a shadow root, so it needs its own copy of Leaflet's style sheet.
_LEAFLET_CSS = (STATIC_DIRECTORY / "vendor" / "leaflet.css").read_text("utf-8")
_GRAPH_COMPONENT = register_component(
    "derivation_graph", base_css=f"{_LEAFLET_CSS}.explorer{{{MAP_COLOR_CSS}}}{GROUP_COLOR_CSS}"
)


@dataclass
class _GraphState:
    """A session's current family, its component data, and the row selected in the browser."""

    graph: LinkGraph
    rows: list[int]
    data: dict[str, Any]
    selected_row: int | None = None


def render_family_graph(
    graph: LinkGraph,
    member_rows: IntArray,
    selected_row: int,
    *,
    is_shipped: bool,
    on_select: Callable[[int], None],
) -> None:
    """Render a family as a tree or a table beside a map, all with the same selected feature.

    Parameters
    ----------
    graph
        The features and their links.
    member_rows
        The family's rows in `graph.features`: the root first, and each feature after its
        source. Only the first `MAX_DISPLAYED_MEMBERS` are drawn.
    selected_row
        The row of the feature to highlight.
    is_shipped
        Whether `graph` is the bundled US data, whose scenes are cached for all sessions.
    on_select
        Called with the row of a feature that the user clicks, before the page's next run.
    """
    if len(member_rows) > MAX_DISPLAYED_MEMBERS:
        st.caption(
            f"The first {MAX_DISPLAYED_MEMBERS:,} features are drawn; the downloads have all."
        )
    rows = member_rows[:MAX_DISPLAYED_MEMBERS].tolist()
    state = _get_graph_state(graph, rows, is_shipped=is_shipped)
    # A click in the browser leaves the data unchanged, so Streamlit does not resend the geometry.
    if selected_row != state.selected_row or _COMPONENT_KEY not in st.session_state:
        state.selected_row = selected_row
        state.data["selection"] = {"row": selected_row, "id": uuid4().hex}

    def handle_selection() -> None:
        selection = st.session_state[_COMPONENT_KEY].get("selection") or {}
        if selection.get("sceneId") == state.data["sceneId"] and selection.get("row") in rows:
            state.selected_row = int(selection["row"])
            on_select(state.selected_row)

    _GRAPH_COMPONENT(key=_COMPONENT_KEY, data=state.data, on_selection_change=handle_selection)


def serialize_scene(graph: LinkGraph, rows: list[int]) -> str:
    """Serialize a family's members, their links and the basemap around them.

    Parameters
    ----------
    graph
        The features and their links.
    rows
        Rows of `graph.features`: the root first, and each feature after its source.

    Returns
    -------
    str
        A `Scene` of `frontend/derivation_graph/types.d.ts` as JSON, which takes a tenth of the
        memory of the nested lists.
    """
    member_rows = np.array(rows)
    features = graph.features.iloc[member_rows]
    shapes = get_display_geometries(features)
    shapes = leaflet_geometry.shift_to_longitude(shapes, shapely.point_on_surface(shapes[0]).x)
    simplified_shapes = leaflet_geometry.simplify_to_vertex_limit(shapes, MAX_FAMILY_VERTICES)
    marker_points = leaflet_geometry.to_leaflet_points(_compute_marker_points(shapes))
    index_by_row = {row: index for index, row in enumerate(rows)}
    evidence = ["", *graph.links["evidence"].iloc[graph.link_row[member_rows[1:]]]]
    has_namesake = features["name"].duplicated(keep=False).tolist()
    is_schematic = leaflet_geometry.is_schematic_line(shapes, features["category"]).tolist()
    nodes = [
        {
            "row": row,
            "name": feature["name"][:MAX_NAME_LENGTH],
            "category": feature["category"],
            "group": GROUP_BY_CATEGORY[feature["category"]],
            "state": feature.get("states", "") if has_namesake[index] else "",
            "sourceIndex": index_by_row[int(graph.source[row])] if index else None,
            "probability": round(graph.probability[row], 3),
            "probabilityText": format_probability(graph.probability[row]),
            "evidence": evidence[index][:MAX_EVIDENCE_LENGTH],
            "point": marker_points[index],
            "shape": leaflet_geometry.to_leaflet_paths(simplified_shapes[index : index + 1]),
            "isSchematic": is_schematic[index],
        }
        for index, (row, feature) in enumerate(zip(rows, features.to_dict("records"), strict=True))
    ]
    initial_bounds = compute_initial_bounds(graph, shapes)
    scene = {
        "nodes": nodes,
        "isFlat": is_flat_map(graph.features),
        "initialBounds": leaflet_geometry.to_leaflet_bounds(initial_bounds),
        "backdrop": build_basemap(graph, initial_bounds, member_rows),
    }
    return json.dumps(scene, separators=(",", ":"))


def _get_graph_state(graph: LinkGraph, rows: list[int], *, is_shipped: bool) -> _GraphState:
    """Return the session's state, after replacing it if it is for another family."""
    state: _GraphState | None = st.session_state.get(_STATE_KEY)
    if state is None or state.graph is not graph or state.rows != rows:
        scene = _get_cached_scene(graph, rows) if is_shipped else serialize_scene(graph, rows)
        attribution = _format_attribution(graph, is_shipped=is_shipped)
        data = {"sceneId": uuid4().hex, "scene": scene, "attribution": attribution}
        state = st.session_state[_STATE_KEY] = _GraphState(graph, rows, data)
    return state


@st.cache_resource(max_entries=8, show_spinner=False)
def _get_cached_scene(_graph: LinkGraph, rows: list[int]) -> str:
    """Serialize a family of the bundled data. Only `rows` is part of the cache key."""
    return serialize_scene(_graph, rows)


def _format_attribution(graph: LinkGraph, *, is_shipped: bool) -> str:
    """List each data source of the features and of the basemap once."""
    sources = []
    if is_shipped:
        sources += us_dataset.ATTRIBUTION.split(", ")
    if not is_flat_map(graph.features):
        sources += gazetteer.CREDIT.split(", ")
    return ", ".join(dict.fromkeys(sources))


def _compute_marker_points(shapes: np.ndarray) -> np.ndarray:
    """Return a point on each shape. For a root that is a line, it is nearest to the others."""
    points = shapely.point_on_surface(shapes)
    if len(shapes) > 1 and shapely.get_dimensions(shapes[0]) == 1:
        centroid = shapely.multipoints(points[1:]).centroid
        points[0] = shapely.get_point(shapely.shortest_line(shapes[0], centroid), 0)
    return points
