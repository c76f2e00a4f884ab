"""Default inputs that the pages display for an atlas."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from toponymy.geo.place_labels import normalize_label
from toponymy.names.atlas import Atlas
from toponymy.paths import REGIONS_DIRECTORY, list_shipped_regions

_MAX_CANDIDATE_TOWNS = 30
_MIN_DISTANCE_FRACTION = 0.85  # of the maximum distance from the places already selected
_MAX_BLENDED_TOWNS = 200
_MAX_BLEND_COUNT = 40  # each is scored by the model
_MAX_BLEND_PARTNER_COUNT = 12
_MIN_BLEND_PART_LENGTH = 3
_MAX_BLEND_LENGTH = 14
_FALLBACK_NAMES = ("Newtown", "Newbury")
_SYLLABLE_START_PATTERN = re.compile("(?=[^aeiouy][aeiouy])")


@dataclass(frozen=True)
class ExampleInputs:
    """Example inputs for one atlas. Each attribute is a key of `examples.json`.

    Attributes
    ----------
    name, other
        Two names to locate.
    prefix, ending
        Constraints for generation.
    places
        Labels of places with dissimilar names.
    """

    name: str
    other: str
    prefix: str
    ending: str
    places: list[str]


_derived_examples: WeakKeyDictionary[Atlas, ExampleInputs] = WeakKeyDictionary()


def load_example_inputs(atlas: Atlas, region_id: str) -> ExampleInputs:
    """Load a shipped region's `examples.json`, or derive examples from the atlas.

    Parameters
    ----------
    atlas
        Its largest towns supply any examples that are not stored. For a large atlas or a country
        view, the names are blends of two towns, if these yield a plausible, unknown name.
    region_id
        The id of a shipped region, or any other string for a view or a user's atlas.

    Returns
    -------
    ExampleInputs
        Examples with up to three places.
    """
    path = REGIONS_DIRECTORY / region_id / "examples.json"
    if region_id in list_shipped_regions() and path.is_file():
        fields = json.loads(path.read_bytes())
        places = fields.pop("places", None) or _select_dissimilar_places(atlas)
        return ExampleInputs(places=places, **fields)
    if (examples := _derived_examples.get(atlas)) is None:
        examples = _derived_examples[atlas] = _derive_examples(atlas)
    return examples


def _derive_examples(atlas: Atlas) -> ExampleInputs:
    """Derive examples deterministically from the towns, without loading the generator."""
    towns = atlas.region.towns.head(_MAX_BLENDED_TOWNS)
    transliterate = atlas.model.alphabet.transliterate
    towns = towns.loc[[any(map(str.isalpha, transliterate(name))) for name in towns["name"]]]
    endings: Counter[str] = Counter()
    if "subdivision" in atlas.region.units:
        town_names = list(zip(map(atlas.spell, towns["name"]), towns["unit"], strict=True))
        endings.update(name[-3:] for name, _ in town_names if name[-3:].isalpha())
        candidates = islice(_iter_blends(town_names), _MAX_BLEND_COUNT)
        blends = (
            name for name in candidates if not (atlas.is_known(name) or atlas.is_unusual(name))
        )
        names = [*map(atlas.as_scored, islice(blends, 2)), *towns["name"]]
    else:
        names = list(map(atlas.as_scored, towns["name"].head(2)))
    first_name, second_name = list(dict.fromkeys([*names, *_FALLBACK_NAMES]))[:2]
    return ExampleInputs(
        name=first_name,
        other=second_name,
        prefix=first_name[:3],
        ending=max(endings, key=endings.__getitem__, default=second_name[-3:].lower()),
        places=_select_dissimilar_places(atlas),
    )


def _iter_blends(town_names: list[tuple[str, int]]) -> Iterator[str]:
    """Join the start of one name to the end of another, using each name once.

    `town_names` has normalized names with their units. Names are paired within a unit where
    possible, because they then probably share a language. The joint is a consonant that starts a
    syllable in both names, so that every pair of adjacent letters is attested.
    """
    names_by_unit: dict[int, list[str]] = {}
    for name, unit_index in town_names:
        if name.isalpha():
            names_by_unit.setdefault(unit_index, []).append(name)
    # A reader would recognize the parts of the largest towns, so they come last.
    unused_names = [name for names in names_by_unit.values() for name in names][::-1]
    while unused_names:
        first = unused_names.pop(0)
        head_stops = _find_syllable_starts(first)
        blends = (
            (first[:stop] + second[start:], second)
            for second in unused_names[:_MAX_BLEND_PARTNER_COUNT]
            for start in _find_syllable_starts(second)
            for stop in head_stops
            if first[stop] == second[start] and first[stop:] != second[start:]
        )
        if blend := next((pair for pair in blends if len(pair[0]) <= _MAX_BLEND_LENGTH), None):
            unused_names.remove(blend[1])
            yield blend[0]


def _find_syllable_starts(name: str) -> list[int]:
    """Return the indices of the consonants that precede a vowel and are not near either end."""
    letters = "".join(normalize_label(letter)[:1] or " " for letter in name)
    return [
        match.start()
        for match in _SYLLABLE_START_PATTERN.finditer(letters)
        if _MIN_BLEND_PART_LENGTH <= match.start() <= len(name) - _MIN_BLEND_PART_LENGTH
    ]


def _select_dissimilar_places(atlas: Atlas) -> list[str]:
    """Return the largest town's unit and up to two more, by approximate farthest-point sampling."""
    town_units = atlas.region.towns["unit"].unique()
    unit_indices = (town_units if len(town_units) else atlas.region.units.index)[
        :_MAX_CANDIDATE_TOWNS
    ]
    embeddings = atlas.checkpoint.get_distances().unit_embeddings[unit_indices].astype(float)
    selected_rows = [0]
    min_distances = np.full(len(unit_indices), np.inf)
    for _ in range(2):
        distances = np.linalg.norm(embeddings - embeddings[selected_rows[-1]], axis=1)
        min_distances = np.minimum(min_distances, distances)
        # Towns are sorted by population, so this selects the largest sufficiently distant one.
        is_distant = min_distances >= _MIN_DISTANCE_FRACTION * min_distances.max()
        selected_rows.append(int(np.argmax(is_distant)))
    return list(atlas.region.units["name"].iloc[unit_indices[selected_rows]].unique())
