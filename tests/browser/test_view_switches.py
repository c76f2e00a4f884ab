"""A view looks the same after a switch as after a page load."""

import io
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from tests.browser.helpers import wait_for_map_render, wait_for_script_run

BORDERS_TITLES = {
    "Lines": "Where names change",
    "Neighbours": "differ from the neighbours",
    "From a place": "Names like those of",
    "Regions": "naming regions",
}
PATTERNS_TITLES = {"Dots": "Names in Switzerland", "Share": "Share of names"}


def capture_pixels(locator):
    locator.page.mouse.move(0, 0)
    return imread(io.BytesIO(locator.screenshot(animations="disabled")))


def count_differences(actual, expected):
    assert actual.shape == expected.shape
    return int((np.abs(actual - expected) > 2 / 255).any(axis=-1).sum())


@pytest.mark.parametrize(
    ("path", "titles", "sequence"),
    [
        ("Borders", BORDERS_TITLES, ["Regions", "Lines", "Regions", "Neighbours", "From a place"]),
        ("Patterns", PATTERNS_TITLES, ["Share", "Dots", "Share"]),
    ],
)
def test_switched_map_equals_loaded_map(open_page, path, titles, sequence):
    page = open_page(path, view=sequence[0])
    expected = {sequence[0]: capture_pixels(wait_for_map_render(page, titles[sequence[0]]))}
    switches = []
    for previous, view in pairwise(sequence):
        page.get_by_role("radio", name=view, exact=True).click()
        pixels = capture_pixels(wait_for_map_render(page, titles[view]))
        switches.append((previous, view, page.url, pixels))
    for previous, view, url, pixels in switches:
        if view not in expected:
            page.goto(url)
            expected[view] = capture_pixels(wait_for_map_render(page, titles[view]))
        assert count_differences(pixels, expected[view]) == 0, f"{previous} to {view}"


def test_derivations_views_equal_the_loaded_page_after_a_round_trip(open_page):
    page = open_page("Derivations")
    explorer = page.locator(".explorer[data-painted]")
    expect(explorer.locator("path.mark").first).to_be_attached()
    wait_for_script_run(page)
    page.wait_for_load_state("networkidle")
    expected = capture_pixels(explorer)

    explorer.get_by_role("button", name="Table").click()
    explorer.get_by_role("button", name="Graph", exact=True).click()
    assert count_differences(capture_pixels(explorer), expected) == 0

    page.get_by_role("tab", name="Your file").click()
    expect(explorer).to_have_count(0)
    page.get_by_role("tab", name="United States").click()
    expect(explorer.locator("path.mark").first).to_be_attached()
    wait_for_script_run(page)
    assert count_differences(capture_pixels(explorer), expected) == 0


def test_tag_text_map_equals_the_loaded_map_after_a_tab_round_trip(open_page):
    page = open_page("Tag_text")
    frame = page.get_by_test_id("stIFrame")
    country = frame.content_frame.locator("path.country").first
    expect(country).to_be_attached()
    wait_for_script_run(page)
    expected = capture_pixels(frame)

    page.get_by_role("tab", name="Many texts").click()
    expect(frame).to_have_count(0)
    page.get_by_role("tab", name="One text").click()
    expect(country).to_be_attached()
    wait_for_script_run(page)
    assert count_differences(capture_pixels(frame), expected) == 0


def test_switched_models_tab_equals_loaded_tab(open_page):
    def capture_stems_tab():
        panel = page.get_by_role("tabpanel", name="Stems")
        expect(panel.locator("svg.marks")).to_have_count(2)
        wait_for_script_run(page)
        return capture_pixels(panel)

    page = open_page("Models")
    page.get_by_role("tab", name="Stems").click()
    switched = capture_stems_tab()
    page.reload()
    assert count_differences(switched, capture_stems_tab()) == 0
