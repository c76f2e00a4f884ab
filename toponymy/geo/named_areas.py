"""List the gazetteer's areas that are parts of a region, such as Brittany or Cornwall."""

import numpy as np
import pandas as pd
import shapely

from toponymy.geo.gazetteer import load_gazetteer, named
from toponymy.geo.gazetteer_format import PlaceKind, create_name_key
from toponymy.geo.region import Region
from toponymy.types import IntArray

ADMINISTRATIVE_KINDS = ("country", "province", "county")
AREA_KINDS = ("continent", *ADMINISTRATIVE_KINDS, "region", "island", "range")

# A listed area must contain at least this many units, and less than this fraction of all.
_MIN_AREA_UNIT_COUNT = 3
_MAX_AREA_UNIT_FRACTION = 0.9
_MIN_MAJOR_TOWN_POPULATION = 100_000


def find_gazetteer_areas(region: Region) -> dict[str, IntArray]:
    """Find the gazetteer's countries, provinces and counties that are proper parts of a region.

    Parameters
    ----------
    region
        A flat map, a global region or a region without country codes has no such areas.

    Returns
    -------
    dict
        By area name, the indices of the units whose representative points the area contains. Of
        two areas with the same name, the one with more units is kept.
    """
    country_codes = _encode_country_codes(region)
    if region.about.plane or region.about.is_global or not country_codes:
        return {}
    gazetteer = load_gazetteer()
    unit_points = region.units.representative_point().to_numpy()
    table = gazetteer.table[: gazetteer.outline_count]
    is_area = (table["kind"] >= PlaceKind.COUNTRY) & (table["kind"] <= PlaceKind.COUNTY)
    is_large = np.pi * table["radius_km"].astype(float) ** 2 > 2 * np.median(region.unit_areas_km2)
    rows = np.flatnonzero(is_area & is_large & np.isin(table["country"], country_codes))
    outlines = np.array([gazetteer.get_outline(row) for row in rows.tolist()], object)
    area_indices, unit_indices = shapely.STRtree(unit_points).query(outlines, predicate="contains")
    units_by_row = {
        int(rows[area_index]): np.sort(unit_indices[area_indices == area_index])
        for area_index in np.unique(area_indices)
    }
    return {
        gazetteer.place(row).name: area_units
        for row, area_units in sorted(units_by_row.items(), key=lambda item: len(item[1]))
        if _MIN_AREA_UNIT_COUNT <= len(area_units) < _MAX_AREA_UNIT_FRACTION * len(unit_points)
    }


def list_province_groups(region: Region) -> list[str]:
    """List the gazetteer's provinces that consist of other provinces, without reading outlines.

    Parameters
    ----------
    region
        Only the countries of its units are searched.

    Returns
    -------
    list of str
        Names such as "Brittany" and "England", most prominent first.
    """
    gazetteer = load_gazetteer()
    table = gazetteer.table[: gazetteer.outline_count]
    is_province = table["kind"] == PlaceKind.PROVINCE
    is_province &= np.isin(table["country"], _encode_country_codes(region))
    rows = np.intersect1d(np.flatnonzero(is_province), table["parent"][is_province])
    return gazetteer.get_names(rows[np.argsort(-table["log_weight"][rows], kind="stable")])


def flag_area_homonyms(units: pd.DataFrame, towns: pd.DataFrame) -> pd.Series[bool]:
    """Flag the towns whose unqualified names should denote an area elsewhere.

    Parameters
    ----------
    units
        `province` (the name of the country), `country` and `subdivision`.
    towns
        `name` and `population`, indexed by unit.

    Returns
    -------
    Series of bool
        True for a town that is named like another country or subdivision, as Wales in Alaska is,
        and for a small town that is named like a more prominent foreign area, as Cornwall in
        Ontario is.
    """
    area_keys = set(map(create_name_key, {*units["province"], *units["subdivision"]}))
    rows = towns[["name", "population"]].join(units[["province", "country", "subdivision"]])

    def is_homonym(name: str, population: int, province: str, country: str, parent: str) -> bool:
        key = create_name_key(name)
        if key in area_keys:
            return key not in (create_name_key(province), create_name_key(parent))
        if population >= _MIN_MAJOR_TOWN_POPULATION:
            return False
        places = named(name, alternates=False)
        return bool(places) and places[0].kind in AREA_KINDS and places[0].country != country

    return pd.Series([is_homonym(*row) for row in rows.to_numpy()], towns.index, bool)


def _encode_country_codes(region: Region) -> list[bytes]:
    """Return the distinct country codes of the units, in the gazetteer's encoding."""
    return [code.encode() for code in region.units["country"].unique() if code]
