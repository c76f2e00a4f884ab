"""Build a `MapSpec` for each kind of atlas result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from toponymy.geo.region import RegionMetadata
from toponymy.maps.spec import (
    CATEGORICAL_PALETTE,
    FOREGROUND_PALETTE,
    LAND_PALETTE,
    OUTLINE_PALETTE,
    SELECTION_PALETTE,
    SEQUENTIAL_PALETTE,
    EdgeLayer,
    Legend,
    MapSpec,
    Palette,
    align_longitudes,
    find_boundary_edges,
    format_probability,
)
from toponymy.names.atlas import Atlas
from toponymy.names.evaluation import compute_credible_region
from toponymy.names.large.checkpoint import CountryCheckpoint
from toponymy.types import BoolArray, FloatArray

# Class breaks are fixed, so that any two maps of the same kind and region are comparable.
# Only a country view has its own breaks of distance: see `_fit_distance_breaks`.
_LIFT_BREAKS = [0.25, 0.5, 1, 2, 4, 8, 16]
_GLOBAL_LIFT_BREAKS = [0.25, 1, 4, 16, 64, 250, 1000]
_NEIGHBOR_DISTANCE_BREAKS = [0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5]
_WEAK_BORDER_BREAKS = [0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4]
_STRONG_BORDER_BREAKS = [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75]
_PLACE_DISTANCE_BREAKS = [0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9]
_FITTED_BREAK_QUANTILES = [0.5, 0.99]  # of the distances, for the first and the last break
_MIN_FITTED_BREAK_STEP = 0.01
_MIN_FITTED_DISTANCE_COUNT = 30

_BORDER_WIDTHS_PIXELS = [0, 0.8, 1.2, 1.8, 2.6, 3.4, 4.2, 5]
# For a region with a default view, whose units are small on screen.
_THIN_BORDER_WIDTHS_PIXELS = [0, 0.7, 0.9, 1.1, 1.4, 1.7, 2.1, 2.5]

_BOUNDS_MARGIN_DEGREES = np.array([12.0, 6.0])  # of longitude and latitude
_FOCUS_MASS = 0.4  # the initial view is fitted to the credible region of this mass
_OUTLIER_FRACTION = 0.05  # of that mass, which may lie beyond each side of the view
# A world map opens on the most probable country and its surroundings, if they have this mass.
_MIN_SURROUNDINGS_MASS = 0.3
_SURROUNDINGS_DEGREES = np.array([25, 15])  # of longitude and latitude, from the top unit


def build_posterior_map(atlas: Atlas, name: str, ranked_units: gpd.GeoDataFrame) -> MapSpec:
    """Build a choropleth of a name's posterior, with its 80% credible region outlined.

    Parameters
    ----------
    atlas
        The atlas that was queried.
    name
        The located name, for the title.
    ranked_units
        The result of `atlas.locate`.

    Returns
    -------
    MapSpec
        Colored by probability density, so that a unit's area does not affect its color.
    """
    units = ranked_units.sort_index()
    outline = find_boundary_edges(atlas.region, units["in_80"].to_numpy(), outside_group=False)
    breaks = _GLOBAL_LIFT_BREAKS if atlas.region.about.is_global else _LIFT_BREAKS
    return MapSpec(
        atlas.region,
        title=f"Where “{atlas.as_scored(name)}” belongs",
        features=ranked_units,
        classes=np.digitize(units["lift"], breaks),
        palette=SEQUENTIAL_PALETTE,
        legend=Legend(
            f"Probability per {get_area_unit_label(atlas)}, against an even spread",
            SEQUENTIAL_PALETTE,
            [f"{lift:g}×" for lift in breaks],
        ),
        edge_layer=EdgeLayer(outline, [0, 1.4], OUTLINE_PALETTE, "80% region"),
        tooltips=[format_probability(value) for value in units["probability"].tolist()],
        initial_bounds=_compute_posterior_bounds(atlas, units["probability"].to_numpy()),
        credit=atlas.card.credit,
        notices=atlas.notices,
    )


def build_generated_names_map(atlas: Atlas, names_by_place: Mapping[str, Sequence[str]]) -> MapSpec:
    """Build a map that highlights the places for which names were generated.

    Parameters
    ----------
    atlas
        The atlas that generated the names.
    names_by_place
        The names for each label in `atlas.places`.

    Returns
    -------
    MapSpec
        Has a pin with each place's first name, and a feature for every name.
    """
    region = atlas.region
    classes = np.zeros(len(region.units), int)
    rows = []
    for place, names in names_by_place.items():
        unit_indices = atlas.places.get_unit_indices(place)
        classes[unit_indices] = 1
        lat, lon = atlas.centre(unit_indices)
        rows += [(place, name, atlas.is_known(name), lat, lon) for name in names]
    table = pd.DataFrame(rows, columns=["place", "name", "known", "lat", "lon"])
    points = gpd.points_from_xy(table["lon"], table["lat"], crs=4326)
    outline = find_boundary_edges(region, classes, outside_group=0)
    return MapSpec(
        region,
        title=f"Invented names for {region.about.title}",
        features=gpd.GeoDataFrame(table, geometry=points),
        classes=classes,
        palette=SELECTION_PALETTE,
        edge_layer=EdgeLayer(outline, [0, 1.4], OUTLINE_PALETTE, "Chosen places"),
        pins=table.drop_duplicates("place")[["name", "lat", "lon"]],
        initial_bounds=_compute_selection_bounds(atlas, classes > 0),
        credit=atlas.card.credit,
        notices=atlas.notices,
    )


def build_border_map(atlas: Atlas) -> MapSpec:
    """Build a map of the edges between units, with width and color by Hellinger distance.

    Parameters
    ----------
    atlas
        Supplies the distances, whose distribution selects one of three sets of class breaks.

    Returns
    -------
    MapSpec
        Its features are `atlas.borders()`, largest distance first.
    """
    region, borders = atlas.region, atlas.borders()
    distances = borders["hellinger"]
    breaks = _fit_distance_breaks(atlas, distances) or _select_border_breaks(distances)
    edge_classes = np.zeros(len(region.edges), int)
    edge_classes[borders.index] = np.digitize(distances, breaks)
    widths = _THIN_BORDER_WIDTHS_PIXELS if region.about.view else _BORDER_WIDTHS_PIXELS
    max_distances = atlas.neighbour_distances()["largest"].fillna(0)
    return MapSpec(
        region,
        title=f"Where names change in {region.about.title}",
        features=borders.sort_values("hellinger", ascending=False),
        classes=np.zeros(len(region.units), int),
        palette=LAND_PALETTE,
        legend=_create_ramp_legend("Hellinger distance across the border", breaks),
        edge_layer=EdgeLayer(edge_classes, widths, SEQUENTIAL_PALETTE),
        tooltips=[f"Strongest border {distance:.2f}" for distance in max_distances],
        credit=atlas.card.credit,
        notices=atlas.notices,
    )


def build_neighbor_distance_map(atlas: Atlas) -> MapSpec:
    """Build a choropleth of each unit's mean Hellinger distance to its neighbors.

    Parameters
    ----------
    atlas
        Supplies the distances.

    Returns
    -------
    MapSpec
        Its features are the units, largest distance first.
    """
    units = atlas.neighbour_distances().sort_values("hellinger", ascending=False)
    title = "How much names differ from the neighbours’"
    breaks = _fit_distance_breaks(atlas, units["hellinger"]) or _NEIGHBOR_DISTANCE_BREAKS
    legend = _create_ramp_legend("Mean Hellinger distance to neighbours", breaks)
    return _build_distance_choropleth(atlas, title, units, legend, breaks)


def build_place_distance_map(atlas: Atlas, place: str) -> MapSpec:
    """Build a choropleth of each unit's Hellinger distance to one place.

    Parameters
    ----------
    atlas
        Supplies the distances.
    place
        A town, unit or province, which is marked with a pin.

    Returns
    -------
    MapSpec
        Its features are the units, smallest distance first.

    Raises
    ------
    InputError
        If `place` is unknown.
    """
    label = atlas.places.resolve_label(place)
    lat, lon = atlas.centre(atlas.places.get_unit_indices(label))
    units = atlas.distances_from(label).sort_values("hellinger")
    # The palette is reversed so that similar units have the highest contrast.
    palette = Palette(SEQUENTIAL_PALETTE.light[::-1], SEQUENTIAL_PALETTE.dark[::-1])
    legend = _create_ramp_legend("Hellinger distance", _PLACE_DISTANCE_BREAKS, palette)
    map_spec = _build_distance_choropleth(
        atlas, f"Names like those of {label}", units, legend, _PLACE_DISTANCE_BREAKS
    )
    return replace(map_spec, pins=pd.DataFrame({"name": [label], "lat": lat, "lon": lon}))


def build_naming_region_map(
    atlas: Atlas, region_count: int, region_descriptions: pd.DataFrame
) -> MapSpec:
    """Build a categorical map of the naming regions.

    Parameters
    ----------
    atlas
        The atlas to cluster.
    region_count
        The number of clusters, from 2 to 12.
    region_descriptions
        The result of `atlas.describe_regions(region_count)`.

    Returns
    -------
    MapSpec
        Its legend lists each region's two most distinctive suffixes.
    """
    units = atlas.naming_regions(region_count)
    classes = units["region"].to_numpy() - 1
    palette = Palette(
        CATEGORICAL_PALETTE.light[:region_count], CATEGORICAL_PALETTE.dark[:region_count]
    )
    labels = [
        f"{row.region}: {', '.join(row.endings[:2])}" for row in region_descriptions.itertuples()
    ]
    outlines = find_boundary_edges(atlas.region, classes)
    return MapSpec(
        atlas.region,
        title=f"{region_count} naming regions of {atlas.region.about.title}",
        features=units,
        classes=classes,
        palette=palette,
        legend=Legend("Regions and their telltale endings", palette, labels),
        edge_layer=EdgeLayer(outlines, [0, 1.2], FOREGROUND_PALETTE),
        tooltips=[f"Region {labels[index]}" for index in classes],
        credit=atlas.card.credit,
        notices=atlas.notices,
    )


def deduplicate_province_borders(atlas: Atlas, borders: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Keep one border per pair of provinces, so that one long boundary cannot dominate a ranking.

    Parameters
    ----------
    atlas
        Borders are deduplicated only if it is a country view with several provinces, or its region
        is large enough to have a default `view`.
    borders
        Rows of `atlas.borders()`, in any order.

    Returns
    -------
    GeoDataFrame
        The first row for each unordered pair of provinces, or `borders` unchanged.
    """
    provinces, province_names = pd.factorize(atlas.region.units["province"])
    is_view = isinstance(atlas.checkpoint, CountryCheckpoint)
    if not (len(province_names) > 1 if is_view else atlas.region.about.view):
        return borders
    province_pairs = np.sort(provinces[borders[["left", "right"]]], axis=1)
    return borders[~pd.DataFrame(province_pairs).duplicated().to_numpy()]


