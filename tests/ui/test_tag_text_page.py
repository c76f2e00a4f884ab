"""Uploads and corrections on the Tag text page, without a browser."""

import pytest

from tests.ui.widgets import find_widget, get_app_state, select_tab
from toponymy.text import results
from toponymy.text.document import Role
from toponymy.text.sources import read_table
from toponymy.ui.tagging import batch_view, document_view
from toponymy.ui.tagging.batch_view import BatchState
from toponymy.ui.tagging.inputs import TextInputState
from toponymy.ui.tagging.state import TaggingBatch

OSLO, LIMA = "Oslo is a city in Norway.", "Lima is a city in Peru."
TABLE = f"id,text,paper\n1,{OSLO},Reuters\n2,{LIMA},\n3,{LIMA},\n"
POLISH = "Wrocław i Łódź to duże miasta, które leżą w Polsce."


@pytest.fixture(autouse=True)
def download_labels(monkeypatch):
    """Replace the components that need a browser, and record the downloads offered."""
    labels = []
    for module, name in [
        (document_view, "render_place_map"),
        (document_view, "render_correction_table"),
        (batch_view, "render_place_map"),
    ]:
        monkeypatch.setattr(module, name, lambda *_, **__: None)
    monkeypatch.setattr(
        document_view, "render_download_button", lambda label, *_, **__: labels.append(label)
    )
    return labels


def run_table_tab(app):
    select_tab(app, "tag-tab", "Many texts")


def upload_table(app, name, content):
    app.file_uploader[0].set_value((name, content, "text/plain"))
    run_table_tab(app)


def tag_table(app):
    next(button for button in app.button if button.label.startswith("Tag ")).click()
    run_table_tab(app)


def run_batch(content, previous_batch=None, name="a.csv"):
    corrected_rows = previous_batch.collect_corrected_rows() if previous_batch is not None else []
    batch = TaggingBatch(read_table(name, content.encode()), "text", None, None, corrected_rows)
    list(batch.tag_remaining_rows())
    return batch


def get_corrected_indices(batch):
    return [i for i, row in enumerate(batch.get_results()) if row.document.has_corrections]


def test_editing_a_text_keeps_its_corrections(open_page):
    app = open_page("Tag text", {"tag-text": OSLO})
    editor = get_app_state(app, TextInputState).editor
    editor.set_role(1, Role.TARGET, apply_to_repeats=True)
    app.text_area[0].set_value(OSLO.replace("a city", "the largest city")).run()
    assert "largest" in editor.document.text
    assert app.header[0].value == "About Norway › Europe"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", TABLE, [2]),
        ("sorted.csv", f"id,text,paper\n3,{LIMA},\n1,{OSLO},\n2,{LIMA},\n", [0]),
        ("a.csv", f"id,text,paper\n2,{OSLO},\n3,Lima is a big city in Peru.,\n", [1]),
        ("b.csv", "id,text,paper\n3,Lima is a city in Ohio.,\n", []),
    ],
    ids=["same", "sorted", "edited", "unrelated"],
)
def test_corrections_transfer_to_matching_row_of_next_batch(name, content, expected):
    first = run_batch(TABLE)
    first.get_editor(2).set_role(1, Role.TARGET, apply_to_repeats=True)
    second = run_batch(content, first, name)
    assert get_corrected_indices(second) == expected
    assert all(second.get_results()[i].document.subject.name == "Peru" for i in expected)


def test_editing_one_of_two_equal_texts_keeps_the_correction_on_that_row():
    first = run_batch(TABLE)
    first.get_editor(2).set_role(1, Role.TARGET, apply_to_repeats=True)
    edited = TABLE.replace(f"3,{LIMA}", "3,Lima is a big city in Peru.")
    assert get_corrected_indices(run_batch(edited, first)) == [2]


