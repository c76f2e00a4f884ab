"""The column and coordinate options for reading an upload of named places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import streamlit as st

from toponymy.geo.features.point_reader import PointReadOptions
from toponymy.geo.features.reading import ColumnsError
from toponymy.io.input_file import InputFile
from toponymy.ui.state import session_cache
from toponymy.ui.state.session import get_session_state
from toponymy.ui.uploads import render_file_notices

_FIELD_LABELS = {"name": "Name", "lon": "Longitude or x", "lat": "Latitude or y"}
_FLAT_OPTION = "Flat"
_FLAT_Y_DOWN_OPTION = "Flat, y runs down"


@dataclass
class ReadOptionsState:
    """A session's state of the options forms.

    Attributes
    ----------
    expanded_upload_ids
        For each form's key, the latest upload that raised `ColumnsError`.
    """

    expanded_upload_ids: dict[str, str] = field(default_factory=dict)


def read_upload_with_options[Result](
    key: str,
    inputs: Sequence[InputFile | str],
    reader: Callable[[PointReadOptions], Result],
    *,
    upload_id: str,
) -> Result:
    """Render the options form, and read the upload again only if an option or input has changed.

    Parameters
    ----------
    key
        The key of the result in `session_cache`.
    inputs
        All that `reader` depends on besides the options. The notices of each file are displayed.
    reader
        Reads the files with the selected options.
    upload_id
        From `uploads.get_upload_id`. The options apply to this upload only.

    Returns
    -------
    Result
        The return value of `reader`.

    Raises
    ------
    ToponymyError
        If `reader` raises it. A `ColumnsError` also expands the form.
    """
    files = [item for item in inputs if isinstance(item, InputFile)]

    def read_files() -> Result:
        for file in files:
            file.notices.clear()  # they may depend on the previous options
        return reader(options)

    expanded_upload_ids = get_session_state(ReadOptionsState).expanded_upload_ids
    is_expanded = expanded_upload_ids.get(key) == upload_id
    with st.expander("Columns and coordinates", expanded=is_expanded):
        options = _render_read_options(upload_id)
    notice_slot = st.container()
    try:
        with st.spinner("Reading the file…", show_time=True):
            return session_cache.memoize_in_session(key, (upload_id, inputs, options), read_files)
    except ColumnsError:
        if not is_expanded:
            expanded_upload_ids[key] = upload_id
            st.rerun()
        raise
    finally:
        with notice_slot:
            render_file_notices([notice for file in files for notice in file.notices])


def render_all_kinds_toggle(key: str) -> bool:
    """Render the toggle that includes features other than populated places.

    Parameters
    ----------
    key
        The prefix of the widget key.

    Returns
    -------
    bool
        Whether the toggle is on.
    """
    return st.toggle(
        "Keep rivers, farms and other features", key=f"{key}-kinds", persist_state="session"
    )


def _render_read_options(key_prefix: str) -> PointReadOptions:
    """Render the inputs for column names, map type, CRS and feature kinds."""
    columns = {}
    for (field_name, label), slot in zip(_FIELD_LABELS.items(), st.columns(3), strict=True):
        column = slot.text_input(
            label,
            placeholder="Automatic",
            key=f"{key_prefix}-{field_name}",
            persist_state="session",
        ).strip()
        if column:
            columns[field_name] = column
    map_type_slot, crs_slot = st.columns(2)
    map_type = map_type_slot.selectbox(
        "Map",
        ["Automatic", _FLAT_OPTION, _FLAT_Y_DOWN_OPTION],
        key=f"{key_prefix}-map",
        persist_state="session",
        help="Columns called x and y are flat.",
    )
    crs = crs_slot.text_input(
        "CRS", placeholder="EPSG:2056", key=f"{key_prefix}-crs", persist_state="session"
    ).strip()
    return PointReadOptions(
        columns,
        crs or None,
        map_type == _FLAT_OPTION,
        map_type == _FLAT_Y_DOWN_OPTION,
        render_all_kinds_toggle(key_prefix),
    )
