"""The character LSTM of a large atlas, which has the location in its recurrence.

    r_t = [embedding(x_t), h_t-1] ⊙ (1 + G e(unit))
    h_t = LSTM cell with gates W r_t + U e(unit)
    P(x_t+1 | x_1 … x_t, unit) = softmax(MLP(h_t, x_t, e(unit)) + B e(unit))

The letters are lowercase. Two more outputs predict their case.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from toponymy.training.large.generator_config import GeneratorConfig

_CASE_OUTPUT_COUNT = 2
_ENCODER_HIDDEN_SIZE = 256
# Adam takes full-sized steps on rarely updated rows, so this lowers the offsets' learning rate.
_UNIT_OFFSET_SCALE = 0.1


class UnitEncoder(nn.Module):
    """e(unit): an MLP over the classifier's unit vector, plus country and unit offsets.

    Parameters
    ----------
    unit_features
        Standardized inputs, shape (units, features).
    unit_country_indices
        Country of each unit.
    location_size
        Size of the embedding.
    """

    unit_features: Tensor
    unit_country_indices: Tensor

    def __init__(
        self, unit_features: Tensor, unit_country_indices: Tensor, location_size: int
    ) -> None:
        super().__init__()
        self.register_buffer("unit_features", unit_features, persistent=False)
        self.register_buffer("unit_country_indices", unit_country_indices, persistent=False)
        unit_count, feature_count = unit_features.shape
        country_count = int(unit_country_indices.max()) + 1
        self.input_layer = nn.Linear(feature_count, _ENCODER_HIDDEN_SIZE)
        self.output_layer = nn.Linear(_ENCODER_HIDDEN_SIZE, location_size)
        self.skip_layer = nn.Linear(feature_count, location_size, bias=False)
        self.country_offsets = nn.Parameter(torch.zeros(country_count, _ENCODER_HIDDEN_SIZE))
        self.unit_offsets = nn.Parameter(torch.zeros(unit_count, location_size))

    def forward(self, unit_indices: Tensor) -> Tensor:
        """Embed units.

        Parameters
        ----------
        unit_indices
            Shape (names,).

        Returns
        -------
        Tensor
            Shape (names, location size). Each row has a root mean square of 1.
        """
        features = self.unit_features[unit_indices]
        country_offsets = F.embedding(self.unit_country_indices[unit_indices], self.country_offsets)
        hidden = F.gelu(self.input_layer(features) + country_offsets)
        embedding = self.output_layer(hidden) + self.skip_layer(features)
        embedding = F.rms_norm(embedding, embedding.shape[1:])
        return embedding + _UNIT_OFFSET_SCALE * F.embedding(unit_indices, self.unit_offsets)


class ConditionalLstm(nn.Module):
    """The LSTM and its output layers.

    Parameters
    ----------
    alphabet_size
        Number of symbols, including the boundary.
    config
        Gives the sizes of the layers.
    """

    def __init__(self, alphabet_size: int, config: GeneratorConfig) -> None:
        super().__init__()
        self.hidden_size = hidden_size = config.hidden_size
        input_size, head_size = config.embedding_size + hidden_size, hidden_size * 5 // 8
        self.output_sizes = [alphabet_size, _CASE_OUTPUT_COUNT]
        self.embedding = nn.Embedding(alphabet_size, config.embedding_size)
        self.gates = nn.Linear(input_size, 4 * hidden_size, bias=False)
        self.head = nn.Linear(input_size, head_size, bias=False)
        self.output_layer = nn.Linear(head_size, sum(self.output_sizes), bias=False)
        # The gains of the input, and the biases of the gates, the head and the output layer.
        self.conditioning_sizes = [input_size, 4 * hidden_size, head_size, sum(self.output_sizes)]
        self.conditioning = nn.Linear(config.location_size, sum(self.conditioning_sizes))

    def forward(
        self, codes_by_step: list[Tensor], locations: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run over a packed batch, whose names are sorted by descending length.

        Parameters
        ----------
        codes_by_step
            For each step, the input symbols of the names that have not ended.
        locations
            e(unit), shape (names, location size).
        state
            The hidden and cell states, shape (2, names, hidden size).

        Returns
        -------
        logits
            Of the next symbol, with one row per input symbol, in the order of `codes_by_step`.
        case_logits
            For each input symbol, the log odds that it is uppercase if it is inside a word, and
            that its word is capitalized if it ends one.
        next_state
            Of the names in the last step.
        """
        gains, gate_biases, head_biases, output_biases = self.conditioning(locations / 4).split(
            self.conditioning_sizes, dim=1
        )
        gains = 1 + gains
        hidden, cell = state.unbind()
        outputs = []
        for step, codes in enumerate(codes_by_step):
            if step and len(codes) < len(hidden):
                hidden, cell, gains, gate_biases, head_biases, output_biases = (
                    tensor[: len(codes)]
                    for tensor in (hidden, cell, gains, gate_biases, head_biases, output_biases)
                )
            embeddings = self.embedding(codes)
            inputs = torch.cat([embeddings, hidden], dim=1) * gains
            gates = torch.addmm(gate_biases, inputs, self.gates.weight.T).sigmoid()
            input_gate, forget_gate, candidate, output_gate = torch.split(
                gates, self.hidden_size, dim=1
            )
            cell = forget_gate * cell + input_gate * (4 * candidate - 2)  # 2 tanh(x / 2)
            hidden = output_gate * cell.tanh()
            inputs = torch.cat([embeddings, hidden], dim=1) * gains
            features = torch.addmm(head_biases, inputs, self.head.weight.T).relu()
            outputs.append(torch.addmm(output_biases, features, self.output_layer.weight.T))
        logits, case_logits = torch.split(torch.cat(outputs), list(self.output_sizes), dim=1)
        return logits, case_logits, torch.stack([hidden, cell])


class InferenceStep(nn.Module):
    """One step of the LSTM on quantized unit embeddings, as it is exported.

    Parameters
    ----------
    lstm
        The trained network.
    location_scales
        The factors that dequantize an embedding, shape (location size,).
    """

    location_scales: Tensor

    def __init__(self, lstm: ConditionalLstm, location_scales: Tensor) -> None:
        super().__init__()
        self.lstm = lstm
        self.register_buffer("location_scales", location_scales)

    def forward(
        self, codes: Tensor, locations: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Read one symbol of each name. The parameters are the ONNX inputs.

        Parameters
        ----------
        codes
            Shape (names,).
        locations
            e(unit) as int8, shape (names, location size).
        state
            Shape (2, names, hidden size).

        Returns
        -------
        log_probabilities, case_logits, next_state
            As `ConditionalLstm.forward`, with the logits of the next symbol normalized.
        """
        logits, case_logits, next_state = self.lstm(
            [codes], locations.float() * self.location_scales, state
        )
        return logits.log_softmax(dim=1), case_logits, next_state
