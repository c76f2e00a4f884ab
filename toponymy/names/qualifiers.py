"""Remove bracketed qualifiers, such as "(historical)", from place names."""

import re
import unicodedata
from functools import lru_cache

_PUNCTUATION = re.compile(r"[^\w\s'.-]")
_SEPARATORS = " ,;:/-‐‑‒–—−"


def strip_qualifiers(name: str) -> str:
    """Return `name` without its bracketed text.

    Parameters
    ----------
    name
        A place name. Its brackets may be of any Unicode type, nested or mismatched. An unclosed
        bracket, as in a truncated field, extends to the end of the name.

    Returns
    -------
    str
        The text outside brackets, or `name` unchanged if that text has no letters.
    """
    outer_parts, depth, start = [], 0, 0
    for match in _PUNCTUATION.finditer(name):
        depth_change = _get_depth_change(match[0])
        if depth_change == 1 and depth == 0:
            outer_parts.append(name[start : match.start()])
        if depth_change == -1 and depth == 1:
            start = match.end()
        depth = max(0, depth + depth_change)
    if not outer_parts:
        return name
    if depth == 0:
        outer_parts.append(name[start:])
    stripped = " ".join("".join(outer_parts).split()).strip(_SEPARATORS)
    return stripped if any(map(str.isalpha, stripped)) else name


@lru_cache(maxsize=1024)
def _get_depth_change(character: str) -> int:
    """Return 1 if `character` is an opening bracket, -1 if it is a closing one, and 0 otherwise."""
    # Categories Ps and Pe also contain quotation marks, whose text is part of the name.
    if "QUOTATION" in unicodedata.name(character, ""):
        return 0
    category = unicodedata.category(character)
    if category == "Ps" or character in "<＜":
        return 1
    return -1 if category == "Pe" or character in ">＞" else 0
