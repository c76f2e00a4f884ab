"""Load the JavaScript, CSS and HTML that `frontend/build.js` writes to `static/frontend/`."""

import zlib
from functools import cache

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from toponymy.maps.spec import LAND_PALETTE, LAYER_COLORS
from toponymy.paths import STATIC_DIRECTORY

# Declarations of CSS custom properties, such as --water, that follow the page's theme.
MAP_COLOR_CSS = "".join(
    f"--{name}:light-dark({light},{dark});"
    for name, (light, dark) in (
        LAYER_COLORS | {"land": (LAND_PALETTE.light[0], LAND_PALETTE.dark[0])}
    ).items()
)

_BUILD_DIRECTORY = STATIC_DIRECTORY / "frontend"


@cache
def read_built_file(file_name: str) -> str:
    """Return the text of a built file, which is read once per process.

    Parameters
    ----------
    file_name
        A name in `static/frontend/`, such as "place_map.js".

    Returns
    -------
    str
        The content, without the final newline.

    Raises
    ------
    FileNotFoundError
        If the build has no such file.
    """
    return (_BUILD_DIRECTORY / file_name).read_text("utf-8").rstrip()


@cache
def get_versioned_path(path: str) -> str:
    """Append a checksum to a static file's path, so that a browser never uses an outdated copy.

    Parameters
    ----------
    path
        The path of an existing file, relative to `static/`. It is read once per process.

    Returns
    -------
    str
        `path` with a query string.
    """
    return f"{path}?v={zlib.crc32((STATIC_DIRECTORY / path).read_bytes()):08x}"


def build_style_tag(name: str) -> str:
    """Wrap a built style sheet for `st.html`.

    Parameters
    ----------
    name
        The stem of a file in `frontend/styles/`, such as "table".

    Returns
    -------
    str
        A `<style>` element with the minified rules.
    """
    return f"<style>{read_built_file(f'{name}.css')}</style>"


def register_component(
    name: str, *, base_css: str = "", script_name: str = ""
) -> ComponentRenderer:
    """Register a Streamlit component from its built script, and its HTML and CSS if it has any.

    Parameters
    ----------
    name
        The stem of the component's entry points in `frontend/`, such as "clipboard".
    base_css
        Rules to put before the component's own, such as colors that Python defines.
    script_name
        The stem of the script, if it differs from `name`.

    Returns
    -------
    ComponentRenderer
        The function that mounts an instance of the component.
    """
    css = base_css + _read_optional_file(f"{name}.css")
    # Streamlit takes code without an interior newline, as minified code is, for a file path.
    banner = f"/*{name}*/\n"
    return st.components.v2.component(
        f"toponymy_{name}",
        html=_read_optional_file(f"{name}.html") or None,
        css=banner + css if css else None,
        js=banner + read_built_file(f"{script_name or name}.js"),
    )


def _read_optional_file(file_name: str) -> str:
    return read_built_file(file_name) if (_BUILD_DIRECTORY / file_name).is_file() else ""
