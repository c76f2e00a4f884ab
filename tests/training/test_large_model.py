"""The name model and distances of a large atlas, trained on a synthetic map of two countries."""

import functools
import itertools
from collections import Counter
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pytest
import shapely
from scipy.special import softmax

from toponymy.geo.region import Region, RegionMetadata
from toponymy.names.clustering import cut_linkage
from toponymy.names.hellinger import estimate_bhattacharyya_coefficients
from toponymy.names.large.alphabet import UNACCENTED_LETTERS, LargeAlphabet
from toponymy.names.large.country_model import compute_ngram_keys
from toponymy.names.large.distances import LargeDistances
from toponymy.names.large.model import LargeNameModel
from toponymy.training.large import classifier
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.country_model import estimate_kneser_ney_weights, fit_country_model
from toponymy.training.large.distances import estimate_distances
from toponymy.training.large.encoding import EncodedNames
from toponymy.training.large.model import compute_prior, fit_large_model
from toponymy.training.large.model_config import DistanceConfig, LargeModelConfig
from toponymy.training.loop import TrainingRun

# Six units in a row. The first country has two languages, and the second has one.
UNIT_COUNTRIES = ["AA"] * 4 + ["BB"] * 2
UNIT_SUFFIXES = ["dorf", "dorf", "ville", "ville", "köy", "köy"]
NAMES_PER_UNIT = 200
CONFIG = LargeModelConfig(embedding_size=16, hidden_size=32, vector_size=16)


def create_run(directory, on_progress=lambda *_: None):
    directory.mkdir(exist_ok=True)
    return TrainingRun(directory, 0, on_progress)


def compute_posterior(model, names):
    return softmax(model.score_names(names) + np.log(model.prior), axis=1)


@pytest.fixture(scope="module")
def corpus():
    longitudes = np.arange(len(UNIT_COUNTRIES))
    units = gpd.GeoDataFrame(
        {"name": longitudes.astype(str), "country": UNIT_COUNTRIES},
        geometry=shapely.box(longitudes, 0, longitudes + 1, 1),
        crs=4326,
    )
    unit_indices = longitudes.repeat(NAMES_PER_UNIT)
    stems = list(map("".join, itertools.product("BDKLMRST", "aeiou", "bdklmrst", "aeiou")))
    stems = np.random.default_rng(0).permutation(stems)[: len(unit_indices)]
    names = [stem + UNIT_SUFFIXES[unit] for stem, unit in zip(stems, unit_indices, strict=True)]
    angles = np.radians(longitudes + 0.5)
    return LargeCorpus(
        region=Region.from_units(RegionMetadata("Strip"), units),
        names=pa.array(names),
        name_indices=np.arange(len(names)),
        unit_indices=unit_indices,
        populations=np.zeros(len(names), int),
        is_held_out=np.arange(len(names)) % 10 == 0,
        unit_positions=np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]),
    )


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    return fit_large_model(corpus, CONFIG, create_run(tmp_path_factory.mktemp("run")))


@pytest.fixture(scope="module")
def distances(corpus, model, tmp_path_factory):
    config = DistanceConfig(names_per_unit=1000, embedding_size=8, country_embedding_size=4)
    return estimate_distances(corpus, model, config, create_run(tmp_path_factory.mktemp("run")))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Gießen", "gießen"),
        ("GIEẞEN", "gießen"),
        ("İğdır", "iğdır"),
        ("BORGARFJÖRÐUR", "borgarfjörður"),
        ("Borgarfjo\u0308rður", "borgarfjörður"),
        ("Москва", "moskva"),
        ("Łódź", "lodz"),
        ("L’Isle – Adam", "l'isle-adam"),
    ],
)
def test_alphabet_keeps_its_latin_letters_and_transliterates_others(name, expected):
    alphabet = LargeAlphabet.from_names(["Gießen", "İğdır", "Borgarfjörður", "Москва"])
    assert alphabet.normalize_name(name) == expected


