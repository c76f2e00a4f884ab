"""Every atlas format version loads, and saving always writes the newest.

The fixtures were trained on synthetic names by the releases that wrote those formats. Never
regenerate them: they represent files that users already have.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import toponymy
from toponymy.names.checkpoint_files import ATLAS_FORMAT
from toponymy.names.checkpoint_io import save_checkpoint, serialize_checkpoint
from toponymy.names.lists import locate_all
from toponymy.runtime.model_card import CARD_FILENAME

FIXTURE_PATHS = {
    1: Path(__file__).with_name("format-1"),
    2: Path(__file__).with_name("format-2.atlas"),
    3: Path(__file__).with_name("format-3.atlas"),
    4: Path(__file__).with_name("format-4.atlas"),
}


def read_format_version(path):
    root = path if path.is_dir() else zipfile.Path(path)
    return json.loads((root / CARD_FILENAME).read_bytes())["format_version"]


def test_every_format_version_has_a_fixture():
    assert list(FIXTURE_PATHS) == list(range(1, ATLAS_FORMAT.version + 1))
    assert [read_format_version(path) for path in FIXTURE_PATHS.values()] == list(FIXTURE_PATHS)


def test_format_1_loads():
    atlas = toponymy.load_atlas(FIXTURE_PATHS[1])
    is_western = atlas.units["name"] < "c3"
    by_mass, ov_mass = atlas.posterior(["Grimsby", "Grimsov"])[:, is_western].sum(axis=1)
    assert ov_mass < 0.1 < 0.9 < by_mass
    assert len(atlas.generate(place="c00", n=3, seed=0)) == 3
    assert len(atlas.borders()) == 27
    assert atlas.describe_regions(2)["units"].tolist() == [9, 9]


def test_format_2_loads_with_its_planar_transform():
    atlas = toponymy.load_atlas(FIXTURE_PATHS[2])
    is_western = atlas.region.exported(atlas.units).centroid.x < 1000
    by_mass, ov_mass = atlas.posterior(["Grimsby", "Grimsov"])[:, is_western].sum(axis=1)
    assert ov_mass < 0.2 < 0.8 < by_mass
    assert len(atlas.describe_regions(2)) == 2


def test_format_3_loads_with_its_projection_and_view():
    atlas = toponymy.load_atlas(FIXTURE_PATHS[3])
    is_in_country = atlas.units["country"] == "AA"
    by_mass, ov_mass = atlas.posterior(["Grimsbý", "Grimsov"])[:, is_in_country].sum(axis=1)
    assert ov_mass < 0.2 < 0.8 < by_mass
    # Unit centers are stored in projected coordinates, so this fails if the projection changes.
    assert atlas.centre([0]) == pytest.approx((15, -145), abs=1)
    assert atlas.region.about.view == [-100, 0, 100, 30]


def test_format_4_loads_as_a_large_atlas():
    atlas = toponymy.load_atlas(FIXTURE_PATHS[4])
    is_in_country = atlas.units["country"] == "IS"
    by_mass, ov_mass = atlas.posterior(["Lumaby", "Lumakov"])[:, is_in_country].sum(axis=1)
    assert ov_mass < 0.2 < 0.8 < by_mass
    assert any(name.endswith("fjörður") for name in atlas.generate(place="Ísafjörður", seed=0))


@pytest.mark.parametrize("container", ["directory", "file"])
@pytest.mark.parametrize("version", FIXTURE_PATHS)
def test_resaved_atlas_has_the_newest_format_and_identical_results(tmp_path, version, container):
    original = toponymy.load_atlas(FIXTURE_PATHS[version])
    output_path = tmp_path / "resaved"
    if container == "directory":
        save_checkpoint(original.checkpoint, output_path)
    else:
        output_path.write_bytes(serialize_checkpoint(original.checkpoint))
    assert read_format_version(output_path) == ATLAS_FORMAT.version == 4

    resaved = toponymy.load_atlas(output_path)
    assert resaved.card == original.card
    assert resaved.region.about == original.region.about
    names, place = ["Grimsby", "Grimsov", "Xqzzt"], original.units["name"][0]
    np.testing.assert_array_equal(resaved.posterior(names), original.posterior(names))
    assert resaved.generate(place=place, seed=0) == original.generate(place=place, seed=0)
    for compute_table in [
        lambda atlas: locate_all(atlas, names, top=2),
        lambda atlas: atlas.region.exported(atlas.locate("Grimsby")).to_wkb(),
        lambda atlas: atlas.borders().to_wkb(),
        lambda atlas: atlas.describe_regions(2),
    ]:
        pd.testing.assert_frame_equal(
            compute_table(resaved), compute_table(original), check_exact=True
        )
