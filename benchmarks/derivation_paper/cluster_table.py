"""Table 3 of the paper: stem clustering, compared with candidate search by stem and distance."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_mutual_info_score, homogeneity_completeness_v_measure

from benchmarks.derivation_paper import clustering, dataset
from benchmarks.derivation_paper.pair_features import parse_feature_names
from benchmarks.markdown_table import print_markdown_table
from toponymy.derivation.candidates import find_candidate_pairs
from toponymy.derivation.geometry import SpatialIndex
from toponymy.derivation.pointer import StemSpanExtractor
from toponymy.paths import ROOT_DIRECTORY
from toponymy.training.stems.config import StemConfig
from toponymy.training.stems.dataset import label_stems_by_rules
from toponymy.training.stems.train import train_stem_model
from toponymy.types import BoolArray, IntArray

_METRIC_NAMES = ["homogeneity", "completeness", "V-measure", "AMI"]


def main(data_directory: Path) -> None:
    """Print cluster metrics and pair recall of each method, on the states with etymologies.

    Parameters
    ----------
    data_directory
        The directory that contains `features/`.
    """
    features = dataset.load_us_features(data_directory)
    etymologies = dataset.load_etymologies(data_directory)
    states, true_pairs = sorted(set(etymologies["state"])), _load_true_pairs(etymologies)
    stem_extractor = _train_stem_model(
        features[~features["id"].isin(dataset.filter_by_states(features, states)["id"])]
    )

    candidate_counts, recalled_indices = (
        defaultdict[str, int](int),
        defaultdict[str, list[int]](list),
    )
    metrics_by_method = defaultdict(list)
    for state in states:
        state_features = dataset.filter_by_states(features, [state])
        state_pairs = dataset.add_feature_indices(state_features, true_pairs)
        member_indices = np.unique(state_pairs[["source", "derived"]])
        true_labels = _label_components(state_pairs, len(state_features))[member_indices]
        for method, labels, candidate_count, is_recalled in _run_methods(
            state_features, state_pairs, stem_extractor
        ):
            candidate_counts[method] += candidate_count
            recalled_indices[method] += state_pairs.index[is_recalled].tolist()
            metrics_by_method[method].append(
                _compute_cluster_metrics(true_labels, labels[member_indices])
            )

    print(f"The mean of {len(states)} states:")
    print_markdown_table(
        {method: pd.DataFrame(rows).mean().to_dict() for method, rows in metrics_by_method.items()}
    )
    true_pairs = dataset.add_feature_indices(dataset.filter_by_states(features, states), true_pairs)
    pair_sets = {
        f"{name}, of {len(rows)}": rows.index
        for name, rows in true_pairs.groupby("set", sort=False)
    }
    print_markdown_table(
        {
            method: {"pairs proposed": candidate_count}
            | {
                name: int(rows.isin(recalled_indices[method]).sum())
                for name, rows in pair_sets.items()
            }
            for method, candidate_count in candidate_counts.items()
        }
    )


def _load_true_pairs(etymologies: pd.DataFrame) -> pd.DataFrame:
    """Return `source_id`, `derived_id` and `set` of the positive pairs of three labeled sets."""
    training_pairs = pd.read_csv(
        ROOT_DIRECTORY / "training-data" / "derivation" / "pairs.csv", dtype={"data": str}
    )
    pair_sets = {
        "etymologies": etymologies[etymologies["named_after"]],
        "random features": pd.read_csv(Path(__file__).with_name("random-links.csv")),
        "training pairs": training_pairs[
            (training_pairs["data"] == "us-features.parquet") & (training_pairs["label"] > 0.5)
        ],
    }
    id_tables = [
        pairs[["source_id", "derived_id"]].astype(int).assign(set=set_name)
        for set_name, pairs in pair_sets.items()
    ]
    return pd.concat(id_tables, ignore_index=True)


def _train_stem_model(features: gpd.GeoDataFrame) -> StemSpanExtractor:
    """Train a stem model on `features`; the shipped model was trained on the evaluated names."""
    with TemporaryDirectory() as directory:
        train_stem_model(
            label_stems_by_rules(features), [], Path(directory, "stems"), StemConfig(), {}
        )
        return StemSpanExtractor.load(Path(directory, "stems"))


def _run_methods(
    features: gpd.GeoDataFrame, true_pairs: pd.DataFrame, stem_extractor: StemSpanExtractor
) -> Iterator[tuple[str, IntArray, int, BoolArray]]:
    """Yield each method's name, cluster labels, candidate count and mask of recalled pairs."""
    names = parse_feature_names(features)
    stems = clustering.extract_stems(
        names, features["category"].tolist(), stem_extractor.predict_spans
    )
    for name, method in clustering.CLUSTERING_METHODS.items():
        labels = clustering.cluster_stems(stems, method)
        _, cluster_sizes = np.unique(labels, return_counts=True)
        is_same_cluster = labels[true_pairs["source"]] == labels[true_pairs["derived"]]
        yield name, labels, int(cluster_sizes @ (cluster_sizes - 1)), is_same_cluster
    pairs = find_candidate_pairs(names, SpatialIndex(features.geometry.to_numpy()))
    true_index, candidate_index = (
        pd.MultiIndex.from_frame(table[["source", "derived"]]) for table in (true_pairs, pairs)
    )
    yield (
        "Search by stem and space",
        _label_components(pairs, len(names)),
        len(pairs),
        true_index.isin(candidate_index),
    )


def _label_components(pairs: pd.DataFrame, node_count: int) -> IntArray:
    """Return each node's connected component in the undirected graph of `pairs`."""
    graph = coo_array(
        (np.ones(len(pairs)), (pairs["source"], pairs["derived"])), (node_count, node_count)
    )
    return connected_components(graph, directed=False)[1]


def _compute_cluster_metrics(true_labels: IntArray, predicted_labels: IntArray) -> dict[str, float]:
    scores = homogeneity_completeness_v_measure(true_labels, predicted_labels)
    scores += (adjusted_mutual_info_score(true_labels, predicted_labels),)
    return dict(zip(_METRIC_NAMES, scores, strict=True))
