"""End-to-end atlas workflows that start at the app's root URL."""

import io
import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.helpers import (
    download_file,
    get_generated_name_links,
    select_region,
    submit_text,
    wait_for_map_render,
)


def test_generate_shortlist_and_export_names_for_cornwall(open_page):
    page = open_page()
    page.get_by_role("link", name="Generate").click()
    submit_text(page.get_by_role("combobox", name="Places"), "Cornwall")
    expect(page.get_by_role("heading", name="Cornwall (area)")).to_be_visible()
    expect(page.get_by_role("listbox")).to_have_count(0)
    wait_for_map_render(page, "the world")
    select_region(page, "Britain and Ireland")  # the selection is kept
    wait_for_map_render(page, "Britain and Ireland")
    expect(page.get_by_role("heading", name="Cornwall (area)")).to_be_visible()
    expect(get_generated_name_links(page)).to_have_count(12)
    initial_names = [name.strip() for name in get_generated_name_links(page).all_inner_texts()]

    page.get_by_role("button", name=f"Keep {initial_names[0]}").first.press("Enter")
    expect(page).to_have_url(re.compile("keep="))
    page.get_by_role("button", name="Reroll the rest").click()
    expect(page).to_have_url(re.compile("seed=2"))
    expect(get_generated_name_links(page)).not_to_have_text([*initial_names, initial_names[0]])

    page.reload()  # the URL stores all inputs
    wait_for_map_render(page, "Britain and Ireland")
    names = pd.read_csv(io.BytesIO(download_file(page, "CSV")))["name"].tolist()
    assert len(set(names)) == 12
    assert names[0] == initial_names[0]
    assert sum(bool(re.search(r"\b(Tre|Pol|Pen)", name)) for name in {*initial_names, *names}) >= 6
    assert initial_names[0].encode() in download_file(page, "Shortlist")
    page.get_by_role("button", name="Copy the list").click()
    expect(page.get_by_test_id("stCode")).to_have_text("\n".join(names))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy to clipboard").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "\n".join(names)
    page.keyboard.press("Escape")
    get_generated_name_links(page).last.click()
    wait_for_map_render(page, initial_names[0])


def test_map_slavic_suffixes_in_germany_and_export_a_figure(open_page):
    page = open_page()
    page.get_by_role("link", name="Patterns").click()
    wait_for_map_render(page, "Names in the world")
    select_region(page, "Germany")
    wait_for_map_render(page, "Names in Germany")
    submit_text(page.get_by_role("textbox", name="Beginnings and endings"), "-itz, -ow")
    expect(wait_for_map_render(page, "-itz, -ow").locator(".credit")).to_contain_text(
        "Names: GeoNames"
    )
    expect(page.get_by_role("cell", name="Brandenburg")).to_be_visible()

    counts = pd.read_csv(io.BytesIO(download_file(page, "CSV"))).groupby("province")
    itz_fractions = counts["names -itz"].sum() / counts["all_names"].sum()
    assert itz_fractions["Sachsen"] > 0.1 > 0.01 > itz_fractions["Hessen"]

    png_image = Image.open(io.BytesIO(download_file(page, "PNG")))
    width_mm, height_mm = (25.4 * pixels / png_image.info["dpi"][0] for pixels in png_image.size)
    assert png_image.info["dpi"][0] == pytest.approx(300, abs=0.1)
    assert width_mm == pytest.approx(180, abs=1)
    assert height_mm < 230
    svg_root = ElementTree.fromstring(download_file(page, "SVG"))
    svg_text = " ".join(text.text for text in svg_root.iterfind(".//{*}text"))
    assert all(part in svg_text for part in ("-itz (", "-ow (", " km", "CC BY", "equal-area"))
    assert svg_root.find(".//{*}image") is None
