"""Navigation between regions, and from Tag text to Locate."""

import re

from playwright.sync_api import expect

from tests.browser.helpers import (
    count_colors,
    download_file,
    parse_csv_rows,
    select_region,
    wait_for_map_render,
)


def test_region_switch_replaces_the_example_and_keeps_a_typed_name(open_page):
    page = open_page(region="switzerland")
    wait_for_map_render(page, "Zwinglikon")
    select_region(page, "Britain and Ireland")
    assert count_colors(wait_for_map_render(page, "Grimthwaite")) >= 6
    expect(page.get_by_text(re.compile("Likeliest country"))).to_contain_text(
        "country: United Kingdom"
    )
    expect(page.locator("body")).not_to_contain_text(re.compile("canton|municipality"))

    page.get_by_label("Place name").fill("Milano")
    expect(page).to_have_url(re.compile("name=Milano"))
    select_region(page, "Switzerland")
    expect(page.get_by_text(re.compile("Likeliest canton"))).to_contain_text("canton: Ticino")


def test_buttons_switch_between_the_world_and_a_regional_atlas(open_page):
    page = open_page()
    assert count_colors(wait_for_map_render(page, "Little Whinging")) >= 5
    page.get_by_role("button", name="Look closer: Britain and Ireland").click()
    expect(page).to_have_url(re.compile("region=britain-ireland"))
    expect(page.get_by_text(re.compile("Likeliest region"))).to_be_visible()
    expect(page.locator(".st-key-map-locate-world-0")).to_have_count(0)
    wait_for_map_render(page, "Little Whinging")  # the button keeps the example name

    page.get_by_label("Place name").fill("Kawashiro")
    wait_for_map_render(page, "Kawashiro")
    page.get_by_role("button", name="Ask the whole world").click()
    expect(page.get_by_text(re.compile("Likeliest country"))).to_contain_text("country: Japan")
    expect(page.locator(".st-key-map-locate-britain-ireland-0")).to_have_count(0)
    expect(wait_for_map_render(page, "Kawashiro").locator(".labels")).to_contain_text("Tokyo")


def test_country_view_is_selected_by_name_and_its_geometry_is_sent_once(open_page):
    page = open_page(region="FJ", name="Rampur")
    frames = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda data: frames.append(data))
    )
    page.reload()
    expect(wait_for_map_render(page, "Rampur").locator(".labels")).to_contain_text("Lautoka")

    select_region(page, "India")
    expect(page).to_have_url(re.compile("region=india"))
    expect(page.locator(".st-key-map-locate-fiji-0")).to_have_count(0)
    assert count_colors(wait_for_map_render(page, "Rampur")) >= 5
    assert any(b"vertexIndices\\" in frame for frame in frames)

    frames.clear()
    page.get_by_label("Place name").fill("Kottapalli")
    wait_for_map_render(page, "Kottapalli")
    assert not any(b"vertexIndices" in frame for frame in frames)
    assert sum(map(len, frames)) < 50_000
    assert {row["country"] for row in parse_csv_rows(download_file(page, "CSV"))} == {"IN"}


def test_subject_missing_from_the_gazetteer_is_located_within_its_parent(open_page):
    page = open_page("Tag_text")
    page.get_by_label("Text, in English").fill("Trewollack Downs is a hamlet in Cornwall, England.")
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_role("link", name="The gazetteer lacks Trewollack Downs").click()
    wait_for_map_render(page, "Trewollack Downs")
    expect(page.get_by_role("combobox", name="Within")).to_have_value("Cornwall")
    expect(page.get_by_text(re.compile("Likeliest region"))).to_contain_text(
        "South West England over 99%"
    )
