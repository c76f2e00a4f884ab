"""Match the mentions of a text with those of an edited version of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from toponymy.text.document import Document

MIN_SHARED_BIGRAM_RATIO = 1 / 3  # unrelated English texts share about a tenth

_CONTEXT_LENGTHS = (64, 32, 16, 8, 4, 2)  # characters
# The lengths to compare before and after a mention, most specific first.
_CONTEXT_WINDOWS = [
    *(window for n in _CONTEXT_LENGTHS for window in ((n, n), (n, 0), (0, n))),
    (0, 0),
]


def align_mentions(old: Document, new: Document) -> dict[int, int]:
    """Find the mentions of `old` that are still in `new`, in linear time.

    Parameters
    ----------
    old, new
        A tagged text before and after an edit.

    Returns
    -------
    dict
        The index in `new.mentions` for each surviving index in `old.mentions`. It is empty if
        `new` is an unrelated text, whose names may refer to other places.
    """
    if old.text != new.text and not _is_revision(old.text, new.text):
        return {}
    matches = _match_unchanged_ends(old, new)
    for window in _CONTEXT_WINDOWS:
        old_groups = _group_by_context(old, matches.keys(), window)
        new_groups = _group_by_context(new, matches.values(), window)
        for context, old_indices in old_groups.items():
            new_indices = new_groups.get(context, [])
            if len(old_indices) == len(new_indices):
                matches.update(zip(old_indices, new_indices, strict=True))
    return matches


def _is_revision(old_text: str, new_text: str) -> bool:
    """Return whether the texts share `MIN_SHARED_BIGRAM_RATIO` of the shorter one's bigrams."""
    old_bigrams, new_bigrams = _count_word_bigrams(old_text), _count_word_bigrams(new_text)
    shared_count = (old_bigrams & new_bigrams).total()
    return shared_count >= MIN_SHARED_BIGRAM_RATIO * min(old_bigrams.total(), new_bigrams.total())


def _count_word_bigrams(text: str) -> Counter[int]:
    """Count word bigrams by their hashes, which take less memory than the words."""
    return Counter(map(hash, pairwise(["", *re.findall(r"\w+", text.casefold()), ""])))


def _match_unchanged_ends(old: Document, new: Document) -> dict[int, int]:
    """Match by offset in the common prefix and suffix, where contexts may repeat."""
    prefix_length = _measure_common_prefix(old.text, new.text)
    suffix_length = _measure_common_prefix(
        old.text[prefix_length:][::-1], new.text[prefix_length:][::-1]
    )
    # Near an edit the texts may coincide, as two sentences that start with the same name do.
    margin = 0 if old.text == new.text else _CONTEXT_LENGTHS[0]
    new_indices = {
        (mention.start, mention.text): index for index, mention in enumerate(new.mentions)
    }
    matches = {}
    for index, mention in enumerate(old.mentions):
        if mention.end + margin <= prefix_length:
            start = mention.start
        elif mention.start - margin >= len(old.text) - suffix_length:
            start = mention.start + len(new.text) - len(old.text)
        else:
            continue
        if (start, mention.text) in new_indices:
            matches[index] = new_indices[start, mention.text]
    return matches


def _measure_common_prefix(first: str, second: str) -> int:
    """Return the length of the longest common prefix of two strings."""
    mismatches = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))


def _group_by_context(
    document: Document, matched_indices: Iterable[int], window: tuple[int, int]
) -> dict[str, list[int]]:
    """Group the unmatched mentions that have a full `window` of context around them."""
    excluded, groups = set(matched_indices), defaultdict(list)
    for index, mention in enumerate(document.mentions):
        start, end = mention.start - window[0], mention.end + window[1]
        if index not in excluded and start >= 0 and end <= len(document.text):
            groups[document.text[start:end].casefold()].append(index)
    return groups
