"""A deployment runs the new code after its Git checkout is updated."""

import os
import subprocess
import time
from contextlib import suppress

import pytest
from websockets.exceptions import WebSocketException

from tests.support.app_client import connect_client
from tests.support.app_server import build_streamlit_command, serve_app
from toponymy.ui import page
from toponymy.ui.restart import CheckoutMonitor

APP_SOURCE = """
import os
from pathlib import Path

import streamlit as st

from assets.version import VERSION
from toponymy.ui import restart

restart.ROOT_DIRECTORY = Path(__file__).parent
restart.enable_restart_on_update()
st.markdown(f"{VERSION} {os.getpid()}")
"""


def run_git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    # Inside a Git hook, GIT_DIR and GIT_INDEX_FILE would select the project's own repository.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    environment["GIT_CONFIG_GLOBAL"] = os.devnull
    command = ["git", *identity, *arguments]
    subprocess.run(command, cwd=directory, env=environment, check=True, capture_output=True)


def commit_file(repository, name, content):
    (repository / name).parent.mkdir(parents=True, exist_ok=True)
    (repository / name).write_text(content)
    run_git(repository, "add", name)
    run_git(repository, "commit", "-m", f"Update {name}")


@pytest.fixture
def origin(tmp_path):
    run_git(tmp_path, "init", "origin")
    commit_file(tmp_path / "origin", "app.py", APP_SOURCE)
    commit_file(tmp_path / "origin", "assets/version.py", "VERSION = 'first'")
    return tmp_path / "origin"


@pytest.fixture
def clone(origin, tmp_path):
    run_git(tmp_path, "clone", origin, "clone")
    return tmp_path / "clone"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("toponymy/new.py", True), ("checkpoints/model.onnx", True), ("docs/page.md", False)],
)
def test_pull_is_an_update_only_if_it_changes_a_deployed_file(origin, clone, name, expected):
    monitor = CheckoutMonitor(clone)
    commit_file(origin, name, "changed")
    assert not monitor.detect_update()
    run_git(clone, "pull")
    assert monitor.detect_update() == expected


def test_local_commit_is_not_an_update(clone):
    monitor = CheckoutMonitor(clone)
    commit_file(clone, "app.py", "changed")
    assert not monitor.detect_update()


def test_pages_enable_the_restart(open_page, monkeypatch):
    calls = []
    monkeypatch.setattr(page, "enable_restart_on_update", lambda: calls.append(True))
    assert not open_page("Models").exception
    assert calls


def read_page_tokens(url):
    with connect_client(url) as session:
        session.open_page()
        return session.text.split()


@pytest.mark.skipif(os.name != "posix", reason="exec does not replace a process on Windows")
def test_server_runs_new_modules_after_a_pull_with_no_session_connected(origin, clone):
    with serve_app(build_streamlit_command(clone / "app.py")) as url:
        version, process_id = read_page_tokens(url)
        assert version == "first"
        commit_file(origin, "assets/version.py", "VERSION = 'second'")
        run_git(clone, "pull")

        deadline, tokens = time.monotonic() + 60, []
        while "second" not in tokens and time.monotonic() < deadline:
            time.sleep(1.5)
            with suppress(OSError, WebSocketException):  # restarting
                tokens = read_page_tokens(url)
        assert tokens == ["second", process_id]
