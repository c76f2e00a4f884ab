"""The training data of a large atlas, as compact arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from toponymy.geo.region import Region
from toponymy.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class LargeCorpus:
    """Places assigned to the units of a region. It holds no Python object per place.

    Attributes
    ----------
    region
        Its units are sorted by `country`, and none crosses a national border.
    names
        The distinct names as written, in NFC and without bracketed qualifiers.
    name_indices, unit_indices, populations
        For each place: its index into `names`, its unit, and its population or 0.
    is_held_out
        For each place, whether it is reserved for calibration. Its name occurs nowhere else.
    unit_positions
        The centroid of each unit's places as a unit vector, shaped (units, 3).
    """

    region: Region
    names: pa.StringArray
    name_indices: IntArray
    unit_indices: IntArray
    populations: IntArray
    is_held_out: BoolArray
    unit_positions: FloatArray

    @cached_property
    def unit_country_indices(self) -> IntArray:
        """Each unit's country, numbered from 0 in ascending order along the units."""
        return np.asarray(pd.factorize(self.region.units["country"])[0])
