"""Export of torch models to ONNX."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn


def export_to_onnx(
    model: nn.Module,
    inputs: dict[str, tuple[Tensor, dict[int, str]]],
    outputs: dict[str, dict[int, str]],
    *,
    fold_constants: bool = False,
) -> onnx.ModelProto:
    """Trace `model` and return its ONNX graph, without stack traces.

    Parameters
    ----------
    model
        Switched to evaluation mode.
    inputs
        For each input name, in the order of `forward`: an example tensor, and the names of its
        dynamic axes by index.
    outputs
        For each output name, the names of its dynamic axes by index.
    fold_constants
        If False, ONNX Runtime folds constants at load time, which keeps megabytes of precomputed
        smoothing kernels out of the file.

    Returns
    -------
    onnx.ModelProto
        The graph, at opset 20.
    """
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # Only the tracing exporter keeps an LSTM as one operator of dynamic length.
        torch.onnx.export(
            model.eval(),
            tuple(example for example, _ in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()} | outputs,
            opset_version=20,
            do_constant_folding=fold_constants,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    for node in graph.graph.node:
        node.doc_string = ""  # a stack trace, which contains local file paths
    return graph


def convert_weights_to_float16(graph: onnx.GraphProto) -> None:
    """Store each float32 initializer as float16, followed by a cast back to float32.

    Parameters
    ----------
    graph
        Modified in place.
    """
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name = tensor.name
            float16_values = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(float16_values, f"{name}.half"))
            cast_node = onnx.helper.make_node(
                "Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT
            )
            graph.node.insert(0, cast_node)