def get_area_unit_label(atlas: Atlas) -> str:
    """Return the unit of area to display for a probability density.

    Parameters
    ----------
    atlas
        An atlas of a geographic region or of a flat map.

    Returns
    -------
    str
        "km²", or "area" for a flat map, which has no physical scale.
    """
    return "area" if atlas.region.about.plane else "km²"


def _fit_distance_breaks(atlas: Atlas, distances: pd.Series) -> list[float] | None:
    """Return evenly spaced breaks for a country view, or None if the fixed breaks apply.

    The range of distances varies too much between countries for any fixed breaks to suit them all.
    """
    is_view = isinstance(atlas.checkpoint, CountryCheckpoint)
    if not is_view or distances.count() < _MIN_FITTED_DISTANCE_COUNT:
        return None
    first, last = distances.quantile(_FITTED_BREAK_QUANTILES)
    step_count = len(SEQUENTIAL_PALETTE.light) - 2
    step = max(round((last - first) / step_count, 2), _MIN_FITTED_BREAK_STEP)
    return [round(round(first, 2) + step * index, 2) for index in range(step_count + 1)]


def _select_border_breaks(distances: pd.Series) -> list[float]:
    """Select finer breaks where few edges separate languages, so that dialect borders show."""
    high_distance = distances.quantile(0.95)
    if high_distance > _STRONG_BORDER_BREAKS[2]:
        return _STRONG_BORDER_BREAKS
    if high_distance > _NEIGHBOR_DISTANCE_BREAKS[1]:
        return _NEIGHBOR_DISTANCE_BREAKS
    return _WEAK_BORDER_BREAKS


