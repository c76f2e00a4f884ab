"""Label-preserving random augmentation of passages, and synthetic passages from a grammar."""

import re
import textwrap
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

from toponymy.errors import InputError
from toponymy.training.tagger.dataset import (
    LabeledSpan,
    Passage,
    parse_annotated_passage,
    read_utf8_lines,
)

SHORT_PASSAGE_LENGTH = 250  # characters; posts and headlines, where nonstandard case is common
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z0-9)]{3}[.!?]) +(?=[A-Z])")
_NONTERMINAL_PATTERN = re.compile(r"\{(\w+)\}")
_START_SYMBOL = "passage"
_FIRST_NON_LATIN_CHARACTER = "\u0250"  # follows the Latin Extended-B block

TextEdit = tuple[int, int, str]  # (start, end, replacement) for text[start:end]


class PassageAugmenter:
    """Randomizes names, case, layout and length, so that the model depends on none of them.

    Parameters
    ----------
    passages
        The training set, which supplies the rare words of place names.
    """

    def __init__(self, passages: Sequence[Passage]) -> None:
        name_words = {
            word
            for passage in passages
            for span in passage.spans
            for word in _WORD_PATTERN.findall(passage.text[span.start : span.end])
        }
        passage_counts = Counter(
            word
            for passage in passages
            for word in set(_WORD_PATTERN.findall(passage.text.lower()))
        )
        # Only rare names are replaced, because the model should learn well-known ones.
        self._rare_words = {
            word
            for word in name_words
            if word.istitle()
            and len(word) > 3
            and max(word) < _FIRST_NON_LATIN_CHARACTER
            and passage_counts[word.lower()] <= 3
        }
        self._replacement_words = sorted(self._rare_words)

    def __call__(self, passage: Passage, rng: Random) -> Passage:
        """Return `passage` after all augmentations, drawn with `rng`."""
        passage = drop_sentences(passage, rng)
        if rng.random() < 0.5:
            passage = self.replace_rare_names(passage, rng)
        passage = randomize_case(passage, rng)
        return randomize_layout(passage, rng)

    def replace_rare_names(self, passage: Passage, rng: Random) -> Passage:
        """Replace each rare word of a place name with another, with probability 0.7.

        Parameters
        ----------
        passage
            All occurrences of a word in it get the same replacement.
        rng
            The source of randomness.

        Returns
        -------
        Passage
            The edited text with adjusted spans.
        """
        words = list(_WORD_PATTERN.finditer(passage.text))
        rare_words = sorted({word[0].title() for word in words} & self._rare_words)
        replacements = {
            word: rng.choice(self._replacement_words) for word in rare_words if rng.random() < 0.7
        }
        replacements |= {old.upper(): new.upper() for old, new in replacements.items()}
        return apply_edits(
            passage,
            [(*word.span(), replacements[word[0]]) for word in words if word[0] in replacements],
        )


def drop_sentences(passage: Passage, rng: Random) -> Passage:
    """Drop each sentence that has no place name, except the first, with probability 0.6.

    Parameters
    ----------
    passage
        The passage to shorten, which saves training time.
    rng
        The source of randomness.

    Returns
    -------
    Passage
        The edited text with adjusted spans.
    """
    boundaries = [match.start() for match in _SENTENCE_BOUNDARY_PATTERN.finditer(passage.text)]
    return apply_edits(
        passage,
        [
            (start, end, "")
            for start, end in pairwise([*boundaries, len(passage.text)])
            if not any(span.start < end and start < span.end for span in passage.spans)
            and rng.random() < 0.6
        ],
    )


def randomize_case(passage: Passage, rng: Random) -> Passage:
    """Randomly convert a passage, or its first sentence, to lower, upper or headline case.

    Parameters
    ----------
    passage
        Converted with probability 0.3 if shorter than `SHORT_PASSAGE_LENGTH`, otherwise 0.06.
    rng
        The source of randomness.

    Returns
    -------
    Passage
        The edited text with adjusted spans.
    """
    is_short = len(passage.text) < SHORT_PASSAGE_LENGTH
    if rng.random() > (0.3 if is_short else 0.06):
        return passage
    convert_case: Callable[[str], str] = rng.choice(
        [str.lower, str.lower, str.upper, _to_headline_case]
    )
    end = len(passage.text)
    if convert_case is not str.lower and (
        boundary := _SENTENCE_BOUNDARY_PATTERN.search(passage.text)
    ):
        end = rng.choice([end, boundary.start(), boundary.start()])
    words = _WORD_PATTERN.finditer(passage.text, 0, end)
    return apply_edits(passage, [(*word.span(), convert_case(word[0])) for word in words])


