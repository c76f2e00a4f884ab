"""Inputs for one text: the text area, the hint, examples, file upload and Wikipedia."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import streamlit as st

from toponymy.io.input_file import InputFile
from toponymy.paths import ASSETS_DIRECTORY
from toponymy.text import pipeline, sources, wikipedia
from toponymy.text.document import Document
from toponymy.text.resolution import context
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.page import display_input_errors
from toponymy.ui.state.session import get_session_state
from toponymy.ui.tagging.state import DocumentEditor
from toponymy.ui.uploads import render_encoding_selector, render_file_notices

EXAMPLES_DIRECTORY = ASSETS_DIRECTORY / "examples"

_TEXT_KEY = "tag-text"
_HINT_KEY = "tag-hint"


@dataclass
class TextInputState:
    """A session's state of the "One text" tab.

    Attributes
    ----------
    editor
        Has the last text that was tagged successfully.
    upload_id, upload_notices
        The file id and encoding override of the last upload that was read, and its notices.
    article
        The last Wikipedia article that was fetched, for its attribution.
    disambiguation
        The message and the choices, if the last title was ambiguous.
    is_choice_pending
        Whether the user has selected one of those choices, and it has yet to be fetched.
    """

    editor: DocumentEditor = field(default_factory=lambda: DocumentEditor(Document("", [])))
    upload_id: tuple[str, str | None] | None = None
    upload_notices: list[str] = field(default_factory=list)
    article: wikipedia.Article | None = None
    disambiguation: tuple[str, Sequence[str]] | None = None
    is_choice_pending: bool = False


def get_session_editor() -> DocumentEditor:
    """Return this session's editor for the "One text" tab."""
    return get_session_state(TextInputState).editor


def render_text_inputs() -> tuple[str, str | None]:
    """Render the inputs for one text. The initial text is the first example.

    Returns
    -------
    text : str
        The content of the text area.
    hint : str or None
        The hint, or None if it is empty or invalid.
    """
    st.session_state.setdefault(_TEXT_KEY, next(iter(_load_example_texts().values())))
    with st.container(horizontal=True, gap="xsmall"):
        example = st.menu_button(
            "Examples", list(_load_example_texts()), icon=":material/menu_book:"
        )
        if example:
            _set_input_text(_load_example_texts()[example])
        with st.popover("Upload", icon=":material/upload:"), display_input_errors(stop=False):
            _render_text_uploader()
        with st.popover("Wikipedia", icon=":material/public:"), display_input_errors(stop=False):
            _render_wikipedia_form()

    text_column, hint_column = st.columns([3, 1])
    text = text_column.text_area(
        "Text, in English",
        height=124,
        placeholder="Paste an article, a news story or a post",
        key=_TEXT_KEY,
        persist_state="session",
    )
    with hint_column:
        hint = render_hint_input(_HINT_KEY)
        # The text area submits its value when it loses focus, so the button needs no handler.
        st.button("Tag", type="primary", width="stretch")
    attribution_slot = st.container()
    article = get_session_state(TextInputState).article
    if article and article.text[:200] in text:
        attribution_slot.caption(
            f"From [{escape_markdown(article.title)}](<{article.url}>) on Wikipedia, CC BY-SA 4.0."
        )
    return text, hint


def tag_with_progress(editor: DocumentEditor, text: str, hint: str | None) -> None:
    """Tag a text under a progress bar, and render any input error instead of raising it.

    Parameters
    ----------
    editor
        Receives the result. It keeps its document if the input is invalid.
    text, hint
        The values from `render_text_inputs`.
    """

    def render_progress(fraction: float) -> None:
        st.progress(float(fraction), "Tagging…")

    # The error message, or its empty slot, replaces the progress bar.
    with st.empty(), display_input_errors(stop=False):
        editor.update_text(text, hint, render_progress)
    notice_slot = st.container()
    if text != editor.document.text:
        notice_slot.caption("This is the last text that could be tagged.")


