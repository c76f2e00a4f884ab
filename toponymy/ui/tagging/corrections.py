"""Render the table in which the user corrects mentions, and apply the changes that it sends."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from toponymy.geo.place import Place
from toponymy.text.document import Document, Mention, Role
from toponymy.ui.components.loader import register_component
from toponymy.ui.tagging.highlights import ROLE_COLOR_CSS, format_confidences, format_place_label
from toponymy.ui.tagging.state import DocumentEditor

CONTEXT_CHARACTERS = 80  # on each side of a mention

# Streamlit's data editor has one list of options per column, and each row needs its own.
_TABLE_COMPONENT = register_component("corrections", base_css=ROLE_COLOR_CSS)


def render_correction_table(
    editor: DocumentEditor, mention_indices: Sequence[int], *, key: str
) -> None:
    """Render a row for each mention, with a selector for its role and one for its place.

    The browser resends each change until it is acknowledged, so changes have sequence numbers,
    and each is applied once.

    Parameters
    ----------
    editor
        Has the document, and receives the corrections before the page's next run.
    mention_indices
        The mentions to list, as indices into the document's.
    key
        A key that is unique on the page.
    """
    table_key, repeats_key = f"table-{key}", f"repeats-{key}"

    def apply_changes() -> None:
        for change in st.session_state[table_key].get("changes") or ():
            if change["scope"] != _get_scope(editor):
                continue
            if change["sequenceNumber"] > editor.last_sequence_number:
                editor.last_sequence_number = change["sequenceNumber"]
                _apply_change(editor, change, apply_to_repeats=st.session_state[repeats_key])

    document = editor.document
    data = {
        "roles": list(Role),
        "rows": [
            {"index": index} | _serialize_mention(document, document.mentions[index])
            for index in mention_indices
        ],
        "scope": _get_scope(editor),
        "acknowledged": editor.last_sequence_number,
    }
    _TABLE_COMPONENT(key=table_key, data=data, on_changes_change=apply_changes)
    st.toggle(
        "A new role goes to every mention of that name",
        True,
        key=repeats_key,
        persist_state="session",
    )


def _get_scope(editor: DocumentEditor) -> str:
    """Identify the editor and its text, since a mention's index is valid only for those."""
    return f"{editor.id}-{hash(editor.document.text)}"


def _apply_change(
    editor: DocumentEditor, change: Mapping[str, Any], *, apply_to_repeats: bool
) -> None:
    """Set a mention's role or place, unless the mention or the place option no longer exists."""
    index, value = change["index"], change["value"]
    if index not in range(len(editor.document.mentions)):
        return
    place_options = _get_place_options(editor.document.mentions[index])
    if change["field"] == "role":
        editor.set_role(index, Role(value), apply_to_repeats=apply_to_repeats)
    elif value in place_options:
        editor.set_place(index, place_options[value])


def _get_place_options(mention: Mention) -> dict[str, Place | None]:
    """Return by option value: the mention's place if it is no candidate, the candidates, None."""
    unlisted = [] if mention.place in (None, *mention.candidates) else [mention.place]
    return {_encode_place_option(place): place for place in (*unlisted, *mention.candidates, None)}


def _encode_place_option(place: Place | None) -> str:
    """Return an option value that stays valid if a pending correction reorders the options."""
    return f"{place.id},{place.lat},{place.lon},{place.radius_km}" if place else ""


def _serialize_mention(document: Document, mention: Mention) -> dict[str, object]:
    """Return a `MentionRow` of `frontend/tagging/corrections.js`, without its index."""
    return {
        "before": document.text[max(0, mention.start - CONTEXT_CHARACTERS) : mention.start],
        "name": mention.text,
        "after": document.text[mention.end : mention.end + CONTEXT_CHARACTERS],
        "role": mention.role,
        "isOtherTarget": mention.role == Role.TARGET and not document.is_subject(mention),
        "placeOptions": [
            (value, format_place_label(place) if place else "No place")
            for value, place in _get_place_options(mention).items()
        ],
        "place": _encode_place_option(mention.place),
        "confidences": format_confidences(mention),
    }
