"""Map a function over items in a thread pool. ONNX Runtime and NumPy release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from threading import current_thread

_THREAD_NAME_PREFIX = "toponymy-worker"
_MAX_WORKER_COUNT = 8  # each worker holds a batch in memory

# Read on each call of `parallel_map`. The hosted app sets it to 1.
worker_count = min(os.process_cpu_count() or 1, _MAX_WORKER_COUNT)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Apply `function` to `items` in a pool of `worker_count` threads.

    Runs sequentially in the calling thread if `worker_count` is 1, there are fewer than two items,
    or the caller is already a pool thread.

    Parameters
    ----------
    function
        A thread-safe function. Its exception is raised when the item's result is reached.
    items
        Consumed lazily: at most `2 * worker_count` items are prefetched.

    Yields
    ------
    Result
        The results, in input order.
    """
    items = iter(items)
    is_sequential = worker_count == 1 or current_thread().name.startswith(_THREAD_NAME_PREFIX)
    leading_items = [] if is_sequential else list(islice(items, 2))
    all_items = chain(leading_items, items)
    if len(leading_items) < 2:
        yield from map(function, all_items)
        return
    with ThreadPoolExecutor(worker_count, _THREAD_NAME_PREFIX) as pool:
        yield from pool.map(function, all_items, buffersize=2 * worker_count)
