"""Measure the throughput of `locate_all`.

python -m benchmarks.list_speed [--region ID] [--name-count N]
"""

from time import perf_counter, process_time

import typer

import toponymy
from toponymy.names.lists import locate_all
from toponymy.runtime import thread_pool


def main(region: str = "world", name_count: int = 10_000) -> None:
    """Print the names located per second of wall-clock time and of CPU time."""
    atlas = toponymy.load_atlas(region)
    names = atlas.region.towns["name"].sample(name_count, replace=True, random_state=0).tolist()
    locate_all(atlas, names[:1])  # initializes the models
    wall_start, cpu_start = perf_counter(), process_time()
    locate_all(atlas, names)
    wall_seconds, cpu_seconds = perf_counter() - wall_start, process_time() - cpu_start
    print(
        f"{name_count / wall_seconds:,.0f} names per second on {thread_pool.worker_count} threads; "
        f"{name_count / cpu_seconds:,.0f} per CPU second"
    )


if __name__ == "__main__":
    typer.run(main)
