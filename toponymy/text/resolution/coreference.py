"""Group the mentions that refer to the same place into entities."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from toponymy.geo import gazetteer_format
from toponymy.geo.gazetteer_format import PlaceKind
from toponymy.text.document import Mention, Role
from toponymy.text.resolution.candidates import create_single_candidate, find_candidates
from toponymy.text.resolution.entity import HIGH_ROLE_CONFIDENCE, Entity
from toponymy.text.resolution.generic_words import KINDS_BY_GENERIC_WORD
from toponymy.text.resolution.qualifiers import apply_qualifiers

MAX_NAME_CHARACTERS = 120

_CUE_AFTER = re.compile(r" ([a-z]+)\b")
# "The city of Lebanon" is a city, but "the capital city of Lebanon" names the country.
_CUE_BEFORE = re.compile(r"\b(?:the (\w+) of|(state|province) of|(the)) $", re.IGNORECASE)
# In "the Leeds area" and "Leeds station" the name still refers to the town.
_CUE_WORDS = {
    word
    for word, kinds in KINDS_BY_GENERIC_WORD.items()
    if kinds[0] not in (PlaceKind.REGION, PlaceKind.LANDMARK)
}
_DATELINE = re.compile(r"\s?(\(\w+\))?\s?(—|–|--|- )")
_TITLE_CASE_ABBREVIATION = re.compile(r"[A-Z][a-z]{1,4}\.?")


def group_mentions(text: str, mentions: Sequence[Mention]) -> list[Entity]:
    """Look up each mention, apply its qualifier, and merge coreferent mentions.

    Parameters
    ----------
    text
        The text that the offsets of `mentions` refer to.
    mentions
        The place names in text order.

    Returns
    -------
    list of Entity
        The entities in order of first mention. Each mention belongs to exactly one.
    """
    singletons = [
        _create_singleton_entity(text, index, mention) for index, mention in enumerate(mentions)
    ]
    apply_qualifiers(text, mentions, singletons)
    labels = _assign_cluster_labels(mentions, singletons)
    clusters: dict[Hashable, list[Entity]] = {}
    for singleton, label in zip(singletons, labels, strict=True):
        clusters.setdefault(label, []).append(singleton)
    entities = [_merge_entities(cluster, mentions) for cluster in clusters.values()]
    # Qualifiers still point to singletons.
    entity_by_mention = {index: entity for entity in entities for index in entity.mention_indices}
    for entity in entities:
        if entity.qualifier:
            entity.qualifier = entity_by_mention[entity.qualifier.mention_indices[0]]
    return entities


def _create_singleton_entity(text: str, index: int, mention: Mention) -> Entity:
    """Create the entity of one mention. A corrected place is its only candidate."""
    words = tuple(gazetteer_format.tokenize_name(mention.text[:MAX_NAME_CHARACTERS]))
    if mention.place_corrected:
        row = mention.place.id if mention.place else None
        candidates = create_single_candidate(row) if row else find_candidates(())
        return Entity(
            words,
            candidates,
            candidates.match_scores,
            unknown_score=0.0,
            mention_indices=[index],
            is_place_corrected=True,
        )
    is_title_case = _TITLE_CASE_ABBREVIATION.fullmatch(mention.text) is not None
    candidates = find_candidates(words, _find_cue_word(text, mention), is_title_case=is_title_case)
    return Entity(words, candidates, candidates.match_scores, mention_indices=[index])


def _find_cue_word(text: str, mention: Mention) -> str:
    """Return the word next to a mention that indicates its kind of place, or ""."""
    if mention.text.isupper() and _DATELINE.match(text, mention.end, mention.end + 30):
        return "city"
    match_after = _CUE_AFTER.match(text, mention.end, mention.end + 20)
    if match_after and match_after[1] in _CUE_WORDS:
        return match_after[1]
    match_before = _CUE_BEFORE.search(text, max(0, mention.start - 24), mention.start)
    word = "".join(match_before.groups("")).lower() if match_before else ""
    return word if word in _CUE_WORDS or word == "the" else ""


def _assign_cluster_labels(
    mentions: Sequence[Mention], singletons: Sequence[Entity]
) -> list[Hashable]:
    """Return a label for each mention, equal for mentions that refer to the same place.

    A name keeps the meaning of its first mention, or of its latest place correction, unless a
    qualifier or a confidently different role distinguishes it.
    """
    labels_by_name: dict[tuple[str, ...], dict[Role, Hashable]] = {}
    labels: list[Hashable] = [None] * len(singletons)
    # A mention with an uncertain role corefers with earlier ones, which take its corrected place.
    uncertain_corrections: dict[tuple[str, ...], int] = {}
    # Corrected mentions come first, latest correction first, and then the rest in text order.
    sort_keys = [
        (not singleton.is_place_corrected, -mention.place_priority)
        for singleton, mention in zip(singletons, mentions, strict=True)
    ]
    for i in sorted(range(len(singletons)), key=sort_keys.__getitem__):
        mention, singleton = mentions[i], singletons[i]
        label_by_role = labels_by_name.setdefault(singleton.words, {})
        if singleton.is_place_corrected:
            labels[i] = (singleton.words, mention.place)
            if mention.trust < HIGH_ROLE_CONFIDENCE:
                uncertain_corrections.setdefault(singleton.words, i)
        elif singleton.qualifier:
            labels[i] = (singleton.words, singleton.qualifier.words)
        elif i and singletons[i - 1].qualifier and singletons[i - 1].words == singleton.words:
            labels[i] = (singleton.words, "container")  # "New York, New York"
        elif mention.role in label_by_role:
            labels[i] = label_by_role[mention.role]
        elif i < uncertain_corrections.get(singleton.words, 0):
            labels[i] = labels[uncertain_corrections[singleton.words]]
        elif label_by_role and mention.trust < HIGH_ROLE_CONFIDENCE:
            labels[i] = next(iter(label_by_role.values()))
        else:
            labels[i] = (singleton.words, mention.role)
        label_by_role.setdefault(mention.role, labels[i])
    return labels


def _merge_entities(cluster: Sequence[Entity], mentions: Sequence[Mention]) -> Entity:
    """Merge singletons, with the role chosen by majority vote; corrected roles take precedence."""
    indices = [singleton.mention_indices[0] for singleton in cluster]
    members = [mentions[index] for index in indices]
    corrected = [mention for mention in members if mention.role_corrected]
    voters = [m for m in corrected if m.role == Role.TARGET] or corrected or members
    role = Counter(mention.role for mention in voters).most_common(1)[0][0]
    confidence = max(mention.trust for mention in voters if mention.role == role)
    # The most constrained mention supplies the candidates, their scores and the qualifier.
    representative = min(
        cluster, key=lambda singleton: (singleton.unknown_score, singleton.qualifier is None)
    )
    return replace(representative, mention_indices=indices, role=role, role_confidence=confidence)
