"""The character LSTM that models P(name | location).

    h_t = LSTM(x_1 … x_t-1)
    P(x_t | x_1 … x_t-1, location) = softmax(b(h_t) + W(h_t) e(location))

The location is not an input of the recurrence, so one pass over a name scores it in every unit.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from toponymy.training.atlas.config import AtlasConfig
from toponymy.types import IntArray

_FOURIER_FREQUENCY_COUNT = 96


class LetterModel(nn.Module):
    """The LSTM and its location-dependent output layer.

    Parameters
    ----------
    alphabet_size
        Number of symbols, including the boundary.
    config
        Gives `hidden`, `rank` and `dropout`.
    """

    def __init__(self, alphabet_size: int, config: AtlasConfig) -> None:
        super().__init__()
        self.alphabet_size = alphabet_size
        self.embedding = nn.Sequential(nn.Embedding(alphabet_size, 64), nn.Dropout(0.1))
        self.lstm = nn.LSTM(64, config.hidden, batch_first=True)
        self.dropout = nn.Dropout(config.dropout)
        self.bias = nn.Linear(config.hidden, alphabet_size)
        self.location_weights = nn.Sequential(
            nn.Linear(config.hidden, 96), nn.GELU(), nn.Linear(96, alphabet_size * config.rank)
        )

    def forward(
        self, codes: Tensor, location_embeddings: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Compute the logits of the next symbol at each step and location.

        Parameters
        ----------
        codes
            Symbol codes, shape (names, steps).
        location_embeddings
            e(location), shape (names or 1, locations, rank).
        state
            The LSTM's hidden and cell states; zeros if None.

        Returns
        -------
        logits
            Shape (names, steps, alphabet size, locations).
        next_state
            The LSTM state after the last step.
        """
        hidden_states, next_state = self.lstm(self.embedding(codes), state)
        hidden_states = self.dropout(hidden_states)
        name_count, step_count = codes.shape
        # Appending the bias to the weights saves a pass over the large logit tensor.
        weights = self.location_weights(hidden_states).reshape(
            name_count, step_count * self.alphabet_size, -1
        )
        weights = torch.cat([weights, self.bias(hidden_states).reshape(name_count, -1, 1)], dim=2)
        location_embeddings = torch.cat(
            [location_embeddings, torch.ones_like(location_embeddings[:, :, :1])], dim=2
        )
        logits = weights @ location_embeddings.transpose(1, 2)
        return logits.reshape(name_count, step_count, self.alphabet_size, -1), next_state


class LocationEncoder(nn.Module):
    """e(location): an MLP over random Fourier features of a position.

    Parameters
    ----------
    rank
        Size of the embedding.
    country_indices
        Country of each unit, which lets the embedding change abruptly at a national border; or
        None.
    """

    frequencies: Tensor

    def __init__(self, rank: int, country_indices: IntArray | None) -> None:
        super().__init__()
        scales = torch.logspace(math.log10(2), math.log10(50), _FOURIER_FREQUENCY_COUNT)
        self.register_buffer(
            "frequencies", F.normalize(torch.randn(2, _FOURIER_FREQUENCY_COUNT), dim=0) / scales
        )
        self.input_layer = nn.Linear(2 * _FOURIER_FREQUENCY_COUNT, 256)
        self.output_layers = nn.Sequential(nn.GELU(), nn.Dropout(0.1), nn.Linear(256, rank))
        self.country_embedding = CountryEmbedding(country_indices, 256)

    def forward(self, xy: Tensor, unit_indices: Tensor) -> Tensor:
        """Embed positions.

        Parameters
        ----------
        xy
            Positions in spacings, shape (positions, 2).
        unit_indices
            The unit that contains each position.

        Returns
        -------
        Tensor
            Shape (positions, rank).
        """
        # Autocast would round a matrix product to bfloat16.
        phase = (xy[..., None] * self.frequencies).sum(dim=-2)
        hidden = self.input_layer(torch.cat([phase.sin(), phase.cos()], dim=-1))
        embedding: Tensor = self.output_layers(self.country_embedding(hidden, unit_indices))
        return embedding


class CountryEmbedding(nn.Module):
    """Adds a learned vector for each unit's country.

    Parameters
    ----------
    country_indices
        Country of each unit. If None, the module is the identity.
    embedding_size
        Size of the vectors.
    """

    country_indices: Tensor | None

    def __init__(self, country_indices: IntArray | None, embedding_size: int) -> None:
        super().__init__()
        self.register_buffer(
            "country_indices", None if country_indices is None else torch.tensor(country_indices)
        )
        if country_indices is not None:
            self.vectors = nn.Parameter(torch.zeros(country_indices.max() + 1, embedding_size))

    def forward(self, hidden: Tensor, unit_indices: Tensor | slice = slice(None)) -> Tensor:
        """Add to each row the vector of its unit's country.

        Parameters
        ----------
        hidden
            Shape (rows, embedding size).
        unit_indices
            The unit of each row. By default the rows are all units, in order.

        Returns
        -------
        Tensor
            The same shape as `hidden`.
        """
        if self.country_indices is None:
            return hidden
        # Few batches update a given country's vector, so the factor raises its learning rate.
        return hidden + 4 * self.vectors[self.country_indices[unit_indices]]


class InferenceLetterModel(nn.Module):
    """The letter model with a precomputed embedding per unit, as it is exported.

    Parameters
    ----------
    model
        The trained LSTM.
    location_embeddings
        Shape (units, rank).
    """

    location_embeddings: Tensor

    def __init__(self, model: LetterModel, location_embeddings: Tensor) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("location_embeddings", location_embeddings)

    def forward(
        self, codes: Tensor, targets: Tensor, units: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run the LSTM from `state` and score `targets`. The parameters are the ONNX inputs.

        Parameters
        ----------
        codes, targets
            The input symbol and the symbol to score at each step, shape (names, steps).
        units
            Unit indices, shape (names or 1, units).
        state
            The LSTM's hidden and cell states, shape (2, names, hidden).

        Returns
        -------
        target_log_probabilities
            Shape (names, steps, units).
        next_log_probabilities
            Of every symbol after the last step, in each name's first unit: (names, alphabet size).
        next_state
            The same shape as `state`.
        """
        logits, next_state = self.model(
            codes, self.location_embeddings[units], (state[:1], state[1:])
        )
        return (
            compute_target_log_probabilities(logits, targets),
            logits[:, -1, :, 0].log_softmax(1),
            torch.cat(next_state),
        )


def compute_target_log_probabilities(logits: Tensor, targets: Tensor) -> Tensor:
    """Evaluate the log softmax of `logits` at `targets`.

    This dominates the cost of locating a name, so it makes one pass and does not subtract the
    maximum. Trained logits stay far below 88, where the float32 exponential overflows.

    Parameters
    ----------
    logits
        Shape (names, steps, alphabet size, locations).
    targets
        Symbol codes, shape (names, steps).

    Returns
    -------
    Tensor
        Shape (names, steps, locations).
    """
    alphabet_size = logits.shape[2]
    target_indices = torch.arange(targets.numel()) * alphabet_size + targets.flatten()
    normalizer = (torch.ones(1, alphabet_size) @ logits.exp())[:, :, 0]
    return logits.flatten(0, 2)[target_indices].reshape(normalizer.shape) - normalizer.log()
