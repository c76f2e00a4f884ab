"""The precomputed Hellinger distances and clustering of a large atlas."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

import numpy as np

from toponymy.names.hellinger import HellingerDistances
from toponymy.types import FloatArray, IntArray

_FILENAME = "distances.npz"
_MAX_EMBEDDING_DIMENSION = 1024


@dataclass(frozen=True, eq=False)
class LargeDistances:
    """Distances between units: exact for adjacent units, and low-rank for the rest.

    An embedding is stored as an int8 direction. The cosine of two approximates the Bhattacharyya
    coefficient of their units.

    Attributes
    ----------
    edge_distances
        The distance across each row of `Region.interior_edges`.
    unit_embeddings
        Shape (units, dimensions). Any two rows are comparable.
    country_embeddings
        Shape (units, dimensions). More accurate, but comparable only within one country.
    linkage
        The result of `compute_ward_linkage` for all units.
    """

    FILENAMES: ClassVar = (_FILENAME,)

    edge_distances: FloatArray
    unit_embeddings: IntArray
    country_embeddings: IntArray
    linkage: IntArray

    @classmethod
    def load(cls, directory: Path) -> LargeDistances:
        """Read `FILENAMES` without validating them; see `is_valid`.

        Parameters
        ----------
        directory
            A checkpoint directory.

        Returns
        -------
        LargeDistances
            The stored arrays.
        """
        with np.load(directory / _FILENAME, allow_pickle=False) as arrays:
            return cls(*(arrays[field.name] for field in fields(cls)))

    def save(self, directory: Path) -> None:
        """Write `FILENAMES`.

        Parameters
        ----------
        directory
            An existing directory.
        """
        np.savez_compressed(directory / _FILENAME, allow_pickle=False, **vars(self))

    def select_all(self) -> HellingerDistances:
        """Return the distances between all units, with embeddings of norm 1."""
        return HellingerDistances(self.edge_distances, normalize_rows(self.unit_embeddings))

    def select_country(self, unit_indices: IntArray, edge_indices: IntArray) -> HellingerDistances:
        """Select the distances within one country.

        Parameters
        ----------
        unit_indices
            Units of a single country.
        edge_indices
            The indices into `edge_distances` of the edges between those units.

        Returns
        -------
        HellingerDistances
            Distances in the given order, with embeddings of norm 1.
        """
        return HellingerDistances(
            self.edge_distances[edge_indices], normalize_rows(self.country_embeddings[unit_indices])
        )

    def is_valid(self, unit_count: int, edge_count: int) -> bool:
        """Test the types, shapes and ranges of arrays that may come from an untrusted file.

        Parameters
        ----------
        unit_count, edge_count
            The numbers of units and interior edges in the region.

        Returns
        -------
        bool
            True if every method, and `cut_linkage`, can use the arrays.
        """
        distances = self.edge_distances
        return bool(
            distances.shape == (edge_count,)
            and distances.dtype.kind == "f"
            and ((distances >= 0) & (distances <= 1)).all()
            and _are_valid_embeddings(self.unit_embeddings, unit_count)
            and _are_valid_embeddings(self.country_embeddings, unit_count)
            and _is_valid_linkage(self.linkage, unit_count)
        )


def normalize_rows(embeddings: IntArray | FloatArray) -> FloatArray:
    """Scale each row to a Euclidean norm of 1.

    Parameters
    ----------
    embeddings
        Shape (units, dimensions), with no row of zeros.

    Returns
    -------
    FloatArray
        A float32 copy.
    """
    rows = embeddings.astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def _are_valid_embeddings(embeddings: IntArray, unit_count: int) -> bool:
    return bool(
        embeddings.dtype == np.int8
        and embeddings.shape[:-1] == (unit_count,)
        and embeddings.shape[1] <= _MAX_EMBEDDING_DIMENSION
        and embeddings.any(axis=1).all()
    )


def _is_valid_linkage(linkage: IntArray, unit_count: int) -> bool:
    """Test that each merge joins two distinct clusters that still exist."""
    if linkage.dtype.kind != "i" or linkage.shape != (unit_count - 1, 2):
        return False
    representatives = set(range(unit_count))
    for kept, removed in linkage.tolist():
        if kept == removed or not {kept, removed} <= representatives:
            return False
        representatives.remove(removed)
    return True
