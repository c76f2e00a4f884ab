"""Small reusable widgets: an HTML table, a legend that filters, and text with a copy button."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Literal

import streamlit as st

from toponymy.ui.components.loader import build_style_tag, read_built_file, register_component


def render_table(columns: Mapping[str, Iterable[object]]) -> None:
    """Render an HTML table, which wraps on a phone and loads much faster than `st.dataframe`.

    Parameters
    ----------
    columns
        The cells of each column by its header. All columns have the same length. Headers and cells
        are converted to strings and escaped.
    """
    body = "".join(_format_row("td", cells) for cells in zip(*columns.values(), strict=True))
    table = f'<table class="rows">{_format_row("th", columns)}{body}</table>'
    st.html(f'{build_style_tag("table")}<div style="overflow-x:auto">{table}</div>')


def render_legend_filter[Kind: str](
    label: str,
    markers: Mapping[Kind, tuple[str, str]],
    *,
    descriptions: Mapping[Kind, str],
    key: str,
    bind: Literal["query-params"] | None = None,
) -> list[Kind]:
    """Render a legend whose entries are toggles, all initially on.

    Parameters
    ----------
    label
        The widget's label.
    markers
        The CSS color and the letter, which may be empty, of each kind's marker.
    descriptions
        The explanation of each kind in the tooltip.
    key
        The widget key.
    bind
        "query-params" to keep the selection in the URL under `key`.

    Returns
    -------
    list of Kind
        The kinds that are on.
    """
    rules = read_built_file("legend_filter.css") + "".join(
        f'[data-variant=pills]:nth-of-type({number}){{--mark:{color};--letter:"{letter}"}}'
        for number, (color, letter) in enumerate(markers.values(), start=1)
    )
    st.html(f"<style>.st-key-{key}{{{rules}}}</style>")
    return st.pills(
        label,
        list(markers),
        selection_mode="multi",
        default=list(markers),
        format_func=str.capitalize,
        key=key,
        bind=bind,
        persist_state="session",
        wrap=True,
        help="\n".join(f"- **{kind.capitalize()}** {text}" for kind, text in descriptions.items()),
    )


def render_copyable_text(text: str, *, key: str, language: str | None = None) -> None:
    """Render a code block below a button that copies it.

    The `client.disableDataExport` setting removes the copy button of `st.code` itself.

    Parameters
    ----------
    text
        The text to display and copy.
    key
        A key that is unique on the page.
    language
        The language for syntax highlighting, or None for plain text.
    """
    mount_component = register_component("clipboard")
    mount_component(key=f"copy-{key}", data={"text": text})
    st.code(text, language, wrap_lines=True)


def _format_row(cell_tag: str, cells: Iterable[object]) -> str:
    content = "".join(f"<{cell_tag}>{escape(str(cell))}</{cell_tag}>" for cell in cells)
    return f"<tr>{content}</tr>"
