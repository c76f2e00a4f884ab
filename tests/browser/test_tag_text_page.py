"""The Tag text page in a browser."""

import json
import re
import sys
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import (
    assert_no_horizontal_overflow,
    download_file,
    parse_csv_rows,
    upload_file,
    wait_for_script_run,
)
from tests.support.app_server import serve_app
from toponymy.paths import ROOT_DIRECTORY, STATIC_DIRECTORY

LONDON_TEXT = "London is a city in Ontario, Canada. Toronto is not far from London."
MARKUP = (
    "</script><img src=x onerror=alert(1)> **a** [b](c) `${alert(2)}` {{7*7}} {% raw %} :red[d]"
)


def tag_text(page, text):
    page.get_by_label("Text, in English").fill(text)
    page.get_by_role("button", name="Tag", exact=True).click()


def get_subject_header(page):
    return page.get_by_role("heading", name="About", level=2)


def wait_for_place_map(page):
    frame = page.frame_locator("iframe").last
    expect(frame.locator("path.country").first).to_be_attached()
    return frame


def open_tag_text_page(open_page, **options):
    page = open_page("Tag_text", **options)
    expect(get_subject_header(page)).to_have_text("About London › Ontario › Canada")
    wait_for_script_run(page)
    return page


@pytest.mark.parametrize(
    ("theme", "width", "water_rgb"),
    [("light", 1280, "181, 211, 231"), ("dark", 390, "39, 73, 106")],
)
def test_default_example_renders_without_overflow_and_filters_by_role(
    open_page, theme, width, water_rgb
):
    page = open_tag_text_page(open_page, theme=theme, width=width)
    london_highlight = page.locator("mark").first
    expect(london_highlight).to_have_attribute("data-role", "target")
    expect(london_highlight).to_have_attribute("title", re.compile(r"Target: .*%\nLondon › .*%"))
    frame = wait_for_place_map(page)
    expect(frame.locator(".pin.role-target")).to_have_text("TLondon")
    expect(frame.locator("path.outline.role-parent")).to_have_count(2)
    expect(frame.locator(".folium-map")).to_have_css("background-color", f"rgb({water_rgb})")
    expect(page.locator(".map-credit")).to_contain_text("GeoNames")
    assert_no_horizontal_overflow(page)

    page.get_by_role("button", name="Parent").click()
    expect(page.locator("mark.role-parent")).to_have_count(0)
    expect(frame.locator("path.outline.role-parent")).to_have_count(0)
    expect(frame.locator(".pin.role-target")).to_be_visible()


def test_corrections_survive_errors_and_reach_the_downloads(open_page):
    page = open_tag_text_page(open_page)
    tag_text(page, LONDON_TEXT)
    expect(page.locator("mark")).to_have_count(5)
    wait_for_script_run(page)
    page.get_by_label("Role of Toronto").select_option("crossing")
    expect(page.locator("mark.role-crossing")).to_have_text("Toronto")
    wait_for_script_run(page)
    place_select = page.get_by_label("Place of London").first
    place_select.select_option(
        place_select.locator("option", has_text="England").first.get_attribute("value")
    )
    expect(get_subject_header(page)).to_contain_text("England")

    page.get_by_role("button", name="Upload").click()
    upload_file(page, "**photo**.txt", b"\x89PNG\0\0\0")
    expect(page.get_by_role("alert")).to_contain_text("**photo**.txt is not a text file")
    page.keyboard.press("Escape")
    page.get_by_role("textbox", name="Hint").fill("zzzz qqqq")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The hint names no known place")).to_be_visible()
    page.get_by_role("textbox", name="Hint").fill("Ohio")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The hint names no known place")).to_be_hidden()
    page.get_by_role("tab", name="Many texts").click()
    expect(page.get_by_text("Column of texts")).to_be_visible()
    page.get_by_role("tab", name="One text").click()
    expect(page.get_by_label("Text, in English")).to_have_value(LONDON_TEXT)

    rows = parse_csv_rows(download_file(page, "CSV"))
    assert [row["country"] for row in rows if row["mention"] == "London"] == ["GB", "GB"]
    assert rows[3]["role"] == "crossing"
    assert len(json.loads(download_file(page, "GeoJSON"))["features"]) == 5
    assert json.loads(download_file(page, re.compile(r"(?<!Geo)JSON")))["text"] == LONDON_TEXT
    assert "London" not in page.url

    tag_text(page, "Nothing beats a quiet weekend at home.")
    expect(page.get_by_text("No place names were found. The model reads English")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("mark.role-crossing")).to_have_text("Toronto")


