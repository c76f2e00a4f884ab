"""Validate the structure of an untrusted ONNX graph without loading it.

An ONNX graph is a program: it can reference other files, loop, and allocate any amount of memory.
This module rules out the first two, and `onnx_session.SandboxedSession` bounds the third.
"""

from collections.abc import Mapping

from google.protobuf import empty_pb2, message, unknown_fields

# Maps a field number of onnx.proto to the allowlist of its nested message, or to None if the
# field's content is not inspected.
AllowedFields = Mapping[int, "AllowedFields | None"]

# These allowlists exclude external data, subgraphs, functions and sparse tensors.
_TENSOR_FIELDS: AllowedFields = dict.fromkeys([1, 2, 4, 5, 7, 8, 9, 10, 11, 12])
_ATTRIBUTE_FIELDS: AllowedFields = {
    **dict.fromkeys([1, 2, 3, 4, 7, 8, 9, 13, 20]),
    5: _TENSOR_FIELDS,  # t
}
_NODE_FIELDS: AllowedFields = {
    **dict.fromkeys([1, 2, 3, 4, 6]),
    5: _ATTRIBUTE_FIELDS,  # attribute
    7: {},  # domain, which must be empty: the standard operators
}
_GRAPH_FIELDS: AllowedFields = {
    **dict.fromkeys([2, 10, 11, 12, 13]),
    1: _NODE_FIELDS,  # node
    5: _TENSOR_FIELDS,  # initializer
}
_MODEL_FIELDS: AllowedFields = {
    **dict.fromkeys([1, 2, 3, 4, 5, 6, 8]),
    7: _GRAPH_FIELDS,  # graph
}
# ONNX Runtime parses a file with this identifier at offset 4 as FlatBuffers, not as protobuf.
_ORT_FORMAT_IDENTIFIER = b"ORTM"


def is_self_contained_graph(graph: bytes) -> bool:
    """Test whether a graph has only standard operators, embedded weights and no control flow.

    Parameters
    ----------
    graph
        A serialized ONNX `ModelProto`.

    Returns
    -------
    bool
        False if any field is outside the allowlists, or `graph` is not valid protobuf.
    """
    if graph[4:8] == _ORT_FORMAT_IDENTIFIER:
        return False
    try:
        return _has_only_allowed_fields(graph, _MODEL_FIELDS)
    except message.DecodeError, TypeError:
        return False


def _has_only_allowed_fields(serialized_message: bytes, allowed_fields: AllowedFields) -> bool:
    """Check a message's field numbers recursively against `allowed_fields`."""
    # Parsing as `Empty` exposes every field as unknown, so the ONNX schema is not needed.
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(serialized_message)):
        if field.field_number not in allowed_fields:
            return False
        nested_fields = allowed_fields[field.field_number]
        if nested_fields is not None and not _has_only_allowed_fields(field.data, nested_fields):
            return False
    return True
