"""Convert a table of places to a `LargeCorpus`, and select the places reserved for calibration."""

import logging

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from anyascii import anyascii

from toponymy.errors import InputError
from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.distance import compute_unit_vectors
from toponymy.geo.point_assignment import MAX_OFFSHORE_KM
from toponymy.geo.region import Region
from toponymy.training.large.config import LargeAtlasConfig
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.encoding import iterate_name_chunks
from toponymy.training.large.units import build_large_region
from toponymy.types import BoolArray, FloatArray, IntArray

MIN_PLACE_COUNT = 1000
MIN_HELD_OUT_COUNT = 30
_MAX_HELD_OUT_FRACTION = 0.1  # of a country's places

logger = logging.getLogger(__name__)


def build_corpus(
    places: pd.DataFrame, config: LargeAtlasConfig, title: str
) -> tuple[LargeCorpus, pd.DataFrame]:
    """Build the units, assign the places to them, and hold out some places.

    Parameters
    ----------
    places
        The training rows of `read_large_places`. Those far from every unit are dropped and logged.
    config
        The number of units and of held-out places, and the seed.
    title
        Display name of the region.

    Returns
    -------
    corpus : LargeCorpus
        The same for the same arguments.
    held_out_places : DataFrame
        The rows of `places` that are held out.

    Raises
    ------
    InputError
        If there are too few places or unique names, or most places are outside their country.
    """
    if len(places) < MIN_PLACE_COUNT:
        raise InputError(
            f"A large atlas needs at least {MIN_PLACE_COUNT:,} places, and there are "
            f"{len(places):,}; train without --large."
        )
    region, unit_indices = build_large_region(places, config, title)
    is_inside = unit_indices != OUTSIDE_UNIT_INDEX
    if outside_count := len(places) - int(is_inside.sum()):
        logger.warning(
            "Left out, over %d km from land or from their stated country: %s places (first “%s”).",
            MAX_OFFSHORE_KM,
            f"{outside_count:,}",
            places["name"].iloc[is_inside.argmin()],
        )
        places, unit_indices = places[is_inside], unit_indices[is_inside]

    encoded_names = pa.chunked_array(places["name"]).combine_chunks().dictionary_encode()
    names, name_indices = encoded_names.dictionary.cast(pa.string()), encoded_names.indices
    populations = places["population"].to_numpy()
    country_indices = pd.factorize(region.units["country"])[0][unit_indices]
    folded_indices = _number_folded_names(names)[name_indices]
    corpus = LargeCorpus(
        region,
        names,
        name_indices.to_numpy(),
        unit_indices,
        populations,
        _select_held_out(folded_indices, country_indices, populations, config),
        _compute_unit_positions(region, places, unit_indices),
    )
    return corpus, places[corpus.is_held_out]


def _number_folded_names(names: pa.StringArray) -> IntArray:
    """Give the same number to names that differ only in case, accents, spacing or punctuation."""
    batches = [pa.array(map(anyascii, chunk), pa.string()) for chunk in iterate_name_chunks(names)]
    keys = pc.replace_substring_regex(pc.ascii_lower(pa.chunked_array(batches)), "[^a-z]+", "")
    return np.asarray(keys.combine_chunks().dictionary_encode().indices)


def _select_held_out(
    folded_indices: IntArray,
    country_indices: IntArray,
    populations: IntArray,
    config: LargeAtlasConfig,
) -> BoolArray:
    """Sample, in each country, obscure places with a unique name, which resemble invented ones."""
    is_eligible = np.bincount(folded_indices)[folded_indices] == 1
    is_obscure = is_eligible & (populations == 0)
    # A file that gives nearly every population does not mark its obscure places in this way.
    if is_obscure.sum() >= _MAX_HELD_OUT_FRACTION * is_eligible.sum():
        is_eligible = is_obscure
    rows = np.random.default_rng(config.seed).permutation(np.flatnonzero(is_eligible))
    countries = country_indices[rows]
    max_counts = np.minimum(
        config.held_out_per_country, _MAX_HELD_OUT_FRACTION * np.bincount(country_indices) // 1
    )
    rows = rows[pd.Series(countries).groupby(countries).cumcount() < max_counts[countries]]
    if len(rows) < MIN_HELD_OUT_COUNT:
        raise InputError(
            f"Calibration needs {MIN_HELD_OUT_COUNT} places whose name occurs only once, and only "
            f"{len(rows)} could be held out."
        )
    is_held_out = np.zeros(len(folded_indices), bool)
    is_held_out[rows] = True
    return is_held_out


def _compute_unit_positions(
    region: Region, places: pd.DataFrame, unit_indices: IntArray
) -> FloatArray:
    """Return the spherical centroid of each unit's places, or a point inside an empty unit."""
    sums = np.column_stack(
        [
            np.bincount(unit_indices, axis, minlength=len(region.units))
            for axis in compute_unit_vectors(places["lon"], places["lat"])
        ]
    )
    is_empty = ~sums.any(axis=1)
    interior_points = shapely.point_on_surface(region.units.geometry.to_numpy()[is_empty])
    sums[is_empty] = compute_unit_vectors(*shapely.get_coordinates(interior_points).T).T
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))
