"""Select places and areas by typing their names or by clicking the map.

The session retains callbacks, and a function retains its module's globals. So that an evicted atlas
can be freed, the callbacks here reference no atlas, and the page scripts define no callbacks.

Each picker is a selectbox with `accept_new_options`, the only widget in which Enter submits the
typed text instead of the first option that contains it.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import streamlit as st

from toponymy.errors import InputError, ToponymyError
from toponymy.geo import gazetteer
from toponymy.geo.named_areas import ADMINISTRATIVE_KINDS
from toponymy.geo.place import Place
from toponymy.geo.place_index import PlaceIndex
from toponymy.geo.place_labels import normalize_label, strip_qualifier
from toponymy.names.atlas import Atlas
from toponymy.names.examples import load_example_inputs
from toponymy.names.registry import (
    WORLD_ATLAS_ID,
    get_atlas_id_for_country,
    get_atlas_id_for_place,
    get_country_views,
)
from toponymy.ui import page
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.state import atlas_cache
from toponymy.ui.state.session import get_session_state

MAX_SELECTED_PLACES = 6
_MAX_GAZETTEER_SUGGESTIONS = 3
_MAX_TEXT_LENGTH = 200
_PLACE_INPUT_KEY = "place-input"
_AREA_INPUT_KEY = "area"
_ORIGIN_INPUT_KEY = "from"


@dataclass
class PlacePickerState:
    """A session's state of the place pickers.

    Attributes
    ----------
    region_id
        The region in which `places` were selected.
    places
        The selection on Generate: labels, or typed text that is unknown or ambiguous.
    pending_place
        A gazetteer place to add in the next run, when its atlas is loaded.
    origin_param
        The `from` query parameter in the previous run of Borders.
    """

    region_id: str | None = None
    places: list[str] = field(default_factory=list)
    pending_place: Place | None = None
    origin_param: str | None = None


def select_places(atlas: Atlas) -> list[str]:
    """Render the Places picker, which reads and writes the `place` query parameters.

    For text that is ambiguous or belongs to another atlas, it renders buttons with suggestions.

    Parameters
    ----------
    atlas
        The atlas whose places are the options.

    Returns
    -------
    list of str
        The distinct labels in `atlas.places` that the selection resolves to.
    """
    state = get_session_state(PlacePickerState)
    selection = _read_selection(atlas)
    if state.pending_place:
        selection = _append_place(selection, _find_place_label(atlas, state.pending_place))
        state.pending_place = None
    _write_selection(selection)
    st.session_state[_PLACE_INPUT_KEY] = None
    st.selectbox(
        "Places",
        atlas.places.label_options,
        index=None,
        placeholder="Type a town, an area or a country, or click the map",
        accept_new_options=True,
        key=_PLACE_INPUT_KEY,
        on_change=_add_typed_place,
    )
    render_remove_buttons(selection, noun="place", on_remove=_remove_place)
    labels = []
    for text in selection:
        try:
            labels.append(atlas.places.resolve_label(text))
        except InputError as error:
            if not (_render_label_suggestions(atlas, text) or _render_gazetteer_suggestions(text)):
                st.error(escape_markdown(str(error)), icon=":material/error:")
    return list(dict.fromkeys(labels))


def add_place(place: str) -> None:
    """Append to the Places selection, dropping the oldest entry beyond `MAX_SELECTED_PLACES`.

    Parameters
    ----------
    place
        A place label, or typed text.
    """
    _write_selection(_append_place(st.query_params.get_all("place"), place))


def select_area(atlas: Atlas) -> str | None:
    """Render the Within picker.

    Parameters
    ----------
    atlas
        The atlas whose areas are the options.

    Returns
    -------
    str or None
        The first known area in the `within` query parameter, if any.
    """
    area_names = map(atlas.places.find_area_name, st.query_params.get_all("within"))
    area = next(filter(None, area_names), None)
    options = _include_option(atlas.places.area_options, area)
    st.session_state[_AREA_INPUT_KEY] = area
    st.selectbox(
        "Within",
        options,
        index=None,
        placeholder="Anywhere",
        accept_new_options=True,
        disabled=not options,
        key=_AREA_INPUT_KEY,
        on_change=_set_typed_area,
    )
    return area


def select_origin(atlas: Atlas) -> str:
    """Render the picker of the place from which Borders measures distances.

    Parameters
    ----------
    atlas
        The atlas whose places are the options.

    Returns
    -------
    str
        The label that the `from` query parameter resolves to, or else an example place.
    """
    state = get_session_state(PlacePickerState)
    label = load_example_inputs(atlas, page.get_region_id()).places[0]
    if origin_param := st.query_params.get("from"):
        try:
            label = atlas.places.resolve_label(origin_param)
        except InputError as error:
            del st.query_params["from"]
            if origin_param != state.origin_param:  # otherwise it is from the previous region
                st.error(escape_markdown(str(error)), icon=":material/error:")
    state.origin_param = origin_param
    st.session_state[_ORIGIN_INPUT_KEY] = label
    st.selectbox(
        "Measure from",
        _include_option(atlas.places.label_options, label),
        label_visibility="collapsed",
        width=300,
        accept_new_options=True,
        key=_ORIGIN_INPUT_KEY,
        on_change=_set_typed_origin,
    )
    return label


def set_origin(place: str) -> None:
    """Switch Borders to the distances from a place. Call this from a widget's callback.

    Parameters
    ----------
    place
        A place label.
    """
    st.query_params["from"] = place
    st.session_state["view"] = "From a place"


def create_map_click_handler(on_select: Callable[[str], None]) -> Callable[[float, float], None]:
    """Create an `on_click` callback for `render_map` that selects the clicked unit.

    Parameters
    ----------
    on_select
        Receives the unit's label.

    Returns
    -------
    callable
        A function of latitude and longitude. It displays a toast if no unit is near the point.
    """

    def handle_click(lat: float, lon: float) -> None:
        try:
            on_select(_get_selected_atlas().choose(lat, lon))
        except ToponymyError as error:
            _show_error_toast(str(error))

    return handle_click


def get_typed_text(key: str) -> str:
    """Return the value of a picker.

    Parameters
    ----------
    key
        The key of a selectbox.

    Returns
    -------
    str
        The selected or typed text, stripped and truncated to 200 characters; empty if cleared.
    """
    return str(st.session_state[key] or "").strip()[:_MAX_TEXT_LENGTH]


def match_area_name(text: str, area_names: Collection[str]) -> str | None:
    """Find the area that typed text denotes, without fuzzy matching.

    Parameters
    ----------
    text
        The non-empty text.
    area_names
        The options of the picker.

    Returns
    -------
    str or None
        In order of precedence: an identical option, one that differs only in case, accents or
        spacing, or the only one that starts with `text` if that is not itself a place name.
    """
    if text in area_names:
        return text
    normalized_text = normalize_label(text)
    for name in area_names:
        if normalize_label(name) == normalized_text:
            return name
    return _complete_prefix(text, area_names)


def render_remove_buttons(
    selection: Iterable[str], *, noun: str, on_remove: Callable[[str], None]
) -> None:
    """Render the selection of a picker as a row of buttons, each of which removes its entry.

    Parameters
    ----------
    selection
        The distinct entries.
    noun
        What an entry is, for the tooltips and widget keys.
    on_remove
        Receives the entry whose button was clicked.
    """
    with st.container(horizontal=True, gap="xsmall"):
        for text in selection:
            st.button(
                escape_markdown(text[:60]),
                key=f"remove-{noun}-{text}",
                help=f"Remove this {noun}",
                icon=":material/close:",
                icon_position="right",
                size="small",
                on_click=on_remove,
                args=(text,),
            )


def get_unit_columns(atlas: Atlas) -> dict[str, str]:
    """Return the columns of `atlas.region.units` that identify a unit in a table.

    Parameters
    ----------
    atlas
        The atlas whose metadata supplies the headers, such as "Municipality" and "Canton".

    Returns
    -------
    dict of str to str
        Column names by header: `name`, then `province` if the region has provinces.
    """
    metadata = atlas.region.about
    columns = {metadata.unit.capitalize(): "name"}
    if atlas.places.has_provinces:
        columns[metadata.province.capitalize()] = "province"
    return columns


def format_unit_labels(atlas: Atlas, unit_indices: Iterable[int]) -> list[str]:
    """Format the names of units for a table.

    Parameters
    ----------
    atlas
        The atlas that the units belong to.
    unit_indices
        Row indices into `atlas.region.units`.

    Returns
    -------
    list of str
        Each unit's name. In a global atlas or a country view its province follows, unless the name
        contains it.
    """
    units = atlas.region.units.iloc[list(unit_indices)]
    is_qualified = atlas.region.about.is_global or "subdivision" in units
    return [
        f"{name}, {province}" if is_qualified and province not in name else name
        for name, province in zip(units["name"], units["province"], strict=True)
    ]


def _get_selected_atlas() -> Atlas:
    return atlas_cache.get_atlas(page.get_region_id())


def _show_error_toast(message: str) -> None:
    st.toast(escape_markdown(message), icon=":material/error:")


def _include_option(options: list[str], selection: str | None) -> list[str]:
    """Append `selection` if it is a typed name that `options` lacks."""
    return options if selection is None or selection in options else [*options, selection]


def _read_selection(atlas: Atlas) -> list[str]:
    """Return the places in the URL, or else the session's, since a page link omits them."""
    if "place" in st.query_params or page.is_history_navigation():
        texts = [text for text in st.query_params.get_all("place") if text.strip()]
        return list(dict.fromkeys(texts))[:MAX_SELECTED_PLACES]
    state = get_session_state(PlacePickerState)
    is_same_region = state.region_id == page.get_region_id()
    return [
        text for text in state.places if is_same_region or atlas.places.find_labels(text) == [text]
    ]


