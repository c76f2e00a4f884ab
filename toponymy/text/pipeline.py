"""Tag a text by recognition followed by resolution, and apply the user's corrections."""

import re
import reprlib
from dataclasses import replace
from functools import cache
from threading import Lock
from types import EllipsisType
from typing import TYPE_CHECKING

from toponymy.errors import InputError
from toponymy.geo.gazetteer_format import tokenize_name
from toponymy.geo.place import Place
from toponymy.text.alignment import align_mentions
from toponymy.text.document import Document, Mention, Role
from toponymy.text.resolution.context import parse_hint
from toponymy.text.resolution.resolver import resolve_mentions
from toponymy.types import ProgressCallback

if TYPE_CHECKING:
    from toponymy.text.recognition.recogniser import Recogniser

MAX_CHARACTERS = 1_000_000

# Characters that indicate decoded binary data. Tabs, line and page breaks and ESC are allowed.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_MODEL_LOAD_LOCK = Lock()
_RECOGNITION_PROGRESS_FRACTION = 0.9  # of the total time of `tag_text`


def tag_text(
    text: str,
    *,
    hint: str | None = None,
    on_progress: ProgressCallback = lambda _fraction: None,
) -> Document:
    """Find the place names in a text, classify their roles and resolve them to places.

    Parameters
    ----------
    text
        English text of at most `MAX_CHARACTERS`.
    hint
        A few words on where the text is from, such as "Ohio".
    on_progress
        Called with the fraction of the work completed, from 0 to 1.

    Returns
    -------
    Document
        The mentions and the subject. Blank text has neither.

    Raises
    ------
    InputError
        If `text` fails `validate_text`, or `hint` names no known place.
    """
    validate_text(text)
    parse_hint(hint)  # rejects an invalid hint before the slow recognition step
    if not text.strip():
        return Document(text, [], hint=hint)
    with _MODEL_LOAD_LOCK:
        recognizer = _load_recognizer()
    mentions = recognizer.predict(
        text, lambda fraction: on_progress(_RECOGNITION_PROGRESS_FRACTION * fraction)
    )
    document = resolve_mentions(text, mentions, hint=hint)
    on_progress(1)
    return document


def validate_text(text: object) -> None:
    """Check that a value can be tagged.

    Parameters
    ----------
    text
        The value to check.

    Raises
    ------
    InputError
        If `text` is not a string, exceeds `MAX_CHARACTERS` or appears to be binary data.
    """
    if not isinstance(text, str):
        raise InputError(f"text must be a string, got {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    if "\0" in text or len(_UNPRINTABLE.findall(text)) > 3 + 0.1 * len(text):
        raise InputError("The text contains unprintable characters and looks like a binary file.")


def correct(
    document: Document,
    index: int,
    *,
    role: Role | str | None = None,
    place: Place | EllipsisType | None = ...,
    hint: str | None = None,
) -> Document:
    """Correct one mention, and resolve the other mentions again given that correction.

    Earlier corrections are kept. The latest choice of a target, or of the subject's place,
    determines the subject.

    Parameters
    ----------
    document
        The document to correct. It is not modified.
    index
        The mention's index in `document.mentions`.
    role
        The new role. Default: unchanged.
    place
        One of the mention's `candidates`, or None for no place. Default: unchanged. Other mentions
        of the same name get it too, unless the text distinguishes them.
    hint
        A new hint, or "" to remove it. Default: the document's hint.

    Returns
    -------
    Document
        The corrected document.

    Raises
    ------
    InputError
        If `index` is out of range, `role` is unknown, `place` is not a candidate of the mention, or
        `hint` names no known place.
    """
    if not 0 <= index < len(document.mentions):
        raise InputError(
            f"index must be at least 0 and less than the mention count, {len(document.mentions)}, "
            f"got {index}."
        )
    mention = document.mentions[index]
    priority = 1 + max(max(m.subject_priority, m.place_priority) for m in document.mentions)
    if role is not None:
        if role not in list(Role):
            raise InputError(f"role must be one of {', '.join(Role)}, got {reprlib.repr(role)}.")
        mention = replace(mention, role=Role(role), confidence=1.0, role_corrected=True)
        mention = replace(mention, subject_priority=priority if role == Role.TARGET else 0)
    if place is not ...:
        if place not in (None, mention.place, *mention.candidates):
            place_name = place.name if isinstance(place, Place) else place
            raise InputError(
                f"place must be one of the candidates of “{mention.text}”, "
                f"got {reprlib.repr(place_name)}."
            )
        if _refers_to_subject(document, mention):
            mention = replace(mention, subject_priority=priority)
        mention = replace(mention, place=place, place_corrected=True, place_priority=priority)
    mentions = [*document.mentions[:index], mention, *document.mentions[index + 1 :]]
    return resolve_mentions(document.text, mentions, hint=document.hint if hint is None else hint)


def transfer_corrections(source: Document, destination: Document) -> Document:
    """Apply the corrections of one document to the same mentions in another.

    Parameters
    ----------
    source
        A corrected document.
    destination
        The same text, or an edited version of it, tagged again. Its hint is kept.

    Returns
    -------
    Document
        `destination`, resolved again with the corrections whose mentions it still has.
    """
    if not source.has_corrections:
        return destination
    mentions = list(destination.mentions)
    for old_index, new_index in align_mentions(source, destination).items():
        old, new = source.mentions[old_index], mentions[new_index]
        if old.role_corrected:
            new = replace(new, role=old.role, confidence=1.0, role_corrected=True)
        if old.place_corrected:
            new = replace(new, place=old.place, candidates=old.candidates, place_corrected=True)
        mentions[new_index] = replace(
            new, subject_priority=old.subject_priority, place_priority=old.place_priority
        )
    if mentions == destination.mentions:
        return destination
    return resolve_mentions(destination.text, mentions, hint=destination.hint)


def _refers_to_subject(document: Document, mention: Mention) -> bool:
    """Return whether `mention` is a target with the subject's place or the subject's name."""
    subject = document.subject_mention
    if subject is None or mention.role != Role.TARGET:
        return False
    if document.is_subject(mention):
        return True
    return tokenize_name(mention.text) == tokenize_name(subject.text)


@cache
def _load_recognizer() -> Recogniser:
    """Load the shipped tagger once per process."""
    # Imported here so that correcting a document loads no model library.
    from toponymy.text.recognition.recogniser import Recogniser

    return Recogniser.load()
