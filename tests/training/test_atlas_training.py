import json
import shutil
import stat
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import torch
from shapely import box

import toponymy
from toponymy.errors import InputError
from toponymy.geo.features.point_reader import read_point_dataset
from toponymy.geo.region_builder import load_region
from toponymy.names.model import LetterNetwork, NgramNetwork
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.training.atlas.fit import (
    export_letter_model,
    export_ngram_model,
    fit_letter_model,
    fit_ngram_model,
)
from toponymy.training.atlas.train import train_atlas
from toponymy.training.loop import TrainingRun

SMALL_CONFIG = AtlasConfig(epochs=6, hidden=32, rank=4, gram_epochs=2)


@pytest.fixture(scope="module")
def grid_files(tmp_path_factory):
    """Paths of places and of a 6 by 3 grid. Western names end in -by, eastern ones in -ov."""
    torch.set_num_threads(1)
    directory, rng = tmp_path_factory.mktemp("land"), np.random.default_rng(0)
    cells = {f"c{x}{y}": box(x, y, x + 1, y + 1) for x in range(6) for y in range(3)}
    grid = gpd.GeoDataFrame({"name": list(cells)}, geometry=list(cells.values()))
    (directory / "grid.geojson").write_text(grid.to_json())
    places = pd.DataFrame(rng.uniform(0, [3, 6], (700, 2)), columns=["lat", "lon"])
    stems = ["".join(rng.choice(list("adeiklmnrst"), 5)) for _ in places.index]
    places["name"] = np.char.add(stems, np.where(places["lon"] < 3, "by", "ov"))
    places["split"] = np.where(places.index < 100, "dev", "train")
    places.to_csv(directory / "places.csv", index=False)
    return directory / "places.csv", str(directory / "grid.geojson")


@pytest.fixture(scope="module")
def trained_atlas_path(grid_files, tmp_path_factory):
    output_path = tmp_path_factory.mktemp("atlases") / "land"
    train_atlas(*grid_files, output_path, SMALL_CONFIG)
    return output_path


def test_atlas_learns_border_of_custom_region(trained_atlas_path):
    atlas = toponymy.load_atlas(trained_atlas_path)
    is_west = atlas.units["name"] < "c3"
    by_probability, ov_probability = atlas.posterior(["Grimsby", "Grimsov"])[:, is_west].sum(axis=1)
    assert ov_probability < 0.1 < 0.9 < by_probability
    assert atlas.card.scores["dev"]["bits_gained"] > 0.7
    assert atlas.card.scores["dev"]["names_trained_on"] <= 2  # random stems can collide
    strongest = atlas.borders().nlargest(3, "hellinger")
    assert (is_west[strongest["left"]].to_numpy() != is_west[strongest["right"]].to_numpy()).all()


def test_interrupted_run_preserves_output_and_resumes_exactly(
    grid_files, trained_atlas_path, tmp_path
):
    output_path = tmp_path / "land"
    train_atlas(*grid_files, output_path, replace(SMALL_CONFIG, epochs=1, gram_epochs=1))
    (output_path / "notes.txt").write_text("mine")
    (output_path / "link").symlink_to("missing")
    modes = {
        output_path: 0o700,
        output_path / "card.json": 0o600,
        output_path / "letters.onnx": 0o640,
    }
    for path, mode in modes.items():
        path.chmod(mode)
    original_card = (output_path / "card.json").read_bytes()

    def interrupt_training(stage, fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_atlas(
            *grid_files, output_path, SMALL_CONFIG, overwrite=True, on_progress=interrupt_training
        )
    assert (output_path / "card.json").read_bytes() == original_card

    fractions = []
    train_atlas(
        *grid_files,
        output_path,
        SMALL_CONFIG,
        overwrite=True,
        on_progress=lambda _, fraction: fractions.append(fraction),
    )
    assert fractions[0] == 0.5
    assert (output_path / "card.json").read_bytes() == (
        trained_atlas_path / "card.json"
    ).read_bytes()
    assert (output_path / "notes.txt").read_text() == "mine"
    assert (output_path / "link").readlink().name == "missing"
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in modes} == modes
    assert list(tmp_path.iterdir()) == [output_path]


