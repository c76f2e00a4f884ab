"""The frame of every page: header, navigation, region selector and error display."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qs

import streamlit as st
from anyascii import anyascii
from streamlit.runtime.scriptrunner import get_script_run_ctx

from toponymy.errors import ToponymyError
from toponymy.names.atlas import Atlas
from toponymy.names.registry import resolve_region_id
from toponymy.ui.components.deck_map import prefetch_region_geometry
from toponymy.ui.components.loader import build_style_tag, register_component
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.network import disable_external_ip_lookup
from toponymy.ui.restart import enable_restart_on_update
from toponymy.ui.state import atlas_cache, memory
from toponymy.ui.state.session import get_session_state

DEFAULT_REGION_ID = "switzerland"
# The script path and icon of each page, by name. Each page renders its own links, because with
# st.navigation a deep link to a server that has just started would bypass app.py.
PAGES = {
    "Locate": ("app.py", ":material/location_searching:"),
    "Generate": ("pages/Generate.py", ":material/auto_awesome:"),
    "Borders": ("pages/Borders.py", ":material/polyline:"),
    "Patterns": ("pages/Patterns.py", ":material/scatter_plot:"),
    "Tag text": ("pages/Tag_text.py", ":material/ink_highlighter:"),
    "Derivations": ("pages/Derivations.py", ":material/account_tree:"),
    "Your data": ("pages/Your_data.py", ":material/upload_file:"),
    "Models": ("pages/Models.py", ":material/query_stats:"),
}
# A Material icon would be fetched from Google.
_FAVICON_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path fill="#b23f34" '
    'fill-rule="evenodd" d="M12 23 5 13a8 8 0 1 1 14 0zm0-11a3 3 0 1 0 0-6 3 3 0 0 0 0 6z"/></svg>'
)
_REGION_SELECTOR_KEY = "region-picker"
_MAX_REGION_NAME_LENGTH = 200
_REGION_SPECIFIC_PARAMS = ("keep", "place", "within")


@dataclass
class _NameInputState:
    """The page that last used the widget key `name`, and the value that each page left in it."""

    current_page: str | None = None
    values_by_page: dict[str, str] = field(default_factory=dict)


def render_page_header(page_name: str) -> None:
    """Configure the process and the page, and render the navigation links.

    Parameters
    ----------
    page_name
        The page's key in `PAGES`, which also starts the title of the browser tab.
    """
    memory.configure_process_memory()
    disable_external_ip_lookup()
    enable_restart_on_update()
    _restore_query_params()
    st.set_page_config(f"{page_name} · Toponymy Atlas", _FAVICON_SVG, layout="wide")
    st.html(build_style_tag("page"))
    _mount_page_scripts()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown("**:primary[Toponymy Atlas]**&emsp;", width="content")
        with st.container(horizontal=True, gap="xsmall", width="content", key="links"):
            for label, (path, icon) in PAGES.items():
                st.page_link(path, label=label, icon=icon, query_params=build_link_params())


def start_atlas_page(
    page_name: str, title_template: str, *, landing_region_id: str = DEFAULT_REGION_ID
) -> Atlas:
    """Render a page's header, title and region selector, and load the atlas and its notices.

    If the `region` query parameter names no atlas, display an error and stop the script.

    Parameters
    ----------
    page_name
        The page's key in `PAGES`.
    title_template
        The visible title, in which `{region}` is replaced by the region's title.
    landing_region_id
        The region for a URL without any query parameters. A URL that has others, but no `region`,
        selects `DEFAULT_REGION_ID`.

    Returns
    -------
    Atlas
        The atlas of the selected region.
    """
    _restore_query_params()  # before the first write, which replaces the original query string
    if "region" not in st.query_params:
        st.query_params["region"] = DEFAULT_REGION_ID if st.query_params else landing_region_id
    render_page_header(page_name)
    title_column, selector_column = st.columns([4, 1], vertical_alignment="center")
    with selector_column:
        render_region_selector()
        prefetch_region_geometry(get_region_id())
    with display_input_errors():
        atlas = atlas_cache.get_atlas(get_region_id())
    region_title = escape_markdown(atlas.region.about.title)
    title_column.title(title_template.format(region=region_title), anchor=False)
    if atlas.notices:
        st.warning(escape_markdown(" ".join(atlas.notices)), icon=":material/warning:")
    else:
        st.empty()  # reserves the warning's slot, so that later elements are not remounted
    return atlas


def render_region_selector(*, show_label: bool = False) -> None:
    """Render a selectbox of all atlases and countries, bound to the `region` query parameter.

    It has `accept_new_options`, without which Enter would select the first option that contains
    the typed letters: Nigeria for "Niger".

    Parameters
    ----------
    show_label
        Whether the label is visible. Screen readers always announce it.
    """
    titles, region_id = atlas_cache.get_atlas_titles(), get_region_id()
    st.session_state[_REGION_SELECTOR_KEY] = region_id if region_id in titles else None
    st.selectbox(
        "Region",
        list(titles),
        format_func=titles.__getitem__,
        key=_REGION_SELECTOR_KEY,
        on_change=_select_typed_region,
        accept_new_options=True,
        placeholder="Choose a region",
        label_visibility="visible" if show_label else "collapsed",
    )


def set_region_id(region_id: str) -> None:
    """Select a region in the URL, and remove the parameters that refer to the previous one.

    Parameters
    ----------
    region_id
        A key of `atlas_cache.get_atlas_titles()`.
    """
    st.query_params["region"] = region_id
    for param in _REGION_SPECIFIC_PARAMS:
        st.query_params.pop(param, None)


def get_region_id() -> str:
    """Return the id that the `region` query parameter denotes, or else its lowercased text."""
    name = st.query_params.get("region", "").strip().lower() or DEFAULT_REGION_ID
    return resolve_region_id(name) or name


def build_link_params(**params: str) -> dict[str, str]:
    """Build the query parameters of a link to another page in the same region.

    Parameters
    ----------
    **params
        Further query parameters.

    Returns
    -------
    dict of str to str
        `params`, preceded by `region` if the current URL has a valid one.
    """
    has_region = "region" in st.query_params and get_region_id() in atlas_cache.get_atlas_titles()
    return {"region": get_region_id(), **params} if has_region else params


@contextmanager
def display_input_errors(*, stop: bool = True) -> Iterator[None]:
    """Catch a `ToponymyError` in the block, and display its message without a traceback.

    Parameters
    ----------
    stop
        Whether an error also stops the script. Otherwise it continues after the block.
    """
    try:
        yield
    except ToponymyError as error:
        st.error(escape_markdown(str(error)), icon=":material/error:")
        if stop:
            st.stop()
    else:
        if not stop:
            st.empty()  # reserves the error's slot, so that later elements are not remounted


def restore_name_input(page_name: str, *, default: str) -> None:
    """Give the widget key `name` the value that it last had on this page. Call before the widget.

    Locate and Derivations both need this key, which is their query parameter, and Streamlit carries
    a bound value over to any widget with the same key. A `name` in the URL takes precedence.

    Parameters
    ----------
    page_name
        The current page's key in `PAGES`.
    default
        The value on the first visit to the page.
    """
    state = get_session_state(_NameInputState)
    if state.current_page is not None and state.current_page != page_name:
        if "name" in st.session_state:
            state.values_by_page[state.current_page] = st.session_state["name"]
        if "name" not in st.query_params:
            st.session_state["name"] = state.values_by_page.get(page_name, default)
    state.current_page = page_name


def is_history_navigation() -> bool:
    """Return whether Back or Forward started this script run."""
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


def _select_typed_region() -> None:
    """Select the region that the selector's option or typed text denotes, or display a toast."""
    text = str(st.session_state[_REGION_SELECTOR_KEY] or "").strip()[:_MAX_REGION_NAME_LENGTH]
    if not text:
        return
    if region_id := _match_region_id(text):
        if region_id != get_region_id():
            set_region_id(region_id)
    else:
        message = escape_markdown(atlas_cache.describe_unknown_region(text))
        st.toast(message, icon=":material/error:", duration="long")


