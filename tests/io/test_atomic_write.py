"""Atomic writes preserve permissions, links and special files."""

import os
import stat

import pytest

from toponymy.errors import InputError
from toponymy.io.atomic_write import write_atomically


def write_file(path):
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")


@pytest.fixture
def existing_file(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_overwrite_through_symlink_keeps_link_and_mode(existing_file, mode):
    existing_file.chmod(mode)
    os.utime(existing_file, (0, 0))
    link = existing_file.with_name("link.csv")
    link.symlink_to(existing_file)
    write_file(link)
    assert link.is_symlink()
    assert existing_file.read_text() == "new"
    assert stat.S_IMODE(existing_file.stat().st_mode) == mode
    assert existing_file.stat().st_mtime > 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change the owner")
def test_overwrite_keeps_owner_and_group(existing_file):
    os.chown(existing_file, 1234, 5678)
    write_file(existing_file)
    assert (existing_file.stat().st_uid, existing_file.stat().st_gid) == (1234, 5678)


def test_read_only_file_is_rejected(existing_file):
    existing_file.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_file(existing_file)
    assert existing_file.read_text() == "old"


def test_named_pipe_is_written_to_and_not_replaced(tmp_path):
    path = tmp_path / "pipe.csv"
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(path)
        assert reader.read() == b"new"
    assert path.is_fifo()
