"""Render a `MapSpec` with the deck.gl component in `frontend/deck_map/`, and track its viewport."""

import base64
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import streamlit as st

from toponymy.geo.region import Region
from toponymy.maps.basemap import encode_basemap
from toponymy.maps.spec import LAYER_COLORS, MapSpec, Viewport, align_longitudes
from toponymy.paths import shipped_atlases
from toponymy.types import IntArray
from toponymy.ui.components.deck_layers import build_deck
from toponymy.ui.components.loader import get_versioned_path, register_component
from toponymy.ui.state import atlas_cache
from toponymy.ui.state.session import get_session_state

MAX_ASPECT_RATIO = 1.8  # width divided by height of a map's frame

_MAP_SCRIPT_PATH = get_versioned_path("frontend/deck_map.js")
_MAP_COMPONENT = register_component("deck_map", script_name="deck_map_loader")
# A separate element does not change with a map's colors, so Streamlit sends the geometry once.
_GEOMETRY_LOADER_COMPONENT = register_component("geometry_loader")
# The loader's data for each region that has no static file. It is freed with the region.
_geometry_payloads: WeakKeyDictionary[Region, dict[str, str]] = WeakKeyDictionary()


@dataclass
class _GeometryState:
    """The geometry that a session's browser has been told to fetch."""

    prefetched_region_id: str | None = None


def prefetch_region_geometry(region_id: str) -> None:
    """Make the browser fetch a region's geometry and deck.gl while the server loads the atlas.

    Parameters
    ----------
    region_id
        An untrusted id. For a region without a static file, only deck.gl is fetched. Consecutive
        calls with the same id have no further effect.
    """
    state = get_session_state(_GeometryState)
    if state.prefetched_region_id != region_id:
        state.prefetched_region_id = region_id
        data = {"path": _get_geometry_path(region_id), "scriptPath": _MAP_SCRIPT_PATH}
        _GEOMETRY_LOADER_COMPONENT(key="unseen-prefetch", data=data)


def render_map(
    map_spec: MapSpec,
    *,
    page_id: str,
    map_index: int = 0,
    on_click: Callable[[float, float], None] | None = None,
    on_outline: Callable[[list[tuple[float, float]]], None] | None = None,
) -> None:
    """Render an interactive map that follows the width of its container and the theme.

    The callbacks run before the page's next run. The session retains them, so they must not
    reference an atlas.

    Parameters
    ----------
    map_spec
        The map. Its `viewport` is updated in place with the visible bounds.
    page_id
        Maps with the same id, region and initial bounds pan and zoom together.
    map_index
        Distinguishes the maps of one page.
    on_click
        Called with the latitude and longitude of a click.
    on_outline
        Called with the (longitude, latitude) vertices of a polygon that the user draws. The map
        has a lasso tool only if this is given.
    """
    region_id = atlas_cache.get_shipped_region_id(map_spec.region)
    if geometry_path := _get_geometry_path(region_id):
        st.empty()  # in place of the geometry loader, so that the map keeps its element index
    else:
        region_id = _send_geometry(map_spec.region, region_id, key=f"unseen-{page_id}-{map_index}")
    key = f"map-{page_id}-{region_id}-{map_index}"
    camera_id = f"{page_id}-{region_id}-{map_spec.initial_bounds}"
    data = _serialize_map(map_spec) | {
        "path": geometry_path,
        "scriptPath": _MAP_SCRIPT_PATH,
        "regionId": region_id,
        "key": key,
        "cameraId": camera_id,
        "isClickable": on_click is not None,
        "hasLasso": on_outline is not None,
    }

    def handle_click() -> None:
        if on_click and (point := st.session_state[key].get("click")):
            on_click(round(point["lat"], 4), round(point["lon"], 4))

    def handle_outline() -> None:
        if on_outline and (vertices := st.session_state[key].get("outline")):
            on_outline(vertices)

    with st.container(gap=None):
        _MAP_COMPONENT(
            key=key, data=data, on_click_change=handle_click, on_outline_change=handle_outline
        )
        track_viewport(map_spec, map_key=key, camera_id=camera_id)


def track_viewport(map_spec: MapSpec, *, map_key: str, camera_id: str) -> None:
    """Keep `map_spec.viewport` equal to the visible bounds, which exported figures display.

    Parameters
    ----------
    map_spec
        The map, whose `viewport` is updated in place.
    map_key
        The key of the map's component.
    camera_id
        The map's camera. Bounds reported for another camera are out of date.
    """
    with st.container(key=f"unseen-viewport-{map_key}"):
        _receive_viewport(map_spec.viewport, _compute_initial_bounds(map_spec), map_key, camera_id)


