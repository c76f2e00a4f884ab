"""End-to-end upload workflows, on synthetic files that contain markup."""

import io
import re
from itertools import cycle

import pyogrio
import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.browser.helpers import download_file, parse_csv_rows, upload_file, wait_for_script_run

MARKUP = "<img src=x onerror=alert(1)> **a** [b](x)"
FILE_STEM = "<img src=x> **a** `b`"
LON_LAT_BY_TEXT = {
    "Toledo is a city in Ohio.": (-83.56, 41.66),
    "Toledo is a city in Spain.": (-4.02, 39.86),
    "Floods closed the schools of Leeds, England.": (-1.55, 53.80),
}
GNIS_TEMPLATE = """FEATURE_ID|FEATURE_NAME|FEATURE_CLASS|STATE_ALPHA|COUNTY_NAME|PRIM_LAT_DEC|\
PRIM_LONG_DEC|SOURCE_LAT_DEC|SOURCE_LONG_DEC
{markup}|Quillomack River|Stream|VA|Ashby|37.10|-80.50|37.20|-80.30
2|Quillomack River Dam|Dam|VA|Ashby|37.101|-80.499||
3|Quillomack River Reservoir|Reservoir|VA|Ashby|37.102|-80.497||
4|Tarrowby Creek|Stream|VA|Ashby|37.25|-80.45|37.30|-80.40
5|North Fork Tarrowby Creek|Stream|VA|Ashby|37.27|-80.43|37.31|-80.45
6|Wexcombe|Populated Place|VA|Ashby|37.15|-80.55||
7|Wexcombe High School|School|VA|Ashby|37.151|-80.551||
8|Wexcombe Post Office|Post Office|VA|Ashby|37.152|-80.552||
9|Wexcombe Cemetery|Cemetery|VA|Ashby|37.153|-80.549||
10|Lone Pine Hill|{markup}|VA|Ashby|37.05|-80.35||
"""


def create_news_workbook():
    """Return .xlsx bytes of 500 texts. The last two have no place and an unknown place."""
    workbook, stream = Workbook(), io.BytesIO()
    workbook.active.append(["ID", MARKUP, "Story", "Paper"])
    for number, story in zip(range(1, 499), cycle(LON_LAT_BY_TEXT), strict=False):
        workbook.active.append([f"{number:04}", MARKUP, story, ""])
    workbook.active.append(["0499", "", "It rained.", MARKUP])
    workbook.active.append(["0500", "", "Quellmarrow is a village.", ""])
    workbook.save(stream)
    return stream.getvalue()


def assert_markup_is_escaped(page):
    for frame in page.frames:
        assert not frame.locator("img[src=x], a[href=x]").count()
        assert not frame.locator("strong").get_by_text("a", exact=True).count()


