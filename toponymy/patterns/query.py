"""Parse a query such as "-itz + -ow, Llan-". Patterns are literal text, not regular expressions."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from toponymy.errors import InputError
from toponymy.names.alphabet import fold_text, restore_final_sigma

MAX_QUERY_LENGTH = 400  # characters
MAX_GROUPS = 6  # more colors than this are indistinguishable as dots
MAX_PATTERNS_PER_GROUP = 12
MAX_PATTERN_LENGTH = 40

_UNION_OPERATOR = re.compile(r"[+/]|(?<=-) (?:and|or) | (?:and|or) (?=-)")
# "-itz -ow" and "Llan- Aber-" lack only a comma, but the space in "Bad -" is part of the pattern.
_IMPLICIT_SEPARATOR = re.compile(r"(?<=\w) (?=-\w)|(?<=\w-) (?=[\w-])")

PatternPosition = Literal["start", "end", "anywhere"]


@dataclass(frozen=True, slots=True)
class Pattern:
    """Case-folded text, and whether it must be a prefix, a suffix or any substring of a name."""

    text: str
    position: PatternPosition

    def __str__(self) -> str:
        if self.position == "start":
            return f"{self.text.capitalize()}-"
        if self.position == "end":
            return f"-{restore_final_sigma(self.text)}"
        return f"-{self.text}-"

    def matches_name(self, normalized_name: str) -> bool:
        """Test one name against this pattern.

        Parameters
        ----------
        normalized_name
            A case-folded name.

        Returns
        -------
        bool
            True if `text` occurs in the name at `position`.
        """
        if self.position == "start":
            return normalized_name.startswith(self.text)
        if self.position == "end":
            return normalized_name.endswith(self.text)
        return self.text in normalized_name

    def subsumes(self, other: Pattern) -> bool:
        """Test whether this pattern is at least as general as another, as -kon is to -ikon.

        Parameters
        ----------
        other
            The possibly more specific pattern.

        Returns
        -------
        bool
            True if every name that matches `other` also matches this pattern.
        """
        return self.position in ("anywhere", other.position) and self.matches_name(other.text)


@dataclass(frozen=True)
class PatternGroup:
    """A union of distinct patterns: a name counts once if it matches any of them."""

    patterns: tuple[Pattern, ...]

    def __str__(self) -> str:
        return " + ".join(map(str, self.patterns))

    @property
    def minimal_patterns(self) -> list[Pattern]:
        """The patterns that no other pattern in the group subsumes."""
        return [
            pattern
            for pattern in self.patterns
            if not any(other != pattern and other.subsumes(pattern) for other in self.patterns)
        ]


def parse_query(query: str, transliterate: Callable[[str], str] = str) -> list[PatternGroup]:
    """Parse a query into groups of patterns.

    Parameters
    ----------
    query
        Groups separated by "," or ";", each with patterns joined by "+", "/", "and" or "or". "-by"
        is a suffix, "Llan-" is a prefix, and "-ing-" or "ing" matches anywhere. Case is ignored.
    transliterate
        Converts each pattern's text to the alphabet of the names to be searched.

    Returns
    -------
    list of PatternGroup
        At least one group, in query order and without duplicates.

    Raises
    ------
    InputError
        If the query is empty, contains a digit or symbol, or exceeds a `MAX_` limit of this module.
    """
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(
            f"The patterns have {len(query):,} characters; the limit is {MAX_QUERY_LENGTH}."
        )
    groups: list[PatternGroup] = []
    for group_text in re.split("[,;]", _normalize_query(query)):
        tokens = filter(None, map(str.strip, group_text.split("+")))
        patterns = tuple(dict.fromkeys(_parse_pattern(token, transliterate) for token in tokens))
        if len(patterns) > MAX_PATTERNS_PER_GROUP:
            raise InputError(
                f"A group has {len(patterns)} patterns; the limit is {MAX_PATTERNS_PER_GROUP}."
            )
        if patterns:
            groups.append(PatternGroup(patterns))
    groups = list(dict.fromkeys(groups))
    if not groups:
        raise InputError("Type an ending such as -by, or a beginning such as Llan-.")
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"A map takes {MAX_GROUPS} patterns or groups, not {len(groups)}; join some with +."
        )
    return groups


def is_name_character(character: str) -> bool:
    """Test whether a character can be part of a normalized name or a pattern.

    Parameters
    ----------
    character
        One code point.

    Returns
    -------
    bool
        True for a letter, combining mark, space, hyphen, apostrophe or period.
    """
    return unicodedata.category(character)[0] in "LM" or character in " -'."


def _normalize_query(query: str) -> str:
    """Fold case, remove invisible characters, and rewrite the operators as "+" and ","."""
    query = "".join(c for c in fold_text(query) if unicodedata.category(c) != "Cf")
    query = _UNION_OPERATOR.sub("+", " ".join(query.split()))
    query = re.sub(r" ?\+ ?", "+", query)
    return _IMPLICIT_SEPARATOR.sub(",", query)


def _parse_pattern(token: str, transliterate: Callable[[str], str]) -> Pattern:
    """Validate one pattern, and derive its position from its leading and trailing hyphens."""
    for character in token:
        if not is_name_character(character):
            raise InputError(
                f"A pattern cannot hold “{character if character.isprintable() else '?'}”; "
                "write plain letters, as in -by, Llan- or -ing-."
            )
    text = transliterate(token.removeprefix("-").removesuffix("-"))
    if not any(map(str.isalpha, text)):
        raise InputError(f"The pattern “{token[:MAX_PATTERN_LENGTH]}” has no letters.")
    if len(text) > MAX_PATTERN_LENGTH:
        raise InputError(f"A pattern has {len(text)} letters; the limit is {MAX_PATTERN_LENGTH}.")
    if token.startswith("-") == token.endswith("-"):
        return Pattern(text, "anywhere")
    return Pattern(text, "end" if token.startswith("-") else "start")
