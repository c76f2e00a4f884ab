"""Run a pattern query, and tabulate its matches by group, unit, province or place."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd

from toponymy.patterns.query import PatternGroup, parse_query
from toponymy.patterns.source import NameSource
from toponymy.types import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Matches:
    """The result of `find`.

    Attributes
    ----------
    source
        The names that were searched.
    groups
        The parsed query.
    counts
        Shape (groups, units). A name can count in several groups, but only once in each.
    """

    source: NameSource
    groups: list[PatternGroup]
    counts: IntArray

    @property
    def labels(self) -> list[str]:
        """Each group in query syntax, after normalization and transliteration."""
        return list(map(str, self.groups))

    def summary(self) -> pd.DataFrame:
        """Total the matches of each group over the whole region.

        Returns
        -------
        DataFrame
            `pattern`; the number of matching `names`; `share`, their fraction of all names; and
            the number of `units` with a match.
        """
        match_counts = self.counts.sum(axis=1)
        return pd.DataFrame(
            {
                "pattern": self.labels,
                "names": match_counts,
                "share": match_counts / self.source.totals.sum(),
                "units": np.count_nonzero(self.counts, axis=1),
            }
        )

    def summed(self, by: str) -> pd.DataFrame:
        """Total the matches of each group by province or country.

        Parameters
        ----------
        by
            "province" or "country".

        Returns
        -------
        DataFrame
            A row per value of `by`, with a column per label and the total, `all_names`.
        """
        counts = pd.DataFrame(self.counts.T, columns=self.labels)
        counts = counts.assign(all_names=self.source.totals)
        return counts.groupby(self.source.region.units[by].to_numpy()).sum()

    def to_unit_table(self, *, pooled: bool = False) -> gpd.GeoDataFrame:
        """Tabulate the matches in each unit.

        Parameters
        ----------
        pooled
            Add a column such as "pooled share -by" per group. See `compute_shares`.

        Returns
        -------
        GeoDataFrame
            The units with `all_names`, and columns such as "names -by" and "share -by" per group.
            The label comes last because a spreadsheet reads a leading hyphen as a formula.
        """
        values_by_measure = {"names": self.counts, "share": self.compute_shares()}
        if pooled:
            values_by_measure["pooled share"] = self.compute_shares(pooled=True)
        columns = {
            f"{measure} {label}": values[group_index]
            for group_index, label in enumerate(self.labels)
            for measure, values in values_by_measure.items()
        }
        return self.source.region.units.assign(all_names=self.source.totals, **columns)

    def to_place_table(self) -> gpd.GeoDataFrame | None:
        """List the matching places.

        Returns
        -------
        GeoDataFrame or None
            `name`, `pattern`, `lat`, `lon` and `province`, with a row per place and matching group.
            None if the source stores no individual places.
        """
        tables = []
        for group in self.groups:
            places = self.source.find_places(group)
            if places is None:
                return None
            tables.append(places.assign(pattern=str(group)))
        table = pd.concat(tables, ignore_index=True)
        provinces = self.source.region.units["province"].to_numpy()[table["unit"]]
        return gpd.GeoDataFrame(
            table[["name", "pattern", "lat", "lon"]].assign(province=provinces),
            geometry=gpd.points_from_xy(table["lon"], table["lat"], crs=4326),
        )

    def compute_shares(self, *, pooled: bool = False) -> FloatArray:
        """Compute the fraction of each unit's names that match each group: the "share" columns.

        Parameters
        ----------
        pooled
            Add the counts of each unit's neighbors first, which reduces sampling noise.

        Returns
        -------
        FloatArray
            Shape (groups, units), with NaN where there are no names.
        """
        counts = np.vstack([self.source.totals, self.counts]).T  # column 0 is the denominator
        if pooled:
            unpooled_counts, edges = counts.copy(), self.source.region.interior_edges
            left_units, right_units = edges["left"].to_numpy(), edges["right"].to_numpy()
            np.add.at(counts, left_units, unpooled_counts[right_units])
            np.add.at(counts, right_units, unpooled_counts[left_units])
        totals = counts[:, 0].astype(float)
        totals[totals == 0] = np.nan
        return np.asarray(counts.T[1:] / totals)


def find(source: NameSource, query: str) -> Matches:
    """Count the names that match a query.

    Parameters
    ----------
    source
        The names to search.
    query
        Patterns such as "-itz + -ow, -ingen". See `parse_query` for the syntax.

    Returns
    -------
    Matches
        Exact counts for each comma-separated group in each unit.

    Raises
    ------
    InputError
        If the query is invalid, or `source` cannot count it exactly.
    """
    groups = parse_query(query, source.transliterate)
    return Matches(source, groups, np.array([source.count_matches(group) for group in groups]))
