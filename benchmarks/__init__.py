"""Baseline models, and accuracy and speed benchmarks.

Commands and results are in docs/methods/evaluation.md and docs/methods/performance.md.
"""

import toponymy  # noqa: F401 (disables telemetry before a module imports any dependency)
