"""Resumable training of the stem model, from labeled names to a checkpoint."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoTokenizer, BertModel

from toponymy.derivation.pointer import (
    MODEL_FILENAME,
    STEM_CHECKPOINT_FORMAT,
    TOKENIZER_FILENAME,
    PromptEncoder,
    StemSpanExtractor,
)
from toponymy.errors import InputError
from toponymy.training.loop import TrainingRun, open_resumable_run
from toponymy.training.stems.config import StemConfig
from toponymy.training.stems.dataset import StemExample, remove_evaluation_overlap
from toponymy.training.stems.evaluation import compute_metrics_by_ambiguity
from toponymy.training.stems.model import StemModel, export_stem_model, get_span_index
from toponymy.types import StageProgressCallback


def create_stem_model(config: StemConfig) -> tuple[StemModel, str]:
    """Add an untrained head to the pretrained encoder, downloading it if necessary.

    Parameters
    ----------
    config
        Gives `encoder` and `seed`.

    Returns
    -------
    model
        The model to fine-tune.
    tokenizer_json
        The encoder's serialized tokenizer.
    """
    torch.manual_seed(config.seed)
    # Attention dropout would disable torch's fused attention kernel.
    encoder = BertModel.from_pretrained(config.encoder, attention_probs_dropout_prob=0.0)
    tokenizer = AutoTokenizer.from_pretrained(config.encoder).backend_tokenizer
    return StemModel(encoder), tokenizer.to_str()


def fit_stem_model(
    model: StemModel,
    encode_prompt: PromptEncoder,
    examples: Sequence[StemExample],
    config: StemConfig,
    run: TrainingRun,
) -> None:
    """Fine-tune `model` on batches of prompts of equal length, so that none is padded.

    Parameters
    ----------
    model
        Updated in place.
    encode_prompt
        Tokenizes a name and its category.
    examples
        The training examples.
    config
        Sampling and optimizer settings.
    run
        Runs the stage "stems".
    """
    prompts = [encode_prompt(example.name, example.category) for example in examples]
    span_indices = torch.tensor(
        [
            get_span_index(prompt, example.stem)
            for prompt, example in zip(prompts, examples, strict=True)
        ]
    )
    sampling_probabilities = torch.tensor(
        [1 if example.name.is_ambiguous else config.plain_share for example in examples]
    )
    rows_by_length = defaultdict(list)
    for row, tokens in enumerate(prompts):
        rows_by_length[len(tokens)].append(row)

    def create_batches() -> list[Tensor]:
        batches: list[Tensor] = []
        for row_indices in map(torch.tensor, rows_by_length.values()):
            sampled = row_indices[
                torch.rand(len(row_indices)) < sampling_probabilities[row_indices]
            ]
            sampled = sampled[torch.randperm(len(sampled))]
            batches += [sampled[i : i + config.batch] for i in range(0, len(sampled), config.batch)]
        return [batches[i] for i in torch.randperm(len(batches))]

    def compute_loss(row_indices: Tensor) -> Tensor:
        scores = model(torch.tensor([prompts[row] for row in row_indices.tolist()]))
        return F.cross_entropy(scores, span_indices[row_indices], reduction="sum") / config.batch

    run.fit(
        "stems",
        model,
        create_batches,
        compute_loss,
        epochs=config.epochs,
        learning_rate=config.rate,
        weight_decay=0.01,
    )


def train_stem_model(
    examples: Sequence[StemExample],
    evaluation_examples: Sequence[StemExample],
    output_directory: Path,
    config: StemConfig,
    card_metadata: Mapping[str, object],
    on_progress: StageProgressCallback = lambda _stage, _fraction: None,
) -> None:
    """Train the stem model, evaluate its ONNX export and save a checkpoint.

    Parameters
    ----------
    examples
        Training examples. Duplicates, and those that overlap `evaluation_examples`, are dropped.
    evaluation_examples
        Scored for the model card.
    output_directory
        The checkpoint directory. An interrupted run resumes from `<output_directory>.training`.
    config
        Training settings.
    card_metadata
        Further fields of the model card.
    on_progress
        Called with the stage name and the fraction done.

    Raises
    ------
    InputError
        If no remaining example has a stem.
    """
    examples = remove_evaluation_overlap(examples, evaluation_examples)
    if not any(example.stem for example in examples):
        raise InputError("There are no names with a stem to train on.")
    if not config.category:
        examples = [example._replace(category="") for example in examples]
        evaluation_examples = [example._replace(category="") for example in evaluation_examples]
    examples = list(dict.fromkeys(examples))

    with open_resumable_run(
        output_directory, ascii((config, examples)).encode(), config.seed, on_progress
    ) as run:
        model, tokenizer_json = create_stem_model(config)
        fit_stem_model(model, PromptEncoder(tokenizer_json), examples, config, run)
        graph = export_stem_model(model)
        names = [example.name for example in evaluation_examples]
        categories = [example.category for example in evaluation_examples]
        metrics = compute_metrics_by_ambiguity(
            StemSpanExtractor(graph, tokenizer_json).predict_spans(names, categories),
            evaluation_examples,
        )
        files = {MODEL_FILENAME: graph, TOKENIZER_FILENAME: tokenizer_json.encode()}
        example_counts = {"names": len(examples), "scored": len(evaluation_examples)}
        STEM_CHECKPOINT_FORMAT.save_checkpoint(
            output_directory,
            files,
            {**card_metadata, **example_counts, "settings": asdict(config), "scores": metrics},
        )
