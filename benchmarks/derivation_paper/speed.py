"""Time `toponymy.derive` against the paper's pipeline, and on inputs of increasing size."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
from threadpoolctl import threadpool_limits

import toponymy
from benchmarks.derivation_paper import clustering, dataset, replica, rules
from benchmarks.derivation_paper.timing import DeriveFunction, Timing, time_derivation
from benchmarks.markdown_table import print_markdown_table

_PAPER_FEATURE_COUNT = 13_000
_TRAINING_STATES = ["IL", "WA", "WI"]  # arbitrary, because the classifier is only timed
_RUN_COUNT = 3


def compare_speed(data_directory: Path) -> None:
    """Print the time of each pipeline on the same features, on one thread with models loaded.

    Parameters
    ----------
    data_directory
        The directory that contains `features/`.
    """
    all_features = dataset.load_us_features(data_directory)
    pairs = replica.find_candidates_by_state(all_features, _TRAINING_STATES)
    model = replica.create_classifier().fit(
        *replica.downsample_pairs(pairs, rules.estimate_spatial_rules(pairs))
    )
    features = dataset.sample_whole_states(all_features, _PAPER_FEATURE_COUNT)
    pipelines: dict[str, DeriveFunction] = {"`toponymy.derive`": toponymy.derive}
    pipelines |= {
        f"The paper's way: {method}": partial(replica.derive_links, model=model, method_name=method)
        for method in (clustering.BEST_METHOD_NAME, "Gaussian mixture")
    }
    with threadpool_limits(1):
        timings = {
            name: _measure_median_timing(pipeline, features) for name, pipeline in pipelines.items()
        }
    baseline_seconds = next(iter(timings.values())).cpu_seconds
    print(f"{len(features):,} features")
    rows = {
        name: timing.to_table_cells()
        | {"times ours": f"{timing.cpu_seconds / baseline_seconds:.1f}"}
        for name, timing in timings.items()
    }
    print_markdown_table(rows)


def _measure_median_timing(derive_links: DeriveFunction, features: gpd.GeoDataFrame) -> Timing:
    """Warm up, then return the run with the median CPU time."""
    derive_links(features[:200])
    timings = sorted(time_derivation(derive_links, features) for _ in range(_RUN_COUNT))
    return timings[_RUN_COUNT // 2]


def measure_scaling(data_directory: Path) -> None:
    """Print time and peak memory on 1/8, 1/4, 1/2 and all of the features, one process each.

    Parameters
    ----------
    data_directory
        The directory that contains `features/`.
    """
    all_features, rows = dataset.load_us_features(data_directory), {}
    with TemporaryDirectory() as directory:
        path = Path(directory, "features.parquet")
        for divisor in (8, 4, 2, 1):
            features = dataset.sample_whole_states(all_features, len(all_features) // divisor)
            features.to_parquet(path)
            command = [sys.executable, "-m", "benchmarks.derivation_paper.timing", str(path)]
            rows[f"{len(features):,} features"] = json.loads(subprocess.check_output(command))
    print_markdown_table(rows)
