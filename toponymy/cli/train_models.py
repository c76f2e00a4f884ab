"""The commands that train the tagger, the stem model and the derivation classifier."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from toponymy.cli.options import SeedOption
from toponymy.cli.train import require_train_extra, show_training_progress
from toponymy.errors import InputError
from toponymy.paths import CHECKPOINTS_DIRECTORY, ROOT_DIRECTORY
from toponymy.training.derivation.config import DerivationConfig
from toponymy.training.stems.config import StemConfig
from toponymy.training.tagger.config import TaggerConfig

CheckpointDirectoryOption = Annotated[
    Path, Option("--out", help="The checkpoint directory to write.")
]
CreditOption = Annotated[str, Option(help="Attribution of the data, for the model card.")]
EncoderOption = Annotated[str, Option(help="Hugging Face id or directory of an uncased BERT.")]
EpochsOption = Annotated[int, Option(min=1, help="Number of training epochs.")]


def train_tagger(
    training_paths: Annotated[
        list[Path],
        Argument(help="Labeled passages: .jsonl or .txt files, or directories of .txt files."),
    ],
    output_directory: CheckpointDirectoryOption,
    grammar_path: Annotated[
        Path | None, Option("--grammar", help="A grammar that generates synthetic passages.")
    ] = None,
    evaluation_paths: Annotated[
        list[Path] | None,
        Option("--score", help="Labeled passages to evaluate on. Repeat the option for each file."),
    ] = None,
    credit: CreditOption = "",
    encoder: EncoderOption = TaggerConfig.encoder,
    head: Annotated[
        Literal["topo", "linear"], Option(help="Topo-BERT's head, or one linear layer.")
    ] = "topo",
    epochs: EpochsOption = TaggerConfig.epochs,
    seed: SeedOption = TaggerConfig.seed,
) -> None:
    """Train the place name tagger. The same command resumes an interrupted run."""
    _check_score_option(sys.argv[2:])
    require_train_extra("transformers")
    from toponymy.training.tagger import train

    sources = train.TaggerDataSources(
        training_paths, grammar_path, evaluation_paths or [], credit, _format_current_command()
    )
    config = TaggerConfig(encoder=encoder, head=head, epochs=epochs, seed=seed)
    with show_training_progress() as on_progress:
        train.train_tagger(sources, output_directory, config, on_progress)


def train_stems(
    feature_paths: Annotated[
        list[Path], Argument(help="Named features: GIS files, tables or gazetteers.")
    ],
    evaluation_path: Annotated[
        Path,
        Option("--score", help="Labeled names to evaluate on. Their stems are not trained on."),
    ],
    output_directory: CheckpointDirectoryOption,
    credit: CreditOption = "",
    encoder: EncoderOption = StemConfig.encoder,
    omit_category: Annotated[
        bool, Option("--no-category", help="Omit the feature category from the prompt.")
    ] = False,
    epochs: EpochsOption = StemConfig.epochs,
    seed: SeedOption = StemConfig.seed,
) -> None:
    """Train the stem model. The same command resumes an interrupted run."""
    _check_score_option(sys.argv[2:])
    require_train_extra("transformers")
    from toponymy.geo.features.reading import read_features
    from toponymy.training.stems.dataset import label_stems_by_rules, read_stem_examples
    from toponymy.training.stems.train import train_stem_model

    evaluation_examples = read_stem_examples(evaluation_path)
    examples = [
        example for path in feature_paths for example in label_stems_by_rules(read_features(path))
    ]
    config = StemConfig(encoder=encoder, category=not omit_category, epochs=epochs, seed=seed)
    card_metadata = {
        "data": [path.name for path in feature_paths],
        "credit": credit,
        "command": _format_current_command(),
    }
    with show_training_progress() as on_progress:
        train_stem_model(
            examples, evaluation_examples, output_directory, config, card_metadata, on_progress
        )


def train_derivation(
    data_directory: Annotated[
        Path, Argument(help="The directory that contains features/ and samples/.")
    ],
    labels_directory: Annotated[
        Path,
        Option(
            "--labels",
            help="The directory that contains pairs.csv.",
            show_default="training-data/derivation in the repository",
        ),
    ] = ROOT_DIRECTORY / "training-data" / "derivation",
    output_directory: Annotated[
        Path,
        Option(
            "--out",
            help="The checkpoint directory to write.",
            show_default="the shipped checkpoint",
        ),
    ] = CHECKPOINTS_DIRECTORY / "derivation",
) -> None:
    """Train the derivation classifier. Prints its cross-validated metrics as JSON."""
    from toponymy.training.derivation.train import train_derivation_classifier

    metrics = train_derivation_classifier(
        data_directory, labels_directory, output_directory, DerivationConfig()
    )
    sys.stdout.write(json.dumps(metrics, indent=2) + "\n")


def join_excerpts(
    articles_path: Annotated[Path, Argument(help="Article texts, as gzipped JSON Lines.")],
    labels_path: Annotated[Path, Argument(help="Excerpt labels without text, as JSON Lines.")],
) -> None:
    """Join excerpt labels to their articles. Prints passages for train-tagger."""
    from toponymy.training.tagger.dataset import join_excerpt_labels

    try:
        sys.stdout.writelines(join_excerpt_labels(articles_path, labels_path))
    except (ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(
            f"Cannot join “{labels_path.name}” to “{articles_path.name}”: {error}"
        ) from error


def _check_score_option(arguments: list[str]) -> None:
    """Reject `--score A B`, which would parse `B` as training data and leak it into the model."""
    for option, extra_argument in zip(arguments, arguments[2:], strict=False):
        if option == "--score" and not extra_argument.startswith("-"):
            raise InputError(
                f"--score takes one path, but “{extra_argument}” follows it; give the training "
                "files before --score, and one --score for each evaluation file."
            )


def _format_current_command() -> str:
    """Return the command line of this process, without absolute paths, for a model card."""
    from toponymy.runtime.model_card import format_command_line

    return format_command_line("toponymy", sys.argv[1:])
