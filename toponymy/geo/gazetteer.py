"""Look up the world's places by name in the shipped, memory-mapped gazetteer.

The arrays are read-only, so one instance serves all threads. This module must not import pandas,
so that looking up a name stays cheap.
"""

from bisect import bisect_left
from functools import cache, cached_property, lru_cache

import numpy as np
from shapely.geometry.base import BaseGeometry

from toponymy.errors import CheckpointError
from toponymy.geo.gazetteer_format import (
    GAZETTEER_DIRECTORY,
    HASH_BITS,
    MATCH_BITS,
    ROW_BITS,
    MatchType,
    PlaceKind,
    create_name_key,
    decompress_geometry,
    hash_name_key,
)
from toponymy.geo.place import Place
from toponymy.types import IntArray

CREDIT = (
    "GeoNames (CC BY 4.0), geoBoundaries, © OpenStreetMap contributors (ODbL), Natural Earth, "
    "US Census Bureau"
)
MAX_HIERARCHY_DEPTH = 6  # town, county, province, group of provinces, country, continent

_ARRAY_FILE_STEMS = ("places", "names", "index", "outlines", "outline_ends")
# The payload of an index entry is its low bits: the `MatchType`, then the row.
_PAYLOAD_BITS = MATCH_BITS + ROW_BITS
_PAYLOAD_MASK = (1 << _PAYLOAD_BITS) - 1
_ROW_MASK = (1 << ROW_BITS) - 1
_EMPTY_INDICES = np.zeros(0, np.int64)


class Gazetteer:
    """Row-level access to the gazetteer. Use `load_gazetteer` to get the shared instance.

    Attributes
    ----------
    table
        One record of `PLACE_DTYPE` per place. Row 0 is a sentinel.
    outline_count
        Rows from 1 to `outline_count - 1` have an outline.
    place
        Cached function that returns the `Place` of a row.

    Raises
    ------
    CheckpointError
        If a file in `GAZETTEER_DIRECTORY` is missing or corrupt.
    """

    def __init__(self) -> None:
        try:
            # An ndarray view of the same memory is indexed several times faster than a `memmap`.
            arrays = [
                np.asarray(np.load(GAZETTEER_DIRECTORY / f"{stem}.npy", mmap_mode="r"))
                for stem in _ARRAY_FILE_STEMS
            ]
        except (OSError, ValueError, EOFError) as error:
            raise CheckpointError("The gazetteer is missing or damaged; reinstall.") from error
        self.table, self._name_bytes, self._index, self._outline_bytes, self._outline_ends = arrays
        self._index_buffer = self._index.data  # yields Python integers for `bisect_left`
        self.outline_count = len(self._outline_ends)
        self.place = lru_cache(maxsize=8192)(self._create_place)

    def find_rows(self, key: str) -> tuple[IntArray, IntArray]:
        """Find the places that have a name with the given key.

        Parameters
        ----------
        key
            A result of `create_name_key`.

        Returns
        -------
        rows
            Indices into `table`; empty for an unknown key.
        match_types
            The `MatchType` value for each row, in ascending order.
        """
        min_entry = hash_name_key(key, HASH_BITS) << _PAYLOAD_BITS
        start = bisect_left(self._index_buffer, min_entry)
        stop = bisect_left(self._index_buffer, min_entry + (1 << _PAYLOAD_BITS), start)
        if start == stop:
            return _EMPTY_INDICES, _EMPTY_INDICES
        payloads = (self._index[start:stop] & _PAYLOAD_MASK).astype(np.int64)
        return payloads & _ROW_MASK, payloads >> ROW_BITS

    def is_admin_area_name(self, key: str) -> bool:
        """Test whether a key names an administrative area, faster than `find_rows` would.

        Parameters
        ----------
        key
            A result of `create_name_key`.

        Returns
        -------
        bool
            True if it is the primary name of a county, province, country or continent.
        """
        return hash_name_key(key, HASH_BITS) in self._admin_area_hashes

    def get_ancestor_rows(self, rows: IntArray) -> IntArray:
        """Follow the `parent` field upward from each row.

        Parameters
        ----------
        rows
            Indices into `table`, of shape (n,).

        Returns
        -------
        IntArray
            Shape (`MAX_HIERARCHY_DEPTH`, n): `rows`, their parents and so on, padded with 0.
        """
        ancestor_rows = np.empty((MAX_HIERARCHY_DEPTH, len(rows)), np.int32)
        ancestor_rows[0] = rows
        parent_rows = self.table["parent"]
        for level in range(1, MAX_HIERARCHY_DEPTH):
            ancestor_rows[level] = parent_rows[ancestor_rows[level - 1]]
        return ancestor_rows

    def get_outline(self, row: int) -> BaseGeometry | None:
        """Decompress the outline of a place.

        Parameters
        ----------
        row
            Index into `table`.

        Returns
        -------
        BaseGeometry or None
            A simplified polygon or line in EPSG:4326, or None if the place is only a point.
        """
        if not 0 < row < self.outline_count:
            return None
        start, end = self._outline_ends[row - 1], self._outline_ends[row]
        return decompress_geometry(self._outline_bytes[start:end].tobytes())

    def get_names(self, rows: IntArray) -> list[str]:
        """Decode the names of many places without creating a `Place` for each.

        Parameters
        ----------
        rows
            Indices into `table`, from 1.

        Returns
        -------
        list of str
            The primary name of each row.
        """
        name_ends, name_bytes = self.table["name_end"], self._name_bytes.data
        spans = zip(name_ends[rows - 1].data, name_ends[rows].data, strict=True)
        return [str(name_bytes[start:end], "utf-8") for start, end in spans]

    @cached_property
    def _admin_area_hashes(self) -> frozenset[int]:
        """The key hashes of the primary names of counties and larger areas."""
        # Every such area has an outline, and `MatchType.NAME` is 0, so its payload is its row.
        # The low 32-bit words of the little-endian entries contain the payloads.
        payloads = self._index.view(np.uint32)[::2] & _PAYLOAD_MASK
        entries = self._index[payloads < self.outline_count]
        is_admin_area = self.table["kind"][entries & _PAYLOAD_MASK] <= PlaceKind.COUNTY
        return frozenset((entries[is_admin_area] >> _PAYLOAD_BITS).tolist())

    def _create_place(self, row: int) -> Place:
        lat, lon, _, _, geonames_id, name_end, parent_row, country, kind = self.table[row].item()
        name_start = self.table["name_end"][row - 1]
        return Place(
            name=self._name_bytes[name_start:name_end].tobytes().decode(),
            kind=PlaceKind(kind).name.lower(),
            lat=round(lat, 4),
            lon=round(lon, 4),
            country=country.decode() or None,
            parents=get_parent_names(self.place(parent_row)) if parent_row else (),
            geonames_id=geonames_id or None,
            id=row,
        )


