"""Restart the server when Git updates its checkout, as Streamlit Community Cloud does on a push.

Streamlit recompiles page scripts but keeps imported modules, so an update would run new pages
against old modules. Its file watcher does not prevent this: it exists only while a session is
connected, and it reloads neither models nor cached data.
"""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread

import streamlit as st

from toponymy.paths import ROOT_DIRECTORY

_POLL_INTERVAL_SECONDS = 1
_DEPLOYED_PATHS = ("app.py", "pages", "toponymy", "assets", "checkpoints", "static", ".streamlit")

type FileVersions = dict[str, tuple[int, int]]  # (modification time in ns, size) by path


class CheckoutMonitor:
    """Detects a pull, reset or checkout that changes a file which the app loads.

    Parameters
    ----------
    root
        The root directory of a Git clone.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        # Git appends to the reflog after it has written the working tree.
        self._reflog_path = root / ".git" / "logs" / "HEAD"
        self._reflog_size = self._reflog_path.stat().st_size
        self._file_versions = _read_file_versions(root)

    def detect_update(self) -> bool:
        """Return whether Git has replaced a deployed file. An idle call costs one `stat`."""
        previous_size = self._reflog_size
        self._reflog_size = self._reflog_path.stat().st_size
        if self._reflog_size == previous_size:
            return False
        entries = self._reflog_path.read_bytes()[previous_size:].splitlines()
        # A local commit writes no file, so it must not end the developer's sessions.
        if all(entry.partition(b"\t")[2].startswith(b"commit") for entry in entries):
            return False
        return _read_file_versions(self._root) != self._file_versions


@cache
def enable_restart_on_update() -> None:
    """Start monitoring the checkout, if this process is a server that runs from a Git clone."""
    is_server = st.runtime.exists() and not st.get_option("global.appTest")
    # On Windows, exec starts a second process instead of replacing this one.
    if is_server and os.name == "posix" and (ROOT_DIRECTORY / ".git" / "logs" / "HEAD").is_file():
        Thread(
            target=_restart_after_update, args=[CheckoutMonitor(ROOT_DIRECTORY)], daemon=True
        ).start()


def _restart_after_update(monitor: CheckoutMonitor) -> None:
    """Poll `monitor` until it detects an update, then replace this process with a new server."""
    while True:
        time.sleep(_POLL_INTERVAL_SECONDS)
        with suppress(FileNotFoundError):  # a later Git command may be replacing files
            if monitor.detect_update():
                break
    # Streamlit's listening socket is inheritable, and would keep the port from the new server.
    for entry in Path("/dev/fd").iterdir():
        if (descriptor := int(entry.name)) > 2:
            with suppress(OSError):  # closed since the listing
                os.set_inheritable(descriptor, False)
    # exec keeps the process ID, so the host's supervisor sees no exit. Headless mode keeps the
    # new server from opening another browser tab.
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def _read_file_versions(root: Path) -> FileVersions:
    """Return the modification time and size of each deployed file under `root`."""
    versions = {}
    for name in _DEPLOYED_PATHS:
        for path in (root / name, *(root / name).rglob("*")):
            if "__pycache__" not in path.parts and path.suffix != ".md" and path.is_file():
                status = path.stat()
                versions[str(path)] = status.st_mtime_ns, status.st_size
    return versions
