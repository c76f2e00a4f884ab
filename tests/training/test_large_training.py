"""The pipeline of a large atlas, on synthetic names in Estonia and Latvia."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
import torch

import toponymy
from toponymy.errors import InputError
from toponymy.training.large import reader
from toponymy.training.large.config import LargeAtlasConfig
from toponymy.training.large.corpus_builder import build_corpus
from toponymy.training.large.generator_config import GeneratorConfig
from toponymy.training.large.model_config import LargeModelConfig
from toponymy.training.large.pattern_table import select_pattern_places, simplify_spelling
from toponymy.training.large.train import train_large_atlas

CONFIG = LargeAtlasConfig(
    unit_count=30,
    min_unit_place_count=10,
    held_out_per_country=20,
    model=LargeModelConfig(sample_count=400, embedding_size=8, hidden_size=16, vector_size=8),
    generator=GeneratorConfig(sample_count=400, hidden_size=16, location_size=8),
)


@pytest.fixture(scope="module")
def places():
    rng = np.random.default_rng(0)
    stems = list(map("".join, itertools.product("BDKLMRST", "aeiou", "bdklmrst", "aeiou")))
    is_estonian = np.arange(1200) % 2 == 0
    table = pd.DataFrame(
        {
            "name": np.char.add(
                rng.permutation(stems)[:1200], np.where(is_estonian, "küla", "ciems")
            ),
            "lat": np.where(is_estonian, 58.3, 56.5) + rng.uniform(0, 0.8, 1200),
            "lon": rng.uniform(24.6, 27, 1200),
            "population": rng.choice([0, 300], 1200),
            "country": np.where(is_estonian, "EE", "LV"),
            "split": np.where(np.arange(1200) < 60, "dev", "train"),
        }
    )
    # Two spellings of one name, a real town, and a place far from its stated country.
    table.loc[[100, 102], "name"] = ["Zoonküla", "ZOON-KULA"]
    table.loc[104, ["name", "lat", "lon"]] = ["Tartu", 58.38, 26.72]
    table.loc[106, "lat"] = 20
    return table


@pytest.fixture(scope="module")
def corpus(places):
    return build_corpus(places, CONFIG, "the Baltic")[0]


def test_units_tile_the_countries_and_are_named_after_gazetteer_towns(corpus, places):
    units = corpus.region.units
    assert len(units) == CONFIG.unit_count
    assert units["country"].is_monotonic_increasing
    assert set(units["province"]) == {"Estonia", "Latvia"}
    assert shapely.coverage_is_valid(units.geometry.to_numpy())
    assert units["name"].is_unique
    assert units.set_index("name").loc["Tallinn", "subdivision"] == "Harju"
    assert set(corpus.region.towns["name"]) & set(places["name"]) == {"Tartu"}
    expected_countries = places["country"].drop(106).tolist()
    assert units["country"][corpus.unit_indices].tolist() == expected_countries


def test_only_obscure_places_with_unique_names_are_held_out(places):
    config = replace(CONFIG, held_out_per_country=1000)
    repeated_places = places.assign(name=places["name"].str.upper())[200:]
    corpus, held_out_places = build_corpus(pd.concat([places, repeated_places]), config, "")
    assert held_out_places.index.max() < 200
    assert not {100, 102} & set(held_out_places.index)
    assert not corpus.populations[corpus.is_held_out].any()


def test_pattern_sample_has_gazetteer_towns_and_a_minimum_for_each_unit(corpus):
    config = replace(CONFIG, pattern_place_count=0, pattern_names_per_unit=2)
    sample = select_pattern_places(corpus, config)
    assert set(sample["name"]) & set(corpus.region.towns["name"]) == {"Tartu"}
    expected_counts = np.bincount(corpus.unit_indices).clip(max=2)
    np.testing.assert_array_equal(np.bincount(sample["unit"]), expected_counts)
    assert len(select_pattern_places(corpus, replace(config, pattern_place_count=500))) == 500


def test_pattern_names_lose_only_scholarly_diacritics():
    names = pd.Series(["Ḩasanābād", "Beşköy / Old", "Ioneşti"])
    simplified_names = simplify_spelling(names, np.array([False, False, True]))
    assert simplified_names.tolist() == ["Hasanabad", "Beşköy", "Ionești"]


@pytest.mark.parametrize(
    ("change_places", "message"),
    [
        (lambda table: table[:900], "needs at least 1,000 places, and there are 900"),
        (lambda table: table.assign(country="PE"), "from their stated country"),
        (lambda table: table.assign(name="Same"), "whose name occurs only once"),
    ],
)
def test_unusable_places_are_rejected(places, change_places, message):
    with pytest.raises(InputError, match=message):
        build_corpus(change_places(places), CONFIG, "")


def test_interrupted_run_resumes_and_saves_a_working_atlas(places, tmp_path):
    torch.set_num_threads(1)
    input_path, output_path = tmp_path / "places.parquet", tmp_path / "baltic.atlas"
    places.to_parquet(input_path)

    def interrupt_training(stage, _fraction):
        if stage == "calibration":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_large_atlas(input_path, output_path, CONFIG, on_progress=interrupt_training)
    assert not output_path.exists()

    progress = []
    train_large_atlas(
        input_path, output_path, CONFIG, on_progress=lambda *update: progress.append(update)
    )
    assert [fraction for stage, fraction in progress if stage == "classifier"] == [1]
    assert set(tmp_path.iterdir()) == {input_path, output_path}

    atlas = toponymy.load_atlas(output_path)
    assert atlas.locate("Zuzuküla")["province"].iloc[0] == "Estonia"
    assert atlas.is_known(places["name"][500])
    assert atlas.is_known("Tallinn")
    assert atlas.card.data["places"] == 1139
    assert atlas.card.command == "toponymy train places.parquet --large --out baltic.atlas --seed 0"
    dev_scores = atlas.card.scores["dev"]
    assert (dev_scores["names"], dev_scores["names_trained_on"]) == (60, 0)
    assert dev_scores["right_country"] > 0.9
    table, alphabet = atlas.checkpoint.get_ngram_counts()
    (suffix_row,) = table.find_ngram_rows(alphabet.encode(["ciems"])[0, 1:], 6)
    assert table.counts[[suffix_row]].sum() == 570
    with pytest.raises(InputError, match="add --overwrite"):
        train_large_atlas(input_path, output_path, CONFIG)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--large", "--region", "cells"], "--region does not apply to a large atlas"),
        (["--budget", "0.5", "--epochs", "2"], "--epochs does not apply to a large atlas"),
        (["--budget", "0.5", "--no-large"], "cannot be combined with --no-large"),
        (["--large"], "A large atlas needs at least 1,000 places"),
    ],
)
def test_command_rejects_what_a_large_atlas_cannot_use(run_command, places, arguments, message):
    places[:100].to_csv("places.csv", index=False)
    result = run_command("train", "places.csv", "--out", "result", *arguments)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "is_large"), [([], True), (["--no-large"], False), (["--epochs", "2"], False)]
)
def test_command_selects_the_trainer_by_size(run_command, monkeypatch, places, arguments, is_large):
    monkeypatch.setattr(reader, "MIN_LARGE_PLACE_COUNT", 100)
    # With so few names, each trainer stops with its own message.
    places[:150].to_csv("places.csv", index=False)
    result = run_command("train", "places.csv", "--out", "result", *arguments)
    assert ("A large atlas needs" if is_large else "Training needs 200") in result.stderr


def test_regional_trainer_accepts_a_country_as_its_region(run_command, places):
    places[:150].to_csv("places.csv", index=False)
    result = run_command("train", "places.csv", "--out", "result", "--region", "JP")
    assert "Most places lie outside Japan" in result.stderr
