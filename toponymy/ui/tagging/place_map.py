"""Render a folium map of places by role, which by default loads files only from the app's host."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import folium
import numpy as np
import shapely
import streamlit as st

from toponymy.geo import gazetteer
from toponymy.geo.place import Place
from toponymy.text.document import Role
from toponymy.ui.components.leaflet_geometry import shift_to_longitude
from toponymy.ui.components.loader import MAP_COLOR_CSS, build_style_tag, read_built_file
from toponymy.ui.formatting import format_count
from toponymy.ui.state.session_cache import memoize_in_session
from toponymy.ui.tagging.highlights import (
    ROLE_COLOR_CSS,
    ROLE_STYLES,
    escape_html,
    format_place_label,
)

MAX_MARKERS = 500
MAX_OUTLINES = 40

_MAX_LABEL_LENGTH = 40
_STATIC_URL = "app/static"  # relative, because a host may serve the app under a base path
_TILE_URL = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_TILE_ATTRIBUTION = (
    '© <a href="https://www.openstreetmap.org/copyright" target="_blank">OpenStreetMap</a> '
    "contributors"
)


class PlaceMarker(NamedTuple):
    """A place and a role in which a text mentions it."""

    place: Place
    role: Role


def render_place_map(
    markers: Iterable[PlaceMarker], *, count_noun: str, height: int, key: str
) -> None:
    """Render up to `MAX_MARKERS` distinct markers, ranked by role and then by frequency.

    Parameters
    ----------
    markers
        A marker for each occurrence. Its tooltip gives the number of occurrences.
    count_noun
        The singular noun for an occurrence, such as "mention".
    height
        The height of the map, in pixels.
    key
        A key that is unique among the app's place maps.
    """
    counts = Counter(markers)
    ranked_counts = sorted(counts.most_common(), key=lambda item: list(Role).index(item[0].role))
    marker_counts = ranked_counts[:MAX_MARKERS]
    # folium gives its elements random ids, so building the map again would reload the iframe.
    html = memoize_in_session(
        f"place-map-{key}",
        marker_counts,
        lambda: _build_folium_map(marker_counts, count_noun).get_root().render(),
    )
    st.html(build_style_tag("place_map_frame"))
    st.iframe(html, height=height, alt="Map of the places")
    st.html(f'<div class="map-credit">{gazetteer.CREDIT}</div>')
    if len(counts) > MAX_MARKERS:
        st.caption(
            f"Only {MAX_MARKERS} of {len(counts):,} places are shown; the downloads have all."
        )


def _build_folium_map(
    marker_counts: Sequence[tuple[PlaceMarker, int]], count_noun: str
) -> folium.Map:
    """Build the outlines, markers and optional tiles. `frontend/tagging/place_map.js` adds more."""
    folium_map = folium.Map(tiles=None, zoom_control=False, zoom_snap=0.5, max_zoom=17)
    folium_map.default_js = [("leaflet", f"{_STATIC_URL}/vendor/leaflet.js")]
    folium_map.default_css = [("leaflet_css", f"{_STATIC_URL}/vendor/leaflet.css")]
    folium_map.glyphicons_css = ""
    figure: Any = folium_map.get_root()
    # An Element is a Jinja template.
    figure.header.add_child(folium.Element(f"{{% raw %}}{_build_head_html()}{{% endraw %}}"))

    markers = [marker for marker, _ in marker_counts]
    central_meridian = _choose_central_meridian([marker.place.lon for marker in markers])
    outlines = _build_feature_collection(_build_outline_features(markers, central_meridian))
    folium.GeoJson(outlines, control=False, interactive=False).add_to(folium_map)
    marker_layer = folium.GeoJson(
        _build_feature_collection(
            _build_marker_feature(marker, format_count(count, count_noun), central_meridian)
            for marker, count in marker_counts
        ),
        control=False,
        point_to_layer=folium.JsCode("createPlaceMarker"),
    ).add_to(folium_map)
    folium.TileLayer(
        _TILE_URL,
        attr=_TILE_ATTRIBUTION,
        name="Streets, from OpenStreetMap",
        overlay=True,
        show=False,
        # The tile usage policy requires a Referer, whatever the host's Referrer-Policy header is.
        referrer_policy="origin",
    ).add_to(folium_map)
    folium.LayerControl(collapsed=False).add_to(folium_map)

    call = f"initializePlaceMap({folium_map.get_name()}, {marker_layer.get_name()})"
    figure.script.add_child(folium.Element(f'addEventListener("DOMContentLoaded", () => {call});'))
    return folium_map


def _build_head_html() -> str:
    css = f":root{{{MAP_COLOR_CSS}}}{ROLE_COLOR_CSS}{read_built_file('place_map.css')}"
    return f"<style>{css}</style><script>{read_built_file('place_map.js')}</script>"


def _choose_central_meridian(longitudes: Sequence[float]) -> int:
    """Return 180 if the longitudes span under 180° only across the antimeridian, and else 0."""
    if not longitudes:
        return 0
    return 180 if np.ptp(np.mod(longitudes, 360)) < 180 < np.ptp(longitudes) else 0


def _build_outline_features(
    markers: Sequence[PlaceMarker], central_meridian: int
) -> list[dict[str, Any]]:
    """Return the first `MAX_OUTLINES` outlines in reverse, so that the first is drawn on top."""
    features: list[dict[str, Any]] = []
    for place, role in markers:
        if len(features) == MAX_OUTLINES:
            break
        outline = gazetteer.outline(place)
        if outline is None:
            continue
        (outline,) = shift_to_longitude(np.array([outline]), central_meridian)
        geojson = shapely.to_geojson(shapely.transform(outline, lambda points: points.round(3)))
        style = {"className": f"outline role-{role}"}
        features.append(_build_feature(json.loads(geojson), style=style))
    return features[::-1]


def _build_marker_feature(
    marker: PlaceMarker, count_label: str, central_meridian: int
) -> dict[str, Any]:
    """Return a point with the `PlaceProperties` of `frontend/tagging/place_map.js`."""
    place, role = marker
    lon = place.lon % 360 if central_meridian else place.lon
    # The name of an approximate place comes from the user's text, and Leaflet parses it as HTML.
    label_html = escape_html(format_place_label(place))
    return _build_feature(
        {"type": "Point", "coordinates": [lon, place.lat]},
        role=role,
        letter=ROLE_STYLES[role].letter,
        nameHtml=escape_html(place.name[:_MAX_LABEL_LENGTH]),
        tooltipHtml=f"<b>{label_html}</b><br>{role.capitalize()}, {count_label}",
        radiusKm=place.radius_km,
    )


def _build_feature(geometry: object, **properties: object) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _build_feature_collection(features: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "features": list(features)}
