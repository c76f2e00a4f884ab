"""Create entities for evidence of the focus other than mentions: the user's hint, and context.

A context entity is an area that is named outside any mention, as in "Ohio State Patrol" or "a
Canadian firm". Both kinds affect the posterior of the focus, and neither appears in the result.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from toponymy.errors import InputError
from toponymy.geo import gazetteer, gazetteer_format
from toponymy.geo.gazetteer_format import MatchType, PlaceKind
from toponymy.text.resolution.candidates import Candidates, find_candidates
from toponymy.text.resolution.entity import PROMINENT_PLACE_WEIGHT, Entity

MAX_CONTEXT_ENTITIES = 6  # the search stops after the phrase that reaches this count
CONTEXT_SEARCH_CHARACTERS = 20_000  # only this prefix of the text is searched
# The `unknown_score` of a context entity, which is often not a place at all: "Virginia Woolf".
CONTEXT_UNKNOWN_SCORE = 100
MAX_HINT_CHARACTERS = 200
MIN_HINT_WEIGHT = 2e5  # required of a place that is written in lowercase within a longer hint

_MAX_AREA_NAME_WORDS = 2
_MAX_HINT_NAME_WORDS = 5
_FUNCTION_WORD = re.compile("an?|i[nst]?|o[fnr]|[ab][sy]|at|to|my|and|for")
# Common words of a hint that also name a town or abbreviate a province.
_HINT_STOP_WORD = re.compile(
    r"this|is|an?|the|it|its|in|of|on|or|and|from|for|to|at|by|as|be|are|was|we|i|am|me|my|our|all"
    r"|about|near|around|not?|some|most|local|news|papers?|newspaper|text|post|posts|blog|story"
    r"|article|report|letter|set|based|area|region|state|county|city|town|country|place|here|there"
    r"|daily|times|herald|press|college|university|north|south|east|west|central|hi|ok|oh|so|man"
)
_CAPITALIZED_PHRASE = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+){0,7}")
_IRREGULAR_DEMONYMS = {
    "british": "uk", "english": "england", "scottish": "scotland", "welsh": "wales",
    "irish": "ireland", "french": "france", "german": "germany", "dutch": "netherlands",
    "swiss": "switzerland", "spanish": "spain", "portuguese": "portugal", "greek": "greece",
    "polish": "poland", "danish": "denmark", "swedish": "sweden", "finnish": "finland",
    "norwegian": "norway", "belgian": "belgium", "turkish": "turkey", "thai": "thailand",
    "filipino": "philippines", "peruvian": "peru", "czech": "czechia", "lebanese": "lebanon",
}  # fmt: skip
# For each suffix of a demonym, the suffixes that the area's name may have instead.
_DEMONYM_SUFFIXES = {
    "n": ("",),
    "an": ("", "e", "o", "as"),
    "ian": ("", "a", "e", "y"),
    "ese": ("", "a"),
    "i": ("",),
}


def find_context_entities(text: str, entities: Sequence[Entity]) -> list[Entity]:
    """Find the countries, provinces and counties that are named in capitalized phrases.

    Parameters
    ----------
    text
        The text, of which the first `CONTEXT_SEARCH_CHARACTERS` are searched.
    entities
        The entities of its mentions. Their names and top candidates are skipped.

    Returns
    -------
    list of Entity
        An entity without mentions for each area, in text order, up to the phrase that reaches
        `MAX_CONTEXT_ENTITIES`.
    """
    matched_entities = [entity for entity in entities if len(entity.candidates)]
    seen_rows = {int(entity.candidates.gazetteer_rows[0]) for entity in matched_entities}
    mentioned_names = {entity.words for entity in matched_entities}
    context_entities: list[Entity] = []
    for phrase in dict.fromkeys(_CAPITALIZED_PHRASE.findall(text, 0, CONTEXT_SEARCH_CHARACTERS)):
        phrase_words, areas = _find_areas_in_phrase(phrase)
        if phrase_words in mentioned_names:
            continue
        for name, candidates in areas:
            row = int(candidates.gazetteer_rows[0])
            if name not in mentioned_names and row not in seen_rows:
                seen_rows.add(row)
                context_entities.append(
                    Entity(name, candidates, candidates.match_scores, CONTEXT_UNKNOWN_SCORE)
                )
        if len(context_entities) >= MAX_CONTEXT_ENTITIES:
            break
    return context_entities


def parse_hint(hint: str | None) -> list[Entity]:
    """Create an entity for each place that the user's hint names.

    Parameters
    ----------
    hint
        A few words on where a text is from, such as "Ohio" or "this is an Ohio paper".

    Returns
    -------
    list of Entity
        Entities without mentions, which cannot be unknown places. Empty if `hint` is None or blank.

    Raises
    ------
    InputError
        If `hint` is not a string, exceeds `MAX_HINT_CHARACTERS` or names no known place.
    """
    if hint is None:
        return []
    if not isinstance(hint, str):
        raise InputError(f"hint must be a string such as “Ohio”, got {type(hint).__name__}.")
    if not hint.strip():
        return []
    if len(hint) > MAX_HINT_CHARACTERS:
        raise InputError(
            f"The hint has {len(hint):,} characters, and the limit is {MAX_HINT_CHARACTERS}; "
            "use a few words, such as “Ohio”."
        )
    entities = [
        entity
        for phrase in re.split("[,;()]", hint)
        for entity in _find_hint_entities(phrase.split())
    ]
    if not entities:
        raise InputError(
            f"The hint names no known place: “{hint.strip()}”; "
            "try a town, county, state or country."
        )
    return entities


def _find_demonym_candidates(word: str) -> Candidates | None:
    """Return the candidates of the area that a demonym such as "canadian" refers to, if any."""
    if word.endswith("ans"):
        word = word.removesuffix("s")
    if word in _IRREGULAR_DEMONYMS:
        return _find_area_candidates((_IRREGULAR_DEMONYMS[word],))
    area_names = [
        word.removesuffix(suffix) + replacement
        for suffix, replacements in _DEMONYM_SUFFIXES.items()
        if word.endswith(suffix) and len(word) > 4
        for replacement in replacements
    ]
    for area_name in area_names:
        if candidates := _find_area_candidates((area_name,)):
            return candidates
    return None


@lru_cache(maxsize=4096)
def _find_areas_in_phrase(
    phrase: str,
) -> tuple[tuple[str, ...], list[tuple[tuple[str, ...], Candidates]]]:
    """Return the normalized words of a phrase, and the name and candidates of each area in it."""
    words = tuple(gazetteer_format.tokenize_name(phrase))
    return words, list(_iter_longest_area_matches(words))


def _iter_longest_area_matches(
    words: tuple[str, ...],
) -> Iterator[tuple[tuple[str, ...], Candidates]]:
    """Yield the name and candidates of each area or demonym in `words`, by greedy longest match."""
    start = 0
    while start < len(words):
        for stop in range(min(start + _MAX_AREA_NAME_WORDS, len(words)), start, -1):
            name = words[start:stop]
            candidates = _find_area_candidates(name)
            if candidates is None and len(name) == 1:
                candidates = _find_demonym_candidates(name[0])
            if candidates is not None:
                yield name, candidates
                break
        start = stop


def _find_area_candidates(words: tuple[str, ...]) -> Candidates | None:
    """Return a name's candidates if the top one is a county or a prominent larger area."""
    if not gazetteer.load_gazetteer().is_admin_area_name("".join(words)):
        return None
    candidates = find_candidates(words)
    if not len(candidates) or candidates.match_types[0] != MatchType.NAME:
        return None
    kind = candidates.kinds[0]
    is_area = kind == PlaceKind.COUNTY or (
        kind < PlaceKind.COUNTY and candidates.weights[0] > PROMINENT_PLACE_WEIGHT
    )
    return candidates if is_area else None


