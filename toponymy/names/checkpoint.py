"""The components of a regional atlas, as held in memory. `checkpoint_io` reads and writes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import override

import numpy as np

from toponymy.names import generation
from toponymy.names.alphabet import Alphabet, capitalize_name, normalize_whitespace
from toponymy.names.base_checkpoint import BaseCheckpoint, NameScores
from toponymy.names.clustering import compute_ward_linkage
from toponymy.names.hellinger import HellingerDistances
from toponymy.names.model import NameModel
from toponymy.names.ngrams import NGRAM_LENGTHS, NgramTable
from toponymy.types import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Checkpoint(BaseCheckpoint):
    """All components of a regional atlas.

    Attributes
    ----------
    card, region, model, unit_centers, training_names
        See `BaseCheckpoint`.
    distances
        Hellinger distances between units.
    """

    model: NameModel
    distances: HellingerDistances

    @override
    def is_known_name(self, normalized_name: str) -> bool:
        return normalized_name in self.training_names or normalized_name in self._town_names

    @override
    def score_names(self, normalized_names: Sequence[str]) -> NameScores:
        model = self.model
        letter_scores = model.score_letters(normalized_names)
        return _Scores(model, normalized_names, letter_scores, model.score_ngrams(normalized_names))

    @override
    def score_name(self, normalized_name: str) -> NameScores:
        letter_terms, ngram_scores = self._score_name_cached(normalized_name)
        letter_scores = letter_terms.sum(axis=0)
        return _Scores(self.model, [normalized_name], letter_scores[None], ngram_scores[None])

    @override
    def score_masked(self, normalized_name: str, spans: Sequence[tuple[int, int]]) -> NameScores:
        # Masking a letter removes its term from the letter model, and every n-gram that covers it.
        model = self.model
        letter_terms, _ = self._score_name_cached(normalized_name)
        codes = model.alphabet.encode([normalized_name])
        counts = model.ngram_table.get_counts(codes)
        ngram_starts = np.arange(counts.shape[2]) - 1  # the opening boundary precedes letter 0
        ngram_stops = ngram_starts + NGRAM_LENGTHS[:, None]
        letter_scores, ngram_scores = [], []
        for start, stop in spans:
            is_masked = np.maximum(ngram_starts, start) < np.minimum(ngram_stops, stop)
            letter_scores.append(letter_terms.sum(axis=0) - letter_terms[start:stop].sum(axis=0))
            masked_counts = counts * ~is_masked[..., None]
            ngram_scores.append(model.ngram_network.compute_log_likelihoods(codes, masked_counts))
        names = [normalized_name] * len(spans)
        return _Scores(model, names, np.array(letter_scores), np.concatenate(ngram_scores))

    @override
    def generate_names(
        self, unit_indices: IntArray, options: generation.GenerationOptions, *, include_known: bool
    ) -> list[str]:
        particles = frozenset(self.card.particles)
        lowercase_names = generation.generate_names(
            self.model,
            unit_indices,
            options,
            particles=particles,
            is_excluded=lambda name: not include_known and self.is_known_name(name),
        )
        return [capitalize_name(name, particles) for name in lowercase_names]

    @override
    def get_distances(self) -> HellingerDistances:
        return self.distances

    @override
    def get_ward_linkage(self) -> IntArray:
        return self._ward_linkage

    @override
    def get_ngram_counts(self) -> tuple[NgramTable, Alphabet]:
        return self.model.ngram_table, self.model.alphabet

    @cached_property
    def _town_names(self) -> frozenset[str]:
        transliterate = self.model.alphabet.transliterate
        return frozenset(
            normalize_whitespace(transliterate(name)) for name in self.region.towns["name"]
        )

    @cached_property
    def _ward_linkage(self) -> IntArray:
        return compute_ward_linkage(self.distances.unit_embeddings)

    @cached_property
    def _score_name_cached(self) -> Callable[[str], tuple[FloatArray, FloatArray]]:
        return lru_cache(4)(self.model.score_name)


@dataclass(frozen=True, eq=False)
class _Scores:
    """`NameScores` from the log likelihoods of the two models, each shaped (names, units)."""

    model: NameModel
    normalized_names: Sequence[str]
    letter_scores: FloatArray
    ngram_scores: FloatArray

    def compute_posterior(self, selection: IntArray | slice, *, uniform_prior: bool) -> FloatArray:
        # Indexing the last axis with an array gives column-major results.
        return replace(self.model, prior=self.model.prior[selection]).compute_posterior(
            np.ascontiguousarray(self.letter_scores[:, selection]),
            np.ascontiguousarray(self.ngram_scores[:, selection]),
            uniform_prior=uniform_prior,
        )

    def compute_surprisal(self) -> FloatArray:
        return self.model.compute_surprisal(self.normalized_names, self.letter_scores)
