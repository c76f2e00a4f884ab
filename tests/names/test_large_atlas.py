"""A large atlas and its country views, on the format 4 fixture.

Its synthetic names end in -fjörður in western Iceland, -by in eastern Iceland and -ov in Rwanda.
Liechtenstein has one unit and 12 names.
"""

import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import toponymy
from toponymy.errors import CheckpointError, InputError
from toponymy.names import checkpoint_io, untrusted_loader
from toponymy.names.checkpoint_files import LARGE_ATLAS_FORMAT
from toponymy.names.lists import evaluate_atlas, locate_all
from toponymy.patterns.counted import CountedNames
from toponymy.patterns.query import parse_query
from toponymy.runtime.model_card import read_card_with_metrics
from toponymy.runtime.onnx_session import UntrustedGraph

FIXTURE_PATH = Path(__file__).with_name("format-4.atlas")


@pytest.fixture(scope="module")
def large_atlas():
    return toponymy.load_atlas(FIXTURE_PATH)


@pytest.fixture(scope="module")
def iceland(large_atlas):
    return large_atlas.select_country("is")


@pytest.fixture
def checkpoint_directory(tmp_path):
    shutil.unpack_archive(FIXTURE_PATH, tmp_path / "large", "zip")
    return tmp_path / "large"


def update_checksums(checkpoint_directory):
    card_fields = read_card_with_metrics(checkpoint_directory)
    LARGE_ATLAS_FORMAT.write_card(checkpoint_directory, card_fields)


@pytest.mark.parametrize("options", [{}, {"within": "Iceland"}, {"prior": "uniform"}])
def test_locate_all_agrees_with_locate(large_atlas, options):
    table = locate_all(large_atlas, ["", "Lumaby"], top=3, **options)
    ranked_units = large_atlas.locate("Lumaby", **options)
    assert table["problem"][0] == "The name is empty."
    assert table["unit"][1:].tolist() == ranked_units["name"][:3].tolist()
    np.testing.assert_allclose(table["probability"][1:], ranked_units["probability"][:3], rtol=1e-4)
    credible_areas = large_atlas.region.unit_areas_km2[ranked_units.index[ranked_units["in_80"]]]
    assert table["area_80_km2"][1] == round(credible_areas.sum())


def test_list_without_a_valid_name_gives_only_problems(large_atlas):
    assert locate_all(large_atlas, ["123"])["problem"].notna().all()


def test_ending_has_the_largest_attribution(iceland):
    bits = iceland.letter_pull("Lumafjörður")["bits"]
    assert bits[4:].mean() > 2 * bits[:4].mean()


def test_evaluation_reports_the_right_country(large_atlas):
    places = pd.DataFrame({"name": ["Lumaby", "Lumakov"], "lat": 65, "lon": -16})
    assert evaluate_atlas(large_atlas, places)["right_country"] == 0.5


def test_view_is_the_posterior_conditioned_on_the_country(large_atlas, iceland):
    expected = large_atlas.locate("Lumaby", within="Iceland").query("country == 'IS'")
    ranked_units = iceland.locate("Lumaby")
    assert ranked_units["name"].tolist() == expected["name"].tolist()
    np.testing.assert_allclose(ranked_units["probability"], expected["probability"], atol=1e-5)
    assert ranked_units["province"].nunique() > 1
    assert iceland.model.unit_vectors is large_atlas.model.unit_vectors
    assert iceland.notices == []


def test_view_keeps_the_distance_and_center_of_each_unit(large_atlas):
    rwanda = large_atlas.select_country("RW")
    columns = ["left_name", "right_name", "hellinger"]
    expected = large_atlas.borders()[columns].merge(rwanda.units["name"].rename("left_name"))
    pd.testing.assert_frame_equal(rwanda.borders()[columns], expected)
    assert rwanda.centre([-1]) == pytest.approx(large_atlas.centre([-1]), abs=1e-3)
    assert all(name.endswith("ov") for name in rwanda.generate(place="Kigali", n=3, seed=0))


