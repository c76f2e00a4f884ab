"""The training corpus of an atlas: normalized names, their units and the held-out split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from toponymy.geo.region import Region
from toponymy.names.alphabet import Alphabet
from toponymy.names.dataset import (
    MAX_RARE_USES,
    MIN_RARE_NAMES,
    assign_places_to_units,
    check_rare_name_count,
)
from toponymy.names.ngrams import NgramTable
from toponymy.names.qualifiers import strip_qualifiers
from toponymy.training.atlas.config import AtlasConfig
from toponymy.types import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class TrainingCorpus:
    """Training places, and the per-unit statistics derived from them.

    Attributes
    ----------
    region
        The units that the places are assigned to.
    alphabet
        Learned from the places' names.
    places
        The rows of `assign_places_to_units`, with `name_id` (equal for equal normalized names),
        `use_count` (places with that name), `rare` (at most `MAX_RARE_USES` places) and `held_out`.
    config
        The configuration that the corpus was built with.
    """

    region: Region
    alphabet: Alphabet
    places: pd.DataFrame
    config: AtlasConfig

    @classmethod
    def from_places(
        cls, places: pd.DataFrame, region: Region, config: AtlasConfig
    ) -> TrainingCorpus:
        """Learn the alphabet, assign places to units and hold out rare names.

        All places of a held-out name are held out, so that no name is in both splits.

        Parameters
        ----------
        places
            Columns `name`, `lat` and `lon`, and `population` if `config.obscure` is set.
        region
            Places far outside it are dropped.
        config
            Sets the alphabet size, the held-out fraction and the seed.

        Returns
        -------
        TrainingCorpus
            The places that have a usable name and position.

        Raises
        ------
        InputError
            If most places are outside `region`, or too few names are rare.
        """
        places = places.assign(name=places["name"].map(strip_qualifiers, na_action="ignore"))
        alphabet = Alphabet.from_names(places["name"].dropna(), config.letters)
        places = assign_places_to_units(places, region, alphabet)
        name_ids = pd.factorize(places["normalized_name"])[0]
        use_counts = np.bincount(name_ids)
        check_rare_name_count(use_counts)
        rare_name_ids = np.flatnonzero(use_counts <= MAX_RARE_USES)
        if config.obscure:
            rare_name_ids = np.setdiff1d(rare_name_ids, name_ids[places["population"] > 0])
        held_out_count = max(MIN_RARE_NAMES // 4, round(config.held_out * len(use_counts)))
        held_out_count = min(held_out_count, len(rare_name_ids) // 2)
        rng = np.random.default_rng(config.seed)
        held_out_name_ids = rng.permutation(rare_name_ids)[:held_out_count]
        return cls(
            region,
            alphabet,
            places.assign(
                name_id=name_ids,
                use_count=use_counts[name_ids],
                rare=use_counts[name_ids] <= MAX_RARE_USES,
                held_out=np.isin(name_ids, held_out_name_ids),
            ),
            config,
        )

    @cached_property
    def place_counts(self) -> IntArray:
        """The number of places in each unit."""
        return np.bincount(self.places["unit"], minlength=len(self.region.units))

    @cached_property
    def density_prior(self) -> FloatArray:
        """Each unit's place count plus one, normalized to sum to 1."""
        return np.asarray((self.place_counts + 1) / (self.place_counts + 1).sum())

    @cached_property
    def country_indices(self) -> IntArray | None:
        """The index of each unit's country, or None if `config.country_cap` is not set."""
        return pd.factorize(self.region.units["country"])[0] if self.config.country_cap else None

    def compute_unit_weights(self, country_cap: int | None) -> FloatArray:
        """Return the weight of a place in each unit.

        Parameters
        ----------
        country_cap
            Maximum total weight of a country, or None for no limit.

        Returns
        -------
        FloatArray
            Shape (units,): min(1, `country_cap` / the country's smoothed place count). All ones if
            there is no cap or `country_indices` is None.
        """
        if self.country_indices is None or country_cap is None:
            return np.ones(len(self.place_counts))
        country_totals = np.bincount(self.country_indices, self.place_counts + 1)[
            self.country_indices
        ]
        return np.asarray(np.minimum(1, country_cap / country_totals))

    @cached_property
    def prior(self) -> FloatArray:
        """P(unit), proportional to its weight times its place count plus one.

        With `config.obscure`, only training places of population 0 are counted.
        """
        counts = self.place_counts
        if self.config.obscure:  # counts are so low that a held-out place would leak its unit
            is_counted = (self.places["population"] == 0) & ~self.places["held_out"]
            counts = np.bincount(self.places["unit"], is_counted, len(counts))
        weighted_counts = (counts + 1) * self.compute_unit_weights(self.config.country_cap)
        return np.asarray(weighted_counts / weighted_counts.sum())

    @cached_property
    def unit_centers(self) -> FloatArray:
        """The mean of each unit's places and its centroid: projected km, shape (units, 2).

        Unlike the centroid alone, it lies in the inhabited part of the unit.
        """
        coordinate_sums = self.region.projected_units.centroid.get_coordinates().to_numpy(copy=True)
        np.add.at(coordinate_sums, self.places["unit"], self.places[["x", "y"]].to_numpy())
        return np.asarray(coordinate_sums / (self.place_counts[:, None] + 1))

    @cached_property
    def spacing_km(self) -> float:
        """`config.spacing` if set, otherwise the side of a square unit of mean area."""
        return self.config.spacing or float(np.sqrt(self.region.unit_areas_km2.mean()))

    def count_ngrams(self, *, include_held_out: bool) -> NgramTable:
        """Count n-grams by unit, counting each name at most once per unit.

        Parameters
        ----------
        include_held_out
            Whether to count the held-out names too.

        Returns
        -------
        NgramTable
            Counts of n-grams of up to `config.longest_gram` symbols.
        """
        places = self.places[include_held_out | ~self.places["held_out"]]
        places = places.drop_duplicates(["name_id", "unit"])
        codes = self.alphabet.encode(places["normalized_name"].tolist())
        unit_count = len(self.region.units)
        return NgramTable.from_encoded_names(
            codes, places["unit"].to_numpy(), unit_count, self.config.longest_gram
        )
