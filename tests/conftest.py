"""Fixtures shared by all tests: a shipped atlas, a page runner and two command runners."""

import gc
import re
import subprocess
import sys

import pytest
from hypothesis import settings

import toponymy  # disables telemetry before any test module is imported
from toponymy.paths import ROOT_DIRECTORY

PYTHON_DIAGNOSTICS = re.compile(r"Traceback|Exception ignored|\wWarning:|nanobind|leaked")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def unfreeze_gc():
    """Undo the `gc.freeze()` of a page, which hides objects that Hypothesis looks up with `gc`."""
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def atlas():
    """The shipped atlas of Switzerland."""
    return toponymy.load_atlas("switzerland")


@pytest.fixture
def open_page(monkeypatch):
    """Return a function that runs a page of `PAGES` in `AppTest`, with query parameters."""
    from streamlit.testing.v1 import AppTest

    from toponymy.ui.components import deck_map
    from toponymy.ui.page import PAGES

    monkeypatch.setattr(deck_map, "_MAP_COMPONENT", lambda **_: None)  # components need a browser

    def run_page(page, state=(), **query_params):
        app = AppTest.from_file(ROOT_DIRECTORY / "app.py", default_timeout=60)
        for key in state:
            app.session_state[key] = state[key]
        app.query_params.update(query_params)
        return app.switch_page(PAGES[page][0]).run()

    return run_page


@pytest.fixture
def run_command(tmp_path, monkeypatch, capfd):
    """Return a function that runs the command line in this process, in an empty directory."""
    from toponymy.cli import run_command_line

    monkeypatch.chdir(tmp_path)

    def run_in_process(*arguments):
        monkeypatch.setattr(sys, "argv", ["toponymy", *map(str, arguments)])
        status = run_command_line()
        stdout, stderr = capfd.readouterr()
        assert not PYTHON_DIAGNOSTICS.search(stderr), stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    return run_in_process


@pytest.fixture
def run_command_process(tmp_path):
    """Return a function that runs the command line in a subprocess, including its shutdown."""

    def run_process(*arguments, **options):
        result = subprocess.run(
            [sys.executable, "-m", "toponymy", *map(str, arguments)],
            **{"stdout": subprocess.PIPE} | options,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            encoding="utf-8",
        )
        assert not PYTHON_DIAGNOSTICS.search(result.stderr), result.stderr
        return result

    return run_process
