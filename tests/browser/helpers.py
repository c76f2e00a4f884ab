"""Actions and waits that the browser tests have in common."""

import csv
import io
from pathlib import Path

import numpy as np
from matplotlib.image import imread
from playwright.sync_api import expect

UNSAFE_MARKUP = "<img src=x onerror=alert(1)> **b**"


def wait_for_script_run(page):
    """Wait for the script to finish; until then, stale elements remain in the DOM."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def wait_for_map_render(page, title):
    """Wait for a rendered map whose title contains `title`, and return its locator."""
    map_locator = page.locator(f".map[data-painted*='{title}']")
    expect(map_locator.first).to_be_attached()
    wait_for_script_run(page)
    expect(map_locator).to_be_visible()
    return map_locator


def count_colors(map_locator, selector="canvas"):
    """Count the colors that each cover over 0.1% of the pixels; a blank map has one."""
    pixels = imread(io.BytesIO(map_locator.locator(selector).screenshot()))[..., :3]
    _, counts = np.unique((pixels * 255).round() @ [1, 2**8, 2**16], return_counts=True)
    return int((counts > counts.sum() / 1000).sum())


def download_file(page, label):
    """Click the download button that contains `label`, and return the file's bytes."""
    wait_for_script_run(page)
    with page.expect_download() as download_event:
        page.get_by_test_id("stDownloadButton").filter(has_text=label).get_by_role("button").click()
    return Path(download_event.value.path()).read_bytes()


def upload_file(page, file_name, content):
    """Upload the bytes `content` through the only visible file uploader."""
    file = {"name": file_name, "mimeType": "text/plain", "buffer": content}
    # The previous tab's uploader can still be in the DOM, hidden.
    uploader = page.get_by_test_id("stFileUploader").filter(visible=True)
    expect(uploader).to_have_count(1)
    wait_for_script_run(page)
    uploader.locator("input[type=file]").set_input_files(file)


def click_map(map_locator, x_fraction, y_fraction):
    """Click at fractions of the map's width and height, measured from the top left."""
    canvas = map_locator.locator("canvas")
    box = canvas.bounding_box()
    canvas.click(position={"x": x_fraction * box["width"], "y": y_fraction * box["height"]})


def assert_no_horizontal_overflow(page):
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def parse_csv_rows(content):
    """Parse downloaded CSV bytes into one dictionary per row."""
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def submit_text(text_input, text):
    text_input.fill(text)
    text_input.press("Enter")


def select_region(page, title):
    submit_text(page.get_by_role("combobox", name="Region"), title)


def get_generated_name_links(page):
    """Return the locator of the name links on the Generate page."""
    return page.locator("[data-testid=stPageLink-NavLink][href*='name=']")
