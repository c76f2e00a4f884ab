"""The paper's labeling rules, with thresholds estimated from candidate pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.derivation_paper.pair_features import OVERLAP_TYPES
from toponymy.derivation.geometry import TOPOLOGICAL_RELATIONS
from toponymy.geo.features.categories import CATEGORIES
from toponymy.types import FloatArray

# The source categories, each with the relations that are allowed regardless of frequency.
# The paper's Figure 4 shows a village that its river crosses.
_ALLOWED_RELATIONS_BY_CATEGORY = {
    "river": {"touches", "crosses"},
    "county": set[str](),
    "state": set[str](),
}


class SpatialRule(NamedTuple):
    """The spatial condition on a pair whose source has a given category.

    Attributes
    ----------
    relations
        The allowed members of `TOPOLOGICAL_RELATIONS`.
    max_distance_m
        The maximum distance between the two features.
    """

    relations: list[str]
    max_distance_m: float


def estimate_spatial_rules(pairs: pd.DataFrame) -> dict[str, SpatialRule]:
    """Estimate a distance threshold and the allowed relations for each source category.

    Parameters
    ----------
    pairs
        Candidate pairs with the classifier's input columns.

    Returns
    -------
    dict[str, SpatialRule]
        Rules by category. A relation is allowed if its frequency within the threshold is at least
        the mean.
    """
    spatial_rules = {}
    for category, allowed_relations in _ALLOWED_RELATIONS_BY_CATEGORY.items():
        eligible_pairs = pairs[_is_eligible_pair(pairs, category)]
        max_distance_m = _compute_otsu_threshold(eligible_pairs["distance_m"].to_numpy())
        counts = eligible_pairs.loc[
            eligible_pairs["distance_m"] <= max_distance_m, "topology"
        ].value_counts()
        frequent_relations = {
            TOPOLOGICAL_RELATIONS[relation] for relation in counts.index[counts >= counts.mean()]
        }
        spatial_rules[category] = SpatialRule(
            sorted(frequent_relations | allowed_relations), max_distance_m
        )
    return spatial_rules


def label_pairs(pairs: pd.DataFrame, spatial_rules: dict[str, SpatialRule]) -> pd.Series:
    """Apply the category, name, date and spatial rules.

    Parameters
    ----------
    pairs
        Candidate pairs with the classifier's input columns.
    spatial_rules
        The rule of each source category.

    Returns
    -------
    pd.Series
        True for each pair that satisfies all rules.
    """
    labels = pd.Series(False, pairs.index)
    for category, (relations, max_distance_m) in spatial_rules.items():
        has_allowed_relation = pairs["topology"].isin(map(TOPOLOGICAL_RELATIONS.index, relations))
        labels |= (
            _is_eligible_pair(pairs, category)
            & has_allowed_relation
            & (pairs["distance_m"] <= max_distance_m)
        )
    return labels


def _is_eligible_pair(pairs: pd.DataFrame, category: str) -> pd.Series:
    """Apply the category, name and date rules. A missing date violates no rule."""
    has_date_conflict = (pairs["start_difference"] >= 0) | (pairs["end_difference"] < 0)
    has_name_overlap = pairs["overlap"] != OVERLAP_TYPES.index("disjoint")
    return (
        (pairs["source_category"] == CATEGORIES.index(category))
        & has_name_overlap
        & ~has_date_conflict
    )


def _compute_otsu_threshold(distances_m: FloatArray) -> float:
    """Separate related from coincidental namesakes by Otsu's method on log(1 + km); in meters."""
    if len(distances_m) < 2:
        return float(distances_m.sum())
    distances_m = np.sort(distances_m)
    log_distances, lower_counts = np.log1p(distances_m / 1000), np.arange(1, len(distances_m))
    between_class_variance = np.cumsum(log_distances - log_distances.mean())[:-1] ** 2 / (
        lower_counts * (len(distances_m) - lower_counts)
    )
    return float(distances_m[between_class_variance.argmax()])
