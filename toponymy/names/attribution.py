"""Explain a posterior by per-letter attribution."""

import numpy as np
import pandas as pd

from toponymy.names.base_checkpoint import BaseCheckpoint
from toponymy.types import BoolArray

# Longer names are masked several letters at a time, which keeps the cost linear in their length.
_MAX_SEGMENT_COUNT = 24


def compute_letter_attribution(
    checkpoint: BaseCheckpoint, normalized_name: str, unit_mask: BoolArray, *, uniform_prior: bool
) -> pd.DataFrame:
    """Measure how much masking each letter lowers the posterior log odds of an area.

    Parameters
    ----------
    checkpoint
        The atlas to explain.
    normalized_name
        A name in the model's alphabet.
    unit_mask
        True for the units of the area.
    uniform_prior
        Use a uniform prior instead of the model's.

    Returns
    -------
    DataFrame
        One row per segment of the name: its `letters`, and the decrease in log2 odds, `bits`.
    """
    name_length = len(normalized_name)
    segments = np.array_split(np.arange(name_length), min(name_length, _MAX_SEGMENT_COUNT))
    spans = [(int(segment[0]), int(segment[-1]) + 1) for segment in segments]
    scores = checkpoint.score_masked(normalized_name, [(0, 0), *spans])
    log_odds = np.log2(
        [
            (posterior[unit_mask].sum() + 1e-12) / (posterior[~unit_mask].sum() + 1e-12)
            for posterior in scores.compute_posterior(slice(None), uniform_prior=uniform_prior)
        ]
    )
    return pd.DataFrame(
        {
            "letters": [normalized_name[start:stop] for start, stop in spans],
            "bits": log_odds[0] - log_odds[1:],
        }
    )
