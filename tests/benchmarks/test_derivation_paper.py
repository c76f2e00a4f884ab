"""The replication of the derivation paper's clustering, rules and classifier."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from shapely import LineString, Point, box

from benchmarks.derivation_paper import clustering, dataset, replica, rules
from benchmarks.derivation_paper.pair_features import (
    INPUT_COLUMNS,
    OVERLAP_TYPES,
    add_pair_features,
    parse_feature_names,
)
from toponymy.derivation.geometry import TOPOLOGICAL_RELATIONS
from toponymy.geo.features.reading import validate_features

SPATIAL_RULES = {
    "river": rules.SpatialRule(["crosses", "disjoint", "touches"], 10_000),
    "county": rules.SpatialRule(["contains"], 0),
}
FEATURE_ROWS = [
    ("Hudson River", "river", None, LineString([(-74, 40), (-74, 43)])),
    ("Hudson County", "county", 1840, box(-74.2, 40.5, -73.8, 41)),
    ("Hudson Airport", "airport", None, Point(-73.9, 40.7)),
    ("Hudsonville Post Office", "post office", 1850, Point(-74.15, 40.7)),
    ("Hudson Post Office", "post office", 1830, Point(-74.15, 40.8)),
    ("Hudson", "town", None, Point(-90, 42)),
    ("Shound County", "county", None, box(-74.1, 42, -73.9, 42.2)),
]


@pytest.fixture(scope="module")
def features():
    columns = ["name", "category", "start", "geometry"]
    return validate_features(
        gpd.GeoDataFrame(pd.DataFrame(FEATURE_ROWS, columns=columns), crs=4326)
    )


@pytest.fixture(scope="module")
def pairs(features):
    cluster_pairs = add_pair_features(
        clustering.list_cluster_pairs(np.zeros(len(FEATURE_ROWS), int)),
        features,
        parse_feature_names(features),
    )
    return cluster_pairs.set_index(["source", "derived"])


def test_stem_vector_has_character_counts_and_length():
    york, yorker = clustering.vectorize_stems(["york", "yorker"])
    assert (yorker[-1], np.square(yorker - york).sum()) == (6, 6)


@pytest.mark.parametrize(
    "method", clustering.CLUSTERING_METHODS.values(), ids=clustering.CLUSTERING_METHODS
)
def test_anagrams_are_in_one_cluster_and_empty_stems_are_not(method):
    stems = ["leon", "noel", "mississippi", "", "", "tuscaloosa", "wy"]
    leon, noel, mississippi, empty, other_empty, *_ = clustering.cluster_stems(stems, method)
    assert leon == noel != mississippi
    assert empty != other_empty


def test_cluster_pairs_include_both_orders():
    cluster_pairs = clustering.list_cluster_pairs(np.array([0, 1, 0, -4]))
    assert sorted(cluster_pairs.to_numpy().tolist()) == [[0, 2], [2, 0]]


def test_pair_features_match_the_paper_definitions(pairs):
    pair = pairs.loc[1, 3]
    assert TOPOLOGICAL_RELATIONS[int(pair["topology"])] == "contains"
    assert (pair["distance_m"], pair["start_difference"]) == (0, -10)
    assert np.isnan(pair["end_difference"])
    assert OVERLAP_TYPES[int(pairs.loc[(1, 6), "overlap"])] == "disjoint"


def test_rules_require_a_nearby_older_source_with_a_similar_name(pairs):
    assert set(pairs.index[rules.label_pairs(pairs, SPATIAL_RULES)]) == {
        (0, 1),
        (0, 2),
        (1, 2),
        (1, 3),
    }


def test_distance_threshold_separates_near_from_distant_namesakes(pairs):
    distances_m = [500, 1_000, 2_000, 3_000, 150_000, 200_000, 400_000]
    river_rule = rules.estimate_spatial_rules(
        pairs.loc[[(0, 2)] * len(distances_m)].assign(distance_m=distances_m)
    )["river"]
    assert river_rule == (["crosses", "disjoint", "touches"], 3_000)


def test_downsampling_balances_the_classes(pairs):
    _, labels = replica.downsample_pairs(pairs, SPATIAL_RULES)
    assert (labels.sum(), len(labels)) == (4, 8)


def test_replica_derives_links_from_features(features, pairs):
    repeated_pairs = pd.concat([pairs] * 30, ignore_index=True)
    links = replica.derive_links(
        features,
        replica.create_classifier().fit(
            repeated_pairs[INPUT_COLUMNS], rules.label_pairs(repeated_pairs, SPATIAL_RULES)
        ),
    )
    assert set(links.set_index(["source_id", "derived_id"]).index) == {(0, 1), (0, 2), (1, 2)}


def test_sample_contains_whole_states(features):
    features = features.assign(states=["NY NJ", "NJ", "NJ", "NJ", "NJ", "WI", "NY"])
    assert sorted(dataset.sample_whole_states(features, 4)["states"]) == ["NY", "NY NJ", "WI"]
