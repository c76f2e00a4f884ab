"""The process-wide cache of shipped atlases and country views, and each session's private atlas."""

import gc
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from threading import Lock
from weakref import WeakKeyDictionary, WeakValueDictionary

import streamlit as st

import toponymy
from toponymy.errors import ToponymyError
from toponymy.geo.region import Region
from toponymy.names import registry
from toponymy.names.atlas import Atlas
from toponymy.names.registry import WORLD_ATLAS_ID
from toponymy.paths import REGIONS_DIRECTORY
from toponymy.ui.state import memory
from toponymy.ui.state.session import get_session_state

USER_ATLAS_ID = "yours"
_MAX_RETAINED_ATLASES = 3
# A view shares the world's weights, so its memory is roughly proportional to its units.
_MAX_RETAINED_VIEWS = 12
_MAX_RETAINED_VIEW_UNITS = 3000

_retained_atlases: dict[str, Atlas] = {}
_recent_region_ids: list[str] = []  # in order of their latest request
# The retained atlases, and evicted ones that a script run still references.
_live_atlases: WeakValueDictionary[str, Atlas] = WeakValueDictionary()
_load_lock = Lock()
_retained_views: dict[str, Atlas] = {}  # in order of their latest request
_view_lock = Lock()
_shipped_region_ids: WeakKeyDictionary[Region, str] = WeakKeyDictionary()
_release_callbacks: list[Callable[[Atlas], None]] = []


@dataclass
class UserAtlasState:
    """The atlas that was last trained or opened in a session. No other session can access it."""

    atlas: Atlas | None = None


def get_atlas_titles() -> dict[str, str]:
    """Return titles by id, without loading any atlas: the user's, the shipped ones, the views."""
    user_atlas = get_user_atlas()
    titles = {USER_ATLAS_ID: f"Yours: {user_atlas.region.about.title}"} if user_atlas else {}
    return titles | _get_shipped_titles() | _get_view_titles()


def get_atlas(region_id: str) -> Atlas:
    """Return a shipped atlas, a view or the user's atlas, with a spinner if it must be loaded.

    Parameters
    ----------
    region_id
        An untrusted id, from `page.get_region_id`. It is never interpreted as a path.

    Returns
    -------
    Atlas
        The session's own atlas for `USER_ATLAS_ID`; otherwise one that all sessions use.

    Raises
    ------
    ToponymyError
        If `region_id` is unknown, or is `USER_ATLAS_ID` in a session that has no atlas.
    """
    if region_id in _get_shipped_titles() or region_id in _get_view_titles():
        if region_id in _live_atlases or region_id in _retained_views:
            return get_shipped_atlas(region_id)
        with st.spinner("Opening the atlas…"):
            return get_shipped_atlas(region_id)
    if region_id != USER_ATLAS_ID:
        raise ToponymyError(describe_unknown_region(region_id))
    if (user_atlas := get_user_atlas()) is None:
        raise ToponymyError(
            "Your own atlas is kept only until the page is reloaded; open its file again on the "
            "Your data page, or choose a region above."
        )
    return user_atlas


def describe_unknown_region(name: str) -> str:
    """Build the error message for a name that denotes no region.

    Parameters
    ----------
    name
        Untrusted text.

    Returns
    -------
    str
        Plain text, with the titles of the regions whose spelling is nearest, if there are any.
    """
    titles = _get_shipped_titles() | _get_view_titles()
    suggestions = " or ".join(titles[region_id] for region_id in registry.suggest_region_ids(name))
    advice = f". Did you mean {suggestions}?" if suggestions else "; choose one above."
    return f"There is no region called “{name[:60]}”{advice}"


def get_user_atlas() -> Atlas | None:
    """Return the atlas that was last trained or opened in this session, if any."""
    return get_session_state(UserAtlasState).atlas


def get_shipped_region_id(region: Region) -> str | None:
    """Return the id of a region that is public: that of a shipped atlas or of a country view.

    Parameters
    ----------
    region
        The region of any atlas.

    Returns
    -------
    str or None
        The id if `get_shipped_atlas` loaded this object; None if the region is a user's.
    """
    return _shipped_region_ids.get(region)


