import json
from pathlib import Path

import pandas as pd
import pytest

FEATURES = """name,category,lat,lon
Quillomack,town,40.0,-77.0
Quillomack Airport,airport,40.01,-77.0
[red]Quillomack High School,school,40.0,-77.005
Brindlow,town,41.0,-75.0
,town,41.0,-76.0
"""


@pytest.fixture
def run_derive(run_command):
    Path("features.csv").write_text(FEATURES)
    return lambda *arguments, file="features.csv": run_command("derive", file, *arguments)


def test_table_goes_to_stdout_and_counts_to_stderr(run_derive):
    result = run_derive("--min-probability", 0)
    assert "Quillomack Airport (airport)" in result.stdout
    assert "[red]Quillomack" in result.stdout
    assert "Brindlow" not in result.stdout
    assert "Features: 4." in result.stderr
    assert "1 left out; --problems lists them" in result.stderr


def test_json_output_matches_saved_files(run_derive):
    links = json.loads(run_derive("--json").stdout)
    assert ("Quillomack", "Quillomack Airport") in [
        (link["source_name"], link["derived_name"]) for link in links
    ]
    assert all(link["probability"] >= 0.5 for link in links)
    for name in ("links.csv", "links.json", "links.geojson", "links.graphml"):
        assert run_derive("--out", name).stdout == ""
        assert "Quillomack Airport" in Path(name).read_text(encoding="utf-8")
    assert json.loads(Path("links.json").read_bytes()) == links
    assert json.loads(run_derive("--json", "--min-probability", 1).stdout) == []


def test_problem_rows_are_listed(run_derive):
    assert "no name" in run_derive("--problems", "-").stdout
    run_derive("--problems", "rows.csv")
    assert list(pd.read_csv("rows.csv")["outcome"]) == ["left out"]


def test_column_and_crs_options_override_detection(run_derive):
    Path("swiss.csv").write_text(
        "Ort,type,x,y\nQuillikon,town,2683000,1248000\nQuillikon Airport,airport,2684000,1248000\n"
    )
    assert "no name column" in run_derive(file="swiss.csv").stderr
    assert "CRS" in run_derive("--column", "name=Ort", file="swiss.csv").stderr
    options = ["--column", "name=Ort", "--crs", "EPSG:2056", "--min-probability", 0, "--json"]
    (link,) = json.loads(run_derive(*options, file="swiss.csv").stdout)
    assert link["distance_m"] == pytest.approx(1000, rel=0.02)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--out", "links.png"], "must end in"),
        (["--out", "features.csv"], "is the input file"),
        (["--problems", "features.csv"], "is the input file"),
        (["--out", "a.csv", "--problems", "a.csv"], "different files"),
        (["--json", "--problems", "-"], "both print"),
        (["--column", "Title"], "name=Title"),
        (["--column", "colour=name"], "colour"),
        (["--column", "name=Title"], "no column"),
        (["--crs", "nowhere"], "not a known CRS"),
    ],
)
def test_bad_input_gives_one_error_line(run_derive, arguments, expected_message):
    result = run_derive(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert expected_message in result.stderr
    assert len(result.stderr.strip().splitlines()) == 1
    assert Path("features.csv").read_text() == FEATURES


def test_missing_file_error_names_file(run_derive):
    assert "nowhere.gpkg" in run_derive(file="nowhere.gpkg").stderr
