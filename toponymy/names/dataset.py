"""Prepare tables of named places for training and evaluation."""

import logging

import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.geo.region import Region
from toponymy.names.alphabet import Alphabet
from toponymy.types import IntArray

MAX_DISTANCE_OUTSIDE_KM = 25
MIN_RARE_NAMES = 200
MAX_RARE_USES = 3  # calibration uses only rare names, because they behave like invented ones

logger = logging.getLogger(__name__)


def select_split(places: pd.DataFrame, split: str) -> pd.DataFrame:
    """Select the rows of one split.

    Parameters
    ----------
    places
        A table with an optional `split` column.
    split
        The value to select, such as "train".

    Returns
    -------
    DataFrame
        The matching rows, or all rows if there is no `split` column.

    Raises
    ------
    InputError
        If the column exists and no row matches.
    """
    if "split" not in places:
        return places
    split_places = places[places["split"] == split]
    if split_places.empty:
        raise InputError(f"No row has the value “{split}” in the split column.")
    return split_places


def assign_places_to_units(
    places: pd.DataFrame, region: Region, alphabet: Alphabet
) -> pd.DataFrame:
    """Normalize each place's name and find its nearest unit.

    Rows with an invalid name, or over `MAX_DISTANCE_OUTSIDE_KM` from every unit, are dropped and
    logged.

    Parameters
    ----------
    places
        `name`, `lat` and `lon`, indexed by line number in the source file.
    region
        Supplies the units and the projection.
    alphabet
        Normalizes the names.

    Returns
    -------
    DataFrame
        The remaining rows with `normalized_name`, `unit`, and `x` and `y` in km.

    Raises
    ------
    InputError
        If over half of the places are outside the region, or no row remains.
    """
    xy = region.project_points(places["lat"], places["lon"])
    unit_indices, distances_km = region.find_nearest_units(places["lat"], places["lon"])
    is_outside = distances_km > MAX_DISTANCE_OUTSIDE_KM
    if is_outside.mean() > 0.5:
        raise InputError(
            f"Most places lie outside {region.about.title} ({is_outside.sum():,} of "
            f"{len(places):,}); check the region, and that latitude and longitude are not swapped."
        )

    normalized_names = np.array(
        [_normalize_name_or_empty(alphabet, name) for name in places["name"]], dtype=object
    )
    is_unnamed = normalized_names == ""
    masks_by_reason = {"no usable name": is_unnamed, f"outside {region.about.title}": is_outside}
    for reason, mask in masks_by_reason.items():
        if mask.any():
            first_lines = ", ".join(map(str, places.index[mask][:5]))
            logger.warning("Left out, %s: %d (first at lines %s).", reason, mask.sum(), first_lines)
    places = places.assign(
        normalized_name=normalized_names, unit=unit_indices, x=xy[:, 0], y=xy[:, 1]
    )
    places = places[~is_outside & ~is_unnamed]
    if places.empty:
        raise InputError("No place has a usable name.")
    return places


def check_rare_name_count(use_counts: IntArray) -> None:
    """Check that enough rare names exist to hold some out for calibration.

    Parameters
    ----------
    use_counts
        The number of places with each distinct normalized name.

    Raises
    ------
    InputError
        If fewer than `MIN_RARE_NAMES` names are used at most `MAX_RARE_USES` times.
    """
    rare_count = int((use_counts <= MAX_RARE_USES).sum())
    if rare_count < MIN_RARE_NAMES:
        raise InputError(
            f"Training needs {MIN_RARE_NAMES} different names that are each used at most "
            f"{MAX_RARE_USES} times, and there are {rare_count}."
        )


def _normalize_name_or_empty(alphabet: Alphabet, name: str) -> str:
    try:
        return alphabet.normalize_name(name)
    except InputError:
        return ""