def _build_distance_choropleth(
    atlas: Atlas, title: str, units: gpd.GeoDataFrame, legend: Legend, breaks: list[float]
) -> MapSpec:
    """Build a choropleth of `units["hellinger"]`, which is NaN for a unit without neighbors."""
    distances = units["hellinger"].sort_index()
    return MapSpec(
        atlas.region,
        title=title,
        features=units,
        classes=np.digitize(distances.fillna(0), breaks),
        palette=legend.palette,
        legend=legend,
        tooltips=[
            "No neighbours" if np.isnan(distance) else f"Distance {distance:.2f}"
            for distance in distances
        ],
        credit=atlas.card.credit,
        notices=atlas.notices,
    )


def _create_ramp_legend(
    title: str, breaks: list[float], palette: Palette = SEQUENTIAL_PALETTE
) -> Legend:
    return Legend(title, palette, [f"{value:g}" for value in breaks])


def _compute_posterior_bounds(atlas: Atlas, probability: FloatArray) -> list[float] | None:
    """Return outlier-robust bounds of the most probable units, or None without a default view."""
    metadata = atlas.region.about
    if metadata.view is None:
        return None
    centers = _compute_unit_centers(atlas)
    provinces, _ = pd.factorize(atlas.region.units["province"])
    is_in_top_province = provinces == np.bincount(provinces, probability).argmax()
    top_unit = np.argmax(probability * is_in_top_province)
    is_in_view = _is_within(centers, metadata.view)
    # Alaska and Hawaii are outside the default view, and count only if the top unit is there.
    if is_in_view[top_unit] and not metadata.is_global:
        probability = probability * is_in_view
    if metadata.is_global:
        offsets = np.abs(centers - centers[top_unit])
        is_nearby = is_in_top_province | (offsets <= _SURROUNDINGS_DEGREES).all(axis=1)
        if probability[is_nearby].sum() >= _MIN_SURROUNDINGS_MASS:
            probability = probability * is_nearby
    weights = probability * compute_credible_region(probability / probability.sum(), _FOCUS_MASS)
    quantiles = [_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION]
    corners = np.quantile(centers, quantiles, axis=0, weights=weights, method="inverted_cdf")
    return _pad_bounds(np.vstack([corners, centers[top_unit]]), metadata)


