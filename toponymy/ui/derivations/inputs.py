"""Search and filter the families of derived names, and keep the selected one in the URL."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from toponymy.derivation.graph import DerivationForest, LinkGraph
from toponymy.derivation.us_dataset import MIN_STORED_PROBABILITY
from toponymy.geo.features.categories import CATEGORIES, CATEGORIES_BY_GROUP, GROUP_BY_CATEGORY
from toponymy.types import IntArray
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.page import is_history_navigation
from toponymy.ui.state.session import get_session_state
from toponymy.ui.widgets import render_legend_filter

FAMILY_PARAMETER = "family"

_UPLOAD_KEY_PREFIX = "own-"
# Based on the Okabe-Ito palette. The graph and the tooltips also give the category as text.
_GROUP_COLORS = {
    "area": "#cc79a7",
    "settlement": "#ec7433",
    "water": "#3d9bd9",
    "land": "#1fb389",
    "transport": "#dfb514",
    "facility": "#8b80d9",
}
# Each class, such as `water`, sets `--group` to the group's color.
GROUP_COLOR_CSS = "".join(f".{group}{{--group:{color}}}" for group, color in _GROUP_COLORS.items())


class FamilySearch(NamedTuple):
    """The values of the search inputs.

    Attributes
    ----------
    query
        A feature name or part of one. May be empty.
    source_category, state
        The required category of each link's source, and the state code. None matches all.
    is_shipped
        Whether the bundled US data is searched, rather than an upload.
    results_container
        The column reserved for the selector of matches.
    """

    query: str
    source_category: str | None
    state: str | None
    is_shipped: bool
    results_container: DeltaGenerator


@dataclass
class FamilySelection:
    """The displayed family and its selected feature. Rows are indices into `graph.features`.

    Attributes
    ----------
    search_terms
        The query, source category and state for which the selection was made.
    anchor_row
        The feature whose tree is displayed. Unlike the root, it does not depend on the filters.
    selected_row
        The feature that the user last clicked, if any.
    url_value
        The value of `FAMILY_PARAMETER` after the last script run.
    """

    graph: LinkGraph
    search_terms: tuple[str | None, ...]
    anchor_row: int
    selected_row: int | None = None
    url_value: str | None = None

    def select_feature(self, feature_row: int) -> None:
        """Record a click on a feature.

        Parameters
        ----------
        feature_row
            The row of the feature.
        """
        self.selected_row = feature_row

    def get_selected_row(self, forest: DerivationForest, member_rows: IntArray) -> int:
        """Return the feature to highlight and explain.

        Parameters
        ----------
        forest
            The trees that remain after filtering.
        member_rows
            The rows of the anchor's tree.

        Returns
        -------
        int
            `selected_row` if it is a member, else the anchor if it has a source, else the deepest
            member.
        """
        if self.selected_row is not None and self.selected_row in member_rows:
            return self.selected_row
        if forest.is_linked[self.anchor_row]:
            return self.anchor_row
        return int(member_rows[forest.depth[member_rows].argmax()])


@dataclass
class _SelectionState:
    """A session's selected family in each tab."""

    shipped: FamilySelection | None = None
    uploaded: FamilySelection | None = None


def render_family_search(graph: LinkGraph, *, is_shipped: bool) -> FamilySearch:
    """Render the search inputs, and reserve a column for the matches.

    Parameters
    ----------
    graph
        Provides the options for the source category and the state.
    is_shipped
        Whether `graph` is the bundled US data. Only then are the inputs bound to the URL.

    Returns
    -------
    FamilySearch
        The current values, with the query truncated to 200 characters.
    """
    key_prefix = "" if is_shipped else _UPLOAD_KEY_PREFIX
    # Names from an uploaded file are private, so they are not written to the URL.
    bind: Literal["query-params"] | None = "query-params" if is_shipped else None
    columns = st.columns([3, 2, 2, 4] if graph.state_names else [4, 2, 4])
    query = columns[0].text_input(
        "Search a name",
        placeholder="Try Ohio River or Los Angeles" if is_shipped else None,
        key="name" if is_shipped else f"{key_prefix}search",
        bind=bind,
        live=True,
        persist_state="session",
    )
    source_category = columns[1].selectbox(
        "Named after",
        graph.source_categories,
        index=None,
        format_func=str.capitalize,
        placeholder="Anything",
        key=f"{key_prefix}after",
        bind=bind,
        persist_state="session",
    )
    state = None
    if graph.state_names:
        state = columns[2].selectbox(
            "State",
            list(graph.state_names),
            index=None,
            format_func=graph.state_names.__getitem__,
            placeholder="All states",
            key=f"{key_prefix}state",
            bind=bind,
            persist_state="session",
        )
    return FamilySearch(query.strip()[:200], source_category, state, is_shipped, columns[-1])


