"""Download buttons whose files are created only when they are clicked."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import is_
from typing import Any
from weakref import ref

import pandas as pd
import streamlit as st
from anyascii import anyascii

from toponymy.geo.region import Region
from toponymy.maps.export import export_result
from toponymy.maps.spec import MapSpec
from toponymy.names.registry import get_country_views
from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.ui.state import atlas_cache

MIME_TYPES = {
    "atlas": "application/zip",
    "csv": "text/csv",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "geojson": "application/geo+json",
    "gpkg": "application/geopackage+sqlite3",
    "graphml": "application/graphml+xml",
    "png": "image/png",
    "svg": "image/svg+xml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_MAX_FILE_STEM_LENGTH = 60


def render_map_downloads(
    map_spec: MapSpec, *, name: str, table: pd.DataFrame | None = None, key: str = ""
) -> None:
    """Render buttons that download a result as CSV, and its map as GeoJSON, PNG and SVG.

    Parameters
    ----------
    map_spec
        The map to export.
    name
        The text from which the file names are derived.
    table
        The rows to export instead of `map_spec.features`.
    key
        A suffix that distinguishes the buttons of several maps on one page.
    """
    file_stem, load_map = slugify_file_name(name), _create_map_loader(map_spec)

    def export_file(file_format: str) -> bytes:
        loaded_map = load_map()
        rows = loaded_map.features if table is None else table
        return export_result(file_format, loaded_map.region.exported(rows), loaded_map)

    with st.container(horizontal=True, gap="xsmall"):
        for label in ("CSV", "GeoJSON", "PNG", "SVG"):
            file_format = label.lower()
            render_download_button(
                label, partial(export_file, file_format), f"{file_stem}.{file_format}", key=key
            )


def render_download_button(
    label: str, create_content: Callable[[], bytes], file_name: str, *, key: str = ""
) -> None:
    """Render a download button. A click reruns the page first; see `frontend/page/downloads.js`.

    Parameters
    ----------
    label
        The button's text.
    create_content
        Returns the file's bytes after a click. The server retains it, so it must not reference a
        shipped atlas.
    file_name
        The suggested file name, whose extension is a key of `MIME_TYPES`.
    key
        A suffix that distinguishes buttons with the same `label` on one page.
    """
    st.download_button(
        label,
        create_content,
        file_name,
        MIME_TYPES[file_name.rpartition(".")[2]],
        key=f"download-{label}-{key}",
        on_click="ignore",
        icon=":material/download:",
    )


def slugify_file_name(name: str) -> str:
    """Convert text to a file stem that is valid on every operating system.

    Parameters
    ----------
    name
        Text in any script.

    Returns
    -------
    str
        Lowercase ASCII words joined by hyphens, truncated to 60 characters. It may be empty.
    """
    return "-".join(re.findall("[a-z0-9]+", anyascii(name).lower()))[:_MAX_FILE_STEM_LENGTH]


def _create_map_loader(map_spec: MapSpec) -> Callable[[], MapSpec]:
    """Return a function that returns `map_spec`, but does not keep a shipped region in memory."""
    region_id = atlas_cache.get_shipped_region_id(map_spec.region)
    if region_id is None:
        return lambda: map_spec
    map_fields = {name: value for name, value in vars(map_spec).items() if name != "region"}
    load_region = partial(_get_or_load_region, ref(map_spec.region), region_id)
    features = map_spec.features
    for layer in ("units", "edges"):
        geometries = getattr(map_spec.region, layer).geometry.reindex(features.index)
        if all(map(is_, features.geometry.to_numpy(), geometries.to_numpy(), strict=True)):
            map_fields["features"] = pd.DataFrame(features).assign(geometry=None)
            return partial(_restore_map, load_region, map_fields, layer)
    return partial(_restore_map, load_region, map_fields, None)


def _get_or_load_region(region_reference: ref[Region], region_id: str) -> Region:
    """Return a shipped region or a country view, which is reloaded if its atlas was evicted."""
    if region := region_reference():
        return region
    if region_id in get_country_views():
        return atlas_cache.get_shipped_atlas(region_id).region
    return Region.load(CHECKPOINTS_DIRECTORY / region_id)


def _restore_map(
    load_region: Callable[[], Region], map_fields: dict[str, Any], geometry_layer: str | None
) -> MapSpec:
    """Rebuild a map, with geometries from the region's `geometry_layer` if that is set."""
    map_spec = MapSpec(load_region(), **map_fields)
    if geometry_layer is None:
        return map_spec
    geometries = getattr(map_spec.region, geometry_layer).geometry[map_spec.features.index]
    return replace(map_spec, features=map_spec.features.set_geometry(geometries))
