"""Choosing places on the Generate, Locate and Borders pages, without a browser."""

import pytest
import streamlit as st

import toponymy
from tests.ui.widgets import build_session, click_button, get_headers
from toponymy.ui import place_picker
from toponymy.ui.place_picker import PlacePickerState
from toponymy.ui.state import atlas_cache


def test_gazetteer_suggestion_keeps_the_other_places(open_page):
    app = open_page("Generate", place=["Lugano", "Genf"], n="1")
    assert get_headers(click_button(app, "namesake-")) == ["Lugano", "Genève"]


def test_place_parameter_overrides_session_selection(open_page):
    session = build_session(PlacePickerState("italy", ["Rome", "Bern"]))
    assert get_headers(open_page("Generate", session, place="Lugano", n="1")) == ["Lugano"]


def test_selection_is_restored_from_the_session_until_it_is_removed(open_page):
    app = open_page("Generate", build_session(PlacePickerState("switzerland", ["Zug"])), n="1")
    assert get_headers(app) == ["Zug"]
    assert "Zug" not in get_headers(click_button(app, "remove-place-Zug"))
    assert "place" not in app.query_params


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zurich", "Zürich"),
        ("Jura", "Jura (canton)"),
        ("Romansh", "Romanshorn"),
        ("Roma", "Roma"),  # a city in Italy, not a prefix
    ],
)
def test_typed_text_resolves_to_its_own_place(atlas, text, expected):
    assert place_picker._resolve_label(atlas.places, text) == expected


def test_an_ambiguous_name_offers_each_label(open_page, atlas):
    labels = atlas.places.find_labels("Buchs")
    assert len(labels) > 1
    app = open_page("Generate", place="Buchs", n="1")
    assert get_headers(click_button(app, f"label-Buchs-{labels[1]}")) == [labels[1]]


def test_shortlist_survives_a_region_change_and_a_reload(open_page):
    app = open_page("Generate", place="Lugano", keep="Philano|Lugano", n="1")
    app.selectbox("region-picker").set_value("austria").run()
    assert app.query_params["keep"] in (
        "Philano|Lugano|switzerland",
        ["Philano|Lugano|switzerland"],
    )
    reloaded = open_page("Generate", **app.query_params)
    assert "Drop Philano" in reloaded.button("star-kept-switzerland-Lugano-Philano").label
    reloaded.selectbox("region-picker").set_value("switzerland").run()
    assert "Drop Philano" in reloaded.button("star-kept-switzerland-Lugano-Philano").label


def test_origin_parameter_is_normalized_and_unknown_origin_is_reported(open_page):
    app = open_page("Borders", view="From a place", **{"from": "neuchatel"})
    assert app.selectbox("from").value == "Neuchâtel"
    assert (
        "Narnia" in open_page("Borders", view="From a place", **{"from": "Narnia"}).error[0].value
    )


@pytest.mark.parametrize(
    ("text", "expected", "toast_count"), [("zurich", "Zürich", 0), ("Wales", "Bern", 1)]
)
def test_within_takes_only_the_typed_area(monkeypatch, atlas, text, expected, toast_count):
    # AppTest cannot submit a value that is not among a selectbox's options.
    query_params, toasts = {"within": "Bern"}, []
    monkeypatch.setattr(atlas_cache, "get_atlas", lambda _: atlas)
    monkeypatch.setattr(st, "session_state", {"area": text})
    monkeypatch.setattr(st, "query_params", query_params)
    monkeypatch.setattr(st, "toast", lambda message, **_: toasts.append(message))
    place_picker._set_typed_area()
    assert (query_params["within"], len(toasts)) == (expected, toast_count)


def test_accents_distinguish_a_country_from_its_state():
    places = toponymy.load_atlas("world").places
    assert [places.resolve_label(name) for name in ("Mexico", "méxico")] == [
        "Mexico (country)",
        "México",
    ]