def test_naming_regions_of_a_view_separate_its_traditions(iceland):
    summary = iceland.describe_regions(2)
    last_letters = {endings[0][-1] for endings in summary["endings"]}
    assert last_letters == {"r", "y"}
    distances = iceland.distances_from("Reykjavík").set_index("name")["hellinger"]
    assert distances["Ísafjörður"] < distances["Egilsstaðir"]


def test_pattern_counts_of_a_view_are_those_of_its_units(large_atlas, iceland):
    (group,) = parse_query("-by")
    world_counts = CountedNames.of(large_atlas).count_matches(group)
    view_counts = CountedNames.of(iceland).count_matches(group)
    assert view_counts.sum() > 100
    np.testing.assert_array_equal(view_counts, world_counts[large_atlas.units["country"] == "IS"])


def test_view_with_one_unit_and_few_names_opens_with_notices(large_atlas):
    view = large_atlas.select_country("LI")
    assert "12 place names from Liechtenstein" in view.notices[0]
    assert "has a single" in view.notices[1]
    assert view.locate("Lumaby")["probability"].tolist() == [1]
    assert view.borders().empty
    assert view.neighbour_distances()["hellinger"].isna().all()
    with pytest.raises(InputError, match="one unit"):
        view.describe_regions(2)


def test_unavailable_view_operations_raise_input_errors(atlas, large_atlas, iceland):
    with pytest.raises(InputError, match="no country with the code “JP”"):
        large_atlas.select_country("jp")
    with pytest.raises(InputError, match="only a large atlas"):
        atlas.select_country("CH")
    with pytest.raises(InputError, match="view of Iceland cannot be saved"):
        checkpoint_io.serialize_checkpoint(iceland.checkpoint)


@pytest.mark.parametrize(
    ("filename", "array_name", "value"),
    [
        ("arrays.npz", "bloom_hash_count", 10**9),
        ("arrays.npz", "place_counts", [1]),
        ("classifier.npz", "prior", [1.0]),
        ("distances.npz", "linkage", [[0, 0]]),
        ("generator.npz", "locations", [[1]]),
    ],
)
def test_invalid_array_is_rejected_despite_matching_checksums(
    checkpoint_directory, filename, array_name, value
):
    with np.load(checkpoint_directory / filename) as stored_arrays:
        arrays = dict(stored_arrays) | {array_name: value}
    np.savez(checkpoint_directory / filename, **arrays)
    update_checksums(checkpoint_directory)
    with pytest.raises(CheckpointError, match=f"because {filename}"):
        toponymy.load_atlas(checkpoint_directory)


def test_upload_runs_in_the_sandbox_with_the_same_results(large_atlas):
    upload = untrusted_loader.load_untrusted_atlas("large.atlas", FIXTURE_PATH.read_bytes())
    assert isinstance(upload.model.encoder.graph, UntrustedGraph)
    assert isinstance(upload.checkpoint.generator.get().graph.content, UntrustedGraph)
    np.testing.assert_allclose(upload.posterior(["Lumaby"]), large_atlas.posterior(["Lumaby"]))
    assert upload.generate(place="Kigali", seed=0) == large_atlas.generate(place="Kigali", seed=0)


def test_upload_with_oversized_arrays_is_rejected(checkpoint_directory):
    with zipfile.ZipFile(checkpoint_directory / "countries.npz", "a") as archive:
        buffer = io.BytesIO()
        np.save(buffer, np.zeros(31_000_000, np.uint8))
        archive.writestr("padding.npy", buffer.getvalue(), zipfile.ZIP_DEFLATED, 1)
    update_checksums(checkpoint_directory)
    with pytest.raises(CheckpointError, match=r"bytes of arrays.*commands open larger atlases"):
        untrusted_loader._validate_in_subprocess(checkpoint_directory, "large.atlas")
