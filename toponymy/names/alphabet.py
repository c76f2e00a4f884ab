"""Normalize, encode and capitalize place names."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anyascii import anyascii

from toponymy.errors import InputError
from toponymy.types import IntArray

MAX_NAME_LENGTH = 200
MAX_ALPHABET_SIZE = 120
BOUNDARY_CODE = 0  # precedes a name's first letter and follows its last

NAME_PUNCTUATION = " -'."
PUNCTUATION_TRANSLATION = str.maketrans(dict.fromkeys("’‘ʼ`´", "'") | dict.fromkeys("‐‑‒–—−", "-"))
_WORD_PATTERN = re.compile(r"[^ \-'.]+")


@dataclass(frozen=True)
class Alphabet:
    """The characters that an atlas can score.

    Attributes
    ----------
    letters
        The distinct characters. A character's code is its index plus one.
    """

    letters: str

    @classmethod
    def from_names(cls, names: Iterable[str], max_size: int = MAX_ALPHABET_SIZE) -> Alphabet:
        """Build an alphabet from the most frequent letters of `names`.

        Parameters
        ----------
        names
            Training names, in any case.
        max_size
            The maximum number of characters, including punctuation.

        Returns
        -------
        Alphabet
            Always includes a to z, so that any script can be transliterated into it.
        """
        letters = set(string.ascii_lowercase + NAME_PUNCTUATION)
        counts = Counter(c for c in fold_text(" ".join(names)) if c.isalpha() and c not in letters)
        letters.update(letter for letter, _ in counts.most_common(max_size - len(letters)))
        return cls("".join(sorted(letters)))

    def __len__(self) -> int:
        """Return the number of codes, including `BOUNDARY_CODE`."""
        return len(self.letters) + 1

    def transliterate(self, text: str) -> str:
        """Rewrite `text` using only the characters of this alphabet.

        Parameters
        ----------
        text
            A name or part of one, in any case or script.

        Returns
        -------
        str
            Case-folded text. Unknown letters become ASCII, and digits and symbols become spaces.
            Whitespace is not collapsed.
        """
        folded_text = self._fold_text(text)
        if self._code_by_letter.keys() >= set(folded_text):
            return folded_text
        return "".join(
            c if c in self._code_by_letter else self._transliterate_character(c)
            for c in folded_text
        )

    def normalize_name(self, name: str) -> str:
        """Validate `name` and convert it to the form that the model scores.

        Parameters
        ----------
        name
            A name in any case, script or Unicode form.

        Returns
        -------
        str
            The transliterated name with normalized whitespace.

        Raises
        ------
        InputError
            If `name` is not a string, is empty, exceeds `MAX_NAME_LENGTH` or has no letters.
        """
        # These messages are exported in the `problem` column of `locate_all`, beside the name.
        if not isinstance(name, str):
            raise InputError(f"A name must be text, not {type(name).__name__}.")
        name = unicodedata.normalize("NFC", " ".join(name.split()))
        if not name:
            raise InputError("The name is empty.")
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"The name has {len(name):,} characters, and the limit is {MAX_NAME_LENGTH}."
            )
        normalized_name = normalize_whitespace(self.transliterate(name))
        if not (any(map(str.isalpha, name)) and any(map(str.isalpha, normalized_name))):
            raise InputError("The name has no letters, only digits or symbols.")
        return normalized_name

    def encode(self, normalized_names: Sequence[str]) -> IntArray:
        """Convert names to rows of codes.

        Parameters
        ----------
        normalized_names
            Names that contain only characters of this alphabet.

        Returns
        -------
        IntArray
            Shape (names, longest name + 2). Rows start and are padded with `BOUNDARY_CODE`.
        """
        max_length = max(map(len, normalized_names), default=0)
        codes = np.zeros((len(normalized_names), max_length + 2), np.int64)
        for row, name in zip(codes, normalized_names, strict=True):
            row[1 : len(name) + 1] = [self._code_by_letter[c] for c in name]
        return codes

    def decode(self, codes: IntArray) -> str:
        """Convert one row of codes to text.

        Parameters
        ----------
        codes
            A one-dimensional array, such as a row from `encode`.

        Returns
        -------
        str
            The characters, with each `BOUNDARY_CODE` skipped.
        """
        return "".join(self.letters[code - 1] for code in codes.tolist() if code != BOUNDARY_CODE)

    @cached_property
    def _code_by_letter(self) -> dict[str, int]:
        return {letter: code for code, letter in enumerate(self.letters, start=1)}

    @staticmethod
    def _fold_text(text: str) -> str:
        """Remove the differences that the model ignores. A subclass may preserve more."""
        return fold_text(text)

    def _transliterate_character(self, character: str) -> str:
        """Return the replacement for a character that is not in the alphabet."""
        category = unicodedata.category(character)
        if category[0] in "LM":
            return "".join(c for c in anyascii(character).lower() if c in self._code_by_letter)
        return "" if category == "Cf" else " "  # Cf is invisible: soft hyphens, joiners


def fold_text(text: str) -> str:
    """Remove differences of case, Unicode form, and apostrophe and hyphen style.

    Parameters
    ----------
    text
        Text in any script.

    Returns
    -------
    str
        Case-folded text in NFC, with accents preserved.
    """
    text = unicodedata.normalize("NFKC", text.translate(PUNCTUATION_TRANSLATION))
    # Uppercasing first merges letters that have the same capital, such as Turkish ı and i.
    return unicodedata.normalize("NFC", text.upper().casefold())


def restore_final_sigma(folded_text: str) -> str:
    """Undo the conversion of the Greek final sigma by `fold_text`.

    Parameters
    ----------
    folded_text
        Text in which ς was folded to σ.

    Returns
    -------
    str
        The text with ς at the end of each word.
    """
    return re.sub(r"σ(?=$|[ -])", "ς", folded_text)


def normalize_whitespace(text: str) -> str:
    """Collapse runs of whitespace to one space.

    Parameters
    ----------
    text
        A name or part of one.

    Returns
    -------
    str
        The text with no space at either end or beside a hyphen.
    """
    return re.sub(" ?- ?", "-", " ".join(text.split()))


def find_particles(names: Iterable[str]) -> list[str]:
    """Find the words that are usually lowercase inside a name, such as "de" and "im".

    Parameters
    ----------
    names
        Names with their original capitalization.

    Returns
    -------
    list of str
        Sorted, case-folded words that are lowercase at least twice and more often than not.
    """
    lowercase_counts: Counter[str] = Counter()
    capitalized_counts: Counter[str] = Counter()
    for name in names:
        if name == name.lower():  # an all-lowercase name is no evidence of capitalization
            continue
        for word in _WORD_PATTERN.findall(name)[1:]:
            counts = lowercase_counts if word[0].islower() else capitalized_counts
            counts[fold_text(word)] += 1
    return sorted(
        word for word, count in lowercase_counts.items() if count > max(capitalized_counts[word], 1)
    )


def capitalize_name(normalized_name: str, particles: Collection[str]) -> str:
    """Capitalize a name for display.

    Parameters
    ----------
    normalized_name
        A lowercase name.
    particles
        Words that stay lowercase unless they start the name.

    Returns
    -------
    str
        The name with every other word capitalized and Greek final sigmas restored.
    """

    def capitalize_word(match: re.Match[str]) -> str:
        word = match[0]
        return word if match.start() > 0 and word in particles else word.capitalize()

    return restore_final_sigma(_WORD_PATTERN.sub(capitalize_word, normalized_name))
