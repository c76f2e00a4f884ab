"""Every entry point disables telemetry before it imports a dependency."""

import json
import os
import subprocess
import sys

import pytest

from toponymy.paths import ROOT_DIRECTORY

OPT_OUT_VARIABLES = [
    "ORT_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_TELEMETRY",
    "DISABLE_SAFETENSORS_CONVERSION",
]
# Exits before a library loads, so a failing test sends nothing. It also stops at NumPy and torch,
# which are slow to import: the variables must be set before any of these.
IMPORT_HOOK = f"""
import json, os, runpy, sys

class ImportHook:
    def find_spec(self, name, path=None, target=None):
        if name in ("onnxruntime", "huggingface_hub", "transformers", "torch", "numpy"):
            os.write(1, json.dumps([os.environ.get(key) for key in {OPT_OUT_VARIABLES}]).encode())
            os._exit(0)

sys.meta_path.insert(0, ImportHook())
"""


@pytest.mark.parametrize(
    "entry_point",
    [
        "import toponymy.runtime.onnx_session",
        "import toponymy; toponymy.tag('Oslo')",
        "sys.argv[1:] = ['locate', 'Au']; runpy.run_module('toponymy')",
        "sys.argv[1:] = ['toponymy.runtime.onnx_session', 'create_session', '1'];"
        "runpy.run_module('toponymy.runtime.subprocess_worker', run_name='__main__')",
        "import toponymy.training.tagger.quantization",
        "import toponymy.training.tagger.train",
        "import toponymy.training.stems.train",
        "import toponymy.training.derivation.train",
        "runpy.run_module('benchmarks.tag_speed')",
        "runpy.run_module('scripts.assets.census_names')",
        "runpy.run_path('app.py')",
        "runpy.run_path('tests/conftest.py'); import onnxruntime",
    ],
)
def test_telemetry_is_disabled_before_libraries_are_imported(entry_point):
    removed_variables = {"CI", *OPT_OUT_VARIABLES}
    environment = {key: value for key, value in os.environ.items() if key not in removed_variables}
    output = subprocess.check_output(
        [sys.executable, "-c", IMPORT_HOOK + entry_point], cwd=ROOT_DIRECTORY, env=environment
    )
    assert json.loads(output) == ["1"] * len(OPT_OUT_VARIABLES)
