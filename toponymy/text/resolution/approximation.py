"""Estimate the position of entities that are not in the gazetteer.

An approximate place is a circle: a `Place` with a `radius_km`. It is derived from an anchor, which
is a confidently resolved place that the text relates it to.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from toponymy.geo import gazetteer
from toponymy.geo.distance import compute_destination, compute_haversine_km
from toponymy.geo.place import Place
from toponymy.text.document import Mention, Role
from toponymy.text.resolution.entity import Entity
from toponymy.text.resolution.generic_words import (
    COMPASS_BEARINGS,
    KINDS_BY_GENERIC_WORD,
    split_generic_word,
)

MIN_ANCHOR_CONFIDENCE = 0.4
MIN_SOLE_ANCHOR_CONFIDENCE = 0.8  # for a child or neighbor that is the subject's only anchor
APPROXIMATION_CONFIDENCE_FACTOR = 0.9  # applied to the confidence of the anchor

NEIGHBORHOOD_RADIUS_KM = 25  # the typical distance to a small place's neighbors
TOWN_BUFFER_KM = 8  # how far outside a town a place can be and still be "in" it
NEARBY_RADIUS_KM = 100  # the typical distance to the places that a description refers to

_KM_PER_MILE = 1.609
_NUMBER_WORDS = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
]  # fmt: skip
# Matches "12 km north of " or "ten miles (16 km) to the south-east of the town of ".
_OFFSET_PHRASE = re.compile(
    rf"\b(?P<count>\d{{1,3}}(\.\d+)?|{'|'.join(_NUMBER_WORDS)})[\s-]?(?P<unit>km|kilomet|mi)\w*\.?\s"
    r"(\([^()]*\)\s)?(to the |due )?(\w+-(?=\w+(east|west)))?"
    r"(?P<direction>(north|south)[\s-]?(east|west)?|east|west)\s?(of|from)\s(the )?(\w+ of )?$",
    re.IGNORECASE,
)


class _Circle(NamedTuple):
    """A center in degrees, and a radius."""

    lat: float
    lon: float
    radius_km: float


@dataclass(frozen=True)
class Resolution:
    """The result of resolving one entity.

    Attributes
    ----------
    place
        The exact or approximate place, or None if the entity is unresolved.
    confidence
        The probability that `place` is correct.
    candidates
        The gazetteer places with the entity's name, most probable first.
    """

    place: Place | None = None
    confidence: float = 0.0
    candidates: tuple[Place, ...] = ()

    @property
    def anchor_place(self) -> Place | None:
        """The place if its confidence is at least `MIN_ANCHOR_CONFIDENCE`, otherwise None."""
        return self.place if self.confidence >= MIN_ANCHOR_CONFIDENCE else None


def approximate_subject(
    text: str, mentions: Sequence[Mention], subject: Entity, resolutions: dict[Entity, Resolution]
) -> Resolution:
    """Estimate the position of a subject that is not in the gazetteer.

    The anchor is its smallest parent, or else the origin of an offset such as "12 km north of", or
    else a place that touches it. The other anchors then narrow the circle.

    Parameters
    ----------
    text
        The text, which is searched for offsets.
    mentions
        All mentions of the text.
    subject
        The unresolved entity that the text is about.
    resolutions
        The resolution of every entity against the gazetteer.

    Returns
    -------
    Resolution
        An approximate place without candidates, or no place if there is no anchor.
    """
    anchors = {
        entity: resolution.anchor_place
        for entity, resolution in resolutions.items()
        if resolution.anchor_place
    }
    parents = [
        entity for entity in anchors if entity.role == Role.PARENT or entity is subject.qualifier
    ]
    neighbors = [
        entity for entity in anchors if entity.role in (Role.TARGET, Role.CHILD, Role.ADJACENT)
    ]
    offsets = {
        entity: circle
        for entity, origin in anchors.items()
        for index in entity.mention_indices
        if (circle := _parse_offset_circle(text, mentions[index], origin))
    }
    words, name = subject.words, mentions[subject.mention_indices[0]].text
    if parents:
        parents.sort(
            key=lambda parent: -round(parent.role_confidence * resolutions[parent].confidence, 1)
        )
        anchor = _find_smallest_parent(parents, anchors)
        place = _create_place_inside(words, name, anchors[anchor])
    elif offsets:
        anchor = next(iter(offsets))
        place = _move_to_circle(_create_place_near(words, name, anchors[anchor]), offsets[anchor])
    elif neighbors and resolutions[neighbors[0]].confidence >= MIN_SOLE_ANCHOR_CONFIDENCE:
        anchor = neighbors[0]
        place = _create_place_near(words, name, anchors[anchor])
    else:
        return Resolution()
    place = _refine_position(
        place,
        list(offsets.values()),
        adjacent_places=[anchors[entity] for entity in neighbors],
        nearby_places=[anchors[entity] for entity in anchors if entity.role == Role.INCIDENTAL],
    )
    return Resolution(
        place,
        APPROXIMATION_CONFIDENCE_FACTOR * resolutions[anchor].confidence * subject.role_confidence,
    )


def approximate_entity(
    entity: Entity, name: str, subject: Resolution, qualifier: Resolution
) -> Resolution:
    """Estimate an entity's position from its qualifier, or from its role and the subject.

    Parameters
    ----------
    entity
        An entity that is not in the gazetteer.
    name
        Its name as the text writes it.
    subject, qualifier
        The resolutions of the text's subject and of `entity.qualifier`; empty ones if absent.

    Returns
    -------
    Resolution
        Whichever of the two estimates has the smaller radius, or no place if neither applies.
    """
    confidence_by_place = {}
    if qualifier.anchor_place:
        place = _create_place_inside(entity.words, name, qualifier.anchor_place)
        confidence_by_place[place] = qualifier.confidence
    if subject.anchor_place and entity.role != Role.INCIDENTAL:
        if entity.role == Role.TARGET:  # another name for the subject
            place = subject.anchor_place
        elif entity.role == Role.CHILD:
            place = _create_place_inside(entity.words, name, subject.anchor_place)
        else:
            place = _create_place_near(entity.words, name, subject.anchor_place)
        confidence_by_place[place] = subject.confidence * entity.role_confidence
    if not confidence_by_place:
        return Resolution()
    place = min(confidence_by_place, key=_get_extent_km)
    return Resolution(place, APPROXIMATION_CONFIDENCE_FACTOR * confidence_by_place[place])


def create_place_from_proxy(words: tuple[str, ...], name: str, proxy: Place) -> Place:
    """Create an approximate place for a name that contains the name of a gazetteer place.

    Parameters
    ----------
    words, name
        The name, normalized and as written: "Satara District" or "Southern California".
    proxy
        The gazetteer place: Satara or California.

    Returns
    -------
    Place
        A circle around `proxy`, or the part of it that a compass word selects.
    """
    specific_words, _ = split_generic_word(words)
    first_word = specific_words[0]
    if first_word not in COMPASS_BEARINGS or proxy.kind in ("town", "district"):
        return replace(_create_place_near(words, name, proxy), parents=proxy.parents)
    region = replace(_create_place_inside(words, name, proxy), kind="region")
    bearing = COMPASS_BEARINGS[first_word]
    if bearing is None:
        return region
    # This circle covers about half of the proxy's.
    extent_km = _get_extent_km(proxy)
    lat, lon = compute_destination(proxy.lat, proxy.lon, bearing, 0.45 * extent_km)
    return _move_to_circle(region, _Circle(lat, lon, 0.75 * extent_km))


def _get_extent_km(place: Place) -> float:
    """Return the radius of a place: its own if it is approximate, otherwise the gazetteer's."""
    if place.radius_km is not None:
        return place.radius_km
    return float(gazetteer.load_gazetteer().table["radius_km"][place.id]) if place.id else 0.0