@pytest.mark.parametrize("prune_singletons", [False, True])
def test_kneser_ney_probabilities_sum_to_one(prune_singletons):
    alphabet = LargeAlphabet(UNACCENTED_LETTERS)
    training_codes = alphabet.encode(["aston", "easton", "weston", "astley", "a"])
    keys, weights = estimate_kneser_ney_weights(training_codes, prune_singletons=prune_singletons)
    weight_by_key = dict(zip(keys.tolist(), weights, strict=True))

    # The model is a Markov chain whose state is the longest suffix of the name that it has seen.
    # Its total probability is the sum over all paths, accumulated here one letter at a time.
    @functools.cache
    def extend_name(state, letter):
        name = state + letter
        ngram_keys = compute_ngram_keys(alphabet.encode([name]))[:, 0, len(state)].tolist()
        seen_keys = [key for key in ngram_keys if key in weight_by_key]
        # The unseen letter z separates a suffix from the opening boundary.
        next_state = name if len(seen_keys) > len(name) else "z" + name[-len(seen_keys) :]
        return next_state, np.exp(sum(map(weight_by_key.get, seen_keys)))

    masses, total = {"": 1.0}, 0.0
    for _ in range(150):
        next_masses = Counter()
        for state, mass in masses.items():
            total += mass * extend_name(state, "")[1]
            for letter in UNACCENTED_LETTERS:
                next_state, factor = extend_name(state, letter)
                next_masses[next_state] += mass * factor
        masses = next_masses
    assert total == pytest.approx(1, abs=1e-4)


def test_country_model_prunes_to_its_entry_limit(corpus, model, tmp_path):
    config = replace(CONFIG, max_entry_count=len(model.country_model.weights) - 1)
    names = EncodedNames.from_names(corpus.names)
    pruned_model = fit_country_model(corpus, names, config, create_run(tmp_path))
    assert pruned_model.is_valid()
    assert len(pruned_model.weights) <= config.max_entry_count


def test_prior_caps_large_countries(corpus):
    prior = compute_prior(corpus, replace(CONFIG, prior_cap=10, prior_exponent=0))
    assert prior == pytest.approx([1 / 8] * 4 + [1 / 4] * 2)


def test_unseen_name_is_located_by_its_suffix(model):
    posterior = compute_posterior(model, ["nagadorf", "nagaville", "nagaköy"])
    assert (posterior.reshape(3, 3, 2).sum(axis=2).diagonal() > 0.9).all()


def test_score_is_independent_of_the_batch(model):
    names = ["a", "nagadorf", "sulaköy " * 24 + "dorf", "kuville"]
    expected = np.concatenate([model.score_names([name]) for name in names])
    assert model.score_names(names) == pytest.approx(expected, abs=1e-3)
    assert model.score_names([]).shape == (0, 6)


@pytest.mark.parametrize("units", [[0, 1, 2, 3], [5, 1, 2]])
def test_selection_conditions_the_posterior(model, units):
    posterior = compute_posterior(model, ["naga"])[0, units]
    selection = model.select_units(np.array(units))
    assert compute_posterior(selection, ["naga"])[0] == pytest.approx(
        posterior / posterior.sum(), abs=1e-4
    )


def test_masking_the_suffix_costs_more_than_masking_the_stem(model):
    scores = model.score_masked("nagaköy", [(2, 2), (0, 4), (4, 7)])
    assert scores[0] == pytest.approx(model.score_names(["nagaköy"])[0], abs=1e-3)
    _, without_stem, without_suffix = scores[:, 4] - scores[:, 0]
    assert without_suffix < without_stem / 2


def test_only_an_alien_name_exceeds_the_surprisal_threshold(model):
    ordinary_bits, alien_bits = model.compute_surprisal(["kaladorf", "xqzzt"])
    assert ordinary_bits < model.unusual_bits < alien_bits


