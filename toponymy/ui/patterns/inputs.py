"""The query, group and area inputs of the Patterns page."""

from collections.abc import Collection, MutableMapping

import numpy as np
import streamlit as st

from toponymy.patterns import outlines
from toponymy.patterns.matches import Matches
from toponymy.types import BoolArray
from toponymy.ui import place_picker
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.page import get_region_id
from toponymy.ui.patterns.sources import AREA_PARAMS, NameDataset
from toponymy.ui.patterns.state import PatternsState
from toponymy.ui.state.session import get_session_state

COUNTS_TABLE = "Counts"
TYPICAL_TABLE = "Typical of an area"
TABLE_OPTIONS = COUNTS_TABLE, TYPICAL_TABLE
QUERY_LABEL = "Beginnings and endings, such as -itz, -ow, Llan-"
_QUERY_HELP = """
- **-by** ends with, **Llan-** starts with, **-ing-** contains
- **-itz, -ow** gives each its own colour
- **-itz + -ow** counts them as one
"""
_QUERY_KEY = "patterns-query"
_GROUP_KEY = "patterns-share"
_AREA_KEY = "patterns-area"


class PatternInputs:
    """Widgets for the `q`, `share`, `area` and `outline` parameters.

    The session retains its methods as callbacks, so it must not reference a dataset.

    Parameters
    ----------
    private_params
        The mapping that stores the parameters of a private dataset, whose names a URL could reveal.
        If None, they are stored in the URL.
    """

    def __init__(self, private_params: dict[str, str] | None) -> None:
        self._params: MutableMapping[str, str] = (
            st.query_params if private_params is None else private_params
        )
        state = get_session_state(PatternsState)
        if state.region_id not in (None, get_region_id()):
            for param in AREA_PARAMS:
                st.query_params.pop(param, None)
        state.region_id = get_region_id()

    def render_query_input(self, dataset: NameDataset) -> str:
        """Render the query input.

        Parameters
        ----------
        dataset
            The dataset whose example replaces an empty query.

        Returns
        -------
        str
            The query, unvalidated.
        """
        query = self._params.get("q", st.query_params.get("q"))
        st.session_state[_QUERY_KEY] = query or dataset.example_query
        return st.text_input(
            QUERY_LABEL,
            help=_QUERY_HELP,
            key=_QUERY_KEY,
            on_change=lambda: self.set_query(st.session_state[_QUERY_KEY]),
        )

    def set_query(self, query: str) -> None:
        """Store the query for the next run.

        Parameters
        ----------
        query
            Patterns such as "-itz, -ow". An empty query restores the example.
        """
        self._params["q"] = query.strip()

    def select_group(self, labels: list[str]) -> int:
        """Render the selector of the pattern group whose fraction is mapped.

        Parameters
        ----------
        labels
            The label of each group in the query.

        Returns
        -------
        int
            The index of the selected label.
        """
        stored_label = self._params.get("share")
        st.session_state[_GROUP_KEY] = stored_label if stored_label in labels else labels[0]
        label = st.selectbox(
            "Share of",
            labels,
            label_visibility="collapsed",
            width=180,
            key=_GROUP_KEY,
            on_change=lambda: self._params.update(share=st.session_state[_GROUP_KEY]),
        )
        return labels.index(label)

    def select_area(self, dataset: NameDataset, matches: Matches | None) -> BoolArray | None:
        """Render the area picker.

        Parameters
        ----------
        dataset
            The dataset whose areas are the options.
        matches
            The query's result. The default area is the province with the highest count of the
            first group.

        Returns
        -------
        BoolArray or None
            For each unit, whether it is in a selected area or else in the outline; None if there
            is neither.

        Raises
        ------
        InputError
            If the `outline` parameter is invalid.
        """
        source, areas = dataset.source, dataset.areas
        if matches and not any(param in self._params for param in AREA_PARAMS):
            top_province = matches.summed("province").iloc[:, 0].idxmax()
            self._params["area"] = top_province if top_province in areas else ""
        selection = self._read_areas(areas)
        st.session_state[_AREA_KEY] = None
        st.selectbox(
            "Pick areas, or outline one on the map",
            dataset.area_options,
            placeholder="The outlined area" if "outline" in self._params else "Type a name",
            index=None,
            accept_new_options=True,
            key=_AREA_KEY,
            on_change=self._add_typed_area,
            args=(list(areas),),
        )
        place_picker.render_remove_buttons(
            selection,
            noun="area",
            on_remove=lambda removed: self._store_areas(
                [name for name in selection if name != removed]
            ),
        )
        if selection:
            unit_indices = np.concatenate([areas[name] for name in selection])
            return np.isin(np.arange(len(source.totals)), unit_indices)
        if "outline" not in self._params:
            return None
        vertices = outlines.decode_outline(self._params["outline"])
        return outlines.select_units_in_outline(source, vertices)

    def set_outline(self, vertices: list[tuple[float, float]]) -> None:
        """Replace the selected areas by a drawn outline, and switch to its typical affixes.

        Parameters
        ----------
        vertices
            The longitude and latitude of each vertex, in degrees.
        """
        self._params.pop("area", None)
        self._params["outline"] = outlines.encode_outline(vertices)
        st.session_state["table"] = TYPICAL_TABLE

    def _add_typed_area(self, area_names: Collection[str]) -> None:
        if not (text := place_picker.get_typed_text(_AREA_KEY)):
            return
        if area := place_picker.match_area_name(text, area_names):
            self._store_areas([*self._read_areas(area_names), area])
        else:
            message = f"No area was added: this map has none called “{text[:60]}”."
            st.toast(escape_markdown(message), icon=":material/error:")

    def _read_areas(self, area_names: Collection[str]) -> list[str]:
        """Return the distinct names in the `area` parameter that are among `area_names`."""
        stored_names = dict.fromkeys(self._params.get("area", "").split("|"))
        return [name for name in stored_names if name in area_names]

    def _store_areas(self, area_names: list[str]) -> None:
        self._params.pop("outline", None)
        self._params["area"] = "|".join(dict.fromkeys(area_names))
