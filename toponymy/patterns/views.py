"""Build dot maps and choropleths from the matches of a pattern query."""

import math
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from toponymy.maps.spec import (
    DOT_PALETTE,
    LAND_PALETTE,
    LAYER_COLORS,
    OUTLINE_PALETTE,
    SEQUENTIAL_PALETTE,
    EdgeLayer,
    Legend,
    MapSpec,
    Palette,
    find_boundary_edges,
)
from toponymy.patterns.matches import Matches
from toponymy.patterns.source import NameSource
from toponymy.types import BoolArray, FloatArray, IntArray

MAX_DOTS = 40_000
_MAX_SAMPLING_ATTEMPTS = 50

# Class breaks are fixed, so that any two maps are comparable. The first class is exactly zero.
_PERCENT_BREAKS = [0, 1, 2, 5, 10, 20, 40]
_NO_DATA_CLASS = len(SEQUENTIAL_PALETTE.light)  # drawn in the background color
_CHOROPLETH_PALETTE = Palette(
    (*SEQUENTIAL_PALETTE.light, LAYER_COLORS["paper"][0]),
    (*SEQUENTIAL_PALETTE.dark, LAYER_COLORS["paper"][1]),
)
_AREA_PALETTE = Palette((*LAND_PALETTE.light, "#d3e4df"), (*LAND_PALETTE.dark, "#2c4a50"))


def build_empty_map(source: NameSource) -> MapSpec:
    """Build a map with no query results.

    Parameters
    ----------
    source
        Supplies the region and the credit.

    Returns
    -------
    MapSpec
        Every unit in the land color.
    """
    region, classes = source.region, np.zeros(len(source.totals), int)
    return MapSpec(
        region, region.about.title, region.units, classes, LAND_PALETTE, credit=source.credit
    )


def dot_map(matches: Matches) -> MapSpec:
    """Build a dot map of the matching names, colored by group.

    Parameters
    ----------
    matches
        A result of `find`. See `build_dot_table` for how dots are placed and subsampled.

    Returns
    -------
    MapSpec
        Its features are the matching places if the source stores them, or else the unit table.
    """
    source, places = matches.source, matches.to_place_table()
    names_per_dot = compute_names_per_dot(matches)
    caption = f"A dot for {'each name' if names_per_dot == 1 else f'one name in {names_per_dot}'}"
    if places is None:
        caption += f", placed at random within its {_describe_unit(source)}"
    labels = [f"{row.pattern} ({row.names:,})" for row in matches.summary().itertuples()]
    palette = Palette(DOT_PALETTE.light[: len(labels)], DOT_PALETTE.dark[: len(labels)])
    return replace(
        build_empty_map(source),
        title=f"Names in {source.region.about.title}: {', '.join(matches.labels)}",
        features=matches.to_unit_table() if places is None else places,
        legend=Legend(f"{caption}; {source.totals.sum():,} names in all", palette, labels),
        tooltips=_format_tooltips(matches, list(range(len(labels)))),
        dots=build_dot_table(matches),
    )


def build_share_map(matches: Matches, group_index: int = 0, *, pooled: bool = False) -> MapSpec:
    """Build a choropleth of the fraction of each unit's names that match one group.

    Parameters
    ----------
    matches
        A result of `find`.
    group_index
        An index into `matches.groups`.
    pooled
        See `Matches.compute_shares`.

    Returns
    -------
    MapSpec
        A map on which a unit with no names is blank.
    """
    source = matches.source
    percentages = 100 * matches.compute_shares(pooled=pooled)[group_index]
    has_no_names = np.isnan(percentages)
    classes = np.digitize(percentages, _PERCENT_BREAKS, right=True)
    caption = (
        f"{matches.counts[group_index].sum():,} of {source.totals.sum():,} names, "
        f"as a share in each {_describe_unit(source)}"
    )
    if pooled:
        caption += " and its neighbours"
    if has_no_names.any():
        caption += "; blank: no names"
    return replace(
        build_empty_map(source),
        title=f"Share of names in {source.region.about.title}: {matches.labels[group_index]}",
        features=matches.to_unit_table(pooled=pooled),
        classes=np.where(has_no_names, _NO_DATA_CLASS, classes),
        palette=_CHOROPLETH_PALETTE,
        legend=Legend(caption, SEQUENTIAL_PALETTE, [f"{percent}%" for percent in _PERCENT_BREAKS]),
        tooltips=_format_tooltips(matches, [group_index]),
    )


