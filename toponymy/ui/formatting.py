"""Text formatting and colors that several pages use."""

import re

POSITIVE_EVIDENCE_COLOR = "#d1553f"
NEGATIVE_EVIDENCE_COLOR = "#4a86b8"


def escape_markdown(text: str) -> str:
    """Escape text so that Streamlit's Markdown displays it literally.

    Parameters
    ----------
    text
        Untrusted text, which may contain markup, URLs, emoji codes or directives.

    Returns
    -------
    str
        One line of Markdown, with each run of whitespace collapsed to a space.
    """
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    # URLs, email addresses and :codes: are matched after unescaping, so a joiner interrupts them.
    return re.sub(r"(\\[:@]|(?<=www))", "\\1\N{WORD JOINER}", escaped, flags=re.IGNORECASE)


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, as in "1 text" or "1,200 texts".

    Parameters
    ----------
    count
        The number of items.
    noun
        A singular noun whose plural adds "s".

    Returns
    -------
    str
        The count with thousands separators, followed by the singular or plural noun.
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
