"""Run cleanup code when the process is terminated, as Python does for Ctrl+C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Selected by name, because Windows has no SIGHUP.
_TERMINATION_SIGNALS = [member for member in signal.Signals if member.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Convert SIGTERM and SIGHUP to an exception within the block, so that cleanup code runs.

    A signal that is already handled or ignored, as under `nohup`, is left unchanged.

    Raises
    ------
    SystemExit
        On either signal, with the status 128 + the signal number.
    """
    intercepted_signals = [
        number for number in _TERMINATION_SIGNALS if signal.getsignal(number) == signal.SIG_DFL
    ]

    def raise_exit(received_signal: int, _frame: object) -> None:
        for number in intercepted_signals:
            signal.signal(number, signal.SIG_IGN)  # a repeated signal would interrupt the cleanup
        raise SystemExit(128 + received_signal)

    for number in intercepted_signals:
        signal.signal(number, raise_exit)
    try:
        yield
    finally:
        for number in intercepted_signals:
            signal.signal(number, signal.SIG_DFL)