def _write_selection(selection: list[str]) -> None:
    """Store the selected places in the session and in the URL."""
    state = get_session_state(PlacePickerState)
    state.region_id = page.get_region_id()
    state.places = selection
    if selection != st.query_params.get_all("place"):
        st.query_params["place"] = selection


def _append_place(selection: list[str], place: str) -> list[str]:
    return [*(text for text in selection if text != place), place][-MAX_SELECTED_PLACES:]


def _remove_place(place: str) -> None:
    _write_selection([text for text in st.query_params.get_all("place") if text != place])


def _replace_place(text: str, label: str) -> None:
    _remove_place(text)
    add_place(label)


def _add_typed_place() -> None:
    if text := get_typed_text(_PLACE_INPUT_KEY):
        add_place(_resolve_label(_get_selected_atlas().places, text))


def _set_typed_area() -> None:
    text = get_typed_text(_AREA_INPUT_KEY)
    place_index = _get_selected_atlas().places
    if not text:
        st.query_params.pop("within", None)
    elif area := place_index.find_area_name(text) or _complete_prefix(text, place_index.areas):
        st.query_params["within"] = area
    else:
        _show_error_toast(f"Within is unchanged: this atlas has no area called “{text[:60]}”.")


def _set_typed_origin() -> None:
    place_index = _get_selected_atlas().places
    text = _resolve_label(place_index, get_typed_text(_ORIGIN_INPUT_KEY))
    try:
        set_origin(place_index.resolve_label(text))
    except InputError as error:
        _show_error_toast(str(error))


