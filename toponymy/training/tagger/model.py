"""The tagger network (a BERT encoder with a Topo-BERT or linear head) and its loss."""

from collections.abc import Iterable, Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import BertModel

from toponymy.text.recognition.decoding import LOGIT_COUNT, ROLES, BioTag
from toponymy.text.recognition.tokenizer import TokenCase, TokenGap
from toponymy.training.tagger.collation import IGNORE_INDEX, PassageBatch

# The case and gap embeddings start at zero, so this factor raises their learning rate.
_ORTHOGRAPHIC_EMBEDDING_SCALE = 30


class TopoBertHead(nn.Module):
    """Topo-BERT's head: a convolution of 1,024 filters, max pooling, and 256 dense units.

    Parameters
    ----------
    hidden_size
        Size of the encoder's hidden states.
    """

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        # A convolution of width 3, written as the matrix product that int8 kernels run fastest.
        self.convolution = nn.Linear(3 * hidden_size, 1024)
        self.dense = nn.Linear(512, 256)
        self.output = nn.Linear(256, LOGIT_COUNT)

    def forward(self, hidden_states: Tensor) -> Tensor:
        """Score each token. Pooling is over pairs of filters, which preserves the length.

        Parameters
        ----------
        hidden_states
            Shape (passages, tokens, hidden size).

        Returns
        -------
        Tensor
            Shape (passages, tokens, `LOGIT_COUNT`).
        """
        padded = F.pad(hidden_states, (0, 0, 1, 1))
        filters = self.convolution(
            torch.cat([padded[:, :-2], hidden_states, padded[:, 2:]], dim=-1)
        )
        pooled = torch.maximum(filters[..., :512], filters[..., 512:]).relu()
        logits: Tensor = self.output(self.dense(pooled).relu())
        return logits


class TaggerModel(nn.Module):
    """Predicts a `BioTag` and a role for each token.

    The case and gap embeddings are added above the frozen layers, so that no gradient has to pass
    through those layers.

    Parameters
    ----------
    encoder
        The pretrained BERT, whose layers are shared and not copied.
    head_type
        "topo" for `TopoBertHead`, or "linear".
    frozen_layer_count
        Number of lowest layers that, like the token embeddings, are not trained.
    """

    def __init__(self, encoder: BertModel, head_type: str, frozen_layer_count: int) -> None:
        super().__init__()
        hidden_size = encoder.config.hidden_size
        self.embeddings = encoder.embeddings.requires_grad_(False)
        self.lower = encoder.encoder.layer[:frozen_layer_count].requires_grad_(False)
        self.upper = encoder.encoder.layer[frozen_layer_count:]
        self.case_embeddings = nn.Parameter(torch.zeros(len(TokenCase), hidden_size))
        self.gap_embeddings = nn.Parameter(torch.zeros(len(TokenGap), hidden_size))
        self.head = (
            TopoBertHead(hidden_size)
            if head_type == "topo"
            else nn.Linear(hidden_size, LOGIT_COUNT)
        )
        for module in list(self.modules()):
            if isinstance(dropout := getattr(module, "dropout", None), nn.Dropout):
                module.dropout = _CachedMaskDropout(dropout.p)

    def forward(self, inputs: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """Score each token.

        Parameters
        ----------
        inputs
            Token id, `TokenCase` and `TokenGap`, shape (passages, tokens, 3).
        attention_mask
            Shape (passages, tokens), False on padding; None if there is no padding.

        Returns
        -------
        Tensor
            Shape (passages, tokens, `LOGIT_COUNT`): the `BioTag` logits, then the role logits.
        """
        orthographic_embeddings = F.embedding(inputs[..., 1], self.case_embeddings) + F.embedding(
            inputs[..., 2], self.gap_embeddings
        )
        hidden_states = (
            self.compute_frozen_states(inputs[..., 0], attention_mask)
            + _ORTHOGRAPHIC_EMBEDDING_SCALE * orthographic_embeddings
        )
        hidden_states = _apply_layers(self.upper, hidden_states, attention_mask)
        logits: Tensor = self.head(
            hidden_states if attention_mask is None else hidden_states * attention_mask[..., None]
        )
        return logits

    def compute_frozen_states(self, token_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
        """Apply the token embeddings and the frozen layers.

        Parameters
        ----------
        token_ids
            Shape (passages, tokens).
        attention_mask
            See `forward`.

        Returns
        -------
        Tensor
            Shape (passages, tokens, hidden size).
        """
        return _apply_layers(self.lower, self.embeddings(token_ids), attention_mask)


def _apply_layers(
    layers: Iterable[nn.Module], hidden_states: Tensor, attention_mask: Tensor | None
) -> Tensor:
    for layer in layers:
        hidden_states = layer(
            hidden_states, None if attention_mask is None else attention_mask[:, None, None, :]
        )
    return hidden_states


class _CachedMaskDropout(nn.Module):
    """Dropout with a random slice of a cached mask; sampling masks is 1/6 of a CPU step."""

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.p:
            return states
        size = states.numel()
        start = int(torch.randint(size, ()))
        mask = _get_dropout_mask(self.p, (2 * size).bit_length())
        return states * mask[start : start + size].view_as(states)


@cache
def _get_dropout_mask(p: float, log2_length: int) -> Tensor:
    """Return a fixed dropout mask of 2**`log2_length` values, scaled by 1 / (1 - `p`)."""
    return (torch.rand(2**log2_length, generator=torch.Generator().manual_seed(0)) >= p) / (1 - p)


def compute_class_weights(role_indices: Sequence[int]) -> Tensor:
    """Compute Topo-BERT's class weights, W_i = N / (M · N_i).

    Parameters
    ----------
    role_indices
        The roles of N mentions, N_i of which have role i. An absent role counts as one mention.

    Returns
    -------
    Tensor
        One weight for each of the M roles.
    """
    counts = torch.bincount(
        torch.tensor(role_indices, dtype=torch.int64), minlength=len(ROLES)
    ).clamp(1)
    return counts.sum() / (len(ROLES) * counts)


def compute_tagger_loss(logits: Tensor, batch: PassageBatch, role_weights: Tensor) -> Tensor:
    """Sum the cross-entropies of the words' BIO tags and of the mentions' roles.

    Parameters
    ----------
    logits
        The output of `TaggerModel` for `batch`.
    batch
        Gives the labels.
    role_weights
        The result of `compute_class_weights`.

    Returns
    -------
    Tensor
        The scalar loss, not normalized by the batch size.
    """
    boundary_logits, role_logits = logits.flatten(0, 1).tensor_split([len(BioTag)], dim=-1)
    # Weighting role i by W_i multiplies its fitted odds by W_i. Adding log W_i here lets the
    # network's own outputs stay probabilities.
    role_logits = batch.pooling_matrix @ role_logits + role_weights.log()
    return F.cross_entropy(
        boundary_logits, batch.boundary_labels.flatten(), ignore_index=IGNORE_INDEX, reduction="sum"
    ) + F.cross_entropy(
        role_logits, batch.role_labels, role_weights, reduction="sum", label_smoothing=0.01
    )