def _serialize_map(map_spec: MapSpec) -> dict[str, object]:
    """Return the fields of `MapData`, in `frontend/deck_map/types.d.ts`, that come from a spec."""
    colors: dict[str, object] = {
        **LAYER_COLORS,
        "fills": (map_spec.palette.light, map_spec.palette.dark),
    }
    arrays = {"unitClasses": _compress_array(map_spec.classes, "u1")}
    bounds = map_spec.initial_bounds
    data: dict[str, object] = {
        "title": map_spec.title,
        "attribution": map_spec.attribution,
        "maxAspectRatio": MAX_ASPECT_RATIO,
        "initialBounds": [bounds[:2], bounds[2:]] if bounds else None,
        # pydeck indents its JSON.
        "deck": json.dumps(json.loads(build_deck(map_spec).to_json()), separators=(",", ":")),
        "colors": colors,
        "arrays": arrays,
        "pins": map_spec.pins.to_dict("records"),
    }
    if edges := map_spec.edge_layer:
        colors["lines"] = edges.palette.light, edges.palette.dark
        colors["line"] = edges.palette.light[1], edges.palette.dark[1]
        arrays["edgeClasses"] = _compress_array(edges.classes, "u1")
        data["edgeLabel"] = edges.label
    if legend := map_spec.legend:
        data["legend"] = {
            "title": legend.title,
            "labels": legend.labels,
            "colors": (legend.palette.light, legend.palette.dark),
            "isRamp": legend.is_ramp,
        }
    if map_spec.tooltips:
        indices, texts = pd.factorize(pd.Series(map_spec.tooltips))
        arrays["tooltipIndices"] = _compress_array(indices, "<u4")
        data["tooltips"] = texts.tolist()
    if len(map_spec.dots):
        data["dots"] = _serialize_dots(map_spec)
    return data


def _compress_array(values: IntArray, dtype: str) -> str:
    """Return `values` as `dtype`, compressed with zlib and encoded in Base64."""
    return base64.b64encode(zlib.compress(values.astype(dtype).tobytes())).decode()


def _serialize_dots(map_spec: MapSpec) -> dict[str, object]:
    """Return the dots by column, with longitudes within 180° of the region's center."""
    dots = map_spec.dots
    return {
        "lon": align_longitudes(map_spec.region, dots["lon"]).round(4).tolist(),
        "lat": dots["lat"].astype(float).round(4).tolist(),
        "group": dots["group"].tolist(),
        "name": dots["name"].tolist() if (dots["name"] != "").any() else [],
        "radius": map_spec.dot_radius,
        "checksum": zlib.crc32(dots[["lon", "lat", "group"]].to_numpy(float).tobytes()),
    }


def _send_geometry(region: Region, region_id: str | None, *, key: str) -> str:
    """Send a view's or a user's region over the session's connection, and return its id.

    A user's region has no `region_id`, and gets a random one.
    """
    if (payload := _geometry_payloads.get(region)) is None:
        payload = {"regionId": region_id or uuid4().hex, "json": encode_basemap(region)}
        _geometry_payloads[region] = payload
    _GEOMETRY_LOADER_COMPONENT(key=key, data=payload)
    return payload["regionId"]


def _get_geometry_path(region_id: str | None) -> str | None:
    """Return the path of a region's geometry relative to `static/`, if it is a shipped atlas's."""
    if region_id not in shipped_atlases():
        return None
    return get_versioned_path(f"regions/{region_id}.json.gz")


# A fragment, so that a pan does not rerun the page. The session retains its arguments, which
# therefore must not include the region.
@st.fragment
def _receive_viewport(
    viewport: Viewport, initial_bounds: list[float] | None, map_key: str, camera_id: str
) -> None:
    mount_reporter = register_component("viewport_reporter")
    state = mount_reporter(
        key=f"viewport-{map_key}", data={"mapKey": map_key}, on_viewport_change=lambda: None
    )
    report = state.get("viewport") or {}
    viewport.bounds = report["bounds"] if report.get("cameraId") == camera_id else initial_bounds


def _compute_initial_bounds(map_spec: MapSpec) -> list[float] | None:
    """Return the visible bounds before any pan or zoom, or None for the whole region."""
    metadata = map_spec.region.about
    bounds = map_spec.initial_bounds or (None if metadata.is_global else metadata.view)
    if bounds is None:
        return None
    # The frame is in Web Mercator, and shows more than `bounds` along one axis.
    lon, lat = np.radians(np.reshape(bounds, (2, 2))).T
    y = np.arcsinh(np.tan(lat))
    y_offsets = np.array([-0.5, 0.5]) * max(np.ptp(y), np.ptp(lon) / MAX_ASPECT_RATIO)
    west, east = np.degrees(lon.mean() + MAX_ASPECT_RATIO * y_offsets).tolist()
    south, north = np.degrees(np.arctan(np.sinh(y.mean() + y_offsets))).tolist()
    return [west, south, east, north]
