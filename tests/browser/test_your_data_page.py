"""The Your data page in a browser."""

from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.helpers import (
    UNSAFE_MARKUP,
    count_colors,
    download_file,
    select_region,
    upload_file,
    wait_for_map_render,
)
from toponymy.paths import STATIC_DIRECTORY

PLANAR_ATLAS_PATH = Path(__file__).parents[1] / "names" / "format-2.atlas"


def test_trained_atlas_works_on_every_page_and_is_private_to_its_session(open_page):
    rng, static_files = np.random.default_rng(0), set(STATIC_DIRECTORY.rglob("*"))
    places = pd.DataFrame(rng.uniform(0, 500, (260, 2)), columns=["x", "y"])
    places["name"] = ["".join(rng.choice(list("adeiklmnrst"), 5)) for _ in places.index]
    # Cells are named after their most populous place, so the markup reaches the cell names.
    places["population"] = np.arange(260, 0, -1)
    places.loc[:79, "name"] += f" {UNSAFE_MARKUP}"
    page = open_page("Your_data")
    upload_file(page, "realm.csv", places.to_csv().encode())
    assert count_colors(wait_for_map_render(page, "to learn from")) >= 3
    expect(page.get_by_text("too few to learn")).to_be_visible()
    page.get_by_label("Title").fill(UNSAFE_MARKUP)
    page.get_by_label("Epochs").fill("1")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("heading", name=UNSAFE_MARKUP)).to_be_visible(timeout=240_000)
    expect(page.get_by_role("columnheader", name="No skill")).to_be_visible()
    assert download_file(page, "Save the atlas").startswith(b"PK")

    page.get_by_role("link", name="Locate").last.click()
    assert count_colors(wait_for_map_render(page, "belongs")) >= 2
    for link, title, role in [
        ("Borders", "Where names change", "cell"),
        ("Patterns", "Names in", "cell"),
        ("Generate", "Invented names", "heading"),
    ]:
        page.get_by_role("link", name=link).click()
        expect(wait_for_map_render(page, title).locator(".labels")).to_contain_text(UNSAFE_MARKUP)
        expect(page.get_by_role(role, name=UNSAFE_MARKUP).last).to_be_visible()
        assert page.locator("img[src=x], strong:text-is('b')").count() == 0
    assert set(STATIC_DIRECTORY.rglob("*")) == static_files
    other_session_page = open_page(region="yours")
    expect(other_session_page.get_by_text("open its file again")).to_be_visible()


def test_opened_atlas_is_kept_after_an_invalid_upload_and_locates_a_list(open_page):
    page = open_page("Your_data")
    page.get_by_role("tab", name="Open a saved atlas").click()
    expect(page.get_by_text("Only you see it")).to_be_visible()
    upload_file(page, "realm.atlas", PLANAR_ATLAS_PATH.read_bytes())
    wait_for_map_render(page, "learned from")
    upload_file(page, "cut.atlas", PLANAR_ATLAS_PATH.read_bytes()[:9000])
    expect(page.get_by_text("cut.atlas is damaged")).to_be_visible()

    page.get_by_role("tab", name="Locate a list").click()
    select_region(page, "Yours")
    upload_file(page, "list.txt", b"Grimsby\n=Grimsov\n1291\n")
    expect(page.get_by_text("2 names located")).to_be_visible()
    lines = download_file(page, "CSV").decode().splitlines()
    assert ",x,y," in lines[0]
    assert lines[2].startswith("'=Grimsov")

    page.get_by_role("link", name="Locate").first.click()
    page.get_by_label("Place name").fill("Zwingby")
    wait_for_map_render(page, "Zwingby")
    select_region(page, "Switzerland")
    expect(page.get_by_role("heading", name="Where in Switzerland")).to_be_visible()
    expect(page.locator(".map .town", has_text="Zürich")).to_be_attached()
    assert count_colors(wait_for_map_render(page, "Zwingby")) >= 3


def test_region_across_the_antimeridian_renders_and_refits_on_resize(open_page):
    lat, lon = np.random.default_rng(0).uniform([-18, 179.5], [-16, 182], (300, 2)).T
    places = pd.DataFrame({"name": "Vanua", "lat": lat, "lon": (lon + 180) % 360 - 180})
    page = open_page("Your_data", theme="dark", width=390)
    upload_file(page, "isles.csv", places.to_csv().encode())
    map_locator = wait_for_map_render(page, "to learn from")
    expect(map_locator.locator(".town").first).to_be_attached()
    assert count_colors(map_locator) >= 3

    phone_zoom = map_locator.get_attribute("data-zoom")
    page.set_viewport_size({"width": 1280, "height": 900})
    expect(map_locator).not_to_have_attribute("data-zoom", phone_zoom)
    desktop_zoom = map_locator.get_attribute("data-zoom")
    assert float(desktop_zoom) > float(phone_zoom) + 0.25
    map_locator.locator("canvas").click()
    page.mouse.wheel(0, -300)
    expect(map_locator).not_to_have_attribute("data-zoom", desktop_zoom)
