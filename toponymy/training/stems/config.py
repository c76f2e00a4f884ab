"""Hyperparameters of the stem model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StemConfig:
    """Training settings of the stem model. The field names are stored in the model card.

    Attributes
    ----------
    encoder
        Hugging Face id or directory of an uncased BERT.
    category
        Whether the prompt includes the feature's category.
    epochs
        Number of passes over the examples.
    plain_share
        Fraction of the unambiguous names that each epoch samples. Ambiguous names are all used.
    batch
        Maximum number of names in a batch.
    rate
        Peak learning rate.
    seed
        Seed of the initial weights and of the sampling.
    """

    encoder: str = "google/bert_uncased_L-2_H-128_A-2"
    category: bool = True
    epochs: int = 6
    plain_share: float = 0.25
    batch: int = 64
    rate: float = 1e-3
    seed: int = 0
