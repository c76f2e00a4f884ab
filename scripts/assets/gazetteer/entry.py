"""The mutable record of a place during the gazetteer build, and lookups over such records."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from toponymy.geo.distance import KM_PER_DEGREE, compute_haversine_km
from toponymy.geo.gazetteer_format import MatchType, PlaceKind, create_name_key

# Model-written names that the sources lack, or give only in another language.
NAME_OVERRIDES: dict[str, Any] = json.loads(
    Path(__file__).with_name("names.json").read_text("utf-8")
)
ENGLISH_SPEAKING_COUNTRIES = {"US", "GB", "CA", "AU", "NZ", "IE"}


@dataclass(eq=False, slots=True)
class GazetteerEntry:
    """A place that becomes one row of the gazetteer.

    Attributes
    ----------
    prominence
        Multiplier of the population in `weight`.
    code
        ISO 3166-2 code of a province, or GeoNames admin1 code of a town.
    keys
        The best match type of each normalized name. An entry without keys is not written.
    """

    name: str
    kind: PlaceKind
    lat: float
    lon: float
    radius_km: float
    population: float = 0
    prominence: float = 1
    country: str = ""
    parent: GazetteerEntry | None = None
    geonames_id: int = 0
    code: str = ""
    shape: BaseGeometry | None = None
    keys: dict[str, MatchType] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.add_names([self.name], MatchType.NAME)

    def add_names(self, names: Iterable[object], match: MatchType) -> None:
        """Register lookup keys, keeping the best match type of each.

        Parameters
        ----------
        names
            Names. Missing values and keys of fewer than two characters are skipped.
        match
            How strongly these names identify the place.
        """
        for name in names:
            if isinstance(name, str) and len(key := create_name_key(name)) > 1:
                self.keys[key] = min(match, self.keys.get(key, match))

    def iter_ancestors(self) -> Iterator[GazetteerEntry]:
        """Yield the parent, its parent, and so on."""
        if self.parent:
            yield self.parent
            yield from self.parent.iter_ancestors()

    @property
    def weight(self) -> float:
        """The prior weight of the place in English text, in inhabitants. Always positive."""
        language_factor = 2 if self.country in ENGLISH_SPEAKING_COUNTRIES else 1
        return (self.population + 1000) * self.prominence * language_factor


def create_entry_from_geometry(
    name: str, kind: PlaceKind, geometry: BaseGeometry, **fields: Any
) -> GazetteerEntry:
    """Create an entry whose point and radius describe the main parts of a geometry.

    The main parts are the largest ones that cover 80% of the area or length. This excludes outlying
    parts such as France's overseas departments.

    Parameters
    ----------
    name
        The primary name.
    kind
        The type of place.
    geometry
        Lines or polygons in degrees.
    **fields
        Other fields of `GazetteerEntry`.

    Returns
    -------
    GazetteerEntry
        An entry whose point lies on the geometry.
    """
    parts = shapely.get_parts(geometry)
    is_line = shapely.get_dimensions(geometry) == 1
    sizes = shapely.length(parts) if is_line else shapely.area(parts)
    sizes = sizes * np.cos(np.radians(shapely.bounds(parts)[:, 1::2].mean(axis=1)))
    order = np.argsort(-sizes, kind="stable")
    main_parts = parts[order[: np.searchsorted(sizes[order].cumsum(), 0.8 * sizes.sum()) + 1]]
    point = main_parts[0].centroid
    if is_line:
        point = shapely.Point(shapely.shortest_line(geometry, geometry.centroid).coords[0])
    elif not main_parts[0].contains(point):
        point = main_parts[0].representative_point()
    lon, lat = shapely.get_coordinates(main_parts).T
    radius_km = float(compute_haversine_km(point.y, point.x, lat, lon).max())
    return GazetteerEntry(name, kind, point.y, point.x, radius_km, shape=geometry, **fields)


def find_nearest_areas(
    areas: Sequence[GazetteerEntry], places: Sequence[GazetteerEntry]
) -> list[GazetteerEntry]:
    """Find the area that contains each place, or else the nearest one.

    Parameters
    ----------
    areas
        Entries with a `shape`.
    places
        Entries whose `lat` and `lon` are looked up.

    Returns
    -------
    list[GazetteerEntry]
        One area per place.
    """
    points = shapely.points([place.lon for place in places], [place.lat for place in places])
    geometries = np.array([area.shape for area in areas])
    area_indices = np.full(len(points), -1)
    containing_indices, point_indices = shapely.STRtree(points).query(
        geometries, predicate="contains"
    )
    area_indices[point_indices] = containing_indices
    is_outside = area_indices < 0
    area_indices[is_outside] = shapely.STRtree(geometries).query_nearest(
        points[is_outside], all_matches=False
    )[1]
    return [areas[index] for index in area_indices]


class EntryNameIndex:
    """An index of entries by name key, for detecting duplicates between sources."""

    def __init__(self, entries: Iterable[GazetteerEntry]) -> None:
        self._by_key: dict[str, list[GazetteerEntry]] = defaultdict(list)
        for entry in entries:
            self.add_entry(entry)

    def add_entry(self, entry: GazetteerEntry) -> None:
        """Index an entry.

        Parameters
        ----------
        entry
            Indexed under the keys that it has now.
        """
        for key in entry.keys:
            self._by_key[key].append(entry)

    def find_nearby(
        self, name: str, lat: float, lon: float, max_distance_km: float
    ) -> list[GazetteerEntry]:
        """Find the entries of a name near a point.

        Parameters
        ----------
        name
            The name, which is normalized to a key.
        lat, lon
            The point, in degrees.
        max_distance_km
            Exclusive upper bound on the great-circle distance.

        Returns
        -------
        list[GazetteerEntry]
            The matches, in insertion order.
        """
        return [
            entry
            for entry in self._by_key.get(create_name_key(name), [])
            if abs(entry.lat - lat) * KM_PER_DEGREE < max_distance_km
            and compute_haversine_km(entry.lat, entry.lon, lat, lon) < max_distance_km
        ]


def add_aliases(entries: Sequence[GazetteerEntry]) -> None:
    """Add the aliases and abbreviations of `names.json`, in place.

    Parameters
    ----------
    entries
        All entries. Of those that match a "name, kind, country" label, the one with the highest
        weight gets the aliases.

    Raises
    ------
    LookupError
        If a label matches no entry.
    """
    names_by_label = {**NAME_OVERRIDES["aliases"], **NAME_OVERRIDES["abbreviations"]}
    entries_by_label: dict[str, GazetteerEntry] = {}
    for entry in sorted(entries, key=lambda entry: entry.weight):
        if (label := f"{entry.name}, {entry.kind.name.lower()}, {entry.country}") in names_by_label:
            entries_by_label[label] = entry
    if unknown_labels := names_by_label.keys() - entries_by_label.keys():
        raise LookupError(f"names.json has aliases for unknown places: {sorted(unknown_labels)}")
    for table, match in (("aliases", MatchType.NAME), ("abbreviations", MatchType.ABBREVIATION)):
        for label, names in NAME_OVERRIDES[table].items():
            entries_by_label[label].add_names(names, match)
