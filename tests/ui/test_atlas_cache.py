"""The atlas cache evicts atlases, and no session keeps an evicted one in memory."""

import gc
from weakref import WeakValueDictionary, ref

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import toponymy
from toponymy.names.registry import get_country_views
from toponymy.paths import ROOT_DIRECTORY


@pytest.mark.parametrize(
    ("page", "params"),
    [("Generate", {"n": "2"}), ("Borders", {}), ("Patterns", {"table": "Typical of an area"})],
)
def test_evicted_atlas_is_freed(monkeypatch, page, params):
    from toponymy.ui.components import deck_map
    from toponymy.ui.state import atlas_cache, memory

    memory.configure_process_memory()  # as a page does before it loads any atlas
    atlases, retained = [toponymy.load_atlas("austria")], []
    references = [
        ref(target) for target in (atlases[0], atlases[0].region, atlases[0].model.ngram_table)
    ]
    monkeypatch.setattr(atlas_cache, "get_atlas", lambda _: atlases[0])
    monkeypatch.setattr(atlas_cache, "get_shipped_region_id", lambda _: "austria")
    # A server retains the arguments of these two functions.
    monkeypatch.setattr(deck_map, "_MAP_COMPONENT", lambda **arguments: retained.append(arguments))
    monkeypatch.setattr(
        st, "download_button", lambda _, create_content, *__, **___: retained.append(create_content)
    )
    app = AppTest.from_file(ROOT_DIRECTORY / "app.py", default_timeout=120)
    app.query_params.update(region="austria", **params)
    app.switch_page(f"pages/{page}.py").run()
    assert not app.exception

    atlases.clear()
    AppTest.from_string("").run()  # the last script to run stays loaded, as __main__
    gc.collect()
    assert [reference() for reference in references] == [None] * 3
    assert retained[-4]().count(b"\n") > 3  # the CSV can still be exported


@pytest.fixture
def loaded_ids(monkeypatch):
    """Empty the cache and stub the atlases. Lists each region id or country code that is loaded."""
    from toponymy.ui.state import atlas_cache

    class StubAtlas:
        def __init__(self, region_id):
            unit_count = 1400 if region_id in ("IN", "RU", "BR") else 10
            self.region = type("Region", (), {"units": range(unit_count)})
            region_ids.append(region_id)

        def select_country(self, country_code):
            return StubAtlas(country_code)

    region_ids = []
    monkeypatch.setattr(toponymy, "load_atlas", StubAtlas)
    monkeypatch.setattr(atlas_cache, "_retained_atlases", {})
    monkeypatch.setattr(atlas_cache, "_retained_views", {})
    monkeypatch.setattr(atlas_cache, "_live_atlases", WeakValueDictionary())
    monkeypatch.setattr(atlas_cache, "_recent_region_ids", [])
    monkeypatch.setattr(atlas_cache, "_release_callbacks", [])
    return region_ids


@pytest.mark.usefixtures("loaded_ids")
def test_page_data_is_released_only_when_a_third_atlas_is_retained():
    from toponymy.ui.state import atlas_cache

    released_atlases = []
    atlas_cache.register_release_callback(released_atlases.append)
    world = atlas_cache.get_shipped_atlas("world")
    for region_id in ["austria", "world", "poland"]:
        atlas_cache.get_shipped_atlas(region_id)
    assert not released_atlases

    atlas_cache.get_shipped_atlas("austria")
    assert world in released_atlases


def test_views_share_one_world_atlas_and_are_evicted_with_it(loaded_ids):
    from toponymy.ui.state import atlas_cache

    for region_id in ["india", "russia", "india", "brazil", "fiji", "india"]:
        view = atlas_cache.get_shipped_atlas(region_id)
        assert atlas_cache.get_shipped_region_id(view.region) == region_id
    assert loaded_ids == ["world", "IN", "RU", "BR", "FJ"]
    assert list(atlas_cache._retained_views) == ["brazil", "fiji", "india"]
    for region_id in get_country_views():
        atlas_cache.get_shipped_atlas(region_id)
    assert len(atlas_cache._retained_views) == 12
    for region_id in ["italy", "poland", "austria"]:
        atlas_cache.get_shipped_atlas(region_id)
    assert not atlas_cache._retained_views


def test_cache_retains_only_recently_requested_atlases(loaded_ids):
    from toponymy.ui.state import atlas_cache

    for region in ["world", *["italy", "france", "world"] * 5]:
        atlas_cache.get_shipped_atlas(region)
    assert loaded_ids == ["world", "italy", "france", "italy"]
    atlas_cache.get_shipped_atlas("germany")
    assert set(atlas_cache._live_atlases) == {"world", "germany"}
    atlas_cache.get_shipped_atlas("poland")
    atlas_cache.get_shipped_atlas("austria")
    assert set(atlas_cache._live_atlases) == {"austria"}
