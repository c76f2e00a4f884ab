"""Look up the units of a region by the name of a unit, town, province or gazetteer area."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np
from rapidfuzz import fuzz, process

from toponymy.errors import InputError
from toponymy.geo import named_areas
from toponymy.geo.gazetteer import get_country_names
from toponymy.geo.gazetteer_lookup import GazetteerLookup, GazetteerMatch
from toponymy.geo.place_labels import (
    AREA_QUALIFIER,
    fold_case,
    group_units,
    label_units_and_towns,
    list_qualifiers,
    normalize_label,
    split_qualifier,
    strip_qualifier,
)
from toponymy.geo.region import Region
from toponymy.types import IntArray

MAX_AREA_OPTION_COUNT = 1200
MAX_LABEL_OPTION_COUNT = 3000
_MAX_QUERY_LENGTH = 200  # characters; the rest of a query is ignored
_MIN_SUGGESTION_SCORE = 70  # `fuzz.ratio`, from 0 to 100
_AREA_SUFFIX = f" ({AREA_QUALIFIER})"
_SUBDIVISION_NOUNS = ("province", "state")


class PlaceIndex:
    """The selectable places of a region, each with a unique label. Tables are built on first use.

    A unit's label is its name. A province's label is qualified, as in "Bern (canton)". A town that
    is not a unit is qualified by its unit, as in "Wengen (Lauterbrunnen)". Any other area from the
    gazetteer is labeled like "Cornwall (area)".

    The region of a large atlas, or of a country view, is subdivided: its units have a
    `subdivision`. That qualifies the towns and is itself a place, such as "Moselle". Any area of
    the gazetteer resolves there, and any qualified town, even if it is not in `labels`.

    Parameters
    ----------
    region
        Supplies the units, towns and provinces.

    Attributes
    ----------
    has_provinces
        Whether any unit has a province.
    """

    def __init__(self, region: Region) -> None:
        self._region = region
        self._is_subdivided = "subdivision" in region.units
        self._gazetteer = GazetteerLookup(region)
        self.has_provinces = bool((region.units["province"] != "").any())

    @property
    def labels(self) -> list[str]:
        """All labels, sorted without regard to case and accents."""
        return self._label_table[0]

    @cached_property
    def areas(self) -> dict[str, IntArray]:
        """Unit indices of each province, subdivision and listed gazetteer area, by sorted name."""
        areas = self._provinces | self._gazetteer_areas
        for name, unit_indices in self._subdivisions.items():
            country = self._region.units["province"].iloc[unit_indices[0]] if name in areas else ""
            if country != name:  # otherwise the country outranks it, as in Luxembourg
                areas[f"{name} ({country})" if country else name] = unit_indices
        return {name: areas[name] for name in sorted(areas, key=normalize_label)}

    @cached_property
    def area_options(self) -> list[str]:
        """Names for a picker: those of `areas`, or the main ones of a subdivided region."""
        if not self._is_subdivided:
            return list(self.areas)
        by_size = sorted(self.areas, key=lambda name: -len(self.areas[name]))
        groups = named_areas.list_province_groups(self._region)
        return _select_options(chain(self._provinces, groups, by_size), MAX_AREA_OPTION_COUNT)

    @cached_property
    def label_options(self) -> list[str]:
        """Names for a picker: `labels`, or the main areas and units of a subdivided region."""
        if not self._is_subdivided or len(self._region.towns) <= MAX_LABEL_OPTION_COUNT / 2:
            return self.labels
        suffixes = dict.fromkeys(self.areas.keys() - self._gazetteer_areas.keys(), "")
        suffixes |= dict.fromkeys(self._provinces, f" ({self._region.about.province})")
        areas = [name + suffixes.get(name, _AREA_SUFFIX) for name in self.area_options]
        unit_indices = self._region.towns["unit"].unique()[:MAX_LABEL_OPTION_COUNT]
        unit_names = self._region.units["name"].iloc[unit_indices].tolist()
        return _select_options(areas + unit_names, MAX_LABEL_OPTION_COUNT)

    def resolve_label(self, place: str) -> str:
        """Resolve a name to exactly one label.

        Parameters
        ----------
        place
            A name, matched as in `find_labels`.

        Returns
        -------
        str
            A label, which resolves to itself.

        Raises
        ------
        InputError
            If `place` is ambiguous or unknown. The message suggests labels.
        """
        labels = self.find_labels(place)
        if len(labels) == 1:
            return labels[0]
        if labels:
            raise InputError(f"“{place}” could be {' or '.join(labels)}; give one of those.")
        title, noun = self._region.about.title, self._region.about.province
        message = f"{title[:1].upper()}{title[1:]} has no town or {noun} called “{place[:60]}”"
        closest_match = process.extractOne(
            normalize_label(place[:_MAX_QUERY_LENGTH]),
            (normalize_label(strip_qualifier(label)) for label in self.labels),
            scorer=fuzz.ratio,
            score_cutoff=_MIN_SUGGESTION_SCORE,
        )
        if closest_match:
            raise InputError(f"{message}; did you mean {self.labels[closest_match[2]]}?")
        raise InputError(f"{message}.")

    def find_labels(self, place: str) -> list[str]:
        """Return the labels that match a name best.

        Parameters
        ----------
        place
            A label, with or without its qualifier. Case is ignored. Accents are ignored unless
            they distinguish two places, such as Mexico and its state México.

        Returns
        -------
        list of str
            One label, several if `place` is ambiguous, or none if it is unknown.
        """
        if self._find_label_units(place) is not None:
            return [place]
        query = place[:_MAX_QUERY_LENGTH]
        spelling = fold_case(query)
        full_matches, name_matches = self._match_key(normalize_label(query))
        if labels := [label for label in full_matches if fold_case(label) == spelling]:
            return labels
        labels = [label for label in name_matches if fold_case(strip_qualifier(label)) == spelling]
        labels = labels or full_matches or name_matches
        if self._is_subdivided:
            return self._refine_matches(query, labels)
        # An unqualified name resolves to the town, if there is one.
        return [label for label in labels if not label.endswith(_AREA_SUFFIX)] or labels

    def find_labels_by_prefix(self, prefix: str) -> list[str]:
        """Return the elements of `labels` that start with some text.

        Parameters
        ----------
        prefix
            Case and accents are ignored.

        Returns
        -------
        list of str
            In the order of `labels`.
        """
        key = normalize_label(prefix)
        start = bisect_left(self.labels, key, key=normalize_label)
        stop = bisect_left(self.labels, f"{key}\x80", start, key=normalize_label)  # keys are ASCII
        return self.labels[start:stop]

    def find_area_name(self, name: str) -> str | None:
        """Resolve the name of an area to its standard spelling.

        Parameters
        ----------
        name
            A key of `areas` in any case and with any accents, or in a subdivided region the name
            of any area in the gazetteer.

        Returns
        -------
        str or None
            A name for `get_area_unit_indices`, or None if `name` denotes no area.
        """
        if name in self.areas:
            return name
        query = name[:_MAX_QUERY_LENGTH]
        key = normalize_label(query)
        matches = [area_name for area_name in self.areas if normalize_label(area_name) == key]
        if matches:
            return min(matches, key=lambda match: fold_case(match) != fold_case(query))
        if not (area := self._find_named_area(query)):
            return None
        name, qualifier = split_qualifier(query)
        is_alternate_name = normalize_label(area.place.name) != normalize_label(name)
        if is_alternate_name and not (qualifier or self._gazetteer.is_area_most_prominent(name)):
            return None  # London is a town, and only an alternate name of the City
        if area.label in self._area_units_by_label:
            return strip_qualifier(area.label)
        short_name = area.label.removesuffix(_AREA_SUFFIX)
        return area.label if short_name in self.areas else short_name

    def get_area_unit_indices(self, name: str) -> IntArray:
        """Return the units of a place, preferring an area to a town of the same name.

        Parameters
        ----------
        name
            A name for `find_area_name` or for `resolve_label`.

        Returns
        -------
        IntArray
            Indices into `Region.units`.

        Raises
        ------
        InputError
            If `name` is ambiguous or unknown.
        """
        area_name = self.find_area_name(name)
        if area_name in self.areas:
            return self.areas[area_name]
        if area_name and (area := self._find_named_area(area_name)):
            return area.unit_indices
        return self.get_unit_indices(name)

    def get_unit_indices(self, place: str) -> IntArray:
        """Return the units that make up a place.

        Parameters
        ----------
        place
            A name for `resolve_label`.

        Returns
        -------
        IntArray
            Indices into `Region.units`.

        Raises
        ------
        InputError
            If `place` is ambiguous or unknown.
        """
        label = self.resolve_label(place)
        if (unit_indices := self._find_label_units(label)) is not None:
            return unit_indices
        match = self._find_named_area(label) or self._gazetteer.find_town(label)
        if match is None:
            raise InputError(f"“{place[:60]}” denotes no unit of {self._region.about.title}.")
        return match.unit_indices

    @cached_property
    def _provinces(self) -> dict[str, IntArray]:
        return group_units(self._region.units, "province")

    @cached_property
    def _subdivisions(self) -> dict[str, IntArray]:
        """The subdivisions, unless they are the provinces, as in a country view."""
        region = self._region
        return group_units(region.units, "subdivision") if region.about.is_global else {}

    @cached_property
    def _gazetteer_areas(self) -> dict[str, IntArray]:
        # The name of a province may end with its country, as in "Limburg, Belgium".
        province_keys = {normalize_label(name.partition(",")[0]) for name in self._provinces}
        return {
            name: unit_indices
            for name, unit_indices in named_areas.find_gazetteer_areas(self._region).items()
            if normalize_label(name) not in province_keys
        }

    @cached_property
    def _area_units_by_label(self) -> dict[str, IntArray]:
        noun = self._region.about.province
        areas = {f"{name} ({noun})": units for name, units in self._provinces.items()}
        areas |= {name + _AREA_SUFFIX: units for name, units in self._gazetteer_areas.items()}
        unit_names = set(self._region.units["name"].tolist())
        for name, unit_indices in self._subdivisions.items():
            if name not in unit_names:
                areas[name] = unit_indices
            elif len(unit_indices) > 1:  # otherwise it is identical to that unit
                areas[f"{name} (province)"] = unit_indices
        return areas

    @cached_property
    def _label_table(self) -> tuple[list[str], IntArray]:
        """The sorted labels, and each one's unit or -1 for an area. Lookups bisect the labels."""
        units_by_label = label_units_and_towns(self._region)
        units_by_label |= dict.fromkeys(self._area_units_by_label, -1)
        labels = sorted(units_by_label, key=normalize_label)
        return labels, np.array([units_by_label[label] for label in labels])

    def _find_label_units(self, label: str) -> IntArray | None:
        """Return the units of an element of `labels`, or None for any other text."""
        if label in self._area_units_by_label:
            return self._area_units_by_label[label]
        labels, unit_indices = self._label_table
        key = normalize_label(label)
        for row in range(bisect_left(labels, key, key=normalize_label), len(labels)):
            if labels[row] == label:
                return unit_indices[[row]]
            if normalize_label(labels[row]) != key:
                break
        return None

    def _match_key(self, key: str) -> tuple[list[str], list[str]]:
        """Return the labels whose key is `key` with their qualifier, and without it."""
        labels = self.find_labels_by_prefix(key) if key else []
        return (
            [label for label in labels if normalize_label(label) == key],
            [label for label in labels if normalize_label(strip_qualifier(label)) == key],
        )

    def _refine_matches(self, query: str, labels: list[str]) -> list[str]:
        """Select among the matches in a subdivided region, where most names have many bearers."""
        name, qualifier = split_qualifier(query)
        if qualifier and not labels:
            _, name_matches = self._match_key(normalize_label(name))
            labels = [label for label in name_matches if qualifier in self._list_qualifiers(label)]
        if area_labels := [label for label in labels if label in self._area_units_by_label]:
            return area_labels
        if qualifier and not labels:
            match = self._find_named_area(query) or self._gazetteer.find_town(query)
        else:
            is_area = not qualifier and self._gazetteer.is_area_most_prominent(name)
            match = self._find_named_area(query) if is_area else None
        return [match.label] if match else labels

    def _list_qualifiers(self, label: str) -> list[str]:
        """Return the keys of the other qualifiers that are true of a label."""
        unit = self._region.units.iloc[self.get_unit_indices(label)[0]]
        qualifiers = [*list_qualifiers(unit["subdivision"]), unit["province"]]
        qualifiers.append(get_country_names().get(unit["country"], ""))
        if label in self._area_units_by_label and strip_qualifier(label) == qualifiers[0]:
            qualifiers += _SUBDIVISION_NOUNS
        return list(map(normalize_label, qualifiers))

    def _find_named_area(self, query: str) -> GazetteerMatch | None:
        """Look up an area in the gazetteer, and give it its label in this index if it has one."""
        if not self._is_subdivided or not (area := self._gazetteer.find_area(query)):
            return None
        label = area.label
        if area.place.kind == "country" and self._subdivisions:
            country = self._region.units["province"].iloc[area.unit_indices[0]]
            label = f"{country} ({self._region.about.province})"
        unit_indices = self._area_units_by_label.get(label, area.unit_indices)
        return GazetteerMatch(area.place, label, unit_indices)


def _select_options(names: Iterable[str], max_count: int) -> list[str]:
    """Return the first `max_count` distinct names, sorted like the labels."""
    return sorted(list(dict.fromkeys(names))[:max_count], key=normalize_label)
