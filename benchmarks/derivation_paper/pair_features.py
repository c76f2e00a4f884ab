"""Compute the inputs of the paper's classifier for pairs of features."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from toponymy.derivation import pair_features
from toponymy.derivation.geometry import SpatialIndex
from toponymy.derivation.stems import ParsedName, parse
from toponymy.geo.features.categories import CATEGORIES
from toponymy.types import IntArray

INPUT_COLUMNS = [
    "topology",
    "distance_m",
    "start_difference",
    "end_difference",
    "source_category",
    "derived_category",
    "overlap",
]
OVERLAP_TYPES = [*pair_features.OVERLAP_TYPES, "disjoint"]
_SIMILAR_PREFIX_LENGTH = 4  # two words match if they have a common prefix of this length


def parse_feature_names(features: gpd.GeoDataFrame) -> list[ParsedName]:
    """Split each feature's name into words and locate its stem.

    Parameters
    ----------
    features
        Features with `name` and `category`.

    Returns
    -------
    list[ParsedName]
        One parsed name per row.
    """
    return list(map(parse, features["name"].tolist(), features["category"].tolist(), strict=True))


def add_pair_features(
    pairs: pd.DataFrame, features: gpd.GeoDataFrame, names: Sequence[ParsedName]
) -> pd.DataFrame:
    """Compute the classifier inputs of each pair.

    Parameters
    ----------
    pairs
        Rows with `source` and `derived`, as indices into `features`.
    features
        Validated features.
    names
        The result of `parse_feature_names(features)`.

    Returns
    -------
    pd.DataFrame
        A copy of `pairs` with `INPUT_COLUMNS` added. Categorical inputs are integer codes.
    """
    source, derived = pairs["source"].to_numpy(), pairs["derived"].to_numpy()
    distance_m, topology = SpatialIndex(features.geometry.to_numpy()).measure_pairs(source, derived)
    years = features[["start", "end"]].astype(float).to_numpy()
    start_difference, end_difference = (years[source] - years[derived]).T  # equations 1 and 2
    category_codes = pd.Index(CATEGORIES).get_indexer(features["category"])
    columns = [
        topology,
        distance_m,
        start_difference,
        end_difference,
        category_codes[source],
        category_codes[derived],
    ]
    columns.append(_classify_overlaps(names, source, derived))
    return pairs.assign(**dict(zip(INPUT_COLUMNS, columns, strict=True)))


def _classify_overlaps(
    names: Sequence[ParsedName], source_indices: IntArray, derived_indices: IntArray
) -> IntArray:
    """Return each pair's index in `OVERLAP_TYPES`, ignoring generic words such as "County"."""
    vectorizer = CountVectorizer(
        analyzer=lambda name: {word[:_SIMILAR_PREFIX_LENGTH] for word in name.stem}
    )
    prefix_matrix = vectorizer.fit_transform(names)
    common_prefixes = prefix_matrix[source_indices].multiply(prefix_matrix[derived_indices])
    common_counts, prefix_counts = common_prefixes.getnnz(axis=1), prefix_matrix.getnnz(axis=1)
    within = common_counts == prefix_counts[source_indices]
    contains = common_counts == prefix_counts[derived_indices]
    conditions = {"disjoint": common_counts == 0, "equal": within & contains}
    conditions |= {"within": within, "contains": contains}
    return np.select(
        [*conditions.values()],
        [*map(OVERLAP_TYPES.index, conditions)],
        OVERLAP_TYPES.index("intersects"),
    )
