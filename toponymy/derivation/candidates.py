"""Find the pairs of nearby features in which one name contains the other's stem."""

from collections.abc import Container, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads `spatial` only when it is used

from toponymy.derivation.generic_words import (
    COMPOUND_GENERIC_SUFFIXES,
    DERIVATIONAL_PREFIXES,
    DERIVATIONAL_SUFFIXES,
    FEATURE_KINDS,
    INFLECTIONAL_SUFFIXES,
)
from toponymy.derivation.geometry import SpatialIndex
from toponymy.derivation.stems import ParsedName, is_specific_word

_MAX_MATCH_WORDS = 6
_MIN_ROOT_LENGTH, _MAX_ROOT_LENGTH = 4, 30  # letters that remain after an affix is removed

_NEIGHBOR_COUNT = 5  # the nearest sources considered, per stem and distance tier
# The maximum distance from a source: a building or street, a town or hill, and any large feature.
_MAX_DISTANCE_KM_BY_TIER = np.array([5, 30, 70])
_LARGE_FEATURE_RADIUS_KM = 15
_STEM_SEPARATION_KM = 1e5  # along the k-d tree's fourth axis; exceeds any distance on Earth


class StemForm(IntEnum):
    """How a stem appears in a name."""

    DIRECT = 0
    INFLECTED = 1  # Bell's, Yorker
    COMPOUND = 2  # Thunersee, Rheinstrasse
    AFFIXED = 3  # Bladenboro, Oberwinterthur


_FORM_BY_SUFFIX = (
    dict.fromkeys(COMPOUND_GENERIC_SUFFIXES, StemForm.COMPOUND)
    | dict.fromkeys(DERIVATIONAL_SUFFIXES, StemForm.AFFIXED)
    | dict.fromkeys(INFLECTIONAL_SUFFIXES, StemForm.INFLECTED)
)


class StemMatch(NamedTuple):
    """An occurrence of a source's stem in a name.

    Attributes
    ----------
    key
        The stem, without spaces.
    start, stop
        The range of the name's words that contains it.
    form
        Whether and how the stem is affixed.
    ending
        The suffix that follows the stem within its last word, or "".
    """

    key: str
    start: int
    stop: int
    form: StemForm
    ending: str


def iter_stem_matches(name: ParsedName, stem_keys: Container[str]) -> Iterator[StemMatch]:
    """Find the stems that a name contains, ignoring spaces: "Nezperce" matches "Nez Perce".

    A generic word or a direction matches only if it is the name's whole stem: "Rock County" may be
    derived from "Rock River", but "Table Rock Dam" may not.

    Parameters
    ----------
    name
        The possibly derived name.
    stem_keys
        The stems of all sources, from `ParsedName.get_stem_keys`.

    Yields
    ------
    StemMatch
        The first occurrence of each stem.
    """
    seen_keys = set()
    for start in range(len(name.words)):
        preceding_words = ""
        for stop, word in enumerate(name.words[start : start + _MAX_MATCH_WORDS], start + 1):
            for root, form, suffix in _find_word_roots(word):
                key = preceding_words + root
                if (
                    key in stem_keys
                    and key not in seen_keys
                    and (is_specific_word(key) or name.stem == (key,))
                ):
                    seen_keys.add(key)
                    yield StemMatch(key, start, stop, form, suffix)
            preceding_words += word


