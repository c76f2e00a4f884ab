"""The Locate page in a browser."""

import io
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.helpers import count_colors, download_file, wait_for_map_render

MARKUP = "<img src=x onerror=alert(1)> **b** [a](http://127.0.0.1:9) :red[x] $x$"


def test_typing_updates_the_map_and_keeps_the_zoom(open_page):
    page = open_page(region="switzerland")
    map_locator = wait_for_map_render(page, "Zwinglikon")
    expect(page.get_by_text(re.compile("Likeliest canton"))).to_contain_text(
        re.compile("canton: Zürich")
    )
    expect(map_locator.locator(".labels")).to_contain_text("Bern")
    expect(map_locator.locator(".legend")).to_contain_text("80% region")
    expect(map_locator.locator(".credit")).to_contain_text("swisstopo")
    expect(page.locator(".strip span")).to_have_text(list("zwinglikon"))

    map_locator.locator("canvas").hover()
    expect(map_locator.locator(".tip")).to_contain_text("%")

    initial_zoom = map_locator.get_attribute("data-zoom")
    page.get_by_label("Zoom in").click()
    expect(map_locator).not_to_have_attribute("data-zoom", initial_zoom)
    increased_zoom = map_locator.get_attribute("data-zoom")

    page.get_by_label("Place name").fill("Milano")  # the input is live, so Enter is not needed
    expect(wait_for_map_render(page, "Milano")).to_have_attribute("data-zoom", increased_zoom)
    expect(page.get_by_text(re.compile("Likeliest canton"))).to_contain_text(
        re.compile("canton: Ticino")
    )
    expect(page).to_have_url(re.compile("name=Milano"))


def test_name_change_transfers_under_50_kb(open_page):
    page = open_page(region="world", name="Zwinglikon")  # the atlas with the most units
    frame_sizes = []
    page.on(
        "websocket",
        lambda socket: socket.on("framereceived", lambda frame: frame_sizes.append(len(frame))),
    )
    page.reload()
    wait_for_map_render(page, "Zwinglikon")
    expect(page.get_by_text("Real names like it")).to_be_visible()
    frame_sizes.clear()
    page.get_by_label("Place name").fill("Marseille")
    wait_for_map_render(page, "Marseille")
    expect(page.locator(".strip span")).to_have_text(list("marseille"))
    page.wait_for_timeout(500)  # includes frames that arrive after the run
    assert 2_000 < sum(frame_sizes) < 50_000


def test_comparison_opens_side_by_side_from_url(open_page):
    page = open_page(name="Zwinglikon", compare="Zwingligen", uniform="true", theme="dark")
    first_map, second_map = (
        wait_for_map_render(page, "Zwinglikon"),
        wait_for_map_render(page, "Zwingligen"),
    )
    assert first_map.bounding_box()["x"] < second_map.bounding_box()["x"]
    assert min(count_colors(first_map), count_colors(second_map)) >= 6
    expect(page.get_by_label("Uniform prior").first).to_be_checked()


def test_downloads_and_generate_link_match_the_posterior(open_page, atlas):
    page = open_page(name="Milano")
    wait_for_map_render(page, "Milano")
    table = pd.read_csv(io.BytesIO(download_file(page, "CSV")))
    assert table["name"].tolist() == atlas.locate("Milano")["name"].tolist()
    assert len(json.loads(download_file(page, "GeoJSON"))["features"]) == len(table)
    assert download_file(page, "PNG").startswith(b"\x89PNG")
    assert b"Milano" in download_file(page, "SVG")

    top_unit_name = atlas.locate("Milano")["name"].iloc[0]
    page.get_by_role("link", name="Invent names for").click()
    expect(page.get_by_role("heading", name=top_unit_name)).to_be_visible()


def test_unusual_and_invalid_names_display_a_message(open_page):
    page = open_page(name="Минск")
    expect(page.get_by_text("Scored as “Minsk”")).to_be_visible()
    for name, message in [
        ("Xqzzt", "looks like no name in Switzerland"),
        ("", "The name is empty."),
        ("123 🎉", "The name has no letters"),
        ("a" * 201, "the limit is 200"),
    ]:
        page.get_by_label("Place name").fill(name)
        expect(page.get_by_role("alert").filter(has_text=message)).to_be_visible()


@pytest.mark.parametrize("path", ["", "Borders"])
def test_unknown_region_error_escapes_the_region_id(open_page, path):
    alert = open_page(path, region=MARKUP[-45:]).get_by_role("alert")
    expect(alert).to_contain_text("There is no region called")
    assert MARKUP[-45:] in alert.inner_text().replace("\N{WORD JOINER}", "")
    assert alert.locator("a, img, strong, .katex").count() == 0


def test_markup_in_a_name_is_escaped(open_page):
    page = open_page(name=MARKUP, compare="www.example.org")
    expect(page.locator(".map[data-painted]")).to_have_count(2)
    expect(page.get_by_text("Real names like it")).to_have_count(2)
    assert page.locator("img[src=x], a[href^='http']:not([href*='127.0.0.1'])").count() == 0
