"""`Lazy`, a value that is computed on first use."""

from collections.abc import Callable
from threading import Lock


class Lazy[Value]:
    """A value that is computed once, even if several threads request it at the same time.

    Parameters
    ----------
    compute
        Returns the value. If it raises, the next `get` calls it again.
    """

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute = compute
        self._results: list[Value] = []
        self._lock = Lock()

    def get(self) -> Value:
        """Return the value, and compute it if this is the first call."""
        with self._lock:
            if not self._results:
                self._results.append(self._compute())
            return self._results[0]

    def clear(self) -> None:
        """Drop the value, so that the next `get` computes it again."""
        with self._lock:
            self._results.clear()
