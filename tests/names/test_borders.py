"""Hellinger distances, the sampler that estimates them, and naming regions."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.cluster import hierarchy

from toponymy.errors import InputError
from toponymy.names.alphabet import Alphabet
from toponymy.names.clustering import MAX_NAMING_REGIONS, compute_ward_linkage, cut_linkage
from toponymy.names.generation import sample_names
from toponymy.names.hellinger import (
    HellingerDistances,
    compute_hellinger_distance,
    estimate_bhattacharyya_coefficients,
)
from toponymy.names.model import LetterNetwork, NameModel

UNIT_COUNT = 4
MAX_ENUMERATED_LENGTH = 12


class MarkovChainNetwork(LetterNetwork):
    """A Markov chain over two letters per unit, small enough to enumerate its names."""

    def __init__(self):
        self.unit_count, self._hidden_size = UNIT_COUNT, 1
        letter_p = np.random.default_rng(0).dirichlet([1, 1], (UNIT_COUNT, 3))
        stop_p = np.array([1e-12, 0.55, 0.6])[:, None] + np.zeros((UNIT_COUNT, 1, 1))
        self.log_transitions = np.log(np.concatenate([stop_p, (1 - stop_p) * letter_p], axis=2))

    def forward(self, codes, unit_indices, state, targets=None):
        targets = codes if targets is None else targets
        return [
            self.log_transitions[unit_indices[:, None], codes[..., None], targets[..., None]],
            self.log_transitions[unit_indices[:, 0], codes[:, -1]],
            state,
        ]


@pytest.fixture(scope="module")
def markov_chain():
    """The `model`, its enumerated `names`, and their `likelihoods` shaped (names, units)."""
    prior = np.full(UNIT_COUNT, 1 / UNIT_COUNT)
    model = NameModel(Alphabet("ab"), MarkovChainNetwork(), None, None, prior)
    names = [
        "".join(letters)
        for length in range(1, MAX_ENUMERATED_LENGTH + 1)
        for letters in product("ab", repeat=length)
    ]
    likelihoods = np.exp(model.score_letters(names).astype(float))
    np.testing.assert_allclose(likelihoods.sum(axis=0), 1, atol=1e-3)
    return SimpleNamespace(model=model, names=np.array(names), likelihoods=likelihoods)


def test_hellinger_estimate_matches_exact_sum(markov_chain):
    model, roots = markov_chain.model, np.sqrt(markov_chain.likelihoods)
    expected = np.linalg.norm(roots[:, :, None] - roots[:, None], axis=0) / np.sqrt(2)
    names, _ = sample_names(model, np.arange(UNIT_COUNT).repeat(5_000), np.random.default_rng(0))
    coefficients = estimate_bhattacharyya_coefficients([model.score_letters(names)])
    assert expected.max() > 0.4
    np.testing.assert_allclose(compute_hellinger_distance(coefficients), expected, atol=0.01)

    distances = HellingerDistances.from_coefficients(coefficients, np.array([0]), np.array([1]))
    assert distances.edge_distances[0] == pytest.approx(expected[0, 1], abs=0.01)
    mean_distances = distances.compute_mean_distances(np.array([2]))
    np.testing.assert_allclose(mean_distances, expected[2], atol=0.01)


def test_weighted_samples_match_the_distribution_given_prefix_and_ending(markov_chain):
    samples, log_weights = sample_names(
        markov_chain.model, np.zeros(20_000, int), np.random.default_rng(0), prefix="a", ending="ba"
    )
    names = markov_chain.names
    is_match = np.char.startswith(names, "a") & np.char.endswith(names, "ba")
    likelihoods = markov_chain.likelihoods[is_match, 0]
    expected = dict(zip(names[is_match], likelihoods / likelihoods.sum(), strict=True))
    for name in ["aba", "aaba", "abba"]:
        frequency = np.average(np.array(samples) == name, weights=np.exp(log_weights))
        assert frequency == pytest.approx(expected[name], abs=0.015)


def test_early_stopping_matches_the_distribution_given_a_length_range(markov_chain):
    samples, log_weights = sample_names(
        markov_chain.model,
        np.zeros(20_000, int),
        np.random.default_rng(0),
        length_range=(2, 4),
        stop_early=True,
    )
    sample_lengths, lengths = np.char.str_len(samples), np.char.str_len(markov_chain.names)
    assert set(sample_lengths) == {2, 3, 4}
    for length in (2, 3, 4):
        expected = markov_chain.likelihoods[lengths == length, 0].sum()
        estimate = np.mean(np.exp(log_weights) * (sample_lengths == length))
        assert estimate == pytest.approx(expected, abs=0.01)


def test_borders_separate_adjacent_units(atlas):
    borders, polygons = atlas.borders(), atlas.units.geometry.to_numpy()
    assert borders["hellinger"].between(0, 1).all()
    assert not borders.duplicated(["left", "right"]).any()
    for border in borders[::50].itertuples():
        assert polygons[border.left].touches(polygons[border.right])


def test_french_german_language_boundary_is_the_strongest_border(atlas):
    clusters = atlas.naming_regions(3).set_index("name")["region"]
    french, german, italian = clusters[["Lausanne", "Zürich", "Lugano"]]
    assert len({french, german, italian}) == 3
    assert set(clusters[["Genève", "Sion", "Delémont", "Bulle"]]) == {french}
    assert set(clusters[["Bern", "Basel", "Visp", "Tafers"]]) == {german}

    borders = atlas.borders()
    cluster_pairs = np.sort(clusters.to_numpy()[borders[["left", "right"]]], axis=1)
    is_boundary = (cluster_pairs == sorted([french, german])).all(axis=1)
    distances = borders["hellinger"].to_numpy()
    assert distances[is_boundary].mean() > 3 * distances[~is_boundary].mean()
    assert is_boundary[np.argsort(-distances)[:100]].mean() > 0.5


def test_ward_clusters_match_scipy():
    embeddings = np.random.default_rng(0).normal(size=(200, 8))
    linkage, scipy_linkage = compute_ward_linkage(embeddings), hierarchy.ward(embeddings)
    for cluster_count in range(2, MAX_NAMING_REGIONS + 1):
        labels = cut_linkage(linkage, cluster_count)
        scipy_labels = hierarchy.fcluster(scipy_linkage, cluster_count, "maxclust")
        label_pairs = set(zip(labels, scipy_labels, strict=True))
        assert len(label_pairs) == len(set(labels)) == cluster_count


def test_ward_linkage_handles_identical_embeddings():
    linkage = compute_ward_linkage(np.ones((20, 3)))
    assert len(set(cut_linkage(linkage, 5))) == 5


def test_distances_from_a_place_increase_with_dissimilarity(atlas):
    distances = atlas.distances_from("Lausanne").set_index("name")["hellinger"]
    assert distances["Lausanne"] == pytest.approx(0, abs=1e-3)
    assert distances["Morges"] < distances["Delémont"] < distances["Zürich"]


def test_region_descriptions_have_suffixes_and_generated_names(atlas):
    descriptions = atlas.describe_regions(4)
    assert descriptions["units"].sum() == len(atlas.units)
    (zurich,) = descriptions[["Zürich" in towns for towns in descriptions["towns"]]].itertuples()
    assert len(zurich.endings) == len(zurich.names) == 5


def test_region_count_below_two_is_rejected(atlas):
    with pytest.raises(InputError, match="from 2 to 12, not 1"):
        atlas.naming_regions(1)
