"""File uploaders that retain their file across pages, with an encoding selector and notices."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import streamlit as st

from toponymy.io.encoding_detection import ENCODING_LABELS
from toponymy.io.input_file import InputFile
from toponymy.io.limits import MAX_UPLOAD_MB
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.state.session import get_session_state

# These formats fix or declare the encoding of their strings.
_BINARY_SUFFIXES = {".xlsx", ".xlsm", ".gpkg", ".parquet", ".geoparquet", ".pbf"}
_AUTO_DETECT_OPTION = "Detect automatically"

type _FileIdentity = tuple[str, int]  # the name, and the hash of the content


@dataclass
class UploadState:
    """A session's uploads. Each mapping is indexed by widget key.

    Attributes
    ----------
    files
        The current file of each uploader. Streamlit discards its own copy when it is unmounted.
    change_counts
        How many times each uploader has changed.
    encodings
        The file that each encoding selector was last rendered for, and the selected option.
    """

    files: dict[str, InputFile] = field(default_factory=dict)
    change_counts: Counter[str] = field(default_factory=Counter)
    encodings: dict[str, tuple[_FileIdentity, str]] = field(default_factory=dict)


def render_file_uploader(
    label: str, *, key: str, help_text: str | None = None, max_megabytes: int = MAX_UPLOAD_MB
) -> InputFile | None:
    """Render an uploader whose file survives a visit to another tab or page.

    After such a visit the widget itself is empty, so a button below it removes the retained file.

    Parameters
    ----------
    label
        The uploader's label.
    key
        The widget key, which is unique in the app.
    help_text
        The tooltip.
    max_megabytes
        The maximum file size.

    Returns
    -------
    InputFile or None
        The latest upload, or None if there is none or it was removed.
    """
    state = get_session_state(UploadState)

    def store_upload() -> None:
        state.change_counts[key] += 1
        if upload := st.session_state[key]:
            state.files[key] = InputFile.from_upload(upload.name, upload.getvalue(), max_megabytes)
        else:
            discard_upload(key)

    widget_value = st.file_uploader(
        label, max_upload_size=max_megabytes, key=key, on_change=store_upload, help=help_text
    )
    file = state.files.get(key)
    if file and widget_value is None:
        st.button(
            f"Remove {escape_markdown(file.name[:60])}",
            key=f"{key}-remove",
            icon=":material/close:",
            type="tertiary",
            on_click=discard_upload,
            args=[key],
        )
    return file


def render_uploader_with_encoding(
    label: str, *, key: str, help_text: str | None = None
) -> InputFile | None:
    """Render an uploader, and an encoding selector unless the file's format is binary.

    Parameters
    ----------
    label, key, help_text
        As for `render_file_uploader`.

    Returns
    -------
    InputFile or None
        The upload with the selected encoding, or None if there is no upload.
    """
    file = render_file_uploader(label, key=key, help_text=help_text)
    with st.container():
        if file is None or file.suffix in _BINARY_SUFFIXES:
            return file
        return render_encoding_selector(file, f"{key}-encoding")


def get_upload_id(key: str) -> str:
    """Return an id that changes with every upload, even of identical bytes.

    Parameters
    ----------
    key
        The uploader's key.

    Returns
    -------
    str
        The id. A widget whose key contains it is reset to its default for each file.
    """
    return f"{key}-{get_session_state(UploadState).change_counts[key]}"


def discard_upload(key: str) -> None:
    """Release the file that is retained for an uploader, if there is one.

    Parameters
    ----------
    key
        The uploader's key.
    """
    get_session_state(UploadState).files.pop(key, None)


def render_encoding_selector(file: InputFile, key: str) -> InputFile:
    """Render a selectbox of text encodings for a file.

    The selection survives a visit to another page, and is reset to detection for the next file.

    Parameters
    ----------
    file
        The upload.
    key
        The widget key.

    Returns
    -------
    InputFile
        `file` with the selected encoding, or with automatic detection.
    """
    encodings = get_session_state(UploadState).encodings
    identity = file.name, hash(file.content)  # bytes cache their hash
    previous_identity, encoding = encodings.get(key, (None, _AUTO_DETECT_OPTION))
    if previous_identity != identity:
        st.session_state[key] = _AUTO_DETECT_OPTION
    elif key not in st.session_state:
        st.session_state[key] = encoding
    encoding = st.selectbox(
        "Encoding",
        [_AUTO_DETECT_OPTION, *ENCODING_LABELS],
        format_func=lambda option: ENCODING_LABELS.get(option, option),
        key=key,
        help="Change this if accented or non-Latin letters of a text file look wrong.",
    )
    encodings[key] = identity, encoding
    return file.with_encoding(None if encoding == _AUTO_DETECT_OPTION else encoding)


def render_file_notices(notices: Sequence[str]) -> None:
    """Display the notices from reading a file, in a slot that is reserved even if there are none.

    Parameters
    ----------
    notices
        Unescaped sentences, such as `InputFile.notices`.
    """
    slot = st.empty()
    if notices:
        slot.info("\n\n".join(map(escape_markdown, notices)), icon=":material/info:")
