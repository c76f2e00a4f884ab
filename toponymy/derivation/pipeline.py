"""Infer links from features: score the candidate pairs, select a forest and describe it."""

from numbers import Real

import geopandas as gpd
import numpy as np
import pandas as pd
import scipy
import shapely

from toponymy.derivation import classifier
from toponymy.derivation.geometry import TOPOLOGICAL_RELATIONS
from toponymy.derivation.pair_features import INPUT_COLUMNS, compute_pair_features
from toponymy.derivation.stems import find_surface_form
from toponymy.errors import InputError
from toponymy.geo.planar_transform import fit_planar_transform, is_flat_map
from toponymy.types import StageProgressCallback

PUBLIC_LINK_COLUMNS = ["source_id", "derived_id", "probability", "evidence"]

# The relations for which `describe_relation` does not simply append "it".
_RELATION_PHRASES = {
    "disjoint": "does not meet it",
    "equals": "coincides with it",
    "within": "lies within it",
}


def infer(
    features: gpd.GeoDataFrame,
    *,
    min_probability: float = 0.5,
    report: StageProgressCallback | None = None,
) -> pd.DataFrame:
    """Infer which features are named after which.

    Parameters
    ----------
    features
        Normalized features, as `read_features` returns them: in degrees, or on a flat map.
    min_probability
        The minimum probability of a link, from 0 to 1.
    report
        Called with the name of the stage and the fraction completed, from 0 to 1.

    Returns
    -------
    DataFrame
        One row per link, most probable first: `PUBLIC_LINK_COLUMNS`, `stem`, `relation` and
        `INPUT_COLUMNS`. The links of a flat map also have `distance`, in map units; their
        `distance_m` is only a classifier input, at the scale of `fit_planar_transform`.

    Raises
    ------
    InputError
        If `min_probability` is not a number between 0 and 1.
    """
    if not (isinstance(min_probability, Real) and 0 <= min_probability <= 1):
        raise InputError(f"min_probability must be between 0 and 1, got {min_probability!r}.")

    def report_progress(fraction: float) -> None:
        if report:
            report("Finding links", fraction)

    report_progress(0)
    transform = (
        fit_planar_transform(features.geometry.to_numpy()) if is_flat_map(features) else None
    )
    if transform:
        geometries = shapely.transform(features.geometry.to_numpy(), transform.to_degrees)
        features = features.set_geometry(gpd.GeoSeries(geometries, features.index, crs=4326))
    pairs = compute_pair_features(features, lambda fraction: report_progress(0.7 * fraction))
    pairs["probability"] = classifier.predict_link_probabilities(
        pairs, classifier.load_classifier()
    )
    links = select_links(pairs[pairs["probability"] >= min_probability])
    report_progress(0.9)

    for side in ("source", "derived"):
        links[f"{side}_id"] = features["id"].array[links[side].to_numpy()]
    source_names = features["name"].iloc[links["source"]].tolist()
    links["stem"] = pd.array(
        list(map(find_surface_form, source_names, links["key"].tolist(), strict=True)), "str"
    )
    links["relation"] = pd.array(
        np.take(TOPOLOGICAL_RELATIONS, links["topology"].astype(int)), "str"
    )
    columns = [*PUBLIC_LINK_COLUMNS, "stem", "relation", *INPUT_COLUMNS]
    distance_texts = list(map(format_distance, links["distance_m"].tolist()))
    if transform:
        map_units = links["distance_m"].astype(float) / 1000 * transform.map_units_per_km
        links["distance"] = map_units.map("{:.4g}".format).astype(float)
        distance_texts = list(map(format_map_distance, links["distance"].tolist()))
        columns.append("distance")
    stems, relations, year_differences = (
        links[column].tolist() for column in ("stem", "relation", "start_difference")
    )
    sentences = map(
        format_evidence, stems, relations, distance_texts, year_differences, strict=True
    )
    links["evidence"] = pd.array(list(sentences), "str")
    report_progress(1)
    return links[columns]


def select_links(pairs: pd.DataFrame) -> pd.DataFrame:
    """Greedily select pairs so that each feature has at most one source and there is no cycle.

    No link depends on a less probable one, so raising the threshold only removes links.

    Parameters
    ----------
    pairs
        Has `source`, `derived`, `probability` and `distance_m`, which breaks ties.

    Returns
    -------
    DataFrame
        The selected rows, most probable first, with a new index.
    """
    ranked_pairs = pairs.sort_values(["probability", "distance_m"], ascending=[False, True])
    source_indices, derived_indices = (
        ranked_pairs["source"].tolist(),
        ranked_pairs["derived"].tolist(),
    )
    trees = scipy.cluster.hierarchy.DisjointSet({*source_indices, *derived_indices})
    features_with_source, selected_rows = set(), []
    for row, (source, derived) in enumerate(zip(source_indices, derived_indices, strict=True)):
        # A feature without a source is a root, so a link from within its tree would be a cycle.
        if derived not in features_with_source and trees.merge(source, derived):
            features_with_source.add(derived)
            selected_rows.append(row)
    return ranked_pairs.iloc[selected_rows].reset_index(drop=True)


def format_distance(distance_m: float) -> str:
    """Format a distance on the Earth.

    Parameters
    ----------
    distance_m
        A non-negative distance in meters.

    Returns
    -------
    str
        Whole meters below 1 km ("340 m"), and otherwise kilometers ("2.5 km").
    """
    return f"{distance_m:.0f} m" if distance_m < 999.5 else f"{distance_m / 1000:.1f} km"


def format_map_distance(map_units: float) -> str:
    """Format a distance on a flat map.

    Parameters
    ----------
    map_units
        A non-negative distance in the map's own units.

    Returns
    -------
    str
        Three significant digits below 1,000 ("12.5 map units"), and otherwise a whole number.
    """
    number = f"{map_units:,.0f}" if map_units >= 1000 else f"{map_units:.3g}"
    return "1 map unit" if number == "1" else f"{number} map units"


def describe_relation(relation: str) -> str:
    """Express a topological relation as a predicate whose subject is the source.

    Parameters
    ----------
    relation
        One of `TOPOLOGICAL_RELATIONS`.

    Returns
    -------
    str
        A phrase such as "contains it", in which "it" is the derived feature.
    """
    return _RELATION_PHRASES.get(relation, f"{relation} it")


def format_evidence(stem: str, relation: str, distance_text: str, year_difference: float) -> str:
    """Summarize the evidence for a link in one sentence.

    Parameters
    ----------
    stem
        The shared stem, as the source's name spells it.
    relation
        One of `TOPOLOGICAL_RELATIONS`.
    distance_text
        The formatted distance, which is used only if `relation` is "disjoint".
    year_difference
        The source's start year minus the derived feature's. It is omitted if 0 or NaN.

    Returns
    -------
    str
        For example, "Shares “Zürich”; the source is 8.9 km away and is 730 years older."
    """
    location = f"is {distance_text} away" if relation == "disjoint" else describe_relation(relation)
    sentence = f"Shares “{stem}”; the source {location}"
    year_count = abs(year_difference)
    if year_count > 0:
        unit = "year" if year_count == 1 else "years"
        comparison = "older" if year_difference < 0 else "younger"
        sentence += f" and is {year_count:.0f} {unit} {comparison}"
    return f"{sentence}."
