"""Run a function on untrusted data in a subprocess, with a timeout and a memory limit.

The parent and the worker exchange pickles over the worker's standard input and output. The worker
is started with `python -m`, because `multiprocessing` would either fork a multithreaded server or
re-run `__main__`, which under Streamlit is the page script.
"""

import atexit
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from toponymy.errors import ToponymyError

_STARTUP_TIMEOUT_SECONDS = 120
# The limit applies to address space, and threads and memory pools reserve far more than they use.
_SINGLE_THREAD_ENV = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_IO_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class WorkerError(Exception):
    """The worker raised an unexpected exception, crashed, timed out or ran out of memory."""


class SubprocessWorker:
    """A callable that runs a function in a persistent subprocess.

    The process starts on the first call, and restarts on the call after a `WorkerError`.

    Parameters
    ----------
    function
        A module-level function, which the worker imports by name.
    timeout_seconds
        The time limit of each call, excluding the start of the process.
    max_memory_mb
        The address space that the worker may add after importing `function`. It is enforced on
        Linux only.
    """

    def __init__(
        self, function: Callable[..., Any], *, timeout_seconds: float, max_memory_mb: int
    ) -> None:
        self.timeout_seconds = timeout_seconds
        self._command_arguments = [function.__module__, function.__name__, str(max_memory_mb)]
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._kill_process)

    def __call__(self, *arguments: object) -> Any:
        """Call the function in the worker. Concurrent calls run one at a time.

        Parameters
        ----------
        *arguments
            Picklable positional arguments.

        Returns
        -------
        Any
            The function's return value.

        Raises
        ------
        ToponymyError
            If the function raised it. The process keeps running.
        WorkerError
            If the function raised any other exception, crashed or exceeded a limit.
        """
        with self._lock:
            try:
                if self._process is None:
                    self._start_process()
                result = self._send_request(arguments, self.timeout_seconds)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self._kill_process()
                raise WorkerError from error
            except BaseException:
                self._kill_process()  # otherwise the next caller would read this call's response
                raise
        if isinstance(result, ToponymyError):
            raise result
        return result

    def stop_when_idle(self) -> None:
        """Wait for any running call, then kill the process to free its memory."""
        with self._lock:
            self._kill_process()

    def _kill_process(self) -> None:
        """Kill and reap the process, if there is one."""
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError):
                process.__exit__(None, None, None)  # closes the pipes, which may be broken
            process.wait()

    def _start_process(self) -> None:
        """Start the process, and wait until it has imported the function."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *self._command_arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _SINGLE_THREAD_ENV | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._send_request(None, _STARTUP_TIMEOUT_SECONDS)

    def _send_request(self, arguments: tuple[object, ...] | None, timeout_seconds: float) -> Any:
        """Send `arguments`, or None as a ping, and return the response or kill on timeout."""
        process = self._process
        assert process is not None
        assert process.stdin is not None
        assert process.stdout is not None
        kill_timer = threading.Timer(timeout_seconds, process.kill)
        kill_timer.start()
        try:
            pickle.dump(arguments, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        finally:
            kill_timer.cancel()


def _serve_requests(module_name: str, function_name: str, max_memory_mb: str) -> None:
    """Run the worker's request loop until the parent kills the process or closes the pipe."""
    response_stream = sys.stdout.buffer
    sys.stdout = sys.stderr  # printed text would corrupt the responses
    function = getattr(importlib.import_module(module_name), function_name)
    _limit_address_space(int(max_memory_mb))
    while True:
        arguments = pickle.load(sys.stdin.buffer)
        try:
            result = None if arguments is None else function(*arguments)
        except ToponymyError as error:
            result = error
        pickle.dump(result, response_stream)
        response_stream.flush()


def _limit_address_space(max_additional_mb: int) -> None:
    """On Linux, limit the growth of this process's address space and disable core dumps."""
    if sys.platform == "linux":
        import resource

        page_count = int(Path("/proc/self/statm").read_text().split()[0])
        max_bytes = page_count * resource.getpagesize() + max_additional_mb * 10**6
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    _serve_requests(*sys.argv[1:])
