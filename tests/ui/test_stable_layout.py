"""A notice that appears or disappears does not change the delta paths of other elements."""

import pytest

ENGLISH = "Truro is a city in Cornwall, England."
FRENCH = "Les bateaux qui partent le matin de Suva vont tous vers une autre île."


@pytest.fixture(autouse=True)
def disable_components(monkeypatch):
    from toponymy.ui.tagging import document_view

    for name in ("render_place_map", "render_correction_table"):  # they need a browser
        monkeypatch.setattr(document_view, name, lambda *_, **__: None)


def iter_element_paths(block, element_type, path=()):
    for index, child in getattr(block, "children", {}).items():
        if child.type == element_type:
            yield (*path, index)
        yield from iter_element_paths(child, element_type, (*path, index))


@pytest.mark.parametrize(
    ("page", "key", "normal_input", "notice_input", "element_type"),
    [
        ("Locate", "name", "Milano", "Xqzzt", "subheader"),
        ("Locate", "name", "Milano", "Минск", "subheader"),
        ("Patterns", "patterns-query", "-ikon", "-" * 3, "column"),
        ("Patterns", "patterns-query", "-ikon", "-inghausen", "column"),
        ("Tag text", "tag-text", ENGLISH, FRENCH, "subheader"),
    ],
)
def test_notice_does_not_move_later_elements(
    open_page, page, key, normal_input, notice_input, element_type
):
    app = open_page(page, region="switzerland")
    app.get_by_key(key).set_value(normal_input).run()
    expected_paths = list(iter_element_paths(app.main, element_type))
    assert expected_paths
    assert not [*app.info, *app.warning, *app.error]
    app.get_by_key(key).set_value(notice_input).run()
    assert [*app.info, *app.warning, *app.error]
    assert list(iter_element_paths(app.main, element_type)) == expected_paths
