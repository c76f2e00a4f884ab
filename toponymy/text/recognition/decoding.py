"""Decode the tagger's logits into spans and role probabilities, and calibrate the latter."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from toponymy.text.document import Role
from toponymy.text.recognition.tokenizer import TokenGap
from toponymy.types import FloatArray, IntArray

ROLES = tuple(Role)
_TARGET_INDEX = ROLES.index(Role.TARGET)

# Added to the OUTSIDE logit, because a low-confidence span seldom has the correct boundaries.
_OUTSIDE_LOGIT_BIAS = 1.0
# The weight, in a mention's role logits, of the mean over all mentions of the same name.
_SAME_NAME_POOLING_WEIGHT = 0.5
# Added to the TARGET logit of the name that is most probably the subject.
_SUBJECT_LOGIT_BIAS = 1.0


class BioTag(IntEnum):
    """Whether a word is outside a name, begins one or continues one."""

    OUTSIDE = 0
    BEGIN = 1
    INSIDE = 2


LOGIT_COUNT = len(BioTag) + len(ROLES)  # per token: the BIO logits, then the role logits


class PlattCalibration(NamedTuple):
    """Platt scaling: log-odds become `slope` · log-odds + `shift`. The default is the identity."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, raw_probabilities: FloatArray) -> FloatArray:
        """Calibrate probabilities, preserving their order if `slope` is positive.

        Parameters
        ----------
        raw_probabilities
            Values in (0, 1], of any shape.

        Returns
        -------
        FloatArray
            Calibrated values of the same shape.
        """
        return np.asarray(1 / (1 + np.exp(-self.shift) * (1 / raw_probabilities - 1) ** self.slope))


def decode_spans(logits: FloatArray, gaps: IntArray) -> list[range]:
    """Find the highest-scoring valid sequence of BIO tags by the Viterbi algorithm.

    Each word is tagged by its first token. INSIDE cannot follow OUTSIDE or a paragraph break.

    Parameters
    ----------
    logits
        Shape (token count, `LOGIT_COUNT`).
    gaps
        Shape (token count,): the `TokenGap` before each token.

    Returns
    -------
    list of range
        The token indices of each name, in text order.
    """
    word_starts = np.flatnonzero(gaps != TokenGap.SAME_WORD)
    path_scores = [0.0, -np.inf, -np.inf]  # of the best path that ends in each `BioTag`
    backpointers = []
    for (outside, begin, inside), gap in zip(
        logits[word_starts, : len(BioTag)].tolist(), gaps[word_starts].tolist(), strict=True
    ):
        best_tag = max(BioTag, key=path_scores.__getitem__)
        best_name_tag = max(BioTag.BEGIN, BioTag.INSIDE, key=path_scores.__getitem__)
        path_scores = [
            path_scores[best_tag] + outside + _OUTSIDE_LOGIT_BIAS,
            path_scores[best_tag] + begin,
            -np.inf if gap == TokenGap.PARAGRAPH else path_scores[best_name_tag] + inside,
        ]
        backpointers.append((best_tag, best_tag, best_name_tag))

    spans, span_stop = [], len(gaps)
    tag = max(BioTag, key=path_scores.__getitem__)
    for word_start, previous_tags in zip(
        reversed(word_starts.tolist()), reversed(backpointers), strict=True
    ):
        if tag == BioTag.BEGIN:
            spans.append(range(word_start, span_stop))
        if tag != BioTag.INSIDE:
            span_stop = word_start
        tag = previous_tags[tag]
    return spans[::-1]


def compute_role_probabilities(
    token_logits: FloatArray, spans: Sequence[range], surface_forms: Sequence[str]
) -> FloatArray:
    """Compute the uncalibrated probability of each role for each span.

    Mentions of one place share a role, so their logits are shrunk toward the mean for their name;
    only partly, because one name can refer to two places. Nearly every text has a subject, but the
    model scores spans independently, so the most probable subject gets `_SUBJECT_LOGIT_BIAS`.

    Parameters
    ----------
    token_logits
        Shape (token count, `LOGIT_COUNT`).
    spans
        The token indices of each name.
    surface_forms
        The normalized text of each span. Spans with equal forms are pooled.

    Returns
    -------
    FloatArray
        Shape (span count, role count), with columns in the order of `ROLES`. Each row sums to 1.
    """
    logits = _pool_role_logits(token_logits, spans)
    id_by_name: dict[str, int] = {}
    name_ids = np.array(
        [id_by_name.setdefault(name, len(id_by_name)) for name in surface_forms], dtype=int
    )
    sums = np.zeros((len(id_by_name), len(ROLES)))
    np.add.at(sums, name_ids, logits)
    means = sums[name_ids] / np.bincount(name_ids)[name_ids, None]
    logits = (1 - _SAME_NAME_POOLING_WEIGHT) * logits + _SAME_NAME_POOLING_WEIGHT * means
    if id_by_name:
        subject_id = name_ids[_compute_softmax(logits)[:, _TARGET_INDEX].argmax()]
        logits[name_ids == subject_id, _TARGET_INDEX] += _SUBJECT_LOGIT_BIAS
    return _compute_softmax(logits)


def find_subject_span(logits: FloatArray, spans: Sequence[range]) -> range | None:
    """Find the first span whose probability of being the TARGET exceeds 0.5.

    Parameters
    ----------
    logits
        Shape (token count, `LOGIT_COUNT`).
    spans
        The token indices of each name, in text order.

    Returns
    -------
    range or None
        A member of `spans`, or None if none qualifies.
    """
    probabilities = _compute_softmax(_pool_role_logits(logits, spans))[:, _TARGET_INDEX]
    return next((span for span, p in zip(spans, probabilities, strict=True) if p > 0.5), None)


def _pool_role_logits(logits: FloatArray, spans: Sequence[range]) -> FloatArray:
    """Return the mean role logits of each span's tokens, with shape (span count, role count)."""
    means = [logits[span.start : span.stop, len(BioTag) :].mean(axis=0) for span in spans]
    return np.reshape(means, (-1, len(ROLES)))


def _compute_softmax(logits: FloatArray) -> FloatArray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))
