"""Convert a `MapSpec` to a pydeck specification.

A string that starts with "@@#" refers to geometry or a color that the browser already has, and a
`Function` to one in `frontend/deck_map/layers.js`. The specification therefore contains no
coordinates, classes or user text.
"""

import pydeck
from pydeck.types import Function, String

from toponymy.maps.spec import EdgeLayer, MapSpec

# A line up to this width needs no joints, which are slow to compile and draw.
_MAX_UNJOINED_WIDTH_PIXELS = 2.5


def build_deck(map_spec: MapSpec) -> pydeck.Deck:
    """Build the layers of a map, except for its dots.

    Parameters
    ----------
    map_spec
        The map. Its classes of units and edges are sent separately.

    Returns
    -------
    pydeck.Deck
        From bottom to top: units, their boundaries, lakes, and any highlighted edges.
    """
    layers = [
        _build_polygon_layer("units", Function("lookUpByUnit", values="@@#fills")),
        pydeck.Layer(
            "HairlineLayer",
            "@@#edges",
            "edges",
            kinds=_reference_constant("edgeKinds"),
            unit_edge_min_zoom=_reference_constant("unitEdgeMinZoom"),
            color=_reference_constant("hairline"),
            province_color=_reference_constant("province"),
        ),
        _build_polygon_layer("lakes", Function("constant", value="@@#water")),
    ]
    if map_spec.edge_layer:
        layers.append(_build_edge_layer(map_spec.edge_layer))
    return pydeck.Deck(layers, map_provider=None, map_style=None)


def _build_edge_layer(edges: EdgeLayer) -> pydeck.Layer:
    """Build a SegmentLayer if all lines are thin, and a PathLayer otherwise."""
    data = Function("selectEdges").serialize()
    style = {
        "get_color": Function("lookUpByEdge", values="@@#lines"),
        "get_width": Function("lookUpByEdge", values=edges.widths),
    }
    # deck.gl passes a layer's GPU state to the next layer with its id, so each type has its own id.
    if max(edges.widths) <= _MAX_UNJOINED_WIDTH_PIXELS:
        return pydeck.Layer("SegmentLayer", data, "lines-segments", **style)
    return pydeck.Layer(
        "PathLayer",
        data,
        "lines-paths",
        **style,
        get_path="positions",
        position_format=String("XY"),
        width_units=String("pixels"),
        cap_rounded=True,
        joint_rounded=True,
    )


def _build_polygon_layer(layer_id: str, fill_color: Function) -> pydeck.Layer:
    """Fill the basemap's polygons of that name. Equal options let layers share a shader program."""
    return pydeck.Layer(
        "SolidPolygonLayer",
        f"@@#{layer_id}",
        layer_id,
        get_polygon=Function("identity"),
        position_format=String("XY"),
        get_fill_color=fill_color,
        update_triggers={"getFillColor": ["@@#encodedUnitClasses", "@@#fills"]},
        pickable=True,
    )


def _reference_constant(name: str) -> String:
    return String(f"@@#{name}")
