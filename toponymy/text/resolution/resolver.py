"""Run the steps of resolution, from mentions with roles to a document with places."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from toponymy.geo import gazetteer
from toponymy.geo.distance import compute_haversine_km
from toponymy.text.document import Document, Mention, Role
from toponymy.text.resolution import approximation, inference
from toponymy.text.resolution.approximation import Resolution
from toponymy.text.resolution.context import find_context_entities, parse_hint
from toponymy.text.resolution.coreference import group_mentions
from toponymy.text.resolution.entity import Entity
from toponymy.types import FloatArray

ENTITY_BATCH_SIZE = 32  # entities per joint inference, which keeps time linear and bounds memory
MAX_SHARED_PARENT_COUNT = 3  # parents that are included in every batch
MAX_REPORTED_CANDIDATES = 30
MAX_PLACE_CONFIDENCE = 0.98  # the posterior omits errors in the gazetteer and in the spans
# Candidates this close together, such as a town and its township, count as one location.
SAME_LOCATION_RADIUS_KM = 2 * approximation.NEIGHBORHOOD_RADIUS_KM


def resolve_mentions(
    text: str, mentions: Sequence[Mention], *, hint: str | None = None
) -> Document:
    """Assign a place to each mention, and identify the subject of the text.

    Parameters
    ----------
    text
        The text that the offsets of `mentions` refer to.
    mentions
        The place names in text order, with their roles. Corrected roles and places are kept.
    hint
        A few words on where the text is from, such as "Ohio".

    Returns
    -------
    Document
        Copies of `mentions` with `place`, `place_confidence` and `candidates` set.

    Raises
    ------
    InputError
        If `hint` is invalid or names no known place.
    """
    entities = group_mentions(text, mentions)
    targets = [entity for entity in entities if entity.role == Role.TARGET]
    subject = max(targets, key=lambda entity: _compute_subject_rank(entity, mentions), default=None)
    posteriors = _compute_batched_posteriors(
        entities, subject, find_context_entities(text, entities), parse_hint(hint)
    )
    resolutions = {
        entity: _select_candidate(entity, posteriors.get(entity), mentions) for entity in entities
    }

    def is_unresolved(entity: Entity) -> bool:
        return not resolutions[entity].place and not entity.is_place_corrected

    def set_resolution(entity: Entity, resolution: Resolution) -> None:
        resolutions[entity] = replace(resolution, candidates=resolutions[entity].candidates)

    if subject and is_unresolved(subject):
        set_resolution(
            subject, approximation.approximate_subject(text, mentions, subject, resolutions)
        )
    subject_resolution = resolutions[subject] if subject else Resolution()
    # In reverse, so that in "Mill Lane, Kelleyland, La." each qualifier is resolved first.
    for entity in filter(is_unresolved, reversed(entities)):
        name = mentions[entity.mention_indices[0]].text
        qualifier = resolutions[entity.qualifier] if entity.qualifier else Resolution()
        set_resolution(
            entity, approximation.approximate_entity(entity, name, subject_resolution, qualifier)
        )

    resolved_mentions = list(mentions)
    for entity, resolution in resolutions.items():
        for index in entity.mention_indices:
            resolved_mentions[index] = replace(
                mentions[index],
                place=resolution.place,
                place_confidence=round(resolution.confidence, 3),
                candidates=resolution.candidates,
            )
    subject_indices = subject.mention_indices if subject else []
    subject_index = next((i for i in subject_indices if mentions[i].role == Role.TARGET), None)
    return Document(text, resolved_mentions, subject_resolution.place, hint, subject_index)


def _compute_subject_rank(entity: Entity, mentions: Sequence[Mention]) -> tuple[int, bool, float]:
    """Rank a target by the user's latest choice, then any correction, then total confidence."""
    targets = [mentions[i] for i in entity.mention_indices if mentions[i].role == Role.TARGET]
    return (
        max(mention.subject_priority for mention in targets),
        any(mention.role_corrected for mention in targets),
        round(sum(mention.trust for mention in targets)),
    )


def _compute_batched_posteriors(
    entities: Sequence[Entity],
    subject: Entity | None,
    context_entities: Sequence[Entity],
    hints: Sequence[Entity],
) -> dict[Entity, FloatArray]:
    """Compute posteriors in batches, each of which includes the subject and its first parents."""
    parents = [
        entity for entity in entities if entity.role == Role.PARENT and len(entity.candidates)
    ][:MAX_SHARED_PARENT_COUNT]
    shared_entities = [subject, *parents] if subject else parents
    other_entities = [entity for entity in entities if entity not in shared_entities]
    posteriors: dict[Entity, FloatArray] = {}
    # In reverse, so that the shared entities keep their posteriors from the first batch.
    for start in reversed(range(0, max(len(other_entities), 1), ENTITY_BATCH_SIZE)):
        batch = other_entities[start : start + ENTITY_BATCH_SIZE]
        posteriors |= inference.compute_posteriors(
            [*shared_entities, *batch, *context_entities], subject, hints
        )
    return posteriors


def _select_candidate(
    entity: Entity, posterior: FloatArray | None, mentions: Sequence[Mention]
) -> Resolution:
    """Select the most probable candidate, or none if an unknown place has a probability above 0.5.

    The confidence is the total posterior within `SAME_LOCATION_RADIUS_KM` of that candidate. A
    place that the user chose overrides the posterior.
    """
    for index in entity.mention_indices:
        mention = mentions[index]
        if mention.place_corrected:
            return Resolution(mention.place, float(mention.place is not None), mention.candidates)
    if posterior is None:
        return Resolution()
    candidates, order = entity.candidates, np.argsort(-posterior, kind="stable")
    get_place = gazetteer.load_gazetteer().place
    non_proxy_rows = candidates.gazetteer_rows[order[~candidates.is_proxy[order]]]
    reported_places = tuple(map(get_place, non_proxy_rows[:MAX_REPORTED_CANDIDATES].tolist()))
    if posterior.sum() < 0.5:
        return Resolution(candidates=reported_places)

    best_index = order[0]
    place = get_place(int(candidates.gazetteer_rows[best_index]))
    confidence = float(posterior[best_index])
    if confidence < MAX_PLACE_CONFIDENCE and len(order) > 1:
        records = gazetteer.load_gazetteer().table[candidates.gazetteer_rows]
        distances_km = compute_haversine_km(place.lat, place.lon, records["lat"], records["lon"])
        confidence = float(posterior[distances_km < SAME_LOCATION_RADIUS_KM].sum())
    if candidates.is_proxy[best_index]:
        place = approximation.create_place_from_proxy(
            entity.words, mentions[entity.mention_indices[0]].text, place
        )
    return Resolution(place, min(confidence, MAX_PLACE_CONFIDENCE), reported_places)
