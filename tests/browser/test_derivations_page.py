"""The Derivations page in a browser."""

import json
import re
from itertools import combinations, product

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import (
    assert_no_horizontal_overflow,
    count_colors,
    download_file,
    parse_csv_rows,
    upload_file,
    wait_for_script_run,
)
from toponymy.derivation import classifier
from toponymy.paths import STATIC_DIRECTORY

MARKUP = "<img src=x onerror=alert(1)> **a** [b](c) :red[d]"


def wait_for_explorer_render(page, root_name=""):
    explorer = page.locator(
        f".explorer[data-painted*='{root_name}']" if root_name else "[data-painted]"
    )
    expect(explorer).to_be_visible()
    wait_for_script_run(page)
    return explorer


def get_link_count(page):
    return int(page.locator(".count").text_content().split()[0])


def open_with_upload(open_page, file_name, text, **params):
    page = open_page("Derivations", **params)
    page.get_by_role("tab", name="Your file").click()
    upload_file(page, file_name, text.encode())
    return page


def assert_no_overlap(labels):
    boxes = labels.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")
    assert boxes
    for first, second in combinations(boxes, 2):
        x_overlap = min(first["right"], second["right"]) - max(first["left"], second["left"])
        y_overlap = min(first["bottom"], second["bottom"]) - max(first["top"], second["top"])
        assert min(x_overlap, y_overlap) < 1


@pytest.mark.parametrize(
    ("theme", "width", "water_rgb"),
    [("light", 1280, "181, 211, 231"), ("dark", 390, "39, 73, 106")],
)
def test_default_family_renders_without_overlap_or_overflow(open_page, theme, width, water_rgb):
    page = open_page("Derivations", theme=theme, width=width)
    explorer = wait_for_explorer_render(page)
    assert get_link_count(page) >= 5
    assert explorer.locator(".node.lineage").count() >= 3
    assert_no_overlap(explorer.locator(".node"))
    assert_no_overlap(explorer.locator(".names span"))
    expect(explorer.locator(".leaflet")).to_have_css("background-color", f"rgb({water_rgb})")
    expect(explorer.locator("path.arc:not(.lineage)")).to_have_count(get_link_count(page))
    assert len(explorer.locator("path.provinces").get_attribute("d")) > 100
    assert count_colors(explorer, ".leaflet") >= 4

    expect(page.get_by_test_id("stVegaLiteChart")).to_contain_text("Distance")
    reviewed_scores, etymology_scores = (
        classifier.load_classifier_card()["scores"][score_name]
        for score_name in ("read_links", "etymologies")
    )
    caption = page.get_by_text("Links are inferred")
    expect(caption).to_contain_text(
        f"{reviewed_scores['precision'] * reviewed_scores['links']:.0f} were judged right"
    )
    expect(caption).to_contain_text(f"precision is {etymology_scores['precision']:.0%}")
    assert_no_horizontal_overflow(page)


def test_selection_syncs_across_views_and_downloads_apply_filters(open_page):
    page = open_page("Derivations", probability=0.3)
    explorer = wait_for_explorer_render(page)
    explanation = page.locator(".st-key-why")
    node = explorer.locator(".node:not(.chosen) .name").last
    name = node.locator("b").text_content()
    node.click()
    expect(explorer.locator(".names .chosen")).to_contain_text(name[:30])
    expect(explanation.locator("strong").first).to_have_text(name)
    expect(explanation).to_contain_text(re.compile("Shared stem.*Topology.*Distance.*Dates"))

    explorer.locator("path.mark:not(.chosen)").first.dispatch_event("click")
    selected_name = explorer.locator(".node.chosen b").text_content()
    expect(explorer.locator("tr.chosen b")).to_have_text(selected_name)
    expect(explanation.locator("strong").first).to_have_text(selected_name)
    explorer.get_by_role("button", name="Table").click()
    explorer.locator("tbody tr").first.click()
    expect(explanation).to_contain_text("Nothing in the data")

    initial_link_count = get_link_count(page)
    group = explorer.locator("tbody .name").last.get_attribute("class").split()[-1]
    page.get_by_role("button", name=group.capitalize()).click()
    expect(explorer.locator("tbody tr")).not_to_have_count(initial_link_count + 1)
    expect(page.get_by_text("as filtered")).to_have_text(
        re.compile(f"^{get_link_count(page)} link")
    )
    rows = parse_csv_rows(download_file(page, "CSV"))
    assert len(rows) == get_link_count(page) < initial_link_count
    assert len(json.loads(download_file(page, "GeoJSON"))["features"]) == 2 * len(rows) + 1
    assert download_file(page, "GraphML").count(b"<edge ") == len(rows)


