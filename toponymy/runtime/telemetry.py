"""Opt out of the telemetry of dependencies. Streamlit's is off in `.streamlit/config.toml`."""

import os

_OPT_OUT_VARIABLES = (
    # `onnxruntime.disable_telemetry_events()` does not stop the uploader or the device identifier.
    "ORT_DISABLE_TELEMETRY",
    # Covers huggingface_hub, transformers and hf_xet, which reports every download.
    "HF_HUB_DISABLE_TELEMETRY",
    # Otherwise transformers asks a web service to convert any model that has no safetensors file.
    "DISABLE_SAFETENSORS_CONVERSION",
)


def disable_telemetry() -> None:
    """Set the opt-out variables for this process and its children.

    The libraries read them on import, so this must run first.
    """
    os.environ.update(dict.fromkeys(_OPT_OUT_VARIABLES, "1"))
