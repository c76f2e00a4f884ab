"""A BERT that scores every span of a name's words as its stem."""

import torch
from torch import Tensor, nn
from transformers import BertModel

from toponymy.derivation.pointer import PROMPT_TOKEN, WORD_START_TOKEN
from toponymy.training.onnx_export import export_to_onnx

_MASKED_SCORE = -1e4  # for token pairs that do not delimit a span of words


class StemModel(nn.Module):
    """Scores the span from token i to token j as start(i) + end(j).

    The span (0, 0), at [CLS], means no stem. The token embeddings are 90% of the encoder's weights.
    They are frozen, so that tokens unseen in training stay comparable with the rest, and quantized
    to 8 bits before training, so that training and inference use the same values.

    Parameters
    ----------
    encoder
        The pretrained BERT, whose layers are shared and not copied.
    """

    quantized_embeddings: Tensor
    embedding_scales: Tensor

    def __init__(self, encoder: BertModel) -> None:
        super().__init__()
        embeddings = encoder.embeddings.word_embeddings.weight.detach()
        scales = embeddings.abs().amax(dim=1, keepdim=True).clamp(min=1e-9) / 127
        self.register_buffer("quantized_embeddings", (embeddings / scales).round().to(torch.int8))
        self.register_buffer("embedding_scales", scales)
        self.position_embeddings = encoder.embeddings.position_embeddings
        segment_embeddings = encoder.embeddings.token_type_embeddings.weight.detach()
        self.token_type_embeddings = nn.Parameter(segment_embeddings[[0, 1, 1]])
        self.layer_norm = encoder.embeddings.LayerNorm
        self.layers = encoder.encoder.layer
        self.head = nn.Linear(encoder.config.hidden_size, 2)

    def forward(self, prompts: Tensor) -> Tensor:
        """Score all spans.

        Parameters
        ----------
        prompts
            Token id and token type from `PromptEncoder`, shape (names, tokens, 2).

        Returns
        -------
        Tensor
            Shape (names, tokens²). The span (i, j) is column i · tokens + j.
        """
        token_ids, token_types = prompts.unbind(dim=-1)
        token_indices = torch.arange(token_ids.shape[1])
        embeddings = self.quantized_embeddings[token_ids].float() * self.embedding_scales[token_ids]
        hidden_states = self.layer_norm(
            embeddings
            + self.token_type_embeddings[token_types]
            + self.position_embeddings(token_indices)
        )
        for layer in self.layers:
            hidden_states = layer(hidden_states)
        start_scores, end_scores = self.head(hidden_states).unbind(dim=-1)

        is_word_start = token_types == WORD_START_TOKEN
        is_span = (
            is_word_start[:, :, None]
            & is_word_start[:, None, :]
            & (token_indices[:, None] <= token_indices)
        )
        is_null_span = token_indices[:, None] + token_indices == 0
        scores = start_scores[:, :, None] + end_scores[:, None, :]
        return torch.where(is_span | is_null_span, scores, _MASKED_SCORE).flatten(1)


def get_span_index(prompt: list[tuple[int, int]], stem: range) -> int:
    """Return the column of `StemModel`'s output that corresponds to `stem`.

    Parameters
    ----------
    prompt
        The id and type of each token.
    stem
        Word indices.

    Returns
    -------
    int
        The column index; 0 if `stem` is empty.
    """
    word_starts = [
        index for index, (_, token_type) in enumerate(prompt) if token_type == WORD_START_TOKEN
    ]
    return word_starts[stem[0]] * len(prompt) + word_starts[stem[-1]] if stem else 0


def export_stem_model(model: StemModel) -> bytes:
    """Export the stem model.

    Parameters
    ----------
    model
        Switched to evaluation mode.

    Returns
    -------
    bytes
        The serialized ONNX graph that `StemSpanExtractor` runs.
    """
    example = torch.full((2, 5, 2), PROMPT_TOKEN)
    inputs = {"prompts": (example, {0: "names", 1: "pieces"})}
    return bytes(
        export_to_onnx(model, inputs, {"scores": {0: "names", 1: "runs"}}).SerializeToString()
    )
