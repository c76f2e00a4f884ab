"""Cluster stems by their character counts and length, as the paper does."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN, KMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.mixture import GaussianMixture

from toponymy.derivation.pointer import borrowed
from toponymy.derivation.stems import ParsedName
from toponymy.types import FloatArray, IntArray

ClusteringMethod = Callable[[FloatArray], IntArray]
StemPredictor = Callable[[Sequence[ParsedName], Sequence[str]], list[range]]
_STEMS_PER_CLUSTER = 2  # the paper gives no number of clusters


def _cluster_dbscan(vectors: FloatArray, radius: float) -> IntArray:
    return DBSCAN(radius, min_samples=1).fit_predict(vectors)


def _get_cluster_count(vectors: FloatArray) -> int:
    return max(1, len(vectors) // _STEMS_PER_CLUSTER)


def _cluster_gaussian_mixture(vectors: FloatArray) -> IntArray:
    # A component has too few stems for a full covariance; `reg_covar` keeps variances above zero.
    model = GaussianMixture(
        _get_cluster_count(vectors), covariance_type="diag", reg_covar=0.1, random_state=0
    )
    return model.fit_predict(vectors)


def _cluster_k_means(vectors: FloatArray, init: str) -> IntArray:
    return KMeans(_get_cluster_count(vectors), init=init, n_init=1, random_state=0).fit_predict(
        vectors
    )


# Distances: 0 for anagrams, √2 for one substituted letter, √6 for York and Yorker.
CLUSTERING_METHODS: dict[str, ClusteringMethod] = {
    "DBSCAN, radius 1": partial(_cluster_dbscan, radius=1),
    "DBSCAN, radius 1.5": partial(_cluster_dbscan, radius=1.5),
    "DBSCAN, radius 2.5": partial(_cluster_dbscan, radius=2.5),
    "Gaussian mixture": _cluster_gaussian_mixture,
    "k-means": partial(_cluster_k_means, init="random"),
    "k-means++": partial(_cluster_k_means, init="k-means++"),
}
BEST_METHOD_NAME = "DBSCAN, radius 1"


def extract_stems(
    names: Sequence[ParsedName], categories: Sequence[str], stem_predictor: StemPredictor = borrowed
) -> list[str]:
    """Extract stems by rule, using a model for ambiguous names.

    Parameters
    ----------
    names
        The parsed feature names.
    categories
        The category of each feature.
    stem_predictor
        Returns the word range of each ambiguous name's stem.

    Returns
    -------
    list[str]
        Each stem with its words concatenated; empty if the name has none.
    """
    stems = ["".join(name.stem) for name in names]
    indices = [index for index, name in enumerate(names) if name.is_ambiguous]
    spans = stem_predictor(
        [names[index] for index in indices], [categories[index] for index in indices]
    )
    for index, span in zip(indices, spans, strict=True):
        stems[index] = "".join(names[index].words[span.start : span.stop])
    return stems


def vectorize_stems(stems: Sequence[str]) -> FloatArray:
    """Convert stems to the paper's bag-of-characters vectors.

    Parameters
    ----------
    stems
        At least one non-empty stem.

    Returns
    -------
    FloatArray
        Shape (stems, distinct characters + 1). The last column is the length.
    """
    counts = CountVectorizer(analyzer="char").fit_transform(stems).toarray()
    return np.c_[counts, counts.sum(axis=1)].astype(np.float32)


def cluster_stems(stems: Sequence[str], method: ClusteringMethod) -> IntArray:
    """Cluster the distinct stem vectors.

    Parameters
    ----------
    stems
        One stem per feature.
    method
        A value of `CLUSTERING_METHODS`.

    Returns
    -------
    IntArray
        Each stem's cluster label. An empty stem has a unique negative label.
    """
    labels = -1 - np.arange(len(stems))
    if indices := [index for index, stem in enumerate(stems) if stem]:
        vectors, vector_indices = np.unique(
            vectorize_stems([stems[index] for index in indices]), axis=0, return_inverse=True
        )
        labels[indices] = method(vectors)[vector_indices]
    return labels


def list_cluster_pairs(labels: IntArray) -> pd.DataFrame:
    """List every ordered pair of distinct members of each cluster.

    Parameters
    ----------
    labels
        The cluster label of each feature.

    Returns
    -------
    pd.DataFrame
        Columns `source` and `derived`, as indices into `labels`.
    """
    members = pd.DataFrame({"cluster": labels, "source": np.arange(len(labels))})
    pairs = members.merge(members.rename(columns={"source": "derived"}), on="cluster")
    return pairs.loc[pairs["source"] != pairs["derived"], ["source", "derived"]]
