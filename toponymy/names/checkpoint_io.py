"""Load and save an atlas as a checkpoint directory, or as an `.atlas` file, which is a zip of one.

Saving always writes `ATLAS_FORMAT.version`, with the card's `kind` "regional" or "large". Loading
also accepts every earlier version: they are regional, and differ only in lacking `kind` and
optional keys of `region.json` (`plane` before 2; `view` and `is_global` before 3).
Loading executes no code from the files. The layout is specified in docs/reference/atlas-format.md.
"""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toponymy.errors import CheckpointError, InputError
from toponymy.io.archive import list_zip_members
from toponymy.io.input_file import InputFile
from toponymy.io.limits import SizeLimit
from toponymy.names import checkpoint_files, registry, validation
from toponymy.names.base_checkpoint import BaseCheckpoint
from toponymy.names.checkpoint import Checkpoint
from toponymy.names.checkpoint_files import ATLAS_FORMAT, LARGE_ATLAS_FORMAT
from toponymy.names.large.checkpoint import LargeCheckpoint
from toponymy.paths import CHECKPOINTS_DIRECTORY, shipped_atlases
from toponymy.runtime.model_card import CARD_FILENAME, CheckpointFormat

# Every file that an atlas of either kind can have.
ATLAS_FILENAMES = tuple(
    dict.fromkeys([CARD_FILENAME, *ATLAS_FORMAT.filenames, *LARGE_ATLAS_FORMAT.filenames])
)


@dataclass(frozen=True)
class _AtlasKind:
    """The layout of one kind of atlas, and the functions that read, write and validate it."""

    name: str
    checkpoint_type: type[BaseCheckpoint]
    checkpoint_format: CheckpointFormat
    read_files: Callable[..., BaseCheckpoint]
    write_files: Callable[[Any, Path], dict[str, object]]
    find_invalid_file: Callable[[Any], str | None]


_ATLAS_KINDS = (
    _AtlasKind(
        "regional",
        Checkpoint,
        ATLAS_FORMAT,
        checkpoint_files.read_regional_files,
        checkpoint_files.write_regional_files,
        validation.find_invalid_regional_file,
    ),
    _AtlasKind(
        "large",
        LargeCheckpoint,
        LARGE_ATLAS_FORMAT,
        checkpoint_files.read_large_files,
        checkpoint_files.write_large_files,
        validation.find_invalid_large_file,
    ),
)


def load_region_checkpoint(region: str | PathLike[str]) -> BaseCheckpoint:
    """Load a shipped atlas, the view of a country, or an atlas at a path.

    Parameters
    ----------
    region
        A name for `registry.resolve_region_id`, or a path. The id of a shipped atlas takes
        precedence over an atlas at that relative path, and that over a country.

    Returns
    -------
    BaseCheckpoint
        A checkpoint whose ONNX graphs run in this process.

    Raises
    ------
    CheckpointError
        If `region` is unknown, or the atlas is incomplete, damaged or in a newer format.
    """
    if isinstance(region, str) and not _has_atlas_layout(region):
        region = registry.resolve_region_id(region) or region
        if view := registry.get_country_views().get(region):
            world = load_checkpoint(CHECKPOINTS_DIRECTORY / registry.WORLD_ATLAS_ID)
            return world.select_country(view.country_code)
    return load_checkpoint(resolve_checkpoint_path(region))


def resolve_checkpoint_path(region: str | PathLike[str]) -> Path:
    """Resolve an atlas id or a path to the location of a checkpoint.

    Parameters
    ----------
    region
        The id of a shipped atlas, in any case, or the path of an atlas file or directory.

    Returns
    -------
    Path
        An existing path. An id takes precedence over a relative path with the same name.

    Raises
    ------
    CheckpointError
        If `region` is neither a shipped id nor an existing path. The message suggests regions.
    """
    if isinstance(region, str) and region.lower() in shipped_atlases():
        return CHECKPOINTS_DIRECTORY / region.lower()
    if not os.path.exists(region):  # noqa: PTH110 (Path raises on a long name)
        suggestions = " or ".join(registry.suggest_region_ids(str(region)))
        advice = f"; did you mean {suggestions}? Give" if suggestions else "; give"
        raise CheckpointError(
            f"There is no atlas called “{region!s:.300}”{advice} {', '.join(shipped_atlases())}, "
            "a country's name or code, or the file or directory of an atlas that you trained."
        )
    return Path(region)


def load_checkpoint(path: Path) -> BaseCheckpoint:
    """Load and validate an atlas from a file or a directory.

    Parameters
    ----------
    path
        An `.atlas` file or a checkpoint directory.

    Returns
    -------
    BaseCheckpoint
        A checkpoint whose ONNX graphs run in this process.

    Raises
    ------
    CheckpointError
        If the atlas is incomplete, damaged or in a newer format.
    """
    if path.is_dir():
        return load_checkpoint_directory(path)
    with extract_atlas_file(InputFile.from_source(path)) as checkpoint_directory:
        return load_checkpoint_directory(checkpoint_directory, display_name=path.name)