def _find_hint_entities(tokens: list[str]) -> list[Entity]:
    """Return an entity for each place name in one phrase of a hint, by greedy longest match."""
    entities, start = [], 0
    while start < len(tokens):
        for stop in range(min(start + _MAX_HINT_NAME_WORDS, len(tokens)), start, -1):
            if entity := _match_hint_entity(
                tokens[start:stop], is_whole_phrase=stop - start == len(tokens)
            ):
                entities.append(entity)
                break
        start = stop
    return entities


def _match_hint_entity(tokens: list[str], *, is_whole_phrase: bool) -> Entity | None:
    """Return the entity for `tokens` if they are plausibly a place name or a demonym."""
    name = re.sub(r"['’]s$", "", " ".join(tokens))
    if len(tokens) > 1 and _FUNCTION_WORD.fullmatch(tokens[0].lower()):
        return None  # lookup ignores spaces, so "a New" would match Änew
    is_code = len(name) == 2 and name.isupper()
    if not is_code and all(
        _HINT_STOP_WORD.fullmatch(token.lower().strip(".!?")) for token in tokens
    ):
        return None
    words = tuple(gazetteer_format.tokenize_name(name))
    candidates = find_candidates(words)
    is_direct_match = (candidates.match_types <= MatchType.SHORT) & ~candidates.is_proxy
    is_well_known = (is_direct_match & (candidates.weights > MIN_HINT_WEIGHT)).any()
    # A name within a longer phrase needs more evidence, especially in lowercase.
    if is_whole_phrase:
        is_place = len(candidates) > 0
    else:
        is_place = bool(is_well_known if name.islower() else is_direct_match.any())
    if not is_well_known and len(words) == 1 and (area := _find_demonym_candidates(words[0])):
        candidates = area
    elif not is_place:
        return None
    # The prefix keeps a mention of the same name from counting as a repetition of the hint.
    return Entity(("hint", *words), candidates, candidates.match_scores, unknown_score=0.0)
