import io
import json
import sys
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest

import toponymy
from toponymy.geo.place import Place
from toponymy.text import pipeline
from toponymy.text.document import Document, Mention, Role

POSTS = "id;Text;paper\n007;Athens floods;Ohio\n008;Athens again;\n009;a;b;c\n"


@pytest.fixture(autouse=True)
def _mock_tagger(monkeypatch):
    """Replace the tagger with a mock that finds "Athens" and reports the hint as its parent."""

    def tag_text(text, *, hint=None, on_progress=None):
        if text == "stop":
            raise KeyboardInterrupt
        if text == "too long":
            raise toponymy.InputError("The text is too long.")
        if (start := text.find("Athens")) < 0:
            return Document(text, [])
        place = Place("Athens", "town", 38.0, 23.7, parents=(hint or "Greece",))
        mention = Mention(start, start + 6, "Athens", Role.TARGET, 0.9, place, 0.8)
        return Document(text, [mention], place)

    monkeypatch.setattr(pipeline, "tag_text", tag_text)


@pytest.fixture
def run_tag(run_command, monkeypatch):
    Path("posts.csv").write_text(POSTS)

    def run_with_stdin(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return run_command("tag", *arguments)

    return run_with_stdin


def test_single_text_prints_subject_and_mentions(run_tag):
    stdout = run_tag("He flew to Athens. " * 30, "--hint", "Ohio").stdout
    assert "About: Athens › Ohio" in stdout
    assert "target (90%)" in stdout
    assert "No place names" in run_tag("").stdout


def test_argument_file_and_stdin_give_same_result(run_tag):
    text = "“Café”\r\nin Athens"
    Path("story.txt").write_bytes(text.encode("cp1252"))
    expected = run_tag(text, "--json").stdout
    assert json.loads(expected)["mentions"][0]["start"] == text.index("Athens")
    assert run_tag("story.txt", "--json").stdout == expected
    assert run_tag("--file", "story.txt", "--json").stdout == expected
    assert run_tag("--json", stdin=text.encode("utf-16")).stdout == expected


def test_row_hint_overrides_default_hint(run_tag):
    result = run_tag("posts.csv", "--hint-column", "PAPER", "--hint", "Georgia", "--json")
    assert [row["parents"] for row in json.loads(result.stdout)] == ["Ohio", "Georgia", None]
    assert "2 located, 1 failed" in result.stderr


def test_table_from_file_or_stdin_prints_same_summary(run_tag):
    stdout = run_tag("posts.csv").stdout
    assert "Athens › Greece" in stdout
    assert "Line 4 has more cells" in stdout
    assert run_tag("-", "--column", "text", stdin=POSTS.encode()).stdout == stdout


def test_both_tables_are_saved_in_one_run(run_tag):
    assert run_tag("posts.csv", "--out", "texts.CSV", "--mentions", "names.geojson").returncode == 0
    assert pd.read_csv("texts.CSV", dtype=str)["id"].tolist() == ["007", "008", "009"]
    assert gpd.read_file("names.geojson")["mention"].tolist() == ["Athens"] * 2


def test_binary_file_in_directory_gets_problem_row(run_tag):
    Path("news/old").mkdir(parents=True)
    for name, content in {
        "a.TXT": b"Athens",
        "old/b.txt": b"\0\1",
        ".c.txt": b"",
        "d.png": b"",
    }.items():
        Path("news", name).write_bytes(content)
    run_tag("news", "--out", "news.gpkg")
    texts = gpd.read_file("news.gpkg", layer="texts")
    assert texts["file"].tolist() == ["a.TXT", "old/b.txt"]
    assert "not a text file" in texts["problem"][1]


@pytest.mark.parametrize("output_name", ["old.csv", "old.gpkg"])
def test_interrupted_run_keeps_old_file_and_removes_temporary_files(run_tag, output_name):
    Path("posts.csv").write_text("text\nAthens\nstop\n")
    Path(output_name).write_text("old")
    assert run_tag("posts.csv", "--out", output_name).returncode
    assert Path(output_name).read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"posts.csv", output_name}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["posts.csv", "--out", "posts.csv"], "is the input file"),
        (["posts.csv", "--mentions", "./posts.csv"], "is the input file"),
        (["posts.csv", "--out", "a.csv", "--mentions", "a.csv"], "different files"),
        (["posts.csv", "--out", "a.shp"], "must end in"),
        (["posts.csv", "--column", "body"], "only “id”, “Text”, “paper”"),
        (["posts.csv", "--sheet", "One"], "not a workbook"),
        (["missing.csv"], "Cannot read missing.csv"),
        (["Athens", "--column", "text"], "need the file of a table"),
        (["Athens", "--file", "posts.csv"], "either"),
        (["."], "has no .txt"),
        (["too long"], "too long"),
    ],
)
def test_bad_input_gives_error_message(run_tag, arguments, expected_message):
    result = run_tag(*arguments)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert Path("posts.csv").read_text() == POSTS


def test_unrecognized_text_column_requires_column_option(run_tag):
    Path("posts.csv").write_text("id,said\n1,Athens floods\n")
    assert "--column" in run_tag("posts.csv").stderr
