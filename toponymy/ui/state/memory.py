"""Allocator and garbage collector settings that keep the server's resident memory low.

Streamlit Community Cloud may limit the process to 690 MB.
"""

import atexit
import ctypes
import gc
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock, Thread

import pyarrow as pa
from threadpoolctl import threadpool_limits

from toponymy.runtime import onnx_session, thread_pool

_MAX_CONCURRENT_INFERENCES = 2
_TRIM_INTERVAL_SECONDS = 1
_GC_THRESHOLD_BLOCKS = 50_000  # net allocations that trigger a full collection
# (M_MMAP_THRESHOLD, M_TRIM_THRESHOLD) in bytes; see mallopt(3). Low values prevent fragmentation.
_IDLE_THRESHOLDS = (2**20, 2**17)
_BATCH_THRESHOLDS = (2**25, 2**27)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # see mallopt(3)
_PR_SET_THP_DISABLE = 41  # see prctl(2)

_arrow_pool = pa.default_memory_pool()  # Arrow's readers ignore set_memory_pool
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_active_job_count = 0
_job_count_lock = Lock()


@cache
def configure_process_memory() -> None:
    """Configure the process, once, for the short-lived thread of each script run."""
    gc.freeze()  # excludes the imported libraries' objects from every full collection
    atexit.register(gc.unfreeze)  # otherwise finalizers run after their modules' teardown
    onnx_session.limit_concurrent_inference(_MAX_CONCURRENT_INFERENCES)
    thread_pool.worker_count = 1  # so that one session's long job leaves a core to the others
    threadpool_limits(1, "blas")  # its idle threads would spin after every small matrix product
    pa.set_memory_pool(pa.system_memory_pool())
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)  # per-thread arenas each retain their peak size
        # One small allocation would keep a whole transparent huge page resident.
        _glibc.prctl(_PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        _update_job_count(0)
        Thread(target=_run_trim_loop, daemon=True).start()


@contextmanager
def use_batch_allocation() -> Iterator[None]:
    """Raise malloc's thresholds during a long job, to avoid one `mmap` call per large array."""
    _update_job_count(1)
    try:
        yield
    finally:
        _update_job_count(-1)


def release_unused_memory() -> None:
    """Return the free memory of Arrow's pool and of glibc's heap to the operating system."""
    _arrow_pool.release_unused()
    if _glibc:
        _glibc.malloc_trim(0)  # free() releases only the top of the heap


def _update_job_count(delta: int) -> None:
    """Add `delta` to the number of batch jobs, and apply the matching malloc thresholds."""
    global _active_job_count
    with _job_count_lock:  # the thresholds are process-wide, and jobs can overlap
        _active_job_count += delta
        mmap_threshold, trim_threshold = (
            _BATCH_THRESHOLDS if _active_job_count else _IDLE_THRESHOLDS
        )
        if _glibc:
            _glibc.mallopt(_M_MMAP_THRESHOLD, mmap_threshold)
            _glibc.mallopt(_M_TRIM_THRESHOLD, trim_threshold)


def _run_trim_loop() -> None:
    """Collect garbage and release free memory periodically, until the process exits."""
    baseline_block_count = 0
    while True:
        time.sleep(_TRIM_INTERVAL_SECONDS)
        # Python's own threshold is 25% growth, but a few objects in a cycle can hold large arrays.
        if sys.getallocatedblocks() > baseline_block_count + _GC_THRESHOLD_BLOCKS:
            gc.collect()
            baseline_block_count = sys.getallocatedblocks()
        baseline_block_count = min(baseline_block_count, sys.getallocatedblocks())
        release_unused_memory()