def select_family(forest: DerivationForest, search: FamilySearch) -> FamilySelection | None:
    """Render a selector of the matching features or, without a query, the largest families.

    Parameters
    ----------
    forest
        The trees that remain after filtering.
    search
        The result of `render_family_search`.

    Returns
    -------
    FamilySelection or None
        The session's selection, or None, after rendering a message, if nothing matches.
    """
    graph = forest.graph
    query, source_category, state, is_shipped, results_container = search
    search_terms = query, source_category, state
    matching_rows = (
        forest.search_by_name(query, state=state)
        if query
        else forest.find_largest_trees(state=state)
    )
    if not len(matching_rows):
        state_suffix = f" in {graph.state_names[state]}" if state else ""
        no_match_message = f"No feature{state_suffix} has “{query}” in its name."
        st.info(
            escape_markdown(no_match_message)
            if query
            else f"No links{state_suffix} pass these filters."
        )
        st.query_params.pop(FAMILY_PARAMETER, None)
        return None

    example_root = forest.select_example_root() if is_shipped and not any(search_terms) else None
    default_anchor = int(matching_rows[0]) if example_root is None else example_root
    selections = get_session_state(_SelectionState)
    selection = selections.shipped if is_shipped else selections.uploaded
    if is_shipped and _has_url_changed(selection):
        selection = FamilySelection(graph, search_terms, _read_url_anchor(graph, default_anchor))
    elif (
        selection is None or selection.graph is not graph or selection.search_terms != search_terms
    ):
        selection = FamilySelection(graph, search_terms, default_anchor)
    if is_shipped:
        selections.shipped = selection
        _write_url_anchor(selection, default_anchor)
    else:
        selections.uploaded = selection

    anchor_key = "anchor" if is_shipped else f"{_UPLOAD_KEY_PREFIX}anchor"

    def update_anchor() -> None:
        selection.anchor_row, selection.selected_row = st.session_state[anchor_key], None

    labels = _build_option_labels(
        forest,
        matching_rows
        if selection.anchor_row in matching_rows
        else np.append(selection.anchor_row, matching_rows),
    )
    st.session_state[anchor_key] = selection.anchor_row
    results_container.selectbox(
        "Matches" if query else "Largest families",
        list(labels),
        format_func=labels.__getitem__,
        key=anchor_key,
        on_change=update_anchor,
    )
    return selection


def reset_upload_search() -> None:
    """Clear the search inputs of the "Your file" tab, and release its selection and graph."""
    for name, default in {"search": "", "after": None, "state": None}.items():
        st.session_state[f"{_UPLOAD_KEY_PREFIX}{name}"] = default
    get_session_state(_SelectionState).uploaded = None


def render_link_filters(graph: LinkGraph, source_category: str | None) -> DerivationForest:
    """Render the probability and category filters, which also serve as the legend.

    Parameters
    ----------
    graph
        The features and their links.
    source_category
        The required category of each link's source, or None for all.

    Returns
    -------
    DerivationForest
        The trees that remain after filtering.
    """
    slider_column, legend_column, category_column = st.columns([3, 10, 3])
    min_probability = slider_column.slider(
        "Least probability",
        MIN_STORED_PROBABILITY,
        0.95,
        0.5,
        0.05,
        "percent",
        key="probability",
        bind="query-params",
    )
    with legend_column:
        groups = render_legend_filter(
            "Derived features to show",
            {group: (color, "") for group, color in _GROUP_COLORS.items()},
            descriptions={
                group: ", ".join(group_categories)
                for group, group_categories in CATEGORIES_BY_GROUP.items()
            },
            key="groups",
            bind="query-params",
        )
    selected_categories = category_column.multiselect(
        "Only these categories",
        CATEGORIES,
        format_func=str.capitalize,
        placeholder="All",
        select_all=False,
        key="category",
        bind="query-params",
    )
    categories = [
        category
        for category in selected_categories or CATEGORIES
        if GROUP_BY_CATEGORY[category] in groups
    ]
    return DerivationForest(
        graph,
        min_probability=min_probability,
        source_category=source_category,
        derived_categories=None if categories == CATEGORIES else categories,
    )


def _has_url_changed(selection: FamilySelection | None) -> bool:
    """Return whether a link, Back or Forward has changed the family in the URL."""
    url_value = st.query_params.get(FAMILY_PARAMETER)
    if selection is None:
        return True
    # A link from another page omits the parameter too, but then the selectbox was unmounted.
    is_url_authoritative = url_value is not None or "anchor" in st.session_state
    return url_value != selection.url_value and (is_url_authoritative or is_history_navigation())


def _read_url_anchor(graph: LinkGraph, default_anchor: int) -> int:
    """Return the row of the feature whose id is in the URL, or else `default_anchor`."""
    if (feature_id := st.query_params.get(FAMILY_PARAMETER)) is None:
        return default_anchor
    rows = np.flatnonzero(graph.features["id"].astype(str) == feature_id)
    if not len(rows):
        st.toast(escape_markdown(f"No feature has the id “{feature_id[:40]}” given in the URL."))
    return int(rows[0]) if len(rows) else default_anchor


def _write_url_anchor(selection: FamilySelection, default_anchor: int) -> None:
    """Write the anchor's id to the URL, except the default, which would add an entry after Back."""
    is_default = selection.anchor_row == default_anchor
    selection.url_value = (
        None if is_default else str(selection.graph.features["id"].iloc[selection.anchor_row])
    )
    if selection.url_value is None:
        st.query_params.pop(FAMILY_PARAMETER, None)
    elif st.query_params.get(FAMILY_PARAMETER) != selection.url_value:
        st.query_params[FAMILY_PARAMETER] = selection.url_value


def _build_option_labels(forest: DerivationForest, rows: IntArray) -> dict[int, str]:
    """Return a unique label for each row, because Streamlit identifies options by their text."""
    labels, label_counts = {}, Counter[str]()
    features = forest.graph.features.iloc[rows].to_dict("records")
    for row, feature in zip(rows.tolist(), features, strict=True):
        states = str(feature.get("states") or "").split()
        state_list = " ".join(states[:3]) + "…" * (len(states) > 3)
        details = ", ".join(filter(None, [feature["category"], state_list]))
        link_count = int(forest.size[forest.root[row]]) - 1
        size_label = format_count(link_count, "link") if link_count else "no links"
        label = f"{feature['name'][:60]} ({details}) · {size_label}"
        label_counts[label] += 1
        labels[row] = label if label_counts[label] == 1 else f"{label} ({label_counts[label]})"
    return labels
