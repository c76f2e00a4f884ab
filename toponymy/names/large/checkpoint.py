"""The components of a large atlas, as held in memory. `checkpoint_io` reads and writes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import override

import numpy as np

from toponymy.errors import InputError
from toponymy.geo.country_region import extract_country_region, find_inner_edges
from toponymy.names.alphabet import Alphabet, normalize_whitespace
from toponymy.names.base_checkpoint import BaseCheckpoint, NameScores
from toponymy.names.clustering import compute_ward_linkage
from toponymy.names.generation import GenerationOptions
from toponymy.names.hellinger import HellingerDistances
from toponymy.names.large.distances import LargeDistances
from toponymy.names.large.generator import LargeNameGenerator
from toponymy.names.large.model import MIN_LOG_RATIO, LargeNameModel, iterate_row_blocks
from toponymy.names.ngrams import NgramTable
from toponymy.runtime.lazy import Lazy
from toponymy.types import FloatArray, IntArray

MIN_RELIABLE_PLACE_COUNT = 500  # in a country


@dataclass(frozen=True, eq=False)
class LargeCheckpoint(BaseCheckpoint):
    """All components of a large atlas. Those that locating does not need are lazy.

    Attributes
    ----------
    card, region, model, unit_centers, training_names
        See `BaseCheckpoint`. The units are sorted by `country`, and `training_names` includes the
        towns.
    unit_place_counts
        The number of training places in each unit.
    generator
        Samples names.
    distances
        Hellinger distances between units, and their clustering.
    pattern_table, pattern_alphabet
        The n-gram counts of a sample of the training names, and the alphabet of their keys.
    """

    model: LargeNameModel
    unit_place_counts: IntArray
    generator: Lazy[LargeNameGenerator]
    distances: Lazy[LargeDistances]
    pattern_table: Lazy[NgramTable]
    pattern_alphabet: Alphabet

    @override
    def select_country(self, country_code: str) -> BaseCheckpoint:
        unit_indices = np.flatnonzero(self.region.units["country"] == country_code)
        if not (country_code and len(unit_indices)):
            raise InputError(
                f"The atlas of {self.region.about.title} has no country with the code "
                f"“{country_code:.60}”."
            )
        place_counts = self.unit_place_counts[unit_indices]
        region = extract_country_region(self.region, unit_indices, self.model.prior[unit_indices])
        return CountryCheckpoint(
            self.card,
            region,
            self.model.select_units(unit_indices),
            region.project_points(*self.region.unproject_points(self.unit_centers[unit_indices])),
            self.training_names,
            place_counts,
            Lazy(lambda: self.generator.get().select_units(unit_indices)),
            self.distances,
            Lazy(lambda: self.pattern_table.get().select_units(unit_indices)),
            self.pattern_alphabet,
            unit_indices,
            find_inner_edges(self.region, unit_indices),
        )

    @override
    def is_known_name(self, normalized_name: str) -> bool:
        return normalized_name in self.training_names

    @override
    def score_names(self, normalized_names: Sequence[str]) -> NameScores:
        country_scores = self.model.score_countries(normalized_names)
        log_likelihoods = self.model.score_names(normalized_names, country_scores)
        return _Scores(self.model, normalized_names, log_likelihoods, country_scores)

    @override
    def score_name(self, normalized_name: str) -> NameScores:
        return self._score_name_cached(normalized_name)

    @override
    def score_masked(self, normalized_name: str, spans: Sequence[tuple[int, int]]) -> NameScores:
        log_likelihoods = self.model.score_masked(normalized_name, spans).astype(float)
        return _Scores(self.model, [normalized_name] * len(spans), log_likelihoods)

    @override
    def generate_names(
        self, unit_indices: IntArray, options: GenerationOptions, *, include_known: bool
    ) -> list[str]:
        def is_excluded(name: str) -> bool:
            normalized_name = normalize_whitespace(self.model.alphabet.transliterate(name))
            return not include_known and self.is_known_name(normalized_name)

        return self.generator.get().generate_names(
            unit_indices, options, model=self.model, is_excluded=is_excluded
        )

    @override
    def get_distances(self) -> HellingerDistances:
        return self.distances.get().select_all()

    @override
    def get_ward_linkage(self) -> IntArray:
        return self.distances.get().linkage

    @override
    def get_ngram_counts(self) -> tuple[NgramTable, Alphabet]:
        return self.pattern_table.get(), self.pattern_alphabet

    @cached_property
    def _score_name_cached(self) -> Callable[[str], NameScores]:
        return lru_cache(4)(partial(_score_name, self.model))


@dataclass(frozen=True, eq=False)
class CountryCheckpoint(LargeCheckpoint):
    """The view of one country, which shares the weights, card and `distances` of a large atlas.

    Attributes
    ----------
    parent_unit_indices, parent_edge_indices
        The index in the whole atlas of each unit and of each interior edge.
    """

    parent_unit_indices: IntArray
    parent_edge_indices: IntArray

    @property
    @override
    def notices(self) -> list[str]:
        title, place_count = self.region.about.title, int(self.unit_place_counts.sum())
        notices = []
        if place_count < MIN_RELIABLE_PLACE_COUNT:
            count_text = "1 place name" if place_count == 1 else f"{place_count:,} place names"
            notices.append(
                f"The atlas has {count_text} from {title}, too few to learn from: its maps mean "
                "little, and invented names may resemble those of other countries."
            )
        if len(self.region.units) == 1:
            notices.append(
                f"The map of {title} has a single {self.region.about.unit}, so every name is "
                "located there, and it has no borders or naming regions."
            )
        return notices

    @override
    def select_country(self, country_code: str) -> BaseCheckpoint:
        if country_code == self.region.units["country"].iloc[0]:
            return self
        return super().select_country(country_code)

    @override
    def get_distances(self) -> HellingerDistances:
        distances = self.distances.get()
        return distances.select_country(self.parent_unit_indices, self.parent_edge_indices)

    @override
    def get_ward_linkage(self) -> IntArray:
        return self._ward_linkage

    @cached_property
    def _ward_linkage(self) -> IntArray:
        return compute_ward_linkage(self.get_distances().unit_embeddings)


@dataclass(frozen=True, eq=False)
class _Scores:
    """`NameScores` from log likelihoods shaped (names, units), whose dtype the posterior has."""

    model: LargeNameModel
    normalized_names: Sequence[str]
    log_likelihoods: FloatArray
    country_scores: FloatArray | None = None

    def compute_posterior(self, selection: IntArray | slice, *, uniform_prior: bool) -> FloatArray:
        log_likelihoods, prior = self.log_likelihoods[:, selection], self.model.prior[selection]
        posterior = np.empty(log_likelihoods.shape, log_likelihoods.dtype)
        log_prior = 0 if uniform_prior else np.log(prior).astype(posterior.dtype)
        for rows in iterate_row_blocks(len(posterior)):
            block = np.add(log_likelihoods[rows], log_prior, out=posterior[rows])
            block -= block.max(axis=1, keepdims=True)
            np.exp(block.clip(MIN_LOG_RATIO, 0, out=block), out=block)
            block /= block.sum(axis=1, keepdims=True)
        return posterior

    def compute_surprisal(self) -> FloatArray:
        return self.model.compute_surprisal(self.normalized_names, self.country_scores)


def _score_name(model: LargeNameModel, normalized_name: str) -> NameScores:
    return _Scores(model, [normalized_name], model.score_names([normalized_name]).astype(float))
