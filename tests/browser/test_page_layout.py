"""The default layout of the atlas pages, in both themes and at desktop and phone widths."""

import pytest

from tests.browser.helpers import assert_no_horizontal_overflow, count_colors, wait_for_map_render


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
@pytest.mark.parametrize("path", ["", "Generate", "Borders", "Patterns"])
def test_default_map_renders_without_overflow(open_page, path, theme, width):
    page = open_page(path, theme=theme, width=width)
    map_locator = wait_for_map_render(page, " ")
    assert count_colors(map_locator) >= 3
    assert map_locator.bounding_box()["width"] > 300
    assert_no_horizontal_overflow(page)
