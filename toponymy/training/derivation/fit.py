"""Fitting of the derivation classifier's XGBoost models."""

import numpy as np
import pandas as pd
import xgboost

from toponymy.derivation.classifier import LinkClassifier, select_submodels
from toponymy.derivation.pair_features import INPUT_COLUMNS
from toponymy.training.derivation.config import DerivationConfig

# Monotonicity constraints, which hold even where few labels support them.
_MONOTONE_INCREASING_INPUTS = [
    "kind_step",
    "beside",
    "pointed",
    "source_population",
    "size_ratio",
    "population_ratio",
]
_MONOTONE_DECREASING_INPUTS = [
    "distance_m", "distance_in_radii", "start_difference", "name_before", "surname", "given_name",
    "famous", "word", "is_person", "is_people", "is_transferred", "honours", "us_places",
    "us_counties", "abroad", "derived_population", "rival_nearer_m", "rival_shared",
]  # fmt: skip
# A few hundred etymologies support only a few inputs, and no interactions (depth 1).
_COUNTY_INPUTS = [
    "source_kind", "is_natural", "source_km", "distance_m", "start_difference", "beside",
    "honours", "is_saint", "surname", "rival_nature_m", "rival_shared",
]  # fmt: skip


def fit_classifier(labeled_pairs: pd.DataFrame, config: DerivationConfig) -> LinkClassifier:
    """Minimize the log loss without class rebalancing, so that outputs are probabilities.

    Parameters
    ----------
    labeled_pairs
        Rows of `DerivationDataset.labeled_pairs`.
    config
        Boosting settings.

    Returns
    -------
    LinkClassifier
        The boosters "general", fitted on all pairs, and "counties", fitted on the pairs that
        `select_submodels` assigns to it.
    """
    county_pairs = labeled_pairs[select_submodels(labeled_pairs) == "counties"]
    return {
        "general": _train_booster(labeled_pairs, INPUT_COLUMNS, config.depth, [], config),
        "counties": _train_booster(
            county_pairs, _COUNTY_INPUTS, 1, ["source_km", "rival_nature_m"], config
        ),
    }


def _train_booster(
    labeled_pairs: pd.DataFrame,
    input_columns: list[str],
    max_depth: int,
    extra_increasing_inputs: list[str],
    config: DerivationConfig,
) -> xgboost.Booster:
    directions = dict.fromkeys(_MONOTONE_INCREASING_INPUTS + extra_increasing_inputs, 1)
    directions |= dict.fromkeys(_MONOTONE_DECREASING_INPUTS, -1)
    parameters = {
        "objective": "binary:logistic",
        "max_depth": max_depth,
        "eta": config.rate,
        "lambda": 2,
        "subsample": 0.7,
        "colsample_bynode": 0.5,
        "monotone_constraints": {name: directions.get(name, 0) for name in input_columns},
        "seed": config.seed,
        "nthread": 1,
    }
    sample_weights = labeled_pairs["weight"] * np.where(
        labeled_pairs["is_human"], config.human_weight, 1
    )
    matrix = xgboost.DMatrix(
        labeled_pairs[input_columns], labeled_pairs["label"], weight=sample_weights
    )
    return xgboost.train(parameters, matrix, config.trees)
