"""The URL and session state of the Derivations page."""

import json

import pytest

from tests.ui.widgets import find_widget, select_tab, upload_file
from toponymy.ui.derivations import graph_component

FEATURES = "name,category,lat,lon\nŁęczno,town,51,19\nŁęczno Airport,airport,51.005,19\n"


@pytest.fixture
def open_derivations(open_page, monkeypatch):
    monkeypatch.setattr(graph_component, "_GRAPH_COMPONENT", lambda **_: None)
    return lambda state=(), **params: open_page("Derivations", state, **params)


def get_displayed_rows(app):
    assert not app.exception
    return app.session_state["family-scene"].rows


def test_url_reproduces_the_selected_family(open_derivations):
    app = open_derivations()
    default_rows = get_displayed_rows(app)
    assert "family" not in app.query_params
    app.selectbox("anchor").select_index(40).run()
    selected_rows = get_displayed_rows(app)
    assert selected_rows != default_rows
    assert get_displayed_rows(open_derivations(**app.query_params)) == selected_rows

    del app.query_params["family"]  # as Back does
    assert get_displayed_rows(app.run()) == default_rows
    assert "family" not in app.query_params


def test_unknown_family_id_shows_a_toast(open_derivations):
    app = open_derivations(family="abc")
    assert "No feature has the id “abc”" in app.toast[0].value
    assert "family" not in app.query_params
    assert get_displayed_rows(app)


def test_filters_persist_across_tab_changes(open_derivations):
    app = open_derivations()
    app.button_group("groups").set_value(["water", "land"]).run()
    app.selectbox("anchor").select_index(3).run()
    expected_rows = get_displayed_rows(app)
    select_tab(app, "derive-tab", "Your file")
    select_tab(app, "derive-tab", "United States")
    assert app.button_group("groups").value == ["water", "land"]
    assert get_displayed_rows(app) == expected_rows


def test_upload_is_read_again_in_the_selected_encoding(open_derivations):
    app = open_derivations({"derive-tab": "Your file"}, probability="0.2")
    upload_file(app, "towns.csv", FEATURES.encode("cp1250"))
    assert "was read as" in app.info[0].value
    for encoding, expected_name in [("cp1252", "£êczno"), ("cp1250", "Łęczno")]:
        find_widget(app.selectbox, "Encoding").set_value(encoding).run()
        assert app.session_state["family-scene"].graph.features["name"][0] == expected_name


def test_search_persists_across_tab_changes_and_resets_on_upload(open_derivations):
    app = open_derivations({"derive-tab": "Your file"}, probability="0.2")
    upload_file(app, "towns.csv", FEATURES.encode())
    app.text_input("own-search").set_value("Airport")
    app.selectbox("own-after").set_value("town").run()
    select_tab(app, "derive-tab", "United States")
    select_tab(app, "derive-tab", "Your file")
    assert app.text_input("own-search").value == "Airport"
    assert app.selectbox("own-after").value == "town"
    assert not {"family", "name", "own-search"} & app.query_params.keys()

    upload_file(app, "next.csv", FEATURES.replace("Łęczno", "Quillomack").encode())
    assert app.text_input("own-search").value == ""
    assert app.selectbox("own-after").value is None


def test_flat_map_has_no_gazetteer_layers(open_derivations):
    app = open_derivations({"derive-tab": "Your file"}, probability="0.2")
    rows = "Quillomack,town,900,500\nQuillomack Airport,airport,903,504\nZwingby,town,920,510\n"
    upload_file(app, "realm.csv", f"name,category,x,y\n{rows}".encode())
    scene = json.loads(app.session_state["family-scene"].data["scene"])
    assert scene["isFlat"]
    assert "read as a flat map" in app.info[0].value
    assert all(abs(degrees) < 15 for node in scene["nodes"] for degrees in node["point"])
    assert [town["name"] for town in scene["backdrop"]["towns"]] == ["Zwingby"]
    assert not any(scene["backdrop"]["layers"].values())
    assert any("<td>5 map units</td>" in html.proto.body for html in app.get("html"))


def test_azgaar_map_is_drawn_with_north_up(open_derivations):
    app = open_derivations({"derive-tab": "Your file"}, probability="0.2")
    burgs = [
        {"i": 1, "name": "Quillomack", "x": 900, "y": 500, "population": 9},
        {"i": 2, "name": "Port Quillomack", "x": 903, "y": 504, "population": 1},
    ]
    upload_file(app, "realm.json", json.dumps({"settings": {}, "pack": {"burgs": burgs}}).encode())
    scene = json.loads(app.session_state["family-scene"].data["scene"])
    latitudes = {node["name"]: node["point"][0] for node in scene["nodes"]}
    assert latitudes["Quillomack"] > latitudes["Port Quillomack"]  # Azgaar's y increases southward
