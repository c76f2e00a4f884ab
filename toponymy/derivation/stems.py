"""Split a name by rules into generic words and a stem: the part that derived names reuse."""

import re
from typing import NamedTuple

from toponymy.derivation.generic_words import (
    ALL_GENERIC_WORDS,
    GENERIC_WORDS_BY_KIND,
    KIND_BY_CATEGORY,
    PARTICLES,
    QUALIFIERS,
    ROAD_ABBREVIATIONS,
)
from toponymy.geo.gazetteer_format import tokenize_name

MAX_NAME_WORDS = 16  # later words are ignored
_MIN_STEM_LENGTH = 3  # letters
_NAME_ANNOTATION = re.compile(r"\s(\([^()]*\)|Census Designated Place$|CDP$)")  # as in "Wil (SG)"
_SURFACE_WORD = re.compile(r"[^\s\-–—/,()]+")
_STOP_WORDS = ALL_GENERIC_WORDS | PARTICLES | QUALIFIERS
_COMPOUND_SUFFIXES_BY_KIND = {  # generic words that German joins to the stem
    "river": ("bach", "kanal"), "lake": ("see",), "land": ("pass", "tal", "gletscher"),
    "road": ("strasse", "gasse", "weg", "platz"),
}  # fmt: skip
_SINGLE_GENERIC_KINDS = {"river", "lake", "mountain", "town"}  # "Hickory Run Creek" keeps "Run"
# Leading words that are part of the stem if the name also ends in a generic word.
_AMBIGUOUS_LEADING_WORDS = {"lake", "spring", "rock", "park", "high"}


class ParsedName(NamedTuple):
    """A tokenized feature name and the span of its stem.

    Attributes
    ----------
    words
        The normalized words, at most `MAX_NAME_WORDS`.
    start, stop
        The stem is `words[start:stop]`.
    kind
        The feature's member of `FEATURE_KINDS`, which determines the generic words.
    """

    words: tuple[str, ...]
    start: int
    stop: int
    kind: str

    @property
    def stem(self) -> tuple[str, ...]:
        """The name without the generic words of its own kind: "red lake" of "Red Lake River"."""
        return self.words[self.start : self.stop]

    @property
    def specific_words(self) -> list[str]:
        """The words for which `is_specific_word` is true."""
        return [word for word in self.words if is_specific_word(word)]

    @property
    def is_ambiguous(self) -> bool:
        """Whether the name has no specific words or more than two, so needs the stem model."""
        return not 1 <= len(self.specific_words) <= 2

    def get_stem_keys(self) -> set[str]:
        """Return the spaceless forms of the stem, one of which a derived name must contain."""
        stem = "".join(self.stem)
        if all(word in GENERIC_WORDS_BY_KIND[self.kind] or word.isdigit() for word in self.words):
            return {"".join(self.words)} if len(self.words) == 2 else set()  # "Fork Creek"
        keys = {
            stem,
            *(
                stem.removesuffix(suffix)
                for suffix in _COMPOUND_SUFFIXES_BY_KIND.get(self.kind, ())
            ),
        }
        if stem not in _STOP_WORDS:
            keys -= _STOP_WORDS  # "Bahnhof" is not a stem of "Bahnhofstrasse"
        if len(self.stem) == 1 and not is_specific_word(stem):
            keys.add("".join(self.words))
        return {key for key in keys if len(key) >= _MIN_STEM_LENGTH and not key.isdigit()}


def is_specific_word(word: str) -> bool:
    """Return whether a word can distinguish a feature from nearby features of the same kind.

    Parameters
    ----------
    word
        A normalized word.

    Returns
    -------
    bool
        False for a generic word, particle, qualifier, single letter or number.
    """
    return word not in _STOP_WORDS and len(word) > 1 and not word.isdigit()


def parse(name: str, category: str) -> ParsedName:
    """Tokenize a feature's name and strip the generic words of its kind.

    Parameters
    ----------
    name
        The name as written. Parenthesized annotations are ignored.
    category
        The feature's category, such as "river" or "school".

    Returns
    -------
    ParsedName
        The words and the stem, which is empty only if the name has no words.

    Raises
    ------
    KeyError
        If `category` is unknown.
    """
    kind = KIND_BY_CATEGORY[category]
    words = tuple(tokenize_name(_NAME_ANNOTATION.sub("", name))[:MAX_NAME_WORDS])
    if kind == "road" and len(words) > 1:  # only the last word: "St. Mary St" begins with a saint
        words = (*words[:-1], ROAD_ABBREVIATIONS.get(words[-1], words[-1]))
    generic_words, start, stop = GENERIC_WORDS_BY_KIND[kind], 0, len(words)
    while stop > 1 and (
        words[stop - 1] in generic_words or (kind == "dam" and words[stop - 1].isdigit())
    ):
        stop -= 1
        if kind in _SINGLE_GENERIC_KINDS:
            break
    if stop == len(words) or words[0] not in _AMBIGUOUS_LEADING_WORDS:
        while start < stop - 1 and (
            words[start] in generic_words or (start and words[start] in PARTICLES)
        ):
            start += 1
    return ParsedName(words, start, stop, kind)


def find_surface_form(name: str, stem_key: str) -> str:
    """Recover the spelling of a stem from the name that contains it.

    Parameters
    ----------
    name
        The name as written.
    stem_key
        A key from `ParsedName.get_stem_keys`.

    Returns
    -------
    str
        The shortest run of words that normalizes to `stem_key`, with its original case and accents,
        or else `stem_key` in title case.
    """
    word_matches = list(_SURFACE_WORD.finditer(name))[: 2 * MAX_NAME_WORDS]
    for length in range(len(word_matches)):
        for first, last in zip(word_matches, word_matches[length:], strict=False):
            surface_form = name[first.start() : last.end()]
            if "".join(tokenize_name(surface_form)) == stem_key:
                return surface_form
    return stem_key.title()
