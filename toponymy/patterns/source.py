"""`NameSource`, the interface to a collection of real names in which patterns are counted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from scipy import sparse

from toponymy.geo.region import Region
from toponymy.patterns.query import Pattern, PatternGroup
from toponymy.types import FloatArray, IntArray

AFFIX_LENGTHS = range(2, 8)  # with one boundary symbol, these are an atlas's n-gram lengths
MIN_AFFIX_COUNT = 5  # a rarer prefix or suffix is not tested for significance
_WORD_SEPARATORS = " -'."


@dataclass(frozen=True, eq=False)
class AffixCounts:
    """Prefixes and suffixes, with their numbers of matching names shaped (patterns, units)."""

    patterns: list[Pattern]
    counts: sparse.csr_array


class NameSource(ABC):
    """Real names, counted in the units of a region.

    Attributes
    ----------
    region
        The units in which names are counted.
    totals
        The number of names in each unit.
    credit
        The attribution for the names.
    """

    def __init__(self, region: Region, unit_totals: IntArray, credit: str) -> None:
        self.region = region
        self.totals = unit_totals
        self.credit = credit

    @abstractmethod
    def transliterate(self, text: str) -> str:
        """Convert the text of a pattern to the alphabet of these names.

        Parameters
        ----------
        text
            A case-folded part of a name.

        Returns
        -------
        str
            The text with any unsupported letters replaced.
        """

    @abstractmethod
    def count_matches(self, group: PatternGroup) -> IntArray:
        """Count the names that match any pattern of a group.

        Parameters
        ----------
        group
            Transliterated patterns.

        Returns
        -------
        IntArray
            The exact count in each unit.

        Raises
        ------
        InputError
            If this source cannot count the group exactly.
        """

    @abstractmethod
    def find_places(self, group: PatternGroup) -> pd.DataFrame | None:
        """List the places that match any pattern of a group.

        Parameters
        ----------
        group
            Transliterated patterns.

        Returns
        -------
        DataFrame or None
            `name`, `lat`, `lon` and `unit`, or None if this source stores no individual places.
        """

    def find_affixes(self) -> AffixCounts:
        """Count the candidate affixes for `typical`, without caching them.

        Returns
        -------
        AffixCounts
            The frequent affixes that lie within one word. "La -" qualifies, but "La V-" does not.
        """
        affixes = self._count_affixes()
        rows = [row for row, pattern in enumerate(affixes.patterns) if _is_single_word(pattern)]
        return AffixCounts([affixes.patterns[row] for row in rows], affixes.counts[rows])

    @cached_property
    def affixes(self) -> AffixCounts:
        """The cached result of `find_affixes`."""
        return self.find_affixes()

    @cached_property
    def representative_points(self) -> FloatArray:
        """The longitude and latitude of a point inside each unit, shaped (units, 2)."""
        return self.region.units.representative_point().get_coordinates().to_numpy()

    @abstractmethod
    def _count_affixes(self) -> AffixCounts:
        """Count each affix of `AFFIX_LENGTHS` that at least `MIN_AFFIX_COUNT` names have."""


def _is_single_word(pattern: Pattern) -> bool:
    """Test that an affix has two or more letters, and a separator only next to the name's stem."""
    # Oriented so that the character adjacent to the stem comes first.
    text = pattern.text if pattern.position == "end" else pattern.text[::-1]
    return len(text.strip(_WORD_SEPARATORS)) > 1 and set(text[1:]).isdisjoint(_WORD_SEPARATORS)
