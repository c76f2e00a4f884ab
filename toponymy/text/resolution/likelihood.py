"""The terms P(f), L(c | f) and U(e | f) of the model that `inference` defines.

For a focus f and a candidate c, let w(c) be the weight of c, s(c) = w(c) / `total_weight` its
fraction of the world's weight, m(c) its match score, and gap(c, f) the distance in km from the
center of f to the edge of c. [x] is 1 if x holds and 0 otherwise. Other names in the equations
are fields of `LikelihoodParameters`.

Proximity. A text names a nearby place in proportion to its fraction of all the weight that is at
least as close to the focus. So a village is named only close by, and a capital from far away:

    closer(c, f) = w(c) + w(f) + weight_density_coefficient · gap(c, f) ^ weight_density_exponent
    near(c, f)   = nearby_likelihood · w(c) / closer(c, f), times cross_border_factor if abroad

Without a role. A name is the focus, a nearby place, a prominent place anywhere, or an ancestor:

    base(c, f)    = focus_likelihood · [c = f] + near(c, f) · [c does not contain f]
                    + background_likelihood · s(c)
    default(c, f) = base(c, f) + ancestor_likelihood · [c contains f]

With a role. `_compute_role_likelihoods` gives role(c, f). The role is correct with probability
t = role_confidence · (1 - role_error_rate), so the two cases are mixed:

    L(c | f) = m(c) · (t · role(c, f) + (1 - t) · default(c, f))

If f is not a place, distances and roles carry no information:

    L(c | no focus) = m(c) · s(c)
    L(c | fiction)  = m(c) · s(c) · fiction_real_place_factor

`_compute_hint_likelihoods` replaces these for a hint. U(e | f) is the entity's `unknown_score`
times the sum of `_compute_unknown_likelihoods` and `_compute_distant_namesake_likelihoods`.

The terms are unnormalized scores. Results have a row for each focus in
`CandidateMatrices.focus_indices`, then a row for no focus, then a row for a fictional world.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toponymy.geo.gazetteer_format import PlaceKind
from toponymy.text.document import Role
from toponymy.text.resolution.candidate_matrices import CandidateMatrices
from toponymy.text.resolution.entity import PROMINENT_PLACE_WEIGHT, Entity
from toponymy.types import FloatArray

PLACE_FOCUS_ROWS = slice(None, -2)  # the rows in which the focus is a gazetteer place
FICTION_ROW = -1
_MIN_UNKNOWN_LIKELIHOOD = 1e-30  # keeps log Z(e | f) finite


@dataclass(frozen=True)
class LikelihoodParameters:
    """The constants of the model. They were adjusted on development data, not fitted."""

    total_weight: float = 5e10  # approximately the sum of all weights in the gazetteer

    # The prior P(f). An exponent below 1 gives small places more texts per inhabitant.
    focus_prior_exponent: float = 0.75
    no_focus_prior: float = 0.3
    fiction_prior: float = 0.008

    # The likelihood of naming one particular place, regardless of role, if that place is:
    focus_likelihood: float = 0.4  # the focus
    ancestor_likelihood: float = 0.1  # an area that contains the focus
    nearby_likelihood: float = 0.05  # one that outweighs everything closer to the focus
    background_likelihood: float = 0.3  # any place; multiplied by s(c)
    fiction_real_place_factor: float = 0.1  # any place, in fiction; multiplied by s(c)

    # Proximity. The total weight within d km of a place is about coefficient · d ^ exponent.
    weight_density_coefficient: float = 500
    weight_density_exponent: float = 1.9
    cross_border_factor: float = 0.1

    # Roles.
    role_error_rate: float = 0.05  # in addition to the error that `role_confidence` implies
    parent_role_likelihood: float = 0.3  # of a PARENT that contains the focus
    incidental_ancestor_likelihood: float = 0.002  # of an INCIDENTAL place that contains it
    adjacency_factor: float = 4  # on near(c, f) for a CHILD, ADJACENT or CROSSING place
    adjacency_scale_km: float = 40  # that factor is halved this far beyond the focus's radius
    crossing_river_factor: float = 10
    crossing_non_river_factor: float = 0.01

    # Containment that the gazetteer's hierarchy does not record, estimated from distance.
    municipality_buffer_km: float = 20  # how far a town's name applies beyond its radius
    unrecorded_containment_score: float = 0.3  # for a town, district or physical feature
    implausible_containment_score: float = 0.01  # for a river, or an area of the hierarchy
    max_contained_radius_ratio: float = 3  # of the focus's radius to the container's

    hint_error_rate: float = 3e-6  # the likelihood of a hint that is unrelated to the focus

    # Unknown places. Rates are per namesake: a gazetteer place with the same name.
    unknown_place_rate: float = 1e-6
    unknown_subject_rate: float = 2e-6
    namesake_pseudocount: float = 0.02
    fictional_place_rate: float = 2e-6
    fictional_namesake_pseudocount: float = 0.1
    multiword_name_factor: float = 0.1  # a name of several words is seldom shared by coincidence

    # Unknown namesakes of a distant candidate.
    distant_namesake_factor: float = 0.5
    distant_threshold_km: float = 60  # beyond the focus's radius
    unique_province_weight: float = 5e6  # a province with a greater weight has no such namesake


PARAMETERS = LikelihoodParameters()


class _ProximityTerms(NamedTuple):
    """gap(c, f), near(c, f) and base(c, f), each of shape (focus count, candidate count)."""

    gap_km: FloatArray
    near: FloatArray
    base: FloatArray


def has_parent_entity(entities: Sequence[Entity]) -> bool:
    """Return whether a text names an area that contains its subject.

    Parameters
    ----------
    entities
        The entities of the text.

    Returns
    -------
    bool
        True if an entity has the role PARENT with a confidence above 0.5.
    """
    return any(entity.role == Role.PARENT and entity.role_confidence > 0.5 for entity in entities)


def compute_focus_priors(matrices: CandidateMatrices) -> FloatArray:
    """Compute the unnormalized prior P(f).

    For a place, P(f) is proportional to w(f) ^ `focus_prior_exponent`, and is scaled to equal s(f)
    where w(f) is `PROMINENT_PLACE_WEIGHT`.

    Parameters
    ----------
    matrices
        The candidates of the text, including those that are tried as the focus.

    Returns
    -------
    FloatArray
        Shape (focus count + 2,). The last two values are for no focus and for fiction.
    """
    relative_weights = matrices.weights[matrices.focus_indices] / PROMINENT_PLACE_WEIGHT
    place_priors = (
        relative_weights**PARAMETERS.focus_prior_exponent
        * PROMINENT_PLACE_WEIGHT
        / PARAMETERS.total_weight
    )
    return np.array([*place_priors, PARAMETERS.no_focus_prior, PARAMETERS.fiction_prior])


def compute_likelihoods(
    entities: Sequence[Entity],
    matrices: CandidateMatrices,
    subject: Entity | None,
    hints: Sequence[Entity],
) -> tuple[FloatArray, FloatArray]:
    """Compute L(c | f) and U(e | f), as the module docstring defines them.

    Parameters
    ----------
    entities
        The entities from which `matrices` was built, in the same order.
    matrices
        The geometry of their candidates relative to each focus.
    subject
        The entity that the text is about, if any. It need not be in `entities`.
    hints
        The entities that come from the user's hint rather than from the text.

    Returns
    -------
    candidate_likelihoods : FloatArray
        L(c | f), of shape (focus count + 2, candidate count).
    unknown_likelihoods : FloatArray
        U(e | f), of shape (focus count + 2, entity count). Every value is positive.
    """
    weight_fractions = matrices.weights / PARAMETERS.total_weight
    proximity = _compute_proximity_terms(matrices, weight_fractions)
    has_parent = has_parent_entity(entities)
    has_subject_and_parent = has_parent and subject is not None

    likelihoods = np.vstack([
        proximity.base + PARAMETERS.ancestor_likelihood * matrices.contains_focus,
        weight_fractions,
        PARAMETERS.fiction_real_place_factor * weight_fractions,
    ])  # fmt: skip
    for entity, columns in zip(entities, matrices.entity_slices, strict=True):
        if entity in hints:
            likelihoods[:, columns] = _compute_hint_likelihoods(
                matrices, proximity, columns, weight_fractions[columns]
            )
        elif entity is subject or _is_role_informative(entity.role, has_subject_and_parent):
            role_likelihoods = _compute_role_likelihoods(entity.role, matrices, proximity, columns)
            role_probability = entity.role_confidence * (1 - PARAMETERS.role_error_rate)
            # default + t · (role - default) = t · role + (1 - t) · default
            likelihoods[PLACE_FOCUS_ROWS, columns] += role_probability * (
                role_likelihoods - likelihoods[PLACE_FOCUS_ROWS, columns]
            )

    unknown_likelihoods = _compute_unknown_likelihoods(entities, matrices, subject)
    if has_parent:
        unknown_likelihoods[PLACE_FOCUS_ROWS] += _compute_distant_namesake_likelihoods(
            entities, matrices, proximity
        )
    unknown_scores = [entity.unknown_score for entity in entities]
    return (
        likelihoods * matrices.match_scores,
        unknown_likelihoods * unknown_scores + _MIN_UNKNOWN_LIKELIHOOD,
    )


def _compute_proximity_terms(
    matrices: CandidateMatrices, weight_fractions: FloatArray
) -> _ProximityTerms:
    """Compute the terms that do not depend on a role. The gap is 0 for a place inside the focus."""
    gap_km = np.where(
        matrices.is_inside_focus, 0, np.maximum(matrices.distances_km - matrices.radii_km, 0)
    )
    closer_weight = (
        matrices.weights
        + matrices.weights[matrices.focus_indices, None]
        + PARAMETERS.weight_density_coefficient * gap_km**PARAMETERS.weight_density_exponent
    )
    border_factor = np.where(
        matrices.is_in_focus_country | matrices.has_no_country, 1, PARAMETERS.cross_border_factor
    )
    near = PARAMETERS.nearby_likelihood * matrices.weights / closer_weight * border_factor
    base = (
        np.where(matrices.contains_focus, 0, near)
        + PARAMETERS.background_likelihood * weight_fractions
        + PARAMETERS.focus_likelihood * matrices.is_focus
    )
    return _ProximityTerms(gap_km, near, base)


def _is_role_informative(role: Role, has_subject_and_parent: bool) -> bool:
    """Return whether `role` constrains an entity that is not the subject; if not, t is 0."""
    if role == Role.INCIDENTAL:
        # Only a text that labels other names as PARENT implies that this one is not an ancestor.
        return has_subject_and_parent
    return role != Role.TARGET


def _compute_role_likelihoods(
    role: Role, matrices: CandidateMatrices, proximity: _ProximityTerms, columns: slice
) -> FloatArray:
    """Compute role(c, f) for the candidates in `columns`, assuming that `role` is correct.

    TARGET           [c = f]
    PARENT           parent_role_likelihood · containment(c, f)
    INCIDENTAL       base(c, f) + incidental_ancestor_likelihood · [c contains f]
    CHILD, ADJACENT  adjacency_factor · near(c, f) · adjacency(c, f), or 0 for an ancestor of f
    CROSSING         the same, times crossing_river_factor or crossing_non_river_factor

    where adjacency(c, f) = 1 / (1 + (gap(c, f) / (radius of f + adjacency_scale_km))²).
    """
    is_focus, contains_focus = matrices.is_focus[:, columns], matrices.contains_focus[:, columns]
    if role == Role.TARGET:
        return is_focus.astype(float)
    if role == Role.PARENT:
        return PARAMETERS.parent_role_likelihood * _compute_containment_scores(matrices, columns)
    if role == Role.INCIDENTAL:
        return (
            proximity.base[:, columns] + PARAMETERS.incidental_ancestor_likelihood * contains_focus
        )

    scale_km = matrices.focus_radii_km + PARAMETERS.adjacency_scale_km
    adjacency = 1 / (1 + np.square(proximity.gap_km[:, columns] / scale_km))
    likelihoods = PARAMETERS.adjacency_factor * proximity.near[:, columns] * adjacency
    likelihoods[contains_focus & ~is_focus] = 0
    if role == Role.CROSSING:
        likelihoods *= np.where(
            matrices.kinds[columns] == PlaceKind.RIVER,
            PARAMETERS.crossing_river_factor,
            PARAMETERS.crossing_non_river_factor,
        )
    return likelihoods


def _compute_hint_likelihoods(
    matrices: CandidateMatrices,
    proximity: _ProximityTerms,
    columns: slice,
    weight_fractions: FloatArray,
) -> FloatArray:
    """Compute L(c | f) / m(c) for a hint, which contains the focus, is near it, or is wrong.

    Every row has hint_error_rate · s(c) / max s(c). If f is a place, containment(c, f) and
    near(c, f) are added.
    """
    error_likelihoods = PARAMETERS.hint_error_rate * weight_fractions / weight_fractions.max()
    likelihoods = np.tile(error_likelihoods, (len(matrices.focus_indices) + 2, 1))
    likelihoods[PLACE_FOCUS_ROWS] += (
        _compute_containment_scores(matrices, columns) + proximity.near[:, columns]
    )
    return likelihoods


def _compute_containment_scores(matrices: CandidateMatrices, columns: slice) -> FloatArray:
    """Compute containment(c, f), from 0 to 1: how certainly each candidate contains each focus.

    It is 1 if the gazetteer's hierarchy says so. Towns and physical features are never ancestors
    in that hierarchy, so otherwise it is peak / (1 + (distance / (radius of c + buffer))⁶), or 0
    if f is too large to lie in c.
    """
    kinds, radii_km = matrices.kinds[columns], matrices.radii_km[columns]
    buffer_km = PARAMETERS.municipality_buffer_km
    squared_distance = np.square(matrices.distances_km[:, columns] / (radii_km + buffer_km))
    decay = 1 + squared_distance * squared_distance * squared_distance
    peak_scores = np.where(
        (kinds <= PlaceKind.COUNTY) | (kinds == PlaceKind.RIVER),
        PARAMETERS.implausible_containment_score,
        PARAMETERS.unrecorded_containment_score,
    )
    is_large_enough = (
        matrices.focus_radii_km < PARAMETERS.max_contained_radius_ratio * radii_km + buffer_km
    )
    return np.where(matrices.contains_focus[:, columns], 1, peak_scores * is_large_enough / decay)


def _compute_unknown_likelihoods(
    entities: Sequence[Entity], matrices: CandidateMatrices, subject: Entity | None
) -> FloatArray:
    """Compute the likelihood that each name refers to an unknown place, for every focus.

    A name that many gazetteer places share is also likely to be shared by an unknown one. With
    n(e) = Σ m(c) as the number of namesakes, and n(e, f) as the number in the country of f:

    a place   (n(e, f) + namesake_pseudocount) · rate
    no focus  (n(e) + 1) · namesake_pseudocount · rate
    fiction   √(n(e) + fictional_namesake_pseudocount) · fictional_place_rate

    The last two are multiplied by multiword_name_factor for a name of several words.
    """
    rates = np.array([
        PARAMETERS.unknown_subject_rate if entity is subject else PARAMETERS.unknown_place_rate
        for entity in entities
    ])  # fmt: skip
    length_factors = np.array(
        [PARAMETERS.multiword_name_factor if len(entity.words) > 1 else 1 for entity in entities]
    )
    namesake_counts = matrices.sum_by_entity(matrices.match_scores)
    domestic_counts = matrices.sum_by_entity(matrices.is_in_focus_country * matrices.match_scores)
    place_rows = (domestic_counts + PARAMETERS.namesake_pseudocount) * rates
    no_focus_row = (namesake_counts + 1) * PARAMETERS.namesake_pseudocount * rates * length_factors
    fiction_row = (
        np.sqrt(namesake_counts + PARAMETERS.fictional_namesake_pseudocount)
        * PARAMETERS.fictional_place_rate
        * length_factors
    )
    return np.vstack([place_rows, no_focus_row, fiction_row])


def _compute_distant_namesake_likelihoods(
    entities: Sequence[Entity], matrices: CandidateMatrices, proximity: _ProximityTerms
) -> FloatArray:
    """Compute the likelihood of an unknown place near the focus that has a distant place's name.

    "Surat is a town in Queensland" refers to another Surat, not to India's with an incorrect role.
    The term is distant_namesake_factor · role_confidence² · Σ m(c) · base(c, f), summed over the
    distant candidates whose names are not unique. It is 0 for an INCIDENTAL entity.
    """
    threshold_km = matrices.focus_radii_km + PARAMETERS.distant_threshold_km
    is_distant = (proximity.gap_km > threshold_km) & ~matrices.contains_focus
    has_unique_name = (matrices.kinds <= PlaceKind.COUNTRY) | (matrices.kinds == PlaceKind.SEA)
    has_unique_name |= (
        (matrices.kinds == PlaceKind.PROVINCE)
        & (matrices.weights > PARAMETERS.unique_province_weight)
        & (matrices.match_scores > 0.5)
    )
    distant_likelihoods = np.where(
        is_distant & ~has_unique_name, proximity.base * matrices.match_scores, 0
    )
    role_factors = [
        0 if entity.role == Role.INCIDENTAL else entity.role_confidence**2 for entity in entities
    ]
    return (
        PARAMETERS.distant_namesake_factor
        * matrices.sum_by_entity(distant_likelihoods)
        * role_factors
    )
