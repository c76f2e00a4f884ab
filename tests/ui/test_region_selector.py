"""The region selector and the `region` query parameter accept any country."""

import pytest

from toponymy.names.registry import get_country_views
from toponymy.paths import shipped_atlases
from toponymy.ui import page
from toponymy.ui.state import atlas_cache


@pytest.fixture(autouse=True)
def disable_session_state(monkeypatch):
    monkeypatch.setattr(atlas_cache, "get_user_atlas", lambda: None)


def test_countries_follow_the_shipped_atlases_and_have_distinct_titles():
    titles = atlas_cache.get_atlas_titles()
    atlas_count = len(shipped_atlases())
    assert sorted(list(titles)[:atlas_count]) == shipped_atlases()
    assert list(titles)[atlas_count:] == list(get_country_views())
    assert len(set(titles.values())) == len(titles)


@pytest.mark.parametrize(
    ("text", "expected_id"),
    [
        ("niger", "niger"),
        ("Guinea", "guinea"),
        ("JP", "japan"),
        ("France", "france"),
        ("FR", "fr"),
        ("Switz", "switzerland"),
        ("Slov", None),
        ("Atlantis", None),
    ],
)
def test_typed_text_selects_only_an_unambiguous_region(text, expected_id):
    assert page._match_region_id(text) == expected_id


def test_iso_code_in_the_url_selects_the_country(open_page):
    app = open_page("Models", region="JP")
    assert not [*app.exception, *app.error]
    assert app.selectbox("region-picker").value == "japan"


def test_unknown_region_error_has_the_nearest_spelling(open_page):
    (error,) = open_page("Borders", region="Nigerria").error
    assert "Did you mean Nigeria" in error.value
