"""Split text into WordPiece tokens, each with its capitalization, spacing and offsets."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from tokenizers import Tokenizer

from toponymy.types import IntArray

_CHUNK_CHARACTERS = 20_000  # per call of the tokenizer, which uses about 300 bytes per character
_NOT_PRINTABLE_ASCII = re.compile(r"[^\n -~]")
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_LINE_SEPARATORS = "\v\f\x85\u2028\u2029"
# Replaced by a space: emoji and other symbols, controls, lone surrogates and unusual spaces.
_BLANKED_UNICODE_CATEGORIES = {"So", "Sk", "Cc", "Cs", "Co", "Cn", "Me", "Zs"}
_ZERO_WIDTH_CHARACTERS = "\u200b\ufeff\ufe0e\ufe0f"


class TokenCase(IntEnum):
    """A token's capitalization, which is a separate model input as the vocabulary is uncased."""

    NONE = 0
    LOWER = 1
    TITLE = 2
    UPPER = 3


class TokenGap(IntEnum):
    """The separator between a token and the previous one."""

    SAME_WORD = 0
    NO_SPACE = 1
    SPACE = 2
    LINE = 3
    PARAGRAPH = 4


@dataclass(frozen=True)
class TokenSequence:
    """The tokens of a text, in order.

    Attributes
    ----------
    rows
        Shape (token count, 5): vocabulary id, `TokenCase`, `TokenGap`, start and end offset.
    """

    rows: IntArray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def inputs(self) -> IntArray:
        """The model's input columns: vocabulary id, `TokenCase` and `TokenGap`."""
        return self.rows[:, :3]

    @property
    def gaps(self) -> IntArray:
        """The `TokenGap` before each token."""
        return self.rows[:, 2]

    @property
    def start_offsets(self) -> IntArray:
        """The character offset at which each token starts."""
        return self.rows[:, 3]

    @property
    def end_offsets(self) -> IntArray:
        """The exclusive character offset at which each token ends."""
        return self.rows[:, 4]


class TaggerTokenizer:
    """Converts text to a `TokenSequence` with a BERT vocabulary.

    Parameters
    ----------
    tokenizer_json
        A serialized Hugging Face tokenizer.
    """

    def __init__(self, tokenizer_json: str) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is not the special token
        self._cls_input, self._sep_input = (
            np.array([[self._tokenizer.token_to_id(token), TokenCase.NONE, TokenGap.SPACE]])
            for token in ("[CLS]", "[SEP]")
        )
        self._terminator_ids = np.array(
            [self._tokenizer.token_to_id(terminator) for terminator in ".!?"]
        )

    @property
    def tokenizer_json(self) -> str:
        """The serialized tokenizer, as a checkpoint stores it."""
        return str(self._tokenizer.to_str())

    def tokenize(self, text: str) -> TokenSequence:
        """Tokenize a text in chunks, so that the tokenizer's memory use is bounded.

        Parameters
        ----------
        text
            Any string. Emoji and control characters are treated as spaces.

        Returns
        -------
        TokenSequence
            The tokens, with offsets into `text` and without [CLS] or [SEP].
        """
        chunk_rows = [np.zeros((0, 5), np.int32)]
        newline_count = 0
        for chunk_start, chunk in _iter_chunks(
            _NOT_PRINTABLE_ASCII.sub(_normalize_character, text)
        ):
            encoding = self._tokenizer.encode(chunk, add_special_tokens=False)
            rows: list[tuple[int, ...]] = []
            previous_end, previous_word_id = 0, None
            tokens = zip(encoding.ids, encoding.word_ids, encoding.offsets, strict=True)
            for token_id, word_id, (start, stop) in tokens:
                end = _skip_combining_marks(chunk, max(stop, previous_end))
                newline_count += chunk.count("\n", previous_end, start)
                if (
                    word_id == previous_word_id or start < previous_end
                ):  # one character can yield several tokens
                    gap = TokenGap.SAME_WORD
                elif newline_count and (rows or chunk_start):
                    gap = TokenGap.LINE if newline_count == 1 else TokenGap.PARAGRAPH
                elif rows and " " not in chunk[previous_end:start]:
                    gap = TokenGap.NO_SPACE
                else:
                    gap = TokenGap.SPACE
                rows.append(
                    (
                        token_id,
                        _classify_case(chunk[start:end]),
                        gap,
                        chunk_start + start,
                        chunk_start + end,
                    )
                )
                previous_end, previous_word_id, newline_count = end, word_id, 0
            newline_count += chunk.count("\n", previous_end)
            chunk_rows.append(np.array(rows, np.int32).reshape(-1, 5))
        return TokenSequence(np.concatenate(chunk_rows))

    def find_sentence_starts(self, tokens: TokenSequence) -> IntArray:
        """Find sentence boundaries heuristically, from punctuation, case and paragraph breaks.

        Parameters
        ----------
        tokens
            A tokenized text.

        Returns
        -------
        IntArray
            The index of each sentence's first token, followed by `len(tokens)` as a sentinel.
        """
        ids, cases, gaps = tokens.inputs.T
        follows_terminator = np.isin(np.roll(ids, 1), self._terminator_ids) & (
            gaps >= TokenGap.SPACE
        )
        is_start = (follows_terminator & (cases != TokenCase.LOWER)) | (gaps == TokenGap.PARAGRAPH)
        is_start[:1] = True
        return np.append(np.flatnonzero(is_start), len(tokens))

    def add_special_tokens(self, *inputs: IntArray) -> IntArray:
        """Concatenate token inputs between [CLS] and [SEP].

        Parameters
        ----------
        *inputs
            Slices of `TokenSequence.inputs`.

        Returns
        -------
        IntArray
            One window for the model, of shape (token count + 2, 3) and type int64.
        """
        return np.concatenate([self._cls_input, *inputs, self._sep_input], dtype=np.int64)


def _normalize_character(match: re.Match[str]) -> str:
    """Replace a character by exactly one, so that offsets hold and emoji do not join words."""
    character = match[0]
    if character in _LINE_SEPARATORS:
        return "\n"
    is_blanked = (
        character in _ZERO_WIDTH_CHARACTERS
        or unicodedata.category(character) in _BLANKED_UNICODE_CATEGORIES
    )
    return " " if is_blanked and character != "°" else character


def _iter_chunks(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each chunk, split at whitespace where possible."""
    start = 0
    while start < len(text):
        end = start + _CHUNK_CHARACTERS
        if end < len(text) and (whole_words := _UP_TO_LAST_SPACE.match(text, start, end)):
            end = whole_words.end()
        yield start, text[start:end]
        start = end


def _skip_combining_marks(text: str, end: int) -> int:
    """Advance `end` past combining marks, which the tokenizer omits from a token's offsets."""
    while end < len(text) and unicodedata.category(text[end]) == "Mn":
        end += 1
    return end


def _classify_case(token: str) -> TokenCase:
    if token[:1].isupper():
        return TokenCase.UPPER if len(token) > 1 and token.isupper() else TokenCase.TITLE
    return TokenCase.LOWER if token[:1].islower() else TokenCase.NONE
