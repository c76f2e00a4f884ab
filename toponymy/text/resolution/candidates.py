"""Find the gazetteer places that a name may refer to, and score how well it matches each."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toponymy.geo import gazetteer
from toponymy.geo.gazetteer_format import MatchType, PlaceKind
from toponymy.text.resolution.generic_words import (
    COMMON_WORDS,
    COMPASS_BEARINGS,
    KINDS_BY_GENERIC_WORD,
    LOCAL_FEATURE_WORDS,
    split_generic_word,
)
from toponymy.types import BoolArray, FloatArray, IntArray

MAX_CANDIDATES = 256  # per name

# The fraction of a place's mentions that use a name, indexed by `MatchType`.
_SCORE_BY_MATCH_TYPE = np.array([1, 0.3, 0.1, 0.03])
# The kinds that can be a proxy for a missing town, and for any other missing place on land.
_TOWN_PROXY_KINDS = (PlaceKind.TOWN, PlaceKind.DISTRICT)
_PROXY_KINDS = (*_TOWN_PROXY_KINDS, PlaceKind.COUNTY, PlaceKind.PROVINCE)
_WATER_KINDS = (PlaceKind.RIVER, PlaceKind.LAKE, PlaceKind.SEA)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Parallel arrays over the candidates of a name, in descending order of match score × weight.

    Attributes
    ----------
    gazetteer_rows
        Each candidate's row in `Gazetteer.table`.
    match_scores
        P(name | place), from 0 to 1.
    match_types
        The `MatchType` by which the name matched.
    is_proxy
        Whether the candidate only locates the place that is meant, as the town of Satara locates
        Satara District.
    kinds
        Each candidate's `PlaceKind`.
    weights
        How often each candidate is written about, as an equivalent number of inhabitants.
    lineage
        Shape (hierarchy depth, candidate count): the rows of each candidate and its ancestors, from
        `Gazetteer.get_ancestor_rows`.
    """

    gazetteer_rows: IntArray
    match_scores: FloatArray
    match_types: IntArray
    is_proxy: BoolArray
    kinds: IntArray
    weights: FloatArray
    lineage: IntArray

    def __len__(self) -> int:
        return len(self.gazetteer_rows)

    @property
    def is_abbreviation(self) -> bool:
        """Whether the name abbreviates a province, as "Mo." and "NSW" do."""
        is_province = self.kinds == PlaceKind.PROVINCE
        return bool((is_province & (self.match_types == MatchType.ABBREVIATION)).any())


class _Matches(NamedTuple):
    """The unsorted result of one gazetteer lookup. The fields are as in `Candidates`."""

    rows: IntArray
    scores: FloatArray
    match_types: IntArray
    is_proxy: BoolArray


@lru_cache(maxsize=4096)
def find_candidates(
    words: tuple[str, ...], cue_word: str = "", *, is_title_case: bool = False
) -> Candidates:
    """Look up a name in the gazetteer, both whole and without its generic or compass words.

    Parameters
    ----------
    words
        The name, from `gazetteer_format.tokenize_name`.
    cue_word
        An adjacent word that indicates the kind of place: a generic word, such as "state" in "the
        state of Georgia", or "the". Empty if there is none.
    is_title_case
        Whether the name is written like a province's abbreviation: "La." but not "LA".

    Returns
    -------
    Candidates
        At most `MAX_CANDIDATES` distinct places, possibly none. The result is cached, so its arrays
        must not be modified.
    """
    matches = _look_up_name(words)
    _apply_cues(matches, cue_word, is_title_case=is_title_case)
    partial_matches = _look_up_stripped_name(words)
    if partial_matches is not None:
        exact_rows = matches.rows[matches.match_types == MatchType.NAME]
        partial_matches = _discount_partial_matches(partial_matches, exact_rows)
        matches = _Matches._make(map(np.concatenate, zip(matches, partial_matches, strict=True)))

    weights = _get_weights(matches.rows)
    order = np.argsort(-matches.scores * weights, kind="stable")
    if partial_matches is not None:
        # A place that both lookups return keeps its better match.
        _, first_occurrences = np.unique(matches.rows[order], return_index=True)
        order = order[np.sort(first_occurrences)]
    order = order[matches.scores[order] > 0][:MAX_CANDIDATES]
    return _create_candidates(_Matches._make(array[order] for array in matches), weights[order])


def create_single_candidate(gazetteer_row: int) -> Candidates:
    """Create the candidates of a mention whose place the user chose.

    Parameters
    ----------
    gazetteer_row
        The chosen place's row in `Gazetteer.table`.

    Returns
    -------
    Candidates
        Only that place, with a match score of 1.
    """
    rows = np.array([gazetteer_row])
    match = _Matches(rows, np.ones(1), np.full(1, MatchType.NAME), np.zeros(1, bool))
    return _create_candidates(match, _get_weights(rows))


def _create_candidates(matches: _Matches, weights: FloatArray) -> Candidates:
    return Candidates(
        *matches,
        kinds=_get_kinds(matches.rows),
        weights=weights,
        lineage=gazetteer.load_gazetteer().get_ancestor_rows(matches.rows),
    )


