import subprocess
import sys

import pytest

HEAVY_MODULES = {"numpy", "onnxruntime", "pandas", "streamlit", "tokenizers", "torch", "xgboost"}


@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        ([], "locate"),
        (["tag"], "--hint-column"),
        (["derive"], "--min-probability"),
        (["train-tagger"], "--grammar"),
        (["train-stems"], "--no-category"),
        (["train-derivation"], "--labels"),
    ],
)
def test_help_imports_no_model_library(command, expected_text):
    arguments = [sys.executable, "-X", "importtime", "-m", "toponymy", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert expected_text in result.stdout
    assert "typer" in imported
    assert not imported & HEAVY_MODULES
