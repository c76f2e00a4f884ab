"""Process exit that runs all cleanup handlers but does not tear down the interpreter."""

import atexit
import os
import sys
import threading
from typing import NoReturn


def exit_without_teardown(status: int) -> NoReturn:
    """Join non-daemon threads, run `atexit` handlers, flush the standard streams and exit.

    These are the steps with which `multiprocessing` ends a child process. What remains of a normal
    shutdown is garbage collection of every imported module, which takes about 0.25 s after a model
    has been loaded. Temporary directories, `weakref.finalize` and `logging` all clean up through
    `atexit`. `__del__` methods do not run, so commands must close their files explicitly.

    Parameters
    ----------
    status
        The exit status of the process.

    Raises
    ------
    SystemExit
        Instead of exiting directly, under a profiler, which reports after the program returns.
    """
    if sys.getprofile() or sys.monitoring.get_tool(sys.monitoring.PROFILER_ID):
        raise SystemExit(status)
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    try:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None:  # None if the descriptor was closed at startup
                stream.flush()
    except OSError, ValueError:
        raise SystemExit(status) from None  # the interpreter reports the failed flush
    os._exit(status)
