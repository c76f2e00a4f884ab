"""Train the hashed n-gram classifier with an in-batch sampled softmax over units.

The log Q correction removes the units' sampling frequencies from the logits. They then estimate
log P(name | unit) up to a constant per name, and the prior can be chosen at inference.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from toponymy.names.large.classifier import PADDING_ROW, NameEncoder, hash_ngrams
from toponymy.names.large.quantization import INT8_MAX, dequantize_rows, quantize_rows
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.encoding import EncodedNames
from toponymy.training.large.model_config import LargeModelConfig
from toponymy.training.loop import TrainingRun
from toponymy.training.onnx_export import convert_weights_to_float16, export_to_onnx
from toponymy.types import FloatArray, IntArray

_STAGE = "classifier"
_MIN_STEP_COUNT = 200  # a small corpus gets smaller batches
_STEPS_PER_CHUNK = 400  # the state is saved after each chunk
_LENGTH_QUANTILES = (0.35, 0.7, 0.92)  # a batch is split here, and each part is padded separately

# A place's sampling weight is (its name's places in its country)^-0.7, and a country's total weight
# is then raised to the power 0.5. The table memorizes a name that is repeated more often than this.
_NAME_FREQUENCY_EXPONENT = -0.7
_COUNTRY_SIZE_EXPONENT = 0.5
_MAX_EXPECTED_REPEATS = 4

_FREQUENCY_COUNT = 128
_MAX_FREQUENCY = 212  # radians per Earth radius: one radian in 30 km
_COUNTRY_EMBEDDING_SCALE = 2
_UNIT_EMBEDDING_SCALE = 0.3  # a small scale makes neighboring units share most of their vectors

_ADAGRAD_EPSILON = 0.05
_MIN_TABLE_RATE_FACTOR = 0.2
_CLIPPED_FRACTION = 1e-5  # of the table's weights, which saturate when quantized


class NameNetwork(nn.Module):
    """Pools the n-gram embeddings of a name's positions, by sum and by maximum, into one vector."""

    def __init__(self, config: LargeModelConfig) -> None:
        super().__init__()
        self.position_layer = nn.Linear(config.embedding_size, config.vector_size)
        self.mlp = nn.Sequential(
            nn.Linear(config.embedding_size + config.vector_size, config.hidden_size),
            nn.GELU(),
            nn.Linear(config.hidden_size, config.vector_size),
        )
        self.skip_layer = nn.Linear(config.embedding_size, config.vector_size)
        self.input_scale = 1.0

    def forward(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        """Compute name vectors.

        Parameters
        ----------
        embeddings
            The summed embeddings of the n-grams at each position, shaped (names, positions, size).
        mask
            1 at each position that has an n-gram and otherwise 0, shaped (names, positions).

        Returns
        -------
        Tensor
            Shape (names, vector size).
        """
        if self.input_scale != 1:
            embeddings = embeddings * self.input_scale
        sums = embeddings.sum(1) / mask.sum(1, keepdim=True).clamp(min=1).sqrt()
        maxima = (self.position_layer(embeddings) * mask[..., None]).max(1).values.relu()
        vectors: Tensor = self.mlp(torch.cat([sums, maxima], 1)) + self.skip_layer(sums)
        return vectors


class UnitNetwork(nn.Module):
    """Sums an MLP of a unit's Fourier position features, a country vector and a unit vector."""

    features: Tensor
    countries: Tensor

    def __init__(self, corpus: LargeCorpus, vector_size: int) -> None:
        super().__init__()
        directions = functional.normalize(torch.randn(3, _FREQUENCY_COUNT), dim=0)
        frequencies = directions * torch.logspace(0, math.log10(_MAX_FREQUENCY), _FREQUENCY_COUNT)
        phases = torch.tensor(corpus.unit_positions, dtype=torch.float32) @ frequencies
        features = torch.cat([phases.sin(), phases.cos()], 1)
        self.register_buffer("features", features, persistent=False)
        self.register_buffer("countries", torch.tensor(corpus.unit_country_indices).long())
        feature_count = features.shape[1]
        self.mlp = nn.Sequential(
            nn.Linear(feature_count, feature_count),
            nn.GELU(),
            nn.Linear(feature_count, vector_size),
        )
        self.country_embedding = nn.Embedding(int(self.countries.max()) + 1, vector_size)
        self.unit_embedding = nn.Embedding(len(features), vector_size)
        nn.init.normal_(self.country_embedding.weight, std=0.1)
        nn.init.zeros_(self.unit_embedding.weight)

    def forward(self, unit_indices: Tensor) -> Tensor:
        """Compute unit vectors.

        Parameters
        ----------
        unit_indices
            Shape (units,).

        Returns
        -------
        Tensor
            Shape (units, vector size).
        """
        vectors: Tensor = (
            self.mlp(self.features[unit_indices])
            + _COUNTRY_EMBEDDING_SCALE * self.country_embedding(self.countries[unit_indices])
            + _UNIT_EMBEDDING_SCALE * self.unit_embedding(unit_indices)
        )
        return vectors


class HashedTable(nn.Module):
    """An embedding table that applies row-wise Adagrad to itself during the backward pass.

    Its weights are buffers, so they are saved with the model but skipped by the dense optimizer.
    """

    weights: Tensor
    squared_gradients: Tensor

    def __init__(self, row_count: int, embedding_size: int) -> None:
        super().__init__()
        self.register_buffer("weights", 0.01 * torch.randn(row_count, embedding_size))
        self.register_buffer("squared_gradients", torch.zeros(row_count))
        self.weights[PADDING_ROW] = 0

    def forward(self, ngram_rows: IntArray, learning_rate: float, gradient_scale: float) -> Tensor:
        """Sum the embeddings at each position, and register their update.

        Parameters
        ----------
        ngram_rows
            Shape (positions, n-grams), with `PADDING_ROW` for an absent n-gram.
        learning_rate, gradient_scale
            Adagrad's step size, and a factor on the gradient that it receives.

        Returns
        -------
        Tensor
            Shape (positions, embedding size).
        """
        is_present = ngram_rows != PADDING_ROW
        positions, rows = np.nonzero(is_present)[0], ngram_rows[is_present].astype(np.int64)
        sums = _sum_bags(self.weights, rows, is_present.sum(axis=1)).requires_grad_()

        def update_rows(position_gradients: Tensor) -> None:
            # Sorting packed (row, position) pairs is much faster than an argsort of the rows.
            pairs = np.sort(rows << 32 | positions)
            unique_rows, counts = torch.unique_consecutive(
                torch.from_numpy(pairs >> 32), return_counts=True
            )
            gradients = _sum_bags(position_gradients, pairs & 0xFFFFFFFF, counts.numpy())
            norms = gradient_scale * torch.linalg.vector_norm(gradients, dim=1)
            totals = self.squared_gradients[unique_rows] + norms.square() / gradients.shape[1]
            self.squared_gradients[unique_rows] = totals
            steps = -learning_rate * gradient_scale * (totals + _ADAGRAD_EPSILON).rsqrt()
            self.weights.index_add_(0, unique_rows, gradients.mul_(steps[:, None]))

        sums.register_hook(update_rows)  # type: ignore[no-untyped-call]
        return sums


class Classifier(nn.Module):
    """The trainable state: both networks, the table, and the position in the single pass."""

    step_index: Tensor

    def __init__(self, corpus: LargeCorpus, config: LargeModelConfig) -> None:
        super().__init__()
        table_bits = min(config.table_bits, (4 * len(corpus.names)).bit_length())
        self.table = HashedTable(2**table_bits, config.embedding_size)
        self.name_network = NameNetwork(config)
        self.unit_network = UnitNetwork(corpus, config.vector_size)
        self.register_buffer("step_index", torch.tensor(0))


def fit_classifier(
    corpus: LargeCorpus, names: EncodedNames, config: LargeModelConfig, run: TrainingRun
) -> tuple[NameEncoder, FloatArray]:
    """Train the classifier in one pass over a weighted sample, resuming after the last chunk.

    Parameters
    ----------
    corpus
        The places. Held-out places are ignored.
    names
        The encoding of `corpus.names`.
    config
        The hyperparameters.
    run
        Supplies the seed, the state directory and the progress callback.

    Returns
    -------
    encoder : NameEncoder
        The quantized name side.
    unit_vectors : FloatArray
        Shape (units, vector size), already rounded as they are stored.
    """
    places = _sample_places(corpus, config, np.random.default_rng(run.seed))
    unit_count = len(corpus.unit_positions)
    unit_frequencies = np.bincount(corpus.unit_indices[places], minlength=unit_count) / len(places)
    batch_size = min(config.batch_size, math.ceil(len(places) / _MIN_STEP_COUNT))
    chunk_count = math.ceil(len(places) / batch_size / _STEPS_PER_CHUNK)
    steps_per_chunk = len(places) // batch_size // chunk_count
    step_count = chunk_count * steps_per_chunk
    torch.manual_seed(run.seed)
    model = Classifier(corpus, config)

    def create_batches() -> list[Tensor]:
        start = int(model.step_index) * batch_size
        chunk = places[start : start + steps_per_chunk * batch_size]
        return list(torch.split(torch.from_numpy(chunk), batch_size))

    def compute_loss(batch: Tensor) -> Tensor:
        step_index = int(model.step_index)
        model.step_index += 1
        batch_places = batch.numpy()
        order = np.argsort(names.lengths[corpus.name_indices[batch_places]], kind="stable")
        batch_places = batch_places[order]
        rng = np.random.default_rng([run.seed, step_index])
        parts = _hash_batch(corpus.name_indices[batch_places], names, model.table, config, rng)
        rate_factor = max(1 - step_index / step_count, _MIN_TABLE_RATE_FACTOR)
        name_vectors = _embed_parts(model, parts, config.table_learning_rate * rate_factor)

        units, targets = np.unique(corpus.unit_indices[batch_places], return_inverse=True)
        # The correction is a unit's expected count in a batch, given that it occurs in the batch.
        expected_counts = batch_size * unit_frequencies[units]
        corrections = torch.tensor(np.log(expected_counts / -np.expm1(-expected_counts))).float()
        unit_vectors = model.unit_network(torch.from_numpy(units).long())
        logits = torch.addmm(corrections, name_vectors, unit_vectors.T)
        return functional.cross_entropy(logits, torch.from_numpy(targets))

    run.fit(
        _STAGE,
        model,
        create_batches,
        compute_loss,
        epochs=chunk_count,
        learning_rate=config.learning_rate,
        weight_decay=config.weight_decay,
    )
    with torch.no_grad():
        unit_vectors = model.unit_network(torch.arange(unit_count)).numpy()
    return _export_encoder(model, config), dequantize_rows(*quantize_rows(unit_vectors))


def _sample_places(
    corpus: LargeCorpus, config: LargeModelConfig, rng: np.random.Generator
) -> IntArray:
    """Draw shuffled training places, with weights that favor rare names and small countries."""
    places = np.flatnonzero(~corpus.is_held_out).astype(np.int32)
    countries = corpus.unit_country_indices.astype(np.int16)[corpus.unit_indices[places]]
    weights = np.empty(len(places), np.float32)
    for country in np.unique(countries):
        rows = np.flatnonzero(countries == country)
        _, inverse, counts = np.unique(
            corpus.name_indices[places[rows]], return_inverse=True, return_counts=True
        )
        name_weights = counts[inverse] ** _NAME_FREQUENCY_EXPONENT
        weights[rows] = name_weights * name_weights.sum() ** (_COUNTRY_SIZE_EXPONENT - 1)
    sample_count = min(config.sample_count, config.max_repeat_count * len(places))
    weights = np.minimum(weights * (sample_count / weights.sum()), _MAX_EXPECTED_REPEATS)
    weights *= sample_count / weights.sum()
    samples = places.repeat((weights + rng.random(len(weights), np.float32)).astype(np.int32))
    rng.shuffle(samples)
    return samples


def _hash_batch(
    name_indices: IntArray,
    names: EncodedNames,
    table: HashedTable,
    config: LargeModelConfig,
    rng: np.random.Generator,
) -> list[IntArray]:
    """Split names that are sorted by length into parts, and hash each with dropout."""
    parts = []
    boundaries = [int(quantile * len(name_indices)) for quantile in _LENGTH_QUANTILES]
    for part_indices in filter(len, np.split(name_indices, boundaries)):
        codes = names.get_codes(part_indices)
        unaccented_codes = names.alphabet.remove_accents(codes)
        drops_accents = rng.random((len(codes), 1)) < config.accent_dropout
        codes = np.where(drops_accents, unaccented_codes, codes)
        ngram_rows = hash_ngrams(codes, unaccented_codes, len(table.weights))
        is_dropped = rng.random(ngram_rows.shape, np.float32) < config.ngram_dropout
        parts.append(np.where(is_dropped, PADDING_ROW, ngram_rows))
    return parts


def _embed_parts(model: Classifier, parts: list[IntArray], table_learning_rate: float) -> Tensor:
    """Compute the name vectors of a result of `_hash_batch`, with one table lookup."""
    flat_parts = [part.reshape(-1, part.shape[-1]) for part in parts]
    # The loss is a mean over names, and Adagrad's epsilon is scaled for their sum.
    name_count = sum(map(len, parts))
    embeddings = model.table(np.concatenate(flat_parts), table_learning_rate, name_count)
    vectors = []
    for part, rows in zip(parts, embeddings.split(list(map(len, flat_parts))), strict=True):
        mask = torch.from_numpy((part != PADDING_ROW).any(axis=-1)).float()
        vectors.append(model.name_network(rows.view(*mask.shape, -1), mask))
    return torch.cat(vectors)


def _sum_bags(table: Tensor, rows: IntArray, bag_sizes: IntArray) -> Tensor:
    """Sum consecutive groups of `rows` of `table`."""
    offsets = torch.from_numpy(bag_sizes.cumsum() - bag_sizes)
    return functional.embedding_bag(torch.from_numpy(rows), table, offsets, mode="sum")


def _export_encoder(model: Classifier, config: LargeModelConfig) -> NameEncoder:
    """Quantize the table, and export the name network with the scale that dequantizes it."""
    weights = model.table.weights.numpy()
    scale = float(np.quantile(np.abs(weights), 1 - _CLIPPED_FRACTION)) / INT8_MAX
    table = np.rint(weights / scale).clip(-INT8_MAX, INT8_MAX).astype(np.int8)
    # Without dropout, more n-grams are summed than in training.
    model.name_network.input_scale = scale * (1 - config.ngram_dropout)
    axes = {0: "names", 1: "positions"}
    graph = export_to_onnx(
        model.name_network,
        {
            "embeddings": (torch.zeros(2, 3, config.embedding_size), axes),
            "mask": (torch.ones(2, 3), axes),
        },
        {"vectors": {0: "names"}},
    )
    convert_weights_to_float16(graph.graph)
    return NameEncoder(table, graph.SerializeToString())
