"""The paper's pipeline: extract stems, cluster them, and classify all pairs in each cluster."""

from collections.abc import Iterable

import geopandas as gpd
import pandas as pd
from xgboost.sklearn import XGBClassifier

from benchmarks.derivation_paper import clustering, rules
from benchmarks.derivation_paper.dataset import filter_by_states, list_states
from benchmarks.derivation_paper.pair_features import (
    INPUT_COLUMNS,
    add_pair_features,
    parse_feature_names,
)
from toponymy.geo.features.reading import validate_features


def find_candidates(
    features: gpd.GeoDataFrame, method_name: str = clustering.BEST_METHOD_NAME
) -> pd.DataFrame:
    """List every ordered pair of features whose stems are in the same cluster.

    Parameters
    ----------
    features
        Validated features.
    method_name
        A key of `clustering.CLUSTERING_METHODS`.

    Returns
    -------
    pd.DataFrame
        The row indices `source` and `derived`, and `INPUT_COLUMNS`.
    """
    names = parse_feature_names(features)
    stems = clustering.extract_stems(names, features["category"].tolist())
    pairs = clustering.list_cluster_pairs(
        clustering.cluster_stems(stems, clustering.CLUSTERING_METHODS[method_name])
    )
    return add_pair_features(pairs, features, names)


def find_candidates_by_state(features: gpd.GeoDataFrame, states: Iterable[str]) -> pd.DataFrame:
    """Find candidates per state, counting a pair only in its derived feature's first state.

    Parameters
    ----------
    features
        Features with a `states` column.
    states
        Postal codes.

    Returns
    -------
    pd.DataFrame
        The concatenated results of `find_candidates`. Row indices are relative to each state.
    """
    tables = []
    for state in states:
        state_features = filter_by_states(features, [state])
        pairs = find_candidates(state_features)
        tables.append(
            pairs[state_features["states"].str.startswith(state).to_numpy()[pairs["derived"]]]
        )
    return pd.concat(tables, ignore_index=True)


def split_train_test(
    features: gpd.GeoDataFrame, etymologies: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the candidate pairs by state.

    Parameters
    ----------
    features
        Features with a `states` column.
    etymologies
        Labeled pairs, whose `state` column defines the test states.

    Returns
    -------
    tuple[pd.DataFrame, pd.DataFrame]
        The training candidates and the test candidates.
    """
    test_states = set(etymologies["state"])
    train_states = set(list_states(features)) - test_states
    return (
        find_candidates_by_state(features, sorted(train_states)),
        find_candidates_by_state(features, sorted(test_states)),
    )


def downsample_pairs(
    pairs: pd.DataFrame, spatial_rules: dict[str, rules.SpatialRule]
) -> tuple[pd.DataFrame, pd.Series]:
    """Label pairs by rule, and downsample the majority class to the size of the other.

    Parameters
    ----------
    pairs
        Rows with `INPUT_COLUMNS`.
    spatial_rules
        The rule of each source category.

    Returns
    -------
    tuple[pd.DataFrame, pd.Series]
        The inputs and Boolean labels of the sample.
    """
    labels = rules.label_pairs(pairs, spatial_rules)
    sampled_labels = labels.groupby(labels).sample(labels.value_counts().min(), random_state=0)
    return pairs.loc[sampled_labels.index, INPUT_COLUMNS], sampled_labels


def create_classifier() -> XGBClassifier:
    """Return an untrained classifier with default hyperparameters, as the paper gives none."""
    return XGBClassifier(n_jobs=1, random_state=0)


def derive_links(
    features: gpd.GeoDataFrame, model: XGBClassifier, method_name: str = clustering.BEST_METHOD_NAME
) -> pd.DataFrame:
    """Run the whole pipeline.

    Parameters
    ----------
    features
        Named features, which are validated first.
    model
        A classifier fitted on `INPUT_COLUMNS`.
    method_name
        A key of `clustering.CLUSTERING_METHODS`.

    Returns
    -------
    pd.DataFrame
        `source_id`, `derived_id` and `probability` of the pairs with a probability of at least 0.5.
    """
    features = validate_features(features)
    pairs = find_candidates(features, method_name)
    probabilities = model.get_booster().inplace_predict(pairs[INPUT_COLUMNS])
    links = {f"{side}_id": features["id"].to_numpy()[pairs[side]] for side in ("source", "derived")}
    return pd.DataFrame(links | {"probability": probabilities})[probabilities >= 0.5]
