"""Sample and encode the training names of the generator."""

import string
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toponymy.errors import InputError
from toponymy.names.alphabet import BOUNDARY_CODE, find_particles
from toponymy.names.large.spelling import (
    WRITTEN_PUNCTUATION,
    WrittenAlphabet,
    is_word_character,
    lowercase_character,
)
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.generator_config import GeneratorConfig
from toponymy.types import BoolArray, FloatArray, IntArray

_MAX_NAME_LENGTH = 36
_CHUNK_SIZE = 50_000  # names that are converted to Python strings at a time
_MAX_NAMES_PER_UNIT = 600  # for counting local features
_PARTICLE_SAMPLE_SIZE = 200_000
_MAX_PARTICLE_FINAL_SHARE = 0.02
_UNIT_WEIGHT_RANGE = (0.6, 2.5)
_WEIGHT_CAPPING_ITERATIONS = 10


@dataclass(frozen=True, eq=False)
class GeneratorDataset:
    """The sampled places, with one row each.

    Attributes
    ----------
    alphabet
        The most frequent letters of the sample.
    codes
        Lowercase names, laid out as by `Alphabet.encode`.
    is_uppercase
        The case of each element of `codes`.
    unit_indices
        The unit of each row.
    repeat_counts
        The number of times that each row is to be trained on.
    particles
        Lowercase words that occur inside names and almost never end one.
    """

    alphabet: WrittenAlphabet
    codes: IntArray
    is_uppercase: BoolArray
    unit_indices: IntArray
    repeat_counts: IntArray
    particles: frozenset[str]

    def count_codes(self, unit_country_indices: IntArray) -> IntArray:
        """Count the occurrences of each code in each country.

        Parameters
        ----------
        unit_country_indices
            Country of each unit.

        Returns
        -------
        IntArray
            uint32, shaped (countries, codes). `BOUNDARY_CODE` is counted once per name.
        """
        counts = np.zeros((unit_country_indices.max() + 1, len(self.alphabet)), np.int64)
        countries = unit_country_indices[self.unit_indices].astype(np.int64)
        for column in self.codes.T:
            keys = countries * len(self.alphabet) + column
            counts += np.bincount(keys, minlength=counts.size).reshape(counts.shape)
        counts[:, BOUNDARY_CODE] = np.bincount(countries, minlength=len(counts))
        return counts.astype(np.uint32)


def create_dataset(
    corpus: LargeCorpus, unit_weights: FloatArray, config: GeneratorConfig, rng: np.random.Generator
) -> GeneratorDataset:
    """Sample places by `compute_expected_repeats`, and encode their names.

    Names that are too long, or have a character outside the alphabet, are dropped.

    Parameters
    ----------
    corpus
        Its held-out places are not used.
    unit_weights
        The relative weight of a place in each unit, within its country.
    config
        Gives the sampling parameters and the size of the alphabet.
    rng
        The source of randomness.

    Returns
    -------
    GeneratorDataset
        At most about `config.sample_count` rows.

    Raises
    ------
    InputError
        If no name is left.
    """
    is_short = pc.utf8_length(corpus.names).to_numpy() <= _MAX_NAME_LENGTH
    place_indices = np.flatnonzero(~corpus.is_held_out & is_short[corpus.name_indices])
    expected_repeats = compute_expected_repeats(corpus, place_indices, unit_weights, config)
    repeat_counts = (expected_repeats + rng.random(len(place_indices))).astype(np.int32)
    place_indices, repeat_counts = (
        place_indices[repeat_counts > 0],
        repeat_counts[repeat_counts > 0],
    )
    names = corpus.names.take(corpus.name_indices[place_indices])

    alphabet, code_table, uppercase_table = _build_alphabet(
        names, repeat_counts, config.max_letters
    )
    codes = np.zeros((len(names), _MAX_NAME_LENGTH + 2), code_table.dtype)
    is_uppercase = np.zeros(codes.shape, bool)
    is_encodable = np.zeros(len(names), bool)
    for rows, code_points in _iterate_code_points(names):
        codes[rows, 1:-1] = code_table[code_points]
        is_uppercase[rows, 1:-1] = uppercase_table[code_points]
        is_encodable[rows] = ((codes[rows, 1:-1] > 0) == (code_points > 0)).all(axis=1)
    if not is_encodable.any():
        raise InputError(
            f"The generator needs names of at most {_MAX_NAME_LENGTH} characters, without digits "
            "or symbols, and there are none."
        )
    particle_rows = rng.permutation(len(names))[:_PARTICLE_SAMPLE_SIZE]
    return GeneratorDataset(
        alphabet,
        codes[is_encodable],
        is_uppercase[is_encodable],
        corpus.unit_indices[place_indices[is_encodable]],
        repeat_counts[is_encodable],
        _find_inner_particles(names.take(particle_rows).to_pylist()),
    )


