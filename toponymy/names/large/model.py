"""Score names over the units of a large atlas.

The classifier ranks the units within each country, and shares the choice of country with the
Kneser-Ney country model:

    P(unit | country, name) ∝ P(unit) · P_classifier(name | unit)^g
    P(country | name)       ∝ P(country) · P_country(name | country)^a · M(name, country)^b

where M is the mean of P_classifier(name | unit)^g over the country's units, weighted by the prior.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from toponymy.names.large.alphabet import UNACCENTED_LETTERS, LargeAlphabet
from toponymy.names.large.classifier import (
    HASHED_NGRAM_LENGTHS,
    PADDING_ROW,
    NameEncoder,
    hash_ngrams,
)
from toponymy.names.large.country_model import MAX_ORDER, CountryModel
from toponymy.names.large.quantization import dequantize_rows, quantize_rows
from toponymy.runtime.onnx_session import UntrustedGraph
from toponymy.types import FloatArray, IntArray

_BATCH_SIZE = 64  # names that are encoded together
_BLOCK_SIZE = 8  # rows of scores that fit in the CPU cache
_MAX_BATCH_LETTERS = 1024  # bounds the memory for a batch of long names
MIN_LOG_RATIO = -60  # keeps likelihood ratios above the subnormal range of float32

_COUNTRY_MODEL_FILENAME = "countries.npz"
_ARRAYS_FILENAME = "classifier.npz"
_GRAPH_FILENAME = "classifier.onnx"


class Exponents(NamedTuple):
    """The calibration exponents a, b and g of the module's equations."""

    country_model: float
    classifier_country: float
    classifier_unit: float


_UNCALIBRATED_EXPONENTS = Exponents(1, 1, 1)


