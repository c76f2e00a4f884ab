"""`parallel_map` preserves order, bounds prefetching and does not nest pools."""

from itertools import count, islice
from threading import get_ident

import numpy as np
import pytest

from toponymy.runtime import thread_pool


@pytest.fixture(autouse=True)
def use_three_workers(monkeypatch):
    monkeypatch.setattr(thread_pool, "worker_count", 3)


@pytest.mark.parametrize("item_count", [0, 1, 2, 50])
def test_results_are_in_input_order(item_count):
    assert list(thread_pool.parallel_map(str, range(item_count))) == list(
        map(str, range(item_count))
    )


def test_prefetch_from_infinite_iterator_is_bounded():
    numbers = count()
    assert list(islice(thread_pool.parallel_map(abs, numbers), 3)) == [0, 1, 2]
    assert next(numbers) < 12


def test_nested_call_runs_in_calling_worker():
    def collect_thread_ids(_):
        return {get_ident(), *thread_pool.parallel_map(lambda _: get_ident(), range(5))}

    thread_id_sets = list(thread_pool.parallel_map(collect_thread_ids, range(4)))
    assert all(
        len(thread_ids) == 1 and get_ident() not in thread_ids for thread_ids in thread_id_sets
    )


def test_posterior_is_independent_of_worker_count(atlas, monkeypatch):
    names = atlas.region.towns["name"][:40]
    parallel_posterior = atlas.posterior(names)
    monkeypatch.setattr(thread_pool, "worker_count", 1)
    assert np.array_equal(parallel_posterior, atlas.posterior(names))
