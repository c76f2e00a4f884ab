"""Count patterns from an atlas's n-gram table, which stores no name.

The table has the number of distinct names in each unit that contain each n-gram of 3 to at most 8
symbols, where a name's start and end are symbols too. A query whose exact count does not follow
from the table is rejected. The table of a regional atlas covers every training name, and that of a
large atlas a sample of them.
"""

from typing import override

import numpy as np

from toponymy.errors import CheckpointError, InputError
from toponymy.geo.region import Region
from toponymy.io.limits import MAX_ROW_COUNT
from toponymy.names.alphabet import Alphabet
from toponymy.names.atlas import Atlas
from toponymy.names.ngrams import NGRAM_LENGTHS, NgramTable
from toponymy.patterns.query import Pattern, PatternGroup
from toponymy.patterns.source import MIN_AFFIX_COUNT, AffixCounts, NameSource
from toponymy.types import IntArray

_MIN_NGRAM_LENGTH = int(NGRAM_LENGTHS[0])
_LIST_SOURCE_HINT = "or count in a list of names, such as Towns"


class UncountablePatternError(InputError):
    """The n-gram table does not determine a pattern's count, although a list of names would."""


class CountedNames(NameSource):
    """The training names of an atlas. A name counts once in each unit where it occurs.

    Parameters
    ----------
    table, alphabet
        The n-gram counts, and the alphabet in which their keys are encoded.
    region, credit
        See `NameSource`.

    Raises
    ------
    CheckpointError
        If no list of names could produce the counts in `table`.
    """

    def __init__(self, table: NgramTable, alphabet: Alphabet, region: Region, credit: str) -> None:
        self._table = table
        self._alphabet = alphabet
        self._ngram_lengths = table.get_ngram_lengths()
        self._is_prefix = table.get_prefix_mask()
        self._is_suffix = table.get_suffix_mask()
        self._max_ngram_length = int(self._ngram_lengths[-1])
        # Every name has exactly one prefix n-gram of the minimum length.
        is_shortest_prefix = self._is_prefix & (self._ngram_lengths == _MIN_NGRAM_LENGTH)
        super().__init__(region, self._sum_rows(np.flatnonzero(is_shortest_prefix)), credit)
        self._validate_counts()
        self._unpruned_lengths = list(filter(self._is_unpruned, NGRAM_LENGTHS.tolist()))

    @classmethod
    def of(cls, atlas: Atlas) -> CountedNames:
        """Create a name source from an atlas.

        Parameters
        ----------
        atlas
            Supplies the n-gram table, alphabet, region and credit.

        Returns
        -------
        CountedNames
            A source that references the atlas's table without copying it.

        Raises
        ------
        InputError
            If the table is empty, as it can be for a very small country.
        """
        table, alphabet = atlas.checkpoint.get_ngram_counts()
        if len(table.keys) == 1:
            raise InputError(
                f"The atlas has no counts of names in {atlas.region.about.title}; choose another "
                f"region, {_LIST_SOURCE_HINT}."
            )
        return cls(table, alphabet, atlas.region, atlas.card.credit)

    @override
    def transliterate(self, text: str) -> str:
        return self._alphabet.transliterate(text)

    def count_matches(self, group: PatternGroup) -> IntArray:
        """Count the training names that match any pattern of a group.

        Parameters
        ----------
        group
            Patterns in the atlas's alphabet.

        Returns
        -------
        IntArray
            The exact count in each unit.

        Raises
        ------
        UncountablePatternError
            If a pattern is too short, too long or pruned, or one name could match two patterns.
        """
        patterns = group.minimal_patterns
        counts = {pattern: self._count_pattern(pattern) for pattern in patterns}
        for index, pattern in enumerate(patterns):
            for earlier_pattern in patterns[:index]:
                # If a name had two suffixes, or two prefixes, one would subsume the other.
                are_exclusive = pattern.position == earlier_pattern.position != "anywhere"
                if not are_exclusive and (counts[pattern] * counts[earlier_pattern]).any():
                    raise UncountablePatternError(
                        f"The atlas cannot tell how many names have both {earlier_pattern} and "
                        f"{pattern}; separate them with a comma, {_LIST_SOURCE_HINT}."
                    )
        return np.sum(list(counts.values()), axis=0)

    @override
    def find_places(self, group: PatternGroup) -> None:
        """Return None, because an atlas stores no individual names or coordinates."""

    @override
    def _count_affixes(self) -> AffixCounts:
        rows = np.flatnonzero(self._is_prefix ^ self._is_suffix)
        rows = rows[self._table.select_rows(rows).sum(axis=1) >= MIN_AFFIX_COUNT]
        ngrams = self._table.decode_rows(rows)
        patterns = [
            Pattern(self._alphabet.decode(codes), "start" if is_prefix else "end")
            for codes, is_prefix in zip(ngrams, self._is_prefix[rows], strict=True)
        ]
        return AffixCounts(patterns, self._table.select_rows(rows).astype(np.int32))

    def _validate_counts(self) -> None:
        """Reject counts that no list of names could produce, since the atlas may be untrusted."""
        counts, unit_indices, _ = self._table.csr_arrays
        name_count = self.totals.sum()
        affix_count = self._sum_rows(np.flatnonzero(self._is_prefix ^ self._is_suffix)).sum()
        max_counts = np.zeros(len(self.totals), counts.dtype)
        np.maximum.at(max_counts, unit_indices, counts)
        if not (
            0 < name_count <= MAX_ROW_COUNT
            and affix_count <= 2 * len(NGRAM_LENGTHS) * name_count
            and counts.min() >= 0
            and (max_counts <= self.totals).all()
            and self._table.is_compatible_with(self._alphabet)
        ):
            raise CheckpointError("This atlas's counts of names are damaged; train it again.")

    def _count_pattern(self, pattern: Pattern) -> IntArray:
        """Return the count of one pattern in each unit, or raise `UncountablePatternError`."""
        # Keep only the boundary, if any, to which the pattern is anchored.
        start = 0 if pattern.position == "start" else 1
        stop = None if pattern.position == "end" else -1
        codes = self._alphabet.encode([pattern.text])[0, start:stop]
        if len(codes) < _MIN_NGRAM_LENGTH:
            return self._count_short_pattern(pattern, codes)
        fits_table = len(codes) <= self._max_ngram_length
        if fits_table:
            rows = self._table.find_ngram_rows(codes, len(codes))
            if rows.all():
                return self._sum_rows(rows)
        for ngram_length in self._unpruned_lengths:
            if not self._table.find_ngram_rows(codes, ngram_length).all():
                return np.zeros_like(self.totals)  # a substring of the pattern occurs in no name
        if fits_table:
            raise UncountablePatternError(
                f"This atlas keeps no count of a pattern as long and rare as {pattern}; "
                f"shorten it, {_LIST_SOURCE_HINT}."
            )
        max_letters = self._max_ngram_length - (0 if pattern.position == "anywhere" else 1)
        text = pattern.text
        truncated_text = text[-max_letters:] if pattern.position == "end" else text[:max_letters]
        raise UncountablePatternError(
            f"The atlas counts up to {max_letters} letters, and {pattern} has {len(text)}; "
            f"try {Pattern(truncated_text, pattern.position)}, {_LIST_SOURCE_HINT}."
        )

    def _count_short_pattern(self, pattern: Pattern, codes: IntArray) -> IntArray:
        """Count a one-letter affix by summing the trigrams that extend it, which are disjoint."""
        if pattern.position == "anywhere":
            raise UncountablePatternError(
                f"Inside a name the atlas counts {_MIN_NGRAM_LENGTH} letters or more, and "
                f"{pattern} has {len(codes)}; lengthen it, {_LIST_SOURCE_HINT}."
            )
        rows = np.flatnonzero(self._ngram_lengths == _MIN_NGRAM_LENGTH)
        trigrams = self._table.decode_rows(rows)[:, -_MIN_NGRAM_LENGTH:]
        bigrams = trigrams[:, :2] if pattern.position == "start" else trigrams[:, 1:]
        return self._sum_rows(rows[(bigrams == codes).all(axis=1)])

    def _sum_rows(self, row_indices: IntArray) -> IntArray:
        """Sum the given rows of the n-gram table, giving one count per unit."""
        return np.asarray(self._table.select_rows(row_indices).astype(np.int64).sum(axis=0))

    def _is_unpruned(self, ngram_length: int) -> bool:
        """Test whether the table has all n-grams of `ngram_length`, including the rare ones.

        If so, each name is either a shorter n-gram, or has a prefix and a suffix of this length.
        """
        is_short_name = self._is_prefix & self._is_suffix & (self._ngram_lengths < ngram_length)
        has_length = self._ngram_lengths == ngram_length
        return all(
            self._sum_rows(np.flatnonzero(is_short_name | (is_affix & has_length))).sum()
            == self.totals.sum()
            for is_affix in (self._is_prefix, self._is_suffix)
        )
