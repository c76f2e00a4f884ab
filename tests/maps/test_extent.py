"""The initial bounds of a map of a large region, and the extent of its figure."""

import io

import numpy as np
import pytest
from matplotlib.image import imread

import toponymy
from toponymy.maps import atlas_maps, figure
from toponymy.maps.extent import compute_extent


@pytest.fixture(scope="module")
def usa_atlas():
    return toponymy.load_atlas("usa")


@pytest.fixture(scope="module")
def world_atlas():
    return toponymy.load_atlas("world")


def build_map_for_name(atlas, name):
    return atlas_maps.build_posterior_map(atlas, name, atlas.locate(name))


@pytest.mark.parametrize("name", ["Tonopah", "Battle Mountain", "Gold Butte", "Elko"])
def test_initial_bounds_exclude_alaska_and_hawaii_for_a_mainland_name(usa_atlas, name):
    map_spec = build_map_for_name(usa_atlas, name)
    west, south, east, north = map_spec.initial_bounds
    assert -125 <= west < east <= -66
    assert 24 <= south < north <= 50
    state_probabilities = map_spec.features.groupby("province")["probability"].sum()
    assert state_probabilities.idxmax() in set(
        usa_atlas.units.cx[west:east, south:north]["province"]
    )


@pytest.mark.parametrize(("name", "state"), [("Kwethluk", "Alaska"), ("Kailua", "Hawaii")])
def test_initial_bounds_move_to_a_most_probable_outlying_state(usa_atlas, name, state):
    west, south, east, north = build_map_for_name(usa_atlas, name).initial_bounds
    assert set(usa_atlas.units.cx[west:east, south:north]["province"]) == {state}


def test_initial_bounds_include_every_selected_place(usa_atlas):
    map_spec = atlas_maps.build_generated_names_map(
        usa_atlas, {"Alaska (state)": ["Aleknak"], "Florida (state)": ["Palmola"]}
    )
    west, south, east, north = map_spec.initial_bounds
    assert map_spec.pins["lon"].between(west, east).all()
    assert map_spec.pins["lat"].between(south, north).all()


def test_world_figure_shows_only_the_viewport(world_atlas):
    map_spec = build_map_for_name(world_atlas, "Kawashiro")
    map_spec.viewport.bounds = [125, 29, 154, 49]
    svg = figure.render_figure(map_spec, "svg").decode()
    assert "Lambert azimuthal" in svg
    assert ">500 km<" in svg
    assert svg.count("<path") < len(world_atlas.units)


@pytest.mark.parametrize(
    ("bounds", "expected", "excluded"),
    [
        ([125, 29, 154, 49], "Japan", {"Brazil", "Argentina", "Uruguay", "India"}),
        ([160, -48, 200, -30], "New Zealand", {"Spain", "Portugal", "Morocco"}),
        ([-170, -50, -10, 30], "Brazil", {"Japan", "India", "Finland"}),
    ],
)
def test_extent_excludes_remote_and_antipodal_countries(world_atlas, bounds, expected, excluded):
    extent = compute_extent(world_atlas.region, bounds)
    is_visible = extent.get_visibility_mask(extent.region.projected_units)
    countries = set(world_atlas.units["province"][is_visible])
    assert expected in countries
    assert not excluded & countries


@pytest.mark.parametrize("bounds", [None, [0, 40, 20, 55], [100, 0, 110, 10]])
def test_extent_is_the_region_unless_the_viewport_crops_it(atlas, bounds):
    extent = compute_extent(atlas.region, bounds)
    assert np.array_equal(extent.bounds, atlas.region.projected_units.total_bounds)


def test_zoomed_figure_is_filled_by_the_visible_units(atlas):
    map_spec = atlas_maps.build_generated_names_map(atlas, {"Graubünden (canton)": []})
    map_spec.viewport.bounds = [9.4, 46.6, 9.8, 46.8]
    pixels = imread(io.BytesIO(figure.render_figure(map_spec, "png")))[..., :3]
    fill_color = np.frombuffer(bytes.fromhex(map_spec.palette.light[1][1:7]), np.uint8)
    assert ((pixels * 255).round() == fill_color).all(axis=-1).mean() > 0.6