@dataclass(frozen=True, eq=False)
class LargeNameModel:
    """The calibrated combination of the country model, the classifier and the prior.

    Attributes
    ----------
    alphabet
        Every name passed to a method must already be normalized to it.
    country_model, encoder
        The Kneser-Ney models, and the name side of the classifier.
    unit_vectors
        The unit side of the classifier, shaped (all units, dimensions).
    unit_country_indices, full_prior
        The country, in ascending order, and P(unit) of all units.
    exponents
        The calibration exponents.
    unusual_bits
        The result of `compute_surprisal` above which a name is unusual.
    selected_units
        The indices of the units that are scored, or None for all.
    """

    FILENAMES: ClassVar = (_COUNTRY_MODEL_FILENAME, _ARRAYS_FILENAME, _GRAPH_FILENAME)

    alphabet: LargeAlphabet
    country_model: CountryModel
    encoder: NameEncoder
    unit_vectors: FloatArray
    unit_country_indices: IntArray
    full_prior: FloatArray
    exponents: Exponents = _UNCALIBRATED_EXPONENTS
    unusual_bits: float = 0.0
    selected_units: IntArray | None = None

    @classmethod
    def load(
        cls, directory: Path, unit_country_indices: IntArray, *, sandboxed: bool = False
    ) -> LargeNameModel:
        """Read `FILENAMES` without validating them; see `find_invalid_file`.

        Parameters
        ----------
        directory
            A checkpoint directory.
        unit_country_indices
            Each unit's country, numbered from 0 in ascending order along the units.
        sandboxed
            Run the ONNX graph in a subprocess with time and memory limits.

        Returns
        -------
        LargeNameModel
            A model of all units, which no longer depends on `directory`.
        """
        country_count = int(unit_country_indices[-1]) + 1
        with np.load(directory / _COUNTRY_MODEL_FILENAME, allow_pickle=False) as arrays:
            country_model = CountryModel.from_arrays(dict(arrays), country_count)
        graph = (directory / _GRAPH_FILENAME).read_bytes()
        with np.load(directory / _ARRAYS_FILENAME, allow_pickle=False) as arrays:
            return cls(
                LargeAlphabet(str(arrays["alphabet"])),
                country_model,
                NameEncoder(arrays["table"], UntrustedGraph(graph) if sandboxed else graph),
                dequantize_rows(arrays["unit_vectors"], arrays["unit_scales"]),
                unit_country_indices,
                arrays["prior"],
                Exponents(*map(float, arrays["exponents"])),
                float(arrays["unusual_bits"]),
            )

    def save(self, directory: Path) -> None:
        """Write `FILENAMES` with the weights of all units, regardless of `selected_units`.

        Parameters
        ----------
        directory
            An existing directory.
        """
        np.savez_compressed(
            directory / _COUNTRY_MODEL_FILENAME,
            allow_pickle=False,
            **self.country_model.to_arrays(),
        )
        unit_vectors, unit_scales = quantize_rows(self.unit_vectors)
        np.savez_compressed(
            directory / _ARRAYS_FILENAME,
            alphabet=self.alphabet.letters,
            table=self.encoder.table,
            unit_vectors=unit_vectors,
            unit_scales=unit_scales,
            prior=self.full_prior,
            exponents=self.exponents,
            unusual_bits=self.unusual_bits,
        )
        (directory / _GRAPH_FILENAME).write_bytes(self.encoder.graph)

    @cached_property
    def prior(self) -> FloatArray:
        """P(unit) over the selected units."""
        if self.selected_units is None:
            return self.full_prior
        prior = self.full_prior[self.selected_units]
        return np.asarray(prior / prior.sum())

    def select_units(self, unit_indices: IntArray) -> LargeNameModel:
        """Restrict the model to some of its units.

        Parameters
        ----------
        unit_indices
            Indices into `prior`.

        Returns
        -------
        LargeNameModel
            A model that shares these weights. Its posterior is this model's, conditioned on
            `unit_indices`.
        """
        if self.selected_units is not None:
            unit_indices = self.selected_units[unit_indices]
        return replace(self, selected_units=np.asarray(unit_indices))

    def score_names(
        self, normalized_names: Sequence[str], country_scores: FloatArray | None = None
    ) -> FloatArray:
        """Compute the calibrated log P(name | unit), up to an additive constant per name.

        Parameters
        ----------
        normalized_names
            Any number of names; they are scored in batches, in the calling thread.
        country_scores
            The result of `score_countries` for them, if it is already known.

        Returns
        -------
        FloatArray
            Shape (names, units), as float32. The posterior is softmax(score + log `prior`).
        """
        if not self._spans_countries:
            country_scores = None
        elif country_scores is None:
            country_scores = self.score_countries(normalized_names)
        return self._combine_scores(self.embed_names(normalized_names), country_scores)

    def score_masked(self, normalized_name: str, spans: Sequence[tuple[int, int]]) -> FloatArray:
        """Score a name once for each span, with the span's letters masked.

        The classifier loses every n-gram that overlaps the span. The country model replaces the
        span with one unknown letter, which is marginalized out.

        Parameters
        ----------
        normalized_name
            A result of `alphabet.normalize_name`.
        spans
            The (start, stop) character offsets of each span. An empty span masks nothing.

        Returns
        -------
        FloatArray
            Shape (spans, units), on the scale of `score_names`.
        """
        codes = self.alphabet.encode([normalized_name])
        starts, stops = np.array(spans, int).reshape(-1, 2).T[..., None, None]
        ngram_stops = np.arange(1, len(normalized_name) + 2)[:, None]
        is_masked = np.maximum(ngram_stops - HASHED_NGRAM_LENGTHS, starts) < np.minimum(
            ngram_stops, stops
        )
        name_vectors = self.encoder.embed_names(
            np.where(is_masked, PADDING_ROW, self._hash_ngrams(codes))
        )
        if not self._spans_countries:
            return self._combine_scores(name_vectors, None)
        country_scores = self.score_countries([normalized_name]).repeat(len(spans), axis=0)
        for row, (start, stop) in zip(country_scores, spans, strict=True):
            if start < stop:
                row += self._compute_masking_effect(normalized_name, start, stop)
        return self._combine_scores(name_vectors, country_scores)

    def compute_surprisal(
        self, normalized_names: Sequence[str], country_scores: FloatArray | None = None
    ) -> FloatArray:
        """Compute -log2 P(name) per character under the country model that fits each name best.

        Parameters
        ----------
        normalized_names
            The names. The closing boundary counts as a character.
        country_scores
            See `score_names`.

        Returns
        -------
        FloatArray
            Bits per character, shaped (names,). All countries compete, even in a selection.
        """
        lengths = np.array([len(name) + 1 for name in normalized_names])
        if country_scores is None:
            country_scores = self.score_countries(normalized_names)
        return np.asarray(-country_scores.max(axis=1) / np.log(2) / lengths)

    def score_countries(self, normalized_names: Sequence[str]) -> FloatArray:
        """Compute the country model's uncalibrated log P(name | country).

        Parameters
        ----------
        normalized_names
            Any number of names.

        Returns
        -------
        FloatArray
            Shape (names, all countries), as float32.
        """
        scores = np.empty((len(normalized_names), self.country_model.country_count), np.float32)
        for rows, codes in self._encode_batches(normalized_names):
            unaccented_codes = self.alphabet.remove_accents(codes)
            scores[rows] = self.country_model.compute_log_likelihoods(unaccented_codes)
        return scores

    def embed_names(self, normalized_names: Sequence[str]) -> FloatArray:
        """Compute the classifier's name vectors.

        Parameters
        ----------
        normalized_names
            Any number of names.

        Returns
        -------
        FloatArray
            Shape (names, dimensions), as float32. Dot products with `unit_vectors` are the
            classifier's uncalibrated log likelihoods.
        """
        vectors = np.empty((len(normalized_names), self.unit_vectors.shape[1]), np.float32)
        for rows, codes in self._encode_batches(normalized_names):
            vectors[rows] = self.encoder.embed_names(self._hash_ngrams(codes))
        return vectors

    def find_invalid_file(self) -> str | None:
        """Check the contents of a model that was loaded from untrusted files, and run it.

        Returns
        -------
        str or None
            The first of `FILENAMES` with invalid content, or None if all are valid.
        """
        probe_names = ["a", "grimsby", "quickzephyr"]
        checks: dict[str, Callable[[], bool]] = {
            _COUNTRY_MODEL_FILENAME: self.country_model.is_valid,
            _ARRAYS_FILENAME: self._has_valid_arrays,
            _GRAPH_FILENAME: lambda: bool(np.isfinite(self.score_names(probe_names)).all()),
        }
        for filename, is_valid in checks.items():
            try:
                if not is_valid():
                    return filename
            except Exception:  # noqa: BLE001 (content of the wrong type can raise anything)
                return filename
        return None

    def _has_valid_arrays(self) -> bool:
        prior = self.full_prior
        return bool(
            self.alphabet.is_valid()
            and self.encoder.is_valid()
            and np.isin(np.diff(self.unit_country_indices), (0, 1)).all()
            and prior.shape == self.unit_country_indices.shape == self.unit_vectors.shape[:-1]
            and prior.dtype.kind == "f"
            and prior.min() > 0
            and abs(prior.sum() - 1) < 1e-3
            and np.isfinite(self.unit_vectors).all()
            and np.isfinite([*self.exponents, self.unusual_bits]).all()
        )

    @cached_property
    def _spans_countries(self) -> bool:
        """Whether the selected units are in several countries. If not, a and b have no effect."""
        units = slice(None) if self.selected_units is None else self.selected_units
        return bool(np.ptp(self.unit_country_indices[units]) > 0)

    def _encode_batches(self, names: Sequence[str]) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield the indices and codes of batches of names of similar length."""
        lengths = np.array([len(name) for name in names], int)
        remaining_rows = np.argsort(-lengths, kind="stable")
        while len(remaining_rows):
            batch_size = min(_BATCH_SIZE, _MAX_BATCH_LETTERS // (lengths[remaining_rows[0]] + 1))
            rows, remaining_rows = np.split(remaining_rows, [max(batch_size, 1)])
            yield rows, self.alphabet.encode([names[row] for row in rows.tolist()])

    def _hash_ngrams(self, codes: IntArray) -> IntArray:
        return hash_ngrams(codes, self.alphabet.remove_accents(codes), len(self.encoder.table))

    def _compute_masking_effect(self, name: str, start: int, stop: int) -> FloatArray:
        """Return the change in log P(name | country) when a span becomes one unknown letter."""
        # An n-gram that overlaps the span lies within this window, and the rest cancel.
        prefix, suffix = name[:start][1 - MAX_ORDER :], name[stop:][: MAX_ORDER - 1]
        windows = [prefix + text + suffix for text in (name[start:stop], *UNACCENTED_LETTERS)]
        scores = self.score_countries(windows)
        return np.asarray(np.logaddexp.reduce(scores[1:]) - scores[0])

    def _combine_scores(
        self, name_vectors: FloatArray, country_scores: FloatArray | None
    ) -> FloatArray:
        """Apply the module's equations. `country_scores` is None within a single country."""
        name_vectors = name_vectors * np.float32(self.exponents.classifier_unit)
        units = slice(None) if self.selected_units is None else self.selected_units
        if country_scores is None:
            return np.asarray(name_vectors @ self.unit_vectors[units].T)
        scores = name_vectors @ self.unit_vectors.T
        country_terms = self.exponents.country_model * country_scores
        country_terms += (self.exponents.classifier_country - 1) * marginalize_units(
            scores, self.full_prior, self.unit_country_indices
        )
        unit_counts = np.bincount(self.unit_country_indices)
        for rows in iterate_row_blocks(len(scores)):
            scores[rows] += country_terms[rows].repeat(unit_counts, axis=1)
        return np.asarray(scores[:, units])


