import json
from pathlib import Path

import pandas as pd
import pytest

FLAT_ATLAS_PATH = Path(__file__).parents[1] / "names" / "format-2.atlas"


@pytest.mark.parametrize(
    "arguments", [["locate", "Grimsby"], ["generate", "--x", 500, "--y", 700], ["borders"]]
)
def test_flat_atlas_output_uses_map_units(run_command, tmp_path, arguments):
    row = json.loads(run_command(*arguments, "--region", FLAT_ATLAS_PATH, "--json").stdout)[0]
    assert not row.keys() & {"lat", "lon", "area_80_km2"}
    assert row.get("x", 500) > 200
    run_command(*arguments, "--region", FLAT_ATLAS_PATH, "--out", "map.geojson")
    geometry = json.loads((tmp_path / "map.geojson").read_bytes())["features"][0]["geometry"]
    assert pd.Series([geometry["coordinates"]]).explode().explode().explode().explode().max() > 200


def test_point_outside_flat_map_is_reported_in_map_units(run_command):
    assert (
        "x 9000, y 1 is outside"
        in run_command("generate", "--x", 9000, "--y", 1, "--region", FLAT_ATLAS_PATH).stderr
    )
    assert (
        "--x and --y"
        in run_command("generate", "--lat", 0, "--lon", 0, "--region", FLAT_ATLAS_PATH).stderr
    )


def test_locate_reads_names_from_workbook(run_command, tmp_path):
    pd.DataFrame({"id": [1, 2], "Name": ["NA", "Grimsby"]}).to_excel(tmp_path / "list.xlsx")
    rows = json.loads(
        run_command("locate", "list.xlsx", "--region", FLAT_ATLAS_PATH, "--json").stdout
    )
    assert [row["name"] for row in rows] == ["NA", "Grimsby"]
