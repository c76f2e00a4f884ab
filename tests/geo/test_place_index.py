"""Labels and areas of a subdivided region, and of the view of one of its countries."""

import numpy as np
import pytest

from tests.support.subdivided_region import create_subdivided_region
from toponymy.errors import InputError
from toponymy.geo import place_index
from toponymy.geo.country_region import extract_country_region
from toponymy.geo.named_areas import flag_area_homonyms
from toponymy.geo.place_index import PlaceIndex


@pytest.fixture(scope="module")
def world():
    return create_subdivided_region()


@pytest.fixture(scope="module")
def france(world):
    unit_indices = np.flatnonzero(world.units["country"] == "FR")
    return extract_country_region(world, unit_indices, np.ones(len(unit_indices)))


def get_unit_names(region, unit_indices):
    return region.units["name"].iloc[unit_indices].tolist()


@pytest.mark.parametrize(
    ("text", "expected_label", "expected_units"),
    [
        ("australia", "Australia (country)", ["Sydney"]),
        ("moselle", "Moselle", ["Metz", "Sarrebourg"]),
        ("Jura", "Jura (France)", ["Dole"]),
        ("Paris", "Paris", ["Paris"]),
        ("WALES", "Wales", ["Cardiff", "Bangor"]),  # also a town near Sheffield
        ("Brittany", "Brittany (area)", ["Brest", "Vannes"]),
        ("Cornwall", "Cornwall (area)", ["Truro"]),  # also a town near Ottawa
        ("Cornwall (Canada)", "Cornwall (Ontario)", ["Ottawa"]),
        ("Metz (Moselle)", "Metz", ["Metz"]),
        ("Morez (Jura, France)", "Morez (Jura)", ["Dole"]),
        ("Quimper (Finistère)", "Quimper (Finistère)", ["Brest"]),  # only in the gazetteer
    ],
)
def test_name_resolves_to_a_stable_label(world, text, expected_label, expected_units):
    places = PlaceIndex(world)
    assert places.resolve_label(text) == places.resolve_label(expected_label) == expected_label
    assert get_unit_names(world, places.get_unit_indices(text)) == expected_units


@pytest.mark.parametrize(
    ("text", "expected_name", "expected_units"),
    [
        ("wales", "Wales", ["Cardiff", "Bangor"]),
        ("cornwall", "Cornwall", ["Truro"]),
        ("Bretagne", "Brittany", ["Brest", "Vannes"]),
        ("Canada (country)", "Canada", ["Ottawa"]),
        ("Exeter", None, ["Exeter"]),
    ],
)
def test_within_prefers_an_area(world, text, expected_name, expected_units):
    places = PlaceIndex(world)
    assert places.find_area_name(text) == expected_name
    assert get_unit_names(world, places.get_area_unit_indices(text)) == expected_units


def test_homonymous_towns_of_one_subdivision_have_distinct_labels(world):
    places = PlaceIndex(world)
    units = {places.get_unit_indices(label)[0] for label in places.find_labels("Marly")}
    assert get_unit_names(world, sorted(units)) == ["Metz", "Sarrebourg"]


@pytest.mark.parametrize("text", ["Bavaria", "Quimper (Moselle)", "", "("])
def test_place_outside_the_region_is_unknown(world, text):
    with pytest.raises(InputError, match="The world has no town or country called"):
        PlaceIndex(world).get_area_unit_indices(text)


def test_view_resolves_only_the_places_of_its_country(france):
    places = PlaceIndex(france)
    for text in ("Moselle", "Moselle (state)", "Moselle (France)"):
        assert places.resolve_label(text) == "Moselle (province)"
    assert get_unit_names(france, places.get_area_unit_indices("Brittany")) == ["Brest", "Vannes"]
    assert len(places.get_unit_indices("France")) == len(france.units)
    assert places.find_labels("Wales") == []


def test_options_are_limited_and_start_with_the_countries(world, monkeypatch):
    monkeypatch.setattr(place_index, "MAX_AREA_OPTION_COUNT", 4)
    monkeypatch.setattr(place_index, "MAX_LABEL_OPTION_COUNT", 5)
    places = PlaceIndex(world)
    assert places.area_options == ["Australia", "Canada", "France", "United Kingdom"]
    assert set(places.label_options) == {"Sydney", *map("{} (country)".format, places.area_options)}


def test_town_named_like_an_area_elsewhere_is_flagged(world):
    towns = world.towns.set_index("unit")
    assert set(towns["name"][flag_area_homonyms(world.units, towns)]) == {"Cornwall", "Wales"}
