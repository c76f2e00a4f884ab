"""Time `toponymy.tag` against the `dslim/bert-base-NER` pipeline.

    python -m benchmarks.tag_speed DATA [--passages 100]

DATA is the directory that contains `text/`. Requires the `train` extra. Both systems run on one
thread and alternate on each new passage. CPU time is measured, because it is least affected by
background load.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from transformers import pipeline

import toponymy
from benchmarks.json_lines import read_json_lines
from toponymy.text.recognition.recogniser import Recogniser

BASELINE_MODEL_ID = "dslim/bert-base-NER"
WARMUP_PASSAGE_COUNT = 5


def measure_cpu_ms(tag_text: Callable[[str], object], text: str) -> float:
    """Measure the CPU time of one call.

    Parameters
    ----------
    tag_text
        The tagger to call.
    text
        Its input.

    Returns
    -------
    float
        Milliseconds of process time.
    """
    start = time.process_time()
    tag_text(text)
    return 1000 * (time.process_time() - start)


def main() -> None:
    """Print the mean times and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--passages", type=int, default=100)
    options = parser.parse_args()
    passages = read_json_lines(options.data / "text" / "roles-dev.jsonl")
    texts = [passage["text"] for passage in passages[: WARMUP_PASSAGE_COUNT + options.passages]]

    torch.set_num_threads(1)
    taggers: dict[str, Callable[[str], object]] = {
        BASELINE_MODEL_ID: pipeline(
            "token-classification", BASELINE_MODEL_ID, aggregation_strategy="simple"
        ),
        "toponymy.tag": toponymy.tag,
        "its recogniser alone": Recogniser.load().predict,
    }
    durations_ms = [[measure_cpu_ms(tagger, text) for tagger in taggers.values()] for text in texts]
    means_ms = np.mean(durations_ms[WARMUP_PASSAGE_COUNT:], axis=0)
    for name, mean in zip(taggers, means_ms, strict=True):
        print(f"{name}: {mean:.1f} ms a passage")
    print(f"toponymy.tag is {means_ms[0] / means_ms[1]:.1f} times as fast")


if __name__ == "__main__":
    main()