def test_search_is_limited_to_the_selected_state(open_page):
    page = open_page("Derivations", state="Texas")
    wait_for_explorer_render(page)
    expect(page.get_by_role("combobox", name="State")).to_have_value("Texas")
    page.get_by_label("Search a name").fill("brazos riv")
    wait_for_explorer_render(page, "Brazos")
    page.get_by_label("Search a name").fill(MARKUP)
    expect(page.get_by_test_id("stAlert")).to_contain_text("No feature in Texas has “<img src=x")


def test_large_family_is_collapsed_and_names_are_escaped(open_page):
    categories = ["School", "Church", "Park", "Airport", "Hospital", "Cemetery"]
    rows = [f"Quillomack {MARKUP} School,school,40.001,-77", "Quillomack,town,40,-77"] + [
        f"Quillomack {category} {i + 1},{category},{40 + (i - 20) / 2000},{-77 + (j - 3) / 200}"
        for i, (j, category) in product(range(40), enumerate(categories))
    ]
    static_files = set(STATIC_DIRECTORY.rglob("*"))
    text = "\n".join(["id,name,category,lat,lon", *(f"{i},{row}" for i, row in enumerate(rows))])
    page = open_with_upload(open_page, "town.csv", text, probability=0.2)
    explorer = wait_for_explorer_render(page, "Quillomack")
    assert get_link_count(page) > 100
    assert explorer.locator(".bundle").count() >= 3
    explorer.get_by_role("button", name="Unfold all").click()
    expect(explorer.locator(".node")).to_have_count(get_link_count(page) + 1)
    assert_no_overlap(explorer.locator(".node, .bundle"))
    assert_no_overlap(explorer.locator(".names span"))

    page.get_by_label("Search a name").fill("onerror")
    expect(page.locator(".st-key-why")).to_contain_text("<img src=x onerror=alert(1)> **a** [b](c)")
    expect(explorer.locator(".node.chosen")).to_contain_text(MARKUP)
    explorer.locator("path.mark.facility").first.dispatch_event("mouseover")
    expect(explorer.locator(".leaflet-tooltip")).to_contain_text("Quillomack")
    expect(explorer.locator("img")).to_have_count(0)
    assert "onerror" not in page.url
    assert set(STATIC_DIRECTORY.rglob("*")) == static_files


def test_upload_error_is_fixed_by_setting_name_column_and_crs(open_page):
    text = (
        f"Ort {MARKUP},type,easting,northing\nQuillikon,town,2683000,1248000\n"
        "Quillikon Airport,airport,2684000,1248000\n,town,2685000,1248000\n"
    )
    page = open_with_upload(open_page, "swiss.csv", text, probability=0.2)
    expect(page.get_by_test_id("stAlert")).to_contain_text("no name column")
    expect(page.get_by_test_id("stAlert")).to_contain_text(MARKUP[:34])
    page.get_by_role("combobox", name="Name", exact=True).click()
    page.get_by_role("option", name=MARKUP).click()
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("projected coordinates")
    page.get_by_role("textbox", name="CRS").fill(MARKUP)
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text(MARKUP[:30])
    page.get_by_role("textbox", name="CRS").fill("EPSG:2056")
    page.get_by_role("button", name="Read again").click()
    expect(wait_for_explorer_render(page, "Quillikon").locator(".names")).to_contain_text(
        "Quillikon Airport"
    )
    expect(page.get_by_text("2 features, 1 row left out")).to_be_visible()
    page.get_by_role("button", name="Rows with problems").click()
    assert b"no name" in download_file(page, "Save the list")