def highlight_area(map_spec: MapSpec, unit_mask: BoolArray) -> MapSpec:
    """Outline an area, and also fill it unless the map is a choropleth.

    Parameters
    ----------
    map_spec
        A map from this module.
    unit_mask
        True for the units of the area.

    Returns
    -------
    MapSpec
        A modified copy of `map_spec`.
    """
    if map_spec.palette is LAND_PALETTE:
        map_spec = replace(map_spec, classes=unit_mask.astype(int), palette=_AREA_PALETTE)
    outline = find_boundary_edges(map_spec.region, unit_mask, outside_group=False)
    return replace(map_spec, edge_layer=EdgeLayer(outline, [0, 2], OUTLINE_PALETTE, "Chosen area"))


def compute_names_per_dot(matches: Matches) -> int:
    """Compute the subsampling interval that limits a dot map to about `MAX_DOTS` dots.

    Parameters
    ----------
    matches
        The matches of all groups count toward the limit.

    Returns
    -------
    int
        The number of names that one dot represents, at least 1.
    """
    return max(1, math.ceil(int(matches.counts.sum()) / MAX_DOTS))


def build_dot_table(matches: Matches) -> pd.DataFrame:
    """Place one dot for every `compute_names_per_dot` matching names.

    Parameters
    ----------
    matches
        If its source stores no places, each dot has an empty name and a random point in its unit.

    Returns
    -------
    DataFrame
        `name`, `lat`, `lon` and `group`, shuffled so that no group is drawn on top of the others.
    """
    source, names_per_dot = matches.source, compute_names_per_dot(matches)
    tables = []
    for group_index, group in enumerate(matches.groups):
        places = source.find_places(group)
        if places is None:
            unit_indices = np.repeat(np.arange(len(source.totals)), matches.counts[group_index])
            # The seed depends only on the group, so its dots do not move when other groups change.
            seed = zlib.crc32(str(group).encode())
            lon, lat = _sample_points_in_units(source, unit_indices[::names_per_dot], seed).T
            dots = pd.DataFrame({"name": "", "lat": lat, "lon": lon})
        else:
            places = places.sort_values("unit", kind="stable")
            dots = places[["name", "lat", "lon"]][::names_per_dot]
        tables.append(dots.assign(group=group_index))
    return pd.concat(tables).sample(frac=1, random_state=0, ignore_index=True)


def _sample_points_in_units(source: NameSource, unit_indices: IntArray, seed: int) -> FloatArray:
    """Draw a uniform (longitude, latitude) in each of `unit_indices`, by rejection sampling."""
    rng = np.random.default_rng(seed)
    distinct_units, polygon_indices = np.unique(unit_indices, return_inverse=True)
    # `force_2d` makes copies, which are needed because a prepared geometry is not thread-safe.
    polygons = shapely.force_2d(source.region.units.geometry.to_numpy()[distinct_units])
    shapely.prepare(polygons)
    bounds = shapely.bounds(polygons)[polygon_indices]
    points = source.representative_points[unit_indices]  # the fallback if every attempt fails
    pending_rows = np.arange(len(points))
    for _ in range(_MAX_SAMPLING_ATTEMPTS):
        candidates = rng.uniform(bounds[pending_rows, :2], bounds[pending_rows, 2:])
        is_inside = shapely.contains_xy(polygons[polygon_indices[pending_rows]], *candidates.T)
        points[pending_rows[is_inside]] = candidates[is_inside]
        pending_rows = pending_rows[~is_inside]
    return points


def _describe_unit(source: NameSource) -> str:
    """Return the region's term for a unit, with the median area if it is a geographic H3 cell."""
    metadata = source.region.about
    if metadata.unit != "cell" or metadata.plane:
        return metadata.unit
    rounded_area_km2 = float(f"{np.median(source.region.unit_areas_km2):.2g}")
    return f"cell (about {rounded_area_km2:,g} km²)"


def _format_tooltips(matches: Matches, group_indices: list[int]) -> list[str]:
    """Return for each unit its number of names, then the nonzero counts of the given groups."""
    all_labels = matches.labels
    labels = [all_labels[group_index][:30] for group_index in group_indices]
    counts_by_unit = matches.counts[group_indices].T.tolist()
    tooltips = []
    for total, counts in zip(matches.source.totals.tolist(), counts_by_unit, strict=True):
        parts = ["1 name" if total == 1 else f"{total:,} names"]
        parts += [
            f"{count:,} {label}" for label, count in zip(labels, counts, strict=True) if count
        ]
        tooltips.append(" · ".join(parts))
    return tooltips
