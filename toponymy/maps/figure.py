"""Render a `MapSpec` with Matplotlib as an equal-area print figure, one journal page wide."""

import io
import itertools
import math
import textwrap
import threading
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from matplotlib import patheffects, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.text import Text

from toponymy.geo.region import RegionMetadata
from toponymy.maps.extent import Extent, compute_extent
from toponymy.maps.spec import (
    DOT_PALETTE,
    LAYER_COLORS,
    Legend,
    MapSpec,
    compute_label_scales,
    find_province_edges,
)

_LIGHT_COLORS = {layer: light for layer, (light, _) in LAYER_COLORS.items()}
_FIGURE_WIDTH_INCHES = 7.1  # 180 mm, the two-column width of most journals
_MARGIN_INCHES = 0.15
_CONTENT_WIDTH_INCHES = _FIGURE_WIDTH_INCHES - 2 * _MARGIN_INCHES
_MAX_MAP_HEIGHT_INCHES = 7.0
_TEXT_ROW_INCHES = 0.19  # one line of 8-point text
_POINTS_PER_INCH = 72
_LABEL_PIXELS_PER_INCH = 80  # converts the screen map's label density to print
_POINTS_PER_PIXEL = 0.6  # converts the screen map's line widths to print
_MAX_TOWN_LABELS = 25
_MARKERS = "o^sDvP"  # one per dot group, so that groups are distinct in grayscale
_savefig_lock = threading.Lock()  # Matplotlib's rcParams are global to all threads


def render_figure(map_spec: MapSpec, file_format: str) -> bytes:
    """Render a map with its title, scale bar, legend and attribution.

    Parameters
    ----------
    map_spec
        The figure is cropped to its `viewport`.
    file_format
        "png" for 300 dpi, or "svg" for vector output with editable text.

    Returns
    -------
    bytes
        The content of the file.
    """
    extent = compute_extent(map_spec.region, map_spec.viewport.bounds)
    map_spec = replace(map_spec, region=extent.region)
    metadata, legend = map_spec.region.about, map_spec.legend
    west, south, east, north = extent.bounds
    km_per_inch = max(
        (east - west) / _CONTENT_WIDTH_INCHES, (north - south) / _MAX_MAP_HEIGHT_INCHES
    )
    map_height_inches = (north - south) / km_per_inch
    title_lines = _wrap_text(map_spec.title, 68, max_lines=2)
    notice_lines = _wrap_text(" ".join(map_spec.notices), 115, max_lines=3)
    credit_parts = ["Toponymy Atlas", map_spec.attribution, _get_projection_name(metadata)]
    credit_lines = _wrap_text(" · ".join(filter(None, credit_parts)), 135, max_lines=4)
    handles = _create_legend_handles(map_spec)
    column_count = _count_legend_columns(handles)
    has_scale_bar = not metadata.is_global  # a world map has no single scale
    row_heights = {
        "title": 0.22 * len(title_lines) + 0.12,
        "notices": _TEXT_ROW_INCHES * len(notice_lines) if map_spec.notices else 0,
        "map": map_height_inches,
        "scale_bar": (0.25 if has_scale_bar else 0) + 0.05,
        "legend_title": _TEXT_ROW_INCHES if legend else 0,
        "color_ramp": 0.38 if legend and legend.is_ramp else 0,
        "legend_entries": _TEXT_ROW_INCHES * math.ceil(len(handles) / column_count),
        "credit": 0.12 * len(credit_lines) + 0.08,
    }
    figure, row_axes = _create_figure(list(row_heights.values()))
    axes = dict(zip(row_heights, row_axes, strict=True))

    title = "\n".join(title_lines)
    axes["title"].text(0, 1, title, size=12, weight="bold", va="top", parse_math=False)
    if map_spec.notices:
        axes["notices"].text(0, 1, "\n".join(notice_lines), size=8, va="top", parse_math=False)
    offsets_km_per_inch = np.array([-0.505, 0.505]) * km_per_inch  # includes 1% of padding
    xlim = (west + east) / 2 + offsets_km_per_inch * _CONTENT_WIDTH_INCHES
    ylim = (south + north) / 2 + offsets_km_per_inch * map_height_inches
    extent = replace(extent, bounds=np.column_stack([xlim, ylim]).ravel())
    _draw_layers(axes["map"], map_spec, extent)
    _draw_dots(axes["map"], map_spec)
    _draw_labels(axes["map"], map_spec, extent, km_per_pixel=km_per_inch / _LABEL_PIXELS_PER_INCH)
    axes["map"].set(xlim=xlim, ylim=ylim)
    if has_scale_bar:
        _draw_scale_bar(axes["scale_bar"], float(np.ptp(axes["map"].get_xlim())), metadata)
    if legend:
        legend_title = _wrap_text(legend.title, 120)[0]
        axes["legend_title"].text(0, 1, legend_title, size=8, va="top", parse_math=False)
        if legend.is_ramp:
            _draw_color_ramp(axes["color_ramp"], legend)
    if handles:
        _draw_legend_entries(axes["legend_entries"], handles, column_count)
    axes["credit"].text(0, 0, "\n".join(credit_lines), size=6.5, color="#555555", parse_math=False)

    buffer = io.BytesIO()
    with _savefig_lock, rc_context({"svg.fonttype": "none"}):
        add_fallback_fonts(figure)
        figure.savefig(buffer, format=file_format, dpi=300)
    return buffer.getvalue()


