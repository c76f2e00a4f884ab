"""A baseline without training: n-gram counts with fixed weighting and spatial smoothing."""

import numpy as np
from scipy.spatial.distance import cdist

from toponymy.names.ngrams import NGRAM_LENGTHS
from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.types import FloatArray


def compute_posterior(corpus: TrainingCorpus, normalized_names: list[str]) -> FloatArray:
    """Compute each name's distribution over units from its n-gram counts.

    Parameters
    ----------
    corpus
        The places to count, including the held-out ones.
    normalized_names
        Names in the corpus's alphabet.

    Returns
    -------
    FloatArray
        Probabilities, shape (names, units), mixed with 2% of the prior.
    """
    table, prior = corpus.count_ngrams(include_held_out=True), corpus.prior
    distances = cdist(corpus.unit_centers, corpus.unit_centers)
    unit_spacing = np.median(np.partition(distances, 1, axis=1)[:, 1])
    kernels = [np.exp(-distances / (bandwidth * unit_spacing)) * prior for bandwidth in (0.7, 3)]
    smoothing_matrix = sum(kernel / kernel.sum(axis=1, keepdims=True) for kernel in kernels) / 2

    votes = np.zeros((len(normalized_names), len(prior)))
    for row, name in zip(votes, normalized_names, strict=True):
        counts = table.get_counts(corpus.alphabet.encode([name]))[0]
        weights = NGRAM_LENGTHS[:, None] ** 2 / (counts.sum(axis=2) + 1) ** 1.3
        row += np.einsum("ls,lsu->u", weights, counts)
    # The small second term gives the prior to a name with no known n-gram.
    votes = votes @ np.asarray(smoothing_matrix) + 1e-12 * prior
    return np.asarray(0.98 * votes / votes.sum(axis=1, keepdims=True) + 0.02 * prior)
