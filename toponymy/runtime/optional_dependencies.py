"""Detect whether the optional training dependencies are installed."""

from importlib.util import find_spec

TRAIN_EXTRA_INSTALL_COMMAND = 'pip install ".[train]"'


def has_train_extra() -> bool:
    """Return True if the `train` extra is installed, without importing its packages."""
    return all(map(find_spec, ["torch", "onnx"]))