def _resolve_label(place_index: PlaceIndex, text: str) -> str:
    """Return the label that `text` denotes, or `text` itself if it is unknown or ambiguous."""
    labels = place_index.find_labels(text)
    if not labels:
        return _complete_prefix(text, place_index.find_labels_by_prefix(text)) or text
    # An area outranks a town of the same name inside another unit: Wales, and Wales (Sheffield).
    area_labels = [label for label in labels if len(place_index.get_unit_indices(label)) > 1]
    candidates = area_labels or labels
    return candidates[0] if len(candidates) == 1 else text


def _complete_prefix(text: str, options: Iterable[str]) -> str | None:
    """Return the only option that starts with `text`, unless `text` is itself a place name."""
    prefix = normalize_label(text)
    matches = [option for option in options if normalize_label(option).startswith(prefix)]
    return matches[0] if len(matches) == 1 and not gazetteer.named(text) else None


def _render_label_suggestions(atlas: Atlas, text: str) -> bool:
    """Render a button for each label that matches `text`, and return whether there are any."""
    labels = atlas.places.find_labels(text)
    if not labels:
        return False
    st.markdown(f"Which **{escape_markdown(text[:60])}** do you mean?")
    with st.container(horizontal=True, gap="xsmall"):
        for label in labels:
            st.button(
                escape_markdown(label),
                key=f"label-{text}-{label}",
                on_click=_replace_place,
                args=(text, label),
            )
    return True