def find_candidate_pairs(names: Sequence[ParsedName], spatial_index: SpatialIndex) -> pd.DataFrame:
    """Pair each feature with the nearby features whose stems its name contains.

    Each k-d tree holds all stems, separated along a fourth axis, and each match queries it for
    `_NEIGHBOR_COUNT` neighbors. So a thousand Main Streets cost no more than a thousand different
    names.

    Parameters
    ----------
    names
        The name of each feature.
    spatial_index
        The geometries of the same features, in the same order.

    Returns
    -------
    DataFrame
        One row per pair, sorted by `derived` and `source` (indices into `names`), with the fields
        of `StemMatch`, `distance_m`, and `topology` (an index into `TOPOLOGICAL_RELATIONS`).
    """
    source_stems = pd.DataFrame(
        [(row, key) for row, name in enumerate(names) for key in name.get_stem_keys()],
        columns=["source", "key"],
    ).astype({"source": int})
    stem_ids = {key: stem_id for stem_id, key in enumerate(sorted(set(source_stems["key"])))}
    matches = pd.DataFrame(
        [
            (row, *match)
            for row, name in enumerate(names)
            for match in iter_stem_matches(name, stem_ids)
        ],
        columns=["derived", *StemMatch._fields],
    ).astype(dict.fromkeys(["derived", "start", "stop", "form"], int))

    def build_tree_points(table: pd.DataFrame, column: str) -> np.ndarray:
        stem_coordinates = _STEM_SEPARATION_KM * table["key"].map(stem_ids).to_numpy(float)
        return np.c_[spatial_index.centers[table[column]], stem_coordinates]

    is_landmark = np.array(
        [FEATURE_KINDS.index(name.kind) <= FEATURE_KINDS.index("park") for name in names]
    )
    tiers = np.where(spatial_index.radii > _LARGE_FEATURE_RADIUS_KM, 2, is_landmark).astype(int)
    # Two features of one kind and one name are namesakes or duplicates, and are not paired.
    name_ids = pd.Series([f"{name.kind} {''.join(name.words)}" for name in names]).factorize()[0]
    query_points = build_tree_points(matches, "derived")
    pair_tables = [matches[:0].assign(source=0)]  # sets the columns if there are no sources
    for _, sources in source_stems.groupby(tiers[source_stems["source"]]):
        tree = scipy.spatial.KDTree(build_tree_points(sources, "source"))
        distances_km, neighbors = tree.query(
            query_points, _NEIGHBOR_COUNT, distance_upper_bound=_STEM_SEPARATION_KM / 2
        )
        rows, ranks = np.nonzero(np.isfinite(distances_km))
        source = sources["source"].to_numpy()[neighbors[rows, ranks]]
        derived = matches["derived"].to_numpy()[rows]
        min_distances_km = (
            distances_km[rows, ranks] - spatial_index.radii[source] - spatial_index.radii[derived]
        )
        is_candidate = (name_ids[source] != name_ids[derived]) & (
            min_distances_km <= _MAX_DISTANCE_KM_BY_TIER[tiers[source]]
        )
        pair_tables.append(matches.iloc[rows[is_candidate]].assign(source=source[is_candidate]))

    pairs = pd.concat(pair_tables).sort_values(["derived", "source", "form", "key"])
    pairs = pairs.drop_duplicates(["derived", "source"])
    source = pairs["source"].to_numpy()
    pairs["distance_m"], pairs["topology"] = spatial_index.measure_pairs(
        source, pairs["derived"].to_numpy()
    )
    max_distances_m = 1000 * _MAX_DISTANCE_KM_BY_TIER[tiers[source]]
    return pairs[pairs["distance_m"] <= max_distances_m].reset_index(drop=True)


@lru_cache(2**12)
def _find_word_roots(word: str) -> list[tuple[str, StemForm, str]]:
    """Return (root, form, suffix) for the word itself, and for each affix that it may have."""
    root_lengths = range(_MIN_ROOT_LENGTH, min(len(word), _MAX_ROOT_LENGTH))
    suffixed_roots = [
        (word[:length], word[length:])
        for length in root_lengths
        if word[length:] in _FORM_BY_SUFFIX
    ]
    unprefixed_roots = [
        word.removeprefix(prefix) for prefix in DERIVATIONAL_PREFIXES if word.startswith(prefix)
    ]
    return [
        (word, StemForm.DIRECT, ""),
        *((root, _FORM_BY_SUFFIX[suffix], suffix) for root, suffix in suffixed_roots),
        *(
            (root, StemForm.AFFIXED, "")
            for root in unprefixed_roots
            if len(root) >= _MIN_ROOT_LENGTH
        ),
    ]
