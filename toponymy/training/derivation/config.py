"""Hyperparameters of the derivation classifier."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DerivationConfig:
    """Gradient boosting settings. The field names are stored in the model card.

    Attributes
    ----------
    trees
        Number of boosting rounds.
    depth
        Maximum tree depth of the general model.
    rate
        Learning rate.
    human_weight
        Sample weight of a human-written etymology, relative to a model-labeled pair.
    seed
        Seed of the subsampling and of the cross-validation folds.
    """

    trees: int = 400
    depth: int = 8
    rate: float = 0.05
    human_weight: float = 2.0
    seed: int = 0
