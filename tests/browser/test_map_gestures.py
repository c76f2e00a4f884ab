"""Touch and wheel input on maps, and figure export after a viewport change."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import download_file, wait_for_map_render, wait_for_script_run

PHONE_OPTIONS = {"width": 390, "has_touch": True}


def swipe_up(locator, finger_count):
    """Drag upward from the center of `locator`, and return the page's scroll distance in px."""
    page = locator.page
    locator.scroll_into_view_if_needed()
    main = page.get_by_test_id("stMain")
    main.evaluate("main => (main.scrollTop -= 100)")  # leaves room to scroll
    initial_offset, box = main.evaluate("main => main.scrollTop"), locator.bounding_box()
    x, y = box["x"] + box["width"] / 2, min(box["y"] + box["height"] / 2, 880)
    session = page.context.new_cdp_session(page)
    for step in range(9):
        points = [{"id": i, "x": x + 60 * i, "y": y - 8 * step} for i in range(finger_count)]
        event_type = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    page.wait_for_timeout(200)  # a pause before release prevents inertial scrolling
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return main.evaluate("main => main.scrollTop") - initial_offset


def read_scale_km(svg):
    return float(re.search(rb">([\d.]+) km<", svg)[1])


def assert_one_finger_scrolls_and_two_pan(surface, marker):
    def get_marker_offset():
        return marker.bounding_box()["y"] - surface.bounding_box()["y"]

    initial_offset = get_marker_offset()
    assert swipe_up(surface, finger_count=1) > 30
    assert get_marker_offset() == pytest.approx(initial_offset, abs=1)
    assert swipe_up(surface, finger_count=2) == 0
    assert get_marker_offset() < initial_offset - 30


def test_compared_maps_fit_a_phone_and_do_not_block_scrolling(open_page):
    page = open_page(name="Zwinglikon", compare="Milano", **PHONE_OPTIONS)
    first_map, second_map = (
        wait_for_map_render(page, "Zwinglikon"),
        wait_for_map_render(page, "Milano"),
    )
    first_box, second_box = first_map.bounding_box(), second_map.bounding_box()
    assert second_box["y"] + second_box["height"] - first_box["y"] < 900
    town_label = first_map.locator(".town", has_text="Genève")
    assert_one_finger_scrolls_and_two_pan(first_map.locator("canvas"), town_label)


def test_phone_scrolls_over_a_leaflet_map(open_page):
    page = open_page("Derivations", **PHONE_OPTIONS)
    marker = page.locator("path.mark").first
    expect(marker).to_be_attached()
    wait_for_script_run(page)
    assert_one_finger_scrolls_and_two_pan(page.locator(".leaflet"), marker)


def test_tap_on_regions_shows_the_tooltip_and_keeps_the_view(open_page):
    page = open_page("Borders", view="Neighbours", **PHONE_OPTIONS)
    wait_for_map_render(page, "differ from the neighbours")
    page.get_by_role("radio", name="Regions").tap()
    map_locator = wait_for_map_render(page, "naming regions")
    map_locator.locator("canvas").tap()
    page.wait_for_timeout(500)  # allows an unexpected rerun to start
    wait_for_script_run(page)
    expect(map_locator.locator(".tip")).to_be_visible()
    expect(map_locator.locator(".tip")).to_contain_text("Region ")
    expect(page).to_have_url(re.compile("view=Regions"))


def test_wheel_zooms_only_after_a_click_and_export_uses_the_viewport(open_page):
    page = open_page(region="world", name="Kawashiro")
    map_locator = wait_for_map_render(page, "Kawashiro")
    initial_zoom = map_locator.get_attribute("data-zoom")
    map_locator.locator("canvas").hover()
    page.mouse.wheel(0, 50)
    page.wait_for_function("document.querySelector('[data-testid=stMain]').scrollTop > 0")
    assert map_locator.get_attribute("data-zoom") == initial_zoom
    assert read_scale_km(download_file(page, "SVG")) == 500

    map_locator.locator("canvas").click()
    for _ in range(3):
        page.mouse.wheel(0, -300)
    expect(map_locator.locator(".labels")).not_to_contain_text("Seoul")
    page.wait_for_timeout(500)  # the viewport is sent after a debounce
    assert read_scale_km(download_file(page, "SVG")) <= 200
