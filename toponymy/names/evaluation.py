"""Credible regions, evaluation metrics for posteriors, and the prior-only baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np
import pandas as pd

from toponymy.geo.distance import EARTH_RADIUS_KM, compute_haversine_km, compute_unit_vectors
from toponymy.geo.region import Region
from toponymy.names.base_checkpoint import BaseCheckpoint, Card
from toponymy.types import BoolArray, FloatArray, IntArray

MIN_RECOMMENDED_NAMES = 2000
MIN_USEFUL_BITS_GAINED = 0.15
_MAX_CANDIDATE_UNITS = 256  # for the point estimate on a global region
_TRIAL_LIFT_THRESHOLDS = (4, 1)
_SPLIT_LABELS = {"held_out": "Held-out names", "dev": "Dev names"}


@dataclass(frozen=True)
class PosteriorScorer:
    """Computes per-name metrics for posteriors over one set of units.

    Attributes
    ----------
    prior
        P(unit), shaped (units,).
    unit_centers
        Projected coordinates in km, shaped (units, 2).
    unit_areas_km2
        Shape (units,).
    """

    prior: FloatArray
    unit_centers: FloatArray
    unit_areas_km2: FloatArray

    def score_names(self, posterior: FloatArray, true_places: pd.DataFrame) -> pd.DataFrame:
        """Compare each posterior with the true location of its name.

        Parameters
        ----------
        posterior
            P(unit | name), shaped (names, units).
        true_places
            One row per name, with `unit`, and `x` and `y` in km.

        Returns
        -------
        DataFrame
            `bits`, the log2 ratio of posterior to prior at the true unit; `km`, the error of the
            point estimate, which is a unit center; and whether the true unit is in the 80%
            credible region of minimum unit count, `covered_by_count`, or area, `covered_by_area`.
        """
        true_units = true_places["unit"]
        true_entries = np.arange(len(true_places)), true_units
        region_by_count = compute_credible_region(posterior, 0.8)
        region_by_area = compute_credible_region(posterior, 0.8, self.unit_areas_km2)
        return pd.DataFrame(
            {
                "bits": np.log2(posterior[true_entries] / self.prior[true_units]),
                "km": self._compute_errors_km(self._predict_units(posterior), true_places),
                "covered_by_count": region_by_count[true_entries],
                "covered_by_area": region_by_area[true_entries],
            }
        )

    def compute_baseline_errors_km(self, true_places: pd.DataFrame) -> FloatArray:
        """Compute the errors of the baseline that predicts one point from the prior alone.

        Parameters
        ----------
        true_places
            See `score_names`.

        Returns
        -------
        FloatArray
            Shape (places,).
        """
        return self._compute_errors_km(np.array([self._predict_baseline_unit()]), true_places)

    def _predict_units(self, posterior: FloatArray) -> IntArray:
        """Return the unit with the minimum expected distance under each row of `posterior`."""
        # As complex numbers, pairwise distances need no (units, units, 2) intermediate array.
        centers = self.unit_centers @ [1, 1j]
        return np.asarray((posterior @ np.abs(centers[:, None] - centers)).argmin(axis=1))

    def _predict_baseline_unit(self) -> int:
        centers = self.unit_centers
        return int(np.argmin([self.prior @ np.linalg.norm(centers - xy, axis=1) for xy in centers]))

    def _compute_errors_km(self, unit_indices: IntArray, true_places: pd.DataFrame) -> FloatArray:
        offsets = self.unit_centers[unit_indices] - true_places[["x", "y"]].to_numpy()
        return np.asarray(np.linalg.norm(offsets, axis=1))


@dataclass(frozen=True)
class GlobalPosteriorScorer(PosteriorScorer):
    """A scorer for a global region, which uses great-circle distances and adds `right_country`.

    The point estimate minimizes the expected square root of the distance over the most probable
    units. The expected distance itself would select a point between the modes on two continents.

    Attributes
    ----------
    region
        Supplies the projection and each unit's country.
    """

    region: Region

    @override
    def score_names(self, posterior: FloatArray, true_places: pd.DataFrame) -> pd.DataFrame:
        unit_countries, _ = pd.factorize(self.region.units["country"])
        predicted_countries = [np.bincount(unit_countries, row).argmax() for row in posterior]
        is_right_country = unit_countries[true_places["unit"]] == predicted_countries
        return super().score_names(posterior, true_places).assign(right_country=is_right_country)

    @override
    def _predict_units(self, posterior: FloatArray) -> IntArray:
        top_units = find_top_columns(posterior, _MAX_CANDIDATE_UNITS)
        return np.array(
            [
                units[(self._compute_losses(units, units) @ probability[units]).argmin()]
                for probability, units in zip(posterior, top_units, strict=True)
            ]
        )

    @override
    def _predict_baseline_unit(self) -> int:
        all_units = np.arange(len(self.prior))
        candidates = all_units[:: 1 + len(all_units) // _MAX_CANDIDATE_UNITS]
        return int(candidates[(self._compute_losses(candidates, all_units) @ self.prior).argmin()])

    @override
    def _compute_errors_km(self, unit_indices: IntArray, true_places: pd.DataFrame) -> FloatArray:
        unproject_points = self.region.unproject_points
        return compute_haversine_km(
            *unproject_points(self.unit_centers[unit_indices]),
            *unproject_points(true_places[["x", "y"]].to_numpy()),
        )

    def _compute_losses(self, row_units: IntArray, column_units: IntArray) -> FloatArray:
        """Return the square root of the great-circle distance between each pair of units."""
        cosines = self._unit_vectors[row_units] @ self._unit_vectors[column_units].T
        return np.asarray(np.sqrt(EARTH_RADIUS_KM * np.arccos(cosines.clip(-1, 1))))

    @cached_property
    def _unit_vectors(self) -> FloatArray:
        lat, lon = self.region.unproject_points(self.unit_centers)
        return compute_unit_vectors(lon, lat).T


def create_scorer(region: Region, prior: FloatArray, unit_centers: FloatArray) -> PosteriorScorer:
    """Create the scorer that suits the size of a region.

    Parameters
    ----------
    region
        Supplies the units.
    prior, unit_centers
        See `PosteriorScorer`.

    Returns
    -------
    PosteriorScorer
        A `GlobalPosteriorScorer` if the region is global.
    """
    if region.about.is_global:
        return GlobalPosteriorScorer(prior, unit_centers, region.unit_areas_km2, region)
    return PosteriorScorer(prior, unit_centers, region.unit_areas_km2)


def find_top_columns(values: FloatArray, count: int) -> IntArray:
    """Find the largest values of each row, without sorting the others.

    Parameters
    ----------
    values
        A two-dimensional array.
    count
        The maximum number of columns per row.

    Returns
    -------
    IntArray
        Column indices shaped (rows, min(count, columns)), in order of decreasing value.
    """
    if count == 1:
        return np.asarray(values.argmax(axis=1, keepdims=True))
    columns = np.argpartition(-values, min(count, values.shape[1]) - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1)
    return np.take_along_axis(columns, order, axis=1)


def compute_credible_region(
    probability: FloatArray, mass: float, area: FloatArray | float = 1.0
) -> BoolArray:
    """Select units in order of decreasing probability density until they contain `mass`.

    Parameters
    ----------
    probability
        Distributions over units, which sum to one along the last axis.
    mass
        The probability to cover, between 0 and 1.
    area
        Each unit's area. With the default, the region has the minimum number of units.

    Returns
    -------
    BoolArray
        A mask with the shape of `probability`.
    """
    areas = np.broadcast_to(area, probability.shape[-1:])
    mask = np.zeros(probability.shape, dtype=bool)
    rows, mask_rows = probability.reshape(-1, len(areas)), mask.reshape(-1, len(areas))
    inverse_area_fractions = (areas.sum() / areas).astype(probability.dtype)
    for row, mask_row in zip(rows, mask_rows, strict=True):
        # Only units above a lift threshold are sorted. That is exact if they contain `mass`,
        # which is certain for a threshold of 1 - `mass`, because the mean lift over the area is 1.
        lifts = row * inverse_area_fractions
        for threshold in (*_TRIAL_LIFT_THRESHOLDS, 1 - mass):
            (candidates,) = (lifts >= threshold).nonzero()
            if row[candidates].sum(dtype=float) >= mass:
                break
        order = candidates[(-lifts[candidates]).argsort()]
        sorted_probability = row[order]
        mask_row[order] = sorted_probability.cumsum(dtype=float) - sorted_probability < mass
    return mask


def aggregate_metrics(name_metrics: pd.DataFrame) -> dict[str, float]:
    """Reduce per-name metrics to the scores that a card stores.

    Parameters
    ----------
    name_metrics
        Rows from `PosteriorScorer.score_names`.

    Returns
    -------
    dict
        `names`, `bits_gained`, `median_error_km`, the coverage of both 80% credible regions, and
        for a global region the rate of `right_country`.
    """
    metrics = {
        "names": len(name_metrics),
        "bits_gained": round(float(name_metrics["bits"].mean()), 3),
        "median_error_km": round(float(name_metrics["km"].median()), 1),
        "inside_80_fewest_units": round(float(name_metrics["covered_by_count"].mean()), 3),
        "inside_80_smallest_area": round(float(name_metrics["covered_by_area"].mean()), 3),
    }
    if "right_country" in name_metrics:
        metrics["right_country"] = round(float(name_metrics["right_country"].mean()), 3)
    return metrics


def add_baseline_metrics(
    metrics: Mapping[str, float], checkpoint: BaseCheckpoint, places: pd.DataFrame
) -> dict[str, float]:
    """Add the median error of the baseline that uses only the prior, and so gains 0 bits.

    Parameters
    ----------
    metrics
        A result of `aggregate_metrics`.
    checkpoint
        The evaluated atlas.
    places
        The evaluated places, with `x` and `y` in km.

    Returns
    -------
    dict
        `metrics` and `no_skill_median_error_km`. For a flat map, distances are converted to its
        units and their keys lose the `_km` suffix.
    """
    scorer = create_scorer(checkpoint.region, checkpoint.model.prior, checkpoint.unit_centers)
    errors_km = scorer.compute_baseline_errors_km(places)
    all_metrics = {**metrics, "no_skill_median_error_km": round(float(np.median(errors_km)), 1)}
    if plane := checkpoint.region.about.plane:
        return plane.to_map_units(pd.DataFrame([all_metrics])).to_dict("records")[0]
    return all_metrics


def format_metrics_table(card: Card, region: Region) -> pd.DataFrame:
    """Format the scores of an atlas for display.

    Parameters
    ----------
    card
        Supplies the scores of each split.
    region
        Determines whether errors are in km or in the units of a flat map.

    Returns
    -------
    DataFrame
        Strings, with a row per metric, a column per split, and a "No skill" baseline column.
    """
    key_suffix, error_template = ("", "{:,g}") if region.about.plane else ("_km", "{:,g} km")

    def format_metric(scores: Mapping[str, float], key: str, template: str) -> str:
        return template.format(scores[key]) if key in scores else ""

    columns = {"Score": ["Names", "Bits gained", "Median error", "Inside the 80% region"]}
    for split, scores in card.scores.items():
        columns[_SPLIT_LABELS.get(split, split)] = [
            format_metric(scores, "names", "{:,.0f}"),
            format_metric(scores, "bits_gained", "{:.2f}"),
            format_metric(scores, f"median_error{key_suffix}", error_template),
            format_metric(scores, "inside_80_smallest_area", "{:.0%}"),
        ]
    first_scores = next(iter(card.scores.values()), {})
    baseline = format_metric(first_scores, f"no_skill_median_error{key_suffix}", error_template)
    columns["No skill"] = ["", "0.00", baseline, ""]
    if "right_country" in first_scores:
        rates = [
            format_metric(scores, "right_country", "{:.0%}") for scores in card.scores.values()
        ]
        for cells, cell in zip(columns.values(), ["Right country", *rates, ""], strict=False):
            cells.append(cell)
    return pd.DataFrame(columns)


def get_small_dataset_warnings(name_count: int) -> list[str]:
    """Warn about a training set that is too small to give useful results.

    Parameters
    ----------
    name_count
        The number of distinct training names.

    Returns
    -------
    list of str
        One warning if `name_count` is below `MIN_RECOMMENDED_NAMES`, otherwise none.
    """
    if name_count >= MIN_RECOMMENDED_NAMES:
        return []
    return [
        f"{name_count:,} different names are too few to learn much from: expect vague maps, and "
        "invented names that are garbled or near copies. "
        f"{MIN_RECOMMENDED_NAMES:,} or more work better."
    ]


def get_low_gain_warnings(card: Card) -> list[str]:
    """Warn about an atlas that barely outperforms the prior-only baseline.

    Parameters
    ----------
    card
        Supplies the held-out scores, if there are any.

    Returns
    -------
    list of str
        One warning if the held-out gain is below `MIN_USEFUL_BITS_GAINED`, otherwise none.
    """
    bits_gained = card.scores.get("held_out", {}).get("bits_gained", MIN_USEFUL_BITS_GAINED)
    warning = (
        "This atlas places unseen names hardly better than a guess that ignores the name, so its "
        "maps and borders mean little."
    )
    return [warning] if bits_gained < MIN_USEFUL_BITS_GAINED else []
