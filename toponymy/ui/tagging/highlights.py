"""Render a text with highlighted mentions, and format roles and places for display."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import streamlit as st

from toponymy.geo.place import Place, format_place_hierarchy
from toponymy.maps.spec import format_probability
from toponymy.text.document import Document, Mention, Role
from toponymy.ui.components.loader import build_style_tag
from toponymy.ui.widgets import render_legend_filter

SEGMENT_CHARACTERS = 6000


class RoleStyle(NamedTuple):
    """A role's CSS color, its letter on map markers, and its description in the legend."""

    color: str
    letter: str
    description: str


# Okabe-Ito colors are distinguishable with color blindness, and contrast with a dark letter.
ROLE_STYLES = {
    Role.TARGET: RoleStyle("#ec7433", "T", "is the place that the text is about"),
    Role.PARENT: RoleStyle("#56b4e9", "P", "contains it"),
    Role.CHILD: RoleStyle("#f0e442", "C", "lies inside it"),
    Role.ADJACENT: RoleStyle("#1fb389", "A", "borders it"),
    Role.CROSSING: RoleStyle("#cc79a7", "X", "runs through it, as a river or road does"),
    Role.INCIDENTAL: RoleStyle("#b5b5b5", "I", "is any other place"),
}
# Each class, such as `role-target`, sets `--role` to the role's color.
ROLE_COLOR_CSS = "".join(
    f".role-{role}{{--role:{style.color}}}" for role, style in ROLE_STYLES.items()
)


def split_into_segments(document: Document) -> list[range]:
    """Split a text into segments of about `SEGMENT_CHARACTERS`, to limit the size of the DOM.

    A segment ends at a line break, a sentence end or a space, in that order of preference, and
    never inside a mention.

    Parameters
    ----------
    document
        The tagged text.

    Returns
    -------
    list of range
        One or more consecutive ranges of character offsets that cover the text.
    """
    text, boundaries = document.text, [0]
    while len(text) - boundaries[-1] > SEGMENT_CHARACTERS:
        end = boundaries[-1] + SEGMENT_CHARACTERS
        separator_offsets = (
            (text.rfind(separator, end - SEGMENT_CHARACTERS // 3, end), separator)
            for separator in ("\n", ". ", " ")
        )
        boundary = next(
            (offset + len(separator) for offset, separator in separator_offsets if offset >= 0), end
        )
        preceding_count = _count_mentions_before(document, boundary)
        boundaries.append(
            max(boundary, document.mentions[preceding_count - 1].end)
            if preceding_count
            else boundary
        )
    return [range(start, stop) for start, stop in pairwise([*boundaries, len(text)])]


def find_mention_indices(document: Document, segment: range) -> range:
    """Find the mentions that start in a segment.

    Parameters
    ----------
    document
        The tagged text.
    segment
        A range of character offsets.

    Returns
    -------
    range
        Indices into `document.mentions`.
    """
    return range(
        _count_mentions_before(document, segment.start),
        _count_mentions_before(document, segment.stop),
    )


def render_highlighted_text(
    text: str, segment: range, mentions: Iterable[Mention], *, height: int
) -> None:
    """Render a segment of a text verbatim, with mentions highlighted by role.

    Parameters
    ----------
    text
        The whole text.
    segment
        The range of character offsets to render.
    mentions
        The mentions to highlight. They must be inside `segment`, in text order.
    height
        The maximum height in pixels, above which the text scrolls.
    """
    fragments, offset = [], segment.start
    for mention in mentions:
        fragments += [
            escape_html(text[offset : mention.start]),
            f'<mark class="role-{mention.role}" data-role="{mention.role}" '
            f'title="{escape_html(_format_tooltip(mention))}">{escape_html(mention.text)}</mark>',
        ]
        offset = mention.end
    fragments.append(escape_html(text[offset : segment.stop]))
    st.html(
        build_style_tag("highlighted_text")
        + f'<div class="tagged" style="max-height:{height}px" tabindex="0" role="region" '
        f'aria-label="The tagged text">{"".join(fragments)}</div>'
    )


def format_confidences(mention: Mention) -> tuple[str, str]:
    """Format the confidences of a mention's role and place.

    Parameters
    ----------
    mention
        A resolved mention.

    Returns
    -------
    role_confidence, place_confidence : str
        Each is a percentage or "corrected". The second is empty if no place was resolved.
    """
    role_confidence = (
        "corrected" if mention.role_corrected else format_probability(mention.confidence)
    )
    if mention.place_corrected:
        return role_confidence, "corrected"
    return role_confidence, format_probability(mention.place_confidence) if mention.place else ""


def render_role_filter(key: str) -> list[Role]:
    """Render the legend of roles, whose entries toggle them.

    Parameters
    ----------
    key
        A widget key suffix that is unique on the page.

    Returns
    -------
    list of Role
        The selected roles.
    """
    st.html(f"<style>{ROLE_COLOR_CSS}</style>")
    return render_legend_filter(
        "Roles to show",
        {role: (style.color, style.letter) for role, style in ROLE_STYLES.items()},
        key=f"roles-{key}",
        descriptions={role: style.description for role, style in ROLE_STYLES.items()},
    )


def escape_html(text: str) -> str:
    """Replace ASCII punctuation, tabs and line breaks with numeric character references.

    Parameters
    ----------
    text
        Untrusted text.

    Returns
    -------
    str
        HTML with no character that is special to Jinja, JavaScript or `textwrap.dedent`.
    """
    return re.sub(r"[\t\n\r!-/:-@\[-`{-~]", lambda match: f"&#{ord(match[0])};", text)


def format_place_precision(place: Place) -> str:
    """Format a place's kind or, if its position is approximate, its uncertainty.

    Parameters
    ----------
    place
        An exact or approximate place.

    Returns
    -------
    str
        For example "town" or "approximate, within 12 km".
    """
    if place.radius_km is None:
        return place.kind
    return f"approximate, within {max(1, place.radius_km):,.0f} km"


def format_place_label(place: Place) -> str:
    """Format a label that distinguishes a place from others with the same name.

    Parameters
    ----------
    place
        An exact or approximate place.

    Returns
    -------
    str
        The place's hierarchy, then its precision in parentheses.
    """
    return f"{format_place_hierarchy(place)} ({format_place_precision(place)})"


def _format_tooltip(mention: Mention) -> str:
    role_confidence, place_confidence = format_confidences(mention)
    place_line = (
        f"{format_place_label(mention.place)}: {place_confidence}" if mention.place else "No place"
    )
    return f"{mention.role.capitalize()}: {role_confidence}\n{place_line}"


def _count_mentions_before(document: Document, offset: int) -> int:
    return bisect_left(document.mentions, offset, key=lambda mention: mention.start)
