"""The frequencies of each unit's commonest beginnings, endings and non-ASCII letters.

The LSTM is trained on a sample, and smooths over neighboring units. These frequencies are counted
in each unit, and its samples are reweighted to match them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from toponymy.types import FloatArray, IntArray

AFFIX_LENGTH = 3
_FEATURES_PER_KIND = (12, 12, 6)  # in the order of `extract_features`
_MIN_FREQUENCY = 0.01
_MIN_COUNT = 3
_MAX_LEVEL = 100
_MIN_SUBSTITUTION_FREQUENCY = 0.015
_RAKING_ITERATIONS = 4
_MAX_TARGET_FREQUENCY = 0.9  # leaves finite odds


@dataclass(frozen=True, eq=False)
class LocalFeatures:
    """A table of features and their frequencies, with one row per unit.

    Attributes
    ----------
    vocabulary
        The distinct features, as strings. The first is empty, and pads the rows.
    feature_indices
        Indices into `vocabulary`, shaped (units, features).
    levels
        For each of those, the square root of the share of the unit's names that have the feature,
        as a percentage in uint8.
    """

    vocabulary: np.ndarray
    feature_indices: IntArray
    levels: IntArray

    @classmethod
    def from_names(cls, names_by_unit: Iterable[Collection[str]]) -> LocalFeatures:
        """Count the features of each unit, and keep the most frequent of each kind.

        Parameters
        ----------
        names_by_unit
            The distinct names of each unit, as written.

        Returns
        -------
        LocalFeatures
            One row per element of `names_by_unit`.
        """
        index_by_feature, rows = {"": 0}, []
        for names in names_by_unit:
            row = np.zeros((sum(_FEATURES_PER_KIND), 2), np.uint32)
            entries = [
                (
                    index_by_feature.setdefault(feature, len(index_by_feature)),
                    round(_MAX_LEVEL * (count / len(names)) ** 0.5),
                )
                for features, limit in zip(extract_features(names), _FEATURES_PER_KIND, strict=True)
                for feature, count in Counter(features).most_common(limit)
                if count >= max(_MIN_COUNT, _MIN_FREQUENCY * len(names))
            ]
            row[: len(entries)] = np.reshape(entries, (-1, 2))
            rows.append(row)
        table = np.stack(rows)
        return cls(
            np.array(list(index_by_feature)),
            table[..., 0].astype(np.min_scalar_type(len(index_by_feature))),
            table[..., 1].astype(np.uint8),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> LocalFeatures:
        """Invert `to_arrays`, without validation.

        Parameters
        ----------
        arrays
            May have other keys too.

        Returns
        -------
        LocalFeatures
            The table.
        """
        return cls(arrays["features"], arrays["feature_indices"], arrays["feature_levels"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the attributes under the keys that they are stored with."""
        return {
            "features": self.vocabulary,
            "feature_indices": self.feature_indices,
            "feature_levels": self.levels,
        }

    def is_valid(self, unit_count: int) -> bool:
        """Check the types, shapes and ranges of the arrays.

        Parameters
        ----------
        unit_count
            The expected number of rows.

        Returns
        -------
        bool
            True if the table is consistent.
        """
        return bool(
            self.vocabulary.dtype.kind == "U"
            and self.vocabulary.ndim == 1
            and self.feature_indices.dtype.kind == self.levels.dtype.kind == "u"
            and self.feature_indices.shape == (unit_count, sum(_FEATURES_PER_KIND))
            and self.feature_indices.max() < len(self.vocabulary)
            and self.levels.shape == self.feature_indices.shape
            and self.levels.max() <= _MAX_LEVEL
        )

    def select_units(self, unit_indices: IntArray) -> LocalFeatures:
        """Select rows.

        Parameters
        ----------
        unit_indices
            The rows to keep, in this order.

        Returns
        -------
        LocalFeatures
            A table that shares this vocabulary.
        """
        return replace(
            self,
            feature_indices=self.feature_indices[unit_indices],
            levels=self.levels[unit_indices],
        )

    def compute_frequencies(self, unit_indices: IntArray) -> dict[str, float]:
        """Compute the mean frequency of each feature over some units.

        Parameters
        ----------
        unit_indices
            A unit may be repeated, to give it more weight.

        Returns
        -------
        dict of str to float
            Lower bounds, because a feature counts as 0 in a unit that does not list it.
        """
        shares: FloatArray = (self.levels[unit_indices].ravel() / _MAX_LEVEL) ** 2
        sums = np.bincount(self.feature_indices[unit_indices].ravel(), shares)
        return {str(self.vocabulary[i]): sums[i] / len(unit_indices) for i in np.flatnonzero(sums)}


def compute_raking_weights(names: Sequence[str], frequencies: Mapping[str, float]) -> FloatArray:
    """Weight samples by iterative proportional fitting, so that no feature is underrepresented.

    Parameters
    ----------
    names
        Samples of equal weight.
    frequencies
        The minimum weighted share of the names that have each feature. A feature that no name has
        is ignored.

    Returns
    -------
    FloatArray
        Each name's weight, at least 1.
    """
    rows_by_feature = defaultdict(list)
    for row, name in enumerate(names):
        for feature in chain.from_iterable(extract_features([name])):
            if feature in frequencies:
                rows_by_feature[feature].append(row)
    weights = np.ones(len(names))
    for _ in range(_RAKING_ITERATIONS):
        for feature, rows in rows_by_feature.items():
            target = min(frequencies[feature], _MAX_TARGET_FREQUENCY)
            share = weights[rows].sum() / weights.sum()
            if share < target:
                weights[rows] *= target / (1 - target) * (1 - share) / share
    return weights


def find_missing_affixes(
    names: Sequence[str], frequencies: Mapping[str, float], name_count: int
) -> list[str]:
    """Find the frequent beginnings and endings that too few samples have for weighting to suffice.

    Parameters
    ----------
    names
        The samples.
    frequencies
        The target frequency of each feature.
    name_count
        The number of names that will be drawn from the samples, without replacement.

    Returns
    -------
    list of str
        Features such as "^lla" and "itz$", each repeated by the number of samples that it lacks.
    """
    counts = Counter(chain.from_iterable(extract_features(names)))
    return [
        feature
        for feature, frequency in frequencies.items()
        if frequency >= _MIN_SUBSTITUTION_FREQUENCY and len(feature.strip("^$")) == AFFIX_LENGTH
        for _ in range(math.ceil(frequency * name_count) - counts[feature])
    ]


def replace_affix(name: str, affix: str) -> str:
    """Overwrite the beginning or the ending of a name.

    Parameters
    ----------
    name
        Longer than `AFFIX_LENGTH`.
    affix
        An element of the result of `find_missing_affixes`.

    Returns
    -------
    str
        A name of the same length.
    """
    letters = affix.strip("^$")
    return letters + name[AFFIX_LENGTH:] if affix[0] == "^" else name[:-AFFIX_LENGTH] + letters


def extract_features(names: Iterable[str]) -> tuple[list[str], list[str], list[str]]:
    """List the features of names, in lowercase.

    Parameters
    ----------
    names
        Names in any case.

    Returns
    -------
    beginnings, endings, letters : list of str
        Such as "^lla", "itz$" and "ß". Each has one entry for every name with that feature.
    """
    lowercase_names = [name.lower() for name in names]
    return (
        ["^" + name[:AFFIX_LENGTH] for name in lowercase_names],
        [name[-AFFIX_LENGTH:] + "$" for name in lowercase_names],
        [
            character
            for name in lowercase_names
            if not name.isascii()
            for character in dict.fromkeys(name)
            if not character.isascii() and character.isalpha()
        ],
    )
