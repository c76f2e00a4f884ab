"""Compute the posterior probability of every candidate of a text jointly.

The model is a naive Bayes mixture. A text has one latent focus f, which is a gazetteer place, no
place in particular, or a fictional world. Given f, the entities are independent, and the role of
each says where its place is likely to be. For an entity e with candidates c, `likelihood` defines

    P(f)        the prior of the focus
    L(c | f)    the likelihood that the text refers to c, and does so by the name of e
    U(e | f)    the likelihood that it refers to an unknown place by that name

Inference takes three steps:

    Z(e | f)    = Σ_c L(c | f) + U(e | f)                    (1) marginal likelihood of a name
    P(f | text) ∝ P(f) · R(f) · Π_e Z(e | f) ^ α(e)          (2) posterior of the focus
    P(c | text) = Σ_f P(f | text) · L(c | f) / Z(e | f)      (3) posterior of a candidate

The exponent α(e), from 0 to 1, discounts evidence that is not really independent. R(f) is 1 except
for the fictional world, where it is the likelihood ratio of the names that have no candidates.

For example, in "London is a city in Ontario", Z(London | f) is about equal for both Londons as f,
and P(f) favors the English one. But Z(Ontario | f) is larger by orders of magnitude if Ontario
contains f, so the Canadian one gets nearly all of (2), and therefore of (3).
"""

from collections.abc import Sequence

import numpy as np

from toponymy.text.document import Role
from toponymy.text.resolution import likelihood
from toponymy.text.resolution.candidate_matrices import CandidateMatrices
from toponymy.text.resolution.entity import HIGH_ROLE_CONFIDENCE, Entity
from toponymy.text.resolution.generic_words import KINDS_BY_GENERIC_WORD, LOCAL_FEATURE_WORDS
from toponymy.types import FloatArray

# α of a name that is already counted in the same role, with another qualifier.
REPEATED_NAME_EXPONENT = 0.25
# α of the names besides the subject and its parents, which are correlated: one digression about
# another region contributes several of them.
SECONDARY_ENTITY_EXPONENT = 0.5

# R(fiction) has one factor for each unexplained name, up to MAX_UNEXPLAINED_NAME_COUNT. The factor
# is larger if there are at least two such names, and no fewer than names with candidates.
UNEXPLAINED_NAME_RATIO = 3
MAJORITY_UNEXPLAINED_NAME_RATIO = 8
MAX_UNEXPLAINED_NAME_COUNT = 4
# It has one more factor if every parent is unexplained and one has more than this confidence,
# because the province and the country of a real place are in the gazetteer.
UNEXPLAINED_PARENTS_RATIO = 30
MIN_UNEXPLAINED_PARENT_CONFIDENCE = 0.7


def compute_posteriors(
    entities: Sequence[Entity], subject: Entity | None, hints: Sequence[Entity] = ()
) -> dict[Entity, FloatArray]:
    """Compute P(c | text) for each candidate of each entity, by equations (1) to (3).

    Parameters
    ----------
    entities
        The entities of the text, including those without candidates.
    subject
        The member of `entities` that the text is about, if any.
    hints
        The entities of the user's hint.

    Returns
    -------
    dict
        For each entity or hint with candidates, their probabilities in the order of
        `entity.candidates`. One minus their sum is the probability of an unknown place.
    """
    matched_entities = [entity for entity in (*entities, *hints) if len(entity.candidates)]
    if not matched_entities:
        return {}
    matrices = CandidateMatrices(matched_entities)

    # Equation (1). Every matrix has a row for each value of f.
    candidate_likelihoods, unknown_likelihoods = likelihood.compute_likelihoods(
        matched_entities, matrices, subject, hints
    )
    name_likelihoods = matrices.sum_by_entity(candidate_likelihoods) + unknown_likelihoods

    # Equation (2), in log space to avoid underflow.
    exponents = _compute_evidence_exponents(matched_entities, subject, hints)
    log_joint = np.log(name_likelihoods) @ exponents
    log_joint += np.log(likelihood.compute_focus_priors(matrices))
    log_joint[likelihood.FICTION_ROW] += np.log(_compute_fiction_likelihood_ratio(entities))
    scaled_joint = np.exp(log_joint - log_joint.max())
    focus_posterior = scaled_joint / scaled_joint.sum()

    # Equation (3).
    posterior_given_focus = candidate_likelihoods / name_likelihoods[:, matrices.entity_indices]
    posterior = focus_posterior @ posterior_given_focus
    return {
        entity: posterior[columns]
        for entity, columns in zip(matched_entities, matrices.entity_slices, strict=True)
    }


def _compute_evidence_exponents(
    entities: Sequence[Entity], subject: Entity | None, hints: Sequence[Entity]
) -> list[float]:
    """Return α(e) for each entity: 1 for independent evidence, and less for correlated evidence."""
    # Among entities with the same name, the subject or else the first is counted in full.
    primary_by_name = {entity.words: entity for entity in reversed(entities)}
    if subject:
        primary_by_name[subject.words] = subject
    has_subject_and_parent = subject is not None and likelihood.has_parent_entity(entities)

    def compute_exponent(entity: Entity) -> float:
        primary = primary_by_name[entity.words]
        if primary is not entity:
            return REPEATED_NAME_EXPONENT if primary.role == entity.role else 0
        is_parent = entity.role == Role.PARENT and entity.role_confidence > HIGH_ROLE_CONFIDENCE
        is_secondary = not (entity is subject or is_parent or entity in hints)
        return SECONDARY_ENTITY_EXPONENT if has_subject_and_parent and is_secondary else 1

    return [compute_exponent(entity) for entity in entities]


def _compute_fiction_likelihood_ratio(entities: Sequence[Entity]) -> float:
    """Return R(fiction) = P(unexplained names | fictional world) / P(them | real world)."""
    unexplained = [entity for entity in entities if _is_unexplained_name(entity)]
    matched_count = sum(len(entity.candidates) > 0 for entity in entities)
    is_majority = len(unexplained) >= max(2, matched_count)
    ratio_per_name = MAJORITY_UNEXPLAINED_NAME_RATIO if is_majority else UNEXPLAINED_NAME_RATIO
    ratio = ratio_per_name ** min(len(unexplained), MAX_UNEXPLAINED_NAME_COUNT)

    parents = [entity for entity in entities if entity.role == Role.PARENT]
    has_confident_parent = any(
        parent.role_confidence > MIN_UNEXPLAINED_PARENT_CONFIDENCE for parent in parents
    )
    if has_confident_parent and all(parent in unexplained for parent in parents):
        ratio *= UNEXPLAINED_PARENTS_RATIO
    return float(ratio)


def _is_unexplained_name(entity: Entity) -> bool:
    """Return whether a name has no candidates, qualifier or final generic word such as "Street"."""
    if len(entity.candidates) or entity.qualifier or entity.is_place_corrected or not entity.words:
        return False
    last_word = entity.words[-1]
    is_generic = last_word in LOCAL_FEATURE_WORDS or last_word in KINDS_BY_GENERIC_WORD
    return last_word.isalpha() and not is_generic