def randomize_layout(passage: Passage, rng: Random) -> Passage:
    """Randomly wrap the lines, put line breaks between sentences, or drop the final period.

    Parameters
    ----------
    passage
        Gets at most one of these edits, each with a probability of about 0.08.
    rng
        The source of randomness.

    Returns
    -------
    Passage
        The edited text with adjusted spans.
    """
    text, random_value = passage.text, rng.random()
    if random_value < 0.08 and "\n" not in text:
        width = rng.randint(20, 80)
        lines = textwrap.wrap(text, width, drop_whitespace=False, break_on_hyphens=False)
        line_ends = [end for end in accumulate(map(len, lines)) if text[end - 1 : end] == " "]
        return apply_edits(passage, [(end - 1, end, "\n") for end in line_ends])
    if random_value < 0.16:
        boundaries = [
            match for match in _SENTENCE_BOUNDARY_PATTERN.finditer(text) if rng.random() < 0.6
        ]
        return apply_edits(
            passage, [(*match.span(), rng.choice(["\n", "\n\n"])) for match in boundaries]
        )
    if (
        random_value < 0.24
        and text.endswith(".")
        and all(span.end < len(text) for span in passage.spans)
    ):
        return Passage(text[:-1], passage.spans)
    return passage


def apply_edits(passage: Passage, edits: Sequence[TextEdit]) -> Passage:
    """Apply text replacements and shift the spans accordingly.

    Parameters
    ----------
    passage
        The original passage.
    edits
        Sorted and non-overlapping. An edit that crosses a span boundary is skipped.

    Returns
    -------
    Passage
        The edited text with adjusted spans.
    """
    boundaries = {boundary for span in passage.spans for boundary in span[:2]}
    edits = [
        edit for edit in edits if not any(edit[0] < boundary < edit[1] for boundary in boundaries)
    ]
    text, copied_end, edit_ends, shifts = "", 0, [], [0]
    for start, end, replacement in edits:
        text += passage.text[copied_end:start] + replacement
        copied_end = end
        edit_ends.append(end)
        shifts.append(len(text) - end)

    def shift_offset(offset: int) -> int:
        return offset + shifts[bisect_right(edit_ends, offset)]

    spans = tuple(
        LabeledSpan(shift_offset(span.start), shift_offset(span.end), span.role)
        for span in passage.spans
    )
    return Passage(text + passage.text[copied_end:], spans)


class PassageGrammar:
    """A context-free grammar that generates annotated passages.

    Parameters
    ----------
    path
        Rules in the format that `training-data/grammar.txt` describes.

    Raises
    ------
    InputError
        If the file is unreadable, or the start symbol or a referenced rule is undefined.
    """

    def __init__(self, path: Path) -> None:
        self._rules: dict[str, list[str]] = {}
        choices: list[str] = []
        for line in read_utf8_lines(path):
            if line.startswith("== "):
                choices = self._rules.setdefault(line[3:].strip(), [])
            elif line.strip() and not line.startswith("# "):
                choices += line.split(" ; ")
        nonterminals = _NONTERMINAL_PATTERN.findall(
            " ".join(choice for rule in self._rules.values() for choice in rule).lower()
        )
        if undefined := [
            name for name in [_START_SYMBOL, *nonterminals] if not self._rules.get(name)
        ]:
            raise InputError(f"The grammar “{path.name}” has no rule called “{undefined[0]}”.")

    def sample_passage(self, rng: Random) -> Passage:
        """Generate a passage by expanding the start symbol.

        Parameters
        ----------
        rng
            Chooses uniformly among the alternatives of each rule.

        Returns
        -------
        Passage
            The text with its labeled spans.
        """
        text = self._expand_rule(_START_SYMBOL, rng)
        # An abbreviation such as "Calif." takes no second period at the end of a sentence.
        return parse_annotated_passage(re.sub(r"(\.\|\w\])\.(?!\.)", r"\1", text))

    def _expand_rule(self, rule_name: str, rng: Random) -> str:
        """Expand a rule recursively; an uppercase `rule_name` gives uppercase text."""
        choice = rng.choice(self._rules[rule_name.lower()])
        text = _NONTERMINAL_PATTERN.sub(lambda match: self._expand_rule(match[1], rng), choice)
        return text.upper() if rule_name.isupper() else text


def _to_headline_case(word: str) -> str:
    """Capitalize the first letter, unless `word` is the "s" of a possessive."""
    return word if word == "s" else word[0].upper() + word[1:]
