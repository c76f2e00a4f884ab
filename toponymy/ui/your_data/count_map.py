"""A choropleth and a table of the number of names in each unit."""

import numpy as np
import streamlit as st

from toponymy.geo.region import Region
from toponymy.maps.spec import SEQUENTIAL_PALETTE, Legend, MapSpec
from toponymy.types import IntArray
from toponymy.ui.components.deck_map import render_map
from toponymy.ui.formatting import format_count
from toponymy.ui.widgets import render_table

_MAX_TABLE_ROWS = 8


def build_count_map(region: Region, counts: IntArray, title: str, credit: str = "") -> MapSpec:
    """Build a choropleth of counts on a logarithmic scale.

    Parameters
    ----------
    region
        The region to draw.
    counts
        The number of names in each unit, in the order of `region.units`.
    title
        The title of the map and of its legend.
    credit
        The attribution of the names.

    Returns
    -------
    MapSpec
        A map whose features have `counts` in the column `names`.
    """
    min_count, max_count = np.maximum([counts.min(), counts.max()], 1)
    log_steps = np.geomspace(min_count, max_count, len(SEQUENTIAL_PALETTE.light))[:-1].round()
    # Rounding can repeat a step, but the breaks must increase strictly.
    breaks = np.maximum(log_steps, min_count + np.arange(len(log_steps)))
    return MapSpec(
        region,
        title,
        region.units.assign(names=counts),
        np.digitize(counts, breaks),
        SEQUENTIAL_PALETTE,
        Legend(title, SEQUENTIAL_PALETTE, [f"{count:.0f}" for count in breaks]),
        tooltips=[format_count(count, "name") for count in counts.tolist()],
        credit=credit,
    )


def render_count_map(map_spec: MapSpec, *, page_id: str) -> None:
    """Render a count map beside a table of the units with the highest counts.

    Parameters
    ----------
    map_spec
        The result of `build_count_map`.
    page_id
        As for `render_map`.
    """
    map_column, table_column = st.columns([5, 2])
    with map_column:
        render_map(map_spec, page_id=page_id)
    top_units = map_spec.features[map_spec.features["names"] > 0].nlargest(_MAX_TABLE_ROWS, "names")
    with table_column:
        header = map_spec.region.about.unit.capitalize()
        render_table({header: top_units["name"], "Names": top_units["names"].map("{:,}".format)})
