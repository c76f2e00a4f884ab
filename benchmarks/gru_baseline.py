"""The blog post's model: a three-layer GRU whose initial state is a function of location.

The recurrence depends on the location, so locating one name runs the network once per unit.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.training.loop import TrainingRun
from toponymy.types import FloatArray

LAYER_COUNT, HIDDEN_SIZE, MAX_NAME_LENGTH = 3, 192, 16
_COORDINATE_SCALE_KM = 100  # scales coordinates to about ±1


class LocationGRU(nn.Module):
    """P(x_t | x_1 … x_t-1, location) = softmax(f1(h_t)), with h_0 = f2(location)."""

    def __init__(self, alphabet_size: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(alphabet_size, 32)
        self.f2 = nn.Sequential(
            nn.Linear(2, 128), nn.ReLU(), nn.Linear(128, LAYER_COUNT * HIDDEN_SIZE)
        )
        self.gru = nn.GRU(32, HIDDEN_SIZE, LAYER_COUNT, batch_first=True, dropout=0.1)
        self.f1 = nn.Sequential(
            nn.Linear(HIDDEN_SIZE, 128), nn.ReLU(), nn.Linear(128, alphabet_size)
        )

    def forward(self, codes: Tensor, xy: Tensor) -> Tensor:
        """Compute the log-likelihood of each name at its location.

        Parameters
        ----------
        codes
            Encoded names, shape (batch, length).
        xy
            Projected coordinates in km, shape (batch, 2).

        Returns
        -------
        Tensor
            Log-likelihoods, shape (batch,).
        """
        encoded_location = self.f2(xy / _COORDINATE_SCALE_KM).tanh()
        initial_state = encoded_location.reshape(-1, LAYER_COUNT, HIDDEN_SIZE).transpose(0, 1)
        hidden_states, _ = self.gru(self.embed(codes[:, :-1]), initial_state.contiguous())
        return -F.cross_entropy(
            self.f1(hidden_states).transpose(1, 2), codes[:, 1:], reduction="none"
        ).sum(1)

    @torch.inference_mode()
    def compute_unit_log_likelihoods(self, codes: Tensor, unit_centers: FloatArray) -> FloatArray:
        """Compute the log-likelihood of one name in every unit.

        Parameters
        ----------
        codes
            The encoded name, shape (1, length).
        unit_centers
            Projected coordinates in km, shape (units, 2).

        Returns
        -------
        FloatArray
            Log-likelihoods, shape (units,).
        """
        xy = torch.tensor(unit_centers, dtype=torch.float32)
        return np.asarray(self(codes.expand(len(xy), -1), xy).numpy())


def pad_codes(codes: Tensor) -> Tensor:
    """Truncate or zero-pad encoded names to the blog post's fixed length.

    Parameters
    ----------
    codes
        Encoded names, shape (batch, length).

    Returns
    -------
    Tensor
        Shape (batch, `MAX_NAME_LENGTH` + 1), including the start symbol.
    """
    return F.pad(codes, (0, MAX_NAME_LENGTH + 1 - codes.shape[1]))


def fit_gru(corpus: TrainingCorpus, run: TrainingRun, *, epochs: int) -> LocationGRU:
    """Train as in the blog post, on each distinct name of at most `MAX_NAME_LENGTH` characters.

    Parameters
    ----------
    corpus
        Names and coordinates. Held-out places are excluded.
    run
        Provides the seed and the directory for resuming.
    epochs
        Number of passes over the names.

    Returns
    -------
    LocationGRU
        The trained model.
    """
    places = corpus.places[~corpus.places["held_out"]].drop_duplicates("normalized_name")
    places = places[places["normalized_name"].str.len() <= MAX_NAME_LENGTH]
    codes = pad_codes(torch.tensor(corpus.alphabet.encode(places["normalized_name"].tolist())))
    xy = torch.tensor(places[["x", "y"]].to_numpy(np.float32))
    torch.manual_seed(run.seed)
    model = LocationGRU(len(corpus.alphabet))
    run.fit(
        "Post",
        model,
        lambda: list(torch.split(torch.randperm(len(codes)), 128)),
        lambda batch_indices: (
            -model(codes[batch_indices], xy[batch_indices]).mean() / MAX_NAME_LENGTH
        ),
        epochs=epochs,
        learning_rate=4e-3,
        weight_decay=0.01,
    )
    return model
