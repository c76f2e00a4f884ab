"""Hyperparameters of atlas training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AtlasConfig:
    """Model sizes and training schedules. The field names are stored in model cards.

    A spacing is the side of a square unit of mean area. It is the models' unit of distance.
    """

    seed: int = 0
    held_out: float = 0.05  # fraction of the distinct names that is held out for calibration
    obscure: bool = False  # take the held-out names and the prior from places of population 0
    widen: bool = False  # lower the exponents until 80% credible regions have 80% coverage
    temper: float = 1.0  # final factor on the exponents, for inputs unlike the held-out names
    spacing: float | None = None  # km; overrides the spacing where the units' areas vary widely
    letters: int = 120  # maximum size of the alphabet
    plain: float = 0.0  # probability that a training name has its accents removed

    # If set, the models receive each unit's country, and the prior counts at most this many places
    # per country, because gazetteer coverage differs widely between countries.
    country_cap: int | None = None
    training_cap: int | None = None  # the same cap, applied to the sampling of training names

    # The letter model, P(name | location).
    epochs: int = 24
    hidden: int = 320  # size of the LSTM state
    rank: int = 24  # size of the location embedding
    dropout: float = 0.3
    rate: float = 4e-3  # peak learning rate
    jitter: float = 0.5  # standard deviation of the noise on each position, in spacings

    # The n-gram model, which weights a name's n-gram counts and smooths them spatially.
    gram_epochs: int = 3
    gram_names: int | None = None  # maximum names per epoch; the count table still has all names
    longest_gram: int = 8
    neighbours: int = 24  # nearest units that a short-range kernel covers
    anchors: int = 256  # k-means centers on which the long-range kernels are evaluated

    # Hellinger distances.
    samples: int = 32  # names sampled per unit
