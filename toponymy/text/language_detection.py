"""Detect text that is not in English, which the tagger would mislabel with high confidence."""

import re

NON_ENGLISH_WARNING = "This does not look like English, the only language that the model reads."

_SAMPLE_CHARACTERS = 2000  # only this prefix of the text is examined
_MIN_LOWERCASE_WORDS = 8  # a text with fewer may be a headline or a list
_MIN_STOP_WORD_FRACTION = 0.04  # relative to the lowercase words; about 0.25 in English prose
_FIRST_NON_LATIN_LETTER = "\u0250"  # the code point after Latin Extended-B
# Frequent English words, except those that occur in related languages, such as "in" and "was".
_ENGLISH_STOP_WORD = re.compile(
    "the|and|of|to|it|its|that|this|with|from|for|by|at|are|were|been|has|have|had|you|your|we|our"
    "|my|they|their|she|his|not|but|who|what|which|there|near|into|over|out|up|about|after|said"
)


def is_non_english(text: str) -> bool:
    """Return whether a text appears not to be in English.

    Parameters
    ----------
    text
        Any text. Only its first 2,000 characters are examined.

    Returns
    -------
    bool
        True if most letters are not Latin, or the text is prose with few English stop words.
    """
    words = re.findall(r"[^\W\d_]+", text[:_SAMPLE_CHARACTERS])
    letters = "".join(words)
    latin_count = sum(letter < _FIRST_NON_LATIN_LETTER for letter in letters)
    if 2 * latin_count < len(letters):
        return True
    lowercase_count = sum(map(str.islower, words))
    stop_word_count = sum(bool(_ENGLISH_STOP_WORD.fullmatch(word.lower())) for word in words)
    return (
        lowercase_count >= _MIN_LOWERCASE_WORDS
        and stop_word_count < _MIN_STOP_WORD_FRACTION * lowercase_count
    )
