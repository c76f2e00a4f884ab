"""Read and write a checkpoint's metadata: its model card, checksums and recorded metrics."""

import json
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from toponymy.errors import CheckpointError
from toponymy.io.atomic_write import check_writable, write_atomically
from toponymy.paths import CHECKPOINTS_DIRECTORY

CARD_FILENAME = "card.json"
METRICS_FILENAME = "measured.json"
REFERENCES_PATH = CHECKPOINTS_DIRECTORY / "references.json"

Metrics = dict[str, Any]


@dataclass(frozen=True)
class CheckpointFormat:
    """The layout of one type of checkpoint directory.

    Attributes
    ----------
    model_label
        The model's name in error messages, such as "atlas".
    version
        The format version that is written, and the newest that can be read.
    filenames
        The files whose SHA-256 digests the card records.
    required_fields
        The keys that the card must have, besides `format_version` and `sha256`.
    """

    model_label: str
    version: int
    filenames: Collection[str]
    required_fields: Collection[str] = ()

    def create_file_error(
        self, checkpoint_name: str, filename: str, condition: str = "damaged"
    ) -> CheckpointError:
        """Build the error for an unusable file in a checkpoint.

        Parameters
        ----------
        checkpoint_name
            The checkpoint's name as the user knows it.
        filename
            The unusable file.
        condition
            The phrase that completes "`filename` is", such as "missing".

        Returns
        -------
        CheckpointError
            An error for the caller to raise, whose message says how to recover.
        """
        return CheckpointError(
            f"The {self.model_label} in “{checkpoint_name}” cannot be opened because {filename} is "
            f"{condition}; restore the file, or install or train the {self.model_label} again."
        )

    def read_card(self, checkpoint_directory: Path, checkpoint_name: str = "") -> dict[str, Any]:
        """Read a checkpoint's card, and verify each of `filenames` against its checksum.

        Parameters
        ----------
        checkpoint_directory
            The directory that contains `card.json`.
        checkpoint_name
            The name to use in error messages. By default, the directory's name.

        Returns
        -------
        dict
            The parsed card.

        Raises
        ------
        CheckpointError
            If a file is missing or corrupt, or the card's format is newer than `version`.
        """
        checkpoint_name = checkpoint_name or checkpoint_directory.resolve().name

        def create_error(filename: str) -> CheckpointError:
            condition = "damaged" if (checkpoint_directory / filename).exists() else "missing"
            return self.create_file_error(checkpoint_name, filename, condition)

        current_filename = CARD_FILENAME
        try:
            card: dict[str, Any] = json.loads((checkpoint_directory / CARD_FILENAME).read_bytes())
            if card["format_version"] > self.version:
                raise CheckpointError(
                    f"The {self.model_label} in “{checkpoint_name}” has format "
                    f"{card['format_version']} and this release reads up to {self.version}; "
                    "upgrade Toponymy Atlas."
                )
            if not card.keys() >= set(self.required_fields):
                raise create_error(CARD_FILENAME)
            expected_digests = {filename: card["sha256"][filename] for filename in self.filenames}
            for current_filename, expected_digest in expected_digests.items():
                if _compute_file_sha256(checkpoint_directory / current_filename) != expected_digest:
                    raise create_error(current_filename)
        except (ValueError, KeyError, TypeError, OSError, RecursionError) as error:
            raise create_error(current_filename) from error
        return card

    def save_checkpoint(
        self,
        checkpoint_directory: Path,
        contents_by_filename: Mapping[str, bytes],
        card_fields: Mapping[str, object],
    ) -> None:
        """Write a checkpoint's files atomically one by one, and then its card.

        Parameters
        ----------
        checkpoint_directory
            The destination, which is created if needed. Other files in it are preserved.
        contents_by_filename
            The bytes of each file to write.
        card_fields
            JSON-serializable fields of the card.

        Raises
        ------
        InputError
            If a file is read-only or cannot be written.
        """
        checkpoint_directory.mkdir(parents=True, exist_ok=True)
        # Check every file first, so that a read-only one does not leave a partial checkpoint.
        for filename in (*contents_by_filename, CARD_FILENAME):
            check_writable(checkpoint_directory / filename)
        for filename, content in contents_by_filename.items():
            with write_atomically(checkpoint_directory / filename) as temporary_path:
                temporary_path.write_bytes(content)
        self.write_card(checkpoint_directory, card_fields)

    def write_card(self, checkpoint_directory: Path, card_fields: Mapping[str, object]) -> None:
        """Write `card.json` with the format version and the checksums of `filenames`.

        Parameters
        ----------
        checkpoint_directory
            A directory that already contains each of `filenames`.
        card_fields
            The card's other fields, which must be JSON-serializable.

        Raises
        ------
        InputError
            If the card is read-only or cannot be written.
        """
        digests = {
            filename: _compute_file_sha256(checkpoint_directory / filename)
            for filename in self.filenames
        }
        card = {"format_version": self.version, **card_fields, "sha256": digests}
        _write_json_object(checkpoint_directory / CARD_FILENAME, card)


