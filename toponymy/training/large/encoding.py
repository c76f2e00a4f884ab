"""Encode millions of names without a Python object or a padded row for each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from toponymy.names.alphabet import BOUNDARY_CODE, normalize_whitespace
from toponymy.names.large.alphabet import LargeAlphabet
from toponymy.types import IntArray

_CHUNK_SIZE = 50_000  # names
_MAX_LENGTH = 48  # longer names are truncated, which bounds the padding in a batch


def iterate_name_chunks(names: pa.StringArray) -> Iterator[list[str]]:
    """Convert an Arrow array to Python strings, one chunk at a time.

    Parameters
    ----------
    names
        Any number of names.

    Yields
    ------
    list of str
        Consecutive names.
    """
    for start in range(0, len(names), _CHUNK_SIZE):
        yield names.slice(start, _CHUNK_SIZE).to_pylist()


def normalize_names(names: list[str], alphabet: LargeAlphabet) -> list[str]:
    """Normalize training names as `alphabet.normalize_name` does, but never reject one.

    Parameters
    ----------
    names
        Names as written.
    alphabet
        The model's alphabet.

    Returns
    -------
    list of str
        Normalized names of at most `_MAX_LENGTH` characters.
    """
    return [normalize_whitespace(alphabet.transliterate(name))[:_MAX_LENGTH] for name in names]


@dataclass(frozen=True, eq=False)
class EncodedNames:
    """The concatenated codes of normalized names.

    Attributes
    ----------
    alphabet
        Defines the codes.
    codes
        One uint8 per letter, without boundaries.
    starts, lengths
        Each name's range in `codes`.
    """

    alphabet: LargeAlphabet
    codes: IntArray
    starts: IntArray
    lengths: IntArray

    @classmethod
    def from_names(cls, names: pa.StringArray) -> EncodedNames:
        """Build an alphabet from `names`, and encode them with it.

        Parameters
        ----------
        names
            Names as written.

        Returns
        -------
        EncodedNames
            The names in the same order.
        """
        alphabet = LargeAlphabet.from_names(
            name for chunk in iterate_name_chunks(names) for name in chunk
        )
        translation = {ord(letter): code for code, letter in enumerate(alphabet.letters, start=1)}
        codes, lengths = bytearray(), bytearray()
        for chunk in iterate_name_chunks(names):
            normalized_names = normalize_names(chunk, alphabet)
            codes += "".join(normalized_names).translate(translation).encode("latin-1")
            lengths.extend(map(len, normalized_names))
        length_array = np.frombuffer(lengths, np.uint8).astype(np.int32)
        starts = length_array.cumsum() - length_array
        return cls(alphabet, np.frombuffer(codes, np.uint8), starts, length_array)

    def get_codes(self, name_indices: IntArray) -> IntArray:
        """Gather some names into padded rows.

        Parameters
        ----------
        name_indices
            At least one index.

        Returns
        -------
        IntArray
            As from `Alphabet.encode`, but uint8.
        """
        lengths = self.lengths[name_indices, None]
        offsets = np.arange(-1, lengths.max() + 1)
        codes = self.codes.take(self.starts[name_indices, None] + offsets, mode="clip")
        codes[(offsets < 0) | (offsets >= lengths)] = BOUNDARY_CODE
        return codes