@cache
def load_gazetteer() -> Gazetteer:
    """Return the process-wide gazetteer, opening its files on the first call."""
    return Gazetteer()


def get_parent_names(parent: Place) -> tuple[str, ...]:
    """Return `Place.parents` for a place directly inside `parent`.

    Parameters
    ----------
    parent
        The smallest containing place.

    Returns
    -------
    tuple of str
        The names of `parent` and its ancestors, smallest first, up to the country.
    """
    return (parent.name,) if parent.kind == "country" else (parent.name, *parent.parents)


def named(name: str, *, alternates: bool = True) -> list[Place]:
    """Find the places that have a given name.

    Parameters
    ----------
    name
        Case, accents, punctuation and spaces are ignored.
    alternates
        Whether former, foreign and shortened names match too.

    Returns
    -------
    list of Place
        Matches of a primary name or abbreviation, then the others; each group is ordered by
        decreasing prominence.
    """
    gazetteer = load_gazetteer()
    rows, match_types = gazetteer.find_rows(create_name_key(name))
    is_alternate = match_types > MatchType.ABBREVIATION
    order = np.lexsort((-gazetteer.table["log_weight"][rows], is_alternate))
    return [gazetteer.place(int(rows[i])) for i in order if alternates or not is_alternate[i]]


def outline(place: Place) -> BaseGeometry | None:
    """Return the simplified geometry of a place.

    Parameters
    ----------
    place
        A result of `named` or of the tagger.

    Returns
    -------
    BaseGeometry or None
        A polygon or line in EPSG:4326, or None if the place is only a point.
    """
    return None if place.id is None else load_gazetteer().get_outline(place.id)


@cache
def get_country_names() -> dict[str, str]:
    """Return the name of each country by its ISO 3166-1 alpha-2 code."""
    gazetteer = load_gazetteer()
    country_rows = np.flatnonzero(gazetteer.table["kind"] == PlaceKind.COUNTRY).tolist()
    countries = map(gazetteer.place, country_rows)
    return {place.country: place.name for place in countries if place.country}