def add_fallback_fonts(figure: Figure) -> None:
    """Add installed fonts as fallbacks for the characters that the default font lacks.

    Parameters
    ----------
    figure
        The font family of each of its text objects is modified in place.
    """
    texts, default_font = figure.findobj(Text), FontProperties()
    characters = {c for text in texts for c in text.get_text() if not c.isspace()}
    missing_characters = _find_missing_glyphs(findfont(default_font), characters)
    families = list(default_font.get_family())
    for font in fontManager.ttflist:
        if not missing_characters:
            break
        # The Last Resort font has a placeholder glyph for every character.
        if font.style != "normal" or font.name.startswith("Last"):
            continue
        remaining_characters = _find_missing_glyphs(font.fname, missing_characters)
        if remaining_characters != missing_characters:
            families.append(font.name)
            missing_characters = remaining_characters
    for text in texts:
        text.set_fontfamily(families)


def _find_missing_glyphs(font_path: str, characters: set[str]) -> set[str]:
    """Return the characters for which the font has no glyph: all of them if it is unreadable."""
    try:
        font = FT2Font(font_path)
    except OSError, RuntimeError:  # Matplotlib's font cache can list deleted files
        return characters
    return {character for character in characters if not font.get_char_index(ord(character))}


def _create_figure(row_heights_inches: list[float]) -> tuple[Figure, list[Axes]]:
    """Create a figure with a vertical stack of frameless axes, listed from top to bottom."""
    height = sum(row_heights_inches) + 2 * _MARGIN_INCHES
    figure = Figure(figsize=(_FIGURE_WIDTH_INCHES, height), facecolor="white")
    left = _MARGIN_INCHES / _FIGURE_WIDTH_INCHES
    row_ends = _MARGIN_INCHES + np.cumsum(row_heights_inches)
    row_axes = [
        figure.add_axes((left, 1 - row_end / height, 1 - 2 * left, row_height / height))
        for row_height, row_end in zip(row_heights_inches, row_ends, strict=True)
    ]
    for axes in row_axes:
        axes.set_axis_off()
    return figure, row_axes


def _wrap_text(text: str, width: int, max_lines: int = 1) -> list[str]:
    """Wrap `text` to between 1 and `max_lines` lines, truncating it with an ellipsis."""
    # SVG is XML, which does not allow control characters.
    printable_text = "".join(c if c.isprintable() else " " for c in text)
    lines = textwrap.wrap(
        printable_text, width, max_lines=max_lines, break_on_hyphens=False, placeholder=" …"
    )
    return lines or [""]


def _draw_layers(axes: Axes, map_spec: MapSpec, extent: Extent) -> None:
    """Draw the visible units, unit edges, province edges, lakes and highlighted edges."""
    region = map_spec.region
    edges = region.edges.geometry.to_crs(region.crs)
    lakes = region.lakes.geometry.to_crs(region.crs)
    is_unit_visible = extent.get_visibility_mask(region.projected_units)
    is_edge_visible = extent.get_visibility_mask(edges)
    units = region.projected_units[is_unit_visible]
    fill_colors = np.array(map_spec.palette.light)[map_spec.classes[is_unit_visible]]
    province_edges = edges[is_edge_visible & (find_province_edges(region) > 0)]
    visible_lakes = lakes[extent.get_visibility_mask(lakes)]
    _draw_geometries(axes, units, facecolors=fill_colors, edgecolors=fill_colors, linewidths=0.2)
    if not region.about.is_global:  # at that scale, most units are a few line widths across
        _draw_geometries(
            axes, edges[is_edge_visible], edgecolors=_LIGHT_COLORS["hairline"], linewidths=0.25
        )
    _draw_geometries(axes, province_edges, edgecolors=_LIGHT_COLORS["province"], linewidths=0.4)
    _draw_geometries(axes, visible_lakes, facecolors=_LIGHT_COLORS["water"], linewidths=0)
    if edge_layer := map_spec.edge_layer:
        for class_index, width in enumerate(edge_layer.widths):
            _draw_geometries(
                axes,
                edges[is_edge_visible & (edge_layer.classes == class_index) & (width > 0)],
                edgecolors=edge_layer.palette.light[class_index],
                linewidths=width * _POINTS_PER_PIXEL,
                zorder=2,
            )


