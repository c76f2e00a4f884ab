"""Exit status, standard error and cleanup of the command."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import geopandas as gpd
import pyogrio
import pytest

from toponymy.text import pipeline
from toponymy.text.document import Document

ROW_COUNT = 2000
FEATURES = "name,category,lat,lon\nQuill,town,40,-77\nQuill Airport,airport,40.01,-77\n"


@pytest.fixture(autouse=True)
def tagged_texts(tmp_path, monkeypatch):
    """Write posts.csv, replace the tagger with a mock, and return the texts that it receives."""
    (tmp_path / "posts.csv").write_text("text\n" + f"{'Floods in Athens. ' * 9}\n" * ROW_COUNT)
    texts = []
    monkeypatch.setattr(
        pipeline, "tag_text", lambda text, **_: texts.append(text) or Document(text, [])
    )
    return texts


@contextmanager
def open_broken_pipe():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as stream:
        yield stream


@contextmanager
def limit_file_size(byte_count):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_derive_prints_only_its_summary_on_stderr(run_command_process, tmp_path):
    (tmp_path / "features.csv").write_text(FEATURES)
    result = run_command_process("derive", "features.csv")
    assert (result.returncode, result.stderr) == (0, "Features: 2. Inferred links: 1.\n")


def test_fast_exit_joins_threads_runs_cleanup_and_flushes(tmp_path):
    script = """
import atexit, sys, tempfile, threading
from toponymy.cli.shutdown import exit_without_teardown

directory = tempfile.TemporaryDirectory(dir=".")
atexit.register(sys.stdout.write, "handler")
threading.Timer(0.2, sys.stdout.write, ["thread, "]).start()
exit_without_teardown(3)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (3, b"thread, handler", b"")
    assert [path.name for path in tmp_path.iterdir()] == ["posts.csv"]


def test_profiler_still_prints_its_report():
    arguments = [sys.executable, "-m", "cProfile", "-m", "toponymy", "--help"]
    assert b"function calls" in subprocess.check_output(arguments)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_stdout_gives_one_error_line(run_command_process):
    with Path("/dev/full").open("w") as full_device:
        result = run_command_process("--help", stdout=full_device)
    expected = "Error: Cannot write standard output: No space left on device.\n"
    assert (result.returncode, result.stderr) == (1, expected)


def test_broken_pipe_exits_silently(run_command_process):
    with open_broken_pipe() as pipe:
        result = run_command_process("--help", stdout=pipe)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.parametrize(("redirect", "status"), [(redirect_stdout, 141), (redirect_stderr, 0)])
def test_broken_pipe_does_not_lose_output_file(run_command, redirect, status):
    with open_broken_pipe() as pipe, redirect(pipe):
        result = run_command("tag", "posts.csv", "--json", "--out", "out.json")
    assert result.returncode == status
    assert "Error" not in result.stderr
    assert len(json.loads(Path("out.json").read_bytes())) == ROW_COUNT


def test_broken_pipe_does_not_lose_problems_file(run_command):
    Path("features.csv").write_text(FEATURES + ",town,41,-76\n")
    with open_broken_pipe() as pipe, redirect_stdout(pipe):
        assert run_command("derive", "features.csv", "--problems", "rows.csv").returncode == 141
    assert "no name" in Path("rows.csv").read_text()


def test_broken_pipe_stops_job_without_output_file(run_command, tagged_texts):
    with open_broken_pipe() as pipe, redirect_stdout(pipe):
        assert run_command("tag", "posts.csv", "--json").returncode == 141
    assert len(tagged_texts) < 100


@pytest.mark.parametrize("name", ["out.csv", "out.gpkg", "out.xlsx"])
def test_failed_write_names_its_file_and_keeps_old_content(run_command, name):
    Path(name).write_text("old")
    with limit_file_size(5000):
        result = run_command("tag", "posts.csv", "--out", name, "--mentions", "mentions.csv")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Cannot write")
    assert name in result.stderr
    assert Path(name).read_text() == "old"
    assert not any(Path().glob(".toponymy-*"))


def test_read_only_output_is_rejected_before_tagging(run_command, tagged_texts):
    Path("out.csv").touch(0o444)
    result = run_command("tag", "Athens", "--out", "out.csv")
    assert result.stderr == "Error: Cannot write out.csv: it is read-only.\n"
    assert tagged_texts == []


@pytest.mark.parametrize("source", ["Athens", "posts.csv"])
def test_tag_keeps_other_geopackage_layers(run_command, source):
    towns = gpd.GeoDataFrame(geometry=gpd.points_from_xy([8], [47]), crs=4326)
    towns.to_file("project.gpkg", layer="towns")
    assert run_command("tag", source, "--out", "project.gpkg").returncode == 0
    assert set(pyogrio.list_layers("project.gpkg")[:, 0]) == {"towns", "texts", "mentions"}


def test_sigterm_removes_staging_directory(tmp_path):
    arguments = [sys.executable, "-m", "toponymy", "tag", "posts.csv", "--out", "out.csv"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(tmp_path.glob(".toponymy-*/*")):
            time.sleep(0.01)
        process.terminate()
        _, stderr = process.communicate()
    assert (process.returncode, stderr) == (128 + signal.SIGTERM, b"")
    assert [path.name for path in tmp_path.iterdir()] == ["posts.csv"]
