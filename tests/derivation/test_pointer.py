"""Span predictions of the shipped stem model, and validation of its checkpoint."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toponymy.derivation.pointer import (
    MODEL_FILENAME,
    STEM_CHECKPOINT_DIRECTORY,
    StemSpanExtractor,
    borrowed,
)
from toponymy.derivation.stems import parse
from toponymy.errors import CheckpointError
from toponymy.geo.features.categories import CATEGORIES

FEATURES = st.lists(st.tuples(st.text(max_size=80), st.sampled_from(CATEGORIES)), max_size=8)


def predict_spans(features):
    return borrowed(
        [parse(*feature) for feature in features], [category for _, category in features]
    )


@pytest.mark.parametrize(
    ("name", "category", "stem"),
    [
        ("New Paltz Water Supply Reservoir Dam", "dam", "new paltz"),
        ("Shaw Creek Watershed Structure Number 12 Dam", "dam", "shaw"),
        ("Bladen County Emergency Services Heliport", "heliport", "bladen"),
        ("Harold Q Jones Memorial Airport", "airport", ""),
        ("Site 29", "dam", ""),
    ],
)
def test_predicted_span_is_derived_words_or_empty(name, category, stem):
    (span,) = predict_spans([(name, category)])
    assert " ".join(parse(name, category).words[span.start : span.stop]) == stem


@settings(max_examples=20)
@given(FEATURES)
def test_span_is_within_bounds_for_any_name(features):
    features += [("", "town"), ("zq" * 45 + " x7q9z" * 500, "populated place")]
    for feature, span in zip(features, predict_spans(features), strict=True):
        assert 0 <= span.start <= span.stop <= len(parse(*feature).words)


def test_prediction_is_independent_of_batch():
    words = ["Mill", "Ada", "Creek", "Lake", "Jones", "North", "Zwinglikon"]
    features = [(f"{a} {b} {c}", "dam") for a in words for b in words for c in words]
    assert (
        predict_spans(features * 13) == [predict_spans([feature])[0] for feature in features] * 13
    )


def test_empty_input_gives_no_spans():
    assert borrowed([], []) == []


def test_checkpoint_is_under_8_mb_and_error_names_damaged_file(tmp_path):
    assert sum(path.stat().st_size for path in STEM_CHECKPOINT_DIRECTORY.iterdir()) < 8e6
    checkpoint_directory = shutil.copytree(STEM_CHECKPOINT_DIRECTORY, tmp_path / "stems")
    (checkpoint_directory / MODEL_FILENAME).write_bytes(b"")
    with pytest.raises(CheckpointError, match=f"{MODEL_FILENAME} is damaged"):
        StemSpanExtractor.load(checkpoint_directory)


def test_inference_does_not_import_torch_or_transformers():
    code = "import sys, toponymy.derivation.pointer as p; p.borrowed([], []); print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers"} & set(loaded_modules)
