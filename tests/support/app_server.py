"""Run a Streamlit app on a loopback port, for benchmarks and tests."""

import http.client
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from toponymy.paths import ROOT_DIRECTORY

APP_COMMAND = [sys.executable, "-m", "toponymy", "app", "--no-browser", "--port"]
_STARTUP_TIMEOUT_SECONDS = 120


def build_streamlit_command(
    script_path: Path = ROOT_DIRECTORY / "app.py", python_path: Path = Path(sys.executable)
) -> list[str]:
    """Build the `streamlit run` command that a hosting service uses.

    Parameters
    ----------
    script_path
        The app's entry script.
    python_path
        The interpreter that runs Streamlit.

    Returns
    -------
    list[str]
        Arguments for `serve_app`, ending with the port option.
    """
    options = ["--server.headless", "true", "--server.port"]
    return [str(python_path), "-m", "streamlit", "run", str(script_path), *options]


@contextmanager
def serve_app(command: Sequence[str] = APP_COMMAND, *, cwd: Path | None = None) -> Iterator[str]:
    """Start a server on a free port, and kill it on exit.

    Parameters
    ----------
    command
        Arguments to which the port number is appended.
    cwd
        Working directory of the server.

    Yields
    ------
    str
        The app's base URL, once the health endpoint responds.

    Raises
    ------
    RuntimeError
        If the server exits or does not respond within `_STARTUP_TIMEOUT_SECONDS`.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, str(port)], cwd=cwd, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for_server(server, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _wait_for_server(server: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
            client.request("GET", "/_stcore/health")
            client.getresponse().read()
            return
        time.sleep(0.1)
    raise RuntimeError(f"The app did not start on port {port} (exit status: {server.poll()}).")
