"""Run a cancellable task in a thread, because any interaction interrupts the script run."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress

from toponymy.types import ProgressCallback

_PROGRESS_INTERVAL_SECONDS = 0.5


class BackgroundJob:
    """A task that starts at construction, and that successive script runs can wait for.

    Parameters
    ----------
    inputs
        Identifies the task, so that a later run can decide whether to reuse the job.
    task
        Called in a new thread with a progress callback. It must not call Streamlit.

    Attributes
    ----------
    is_cancelled
        If set to True, the progress callback raises `CancelledError`, which ends the task.
    future
        Completes when the task returns or raises.
    """

    def __init__(self, inputs: object, task: Callable[[ProgressCallback], None]) -> None:
        self.inputs = inputs
        self.is_cancelled = False
        self._fraction = 0.0
        executor = ThreadPoolExecutor(1)
        self.future = executor.submit(task, self._record_progress)
        executor.shutdown(wait=False)

    def wait_for_completion(self, on_progress: ProgressCallback) -> None:
        """Block until the task ends, and re-raise its exception unless that is `CancelledError`.

        Parameters
        ----------
        on_progress
            Called in this thread every 0.5 s with the task's completed fraction, in [0, 1].
        """
        while not wait([self.future], _PROGRESS_INTERVAL_SECONDS).done:
            on_progress(self._fraction)
        with suppress(CancelledError):
            self.future.result()

    def _record_progress(self, fraction: float) -> None:
        if self.is_cancelled:
            raise CancelledError
        self._fraction = fraction
