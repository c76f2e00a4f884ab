"""Run models: ONNX sessions, model cards, worker processes, threads and process settings."""
