"""The tab that reads an upload of named places, previews it, and trains an atlas on it."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import streamlit as st

from toponymy.errors import InputError
from toponymy.geo.features.point_reader import PointDataset, PointReadOptions, read_point_dataset
from toponymy.geo.region import Region
from toponymy.geo.region_builder import H3_CELL_UNITS, build_region
from toponymy.io.input_file import InputFile
from toponymy.io.limits import MAX_UPLOAD_MB
from toponymy.maps.export import export_csv
from toponymy.maps.spec import MapSpec
from toponymy.names import evaluation
from toponymy.names.alphabet import Alphabet
from toponymy.names.atlas import Atlas
from toponymy.names.dataset import assign_places_to_units, check_rare_name_count, select_split
from toponymy.names.qualifiers import strip_qualifiers
from toponymy.names.registry import get_country_views
from toponymy.runtime.optional_dependencies import TRAIN_EXTRA_INSTALL_COMMAND, has_train_extra
from toponymy.types import IntArray, StageProgressCallback
from toponymy.ui import upload_options, uploads
from toponymy.ui.downloads import render_download_button, slugify_file_name
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.state import atlas_cache, memory
from toponymy.ui.state.session import get_session_state
from toponymy.ui.widgets import render_copyable_text
from toponymy.ui.your_data import open_tab
from toponymy.ui.your_data.count_map import build_count_map, render_count_map

MAX_PLACES = 100_000
UPLOAD_KEY = "own-places"
_POLYGONS_OPTION = "polygons"


@dataclass(frozen=True, eq=False)
class TrainingInput:
    """An upload that has been read and assigned to the units of a region.

    Attributes
    ----------
    named_places
        The places, and the rows that could not be read.
    region
        The units on which the atlas is trained.
    preview_map
        The number of training places in each unit.
    name_frequencies
        The number of places with each distinct spelling.
    notes
        Sentences about how the file was read.
    command
        The equivalent `toponymy train` command.
    """

    named_places: PointDataset
    region: Region
    preview_map: MapSpec
    name_frequencies: IntArray
    notes: list[str]
    command: str


def render_introduction() -> None:
    """Display the supported file formats and the size limits."""
    st.markdown(
        "Bring a few thousand named places, and get an atlas that Locate, Generate, Borders and "
        "Patterns can use.\n\n"
        "- **A table**, CSV or Excel, with the columns `name`, `lat` and `lon`\n"
        "- **A fantasy map**: a table with `name`, `x` and `y`, or an export from Azgaar\n"
        "- **A gazetteer**: a GeoNames dump, an `.osm.pbf` extract, swissNAMES3D, GNIS or "
        "a Wikidata query result\n"
        "- **A GIS file**: GeoJSON, GeoPackage, GeoParquet, KML, KMZ or a zipped Shapefile\n\n"
        f"Up to {MAX_UPLOAD_MB} MB and {MAX_PLACES:,} places. No other visitor sees them."
    )


def render_local_training_help(command: str = "toponymy train places.csv --out my.atlas") -> None:
    """Display the commands for training locally, if this server lacks the `train` extra.

    Parameters
    ----------
    command
        The training command to display after the installation command.
    """
    if not has_train_extra():
        st.info(
            "This server cannot train. Run these in a clone of Toponymy Atlas on your own "
            "computer, then open the file that they make under “Open a saved atlas”."
        )
        render_copyable_text(
            f"{TRAIN_EXTRA_INSTALL_COMMAND}\n{command}", language="bash", key="training-command"
        )


def render_training_options(file: InputFile) -> TrainingInput | None:
    """Render the unit selector and the read options, and read the upload.

    Parameters
    ----------
    file
        The upload of named places.

    Returns
    -------
    TrainingInput or None
        The cached result, or None until a required polygon file is uploaded.

    Raises
    ------
    InputError
        If a file cannot be read, or there are more than `MAX_PLACES` places.
    """
    upload_id = uploads.get_upload_id(UPLOAD_KEY)
    shipped_titles = {
        region_id: title
        for region_id, title in atlas_cache.get_atlas_titles().items()
        if region_id != atlas_cache.USER_ATLAS_ID
    }
    option_labels = {
        H3_CELL_UNITS: "Cells around the names",
        _POLYGONS_OPTION: "My own polygons",
    } | shipped_titles
    option = st.selectbox(
        "Draw it on",
        list(option_labels),
        format_func=option_labels.__getitem__,
        key=f"{upload_id}-units",
        persist_state="session",
    )
    units: str | InputFile | None = option
    if option == _POLYGONS_OPTION:
        help_text = "Each needs a name, and may have a province and a country."
        units = uploads.render_uploader_with_encoding(
            "Named polygons", key="own-polygons", help_text=help_text
        )
    if units is None:
        return None
    return upload_options.read_upload_with_options(
        "training-input",
        (file, units),
        partial(_prepare_training_input, file, units),
        upload_id=upload_id,
    )


def render_training_preview(training_input: TrainingInput) -> None:
    """Render the map of the number of training places in each unit.

    Parameters
    ----------
    training_input
        The result of `render_training_options`.
    """
    render_count_map(training_input.preview_map, page_id="your-data")


def render_training_form(
    training_input: TrainingInput,
    trainer: Callable[[TrainingInput, str, int, StageProgressCallback], Atlas],
) -> bool:
    """Summarize the input and render the training form. On submission, train and rerun.

    Parameters
    ----------
    training_input
        The result of `render_training_options`.
    trainer
        Trains an atlas from the input, the credit, the number of epochs (0 for automatic) and a
        progress callback.

    Returns
    -------
    bool
        Whether the user's atlas was trained on `training_input`.

    Raises
    ------
    ToponymyError
        If there are too few distinct names, or training fails.
    """
    region, metadata = training_input.region, training_input.region.about
    place_count = int(training_input.preview_map.features["names"].sum())
    name_count = len(training_input.name_frequencies)
    unit_noun = "cell" if metadata.unit == "cell" else "unit"
    st.markdown(
        f"**{format_count(place_count, 'place')}**, {format_count(name_count, 'name')}, "
        f"{format_count(len(region.units), unit_noun)}."
    )
    for note in training_input.notes:
        st.caption(escape_markdown(note))
    if len(problems := training_input.named_places.problems):
        render_download_button("Rows left out", lambda: export_csv(problems), "left-out.csv")
    check_rare_name_count(training_input.name_frequencies)
    for warning in evaluation.get_small_dataset_warnings(name_count):
        st.warning(warning, icon=":material/warning:")
    if not has_train_extra():
        render_local_training_help(training_input.command)
        return False

    progress_slot = st.container()  # below the button, progress could be off the screen
    with st.form(f"{uploads.get_upload_id(UPLOAD_KEY)}-training", border=False):
        title_column, credit_column, epochs_column = st.columns([3, 3, 2])
        title = title_column.text_input("Title", metadata.title, max_chars=60)
        credit = credit_column.text_input("Credit for the names", max_chars=200)
        epochs = epochs_column.number_input("Epochs", 1, 60, None, placeholder="Auto")
        is_submitted = st.form_submit_button(
            "Train", type="primary", icon=":material/model_training:"
        )
    if is_submitted:
        metadata = replace(metadata, title=title.strip() or metadata.title)
        titled_input = replace(training_input, region=replace(region, about=metadata))
        with progress_slot:
            atlas = _train_with_progress(partial(trainer, titled_input, credit, epochs or 0))
        open_tab.activate_atlas(atlas, training_input=training_input)
        uploads.discard_upload(open_tab.UPLOAD_KEY)
        st.rerun()
    return get_session_state(open_tab.YourDataState).training_input is training_input


def _train_with_progress(task: Callable[[StageProgressCallback], Atlas]) -> Atlas:
    """Run `task` with a progress bar and a Stop button."""
    progress_bar = st.progress(0.0, "Preparing…")
    previous_text = ""
    # Any click interrupts the script run, and with it the training.
    st.button("Stop", help="Train goes on from the last finished epoch.")

    def update_progress(stage: str, fraction: float) -> None:
        nonlocal previous_text
        text = f"{stage}: {fraction:.0%}"
        if text != previous_text:
            previous_text = text
            progress_bar.progress(float(fraction), text)

    with memory.use_batch_allocation():
        return task(update_progress)


def _prepare_training_input(
    file: InputFile, units: str | InputFile, options: PointReadOptions
) -> TrainingInput:
    """Read `file`, build its region from `units`, and assign the training places to units."""
    dataset = read_point_dataset(file, options)
    places = select_split(dataset.table, "train")
    if len(dataset.table) > MAX_PLACES:
        raise InputError(
            f"{file.name} has {len(dataset.table):,} places and this page takes {MAX_PLACES:,}; "
            "the command “toponymy train” takes more."
        )
    is_view = isinstance(units, str) and units in get_country_views()
    region_source = atlas_cache.get_shipped_atlas(str(units)).region if is_view else units
    region = build_region(replace(dataset, table=places), region_source, crs=options.crs)
    names = places["name"].map(strip_qualifiers)  # as training counts them
    assigned_places = assign_places_to_units(
        places.assign(name=names), region, Alphabet.from_names(names)
    )
    # `read_upload_with_options` displays the file's own notices.
    notes = [note for note in dataset.notices if note not in file.notices]
    dropped_names = places["name"][~places.index.isin(assigned_places.index)]
    if len(dropped_names):
        notes.append(
            f"Far outside the map, or with no letters in the name: {len(dropped_names):,} "
            f"({', '.join(dropped_names.str[:40].head(3))})."
        )
    counts = np.bincount(assigned_places["unit"], minlength=len(region.units))
    arguments = ["toponymy", "train", file.name, *options.to_cli_arguments()]
    if file.encoding_override:
        arguments += ["--encoding", file.encoding_override]
    arguments += ["--region", units.name if isinstance(units, InputFile) else units]
    arguments += ["--out", f"{slugify_file_name(region.about.title) or 'my'}.atlas"]
    preview_map = build_count_map(region, counts, "Places to learn from", file.name)
    name_frequencies = assigned_places["normalized_name"].value_counts().to_numpy()
    return TrainingInput(
        dataset, region, preview_map, name_frequencies, notes, shlex.join(arguments)
    )
