"""Dot maps and choropleths of pattern matches, and their exports."""

import io
import json

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from tests.patterns.synthetic_data import (
    WEST_UNIT_MASK,
    create_counted_names,
    create_listed_names,
    generate_stems,
)
from toponymy.patterns import views
from toponymy.patterns.files import to_file
from toponymy.patterns.matches import find

PLACES = [
    (stem + ("by", "ton")[index % 2], index % 3) for index, stem in enumerate(generate_stems(90))
]


def test_each_counted_name_has_a_dot_in_its_own_unit():
    matches = find(create_counted_names(PLACES), "-by, -ton")
    dots = views.dot_map(matches).dots
    dots_per_unit = pd.crosstab(dots["group"], dots["lon"] // 1)
    assert dots_per_unit.to_numpy().tolist() == matches.counts[:, :3].tolist()


def test_random_dot_coordinates_are_disclosed_and_not_exported():
    map_spec = views.dot_map(find(create_counted_names(PLACES), "-by"))
    assert "at random" in map_spec.legend.title
    features = json.loads(to_file("geojson", map_spec))["features"]
    assert {feature["geometry"]["type"] for feature in features} == {"Polygon"}
    assert sum(feature["properties"]["names -by"] for feature in features) == 45


def test_subsampling_is_disclosed_and_preserves_counts(monkeypatch):
    monkeypatch.setattr(views, "MAX_DOTS", 15)
    map_spec = views.dot_map(find(create_listed_names(PLACES), "-by"))
    assert (len(map_spec.dots), len(map_spec.features), map_spec.legend.labels) == (
        15,
        45,
        ["-by (45)"],
    )
    assert "one name in 3" in map_spec.legend.title


def test_zero_small_and_undefined_fractions_have_distinct_colors():
    map_spec = views.build_share_map(
        find(create_listed_names([("Ton", 0), *[("Ton", 1)] * 999, ("Aby", 1)]), "-by")
    )
    assert len({map_spec.palette.light[class_index] for class_index in map_spec.classes[:3]}) == 3


def test_no_csv_cell_or_header_is_a_formula():
    matches = find(create_listed_names([("=SUM(A1)by", 0)]), "-by")
    for map_spec in (views.dot_map(matches), views.build_share_map(matches, pooled=True)):
        cells = to_file("csv", map_spec).decode("utf-8-sig").replace("\r\n", ",").split(",")
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_figure_has_dots_counts_and_attribution():
    matches = find(create_counted_names(PLACES), "-by, -ton, -xyz")
    map_spec = views.highlight_area(views.dot_map(matches), WEST_UNIT_MASK)
    svg = to_file("svg", map_spec).decode()
    assert all(text in svg for text in ("-by (45)", "-xyz (0)", "Synthetic", "Chosen area"))
    pixels = imread(io.BytesIO(to_file("png", map_spec)))[..., :3]
    for color in views.DOT_PALETTE.light[:2]:
        assert (np.abs(pixels - to_rgb(color)).max(axis=2) < 0.15).sum() > 45 * 100
    assert b"45 of 90 names" in to_file("svg", views.build_share_map(matches))
