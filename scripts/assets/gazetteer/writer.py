"""Write the gazetteer's arrays."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from scripts.assets.gazetteer.entry import GazetteerEntry
from toponymy.geo import gazetteer_format
from toponymy.geo.distance import KM_PER_DEGREE
from toponymy.geo.gazetteer_format import hash_name_key
from toponymy.io.atomic_write import write_atomically

RADIUS_TO_TOLERANCE_RATIO = 100  # a place's radius divided by its simplification tolerance
MAX_TOLERANCE_DEGREES = 0.05


def write_gazetteer(entries: Sequence[GazetteerEntry]) -> None:
    """Write the `.npy` files of `assets/gazetteer/`, in the layout of `gazetteer_format`.

    Parameters
    ----------
    entries
        The places. Every parent must also be an entry.

    Raises
    ------
    OverflowError
        If the row indices do not fit in `gazetteer_format.ROW_BITS`.
    """
    entries = sorted(entries, key=lambda entry: entry.shape is None)
    row_indices: dict[GazetteerEntry | None, int] = {
        entry: row_index for row_index, entry in enumerate(entries, 1)
    }
    row_indices[None] = 0  # row 0 is the placeholder for "no parent"
    if len(row_indices) >> gazetteer_format.ROW_BITS:
        raise OverflowError(
            f"{len(row_indices):,} rows do not fit in ROW_BITS={gazetteer_format.ROW_BITS} bits."
        )

    names = [entry.name.encode() for entry in entries]
    records = [
        (
            entry.lat,
            entry.lon,
            entry.radius_km,
            math.log(entry.weight),
            entry.geonames_id,
            name_end,
            row_indices[entry.parent],
            entry.country.encode(),
            entry.kind,
        )
        for entry, name_end in zip(entries, np.cumsum([len(name) for name in names]), strict=True)
    ]
    index = [
        (hash_name_key(key, gazetteer_format.HASH_BITS) << gazetteer_format.MATCH_BITS | match)
        << gazetteer_format.ROW_BITS
        | row_index
        for row_index, entry in enumerate(entries, 1)
        for key, match in entry.keys.items()
    ]
    outlines = [
        gazetteer_format.compress_geometry(_simplify_geometry(entry.shape, entry.radius_km))
        for entry in entries
        if entry.shape is not None
    ]
    arrays = {
        "places": np.concatenate(
            [
                np.zeros(1, gazetteer_format.PLACE_DTYPE),
                np.array(records, gazetteer_format.PLACE_DTYPE),
            ]
        ),
        "names": np.frombuffer(b"".join(names), np.uint8),
        "index": np.sort(np.array(index, np.uint64)),
        "outlines": np.frombuffer(b"".join(outlines), np.uint8),
        "outline_ends": np.cumsum([0, *map(len, outlines)], dtype=np.uint32),
    }
    gazetteer_format.GAZETTEER_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        with write_atomically(gazetteer_format.GAZETTEER_DIRECTORY / f"{name}.npy") as path:
            np.save(path, array)


def _simplify_geometry(geometry: BaseGeometry, radius_km: float) -> BaseGeometry:
    """Simplify with a tolerance proportional to `radius_km`, and snap to the storage grid."""
    tolerance = min(radius_km / KM_PER_DEGREE / RADIUS_TO_TOLERANCE_RATIO, MAX_TOLERANCE_DEGREES)
    parts = shapely.get_parts(geometry)
    if shapely.get_dimensions(geometry) == 2:
        area = shapely.area(parts)
        geometry = shapely.multipolygons(parts[area >= min(area.max(), (2 * tolerance) ** 2)])
    simplified = shapely.make_valid(
        geometry.simplify(tolerance), method="structure", keep_collapsed=False
    )
    snapped = shapely.set_precision(simplified, gazetteer_format.OUTLINE_GRID_DEGREES)
    return geometry if snapped.is_empty else snapped