@pytest.mark.parametrize("name", [".", "card.json", "letters.onnx"])
def test_read_only_atlas_is_rejected_before_training(
    grid_files, trained_atlas_path, tmp_path, name
):
    output_path = shutil.copytree(trained_atlas_path, tmp_path / "land")
    (output_path / name).chmod(0o555)
    with pytest.raises(InputError, match="read-only"):
        train_atlas(
            *grid_files,
            output_path,
            SMALL_CONFIG,
            overwrite=True,
            on_progress=lambda *_: pytest.fail("training started"),
        )


def test_onnx_exports_match_torch(grid_files, tmp_path):
    corpus = TrainingCorpus.from_places(
        read_point_dataset(grid_files[0]).table, load_region(grid_files[1]), SMALL_CONFIG
    )
    run, one_epoch_config = (
        TrainingRun(tmp_path, 0, lambda *_: None),
        replace(SMALL_CONFIG, epochs=1, gram_epochs=1),
    )
    ngram_table, unit_count = corpus.count_ngrams(include_held_out=False), len(corpus.prior)
    letter_model, ngram_model = (
        fit_letter_model(corpus, one_epoch_config, run),
        fit_ngram_model(corpus, ngram_table, one_epoch_config, run),
    )
    letter_network = LetterNetwork(export_letter_model(letter_model), unit_count)
    compute_ngram_scores = NgramNetwork(export_ngram_model(ngram_model)).compute_log_likelihoods

    for names in [["a"], ["dalby", "merov", "stiby"], ["kirk" * 30]]:
        codes = corpus.alphabet.encode(names)
        inputs = (
            codes[:, :-1],
            codes[:, 1:],
            np.arange(unit_count)[None],
            letter_network.create_initial_state(len(names)),
        )
        counts = ngram_table.get_counts(codes)
        with torch.no_grad():
            expected = letter_model(*map(torch.tensor, inputs))[0]
            np.testing.assert_allclose(
                letter_network.compute_log_probabilities(codes), expected, atol=0.01
            )
            expected = ngram_model(torch.tensor(codes), torch.tensor(counts))
            np.testing.assert_allclose(compute_ngram_scores(codes, counts), expected, atol=1e-3)


def test_train_and_evaluate_commands(run_command, grid_files):
    places_path, region = grid_files
    arguments = ["train", places_path, "--region", region, "--out", "mine", "--epochs", 1]
    _, dev = json.loads(run_command(*arguments, "--json").stdout)
    (reevaluated,) = json.loads(
        run_command("evaluate", places_path, "--region", "mine", "--json").stdout
    )
    assert reevaluated["bits_gained"] == dev["bits_gained"]
    assert (
        "flatters"
        in run_command("evaluate", places_path, "--region", "mine", "--split", "train").stderr
    )
    assert "--overwrite" in run_command(*arguments).stderr
    assert run_command("locate", "Grimsby", "--region", "mine", "--out", "map.png").returncode == 0


def test_flat_table_without_region_trains_to_single_file(
    run_command, run_command_process, grid_files, tmp_path
):
    flat = pd.read_csv(grid_files[0]).rename(columns={"lon": "x", "lat": "y"}).head(400)
    flat.to_csv(tmp_path / "realm.csv", index=False, encoding="cp037")
    encoding = ["--encoding", "cp037"]
    arguments = ["train", "realm.csv", *encoding, "--out", "realm.atlas", "--epochs", 1]
    result = run_command_process(*arguments)
    assert result.returncode == 0
    assert "--encoding cp037" in toponymy.load_atlas(tmp_path / "realm.atlas").card.command
    assert "No skill" in result.stdout
    assert "km" not in result.stdout
    assert "Letters: 100%" in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["realm.atlas", "realm.csv"]
    assert "--overwrite" in run_command(*arguments).stderr
    (scores,) = json.loads(
        run_command("evaluate", "realm.csv", *encoding, "--region", "realm.atlas", "--json").stdout
    )
    assert 1 < scores["no_skill_median_error"] < 3


def test_invalid_training_input_raises_specific_error(grid_files, tmp_path):
    places_path, region = grid_files
    with pytest.raises(InputError, match="outside Switzerland"):
        train_atlas(places_path, "switzerland", tmp_path / "a", SMALL_CONFIG)
    pd.read_csv(places_path).head(150).to_csv(tmp_path / "few.csv", index=False)
    with pytest.raises(InputError, match="needs 200 different names"):
        train_atlas(tmp_path / "few.csv", region, tmp_path / "a", SMALL_CONFIG)
    with pytest.raises(InputError, match="is not an atlas"):
        train_atlas(places_path, region, tmp_path, SMALL_CONFIG, overwrite=True)
