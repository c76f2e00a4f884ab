"""Locate and Derivations both bind `name` to the URL, but each keeps its own value."""

import pytest

from toponymy.ui.derivations import view
from toponymy.ui.page import PAGES


@pytest.fixture(autouse=True)
def disable_graph(monkeypatch):
    monkeypatch.setattr(view, "render_family_graph", lambda *_, **__: None)  # needs a browser


def follow_link(app, page_name, **params):
    """Switch page as a link does, and return the value of the `name` input if there is one."""
    app.query_params = {"region": "switzerland", **params}
    app.switch_page(PAGES[page_name][0]).run()
    assert not app.exception
    return next((widget.value for widget in app.text_input if widget.key == "name"), None)


@pytest.mark.parametrize("intermediate_pages", [[], ["Borders"]])
def test_each_page_keeps_its_own_name(open_page, intermediate_pages):
    app = open_page("Locate", region="switzerland")
    app.text_input("name").set_value("Bümpliz").run()
    for page_name in intermediate_pages:
        follow_link(app, page_name)
    assert follow_link(app, "Derivations") == ""
    assert app.run().text_input("name").value == ""
    assert "name" not in app.query_params

    app.text_input("name").set_value("Ohio River").run()
    assert follow_link(app, "Locate") == "Bümpliz"
    assert follow_link(app, "Derivations") == "Ohio River"


def test_search_does_not_replace_the_example_on_locate(open_page):
    example_name = open_page("Locate", region="switzerland").text_input("name").value
    app = open_page("Derivations", name="Ohio River")
    assert follow_link(app, "Locate") == example_name


def test_name_in_a_link_overrides_the_stored_name(open_page):
    app = open_page("Locate", region="switzerland", name="Bümpliz")
    follow_link(app, "Derivations")
    follow_link(app, "Borders")
    assert follow_link(app, "Locate", name="Lugano") == "Lugano"
