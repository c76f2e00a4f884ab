"""The Patterns page in a browser."""

import re

from playwright.sync_api import expect

from tests.browser.helpers import (
    assert_no_horizontal_overflow,
    count_colors,
    download_file,
    submit_text,
    upload_file,
    wait_for_map_render,
)
from tests.patterns.synthetic_data import generate_villages
from toponymy.paths import STATIC_DIRECTORY
from toponymy.patterns.counted import CountedNames
from toponymy.patterns.matches import find


def draw_lasso(page, west, north, east, south):
    """Drag the lasso around a box, given in fractions of the map's width and height."""
    page.get_by_role("button", name="Outline an area").click()
    canvas = page.locator(".map canvas")
    canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    box = canvas.bounding_box()
    for i, (x, y) in enumerate([(west, north), (east, north), (east, south), (west, south)] * 2):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if i == 3:
            page.mouse.down()
    page.mouse.up()


def submit_query(page, query):
    submit_text(page.get_by_role("textbox", name="Beginnings and endings"), query)


def test_query_lasso_share_view_and_area_selection(open_page, atlas):
    page = open_page("Patterns")
    map_locator = wait_for_map_render(page, "Names in Switzerland")
    expect(map_locator).to_have_attribute("data-dots", re.compile(r"\d{3,}"))
    assert count_colors(map_locator) >= 3

    submit_query(page, "-ikon + -kon")
    match_count = str(find(CountedNames.of(atlas), "-kon").counts.sum())
    expect(map_locator).to_have_attribute("data-dots", match_count)
    expect(page.get_by_role("cell", name=match_count, exact=True)).to_be_visible()

    lasso_button = page.locator(".map button[aria-pressed]")  # its label changes while pressed
    lasso_button.focus()
    page.keyboard.press("Enter")
    expect(lasso_button).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Escape")
    expect(lasso_button).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("Tab")
    expect(lasso_button).not_to_be_focused()

    draw_lasso(page, 0.52, 0.12, 0.68, 0.32)
    expect(page.get_by_role("cell", name="-ikon", exact=True)).to_be_visible()
    expect(page).to_have_url(re.compile("outline="))
    page.get_by_text("Share", exact=True).click()
    assert count_colors(wait_for_map_render(page, "Share of names")) >= 5
    assert b"share -ikon + -kon" in download_file(page, "CSV")

    page.get_by_role("combobox", name="Pick areas").fill("Ticino")  # the lasso's alternative
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("area=Ticino"))
    expect(page.get_by_role("cell", name="-ikon", exact=True)).to_have_count(0)


def test_uploaded_names_are_escaped_and_absent_from_url_and_static_files(open_page):
    static_files = set(STATIC_DIRECTORY.rglob("*"))
    table = generate_villages(west=30, south=10, height=1.5)
    table["name"] = "<img src=x onerror=alert(1)>" + table["name"]
    page = open_page("Patterns", names="Your file", theme="dark", width=390)
    upload_file(page, "**secret**.csv", table.to_csv(index=False).encode())
    map_locator = wait_for_map_render(page, "**secret**")
    submit_query(page, "-ikon, -ville")
    expect(map_locator).to_have_attribute("data-dots", "600")
    assert count_colors(map_locator) >= 3
    expect(map_locator.locator(".credit")).to_contain_text("**secret**.csv")
    expect(map_locator.locator(".town").first).to_contain_text("<img src=x")
    map_locator.locator("canvas").press("Enter")
    expect(map_locator.locator(".tip")).to_contain_text("<img src=x")
    assert_no_horizontal_overflow(page)

    draw_lasso(page, 0.05, 0.15, 0.45, 0.95)
    expect(page.get_by_role("table").filter(has_text="Corrected p").first).to_contain_text("-ville")
    assert not re.search("secret|ikon|outline", page.url)
    assert set(STATIC_DIRECTORY.rglob("*")) == static_files
