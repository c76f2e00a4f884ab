"""Write a file atomically through a temporary file, preserving its permissions."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from toponymy.errors import InputError

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def write_atomically(
    path: Path, *, commit: Callable[[Path, Path], None] | None = None
) -> Iterator[Path]:
    """Yield a temporary path, and move its content to `path` if the block raises no exception.

    Parameters
    ----------
    path
        The destination. An existing file keeps its permissions, a symbolic link is followed, and
        a device or named pipe is written to instead of being replaced.
    commit
        Called with the temporary path and the resolved `path`, instead of the atomic rename.

    Yields
    ------
    Path
        A file for the caller to create, in a private directory that is always removed.

    Raises
    ------
    InputError
        If `path` is read-only, or on any `OSError`, including one from the block.
    """
    check_writable(path)
    with wrap_write_errors(path):
        target_path = path.resolve()
        is_special_file = path.exists() and not path.is_file()
        # A rename is atomic only within one file system.
        parent_directory = None if is_special_file else target_path.parent
        with TemporaryDirectory(dir=parent_directory, prefix=".toponymy-") as staging_directory:
            temporary_path = Path(staging_directory, path.name)
            yield temporary_path
            if is_special_file:
                with temporary_path.open("rb") as source, path.open("wb") as destination:
                    shutil.copyfileobj(source, destination)
            elif commit:
                commit(temporary_path, target_path)
            else:
                _replace_file(temporary_path, target_path)


@contextmanager
def wrap_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InputError`.

    Parameters
    ----------
    path
        The destination to name in the message.

    Raises
    ------
    InputError
        With the operating system's description of the cause.
    """
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_writable(path: Path) -> None:
    """Reject a read-only destination, which a rename would otherwise replace.

    Parameters
    ----------
    path
        The destination, which need not exist.

    Raises
    ------
    InputError
        If `path` exists and is read-only, or cannot be inspected.
    """
    with wrap_write_errors(path), suppress(FileNotFoundError):
        # The mode bits are checked too, because `os.access` always succeeds for root.
        if not (path.stat().st_mode & _WRITE_BITS and os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is read-only.")


def copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode, ACL, owner and group of a file or directory, as far as is permitted.

    Parameters
    ----------
    source
        The path whose permissions are copied.
    destination
        The path to change, which keeps its timestamps. If its group cannot be changed, the group
        permission bits are cleared so that another group gains no access.
    """
    source_stat, destination_stat = source.stat(), destination.stat()
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(destination, -1, source_stat.st_gid)
            os.chown(destination, source_stat.st_uid, -1)  # requires root
    with suppress(PermissionError):  # FAT and some network file systems have no modes
        shutil.copystat(source, destination)
        os.utime(destination, ns=(destination_stat.st_atime_ns, destination_stat.st_mtime_ns))
        if destination.stat().st_gid != source_stat.st_gid:
            destination.chmod(stat.S_IMODE(source_stat.st_mode) & ~stat.S_IRWXG)


def _replace_file(temporary_path: Path, target_path: Path) -> None:
    """Flush `temporary_path` to disk and rename it to `target_path`, keeping its permissions."""
    with temporary_path.open("r+b") as stream:
        os.fsync(stream)  # some file systems report a full disk only on fsync
    if target_path.exists():
        copy_permissions(target_path, temporary_path)
    temporary_path.replace(target_path)