def marginalize_units(
    log_likelihoods: FloatArray, prior: FloatArray, unit_country_indices: IntArray
) -> FloatArray:
    """Convert log P(name | unit) to log P(name | country).

    Parameters
    ----------
    log_likelihoods
        Shape (names, units), as float32.
    prior, unit_country_indices
        Each unit's probability and country. Countries are numbered from 0 in ascending order.

    Returns
    -------
    FloatArray
        Shape (names, countries), as float32. A value is at least the name's maximum over units
        plus `MIN_LOG_RATIO`.
    """
    unit_counts = np.bincount(unit_country_indices)
    first_units = unit_counts.cumsum() - unit_counts
    country_priors = np.add.reduceat(prior, first_units)
    conditional_prior = (prior / country_priors[unit_country_indices]).astype(np.float32)
    marginals = np.empty((len(log_likelihoods), len(unit_counts)), np.float32)
    for rows in iterate_row_blocks(len(log_likelihoods)):
        maxima = log_likelihoods[rows].max(axis=1, keepdims=True)
        ratios = log_likelihoods[rows] - maxima
        np.exp(ratios.clip(MIN_LOG_RATIO, 0, out=ratios), out=ratios)
        ratios *= conditional_prior
        marginals[rows] = maxima + np.log(np.add.reduceat(ratios, first_units, axis=1))
    return marginals


def iterate_row_blocks(row_count: int) -> Iterator[slice]:
    """Split the rows of a (names, units) array into blocks that fit in the CPU cache.

    Parameters
    ----------
    row_count
        The number of names.

    Yields
    ------
    slice
        Consecutive rows.
    """
    for start in range(0, row_count, _BLOCK_SIZE):
        yield slice(start, start + _BLOCK_SIZE)
