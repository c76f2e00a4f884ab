"""The "Your file" tab: read uploaded features and infer their links, within the session."""

from dataclasses import dataclass, field, replace
from functools import partial
from uuid import uuid4

import pandas as pd
import streamlit as st

from toponymy.derivation.geometry import encode_geometries
from toponymy.derivation.graph import LinkGraph
from toponymy.derivation.pipeline import infer
from toponymy.derivation.us_dataset import MIN_STORED_PROBABILITY
from toponymy.errors import InputError
from toponymy.geo.features import reading
from toponymy.geo.features.column_mapping import COLUMN_ROLES
from toponymy.geo.features.crs import CrsError
from toponymy.geo.features.reading import ColumnsError, ReadResult
from toponymy.io.input_file import InputFile
from toponymy.maps.export import export_csv
from toponymy.ui import uploads
from toponymy.ui.derivations.inputs import reset_upload_search
from toponymy.ui.downloads import render_download_button
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.state import session_cache
from toponymy.ui.uploads import render_file_notices

MAX_FEATURES = 100_000  # every feature stays in the server's memory

_FIELD_LABELS = {
    "name": "Name",
    "category": "Category",
    "id": "Id",
    "lat": "Latitude or Y",
    "lon": "Longitude or X",
    "wkt": "Geometry (WKT)",
    "start": "First year",
    "end": "Last year",
    "population": "Population",
}


@dataclass
class FeatureUpload:
    """An uploaded file, its read options, and the results computed from them so far.

    Attributes
    ----------
    id
        A widget key suffix, so that the form's values apply only to this upload.
    column_overrides
        The column that the user selected for a field, or None to leave the field unset.
    crs
        The CRS that the user entered, or "" to use the file's.
    available_columns, detected_columns
        The file's column headers, and the column of each field in the last successful read.
    read_result, error_message
        The outcome of `read_file`. Neither is set before the file is read.
    is_recoverable
        Whether other columns or another CRS could resolve the error.
    graph
        The features and their links, once they have been inferred.
    """

    file: InputFile
    id: str = field(default_factory=lambda: uuid4().hex)
    column_overrides: dict[str, str | None] = field(default_factory=dict)
    crs: str = ""
    available_columns: list[str] = field(default_factory=list)
    detected_columns: dict[str, str | None] = field(default_factory=dict)
    read_result: ReadResult | None = None
    error_message: str = ""
    is_recoverable: bool = False
    graph: LinkGraph | None = None

    def read_file(self) -> None:
        """Read the file and set `read_result` or `error_message`, unless one is already set."""
        if self.read_result is not None or self.error_message:
            return
        self.file.notices.clear()  # they may depend on the previous columns
        try:
            result = reading.read_feature_file(
                self.file, columns=self.column_overrides, crs=self.crs
            )
        except InputError as error:
            self.error_message = str(error)
            self.is_recoverable = isinstance(error, ColumnsError | CrsError)
            self.available_columns = getattr(error, "available", self.available_columns)
            return
        self.available_columns = result.available_columns
        self.detected_columns = result.column_mapping
        if len(result.features) > MAX_FEATURES:
            self.error_message = (
                f"{self.file.name} has {len(result.features):,} features and this page takes "
                f"{MAX_FEATURES:,}; the command “toponymy derive” takes more."
            )
        else:
            self.read_result = result

    def apply_overrides(self, columns: dict[str, str | None], crs: str) -> None:
        """Update the read options, and discard the results of the previous ones.

        Parameters
        ----------
        columns
            A column header or None for each field. Only changed values become overrides.
        crs
            A CRS such as "EPSG:2056", "flat" for a flat map, or "" to use the file's.
        """
        self.column_overrides |= {
            field_name: column
            for field_name, column in columns.items()
            if column != self.get_column(field_name)
        }
        self.crs = crs.strip()
        self.error_message = ""
        self.read_result = None
        self.graph = None

    def set_file(self, file: InputFile) -> None:
        """Switch to the same bytes in another encoding, keeping the CRS and the ASCII columns.

        Parameters
        ----------
        file
            A copy from `InputFile.with_encoding`.
        """
        self.file, self.detected_columns = file, {}
        self.column_overrides = {
            field_name: column
            for field_name, column in self.column_overrides.items()
            if (column or "").isascii()
        }
        self.apply_overrides({}, self.crs)

    def get_column(self, field_name: str) -> str | None:
        """Return the column that is mapped to a field.

        Parameters
        ----------
        field_name
            One of `COLUMN_ROLES`.

        Returns
        -------
        str or None
            The override if there is one, else the detected column, else None.
        """
        return (self.detected_columns | self.column_overrides).get(field_name)


