"""Select units by a user-drawn outline, and encode the outline for a URL."""

import numpy as np
import shapely

from toponymy.errors import InputError
from toponymy.patterns.source import NameSource
from toponymy.types import BoolArray, FloatArray

MAX_OUTLINE_VERTICES = 200
_MAX_COORDINATE = 1e6


def select_units_in_outline(
    source: NameSource, vertices: FloatArray | list[tuple[float, float]]
) -> BoolArray:
    """Select the units whose representative point is inside a polygon.

    Parameters
    ----------
    source
        Supplies the units.
    vertices
        From 3 to `MAX_OUTLINE_VERTICES` (longitude, latitude) pairs. The ring may self-intersect.

    Returns
    -------
    BoolArray
        A mask over the units.

    Raises
    ------
    InputError
        If the number of vertices is out of range, or one is not a pair of valid coordinates.
    """
    ring = np.asarray(vertices, float)
    if not 3 <= len(ring) <= MAX_OUTLINE_VERTICES:
        raise InputError(
            f"An outline needs 3 to {MAX_OUTLINE_VERTICES} corners, not {len(ring):,}."
        )
    if ring.shape[1:] != (2,) or not (abs(ring) < _MAX_COORDINATE).all():
        raise InputError(
            f"Each corner of an outline must be two numbers between -{_MAX_COORDINATE:,.0f} and "
            f"{_MAX_COORDINATE:,.0f}."
        )
    polygon = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
    unit_mask: BoolArray = shapely.contains_xy(polygon, *source.representative_points.T)
    return unit_mask


def encode_outline(vertices: list[tuple[float, float]]) -> str:
    """Encode an outline as the value of a URL parameter.

    Parameters
    ----------
    vertices
        (longitude, latitude) pairs.

    Returns
    -------
    str
        The coordinates, rounded to four decimals and joined with underscores.
    """
    return "_".join(f"{round(coordinate, 4):.9g}" for vertex in vertices for coordinate in vertex)


def decode_outline(text: str) -> list[tuple[float, float]]:
    """Parse an outline from the value of a URL parameter.

    Parameters
    ----------
    text
        A result of `encode_outline`, possibly edited by the user.

    Returns
    -------
    list of tuple
        (longitude, latitude) pairs, which `select_units_in_outline` validates.

    Raises
    ------
    InputError
        If `text` is not an even number of numbers.
    """
    try:
        coordinates = [float(token) for token in text.split("_", 2 * MAX_OUTLINE_VERTICES)]
        return list(zip(coordinates[::2], coordinates[1::2], strict=True))
    except ValueError as error:
        raise InputError(
            f"The outline in the URL, {text[:30]!r}, cannot be read; draw it again."
        ) from error
