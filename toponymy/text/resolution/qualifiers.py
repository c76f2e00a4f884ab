"""Rescore the candidates of adjacent names: "Athens, Georgia", "Dover in Kent", and lists."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from toponymy.geo.gazetteer_format import MatchType, PlaceKind
from toponymy.text.document import Mention, Role
from toponymy.text.resolution.candidates import Candidates
from toponymy.text.resolution.entity import PROMINENT_PLACE_WEIGHT, Entity
from toponymy.types import BoolArray

# Factors on the match score of a candidate that a qualifier contradicts.
EXCLUSION_FACTOR = 1e-6  # if the second name is certainly a qualifier
PENALTY_FACTOR = 0.01  # if it is probably one

_MAX_SEPARATOR_CHARACTERS = 12  # longer than any match of the patterns below
_COMMA_SEPARATOR = re.compile(r"\.?\s?,\s{0,3}")
_QUALIFIER_SEPARATOR = re.compile(r"\.?\s?[,(]\s{0,3}|\.?\s{1,3}(in\s)?", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"\.?,\s{0,3}|\.?,?\s(and|or|&)\s", re.IGNORECASE)


def apply_qualifiers(text: str, mentions: Sequence[Mention], singletons: Sequence[Entity]) -> None:
    """Favor the candidates for which each name lies inside the name that follows it.

    Names in a list ("Boston, New York and Rome") do not qualify each other, but favor candidates of
    the same kind.

    Parameters
    ----------
    text
        The text that the offsets of `mentions` refer to.
    mentions
        The place names in text order.
    singletons
        One entity for each mention. Their `match_scores`, `unknown_score` and `qualifier` are
        updated in place.
    """
    # Pair i consists of mentions i and i + 1.
    separators = [
        text[left.end : min(right.start, left.end + _MAX_SEPARATOR_CHARACTERS)]
        for left, right in pairwise(mentions)
    ]
    masks_by_pair = {
        i: _compute_containment_masks(singletons[i].candidates, singletons[i + 1].candidates)
        for i, separator in enumerate(separators)
        if _QUALIFIER_SEPARATOR.fullmatch(separator) and len(singletons[i + 1].candidates)
    }
    nested_pairs = {i for i, (inner_mask, _) in masks_by_pair.items() if inner_mask.any()}

    def is_in_list(i: int) -> bool:
        """Return whether pair i is preceded or followed by a third item of a list."""
        has_next_item = (
            i + 1 < len(separators)
            and _LIST_SEPARATOR.fullmatch(separators[i + 1])
            and nested_pairs.isdisjoint((i + 1, i + 2))
        )
        has_previous_item = (
            i > 0
            and _COMMA_SEPARATOR.fullmatch(separators[i - 1])
            and nested_pairs.isdisjoint((i - 1, i - 2))
        )
        return bool(has_next_item or has_previous_item)

    for i, (inner_mask, outer_mask) in masks_by_pair.items():
        entity, qualifier = singletons[i], singletons[i + 1]
        has_comma = _COMMA_SEPARATOR.fullmatch(separators[i]) is not None
        is_explicit = has_comma and qualifier.candidates.is_abbreviation  # "Dover, Del."
        is_prominent = (
            len(entity.candidates) > 0 and entity.candidates.weights[0] > PROMINENT_PLACE_WEIGHT
        )
        if is_prominent and not is_explicit and is_in_list(i):
            continue
        if i in nested_pairs:
            _apply_containment(entity, inner_mask, qualifier, outer_mask, is_explicit=is_explicit)
        elif has_comma:
            # "In Geneva, Russia said" and "In Chicago, Ohio won" are not postal addresses.
            kind = qualifier.candidates.kinds[0]
            is_address = is_explicit or (
                mentions[i + 1].role == Role.PARENT
                and kind in (PlaceKind.PROVINCE, PlaceKind.COUNTY)
            )
            if is_address or (kind <= PlaceKind.COUNTY and not is_prominent):
                _penalize_qualifier_mismatch(entity, qualifier, is_address=is_address)

    for i, separator in enumerate(separators):
        if _LIST_SEPARATOR.fullmatch(separator) and not any(
            entity.qualifier for entity in singletons[max(0, i - 1) : i + 2]
        ):
            # The less ambiguous name is the reference for the other.
            entity, reference = sorted(singletons[i : i + 2], key=_compute_top_candidate_fraction)
            _favor_same_kind(entity, reference)


def _compute_top_candidate_fraction(entity: Entity) -> float:
    """Return the fraction of a name's uses that refer to its top candidate, if prominent, or 0."""
    frequencies = entity.candidates.match_scores * entity.candidates.weights
    if not len(frequencies) or frequencies[0] <= PROMINENT_PLACE_WEIGHT:
        return 0
    return float(frequencies[0] / frequencies.sum())


