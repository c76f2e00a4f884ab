"""Summarize a posterior from coarse to fine, so that the levels of the summary agree.

The most probable unit need not lie in the most probable country: one large unit can outweigh each
of many small ones. So each level is ranked within the leading group of the level above it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from toponymy.geo.country_names import add_definite_article
from toponymy.geo.gazetteer import get_country_names
from toponymy.geo.place_labels import strip_qualifier
from toponymy.geo.region import Region
from toponymy.types import FloatArray, IntArray

_MAX_GROUP_COUNT = 4
_MAX_UNIT_COUNT = 6
_MIN_GROUP_PROBABILITY = 0.02
_MIN_COUNTRY_UNIT_FRACTION = 0.02  # a region has a country level if two countries reach this


@dataclass(frozen=True, eq=False)
class GroupRanking:
    """The most probable groups of units at one level.

    Attributes
    ----------
    noun
        What the groups are, such as "country" or "canton".
    parent
        The leading group of the previous level, which contains these, as it is written in a
        sentence. None at the first level.
    probabilities
        The unconditional probability of up to four groups by name, in descending order.
    """

    noun: str
    parent: str | None
    probabilities: dict[str, float]


@dataclass(frozen=True, eq=False)
class LocationSummary:
    """The most probable groups and units for a name.

    Attributes
    ----------
    rankings
        One for each level of the region, coarsest first.
    top_units
        Up to six rows of the ranked units, apportioned among the leading groups and in their order.
        The first is the most probable unit of the leading group of the last ranking.
    """

    rankings: list[GroupRanking]
    top_units: pd.DataFrame


class _Level(NamedTuple):
    """A partition of the ranked units: the group of each, as an index into `names`."""

    noun: str
    codes: IntArray
    names: list[str]


def summarize_location(region: Region, ranked_units: pd.DataFrame) -> LocationSummary:
    """Rank the countries, the provinces of the leading country, and the units.

    Parameters
    ----------
    region
        The region of the atlas that located the name.
    ranked_units
        The result of `Atlas.locate`.

    Returns
    -------
    LocationSummary
        Without any unit whose probability is 0.
    """
    probability = ranked_units["probability"].to_numpy()
    levels = _create_levels(region, ranked_units)
    rows = np.flatnonzero(probability > 0)
    top_units = ranked_units.iloc[_select_top_rows(probability, rows, levels)]
    rankings, parent = [], None
    for level in levels:
        codes, totals = _rank_groups(probability, rows, level)
        is_listed = totals >= min(_MIN_GROUP_PROBABILITY, totals[0])
        names = [level.names[code] for code in codes[is_listed]]
        probabilities = dict(zip(names, totals[is_listed].tolist(), strict=True))
        rankings.append(GroupRanking(level.noun, parent, probabilities))
        rows, parent = rows[level.codes[rows] == codes[0]], add_definite_article(names[0])
    return LocationSummary(rankings, top_units)


def _create_levels(region: Region, units: pd.DataFrame) -> list[_Level]:
    """Return the levels at which the region has more than one group, coarsest first."""
    metadata = region.about
    nouns_by_column = {"province": metadata.province}
    if metadata.is_global:  # the world's provinces are the countries
        nouns_by_column |= {"subdivision": "province"} if "subdivision" in units else {}
    elif (units["country"].value_counts(normalize=True) >= _MIN_COUNTRY_UNIT_FRACTION).sum() > 1:
        nouns_by_column = {"country": "country", **nouns_by_column}
    levels = []
    for column, noun in nouns_by_column.items():
        codes, values = pd.factorize(units[column].fillna(""))
        names = values.tolist()
        if column == "country":
            names = [get_country_names().get(code, code) for code in names]
        elif column == "subdivision":
            names = list(map(strip_qualifier, names))
        if len(names) > 1:
            levels.append(_Level(noun, codes, [name or f"no {noun}" for name in names]))
    return levels


def _rank_groups(
    probability: FloatArray, rows: IntArray, level: _Level
) -> tuple[IntArray, FloatArray]:
    """Return the codes and total probabilities of the leading groups among `rows`."""
    totals = np.bincount(level.codes[rows], probability[rows])
    (codes,) = totals.nonzero()
    codes = codes[np.argsort(-totals[codes], kind="stable")[:_MAX_GROUP_COUNT]]
    return codes, totals[codes]


def _select_top_rows(
    probability: FloatArray, rows: IntArray, levels: list[_Level], count: int = _MAX_UNIT_COUNT
) -> IntArray:
    """Apportion `count` of the descending `rows` among the leading groups, recursively.

    This is the Sainte-Laguë method, on the probability of a group that is not yet listed.
    """
    if not levels:
        return rows[:count]
    codes, totals = _rank_groups(probability, rows, levels[0])
    group_rows = [rows[levels[0].codes[rows] == code] for code in codes]
    quotients, group_indices = [], []
    for group_index, (member_rows, total) in enumerate(zip(group_rows, totals, strict=True)):
        top_probabilities = probability[member_rows[:count]]
        unlisted = total - (top_probabilities.cumsum() - top_probabilities)
        quotients += (unlisted / (2 * np.arange(len(unlisted)) + 1)).tolist()
        group_indices += [group_index] * len(unlisted)
    selected = np.argsort(-np.array(quotients), kind="stable")[:count]
    group_counts = np.bincount(np.array(group_indices)[selected], minlength=len(codes))
    return np.concatenate(
        [
            _select_top_rows(probability, member_rows, levels[1:], group_count)
            for member_rows, group_count in zip(group_rows, group_counts.tolist(), strict=True)
            if group_count
        ]
    )
