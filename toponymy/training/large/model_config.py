"""Hyperparameters of a large atlas's name model and distances."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LargeModelConfig:
    """Sizes and schedules of the prior, the country model and the classifier."""

    # Gazetteer coverage differs widely, so a country's prior weight grows linearly up to this many
    # places, and with `prior_exponent` beyond.
    prior_cap: int = 3_000
    prior_exponent: float = 0.15

    # The country model.
    names_per_country: int = 30_000  # maximum distinct names
    max_entry_count: int = 8_000_000  # above this, singleton 5-grams are pruned

    # The classifier.
    sample_count: int = 7_000_000  # maximum; at most `max_repeat_count` per place on average
    max_repeat_count: int = 3
    batch_size: int = 1024  # maximum
    table_bits: int = 17  # log2 of the maximum number of rows in the embedding table
    embedding_size: int = 64
    hidden_size: int = 512
    vector_size: int = 128  # of name and unit vectors
    ngram_dropout: float = 0.3
    accent_dropout: float = 0.1  # probability that a training name has its accents removed
    learning_rate: float = 3e-3  # peak, for AdamW
    table_learning_rate: float = 0.15  # for row-wise Adagrad
    weight_decay: float = 0.02


@dataclass(frozen=True)
class DistanceConfig:
    """Sample and embedding sizes of the Hellinger distances."""

    names_per_unit: int = 16
    embedding_size: int = 128  # for distances between any two units
    country_embedding_size: int = 48  # for distances within a country
