"""Merge the rows that describe one feature: the segments of a line, and duplicates."""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from toponymy.geo.distance import KM_PER_DEGREE, compute_geometry_distances_km
from toponymy.geo.features.categories import CATEGORIES, CATEGORIES_BY_GROUP
from toponymy.geo.features.normalization import mark_dropped
from toponymy.io import limits
from toponymy.io.input_file import InputFile
from toponymy.types import BoolArray, FloatArray, GeometryArray, IntArray

LINEAR_CATEGORIES = ["river", "canal", "road", "trail", "railway"]

# Sources classify these inconsistently, so rows in the same group can be the same feature. Any
# other category is its own group.
_MERGE_GROUP_BY_CATEGORY = {
    **dict.fromkeys([*CATEGORIES_BY_GROUP["settlement"], "township"], "place"),
    **dict.fromkeys(CATEGORIES_BY_GROUP["facility"], "building"),
    "canal": "river",
    "trail": "road",
    "reservoir": "lake",
}
# Lines have gaps: a river is unnamed inside a lake, and a street inside a roundabout.
_MERGE_DISTANCE_KM_BY_GROUP = {"place": 6.0, "river": 2.0, "railway": 1.0, "building": 0.1}
_DEFAULT_MERGE_DISTANCE_KM = 0.25
_PAIR_BATCH_SIZE = 500_000
_KEY_OFFSET_DEGREES = 1000.0
# A merged feature takes the category with the lowest rank: a town precedes its municipality, and
# "other" is last.
_CATEGORY_RANK = {category: rank for rank, category in enumerate(CATEGORIES)} | {
    "township": CATEGORIES.index("neighbourhood") - 0.5
}


