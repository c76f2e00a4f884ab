"""Encoding of passages as tensors, and their grouping into padded batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from toponymy.text.recognition.decoding import ROLES, BioTag
from toponymy.text.recognition.sliding_window import MAX_WINDOW_TOKENS
from toponymy.text.recognition.tokenizer import TaggerTokenizer, TokenGap
from toponymy.training.tagger.dataset import Passage

IGNORE_INDEX = -100  # cross_entropy's ignore_index
_ROLE_INDEX = {role.name: index for index, role in enumerate(ROLES)}


@dataclass(frozen=True)
class EncodedPassage:
    """The model inputs and labels of one passage.

    Attributes
    ----------
    inputs
        Token id, case and gap, shape (tokens, 3), including [CLS] and [SEP].
    boundary_labels
        The `BioTag` of each word's first token; `IGNORE_INDEX` for other tokens.
    mention_spans
        (start token, exclusive end token, role index) of each mention.
    """

    inputs: Tensor
    boundary_labels: Tensor
    mention_spans: list[tuple[int, int, int]]


@dataclass(frozen=True)
class PassageBatch:
    """Passages padded to one length.

    Attributes
    ----------
    inputs
        Shape (passages, tokens, 3).
    attention_mask
        Shape (passages, tokens); False on padding.
    boundary_labels
        Shape (passages, tokens); `IGNORE_INDEX` on padding.
    pooling_matrix
        Shape (mentions, passages × tokens). Each row averages the tokens of one mention.
    role_labels
        The role index of each mention.
    """

    inputs: Tensor
    attention_mask: Tensor
    boundary_labels: Tensor
    pooling_matrix: Tensor
    role_labels: Tensor


def encode_passage(passage: Passage, tokenizer: TaggerTokenizer) -> EncodedPassage:
    """Tokenize a passage and align its spans with the tokens.

    Parameters
    ----------
    passage
        Truncated to `MAX_WINDOW_TOKENS` tokens.
    tokenizer
        The encoder's tokenizer.

    Returns
    -------
    EncodedPassage
        Inputs and labels. A span that covers no token is omitted.
    """
    tokens = tokenizer.tokenize(passage.text)
    starts, ends = tokens.start_offsets[:MAX_WINDOW_TOKENS], tokens.end_offsets[:MAX_WINDOW_TOKENS]
    bio_tags, mention_spans = np.full(len(starts), BioTag.OUTSIDE), []
    for span in passage.spans:
        token_indices = np.flatnonzero((starts < span.end) & (ends > span.start))
        if len(token_indices):
            bio_tags[token_indices], bio_tags[token_indices[0]] = BioTag.INSIDE, BioTag.BEGIN
            mention_spans.append(
                (int(token_indices[0]) + 1, int(token_indices[-1]) + 2, _ROLE_INDEX[span.role])
            )
    bio_tags[tokens.gaps[:MAX_WINDOW_TOKENS] == TokenGap.SAME_WORD] = IGNORE_INDEX
    return EncodedPassage(
        torch.from_numpy(tokenizer.add_special_tokens(tokens.inputs[:MAX_WINDOW_TOKENS])),
        torch.from_numpy(np.pad(bio_tags, 1, constant_values=IGNORE_INDEX)),
        mention_spans,
    )


def collate_batch(examples: Sequence[EncodedPassage]) -> PassageBatch:
    """Pad passages to the longest and stack them.

    Parameters
    ----------
    examples
        At least one encoded passage.

    Returns
    -------
    PassageBatch
        The passages and their mentions, in order.
    """
    inputs = pad_sequence([example.inputs for example in examples], batch_first=True)
    lengths = torch.tensor([len(example.inputs) for example in examples])
    mentions = [
        (row, *mention) for row, example in enumerate(examples) for mention in example.mention_spans
    ]
    pooling_matrix = torch.zeros(len(mentions), *inputs.shape[:2])
    for index, (row, start, end, _) in enumerate(mentions):
        pooling_matrix[index, row, start:end] = 1 / (end - start)
    return PassageBatch(
        inputs,
        torch.arange(inputs.shape[1]) < lengths[:, None],
        pad_sequence(
            [example.boundary_labels for example in examples],
            batch_first=True,
            padding_value=IGNORE_INDEX,
        ),
        pooling_matrix.flatten(1),
        torch.tensor([mention[3] for mention in mentions], dtype=torch.int64),
    )


def group_by_length(
    examples: Sequence[EncodedPassage], max_batch_tokens: int, rng: Random
) -> list[list[EncodedPassage]]:
    """Group passages of similar length into shuffled batches.

    Parameters
    ----------
    examples
        The passages of one epoch.
    max_batch_tokens
        Approximate limit on a batch's tokens, including padding. A longer passage forms a batch
        alone.
    rng
        Perturbs the lengths and shuffles the batches.

    Returns
    -------
    list of list of EncodedPassage
        Each passage occurs in exactly one batch.
    """
    batches: list[list[EncodedPassage]] = [[]]
    for example in sorted(examples, key=lambda e: len(e.inputs) + 3 * rng.random()):
        if batches[-1] and (len(batches[-1]) + 1) * len(example.inputs) > max_batch_tokens:
            batches.append([])
        batches[-1].append(example)
    rng.shuffle(batches)
    return batches
