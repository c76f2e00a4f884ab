"""The tab that locates an uploaded list of names."""

from functools import partial
from weakref import ref

import pandas as pd
import streamlit as st

from toponymy.errors import InputError
from toponymy.io.input_file import InputFile
from toponymy.io.name_reader import read_names
from toponymy.maps.export import drop_empty_columns, export_result
from toponymy.names.atlas import Atlas
from toponymy.names.lists import locate_all
from toponymy.ui import uploads
from toponymy.ui.downloads import render_download_button, slugify_file_name
from toponymy.ui.formatting import format_count
from toponymy.ui.state import memory, session_cache
from toponymy.ui.your_data.count_map import build_count_map, render_count_map

MAX_NAMES = 100_000
_UPLOAD_KEY = "list-file"
_BATCH_SIZE = 500
_MAX_DISPLAYED_ROWS = 1000


def render_name_list_uploader() -> tuple[InputFile, list[str]] | None:
    """Render the uploader and the column input, and read the names.

    Returns
    -------
    tuple of (InputFile, list of str) or None
        The file and its names, or None if there is no upload.

    Raises
    ------
    InputError
        If the file cannot be read, or has more than `MAX_NAMES` names.
    """
    file = uploads.render_uploader_with_encoding(
        "A list with one name a line, or a table", key=_UPLOAD_KEY
    )
    if file is None:
        return None
    upload_id = uploads.get_upload_id(_UPLOAD_KEY)
    column = st.text_input(
        "Column of names",
        placeholder="Automatic",
        key=f"{upload_id}-column",
        persist_state="session",
    ).strip()

    def read_column() -> list[str]:
        file.notices.clear()  # they may depend on the previous column
        return read_names(file, column=column or None)

    try:
        names = session_cache.memoize_in_session(
            "list-names", (upload_id, file, column), read_column
        )
    finally:
        uploads.render_file_notices(file.notices)
    if len(names) > MAX_NAMES:
        raise InputError(
            f"{file.name} has {len(names):,} names and this page takes {MAX_NAMES:,}; "
            "the command “toponymy locate --file” takes more."
        )
    return file, names


def locate_with_progress(atlas: Atlas, names: list[str]) -> pd.DataFrame:
    """Locate names in batches with a progress bar, resuming after an interrupted script run.

    Parameters
    ----------
    atlas
        The atlas that locates the names.
    names
        At least one name.

    Returns
    -------
    pd.DataFrame
        The result of `locate_all`, with one row per name.
    """
    batches: list[pd.DataFrame] = session_cache.memoize_in_session(
        "list-located", (ref(atlas), names), list
    )
    progress_bar = st.empty()
    for start in range(len(batches) * _BATCH_SIZE, len(names), _BATCH_SIZE):
        progress_bar.progress(start / len(names), f"Locating: {start:,} of {len(names):,}")
        with memory.use_batch_allocation():
            batches.append(locate_all(atlas, names[start : start + _BATCH_SIZE]))
    progress_bar.empty()
    return pd.concat(batches, ignore_index=True)


def render_location_counts(atlas: Atlas, locations: pd.DataFrame) -> None:
    """Render a map of the number of names for which each unit is the most probable.

    Parameters
    ----------
    atlas
        The atlas that located the names.
    locations
        The result of `locate_with_progress`.
    """
    counts = locations["unit"].value_counts().reindex(atlas.region.units["name"], fill_value=0)
    title = "Names that are likeliest here"
    map_spec = build_count_map(atlas.region, counts.to_numpy(), title, atlas.card.credit)
    render_count_map(map_spec, page_id="your-list")


def render_location_table(file: InputFile, locations: pd.DataFrame) -> None:
    """Render a preview of the results, and buttons that download all rows.

    Parameters
    ----------
    file
        The upload after which the downloads are named.
    locations
        The result of `locate_with_progress`.
    """
    failure_count = int(locations["problem"].count())
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(
            f"**{format_count(len(locations) - failure_count, 'name')} located**"
            + (f"; {failure_count:,} could not be scored." if failure_count else "."),
            width="content",
        )
        file_stem = slugify_file_name(file.name.partition(".")[0]) or "names"
        for file_format in ("csv", "json"):
            render_download_button(
                file_format.upper(),
                partial(export_result, file_format, locations, None),
                f"{file_stem}-located.{file_format}",
                key="list",
            )
    preview = drop_empty_columns(
        locations.head(_MAX_DISPLAYED_ROWS).drop(columns=["scored", "rank"])
    )
    column_config = {"probability": st.column_config.NumberColumn(format="percent")}
    st.dataframe(preview, hide_index=True, column_config=column_config, placeholder="")
    if len(locations) > _MAX_DISPLAYED_ROWS:
        st.caption(
            f"These are the first {_MAX_DISPLAYED_ROWS:,} rows; the downloads have them all."
        )
