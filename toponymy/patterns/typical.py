"""Find the prefixes and suffixes that are significantly over-represented in an area."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.patterns.query import Pattern
from toponymy.patterns.source import NameSource
from toponymy.types import BoolArray, FloatArray, IntArray

SIGNIFICANCE_LEVEL = 0.05  # the family-wise error rate
MIN_EXTENSION_FRACTION = 0.8  # of an affix's names, which a longer affix must match to replace it
_MAX_LOG_ODDS_RATIO = 2.5  # without a cap, a few exclusive names would outrank hundreds


def typical(source: NameSource, inside: BoolArray, *, limit: int = 25) -> pd.DataFrame:
    """Find the affixes that are more frequent in an area than in the rest of the region.

    Each passes a one-sided Fisher's exact test, with Holm's correction over `source.affixes`.

    Parameters
    ----------
    source
        The names to analyze.
    inside
        True for the units of the area.
    limit
        The maximum number of suffixes, and separately of prefixes.

    Returns
    -------
    DataFrame
        `pattern`; `position`; its matches, `inside` and `outside`; the totals, `names_inside` and
        `names_outside`; `p`, `p_corrected` and the number of `tests`. Rows are in order of
        decreasing association, and no pattern subsumes another.

    Raises
    ------
    InputError
        If the area contains no names or all of them.
    """
    inside_total, overall_total = int(source.totals[inside].sum()), int(source.totals.sum())
    if inside_total == 0:
        raise InputError("The area holds no names; outline a larger one.")
    if inside_total == overall_total:
        raise InputError("The area holds every name, which leaves none to compare it with.")
    patterns, counts = source.affixes.patterns, source.affixes.counts
    inside_counts = counts @ inside.astype(np.int64)
    overall_counts = counts.sum(axis=1).astype(np.int64)
    p_values = compute_fisher_p_values(inside_counts, overall_counts, inside_total, overall_total)
    corrected_p_values = apply_holm_correction(p_values)
    scores = compute_association_scores(inside_counts, overall_counts, inside_total, overall_total)
    significant_rows = np.flatnonzero(corrected_p_values <= SIGNIFICANCE_LEVEL)
    ranked_rows = significant_rows[np.argsort(-scores[significant_rows], kind="stable")]
    rows = _remove_nested_affixes(
        {patterns[row]: row for row in ranked_rows.tolist()}, inside_counts, limit
    )
    return pd.DataFrame(
        {
            "pattern": pd.Series([str(patterns[row]) for row in rows], dtype=str),
            "position": pd.Series([patterns[row].position for row in rows], dtype=str),
            "inside": inside_counts[rows],
            "outside": (overall_counts - inside_counts)[rows],
            "names_inside": inside_total,
            "names_outside": overall_total - inside_total,
            "p": p_values[rows],
            "p_corrected": corrected_p_values[rows],
            "tests": len(patterns),
        }
    )


def compute_association_scores(
    inside_counts: IntArray, overall_counts: IntArray, inside_total: int, overall_total: int
) -> FloatArray:
    """Score each pattern's 2 × 2 table by its G statistic times its capped log odds ratio.

    Of two equally significant patterns, the one with the larger effect scores higher.

    Parameters
    ----------
    inside_counts, overall_counts
        Each pattern's matches in the area and in the whole region.
    inside_total, overall_total
        The number of names in the area and in the whole region.

    Returns
    -------
    FloatArray
        One score per pattern, positive if it is over-represented in the area.
    """
    outside_counts = overall_counts - inside_counts
    outside_total = overall_total - inside_total
    inside_misses, outside_misses = inside_total - inside_counts, outside_total - outside_counts
    cells = np.array([inside_counts, outside_counts, inside_misses, outside_misses], float)
    margins = overall_counts, overall_total - overall_counts, inside_total, outside_total
    cell_terms = _compute_x_log_x(cells).sum(axis=0)
    margin_terms = sum(_compute_x_log_x(margin) for margin in margins)
    g_statistics = 2 * (cell_terms - margin_terms + _compute_x_log_x(overall_total))
    log_odds_ratios = [1, -1, -1, 1] @ np.log(cells + 0.5)  # with Haldane's correction
    return g_statistics * np.minimum(log_odds_ratios, _MAX_LOG_ODDS_RATIO)


def compute_fisher_p_values(
    inside_counts: IntArray, overall_counts: IntArray, inside_total: int, overall_total: int
) -> FloatArray:
    """Compute one-sided p-values of Fisher's exact test.

    The hypergeometric tail is summed here because `scipy.stats` is slow to import and to run, and
    `scipy.special` alone would add 11 MB to the server.

    Parameters
    ----------
    inside_counts, overall_counts, inside_total, overall_total
        See `compute_association_scores`.

    Returns
    -------
    FloatArray
        For each pattern, the probability of at least `inside_counts` matches among `inside_total`
        names drawn without replacement from the region.
    """
    log_factorials = np.fromiter(map(math.lgamma, range(1, overall_total + 2)), float)

    def compute_log_binomial(n: IntArray | int, k: IntArray | int) -> FloatArray:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    # All tails are flattened into one array. A name has at most 12 affixes, so the array's length
    # is linear in the number of names.
    term_counts = np.minimum(overall_counts, inside_total) - inside_counts + 1
    term_offsets = term_counts.cumsum() - term_counts
    rows = np.repeat(np.arange(len(inside_counts)), term_counts)
    match_counts = np.arange(len(rows)) + (inside_counts - term_offsets)[rows]
    log_terms = (
        compute_log_binomial(overall_counts[rows], match_counts)
        + compute_log_binomial(overall_total - overall_counts[rows], inside_total - match_counts)
        - compute_log_binomial(overall_total, inside_total)
    )
    return np.minimum(np.bincount(rows, np.exp(log_terms), len(inside_counts)), 1.0)


def apply_holm_correction(p_values: FloatArray) -> FloatArray:
    """Apply Holm's step-down correction, which bounds the family-wise error rate.

    Parameters
    ----------
    p_values
        One per test. The tests need not be independent.

    Returns
    -------
    FloatArray
        Corrected p-values of at most 1, in input order.
    """
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def extend_affixes(counts: Mapping[Pattern, int]) -> dict[Pattern, Pattern]:
    """Map each affix to its longest extension that matches `MIN_EXTENSION_FRACTION` of its names.

    For example, -kon maps to -ikon, which nearly all of its names have, but not to -likon.

    Parameters
    ----------
    counts
        The number of names for each affix. Only these affixes are considered as extensions.

    Returns
    -------
    dict
        The extension of each affix, or the affix itself, in the order of `counts`.
    """
    extensions = {pattern: pattern for pattern in counts}
    for pattern in sorted(counts, key=lambda affix: len(affix.text)):
        for length in range(1, len(pattern.text)):
            text = pattern.text[:length] if pattern.position == "start" else pattern.text[-length:]
            shorter = Pattern(text, pattern.position)
            if shorter in counts and counts[pattern] >= MIN_EXTENSION_FRACTION * counts[shorter]:
                extensions[shorter] = pattern
    return extensions


def _remove_nested_affixes(
    ranked_rows: dict[Pattern, int], inside_counts: IntArray, limit: int
) -> list[int]:
    """Extend each affix in rank order, and return the rows of those not nested with a prior one."""
    extensions = extend_affixes({affix: inside_counts[row] for affix, row in ranked_rows.items()})
    selected_by_position: dict[str, list[Pattern]] = {"start": [], "end": []}
    rows = []
    for pattern in extensions.values():
        selected = selected_by_position[pattern.position]
        if len(selected) >= limit:
            continue
        if not any(other.subsumes(pattern) or pattern.subsumes(other) for other in selected):
            selected.append(pattern)
            rows.append(ranked_rows[pattern])
    return rows


def _compute_x_log_x(counts: FloatArray | IntArray | int) -> FloatArray:
    """Return x ln x for whole numbers, with 0 ln 0 = 0."""
    return np.asarray(counts * np.log(np.maximum(counts, 1)))