def render_feature_upload() -> LinkGraph | None:
    """Render the uploader and the read status, and infer the links once per read.

    Returns
    -------
    LinkGraph or None
        The features and their links, or None if there is no file, no valid read or no link.
    """
    upload_column, status_column = st.columns(2, gap="medium", vertical_alignment="center")
    with upload_column:
        file = uploads.render_uploader_with_encoding("A file of features", key="derive-file")
    upload_id = (uploads.get_upload_id("derive-file"), file is None)
    upload = session_cache.memoize_in_session(
        "derive-upload", upload_id, partial(_reset_upload_state, file)
    )
    if file is None or upload is None:
        status_column.markdown(
            "Bring named features with positions: GeoJSON, GeoPackage, a zipped Shapefile, "
            "GeoParquet, KML, KMZ, CSV or Excel with coordinates or WKT, a GNIS file, a GeoNames "
            "dump, an `.osm.pbf`, a Wikidata query result or an export from Azgaar. "
            f"Up to {MAX_FEATURES:,} features. No other visitor sees the file, and it is not kept "
            "after your visit."
        )
        return None

    if file != upload.file:  # the user selected another encoding
        upload.set_file(file)
    with status_column:
        summary_container = st.container()
        with summary_container, st.spinner("Reading the file…", show_time=True):
            upload.read_file()
        render_file_notices(
            upload.read_result.notices if upload.read_result else upload.file.notices
        )
        with st.container(horizontal=True, gap="xsmall"):
            if upload.read_result is not None:
                with st.popover("Columns and CRS", icon=":material/view_column:"):
                    _render_column_form(upload)
                _render_row_issues(upload.read_result.problems)
    if upload.read_result is None:
        summary_container.error(escape_markdown(upload.error_message), icon=":material/error:")
        if upload.is_recoverable or upload.column_overrides or upload.crs:
            with st.container(border=True):
                _render_column_form(upload)
        return None

    status_slot = summary_container.empty()

    def render_progress(stage: str, fraction: float) -> None:
        status_slot.progress(float(fraction), f"{stage}…")

    if upload.graph is None:
        read_result = upload.read_result
        links = infer(
            read_result.features, min_probability=MIN_STORED_PROBABILITY, report=render_progress
        )
        features = encode_geometries(read_result.features, is_y_down=read_result.is_y_down)
        upload.graph = LinkGraph(features, links)
        # Keeping only the WKB copy of the features releases the Shapely geometries.
        upload.read_result = replace(read_result, features=upload.graph.features)
    status_slot.markdown(
        f"**{escape_markdown(upload.file.name[:80])}**: {_format_read_summary(upload.read_result)}"
    )
    if upload.graph.links.empty:
        st.info("None of these features seems to be named after another.")
        return None
    return upload.graph


def _reset_upload_state(file: InputFile | None) -> FeatureUpload | None:
    """Release all session state that references the previous upload, and wrap `file`."""
    reset_upload_search()
    st.session_state["family-scene"] = None  # the graph component's state references the graph
    return FeatureUpload(file) if file else None


def _render_column_form(upload: FeatureUpload) -> None:
    """Render the form that overrides the columns and the CRS of `upload`."""
    keys_by_field = {
        field_name: f"column-{field_name}-{upload.id}"
        for field_name in COLUMN_ROLES
        if upload.available_columns
    }

    def apply_form_values() -> None:
        columns = {field_name: st.session_state[key] for field_name, key in keys_by_field.items()}
        upload.apply_overrides(columns, st.session_state[f"crs-{upload.id}"])

    placeholder = "Automatic" if upload.read_result is None else "None"
    with st.form("columns", border=False):
        with st.container(horizontal=True):
            for field_name, key in keys_by_field.items():
                column = upload.get_column(field_name)
                st.session_state[key] = column if column in upload.available_columns else None
                st.selectbox(
                    _FIELD_LABELS[field_name],
                    upload.available_columns,
                    None,
                    placeholder=placeholder,
                    key=key,
                    width=175,
                )
            st.text_input(
                "CRS",
                upload.crs,
                placeholder="EPSG:2056",
                help="The coordinate reference system, which replaces any that the file declares: "
                "“EPSG:4326” for degrees, or “flat” for the x and y of a flat map.",
                key=f"crs-{upload.id}",
                width=175,
            )
        st.form_submit_button("Read again", type="primary", on_click=apply_form_values)


def _format_read_summary(result: ReadResult) -> str:
    """Format the number of features, and the number of problem rows with each outcome."""
    outcome_counts = result.problems["outcome"].value_counts().items()
    outcome_labels = [
        f"{format_count(int(count), 'row')} {outcome}" for outcome, count in outcome_counts
    ]
    return ", ".join([format_count(len(result.features), "feature"), *outcome_labels]) + "."


def _render_row_issues(row_issues: pd.DataFrame) -> None:
    if row_issues.empty:
        return
    with st.popover("Rows with problems", icon=":material/warning:"):
        st.dataframe(
            row_issues.rename(columns=str.capitalize), hide_index=True, width=620, height=280
        )
        render_download_button("Save the list", lambda: export_csv(row_issues), "problems.csv")
