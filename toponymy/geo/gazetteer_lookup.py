"""Resolve names that a region's own tables lack, by searching the gazetteer on demand."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from toponymy.geo.gazetteer import named, outline
from toponymy.geo.named_areas import ADMINISTRATIVE_KINDS, AREA_KINDS
from toponymy.geo.place import Place
from toponymy.geo.place_labels import (
    AREA_QUALIFIER,
    list_qualifiers,
    normalize_label,
    split_qualifier,
)
from toponymy.geo.region import Region
from toponymy.types import FloatArray, IntArray

# Boundaries are generalized, so a town can lie this far outside the subdivision that qualifies it.
_MAX_TOWN_OFFSET_DEGREES = 0.5


class GazetteerMatch(NamedTuple):
    """A gazetteer place, a label that resolves to it, and the units that approximate it."""

    place: Place
    label: str
    unit_indices: IntArray


class GazetteerLookup:
    """The gazetteer's areas and towns, as units of one region.

    Parameters
    ----------
    region
        A region on Earth, whose units have a `country` and a `subdivision`.
    """

    def __init__(self, region: Region) -> None:
        self._units = region.units

    def find_area(self, query: str) -> GazetteerMatch | None:
        """Find the most prominent area with a name.

        Parameters
        ----------
        query
            Such as "Brittany", "Bretagne", "Brittany (area)" or "Orange County (Florida)".

        Returns
        -------
        GazetteerMatch or None
            None if no such area is in the region.
        """
        if match := self._search_areas(query):
            area, unit_indices = match
            for qualifier in (AREA_QUALIFIER, *area.parents):
                label = f"{area.name} ({qualifier})"
                if (other := self._search_areas(label)) and other[0] == area:
                    return GazetteerMatch(area, label, unit_indices)
        return None

    def find_town(self, query: str) -> GazetteerMatch | None:
        """Find the most prominent town with a name, in or next to a subdivision.

        Parameters
        ----------
        query
            A name qualified by a subdivision, such as "Paris (Texas)".

        Returns
        -------
        GazetteerMatch or None
            None if `query` has no such qualifier, or there is no such town.
        """
        name, qualifier = split_qualifier(query)
        if not (towns := [place for place in named(name) if qualifier and place.kind == "town"]):
            return None
        parents = {
            subdivision: form
            for subdivision in self._units["subdivision"].unique()
            for form in list_qualifiers(subdivision)
            if normalize_label(form) == qualifier
        }
        rows = np.flatnonzero(self._units["subdivision"].isin(parents))
        for town in towns:
            is_near = (self._compute_distances(town, rows) <= _MAX_TOWN_OFFSET_DEGREES).any()
            if is_near and len(unit_indices := self._find_units(town)):
                label = f"{town.name} ({next(iter(parents.values()))})"
                return GazetteerMatch(town, label, unit_indices)
        return None

    def is_area_most_prominent(self, name: str) -> bool:
        """Test whether a name usually denotes an area rather than a town.

        Parameters
        ----------
        name
            An unqualified name.

        Returns
        -------
        bool
            True if the most prominent area or town of that name in the region's countries is an
            area.
        """
        places = [place for place in self._list_places(name) if place.kind in (*AREA_KINDS, "town")]
        return bool(places) and places[0].kind != "town"

    @cached_property
    def _country_codes(self) -> frozenset[str]:
        return frozenset(self._units["country"].unique())

    @cached_property
    def _unit_lon_lat(self) -> tuple[FloatArray, FloatArray]:
        """A point inside each unit, with longitudes in [-180, 180]."""
        points = shapely.point_on_surface(self._units.geometry.to_numpy())
        return (shapely.get_x(points) + 180) % 360 - 180, shapely.get_y(points)

    def _list_places(self, name: str) -> list[Place]:
        """Return the places that may be in the region. Alternate names are the last resort."""

        def filter_places(places: list[Place]) -> list[Place]:
            return [p for p in places if p.country is None or p.country in self._country_codes]

        return filter_places(named(name, alternates=False)) or filter_places(named(name))

    def _search_areas(self, query: str) -> tuple[Place, IntArray] | None:
        """Return the most prominent area that matches `query` and has units, with those units."""
        name, qualifier = split_qualifier(query)
        for area in self._list_places(name):
            qualifiers = ("", AREA_QUALIFIER, area.kind, *map(normalize_label, area.parents))
            is_match = area.kind in AREA_KINDS and qualifier in qualifiers
            if is_match and len(unit_indices := self._find_units(area)):
                return area, unit_indices
        return None

    def _find_units(self, place: Place) -> IntArray:
        """Return the units whose points `place` contains, or else its country's nearest unit."""
        is_in_country = (self._units["country"] == place.country).to_numpy()
        rows = np.flatnonzero(is_in_country)
        if place.kind == "country":
            return rows
        if (polygon := outline(place)) is not None:
            is_inside = shapely.contains_xy(polygon, *self._unit_lon_lat)
            if place.kind in ADMINISTRATIVE_KINDS:  # a simplified outline can cross the frontier
                is_inside &= is_in_country
            if is_inside.any():
                return np.flatnonzero(is_inside)
        return rows[np.argsort(self._compute_distances(place, rows))[:1]]

    def _compute_distances(self, place: Place, unit_indices: IntArray) -> FloatArray:
        """Return the distance in degrees from `place` to each of some units."""
        # A region that crosses the antimeridian has longitudes outside [-180, 180].
        points = shapely.multipoints([[place.lon + turn, place.lat] for turn in (-360, 0, 360)])
        return np.asarray(shapely.distance(self._units.geometry.to_numpy()[unit_indices], points))
