"""Validate the contents of a checkpoint, which matching checksums do not guarantee.

Each `_check_` function lazily yields conditions, so a later one may assume that earlier ones hold.
"""

import math
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.region import Region
from toponymy.names.alphabet import Alphabet
from toponymy.names.base_checkpoint import BaseCheckpoint
from toponymy.names.bloom_filter import MAX_HASH_COUNT
from toponymy.names.checkpoint import Checkpoint
from toponymy.names.large.checkpoint import LargeCheckpoint
from toponymy.names.large.model import LargeNameModel
from toponymy.types import FloatArray

_MAX_LABEL_LENGTH = 1000  # characters
_MAX_SPLIT_COUNT = 10
_MAX_EMBEDDING_DIMENSION = 1024
_MAX_LONGITUDE = 540  # a region that crosses the antimeridian has unwrapped longitudes
_POLYGON_TYPES = ["Polygon", "MultiPolygon"]
_LINE_TYPES = ["LineString", "MultiLineString"]


def find_invalid_regional_file(checkpoint: Checkpoint) -> str | None:
    """Check the types, ranges and mutual consistency of a regional atlas's components.

    Parameters
    ----------
    checkpoint
        A checkpoint that was parsed from untrusted files. Both of its networks are run.

    Returns
    -------
    str or None
        The name of the first file with invalid content, or None if all are valid.
    """
    model = checkpoint.model
    return _find_first_failure(
        [
            *_create_common_checks(checkpoint, model.alphabet),
            ("card.json", _check_exponents(model.exponents)),
            ("arrays.npz", _check_regional_arrays(checkpoint)),
            ("letters.onnx", _check_network_output(model.score_letters)),
            ("grams.onnx", _check_network_output(model.score_ngrams)),
        ]
    )


def find_invalid_large_file(checkpoint: LargeCheckpoint) -> str | None:
    """Check the types, ranges and mutual consistency of a large atlas's components.

    Parameters
    ----------
    checkpoint
        A checkpoint that was parsed from untrusted files. Its lazy components are loaded, and
        its networks are run.

    Returns
    -------
    str or None
        The name of the first file with invalid content, or None if all are valid.
    """
    common_checks = _create_common_checks(checkpoint, checkpoint.pattern_alphabet)
    large_checks = [
        ("arrays.npz", _check_place_counts(checkpoint)),
        ("classifier.npz", _check_unit_vectors(checkpoint.model)),
        ("distances.npz", _check_large_distances(checkpoint)),
    ]
    return (
        _find_first_failure(common_checks + large_checks)
        or checkpoint.model.find_invalid_file()
        or _find_first_failure([("generator.npz or generator.onnx", _check_generator(checkpoint))])
    )


def _create_common_checks(
    checkpoint: BaseCheckpoint, ngram_alphabet: Alphabet
) -> list[tuple[str, Iterator[bool]]]:
    """Return each filename that both kinds of atlas have, with its conditions."""
    region = checkpoint.region
    return [
        ("card.json", _check_card(checkpoint, ngram_alphabet)),
        ("region.json", _check_region_metadata(region)),
        ("units.parquet", _check_units(region)),
        ("edges.parquet", _check_edges(region)),
        ("lakes.parquet", _check_geometries(region.lakes, _POLYGON_TYPES)),
        ("towns.parquet", _check_towns(region)),
        ("arrays.npz", _check_common_arrays(checkpoint)),
        ("grams.parquet", _check_ngram_table(checkpoint)),
    ]


def _find_first_failure(checks: Iterable[tuple[str, Iterator[bool]]]) -> str | None:
    """Return the first filename with a condition that is false or raises."""
    for filename, conditions in checks:
        try:
            if not all(conditions):
                return filename
        except Exception:  # noqa: BLE001 (content of the wrong type can raise anything)
            return filename
    return None


def _check_card(checkpoint: BaseCheckpoint, ngram_alphabet: Alphabet) -> Iterator[bool]:
    card, letters = checkpoint.card, ngram_alphabet.letters
    credit, command = card.credit[:_MAX_LABEL_LENGTH], card.command[:_MAX_LABEL_LENGTH]
    yield _are_valid_strings([letters, credit, command, *card.particles])
    yield len(set(letters)) == len(letters) < 127  # an n-gram key has seven bits per letter
    yield set(letters) >= set(string.ascii_lowercase)
    yield _are_finite_numbers([card.unusual_bits, card.data["names"], card.data["places"]])
    yield len(card.scores) <= _MAX_SPLIT_COUNT
    for scores in card.scores.values():
        yield _are_finite_numbers(scores.values())


def _check_exponents(exponents: tuple[float, float]) -> Iterator[bool]:
    yield _are_finite_numbers(exponents)


def _check_region_metadata(region: Region) -> Iterator[bool]:
    metadata = region.about
    yield _are_valid_strings([metadata.title, metadata.credit])
    # Pages insert these two labels into Markdown without escaping.
    for label in (metadata.unit, metadata.province):
        yield bool(re.fullmatch(r"(?:[^\W_]|[ ,'/-]){1,40}", label))
    if metadata.plane:
        yield _are_finite_numbers(astuple(metadata.plane))
        yield metadata.plane.per_degree > 0
    if metadata.view is not None:
        west, south, east, north = metadata.view
        yield _are_finite_numbers(metadata.view)
        yield -_MAX_LONGITUDE <= west < east <= _MAX_LONGITUDE
        yield -90 < south < north < 90


