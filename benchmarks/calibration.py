"""Measure how often credible regions contain the true unit."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from toponymy.types import FloatArray

_LEVELS_PERCENT = range(10, 100, 10)


def compute_calibration_curve(
    batches: Iterable[tuple[FloatArray, pd.Series]], unit_areas: FloatArray
) -> list[dict[str, float]]:
    """Compare the probability mass of the 10% to 90% credible regions with their coverage.

    Parameters
    ----------
    batches
        Pairs of posteriors, shaped (names, units), and the true unit of each name.
    unit_areas
        Area of each unit in km².

    Returns
    -------
    list[dict[str, float]]
        For each `level` in percent: `said`, the mean mass of the region, and `true`, the fraction
        of true units in it. A region consists of whole units, so its mass exceeds its level.
    """
    totals, name_count = np.zeros((len(_LEVELS_PERCENT), 2)), 0
    for posterior, true_unit_indices in batches:
        # A credible region adds units in order of probability density; one sort serves all levels.
        order = np.argsort(-posterior / unit_areas, axis=1)
        sorted_posterior = np.take_along_axis(posterior, order, 1)
        is_true = order == true_unit_indices.to_numpy()[:, None]
        preceding_mass = sorted_posterior.cumsum(axis=1) - sorted_posterior
        for level_totals, level in zip(totals, _LEVELS_PERCENT, strict=True):
            is_in_region = preceding_mass < level / 100
            level_totals += [sorted_posterior[is_in_region].sum(), is_true[is_in_region].sum()]
        name_count += len(posterior)
    return [
        {"level": level, "said": round(mass, 3), "true": round(coverage, 3)}
        for level, (mass, coverage) in zip(
            _LEVELS_PERCENT, (totals / name_count).tolist(), strict=True
        )
    ]
