"""Consistency, calibration and known language boundaries of the shipped atlases."""

import gzip
import json
from dataclasses import replace
from functools import cache

import pytest
import shapely

import toponymy
from toponymy.geo.place_index import PlaceIndex
from toponymy.geo.region import Region
from toponymy.names.examples import load_example_inputs
from toponymy.names.registry import WORLD_ATLAS_ID
from toponymy.paths import (
    CHECKPOINTS_DIRECTORY,
    REGIONS_DIRECTORY,
    STATIC_DIRECTORY,
    list_shipped_regions,
    shipped_atlases,
)
from toponymy.runtime import model_card

load_cached_atlas = cache(toponymy.load_atlas)


@pytest.fixture(scope="module", autouse=True)
def clear_atlas_cache():
    yield
    load_cached_atlas.cache_clear()


@pytest.mark.parametrize("region_id", list_shipped_regions())
def test_region_units_are_valid_and_selectable_by_name(region_id):
    # The world's assets are the provinces from which training derives its units.
    directory = CHECKPOINTS_DIRECTORY if region_id == WORLD_ATLAS_ID else REGIONS_DIRECTORY
    region = Region.load(directory / region_id)
    units, places = region.units, PlaceIndex(region)
    assert shapely.is_valid(units.geometry.to_numpy()).all()
    assert units["country"].str.fullmatch("[A-Z]{2}").all()
    for index, unit_name in units["name"].items():
        assert places.get_unit_indices(unit_name).tolist() == [index]
    compressed_basemap = (STATIC_DIRECTORY / "regions" / f"{region_id}.json.gz").read_bytes()
    basemap_units = json.loads(gzip.decompress(compressed_basemap))["units"]
    assert basemap_units["names"] == units["name"].tolist()


@pytest.mark.parametrize("region_id", sorted({*shipped_atlases()} - {WORLD_ATLAS_ID}))
def test_checkpoint_geometry_matches_the_region_assets(region_id):
    for path in (REGIONS_DIRECTORY / region_id).glob("*.parquet"):
        assert (CHECKPOINTS_DIRECTORY / region_id / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("region_id", shipped_atlases())
def test_atlas_is_calibrated_credited_and_has_valid_examples(region_id):
    atlas = load_cached_atlas(region_id)
    card = model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / region_id)
    scores = card["measured"]["dev"]["scores"]["The atlas"]
    assert 0.77 <= scores["inside_80_smallest_area"] <= 0.83
    assert atlas.card.credit
    examples = load_example_inputs(atlas, region_id)
    for invented_name in (examples.name, examples.other):
        assert atlas.posterior([invented_name]).sum() == pytest.approx(1)
        assert not atlas.is_known(invented_name)
        assert not atlas.is_unusual(invented_name)
    place = atlas.units["name"][atlas.region.towns["unit"][0]]
    assert len(atlas.generate(place=place, n=3, ending=examples.ending, seed=0)) == 3


def test_examples_default_to_the_largest_town(atlas):
    assert load_example_inputs(atlas, "yours").name == "Zürich"


def test_homonymous_towns_in_homonymous_counties_have_distinct_labels():
    region = Region.load(REGIONS_DIRECTORY / "usa")
    places = PlaceIndex(region)
    for town, unit in region.towns[["name", "unit"]].query("name == 'Springfield'").to_numpy():
        labels = [label for label in places.labels if label.startswith(f"{town} (")]
        assert unit in {places.get_unit_indices(label)[0] for label in labels}


def test_county_label_selects_its_cells_unless_a_town_has_the_name():
    britain, italy = load_cached_atlas("britain-ireland"), load_cached_atlas("italy")
    cornwall = britain.places.get_unit_indices("Cornwall")
    assert britain.places.get_unit_indices("Truro")[0] in cornwall
    assert britain.places.get_unit_indices("Exeter")[0] not in cornwall
    assert len(italy.places.get_unit_indices("Milan")) == 1
    assert len(italy.places.get_area_unit_indices("Milan")) > 1


def test_area_labels_disambiguate_homonyms_and_tolerate_non_iso_countries():
    region = Region.load(REGIONS_DIRECTORY / "low-countries")
    assert PlaceIndex(region).areas.keys() & {"Limburg", "Limburg, Belgium"} == {"Limburg, Belgium"}
    renamed = replace(region, units=region.units.assign(country="België"))
    assert "Flanders" in PlaceIndex(region).areas.keys() - PlaceIndex(renamed).areas.keys()


# `dissimilar_town` has another naming tradition, but is no farther from `town` than `similar_town`.
@pytest.mark.parametrize(
    ("region_id", "town", "similar_town", "dissimilar_town"),
    [
        ("britain-ireland", "Denbigh", "Lampeter", "Northwich"),  # Welsh
        ("britain-ireland", "Oban", "Portree", "Stirling"),  # Gaelic
        ("britain-ireland", "Lincoln", "Thirsk", "Daventry"),  # the Danelaw
        ("germany", "Leipzig", "Bautzen", "Sondershausen"),  # Slavic
        ("low-countries", "Ronse", "Turnhout", "Ath"),  # Flanders and Wallonia
        ("france", "Colmar", "Haguenau", "Épinal"),  # Alsace
        ("france", "Vannes", "Morlaix", "Nantes"),  # Brittany
        ("italy", "Bolzano", "Brunico", "Trento"),  # South Tyrol
        ("iberia", "Bilbao", "Irun", "Santander"),  # Basque
        ("iberia", "Lleida", "Girona", "Zaragoza"),  # Catalan
        ("iberia", "Lugo", "Vigo", "Ponferrada"),  # Galician
        ("nordics", "Närpes", "Jakobstad", "Kauhajoki"),  # Swedish in Finland
    ],
)
def test_hellinger_distance_follows_language_rather_than_geography(
    region_id, town, similar_town, dissimilar_town
):
    atlas = load_cached_atlas(region_id)
    distances = atlas.distances_from(town)["hellinger"]
    similar_unit = atlas.places.get_unit_indices(similar_town)[0]
    dissimilar_unit = atlas.places.get_unit_indices(dissimilar_town)[0]
    assert distances[similar_unit] < distances[dissimilar_unit]
