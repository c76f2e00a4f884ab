"""Hellinger distances between the name distributions of units.

    H(p, q)² = 1 - Σ √(p(name) q(name))

The sum, the Bhattacharyya coefficient, runs over every possible name. It is estimated by importance
sampling from m, the uniform mixture of all units' distributions:

    Σ √(p q) = E_m[√(p q) / m]

The terms are bounded, and one set of samples serves every pair of units.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from toponymy.types import FloatArray, IntArray

_EMBEDDING_DIMENSION = 128
_MIN_LOG_RATIO = -60  # keeps likelihood ratios above the subnormal range of float32


@dataclass(frozen=True)
class HellingerDistances:
    """Pairwise distances between units: exact for adjacent units, and low-rank for the rest.

    Attributes
    ----------
    edge_distances
        The distance across each row of `Region.interior_edges`.
    unit_embeddings
        Shape (units, dimensions). Dot products of rows approximate Bhattacharyya coefficients.
    """

    edge_distances: FloatArray
    unit_embeddings: FloatArray

    @classmethod
    def from_coefficients(
        cls, coefficients: FloatArray, left_units: IntArray, right_units: IntArray
    ) -> HellingerDistances:
        """Compress a matrix of Bhattacharyya coefficients by truncated eigendecomposition.

        Parameters
        ----------
        coefficients
            A symmetric matrix shaped (units, units).
        left_units, right_units
            The unit indices on the two sides of each interior edge.

        Returns
        -------
        HellingerDistances
            Edge distances as float32, and embeddings of up to 128 dimensions as float16.
        """
        eigenvalues, eigenvectors = np.linalg.eigh(coefficients)
        leading = slice(-_EMBEDDING_DIMENSION, None)
        embeddings = eigenvectors[:, leading] * np.sqrt(eigenvalues[leading].clip(0))
        edge_distances = compute_hellinger_distance(coefficients[left_units, right_units])
        return cls(edge_distances.astype(np.float32), embeddings.astype(np.float16))

    def compute_mean_distances(self, unit_indices: IntArray) -> FloatArray:
        """Compute every unit's mean distance to a set of units, from the embeddings.

        Parameters
        ----------
        unit_indices
            The reference units.

        Returns
        -------
        FloatArray
            Shape (units,), in [0, 1], rounded to six decimals.
        """
        embeddings = self.unit_embeddings.astype(float)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        distances = compute_hellinger_distance(embeddings @ embeddings[unit_indices].T)
        return np.asarray(distances.mean(axis=1).round(6))


def compute_hellinger_distance(bhattacharyya_coefficient: FloatArray) -> FloatArray:
    """Convert Bhattacharyya coefficients to Hellinger distances.

    Parameters
    ----------
    bhattacharyya_coefficient
        Values of Σ √(p q), in any shape.

    Returns
    -------
    FloatArray
        Distances in [0, 1], in the same shape.
    """
    # Rounding error can push the coefficient above 1.
    return np.asarray(np.sqrt(np.clip(1 - bhattacharyya_coefficient, 0, 1)))


def estimate_bhattacharyya_coefficients(log_likelihoods: Iterable[FloatArray]) -> FloatArray:
    """Estimate Σ √(p q) for every pair of units from sampled names.

    Parameters
    ----------
    log_likelihoods
        Batches of log P(name | unit), each shaped (names, units). Together they must contain the
        same number of samples from each unit.

    Returns
    -------
    FloatArray
        Shape (units, units), normalized so that the diagonal is 1.
    """
    gram_matrix = np.zeros(())
    for batch in log_likelihoods:
        ratios = np.exp(np.maximum(batch - batch.max(axis=1, keepdims=True), _MIN_LOG_RATIO))
        square_roots = np.sqrt(ratios / ratios.sum(axis=1, keepdims=True))
        gram_matrix = gram_matrix + (square_roots.T @ square_roots).astype(float)
    norms = np.sqrt(gram_matrix.diagonal())
    return np.asarray(gram_matrix / norms / norms[:, None])
