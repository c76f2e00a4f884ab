"""The "Many texts" tab: upload a table, tag one of its columns, and review the results."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import pandas as pd
import streamlit as st

from toponymy.geo.place import format_place_hierarchy
from toponymy.io.input_file import InputFile
from toponymy.io.table import Table
from toponymy.io.writers import to_cell_text
from toponymy.text import sources
from toponymy.text.document import Role
from toponymy.text.result_schema import Granularity, TaggingResult
from toponymy.text.results import describe_ignored_hints
from toponymy.ui import uploads
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.page import display_input_errors
from toponymy.ui.state import session_cache
from toponymy.ui.state.session import get_session_state
from toponymy.ui.tagging import document_view
from toponymy.ui.tagging.inputs import EXAMPLES_DIRECTORY, render_hint_input
from toponymy.ui.tagging.place_map import PlaceMarker, render_place_map
from toponymy.ui.tagging.state import TaggingBatch
from toponymy.ui.uploads import render_encoding_selector, render_file_notices

PREVIEW_ROW_COUNT = 5
EXCERPT_CHARACTERS = 200
# An update for every row would keep the browser too busy to handle a click.
PROGRESS_INTERVAL_SECONDS = 1

_EXAMPLE_TABLE_PATH = EXAMPLES_DIRECTORY / "posts.csv"
_EXCEL_EXPORTS: dict[str, tuple[str, Granularity | None]] = {
    "Excel of texts": ("xlsx", "text"),
    "Excel of mentions": ("xlsx", "mention"),
}
_BATCH_EXPORTS: dict[str, tuple[str, Granularity | None]] = {
    "CSV of texts": ("csv", "text"),
    "CSV of mentions": ("csv", "mention"),
    "GeoPackage": ("gpkg", None),
    "GeoJSON": ("geojson", None),
    "JSON": ("json", None),
}
_OVERVIEW_COLUMN_CONFIG = {
    "Row": st.column_config.NumberColumn(width=50),
    "Doubt": st.column_config.ProgressColumn(
        width=100, format="%.0f%%", min_value=0, max_value=100
    ),
    "About": st.column_config.TextColumn(width=210),
    "Text": st.column_config.TextColumn(width=500),
}


@dataclass
class BatchState:
    """A session's state of the "Many texts" tab.

    Attributes
    ----------
    batch
        The last batch that was started.
    source_id
        Identifies the file, sheet and encoding from which the table of `batch` was read.
    overview_key, selected_rank
        The widget key of the overview table, and the index of its selected row in review order.
    """

    batch: TaggingBatch | None = None
    source_id: int | None = None
    overview_key: str | None = None
    selected_rank: int = 0


class _TableSource(NamedTuple):
    """A parsed table, with its default text column, first rows and file notices.

    Attributes
    ----------
    id
        Equal for the same content, read with the same sheet and encoding.
    widget_key_suffix
        Makes the values of the option widgets apply only to this file.
    """

    table: Table
    default_text_column: str
    preview: pd.DataFrame
    id: int
    widget_key_suffix: int
    notices: list[str]


def render_batch_inputs() -> TaggingBatch | None:
    """Render the uploader and the options, and a preview if the table has not been tagged.

    Returns
    -------
    TaggingBatch or None
        The session's batch, or None if there is none or another table is selected.
    """
    upload_column, options_column = st.columns(2, gap="medium")
    source = None
    with upload_column, display_input_errors(stop=False):
        source = _render_table_uploader()
    if source is not None:
        with options_column:
            _render_batch_options(source)
    render_file_notices([] if source is None else source.notices)
    state = get_session_state(BatchState)
    batch = state.batch
    if source is None or source.id == state.source_id:
        return batch
    st.caption(f"The first rows of {escape_markdown(source.table.name[:60])}")
    st.dataframe(source.preview, hide_index=True)
    if batch is not None:
        st.caption(
            f"To see the results of {escape_markdown(batch.table.name[:60])} again, "
            "choose that file as before. If you tag this table instead, your corrections apply "
            "to the same texts."
        )
    return None


def run_batch_with_progress(batch: TaggingBatch) -> None:
    """Tag the remaining rows under a progress bar, or render a button to resume tagging.

    Parameters
    ----------
    batch
        Rows are tagged only if its `is_running` is True.
    """
    row_count = len(batch.table)
    slot = st.empty()
    if batch.is_running:
        with slot.container(horizontal=True, vertical_alignment="bottom"):
            progress_bar = st.progress(len(batch) / row_count, "Tagging…")
            st.button("Stop and look", on_click=batch.stop_tagging)
        initial_count, start_time = len(batch), time.monotonic()
        last_update_time = start_time
        for tagged_count in batch.tag_remaining_rows():
            if (now := time.monotonic()) - last_update_time > PROGRESS_INTERVAL_SECONDS:
                seconds_per_row = (now - start_time) / (tagged_count - initial_count)
                remaining_time = _format_remaining_time(
                    seconds_per_row * (row_count - tagged_count)
                )
                progress_bar.progress(
                    tagged_count / row_count,
                    f"Tagged {tagged_count:,} of {row_count:,}; {remaining_time}",
                )
                last_update_time = now
        slot.empty()
    if len(batch) < row_count and batch.is_full:
        slot.warning(
            f"This page holds no more than these {len(batch):,} rows of so much text; "
            "the command “toponymy tag” takes the whole file."
        )
    elif len(batch) < row_count:
        label = f"Tag the other {format_count(row_count - len(batch), 'row')}"
        slot.button(label, on_click=batch.resume_tagging)


def render_batch_results(batch: TaggingBatch) -> None:
    """Render the overview table, the map of subjects, the downloads and the selected row.

    Parameters
    ----------
    batch
        A complete or partial batch. Nothing is rendered if it has no tagged rows.
    """
    review_order = batch.get_review_order()
    if not review_order:
        return
    results = batch.get_results()
    status_counts = Counter(row.status for row in results).most_common()
    summary = ", ".join(f"{count:,} {status}" for status, count in status_counts)
    summary = summary.replace("no places", "with no places")
    st.header(f"{format_count(len(results), 'text')}: {summary}", anchor=False)
    ignored_hints = describe_ignored_hints(row.entry.hint for row in results if row.is_hint_ignored)
    render_file_notices([ignored_hints] if ignored_hints else [])

    table_key = f"many-rows-{batch.id}-{len(review_order)}"
    # Streamlit discards a selection when its table is not displayed, as on another page.
    state = get_session_state(BatchState)
    if table_key == state.overview_key and table_key not in st.session_state:
        st.session_state[table_key] = {"selection": {"rows": [state.selected_rank]}}
    table_column, map_column = st.columns([3, 2], gap="medium")
    with table_column:
        selected_ranks = st.dataframe(
            _build_overview_table([results[row_index] for row_index in review_order]),
            height=document_view.PANEL_HEIGHT_PX,
            hide_index=True,
            column_config=_OVERVIEW_COLUMN_CONFIG,
            key=table_key,
            on_select="rerun",
            selection_mode="single-row-required",
        ).selection.rows
        st.caption("Doubtful rows come first. Select one to read and correct it below.")
    with map_column:
        subjects = filter(None, (row.document.subject for row in results))
        markers = [PlaceMarker(place, Role.TARGET) for place in subjects]
        render_place_map(
            markers, count_noun="text", height=document_view.PANEL_HEIGHT_PX, key="subjects"
        )
    with st.container(horizontal=True, gap="xsmall"):
        is_workbook = sources.is_workbook_filename(batch.table.name)
        exports = (
            _EXCEL_EXPORTS | _BATCH_EXPORTS if is_workbook else _BATCH_EXPORTS | _EXCEL_EXPORTS
        )
        document_view.render_tagging_downloads(batch.get_results, exports, file_stem="tagged")
    st.caption(
        "All keep your own columns. For a GIS, take the GeoPackage: it has a layer of texts and a "
        "layer of mentions, as points in WGS 84."
    )

    rank = selected_ranks[0] if selected_ranks else 0
    state.overview_key, state.selected_rank = table_key, rank
    row_index = review_order[rank]
    st.divider()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        _render_row_navigation(table_key, rank, len(review_order))
        st.caption(f"Row {row_index + 1:,} of {escape_markdown(batch.table.name[:60])}")
    if problem := results[row_index].problem:
        st.warning(escape_markdown(problem))
        return
    editor = batch.get_editor(row_index)
    document_view.render_document(editor, key="row")
    st.button(
        "Undo",
        icon=":material/undo:",
        on_click=editor.undo_last_change,
        disabled=not editor.undo_stack,
    )


def _render_table_uploader() -> _TableSource:
    """Render the uploader, and return the memoized table of the upload or of the example."""
    file = uploads.render_file_uploader("A CSV, Excel or JSON Lines file", key="many-file")
    sheet = None
    if file and sources.is_workbook_filename(file.name):
        sheet = st.text_input(
            "Sheet",
            placeholder="The first with texts",
            key=f"many-sheet-{hash((file.name, file.content))}",
            persist_state="session",
        )
    elif file:
        file = render_encoding_selector(file, "many-encoding")
    return session_cache.memoize_in_session(
        "many-table", (file, sheet), partial(_read_table_source, file, sheet)
    )


def _read_table_source(file: InputFile | None, sheet: str | None) -> _TableSource:
    with st.spinner("Reading the file…", show_time=True):
        file = file or InputFile.from_upload("the example", _EXAMPLE_TABLE_PATH)
        table = sources.read_table_file(file, sheet=sheet or None)
        preview_rows = [
            {column: to_cell_text(cell)[:EXCERPT_CHARACTERS] for column, cell in row.cells.items()}
            for row in islice(table, PREVIEW_ROW_COUNT)
        ]
        return _TableSource(
            table,
            sources.guess_text_column(table),
            pd.DataFrame(preview_rows),
            id=hash((file, sheet)),
            widget_key_suffix=hash((file.name, file.content, sheet, *table.columns)),
            notices=file.notices,
        )


def _render_batch_options(source: _TableSource) -> None:
    """Render the column and hint inputs, and a button that starts a batch."""
    table, columns = source.table, source.table.columns
    text_slot, hint_column_slot, hint_slot = st.columns(3)
    text_column = text_slot.selectbox(
        "Column of texts",
        columns,
        columns.index(source.default_text_column),
        key=f"many-texts-{source.widget_key_suffix}",
        persist_state="session",
    )
    hint_column = hint_column_slot.selectbox(
        "Column of hints",
        columns,
        None,
        placeholder="None",
        key=f"many-hints-{source.widget_key_suffix}",
        persist_state="session",
    )
    with hint_slot:
        hint = render_hint_input(f"many-hint-{source.widget_key_suffix}")
    if st.button(
        f"Tag {format_count(len(table), 'row')} of {escape_markdown(table.name[:60])}",
        type="primary",
    ):
        with display_input_errors(stop=False):
            previous_batch = get_session_state(BatchState).batch
            corrected_rows = (
                previous_batch.collect_corrected_rows() if previous_batch is not None else []
            )
            batch = TaggingBatch(table, text_column, hint_column, hint, corrected_rows)
            # Accessing the session stops a superseded script run before it stores its batch.
            state = get_session_state(BatchState)
            state.batch, state.source_id = batch, source.id


def _format_remaining_time(seconds: float) -> str:
    minutes = round(seconds / 60)
    return (
        f"about {format_count(minutes, 'minute')} left" if seconds >= 60 else "under a minute left"
    )


def _render_row_navigation(table_key: str, rank: int, row_count: int) -> None:
    """Render buttons that select the previous or next row of the table with `table_key`."""
    for label, direction, target_rank in (
        ("Previous", "upward", rank - 1),
        ("Next", "downward", rank + 1),
    ):
        st.button(
            label,
            icon=f":material/arrow_{direction}:",
            disabled=not 0 <= target_rank < row_count,
            on_click=st.session_state.update,
            args=({table_key: {"selection": {"rows": [target_rank]}}},),
        )


def _build_overview_table(rows: Sequence[TaggingResult]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Row": [row.row for row in rows],
            "Doubt": 100 * pd.array([row.doubt for row in rows], "Float64"),
            "About": [_format_subject(row) for row in rows],
            "Text": [row.entry.text[:EXCERPT_CHARACTERS] for row in rows],
        }
    )


def _format_subject(row: TaggingResult) -> str:
    place = row.document.subject
    if place is None:
        return f"({row.status})"
    prefix = "≈ " if row.status == "approximate" else ""
    return prefix + format_place_hierarchy(place)