def get_shipped_atlas(region_id: str) -> Atlas:
    """Return a shipped atlas or a country view, loading it if necessary. This is thread-safe.

    The cache retains up to three atlases that are requested alternately. A region that is not among
    the last three evicts the others, except the world atlas if it is among the last two: the
    landing page uses it, and it is the slowest to load. A request for a view counts as one for the
    world atlas, with which the most recent views are retained and evicted.

    Parameters
    ----------
    region_id
        One of `toponymy.shipped_atlases()` or a key of `registry.get_country_views()`. The caller
        must have validated it.

    Returns
    -------
    Atlas
        The instance that all sessions use.
    """
    if region_id not in _get_shipped_titles():
        return _get_country_view(region_id)
    if (atlas := _live_atlases.get(region_id)) is None:
        with _load_lock:  # the peak memory of loading exceeds the size of the atlas
            if (atlas := _live_atlases.get(region_id)) is None:
                atlas = _load_shipped_atlas(region_id)
    _retained_atlases[region_id] = atlas
    other_ids = [other_id for other_id in _recent_region_ids if other_id != region_id]
    _recent_region_ids[:] = [*other_ids, region_id][-_MAX_RETAINED_ATLASES:]
    _evict_all_except(_recent_region_ids)
    return atlas


def register_release_callback(callback: Callable[[Atlas], None]) -> None:
    """Register a function that frees a page's data when a load is about to fill the cache.

    Parameters
    ----------
    callback
        Called with each atlas in memory. It may free only data that can be loaded again.
    """
    _release_callbacks.append(callback)


def _get_country_view(region_id: str) -> Atlas:
    """Return a view of the cached world atlas, and evict the least recently requested views."""
    world = get_shipped_atlas(WORLD_ATLAS_ID)
    with _view_lock:
        if (view := _retained_views.pop(region_id, None)) is None:
            view = world.select_country(registry.get_country_views()[region_id].country_code)
            _shipped_region_ids[view.region] = region_id
        while _retained_views and not _has_capacity_for(view):
            del _retained_views[next(iter(_retained_views))]
        if _retained_atlases.get(WORLD_ATLAS_ID) is world:  # another thread may have evicted it
            _retained_views[region_id] = view
    return view


def _has_capacity_for(view: Atlas) -> bool:
    views = [*_retained_views.values(), view]
    unit_count = sum(len(atlas.region.units) for atlas in views)
    return len(views) <= _MAX_RETAINED_VIEWS and unit_count <= _MAX_RETAINED_VIEW_UNITS


def _load_shipped_atlas(region_id: str) -> Atlas:
    """Free memory, then load and register an atlas. The caller holds `_load_lock`."""
    if region_id not in _recent_region_ids:
        is_world_recent = WORLD_ATLAS_ID in _recent_region_ids[-2:]
        _evict_all_except([WORLD_ATLAS_ID] if is_world_recent else [])
    if len(_live_atlases) > len(_retained_atlases):
        gc.collect()  # a finished script run can reference its atlas from a cycle
    if len(_live_atlases) >= _MAX_RETAINED_ATLASES - 1:
        for callback, live_atlas in product(_release_callbacks, list(_live_atlases.values())):
            callback(live_atlas)
    atlas = toponymy.load_atlas(region_id)
    _shipped_region_ids[atlas.region] = region_id
    _live_atlases[region_id] = atlas
    memory.release_unused_memory()
    return atlas


def _evict_all_except(region_ids: list[str]) -> None:
    for region_id in _retained_atlases.copy().keys() - region_ids:
        _retained_atlases.pop(region_id, None)
    if WORLD_ATLAS_ID not in region_ids:
        with _view_lock:
            _retained_views.clear()  # they reference the world's weights


@cache
def _get_shipped_titles() -> dict[str, str]:
    """Return the shipped atlases' titles by id: the world first, then in alphabetical order."""
    titles = {region_id: _read_region_title(region_id) for region_id in toponymy.shipped_atlases()}
    return dict(sorted(titles.items(), key=lambda item: (item[0] != WORLD_ATLAS_ID, item[1])))


@cache
def _get_view_titles() -> dict[str, str]:
    """Return the views' titles by id, each distinct from the titles of the shipped atlases."""
    shipped_titles = _get_shipped_titles().values()
    return {
        region_id: f"{view.title} (world atlas)" if view.title in shipped_titles else view.title
        for region_id, view in registry.get_country_views().items()
    }


def _read_region_title(region_id: str) -> str:
    title = json.loads((REGIONS_DIRECTORY / region_id / "region.json").read_bytes())["title"]
    return "The world" if region_id == WORLD_ATLAS_ID else title.removeprefix("the ")