def _check_units(region: Region) -> Iterator[bool]:
    units = region.units
    yield from _check_geometries(units, _POLYGON_TYPES)
    yield len(units) >= 2 and units["name"].is_unique
    yield _are_valid_strings(units[["name", "province", "country"]].to_numpy().ravel())
    yield _are_valid_strings(units.get("subdivision", []))
    yield bool((shapely.area(units.geometry.to_numpy()) > 0).all())
    yield _is_finite_array(region.unit_areas_km2, (len(units),))
    yield bool(region.unit_areas_km2.min() > 0)


def _check_edges(region: Region) -> Iterator[bool]:
    edges, unit_count = region.edges, len(region.units)
    yield from _check_geometries(edges, _LINE_TYPES)
    yield _are_valid_indices(edges["left"], 0, unit_count)
    yield _are_valid_indices(edges["right"], OUTSIDE_UNIT_INDEX, unit_count)
    yield _has_range_index(region.interior_edges)  # they precede the exterior edges


def _check_geometries(table: gpd.GeoDataFrame, geometry_types: list[str]) -> Iterator[bool]:
    yield _has_range_index(table)
    yield bool(table.geom_type.isin(geometry_types).all())
    yield bool((np.abs(shapely.get_coordinates(table.geometry)) <= [_MAX_LONGITUDE, 90]).all())


def _check_towns(region: Region) -> Iterator[bool]:
    towns = region.towns
    yield len(towns) > 0 and _has_range_index(towns) and _are_valid_strings(towns["name"])
    yield _are_valid_indices(towns["unit"], 0, len(region.units))
    yield _is_finite_array(towns[["lat", "lon", "population"]].to_numpy(), (len(towns), 3))


def _check_common_arrays(checkpoint: BaseCheckpoint) -> Iterator[bool]:
    bits, hash_count = checkpoint.training_names.bits, checkpoint.training_names.hash_count
    yield _is_finite_array(checkpoint.unit_centers, (len(checkpoint.region.units), 2))
    yield bits.dtype == np.uint8 and bits.ndim == 1 and len(bits) > 0
    yield isinstance(hash_count, int) and 1 <= hash_count <= MAX_HASH_COUNT


def _check_regional_arrays(checkpoint: Checkpoint) -> Iterator[bool]:
    unit_count, prior = len(checkpoint.region.units), checkpoint.model.prior
    distances = checkpoint.distances
    yield _is_finite_array(prior, (unit_count,))
    yield bool(prior.min() > 0 and abs(prior.sum() - 1) < 1e-3)
    yield _is_finite_array(distances.edge_distances, (len(checkpoint.region.interior_edges),))
    dimension = distances.unit_embeddings.shape[1]
    yield dimension <= _MAX_EMBEDDING_DIMENSION
    yield _is_finite_array(distances.unit_embeddings, (unit_count, dimension))


def _check_place_counts(checkpoint: LargeCheckpoint) -> Iterator[bool]:
    counts = checkpoint.unit_place_counts
    yield counts.shape == (len(checkpoint.region.units),) and counts.dtype.kind == "i"
    yield bool(counts.min() >= 0)


def _check_unit_vectors(model: LargeNameModel) -> Iterator[bool]:
    yield model.unit_vectors.shape[1] <= _MAX_EMBEDDING_DIMENSION


def _check_large_distances(checkpoint: LargeCheckpoint) -> Iterator[bool]:
    region = checkpoint.region
    yield checkpoint.distances.get().is_valid(len(region.units), len(region.interior_edges))


def _check_generator(checkpoint: LargeCheckpoint) -> Iterator[bool]:
    yield checkpoint.generator.get().is_valid()


def _check_ngram_table(checkpoint: BaseCheckpoint) -> Iterator[bool]:
    table, alphabet = checkpoint.get_ngram_counts()
    table.counts.check_format(full_check=True)  # SciPy does not bounds-check indices on access
    yield table.keys.dtype == np.int64 and bool((np.diff(table.keys) > 0).all())
    yield bool((table.counts.data > 0).all())
    yield table.is_compatible_with(alphabet)


def _check_network_output(score_names: Callable[[Sequence[str]], FloatArray]) -> Iterator[bool]:
    yield bool(np.isfinite(score_names(["a", "grimsby", "quickzephyr"])).all())


def _has_range_index(table: pd.DataFrame) -> bool:
    return table.index.equals(pd.RangeIndex(len(table)))


def _are_valid_strings(values: Iterable[object]) -> bool:
    """Test that all values are strings of bounded size."""
    # `encode` raises on a lone surrogate, which JSON can represent and a page cannot display.
    return all(
        isinstance(value, str) and len(value.encode()) <= 4 * _MAX_LABEL_LENGTH for value in values
    )


def _are_finite_numbers(values: Iterable[object]) -> bool:
    return all(isinstance(value, int | float) and math.isfinite(value) for value in values)


def _is_finite_array(array: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Test that `array` has the given shape, a floating-point type and only finite values."""
    return array.shape == shape and array.dtype.kind == "f" and bool(np.isfinite(array).all())


def _are_valid_indices(column: pd.Series, min_index: int, row_count: int) -> bool:
    """Test that `column` has only signed integers in [`min_index`, `row_count`)."""
    is_integer = column.to_numpy().dtype.kind == "i"
    return is_integer and bool(column.between(min_index, row_count - 1).all())
