"""The Borders page: map the distances between name distributions, and cluster the units."""

from dataclasses import replace

import streamlit as st

from toponymy.maps import atlas_maps
from toponymy.names.clustering import MAX_NAMING_REGIONS
from toponymy.ui import downloads, formatting, page, place_picker
from toponymy.ui.components.deck_map import render_map
from toponymy.ui.widgets import render_table

MAX_TABLE_ROWS = 12

atlas = page.start_atlas_page("Borders", "Where do names change in {region}?")
if len(atlas.region.units) == 1:  # the atlas's notice says that there are no borders
    map_column, _ = st.columns([2, 1], gap="medium")
    with map_column:
        render_map(replace(atlas_maps.build_border_map(atlas), legend=None), page_id="borders")
    st.stop()

with st.container(horizontal=True, vertical_alignment="center"):
    view = st.segmented_control(
        "View",
        ["Lines", "Neighbours", "From a place", "Regions"],
        default="Lines",
        required=True,
        label_visibility="collapsed",
        key="view",
        bind="query-params",
    )
    origin = place_picker.select_origin(atlas) if view == "From a place" else None
map_column, table_column = st.columns([2, 1], gap="medium")
naming_regions = None
with table_column:
    if view == "Regions":
        region_count = max_count = min(MAX_NAMING_REGIONS, len(atlas.region.units))
        if max_count > 2:
            region_count = st.slider(
                "Number of regions", 2, max_count, min(6, max_count), key="k", bind="query-params"
            )
        with page.display_input_errors(), st.spinner("Finding the regions…"):
            naming_regions = atlas.describe_regions(region_count)
        map_spec = atlas_maps.build_naming_region_map(atlas, region_count, naming_regions)
        for row in naming_regions.to_dict("records"):
            towns, endings, names = (
                formatting.escape_markdown(", ".join(row[column]))
                for column in ("towns", "endings", "names")
            )
            st.markdown(f"**{row['region']}\\. {towns}**  \n{endings}  \n:gray[*{names}*]")
        st.caption("Endings are counted in real names. The names in italics are invented.")
    else:
        if view == "Lines":
            table_title = "Strongest borders"
            map_spec = atlas_maps.build_border_map(atlas)
            ranked_rows = atlas_maps.deduplicate_province_borders(atlas, map_spec.features)
        elif origin is None:
            table_title = "Least like their neighbours"
            map_spec = atlas_maps.build_neighbor_distance_map(atlas)
            ranked_rows = map_spec.features.dropna(subset="hellinger")
        else:
            table_title = "Most alike elsewhere"
            map_spec = atlas_maps.build_place_distance_map(atlas, origin)
            ranked_rows = map_spec.features.drop(atlas.places.get_unit_indices(origin))
        top_rows = ranked_rows.head(MAX_TABLE_ROWS)
        if view == "Lines":
            columns = {
                "Between": place_picker.format_unit_labels(atlas, top_rows["left"]),
                "and": place_picker.format_unit_labels(atlas, top_rows["right"]),
            }
        else:
            unit_columns = place_picker.get_unit_columns(atlas)
            columns = {header: top_rows[column] for header, column in unit_columns.items()}
        st.subheader(table_title, anchor=False)
        if top_rows.empty:
            st.markdown("There is nothing to compare on this map.")
        else:
            render_table({**columns, "Distance": top_rows["hellinger"].map("{:.2f}".format)})
        st.caption(
            "Hellinger distance is 0 where two places draw on the same names, and 1 where they "
            "share none. Click the map to measure from a place."
        )

with map_column:
    # Regions has no origin to measure from, so a click or tap there only shows the tooltip.
    on_click = (
        None
        if view == "Regions"
        else place_picker.create_map_click_handler(place_picker.set_origin)
    )
    render_map(map_spec, page_id="borders", on_click=on_click)
    downloads.render_map_downloads(map_spec, name=map_spec.title, table=naming_regions)
