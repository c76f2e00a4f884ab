"""Labeled passages: their file formats and the held-out split."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from toponymy.errors import InputError

ROLE_BY_CODE = {
    "T": "TARGET", "P": "PARENT", "C": "CHILD",
    "A": "ADJACENT", "X": "CROSSING", "I": "INCIDENTAL",
}  # fmt: skip
_ANNOTATION_PATTERN = re.compile(r"\[([^\[\]|]+)\|([^\[\]|]*)\]")


class LabeledSpan(NamedTuple):
    """The place name at `text[start:end]`, and its uppercase role name."""

    start: int
    end: int
    role: str


@dataclass(frozen=True)
class Passage:
    """A text and the spans of all its place names, in order."""

    text: str
    spans: tuple[LabeledSpan, ...]


def parse_annotated_passage(line: str) -> Passage:
    r"""Parse a passage with inline annotations.

    Parameters
    ----------
    line
        Text such as `Rain in [Leeds|T].\nMore later.`, where `\n` stands for a line break.

    Returns
    -------
    Passage
        The text without markup, and its spans.

    Raises
    ------
    InputError
        If a role code is not in `ROLE_BY_CODE`.
    """
    line = line.replace("\\n", "\n")
    text, spans, copied_end = "", [], 0
    for match in _ANNOTATION_PATTERN.finditer(line):
        if match[2] not in ROLE_BY_CODE:
            raise InputError(f"“{match[0]}” needs one of the role codes {' '.join(ROLE_BY_CODE)}.")
        text += line[copied_end : match.start()]
        spans.append(LabeledSpan(len(text), len(text) + len(match[1]), ROLE_BY_CODE[match[2]]))
        text += match[1]
        copied_end = match.end()
    return Passage(text + line[copied_end:], tuple(spans))


def read_passages(paths: Iterable[Path]) -> list[Passage]:
    """Read labeled passages, one per non-blank line.

    Parameters
    ----------
    paths
        `.jsonl` files with `text` and `spans`, text files with inline annotations, or directories
        of such `.txt` files.

    Returns
    -------
    list of Passage
        The passages, in file order.

    Raises
    ------
    InputError
        If a file is unreadable or a line is malformed.
    """
    passages = []
    for path in paths:
        if path.is_dir():
            passages += read_passages(sorted(path.glob("*.txt")))
            continue
        for line_number, line in enumerate(read_utf8_lines(path), 1):
            try:
                if line.strip():
                    passages.append(
                        _parse_json_passage(line)
                        if path.suffix == ".jsonl"
                        else parse_annotated_passage(line)
                    )
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(
                    f"Line {line_number} of “{path.name}” is unreadable: {error}"
                ) from error
    return passages


def read_utf8_lines(path: Path) -> list[str]:
    """Read a file and split it at newlines only, not at other Unicode line separators.

    Parameters
    ----------
    path
        A UTF-8 text file.

    Returns
    -------
    list of str
        The lines, without terminators. The last is empty if the file ends in a newline.

    Raises
    ------
    InputError
        If the file is missing or is not UTF-8.
    """
    try:
        return path.read_text(encoding="utf-8").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"“{path}” is missing, or is not UTF-8 text.") from error


def split_held_out(passages: Sequence[Passage]) -> tuple[list[Passage], list[Passage]]:
    """Hold out about 5% of the passages, by a hash of their first 20 characters.

    Parameters
    ----------
    passages
        Those that start alike go to the same split.

    Returns
    -------
    training, held_out
        The two splits, each in input order.
    """
    training: list[Passage] = []
    held_out: list[Passage] = []
    for passage in passages:
        is_held_out = crc32(passage.text[:20].encode(errors="replace")) % 20 == 0
        (held_out if is_held_out else training).append(passage)
    return training, held_out


def join_excerpt_labels(articles_path: Path, labels_path: Path) -> Iterator[str]:
    """Join labels that are stored without text to their articles.

    Parameters
    ----------
    articles_path
        Gzipped JSON Lines with `text` and `split`. Only the "train" split is used.
    labels_path
        JSON Lines with `article` (the first 12 hexadecimal digits of the SHA-256 of the article's
        text), `keep` (the character ranges that, joined by spaces, form the excerpt) and the
        excerpt's `spans`.

    Yields
    ------
    str
        A newline-terminated JSON object with `text` and `spans`, for `read_passages`.
    """
    with gzip.open(articles_path, "rt", encoding="utf-8") as lines:
        texts = [row["text"] for row in map(json.loads, lines) if row["split"] == "train"]
    text_by_digest = {sha256(text.encode()).hexdigest()[:12]: text for text in texts}
    for label in map(json.loads, filter(None, read_utf8_lines(labels_path))):
        if text := text_by_digest.get(label["article"]):
            excerpt = " ".join(text[start:end] for start, end in label["keep"])
            yield json.dumps({"text": excerpt, "spans": label["spans"]}) + "\n"


def _parse_json_passage(json_line: str) -> Passage:
    row = json.loads(json_line)
    return Passage(row["text"], tuple(sorted(LabeledSpan(*span) for span in row["spans"])))
