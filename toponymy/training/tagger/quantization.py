"""ONNX export and 8-bit quantization of the tagger."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from toponymy.training.onnx_export import export_to_onnx
from toponymy.training.tagger.model import TaggerModel


def apply_smoothquant(model: TaggerModel, calibration_inputs: Sequence[Tensor]) -> TaggerModel:
    """Rescale the linear layers to reduce quantization error (SmoothQuant, Xiao et al. 2023).

    A few input channels of a layer are ten times larger than the rest, and one 8-bit scale has to
    cover them all. Those channels are scaled down and their weights scaled up.

    Parameters
    ----------
    model
        Not modified.
    calibration_inputs
        Unpadded inputs of shape (tokens, 3), on which activation ranges are measured.

    Returns
    -------
    TaggerModel
        A copy, in evaluation mode, that computes the same function.
    """
    model = deepcopy(model).eval().requires_grad_(False)
    peaks = {
        module: torch.zeros(module.in_features)
        for module in model.modules()
        if isinstance(module, nn.Linear)
    }

    def record_activation_peak(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        peaks[layer] = torch.maximum(peaks[layer], inputs[0].abs().amax(dim=(0, 1)))

    hooks = [layer.register_forward_pre_hook(record_activation_peak) for layer in peaks]
    for inputs in calibration_inputs:
        model(inputs[None])
    for hook, (layer, peak) in zip(hooks, peaks.items(), strict=True):
        hook.remove()
        typical_peak = torch.maximum(peak.median(), peak.max() / 100).clamp(min=1e-6)
        channel_scales = (peak / typical_peak).clamp(min=1).rsqrt()
        layer.weight.div_(channel_scales)
        layer.register_forward_pre_hook(lambda _, inputs, scales=channel_scales: inputs[0] * scales)
    return model


def export_tagger(model: TaggerModel) -> bytes:
    """Export the tagger with float32 weights.

    Parameters
    ----------
    model
        Switched to evaluation mode.

    Returns
    -------
    bytes
        A serialized ONNX graph that scores one unpadded sequence.
    """
    example = torch.ones(1, 5, 3, dtype=torch.int64)
    graph = export_to_onnx(
        model, {"inputs": (example, {1: "pieces"})}, {"scores": {1: "pieces"}}, fold_constants=True
    )
    return bytes(graph.SerializeToString())


def quantize_graph(graph: bytes) -> bytes:
    """Quantize the weights to integers, with one scale per column.

    The weights use 7 of their 8 bits: without VNNI, x86 adds pairs of products in 16 bits, and
    full-range weights would saturate the sum.

    Parameters
    ----------
    graph
        The result of `export_tagger`.

    Returns
    -------
    bytes
        The serialized quantized graph.
    """
    with TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "tagger.onnx")
        quantize_dynamic(
            onnx.load_from_string(graph),
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return path.read_bytes()
