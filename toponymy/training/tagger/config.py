"""Hyperparameters of the tagger."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TaggerConfig:
    """Training settings of the tagger. The field names are stored in the model card."""

    encoder: str = "intfloat/e5-small-v2"  # Hugging Face id or directory of an uncased BERT
    head: str = "topo"  # or "linear"
    frozen: int = 3  # number of lowest encoder layers that are not trained
    epochs: int = 10
    rate: float = 1.6e-4  # peak learning rate
    pieces: int = 700  # approximate number of tokens in a batch
    seed: int = 0
