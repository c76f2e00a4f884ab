"""Constraints, determinism and validation of `Atlas.generate`."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from toponymy.errors import InputError

TOWNS = ["Lausanne", "Neuchâtel", "Interlaken", "Luzern", "Lugano", "St. Moritz"]


@settings(max_examples=25)
@given(
    st.sampled_from([*TOWNS, "Bern (canton)"]),
    st.sampled_from(["", "Phil", "Boston", "Saint-"]),
    st.sampled_from(["", "ikon", "ens"]),
    st.integers(0, 10**6),
)
def test_generated_names_satisfy_the_constraints(atlas, place, prefix, ending, seed):
    arguments = {"place": place, "prefix": prefix, "ending": ending, "seed": seed}
    names = atlas.generate(n=6, min_length=6, max_length=18, **arguments)
    assert names == atlas.generate(n=6, min_length=6, max_length=18, **arguments)
    assert len(names) == 6
    for name in names:
        assert name.startswith(prefix)
        assert name.endswith(ending)
        assert 6 <= len(name) <= 18
        assert name[0].isupper()
        assert not atlas.is_known(name)
    assert all(Levenshtein.distance(a, b) > 1 for a, b in combinations(names, 2))


@pytest.mark.parametrize(("town", "canton"), [("Lugano", "Ticino"), ("Lausanne", "Vaud")])
def test_generated_names_are_located_in_their_canton(atlas, town, canton):
    posterior = atlas.posterior(atlas.generate(place=town, n=40, seed=0)).mean(axis=0)
    units = atlas.units.assign(probability=posterior)
    assert units.groupby("province")["probability"].sum().idxmax() == canton


def test_sharp_s_in_affixes_is_preserved(atlas):
    arguments = {"place": "Bern", "prefix": "Groß", "ending": "straße", "typical": True, "seed": 0}
    for name in atlas.generate(n=3, min_length=14, max_length=14, **arguments):
        assert (name[:4], name[-6:], len(name)) == ("Groß", "straße", 14)


def test_known_names_are_excluded_by_default(atlas):
    arguments = {"place": "Luzern", "n": 100, "seed": 0}
    assert not any(map(atlas.is_known, atlas.generate(**arguments)))
    assert 0 < sum(map(atlas.is_known, atlas.generate(**arguments, include_known=True))) < 50


def test_point_and_its_town_give_the_same_names(atlas):
    assert atlas.generate(lat=47.37, lon=8.54, seed=1) == atlas.generate(place="zurich", seed=1)
    assert atlas.generate(place="Zürich", seed=1) != atlas.generate(place="Zürich", seed=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lat": 48.85, "lon": 2.35}, "outside Switzerland"),
        ({"lat": 8.54, "lon": 47.37}, "outside Switzerland"),
        ({"lat": float("nan"), "lon": 8}, "outside Switzerland"),
        ({"lat": 47.37}, "both a latitude and a longitude"),
        ({"place": "Luzerrn"}, "did you mean Luzern"),
        ({"place": "Bern", "n": 0}, "from 1 to 1,000"),
        ({"place": "Bern", "prefix": "Boston", "max_length": 6}, "no room"),
        ({"place": "Bern", "prefix": "12"}, "prefix “12” must be made of letters"),
        (
            {"place": "Bern", "min_length": 9, "max_length": 5},
            "minimum length, 9, is above the maximum length, 5",
        ),
        ({"place": "Bern", "prefix": "Bos", "max_length": 4}, "Only 1 of 10"),
        ({"place": "Bern", "max_length": 61}, "from 1 to 60, not 4 and 61"),
        ({"place": "Bern", "ending": "a" * 61}, "ending has 61 characters"),
        ({"place": "Bern", "temperature": 0}, "temperature.*not 0"),
        ({"place": "Bern", "seed": -1}, "seed.*not -1"),
    ],
)
def test_invalid_arguments_are_rejected(atlas, arguments, message):
    with pytest.raises(InputError, match=message):
        atlas.generate(**arguments)


def test_typical_option_increases_the_posterior_of_the_source_canton(atlas):
    canton_units = atlas.places.get_unit_indices("Zürich (canton)")
    default_posterior, typical_posterior = (
        atlas.posterior(atlas.generate(place="Zürich (canton)", n=40, seed=1, typical=is_typical))
        for is_typical in (False, True)
    )
    assert typical_posterior[:, canton_units].sum() > 1.2 * default_posterior[:, canton_units].sum()
