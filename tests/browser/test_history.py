"""Back and Forward restore a page's inputs after a page link."""

from playwright.sync_api import expect

from tests.browser.helpers import get_generated_name_links, submit_text, wait_for_map_render


def test_back_and_forward_between_generate_and_locate(open_page):
    page = open_page("Generate", region="switzerland", place="Lugano", n=2)
    wait_for_map_render(page, "Invented")
    submit_text(page.get_by_label("Starts with"), "Phil")
    expect(get_generated_name_links(page)).to_contain_text(["Phil", "Phil"])
    wait_for_map_render(page, "Invented")
    names = [name.strip() for name in get_generated_name_links(page).all_inner_texts()]
    get_generated_name_links(page).first.click()
    wait_for_map_render(page, names[0])

    page.go_back()
    wait_for_map_render(page, "Invented")
    expect(get_generated_name_links(page)).to_have_text(names)
    page.go_forward()
    wait_for_map_render(page, names[0])
    page.get_by_role("link", name="Invent names for").click()
    wait_for_map_render(page, "Invented")
    page.go_back()
    expect(page.get_by_label("Place name")).to_have_value(names[0])


def test_back_restores_a_parameter_that_both_pages_bind(open_page):
    page = open_page("Borders", region="switzerland", view="Neighbours")
    subheader = page.get_by_role("heading", name="Least like their neighbours")
    expect(subheader).to_be_visible()
    url = page.url
    page.get_by_role("link", name="Patterns").click()
    wait_for_map_render(page, "Names in")
    page.go_back()
    expect(subheader).to_be_visible()
    expect(page).to_have_url(url)
