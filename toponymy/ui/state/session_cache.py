"""A per-session cache that holds the latest result for each key."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toponymy.errors import ToponymyError
from toponymy.ui.state.session import get_session_state


class _CacheEntry(NamedTuple):
    inputs: object
    outcome: Any  # the return value, or the ToponymyError that was raised


@dataclass
class _SessionCache:
    entries: dict[str, _CacheEntry] = field(default_factory=dict)


def memoize_in_session[Result](key: str, inputs: object, compute: Callable[[], Result]) -> Result:
    """Call `compute` unless the session has its outcome for the same `key` and `inputs`.

    Parameters
    ----------
    key
        The name of the cache entry, which is unique in the app.
    inputs
        All that `compute` depends on. It is compared with `!=`, and the session retains it.
    compute
        Computes the result.

    Returns
    -------
    Result
        The return value of the latest call of `compute`.

    Raises
    ------
    ToponymyError
        If that call raised it. Other exceptions propagate without being cached.
    """
    entry = get_session_state(_SessionCache).entries.get(key)
    if entry is None or entry.inputs != inputs:
        del entry  # so that two results are never in memory at once
        discard_memoized(key)
        try:
            entry = _CacheEntry(inputs, compute())
        except ToponymyError as error:
            entry = _CacheEntry(inputs, _copy_without_traceback(error))
        # Accessing the session stops a superseded script run, before it can replace a newer entry.
        get_session_state(_SessionCache).entries[key] = entry
    outcome: Result | ToponymyError = entry.outcome
    if isinstance(outcome, ToponymyError):
        raise _copy_without_traceback(outcome)
    return outcome


def discard_memoized(key: str) -> None:
    """Release a result of `memoize_in_session`, if there is one.

    Parameters
    ----------
    key
        The name of the cache entry.
    """
    get_session_state(_SessionCache).entries.pop(key, None)


def _copy_without_traceback(error: ToponymyError) -> ToponymyError:
    """Copy an error without its traceback and cause, whose frames reference the parsed data."""
    error_copy = type(error).__new__(type(error), *error.args)
    vars(error_copy).update(vars(error))
    return error_copy
