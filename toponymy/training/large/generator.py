"""Train and export the generator of a large atlas."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from toponymy.names.alphabet import BOUNDARY_CODE
from toponymy.names.large.generator import GeneratorGraph, LargeNameGenerator
from toponymy.names.large.local_features import LocalFeatures
from toponymy.names.large.quantization import quantize_rows
from toponymy.names.large.spelling import find_word_bounds, is_word_character
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.generator_config import GeneratorConfig
from toponymy.training.large.generator_data import (
    GeneratorDataset,
    compute_unit_weights,
    create_dataset,
    iterate_unit_names,
)
from toponymy.training.large.generator_network import ConditionalLstm, InferenceStep, UnitEncoder
from toponymy.training.loop import TrainingRun, create_length_batches
from toponymy.training.onnx_export import convert_weights_to_float16, export_to_onnx
from toponymy.types import FloatArray, IntArray

_NAMES_PER_SHARD = 100_000  # the state is saved after each shard
# Scales the lengths by which names are batched. A batch of equal lengths would give a biased
# gradient, and one of random lengths would end in many steps with few names.
_LENGTH_SORTING_SCALE = 1 / 3
_SYMBOLS_PER_NAME = 11  # approximate mean; keeps the gradient norm near the clipping threshold


def fit_generator(
    corpus: LargeCorpus, unit_vectors: FloatArray, config: GeneratorConfig, run: TrainingRun
) -> LargeNameGenerator:
    """Train the generator in one pass over a weighted sample of places.

    Parameters
    ----------
    corpus
        The places. Held-out ones are not used.
    unit_vectors
        The classifier's vector of each unit, shaped (units, dimensions).
    config
        The hyperparameters.
    run
        Gives the seed, and stores the state of the stage "generator".

    Returns
    -------
    LargeNameGenerator
        The exported model, with float16 weights and int8 unit embeddings.

    Raises
    ------
    InputError
        If the corpus has no name that the generator can encode.
    """
    countries = corpus.unit_country_indices
    rng = np.random.default_rng(run.seed)
    centered_vectors = _subtract_country_means(unit_vectors, countries)
    dataset = create_dataset(corpus, compute_unit_weights(centered_vectors, countries), config, rng)
    rows = rng.permutation(np.repeat(np.arange(len(dataset.codes)), dataset.repeat_counts))
    shards = torch.from_numpy(rows).tensor_split(math.ceil(len(rows) / _NAMES_PER_SHARD))
    lengths = torch.from_numpy(np.count_nonzero(dataset.codes, axis=1))

    torch.manual_seed(run.seed)
    # Differences within a country are small, so they are standardized separately.
    unit_features = np.hstack(
        [_standardize_vectors(unit_vectors), _standardize_vectors(centered_vectors)]
    )
    encoder = UnitEncoder(
        torch.tensor(unit_features, dtype=torch.float32),
        torch.tensor(countries),
        config.location_size,
    )
    lstm = ConditionalLstm(len(dataset.alphabet), config)
    model = nn.ModuleList([encoder, lstm])
    # A buffer is saved with the weights, so a resumed run continues with the next shard.
    started_shard_count = torch.tensor(0)
    model.register_buffer("started_shard_count", started_shard_count)

    def create_batches() -> list[Tensor]:
        shard = shards[int(started_shard_count)]
        started_shard_count.add_(1)
        return create_length_batches(shard, _LENGTH_SORTING_SCALE * lengths, config.batch_size)

    run.fit(
        "generator",
        model,
        create_batches,
        lambda batch: compute_loss(encoder, lstm, dataset, batch.numpy()),
        epochs=len(shards),
        learning_rate=config.learning_rate,
        weight_decay=config.weight_decay,
    )

    with torch.no_grad():
        locations, location_scales = quantize_rows(encoder(torch.arange(len(countries))).numpy().T)
    return LargeNameGenerator(
        dataset.alphabet,
        _export_graph(InferenceStep(lstm, torch.from_numpy(location_scales))),
        np.ascontiguousarray(locations.T),
        countries,
        dataset.count_codes(countries),
        dataset.particles,
        LocalFeatures.from_names(iterate_unit_names(corpus, rng)),
    )


def compute_loss(
    encoder: UnitEncoder, lstm: ConditionalLstm, dataset: GeneratorDataset, rows: IntArray
) -> Tensor:
    """Compute the cross-entropy of the letters and of their case.

    Parameters
    ----------
    encoder, lstm
        The two parts of the model.
    dataset
        The encoded names.
    rows
        The rows of `dataset` in this batch.

    Returns
    -------
    Tensor
        Nats per name, divided by a constant, so that long names are not underweighted.
    """
    step_counts = (dataset.codes[rows] != BOUNDARY_CODE).sum(axis=1) + 1
    order = np.argsort(-step_counts, kind="stable")
    rows, step_counts = rows[order], step_counts[order]
    is_step = np.arange(step_counts[0])[:, None] < step_counts

    def pack_steps(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.swapaxes(0, 1)[: len(is_step)][is_step])

    codes, is_uppercase = dataset.codes[rows].astype(np.int64), dataset.is_uppercase[rows]
    is_in_word = np.array([False, *map(is_word_character, dataset.alphabet.letters)])[codes]
    is_word_start, is_word_end = find_word_bounds(is_in_word)
    # The case of a word's first letter depends on the whole word, so it is predicted at its end.
    case_targets = np.stack([is_uppercase, is_uppercase], axis=2)
    case_targets[is_word_end, 1] = is_uppercase[is_word_start]
    case_mask = np.stack([is_in_word & ~is_word_start, is_word_end], axis=2)

    logits, case_logits, _ = lstm(
        list(torch.split(pack_steps(codes), is_step.sum(axis=1).tolist())),
        encoder(torch.from_numpy(dataset.unit_indices[rows].astype(np.int64))),
        torch.zeros(2, len(rows), lstm.hidden_size),
    )
    case_loss = F.binary_cross_entropy_with_logits(
        case_logits,
        pack_steps(case_targets).float(),
        pack_steps(case_mask).float(),
        reduction="sum",
    )
    letter_loss = F.cross_entropy(logits, pack_steps(codes[:, 1:]), reduction="sum")
    return (letter_loss + case_loss) / (_SYMBOLS_PER_NAME * len(rows))


def _subtract_country_means(unit_vectors: FloatArray, countries: IntArray) -> FloatArray:
    sums = np.zeros((countries.max() + 1, unit_vectors.shape[1]))
    np.add.at(sums, countries, unit_vectors)
    return np.asarray(unit_vectors - (sums / np.bincount(countries)[:, None])[countries])


def _standardize_vectors(vectors: FloatArray) -> FloatArray:
    """Center `vectors`, halve the log of each singular value, and scale them to variance 1."""
    left_vectors, singular_values, _ = np.linalg.svd(
        vectors - vectors.mean(axis=0), full_matrices=False
    )
    features = left_vectors * np.sqrt(singular_values)
    return np.asarray(features / (features.std() + 1e-9))


def _export_graph(step: InferenceStep) -> GeneratorGraph:
    name_count = 2
    locations = torch.zeros(name_count, len(step.location_scales), dtype=torch.int8)
    graph = export_to_onnx(
        step,
        {
            "codes": (torch.zeros(name_count, dtype=torch.int64), {0: "names"}),
            "locations": (locations, {0: "names"}),
            "state": (torch.zeros(2, name_count, step.lstm.hidden_size), {1: "names"}),
        },
        {
            "log_probabilities": {0: "names"},
            "case_logits": {0: "names"},
            "next_state": {1: "names"},
        },
    )
    convert_weights_to_float16(graph.graph)
    return GeneratorGraph(graph.SerializeToString())
