"""The tab that opens a saved atlas, and the summary of the user's atlas."""

from dataclasses import dataclass

import streamlit as st

from toponymy.names import checkpoint_io, evaluation
from toponymy.names.atlas import Atlas
from toponymy.names.untrusted_loader import MAX_ATLAS_UPLOAD_MB, load_untrusted_atlas
from toponymy.patterns.counted import CountedNames
from toponymy.ui import uploads
from toponymy.ui.downloads import render_download_button, slugify_file_name
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.generate import discard_shortlist_entries
from toponymy.ui.page import PAGES, display_input_errors, set_region_id
from toponymy.ui.state import atlas_cache, session_cache
from toponymy.ui.state.session import get_session_state
from toponymy.ui.widgets import render_table
from toponymy.ui.your_data.count_map import build_count_map, render_count_map

UPLOAD_KEY = "own-file"


@dataclass
class YourDataState:
    """A session's state of the Your data page.

    Attributes
    ----------
    training_input
        The `TrainingInput` of the user's atlas, or None if that was opened from a file.
    """

    training_input: object = None


def activate_atlas(atlas: Atlas, *, training_input: object = None) -> None:
    """Replace the user's atlas, and select it on every page.

    Parameters
    ----------
    atlas
        An atlas that was just trained or opened.
    training_input
        The input that `atlas` was trained on, if it was trained in this session.
    """
    get_session_state(atlas_cache.UserAtlasState).atlas = atlas
    get_session_state(YourDataState).training_input = training_input
    discard_shortlist_entries(atlas_cache.USER_ATLAS_ID)
    set_region_id(atlas_cache.USER_ATLAS_ID)


def render_atlas_uploader() -> None:
    """Render the atlas uploader, and activate each uploaded atlas once.

    Raises
    ------
    ToponymyError
        If the file is not a valid atlas. The user's previous atlas stays active.
    """
    file = uploads.render_file_uploader(
        "An .atlas file, or an atlas’s folder as a zip",
        key=UPLOAD_KEY,
        max_megabytes=MAX_ATLAS_UPLOAD_MB,
    )

    def open_uploaded_atlas() -> None:
        if file:
            with st.spinner("Checking the atlas…", show_time=True):
                activate_atlas(load_untrusted_atlas(file.name, file.read_bytes()))

    previous_atlas = atlas_cache.get_user_atlas()
    inputs = uploads.get_upload_id(UPLOAD_KEY), file
    session_cache.memoize_in_session("opened-atlas", inputs, open_uploaded_atlas)
    if atlas_cache.get_user_atlas() is not previous_atlas:
        st.rerun()  # the header's links were rendered with the previous region


def render_atlas_summary(atlas: Atlas) -> None:
    """Render an atlas's metrics, download button, page links and count map.

    Parameters
    ----------
    atlas
        The user's atlas.
    """
    card, region = atlas.card, atlas.region
    st.header(escape_markdown(region.about.title), anchor=False)
    caption = f"Trained on {format_count(card.data['places'], 'place')}. {card.credit[:300]}"
    st.caption(escape_markdown(caption))
    for warning in evaluation.get_low_gain_warnings(card):
        st.warning(warning, icon=":material/warning:")
    render_table(evaluation.format_metrics_table(card, region).to_dict("list"))
    st.caption(
        "Held-out names were kept out of training; the no-skill guess ignores the name. Each bit "
        "doubles the probability given to the true place. Save the atlas: a reload forgets it."
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        file_name = f"{slugify_file_name(region.about.title) or 'my'}.atlas"
        render_download_button(
            "Save the atlas",
            lambda: checkpoint_io.serialize_checkpoint(atlas.checkpoint),
            file_name,
        )
        for label in ("Locate", "Generate", "Borders", "Patterns"):
            path, icon = PAGES[label]
            st.page_link(
                path, label=label, icon=icon, query_params={"region": atlas_cache.USER_ATLAS_ID}
            )
    with display_input_errors(stop=False):
        counts = CountedNames.of(atlas).totals
        render_count_map(
            build_count_map(region, counts, "Names it learned from", card.credit),
            page_id="your-data",
        )
