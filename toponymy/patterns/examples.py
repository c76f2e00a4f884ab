"""Build the default query for a name source from its regionally concentrated suffixes."""

import numpy as np
import pandas as pd
from scipy import sparse

from toponymy.patterns.query import Pattern
from toponymy.patterns.source import NameSource
from toponymy.patterns.typical import compute_association_scores, extend_affixes
from toponymy.types import IntArray

_STRIPS_PER_AXIS = 5  # the region is partitioned into 5 × 5 blocks
_MIN_SUFFIX_LENGTH = 3
_MIN_LIFT = 1.8  # a suffix's frequency in a block, relative to its frequency in the region
_MAX_COSINE_SIMILARITY = 0.4  # between the per-block counts of two selected suffixes
_FALLBACK_QUERY = "-a, -e, -n"


def build_example_query(source: NameSource, max_patterns: int = 4) -> str:
    """Select frequent suffixes that are concentrated in different parts of the region.

    Parameters
    ----------
    source
        The names to analyze.
    max_patterns
        The maximum number of suffixes.

    Returns
    -------
    str
        A query such as "-ikon, -ens", or a fixed one if no suffix is frequent enough.
    """
    # This bypasses the `affixes` cache: the counts are large, and most users never need them again.
    affixes = source.find_affixes()
    patterns = affixes.patterns
    blocks = _partition_units(source)
    membership = sparse.csr_array((np.ones(len(blocks), int), (np.arange(len(blocks)), blocks)))
    counts_by_block = (affixes.counts @ membership).toarray()
    block_totals = source.totals @ membership
    overall_counts, overall_total = counts_by_block.sum(axis=1), int(block_totals.sum())
    scores = np.zeros(len(patterns))
    for block_counts, block_total in zip(counts_by_block.T, block_totals.tolist(), strict=True):
        is_concentrated = block_counts * overall_total > _MIN_LIFT * overall_counts * block_total
        block_scores = compute_association_scores(
            block_counts, overall_counts, block_total, overall_total
        )
        scores += np.where(is_concentrated, block_scores, 0)

    directions = counts_by_block / np.linalg.norm(counts_by_block, axis=1, keepdims=True)
    selected_rows: list[int] = []
    for row in np.lexsort((-overall_counts, -scores)).tolist():
        if (
            _is_eligible_suffix(patterns[row])
            and (directions[selected_rows] @ directions[row] < _MAX_COSINE_SIMILARITY).all()
        ):
            selected_rows.append(row)
        if len(selected_rows) == max_patterns:
            break
    suffix_counts = {
        pattern: count
        for pattern, count in zip(patterns, overall_counts, strict=True)
        if _is_eligible_suffix(pattern)
    }
    extensions = extend_affixes(suffix_counts)
    return ", ".join(str(extensions[patterns[row]]) for row in selected_rows) or _FALLBACK_QUERY


def _is_eligible_suffix(pattern: Pattern) -> bool:
    return (
        pattern.position == "end"
        and len(pattern.text) >= _MIN_SUFFIX_LENGTH
        and pattern.text.isalpha()
    )


def _partition_units(source: NameSource) -> IntArray:
    """Return each unit's block, splitting by longitude then latitude into equal name counts."""
    units = pd.DataFrame(source.representative_points, columns=["lon", "lat"])
    units = units.assign(name_count=source.totals, block=0)
    for axis in ("lon", "lat"):
        name_counts = units.sort_values(axis).groupby("block")["name_count"]
        cumulative_fractions = name_counts.cumsum() / (name_counts.transform("sum") + 1)
        strips = (cumulative_fractions * _STRIPS_PER_AXIS).astype(int)
        units["block"] = units["block"] * _STRIPS_PER_AXIS + strips
    return units["block"].to_numpy()
