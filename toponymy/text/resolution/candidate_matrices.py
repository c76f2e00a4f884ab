"""Select the focus candidates of a text, and relate every candidate to each of them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from toponymy.geo import gazetteer
from toponymy.geo.distance import EARTH_RADIUS_KM, compute_unit_vectors
from toponymy.geo.gazetteer_format import PlaceKind
from toponymy.text.resolution.entity import Entity
from toponymy.types import FloatArray, IntArray

MAX_FOCUS_COUNT = 32  # in addition to each entity's top candidate
# Added to a candidate's log score for each other entity with a candidate in its county or province.
COOCCURRENCE_BONUS = 3


class CandidateMatrices:
    """The concatenated candidates of several entities, and their geometry relative to each focus.

    In the shapes below, C is the number of candidates of all entities, and F is the number of those
    that are tried as the focus.

    Parameters
    ----------
    entities
        One or more entities, each with at least one candidate.

    Attributes
    ----------
    entity_slices
        For each entity, the slice of the C columns that holds its candidates.
    entity_indices
        Shape (C,): the index in `entities` of each candidate's entity.
    match_scores, weights, kinds, radii_km
        Shape (C,): each candidate's match score after qualifiers, weight, `PlaceKind` and radius.
    has_no_country
        Shape (C,): whether the candidate belongs to no single country, as an ocean does.
    focus_indices
        Shape (F,): the columns that are tried as the focus, one for each distinct place.
    focus_radii_km
        Shape (F, 1): the radius of each focus.
    is_focus, is_in_focus_country
        Shape (F, C): whether the candidate is the focus, and whether it has the same country.
    contains_focus, is_inside_focus
        Shape (F, C): whether the candidate is an ancestor of the focus in the gazetteer's
        hierarchy, and whether it is a descendant. Both are true of the focus itself.
    distances_km
        Shape (F, C): the chord distance between the centers of the focus and the candidate.
    """

    def __init__(self, entities: Sequence[Entity]) -> None:
        candidate_counts = [len(entity.candidates) for entity in entities]
        offsets = [0, *accumulate(candidate_counts)]
        self.entity_slices = [slice(start, stop) for start, stop in pairwise(offsets)]
        self._entity_starts = np.array(offsets[:-1])
        self.entity_indices = np.repeat(np.arange(len(entities)), candidate_counts)
        self.match_scores = np.concatenate([entity.match_scores for entity in entities])
        self.weights = np.concatenate([entity.candidates.weights for entity in entities])
        lineage = np.concatenate([entity.candidates.lineage for entity in entities], axis=1)
        rows = lineage[0]
        places = gazetteer.load_gazetteer().table[rows]
        self.kinds = places["kind"]
        self.radii_km = places["radius_km"].astype(float)

        self.focus_indices = self._select_focus_indices(lineage)
        self.focus_radii_km = self.radii_km[self.focus_indices, None]
        focus_rows = rows[self.focus_indices, None]
        self.is_focus = focus_rows == rows
        self.contains_focus = (lineage[:, self.focus_indices, None] == rows).any(axis=0)
        self.is_inside_focus = (lineage[:, None, :] == focus_rows).any(axis=0)
        # Two-letter codes are compared faster as integers. The empty code is 0.
        country_codes = np.ascontiguousarray(places["country"]).view(np.uint16)
        self.is_in_focus_country = country_codes[self.focus_indices, None] == country_codes
        self.has_no_country = country_codes == 0

        # For unit vectors, |a - b|² = 2 - 2 a·b, so all chords take one matrix product. They are
        # close to great-circle distances in the range that affects the likelihood.
        xyz = compute_unit_vectors(places["lon"], places["lat"])
        squared_chords = 2 - 2 * xyz[:, self.focus_indices].T @ xyz
        self.distances_km = EARTH_RADIUS_KM * np.sqrt(np.maximum(squared_chords, 0))

    def sum_by_entity(self, values: FloatArray) -> FloatArray:
        """Sum values over the candidates of each entity.

        Parameters
        ----------
        values
            Shape (..., C).

        Returns
        -------
        FloatArray
            Shape (..., entity count).
        """
        return np.add.reduceat(values, self._entity_starts, axis=-1)

    def _select_focus_indices(self, lineage: IntArray) -> IntArray:
        """Return the `MAX_FOCUS_COUNT` highest-scoring columns, plus each entity's top candidate.

        The score is log(match score · weight), plus `COOCCURRENCE_BONUS` for each other entity with
        a candidate in the same county or province.
        """
        scores = np.log(self.match_scores * self.weights + 1e-9)
        if len(scores) > MAX_FOCUS_COUNT:
            scores += COOCCURRENCE_BONUS * self._count_cooccurring_entities(lineage)
        top_indices = np.argsort(-scores, kind="stable")[:MAX_FOCUS_COUNT]
        indices = np.concatenate([top_indices, self._entity_starts])
        _, first_occurrences = np.unique(lineage[0, indices], return_index=True)
        focus_indices: IntArray = indices[first_occurrences]
        return focus_indices

    def _count_cooccurring_entities(self, lineage: IntArray) -> IntArray:
        """Count, for each candidate, the other entities with a candidate in the same area."""
        # The areas are the place, its parent and its grandparent. Row 0, which is no place,
        # replaces countries and continents.
        area_rows = lineage[:3]
        area_kinds = gazetteer.load_gazetteer().table["kind"][area_rows]
        area_rows = np.where(area_kinds >= PlaceKind.PROVINCE, area_rows, 0)
        unique_rows, area_indices = np.unique(area_rows, return_inverse=True)
        has_candidate_in_area = np.zeros((len(unique_rows), len(self.entity_slices)), bool)
        has_candidate_in_area[area_indices, self.entity_indices] = True
        counts_by_area = np.where(unique_rows > 0, has_candidate_in_area.sum(axis=1) - 1, 0)
        counts: IntArray = counts_by_area[area_indices].max(axis=0)
        return counts