def format_command_line(program: str, arguments: Iterable[str]) -> str:
    """Format a command for a model card, which is published and must not reveal local paths.

    Parameters
    ----------
    program
        The start of the command, which is not quoted.
    arguments
        The command's arguments.

    Returns
    -------
    str
        A shell command in which each absolute path is reduced to its final component.
    """
    redacted_arguments = (
        Path(argument).name if Path(argument).is_absolute() else argument for argument in arguments
    )
    return f"{program} {shlex.join(redacted_arguments)}"


def read_card_with_metrics(checkpoint_directory: Path) -> Metrics:
    """Read a checkpoint's card and its recorded metrics, without opening or verifying weights.

    Parameters
    ----------
    checkpoint_directory
        The directory that contains `card.json` and, optionally, `measured.json`.

    Returns
    -------
    dict
        The card, plus the key `measured` with the metrics by section. `measured` is empty if no
        metrics are recorded, or if they were recorded for other weights.

    Raises
    ------
    CheckpointError
        If the card is missing, or either file is not a JSON object.
    """
    card = _read_json_object(checkpoint_directory / CARD_FILENAME)
    metrics_path = checkpoint_directory / METRICS_FILENAME
    sections = _read_json_object(metrics_path) if metrics_path.exists() else {}
    is_current = sections.pop("weights", None) == _compute_weights_digest(card)
    return card | {"measured": sections if is_current else {}}


def record_metrics(
    checkpoint_directory: Path, section: str, command: str, metrics: Mapping[str, object]
) -> None:
    """Save a benchmark's metrics in `measured.json`, keyed to the checkpoint's current weights.

    Parameters
    ----------
    checkpoint_directory
        The checkpoint that was measured.
    section
        The key to add or replace. Other sections are kept if they are for the same weights.
    command
        The command that reproduces the metrics.
    metrics
        JSON-serializable results.

    Raises
    ------
    CheckpointError
        If the card is missing, or it or the existing metrics are corrupt.
    InputError
        If the file cannot be written.
    """
    card = read_card_with_metrics(checkpoint_directory)
    sections = card["measured"] | {section: {"command": command, **metrics}}
    _write_json_object(
        checkpoint_directory / METRICS_FILENAME,
        {"weights": _compute_weights_digest(card), **sections},
    )


def read_reference_metrics(model_type: str) -> Metrics:
    """Read the published results that a type of model is compared with.

    Parameters
    ----------
    model_type
        A top-level key of `checkpoints/references.json`.

    Returns
    -------
    dict
        The paper that the model follows, the paper's metrics and this project's targets.

    Raises
    ------
    CheckpointError
        If the file is missing or corrupt.
    """
    return _read_json_object(REFERENCES_PATH)[model_type]


def _compute_file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def _compute_weights_digest(card: Metrics) -> str:
    """Hash the card's file checksums into one digest that identifies the weights."""
    return sha256(json.dumps(card.get("sha256"), sort_keys=True).encode()).hexdigest()


def _read_json_object(path: Path) -> Metrics:
    """Parse a JSON file, and raise `CheckpointError` if it is unreadable or not an object."""
    try:
        return {**json.loads(path.read_bytes())}  # unpacking a non-mapping raises TypeError
    except (OSError, ValueError, TypeError) as error:
        raise CheckpointError(
            f"{path.name} in “{path.parent.name}” is missing or damaged; restore the file, or "
            "install Toponymy Atlas again."
        ) from error


def _write_json_object(path: Path, fields: Mapping[str, object]) -> None:
    """Write indented UTF-8 JSON atomically."""
    content = json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n"
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