def compute_unit_weights(centered_unit_vectors: FloatArray, countries: IntArray) -> FloatArray:
    """Weight each unit by how much its names differ from its country's, to favor minority areas.

    Parameters
    ----------
    centered_unit_vectors
        The classifier's vector of each unit, minus the mean of its country.
    countries
        Country of each unit.

    Returns
    -------
    FloatArray
        Each vector's squared norm relative to the mean in its country, clipped.
    """
    squared_norms = np.square(centered_unit_vectors).sum(axis=1) + 1e-9
    country_means = np.bincount(countries, squared_norms) / np.bincount(countries)
    return np.asarray(np.clip(squared_norms / country_means[countries], *_UNIT_WEIGHT_RANGE))


def compute_expected_repeats(
    corpus: LargeCorpus, place_indices: IntArray, unit_weights: FloatArray, config: GeneratorConfig
) -> FloatArray:
    """Compute how often each place should be sampled, favoring small countries and rare names.

    Parameters
    ----------
    corpus
        The places.
    place_indices
        The places that may be sampled.
    unit_weights
        The relative weight of a place in each unit, within its country.
    config
        Gives the exponents, the size of the sample and `max_repeats`.

    Returns
    -------
    FloatArray
        One value per entry of `place_indices`. The sum is at most `config.sample_count`.
    """
    units = corpus.unit_indices[place_indices]
    countries = corpus.unit_country_indices[units]
    keys = countries.astype(np.int64) * len(corpus.names) + corpus.name_indices[place_indices]
    _, key_indices, key_counts = np.unique(keys, return_inverse=True, return_counts=True)
    weights = key_counts[key_indices] ** -config.duplicate_exponent * unit_weights[units]
    weights *= np.bincount(countries, weights)[countries] ** (config.country_exponent - 1)
    for _ in range(_WEIGHT_CAPPING_ITERATIONS):
        weights = np.minimum(weights / weights.sum() * config.sample_count, config.max_repeats)
    return np.asarray(weights)


def iterate_unit_names(corpus: LargeCorpus, rng: np.random.Generator) -> Iterator[list[str]]:
    """Iterate over the distinct training names of each unit.

    Parameters
    ----------
    corpus
        Its held-out places are not used.
    rng
        Draws a sample where a unit has more than `_MAX_NAMES_PER_UNIT` names.

    Yields
    ------
    list of str
        The names of one unit, in the order of the units.
    """
    place_indices = np.flatnonzero(~corpus.is_held_out)
    units = corpus.unit_indices[place_indices]
    name_indices = corpus.name_indices[place_indices[np.argsort(units, kind="stable")]]
    place_counts = np.bincount(units, minlength=len(corpus.unit_country_indices))
    for unit_name_indices in np.split(name_indices, place_counts.cumsum()[:-1]):
        sample = rng.permutation(np.unique(unit_name_indices))[:_MAX_NAMES_PER_UNIT]
        yield corpus.names.take(sample).to_pylist()


def _iterate_code_points(names: pa.StringArray) -> Iterator[tuple[slice, IntArray]]:
    """Yield chunks of `names`: their rows, and their code points padded with zeros."""
    for start in range(0, len(names), _CHUNK_SIZE):
        rows = slice(start, start + _CHUNK_SIZE)
        chunk = np.array(names[rows].to_pylist(), dtype=f"U{_MAX_NAME_LENGTH}")
        yield rows, chunk.view(np.uint32).reshape(len(chunk), _MAX_NAME_LENGTH)


def _build_alphabet(
    names: pa.StringArray, repeat_counts: IntArray, max_size: int
) -> tuple[WrittenAlphabet, IntArray, BoolArray]:
    """Return the alphabet, and each code point's code (0 if absent) and uppercase flag."""
    counts = np.zeros(sys.maxunicode + 1)
    for rows, code_points in _iterate_code_points(names):
        weights = repeat_counts[rows].repeat(_MAX_NAME_LENGTH)
        counts += np.bincount(code_points.ravel(), weights, minlength=len(counts))
    letter_by_code_point = {
        code_point: lowercase_character(chr(code_point))
        for code_point in np.flatnonzero(counts).tolist()
    }
    letters = set(string.ascii_lowercase + WRITTEN_PUNCTUATION)
    letter_counts: Counter[str] = Counter()
    for code_point, letter in letter_by_code_point.items():
        if is_word_character(letter) and letter not in letters:
            letter_counts[letter] += int(counts[code_point])
    letters.update(letter for letter, _ in letter_counts.most_common(max_size - len(letters)))
    alphabet = WrittenAlphabet("".join(sorted(letters)))

    code_table = np.zeros(len(counts), np.min_scalar_type(len(alphabet)))
    uppercase_table = np.zeros(len(counts), bool)
    for code_point, letter in letter_by_code_point.items():
        code_table[code_point] = alphabet.letters.find(letter) + 1
        uppercase_table[code_point] = chr(code_point).isupper()
    return alphabet, code_table, uppercase_table


def _find_inner_particles(names: list[str]) -> frozenset[str]:
    """Return the particles of `names`, except those that end names, as Korean "-ni" does."""
    words_by_name = [name.lower().replace("-", " ").split() for name in names]
    word_counts = Counter(word for words in words_by_name for word in words)
    final_counts = Counter(word for words in words_by_name for word in words[-1:])
    return frozenset(
        word
        for word in find_particles(names)
        if final_counts[word] < _MAX_PARTICLE_FINAL_SHARE * word_counts[word]
    )
