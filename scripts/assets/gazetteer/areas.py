"""Build the gazetteer entries of continents, world regions, countries and provinces."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import shapely

from scripts.assets.gazetteer.entry import (
    ENGLISH_SPEAKING_COUNTRIES,
    NAME_OVERRIDES,
    GazetteerEntry,
    create_entry_from_geometry,
)
from scripts.assets.geonames import load_geonames_table
from scripts.assets.natural_earth import load_natural_earth_layer
from toponymy.geo.gazetteer_format import MatchType, PlaceKind

COUNTRY_PROMINENCE = 3
MIN_NAMESAKE_TOWN_POPULATION = 20_000
COUNTRIES_WITH_PROVINCE_ABBREVIATIONS = {"US", "CA", "AU"}
# Natural Earth columns that group provinces into larger named units, smallest unit first.
GROUP_COLUMNS_BY_COUNTRY = {
    "GB": ["region_sub", "geonunit"],
    "BE": ["geonunit"],
    **{country: ["region"] for country in ("ES", "FR", "IT", "PH", "SI", "LK", "MT", "JP", "NZ")},
}
# British groups that are named for one member, or are only statistical.
EXCLUDED_GROUP_PATTERN = re.compile(
    r"of Northern|Belfast|Bristol|Hull|Central|The Islands|^Scotland|Region"
)
GENERIC_TERM_PATTERN = re.compile(
    r"^\w+ of | (Province|Region|District|Prefecture|Oblast|Governorate|County)$"
)


def build_countries() -> tuple[
    list[GazetteerEntry], dict[str, GazetteerEntry], list[GazetteerEntry]
]:
    """Return the continents, the countries by ISO code, and the multi-country regions."""
    continent_geometries = {
        row.name_en: row.geometry
        for row in load_natural_earth_layer("geography_regions_polys")
        .query("featurecla == 'Continent'")
        .itertuples()
    }
    layer = load_natural_earth_layer("admin_0_countries").sort_values(
        "pop_est", ascending=False, kind="stable"
    )
    continent_geometries["Oceania"] = layer[layer["continent"] == "Oceania"].union_all()
    continents = {
        code: create_entry_from_geometry(
            record["name"],
            PlaceKind.CONTINENT,
            continent_geometries[record["name"]],
            population=max(record["population"], 1e7),
            geonames_id=record["geonameId"],
        )
        for code, record in load_geonames_table("continents").items()
    }

    geonames_countries = load_geonames_table("countries")
    countries: dict[str, GazetteerEntry] = {}
    for row in (
        layer[layer["iso_a2_eh"].isin(geonames_countries)].drop_duplicates("iso_a2_eh").itertuples()
    ):
        record = geonames_countries[row.iso_a2_eh]
        name = record["name"].strip().removeprefix("The ")
        entry = countries[record["iso"]] = create_entry_from_geometry(
            name,
            PlaceKind.COUNTRY,
            row.geometry,
            population=max(row.pop_est, 1e6),
            prominence=COUNTRY_PROMINENCE,
            country=record["iso"],
            parent=continents[record["continentcode"]],
            geonames_id=record["geonameid"],
        )
        entry.add_names(
            [row.name, row.name_long, row.name_en, row.formal_en, row.admin], MatchType.NAME
        )
        entry.add_names([row.name_alt], MatchType.ALTERNATE)

    country_rows = layer[layer["iso_a2_eh"].isin(countries)].drop_duplicates("iso_a2_eh")
    subregions = country_rows.groupby("subregion")["iso_a2_eh"].agg(list).to_dict()
    regions = [
        _build_union_entry(name, PlaceKind.REGION, [countries[code] for code in codes])
        for name, codes in (subregions | NAME_OVERRIDES["regions of countries"]).items()
        if name not in continent_geometries and not name.startswith("Seven seas")
    ]
    return list(continents.values()), countries, regions


def build_provinces(
    countries: dict[str, GazetteerEntry],
) -> tuple[list[GazetteerEntry], list[GazetteerEntry]]:
    """Build the first-level administrative units and their groups.

    Parameters
    ----------
    countries
        Entries by ISO code, which become the parents.

    Returns
    -------
    tuple[list[GazetteerEntry], list[GazetteerEntry]]
        The provinces, and the larger units that consist of provinces.
    """
    layer = load_natural_earth_layer("admin_1_states_provinces_lakes").dropna(subset="name")
    layer = layer[layer["iso_a2"].isin(countries)]
    # Natural Earth draws lines of control. Crimea's country follows ISO 3166, as in GeoNames.
    layer = layer.assign(iso_a2=layer["iso_a2"].mask(layer["iso_3166_2"].str.match("UA-"), "UA"))
    provinces = [_build_province(row, countries[row.iso_a2]) for row in layer.itertuples()]
    groups = []
    for code, columns in GROUP_COLUMNS_BY_COUNTRY.items():
        for column in reversed(columns):
            members_by_group = defaultdict(list)
            for entry, name in zip(provinces, layer[column], strict=True):
                if entry.country == code and isinstance(name, str):
                    members_by_group[name].append(entry)
            for name, members in members_by_group.items():
                if len(members) == 1:
                    members[0].add_names([name], MatchType.ALTERNATE)
                elif not (column == "region_sub" and EXCLUDED_GROUP_PATTERN.search(name)):
                    groups.append(_build_province_group(re.sub(r" \(.*\)", "", name), members))

    for name, codes in NAME_OVERRIDES["regions of provinces"].items():
        members = [entry for entry in provinces if entry.code in codes.split()]
        region = _build_union_entry(name, PlaceKind.REGION, members)
        region.country, region.population = members[0].country, 1e6 * len(members)
        region.parent = countries[region.country]
        groups.append(region)
    return provinces, groups


def assign_area_weights(areas: Iterable[GazetteerEntry], towns: Iterable[GazetteerEntry]) -> None:
    """Set the population and prominence of provinces and counties, in place.

    An area's population is the sum over its towns plus a constant. A province named after a town
    gets a lower prominence, so that the name resolves to the town by default.

    Parameters
    ----------
    areas
        The provinces, counties and province groups.
    towns
        Towns whose parents are assigned.
    """
    namesake_weights: dict[GazetteerEntry, float] = defaultdict(float)
    for town in towns:
        for area in town.iter_ancestors():
            if area.kind not in (PlaceKind.PROVINCE, PlaceKind.COUNTY):
                continue
            area.population += town.population
            common_keys = [name for name in town.keys if area.keys.get(name) == MatchType.NAME]
            if (
                common_keys
                and area.kind == PlaceKind.PROVINCE
                and area.country not in COUNTRIES_WITH_PROVINCE_ABBREVIATIONS
            ):
                namesake_weights[area] = max(
                    namesake_weights[area], town.population * town.prominence
                )
                # A province's primary names apply to its namesake town too: Luzern, Lucerne.
                if town.population > MIN_NAMESAKE_TOWN_POPULATION:
                    town.keys |= dict.fromkeys(common_keys, MatchType.NAME)
    for area in areas:
        area.population += 5000 if area.kind == PlaceKind.COUNTY else 50_000
        if area in namesake_weights:
            area.prominence = min(1, max(0.05, 0.3 * namesake_weights[area] / area.population))


def _build_province(row: Any, country: GazetteerEntry) -> GazetteerEntry:
    # The English name is often an official title, or in an English-speaking country that of a city.
    is_short_name = isinstance(row.name_en, str) and len(row.name_en) < len(row.name) + 9
    english_name = (
        row.name_en if is_short_name and row.iso_a2 not in ENGLISH_SPEAKING_COUNTRIES else row.name
    )
    english_name = NAME_OVERRIDES["provinces"].get(row.iso_3166_2, english_name)
    entry = create_entry_from_geometry(
        english_name,
        PlaceKind.PROVINCE,
        row.geometry,
        country=country.country,
        parent=country,
        geonames_id=int(row.gn_id) if row.gn_id > 0 else 0,
        code=row.iso_3166_2,
    )
    entry.add_names([row.name, *([] if entry.country == "US" else [row.name_en])], MatchType.NAME)
    entry.add_names([f"{row.name} {row.type_en}", f"{row.type_en} of {row.name}"], MatchType.NAME)
    if entry.country in COUNTRIES_WITH_PROVINCE_ABBREVIATIONS:
        entry.add_names([row.abbrev, row.iso_3166_2[3:]], MatchType.ABBREVIATION)
    else:
        alternate_names = row.name_alt.split("|") if isinstance(row.name_alt, str) else []
        entry.add_names([GENERIC_TERM_PATTERN.sub("", english_name)], MatchType.NAME)
        entry.add_names([row.gn_name, row.woe_name, *alternate_names], MatchType.ALTERNATE)
    return entry


def _build_province_group(name: str, members: Sequence[GazetteerEntry]) -> GazetteerEntry:
    """Build the union of `members`, and insert it between them and their parent."""
    group = _build_union_entry(
        NAME_OVERRIDES["in English"].get(name, name), PlaceKind.PROVINCE, members
    )
    group.add_names([name], MatchType.NAME)
    group.country, group.parent = members[0].country, members[0].parent
    for member in members:
        member.parent = group
        # A member with the group's name is only part of that place: Essex without Southend.
        for key in member.keys.keys() & group.keys.keys():
            member.keys[key] = MatchType.ALTERNATE
    return group


def _build_union_entry(
    name: str, kind: PlaceKind, members: Sequence[GazetteerEntry]
) -> GazetteerEntry:
    geometry = shapely.union_all([member.shape for member in members])
    return create_entry_from_geometry(
        name, kind, geometry, population=sum(member.population for member in members)
    )