def test_corrections_persist_across_stopped_and_unrelated_batches():
    first = run_batch(TABLE)
    first.get_editor(2).set_place(0, None)
    stopped = TaggingBatch(first.table, "text", None, None, first.collect_corrected_rows())
    other = run_batch(f"text\n{OSLO}\n", stopped, "b.csv")
    assert get_corrected_indices(run_batch(TABLE, other)) == [2]


def test_results_and_options_are_scoped_to_their_file(open_page):
    app = open_page("Tag text", {"tag-tab": "Many texts"})
    upload_table(app, "a.csv", TABLE.encode())
    find_widget(app.selectbox, "Column of hints").select("paper")
    app.text_input[0].set_value("Ohio")
    tag_table(app)
    assert app.header[0].value == "3 texts: 3 located"
    assert "Reuters" in app.info[0].value

    get_app_state(app, BatchState).batch.get_editor(0).set_role(
        1, Role.TARGET, apply_to_repeats=True
    )
    tag_table(app)
    assert get_app_state(app, BatchState).batch.get_results()[0].document.subject.name == "Norway"

    upload_table(app, "a.csv", f"id,text,paper\n9,{LIMA},x\n".encode())
    assert not app.header
    assert (find_widget(app.selectbox, "Column of hints").value, app.text_input[0].value) == (
        None,
        "",
    )
    upload_table(app, "a.csv", TABLE.encode())
    assert app.header[0].value == "3 texts: 3 located"


def test_excel_is_offered_first_for_a_workbook(open_page, download_labels):
    app = open_page("Tag text", {"tag-tab": "Many texts"})
    workbook = results.to_bytes(run_batch(TABLE).get_results(), "xlsx")
    for name, content, expected in [("a.xlsx", workbook, 0), ("a.csv", TABLE.encode(), 5)]:
        upload_table(app, name, content)
        download_labels.clear()
        tag_table(app)
        assert download_labels.index("Excel of texts") == expected


def test_encoding_selector_decodes_a_table_again(open_page):
    app = open_page("Tag text", {"tag-tab": "Many texts"})
    content = f"text\n{POLISH.replace(',', '')}\n".encode("cp1250")
    upload_table(app, "a.csv", content)
    assert "was read as" in app.info[0].value
    find_widget(app.selectbox, "Encoding").select("cp1251")
    run_table_tab(app)
    assert app.dataframe[0].value["text"][0] == content.decode("cp1251").split("\n")[1]


def test_encoding_selector_decodes_a_text_again(open_page):
    app = open_page("Tag text", {"tag-text": OSLO})
    content = POLISH.encode("cp1250")
    app.file_uploader[0].set_value(("a.txt", content, "text/plain")).run()
    assert any("was read as" in notice.value for notice in app.run().info)
    find_widget(app.selectbox, "Encoding").select("cp1251").run()
    assert app.text_area[0].value == content.decode("cp1251")


def test_selected_row_persists_across_tab_changes(open_page):
    app = open_page("Tag text", {"tag-tab": "Many texts", "tag-text": OSLO})
    upload_table(app, "a.csv", TABLE.encode())
    tag_table(app)
    find_widget(app.button, "Next").click()
    run_table_tab(app)
    row_captions = [caption.value for caption in app.caption if caption.value.startswith("Row ")]
    select_tab(app, "tag-tab", "One text")
    assert app.text_area
    run_table_tab(app)
    assert row_captions[0] in [caption.value for caption in app.caption]
    assert not find_widget(app.button, "Previous").disabled


def test_stopped_batch_resumes_on_click(open_page):
    batch = TaggingBatch(read_table("a.csv", TABLE.encode()), "text", None, None)
    app = open_page("Tag text", {"tag-tab": "Many texts"})
    tag_table(app)
    batch.stop_tagging()
    get_app_state(app, BatchState).batch = batch
    run_table_tab(app)
    assert len(batch) == 0
    find_widget(app.button, "Tag the other 3 rows").click()
    run_table_tab(app)
    assert app.header[0].value == "3 texts: 3 located"
