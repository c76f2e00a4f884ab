"""Reproduce one of the paper's tables, or measure the speed of its pipeline."""

import argparse
from pathlib import Path

from benchmarks.derivation_paper import classifier_table, cluster_table, speed, stem_table

_COMMANDS = {
    "stems": stem_table.main,
    "clusters": cluster_table.main,
    "classifiers": classifier_table.main,
    "speed": speed.compare_speed,
    "scale": speed.measure_scaling,
}

parser = argparse.ArgumentParser("python -m benchmarks.derivation_paper", description=__doc__)
parser.add_argument("table", choices=_COMMANDS)
parser.add_argument(
    "directory", type=Path, help="the data; for stems, a checkpoint trained with --no-category"
)
options = parser.parse_args()
_COMMANDS[options.table](options.directory)
