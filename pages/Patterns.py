"""The Patterns page: map the real names that have a given prefix, suffix or infix."""

import streamlit as st

from toponymy.patterns import views
from toponymy.patterns.matches import find
from toponymy.ui import downloads, formatting, page
from toponymy.ui.components.deck_map import render_map
from toponymy.ui.patterns import results, sources
from toponymy.ui.patterns.inputs import COUNTS_TABLE, QUERY_LABEL, TABLE_OPTIONS, PatternInputs

atlas = page.start_atlas_page("Patterns", "Map real names by how they begin and end")

query_column, source_column = st.columns([3, 2], gap="medium", vertical_alignment="bottom")
source_option = source_column.segmented_control(
    "Names from",
    sources.SOURCE_OPTIONS,
    default="Atlas",
    required=True,
    key="names",
    bind="query-params",
)
dataset = None
with page.display_input_errors(stop=False):
    dataset = sources.select_dataset(source_option, atlas)
if dataset is None:
    query_column.text_input(QUERY_LABEL, placeholder="First bring some names", disabled=True)
    st.stop()

inputs = PatternInputs(dataset.private_params)
matches = None
with query_column:
    query = inputs.render_query_input(dataset)
with page.display_input_errors(stop=False), sources.suggest_towns_on_error():
    matches = find(dataset.source, query)

map_column, table_column = st.columns([3, 2], gap="medium")
with map_column.container(horizontal=True, vertical_alignment="center"):
    view = st.segmented_control(
        "View",
        ["Dots", "Share"],
        default="Dots",
        required=True,
        label_visibility="collapsed",
        key="view",
        bind="query-params",
    )
    group_index = None
    if view == "Share" and matches and len(matches.groups) > 1:
        group_index = inputs.select_group(matches.labels)
    pooled = view == "Share" and st.toggle(
        "Pool with neighbours",
        value=True,
        key="pool",
        bind="query-params",
        help="Count the names next door too, which steadies a share of only a few.",
    )

area_mask = None
with table_column:
    table_option = st.segmented_control(
        "Table",
        TABLE_OPTIONS,
        default=COUNTS_TABLE,
        required=True,
        label_visibility="collapsed",
        key="table",
        bind="query-params",
    )
    with page.display_input_errors(stop=False):
        if table_option == COUNTS_TABLE:
            if matches:
                results.render_match_counts(matches, group_index)
        elif (area_mask := inputs.select_area(dataset, matches)) is not None:
            results.render_typical_affixes(dataset.source, area_mask, on_query=inputs.set_query)
        else:
            st.info("Pick an area, or press “Outline an area” on the map and drag around it.")

with map_column:
    if matches is None:
        map_spec = views.build_empty_map(dataset.source)
    elif view == "Dots":
        map_spec = views.dot_map(matches)
    else:
        map_spec = views.build_share_map(matches, group_index or 0, pooled=pooled)
    if area_mask is not None:
        map_spec = views.highlight_area(map_spec, area_mask)
    render_map(map_spec, page_id="patterns", on_outline=inputs.set_outline)
    if matches:
        downloads.render_map_downloads(map_spec, name=map_spec.title)
    notes = [*dataset.notes, "ß counts as ss."] if "ß" in query else dataset.notes
    st.caption(formatting.escape_markdown(" ".join(notes)))
