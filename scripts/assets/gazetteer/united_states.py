"""Build the entries of US counties, places and county subdivisions, from Census Bureau data."""

import gzip
import io
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import geopandas as gpd

from scripts.assets.gazetteer.entry import (
    EntryNameIndex,
    GazetteerEntry,
    create_entry_from_geometry,
    find_nearest_areas,
)
from scripts.assets.gazetteer.towns import estimate_town_radius_km
from scripts.assets.geonames import load_geonames_table
from scripts.assets.packages import read_debian_member, read_npm_member
from toponymy.geo.gazetteer_format import MatchType, PlaceKind

COUNTY_FIPS_LENGTH, PLACE_FIPS_LENGTH = 5, 7  # digits in a FIPS code
LAST_STATE_FIPS = "56"  # higher codes are territories
RECORD_PATTERN = re.compile(
    r"\[fips(\d+)\]\ncentroid = \((.+), (.+)\)\ndescription = (.+), (\w\w)\n"
)
COUNTY_SUFFIX_PATTERN = re.compile(
    r" (County|Parish|(City and )?Borough|Census Area|Municipality)$"
)
# Legal designations. Census county divisions and precincts are omitted, as text rarely uses them.
DESIGNATION_PATTERN = re.compile(
    r" (CDP|city( and borough)?|town|village|borough|(charter )?township|plantation|municipality"
    r"|(\w+ )?government)( \(balance\))?$"
)
DUPLICATE_DISTANCE_KM = 25


class CensusRecord(NamedTuple):
    """One record of the Census gazetteer, with coordinates in degrees and the postal state code."""

    fips: str
    lat: float
    lon: float
    name: str
    state: str


def load_census_records() -> list[CensusRecord]:
    """Read the 2022 Census gazetteer from Debian's `weather-util-data` package."""
    compressed = read_debian_member(
        "weather-util-data", "2.4.4-2", "usr/share/weather-util/places.gz"
    )
    return [
        CensusRecord(fips, math.degrees(float(lat)), math.degrees(float(lon)), name, state)
        for fips, lat, lon, name, state in RECORD_PATTERN.findall(
            gzip.decompress(compressed).decode()
        )
    ]


def load_us_boundaries(layer_name: str) -> gpd.GeoDataFrame:
    """Load boundaries from the `us-atlas` npm package.

    Parameters
    ----------
    layer_name
        "states" or "counties".

    Returns
    -------
    gpd.GeoDataFrame
        `name` and valid `geometry` in degrees, indexed by FIPS code.
    """
    topology = io.BytesIO(read_npm_member("us-atlas", "3.0.1", "counties-10m.json"))
    layer = gpd.read_file(topology, layer=layer_name).set_index("id")
    layer = layer.set_geometry(layer.make_valid(method="structure", keep_collapsed=False))
    return layer[~layer.is_empty]


def build_counties(provinces: Sequence[GazetteerEntry]) -> dict[str, GazetteerEntry]:
    """Build the counties of the states.

    Parameters
    ----------
    provinces
        All provinces, of which the US states become the parents.

    Returns
    -------
    dict[str, GazetteerEntry]
        Entries by FIPS code. Independent cities are included without keys.
    """
    geometries = load_us_boundaries("counties").geometry
    states = {province.code: province for province in provinces}
    counties = {}
    for record in load_geonames_table("us_counties"):
        name, state = record["name"], states.get(f"US-{record['state']}")
        if state and record["fips"] in geometries.index:
            county = create_entry_from_geometry(
                name, PlaceKind.COUNTY, geometries[record["fips"]], country="US", parent=state
            )
            county.add_names([COUNTY_SUFFIX_PATTERN.sub("", name)], MatchType.SHORT)
            if name.endswith(" city") or name == state.name:
                county.keys.clear()
            counties[record["fips"]] = county
    return counties


def build_census_places(
    counties: dict[str, GazetteerEntry], towns: Sequence[GazetteerEntry]
) -> list[GazetteerEntry]:
    """Build the Census places and townships that GeoNames lacks.

    Parameters
    ----------
    counties
        Candidate parents by FIPS code.
    towns
        The GeoNames towns, for detecting duplicates.

    Returns
    -------
    list[GazetteerEntry]
        The new entries, each with a county as its parent.
    """
    name_index = EntryNameIndex(town for town in towns if town.country == "US")
    counties_by_state = defaultdict(list)
    for code, county in counties.items():
        counties_by_state[code[:2]].append(county)

    places, unassigned_by_state = [], defaultdict(list)
    for record in sorted(load_census_records(), key=lambda record: len(record.fips)):
        designation = DESIGNATION_PATTERN.search(record.name)
        if (
            len(record.fips) == COUNTY_FIPS_LENGTH
            or not designation
            or record.fips[:2] not in counties_by_state
        ):
            continue
        entry = _build_census_place(
            record, record.name[: designation.start()], "township" in designation[0]
        )
        namesakes = name_index.find_nearby(entry.name, entry.lat, entry.lon, DUPLICATE_DISTANCE_KM)
        if any(
            namesake.code == record.state and namesake.kind == entry.kind for namesake in namesakes
        ):
            continue
        entry.parent = (
            counties.get(record.fips[:COUNTY_FIPS_LENGTH])
            if len(record.fips) > PLACE_FIPS_LENGTH
            else None
        )
        if not entry.parent:
            unassigned_by_state[record.fips[:2]].append(entry)
        name_index.add_entry(entry)
        places.append(entry)
    for state, entries in unassigned_by_state.items():
        for entry, county in zip(
            entries, find_nearest_areas(counties_by_state[state], entries), strict=True
        ):
            entry.parent = county
    return places


def _build_census_place(record: CensusRecord, name: str, is_township: bool) -> GazetteerEntry:
    name, _, alternate_name = name.removesuffix(")").partition(
        " ("
    )  # "El Paso de Robles (Paso Robles)"
    entry = GazetteerEntry(
        f"{name} Township" if is_township else name,
        PlaceKind.TOWNSHIP if is_township else PlaceKind.TOWN,
        record.lat, record.lon, 6 if is_township else estimate_town_radius_km(0),
        country="US", code=record.state,
    )  # fmt: skip
    entry.add_names([name, alternate_name], MatchType.SHORT)
    return entry
