"""Build the gazetteer entries of towns, from GeoNames."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from scripts.assets.gazetteer.entry import NAME_OVERRIDES, GazetteerEntry, find_nearest_areas
from scripts.assets.geonames import load_geonames_table
from toponymy.geo.gazetteer_format import MatchType, PlaceKind

CAPITAL_PROMINENCE = 3
# Even a village can have this many alternate names, from Wikipedia's transliterations.
BASELINE_ALTERNATE_NAME_COUNT = 55
POPULATION_PER_ALTERNATE_NAME = 10_000  # weight added by each name above the baseline
MIN_POPULATION_FOR_NON_LATIN_NAMES = 100_000
LAST_LATIN_CHARACTER = "\u024f"


def estimate_town_radius_km(population: float) -> float:
    """Estimate a town's radius, assuming 2,000 inhabitants per km².

    Parameters
    ----------
    population
        Number of inhabitants.

    Returns
    -------
    float
        The radius in km, at least 2.
    """
    return max(2.0, math.sqrt(population / 2000 / math.pi))


def build_towns(
    countries: dict[str, GazetteerEntry],
    provinces: Sequence[GazetteerEntry],
    counties: dict[str, GazetteerEntry],
) -> list[GazetteerEntry]:
    """Build an entry for every place of GeoNames' cities500.

    Parameters
    ----------
    countries
        Entries by ISO code; the parents of towns in countries without provinces.
    provinces
        The parents of towns outside the United States.
    counties
        Entries by FIPS code; the parents of US towns.

    Returns
    -------
    list[GazetteerEntry]
        The towns, with parents assigned.
    """
    capitals = {
        (code, country["capital"].strip())
        for code, country in load_geonames_table("countries").items()
    }
    towns_by_country = defaultdict(list)
    for city in load_geonames_table("cities500").values():
        towns_by_country[city["countrycode"]].append(_build_town(city, capitals))

    for code, towns in towns_by_country.items():
        areas = [province for province in provinces if province.country == code]
        if code == "US":
            for state in areas:
                state_towns = [town for town in towns if town.code == state.code[3:]]
                _assign_parents(
                    [county for county in counties.values() if county.parent is state], state_towns
                )
        elif areas:
            _assign_parents(areas, towns)
            _correct_parents_by_admin_code(towns)
        else:
            for town in towns:
                town.parent = countries.get(code)
    all_towns = [town for towns in towns_by_country.values() for town in towns]
    for town in all_towns:
        # A large city's center can lie in one of its own boroughs, which must not be its parent.
        area = town.parent
        if area and area.kind != PlaceKind.COUNTRY and town.radius_km > 2 * area.radius_km:
            town.parent = area.parent
    return all_towns


def _build_town(city: dict[str, Any], capitals: set[tuple[str, str]]) -> GazetteerEntry:
    population, alternate_names = city["population"], city["alternatenames"]
    # Many alternate names indicate that a place is more prominent than its population suggests.
    prominence = min(4, 1 + (len(alternate_names) / 60) ** 2)
    prominence += (
        POPULATION_PER_ALTERNATE_NAME
        * max(0, len(alternate_names) - BASELINE_ALTERNATE_NAME_COUNT)
        / (population + 1000)
    )
    prominence *= NAME_OVERRIDES["fame"].get(f"{city['name']}, {city['admin1code']}", 1)
    if (city["countrycode"], city["name"]) in capitals and len(alternate_names) > 20:
        prominence *= CAPITAL_PROMINENCE
    town = GazetteerEntry(
        city["name"],
        PlaceKind.TOWN,
        city["latitude"],
        city["longitude"],
        estimate_town_radius_km(population),
        population,
        prominence,
        city["countrycode"],
        geonames_id=city["geonameid"],
        code=city["admin1code"],
    )
    # Names in lower case are machine transliterations, and those in capitals are airport codes.
    alternate_names = [name for name in alternate_names if len(name) > 3 or not name.isascii()]
    alternate_names = [
        name for name in alternate_names if not name.islower() and not name.isupper()
    ]
    town.add_names(
        (
            name
            for name in alternate_names
            if population > MIN_POPULATION_FOR_NON_LATIN_NAMES or max(name) <= LAST_LATIN_CHARACTER
        ),
        MatchType.ALTERNATE,
    )
    return town


def _assign_parents(areas: Sequence[GazetteerEntry], towns: Sequence[GazetteerEntry]) -> None:
    for town, area in zip(towns, find_nearest_areas(areas, towns), strict=True):
        town.parent = area


def _correct_parents_by_admin_code(towns: Sequence[GazetteerEntry]) -> None:
    """Reassign towns that a simplified border puts in the wrong province.

    An admin1 code is mapped to a province if they agree on over 85% of the towns of each.
    """
    pair_counts = Counter((town.code, town.parent) for town in towns)
    code_counts, area_counts = (
        Counter(town.code for town in towns),
        Counter(town.parent for town in towns),
    )
    areas_by_code = {
        code: area
        for (code, area), count in pair_counts.items()
        if count > 0.85 * max(code_counts[code], area_counts[area])
    }
    for town in towns:
        town.parent = areas_by_code.get(town.code, town.parent)
