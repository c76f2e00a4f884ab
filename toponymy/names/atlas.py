"""The `Atlas` facade, through which pages, commands and programs query a trained model."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.place_index import PlaceIndex
from toponymy.names import attribution, clustering, generation
from toponymy.names.alphabet import capitalize_name
from toponymy.names.base_checkpoint import BaseCheckpoint
from toponymy.names.evaluation import compute_credible_region
from toponymy.names.similar_names import find_similar_towns
from toponymy.types import FloatArray, IntArray

Prior = Literal["density", "uniform"]


class Atlas:
    """A trained model of one region's place names. Open one with `toponymy.load_atlas`.

    Every method that takes a name accepts any case or script, and raises `InputError` if `spell`
    rejects the name.

    Attributes
    ----------
    checkpoint
        All stored components.
    region
        The map: units, edges, lakes and towns.
    card
        The training data, credit, command and scores.
    model
        The likelihood models and the prior.
    notices
        Sentences to display with any result, such as that a country has too few names.
    """

    def __init__(self, checkpoint: BaseCheckpoint) -> None:
        self.checkpoint = checkpoint
        self.region = checkpoint.region
        self.card = checkpoint.card
        self.model = checkpoint.model
        self.notices = checkpoint.notices

    @property
    def units(self) -> gpd.GeoDataFrame:
        """A copy of the units' `name`, `province`, `country` and `geometry`, in EPSG:4326.

        A large atlas adds `subdivision`, the province in which a unit lies.
        """
        return self.region.units.copy()

    @cached_property
    def places(self) -> PlaceIndex:
        """The index of units, towns and provinces by label."""
        return PlaceIndex(self.region)

    def select_country(self, country_code: str) -> Atlas:
        """Create the view of one country, which shares this atlas's weights.

        Parameters
        ----------
        country_code
            A value of the `country` column of `units`, in any case, such as "JP".

        Returns
        -------
        Atlas
            An atlas of only that country's units, whose provinces are its subdivisions.

        Raises
        ------
        InputError
            If this is not a large atlas, such as the world, or it has no unit in the country.
        """
        return Atlas(self.checkpoint.select_country(country_code.upper()))

    def spell(self, name: str) -> str:
        """Normalize a name to the form that the model scores.

        Parameters
        ----------
        name
            A real or invented name.

        Returns
        -------
        str
            The name in lowercase and in the atlas's alphabet, with normalized whitespace.

        Raises
        ------
        InputError
            If `name` is not a string, is empty, exceeds 200 characters or has no letters.
        """
        return self.model.alphabet.normalize_name(name)

    def as_scored(self, name: str) -> str:
        """Normalize a name and capitalize it for display.

        Parameters
        ----------
        name
            A real or invented name.

        Returns
        -------
        str
            For example, "Minsk" for "Минск".
        """
        return capitalize_name(self.spell(name), self.card.particles)

    def centre(self, units: IntArray) -> tuple[float, float]:
        """Compute the centroid of the training places in some units.

        Parameters
        ----------
        units
            Row indices into `Atlas.units`.

        Returns
        -------
        tuple of float
            Latitude and longitude in degrees, rounded to four decimals.
        """
        xy = np.average(
            self.checkpoint.unit_centers[units], axis=0, weights=self.model.prior[units]
        )
        lat, lon = self.region.unproject_points(xy[None])
        return round(float(lat[0]), 4), round(float(lon[0]), 4)

    def choose(self, lat: float | None, lon: float | None, place: str | None = None) -> str:
        """Resolve either a point or a place name to a label in `places`.

        Parameters
        ----------
        lat, lon
            A point in degrees, or None if `place` is given.
        place
            A town, unit or province, or None if a point is given.

        Returns
        -------
        str
            The label of `place`, or the name of the unit at the point.

        Raises
        ------
        InputError
            If both or neither are given, the place is unknown or the point is outside the region.
        """
        if place is not None and lat is None and lon is None:
            return self.places.resolve_label(place)
        if place is None and lat is not None and lon is not None:
            return str(self.region.units["name"].iloc[self.region.find_unit_index(lat, lon)])
        raise InputError(
            "Give either a place, or both a latitude and a longitude; "
            f"got place={place!r:.60}, lat={lat}, lon={lon}."
        )

    def is_known(self, name: str) -> bool:
        """Test whether a name is a training name or a town on the map.

        Parameters
        ----------
        name
            A real or invented name.

        Returns
        -------
        bool
            True for every known name, and for about one other name in 50,000. A large atlas, such
            as the world, errs for up to one in 100, and its views know the names of all countries.
        """
        return self.checkpoint.is_known_name(self.spell(name))

    def is_unusual(self, name: str) -> bool:
        """Test whether a name is so unlike the region's names that its posterior is unreliable.

        Parameters
        ----------
        name
            A real or invented name.

        Returns
        -------
        bool
            True if the name is not known and its surprisal exceeds `card.unusual_bits`.
        """
        normalized_name = self.spell(name)
        scores = self.checkpoint.score_name(normalized_name)
        return bool(self.checkpoint.flag_unusual_names([normalized_name], scores)[0])

    def posterior(self, names: Iterable[str], *, prior: Prior = "density") -> FloatArray:
        """Compute P(unit | name) for each name.

        Parameters
        ----------
        names
            Real or invented names. A single string counts as one name.
        prior
            "density" weights each unit by its number of places, and is calibrated. "uniform" gives
            every unit the same prior probability.

        Returns
        -------
        FloatArray
            Shape (names, units). Each row sums to one.

        Raises
        ------
        InputError
            If a name or `prior` is invalid.
        """
        if isinstance(names, str):
            names = [names]
        scores = self.checkpoint.score_names([self.spell(name) for name in names])
        posterior = scores.compute_posterior(slice(None), uniform_prior=is_uniform_prior(prior))
        return posterior.astype(float, copy=False)

    def locate(
        self, name: str, *, prior: Prior = "density", within: str | None = None
    ) -> gpd.GeoDataFrame:
        """Rank the units by their posterior probability for one name.

        Parameters
        ----------
        name
            A real or invented name.
        prior
            See `posterior`.
        within
            An area in `places.areas`, such as "Cornwall". Units outside it get probability 0.

        Returns
        -------
        GeoDataFrame
            `units` with their index, most probable first. The added columns are `probability`;
            `lift`, the probability per km² relative to a uniform density; and `in_80`, which marks
            the smallest area that contains 80% of the probability.

        Raises
        ------
        InputError
            If `name` or `prior` is invalid, or `within` is unknown.
        """
        probability = self._compute_posterior(name, prior, within)
        areas = self.region.unit_areas_km2
        units = self.region.units.assign(
            probability=probability,
            lift=probability / areas * areas.sum(),
            in_80=compute_credible_region(probability, 0.8, areas),
        )
        return units.sort_values("probability", ascending=False, kind="stable")

    def letter_pull(
        self, name: str, *, prior: Prior = "density", within: str | None = None
    ) -> pd.DataFrame:
        """Attribute the log odds of a name's 50% credible region to its letters.

        Parameters
        ----------
        name, prior, within
            See `locate`.

        Returns
        -------
        DataFrame
            `letters`, and the `bits` by which masking them lowers the log2 odds. A name of more
            than 24 characters has several letters in a row.
        """
        posterior = self._compute_posterior(name, prior, within)
        credible_region = compute_credible_region(posterior, 0.5, self.region.unit_areas_km2)
        return attribution.compute_letter_attribution(
            self.checkpoint,
            self.spell(name),
            credible_region,
            uniform_prior=is_uniform_prior(prior),
        )

    def similar_towns(
        self, name: str, n: int = 6, *, prior: Prior = "density", within: str | None = None
    ) -> pd.DataFrame:
        """Find towns in a name's probable area that share its ending or its beginning.

        Parameters
        ----------
        name
            A real or invented name.
        n
            The maximum number of towns.
        prior, within
            See `locate`.

        Returns
        -------
        DataFrame
            Rows of `region.towns` with distinct names, most similar first.
        """
        posterior = self._compute_posterior(name, prior, within)
        return find_similar_towns(self.region, self.spell(name), posterior, n)

    def generate(
        self,
        lat: float | None = None,
        lon: float | None = None,
        n: int = 10,
        *,
        place: str | None = None,
        prefix: str = "",
        ending: str = "",
        min_length: int = 4,
        max_length: int = 24,
        temperature: float = 0.8,
        seed: int | None = None,
        include_known: bool = False,
        typical: bool = False,
    ) -> list[str]:
        """Generate names that fit a point or a place.

        Parameters
        ----------
        lat, lon
            A point in the region, in degrees.
        n
            The number of names, from 1 to 1,000.
        place
            Instead of a point, a town such as "Lugano" or a province such as "Bern (canton)".
        prefix, ending
            Letters that every name starts or ends with.
        min_length, max_length
            Bounds on the number of characters, from 1 to 60.
        temperature
            The sampling temperature, from 0.3 to 2. At 1, samples follow the model's distribution.
        seed
            A non-negative integer. The same seed and arguments give the same names.
        include_known
            Keep names for which `is_known` is true.
        typical
            Prefer names that are more probable at the place than in the region as a whole.

        Returns
        -------
        list of str
            `n` capitalized names, each at an edit distance of at least 2 from the others.

        Raises
        ------
        InputError
            If an argument is invalid, or fewer than `n` names satisfy the constraints.
        """
        options = generation.GenerationOptions(
            n, prefix, ending, min_length, max_length, temperature, seed, typical
        )
        unit_indices = self.places.get_unit_indices(self.choose(lat, lon, place))
        return self.checkpoint.generate_names(unit_indices, options, include_known=include_known)

    def borders(self) -> gpd.GeoDataFrame:
        """Return the edges between adjacent units, with the Hellinger distance across each.

        Returns
        -------
        GeoDataFrame
            `left` and `right` (row indices into `units`), `hellinger`, `left_name`, `right_name`
            and `geometry`. A distance of 0 means identical name distributions, and 1 disjoint ones.
        """
        unit_names = self.region.units["name"].to_numpy()
        edges = self.region.interior_edges
        return edges.assign(
            hellinger=self.checkpoint.get_distances().edge_distances.astype(float),
            left_name=unit_names[edges["left"]],
            right_name=unit_names[edges["right"]],
        )[["left", "right", "hellinger", "left_name", "right_name", "geometry"]]

    def neighbour_distances(self) -> gpd.GeoDataFrame:
        """Summarize the Hellinger distances from each unit to its neighbors.

        Returns
        -------
        GeoDataFrame
            `units` with the mean distance, `hellinger`, and the maximum, `largest`. Both are NaN
            for a unit without neighbors.
        """
        sides = self.borders()[["left", "right", "hellinger"]].melt("hellinger", value_name="unit")
        distances = sides.groupby("unit")["hellinger"]
        return self.region.units.assign(hellinger=distances.mean(), largest=distances.max())

    def distances_from(self, place: str) -> gpd.GeoDataFrame:
        """Compute the Hellinger distance from a place to every unit.

        Parameters
        ----------
        place
            A town, unit or province. For a province, the distance is the mean over its units.

        Returns
        -------
        GeoDataFrame
            `units` with `hellinger`, in [0, 1].

        Raises
        ------
        InputError
            If `place` is unknown.
        """
        unit_indices = self.places.get_unit_indices(place)
        distances = self.checkpoint.get_distances().compute_mean_distances(unit_indices)
        return self.region.units.assign(hellinger=distances)

    def naming_regions(self, k: int) -> gpd.GeoDataFrame:
        """Cluster the units by their name distributions, using Ward's method.

        Parameters
        ----------
        k
            The number of clusters, from 2 to 12 and at most the number of units.

        Returns
        -------
        GeoDataFrame
            `units` with `region`, from 1 to `k`. A region need not be contiguous.

        Raises
        ------
        InputError
            If `k` is out of range.
        """
        labels = clustering.cut_linkage(self.checkpoint.get_ward_linkage(), k)
        return self.region.units.assign(region=labels + 1)

    def describe_regions(self, k: int) -> pd.DataFrame:
        """Summarize each cluster of `naming_regions`.

        Parameters
        ----------
        k
            See `naming_regions`.

        Returns
        -------
        DataFrame
            `region`, its number of `units`, and lists of its largest `towns`, its distinctive
            `endings` and generated `names`.
        """
        towns = self.region.towns
        unit_groups = self.naming_regions(k).groupby("region").indices
        ngram_table, alphabet = self.checkpoint.get_ngram_counts()
        suffix_table = ngram_table.select_suffixes()
        options = generation.GenerationOptions(
            name_count=5, prefix="", ending="", min_length=5, max_length=20, temperature=0.8, seed=0
        )
        return pd.DataFrame(
            {
                "region": region_number,
                "units": len(unit_indices),
                "towns": towns.loc[towns["unit"].isin(unit_indices), "name"].head(3).tolist(),
                "endings": clustering.find_distinctive_suffixes(
                    suffix_table, alphabet, unit_indices
                ),
                "names": self.checkpoint.generate_names(unit_indices, options, include_known=False),
            }
            for region_number, unit_indices in unit_groups.items()
        )

    def _compute_posterior(self, name: str, prior: Prior, within: str | None) -> FloatArray:
        """Return P(unit | name) for all units, conditioned on the area `within` if one is given."""
        scores = self.checkpoint.score_name(self.spell(name))
        selection = slice(None) if within is None else self.places.get_area_unit_indices(within)
        posterior = np.zeros(len(self.model.prior))
        (posterior[selection],) = scores.compute_posterior(
            selection, uniform_prior=is_uniform_prior(prior)
        )
        return posterior


def is_uniform_prior(prior: Prior) -> bool:
    """Validate the name of a prior and test which one it is.

    Parameters
    ----------
    prior
        "density" or "uniform".

    Returns
    -------
    bool
        True for "uniform".

    Raises
    ------
    InputError
        If `prior` has any other value.
    """
    if prior not in ("density", "uniform"):
        raise InputError(f"The prior must be “density” or “uniform”, not “{prior!s:.60}”.")
    return prior == "uniform"