def _match_region_id(text: str) -> str | None:
    """Return the region whose id, name or ISO code is `text`, or the only one that starts so."""
    titles = atlas_cache.get_atlas_titles()
    if text in titles:
        return text
    if region_id := resolve_region_id(text):
        return region_id
    prefix = anyascii(text).lower()
    matching_ids = [key for key in titles if anyascii(titles[key]).lower().startswith(prefix)]
    # A shipped atlas precedes the view of the same country, whose title extends its own.
    is_unique = all(titles[key].startswith(titles[matching_ids[0]]) for key in matching_ids)
    return matching_ids[0] if matching_ids and is_unique else None


def _restore_query_params() -> None:
    """Restore the query parameters that Streamlit removes on a history navigation between pages.

    It removes each parameter that was bound to a widget of the previous page, even if this page
    uses the same key: `view` on Borders and Patterns, and `name` on Locate and Derivations.
    """
    context = get_script_run_ctx()
    if context is None or not context.is_history_navigation:
        return
    query_string = context.query_string
    for key, values in parse_qs(query_string, keep_blank_values=True).items():
        if key not in st.query_params and not key.lower().startswith("embed"):
            st.query_params[key] = values
    with context.session_state.query_params() as query_params:
        query_params.set_initial_query_params(query_string)


def _mount_page_scripts() -> None:
    """Mount the scripts, and acknowledge the latest rerun that a download has requested."""
    mount_component = register_component("page_scripts_loader")
    with st.container(key="unseen-page-scripts"):
        component_state = mount_component(
            key="page-scripts",
            on_request_change=lambda: None,
            on_missing_change=_report_missing_download,
        )
        request_id = component_state.get("request")
        if type(request_id) is not int:  # the browser's value is interpolated into HTML
            request_id = 0
        st.html(f'<i data-download-request="{request_id}">.</i>')


def _report_missing_download() -> None:
    st.toast(
        "Nothing was downloaded, because the page no longer has that result. "
        "After a server restart, upload your file again.",
        icon=":material/error:",
        duration="long",
    )
