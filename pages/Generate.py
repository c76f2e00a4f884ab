"""The Generate page: sample names conditioned on a place."""

import streamlit as st

from toponymy.maps import atlas_maps
from toponymy.names.examples import load_example_inputs
from toponymy.ui import downloads, generate, page, place_picker
from toponymy.ui.components.deck_map import render_map

atlas = page.start_atlas_page("Generate", "Invent names that fit a place in {region}")
shortlist = generate.Shortlist(atlas)
example = load_example_inputs(atlas, page.get_region_id())

place_column, options_column = st.columns(2, gap="medium")
with place_column:
    places = place_picker.select_places(atlas)
with options_column:
    options = generate.render_generation_options(example)

map_column, names_column = st.columns([2, 3], gap="medium")
names_by_place: dict[str, list[str]] = {}
with names_column:
    caption_slot = st.container()
    if not places:
        caption_slot.caption("Examples, until you pick a place.")
    with page.display_input_errors(stop=False), st.spinner("Inventing names…"):
        generated = generate.generate_names_by_place(atlas, places or example.places, options)
        names_by_place = {
            place: shortlist.merge_starred_names(place, names) for place, names in generated.items()
        }
    generate.render_generated_names(names_by_place, shortlist)
    shortlist.render_entries()

with map_column:
    map_spec = atlas_maps.build_generated_names_map(atlas, names_by_place)
    render_map(
        map_spec,
        page_id="generate",
        on_click=place_picker.create_map_click_handler(place_picker.add_place),
    )
    if names_by_place:
        downloads.render_map_downloads(map_spec, name="invented names")
