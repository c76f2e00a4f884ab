"""Estimate an interpolated Kneser-Ney model for each country, and merge them into one table."""

import numpy as np

from toponymy.names.large.alphabet import UNACCENTED_LETTERS
from toponymy.names.large.country_model import (
    BITS_PER_LETTER,
    MAX_ORDER,
    NATS_PER_WEIGHT,
    CountryModel,
    compute_ngram_keys,
)
from toponymy.names.large.quantization import INT8_MAX
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.encoding import EncodedNames
from toponymy.training.large.model_config import LargeModelConfig
from toponymy.training.loop import TrainingRun
from toponymy.types import FloatArray, IntArray

_STAGE = "country model"
_CODE_COUNT = len(UNACCENTED_LETTERS) + 1
# Modified Kneser-Ney discounts for counts of 0, 1, 2, and 3 or more.
_DISCOUNTS = np.array([0, 0.7, 1.1, 1.5])
_HIGHEST_ORDER_DISCOUNTS = np.array([0, 0.85, 1.3, 1.7])


def fit_country_model(
    corpus: LargeCorpus, names: EncodedNames, config: LargeModelConfig, run: TrainingRun
) -> CountryModel:
    """Fit each country's model to a sample of its distinct training names.

    Parameters
    ----------
    corpus
        The places. Held-out places are ignored.
    names
        The encoding of `corpus.names`.
    config
        Supplies `names_per_country` and `max_entry_count`.
    run
        Supplies the seed and the progress callback.

    Returns
    -------
    CountryModel
        The table. Singleton n-grams of the highest order are pruned, from the largest countries
        first, until it has at most `max_entry_count` entries or none is left.
    """
    rng = np.random.default_rng(run.seed)
    place_countries = corpus.unit_country_indices.astype(np.int16)[corpus.unit_indices]
    country_count = int(corpus.unit_country_indices[-1]) + 1

    def estimate_column(name_indices: IntArray, *, prune: bool) -> tuple[IntArray, IntArray]:
        codes = names.alphabet.remove_accents(names.get_codes(name_indices))
        keys, weights = estimate_kneser_ney_weights(codes, prune_singletons=prune)
        levels = np.rint(weights / NATS_PER_WEIGHT).clip(-INT8_MAX, INT8_MAX).astype(np.int8)
        return keys[levels != 0], levels[levels != 0]

    samples, columns = [], []
    for country in range(country_count):
        name_indices = corpus.name_indices[(place_countries == country) & ~corpus.is_held_out]
        samples.append(rng.permutation(np.unique(name_indices))[: config.names_per_country].copy())
        columns.append(estimate_column(samples[-1], prune=False))
        run.on_progress(_STAGE, country / country_count)
    for country in np.argsort([-len(keys) for keys, _ in columns], kind="stable").tolist():
        if sum(len(keys) for keys, _ in columns) > config.max_entry_count:
            columns[country] = estimate_column(samples[country], prune=True)
    run.on_progress(_STAGE, 1)
    return _merge_columns(columns)


def estimate_kneser_ney_weights(
    codes: IntArray, *, prune_singletons: bool
) -> tuple[IntArray, FloatArray]:
    """Estimate one model, in the additive form that `CountryModel` documents.

    Parameters
    ----------
    codes
        Encoded names without accents.
    prune_singletons
        Give the probability mass of singleton n-grams of the highest order to the backoff.

    Returns
    -------
    keys : IntArray
        The n-grams' keys, in ascending order.
    weights : FloatArray
        Their weights in nats.
    """
    keys, counts = _count_ngrams(codes)
    weights: list[FloatArray] = []
    probabilities = np.empty(0)
    for index, (order_keys, order_counts) in enumerate(zip(keys, counts, strict=True)):
        is_highest_order = index == MAX_ORDER - 1
        discount_table = _HIGHEST_ORDER_DISCOUNTS if is_highest_order else _DISCOUNTS
        discounts = discount_table[np.minimum(order_counts, 3)]
        if is_highest_order and prune_singletons:
            discounts[order_counts == 1] = 1
        context_keys, contexts = np.unique(order_keys >> BITS_PER_LETTER, return_inverse=True)
        totals = np.bincount(contexts, order_counts)
        backoffs = np.bincount(contexts, discounts) / totals
        discounted_probabilities = (order_counts - discounts) / totals[contexts]
        if index == 0:
            probabilities = discounted_probabilities + backoffs / _CODE_COUNT
            weights.append(np.log(probabilities))
            continue
        suffixes = keys[index - 1].searchsorted(_drop_first_letter(order_keys, index + 1))
        backoff_probabilities = backoffs[contexts] * probabilities[suffixes]
        probabilities = discounted_probabilities + backoff_probabilities
        # The opening boundary has the key of the closing one, which also occurs once per name.
        weights[-1][keys[index - 1].searchsorted(context_keys)] += np.log(backoffs)
        weights.append(np.log(probabilities / backoff_probabilities))
    return np.concatenate(keys), np.concatenate(weights)


def _count_ngrams(codes: IntArray) -> tuple[list[IntArray], list[IntArray]]:
    """Return each order's sorted keys and Kneser-Ney counts. All unigrams are included."""
    keys: list[IntArray] = [np.arange(_CODE_COUNT, dtype=np.uint32) | 1 << BITS_PER_LETTER]
    counts: list[IntArray] = [np.zeros(_CODE_COUNT, int)]
    for order, occurrences in enumerate(compute_ngram_keys(codes)[1:], start=2):
        order_keys, order_counts = np.unique(occurrences[occurrences > 0], return_counts=True)
        # A lower order counts distinct preceding letters, except at the start of a name.
        suffixes = keys[-1].searchsorted(_drop_first_letter(order_keys, order))
        continuation_counts = np.bincount(suffixes, minlength=len(keys[-1]))
        counts[-1] = np.where(continuation_counts > 0, continuation_counts, counts[-1])
        keys.append(order_keys)
        counts.append(order_counts)
    return keys, counts


def _drop_first_letter(keys: IntArray, order: int) -> IntArray:
    leading_bit = 1 << BITS_PER_LETTER * (order - 1)
    return keys & (leading_bit - 1) | leading_bit


def _merge_columns(columns: list[tuple[IntArray, IntArray]]) -> CountryModel:
    """Convert each country's keys and weights to compressed sparse rows."""
    keys, row_lengths = np.unique(np.concatenate([keys for keys, _ in columns]), return_counts=True)
    row_offsets = np.concatenate([[0], row_lengths.cumsum()]).astype(np.int32)
    country_indices = np.empty(row_offsets[-1], np.min_scalar_type(len(columns)))
    weights = np.empty(row_offsets[-1], np.int8)
    next_entries = row_offsets[:-1].copy()
    for country, (country_keys, country_weights) in enumerate(columns):
        rows = keys.searchsorted(country_keys)
        country_indices[next_entries[rows]] = country
        weights[next_entries[rows]] = country_weights
        next_entries[rows] += 1
    return CountryModel(keys, row_offsets, country_indices, weights, len(columns))
