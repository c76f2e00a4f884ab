"""The interface through which `Atlas` queries either kind of checkpoint: regional or large."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from toponymy.errors import InputError
from toponymy.geo.region import Region
from toponymy.names.alphabet import Alphabet
from toponymy.names.bloom_filter import BloomFilter
from toponymy.names.generation import GenerationOptions
from toponymy.names.hellinger import HellingerDistances
from toponymy.names.ngrams import NgramTable
from toponymy.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Card:
    """The metadata of an atlas. Each attribute is a key of `card.json`.

    Attributes
    ----------
    data
        The training `file`, and its numbers of `places` and of distinct `names`.
    credit
        The attribution for the training data.
    command
        The command line that trained the atlas.
    settings
        The hyperparameters.
    scores
        The evaluation metrics of each split.
    particles
        Words that stay lowercase inside a name.
    unusual_bits
        The surprisal, in bits per character, above which a name is flagged as unusual.
    """

    data: dict[str, Any]
    credit: str
    command: str
    settings: dict[str, Any]
    scores: dict[str, dict[str, float]]
    particles: list[str]
    unusual_bits: float


class LikelihoodModel(Protocol):
    """The attributes that the models of both kinds of checkpoint have."""

    @property
    def alphabet(self) -> Alphabet:
        """The alphabet to which names are normalized before they are scored."""

    @property
    def prior(self) -> FloatArray:
        """P(unit), shaped (units,)."""


class NameScores(Protocol):
    """The likelihoods of some names in every unit."""

    def compute_posterior(self, selection: IntArray | slice, *, uniform_prior: bool) -> FloatArray:
        """Apply Bayes' rule within some units.

        Parameters
        ----------
        selection
            The units on which to condition.
        uniform_prior
            Use a uniform prior instead of the model's.

        Returns
        -------
        FloatArray
            P(unit | name), shaped (names, selected units).
        """

    def compute_surprisal(self) -> FloatArray:
        """Return -log2 P(name) per character, shaped (names,)."""


@dataclass(frozen=True, eq=False)
class BaseCheckpoint(ABC):
    """The components and operations that every atlas has.

    Attributes
    ----------
    card, region, model
        The metadata, the map, and the likelihood models with their prior.
    unit_centers
        The centroid of each unit's training places, shaped (units, 2), in km in `region.crs`.
    training_names
        The normalized training names.
    """

    card: Card
    region: Region
    model: LikelihoodModel
    unit_centers: FloatArray
    training_names: BloomFilter

    @property
    def notices(self) -> list[str]:
        """Sentences that warn of the limits of this atlas."""
        return []

    @abstractmethod
    def is_known_name(self, normalized_name: str) -> bool:
        """Test whether a name is a training name or a town.

        Parameters
        ----------
        normalized_name
            A result of `Alphabet.normalize_name`.

        Returns
        -------
        bool
            True for a known name, or a false positive of the Bloom filter.
        """

    def flag_unusual_names(self, normalized_names: Sequence[str], scores: NameScores) -> BoolArray:
        """Flag the names that are unlike any in the region.

        Parameters
        ----------
        normalized_names
            Results of `Alphabet.normalize_name`.
        scores
            The result of `score_names` or `score_name` for them.

        Returns
        -------
        BoolArray
            True for each name that is not known and whose surprisal exceeds `card.unusual_bits`.
        """
        is_unusual = scores.compute_surprisal() > self.card.unusual_bits
        for index in np.flatnonzero(is_unusual).tolist():
            is_unusual[index] = not self.is_known_name(normalized_names[index])
        return is_unusual

    def select_country(self, country_code: str) -> BaseCheckpoint:
        """Restrict the atlas to the units of one country.

        Parameters
        ----------
        country_code
            A value of the units' `country` column.

        Returns
        -------
        BaseCheckpoint
            A view that shares the weights.

        Raises
        ------
        InputError
            If this is not a large atlas, or it has no unit in the country.
        """
        raise InputError(
            f"The atlas of {self.region.about.title} has no view of “{country_code:.60}”; only a "
            "large atlas, such as world, has country views."
        )

    @abstractmethod
    def score_names(self, normalized_names: Sequence[str]) -> NameScores:
        """Score any number of names.

        Parameters
        ----------
        normalized_names
            Results of `Alphabet.normalize_name`.

        Returns
        -------
        NameScores
            One row per name. The posterior may be float32.
        """

    @abstractmethod
    def score_name(self, normalized_name: str) -> NameScores:
        """Score one name. Recent results are cached, because a page makes several queries.

        Parameters
        ----------
        normalized_name
            A result of `Alphabet.normalize_name`.

        Returns
        -------
        NameScores
            One row, whose posterior is float64.
        """

    @abstractmethod
    def score_masked(self, normalized_name: str, spans: Sequence[tuple[int, int]]) -> NameScores:
        """Score one name several times, each time with some of its letters masked.

        Parameters
        ----------
        normalized_name
            A result of `Alphabet.normalize_name`.
        spans
            The start and stop index of the letters to mask. An empty span masks nothing.

        Returns
        -------
        NameScores
            One row per span, whose posterior is float64.
        """

    @abstractmethod
    def generate_names(
        self, unit_indices: IntArray, options: GenerationOptions, *, include_known: bool
    ) -> list[str]:
        """Generate names for some units.

        Parameters
        ----------
        unit_indices
            The units to condition on.
        options
            The number of names, and their constraints.
        include_known
            Keep names for which `is_known_name` is true.

        Returns
        -------
        list of str
            Capitalized names.

        Raises
        ------
        InputError
            If too few names satisfy the constraints.
        """

    @abstractmethod
    def get_distances(self) -> HellingerDistances:
        """Return the Hellinger distances between units."""

    @abstractmethod
    def get_ward_linkage(self) -> IntArray:
        """Return the result of `compute_ward_linkage` for the units."""

    @abstractmethod
    def get_ngram_counts(self) -> tuple[NgramTable, Alphabet]:
        """Return the n-gram counts of the training names, and the alphabet of their keys."""
