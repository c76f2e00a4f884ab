"""Read GeoParquet, or Parquet with coordinate columns, within a limit on decoded size."""

import json
from functools import cache
from typing import Any

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toponymy.geo.features.geometry import parse_geometries
from toponymy.geo.features.layer import Layer, create_row_labels
from toponymy.io import limits
from toponymy.io.input_file import InputFile, wrap_parser_errors

_CORRUPT_FILE_MESSAGE = "is damaged or is not a Parquet file"
_DEFAULT_CRS = "OGC:CRS84"
_ROW_BATCH_SIZE = 65_536
_MIN_VALUE_BYTES = 8
# By default, an integer column with nulls becomes float64, which would round long ids.
_NULLABLE_INTEGER_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_geoparquet(file: InputFile) -> Layer:
    """Read a Parquet file as one layer.

    Parameters
    ----------
    file
        With WKB or GeoArrow geometry, or with none.

    Returns
    -------
    Layer
        Its columns are read on demand. A nested field is named by its path, as in
        "names.primary", and list columns are omitted.

    Raises
    ------
    InputError
        If the file is corrupt or exceeds a limit.
    """
    with wrap_parser_errors(file.name, _CORRUPT_FILE_MESSAGE):
        reader = _BoundedColumnReader(file)
        metadata = reader.metadata
        leaf_columns = [metadata.schema.column(index) for index in range(metadata.num_columns)]
        file.check_table_size(metadata.num_rows)
        file.check_table_size(1, len(leaf_columns))
        geometry_column, geometry_metadata = _find_geometry_column(metadata, leaf_columns)
        columns = [
            leaf.path
            for leaf in leaf_columns
            if not leaf.max_repetition_level and leaf.path.split(".")[0] != geometry_column
        ]
        row_labels = create_row_labels("row", range(1, metadata.num_rows + 1))

        @cache
        def get_column(column_path: str) -> pd.Series:
            with wrap_parser_errors(file.name, _CORRUPT_FILE_MESSAGE):
                cells = reader.read_column(column_path)
                return cells.to_pandas(types_mapper=_NULLABLE_INTEGER_DTYPES.get).rename(None)

        if geometry_column is None:
            return Layer(file.name, columns, get_column, row_labels)
        geometry_array = reader.read_column(geometry_column)
        encoding = geometry_metadata["encoding"]
        if encoding == "WKB":
            parsed = parse_geometries(geometry_array.to_pylist())
        else:
            parsed = parse_geometries(_decode_geoarrow(geometry_array, encoding))
        return Layer(
            name=file.name,
            columns=columns,
            get_column=get_column,
            row_labels=row_labels,
            geometries=parsed.geometries,
            crs=_format_crs(geometry_metadata),
            row_errors=parsed.row_errors,
            row_repairs=parsed.row_repairs,
        )


def _find_geometry_column(
    metadata: Any, leaf_columns: list[Any]
) -> tuple[str | None, dict[str, Any]]:
    """Return its name and metadata, from GeoParquet's `geo` key or from Parquet's logical types."""
    if geo_metadata := json.loads((metadata.metadata or {}).get(b"geo", "{}")):
        primary_column = geo_metadata["primary_column"]
        return primary_column, geo_metadata["columns"][primary_column]
    for leaf in leaf_columns:
        logical_type = json.loads(leaf.logical_type.to_json())
        if logical_type.get("Type") in ("Geometry", "Geography"):
            return leaf.path, {"encoding": "WKB", "crs": logical_type.get("crs") or _DEFAULT_CRS}
    return None, {}


def _decode_geoarrow(array: pa.ChunkedArray, encoding: str) -> gpd.GeoSeries:
    """Convert a column in a native GeoArrow encoding, such as "point", to geometries."""
    extension = {"ARROW:extension:name": f"geoarrow.{encoding}"}
    schema = pa.schema([pa.field("geometry", array.type, metadata=extension)])
    return gpd.GeoDataFrame.from_arrow(pa.table([array], schema=schema)).geometry


def _format_crs(geometry_metadata: dict[str, Any]) -> str | None:
    """Return the CRS as text for `parse_crs`. An explicit null, unlike no key, means unknown."""
    crs = geometry_metadata.get("crs", _DEFAULT_CRS)
    if isinstance(crs, dict):
        return json.dumps(crs)
    return str(crs) if crs else None


class _BoundedColumnReader:
    """Reads columns while keeping their total decoded size within `CONTENT_BYTES_LIMIT`.

    The sizes in the footer are not a bound, because dictionary, run-length and delta encodings
    can expand a few bytes to any number of long values.
    """

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._content = file.read_bytes()
        self._decoded_bytes = 0
        self.metadata = pq.read_metadata(pa.BufferReader(self._content))

    def read_column(self, column_path: str) -> pa.ChunkedArray:
        """Read the column or nested field at a dotted path, checking the limit for each batch."""
        row_groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        all_chunks = (group.column(i) for group in row_groups for i in range(group.num_columns))
        chunks = [
            chunk
            for chunk in all_chunks
            if f"{chunk.path_in_schema}.".startswith(f"{column_path}.")
        ]
        encoded_bytes = sum(chunk.total_uncompressed_size for chunk in chunks)
        value_bytes = {
            leaf.path: max(leaf.length, _MIN_VALUE_BYTES) for leaf in self.metadata.schema
        }
        min_bytes = sum(chunk.num_values * value_bytes[chunk.path_in_schema] for chunk in chunks)
        self._file.check_limit(
            limits.CONTENT_BYTES_LIMIT, self._decoded_bytes + max(encoded_bytes, min_bytes)
        )

        if any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings):
            # Delta encodings cannot be read as a dictionary. No value is longer than
            # `encoded_bytes`, so a batch of this size cannot exceed the limit.
            max_bytes = int(self._file.get_limit(limits.CONTENT_BYTES_LIMIT))
            batch_size = min(max(1, max_bytes // max(encoded_bytes, 1)), _ROW_BATCH_SIZE)
            dictionary_paths = []
        else:
            batch_size = _ROW_BATCH_SIZE
            dictionary_paths = list({chunk.path_in_schema for chunk in chunks})
        parquet_file = pq.ParquetFile(
            pa.BufferReader(self._content),
            read_dictionary=dictionary_paths,
            arrow_extensions_enabled=False,
        )
        arrays = []
        for batch in parquet_file.iter_batches(
            batch_size, columns=[column_path], use_threads=False
        ):
            array = batch.column(0)
            while pa.types.is_struct(array.type) and array.type.num_fields == 1:
                (array,) = array.flatten()
            arrays.append(self._decode_array(array))
        column = pa.chunked_array(arrays or [pa.array([], pa.binary())])
        if len(column) != self.metadata.num_rows:
            raise ValueError(
                f"Column {column_path!r} has {len(column)} rows, expected {self.metadata.num_rows}."
            )
        return column

    def _decode_array(self, array: pa.Array) -> pa.Array:
        """Count the decoded size of a batch toward the limit, then expand its dictionary."""
        array = getattr(array, "storage", array)  # unwrap an extension array
        is_dictionary = pa.types.is_dictionary(array.type)
        if is_dictionary and array.type.value_type not in (pa.int64(), pa.float64()):
            value_lengths = pc.binary_length(array.dictionary).take(array.indices)
            self._decoded_bytes += pc.sum(value_lengths).as_py() or 0
        else:
            self._decoded_bytes += array.nbytes
        self._file.check_limit(limits.CONTENT_BYTES_LIMIT, self._decoded_bytes)
        return array.dictionary_decode() if is_dictionary else array
