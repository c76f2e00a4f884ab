"""Hyperparameters of the generator of a large atlas."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GeneratorConfig:
    """The size of the generator, the sampling of its training names, and its schedule."""

    sample_count: int = 1_500_000  # training names, counting repeats; fewer for a small corpus
    max_repeats: float = 4.0  # maximum expected number of times that one place is sampled
    country_exponent: float = 0.5  # a country's share of the sample is its size to this power
    duplicate_exponent: float = 0.7  # a name with n places in a country has weight n^-this in each

    max_letters: int = 200  # maximum size of the alphabet
    hidden_size: int = 256  # size of the LSTM state
    embedding_size: int = 32  # size of a letter's embedding
    location_size: int = 64  # size of a unit's embedding

    batch_size: int = 256
    learning_rate: float = 8e-3  # peak value
    weight_decay: float = 0.03
