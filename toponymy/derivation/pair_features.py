"""Compute the classifier's inputs for each candidate pair of a source and a derived feature.

The names in `FEATURE_GROUPS` are stored in the XGBoost models. `NameOverlap` and `lexicon` define
some of the inputs, and `compute_pair_features` and its helpers define the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from toponymy.derivation import lexicon, pointer
from toponymy.derivation.candidates import find_candidate_pairs
from toponymy.derivation.generic_words import (
    ALL_GENERIC_WORDS,
    FEATURE_KINDS,
    GENERIC_WORDS_BY_KIND,
    PARTICLES,
    QUALIFIERS,
)
from toponymy.derivation.geometry import SpatialIndex
from toponymy.derivation.stems import ParsedName, is_specific_word, parse
from toponymy.geo.features.categories import CATEGORIES, GROUP_BY_CATEGORY
from toponymy.types import ProgressCallback

# The relation of the source's set of words to that of the derived name.
OVERLAP_TYPES = ["equal", "within", "contains", "intersects"]

# The classifier's inputs, in the groups by which the app explains a link.
FEATURE_GROUPS = {
    "Kinds of feature": ["source_kind", "derived_kind", "kind_step", "source_category",
                         "derived_category", "is_natural"],
    "Distance": ["distance_m", "distance_in_radii"],
    "Topology": ["topology"],
    "Dates": ["start_difference", "end_difference", "derived_start"],
    "Overlap of the names": ["overlap", "form", "shared", "beside", "qualified", "source_words"],
    "Rest of the name": ["words_before", "words_after", "name_before", "pointed"],
    "Stem as a surname or word": ["surname", "given_name", "famous", "word"],
    "Stem's origin": ["is_person", "is_saint", "is_people", "is_indigenous", "is_descriptive",
                      "is_transferred", "honours"],
    "Stem elsewhere": ["us_places", "us_counties", "abroad"],
    "Size and prominence": ["source_km", "derived_km", "source_population", "derived_population",
                            "size_ratio", "population_ratio", "borrowers"],
    "Custom of the region": ["lat", "lon"],
    "Rival sources": ["rivals", "rival_nature_m", "rival_town_m", "rival_area_m", "rival_nearer_m",
                      "rival_shared", "rival_kind"],
}  # fmt: skip
INPUT_COLUMNS = [column for columns in FEATURE_GROUPS.values() for column in columns]


class NameOverlap(NamedTuple):
    """A comparison of a source's name with a derived name that contains its stem.

    Attributes
    ----------
    overlap
        An index into `OVERLAP_TYPES`.
    shared
        The number of letters in the stem and in the source's generic words that are adjacent to it
        in the derived name.
    beside
        1 if an adjacent generic word is in the source's name ("Hudson River Park" from Hudson
        River), -1 if one suits neither feature's kind ("Hudson Lake Park"), otherwise 0.
    words_before, words_after
        The number of specific words before and after the stem in the derived name.
    qualified
        1 if a word of `QUALIFIERS` is adjacent to the stem ("North Bend" from Bend), otherwise 0.
    source_words
        The number of words in the source's stem.
    before
        The word before the stem, or "". It is looked up in the lexicon to give `name_before`.
    """

    overlap: int
    shared: int
    beside: int
    words_before: int
    words_after: int
    qualified: int
    source_words: int
    before: str


def compute_pair_features(
    features: gpd.GeoDataFrame, on_progress: ProgressCallback = lambda _fraction: None
) -> pd.DataFrame:
    """Find the candidate pairs among features, and compute the classifier's inputs for each.

    Parameters
    ----------
    features
        Has `name`, `category`, `start`, `end` (years), `population`, and geometries in degrees.
    on_progress
        Called with the fraction of the work completed, from 0 to 1.

    Returns
    -------
    DataFrame
        One row per pair: `source` and `derived` (row indices into `features`), the shared stem
        `key`, and `INPUT_COLUMNS` as float32, with NaN for missing values.
    """
    categories = features["category"].tolist()
    names = list(map(parse, features["name"].tolist(), categories, strict=True))
    spatial_index = SpatialIndex(features.geometry.to_numpy())
    on_progress(0.2)
    pairs = find_candidate_pairs(names, spatial_index)
    on_progress(0.6)
    pairs = pd.concat(
        [pairs, _compute_overlap_features(pairs, names), lexicon.look_up_stems(pairs["key"])],
        axis=1,
    )

    attributes = features[["start", "end", "population"]].astype(float).reset_index(drop=True)
    attributes["kind"] = [FEATURE_KINDS.index(name.kind) for name in names]
    attributes["category"] = pd.Index(CATEGORIES).get_indexer(features["category"])
    attributes["km"] = np.where(spatial_index.dimensions > 0, spatial_index.radii, np.nan)
    for side in ("source", "derived"):
        pairs[side + "_" + attributes.columns] = attributes.to_numpy()[pairs[side]]
    x, y, z = spatial_index.centers[pairs["derived"]].T
    # Whole degrees, so that the trees learn regions and not individual features.
    pairs["lat"], pairs["lon"] = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]) // 1
    pairs["kind_step"] = pairs["derived_kind"] - pairs["source_kind"]
    pairs["distance_in_radii"] = pairs["distance_m"] / 1000 / (1 + pairs["source_km"].fillna(0))
    for year_column in ("start", "end"):  # the paper's equations 1 and 2
        pairs[f"{year_column}_difference"] = (
            pairs[f"source_{year_column}"] - pairs[f"derived_{year_column}"]
        )
    pairs["size_ratio"] = (pairs["source_km"] + 0.01) / (pairs["derived_km"] + 0.01)
    pairs["population_ratio"] = (pairs["source_population"] + 1) / (pairs["derived_population"] + 1)
    # The number of features that may be derived from the same source.
    pairs["borrowers"] = pairs.groupby("source")["derived"].transform("size")
    # Whether the stem commemorates a person, a people or a place elsewhere.
    pairs["honours"] = pairs[["is_person", "is_people", "is_transferred"]].max(axis=1)
    on_progress(0.7)
    pairs["pointed"] = _compute_pointer_overlap(pairs, names, categories)
    on_progress(1)
    source_groups = pairs["source_category"].map(dict(enumerate(GROUP_BY_CATEGORY.values())))
    pairs["is_natural"] = source_groups.isin(["water", "land"])
    pairs = pairs.assign(**_compute_competitor_features(pairs, source_groups))
    return pairs[["source", "derived", "key", *INPUT_COLUMNS]].astype(
        dict.fromkeys(INPUT_COLUMNS, "float32")
    )


def _compute_overlap_features(pairs: pd.DataFrame, names: Sequence[ParsedName]) -> pd.DataFrame:
    """Return the fields of `NameOverlap` for each pair, and `name_before`."""
    columns = (
        pairs[column].tolist() for column in ("source", "derived", "start", "stop", "ending")
    )
    rows = [
        _compute_name_overlap(names[source], names[derived], *match)
        for source, derived, *match in zip(*columns, strict=True)
    ]
    table = pd.DataFrame(rows, columns=NameOverlap._fields)
    return table.assign(name_before=lexicon.look_up_stems(table["before"])["given_name"])


def _compute_name_overlap(
    source: ParsedName, derived: ParsedName, start: int, stop: int, suffix: str
) -> NameOverlap:
    """Compare two names, given that `derived.words[start:stop]` is the stem plus `suffix`."""
    source_words, derived_words = set(source.words), set(derived.words)
    if source_words == derived_words:
        overlap_type = "equal"
    elif source_words < derived_words:
        overlap_type = "within"
    elif source_words > derived_words:
        overlap_type = "contains"
    else:
        overlap_type = "intersects"

    word_before = derived.words[start - 1] if start else ""
    word_after = derived.words[stop] if stop < len(derived.words) else ""
    if word_before in PARTICLES and start > 1 and derived.words[start - 2] in ALL_GENERIC_WORDS:
        word_before = derived.words[start - 2]  # "County of", "Lac de"
    adjacent_generics = {word_before, word_after, suffix} & ALL_GENERIC_WORDS
    shared_generics = adjacent_generics & source_words
    if shared_generics:
        generic_agreement = 1
    elif (
        adjacent_generics - GENERIC_WORDS_BY_KIND[derived.kind] - GENERIC_WORDS_BY_KIND[source.kind]
    ):
        generic_agreement = -1
    else:
        generic_agreement = 0
    return NameOverlap(
        overlap=OVERLAP_TYPES.index(overlap_type),
        shared=sum(map(len, [*source.stem, *shared_generics])),
        beside=generic_agreement,
        words_before=sum(map(is_specific_word, derived.words[:start])),
        words_after=sum(map(is_specific_word, derived.words[stop:])),
        qualified=word_before in QUALIFIERS or word_after in QUALIFIERS,
        source_words=len(source.stem),
        before=word_before,
    )


def _compute_pointer_overlap(
    pairs: pd.DataFrame, names: Sequence[ParsedName], categories: Sequence[str]
) -> pd.Series:
    """Return the Jaccard index of the matched words and the span that the stem model predicts.

    The model runs only on ambiguous derived names; other pairs get NaN.
    """
    rows = [row for row in pairs["derived"].unique().tolist() if names[row].is_ambiguous]
    spans = pointer.borrowed([names[row] for row in rows], [categories[row] for row in rows])
    bounds = pd.DataFrame(
        [(span.start, span.stop) for span in spans],
        index=rows,
        columns=["start", "stop"],
        dtype=float,
    )
    start, stop = bounds.reindex(pairs["derived"]).to_numpy().T
    intersection = np.minimum(stop, pairs["stop"]) - np.maximum(start, pairs["start"])
    intersection = intersection.clip(lower=0)
    return intersection / (stop - start + pairs["stop"] - pairs["start"] - intersection)


def _compute_competitor_features(
    pairs: pd.DataFrame, source_groups: pd.Series
) -> dict[str, pd.Series]:
    """Compare each pair's source with the other candidate sources of the same derived feature."""
    derived, distances_m = pairs["derived"], pairs["distance_m"]

    def compute_nearest_competitor_m(is_eligible: pd.Series) -> pd.Series:
        return _compute_leave_one_out_min(distances_m.where(is_eligible), derived)

    derived_and_kind = derived * len(FEATURE_KINDS) + pairs["source_kind"]
    shared_lengths = pairs["shared"].astype(float)
    # Bladenboro Airport shares more letters with Bladenboro than Bladen County does, but a kind
    # that comes later in FEATURE_KINDS does not compete as its source.
    eligible_lengths = shared_lengths.where(pairs["kind_step"] >= 0)
    return {
        "rivals": derived.groupby(derived).transform("size") - 1,
        "rival_nature_m": compute_nearest_competitor_m(pairs["is_natural"]),
        "rival_town_m": compute_nearest_competitor_m(source_groups == "settlement"),
        "rival_area_m": compute_nearest_competitor_m(source_groups == "area"),
        # How much nearer the nearest other source of the same kind is.
        "rival_nearer_m": distances_m - _compute_leave_one_out_min(distances_m, derived_and_kind),
        # How many more letters the best other source shares.
        "rival_shared": -_compute_leave_one_out_min(-eligible_lengths, derived) - shared_lengths,
        "rival_kind": _compute_leave_one_out_min(pairs["source_kind"], derived),
    }


def _compute_leave_one_out_min(values: pd.Series, groups: pd.Series) -> pd.Series:
    """Return, for each value, the minimum of the other values in its group, or NaN if none."""
    is_min = values.groupby(groups).rank(method="first") == 1
    second_min = values.mask(is_min).groupby(groups).transform("min")
    return values.groupby(groups).transform("min").mask(is_min, second_min)
