"""Compare Topo-BERT's head with a linear head, on weak labels, model labels and both.

    python -m benchmarks.tagger_ablation DATA WEAK.jsonl

Every configuration has the same number of epochs and passages, no augmentation, and only the top
layers trainable. "both" trains on weak labels for the first half of the epochs.
"""

import argparse
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.tagger_accuracy import print_f1_table
from toponymy.text.recognition.recogniser import Recogniser
from toponymy.training.loop import TrainingRun
from toponymy.training.tagger.config import TaggerConfig
from toponymy.training.tagger.dataset import Passage, read_passages, split_held_out
from toponymy.training.tagger.evaluation import compute_f1_by_role
from toponymy.training.tagger.train import create_tagger, fit_tagger
from toponymy.types import FloatArray, IntArray

_LABEL_SOURCES = ["weak", "model-labelled", "both"]
# Output of the frozen layers by token ids, which is the same in every configuration.
_FROZEN_STATE_CACHE: dict[tuple[int, ...], Tensor] = {}


def train_recognizer(passages_by_epoch: list[list[Passage]], config: TaggerConfig) -> Recogniser:
    """Train one configuration, caching the output of the frozen layers.

    Parameters
    ----------
    passages_by_epoch
        The training passages of each epoch.
    config
        Hyperparameters. `epochs` must equal the length of `passages_by_epoch`.

    Returns
    -------
    Recogniser
        A recognizer that runs the trained torch model.
    """
    model, tokenizer = create_tagger(config)
    compute_frozen_states = model.compute_frozen_states

    def get_cached_states(token_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
        rows = (
            list(token_ids)
            if attention_mask is None
            else [row[row_mask] for row, row_mask in zip(token_ids, attention_mask, strict=True)]
        )
        keys = [tuple(row.tolist()) for row in rows]
        if any(key not in _FROZEN_STATE_CACHE for key in keys):
            model.embeddings.eval()
            model.lower.eval()
            for key, states in zip(
                keys, compute_frozen_states(token_ids, attention_mask), strict=True
            ):
                _FROZEN_STATE_CACHE.setdefault(key, states[: len(key)])
        return pad_sequence([_FROZEN_STATE_CACHE[key] for key in keys], batch_first=True)

    @torch.no_grad()
    def compute_logits(inputs: IntArray) -> FloatArray:
        logits: FloatArray = model(torch.from_numpy(inputs)[None])[0].numpy()
        return logits

    model.compute_frozen_states = get_cached_states  # type: ignore[method-assign]
    epoch_iterator = iter(passages_by_epoch)
    with TemporaryDirectory() as directory:
        run = TrainingRun(Path(directory), config.seed, lambda _stage, _fraction: None)
        fit_tagger(model, tokenizer, lambda _random: next(epoch_iterator), config, run)
    return Recogniser(compute_logits, tokenizer)


def main() -> None:
    """Train each combination of label source and head, and print its F1 on roles-dev."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="directory that contains text/roles-train.jsonl")
    parser.add_argument("weak", type=Path, help="the --output of benchmarks.weak_label_accuracy")
    parser.add_argument("--passages", type=int, default=1000, help="passages per epoch")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--labels", nargs="+", choices=_LABEL_SOURCES, default=_LABEL_SOURCES)
    options = parser.parse_args()

    dev = read_passages([options.data / "text" / "roles-dev.jsonl"])
    dev_prefixes = {passage.text[:60] for passage in dev}
    labeled_passages, _ = split_held_out(
        read_passages([options.data / "text" / "roles-train.jsonl"])
    )
    weak_passages = [
        passage
        for passage in read_passages([options.weak])
        if passage.text[:60] not in dev_prefixes
    ]
    labeled_passages, weak_passages = (
        Random(0).sample(passages, options.passages)
        for passages in (labeled_passages, weak_passages)
    )
    weak_epoch_counts = dict(
        zip(_LABEL_SOURCES, [options.epochs, 0, options.epochs // 2], strict=True)
    )

    f1_rows = {}
    for label_source in options.labels:
        passages_by_epoch = [
            weak_passages if epoch < weak_epoch_counts[label_source] else labeled_passages
            for epoch in range(options.epochs)
        ]
        for head in ("linear", "topo"):
            config = TaggerConfig(
                head=head, frozen=9, epochs=len(passages_by_epoch), rate=5e-4, pieces=500
            )
            f1_rows[f"{label_source}, {head}"] = compute_f1_by_role(
                train_recognizer(passages_by_epoch, config).predict, dev
            )
            print(label_source, head, f1_rows[f"{label_source}, {head}"], flush=True)
    print_f1_table(f1_rows)


if __name__ == "__main__":
    main()