def test_corrections_made_while_disconnected_reach_the_download(open_page):
    page, sockets, offline = open_page("Tag_text"), [], Event()

    def proxy_socket(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda message: offline.is_set() or server.send(message))
        sockets.append((socket, server))

    page.route_web_socket("**/_stcore/stream", proxy_socket)
    page.route(
        "**/_stcore/health", lambda route: route.abort() if offline.is_set() else route.continue_()
    )
    page.reload()
    tag_text(page, LONDON_TEXT)
    expect(page.locator("mark")).to_have_count(5)
    wait_for_script_run(page)

    # The first change is sent before the browser detects the disconnection, the second after.
    offline.set()
    page.get_by_label("Role of Canada").select_option("crossing")
    for socket in sockets[-1]:
        socket.close()
    app = page.get_by_test_id("stApp")
    expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    page.get_by_label("Role of Toronto").select_option("target")
    expect(page.get_by_text("saving…")).to_have_count(2)
    offline.clear()
    expect(get_subject_header(page)).to_contain_text("Toronto")
    expect(page.get_by_text("saving…")).to_have_count(0)
    rows = parse_csv_rows(download_file(page, "CSV"))
    assert [row["role"] for row in rows[2:4]] == ["crossing", "target"]

    # A change is lost without a disconnection, too.
    offline.set()
    former_subject = page.get_by_label("Role of London").first
    expect(former_subject).to_have_value("Other target")
    former_subject.select_option("target")
    page.wait_for_timeout(300)  # the proxy drops the message during this interval
    offline.clear()
    expect(get_subject_header(page)).to_contain_text("London")


def test_places_across_the_antimeridian_are_mapped_together(open_page):
    page = open_tag_text_page(open_page)
    tag_text(page, "The ferry sails from Suva, Fiji, to Apia, Samoa, on Mondays.")
    pins = [
        wait_for_place_map(page).locator(".pin", has_text=name).first for name in ("Suva", "Apia")
    ]
    suva_x, apia_x = (pin.bounding_box()["x"] for pin in pins)
    assert suva_x < apia_x
    tag_text(page, "Les bateaux qui partent le matin de Suva vont tous vers une autre île.")
    expect(page.get_by_text("This does not look like English")).to_be_visible()


def test_markup_in_the_text_is_escaped(open_page):
    page = open_tag_text_page(open_page)
    text = f"Quellmarrow is a village in Ohio.\n\n    🎉 {MARKUP}\n  \n&amp; the end"
    tag_text(page, text)
    expect(get_subject_header(page)).to_contain_text("Quellmarrow › Ohio")
    expect(page.locator(".tagged")).to_contain_text("the end")
    assert page.locator(".tagged").text_content() == text
    expect(page.locator(".corrections")).to_contain_text("</script><img src=x")
    expect(wait_for_place_map(page).locator("path.radius.role-target")).to_be_attached()


def test_map_escapes_place_names_and_sends_only_the_origin_as_referrer(open_page, tmp_path):
    # The tagger never tags this string, so the map is rendered alone, under a base URL path.
    (tmp_path / "static").symlink_to(STATIC_DIRECTORY)
    (tmp_path / "map.py").write_text(
        f"import sys; sys.path.insert(0, {str(ROOT_DIRECTORY)!r})\n"
        "from toponymy.ui.tagging.place_map import Place, PlaceMarker, Role, render_place_map\n"
        f"place = Place({MARKUP!r}, 'place', 40, -83, radius_km=30)\n"
        "markers = [PlaceMarker(place, Role.TARGET)]\n"
        "render_place_map(markers, count_noun='mention', height=400, key='')"
    )
    options = ["--server.baseUrlPath=under/here", "--server.headless=true", "--server.port"]
    command = [sys.executable, "-m", "streamlit", "run", tmp_path / "map.py", *options]
    with serve_app(command, cwd=ROOT_DIRECTORY) as app_url:
        page = open_page("under/here/", app_url=app_url, name="private")
        frame = wait_for_place_map(page)
        frame.locator(".pin").hover()
        expect(frame.locator(".leaflet-tooltip")).to_contain_text(MARKUP)

        # A host's Referrer-Policy header, which the frame inherits, has the same effect.
        frame.locator("head").evaluate(
            "(head, html) => head.insertAdjacentHTML('beforeend', html)",
            '<meta name="referrer" content="same-origin">',
        )
        tile_routes = []
        page.route(
            "https://tile.openstreetmap.org/**",
            lambda route: (tile_routes.append(route), route.abort()),
        )
        frame.get_by_label("Streets").check()
        expect(frame.get_by_text("OpenStreetMap contributors")).to_be_visible()
        page.wait_for_function("() => frames[0].document.querySelector('.leaflet-tile').complete")
        assert {tile.request.headers.get("referer") for tile in tile_routes} == {f"{app_url}/"}
        page.close()


def test_long_file_is_paginated_and_oversized_file_is_rejected(open_page):
    page = open_tag_text_page(open_page)
    text = "Zürich is a city in Switzerland. " + "It rained all day, and all night too. " * 200
    page.get_by_role("button", name="Upload").click()
    upload_file(page, "long.txt", f"{text}Bern is far from it.".encode("utf-16"))
    expect(get_subject_header(page)).to_contain_text("Switzerland")
    upload_file(page, "longer.txt", b"a " * 500_001)
    expect(page.get_by_role("alert")).to_contain_text("the limit is 1,000,000")
    page.keyboard.press("Escape")

    wait_for_script_run(page)
    first_part = page.locator(".tagged").text_content()
    page.get_by_test_id("stNumberInputStepUp").click()
    expect(page.locator("mark")).to_have_text(["Bern"])
    assert first_part + page.locator(".tagged").text_content() == f"{text}Bern is far from it."
