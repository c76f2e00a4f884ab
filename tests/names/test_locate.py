"""Posteriors, credible regions and attribution on the Swiss atlas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toponymy.errors import InputError
from toponymy.names.evaluation import compute_credible_region
from toponymy.names.lists import locate_all


def get_canton_probability(atlas, name, *cantons):
    ranked_units = atlas.locate(name)
    return ranked_units.loc[ranked_units["province"].isin(cantons), "probability"].sum()


def compute_posterior_mean(atlas, name):
    return atlas.posterior([name])[0] @ atlas.checkpoint.unit_centers


def test_units_have_unique_names_and_all_cantons(atlas):
    assert atlas.units.crs.to_epsg() == 4326
    assert set(atlas.units["country"]) == {"CH"}
    assert atlas.units["province"].nunique() == 26
    assert atlas.units["name"].is_unique


@pytest.mark.parametrize(
    ("name", "cantons"),
    [
        ("Zwinglikon", ["Zürich", "Schaffhausen", "St. Gallen", "Thurgau"]),
        ("Milano", ["Ticino"]),
        ("Marseille", ["Valais", "Vaud"]),
        ("Tuorta da Nuschs", ["Graubünden"]),
    ],
)
def test_reference_names_are_located_in_the_expected_cantons(atlas, name, cantons):
    assert get_canton_probability(atlas, name, *cantons) > 0.5


def test_zwingligen_is_nearer_to_bern_than_zwinglikon(atlas):
    bern = atlas.region.project_points(46.948, 7.447)
    igen_km, ikon_km = (
        np.linalg.norm(compute_posterior_mean(atlas, name) - bern)
        for name in ("Zwingligen", "Zwinglikon")
    )
    assert igen_km < ikon_km - 20


def test_posterior_is_independent_of_batching(atlas):
    names = ["Au", "Zwinglikon", "Milano", "Lugana", "x" * 200]
    individual_posteriors = [atlas.posterior([name])[0] for name in names]
    np.testing.assert_allclose(atlas.posterior(names), individual_posteriors, rtol=1e-3, atol=1e-12)
    assert atlas.posterior([]).shape == (0, len(atlas.units))


def test_letters_after_the_sixteenth_affect_the_posterior(atlas):
    stem = "Hinter dem oberen Zwingl"
    assert get_canton_probability(atlas, f"{stem}ikon", "Zürich") > get_canton_probability(
        atlas, f"{stem}igen", "Zürich"
    )


def test_uniform_and_density_posteriors_differ_by_the_prior(atlas):
    reweighted = atlas.posterior(["Milano"], prior="uniform")[0] * atlas.model.prior
    np.testing.assert_allclose(reweighted / reweighted.sum(), atlas.posterior(["Milano"])[0])
    with pytest.raises(InputError, match="prior"):
        atlas.posterior(["Milano"], prior="flat")


def test_locate_ranks_units_and_marks_the_80_percent_region(atlas):
    ranked_units = atlas.locate("Zwinglikon")
    assert ranked_units["probability"].is_monotonic_decreasing
    assert 0.8 <= ranked_units.loc[ranked_units["in_80"], "probability"].sum() < 0.82
    lifts = ranked_units.groupby("in_80")["lift"]
    assert lifts.min()[True] >= lifts.max()[False]


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=30), st.floats(0.1, 0.99))
def test_credible_region_is_the_smallest_set_with_the_mass(weights, mass):
    probabilities = np.array(weights) / sum(weights)
    selected = probabilities[compute_credible_region(probabilities, mass)]
    assert selected.sum() - selected.min() - 1e-9 < mass <= selected.sum() + 1e-9


def test_suffix_has_the_largest_attribution(atlas):
    attribution = atlas.letter_pull("Zwinglikon")
    assert "".join(attribution["letters"]) == "zwinglikon"
    assert attribution["bits"][-4:].sum() > attribution["bits"][:4].sum()


def test_similar_towns_have_the_same_suffix(atlas):
    assert atlas.similar_towns("Zwinglikon")["name"].str.endswith("ikon").sum() >= 3


def test_only_an_implausible_name_is_unusual(atlas):
    assert atlas.is_unusual("Xqzzt")
    assert not atlas.is_unusual("Zwinglikon")


def test_locate_all_preserves_order_and_invalid_names(atlas):
    table = locate_all(atlas, ["Milano", "123", "NA"] * 200)
    assert table["name"].tolist() == ["Milano", "123", "NA"] * 200
    assert table["problem"].notna().tolist() == [False, True, False] * 200
    assert set(table["unit"][::3]) == {atlas.locate("Milano")["name"].iloc[0]}
    assert locate_all(atlas, ["123"])["problem"].count() == 1
