"""The Your data page: train an atlas on an upload, open a saved atlas, or locate a list."""

import streamlit as st

from toponymy.names.atlas import Atlas
from toponymy.types import StageProgressCallback
from toponymy.ui import page, uploads
from toponymy.ui.state import atlas_cache
from toponymy.ui.your_data import locate_tab, open_tab, train_tab


def train_uploaded_atlas(
    training_input: train_tab.TrainingInput,
    credit: str,
    epochs: int,
    on_progress: StageProgressCallback,
) -> Atlas:
    """Train an atlas. PyTorch is imported only now, because it is optional and slow to load.

    Parameters
    ----------
    training_input
        The places and the region.
    credit
        The attribution of the names, for the atlas's card.
    epochs
        The number of epochs, or 0 to choose it from the size of the data.
    on_progress
        Receives each stage and its completed fraction.

    Returns
    -------
    Atlas
        The trained atlas, in memory.
    """
    from toponymy.training.atlas.locked_training import train_atlas_with_lock

    return train_atlas_with_lock(
        training_input.named_places,
        training_input.region,
        epochs=epochs,
        credit=credit,
        command=training_input.command,
        on_progress=on_progress,
    )


page.render_page_header("Your data")
st.title("Make an atlas of your own", anchor=False)
tabs = st.tabs(
    ["Train an atlas", "Open a saved atlas", "Locate a list"], key="own-tab", bind="query-params"
)
train_container, open_container, _ = tabs
with next(tab for tab in tabs if tab.open):
    input_column, result_column = st.columns([2, 3], gap="large")
    table_slot = st.container()

if train_container.open:
    training_input = None
    is_trained = False
    with input_column, page.display_input_errors(stop=False):
        if file := uploads.render_uploader_with_encoding("Named places", key=train_tab.UPLOAD_KEY):
            training_input = train_tab.render_training_options(file)
        else:
            train_tab.render_local_training_help()
        if training_input is not None:
            is_trained = train_tab.render_training_form(training_input, train_uploaded_atlas)
    with result_column:
        if is_trained and (atlas := atlas_cache.get_user_atlas()):
            open_tab.render_atlas_summary(atlas)
        elif training_input:
            train_tab.render_training_preview(training_input)
        else:
            train_tab.render_introduction()
elif open_container.open:
    with input_column, page.display_input_errors(stop=False):
        open_tab.render_atlas_uploader()
    with result_column:
        if atlas := atlas_cache.get_user_atlas():
            open_tab.render_atlas_summary(atlas)
        else:
            st.markdown("Open an atlas that this page or `toponymy train` saved. Only you see it.")
else:
    with input_column, page.display_input_errors():
        page.render_region_selector(show_label=True)
        atlas = atlas_cache.get_atlas(page.get_region_id())
        if (name_list := locate_tab.render_name_list_uploader()) is None:
            result_column.markdown(
                f"Find the likeliest place for each of up to {locate_tab.MAX_NAMES:,} names."
            )
        else:
            list_file, names = name_list
            locations = locate_tab.locate_with_progress(atlas, names)
            with result_column:
                locate_tab.render_location_counts(atlas, locations)
            with table_slot:
                locate_tab.render_location_table(list_file, locations)
