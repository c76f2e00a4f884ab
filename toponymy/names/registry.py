"""List and resolve the shipped atlases and the country views, without loading any atlas.

A region id is either the id of a shipped atlas, or that of a country view: the world atlas,
restricted to one country.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from anyascii import anyascii
from rapidfuzz import fuzz, process

from toponymy.geo.country_names import COUNTRY_ALIASES
from toponymy.geo.place import Place
from toponymy.io import parquet
from toponymy.paths import REGIONS_DIRECTORY, shipped_atlases

WORLD_ATLAS_ID = "world"
_MIN_UNITS_PER_COUNTRY = 20  # a country with fewer units is only marginal to a regional atlas
_MAX_QUERY_LENGTH = 200  # characters; the rest of a query is ignored
_MAX_SUGGESTION_COUNT = 3
_MIN_SUGGESTION_SCORE = 65  # `fuzz.ratio`, from 0 to 100
_MIN_SUBSTRING_LENGTH = 4
_KEY_REPLACEMENTS = {"the": "", "st": "saint", "&": "and"}


@dataclass(frozen=True)
class CountryView:
    """A country that can be opened as a region, with `Atlas.select_country(country_code)`.

    Attributes
    ----------
    region_id
        The canonical id, for URLs and `--region`: "south-korea". It is the lowercase code, such as
        "de", if a shipped atlas has the country's name as its id.
    title
        The English name, without an article.
    country_code
        The uppercase ISO 3166-1 alpha-2 code.
    """

    region_id: str
    title: str
    country_code: str


@cache
def get_country_views() -> dict[str, CountryView]:
    """Return the view of each country of the world atlas by its `region_id`, ordered by title."""
    units_path = REGIONS_DIRECTORY / WORLD_ATLAS_ID / "units.parquet"
    columns = parquet.read_arrow_table(units_path, ["province", "country"]).to_pydict()
    atlas_ids = shipped_atlases()
    views = {}
    for title, code in sorted(set(zip(columns["province"], columns["country"], strict=True))):
        slug = "-".join(re.findall("[a-z]+", anyascii(title).lower().replace(".", "")))
        region_id = code.lower() if slug in atlas_ids else slug
        views[region_id] = CountryView(region_id, title, code)
    return views


def resolve_region_id(name: str) -> str | None:
    """Resolve the name of a region to its canonical id.

    Parameters
    ----------
    name
        A region id, or a country's English name or ISO 3166-1 alpha-2 code. Case, accents and
        punctuation are ignored.

    Returns
    -------
    str or None
        One of `shipped_atlases()`, which take precedence, or a key of `get_country_views()`. None
        if `name` is unknown.
    """
    if name.lower() in shipped_atlases():
        return name.lower()
    if "/" in name or "\\" in name:  # a path
        return None
    return _get_region_ids_by_key().get(_normalize_region_name(name))


def suggest_region_ids(name: str) -> list[str]:
    """Find the regions whose names are spelled most like an unknown one.

    Parameters
    ----------
    name
        A name that `resolve_region_id` does not resolve.

    Returns
    -------
    list of str
        Up to three region ids, most similar first.
    """
    query = _normalize_region_name(name)
    ids_by_key = _get_region_ids_by_key()
    keys = [key for key in ids_by_key if len(key) > 2]  # any short query resembles some ISO code
    matches = process.extract(
        query, keys, scorer=fuzz.ratio, score_cutoff=_MIN_SUGGESTION_SCORE, limit=None
    )
    matching_keys = [key for key, _, _ in matches]
    if len(query) >= _MIN_SUBSTRING_LENGTH:
        matching_keys += [key for key in keys if query in key]
    return list(dict.fromkeys(ids_by_key[key] for key in matching_keys))[:_MAX_SUGGESTION_COUNT]


def get_atlas_id_for_country(country_code: str | None) -> str:
    """Look up the most detailed region for a country.

    Parameters
    ----------
    country_code
        An uppercase ISO 3166-1 alpha-2 code, or None if the country is unknown.

    Returns
    -------
    str
        The id of the regional atlas that covers the country, or else that of the country's view,
        or else `WORLD_ATLAS_ID`.
    """
    return _load_atlas_ids_by_country().get(country_code or "") or _get_view_id(country_code)


def get_atlas_id_for_place(place: Place) -> str:
    """Look up the most detailed region that covers a place.

    Parameters
    ----------
    place
        Its `country`, `lat` and `lon` are used.

    Returns
    -------
    str
        As `get_atlas_id_for_country`, except that a place outside the bounding box of its country's
        regional atlas, as Madeira is, gets the country's view.
    """
    if atlas_id := _load_atlas_ids_by_country().get(place.country or ""):
        units_path = REGIONS_DIRECTORY / atlas_id / "units.parquet"
        (west, south), (east, north) = parquet.read_bounding_box(units_path)
        if west <= place.lon <= east and south <= place.lat <= north:
            return atlas_id
    return _get_view_id(place.country)


def _get_view_id(country_code: str | None) -> str:
    """Return the id of a country's view, or `WORLD_ATLAS_ID` if the world lacks the country."""
    views = get_country_views().values()
    return next(
        (view.region_id for view in views if view.country_code == country_code), WORLD_ATLAS_ID
    )


@cache
def _get_region_ids_by_key() -> dict[str, str]:
    """Map the result of `_normalize_region_name` for each accepted name to a region id."""
    ids_by_name = {
        name: view.region_id
        for view in get_country_views().values()
        for name in (view.title, view.country_code, *COUNTRY_ALIASES.get(view.country_code, []))
    }
    ids_by_name |= {atlas_id: atlas_id for atlas_id in shipped_atlases()}
    return {_normalize_region_name(name): region_id for name, region_id in ids_by_name.items()}


def _normalize_region_name(name: str) -> str:
    """Return `name` as lowercase ASCII, without punctuation, spaces, articles and abbreviations."""
    words = re.findall("[a-z0-9]+|&", anyascii(name[:_MAX_QUERY_LENGTH]).lower())
    if len(words) > 1:  # ST alone is an ISO code
        words = [_KEY_REPLACEMENTS.get(word, word) for word in words]
    return "".join(words)


@cache
def _load_atlas_ids_by_country() -> dict[str, str]:
    """Map country codes to regional atlas ids, by reading each region's `country` column."""
    atlas_ids: dict[str, str] = {}
    for atlas_id in shipped_atlases():
        if atlas_id == WORLD_ATLAS_ID:
            continue
        units_path = REGIONS_DIRECTORY / atlas_id / "units.parquet"
        countries = parquet.read_arrow_table(units_path, ["country"])["country"].to_pylist()
        for country, unit_count in Counter(countries).items():
            if unit_count >= _MIN_UNITS_PER_COUNTRY:
                atlas_ids[country] = atlas_id
    return atlas_ids
