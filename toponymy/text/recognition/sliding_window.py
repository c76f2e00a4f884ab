"""Apply a model with a limited input length to a text of any length, in overlapping windows."""

from collections.abc import Callable

import numpy as np

from toponymy.text.recognition.decoding import LOGIT_COUNT, decode_spans, find_subject_span
from toponymy.text.recognition.tokenizer import TaggerTokenizer, TokenSequence
from toponymy.types import FloatArray, IntArray, ProgressCallback

# Maps one window from `TaggerTokenizer.add_special_tokens` to the logits of each of its tokens.
TaggerFunction = Callable[[IntArray], FloatArray]

# A window is: [CLS], subject prefix, left context, stride, right context, [SEP].
# Only the logits of the stride are kept.
MAX_WINDOW_TOKENS = 320  # excluding [CLS] and [SEP]; bounds memory
_SUBJECT_PREFIX_TOKENS = 48  # repeats the sentence that names the subject
_LEFT_CONTEXT_TOKENS = 48
_RIGHT_CONTEXT_TOKENS = 24
_STRIDE_TOKENS = (
    MAX_WINDOW_TOKENS - _SUBJECT_PREFIX_TOKENS - _LEFT_CONTEXT_TOKENS - _RIGHT_CONTEXT_TOKENS
)


def compute_token_logits(
    tokens: TokenSequence,
    tokenizer: TaggerTokenizer,
    model: TaggerFunction,
    on_progress: ProgressCallback,
) -> FloatArray:
    """Compute the logits of every token of a text.

    Roles are relative to the subject, so once a window names the subject, its sentence is prefixed
    to every later window.

    Parameters
    ----------
    tokens
        The whole text, from `tokenizer.tokenize`.
    tokenizer
        Supplies sentence boundaries and the special tokens.
    model
        Computes the logits of one window.
    on_progress
        Called after each window with the fraction of tokens processed, from 0 to 1.

    Returns
    -------
    FloatArray
        Shape (token count, `LOGIT_COUNT`).
    """
    logits = np.zeros((len(tokens), LOGIT_COUNT), np.float32)
    sentence_starts = tokenizer.find_sentence_starts(tokens)
    subject_sentence = range(0)
    start = 0
    while start < len(tokens):
        context_start = _find_sentence_start(sentence_starts, start - _LEFT_CONTEXT_TOKENS, start)
        prefix = tokens.inputs[subject_sentence.start : min(subject_sentence.stop, context_start)]
        is_last_window = len(prefix) + len(tokens) - context_start <= MAX_WINDOW_TOKENS
        end = len(tokens) if is_last_window else start + _STRIDE_TOKENS
        window_logits = model(
            tokenizer.add_special_tokens(
                prefix, tokens.inputs[context_start : end + _RIGHT_CONTEXT_TOKENS]
            )
        )
        stride_offset = 1 + len(prefix) + start - context_start  # 1 for [CLS]
        logits[start:end] = window_logits[stride_offset : stride_offset + end - start]
        if not subject_sentence and end < len(tokens):
            spans = decode_spans(logits[start:end], tokens.gaps[start:end])
            if span := find_subject_span(logits[start:end], spans):
                subject_sentence = _find_sentence_range(
                    sentence_starts, start + span.start, start + span.stop
                )
        start = end
        on_progress(start / len(tokens))
    return logits


def _find_sentence_start(sentence_starts: IntArray, min_index: int, max_index: int) -> int:
    """Return the first sentence start from `min_index` to `max_index`, or else `min_index`."""
    sentence_start = sentence_starts[np.searchsorted(sentence_starts, min_index)]
    return int(sentence_start) if sentence_start <= max_index else min_index


def _find_sentence_range(sentence_starts: IntArray, span_start: int, span_stop: int) -> range:
    """Return the tokens of the sentences around a span, truncated to `_SUBJECT_PREFIX_TOKENS`."""
    start = _find_sentence_start(
        sentence_starts, span_stop - _SUBJECT_PREFIX_TOKENS * 3 // 4, span_start
    )
    max_end = start + _SUBJECT_PREFIX_TOKENS
    end = int(sentence_starts[np.searchsorted(sentence_starts, max_end, "right") - 1])
    return range(start, end if end >= span_stop else max_end)
