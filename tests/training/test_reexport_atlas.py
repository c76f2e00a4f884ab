"""Exporting an atlas's n-gram network again changes neither its posteriors nor its metadata."""

import shutil
from pathlib import Path

import numpy as np

import toponymy
from scripts import reexport_atlas
from toponymy.runtime.model_card import read_card_with_metrics, record_metrics

LEGACY_CHECKPOINT_DIRECTORY = Path(__file__).parents[1] / "names" / "format-1"


def test_reexport_keeps_posteriors_card_and_metrics(tmp_path):
    directory = shutil.copytree(LEGACY_CHECKPOINT_DIRECTORY, tmp_path / "atlas")
    record_metrics(directory, "dev", "python -m benchmark", {"bits": 1.5})
    names = ["Oberdorf", "Au"]
    expected_posterior = toponymy.load_atlas(directory).posterior(names)
    expected_card = read_card_with_metrics(directory)

    reexport_atlas.main([directory])

    posterior = toponymy.load_atlas(directory).posterior(names)
    np.testing.assert_allclose(posterior, expected_posterior, rtol=1e-5)
    card = read_card_with_metrics(directory)
    assert card.pop("sha256")["grams.onnx"] != expected_card.pop("sha256")["grams.onnx"]
    assert card == expected_card
