"""Standard streams whose write errors are deferred, so that output files are still saved."""

import io
import os
import sys
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO

from toponymy.errors import ToponymyError

BROKEN_PIPE_STATUS = 141  # what a shell reports for SIGPIPE


class _DeferredErrorBuffer(io.BufferedIOBase):
    """Forwards to the buffer of `stream`, records the first error, and discards later output."""

    name = "<standard stream>"

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Buffer, /) -> int:
        content = bytes(data)
        with self._record_write_error():
            self._stream.buffer.write(content)
        return len(content)

    def flush(self) -> None:
        if not self._stream.closed:
            with self._record_write_error():
                self._stream.flush()

    @contextmanager
    def _record_write_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
            # Python flushes the original stream at exit, which would fail again.
            null_descriptor = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null_descriptor, self.fileno())
            os.close(null_descriptor)


def _wrap_stream(stream: TextIO | None) -> io.TextIOWrapper:
    """Return a text stream over `stream` that records write errors instead of raising them."""
    stream = stream or io.TextIOWrapper(io.BytesIO(), "utf-8")  # None if the descriptor is closed
    return io.TextIOWrapper(
        _DeferredErrorBuffer(stream),
        stream.encoding,
        errors="backslashreplace",  # a Windows pipe's code page cannot encode most letters
        line_buffering=True,
        write_through=True,
    )


@contextmanager
def defer_write_errors() -> Iterator[None]:
    """Let the block finish even if standard output or standard error cannot be written."""
    stdout, stderr = _wrap_stream(sys.stdout), _wrap_stream(sys.stderr)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            yield
        finally:
            stdout.flush()
            stderr.flush()


def check_stdout() -> None:
    """Flush standard output, and raise the write error that was deferred, if any.

    Raises
    ------
    SystemExit
        With `BROKEN_PIPE_STATUS` and no message, if the reader has closed the pipe.
    ToponymyError
        For any other error, such as a full disk.
    """
    sys.stdout.flush()
    buffer = sys.stdout.buffer
    error = buffer.error if isinstance(buffer, _DeferredErrorBuffer) else None
    if isinstance(error, BrokenPipeError):
        raise SystemExit(BROKEN_PIPE_STATUS)
    if error:
        raise ToponymyError(f"Cannot write standard output: {error.strerror}.") from error
