"""The category vocabulary, and the classification of each source's categories into it."""

import re
from collections.abc import Mapping

import pandas as pd

from toponymy.geo.features import category_synonyms

CATEGORIES_BY_GROUP = {
    "area": ["country", "state", "county", "township"],
    "settlement": ["city", "town", "village", "populated place", "neighbourhood", "locality"],
    "water": ["river", "canal", "lake", "reservoir", "bay", "spring", "waterfall", "wetland"],
    "land": ["mountain", "ridge", "pass", "valley", "island", "cape", "glacier", "forest", "park",
             "landform"],
    "transport": ["road", "trail", "railway", "bridge", "tunnel", "station", "airport", "heliport",
                  "harbour"],
    "facility": ["dam", "mine", "post office", "school", "college", "hospital", "church",
                 "cemetery", "business", "building", "other"],
}  # fmt: skip
GROUP_BY_CATEGORY = {
    category: group for group, members in CATEGORIES_BY_GROUP.items() for category in members
}
CATEGORIES = list(GROUP_BY_CATEGORY)

# The OpenStreetMap keys that give the type of an object, in order of precedence.
OSM_CATEGORY_KEYS = [
    "place", "natural", "water", "waterway", "mountain_pass", "aeroway", "amenity", "leisure",
    "boundary", "highway", "railway", "route", "public_transport", "aerialway", "tourism", "shop",
    "office", "craft", "man_made", "historic", "landuse", "building",
]  # fmt: skip
# The values of these keys are not feature types: shop=garden is not a park.
_OSM_KEYS_WITHOUT_WORD_LOOKUP = ("highway", "shop", "office", "craft")
_CATEGORY_BY_ADMIN_LEVEL = {
    "2": "country", "3": "state", "4": "state", "5": "county", "6": "county", "7": "township",
    "8": "township", "9": "neighbourhood", "10": "neighbourhood", "11": "neighbourhood",
}  # fmt: skip
_UMLAUT_TRANSLATION = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_WORD_PATTERN = re.compile(r"[^\W_]+")
_FEATURE_CODE_PATTERN = re.compile(r"([AHLPRSTUV])\.([A-Z0-9]*)")  # GeoNames class and code

# A user's category may be inhabited if it classifies as one of these.
_SITE_CATEGORIES = [
    *CATEGORIES_BY_GROUP["settlement"], "township", "harbour", "building", "church", "mine",
    "other",
]  # fmt: skip
# It may also be inhabited if any of its words matches, as in "city-state" or "castle on an island".
_SITE_WORD_CATEGORIES = {"city", "town", "village", "populated place", "harbour", "building"}
_SITE_WORDS = {
    "abbey", "citadel", "fort", "fortress", "keep", "monastery", "outpost", "palace", "shrine",
    "stronghold", "temple", "trading",
}  # fmt: skip


def _invert_synonym_table(table: Mapping[str, str]) -> dict[str, str]:
    """Return the category of each synonym in a table of `category_synonyms`."""
    return {word: category for category, words in table.items() for word in words.split()}


_CATEGORY_BY_WORD = _invert_synonym_table(category_synonyms.WORDS_BY_CATEGORY) | {
    category.replace(" ", "_"): category for category in CATEGORIES
}
_CATEGORY_BY_GEONAMES_CODE = _invert_synonym_table(category_synonyms.GEONAMES_CODES_BY_CATEGORY)
_CATEGORY_BY_SWISSNAMES_TYPE = _invert_synonym_table(category_synonyms.SWISSNAMES_TYPES_BY_CATEGORY)
_CATEGORY_BY_OSM_TAG = _invert_synonym_table(category_synonyms.OSM_TAGS_BY_CATEGORY)
_CATEGORY_BY_GENERIC_TERM = _invert_synonym_table(category_synonyms.GENERIC_TERMS_BY_CATEGORY)
_GENERIC_SUFFIX_PATTERN = (
    rf"^.+ ({'|'.join(term.replace('_', ' ') for term in _CATEGORY_BY_GENERIC_TERM)})$"
)


def classify_features(source_categories: pd.Series, names: pd.Series, layer_name: str) -> pd.Series:
    """Classify features by their source category, else by the layer name, else by their name.

    Parameters
    ----------
    source_categories
        Strings from the file, "" where missing: words, OSM tags, or GeoNames or swissNAMES3D codes.
    names
        Feature names with the same index. A final English generic term, as in "Shaw Creek",
        implies a category.
    layer_name
        A plural such as "rivers" implies a category. A Geofabrik name ("gis_osm_roads_free_1")
        determines how `source_categories` are interpreted.

    Returns
    -------
    Series
        An element of `CATEGORIES` for each feature; "other" if nothing matches.
    """
    layer_words = re.findall(r"[a-z]+", layer_name.lower().partition(".")[0])
    is_geofabrik = layer_words[:2] == ["gis", "osm"]
    osm_key = None
    if is_geofabrik and len(layer_words) > 2:
        osm_key = category_synonyms.OSM_KEY_BY_GEOFABRIK_LAYER.get(layer_words[2])
    category_by_source = {
        source_category: _classify_source_category(source_category, osm_key)
        for source_category in source_categories.unique()
    }
    categories = source_categories.map(category_by_source).astype(str)
    if is_geofabrik:
        return categories.fillna("other")
    # Only a plural counts, because a layer named "county" may contain any feature of one county.
    is_plural = len(layer_words) == 1 and layer_words[0].endswith("s")
    if is_plural and (layer_category := _classify_word(layer_words[0])):
        categories = categories.fillna(layer_category)
    unclassified_names = names[categories.isna()].str.lower().str.removesuffix(" (historical)")
    generic_terms = unclassified_names.str.extract(_GENERIC_SUFFIX_PATTERN)[0].str.replace(" ", "_")
    name_categories = generic_terms.map(_CATEGORY_BY_GENERIC_TERM).astype(str)
    return categories.fillna(name_categories).fillna("other")


