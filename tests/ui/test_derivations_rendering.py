"""Lazy imports and map geometry of the Derivations page."""

import subprocess
import sys

import shapely

from toponymy.paths import ROOT_DIRECTORY
from toponymy.ui.components import leaflet_geometry


def test_shipped_links_are_explained_without_importing_xgboost():
    code = (
        "import sys; from streamlit.testing.v1 import AppTest;"
        "app = AppTest.from_file(sys.argv[1], default_timeout=120);"
        "app.switch_page('pages/Derivations.py').run();"
        "print(len(app.exception), len(app.get('vega_lite_chart')), 'xgboost' in sys.modules)"
    )
    arguments = [sys.executable, "-c", code, ROOT_DIRECTORY / "app.py"]
    output = subprocess.run(arguments, capture_output=True, check=True).stdout
    assert output.split() == [b"0", b"1", b"False"]


def test_parts_across_antimeridian_are_shifted_to_be_adjacent():
    islands = shapely.multipolygons([shapely.box([178, -179], 51, [179, -178], 52)])
    shifted = leaflet_geometry.shift_to_longitude(islands, -179)
    assert list(shapely.total_bounds(shifted)) == [-182, 51, -178, 52]
