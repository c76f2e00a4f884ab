"""The Locate page and the app's entry point: map the posterior location of a name."""

import streamlit as st

from toponymy.maps import atlas_maps
from toponymy.names.atlas import Prior
from toponymy.names.examples import load_example_inputs
from toponymy.names.location_summary import summarize_location
from toponymy.names.registry import WORLD_ATLAS_ID
from toponymy.ui import downloads, formatting, locate, page, place_picker
from toponymy.ui.components.deck_map import render_map

atlas = page.start_atlas_page(
    "Locate", "Where in {region} does a name belong?", landing_region_id=WORLD_ATLAS_ID
)
example = load_example_inputs(atlas, page.get_region_id())

with st.container(horizontal=True, vertical_alignment="bottom"):
    first_name = locate.render_name_input(example.name)
    second_name = st.text_input(
        "Compare with",
        placeholder=f"Try {example.other}",
        key="compare",
        bind="query-params",
        live=True,
    )
    within = place_picker.select_area(atlas)
    is_uniform = st.toggle(
        "Uniform prior",
        key="uniform",
        bind="query-params",
        help=f"Give every {atlas.region.about.unit} the same chance beforehand. Otherwise a name "
        "is expected where places are many, which keeps the probabilities calibrated.",
    )
prior: Prior = "uniform" if is_uniform else "density"

is_comparing = bool(second_name.strip())
names = [first_name, second_name] if is_comparing else [first_name]
top_row = st.columns([1, 1] if is_comparing else [2, 1], gap="medium")
# A phone stacks a row's columns, so the evidence has its own row to keep two results adjacent.
evidence_columns = st.columns(2, gap="medium") if is_comparing else top_row[1:]
for index, name in enumerate(names):
    with top_row[index], page.display_input_errors(stop=False):
        ranked_units = atlas.locate(name, prior=prior, within=within)
        summary = summarize_location(atlas.region, ranked_units)
        map_spec = atlas_maps.build_posterior_map(atlas, name, ranked_units)
        if is_comparing:
            st.header(formatting.escape_markdown(atlas.as_scored(name)), anchor=False)
        render_map(map_spec, page_id="locate", map_index=index)
        with top_row[index if is_comparing else 1]:
            locate.render_location_summary(atlas, name, ranked_units, summary)
        if is_comparing:
            evidence_columns[index].header(
                formatting.escape_markdown(f"More about {atlas.as_scored(name)}"), anchor=False
            )
        with evidence_columns[index] if is_comparing else top_row[0]:
            downloads.render_map_downloads(map_spec, name=name, key=str(index))

        with evidence_columns[index]:
            locate.render_related_links(atlas, ranked_units, summary, key=index)
            locate.render_letter_attribution(atlas.letter_pull(name, prior=prior, within=within))
            locate.render_top_units(atlas, summary)
            locate.render_similar_towns(atlas, name, ranked_units, prior=prior, within=within)
