"""Cluster units into naming regions, and find the suffixes that distinguish a cluster."""

import numpy as np

from toponymy.errors import InputError
from toponymy.names.alphabet import Alphabet, restore_final_sigma
from toponymy.names.ngrams import NgramTable
from toponymy.types import FloatArray, IntArray

MAX_NAMING_REGIONS = 12
_MAX_SUFFIXES_PER_REGION = 5
_MIN_SUFFIX_COUNT = 5
_MIN_Z_SCORE = 2
_PRIOR_PSEUDOCOUNT = 5


def compute_ward_linkage(embeddings: FloatArray) -> IntArray:
    """Cluster units by Ward's method, using the nearest-neighbor chain algorithm.

    Memory is linear in the number of units, whereas SciPy's implementation is quadratic.

    Parameters
    ----------
    embeddings
        Shape (units, dimensions). Euclidean distance between rows is √2 times Hellinger distance.

    Returns
    -------
    IntArray
        Shape (units - 1, 2): the merges in order of increasing cost. A row has the representative
        unit of each cluster, and the first of them then represents the merged cluster.
    """
    centroids = embeddings.astype(float)
    cluster_count = len(embeddings)
    squared_norms = (centroids**2).sum(axis=1)
    sizes, heights = np.ones(cluster_count), np.zeros(cluster_count)
    representatives = np.arange(cluster_count)
    chain, merges = [0], []
    while cluster_count > 1:
        active, current = slice(cluster_count), chain[-1]
        dot_products = centroids[active] @ centroids[current]
        costs = squared_norms[active] + squared_norms[current] - 2 * dot_products
        costs /= 1 / sizes[active] + 1 / sizes[current]
        costs[current] = np.inf
        nearest = int(costs.argmin())
        if nearest not in chain:
            chain.append(nearest)
            continue

        pair = chain[-2:]
        kept, removed = sorted(pair)
        # Rounding error must not place a merge below the merges of its parts.
        heights[kept] = max(costs[chain[-2]], *heights[pair])
        merges.append((heights[kept], representatives[kept], representatives[removed]))
        centroids[kept] = sizes[pair] @ centroids[pair] / sizes[pair].sum()
        squared_norms[kept] = centroids[kept] @ centroids[kept]
        sizes[kept] = sizes[pair].sum()

        # The last active row moves into the vacated one, which keeps the active rows contiguous.
        cluster_count -= 1
        for array in (centroids, squared_norms, sizes, heights, representatives):
            array[removed] = array[cluster_count]
        chain = [removed if row == cluster_count else row for row in chain[:-2]] or [0]
    return np.array([merge[1:] for merge in sorted(merges, key=lambda merge: merge[0])])


def cut_linkage(linkage: IntArray, cluster_count: int) -> IntArray:
    """Cut a dendrogram into a given number of clusters.

    Parameters
    ----------
    linkage
        A result of `compute_ward_linkage`.
    cluster_count
        From 2 to `MAX_NAMING_REGIONS`, and at most the number of units.

    Returns
    -------
    IntArray
        Each unit's cluster label, from 0. Adding a cluster relabels only the smaller part of the
        cluster that splits, so map colors are stable.

    Raises
    ------
    InputError
        If `cluster_count` is not an integer in range, or there is only one unit.
    """
    unit_count = len(linkage) + 1
    if unit_count == 1:
        raise InputError("A map with one unit cannot be divided into naming regions.")
    max_count = min(MAX_NAMING_REGIONS, unit_count)
    if not (isinstance(cluster_count, int | np.integer) and 2 <= cluster_count <= max_count):
        raise InputError(
            f"The number of regions must be from 2 to {max_count}, not {cluster_count}."
        )
    members = {unit: [unit] for unit in range(unit_count)}
    smaller_parts = []
    for kept, removed in linkage.tolist():
        smaller_parts.append(min(members[kept], members[removed], key=len))
        members[kept] = members[kept] + members.pop(removed)
    labels = np.zeros(unit_count, int)
    # Undo the last `cluster_count - 1` merges, latest first.
    for label, part in enumerate(smaller_parts[:-cluster_count:-1], start=1):
        labels[part] = label
    return labels


def find_distinctive_suffixes(
    suffix_table: NgramTable, alphabet: Alphabet, unit_indices: IntArray
) -> list[str]:
    """Find the training suffixes that best distinguish some units from the rest.

    Suffixes are ranked by their smoothed log odds ratio times its z-score.

    Parameters
    ----------
    suffix_table
        A result of `NgramTable.select_suffixes`.
    alphabet
        The alphabet of the table's keys.
    unit_indices
        The units of the cluster.

    Returns
    -------
    list of str
        Up to five suffixes such as "-ikon", best first. None is a suffix of another.
    """
    indicator = np.zeros(suffix_table.unit_count)
    indicator[unit_indices] = 1
    inside_counts = suffix_table.counts @ indicator
    outside_counts = suffix_table.counts @ (1 - indicator)
    inside_fraction = (inside_counts.sum() + 1) / (inside_counts.sum() + outside_counts.sum() + 2)
    outside_fraction = 1 - inside_fraction
    smoothed_inside = inside_counts + _PRIOR_PSEUDOCOUNT * inside_fraction + 0.5
    smoothed_outside = outside_counts + _PRIOR_PSEUDOCOUNT * outside_fraction + 0.5
    log_odds_ratios = np.log(smoothed_inside / inside_fraction) - np.log(
        smoothed_outside / outside_fraction
    )
    standard_errors = np.sqrt(1 / smoothed_inside + 1 / smoothed_outside)
    z_scores = np.where(inside_counts >= _MIN_SUFFIX_COUNT, log_odds_ratios / standard_errors, 0)
    # Of two equally significant suffixes, the one with the larger effect ranks higher.
    scores = np.where(z_scores > _MIN_Z_SCORE, z_scores * log_odds_ratios, 0)

    suffixes: list[str] = []
    for row in np.argsort(-scores)[: np.count_nonzero(scores)]:
        suffix = alphabet.decode(suffix_table.decode_rows(row))
        is_nested = any(other.endswith(suffix) or suffix.endswith(other) for other in suffixes)
        if suffix.isalpha() and not is_nested:
            suffixes.append(suffix)
        if len(suffixes) == _MAX_SUFFIXES_PER_REGION:
            break
    return [f"-{restore_final_sigma(suffix)}" for suffix in suffixes]
