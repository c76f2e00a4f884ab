"""Locate and Generate on the world and on its country views, without a browser."""

import re

import pytest

from tests.ui.widgets import click_button, find_widget, get_headers
from toponymy.geo.place_index import MAX_AREA_OPTION_COUNT, MAX_LABEL_OPTION_COUNT
from toponymy.names.examples import load_example_inputs
from toponymy.ui.state import atlas_cache


def get_headline(app):
    (headline,) = (text.value for text in app.markdown if "The 80% region" in text.value)
    return headline.replace("\\", "")


def get_button_labels(app):
    return [button.label for button in app.button]


def test_generate_link_is_in_the_leading_country(open_page):
    app = open_page("Locate", region="world", name="Hobbiton")
    country = re.match(r"Likeliest country: \*\*(.+?)\*\*", get_headline(app))[1]
    (link,) = (link for link in app.get("page_link") if "Invent names for" in link.proto.label)
    assert link.proto.label.endswith(country)
    assert len(find_widget(app.selectbox, "Within").options) <= MAX_AREA_OPTION_COUNT


def test_look_closer_opens_a_view_that_links_back_to_the_world(open_page):
    app = open_page("Locate", region="world", name="Kawashiro")
    find_widget(app.button, "Look closer: Japan").click().run()
    assert app.title[0].value == "Where in Japan does a name belong?"
    assert app.text_input("name").value == "Kawashiro"
    assert "Ask the whole world" in get_button_labels(app)
    assert "Look closer: Japan" not in get_button_labels(app)


def test_within_accepts_an_area_that_is_not_an_option(open_page):
    app = open_page("Locate", region="world", name="Tanjungsari", within="java")
    assert find_widget(app.selectbox, "Within").value == "Java"
    assert get_headline(app).startswith("Likeliest country: **Indonesia** over 99%.")


def test_generate_resolves_provinces_qualified_towns_and_named_areas(open_page):
    app = open_page("Generate", region="world", place=["Moselle", "Rome (Roma)", "brittany"], n="1")
    assert get_headers(app) == ["Moselle", "Rome", "Brittany (area)"]
    assert len(find_widget(app.selectbox, "Places").options) <= MAX_LABEL_OPTION_COUNT


@pytest.mark.parametrize(
    ("region_id", "expected_title", "expected_headers"),
    [
        ("world", "the world", ["Monaco", "Akaroa (Canterbury)"]),
        ("monaco", "New Zealand", ["Akaroa (Canterbury)"]),
    ],
)
def test_gazetteer_town_opens_its_view_unless_the_world_is_open(
    open_page, region_id, expected_title, expected_headers
):
    app = open_page("Generate", region=region_id, place=["Monaco", "Akaroa"], n="1")
    click_button(app, "namesake-")
    assert app.title[0].value.endswith(expected_title)
    assert get_headers(app) == expected_headers


@pytest.mark.parametrize(("region_id", "is_real"), [("japan", False), ("vatican", True)])
def test_view_examples_are_invented_unless_towns_are_too_few(region_id, is_real):
    view = atlas_cache.get_shipped_atlas(region_id)
    examples = load_example_inputs(view, region_id)
    assert view.is_known(examples.name) == is_real
    assert examples.other != examples.name
    assert examples.places == [view.places.resolve_label(place) for place in examples.places] != []