def _favor_same_kind(entity: Entity, reference: Entity) -> None:
    """Favor the kind of the top candidate of `reference`, if both have a prominent one of it.

    This separates "Oregon and Washington" from "Moscow and Washington".
    """
    if not _compute_top_candidate_fraction(reference):
        return
    candidates = entity.candidates
    is_same_kind = candidates.kinds == reference.candidates.kinds[0]
    is_prominent = candidates.match_scores * candidates.weights > PROMINENT_PLACE_WEIGHT
    if (is_same_kind & is_prominent).any():
        entity.match_scores = entity.match_scores * np.where(is_same_kind, 1, PENALTY_FACTOR)


def _compute_containment_masks(inner: Candidates, outer: Candidates) -> tuple[BoolArray, BoolArray]:
    """Return masks of the `inner` candidates inside an `outer` one, and of those containers."""
    area_indices = np.flatnonzero(outer.kinds <= PlaceKind.COUNTY)
    is_inside = (inner.lineage[1:, :, None] == outer.gazetteer_rows[area_indices]).any(axis=0)
    outer_mask = np.zeros(len(outer), bool)
    outer_mask[area_indices] = is_inside.any(axis=0)
    return is_inside.any(axis=1), outer_mask


def _apply_containment(
    entity: Entity,
    inner_mask: BoolArray,
    qualifier: Entity,
    outer_mask: BoolArray,
    *,
    is_explicit: bool,
) -> None:
    """Penalize the candidates outside the masks, less so if only indirect matches are nested."""
    is_certain = is_explicit or (
        _has_direct_match(entity.candidates, inner_mask)
        and _has_direct_match(qualifier.candidates, outer_mask)
    )
    mismatch_factor = EXCLUSION_FACTOR if is_certain else PENALTY_FACTOR
    entity.match_scores = entity.match_scores * np.where(inner_mask, 1, mismatch_factor)
    # A town may also contain the place, although the gazetteer does not record that.
    may_contain = (qualifier.candidates.kinds > PlaceKind.COUNTY) & (not is_explicit)
    qualifier.match_scores = qualifier.match_scores * np.where(
        outer_mask, 1, np.where(may_contain, PENALTY_FACTOR, mismatch_factor)
    )
    entity.unknown_score *= PENALTY_FACTOR
    qualifier.unknown_score *= PENALTY_FACTOR
    entity.qualifier = qualifier


def _has_direct_match(candidates: Candidates, mask: BoolArray) -> bool:
    """Return whether a candidate in `mask` matches by its own name or an abbreviation of it."""
    return bool(
        (mask & (candidates.match_types <= MatchType.ABBREVIATION) & ~candidates.is_proxy).any()
    )


def _penalize_qualifier_mismatch(entity: Entity, qualifier: Entity, *, is_address: bool) -> None:
    """Penalize a town whose candidates all lie outside its qualifier, as in "Madrid, Ohio"."""
    if (
        len(entity.candidates)
        and PlaceKind.DISTRICT <= entity.candidates.kinds[0] <= PlaceKind.TOWN
    ):
        entity.match_scores = entity.match_scores * (
            EXCLUSION_FACTOR if is_address else PENALTY_FACTOR
        )
    if qualifier.candidates.is_abbreviation:
        is_abbreviation = qualifier.candidates.match_types == MatchType.ABBREVIATION
        qualifier.match_scores = qualifier.match_scores * np.where(
            is_abbreviation, 1, PENALTY_FACTOR
        )
    entity.qualifier = qualifier
