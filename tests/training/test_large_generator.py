"""Training, storage and sampling of the generator of a large atlas, on an invented corpus."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from toponymy.errors import InputError
from toponymy.names.generation import GenerationOptions
from toponymy.names.large.generator import LargeNameGenerator
from toponymy.names.large.local_features import LocalFeatures, compute_raking_weights
from toponymy.names.large.spelling import WrittenAlphabet
from toponymy.training.large import generator as generator_training
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.generator import fit_generator
from toponymy.training.large.generator_config import GeneratorConfig
from toponymy.training.large.generator_data import compute_expected_repeats
from toponymy.training.loop import TrainingRun

CONFIG = GeneratorConfig(
    sample_count=4_800, hidden_size=32, location_size=8, batch_size=32, learning_rate=0.03
)
# Each unit's country, and the pattern of its names.
UNITS = [("GB", "Llan{}"), ("GB", "Pen de {}"), ("DE", "Groß{}"), ("TR", "İ{}ı")]
WALES, CORNWALL, GERMANY, TURKEY = range(len(UNITS))
UNIT_VECTORS = np.eye(len(UNITS))


def create_corpus(names, unit_indices):
    name_indices, distinct_names = pd.factorize(np.array(names, object))
    return LargeCorpus(
        SimpleNamespace(units=pd.DataFrame({"country": [country for country, _ in UNITS]})),
        pa.array(distinct_names, pa.string()),
        name_indices,
        np.array(unit_indices),
        np.zeros(len(names), int),
        np.array([name.endswith("þ") for name in names]),
        np.zeros((len(UNITS), 3)),
    )


def create_run(directory, on_progress=lambda *_: None):
    directory.mkdir(exist_ok=True)
    return TrainingRun(directory, 0, on_progress)


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bkmrst" for vowel in "aou"]
    unit_indices = np.arange(len(UNITS)).repeat(400)
    stems = ("".join(rng.choice(syllables, rng.integers(2, 4))) for _ in unit_indices)
    names = [
        UNITS[unit][1].format(stem.title() if unit == CORNWALL else stem)
        for unit, stem in zip(unit_indices, stems, strict=True)
    ]
    return create_corpus([*names, "Heldoutþ"], [*unit_indices, WALES])


@pytest.fixture(scope="module")
def generator(corpus, tmp_path_factory):
    return fit_generator(corpus, UNIT_VECTORS, CONFIG, create_run(tmp_path_factory.mktemp("run")))


def create_model(generator, **overrides):
    """Return a stub locating model that prefers no name."""
    attributes = {
        "prior": np.full(len(generator.locations), 1 / len(generator.locations)),
        "alphabet": generator.alphabet,
        "score_countries": lambda names: np.zeros((len(names), len(UNITS))),
    }
    return SimpleNamespace(**attributes | overrides)


def generate_names(generator, unit_index, *, model=None, is_excluded=lambda _: False, **overrides):
    options = replace(GenerationOptions(20, "", "", 4, 24, 0.8, 0), **overrides)
    model = model or create_model(generator)
    return generator.generate_names(
        np.array([unit_index]), options, model=model, is_excluded=is_excluded
    )


@pytest.mark.parametrize(
    ("unit_index", "pattern"),
    [
        (WALES, "Llan[a-z]+"),
        (CORNWALL, "Pen de [A-Z][a-z]+"),
        (GERMANY, "Groß[a-z]+"),
        (TURKEY, "İ[a-z]+ı"),
    ],
)
def test_names_have_the_letters_and_case_of_their_unit(generator, unit_index, pattern):
    assert pd.Series(generate_names(generator, unit_index)).str.fullmatch(pattern).mean() >= 0.8


def test_foreign_letters_are_never_sampled(generator):
    names = generate_names(generator, GERMANY, name_count=200, temperature=2.0)
    assert set("".join(names).lower()) <= set("großbkmrstaou")


def test_held_out_names_are_not_trained_on(generator):
    assert "þ" not in generator.alphabet.letters


@pytest.mark.parametrize(
    ("prefix", "ending", "expected_prefix", "expected_ending"),
    [
        ("LLAN", "-KA", "Llan", "ka"),
        ("groß", "ß", "Groß", "ß"),
        ("İs", "İ", "İs", "i"),
        ("Мос", "ка", "Mos", "ka"),
    ],
)
def test_affixes_are_accepted_in_any_case_and_from_any_country(
    generator, prefix, ending, expected_prefix, expected_ending
):
    options = {"prefix": prefix, "ending": ending, "min_length": 10, "max_length": 11}
    for name in generate_names(generator, WALES, name_count=5, **options):
        assert name.startswith(expected_prefix)
        assert name.endswith(expected_ending)
        assert len(name) in (10, 11)


def test_affixes_reach_their_stored_frequency_even_if_the_network_lacks_them(generator):
    real_names = ["Lrabo"] * 15 + ["Llankall"] * 15 + [f"Llan{number}" for number in range(70)]
    generator = replace(generator, local_features=LocalFeatures.from_names([real_names] * 4))
    names = pd.Series(
        [name for seed in range(10) for name in generate_names(generator, WALES, seed=seed)]
    )
    assert 0.15 / 2 <= names.str.startswith("Lra").mean() <= 0.2
    assert 0.15 / 2 <= names.str.endswith("all").mean() <= 0.2


def test_raking_raises_rare_features_to_their_frequency():
    names = ["gießen", "chemnitz", *["altdorf"] * 18]
    weights = compute_raking_weights(names, {"ß": 0.2, "itz$": 0.3, "^alt": 0.1, "^neu": 0.1})
    np.testing.assert_allclose(weights[:2] / weights.sum(), [0.2, 0.3], atol=0.01)
    assert (weights[2:] == 1).all()


def test_excluded_names_are_skipped(generator):
    names = generate_names(generator, WALES, is_excluded=lambda name: name.endswith("a"))
    assert not any(name.endswith("a") for name in names)


def test_typical_names_are_those_that_the_locating_model_prefers(generator):
    def score_names(names, country_scores):
        return np.array(
            [[0, 0, 0, 0] if name.endswith("u") else [-9, 0, 0, 0] for name in names], float
        )

    model = create_model(generator, score_names=score_names)
    names = generate_names(generator, WALES, model=model, typical=True)
    assert all(name.endswith("u") for name in names)


def test_names_that_the_country_model_rejects_are_avoided(generator):
    def score_countries(names):
        return np.array([[0 if name.endswith("u") else -99] * len(UNITS) for name in names], float)

    model = create_model(generator, score_countries=score_countries)
    names = generate_names(generator, WALES, model=model, name_count=5)
    assert all(name.endswith("u") for name in names)


def test_saved_selection_generates_the_same_names(generator, tmp_path):
    selection = generator.select_units(np.array([TURKEY]))
    selection.save(tmp_path)
    loaded = LargeNameGenerator.load(tmp_path, np.array([0]))
    assert loaded.is_valid()
    names = generate_names(loaded, 0)
    assert names == generate_names(selection, 0) != generate_names(selection, 0, seed=1)
    assert sum(name.endswith("ı") for name in names) >= 16


def test_inconsistent_components_are_invalid(generator):
    assert not replace(generator, locations=generator.locations[1:]).is_valid()
    assert not replace(generator, code_counts=generator.code_counts[:, 1:]).is_valid()
    assert not replace(generator, alphabet=WrittenAlphabet("abc")).is_valid()


def test_resumed_training_gives_the_same_weights(corpus, tmp_path, monkeypatch):
    def interrupt_second_shard(_stage, progress):
        if progress > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr(generator_training, "_NAMES_PER_SHARD", 100)
    arguments = corpus, UNIT_VECTORS, replace(CONFIG, sample_count=250)
    expected = fit_generator(*arguments, create_run(tmp_path / "uninterrupted"))
    with pytest.raises(KeyboardInterrupt):
        fit_generator(*arguments, create_run(tmp_path / "resumed", interrupt_second_shard))
    resumed = fit_generator(*arguments, create_run(tmp_path / "resumed"))
    assert resumed.graph.content == expected.graph.content


def test_sampling_favors_small_countries_and_rare_names():
    names = [*(f"a{'b' * length}" for length in range(16)), "c", "c", "d", "e"]
    corpus = create_corpus(names, [WALES] * 16 + [GERMANY] * 3 + [TURKEY])
    repeats = compute_expected_repeats(
        corpus, np.arange(20), np.ones(4), replace(CONFIG, sample_count=20)
    )
    assert repeats.sum() == pytest.approx(20)
    assert repeats[19] == pytest.approx(4 * repeats[0])
    assert repeats[16] < repeats[18] < 2 * repeats[16]


def test_corpus_without_an_encodable_name_is_rejected(tmp_path):
    corpus = create_corpus(["Route 66", "a" * 50], [WALES, GERMANY])
    with pytest.raises(InputError, match="without digits or symbols"):
        fit_generator(corpus, UNIT_VECTORS, CONFIG, create_run(tmp_path))
