"""Validate the output path of an atlas, and save the atlas there atomically."""

import shutil
from pathlib import Path

from toponymy.errors import InputError
from toponymy.io.atomic_write import check_writable, copy_permissions, write_atomically
from toponymy.names import checkpoint_io
from toponymy.names.base_checkpoint import BaseCheckpoint
from toponymy.runtime.model_card import CARD_FILENAME


def validate_atlas_output_path(output_path: Path, *, overwrite: bool) -> None:
    """Check, before training starts, that an atlas can be saved.

    Parameters
    ----------
    output_path
        A `.atlas` or `.zip` file, or a directory.
    overwrite
        Whether an atlas at `output_path` may be replaced.

    Raises
    ------
    InputError
        Unless the path is writable, and is either unused or an atlas to overwrite.
    """
    if _is_atlas_file_path(output_path):
        has_atlas = checkpoint_io.is_atlas_file(output_path)
    else:
        has_atlas = (output_path / CARD_FILENAME).exists()
    if has_atlas:
        if not overwrite:
            raise InputError(
                f"{output_path.name} already holds an atlas; add --overwrite to replace it."
            )
    elif output_path.exists() and (not output_path.is_dir() or any(output_path.iterdir())):
        raise InputError(f"{output_path.name} exists and is not an atlas; choose a new name.")
    check_writable(output_path)
    if output_path.is_dir():
        for name in checkpoint_io.ATLAS_FILENAMES:
            check_writable(output_path / name)


def save_atlas(checkpoint: BaseCheckpoint, output_path: Path, staging_directory: Path) -> None:
    """Save an atlas so that `output_path` never holds an incomplete one.

    Parameters
    ----------
    checkpoint
        The trained atlas.
    output_path
        A path that `validate_atlas_output_path` accepts.
    staging_directory
        Holds temporary files. It must be on the same file system as `output_path`.
    """
    if _is_atlas_file_path(output_path):
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(checkpoint_io.serialize_checkpoint(checkpoint))
    else:
        _save_checkpoint_directory(checkpoint, output_path, staging_directory)


def _is_atlas_file_path(output_path: Path) -> bool:
    return output_path.suffix.lower() in (".atlas", ".zip") and not output_path.is_dir()


def _save_checkpoint_directory(
    trained_checkpoint: BaseCheckpoint, output_directory: Path, staging_directory: Path
) -> None:
    """Stage the atlas, then swap it in, preserving unrelated files and permissions."""
    new_directory, backup_directory = staging_directory / "atlas", staging_directory / "replaced"
    shutil.rmtree(new_directory, ignore_errors=True)
    if output_directory.exists():
        shutil.copytree(output_directory, new_directory, symlinks=True)  # keeps unrelated files
        shutil.rmtree(backup_directory, ignore_errors=True)
        for name in checkpoint_io.ATLAS_FILENAMES:
            (new_directory / name).unlink(missing_ok=True)  # a symlink may point into another atlas
    checkpoint_io.save_checkpoint(trained_checkpoint, new_directory)
    for path in [new_directory, *new_directory.rglob("*")]:
        original_path = output_directory / path.relative_to(new_directory)
        if original_path.exists() and not path.is_symlink():
            copy_permissions(original_path, path)
    try:
        if output_directory.exists():
            output_directory.rename(backup_directory)
        new_directory.rename(output_directory)
    finally:
        if backup_directory.exists() and not output_directory.exists():
            backup_directory.rename(output_directory)
