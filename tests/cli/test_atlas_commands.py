import json
import subprocess
import sys

import pandas as pd
import pytest


def test_locate_prints_table_and_json(run_command, atlas):
    top_unit = atlas.locate("Zwinglikon").iloc[0]
    assert top_unit["name"] in run_command("locate", "Zwinglikon").stdout
    rows = json.loads(run_command("locate", "Zwinglikon", "Milano", "--json", "--top", 2).stdout)
    assert [row["name"] for row in rows] == ["Zwinglikon"] * 2 + ["Milano"] * 2
    assert rows[0]["probability"] == pytest.approx(top_unit["probability"])


def test_locate_file_keeps_all_rows_and_does_not_overwrite_input(run_command, tmp_path):
    text = "id;Ort\n1;Milano\n2;123\n3;=Au\n"
    (tmp_path / "in.csv").write_text(text)
    assert run_command("locate", "in.csv", "--column", "ort", "--out", "out.csv").returncode == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["name"].tolist() == ["Milano", "123", "'=Au"]
    assert table["problem"].notna().tolist() == [False, True, False]
    assert "is the input file" in run_command("locate", "in.csv", "--out", "in.csv").stderr
    assert (tmp_path / "in.csv").read_text() == text


def test_locate_file_within_area_matches_single_name_results(run_command, atlas, tmp_path):
    (tmp_path / "in.txt").write_text("Milano\nZwinglikon\n")
    arguments = ["locate", "in.txt", "--within", "uri", "--top", 99, "--json"]
    rows = pd.DataFrame(json.loads(run_command(*arguments).stdout))
    assert set(rows["province"]) == {"Uri"}
    for name, name_rows in rows.groupby("name"):
        expected = atlas.locate(name, within="Uri").head(len(name_rows))
        assert name_rows["unit"].tolist() == expected["name"].tolist()
        assert name_rows["probability"].tolist() == pytest.approx(expected["probability"], abs=1e-5)


def test_generate_matches_python_api(run_command, atlas):
    rows = json.loads(
        run_command("generate", "--lat", 46, "--lon", 8.95, "--seed", 3, "--json").stdout
    )
    assert [row["name"] for row in rows] == atlas.generate(lat=46, lon=8.95, seed=3)
    assert run_command("generate", "Lugano", "Bern", "--prefix", "Phil").stdout.count("Phil") == 20


@pytest.mark.parametrize(
    "view_options", [[], ["--neighbours"], ["--from", "Bern"], ["--regions", 3]]
)
def test_borders_prints_table_and_saves_geojson(run_command, tmp_path, view_options):
    assert len(run_command("borders", *view_options).stdout.splitlines()) > 3
    run_command("borders", *view_options, "--out", "map.geojson")
    assert len(json.loads((tmp_path / "map.geojson").read_bytes())["features"]) > 2_000


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["locate"], "Give either"),
        (["locate", "🎉"], "no letters"),
        (["locate", "--file", "absent.csv"], "Cannot read"),
        (["locate", "absent.csv"], "Cannot read"),
        (["locate", "Au", "--region", "atlantis"], "no atlas called"),
        (["locate", "Au", "--out", "a.docx"], "must end in"),
        (["locate", "Au", "--out", "absent/a.csv"], "does not exist"),
        (["generate", "--lat", 0, "--lon", 0], "outside Switzerland"),
        (["generate", "Cornwall"], "try --region britain-ireland"),
        (["locate", "Au", "--within", "Japan"], "try --region world"),
        (["borders", "--regions", 99], "from 2 to 12"),
    ],
)
def test_bad_input_gives_one_error_line(run_command, arguments, expected_message):
    result = run_command(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert expected_message in result.stderr
    assert result.stderr.count("\n") == 1


def test_unencodable_output_does_not_crash(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    arguments = [sys.executable, "-m", "toponymy", "locate", "Минск"]
    assert b"minsk" in subprocess.run(arguments, capture_output=True, check=True).stdout
