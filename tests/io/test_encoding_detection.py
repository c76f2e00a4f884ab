"""Encodings are detected or overridden, and uncertain decoding adds a notice."""

import pytest
from streamlit.testing.v1 import AppTest

from toponymy.errors import InputError
from toponymy.io.input_file import InputFile
from toponymy.io.name_reader import read_names
from toponymy.text.sources import read_file_entry

POLISH_NAMES = ["Wrocław", "Łódź", "Świnoujście", "Częstochowa"]
POLISH_BYTES = "\r\n".join(POLISH_NAMES).encode("cp1250")


@pytest.mark.parametrize(
    ("names", "encoding", "label"),
    [
        (POLISH_NAMES, "cp1250", "Windows-1250"),
        (["Zürich", "Genève", "Neuchâtel"], "mac-roman", "Mac Roman"),
        (["Zürich", "Genève", "São Paulo"], "cp1252", "Windows-1252"),
        (["Тверь", "Москва", "Нижний Новгород"], "cp1251", "Windows-1251"),
        (["東京都", "さいたま市", "横浜市", "つくば市"], "cp932", "Shift JIS"),
    ],
)
def test_legacy_encoding_is_detected_and_reported_once(names, encoding, label):
    file = InputFile("a.txt", "\n".join(names).encode(encoding))
    assert read_names(file) == names
    (notice,) = file.notices
    assert label in notice
    assert "--encoding" in notice


@pytest.mark.parametrize(
    "text",
    [
        "🌊🎉😀" * 50,
        "Leeds\n" * 500_000 + "Zürich",
        '<meta charset="windows-1252"> Zürich',
        "ID3,Zürich",
        "+41 +AGE- ~{<:~}",
        "a\x01b\x02",
        "\ufffd was saved",
    ],
    ids=["emoji", "late", "declaration", "signature", "escapes", "controls", "replacement"],
)
def test_valid_utf8_is_decoded_exactly_without_a_notice(text):
    file = InputFile("a.txt", text.encode())
    assert file.read_text() == text
    assert file.notices == []


def test_utf8_truncated_mid_character_keeps_other_lines():
    file = InputFile("a.txt", "Zürich\nSão Paulo\nGenè".encode()[:-1])
    assert list(file.iter_lines()) == ["Zürich\n", "São Paulo\n", "Gen\ufffd"]
    assert "first on line 3" in file.notices[0]


def test_invalid_byte_is_reported_and_utf8_override_restores_valid_lines():
    file = InputFile("a.txt", "Zürich\nSão Paulo\n".encode() + b"It\x92s")
    file.read_text()
    assert "is not valid UTF-8" in file.notices[0]
    overridden_file = file.with_encoding("UTF8")
    assert overridden_file.read_text() == "Zürich\nSão Paulo\nIt\ufffds"
    (notice,) = overridden_file.notices
    assert "first on line 3" in notice


def test_explicit_encoding_overrides_detection():
    file = InputFile("a.txt", POLISH_BYTES).with_encoding("latin-1")
    assert read_names(file)[0] == "Wroc³aw"
    assert file.notices == []
    assert read_names(file.with_encoding(None)) == POLISH_NAMES


@pytest.mark.parametrize("encoding", ["klingon", "", "hex", "rot13", "idna", "unicode_escape"])
def test_unknown_encoding_is_rejected(encoding):
    with pytest.raises(InputError, match="not a known encoding"):
        InputFile("a.txt", b"Au").with_encoding(encoding)


def test_utf16_override_without_byte_order_mark_is_rejected():
    with pytest.raises(InputError, match="is not in UTF-16"):
        read_names(InputFile("a.txt", b"Bern\nChur\n"), encoding="utf-16")


def test_notices_for_path_are_logged_or_stored_in_entry(tmp_path, caplog):
    path = tmp_path / "a.txt"
    path.write_bytes(POLISH_BYTES)
    assert read_names(path) == POLISH_NAMES
    assert "Windows-1250" in caplog.text
    assert list(read_file_entry(path, tmp_path).notices) == caplog.messages


def render_upload():
    import streamlit as st

    from toponymy.ui.uploads import render_encoding_selector, render_file_notices

    if st.session_state.get("is_visible", True):
        file = render_encoding_selector(st.session_state["file"], "encoding")
        st.text(file.read_text())
        render_file_notices(file.notices)


def test_selected_encoding_persists_until_upload_changes():
    app = AppTest.from_function(render_upload, default_timeout=30)
    app.session_state["file"] = InputFile.from_upload("a.txt", POLISH_BYTES)
    assert app.run().text[0].value.startswith("Wrocław")
    assert "1250" in app.info[0].value
    assert app.selectbox[0].select("cp1252").run().text[0].value.startswith("Wroc³aw")
    assert not app.info
    for is_visible in (False, True):
        app.session_state["is_visible"] = is_visible
        app.run()
    assert app.text[0].value.startswith("Wroc³aw")
    app.session_state["file"] = InputFile.from_upload("a.txt", "Zürich".encode())
    assert app.run().text[0].value == "Zürich"
