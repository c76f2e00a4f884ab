"""Generic words by kind of feature, and the affixes that derive one name from another.

Words are normalized to lowercase ASCII. They cover English, German, French, Italian and Spanish.
"""

from collections.abc import Iterable

_GENERIC_WORD_LISTS = {
    "country": "republic kingdom furstentum",
    "state": "state commonwealth canton kanton cantone province provincia",
    "county": "county parish borough census area municipality municipio city bezirk kreis landkreis"
    " wahlkreis verwaltungskreis amt district distretto region",
    "township": "township charter town gemeinde commune comune magisterial district",
    "town": "city town village borough stadt",
    "river": "river creek run branch fork brook stream bayou slough draft wash kill canal ditch rio"
    " arroyo bach bachli kanal graben fluss riviere ruisseau torrent nant fiume torrente riale ri",
    "lake": "lake lakes reservoir pond flowage loch lough see seeli stausee weiher lac etang"
    " lago laghetto lai laguna",
    "water": "bay sound harbor cove lagoon spring springs falls waterfall swamp marsh fall quelle"
    " ried riet cascade",
    "mountain": "mount mountain mountains peak hill hills knob butte mesa ridge range rock bluff"
    " berg horn spitz spitze stock kopf grat fluh mont pointe dent piz pizzo monte cima sierra",
    "land": "valley hollow canyon gulch gap pass island islands isle cape point glacier plateau"
    " desert peninsula cave flat tal tobel joch furgge insel gletscher alp alpe val valle vallee"
    " col passo",
    "park": "park forest woods wilderness preserve reserve refuge recreation wildlife management"
    " area national state garden gardens playground wald foret bois bosco parc parco",
    "road": "road street avenue drive lane boulevard way court place alley"
    " terrace circle highway pike turnpike parkway expressway square trail path railroad line"
    " strasse gasse gassle weg platz allee rue route chemin via piazza calle",
    "bridge": "bridge tunnel viaduct crossing ford brucke steg pont ponte",
    "station": "station depot terminal stop junction marina landing port bahnhof hafen gare",
    "airport": "airport airfield field airpark airstrip strip heliport helipad seaplane base air"
    " force municipal regional international executive landing flughafen flugplatz aeroport",
    "dam": "dam dike levee lock locks diversion site no number saddle structure watershed mine"
    " quarry staumauer barrage diga",
    "post office": "post office postamt",
    "institution": "school elementary middle high academy college university institute campus"
    " community technical hospital medical center centre clinic library museum church chapel"
    " baptist methodist presbyterian lutheran united cemetery graveyard schule primarschule"
    " kindergarten spital kirche kapelle friedhof ecole eglise scuola chiesa",
    "building": "hall building house tower hotel inn club camp campground farm ranch mill plaza"
    " estates apartments schloss burg hutte hof haus chateau cabane capanna",
}
_CATEGORIES_BY_KIND = {
    "town": ["city", "town", "village", "populated place"],
    "locality": ["neighbourhood", "locality"],
    "river": ["river", "canal"],
    "lake": ["lake", "reservoir"],
    "water": ["bay", "spring", "waterfall", "wetland"],
    "mountain": ["mountain", "ridge"],
    "land": ["pass", "valley", "island", "cape", "glacier", "landform"],
    "park": ["forest", "park"],
    "road": ["road", "trail", "railway"],
    "bridge": ["bridge", "tunnel"],
    "station": ["station", "harbour"],
    "airport": ["airport", "heliport"],
    "dam": ["dam", "mine"],
    "institution": ["school", "college", "hospital", "church", "cemetery"],
    "building": ["business", "building", "other"],
}

# A kind is a set of categories that share their generic words. Kinds are ordered from those that
# are usually a source to those that are usually derived. The classifier depends on this order.
FEATURE_KINDS = [
    "river", "country", "state", "mountain", "lake", "water", "land", "town", "county", "township",
    "locality", "park", "road", "institution", "bridge", "dam", "building", "station",
    "post office", "airport",
]  # fmt: skip
KIND_BY_CATEGORY = {kind: kind for kind in FEATURE_KINDS} | {
    category: kind for kind, categories in _CATEGORIES_BY_KIND.items() for category in categories
}
GENERIC_WORDS_BY_KIND = {
    kind: frozenset(_GENERIC_WORD_LISTS.get(kind, "").split()) for kind in FEATURE_KINDS
}
ALL_GENERIC_WORDS = frozenset().union(*GENERIC_WORDS_BY_KIND.values())

ROAD_ABBREVIATIONS = {
    "rd": "road", "ave": "avenue", "av": "avenue", "dr": "drive", "ln": "lane", "ct": "court",
    "blvd": "boulevard", "pl": "place", "cir": "circle", "hwy": "highway", "pkwy": "parkway",
    "ter": "terrace", "sq": "square", "str": "strasse", "saint": "street",
}  # fmt: skip
_PARTICLE_WORD_LIST = "of the and at on in de du des la le les l d di da del della dal am im"
_QUALIFIER_WORD_LIST = (
    "north south east west northeast northwest southeast southwest northern southern eastern"
    " western upper lower middle central little big great old new left right main saint sainte san"
    " santa fort ober unter hinter vorder mittler oberer unterer obere untere gross klein chli"
    " grand petit"
)
PARTICLES = frozenset(_PARTICLE_WORD_LIST.split())
QUALIFIERS = frozenset(_QUALIFIER_WORD_LIST.split())

_SUFFIX_WORD_LIST = (
    "ville boro borough burg burgh ton town land dale wood view side crest port mont vale"
    " dorf wil thal ingen"
)


def _add_linking_morphemes(words: Iterable[str]) -> frozenset[str]:
    """Return the words of three or more letters, with and without each German linking morpheme."""
    morphemes = ("", "s", "er", "en", "n")
    return frozenset(morpheme + word for word in words if len(word) > 2 for morpheme in morphemes)


# Suffixes that can follow a stem within one word: York·er, Bladen·boro, Thun·er·see.
INFLECTIONAL_SUFFIXES = frozenset(["s", "n", "an", "ia", "er", "ers", "ian", "ite"])
DERIVATIONAL_SUFFIXES = _add_linking_morphemes(_SUFFIX_WORD_LIST.split())
COMPOUND_GENERIC_SUFFIXES = _add_linking_morphemes(ALL_GENERIC_WORDS)
DERIVATIONAL_PREFIXES = ("ober", "unter", "nieder", "hinter", "vorder", "neu", "alt")