def render_hint_input(key: str) -> str | None:
    """Render the hint input, with an error message if the hint names no known place.

    Parameters
    ----------
    key
        The widget key.

    Returns
    -------
    str or None
        The stripped hint, or None if it is empty or invalid.
    """
    hint = st.text_input(
        "Hint",
        max_chars=context.MAX_HINT_CHARACTERS,
        placeholder="An Ohio paper",
        help="Optional: where the text comes from. It helps to choose among places of one name.",
        key=key,
        persist_state="session",
    ).strip()
    with display_input_errors(stop=False):
        context.parse_hint(hint)
        return hint or None
    return None


def render_undo_button(editor: DocumentEditor) -> None:
    """Render a button that reverts the last correction, hint or text, and updates the inputs.

    Parameters
    ----------
    editor
        The editor whose text `render_text_inputs` displays.
    """

    def undo_change() -> None:
        # If the input was rejected, the editor still has the previous text: only restore that.
        if st.session_state[_TEXT_KEY] == editor.document.text:
            editor.undo_last_change()
        st.session_state[_TEXT_KEY] = editor.document.text
        st.session_state[_HINT_KEY] = editor.document.hint or ""

    can_undo = st.session_state[_TEXT_KEY] != editor.document.text or any(
        document.text for document in editor.undo_stack
    )
    st.button("Undo", icon=":material/undo:", on_click=undo_change, disabled=not can_undo)


def _set_input_text(text: str) -> None:
    """Replace the text and clear the hint, or raise `InputError` if `text` is invalid."""
    pipeline.validate_text(text)
    st.session_state[_TEXT_KEY] = text
    st.session_state[_HINT_KEY] = ""


def _render_text_uploader() -> None:
    """Render the uploader, and copy a file into the text area once per upload and encoding."""
    upload = st.file_uploader("A text file", max_upload_size=sources.MAX_TEXT_BYTES // 10**6)
    if upload is None:
        return
    file = render_encoding_selector(
        InputFile.from_upload(upload.name, upload.getvalue()), "tag-encoding"
    )
    state = get_session_state(TextInputState)
    upload_id = upload.file_id, file.encoding_override
    if upload_id != state.upload_id:
        _set_input_text(sources.read_text_file(file))
        state.upload_id, state.upload_notices = upload_id, file.notices
    render_file_notices(state.upload_notices)
    if sources.is_table_filename(file.name):
        st.info("This was read as one text. To tag each row, use Many texts.")


def _render_wikipedia_form() -> None:
    """Render the title form, and a selector if the last title was ambiguous."""
    with st.form("wikipedia", border=False):
        title = st.text_input("Title or link", placeholder="London, Ontario")
        is_submitted = st.form_submit_button("Fetch")
    st.caption("Only this title is sent, and only to the English Wikipedia.")
    state = get_session_state(TextInputState)
    if is_submitted:
        state.disambiguation = None
        _fetch_article(title)
    if state.disambiguation is None:
        return

    def mark_choice_pending() -> None:
        state.is_choice_pending = True

    message, choices = state.disambiguation
    selected_title = st.selectbox(
        escape_markdown(message), choices, index=None, on_change=mark_choice_pending
    )
    if state.is_choice_pending:
        state.is_choice_pending = False
        if selected_title:
            _fetch_article(selected_title)
            st.rerun()  # the selected title may be ambiguous too


def _fetch_article(title: str) -> None:
    """Copy an article into the text area, or store the choices if `title` is ambiguous."""
    try:
        with st.spinner("Asking Wikipedia…"):
            article = wikipedia.fetch(title)
    except wikipedia.AmbiguousTitleError as error:
        get_session_state(TextInputState).disambiguation = str(error), error.choices
    else:
        _set_input_text(article.text)
        get_session_state(TextInputState).article = article


@cache
def _load_example_texts() -> dict[str, str]:
    return dict(json.loads((EXAMPLES_DIRECTORY / "texts.json").read_text(encoding="utf-8")))
