"""Loading checkpoint directories, and reporting missing or damaged files."""

import json
import shutil

import numpy as np
import pytest

import toponymy
from toponymy.errors import CheckpointError
from toponymy.names.checkpoint_files import ATLAS_FORMAT
from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime.model_card import CARD_FILENAME


@pytest.fixture
def checkpoint_directory(tmp_path):
    return shutil.copytree(CHECKPOINTS_DIRECTORY / "switzerland", tmp_path / "copy")


def test_copied_checkpoint_gives_the_same_posterior(atlas, checkpoint_directory):
    copy = toponymy.load_atlas(checkpoint_directory)
    np.testing.assert_array_equal(copy.posterior(["Milano"]), atlas.posterior(["Milano"]))


@pytest.mark.parametrize("filename", [CARD_FILENAME, *ATLAS_FORMAT.filenames])
def test_error_names_the_damaged_or_missing_file(checkpoint_directory, filename):
    path = checkpoint_directory / filename
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(CheckpointError, match=f"{filename} is damaged"):
        toponymy.load_atlas(checkpoint_directory)
    path.unlink()
    with pytest.raises(CheckpointError, match=f"{filename} is missing"):
        toponymy.load_atlas(checkpoint_directory)


def test_newer_format_error_suggests_an_upgrade(checkpoint_directory):
    card_path = checkpoint_directory / CARD_FILENAME
    card_path.write_text(json.dumps(json.loads(card_path.read_bytes()) | {"format_version": 99}))
    with pytest.raises(CheckpointError, match="upgrade"):
        toponymy.load_atlas(checkpoint_directory)


def test_unknown_region_error_lists_the_shipped_atlases():
    with pytest.raises(CheckpointError, match=r"atlantis.*switzerland"):
        toponymy.load_atlas("atlantis")


def test_misspelled_country_error_suggests_the_nearest_spelling():
    with pytest.raises(CheckpointError, match="did you mean japan"):
        toponymy.load_atlas("Jappan")


def test_atlas_at_a_relative_path_takes_precedence_over_a_country(
    checkpoint_directory, monkeypatch
):
    monkeypatch.chdir(checkpoint_directory.rename(checkpoint_directory.with_name("peru")).parent)
    assert toponymy.load_atlas("peru").region.about.title == "Switzerland"
