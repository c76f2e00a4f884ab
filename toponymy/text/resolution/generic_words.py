"""English generic words, such as "county" and "northern", that accompany a place's name."""

from toponymy.geo.gazetteer_format import PlaceKind

_KINDS_BY_WORD_GROUP: dict[str, tuple[PlaceKind, ...]] = {
    "county counties parish parishes": (PlaceKind.COUNTY, PlaceKind.PROVINCE, PlaceKind.DISTRICT),
    "district districts division department canton shire raion taluk tehsil": (
        PlaceKind.DISTRICT, PlaceKind.PROVINCE,
    ),
    "province provinces state territory oblast krai governorate prefecture voivodeship": (
        PlaceKind.PROVINCE, PlaceKind.DISTRICT,
    ),
    "region": (PlaceKind.REGION, PlaceKind.PROVINCE, PlaceKind.DISTRICT),
    "republic kingdom country": (PlaceKind.COUNTRY, PlaceKind.PROVINCE),
    "city town village": (PlaceKind.TOWN, PlaceKind.DISTRICT),
    "municipality commune borough gmina": (
        PlaceKind.DISTRICT, PlaceKind.TOWN, PlaceKind.PROVINCE, PlaceKind.COUNTY,
    ),
    "township townships": (PlaceKind.TOWNSHIP, PlaceKind.DISTRICT),
    "island islands isle": (PlaceKind.ISLAND, PlaceKind.PROVINCE, PlaceKind.COUNTRY),
    "river rivers": (PlaceKind.RIVER,),
    "lake": (PlaceKind.LAKE,),
    "sea ocean": (PlaceKind.SEA,),
    "mountains range": (PlaceKind.RANGE,),
    "area greater metro metropolitan micropolitan downtown valley peninsula": (PlaceKind.REGION,),
    "airport station harbor harbour university": (PlaceKind.LANDMARK,),
}  # fmt: skip
# The kinds of place that each word can describe, the most frequent first.
KINDS_BY_GENERIC_WORD = {
    word: kinds for words, kinds in _KINDS_BY_WORD_GROUP.items() for word in words.split()
}
# Words that are stripped together with a generic word: "Autonomous Region of".
_MODIFIER_WORDS = {
    "of", "the", "de", "statistical", "combined", "regional", "rural", "urban", "autonomous",
    "federal", "charter", "international", "municipal", "railway", "local", "government",
}  # fmt: skip

# The generic words that can directly precede a name: "County Cork", but not "State Highway 19".
_LEADING_GENERIC_WORDS = {
    "county",
    "gmina",
    "lake",
    "river",
    "greater",
    "metro",
    "metropolitan",
    "downtown",
}

# Degrees clockwise from north, or None for a part with no direction.
COMPASS_BEARINGS: dict[str, int | None] = {
    direction + suffix: 45 * step
    for step, direction in enumerate(
        ["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"]
    )
    for suffix in ("", "ern")
} | dict.fromkeys(["central", "upper", "lower", "upstate", "mid", "middle", "inner", "outer"])

# Last words of features too small for the gazetteer. "St" is normalized to "saint".
LOCAL_FEATURE_WORDS = {
    "street", "saint", "road", "rd", "avenue", "ave", "lane", "drive", "boulevard", "blvd", "way",
    "highway", "parkway", "route", "square", "bridge", "park", "creek", "school", "college",
    "church", "hospital", "center", "centre", "hall", "library", "museum", "stadium", "hotel",
    "house",
}  # fmt: skip

# Words that are more often a description than a name.
COMMON_WORDS = {
    *KINDS_BY_GENERIC_WORD,
    *COMPASS_BEARINGS,
    "bay",
    "coast",
    "highlands",
    "midlands",
    "earth",
    "world",
}


def split_generic_word(words: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """Strip the generic words from both ends of a name.

    Parameters
    ----------
    words
        The name, from `gazetteer_format.tokenize_name`.

    Returns
    -------
    specific_words : tuple of str
        The remaining words, or all of `words` if none is generic.
    generic_word : str
        The outermost generic word, preferring the end of the name, or "" if there is none.
    """
    start, stop = 0, len(words)
    while stop - start > 1 and (
        words[stop - 1] in KINDS_BY_GENERIC_WORD or words[stop - 1] in _MODIFIER_WORDS
    ):
        stop -= 1
    while stop - start > 1 and (
        words[start] in KINDS_BY_GENERIC_WORD or words[start] in _MODIFIER_WORDS
    ):
        start += 1
    if (
        start
        and words[0] not in _LEADING_GENERIC_WORDS
        and words[start - 1] not in ("of", "the", "de")
    ):
        start = 0
    removed_words = [*reversed(words[stop:]), *words[:start]]
    generic_word = next((word for word in removed_words if word in KINDS_BY_GENERIC_WORD), "")
    return (words[start:stop], generic_word) if generic_word else (words, "")