def _get_kinds(rows: IntArray) -> IntArray:
    return gazetteer.load_gazetteer().table["kind"][rows]


def _get_weights(rows: IntArray) -> FloatArray:
    return np.exp(gazetteer.load_gazetteer().table["log_weight"][rows].astype(float))


def _look_up_name(words: tuple[str, ...]) -> _Matches:
    """Return the places that have exactly this name, scored by their match type."""
    rows, match_types = gazetteer.load_gazetteer().find_rows("".join(words))
    scores = _SCORE_BY_MATCH_TYPE[match_types]
    if len(words) == 1 and words[0] in COMMON_WORDS:
        scores *= 0.001  # "the North" and "the Valley" seldom refer to the towns with those names
    elif words and words[-1] in LOCAL_FEATURE_WORDS:
        # Such an alternate name is usually a translation: "White House" for Casablanca.
        scores[match_types == MatchType.ALTERNATE] *= 0.01
    return _Matches(rows, scores, match_types, np.zeros(len(rows), bool))


def _apply_cues(matches: _Matches, cue_word: str, *, is_title_case: bool) -> None:
    """Adjust `matches.scores` in place for the name's capitalization and its cue word."""
    scores, kinds = matches.scores, _get_kinds(matches.rows)
    is_abbreviation = matches.match_types == MatchType.ABBREVIATION
    is_short_name = matches.match_types == MatchType.SHORT
    if is_title_case and is_abbreviation.any():
        scores[~is_abbreviation] *= 0.01
    # "The Thames" and "the Atlantic" omit their generic word but keep their article.
    is_water = _has_allowed_kind(kinds, _WATER_KINDS)
    scores[is_short_name & is_water] *= 3 if cue_word == "the" else 0.1
    if cue_word in KINDS_BY_GENERIC_WORD:
        has_cued_kind = _has_allowed_kind(kinds, KINDS_BY_GENERIC_WORD[cue_word])
        if has_cued_kind.any():
            scores[has_cued_kind & is_short_name] = 1
            scores[~has_cued_kind] *= 0.02


def _look_up_stripped_name(words: tuple[str, ...]) -> _Matches | None:
    """Look up a name without its generic words, or else without its leading compass words."""
    specific_words, generic_word = split_generic_word(words)
    if generic_word:
        rows, scores, match_types, _ = _look_up_name(specific_words)
        if len(rows):
            kinds, expected_kinds = _get_kinds(rows), KINDS_BY_GENERIC_WORD[generic_word]
            has_expected_kind = _has_allowed_kind(kinds, expected_kinds)
            # With its generic word, a short name is as specific as the full name.
            is_completed = has_expected_kind & (match_types == MatchType.SHORT)
            scores[is_completed] /= _SCORE_BY_MATCH_TYPE[MatchType.SHORT]
            has_proxy_kind = _has_allowed_kind(kinds, _get_proxy_kinds(expected_kinds[0]))
            scores *= np.where(has_expected_kind, 0.5, np.where(has_proxy_kind, 0.05, 0))
            return _Matches(rows, scores, match_types, is_proxy=~has_expected_kind)
    while len(specific_words) > 1 and specific_words[0] in COMPASS_BEARINGS:
        specific_words = specific_words[1:]
        rows, scores, match_types, _ = _look_up_name(specific_words)
        if len(rows):
            scores = np.where(match_types == MatchType.ABBREVIATION, 0, 0.1 * scores)
            return _Matches(rows, scores, match_types, is_proxy=np.ones(len(rows), bool))
    return None


def _get_proxy_kinds(missing_kind: PlaceKind) -> tuple[PlaceKind, ...]:
    """Return the kinds of place that can locate a namesake of `missing_kind`."""
    if missing_kind in _WATER_KINDS:
        return ()  # rivers and lakes can be far from the towns and states that share their names
    return _TOWN_PROXY_KINDS if missing_kind == PlaceKind.TOWN else _PROXY_KINDS


def _discount_partial_matches(partial_matches: _Matches, exact_rows: IntArray) -> _Matches:
    """Discount partial matches if the whole name matches, and exclude those in the same country.

    For example, "Kansas City" does not refer to a city of Kansas.
    """
    if not len(exact_rows):
        return partial_matches
    countries = gazetteer.load_gazetteer().table["country"]
    is_same_country = np.isin(countries[partial_matches.rows], countries[exact_rows])
    scores = np.where(is_same_country, 0, 0.1 * partial_matches.scores)
    return partial_matches._replace(scores=scores)


def _has_allowed_kind(kinds: IntArray, allowed_kinds: tuple[PlaceKind, ...]) -> BoolArray:
    """Return `np.isin(kinds, allowed_kinds)`, by a lookup table that is faster on short arrays."""
    is_allowed = np.zeros(len(PlaceKind), bool)
    is_allowed[list(allowed_kinds)] = True
    return is_allowed[kinds]