def _draw_geometries(axes: Axes, geometries: gpd.GeoSeries, **style: Any) -> None:
    """Draw projected polygons or lines as one `PathCollection` with the given `style`."""
    if geometries.empty:
        return
    style = {"facecolors": "none", "capstyle": "round", "joinstyle": "round"} | style
    axes.add_collection(
        PathCollection(_create_paths(geometries), transform=axes.transData, **style)
    )


def _create_paths(geometries: gpd.GeoSeries) -> list[Path]:
    """Return a compound path for each geometry. All are polygonal, or all are linear."""
    # Matplotlib fills by winding number, so a hole must run opposite to its shell.
    oriented = shapely.orient_polygons(geometries.to_numpy())
    lines, geometry_indices = shapely.get_parts(oriented, return_index=True)
    is_polygonal = shapely.get_dimensions(oriented[0]) == 2
    if is_polygonal:
        lines, part_indices = shapely.get_rings(lines, return_index=True)
        geometry_indices = geometry_indices[part_indices]
    vertices, line_indices = shapely.get_coordinates(lines, return_index=True)
    codes = np.where(np.diff(line_indices, prepend=-1), Path.MOVETO, Path.LINETO)
    if is_polygonal:
        codes[np.diff(line_indices, append=-1) != 0] = Path.CLOSEPOLY
    starts = np.searchsorted(geometry_indices[line_indices], np.arange(1, len(oriented)))
    return list(map(Path, np.split(vertices, starts), np.split(codes, starts), strict=True))


def _draw_dots(axes: Axes, map_spec: MapSpec) -> None:
    """Draw the dots, with smaller groups above larger ones."""
    radius = map_spec.dot_radius / (2 if map_spec.region.about.view else 1)
    for group, dots in map_spec.dots.groupby("group"):
        x, y = map_spec.region.project_points(dots["lat"], dots["lon"]).T
        axes.scatter(
            x, y, (1.5 * radius) ** 2, DOT_PALETTE.light[group], marker=_MARKERS[group],
            linewidths=0, alpha=0.85, zorder=1 + 0.5 / (2 + len(x)),
        )  # fmt: skip


def _draw_labels(axes: Axes, map_spec: MapSpec, extent: Extent, km_per_pixel: float) -> None:
    """Label every visible pin and, except on a world map, the largest towns that overlap no pin."""
    region = map_spec.region
    km_per_point = km_per_pixel * _LABEL_PIXELS_PER_INCH / _POINTS_PER_INCH
    pins = _select_visible(map_spec.pins, extent)
    scales = compute_label_scales(region)
    towns = _select_visible(region.towns.loc[scales.index[scales >= km_per_pixel]], extent)
    towns = towns.head(0 if region.about.is_global else _MAX_TOWN_LABELS)
    # Label positions and sizes are in typographic points.
    west, _, east, _ = extent.bounds / km_per_point
    pin_labels: list[tuple[float, float, float]] = []  # x, y and half width
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    color = _LIGHT_COLORS["ink"]

    def overlaps_pin_label(x: float, y: float, half_width: float) -> bool:
        return any(
            abs(x - pin_x) <= half_width + pin_half_width and abs(y - pin_y) < 10
            for pin_x, pin_y, pin_half_width in pin_labels
        )

    for places, font_size, font_weight in [(pins, 9, "bold"), (towns, 7, "normal")]:
        xy = region.project_points(places["lat"].astype(float), places["lon"].astype(float))
        for name, point in zip(places["name"], xy, strict=True):
            text = _wrap_text(name, 60)[0]
            x, y = point / km_per_point
            half_width = 0.36 * font_size * len(text)
            # A label near the left or right edge moves inward.
            x_offset = max(0, west + half_width - x) - max(0, x + half_width - east)
            y_offset = 3
            if places is pins:
                # Try below the pin, then above it, then progressively lower.
                y_offset = next(
                    offset
                    for offset in itertools.chain([-12, 4], itertools.count(-23, -11))
                    if not overlaps_pin_label(x + x_offset, y + offset, half_width)
                )
                pin_labels.append((x + x_offset, y + y_offset, half_width))
            elif overlaps_pin_label(x + x_offset, y + y_offset, half_width):
                continue
            axes.scatter(point[0], point[1], font_size, color, edgecolors="white", lw=0.4, zorder=3)
            axes.annotate(
                text, tuple(point), (x_offset, y_offset), textcoords="offset points", ha="center",
                size=font_size, weight=font_weight, color=color, path_effects=halo,
                parse_math=False,
            )  # fmt: skip


