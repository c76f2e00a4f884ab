"""Render one tagged text: its subject, highlights, map, correction table and downloads."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import streamlit as st

from toponymy.geo.place import format_place_hierarchy
from toponymy.names.registry import WORLD_ATLAS_ID, get_atlas_id_for_place
from toponymy.text import language_detection, results
from toponymy.text.document import Document
from toponymy.text.result_schema import Granularity, TaggingResult
from toponymy.ui.downloads import render_download_button
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.page import PAGES
from toponymy.ui.tagging import highlights
from toponymy.ui.tagging.corrections import render_correction_table
from toponymy.ui.tagging.highlights import format_place_precision, render_role_filter
from toponymy.ui.tagging.place_map import PlaceMarker, render_place_map
from toponymy.ui.tagging.state import DocumentEditor

PANEL_HEIGHT_PX = 460

_DOCUMENT_EXPORTS: dict[str, tuple[str, Granularity | None]] = {
    "CSV": ("csv", None),
    "Excel": ("xlsx", None),
    "GeoJSON": ("geojson", None),
    "JSON": ("json", None),
}


def render_document(editor: DocumentEditor, *, key: str) -> None:
    """Render a document's subject, highlighted text, map and correction table.

    Parameters
    ----------
    editor
        Has the document, and receives the corrections.
    key
        A widget key suffix that is unique on the page.
    """
    document = editor.document
    if not document.text.strip():
        st.info("There is no text to tag yet.")
        return
    warning_slot = st.container()
    if language_detection.is_non_english(document.text):
        warning_slot.warning(language_detection.NON_ENGLISH_WARNING)
    if not document.mentions:
        st.info(
            "No place names were found. The model reads English, and passes over people, "
            "organisations and adjectives such as “European”."
        )
        return

    with st.container():
        _render_subject_header(document)
        _render_locate_link(document)
    roles = render_role_filter(key)
    text_column, map_column = st.columns(2, gap="medium")
    with text_column:
        segment = _select_segment(document, key)
        segment_indices = highlights.find_mention_indices(document, segment)
        visible_indices = [i for i in segment_indices if document.mentions[i].role in roles]
        visible_mentions = [document.mentions[i] for i in visible_indices]
        highlights.render_highlighted_text(
            document.text, segment, visible_mentions, height=PANEL_HEIGHT_PX
        )
    with map_column:
        markers = [
            PlaceMarker(mention.place, mention.role)
            for mention in document.mentions
            if mention.place and mention.role in roles
        ]
        render_place_map(markers, count_noun="mention", height=PANEL_HEIGHT_PX, key=key)

    st.subheader("Correct a role or a place", anchor=False)
    if len(visible_indices) < len(document.mentions):
        total_label = format_count(len(document.mentions), "mention")
        st.caption(f"The {len(visible_indices):,} highlighted of {total_label}.")
    render_correction_table(editor, visible_indices, key=key)


def render_tagging_downloads(
    get_results: Callable[[], Document | Sequence[TaggingResult]],
    exports: Mapping[str, tuple[str, Granularity | None]] = _DOCUMENT_EXPORTS,
    *,
    file_stem: str = "places",
) -> None:
    """Render download buttons whose files are created on click.

    Parameters
    ----------
    get_results
        Returns the current document or batch results. Called at download time.
    exports
        For each button label, the `file_format` and `per` arguments of `results.to_bytes`.
    file_stem
        The stem of the file name where `per` is None. Other files are "texts" or "mentions".
    """

    def serialize_results(file_format: str, granularity: Granularity | None) -> bytes:
        # Read at download time, so that a button rendered before a correction still includes it.
        return results.to_bytes(get_results(), file_format, per=granularity)

    for label, (file_format, granularity) in exports.items():
        create_content = partial(serialize_results, file_format, granularity)
        render_download_button(
            label,
            create_content,
            f"{granularity}s.{file_format}" if granularity else f"{file_stem}.{file_format}",
            key=file_stem,
        )


def _render_locate_link(document: Document) -> None:
    """Link to Locate, within the parent areas, if the subject is approximate or unresolved."""
    subject = document.subject
    target = document.subject_mention
    if target is None or (subject and not subject.radius_km):
        return
    name, parents = (subject.name, subject.parents) if subject else (target.text, ())
    atlas_id = get_atlas_id_for_place(subject) if subject else WORLD_ATLAS_ID
    # An atlas appends the country to ambiguous province names, so both forms are candidates.
    candidate_areas = [
        area for parent in parents[:-1] for area in (f"{parent}, {parents[-1]}", parent)
    ]
    candidate_areas += parents[-1:]
    determiner = "this " if target.candidates else ""
    reason = f"The gazetteer lacks {determiner}{name[:80]}."
    path, icon = PAGES["Locate"]
    st.page_link(
        path,
        label=f"{escape_markdown(reason)} :primary[Locate it by the sound of its name]",
        icon=icon,
        query_params={"region": atlas_id, "name": name, "within": candidate_areas},
    )


def _render_subject_header(document: Document) -> None:
    if subject := document.subject:
        precision_badge = (
            f" :gray-badge[{format_place_precision(subject)}]" if subject.radius_km else ""
        )
        st.header(
            f"About {escape_markdown(format_place_hierarchy(subject))}{precision_badge}",
            anchor=False,
        )
    elif target := document.subject_mention:
        st.header(
            f"About {escape_markdown(target.text[:80])}, which is not on the map", anchor=False
        )
        suggestion = (
            "Give a hint, or choose its place below."
            if target.candidates
            else "Add its county, state or country to the text."
        )
        st.caption(f"Nothing in the text says where it is. {suggestion}")
    else:
        st.header("Not about one place", anchor=False)
        st.caption("If it does have a subject, give that mention the role Target below.")


def _select_segment(document: Document, key: str) -> range:
    """Return the range of offsets to display, with a selector if there are several segments."""
    segments = highlights.split_into_segments(document)
    if len(segments) == 1:
        return segments[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        # The key includes the text length, so that a new text opens at its first segment.
        segment_number = st.number_input(
            "Part",
            1,
            len(segments),
            key=f"part-{key}-{len(document.text)}",
            label_visibility="collapsed",
            width=150,
            persist_state="session",
        )
        st.caption(
            f"Part {segment_number} of {len(segments)}. The map and the downloads cover them all."
        )
    return segments[segment_number - 1]
