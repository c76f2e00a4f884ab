"""Label placement and font fallback in print figures."""

import io
from dataclasses import replace

import matplotlib.figure
import pandas as pd
from matplotlib.text import Annotation

from toponymy.maps import atlas_maps, figure
from toponymy.maps.extent import compute_extent
from toponymy.maps.figure import add_fallback_fonts


def test_labels_of_coincident_pins_overlap_no_other_label(atlas):
    towns = atlas.region.towns.head(1)
    pins = pd.concat([towns.assign(name=name) for name in ("Aikon", "Beikon", "Ceikon")])
    mpl_figure, (axes,) = figure._create_figure([4])
    map_spec = replace(atlas_maps.build_generated_names_map(atlas, {}), pins=pins)
    figure._draw_labels(axes, map_spec, compute_extent(atlas.region, None), km_per_pixel=0.65)
    axes.set(xlim=(-177, 177), ylim=(-104, 104))
    label_boxes = {
        label.get_text(): label.get_window_extent() for label in mpl_figure.findobj(Annotation)
    }
    for name in pins["name"]:
        assert label_boxes[name].padded(-2).count_overlaps(list(label_boxes.values())) == 1


def test_missing_glyph_uses_a_fallback_font(recwarn):
    mpl_figure = matplotlib.figure.Figure((1, 1))
    mpl_figure.text(0, 0, "\N{MATHEMATICAL FRAKTUR CAPITAL A}")  # matplotlib's STIX fonts have it
    add_fallback_fonts(mpl_figure)
    mpl_figure.savefig(io.BytesIO())
    assert not recwarn
