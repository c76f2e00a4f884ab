"""Recompute each shipped model's accuracy. README.md gives the origin of each sample."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod

import toponymy
from toponymy.derivation import pointer, us_dataset
from toponymy.paths import CHECKPOINTS_DIRECTORY, ROOT_DIRECTORY, shipped_atlases
from toponymy.runtime import model_card
from toponymy.training.stems import dataset as stems_dataset
from toponymy.training.stems import evaluation
from toponymy.training.tagger import dataset
from toponymy.training.tagger.evaluation import compute_f1_by_role

SAMPLE_DIRECTORY = Path(__file__).parent
LABEL_DIRECTORY = ROOT_DIRECTORY / "training-data" / "derivation"

# Mean log2(posterior / prior) of the true unit: the whole atlas, and its letter network alone.
# The n-gram network memorizes these towns, so the first score would hide a broken letter network.
EXPECTED_BITS = {
    "austria": (8.31, 0.74),
    "britain-ireland": (7.23, 0.76),
    "france": (7.29, 1.12),
    "germany": (7.77, 0.78),
    "iberia": (8.33, 1.47),
    "italy": (7.36, 0.81),
    "low-countries": (8.03, 1.17),
    "nordics": (8.52, 1.71),
    "poland": (7.12, 0.35),
    "switzerland": (7.82, 1.88),
    "usa": (4.15, 0.27),
}
BITS_TOLERANCE = 0.02


@pytest.mark.parametrize("region", sorted({*shipped_atlases()} - {"world"}))
def test_atlas_reproduces_its_information_gain(region):
    atlas = toponymy.load_atlas(region)
    model, towns = atlas.model, atlas.region.towns
    sample = towns.iloc[np.linspace(0, len(towns) - 1, 100, dtype=int)]
    letter_scores = model.score_letters([atlas.spell(name) for name in sample["name"]])
    posteriors = (
        atlas.posterior(sample["name"]),
        model.compute_posterior(letter_scores, 0 * letter_scores),
    )

    true_units = sample["unit"].to_numpy()
    bits = [
        np.log2(posterior[np.arange(len(sample)), true_units] / model.prior[true_units]).mean()
        for posterior in posteriors
    ]
    assert bits == pytest.approx(EXPECTED_BITS[region], abs=BITS_TOLERANCE)


def test_world_atlas_locates_its_towns():
    atlas = toponymy.load_atlas("world")
    model, towns = atlas.model, atlas.region.towns
    sample = towns.iloc[np.linspace(0, len(towns) - 1, 300, dtype=int)]
    names, true_units = [atlas.spell(name) for name in sample["name"]], sample["unit"].to_numpy()
    true_probabilities = atlas.posterior(names)[np.arange(len(sample)), true_units]
    assert np.log2(true_probabilities / model.prior[true_units]).mean() >= 5
    # The classifier would hide a broken country model, so that is also scored alone.
    predicted_countries = model.score_countries(names).argmax(axis=1)
    assert (predicted_countries == model.unit_country_indices[true_units]).mean() >= 0.55


@pytest.fixture(scope="module")
def labeled_passages():
    return dataset.read_passages([SAMPLE_DIRECTORY / "passages.txt"])


def test_tagger_finds_spans_and_roles(labeled_passages):
    scores = compute_f1_by_role(lambda text: toponymy.tag(text).mentions, labeled_passages)
    assert scores["spans"] >= 0.95
    assert scores["all"] >= 0.95


def test_resolver_locates_towns_within_25_km(labeled_passages):
    documents = [toponymy.tag(passage.text) for passage in labeled_passages]
    locations = pd.read_csv(SAMPLE_DIRECTORY / "locations.csv")
    assert len(locations) == 29

    incorrect_mentions = []
    for row in locations.itertuples():
        place = {mention.text: mention.place for mention in documents[row.line - 1].mentions}.get(
            row.mention
        )
        if not place or Geod(ellps="WGS84").inv(row.lon, row.lat, place.lon, place.lat)[2] > 25e3:
            incorrect_mentions.append(row.mention)
    assert len(incorrect_mentions) <= 1


def test_stem_model_reproduces_the_scores_on_its_card():
    examples = stems_dataset.read_stem_examples(LABEL_DIRECTORY / "stems.csv")
    stems = pointer.borrowed(
        [example.name for example in examples], [example.category for example in examples]
    )
    scores = evaluation.compute_stem_metrics(stems, examples)
    expected = model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / "stems")["scores"]["all"]
    assert scores == pytest.approx(expected, abs=0.01)
    assert scores["F1"] >= 0.75


@pytest.fixture(scope="module")
def features():
    return us_dataset.load_features()


def compute_f1(predicted, expected):
    return 2 * len(predicted & expected) / (len(predicted) + len(expected))


def test_general_classifier_recovers_labeled_links(features):
    states = ["IL", "MN", "WI"]
    pairs = pd.read_csv(LABEL_DIRECTORY / "pairs.csv", dtype={"source_id": str, "derived_id": str})
    pairs = pairs[(pairs["data"] == "shipped") & pairs["state"].isin(states)]
    labels = pairs.astype({"source_id": int, "derived_id": int}).set_index(
        ["source_id", "derived_id"]
    )["label"]
    links = toponymy.derive(features[features["states"].str.contains("|".join(states))])

    predicted = set(zip(links["source_id"], links["derived_id"], strict=True)) & set(labels.index)
    assert compute_f1(predicted, set(labels.index[labels > 0.5])) >= 0.83


def test_county_classifier_distinguishes_rivers_from_namesakes(features):
    counties = pd.read_csv(SAMPLE_DIRECTORY / "counties.csv")
    stems = counties["county"].str.removesuffix(" County")
    namesakes = features[features["name"].str.startswith(tuple(stems))].set_index("id", drop=False)
    links = toponymy.derive(namesakes.reset_index(drop=True))

    derived = namesakes.loc[links["derived_id"]]
    source_names = namesakes.loc[links["source_id"], "name"]
    sampled = set(zip(counties["state"], counties["county"], strict=True))
    predicted = {
        link
        for link in zip(derived["states"], derived["name"], source_names, strict=True)
        if link[:2] in sampled
    }
    expected = set(counties.dropna().itertuples(index=False, name=None))
    assert compute_f1(predicted, expected) >= 0.9
