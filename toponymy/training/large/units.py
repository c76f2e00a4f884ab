"""Build the region of a large atlas by splitting the world's provinces where places are dense."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX, compute_unit_edges
from toponymy.geo.gazetteer import load_gazetteer
from toponymy.geo.gazetteer_format import PlaceKind
from toponymy.geo.named_areas import flag_area_homonyms
from toponymy.geo.point_assignment import MAX_OFFSHORE_KM, assign_points_to_units
from toponymy.geo.region import Region, create_placeholder_towns
from toponymy.geo.subdivision import allocate_cell_counts, subdivide_polygons
from toponymy.paths import REGIONS_DIRECTORY
from toponymy.training.large.config import LargeAtlasConfig
from toponymy.types import IntArray

BASE_REGION_ID = "world"
_TOWNS_PER_UNIT = 3
_ADDITIONAL_TOWN_COUNT = 6000  # the most populous, beyond those of each unit
_MIN_WORLD_COUNTRY_COUNT = 100  # with fewer, the map opens on the units instead of on the world

# The gazetteer stores a town's radius, at this density and at least `_MIN_RADIUS_KM`, and a weight
# that is about the population plus `_WEIGHT_OFFSET` for a small town.
_INHABITANTS_PER_KM2 = 2000
_MIN_RADIUS_KM = 2
_WEIGHT_OFFSET = 1000


def build_large_region(
    places: pd.DataFrame, config: LargeAtlasConfig, title: str
) -> tuple[Region, IntArray]:
    """Split the provinces of the countries that have places into units.

    Parameters
    ----------
    places
        `lat`, `lon` and `country`, as from `read_large_places`. Only positions affect the result:
        all names come from the shipped gazetteer.
    config
        The number of units, and how they are apportioned.
    title
        Display name of the region.

    Returns
    -------
    region : Region
        Units sorted by `country`, with a unique `name`, the country's name as `province`, and the
        name of the province that was split as `subdivision`.
    unit_indices : IntArray
        The unit of each place, or `OUTSIDE_UNIT_INDEX`. Every country has at least one place.

    Raises
    ------
    InputError
        If most places are far from land or from their stated country.
    """
    base = Region.load(REGIONS_DIRECTORY / BASE_REGION_ID)
    provinces = base.units.sort_values("country", kind="stable", ignore_index=True)
    province_indices = assign_places(provinces, places)
    is_outside = province_indices == OUTSIDE_UNIT_INDEX
    outside_count = int(is_outside.sum())
    if outside_count > len(places) / 2:
        raise InputError(
            f"Most places ({outside_count:,} of {len(places):,}) lie over {MAX_OFFSHORE_KM} km "
            "from land or from their stated country; check that latitude and longitude are not "
            "swapped, and that country codes are ISO 3166-1 alpha-2."
        )
    # Splitting moves boundaries slightly, which must not move a place to another country.
    countries = pd.Categorical(provinces["country"]).take(province_indices)
    provinces["place_count"] = np.bincount(province_indices[~is_outside], minlength=len(provinces))
    has_places = provinces.groupby("country")["place_count"].transform("sum") > 0
    provinces = provinces[has_places].reset_index(drop=True)

    polygons, parent_indices = subdivide_polygons(
        provinces.geometry.to_numpy(),
        _allocate_unit_counts(provinces, config),
        places[["lon", "lat"]].to_numpy(),
        config.seed,
    )
    parents = provinces.iloc[parent_indices].reset_index(drop=True)
    units = gpd.GeoDataFrame(
        parents[["name", "province", "country"]].assign(subdivision=parents["name"]),
        geometry=polygons,
        crs=4326,
    )
    towns = _select_towns(units, base.towns)
    units["name"] = _create_unit_names(units, towns)
    is_worldwide = units["country"].nunique() >= _MIN_WORLD_COUNTRY_COUNT
    metadata = replace(
        base.about, title=title, unit="district", view=base.about.view if is_worldwide else None
    )
    lake_indices = np.unique(base.lakes.sindex.query(units.geometry, predicate="intersects")[1])
    region = Region(
        metadata,
        units,
        compute_unit_edges(units.geometry),
        base.lakes.iloc[lake_indices].reset_index(drop=True),
        towns if len(towns) else create_placeholder_towns(units),
    )
    unit_indices = assign_places(units, places.assign(country=countries))
    unit_indices[is_outside] = OUTSIDE_UNIT_INDEX
    return region, unit_indices


def assign_places(units: gpd.GeoDataFrame, places: pd.DataFrame) -> IntArray:
    """Apply `assign_points_to_units` to a table.

    Parameters
    ----------
    units
        Polygons with `country`.
    places
        `lat`, `lon` and `country`.

    Returns
    -------
    IntArray
        The unit of each place, or `OUTSIDE_UNIT_INDEX`.
    """
    return assign_points_to_units(
        units, places["lon"].to_numpy(), places["lat"].to_numpy(), pd.Categorical(places["country"])
    )


def load_gazetteer_towns() -> pd.DataFrame:
    """Return `name`, `lat`, `lon`, `country` and an estimated `population`, most populous first."""
    gazetteer = load_gazetteer()
    rows = np.flatnonzero(gazetteer.table["kind"] == PlaceKind.TOWN)
    records = gazetteer.table[rows]
    radii_km = records["radius_km"].astype(float)
    populations = np.pi * radii_km**2 * _INHABITANTS_PER_KM2
    small_populations = np.exp(records["log_weight"].astype(float)) - _WEIGHT_OFFSET
    populations = np.where(
        radii_km > _MIN_RADIUS_KM, populations, small_populations.clip(0, populations)
    )
    towns = pd.DataFrame(
        {
            "name": gazetteer.get_names(rows),
            "lat": records["lat"].astype(float).round(3),
            "lon": records["lon"].astype(float).round(3),
            "population": populations.round(-2).astype(int),
            "country": records["country"].astype(str),
        }
    )
    return towns.sort_values("population", ascending=False, kind="stable", ignore_index=True)


def _allocate_unit_counts(provinces: pd.DataFrame, config: LargeAtlasConfig) -> IntArray:
    """Apportion the units among countries, and then among the provinces of each country."""
    place_counts = provinces["place_count"].to_numpy()
    max_counts = np.maximum(1, place_counts // config.min_unit_place_count)
    country_rows = list(provinces.groupby("country").indices.values())
    country_unit_counts = allocate_cell_counts(
        np.array([place_counts[rows].sum() for rows in country_rows]) ** config.country_exponent,
        config.unit_count,
        np.array([len(rows) for rows in country_rows]),
        np.array([max_counts[rows].sum() for rows in country_rows]),
    )
    unit_counts = np.ones(len(provinces), int)
    for rows, total in zip(country_rows, country_unit_counts, strict=True):
        weights = place_counts[rows] ** config.country_exponent
        unit_counts[rows] = allocate_cell_counts(
            weights, total, unit_counts[rows], max_counts[rows]
        )
    return unit_counts


def _select_towns(units: gpd.GeoDataFrame, base_towns: pd.DataFrame) -> pd.DataFrame:
    """Select gazetteer towns, including those of the base region with their exact population."""
    towns = load_gazetteer_towns()
    is_city_district = towns["name"].str.contains(r"[(/,\d]")
    towns = towns[towns["country"].isin(units["country"]) & ~is_city_district]
    keys, base_keys = (
        table["name"] + table["lat"].round().astype(str) + table["lon"].round().astype(str)
        for table in (towns, base_towns)
    )
    exact_populations = keys.drop_duplicates().map(
        base_towns["population"].groupby(base_keys).max()
    )
    towns = towns.assign(unit=assign_places(units, towns), is_base=exact_populations.notna())
    towns.update(exact_populations.dropna().astype(int).rename("population"))
    towns = towns[towns["unit"] != OUTSIDE_UNIT_INDEX].drop(columns="country")
    towns = towns.sort_values("population", ascending=False, kind="stable")
    towns = towns.drop_duplicates(["name", "unit"])
    is_additional = towns.groupby("unit").cumcount() >= _TOWNS_PER_UNIT
    is_selected = ~is_additional | (is_additional.cumsum() <= _ADDITIONAL_TOWN_COUNT)
    is_selected |= towns.pop("is_base").eq(other=True)
    return towns[is_selected].reset_index(drop=True)


def _create_unit_names(units: pd.DataFrame, towns: pd.DataFrame) -> pd.Series[str]:
    """Name each unit after its main town or else its subdivision, and make the names unique.

    Of several units with the same town name, the one with the largest town keeps it unqualified,
    unless it is the name of an area elsewhere.
    """
    main_town_rows = towns.drop_duplicates("unit").set_index("unit")
    main_towns = main_town_rows["name"]
    short_subdivisions = units["subdivision"].str.replace(r" \(.*\)$", "", regex=True)
    is_ambiguous = main_towns.str.casefold().duplicated() | flag_area_homonyms(
        units, main_town_rows
    )
    qualified_towns = main_towns + " (" + short_subdivisions[main_towns.index] + ")"
    names = main_towns.mask(is_ambiguous, qualified_towns)
    names = pd.concat([names, units["subdivision"].drop(main_towns.index)])
    is_partial = units["subdivision"].duplicated(keep=False) & ~units.index.isin(main_towns.index)
    # A part of a subdivision is always numbered, so that its name does not suggest the whole.
    groups = names.groupby(names.str.casefold())
    numbers = groups.cumcount() + 1
    needs_number = (numbers > 1) | is_partial[names.index]
    return names.mask(needs_number, names + " " + numbers.astype(str)).sort_index()
