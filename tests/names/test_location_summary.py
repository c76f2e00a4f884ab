"""The summary of a posterior and its similar names agree with each other."""

import pytest

from tests.support.subdivided_region import create_subdivided_region
from toponymy.names.location_summary import summarize_location
from toponymy.names.similar_names import find_similar_towns

# The most probable unit is outside the most probable country, and so is the runner-up's province.
SPLIT_POSTERIOR = {"Sydney": 0.35, "Sheffield": 0.24, "Exeter": 0.21, "Truro": 0.2}


@pytest.fixture(scope="module")
def world():
    return create_subdivided_region()


def create_posterior(region, probabilities):
    return region.units["name"].map(probabilities).fillna(0).to_numpy(float)


def summarize_posterior(region, probabilities):
    units = region.units.assign(probability=create_posterior(region, probabilities))
    return summarize_location(region, units.sort_values("probability", ascending=False))


def test_first_unit_is_in_the_leading_province_of_the_leading_country(world):
    summary = summarize_posterior(world, SPLIT_POSTERIOR)
    countries, provinces = summary.rankings
    assert list(countries.probabilities) == ["United Kingdom", "Australia"]
    assert provinces.parent == "the United Kingdom"
    assert provinces.probabilities == pytest.approx(
        {"South West England": 0.41, "Yorkshire and the Humber": 0.24}
    )
    assert summary.top_units["name"].tolist() == ["Exeter", "Truro", "Sheffield", "Sydney"]


def test_units_are_apportioned_by_the_probability_of_their_countries(world):
    probabilities = dict.fromkeys(["Brest", "Vannes", "Metz", "Sarrebourg", "Dole", "Paris"], 0.11)
    probabilities |= dict.fromkeys(["Truro", "Exeter", "Cardiff", "Bangor", "Sheffield"], 0.068)
    top_units = summarize_posterior(world, probabilities).top_units
    assert top_units["country"].tolist() == ["FR"] * 4 + ["GB"] * 2


@pytest.mark.parametrize("name", ["Zwinglikon", "Milano", "Hobbiton", "Sietch Tabr", "Oberdorf"])
def test_first_unit_is_in_the_leading_canton(atlas, name):
    ranked_units = atlas.locate(name)
    summary = summarize_location(atlas.region, ranked_units)
    leading_canton = ranked_units.groupby("province")["probability"].sum().idxmax()
    (cantons,) = summary.rankings
    assert next(iter(cantons.probabilities)) == leading_canton
    assert summary.top_units["province"].iloc[0] == leading_canton
    assert len(summary.top_units) == 6


def test_similar_towns_are_in_the_probable_area_and_share_an_affix(world):
    posterior = create_posterior(world, {"Exeter": 0.9, "Sydney": 0.09, "Ottawa": 0.01})
    towns = find_similar_towns(world, "hobbiton", posterior, 6)["name"].tolist()
    assert towns[0] == "Honiton"
    assert "Hobson" in towns
    assert "Nobleton" not in towns  # outside the 95% region
    assert all(town.startswith("Hob") or town.endswith("ton") for town in towns)
    assert find_similar_towns(world, "exeler", posterior, 6)["name"].tolist() == ["Exeter"]
    assert find_similar_towns(world, "axetor", posterior, 6).empty
