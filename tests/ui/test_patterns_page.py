"""The Patterns page without a browser, with a mock GeoNames server."""

import pytest
import streamlit as st

from tests.patterns.synthetic_data import generate_villages
from tests.ui.widgets import build_session, find_widget, upload_file
from toponymy.ui.patterns.inputs import PatternInputs
from toponymy.ui.state.atlas_cache import UserAtlasState

pytestmark = pytest.mark.usefixtures("geonames_server")


@pytest.fixture
def open_page(open_page):
    def open_patterns(user_atlas=None, **params):
        return open_page("Patterns", build_session(UserAtlasState(user_atlas)), **params)

    return open_patterns


def test_geonames_is_requested_once_and_only_on_click(open_page, geonames_server):
    app = open_page(names="GeoNames")
    assert not geonames_server.requested_paths
    app.button[0].click().run()
    assert set(app.text_input("patterns-query").value.split(", ")) >= {"-ikon", "-ville"}
    app.text_input("patterns-query").set_value("-kon").run()
    app.toggle[0].set_value(True).run()
    assert app.text_input("patterns-query").value == "-kon"
    assert geonames_server.requested_paths == ["/export/dump/CH.zip"]
    assert not app.exception
    assert not app.error


def test_parameters_of_user_atlas_are_omitted_from_url(open_page, atlas):
    app = open_page(atlas, region="yours", table="Typical of an area")
    example = app.text_input("patterns-query").value
    find_widget(app.button, "Map the strongest").click().run()
    assert app.text_input("patterns-query").value != example
    assert not {"q", "area"} & app.query_params.keys()


def test_share_parameter_selects_the_group(open_page):
    app = open_page(q="-ikon, -ens", view="Share", share="-ens")
    assert app.selectbox("patterns-share").value == "-ens"


def test_areas_are_added_and_removed(open_page):
    app = open_page(table="Typical of an area", area="Bern")
    picker = app.selectbox("patterns-area")
    assert picker.proto.accept_new_options  # otherwise Enter takes the first fuzzy match
    picker.set_value("Ticino").run()
    assert app.query_params["area"] in ("Bern|Ticino", ["Bern|Ticino"])
    app.button("remove-area-Bern").click().run()
    assert app.query_params["area"] in ("Ticino", ["Ticino"])
    assert not app.exception


@pytest.mark.parametrize(
    ("text", "expected", "toast_count"),
    [("zurich", "Bern|Zürich", 0), ("Bern", "Bern", 0), ("Wales", "Bern", 1), ("Uri", "Bern", 1)],
)
def test_area_picker_takes_only_the_typed_area(monkeypatch, text, expected, toast_count):
    # AppTest cannot submit a value that is not among a selectbox's options.
    query_params, toasts = {"area": "Bern"}, []
    monkeypatch.setattr(st, "session_state", {"patterns-area": text})
    monkeypatch.setattr(st, "query_params", query_params)
    monkeypatch.setattr(st, "toast", lambda message, **_: toasts.append(message))
    PatternInputs(None)._add_typed_area(["Bern", "New South Wales", "Zürich"])
    assert (query_params["area"], len(toasts)) == (expected, toast_count)


def test_unrecognized_headers_expand_the_column_options(open_page):
    table = generate_villages(west=30, south=10, height=1.5).rename(columns={"name": "Toponym 1"})
    app = open_page(names="Your file")
    upload_file(app, "burgs.csv", table.to_csv(index=False).encode())
    assert "no name column" in app.error[0].value
    assert app.expander[0].proto.expanded
    find_widget(app.text_input, "Name").set_value("Toponym 1").run()
    assert "-ikon" in app.text_input("patterns-query").value

    upload_file(app, "next.csv", generate_villages(west=30, south=10).to_csv(index=False).encode())
    assert find_widget(app.text_input, "Name").value == ""
    assert not app.error


def test_typed_patterns_survive_reading_options_and_errors(open_page):
    app = open_page(names="Your file")
    upload_file(
        app, "villages.csv", generate_villages(west=30, south=10).to_csv(index=False).encode()
    )
    app.text_input("patterns-query").set_value("Ba-, -kon").run()
    app.toggle[0].set_value(True).run()
    assert app.text_input("patterns-query").value == "Ba-, -kon"
    find_widget(app.text_input, "Name").set_value("missing").run()
    assert app.error
    find_widget(app.text_input, "Name").set_value("").run()
    find_widget(app.selectbox, "Encoding").set_value("cp1250").run()
    assert app.text_input("patterns-query").value == "Ba-, -kon"
    assert "q" not in app.query_params


def test_typed_patterns_survive_switching_user_atlas_to_towns(open_page, atlas):
    app = open_page(atlas, region="yours")
    app.text_input("patterns-query").set_value("-inghausen").run()
    app.button[0].click().run()
    assert app.session_state["names"] == "Towns"
    assert app.text_input("patterns-query").value == "-inghausen"


def test_unreachable_geonames_displays_an_error(open_page, geonames_server):
    geonames_server.stop()
    app = open_page(names="GeoNames").button[0].click().run()
    assert "cannot be reached" in app.error[0].value
    assert not app.exception


def test_uncountable_pattern_offers_switch_to_towns(open_page):
    app = open_page(q="-inghausen").button[0].click().run()
    assert app.session_state["names"] == "Towns"
    assert not app.error


@pytest.mark.parametrize(
    "params", [{"q": "-inghausen"}, {"q": "<b>"}, {"table": "Typical of an area", "outline": "1_2"}]
)
def test_invalid_query_parameter_displays_one_error(open_page, params):
    app = open_page(**params)
    assert len(app.error) == 1
    assert not app.exception