def _render_gazetteer_suggestions(text: str) -> bool:
    """Render buttons for gazetteer places named `text`, and return whether there are any."""
    places = [place for place in gazetteer.named(text[:_MAX_TEXT_LENGTH]) if place.country]
    region_id = page.get_region_id()
    if not places or region_id == atlas_cache.USER_ATLAS_ID:
        return False
    if region_id != WORLD_ATLAS_ID:
        places.sort(key=lambda place: get_atlas_id_for_country(place.country) != region_id)
    titles = atlas_cache.get_atlas_titles()
    st.markdown(f"Which **{escape_markdown(text[:60])}** do you mean?")
    with st.container(horizontal=True, gap="xsmall"):
        for place in places[:_MAX_GAZETTEER_SUGGESTIONS]:
            st.button(
                escape_markdown(", ".join([place.name, *place.parents[-2:]])),
                key=f"namesake-{text}-{place.id}",
                help=f"Opens the atlas: {titles[_get_target_region_id(place)]}",
                type="primary" if place is places[0] else "secondary",
                on_click=_select_gazetteer_place,
                args=(text, place),
            )
    return True


def _get_target_region_id(place: Place) -> str:
    """Return the region to open for `place`. The world stays open rather than one of its views."""
    region_id = get_atlas_id_for_place(place)
    is_world_open = page.get_region_id() == WORLD_ATLAS_ID
    return WORLD_ATLAS_ID if is_world_open and region_id in get_country_views() else region_id


def _select_gazetteer_place(text: str, place: Place) -> None:
    """Replace `text` in the selection by `place`, and switch to the atlas that covers it."""
    _remove_place(text)
    if (region_id := _get_target_region_id(place)) != page.get_region_id():
        page.set_region_id(region_id)
    get_session_state(PlacePickerState).pending_place = place


def _find_place_label(atlas: Atlas, place: Place) -> str:
    """Return the label of the area or town that matches `place`, or else of the nearest unit."""
    (unit_index,), _ = atlas.region.find_nearest_units(place.lat, place.lon)
    places, is_area = atlas.places, place.kind in ADMINISTRATIVE_KINDS
    labels = places.find_labels_by_prefix(f"{place.name} (") + places.find_labels(place.name)
    unit = atlas.region.units.iloc[unit_index]
    if subdivision := unit.get("subdivision"):  # a town that only the gazetteer has
        labels += places.find_labels(f"{place.name} ({strip_qualifier(subdivision)})")
    for label in labels:
        unit_indices = places.get_unit_indices(label)
        if unit_index in unit_indices and (len(unit_indices) > 1) == is_area:
            return label
    return str(unit["name"])
