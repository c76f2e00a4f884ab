"""A Bloom filter that tests whether a name was in the training data without storing the names."""

import hashlib
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from toponymy.types import BoolArray, IntArray

# These give a false positive rate of about 1 in 50,000.
_BITS_PER_NAME = 24
MAX_HASH_COUNT = 10
_BATCH_SIZE = 50_000


@dataclass(frozen=True)
class BloomFilter:
    """A probabilistic set of strings with no false negatives. Strings are not normalized.

    Attributes
    ----------
    bits
        The bit array as uint8, least significant bit first.
    hash_count
        The number of bits that each name sets.
    """

    bits: IntArray
    hash_count: int = MAX_HASH_COUNT

    @classmethod
    def create_empty(cls, name_count: int, max_bytes: int | None = None) -> BloomFilter:
        """Allocate a filter, to be filled by `add_names`.

        Parameters
        ----------
        name_count
            The expected number of distinct names.
        max_bytes
            The size limit. With 10 bits per name, the false positive rate is 0.8%.

        Returns
        -------
        BloomFilter
            A filter of at most 24 bits per name.
        """
        name_count = max(name_count, 1)
        byte_count = _BITS_PER_NAME * name_count // 8
        byte_count = min(byte_count, max_bytes or byte_count)
        optimal_hash_count = round(8 * byte_count / name_count * math.log(2))
        return cls(np.zeros(byte_count, np.uint8), min(max(optimal_hash_count, 1), MAX_HASH_COUNT))

    @classmethod
    def from_names(cls, names: Collection[str], max_bytes: int | None = None) -> BloomFilter:
        """Build a filter that contains `names`.

        Parameters
        ----------
        names
            Distinct strings.
        max_bytes
            See `create_empty`.

        Returns
        -------
        BloomFilter
            A filter of at most 24 bits per name.
        """
        bloom_filter = cls.create_empty(len(names), max_bytes)
        bloom_filter.add_names(names)
        return bloom_filter

    def add_names(self, names: Iterable[str]) -> None:
        """Add names in place.

        Parameters
        ----------
        names
            Any number of strings. They are consumed in batches, so memory is bounded.
        """
        for batch in batched(names, _BATCH_SIZE, strict=False):
            np.bitwise_or.at(self.bits, *self._hash_names(batch))

    def contains_names(self, names: Sequence[str]) -> BoolArray:
        """Test many names at once.

        Parameters
        ----------
        names
            The strings to look up.

        Returns
        -------
        BoolArray
            True for each name that was added, or is a false positive.
        """
        byte_indices, bit_masks = self._hash_names(names)
        return np.asarray((self.bits[byte_indices] & bit_masks).all(axis=1))

    def __contains__(self, name: str) -> bool:
        """Return True if `name` was added, or is a false positive."""
        return bool(self.contains_names([name])[0])

    def _hash_names(self, names: Sequence[str]) -> tuple[IntArray, IntArray]:
        """Return indices into `bits` and one-bit masks, both shaped (names, `hash_count`)."""
        digest_size = 4 * self.hash_count
        digests = b"".join([hashlib.shake_128(name.encode()).digest(digest_size) for name in names])
        hashes = np.frombuffer(digests, "<u4").reshape(-1, self.hash_count)
        bit_indices = hashes % (8 * len(self.bits))
        return bit_indices // 8, (1 << bit_indices % 8).astype(np.uint8)
