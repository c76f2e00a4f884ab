"""Predict, with a small BERT span extractor, which words of a name come from another name."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from toponymy.derivation.stems import ParsedName
from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime.model_card import CheckpointFormat
from toponymy.runtime.onnx_session import create_session
from toponymy.types import IntArray

STEM_CHECKPOINT_DIRECTORY = CHECKPOINTS_DIRECTORY / "stems"
MODEL_FILENAME = "stems.onnx"
TOKENIZER_FILENAME = "tokenizer.json"
STEM_CHECKPOINT_FORMAT = CheckpointFormat(
    "stem model", version=1, filenames=[MODEL_FILENAME, TOKENIZER_FILENAME]
)

# Token types: the category or a special token, the first token of a word, and a later one.
PROMPT_TOKEN, WORD_START_TOKEN, WORD_CONTINUATION_TOKEN = range(3)
_MAX_TOKENS_PER_WORD = 4  # later tokens of a word are dropped
_MAX_BATCH_TOKENS = 512
_NAMES_PER_CHUNK = 4096  # bounds the number of prompts in memory


class PromptEncoder:
    """Encodes "[CLS] category [SEP] name [SEP]" as WordPiece tokens.

    Parameters
    ----------
    tokenizer_json
        A serialized Hugging Face tokenizer.
    """

    def __init__(self, tokenizer_json: str) -> None:
        tokenizer = Tokenizer.from_str(tokenizer_json)

        @lru_cache(2**12)
        def encode_text(
            text: str, first_token_type: int, continuation_token_type: int
        ) -> list[tuple[int, int]]:
            ids = tokenizer.encode(text, add_special_tokens=False).ids[:_MAX_TOKENS_PER_WORD]
            return [
                (token_id, continuation_token_type if index else first_token_type)
                for index, token_id in enumerate(ids)
            ]

        self._encode_text = encode_text
        (self._cls_token,) = encode_text("[CLS]", PROMPT_TOKEN, PROMPT_TOKEN)
        (self._sep_token,) = encode_text("[SEP]", PROMPT_TOKEN, PROMPT_TOKEN)

    def __call__(self, name: ParsedName, category: str) -> list[tuple[int, int]]:
        """Encode one prompt.

        Parameters
        ----------
        name
            A name from `stems.parse`.
        category
            The category of its feature.

        Returns
        -------
        list of tuple
            The vocabulary id and the token type of each token.
        """
        name_tokens = [
            token
            for word in name.words
            for token in self._encode_text(word, WORD_START_TOKEN, WORD_CONTINUATION_TOKEN)
        ]
        category_tokens = self._encode_text(category, PROMPT_TOKEN, PROMPT_TOKEN)
        return [self._cls_token, *category_tokens, self._sep_token, *name_tokens, self._sep_token]


class StemSpanExtractor:
    """An exported stem model. Threads can share an instance.

    Parameters
    ----------
    onnx_model, tokenizer_json
        The serialized model and tokenizer.
    """

    def __init__(self, onnx_model: bytes, tokenizer_json: str) -> None:
        self._session = create_session(onnx_model)
        self._encode_prompt = PromptEncoder(tokenizer_json)

    @classmethod
    def load(cls, checkpoint_directory: Path) -> StemSpanExtractor:
        """Validate a checkpoint against its card, and load it.

        Parameters
        ----------
        checkpoint_directory
            The directory that contains `card.json`.

        Returns
        -------
        StemSpanExtractor
            The model, ready for `predict_spans`.

        Raises
        ------
        CheckpointError
            If a file is missing, damaged or from a newer release.
        """
        STEM_CHECKPOINT_FORMAT.read_card(checkpoint_directory)
        return cls(
            (checkpoint_directory / MODEL_FILENAME).read_bytes(),
            (checkpoint_directory / TOKENIZER_FILENAME).read_bytes().decode(),
        )

    def predict_spans(self, names: Sequence[ParsedName], categories: Sequence[str]) -> list[range]:
        """Predict the most probable span of derived words in each name.

        Prompts are batched by length, without padding, so that no prompt affects another's result.

        Parameters
        ----------
        names
            Names from `stems.parse`.
        categories
            The category of each name's feature.

        Returns
        -------
        list of range
            For each name, the indices into its `words`; empty if no words are derived.
        """
        spans = [range(0)] * len(names)
        for chunk_start in range(0, len(names), _NAMES_PER_CHUNK):
            prompts_by_length: dict[int, dict[int, list[tuple[int, int]]]] = defaultdict(dict)
            for row in range(chunk_start, min(chunk_start + _NAMES_PER_CHUNK, len(names))):
                prompt = self._encode_prompt(names[row], categories[row])
                prompts_by_length[len(prompt)][row] = prompt
            for length, prompts in prompts_by_length.items():
                rows, batch_size = list(prompts), _MAX_BATCH_TOKENS // length
                for batch in (rows[i : i + batch_size] for i in range(0, len(rows), batch_size)):
                    batch_spans = self._predict_batch(
                        np.array([prompts[row] for row in batch], np.int64)
                    )
                    for row, span in zip(batch, batch_spans, strict=True):
                        spans[row] = span
        return spans

    def _predict_batch(self, prompts: IntArray) -> list[range]:
        """Return the word span for each prompt in an array of shape (batch, length, 2)."""
        (scores,) = self._session.run(None, {"prompts": prompts})
        # The scores are a flattened (first token, last token) matrix.
        token_spans = np.c_[np.divmod(scores.argmax(axis=1), prompts.shape[1])]
        # Words are numbered from 1. A span that starts before the first word means no span.
        word_numbers = (prompts[..., 1] == WORD_START_TOKEN).cumsum(axis=1)
        word_spans = np.take_along_axis(word_numbers, token_spans, axis=1).tolist()
        return [range(first - 1, last) if first else range(0) for first, last in word_spans]


def borrowed(names: Sequence[ParsedName], categories: Sequence[str]) -> list[range]:
    """Predict with the shipped model which words of each name are taken from another feature.

    Parameters
    ----------
    names
        Names from `stems.parse`.
    categories
        The category of each name's feature.

    Returns
    -------
    list of range
        For each name, the indices into its `words`; empty if it is not derived from another name.
    """
    return _load_default_extractor().predict_spans(names, categories)


@cache
def _load_default_extractor() -> StemSpanExtractor:
    return StemSpanExtractor.load(STEM_CHECKPOINT_DIRECTORY)