def _select_visible(places: pd.DataFrame, extent: Extent) -> pd.DataFrame:
    """Return the rows of `places` whose `lat` and `lon` lie in `extent`."""
    x, y = extent.region.project_points(places["lat"].astype(float), places["lon"].astype(float)).T
    return places[extent.get_visibility_mask(gpd.GeoSeries.from_xy(x, y))]


def _get_projection_name(metadata: RegionMetadata) -> str:
    """Return the projection's name for the attribution line, or "" for a flat map."""
    name = "Equal Earth" if metadata.is_global else "Lambert azimuthal equal-area"
    return "" if metadata.plane else f"{name} projection"


def _draw_scale_bar(axes: Axes, width_km: float, metadata: RegionMetadata) -> None:
    """Draw a right-aligned scale bar of a round length, at most a fifth of `width_km`."""
    if metadata.plane:
        width, unit_suffix = width_km * metadata.plane.map_units_per_km, ""
    else:
        width, unit_suffix = width_km, " km"
    magnitude = 10 ** np.floor(np.log10(width / 5))
    length = max(factor * magnitude for factor in (1, 2, 5) if factor * magnitude <= width / 5)
    axes.set(xlim=(-0.995 * width, 0.005 * width), ylim=(0, 1))
    axes.plot(
        [-length, -length, 0, 0], [0.4, 0.2, 0.2, 0.4], color=_LIGHT_COLORS["ink"], linewidth=0.8
    )
    axes.text(-length / 2, 0.35, f"{length:g}{unit_suffix}", ha="center", size=8)


def _draw_color_ramp(axes: Axes, legend: Legend) -> None:
    """Draw the legend's colors in the left half of `axes`, with a label at each break."""
    color_count = len(legend.palette.light)
    axes.set(xlim=(0, 2 * color_count), ylim=(-1.6, 1))
    axes.bar(range(color_count), 1, width=1, color=legend.palette.light, align="edge")
    for x, label in enumerate(legend.labels, start=1):
        axes.text(x, -0.25, label, size=8, ha="center", va="top")


def _create_legend_handles(map_spec: MapSpec) -> list[Artist]:
    """Create a handle for each category of fill or dot, and for a labeled edge layer."""
    legend, edge_layer = map_spec.legend, map_spec.edge_layer
    handles: list[Artist] = []
    if legend and not legend.is_ramp:
        entries = zip(legend.palette.light, legend.labels, strict=True)
        for index, (color, label) in enumerate(entries):
            style: dict[str, Any] = {"color": color, "label": _wrap_text(label, 110)[0]}
            if len(map_spec.dots):
                marker = _MARKERS[index]
                handles.append(Line2D([], [], linestyle="", marker=marker, markersize=5, **style))
            else:
                handles.append(Patch(**style))
    if edge_layer and edge_layer.label:
        handles.append(Line2D([], [], color=edge_layer.palette.light[1], label=edge_layer.label))
    return handles


def _count_legend_columns(handles: list[Artist]) -> int:
    """Return how many columns, from 1 to 4, fit a row of 112 characters."""
    entry_width = max((len(str(handle.get_label())) + 8 for handle in handles), default=1)
    return max(1, min(4, 112 // entry_width))


def _draw_legend_entries(axes: Axes, handles: list[Artist], column_count: int) -> None:
    legend_artist = axes.legend(
        handles=handles, loc="upper left", ncols=column_count, frameon=False, fontsize=8,
        borderpad=0, borderaxespad=0, handlelength=1.4, handletextpad=0.4, columnspacing=1.4,
    )  # fmt: skip
    for text in legend_artist.get_texts():
        text.set_parse_math(False)  # a "$" in a label is literal
