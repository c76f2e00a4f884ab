"""The world atlas, and its country views."""

import numpy as np
import pytest

import toponymy
from toponymy.geo.region import BOUNDARY_TOLERANCE_KM
from toponymy.maps import atlas_maps
from toponymy.maps.export import export_result
from toponymy.names.registry import get_country_views
from toponymy.runtime.lazy import Lazy

ENGLISH_SPEAKING_COUNTRIES = {"GB", "US", "CA", "AU", "IE", "NZ"}


@pytest.fixture(scope="module")
def world_atlas():
    return toponymy.load_atlas("world")


def rank_countries(ranked_units):
    return ranked_units.groupby("country")["probability"].sum().sort_values(ascending=False)


@pytest.mark.parametrize(
    ("name", "expected_countries"),
    [
        ("Winterfell", {*ENGLISH_SPEAKING_COUNTRIES, "DE", "AT", "CH"}),
        ("Hogsmeade", {*ENGLISH_SPEAKING_COUNTRIES, "ZA"}),
        ("Novigrad", {"HR", "BA", "RS", "SI"}),
        ("Минск", {"BY", "RU"}),
        ("Kawashiro", {"JP"}),
        ("Tlacozinco", {"MX"}),
    ],
)
def test_name_in_any_script_is_located_in_a_plausible_country(
    world_atlas, name, expected_countries
):
    assert rank_countries(world_atlas.locate(name)).index[0] in expected_countries


def test_country_name_loads_its_view_and_commands_print_its_notices(run_command):
    result = run_command("locate", "Lumaby", "--region", "Pitcairn Islands")
    assert result.returncode == 0
    assert "Adamstown" in result.stdout
    assert "too few to learn from" in result.stderr


def test_registry_lists_exactly_the_countries_of_the_checkpoint(world_atlas):
    expected = set(world_atlas.units[["province", "country"]].itertuples(index=False, name=None))
    assert {(view.title, view.country_code) for view in get_country_views().values()} == expected


def test_locating_does_not_load_the_other_components(monkeypatch):
    monkeypatch.setattr(Lazy, "get", lambda _: pytest.fail("A lazy component was loaded."))
    ranked_units = toponymy.load_atlas("jp").locate("Kawashiro")
    assert set(ranked_units["country"]) == {"JP"}
    assert ranked_units["province"].nunique() == 47


def test_world_map_focuses_on_the_result_and_exports_without_a_scale_bar(world_atlas):
    ranked_units = world_atlas.locate("Kawashiro")
    map_spec = atlas_maps.build_posterior_map(world_atlas, "Kawashiro", ranked_units)
    west, south, east, north = map_spec.initial_bounds
    assert 100 < west < 139 < east < 170
    assert 10 < south < 36 < north < 60
    svg = export_result("svg", ranked_units, map_spec)
    assert b"Equal Earth" in svg
    assert b"000 km" not in svg


def test_within_renormalizes_the_posterior_over_the_area(world_atlas):
    unrestricted, restricted = (
        world_atlas.locate("Novigrad", within=area).sort_index() for area in (None, "serbia")
    )
    is_serbian = unrestricted["country"] == "RS"
    expected = unrestricted["probability"] * is_serbian
    assert np.allclose(restricted["probability"], expected / expected.sum())
    assert not restricted["in_80"][~is_serbian].any()
    assert world_atlas.locate("ñ" * 200, within="Anguilla")["probability"].sum() == 1
    with pytest.raises(toponymy.InputError, match="no town or country called “Narnia”"):
        world_atlas.locate("Novigrad", within="Narnia")


def test_point_on_an_unmapped_island_gets_the_nearest_unit(world_atlas):
    region = world_atlas.region
    spiekeroog = (53.77, 7.70)
    assert region.find_nearest_units(*spiekeroog)[1][0] > BOUNDARY_TOLERANCE_KM
    assert region.units["country"][region.find_unit_index(*spiekeroog)] == "DE"
    with pytest.raises(toponymy.InputError, match="outside the world"):
        region.find_unit_index(56, 3)  # the middle of the North Sea
