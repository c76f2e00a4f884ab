"""The Models page in a browser."""

from playwright.sync_api import expect

from tests.browser.helpers import assert_no_horizontal_overflow, wait_for_script_run


def get_chart_text(page, text):
    return page.get_by_test_id("stVegaLiteChart").get_by_text(text, exact=True)


def test_each_model_tab_has_a_chart_and_table_that_fit_a_phone(open_page):
    page = open_page("Models", theme="dark", width=390, region="austria")
    expect(page.get_by_test_id("stMetric").first).to_contain_text("2.568")
    for tab, label in {
        "Atlases": "The prior alone",
        "Tagger": "The tagger’s answer",
        "Stems": "The stem model",
        "Derivations": "Rival sources",
    }.items():
        page.get_by_role("tab", name=tab).click()
        expect(get_chart_text(page, label).first).to_be_visible()
        wait_for_script_run(page)
        expect(page.get_by_text("Not like for like")).to_have_count(1)
        page.get_by_text("The numbers").first.click()
        expect(page.get_by_test_id("stExpander").locator("table").first).to_be_visible()
        assert_no_horizontal_overflow(page)
    expect(page.get_by_role("row", name="F1 against etymologies")).to_contain_text("Missed")
