"""Check an interpretation of coordinates against gazetteer places with the same names."""

import math

import numpy as np
import pandas as pd

from toponymy.errors import InputError
from toponymy.geo import gazetteer
from toponymy.geo.distance import compute_haversine_km
from toponymy.geo.features.categories import CATEGORIES_BY_GROUP
from toponymy.types import FloatArray

_SAMPLE_SIZE = 500
_MAX_CANDIDATE_COUNT = 20  # gazetteer places per name
_TOLERANCE_KM = 25
_CONCLUSIVE_MATCH_COUNT = 3


class GazetteerMatcher:
    """Compares the positions of sampled rows with those of gazetteer places of the same name.

    Parameters
    ----------
    rows
        With `name` and `category`, and optionally `population`. The sample has evenly spaced
        settlements, evenly spaced other features, and the most populous rows.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        is_settlement = rows["category"].isin(CATEGORIES_BY_GROUP["settlement"]).to_numpy()
        samples = [
            indices[:: 1 + len(indices) // _SAMPLE_SIZE]
            for indices in (np.flatnonzero(is_settlement), np.flatnonzero(~is_settlement))
        ]
        if "population" in rows:
            population = rows["population"].to_numpy(float, na_value=0)
            samples.append(np.argsort(-population, kind="stable")[: _SAMPLE_SIZE // 2])
        indices = np.unique(np.concatenate(samples))
        # Row index, name, and the candidates' latitudes and longitudes with shape (2, n).
        self._candidates: list[tuple[int, str, FloatArray]] = []
        for index, name in zip(indices.tolist(), rows["name"].iloc[indices], strict=True):
            if places := gazetteer.named(name, alternates=False)[:_MAX_CANDIDATE_COUNT]:
                positions = np.array([(place.lat, place.lon) for place in places])
                self._candidates.append((index, name, positions.T))

    def find_matches(self, lon: FloatArray, lat: FloatArray) -> dict[str, int]:
        """Find the sampled rows that lie within 25 km of a gazetteer place of the same name.

        Parameters
        ----------
        lon, lat
            The position of every row in degrees, under the interpretation to test.

        Returns
        -------
        dict
            Row index by matching name.
        """
        return {
            name: index
            for index, name, positions in self._candidates
            if abs(lat[index]) <= 90
            and abs(lon[index]) <= 180
            and compute_haversine_km(lat[index], lon[index], *positions).min() < _TOLERANCE_KM
        }

    def is_conclusive(self, match_count: int, alternative_match_count: int = 0) -> bool:
        """Decide whether an interpretation has enough matches to be accepted.

        The probability of a coincidental match grows with the number of known names, so one match
        is sufficient only among a few.

        Parameters
        ----------
        match_count
            Number of results of `find_matches` for this interpretation.
        alternative_match_count
            The same for a competing interpretation.

        Returns
        -------
        bool
            True if `match_count` is at least one per five known names (1 to 3), and at least three
            times `alternative_match_count`.
        """
        name_count = len({name for _, name, _ in self._candidates})
        required_count = min(_CONCLUSIVE_MATCH_COUNT, math.ceil(name_count / 5))
        return match_count >= max(1, required_count, 3 * alternative_match_count)


def validate_axis_order(
    source_name: str, rows: pd.DataFrame, lon: FloatArray, lat: FloatArray
) -> None:
    """Detect swapped axes whose values are still within range.

    Parameters
    ----------
    source_name
        Name of the file, for the error message.
    rows
        See `GazetteerMatcher`.
    lon, lat
        The position of each row in degrees.

    Raises
    ------
    InputError
        If the places named in `rows` lie at the swapped positions.
    """
    matcher = GazetteerMatcher(rows)
    matches = matcher.find_matches(lon, lat)
    swapped_matches = {
        name: index for name, index in matcher.find_matches(lat, lon).items() if name not in matches
    }
    if matcher.is_conclusive(len(swapped_matches), len(matches)):
        name, index = next(iter(swapped_matches.items()))
        raise InputError(
            f"Latitude and longitude seem to be swapped in {source_name}, "
            f"which gives {name} a latitude of {lat[index]:g}."
        )
