"""Normalization and capitalization of names."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toponymy.errors import InputError
from toponymy.names.alphabet import capitalize_name, find_particles, fold_text

LATIN_NAMES = st.text("abcdefghiklmnorstuvzäöüéèàç-' ", min_size=1, max_size=40).filter(
    lambda name: any(map(str.isalpha, name))
)


@given(
    LATIN_NAMES, st.sampled_from(["NFC", "NFD", "NFKD"]), st.sampled_from([str.upper, str.title])
)
def test_normalization_ignores_case_unicode_form_and_whitespace(atlas, name, form, change_case):
    variant = unicodedata.normalize(form, change_case(name)).replace(" ", " \u00a0")
    assert atlas.spell(f"\t {variant} \n") == atlas.spell(name)


@given(st.text(st.characters(), max_size=60))
def test_arbitrary_text_is_scored_or_rejected(atlas, name):
    try:
        normalized_name = atlas.spell(name)
    except InputError:
        return
    assert set(normalized_name) <= set(atlas.model.alphabet.letters)
    posterior = atlas.posterior([name])
    assert (posterior >= 0).all()
    assert posterior.sum() == pytest.approx(1)


def test_accents_change_the_posterior(atlas):
    unaccented, accented = atlas.posterior(["Pre", "Pré"])
    assert np.abs(unaccented - accented).sum() > 0.1


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Минск", "Minsk"), ("Łukow", "Lukow"), ("Straße", "Strasse"), ("L’Isle", "L'Isle")],
)
def test_unknown_letters_are_transliterated(atlas, name, expected):
    assert atlas.as_scored(name) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "empty"),
        (" \n", "empty"),
        ("1291", "no letters"),
        ("🏔️🧀", "no letters"),
        ("a" * 201, "limit is 200"),
        (None, "must be text"),
    ],
)
def test_invalid_name_is_rejected(atlas, name, message):
    with pytest.raises(InputError, match=message):
        atlas.locate(name)


def test_capitalization_keeps_learned_particles_lowercase():
    particles = find_particles(["Pont de Ville", "Bois de Vaux", "Ober Egg", "Unter Egg"])
    assert capitalize_name("de bois-de egg", particles) == "De Bois-de Egg"
    assert capitalize_name(fold_text("Άγιος Στέφανος"), particles) == "Άγιος Στέφανος"
