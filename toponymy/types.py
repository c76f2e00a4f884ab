"""Type aliases that are shared across the package."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
GeometryArray = NDArray[Any]  # Shapely geometries, or None for a missing geometry

# Receives the completed fraction of a job, in [0, 1].
ProgressCallback = Callable[[float], None]
# Receives the name of the current stage and its completed fraction, in [0, 1].
StageProgressCallback = Callable[[str, float], None]
