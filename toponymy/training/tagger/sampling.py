"""Sampling of the passages of each training epoch."""

from collections.abc import Sequence
from random import Random

from toponymy.training.tagger.augmentation import (
    SHORT_PASSAGE_LENGTH,
    PassageAugmenter,
    PassageGrammar,
)
from toponymy.training.tagger.dataset import Passage

_SYNTHETIC_PASSAGE_RATIO = 0.12  # synthetic passages per labeled passage


class EpochSampler:
    """Samples and augments the passages of an epoch, undersampling uninformative ones.

    Parameters
    ----------
    passages
        The training set.
    grammar
        If given, the source of additional synthetic passages.
    """

    def __init__(self, passages: Sequence[Passage], grammar: PassageGrammar | None = None) -> None:
        self._passages = passages
        self._grammar = grammar
        self._augment = PassageAugmenter(passages)

    def __call__(self, rng: Random) -> list[Passage]:
        """Return the augmented passages of one epoch, drawn with `rng`."""
        sampled = [
            passage
            for passage in self._passages
            for _ in range(int(_compute_sampling_rate(passage) + rng.random()))
        ]
        if self._grammar:
            sampled += [
                self._grammar.sample_passage(rng)
                for _ in range(int(_SYNTHETIC_PASSAGE_RATIO * len(self._passages)))
            ]
        return [self._augment(passage, rng) for passage in sampled]


def _compute_sampling_rate(passage: Passage) -> float:
    """Return the expected number of copies of `passage` per epoch.

    A long passage that starts with its target is informative only through its mentions that are
    neither TARGET nor PARENT.
    """
    if not any(span.start <= len("The ") and span.role == "TARGET" for span in passage.spans):
        return 1.1
    rare_role_count = sum(span.role not in {"TARGET", "PARENT"} for span in passage.spans)
    if len(passage.text) < SHORT_PASSAGE_LENGTH:
        return 1
    return min(1, 0.15 + 100 * rare_role_count / len(passage.text))
