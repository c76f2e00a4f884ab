"""Text segmentation, the document editor and batches, without Streamlit pages."""

from threading import Event

import pytest

import toponymy
from toponymy.text import pipeline
from toponymy.text.document import Document, Mention, Role
from toponymy.text.sources import read_table
from toponymy.ui.tagging import highlights, state
from toponymy.ui.tagging.state import DocumentEditor, TaggingBatch

LONDON = "London is a city in Ontario, Canada. Toronto is not far from London."


def test_segment_boundaries_do_not_split_mentions():
    text = "New York " * 3000
    mentions = [
        Mention(offset, offset + 8, "New York", Role.TARGET, 1) for offset in range(0, len(text), 9)
    ]
    document = Document(text, mentions)
    segments = highlights.split_into_segments(document)
    assert "".join(text[segment.start : segment.stop] for segment in segments) == text
    for segment in segments:
        count = text[segment.start : segment.stop].count("New York")
        assert len(highlights.find_mention_indices(document, segment)) == count


def test_role_applies_to_one_mention_or_to_all_repeats():
    editor = DocumentEditor(toponymy.tag(LONDON))
    for apply_to_repeats, expected_count in [(False, 1), (True, 2)]:
        editor.set_role(0, Role.CHILD, apply_to_repeats=apply_to_repeats)
        assert sum(mention.role_corrected for mention in editor.document.mentions) == expected_count
        editor.undo_last_change()


@pytest.mark.parametrize("next_text", ["slow", "quick"])
def test_running_job_is_reused_for_same_text_and_cancelled_for_another(monkeypatch, next_text):
    editor = DocumentEditor(Document("", []))
    started_texts, fractions, finish_event = [], [], Event()

    def fake_tag_text(text, hint, on_progress):
        started_texts.append(text)
        if text == "slow":
            on_progress(0.25)
            finish_event.wait()
        return Document(text, [], hint=hint)

    def simulate_rerun(fraction):
        fractions.append(fraction)
        editor.update_text(next_text, None, lambda _: finish_event.set())
        finish_event.set()

    monkeypatch.setattr(pipeline, "tag_text", fake_tag_text)
    editor.update_text("slow", None, simulate_rerun)
    assert (editor.document.text, editor.version) == (next_text, 1)
    assert started_texts.count("slow") == 1
    assert fractions[0] == 0.25


def test_undo_stack_is_limited_by_character_count(monkeypatch):
    monkeypatch.setattr(state, "MAX_UNDO_CHARACTERS", 2 * len(LONDON))
    editor = DocumentEditor(toponymy.tag(LONDON))
    for role in (Role.CHILD, Role.PARENT, Role.ADJACENT):
        editor.set_role(0, role, apply_to_repeats=False)
    assert [step.mentions[0].role for step in editor.undo_stack] == [Role.CHILD, Role.PARENT]


@pytest.mark.parametrize(
    ("limit_name", "limit"), [("MAX_BATCH_CHARACTERS", 100), ("MAX_BATCH_MENTIONS", 8)]
)
def test_batch_stops_at_size_limit(monkeypatch, limit_name, limit):
    monkeypatch.setattr(state, limit_name, limit)
    batch = TaggingBatch(
        read_table("a.csv", b"text\n" + f'"{LONDON}"\n'.encode() * 5), "text", None, None
    )
    assert list(batch.tag_remaining_rows()) == [1, 2]
    assert batch.is_full
    assert not batch.is_running


def test_interrupted_batch_resumes_at_next_row():
    batch = TaggingBatch(read_table("a.csv", b"text\none\ntwo\nthree\n"), "text", None, None)
    next(batch.tag_remaining_rows())
    assert list(batch.tag_remaining_rows()) == [2, 3]
    rows = [(result.row, result.entry.text) for result in batch.get_results()]
    assert rows == [(1, "one"), (2, "two"), (3, "three")]
