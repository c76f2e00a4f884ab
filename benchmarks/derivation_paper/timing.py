"""Time a link derivation function. As a script, time `toponymy.derive` on a GeoParquet file."""

import json
import sys
from collections.abc import Callable
from time import perf_counter, process_time
from typing import NamedTuple

import geopandas as gpd
import pandas as pd

import toponymy
from benchmarks.peak_memory import get_peak_memory_mb

DeriveFunction = Callable[[gpd.GeoDataFrame], pd.DataFrame]


class Timing(NamedTuple):
    """The CPU time, wall-clock time and link count of one run. Sorts by CPU time."""

    cpu_seconds: float
    wall_seconds: float
    link_count: int

    def to_table_cells(self) -> dict[str, str]:
        """Return the formatted values by column header."""
        seconds = {
            "seconds": f"{self.wall_seconds:.2f}",
            "processor seconds": f"{self.cpu_seconds:.2f}",
        }
        return seconds | {"links": f"{self.link_count:,}"}


def time_derivation(derive_links: DeriveFunction, features: gpd.GeoDataFrame) -> Timing:
    """Time one call of a derivation function.

    Parameters
    ----------
    derive_links
        Returns one row per link.
    features
        Its input.

    Returns
    -------
    Timing
        The durations and the number of links.
    """
    cpu_start, wall_start = process_time(), perf_counter()
    links = derive_links(features)
    return Timing(process_time() - cpu_start, perf_counter() - wall_start, len(links))


if __name__ == "__main__":
    timing = time_derivation(toponymy.derive, gpd.read_parquet(sys.argv[1]))
    print(json.dumps(timing.to_table_cells() | {"peak MB": f"{get_peak_memory_mb():,.0f}"}))