def test_tag_review_and_export_a_500_row_spreadsheet(open_page, tmp_path):
    page = open_page("Tag_text")
    page.get_by_role("tab", name="Many texts").click()
    expect(page.get_by_text("The first rows of the example")).to_be_visible()
    upload_file(page, f"{FILE_STEM}.xlsx", create_news_workbook())
    expect(page.get_by_role("combobox", name="Column of texts")).to_have_value("Story")
    expect(page.locator("canvas th").nth(1)).to_have_text(MARKUP)
    page.get_by_role("combobox", name="Column of hints").click()
    page.get_by_role("option", name="Paper").click()
    page.get_by_role("button", name=f"Tag 500 rows of {FILE_STEM}.xlsx").click()
    expect(page.get_by_text(re.compile(r"Tagged \d+ of 500; .* left"))).to_be_visible()

    # Another session is served while the job runs, and does not see its results.
    other_page = open_page("Tag_text")
    expect(other_page.get_by_role("heading", name="About London")).to_be_visible()
    other_page.close()

    expect(page.get_by_role("heading", name="500 texts: 498 located")).to_be_visible(
        timeout=240_000
    )
    expect(page.get_by_text("Row 500 of")).to_be_visible()  # lowest confidence first
    wait_for_script_run(page)
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator(".tagged")).not_to_contain_text("Quellmarrow")
    wait_for_script_run(page)
    page.get_by_role("button", name="Previous").press("Enter")
    expect(page.locator(".tagged")).to_have_text("Quellmarrow is a village.")
    wait_for_script_run(page)
    page.get_by_label("Role of Quellmarrow").select_option("child")
    expect(page.locator("mark.role-child")).to_be_visible()
    page.get_by_label("Sheet").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text(f"has no sheet “{MARKUP}”")
    assert_markup_is_escaped(page)
    upload_file(page, f"{FILE_STEM}.xlsx", b"PK\x03\x04 and no more")
    expect(page.get_by_role("alert").first).to_contain_text(f"{FILE_STEM}.xlsx is damaged")
    assert_markup_is_escaped(page)

    for label, file_name in [("GeoPackage", "news.gpkg"), ("GeoJSON", "news.geojson")]:
        (tmp_path / file_name).write_bytes(download_file(page, label))
        texts = pyogrio.read_dataframe(tmp_path / file_name, layer=0)
        assert texts.crs.to_epsg() == 4326
        assert texts["ID"].tolist() == [f"{number:04}" for number in range(1, 501)]
        assert set(texts[MARKUP][:498]) == {MARKUP}
        for story, point in zip(texts["Story"][:498], texts.geometry, strict=False):
            assert (point.x, point.y) == pytest.approx(LON_LAT_BY_TEXT[story], abs=0.1)
        assert texts.geometry[498:].isna().all()
    mentions = pyogrio.read_dataframe(tmp_path / "news.gpkg", layer="mentions")
    assert mentions.loc[mentions["ID"] == "0500", "role"].tolist() == ["child"]
    assert [row["place"] for row in parse_csv_rows(download_file(page, "CSV of texts"))[2:4]] == [
        "Leeds", "Toledo",
    ]  # fmt: skip


def test_filter_navigate_and_export_links_of_a_gnis_file(open_page):
    page = open_page("Derivations")
    page.get_by_role("tab", name="Your file").click()
    upload_file(page, f"{FILE_STEM}.txt", GNIS_TEMPLATE.format(markup=MARKUP).encode())
    expect(page.locator(".explorer[data-painted='Wexcombe']")).to_be_visible()
    expect(page.get_by_text(f"{FILE_STEM}.txt: 10 features")).to_be_visible()

    page.get_by_role("combobox", name="Named after").click()
    page.get_by_role("option", name="River").click()
    explorer = page.locator(".explorer[data-painted='Quillomack River']")
    expect(explorer.locator("path.shape.sketch")).to_be_attached()  # the file has only endpoints
    page.get_by_test_id("stDataFrame").scroll_into_view_if_needed()
    expect(page.locator("canvas tbody")).to_contain_text("North Fork Tarrowby Creek")

    # The graph and the table are one tab stop each; map markers are not tab stops.
    wait_for_script_run(page)
    explanation = page.locator(".st-key-why")
    explorer.get_by_role("button", name="Table").focus()
    for key in ("Tab", "Home", "Enter"):
        page.keyboard.press(key)
    expect(explanation).to_contain_text("Nothing in the data seems to have given Quillomack River")
    page.keyboard.press("Tab")
    expect(explorer.get_by_role("button", name="Zoom in on the graph")).to_be_focused()
    explorer.get_by_role("button", name="Table").press("Enter")
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(explanation).to_contain_text("is inferred to be named after Quillomack River")
    expect(explanation.get_by_test_id("stVegaLiteChart")).to_contain_text("Distance")
    for _ in range(2):
        page.keyboard.press("Tab")
    expect(explorer.get_by_role("button", name="Zoom in", exact=True)).to_be_focused()

    page.get_by_text("All families", exact=True).click()
    expect(page.get_by_text("3 links, as filtered")).to_be_visible()
    assert {
        (row["source_id"], row["derived_name"])
        for row in parse_csv_rows(download_file(page, "CSV"))
    } == {
        (MARKUP, "Quillomack River Dam"),
        (MARKUP, "Quillomack River Reservoir"),
        ("4", "North Fork Tarrowby Creek"),
    }

    page.get_by_role("tab", name="United States").click()
    expect(page.get_by_role("combobox", name="State")).to_be_visible()
    page.get_by_role("tab", name="Your file").click()
    expect(page.get_by_text(f"{FILE_STEM}.txt: 10 features")).to_be_visible()
    assert_markup_is_escaped(page)
    page.get_by_role("button", name=f"Remove {FILE_STEM}.txt").click()
    expect(page.get_by_text("Bring named features")).to_be_visible()
