"""The alphabet of a large atlas, which keeps letters that case folding merges, such as ı and ß."""

import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np
from anyascii import anyascii

from toponymy.names.alphabet import (
    BOUNDARY_CODE,
    NAME_PUNCTUATION,
    PUNCTUATION_TRANSLATION,
    Alphabet,
)
from toponymy.types import IntArray

UNACCENTED_LETTERS = string.ascii_lowercase + NAME_PUNCTUATION
MAX_LARGE_ALPHABET_SIZE = 200  # a code must fit in one byte

# `str.lower` would expand İ to two characters.
_TRANSLATION = PUNCTUATION_TRANSLATION | str.maketrans({"İ": "i", "ʻ": "'", "ʿ": "'"})


@dataclass(frozen=True)
class LargeAlphabet(Alphabet):
    """`UNACCENTED_LETTERS`, followed by other lowercase Latin letters.

    Letters of other scripts are transliterated.
    """

    @classmethod
    @override
    def from_names(
        cls, names: Iterable[str], max_size: int = MAX_LARGE_ALPHABET_SIZE
    ) -> LargeAlphabet:
        counts = Counter(cls._fold_text(" ".join(name for name in names if not name.isascii())))
        letters = [letter for letter, _ in counts.most_common() if _is_latin_variant(letter)]
        return cls(
            UNACCENTED_LETTERS + "".join(sorted(letters[: max_size - len(UNACCENTED_LETTERS)]))
        )

    def remove_accents(self, codes: IntArray) -> IntArray:
        """Replace each letter with the first letter of its ASCII transliteration.

        Parameters
        ----------
        codes
            Codes of this alphabet, in any shape.

        Returns
        -------
        IntArray
            Codes of `UNACCENTED_LETTERS` as uint8, in the same shape. Boundaries are unchanged.
        """
        return self._unaccented_codes[codes]

    def is_valid(self) -> bool:
        """Test whether the letters, which may come from an untrusted file, are well-formed."""
        return (
            self.letters.startswith(UNACCENTED_LETTERS)
            and len(set(self.letters)) == len(self.letters) <= MAX_LARGE_ALPHABET_SIZE
            and all(map(_is_latin_variant, self.letters.removeprefix(UNACCENTED_LETTERS)))
        )

    @cached_property
    def _unaccented_codes(self) -> IntArray:
        codes = [self._code_by_letter[_remove_accent(letter)] for letter in self.letters]
        return np.array([BOUNDARY_CODE, *codes], np.uint8)

    @staticmethod
    @override
    def _fold_text(text: str) -> str:
        if text.isascii() and "`" not in text:
            return text.lower()
        text = unicodedata.normalize("NFKC", text.translate(_TRANSLATION))
        return unicodedata.normalize("NFC", text.lower())


def _remove_accent(letter: str) -> str:
    return anyascii(letter).lower()[:1]


def _is_latin_variant(character: str) -> bool:
    """Test for a Latin letter outside ASCII that transliterates to an ASCII letter."""
    return (
        not character.isascii()
        and unicodedata.name(character, "").startswith("LATIN SMALL")
        and _remove_accent(character).isalpha()
    )
