"""Resumable training of the tagger, from labeled passages to a checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from transformers import AutoTokenizer, BertModel

from toponymy.errors import InputError
from toponymy.text.recognition import recogniser
from toponymy.text.recognition.recogniser import Recogniser, load_onnx_tagger
from toponymy.text.recognition.tokenizer import TaggerTokenizer
from toponymy.training.loop import TrainingRun, open_resumable_run
from toponymy.training.tagger.augmentation import PassageGrammar
from toponymy.training.tagger.collation import (
    EncodedPassage,
    collate_batch,
    encode_passage,
    group_by_length,
)
from toponymy.training.tagger.config import TaggerConfig
from toponymy.training.tagger.dataset import Passage, read_passages, read_utf8_lines, split_held_out
from toponymy.training.tagger.evaluation import compute_f1_by_role, fit_calibration
from toponymy.training.tagger.model import TaggerModel, compute_class_weights, compute_tagger_loss
from toponymy.training.tagger.quantization import apply_smoothquant, export_tagger, quantize_graph
from toponymy.training.tagger.sampling import EpochSampler
from toponymy.types import StageProgressCallback

_QUANTIZATION_SAMPLE_COUNT = 64  # passages on which activation ranges are measured

SampleEpochFunction = Callable[[Random], Sequence[Passage]]  # returns the passages of one epoch


@dataclass(frozen=True)
class TaggerDataSources:
    """The input files of a training run, and their provenance.

    Attributes
    ----------
    training_paths
        Labeled passages, as `read_passages` accepts. About 5% are held out for calibration.
    grammar_path
        A `PassageGrammar` file, or None for no synthetic passages.
    evaluation_paths
        Labeled passages that are only scored, each path separately.
    credit, command
        Attribution of the data and the training command, for the model card.
    """

    training_paths: Sequence[Path]
    grammar_path: Path | None = None
    evaluation_paths: Sequence[Path] = ()
    credit: str = ""
    command: str = ""


def create_tagger(config: TaggerConfig) -> tuple[TaggerModel, TaggerTokenizer]:
    """Add an untrained head to the pretrained encoder, downloading it if necessary.

    Parameters
    ----------
    config
        Gives `encoder`, `head`, `frozen` and `seed`.

    Returns
    -------
    model
        The model to fine-tune.
    tokenizer
        The encoder's tokenizer.
    """
    torch.manual_seed(config.seed)
    # Attention dropout would disable torch's fused attention kernel.
    encoder = BertModel.from_pretrained(config.encoder, attention_probs_dropout_prob=0.0)
    backend_tokenizer = AutoTokenizer.from_pretrained(config.encoder).backend_tokenizer
    tokenizer = TaggerTokenizer(backend_tokenizer.to_str())
    return TaggerModel(encoder, config.head, config.frozen), tokenizer


def fit_tagger(
    model: TaggerModel,
    tokenizer: TaggerTokenizer,
    sample_epoch: SampleEpochFunction,
    config: TaggerConfig,
    run: TrainingRun,
) -> None:
    """Fine-tune `model`, with new passages and class weights in each epoch.

    Parameters
    ----------
    model, tokenizer
        The result of `create_tagger`. `model` is updated in place.
    sample_epoch
        Called once per epoch with a seeded generator.
    config
        Batch size and optimizer settings.
    run
        Runs the stage "tagger".
    """
    epoch_batches: list[list[EncodedPassage]] = []
    role_weights = compute_class_weights([])

    def create_batches() -> list[Tensor]:
        rng = Random(int(torch.randint(2**31, ())))
        examples = [encode_passage(passage, tokenizer) for passage in sample_epoch(rng)]
        role_weights[:] = compute_class_weights(
            [span[2] for example in examples for span in example.mention_spans]
        )
        epoch_batches[:] = group_by_length(examples, config.pieces, rng)
        return list(torch.arange(len(epoch_batches)))

    def compute_batch_loss(batch_index: Tensor) -> Tensor:
        batch = collate_batch(epoch_batches[int(batch_index)])
        return (
            compute_tagger_loss(model(batch.inputs, batch.attention_mask), batch, role_weights)
            / config.pieces
        )

    run.fit(
        "tagger",
        model,
        create_batches,
        compute_batch_loss,
        epochs=config.epochs,
        learning_rate=config.rate,
        weight_decay=0.05,
    )


def train_tagger(
    sources: TaggerDataSources,
    output_directory: Path,
    config: TaggerConfig,
    on_progress: StageProgressCallback = lambda _stage, _fraction: None,
) -> None:
    """Train a tagger and save it as a checkpoint.

    Parameters
    ----------
    sources
        The training and evaluation files.
    output_directory
        The checkpoint directory. An interrupted run resumes from `<output_directory>.training`.
    config
        Training settings.
    on_progress
        Called with the stage name and the fraction done.

    Raises
    ------
    InputError
        If a file is unreadable, or no training passage has a labeled span.
    """
    passages, _ = split_held_out(read_passages(sources.training_paths))
    if not any(passage.spans for passage in passages):
        raise InputError("There are no labelled place names to train on.")
    read_passages(sources.evaluation_paths)  # detects a malformed file before training
    grammar = PassageGrammar(sources.grammar_path) if sources.grammar_path else None

    run_inputs = config, passages, sources.grammar_path and read_utf8_lines(sources.grammar_path)
    with open_resumable_run(
        output_directory, ascii(run_inputs).encode(), config.seed, on_progress
    ) as run:
        model, tokenizer = create_tagger(config)
        fit_tagger(model, tokenizer, EpochSampler(passages, grammar), config, run)
        save_tagger_checkpoint(model, tokenizer, sources, output_directory, config)


def save_tagger_checkpoint(
    model: TaggerModel,
    tokenizer: TaggerTokenizer,
    sources: TaggerDataSources,
    output_directory: Path,
    config: TaggerConfig,
) -> None:
    """Quantize a trained tagger, calibrate and evaluate the quantized graph, and save it.

    Parameters
    ----------
    model, tokenizer
        The trained model and its tokenizer.
    sources
        The files that the model was trained on, and those to evaluate.
    output_directory
        The checkpoint directory; created if missing.
    config
        Recorded in the model card. Its seed selects the passages for `apply_smoothquant`.
    """
    passages, held_out = split_held_out(read_passages(sources.training_paths))
    samples = Random(config.seed).sample(passages, min(_QUANTIZATION_SAMPLE_COUNT, len(passages)))
    calibration_inputs = [encode_passage(passage, tokenizer).inputs for passage in samples]
    graph = quantize_graph(export_tagger(apply_smoothquant(model, calibration_inputs)))
    predict = cache(Recogniser(load_onnx_tagger(graph), tokenizer).predict)
    card = {
        "data": {
            "files": [path.name for path in sources.training_paths],
            "grammar": sources.grammar_path and sources.grammar_path.name,
            "passages": len(passages),
            "held_out": len(held_out),
        },
        "credit": sources.credit,
        "command": sources.command,
        "settings": asdict(config),
        "calibration": fit_calibration(predict, held_out)._asdict(),
        "scores": {"held_out": compute_f1_by_role(predict, held_out)}
        | {
            path.stem: compute_f1_by_role(predict, read_passages([path]))
            for path in sources.evaluation_paths
        },
    }
    recogniser.save_tagger_checkpoint(output_directory, graph, tokenizer.tokenizer_json, card)