def _compute_selection_bounds(atlas: Atlas, unit_mask: BoolArray) -> list[float] | None:
    """Return bounds of the selected units, or None without a selection or a default view."""
    if atlas.region.about.view is None or not unit_mask.any():
        return None
    return _pad_bounds(_compute_unit_centers(atlas)[unit_mask], atlas.region.about)


def _compute_unit_centers(atlas: Atlas) -> FloatArray:
    """Return the longitude and latitude of each unit's center, shaped (units, 2)."""
    lat, lon = atlas.region.unproject_points(atlas.checkpoint.unit_centers)
    return np.column_stack([align_longitudes(atlas.region, lon), lat])


def _is_within(points: FloatArray, bounds: list[float]) -> BoolArray:
    return np.asarray(((points >= bounds[:2]) & (points <= bounds[2:])).all(axis=1))


def _pad_bounds(points: FloatArray, metadata: RegionMetadata) -> list[float]:
    """Return the bounds of `points` plus a margin, clipped to a default view that contains them."""
    limits: list[float] = [-180, -80, 180, 80]
    margins = _BOUNDS_MARGIN_DEGREES
    if metadata.view and not metadata.is_global:
        limits = metadata.view if _is_within(points, metadata.view).all() else [-360, -80, 360, 80]
        # An outlying island of a small country is displayed at about the mainland's scale.
        view_size = np.subtract(metadata.view[2:], metadata.view[:2])
        margins = np.minimum(margins, np.ceil(view_size))
    west, south, east, north = limits
    padded_bounds = np.r_[points.min(axis=0) - margins, points.max(axis=0) + margins].round()
    return list(padded_bounds.clip([west, south, west, south], [east, north, east, north]).tolist())