def _create_place_inside(words: tuple[str, ...], name: str, parent: Place) -> Place:
    """Create an approximate place that is only known to lie within `parent`."""
    generic_word = split_generic_word(words)[1]
    is_town = parent.kind == "town" and parent.radius_km is None
    return Place(
        name=" ".join(name.split()),
        kind=KINDS_BY_GENERIC_WORD[generic_word][0].name.lower() if generic_word else "place",
        lat=parent.lat,
        lon=parent.lon,
        country=parent.country,
        parents=gazetteer.get_parent_names(parent),
        radius_km=round(_get_extent_km(parent) + (TOWN_BUFFER_KM if is_town else 0), 1),
    )


def _create_place_near(words: tuple[str, ...], name: str, anchor: Place) -> Place:
    """Create an approximate place that is only known to touch or surround `anchor`."""
    radius_km = round(_get_extent_km(anchor) + NEIGHBORHOOD_RADIUS_KM, 1)
    is_local = anchor.kind not in ("country", "continent")
    return replace(
        _create_place_inside(words, name, anchor),
        country=anchor.country if is_local else None,
        parents=anchor.parents[-1:] if is_local else (),
        radius_km=radius_km,
    )


def _parse_offset_circle(text: str, mention: Mention, origin: Place) -> _Circle | None:
    """Return the circle that a phrase such as "12 km north of" before `mention` describes."""
    match = _OFFSET_PHRASE.search(text, max(0, mention.start - 80), mention.start)
    if not match or _get_extent_km(origin) > NEARBY_RADIUS_KM:
        return None
    count = match["count"].lower()
    distance_km = _NUMBER_WORDS.index(count) + 1 if count in _NUMBER_WORDS else float(count)
    distance_km *= _KM_PER_MILE if match["unit"].lower() == "mi" else 1
    bearing = COMPASS_BEARINGS.get(re.sub(r"\W", "", match["direction"].lower()))
    if bearing is None:
        return None
    lat, lon = compute_destination(origin.lat, origin.lon, bearing, distance_km)
    # Eight compass points leave an error of up to 22.5°, and the distance may be by road.
    return _Circle(lat, lon, 0.45 * distance_km + _get_extent_km(origin))


