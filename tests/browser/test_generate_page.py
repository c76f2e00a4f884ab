"""The Generate page in a browser."""

import re

from playwright.sync_api import expect

from tests.browser.helpers import (
    UNSAFE_MARKUP,
    click_map,
    get_generated_name_links,
    select_region,
    submit_text,
    wait_for_map_render,
    wait_for_script_run,
)


def test_names_from_url_parameters_match_the_python_api(open_page, atlas):
    page = open_page("Generate", place=["lugano", UNSAFE_MARKUP], prefix="Phil", n=4, seed=7)
    names = atlas.generate(place="Lugano", prefix="Phil", n=4, seed=7, typical=True)
    expect(get_generated_name_links(page)).to_have_text(names)
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text(UNSAFE_MARKUP)
    assert alert.locator("img, strong").count() == 0

    page.get_by_label("Ends with").fill("ingen" * 4)
    page.keyboard.press("Enter")
    expect(alert.filter(has_text="leaves no room")).to_be_visible()
    wait_for_map_render(page, "Invented")


def test_mouse_and_keyboard_select_places_on_the_map(open_page):
    page = open_page("Generate", place="Bern (canton)", n=2)
    map_locator = wait_for_map_render(page, "Invented")
    click_map(map_locator, 0.7, 0.3)
    expect(get_generated_name_links(page)).to_have_count(4)
    expect(map_locator.locator(".pin")).to_have_count(2)
    click_map(map_locator, 0.97, 0.03)
    expect(page.get_by_text("is outside Switzerland.")).to_be_visible()

    page.get_by_role("button", name="More").focus()
    page.keyboard.press("Tab")
    expect(map_locator.locator("canvas")).to_be_focused()
    expect(map_locator.locator(".sight")).to_be_visible()
    expected_zoom = float(map_locator.get_attribute("data-zoom")) + 1
    for key in ["+", *["ArrowRight"] * 2, *["ArrowDown"] * 3, "Enter"]:
        page.keyboard.press(key)
    expect(map_locator).to_have_attribute("data-zoom", f"{expected_zoom:.2f}")
    expect(map_locator.locator(".tip")).to_contain_text(re.compile("Ticino|Graubünden"))
    expect(get_generated_name_links(page)).to_have_count(6)

    select_region(page, "Austria")  # the new region's examples replace the selection
    expect(page.get_by_text("Examples, until you pick a place.")).to_be_visible()
    expect(page).not_to_have_url(re.compile("place="))


def test_enter_selects_the_typed_name_instead_of_a_label_that_contains_it(open_page):
    page = open_page("Generate", region="world", n=1)
    wait_for_map_render(page, "Invented")
    for text, label in {
        "Rome": "Rome",
        "Brittany": "Brittany (area)",
        "India": "India (country)",
        "Wales": "Wales",
    }.items():
        submit_text(page.get_by_role("combobox", name="Places"), text)
        expect(page.get_by_role("heading", name=label, exact=True)).to_be_visible()
        expect(page.get_by_role("combobox", name="Places")).to_have_value("")
        wait_for_script_run(page)
    expect(get_generated_name_links(page)).to_have_count(4)