def test_saved_model_gives_identical_scores(model, tmp_path):
    model.save(tmp_path)
    loaded_model = LargeNameModel.load(tmp_path, model.unit_country_indices)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(model.FILENAMES)
    assert loaded_model.find_invalid_file() is None
    assert loaded_model.unusual_bits == model.unusual_bits
    assert loaded_model.score_names(["nagaköy"]) == pytest.approx(model.score_names(["nagaköy"]))


@pytest.mark.parametrize(
    ("filename", "array_name", "corrupt", "expected_filename"),
    [
        ("countries.npz", "country_indices", lambda array: array + 1, "countries.npz"),
        ("countries.npz", "weights", lambda array: array[1:], "countries.npz"),
        ("classifier.npz", "prior", lambda array: -array, "classifier.npz"),
        ("classifier.npz", "alphabet", lambda _: "abc", "classifier.npz"),
        ("classifier.npz", "table", lambda array: array[1:], "classifier.npz"),
        ("classifier.npz", "table", lambda array: array[:, 1:], "classifier.onnx"),
    ],
)
def test_corrupt_array_is_reported(
    model, tmp_path, filename, array_name, corrupt, expected_filename
):
    model.save(tmp_path)
    with np.load(tmp_path / filename) as archive:
        arrays = dict(archive)
    np.savez(tmp_path / filename, **arrays | {array_name: corrupt(arrays[array_name])})
    loaded_model = LargeNameModel.load(tmp_path, model.unit_country_indices)
    assert loaded_model.find_invalid_file() == expected_filename


def test_resumed_classifier_equals_an_uninterrupted_one(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(classifier, "_MIN_STEP_COUNT", 12)
    monkeypatch.setattr(classifier, "_STEPS_PER_CHUNK", 4)
    names = EncodedNames.from_names(corpus.names)

    def interrupt_halfway(_, progress):
        if progress > 0.5:
            raise KeyboardInterrupt

    def train_classifier(run):
        encoder, unit_vectors = classifier.fit_classifier(corpus, names, CONFIG, run)
        return encoder.table.tobytes(), encoder.graph, unit_vectors.tobytes()

    with pytest.raises(KeyboardInterrupt):
        train_classifier(create_run(tmp_path / "resumed", interrupt_halfway))
    progress_values = []
    resumed_run = create_run(tmp_path / "resumed", lambda _, value: progress_values.append(value))
    assert train_classifier(resumed_run) == train_classifier(create_run(tmp_path / "uninterrupted"))
    assert min(progress_values) > 0


def test_distance_is_large_only_between_languages(corpus, distances):
    left_units = corpus.region.interior_edges[["left", "right"]].min(axis=1)
    by_position = distances.edge_distances[np.argsort(left_units)]
    assert by_position[[0, 2, 4]].max() < 0.3 < 0.7 < by_position[[1, 3]].min()
    assert len(set(zip(cut_linkage(distances.linkage, 3), UNIT_SUFFIXES, strict=True))) == 3


def test_embeddings_match_the_dense_estimate(corpus, model, distances):
    names = [model.alphabet.normalize_name(name) for name in corpus.names.to_pylist()]
    scores = model.exponents.classifier_unit * model.embed_names(names) @ model.unit_vectors.T
    expected = estimate_bhattacharyya_coefficients([scores])
    embeddings = distances.select_all().unit_embeddings
    assert embeddings @ embeddings.T == pytest.approx(expected, abs=0.02)
    embeddings = distances.select_country(np.arange(4), np.arange(3)).unit_embeddings
    assert embeddings @ embeddings.T == pytest.approx(expected[:4, :4], abs=0.02)


def test_saved_distances_are_validated(distances, tmp_path):
    distances.save(tmp_path)
    loaded = LargeDistances.load(tmp_path)
    assert loaded.is_valid(6, 5)
    assert not loaded.is_valid(6, 4)
    assert not replace(loaded, linkage=loaded.linkage[[0] * 5]).is_valid(6, 5)
    assert not replace(loaded, unit_embeddings=0 * loaded.unit_embeddings).is_valid(6, 5)
