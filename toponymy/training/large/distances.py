"""Estimate Hellinger distances between units from the classifier's posteriors.

With m the uniform mixture of all units' name distributions, Bayes' rule gives

    Σ √(p_u p_v) ∝ E_m[√(P(u | name) P(v | name))]

for the posterior under a uniform prior. Drawing equally many real names from each unit samples m.
The matrix of all pairs is never formed: edges are accumulated exactly, and the rest as a sketch.

The country model is left out. It has memorized its training names, which would make every national
border look like a change of language.
"""

from collections.abc import Iterator

import numpy as np

from toponymy.names.clustering import compute_ward_linkage
from toponymy.names.hellinger import compute_hellinger_distance
from toponymy.names.large.distances import LargeDistances, normalize_rows
from toponymy.names.large.model import MIN_LOG_RATIO, LargeNameModel
from toponymy.names.large.quantization import quantize_rows
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.encoding import normalize_names
from toponymy.training.large.model_config import DistanceConfig
from toponymy.training.loop import TrainingRun
from toponymy.types import FloatArray, IntArray

_STAGE = "distances"
_BATCH_SIZE = 128
_EDGE_CHUNK_SIZE = 512  # keeps the gathered rows in the CPU cache
_MIN_NAME_COUNT = 4_000  # a region with few units draws more names from each
_OVERSAMPLING = 1.25  # columns of a sketch per embedding dimension
_RANGE_FINDING_FRACTION = 0.25  # of the names, for the first pass
_MIN_EIGENVALUE_RATIO = 1e-5  # smaller eigenvalues are float32 rounding error


class _GramSketch:
    """A Nyström approximation of a Gram matrix G, from the product of G and a thin test matrix."""

    def __init__(self, row_count: int, dimension: int, rng: np.random.Generator) -> None:
        self._dimension = dimension
        column_count = min(row_count, round(_OVERSAMPLING * dimension))
        self._test_matrix = rng.standard_normal((row_count, column_count), np.float32)
        self._product = np.zeros_like(self._test_matrix)

    def add_samples(self, samples: FloatArray) -> None:
        """Add `samples @ samples.T` to G."""
        self._product += samples @ (samples.T @ self._test_matrix)

    def restart_from_range(self) -> None:
        """Reset G, and use its estimated leading subspace as the test matrix."""
        self._test_matrix = np.linalg.qr(self._product).Q
        self._product = np.zeros_like(self._test_matrix)

    def compute_embeddings(self) -> IntArray:
        """Return the int8 directions of the rows of a low-rank factor of G, padded with zeros."""
        product = self._product.astype(float)
        eigenvalues, eigenvectors = np.linalg.eigh(self._test_matrix.T @ product)
        is_kept = eigenvalues > _MIN_EIGENVALUE_RATIO * eigenvalues[-1]
        factor = product @ (eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))
        leading_axes = np.linalg.eigh(factor.T @ factor).eigenvectors[:, ::-1][:, : self._dimension]
        embeddings = quantize_rows(factor @ leading_axes)[0]
        return np.pad(embeddings, [(0, 0), (0, self._dimension - embeddings.shape[1])])


def estimate_distances(
    corpus: LargeCorpus, model: LargeNameModel, config: DistanceConfig, run: TrainingRun
) -> LargeDistances:
    """Estimate the distances in two streaming passes, in memory linear in the number of units.

    Parameters
    ----------
    corpus
        Supplies the names and the edges.
    model
        The calibrated model of all units.
    config
        The sample and embedding sizes.
    run
        Supplies the seed and the progress callback.

    Returns
    -------
    LargeDistances
        The distances, embeddings and Ward linkage.
    """
    rng = np.random.default_rng(run.seed)
    name_indices = _sample_names(corpus, config, rng)
    unit_count = len(model.prior)
    unit_counts = np.bincount(corpus.unit_country_indices)
    global_sketch = _GramSketch(unit_count, config.embedding_size, rng)
    country_sketches = [
        _GramSketch(n, config.country_embedding_size, rng) for n in unit_counts.tolist()
    ]

    def add_to_sketches(roots: FloatArray) -> None:
        global_sketch.add_samples(roots)
        blocks = np.split(roots, unit_counts.cumsum()[:-1])
        for sketch, block in zip(country_sketches, blocks, strict=True):
            sketch.add_samples(block)

    run.on_progress(_STAGE, 0)
    first_pass_indices = name_indices[: round(_RANGE_FINDING_FRACTION * len(name_indices))]
    for roots in _iterate_root_posteriors(corpus, model, first_pass_indices):
        add_to_sketches(roots)
    for sketch in (global_sketch, *country_sketches):
        sketch.restart_from_range()

    left, right = corpus.region.interior_edges[["left", "right"]].to_numpy(int).T
    edge_products, squared_norms = np.zeros(len(left)), np.zeros(unit_count)
    for batch_index, roots in enumerate(_iterate_root_posteriors(corpus, model, name_indices)):
        add_to_sketches(roots)
        squared_norms += np.vecdot(roots, roots)
        for start in range(0, len(left), _EDGE_CHUNK_SIZE):
            edges = slice(start, start + _EDGE_CHUNK_SIZE)
            edge_products[edges] += np.vecdot(roots[left[edges]], roots[right[edges]])
        run.on_progress(_STAGE, batch_index * _BATCH_SIZE / len(name_indices))

    coefficients = edge_products / np.sqrt(squared_norms[left] * squared_norms[right])
    unit_embeddings = global_sketch.compute_embeddings()
    distances = LargeDistances(
        compute_hellinger_distance(coefficients).astype(np.float32),
        unit_embeddings,
        np.concatenate([sketch.compute_embeddings() for sketch in country_sketches]),
        compute_ward_linkage(normalize_rows(unit_embeddings)).astype(np.int32),
    )
    run.on_progress(_STAGE, 1)
    return distances


def _sample_names(
    corpus: LargeCorpus, config: DistanceConfig, rng: np.random.Generator
) -> IntArray:
    """Draw equally many names from each unit, held-out names first, and shuffle them."""
    unit_count = len(corpus.unit_positions)
    names_per_unit = max(config.names_per_unit, _MIN_NAME_COUNT // unit_count)
    places = rng.permutation(len(corpus.unit_indices))
    places = places[np.lexsort([~corpus.is_held_out[places], corpus.unit_indices[places]])]
    sizes = np.bincount(corpus.unit_indices)
    sizes = sizes[sizes > 0, None]
    # A unit with too few places repeats them.
    rows = sizes.cumsum(axis=0) - sizes + np.arange(names_per_unit) % sizes
    return rng.permutation(corpus.name_indices[places[rows.ravel()]])


def _iterate_root_posteriors(
    corpus: LargeCorpus, model: LargeNameModel, name_indices: IntArray
) -> Iterator[FloatArray]:
    """Yield batches of √P(unit | name) under a uniform prior, shaped (units, names)."""
    for start in range(0, len(name_indices), _BATCH_SIZE):
        names = corpus.names.take(name_indices[start : start + _BATCH_SIZE]).to_pylist()
        name_vectors = model.embed_names(normalize_names(names, model.alphabet))
        scores = model.unit_vectors @ (model.exponents.classifier_unit * name_vectors).T
        scores -= scores.max(axis=0)
        roots = np.exp(np.maximum(scores, MIN_LOG_RATIO, out=scores) / 2, out=scores)
        roots /= np.sqrt(np.einsum("un,un->n", roots, roots))
        yield roots
