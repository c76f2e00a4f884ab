import json
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

import toponymy
from toponymy.geo.region_builder import load_region
from toponymy.text import pipeline
from toponymy.text.document import Document

NAME = "Новгород"
TABLE = (
    "name,category,lat,lon,text\n"
    f"{NAME},town,58.5,31.3,Великий старинный город на реке\n"
    f"{NAME} Airport,airport,58.51,31.3,Аэропорт находится недалеко от города\n"
)


@pytest.fixture(autouse=True)
def _mock_tagger(monkeypatch):
    monkeypatch.setattr(pipeline, "tag_text", lambda text, **_: Document(text, []))


@pytest.mark.parametrize(
    ("subcommand", "file_name"),
    [("locate", "in.csv"), ("derive", "in.csv"), ("tag", "in.csv"), ("tag", "in.txt")],
)
def test_detected_encoding_is_reported_and_can_be_overridden(run_command, subcommand, file_name):
    Path(file_name).write_text(TABLE, encoding="cp1251")
    options = ["--json", "--min-probability", 0] if subcommand == "derive" else ["--json"]
    detected = run_command(subcommand, file_name, *options)
    assert NAME in detected.stdout
    assert detected.stderr.count("1251") == 1

    overridden = run_command(subcommand, file_name, *options, "--encoding", "koi8-r")
    assert NAME.encode("cp1251").decode("koi8-r") in overridden.stdout
    assert "was read as" not in overridden.stderr

    rejected = run_command(subcommand, file_name, "--encoding", "no-such-codec")
    assert rejected.returncode == 1
    assert "no-such-codec" in rejected.stderr


def test_directory_notices_are_capped(run_command):
    Path("news").mkdir()
    for index in range(12):
        Path("news", f"{index}.txt").write_text(TABLE, encoding="cp1251")
    stderr = run_command("tag", "news").stderr
    assert stderr.count("1251") == 10
    assert "not shown: 2." in stderr
    assert "was read as" not in run_command("tag", "news", "--encoding", "cp1251").stderr


def test_read_features_takes_encoding(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE, encoding="cp1251")
    names = toponymy.read_features(tmp_path / "in.csv", encoding="koi8-r")["name"]
    assert names[0] == NAME.encode("cp1251").decode("koi8-r")


def test_region_file_logs_detected_encoding(tmp_path, caplog):
    rows = [
        f'Великий {NAME} {x},"POLYGON (({x} 0, {x + 1} 0, {x + 1} 1, {x} 1, {x} 0))"'
        for x in range(4)
    ]
    (tmp_path / "units.csv").write_text("\n".join(["name,wkt", *rows]), encoding="cp1251")
    load_region(str(tmp_path / "units.csv"))
    assert "units.csv is not valid UTF-8" in caplog.text


def test_tag_names_unread_sheet_and_saves_exact_text_as_xlsx(run_command):
    workbook = Workbook()
    for sheet in (workbook.active, workbook.create_sheet("Archive")):
        sheet.append(["text"])
        sheet.append(["@anna is in Athens"])
    workbook.save("in.xlsx")
    assert "Archive" in run_command("tag", "in.xlsx", "--out", "out.xlsx").stderr
    assert load_workbook("out.xlsx").active["A2"].value == "@anna is in Athens"


def test_tag_reports_ignored_hint(run_command):
    Path("in.csv").write_text("text,source\nFloods in Athens,Reuters\n")
    result = run_command("tag", "in.csv", "--hint-column", "source", "--json")
    assert json.loads(result.stdout)[0]["problem"] is None
    assert "Reuters" in result.stderr
