"""Export the n-gram network of regional atlases again, with the current ONNX exporter.

python -m scripts.reexport_atlas checkpoints/switzerland ...

Run it after a change that makes the graph faster without changing what it computes.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
import typer
from onnx import numpy_helper
from torch import Tensor

import toponymy
from toponymy.names.checkpoint_files import ATLAS_FORMAT
from toponymy.names.model import NameModel, NgramNetwork
from toponymy.runtime.model_card import CARD_FILENAME, read_card_with_metrics, record_metrics
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.fit import export_ngram_model
from toponymy.training.atlas.ngram_model import NgramModel

_MAX_LOG_LIKELIHOOD_ERROR = 1e-4  # nats; float32 rounding gives about 1e-5
_CHECKED_NAME_COUNT = 100
# The current name of each component of an initializer's name, where earlier graphs differ.
_COMPONENTS_BY_LEGACY_NAME = {
    "area": "unit_areas",
    "centres": "unit_centers",
    "context": "summary_projection",
    "convolve": "convolution",
    "countries": "country_indices",
    "country": "country_embedding",
    "direct": "letter_scorer",
    "embed": "embedding",
    "first": "first_convolution",
    "floor": "log_rate_floor",
    "inner": "correction_input",
    "kernel": "short_range_kernel",
    "lengths": "ngram_lengths",
    "moments": "position_moments",
    "name": "name_projection",
    "nearest": "nearest_indices",
    "outer": "correction_output",
    "place": "location_projection",
    "second": "second_convolution",
    "smooth": "smoothing",
    "trust": "weighting",
    "waves": "frequencies",
    "weigh": "weight_projection",
}


def main(checkpoint_directories: list[Path]) -> None:
    """Replace `grams.onnx` in each atlas, and keep its card and its recorded metrics valid."""
    for checkpoint_directory in checkpoint_directories:
        atlas = toponymy.load_atlas(checkpoint_directory)
        if not isinstance(atlas.model, NameModel):
            raise SystemExit(f"{checkpoint_directory} is not a regional atlas.")
        graph = export_ngram_model(_restore_ngram_model(atlas.model))
        names = atlas.generate(place=atlas.units["name"].iloc[0], n=_CHECKED_NAME_COUNT, seed=0)
        error = _measure_max_error(atlas.model, graph, [atlas.spell(name) for name in names])
        if not error <= _MAX_LOG_LIKELIHOOD_ERROR:
            raise SystemExit(
                f"{checkpoint_directory} is unchanged: its log likelihoods would differ by "
                f"{error:.1e}, which exceeds {_MAX_LOG_LIKELIHOOD_ERROR:.0e}."
            )
        _save_graph(checkpoint_directory, graph)
        print(f"{checkpoint_directory}: log likelihoods differ by at most {error:.1e}")


def _restore_ngram_model(model: NameModel) -> NgramModel:
    weights = _read_weights(model.ngram_network.graph)
    # The exporter stores equal buffers once.
    for buffer_name, owner in [
        ("unit_centers", "letter_scorer"),
        ("country_indices", "letter_scorer.country_embedding"),
    ]:
        if f"smoothing.{buffer_name}" in weights:
            weights[f"{owner}.{buffer_name}"] = weights[f"smoothing.{buffer_name}"]
    weights.setdefault("smoothing.anchors", weights["smoothing.unit_centers"])
    country_indices = weights.get("smoothing.country_indices")
    module = NgramModel(
        len(model.alphabet),
        weights["smoothing.unit_centers"].numpy(),
        weights["smoothing.unit_areas"].numpy(),
        weights["smoothing.prior"].numpy(),
        None if country_indices is None else country_indices.numpy(),
        AtlasConfig(
            anchors=len(weights["smoothing.anchors"]),
            neighbours=weights["smoothing.nearest_indices"].shape[1],
        ),
    )
    module.load_state_dict(weights)
    return module


def _read_weights(graph: bytes) -> dict[str, Tensor]:
    """Return a graph's initializers, keyed as in the state dict of the current module."""
    return {
        re.sub(
            r"\w+",
            lambda match: _COMPONENTS_BY_LEGACY_NAME.get(match[0], match[0]),
            tensor.name,
        ): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(graph).graph.initializer
    }


def _measure_max_error(model: NameModel, graph: bytes, normalized_names: list[str]) -> float:
    """Return the largest change in a log likelihood if `graph` replaces the n-gram network."""
    scores = replace(model, ngram_network=NgramNetwork(graph)).score_ngrams(normalized_names)
    return float(np.abs(scores - model.score_ngrams(normalized_names)).max())


def _save_graph(checkpoint_directory: Path, graph: bytes) -> None:
    """Write the graph and its checksum, and key the recorded metrics to the new checksums."""
    metrics_by_section = read_card_with_metrics(checkpoint_directory)["measured"]
    card = json.loads((checkpoint_directory / CARD_FILENAME).read_bytes())
    ATLAS_FORMAT.save_checkpoint(checkpoint_directory, {"grams.onnx": graph}, card)
    for section, metrics in metrics_by_section.items():
        record_metrics(checkpoint_directory, section, metrics["command"], metrics)


if __name__ == "__main__":
    typer.run(main)
