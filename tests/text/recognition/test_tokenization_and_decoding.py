"""Tokenization, sliding windows and decoding, with a fake model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toponymy.text.document import Role
from toponymy.text.recognition import sliding_window
from toponymy.text.recognition.decoding import (
    LOGIT_COUNT,
    ROLES,
    BioTag,
    compute_role_probabilities,
    decode_spans,
)
from toponymy.text.recognition.recogniser import (
    TAGGER_CHECKPOINT_DIRECTORY,
    TOKENIZER_FILENAME,
    Recogniser,
)
from toponymy.text.recognition.tokenizer import TaggerTokenizer, TokenCase, TokenGap

TOKENIZER = TaggerTokenizer(
    (TAGGER_CHECKPOINT_DIRECTORY / TOKENIZER_FILENAME).read_text(encoding="utf-8")
)


def get_token_id(word):
    return TOKENIZER.tokenize(word).inputs[0, 0]


class FakeModel:
    """A model that tags only "New York", and records the token ids of each window."""

    def __init__(self):
        self.windows = []

    def __call__(self, inputs):
        self.windows.append(inputs[:, 0])
        logits = np.zeros((len(inputs), LOGIT_COUNT), np.float32)
        logits[:, BioTag.OUTSIDE] = 1
        logits[inputs[:, 0] == get_token_id("new"), BioTag.BEGIN] = 9
        logits[inputs[:, 0] == get_token_id("york"), BioTag.INSIDE] = 9
        logits[:, len(BioTag) + ROLES.index(Role.TARGET)] = 9
        return logits


def test_tokens_record_case_and_gap():
    _, cases, gaps = TOKENIZER.tokenize("New YORK,\nin\r\n\r\n1900").inputs.T
    assert list(cases) == [
        TokenCase.TITLE,
        TokenCase.UPPER,
        TokenCase.NONE,
        TokenCase.LOWER,
        TokenCase.NONE,
    ]
    assert list(gaps[1:]) == [TokenGap.SPACE, TokenGap.NO_SPACE, TokenGap.LINE, TokenGap.PARAGRAPH]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["ab ", "It. ", "🎉", "x,", "\n"]), st.integers(0, 400))))
def test_each_name_is_detected_once_regardless_of_window_boundaries(filler_runs):
    text = "".join(f"{filler * count} New York " for filler, count in filler_runs)
    model = FakeModel()
    mentions = Recogniser(model, TOKENIZER).predict(text)
    assert [mention.text for mention in mentions] == ["New York"] * len(filler_runs)
    assert all(len(window) <= sliding_window.MAX_WINDOW_TOKENS + 2 for window in model.windows)


def test_model_input_is_linear_in_text_length():
    sentence = "Somebody mentioned something interesting about New York. "
    count = 1_000_000 // len(sentence)
    model = FakeModel()
    mentions = Recogniser(model, TOKENIZER).predict(sentence * count)
    assert [mention.start for mention in mentions] == [
        index * len(sentence) + sentence.index("New") for index in range(count)
    ]
    assert sum(map(len, model.windows)) < 2 * count * len(TOKENIZER.tokenize(sentence))


def test_subject_sentence_is_prefixed_to_later_windows():
    subject = "New York is a port."
    model = FakeModel()
    Recogniser(model, TOKENIZER).predict(f"{subject} " + "Ships come and go. " * 200)
    subject_token_ids = list(TOKENIZER.tokenize(subject).inputs[:, 0])
    assert len(model.windows) > 3
    assert all(
        list(window[1 : 1 + len(subject_token_ids)]) == subject_token_ids
        for window in model.windows
    )


@pytest.mark.parametrize(
    ("bio_tags", "gaps", "expected_spans"),
    [
        ([1, 2, 0, 1, 1], [2, 2, 2, 2, 2], [range(2), range(3, 4), range(4, 5)]),
        ([1, 0, 0], [2, TokenGap.SAME_WORD, 2], [range(2)]),
        ([1, 2], [2, TokenGap.LINE], [range(2)]),
        ([1, 2], [2, TokenGap.PARAGRAPH], [range(1)]),
        ([0, 2], [2, 2], []),
    ],
)
def test_decoded_spans_are_whole_words_with_valid_transitions(bio_tags, gaps, expected_spans):
    logits = np.eye(LOGIT_COUNT)[bio_tags] * 5
    logits[:, BioTag.OUTSIDE] += 1
    logits[np.array(bio_tags) == BioTag.OUTSIDE, BioTag.BEGIN] = -9
    assert decode_spans(logits, np.array(gaps)) == expected_spans


def test_same_name_pooling_changes_only_uncertain_role():
    logits = np.zeros((4, LOGIT_COUNT))
    logits[[0, 1, 2, 3], [3, 3, 4, 4]] = 9, 9, 0.5, 9
    spans = [range(index, index + 1) for index in range(4)]
    probabilities = compute_role_probabilities(logits, spans, ["paris"] * 4)
    assert list(probabilities.argmax(axis=1)) == [0, 0, 0, 1]
    assert probabilities.sum(axis=1) == pytest.approx(1)
