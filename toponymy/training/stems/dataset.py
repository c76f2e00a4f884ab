"""Names with their stems: labeled by rules for training, or read from a file for evaluation."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd

from toponymy.derivation.candidates import StemForm, find_candidate_pairs
from toponymy.derivation.generic_words import (
    FEATURE_KINDS,
    GENERIC_WORDS_BY_KIND,
    PARTICLES,
    QUALIFIERS,
)
from toponymy.derivation.geometry import SpatialIndex
from toponymy.derivation.stems import ParsedName, is_specific_word, parse
from toponymy.errors import InputError
from toponymy.geo.gazetteer_format import tokenize_name

# The kinds of feature that other features are named after.
_SOURCE_KINDS = frozenset(FEATURE_KINDS[: FEATURE_KINDS.index("park")])
_MAX_SOURCE_DISTANCE_M = 20_000
_TRAILING_GENERIC_WORDS = {
    "county", "parish", "creek", "river", "lake", "bayou", "brook", "run", "island", "mountain",
    "canyon",
}  # fmt: skip
_LEADING_GENERIC_WORDS = {"lake", "mount", "cape", "lac", "lago"}


class StemExample(NamedTuple):
    """A name labeled with its stem.

    Attributes
    ----------
    name
        The parsed name.
    category
        The category of its feature.
    stem
        Indices of the words that come from another place's name; empty if there are none.
    """

    name: ParsedName
    category: str
    stem: range

    @property
    def stem_key(self) -> str:
        """The words of the stem, concatenated without spaces."""
        return "".join(self.name.words[self.stem.start : self.stem.stop])


def label_stems_by_rules(features: gpd.GeoDataFrame) -> list[StemExample]:
    """Label each name using nearby features, which the model does not receive.

    The stem is the longest one shared with a source feature within 20 km, where countries and
    states rank last. Without such a feature, `infer_stem_without_context` applies.

    Parameters
    ----------
    features
        Columns `name`, `category` and `geometry`.

    Returns
    -------
    list of StemExample
        One example per row, in order.
    """
    categories = features["category"].tolist()
    names = list(map(parse, features["name"].tolist(), categories, strict=True))
    pairs = find_candidate_pairs(names, SpatialIndex(features.geometry.to_numpy()))
    pairs = pairs[
        (pairs["distance_m"] <= _MAX_SOURCE_DISTANCE_M) & (pairs["form"] == StemForm.DIRECT)
    ]
    pairs = pairs.assign(word_count=pairs["stop"] - pairs["start"])
    pairs["is_large_area"] = [names[row].kind in {"country", "state"} for row in pairs["source"]]
    stem_by_row: dict[int, range] = {}
    ranked_pairs = pairs.sort_values(
        ["is_large_area", "word_count", "start"], ascending=[True, False, True]
    )
    for source, derived, start, stop in ranked_pairs[
        ["source", "derived", "start", "stop"]
    ].to_numpy():
        if names[source].kind in _SOURCE_KINDS:
            stem_by_row.setdefault(derived, range(start, stop))
    return [
        StemExample(name, category, stem_by_row.get(row) or infer_stem_without_context(name))
        for row, (name, category) in enumerate(zip(names, categories, strict=True))
    ]


def infer_stem_without_context(name: ParsedName) -> range:
    """Infer the stem of a name that no nearby feature shares.

    Parameters
    ----------
    name
        The parsed name.

    Returns
    -------
    range
        Word indices. For a source kind, the name's own stem; otherwise the words next to a generic
        word such as "Creek" or "Mount". Empty if there is no stem.
    """
    if name.kind in _SOURCE_KINDS:
        has_no_proper_word = all(word in QUALIFIERS or word.isdigit() for word in name.stem)
        return range(0) if has_no_proper_word else range(name.start, name.stop)
    words = name.words
    for stop, word in enumerate(words[1:], 1):
        previous_word = words[stop - 1]
        if (
            word not in _TRAILING_GENERIC_WORDS
            or previous_word in PARTICLES | GENERIC_WORDS_BY_KIND[name.kind]
            or not previous_word.isalpha()
        ):
            continue
        if stop > 1 and _is_proper_noun(words[stop - 2]):
            return range(stop - 2, stop)
        if previous_word in QUALIFIERS:  # the stem of "Big Creek" includes the generic word
            return range(stop - 1, stop + 1)
        return range(stop - 1, stop)
    has_leading_generic = (
        len(words) > 1 and words[0] in _LEADING_GENERIC_WORDS and _is_proper_noun(words[1])
    )
    return range(1, 2) if has_leading_generic else range(0)


def read_stem_examples(path: Path) -> list[StemExample]:
    """Read labeled names.

    Parameters
    ----------
    path
        UTF-8 CSV file with `name`, `category` and `stem`, which is empty or consecutive words of
        the name.

    Returns
    -------
    list of StemExample
        One example per row, in order.

    Raises
    ------
    InputError
        If a stem does not occur in its name.
    """
    examples = []
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            name, stem_key = (
                parse(row["name"], row["category"]),
                "".join(tokenize_name(row["stem"])),
            )
            stem = next(
                (span for span, span_key in _iter_word_spans(name) if span_key == stem_key),
                range(0),
            )
            if stem_key and not stem:
                raise InputError(f"In {path.name}, “{row['stem']}” is not in “{row['name']}”.")
            examples.append(StemExample(name, row["category"], stem))
    return examples


def remove_evaluation_overlap(
    examples: Sequence[StemExample], evaluation_examples: Sequence[StemExample]
) -> list[StemExample]:
    """Drop the training examples that would leak an evaluation name or stem.

    Parameters
    ----------
    examples
        The training examples.
    evaluation_examples
        The examples to keep unseen.

    Returns
    -------
    list of StemExample
        The examples that have neither an evaluation name nor an evaluation stem. A generic stem
        such as "Lake" may still occur outside the example's own stem; a specific one may not.
    """
    evaluation_names = {example.name.words for example in evaluation_examples}
    evaluation_stems = {example.stem_key for example in evaluation_examples if example.stem}
    specific_stems = set(filter(is_specific_word, evaluation_stems))
    return [
        example
        for example in examples
        if example.name.words not in evaluation_names
        and example.stem_key not in evaluation_stems
        and specific_stems.isdisjoint(key for _, key in _iter_word_spans(example.name))
    ]


def _is_proper_noun(word: str) -> bool:
    """Return True for a specific word with a vowel, which excludes initialisms such as "Scs"."""
    return is_specific_word(word) and word.isalpha() and not set(word).isdisjoint("aeiouy")


def _iter_word_spans(name: ParsedName) -> Iterator[tuple[range, str]]:
    """Yield every contiguous span of the name's words, with its words concatenated."""
    for start in range(len(name.words)):
        for stop in range(start + 1, len(name.words) + 1):
            yield range(start, stop), "".join(name.words[start:stop])
