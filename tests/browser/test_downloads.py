"""A download matches the page's inputs, during a rerun and after a server restart."""

import io
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
from playwright.sync_api import expect

from tests.browser.helpers import download_file, wait_for_map_render
from tests.support.app_server import APP_COMMAND, serve_app

CONNECTION_STATE_ATTRIBUTE = "data-test-connection-state"


def read_names(content):
    return pd.read_csv(io.BytesIO(content))["name"].tolist()


def test_download_during_a_rerun_has_the_new_inputs(open_page, atlas):
    page = open_page("Generate", place="Lugano", n=2)
    wait_for_map_render(page, "Invented")
    page.get_by_label("Starts with").fill("Phil")  # the click commits it, which starts a rerun
    with page.expect_download() as download_event:
        page.get_by_role("button", name="CSV").click()
    expected = atlas.generate(place="Lugano", prefix="Phil", n=2, seed=1, typical=True)
    assert read_names(Path(download_event.value.path()).read_bytes()) == expected


def test_download_after_a_server_restart(open_page, atlas):
    with serve_app() as url:
        page = open_page("Generate", app_url=url, place="Lugano", n=2)
        wait_for_map_render(page, "Invented")
    app = page.get_by_test_id("stApp")
    expect(app).not_to_have_attribute(CONNECTION_STATE_ATTRIBUTE, "CONNECTED")
    with subprocess.Popen(
        [*APP_COMMAND, str(urlsplit(url).port)], stdout=subprocess.DEVNULL
    ) as server:
        try:
            expect(app).to_have_attribute(CONNECTION_STATE_ATTRIBUTE, "CONNECTED")
            names = read_names(download_file(page, "CSV"))
        finally:
            server.kill()
    assert names == atlas.generate(place="Lugano", n=2, seed=1, typical=True)