def is_possibly_inhabited(source_category: str) -> bool:
    """Test whether a category in a user's own table may denote an inhabited site.

    Parameters
    ----------
    source_category
        Free text, an OSM tag or a GeoNames code.

    Returns
    -------
    bool
        For free text, True for settlements, ports, castles, temples, mines and unknown words. For
        a tag or code, True only for a settlement, a township or an unrecognized one.
    """
    category = _classify_source_category(source_category, None)
    if (
        "=" in source_category
        or source_category in _CATEGORY_BY_GEONAMES_CODE
        or _FEATURE_CODE_PATTERN.fullmatch(source_category)
    ):
        return category in (*CATEGORIES_BY_GROUP["settlement"], "township", "other")
    return category in (None, *_SITE_CATEGORIES) or any(
        word in _SITE_WORDS or _classify_word(word) in _SITE_WORD_CATEGORIES
        for word in _WORD_PATTERN.findall(source_category.lower())
    )


def select_primary_osm_tag(tags: Mapping[str, object]) -> str:
    """Select the tag that best gives the type of an OpenStreetMap object.

    Parameters
    ----------
    tags
        All tags of the object.

    Returns
    -------
    str
        As "key=value": the first tag of `OSM_CATEGORY_KEYS` that has a category besides "other",
        else the first such tag at all, else "name=*".
    """
    candidates = [
        f"{key}={tags[key]}" for key in OSM_CATEGORY_KEYS if tags.get(key) not in (None, "", "no")
    ]
    if "boundary=administrative" in candidates:
        # Municipalities often also have place=locality, which is less specific than their level.
        is_locality = tags.get("place") == "locality"
        index = 0 if is_locality else candidates.index("boundary=administrative")
        candidates.insert(index, f"admin_level={tags.get('admin_level')}")
    if "natural=water" in candidates and tags.get("water"):
        candidates.insert(0, f"water={tags['water']}")
    for tag in candidates:
        if _classify_osm_tag(tag) != "other":
            return tag
    return candidates[0] if candidates else "name=*"


def _classify_source_category(source_category: str, osm_key: str | None) -> str | None:
    """Classify a tag, a code or free text, which is treated as a value of `osm_key` if given."""
    if "=" in source_category:
        return _classify_osm_tag(source_category)
    if code_match := _FEATURE_CODE_PATTERN.fullmatch(source_category):
        feature_class, feature_code = code_match.groups()
        class_category = _CATEGORY_BY_GEONAMES_CODE.get(feature_class, "other")
        return _CATEGORY_BY_GEONAMES_CODE.get(feature_code, class_category)
    if source_category in _CATEGORY_BY_GEONAMES_CODE:
        return _CATEGORY_BY_GEONAMES_CODE[source_category]
    term = "_".join(_WORD_PATTERN.findall(source_category.lower()))
    if osm_key:
        return _classify_osm_tag(f"{osm_key}={term}")
    if level_match := re.fullmatch(r"admin_level_?(\d+)", term):
        return _classify_osm_tag(f"admin_level={level_match[1]}")
    if category := _CATEGORY_BY_SWISSNAMES_TYPE.get(term.translate(_UMLAUT_TRANSLATION)):
        return category
    return _classify_word(term) or _classify_word(term.rpartition("_")[2])


def _classify_word(word: str) -> str | None:
    """Return the category of a lowercase English term in the singular or plural, if known."""
    for form in (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)):
        if form in _CATEGORY_BY_WORD:
            return _CATEGORY_BY_WORD[form]
    return None


def _classify_osm_tag(tag: str) -> str:
    """Classify "key=value" by the whole tag, else by its value, else by its key."""
    key, _, value = tag.partition("=")
    if key == "admin_level" and value in _CATEGORY_BY_ADMIN_LEVEL:
        return _CATEGORY_BY_ADMIN_LEVEL[value]
    if tag in _CATEGORY_BY_OSM_TAG:
        return _CATEGORY_BY_OSM_TAG[tag]
    if key not in _OSM_KEYS_WITHOUT_WORD_LOOKUP and value in _CATEGORY_BY_WORD:
        return _CATEGORY_BY_WORD[value]
    return _CATEGORY_BY_OSM_TAG.get(key, "other")
