"""A baseline choropleth page, which sends its GeoJSON inline through `st.pydeck_chart`."""

import numpy as np
import pydeck
import streamlit as st

import toponymy

atlas = st.cache_resource(toponymy.load_atlas)()
name = st.text_input("Place name", "Zwinglikon")
ranked_units = atlas.locate(name)
ranked_units["green"] = np.interp(np.log2(ranked_units["lift"]), [-2, 4], [240, 20]).round()
layer = pydeck.Layer(
    "GeoJsonLayer",
    ranked_units[["name", "probability", "green", "geometry"]].__geo_interface__,
    id="units",
    get_fill_color="[230, properties.green, 80]",
    line_width_min_pixels=0.5,
    pickable=True,
)
view = pydeck.ViewState(latitude=46.8, longitude=8.2, zoom=6.8)
st.pydeck_chart(pydeck.Deck([layer], view, map_provider=None, map_style=None), width=730)
st.text(f"Showing {name}")
