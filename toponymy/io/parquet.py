"""Read the package's own Parquet files on the calling thread. No size limits are applied."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toponymy.types import FloatArray


def read_arrow_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    """Read a Parquet file without Arrow's thread pool, whose threads each retain a heap.

    Parameters
    ----------
    path
        A trusted or already validated file.
    columns
        The columns to read. By default, all.

    Returns
    -------
    pyarrow.Table
        All rows of `columns`.
    """
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def read_dataframe(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """Read a Parquet file and convert it to pandas, both on the calling thread.

    Parameters
    ----------
    path, columns
        As in `read_arrow_table`.

    Returns
    -------
    DataFrame
        All rows of `columns`. A geometry column stays WKB.
    """
    return read_arrow_table(path, columns).to_pandas(use_threads=False)


def read_bounding_box(path: Path) -> FloatArray:
    """Read the bounding box from a GeoParquet file's metadata, without reading rows.

    Parameters
    ----------
    path
        A file whose `geometry` column has a two-dimensional `bbox`.

    Returns
    -------
    ndarray of shape (2, 2)
        [[west, south], [east, north]], in the file's CRS.
    """
    geo_metadata = json.loads(pq.read_schema(path).metadata[b"geo"])
    return np.reshape(geo_metadata["columns"]["geometry"]["bbox"], (2, 2))
