"""Find real names that support a posterior: similar in spelling, and in the probable area."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Indel, Postfix, Prefix

from toponymy.geo.region import Region
from toponymy.names.evaluation import compute_credible_region
from toponymy.types import BoolArray, FloatArray

_MIN_AFFIX_LENGTH = 3
_MAX_AFFIX_BONUS_LETTERS = 6
_SUFFIX_BONUS_PER_LETTER = 0.08
_PREFIX_BONUS_PER_LETTER = 0.04
_CORE_REGION_BONUS = 0.1  # for a town in the 50% credible region
_MIN_SIMILARITY = 0.55
_MIN_PROVINCE_PROBABILITY = 0.5

_folded_town_names: WeakKeyDictionary[Region, pd.Series[str]] = WeakKeyDictionary()


def find_similar_towns(
    region: Region, normalized_name: str, posterior: FloatArray, max_count: int
) -> pd.DataFrame:
    """Find towns in a name's probable area that share its first or its last three letters.

    Parameters
    ----------
    region
        Supplies the towns. Case and accents are ignored.
    normalized_name
        The query.
    posterior
        P(unit | name). The probable area is its 95% credible region, and any province that has at
        least half of the probability.
    max_count
        The maximum number of towns.

    Returns
    -------
    DataFrame
        Rows of `region.towns` with distinct names: those in the 80% credible region, then the
        others. Each part is ordered by Indel similarity plus a bonus for the common affixes.
    """
    query, names = anyascii(normalized_name).lower(), _get_folded_town_names(region)
    is_in_50, is_in_80, is_in_95 = (
        compute_credible_region(posterior, mass, region.unit_areas_km2) for mass in (0.5, 0.8, 0.95)
    )
    is_probable = is_in_95 | _select_dominant_province(region, posterior)
    has_affix = names.str.startswith(query[:_MIN_AFFIX_LENGTH])
    has_affix |= names.str.endswith(query[-_MIN_AFFIX_LENGTH:])
    town_units = region.towns["unit"].to_numpy()
    rows = np.flatnonzero(has_affix.to_numpy() & is_probable[town_units])

    similarity = _compute_similarity(query, names.iloc[rows].tolist())
    is_similar = similarity >= _MIN_SIMILARITY
    rows, similarity = rows[is_similar], similarity[is_similar]
    scores = similarity + _CORE_REGION_BONUS * is_in_50[town_units[rows]]
    rows = rows[np.lexsort((-scores, ~is_in_80[town_units[rows]]))]
    return region.towns.iloc[names.iloc[rows].drop_duplicates().index[:max_count]]


def _get_folded_town_names(region: Region) -> pd.Series[str]:
    """Return the names of the towns in lowercase ASCII, computed once for each region."""
    if (names := _folded_town_names.get(region)) is None:
        names = pd.Series(map(anyascii, region.towns["name"].tolist()), dtype=str).str.lower()
        _folded_town_names[region] = names
    return names


def _select_dominant_province(region: Region, posterior: FloatArray) -> BoolArray:
    """Mark the possible units of a province that has most of the probability, if there is one."""
    codes, provinces = pd.factorize(region.units["province"])
    is_dominant = (np.bincount(codes, posterior) >= _MIN_PROVINCE_PROBABILITY) & (provinces != "")
    return np.asarray(is_dominant[codes] & (posterior > 0))


def _compute_similarity(query: str, candidates: list[str]) -> FloatArray:
    """Return each candidate's normalized Indel similarity, plus the bonuses for common affixes."""
    similarity = process.cdist([query], candidates, scorer=Indel.normalized_similarity)[0]
    for metric, bonus in ((Postfix, _SUFFIX_BONUS_PER_LETTER), (Prefix, _PREFIX_BONUS_PER_LETTER)):
        affix_lengths = process.cdist([query], candidates, scorer=metric.similarity)[0]
        similarity += bonus * np.minimum(affix_lengths, _MAX_AFFIX_BONUS_LETTERS)
    return np.asarray(similarity)
