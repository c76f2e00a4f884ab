"""Lookup, name keys and integrity of the shipped gazetteer."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from toponymy.errors import CheckpointError
from toponymy.geo import gazetteer
from toponymy.geo.distance import compute_haversine_km
from toponymy.geo.gazetteer import named, outline
from toponymy.geo.gazetteer_format import GAZETTEER_DIRECTORY, PlaceKind, create_name_key
from toponymy.geo.place import Place
from toponymy.paths import ROOT_DIRECTORY, STATIC_DIRECTORY

TABLE = gazetteer.load_gazetteer().table
ROW_INDICES = st.integers(1, len(TABLE) - 1)


def find_first_place(name, kind):
    return next(place for place in named(name) if place.kind == kind)


@pytest.mark.parametrize(
    ("name", "kind", "country", "lat", "lon", "tolerance_km"),
    [
        ("Nairobi", "town", "KE", -1.3, 36.8, 20),
        ("München", "town", "DE", 48.1, 11.6, 20),
        ("Abanda", "town", "US", 33.1, -85.5, 10),
        ("Readington Township", "township", "US", 40.6, -74.8, 15),
        ("Rapides Parish", "county", "US", 31.2, -92.5, 30),
        ("Bavaria", "province", "DE", 48.9, 11.4, 80),
        ("England", "province", "GB", 52.6, -1.5, 100),
        ("France", "country", "FR", 46.6, 2.5, 100),
        ("Norway", "country", "NO", 63, 10, 500),
        ("Fiji", "country", "FJ", -17.8, 178, 100),
        ("South America", "continent", None, -15, -60, 800),
        ("Western Europe", "region", None, 48, 6, 300),
        ("Danube", "river", None, 46, 19, 500),
        ("Lake Titicaca", "lake", None, -15.8, -69.4, 80),
        ("Baltic Sea", "sea", None, 57, 19, 300),
        ("Borneo", "island", None, 1, 114, 200),
        ("Pyrenees", "range", None, 42.7, 0.7, 150),
    ],
)
def test_place_has_expected_country_and_position(name, kind, country, lat, lon, tolerance_km):
    place = find_first_place(name, kind)
    assert place.country == country
    assert compute_haversine_km(place.lat, place.lon, lat, lon) < tolerance_km


def test_place_has_parents_and_geonames_id():
    london, ontario = named("London")[:2]
    assert (london.geonames_id, london.parents[-2:]) == (2643743, ("England", "United Kingdom"))
    assert (ontario.geonames_id, ontario.parents) == (6058560, ("Ontario", "Canada"))


def test_towns_on_state_border_have_separate_states():
    states = {place.parents[-2] for place in named("Texarkana", alternates=False)}
    assert states == {"Texas", "Arkansas"}


def test_alternate_names_can_be_excluded():
    assert "Mumbai" in [place.name for place in named("Bombay")]
    assert "Mumbai" not in [place.name for place in named("Bombay", alternates=False)]


@pytest.mark.parametrize("name", ["", "Quorvane", "🎉", "\ud800"])
def test_unknown_name_returns_no_places(name):
    assert named(name) == []


def test_every_us_state_matches_its_postal_code():
    codes = (
        "AK AL AR AZ CA CO CT DC DE FL GA HI IA ID IL IN KS KY LA MA MD ME MI MN MO MS MT NC ND NE "
        "NH NJ NM NV NY OH OK OR PA RI SC SD TN TX UT VA VT WA WI WV WY"
    )
    places = {place for code in codes.split() for place in named(code, alternates=False)}
    assert sum((place.kind, place.country) == ("province", "US") for place in places) == 51


@pytest.mark.parametrize(
    ("abbreviation", "state"),
    [("Kan.", "Kansas"), ("Neb.", "Nebraska"), ("N.Y.", "New York"), ("Ont.", "Ontario")],
)
def test_newspaper_abbreviation_matches_province(abbreviation, state):
    assert find_first_place(abbreviation, "province").name == state


@pytest.mark.parametrize(
    "spellings",
    [
        ["St. Louis", "SAINT LOUIS", "st\nlouis"],
        ["Córdoba", "Cordoba", "Co\u0301rdoba", "🎉Cordoba"],
        ["DeKalb Co.", "De Kalb County"],
        ["The Hague", "Hague"],
        ["Coeur d’Alene", "Cœur d'Alene"],
    ],
)
def test_spelling_variants_have_same_key(spellings):
    assert len({create_name_key(spelling) for spelling in spellings}) == 1


@given(ROW_INDICES)
def test_every_place_matches_its_own_name(row):
    place = gazetteer.load_gazetteer().place(row)
    assert place in named(place.name) or len(create_name_key(place.name)) < 2


def test_rows_have_valid_coordinates_and_finite_ancestry():
    assert (abs(TABLE["lat"]) <= 90).all()
    assert (abs(TABLE["lon"]) <= 180).all()
    assert (TABLE["radius_km"][1:] > 0).all()
    assert (TABLE["kind"][TABLE["parent"]] <= PlaceKind.COUNTY).all()
    ancestor_rows = gazetteer.load_gazetteer().get_ancestor_rows(np.arange(len(TABLE)))
    assert not TABLE["parent"][ancestor_rows[-1]].any()


@given(st.sampled_from(np.flatnonzero(TABLE["kind"] <= PlaceKind.COUNTY)[1:].tolist()))
def test_admin_area_outline_is_valid_and_near_its_point(row):
    place = gazetteer.load_gazetteer().place(row)
    geometry = outline(place)
    assert geometry.is_valid
    assert geometry.distance(shapely.Point(place.lon, place.lat)) < 0.1


def test_river_outline_is_line_and_town_has_no_outline():
    assert shapely.get_dimensions(outline(find_first_place("Danube", "river"))) == 1
    assert outline(find_first_place("Nairobi", "town")) is None
    assert outline(Place("Quorvane", "place", 0, 0, radius_km=5)) is None


def test_concurrent_lookups_match_sequential_lookups():
    names = ["Springfield", "Paris", "San José", "Victoria"] * 25
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(named, names)) == [named(name) for name in names]


def test_corrupt_gazetteer_raises_checkpoint_error(tmp_path, monkeypatch):
    (tmp_path / "places.npy").write_bytes(b"")
    monkeypatch.setattr(gazetteer, "GAZETTEER_DIRECTORY", tmp_path)
    with pytest.raises(CheckpointError, match="gazetteer"):
        gazetteer.Gazetteer()


def test_name_lookup_does_not_import_pandas():
    code = (
        "import sys, toponymy.geo.gazetteer as g; g.named('Oslo'); print('pandas' in sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT_DIRECTORY, capture_output=True, check=True
    )
    assert process.stdout.strip() == b"False"


def test_shipped_files_are_within_size_budget():
    assert sum(path.stat().st_size for path in GAZETTEER_DIRECTORY.iterdir()) < 25e6
    assert (STATIC_DIRECTORY / "world.json").stat().st_size < 1.5e6


def test_basemap_has_countries_provinces_and_lakes():
    features = json.loads((STATIC_DIRECTORY / "world.json").read_bytes())["features"]
    geometries = {
        (feature["properties"]["kind"], feature["properties"]["name"]): shapely.geometry.shape(
            feature["geometry"]
        )
        for feature in features
    }
    assert geometries["country", "France"].contains(shapely.Point(2.35, 48.85))
    assert geometries["province", "Ohio"].contains(shapely.Point(-83, 40))
    assert geometries["lake", "Lake Victoria"].contains(shapely.Point(33, -1))