def load_checkpoint_directory(
    checkpoint_directory: Path, *, display_name: str = "", sandboxed: bool = False
) -> BaseCheckpoint:
    """Load an atlas from a directory, verifying checksums and, unless it is shipped, contents.

    Parameters
    ----------
    checkpoint_directory
        The directory that contains `card.json`.
    display_name
        The name of the atlas in error messages. Defaults to the directory's name.
    sandboxed
        Run the ONNX graphs in a subprocess with time and memory limits.

    Returns
    -------
    BaseCheckpoint
        Unless it is shipped, a checkpoint that no longer depends on the directory, because
        validation loads its lazy components.

    Raises
    ------
    CheckpointError
        If a file is missing or invalid, or the format is newer than `ATLAS_FORMAT.version`.
    """
    display_name = display_name or checkpoint_directory.resolve().name
    kind = _read_atlas_kind(checkpoint_directory, display_name)
    card_fields = kind.checkpoint_format.read_card(checkpoint_directory, display_name)
    if checkpoint_directory.parent == CHECKPOINTS_DIRECTORY:
        return kind.read_files(checkpoint_directory, card_fields, sandboxed=False)
    # Imported here because protobuf is slow to import.
    from toponymy.runtime.onnx_validation import is_self_contained_graph

    for filename in kind.checkpoint_format.filenames:
        path = checkpoint_directory / filename
        if path.suffix == ".onnx" and not is_self_contained_graph(path.read_bytes()):
            raise ATLAS_FORMAT.create_file_error(
                display_name, filename, "not a plain, self-contained network"
            )
    try:
        checkpoint = kind.read_files(checkpoint_directory, card_fields, sandboxed=sandboxed)
    except Exception as error:  # the parsers propagate their libraries' own exception types
        raise ATLAS_FORMAT.create_file_error(
            display_name, "one of its files", "damaged or too large"
        ) from error
    if invalid_filename := kind.find_invalid_file(checkpoint):
        raise ATLAS_FORMAT.create_file_error(display_name, invalid_filename)
    return checkpoint


def save_checkpoint(checkpoint: BaseCheckpoint, checkpoint_directory: Path) -> None:
    """Write an atlas in the newest format. The card, with the checksums, is written last.

    Parameters
    ----------
    checkpoint
        The atlas, which may have been loaded from any format.
    checkpoint_directory
        Created if necessary. Files with the same names are overwritten.

    Raises
    ------
    InputError
        If `checkpoint` is the view of a country.
    """
    kind = _get_atlas_kind(checkpoint)
    model_fields = kind.write_files(checkpoint, checkpoint_directory)
    card_fields = {"kind": kind.name, **asdict(checkpoint.card), **model_fields}
    kind.checkpoint_format.write_card(checkpoint_directory, card_fields)


def serialize_checkpoint(saved_checkpoint: BaseCheckpoint) -> bytes:
    """Serialize an atlas as an `.atlas` file in the newest format.

    Parameters
    ----------
    saved_checkpoint
        The atlas, which may have been loaded from any format.

    Returns
    -------
    bytes
        A zip archive with fixed timestamps, so the same atlas always gives the same bytes.
    """
    buffer = io.BytesIO()
    filenames = _get_atlas_kind(saved_checkpoint).checkpoint_format.filenames
    with TemporaryDirectory() as directory, zipfile.ZipFile(buffer, "w") as archive:
        save_checkpoint(saved_checkpoint, Path(directory))
        for filename in (CARD_FILENAME, *filenames):
            member = zipfile.ZipInfo(filename)
            member.external_attr = 0o644 << 16
            archive.writestr(member, Path(directory, filename).read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def is_atlas_file(path: Path) -> bool:
    """Test whether a file has the layout of an atlas, of any format version.

    Parameters
    ----------
    path
        An existing file.

    Returns
    -------
    bool
        True for a zip archive with exactly one `card.json`. The contents are not validated.
    """
    try:
        with extract_atlas_file(InputFile.from_source(path)):
            return True
    except CheckpointError:
        return False


@contextmanager
def extract_atlas_file(file: InputFile) -> Iterator[Path]:
    """Extract an `.atlas` file to a private temporary directory.

    Only the format's fixed filenames are written, so a member's path cannot escape the directory.

    Parameters
    ----------
    file
        The zip archive. Its `max_bytes` also limits the decompressed size.

    Yields
    ------
    Path
        The directory, which is deleted on exit.

    Raises
    ------
    CheckpointError
        If the archive is damaged or too large, or does not have exactly one `card.json`.
    """
    with TemporaryDirectory() as directory:
        try:
            members = list_zip_members(
                file.load_into_memory(), SizeLimit(file.max_bytes, file.max_bytes)
            )
            card_paths = [path for path in members if path.name == CARD_FILENAME]
            if len(card_paths) != 1:
                raise InputError(
                    f"{file.name} is not an atlas, which is a zip with one {CARD_FILENAME}; "
                    f"it has {len(card_paths)}."
                )
            for filename in ATLAS_FILENAMES:
                if member := members.get(card_paths[0].with_name(filename)):
                    Path(directory, filename).write_bytes(member.read())
        except InputError as error:
            raise CheckpointError(str(error)) from error
        yield Path(directory)


def _has_atlas_layout(path: str) -> bool:
    """Test whether `path` is a zip file or a directory with a card."""
    return os.path.isfile(Path(path, CARD_FILENAME)) or (  # noqa: PTH113 (Path raises on a long name)
        os.path.isfile(path) and zipfile.is_zipfile(path)  # noqa: PTH113
    )


def _read_atlas_kind(checkpoint_directory: Path, display_name: str) -> _AtlasKind:
    """Return the kind that the card declares, or raise `CheckpointError`."""
    card_format = replace(ATLAS_FORMAT, filenames=(), required_fields=())
    kind_name = card_format.read_card(checkpoint_directory, display_name).get("kind", "regional")
    for kind in _ATLAS_KINDS:
        if kind.name == kind_name:
            return kind
    raise ATLAS_FORMAT.create_file_error(display_name, CARD_FILENAME)


def _get_atlas_kind(checkpoint: BaseCheckpoint) -> _AtlasKind:
    """Return the kind as which a checkpoint is saved, or raise `InputError` for a view."""
    for kind in _ATLAS_KINDS:
        if type(checkpoint) is kind.checkpoint_type:
            return kind
    raise InputError(
        f"The view of {checkpoint.region.about.title} cannot be saved; save the whole atlas."
    )
