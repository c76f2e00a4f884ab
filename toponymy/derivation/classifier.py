"""Load the gradient-boosted trees that score candidate pairs, and explain their scores.

US counties have a separate submodel. Most are named after people, whereas other features are often
named after their neighbors, and only counties have human-written etymologies to train on.
"""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from toponymy.derivation.generic_words import FEATURE_KINDS
from toponymy.derivation.pair_features import FEATURE_GROUPS, INPUT_COLUMNS
from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime.model_card import CheckpointFormat
from toponymy.types import FloatArray

if TYPE_CHECKING:
    import xgboost

LinkClassifier = Mapping[str, "xgboost.Booster"]  # keyed like `MODEL_FILES`

CLASSIFIER_CHECKPOINT_DIRECTORY = CHECKPOINTS_DIRECTORY / "derivation"
MODEL_FILES = {"general": "general.json", "counties": "counties.json"}
CLASSIFIER_CHECKPOINT_FORMAT = CheckpointFormat(
    "derivation model", version=1, filenames=MODEL_FILES.values(), required_fields=["scores"]
)


@cache
def load_classifier_card() -> dict[str, Any]:
    """Validate the shipped checkpoint and return its card, with training data and metrics."""
    return CLASSIFIER_CHECKPOINT_FORMAT.read_card(CLASSIFIER_CHECKPOINT_DIRECTORY)


@cache
def load_classifier() -> LinkClassifier:
    """Return the shipped submodels. They are cached, and threads can share them."""
    import xgboost  # large, and not needed for the card or for the shipped links

    load_classifier_card()  # validates the checksums
    return {
        submodel: xgboost.Booster(
            {"nthread": 1},
            model_file=bytearray((CLASSIFIER_CHECKPOINT_DIRECTORY / filename).read_bytes()),
        )
        for submodel, filename in MODEL_FILES.items()
    }


def select_submodels(pairs: pd.DataFrame) -> np.ndarray:
    """Choose the submodel that scores each pair.

    Parameters
    ----------
    pairs
        Has `derived_kind` and `us_counties`.

    Returns
    -------
    ndarray
        "counties" if the derived feature is a county and a US county has the stem; else "general".
    """
    is_county = (pairs["derived_kind"] == FEATURE_KINDS.index("county")) & (
        pairs["us_counties"] > 0
    )
    return np.where(is_county, "counties", "general")


def predict_link_probabilities(pairs: pd.DataFrame, model: LinkClassifier) -> FloatArray:
    """Predict the probability that each pair is a link.

    Parameters
    ----------
    pairs
        The result of `compute_pair_features`.
    model
        The submodels, as `load_classifier` returns them.

    Returns
    -------
    FloatArray
        One probability per pair. A feature has at most one source, so the probabilities of its
        pairs are scaled down if their sum exceeds 1.
    """
    probabilities, submodels = pd.Series(np.zeros(len(pairs))), select_submodels(pairs)
    for submodel in set(submodels):
        rows = pairs.loc[submodels == submodel, model[submodel].feature_names]
        probabilities[submodels == submodel] = model[submodel].inplace_predict(
            rows.to_numpy("float32")
        )
    totals = probabilities.groupby(pairs["derived"].to_numpy()).transform("sum")
    return (probabilities / totals.clip(lower=1)).to_numpy()


def compute_contributions(links: pd.DataFrame) -> pd.DataFrame:
    """Compute the shipped model's SHAP values, summed by feature group.

    Parameters
    ----------
    links
        Has `INPUT_COLUMNS`.

    Returns
    -------
    DataFrame
        The same index, and a column for each key of `FEATURE_GROUPS`, in log-odds. The bias term is
        excluded.
    """
    import xgboost

    contributions, submodels = (
        pd.DataFrame(0.0, links.index, INPUT_COLUMNS),
        select_submodels(links),
    )
    for submodel in set(submodels):
        booster, rows = load_classifier()[submodel], submodels == submodel
        inputs = booster.feature_names
        matrix = xgboost.DMatrix(links.loc[rows, inputs].to_numpy("float32"), feature_names=inputs)
        contributions_and_bias = booster.predict(matrix, pred_contribs=True)
        contributions.loc[rows, inputs] = contributions_and_bias[:, :-1]
    return contributions.apply(sum_by_feature_group, axis=1)


def sum_by_feature_group(values: pd.Series) -> pd.Series:
    """Sum values of the classifier's inputs within each feature group.

    Parameters
    ----------
    values
        Indexed by input name. Missing inputs count as 0.

    Returns
    -------
    Series
        Indexed by the keys of `FEATURE_GROUPS`.
    """
    return pd.Series(
        {name: values.reindex(inputs).sum() for name, inputs in FEATURE_GROUPS.items()}
    )
