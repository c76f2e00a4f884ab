"""Load and subset the US features and labeled pairs that the tables use."""

from collections.abc import Collection
from pathlib import Path
from random import Random

import geopandas as gpd
import pandas as pd

import toponymy


def load_us_features(data_directory: Path) -> gpd.GeoDataFrame:
    """Load the US evaluation features.

    Parameters
    ----------
    data_directory
        The directory that contains `features/`.

    Returns
    -------
    gpd.GeoDataFrame
        The columns of `read_features`, plus `states`: postal codes separated by spaces.
    """
    path = data_directory / "features" / "us-features.parquet"
    states = pd.read_parquet(path, columns=["id", "states"])
    return toponymy.read_features(path).merge(states, on="id")


def load_etymologies(data_directory: Path) -> pd.DataFrame:
    """Load the dev pairs, whose etymologies were written by people.

    Parameters
    ----------
    data_directory
        The directory that contains `features/`.

    Returns
    -------
    pd.DataFrame
        One row per pair, including `source_id`, `derived_id`, `state` and `named_after`.
    """
    return pd.read_csv(data_directory / "features" / "etymologies-dev.csv")


def list_states(features: gpd.GeoDataFrame) -> list[str]:
    """List the states that the features cover.

    Parameters
    ----------
    features
        Features with a `states` column.

    Returns
    -------
    list[str]
        Sorted postal codes.
    """
    return sorted({state for states in features["states"].unique() for state in states.split()})


def filter_by_states(features: gpd.GeoDataFrame, states: Collection[str]) -> gpd.GeoDataFrame:
    """Select the features that lie at least partly in one of `states`.

    Parameters
    ----------
    features
        Features with a `states` column.
    states
        Postal codes.

    Returns
    -------
    gpd.GeoDataFrame
        The matching rows, with a new index from 0.
    """
    matching_values = [
        value for value in features["states"].unique() if set(value.split()) & set(states)
    ]
    return features[features["states"].isin(matching_values)].reset_index(drop=True)


def sample_whole_states(features: gpd.GeoDataFrame, max_feature_count: int) -> gpd.GeoDataFrame:
    """Select whole states in a seeded random order, skipping any that would exceed the limit.

    Parameters
    ----------
    features
        Features with a `states` column.
    max_feature_count
        Upper bound on the number of rows returned.

    Returns
    -------
    gpd.GeoDataFrame
        All features of the selected states.
    """
    states, selected_states = list_states(features), list[str]()
    for state in Random(0).sample(states, len(states)):
        if len(filter_by_states(features, [*selected_states, state])) <= max_feature_count:
            selected_states.append(state)
    return filter_by_states(features, selected_states)


def add_feature_indices(features: gpd.GeoDataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Convert the feature ids of pairs to row indices.

    Parameters
    ----------
    features
        Features with a unique `id`.
    pairs
        Rows with `source_id` and `derived_id`.

    Returns
    -------
    pd.DataFrame
        The pairs with both ids in `features`, plus the index columns `source` and `derived`.
    """
    ids = pd.Index(features["id"])
    index_columns = {side: ids.get_indexer(pairs[f"{side}_id"]) for side in ("source", "derived")}
    return pairs.assign(**index_columns).query("source >= 0 and derived >= 0")