def _refine_position(
    place: Place,
    offsets: Sequence[_Circle],
    adjacent_places: Sequence[Place],
    nearby_places: Sequence[Place],
) -> Place:
    """Move an approximate place to the smallest estimated circle that is consistent with it."""
    circles = list(offsets)
    for anchors, margin_km in (
        (adjacent_places, NEIGHBORHOOD_RADIUS_KM),
        (nearby_places, NEARBY_RADIUS_KM),
    ):
        consistent_anchors = [
            anchor
            for anchor in anchors
            if _get_extent_km(anchor) < NEARBY_RADIUS_KM
            and _may_contain_point(place, anchor.lat, anchor.lon)
        ]
        if consistent_anchors:
            circles.append(_compute_median_circle(consistent_anchors, margin_km))
    circles = [
        circle
        for circle in circles
        if circle.radius_km < _get_extent_km(place)
        and _may_contain_point(place, circle.lat, circle.lon)
    ]
    if not circles:
        return place
    return _move_to_circle(place, min(circles, key=lambda circle: circle.radius_km))


def _compute_median_circle(places: Sequence[Place], margin_km: float) -> _Circle:
    """Return the circle at the median of `places` that covers half of them, plus `margin_km`."""
    lat, lon = np.array([(place.lat, place.lon) for place in places]).T
    lon = lon[0] + (lon - lon[0] + 180) % 360 - 180  # they may straddle the antimeridian
    center = float(np.median(lat)), float((np.median(lon) + 180) % 360 - 180)
    covering_radii_km = compute_haversine_km(*center, lat, lon) + [
        _get_extent_km(place) for place in places
    ]
    return _Circle(*center, float(np.median(covering_radii_km)) + margin_km)


def _may_contain_point(place: Place, lat: float, lon: float) -> bool:
    """Return whether a point is within `NEIGHBORHOOD_RADIUS_KM` of the circle of `place`."""
    return bool(
        compute_haversine_km(place.lat, place.lon, lat, lon)
        < _get_extent_km(place) + NEIGHBORHOOD_RADIUS_KM
    )


def _move_to_circle(place: Place, circle: _Circle) -> Place:
    """Return a copy of `place` with the center and radius of `circle`."""
    lat, lon, radius_km = circle
    return replace(place, lat=round(lat, 4), lon=round(lon, 4), radius_km=round(radius_km, 1))


def _find_smallest_parent(parents: Sequence[Entity], anchor_places: dict[Entity, Place]) -> Entity:
    """Descend from the first parent to successively smaller ones, skipping any outside it."""
    smallest = parents[0]
    for parent in parents[1:]:
        outer, inner = anchor_places[smallest], anchor_places[parent]
        if _get_extent_km(inner) < _get_extent_km(outer) and _may_contain_point(
            outer, inner.lat, inner.lon
        ):
            smallest = parent
    return smallest
