"""The generator's alphabet, which keeps letters that case folding merges, such as ß and ı."""

import unicodedata
from typing import override

import numpy as np
from anyascii import anyascii

from toponymy.names.alphabet import Alphabet, fold_text, restore_final_sigma
from toponymy.types import BoolArray

# ’ and ‘ are distinct from the apostrophe: romanizations use them for a soft sign, hamza and ayn.
WRITTEN_PUNCTUATION = " -'.’‘"

_LOWERCASE_EXCEPTIONS = {
    "İ": "İ",  # its lowercase form, i, would be capitalized as I
    "Ð": "đ",  # no word starts with eth, so this is a misencoded Đ
    "ς": "σ",
    "ʻ": "‘",
}


class WrittenAlphabet(Alphabet):
    """An alphabet of lowercase letters as they are written, without case folding."""

    @override
    def transliterate(self, text: str) -> str:
        characters = []
        for character in unicodedata.normalize("NFC", text):
            letter = lowercase_character(character)
            if letter not in self.letters:
                letter = fold_text(character)
                if letter not in self.letters:
                    letter = super().transliterate(character)
            characters.append(letter)
        return "".join(characters)


def lowercase_character(character: str) -> str:
    """Convert a character to the form that the generator models.

    Parameters
    ----------
    character
        One code point.

    Returns
    -------
    str
        One code point, which is lowercase except for İ.
    """
    return _LOWERCASE_EXCEPTIONS.get(character) or character.lower()


def romanize_text(text: str, local_letters: str) -> str:
    """Transliterate the letters of other scripts than Latin, unless they are in local use.

    Parameters
    ----------
    text
        A prefix or an ending.
    local_letters
        Lowercase letters that are kept in either case.

    Returns
    -------
    str
        `text` with each such letter replaced by ASCII.
    """
    return "".join(
        anyascii(character)
        if character.isalpha()
        and lowercase_character(character) not in local_letters
        and not unicodedata.name(character, "").startswith("LATIN")
        else character
        for character in text
    )


def is_word_character(character: str) -> bool:
    """Test whether a character is a letter or a combining mark.

    Parameters
    ----------
    character
        One code point.

    Returns
    -------
    bool
        False for punctuation, digits and symbols.
    """
    return unicodedata.category(character)[0] in "LM"


def find_word_bounds(is_in_word: BoolArray) -> tuple[BoolArray, BoolArray]:
    """Find the first and the last character of each word.

    Parameters
    ----------
    is_in_word
        Shape (names, characters). The first and last columns must be False.

    Returns
    -------
    is_word_start, is_word_end : BoolArray
        Masks of the same shape. Each selects one element per word, in the same order.
    """
    return (
        is_in_word & ~np.roll(is_in_word, 1, axis=1),
        is_in_word & ~np.roll(is_in_word, -1, axis=1),
    )


def apply_case(name: str, is_uppercase: BoolArray) -> str:
    """Convert a name from the generator's alphabet to its written form.

    Parameters
    ----------
    name
        A lowercase name.
    is_uppercase
        One flag per character. Further flags are ignored.

    Returns
    -------
    str
        The name in NFC, with the flagged characters capitalized.
    """
    characters = (
        character.title() if flag else character.replace("İ", "i")
        for character, flag in zip(name, is_uppercase, strict=False)
    )
    return unicodedata.normalize("NFC", restore_final_sigma("".join(characters)))