def merge_duplicate_features(file: InputFile, rows: pd.DataFrame) -> pd.DataFrame:
    """Merge each set of nearby rows with the same name and category group into its first row.

    Parameters
    ----------
    file
        The source of `rows`, which determines the size limits.
    rows
        From `read_normalized_rows`, with geometry in degrees.

    Returns
    -------
    DataFrame
        A copy of `rows` with the additional column `is_merged`. The first row of a set keeps its
        id and receives the merged geometry, category, years and population. The other rows have
        `is_merged` if they are segments, and `is_dropped` if they are duplicates.

    Raises
    ------
    InputError
        If the number of pairs to compare exceeds `NEIGHBOR_PAIR_LIMIT`.
    """
    rows = rows.assign(is_merged=False)
    retained_rows = rows[~rows["is_dropped"]]
    categories = retained_rows["category"]
    merge_groups = categories.map(_MERGE_GROUP_BY_CATEGORY).fillna(categories)
    keys = merge_groups + " " + retained_rows["name"].str.lower()
    is_candidate = keys.duplicated(keep=False)
    candidates = retained_rows[is_candidate]
    if candidates.empty:
        return rows
    max_distances_km = (
        merge_groups[is_candidate]
        .map(_MERGE_DISTANCE_KM_BY_GROUP)
        .fillna(_DEFAULT_MERGE_DISTANCE_KM)
        .to_numpy(float)
    )
    key_codes = keys[is_candidate].factorize()[0]
    pairs = _find_duplicate_pairs(file, candidates, key_codes, max_distances_km)
    graph = sparse.coo_array(
        (np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(len(candidates), len(candidates))
    )
    _, components = sparse.csgraph.connected_components(graph, directed=False)
    candidates = candidates.assign(component=components)
    return _merge_components(rows, candidates[candidates["component"].duplicated(keep=False)])


def _find_duplicate_pairs(
    file: InputFile, rows: pd.DataFrame, key_codes: IntArray, max_distances_km: FloatArray
) -> IntArray:
    """Return the indices of pairs of rows that belong to one feature, with shape (2, n)."""
    geometries = rows["geometry"].to_numpy()
    dimensions = shapely.get_dimensions(geometries)
    category_codes = rows["category"].factorize()[0]
    id_codes = rows["id"].factorize()[0]  # -1 for a missing id
    may_have_duplicates = rows["may_have_duplicates"].to_numpy()
    is_linear = rows["category"].isin(LINEAR_CATEGORIES).to_numpy()
    is_segment = (dimensions == 1) | (is_linear & (dimensions == 2))
    is_segment &= ~rows["has_complete_lines"].to_numpy()
    is_settlement = rows["category"].isin(CATEGORIES_BY_GROUP["settlement"]).to_numpy()

    def is_same_feature(i: IntArray, j: IntArray) -> BoolArray:
        has_same_category = category_codes[i] == category_codes[j]
        has_same_id = (id_codes[i] == id_codes[j]) & (id_codes[i] >= 0)
        # A point and a polygon are one feature if the point is a label inside the polygon.
        may_be_label = has_same_category | (is_settlement[i] & is_settlement[j])
        may_be_label &= np.abs(dimensions[i] - dimensions[j]) == 2
        may_have_gap = has_same_category & ((is_segment[i] & is_segment[j]) | has_same_id)
        may_have_gap |= may_have_duplicates[i] & may_have_duplicates[j]
        # A gazetteer may put a town and its municipality far apart; two hamlets must be close.
        allows_wide_gap = ~has_same_category | (dimensions[i] != dimensions[j]) | is_linear[i]
        max_gaps_km = np.where(
            allows_wide_gap,
            max_distances_km[i],
            np.minimum(max_distances_km[i], _DEFAULT_MERGE_DISTANCE_KM),
        )
        max_gaps_km = np.where(may_have_gap, max_gaps_km, 0)
        is_candidate = may_have_gap | may_be_label
        gaps_km, _ = compute_geometry_distances_km(
            geometries[i[is_candidate]], geometries[j[is_candidate]]
        )
        is_same = np.zeros(len(i), bool)
        is_same[is_candidate] = gaps_km <= max_gaps_km[is_candidate]
        return is_same

    # Pair each exact copy with its first occurrence. Rows that differ only in their ids are
    # distinct features, unless the source is known to have duplicates.
    signatures = pd.DataFrame(
        {
            "key": key_codes,
            "category": category_codes,
            "id": np.where(may_have_duplicates, -1, id_codes),
            "wkb": shapely.to_wkb(geometries),
        }
    )
    signature_codes = signatures.groupby(list(signatures), sort=False).ngroup().to_numpy()
    _, first_indices = np.unique(signature_codes, return_index=True)
    pairs = [np.stack([np.arange(len(rows)), first_indices[signature_codes]])]

    key_has_polygon = np.isin(key_codes, key_codes[dimensions == 2])
    has_shared_id = rows["id"].duplicated(keep=False).to_numpy() & (id_codes >= 0)
    is_mergeable = may_have_duplicates | is_segment | key_has_polygon | has_shared_id
    indices = first_indices[is_mergeable[first_indices]]
    # Without preparation, the intersection test of two long lines takes quadratic time.
    shapely.prepare(geometries[indices])
    for batch in _find_nearby_pairs(
        file, geometries[indices], key_codes[indices], max_distances_km[indices]
    ):
        nearby_pairs = indices[batch]
        pairs.append(nearby_pairs[:, is_same_feature(*nearby_pairs)])
    shapely.destroy_prepared(geometries[indices])
    return np.concatenate(pairs, axis=1)


def _find_nearby_pairs(
    file: InputFile, geometries: GeometryArray, key_codes: IntArray, max_distances_km: FloatArray
) -> list[IntArray]:
    """Return batches of index pairs with equal keys and bounds within `max_distances_km`."""
    west, south, east, north = shapely.bounds(geometries).T
    lat_margin = max_distances_km / KM_PER_DEGREE / 2
    max_abs_lat = np.maximum(np.abs(south), np.abs(north)).clip(max=89)
    lon_margin = lat_margin / np.cos(np.radians(max_abs_lat))
    # Each key is shifted to its own range of x, so that one spatial index serves all keys.
    x_offsets = key_codes * _KEY_OFFSET_DEGREES
    boxes = shapely.box(
        west - lon_margin + x_offsets,
        south - lat_margin,
        east + lon_margin + x_offsets,
        north + lat_margin,
    )
    tree = shapely.STRtree(boxes)
    max_rows_per_key = int(np.bincount(key_codes, minlength=1).max(initial=1))
    query_size = max(1, _PAIR_BATCH_SIZE // max_rows_per_key)
    batches, pair_count = [], 0
    for start in range(0, len(boxes), query_size):
        i, j = tree.query(boxes[start : start + query_size])
        i += start
        batches.append(np.stack([i, j])[:, i < j])
        pair_count += batches[-1].shape[1]
        file.check_limit(limits.NEIGHBOR_PAIR_LIMIT, pair_count)
    return batches


def _merge_components(rows: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Update `rows` in place, merging the `members` of each `component` into the first of them."""
    if members.empty:
        return rows
    ranks = members["category"].map(_CATEGORY_RANK)
    components = members.assign(rank=ranks).groupby("component", sort=False)
    is_first = ~members["component"].duplicated()
    first_index, other_members = members.index[is_first], members[~is_first]
    categories = members["category"].loc[components["rank"].idxmin()]
    geometries = members["geometry"].to_numpy()
    member_indices = components.indices
    merged_geometries = [
        _merge_geometries(
            geometries[member_indices[component]], is_linear=category in LINEAR_CATEGORIES
        )
        for component, category in zip(members["component"][is_first], categories, strict=True)
    ]
    rows.loc[first_index, "geometry"] = pd.Series(merged_geometries, first_index, dtype=object)
    rows.loc[first_index, "category"] = categories.array
    for column, aggregation in [("start", "min"), ("end", "max"), ("population", "max")]:
        rows.loc[first_index, column] = components[column].agg(aggregation).array

    is_copy = members.assign(wkb=shapely.to_wkb(geometries)).duplicated(["component", "wkb"])
    is_line = shapely.get_dimensions(other_members["geometry"].to_numpy()) == 1
    is_segment = is_line | other_members["category"].isin(LINEAR_CATEGORIES)
    is_duplicate = is_copy[~is_first] | ~is_segment
    messages = "it is the same feature as " + components["row"].transform("first")
    mark_dropped(rows, other_members.index[is_duplicate], messages)
    rows.loc[other_members.index[~is_duplicate], "is_merged"] = True
    return rows


def _merge_geometries(geometries: GeometryArray, *, is_linear: bool) -> shapely.Geometry:
    """Unite the geometries of the preferred dimension: lines if `is_linear`, else polygons."""
    dimensions = shapely.get_dimensions(geometries)
    preference = (1, 2, 0) if is_linear else (2, 0, 1)
    dimension = next(candidate for candidate in preference if candidate in dimensions)
    selected = geometries[dimensions == dimension]
    if dimension == 0 or len(selected) == 1:
        return selected[0]
    union = shapely.union_all(selected)
    return shapely.line_merge(union) if dimension == 1 else union
