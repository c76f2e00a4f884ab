"""Training, evaluation and ONNX export of every model. Needs the `train` extra."""
