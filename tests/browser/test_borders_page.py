"""The Borders page in a browser."""

import re

from playwright.sync_api import expect

from tests.browser.helpers import (
    click_map,
    count_colors,
    download_file,
    select_region,
    wait_for_map_render,
)


def test_views_render_and_respond_to_a_click(open_page):
    page = open_page("Borders")
    wait_for_map_render(page, "Where names change")
    assert download_file(page, "CSV").startswith("\ufeffleft,right,hellinger".encode())
    page.get_by_text("Neighbours", exact=True).click()
    map_locator = wait_for_map_render(page, "differ from the neighbours")
    assert count_colors(map_locator) >= 6
    click_map(map_locator, 0.5, 0.4)
    wait_for_map_render(page, "Names like those of")
    expect(page).to_have_url(re.compile("from="))
    select_region(page, "The world")
    expect(page.locator(".st-key-map-borders-switzerland-0")).to_have_count(0)
    assert count_colors(wait_for_map_render(page, "Names like those of")) >= 3


def test_regions_view_opens_from_url(open_page, atlas):
    page = open_page("Borders", view="Regions", k=3)
    expect(wait_for_map_render(page, "3 naming regions").locator(".keys span")).to_have_count(3)
    for suffixes in atlas.describe_regions(3)["endings"]:
        expect(page.get_by_text(", ".join(suffixes))).to_be_visible()
