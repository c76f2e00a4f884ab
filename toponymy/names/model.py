"""Compute the posterior over units from the two ONNX likelihood models.

P(unit | name) ∝ P(unit) · P_letters(name | unit)^a · P_ngrams(name | unit)^b
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toponymy.names.alphabet import BOUNDARY_CODE, Alphabet
from toponymy.names.ngrams import NgramTable
from toponymy.runtime.onnx_session import create_session
from toponymy.runtime.thread_pool import parallel_map
from toponymy.types import FloatArray, IntArray

# Letters times units scored in one call. This bounds memory and keeps the work in the CPU cache.
_MAX_BATCH_ELEMENTS = 100_000
# An LSTM step has a fixed cost, comparable to scoring this many units.
_STEP_COST_IN_UNITS = 500


class LetterNetwork:
    """The character LSTM, which models P(next letter | previous letters, unit).

    Attributes
    ----------
    graph
        The serialized ONNX model.
    unit_count
        The number of units that it was trained on.
    """

    def __init__(self, graph: bytes, unit_count: int) -> None:
        self.graph = graph
        self.unit_count = unit_count
        self._session = create_session(graph)
        self._hidden_size = next(
            node.shape[2] for node in self._session.get_inputs() if node.name == "state"
        )

    def create_initial_state(self, batch_size: int) -> FloatArray:
        """Create the LSTM state that precedes the first letter.

        Parameters
        ----------
        batch_size
            The number of names.

        Returns
        -------
        FloatArray
            Zeros shaped (2, names, hidden size).
        """
        return np.zeros((2, batch_size, self._hidden_size), np.float32)

    def forward(
        self,
        codes: IntArray,
        unit_indices: IntArray,
        state: FloatArray,
        targets: IntArray | None = None,
    ) -> list[FloatArray]:
        """Run the network over `codes`, continuing from `state`.

        Parameters
        ----------
        codes
            Input codes shaped (names, steps).
        unit_indices
            The units to condition on, shaped (names or 1, units).
        state
            From `create_initial_state` or an earlier call.
        targets
            The codes to score, shaped like `codes`. Omit them if the first result is not needed.

        Returns
        -------
        list of FloatArray
            log P(target), shaped (names, steps, units); log P(code) after the last step in each
            name's first unit, shaped (names, codes); and the new state.
        """
        targets = codes if targets is None else targets
        input_feed = {"codes": codes, "targets": targets, "units": unit_indices, "state": state}
        return list(self._session.run(None, input_feed))

    def compute_log_probabilities(
        self, codes: IntArray, unit_indices: IntArray | None = None
    ) -> FloatArray:
        """Compute the log probability of each letter and of the closing boundary.

        Parameters
        ----------
        codes
            A result of `Alphabet.encode`.
        unit_indices
            The units to condition on. Defaults to all.

        Returns
        -------
        FloatArray
            Shape (names, steps, units), with 0 at padding.
        """
        unit_indices = np.arange(self.unit_count) if unit_indices is None else unit_indices
        elements_per_step = len(codes) * max(len(unit_indices), _STEP_COST_IN_UNITS)
        steps_per_call = max(1, _MAX_BATCH_ELEMENTS // elements_per_step)
        first_log_probabilities, first_state = self._first_step
        state = np.repeat(first_state, len(codes), axis=1)
        chunks = [first_log_probabilities[codes[:, 1:2]].take(unit_indices, axis=2)]
        for start in range(1, codes.shape[1] - 1, steps_per_call):
            window = codes[:, start : start + steps_per_call + 1]
            chunk, _, state = self.forward(window[:, :-1], unit_indices[None], state, window[:, 1:])
            chunks.append(chunk)
        log_probabilities = np.concatenate(chunks, axis=1)
        is_padding = codes[:, 1:-1] == BOUNDARY_CODE
        log_probabilities[:, 1:][is_padding] = 0
        return log_probabilities

    @cached_property
    def _first_step(self) -> tuple[FloatArray, FloatArray]:
        """Log P(first code | unit), shaped (codes, units), and the state after the boundary.

        Every name starts with the same input and state, so this step is computed only once.
        """
        boundary, all_units = np.full((1, 1), BOUNDARY_CODE), np.arange(self.unit_count)[None]
        initial_state = self.create_initial_state(1)
        _, next_log_probabilities, state = self.forward(boundary, all_units, initial_state)
        rows = [
            self.forward(boundary, all_units, initial_state, np.full((1, 1), code))[0][0, 0]
            for code in range(next_log_probabilities.shape[1])
        ]
        return np.stack(rows), state


class NgramNetwork:
    """The network that converts a name's n-gram counts to a log likelihood for each unit.

    Attributes
    ----------
    graph
        The serialized ONNX model.
    """

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._session = create_session(graph)

    def compute_log_likelihoods(self, codes: IntArray, counts: FloatArray) -> FloatArray:
        """Compute log P(name | unit), up to an additive constant per name.

        Parameters
        ----------
        codes
            A result of `Alphabet.encode`.
        counts
            The result of `NgramTable.get_counts` for `codes`.

        Returns
        -------
        FloatArray
            Shape (names, units).
        """
        return np.asarray(self._session.run(None, {"codes": codes, "counts": counts})[0])


@dataclass(frozen=True, eq=False)
class NameModel:
    """The calibrated combination of both likelihood models and the prior.

    Attributes
    ----------
    alphabet
        Every name passed to a method must already be normalized to it.
    letter_network, ngram_network
        The two likelihood models.
    ngram_table
        The training counts that `ngram_network` takes as input.
    prior
        P(unit), shaped (units,).
    exponents
        The calibration exponents of the letter and n-gram likelihoods.
    """

    alphabet: Alphabet
    letter_network: LetterNetwork
    ngram_network: NgramNetwork
    ngram_table: NgramTable
    prior: FloatArray
    exponents: tuple[float, float] = (1.0, 1.0)

    def score_letters(self, normalized_names: Sequence[str]) -> FloatArray:
        """Compute the letter model's log P(name | unit).

        Parameters
        ----------
        normalized_names
            Any number of names; they are scored in batches.

        Returns
        -------
        FloatArray
            Shape (names, units), as float32.
        """
        return self._score_in_batches(
            normalized_names,
            lambda codes: self.letter_network.compute_log_probabilities(codes).sum(axis=1),
        )

    def score_ngrams(self, normalized_names: Sequence[str]) -> FloatArray:
        """Compute the n-gram model's log P(name | unit), up to an additive constant per name.

        Parameters
        ----------
        normalized_names
            Any number of names; they are scored in batches.

        Returns
        -------
        FloatArray
            Shape (names, units), as float32.
        """
        return self._score_in_batches(
            normalized_names,
            lambda codes: self.ngram_network.compute_log_likelihoods(
                codes, self.ngram_table.get_counts(codes)
            ),
        )

    def score_name(self, normalized_name: str) -> tuple[FloatArray, FloatArray]:
        """Score one name with both models, keeping each letter's term separate.

        Parameters
        ----------
        normalized_name
            A result of `alphabet.normalize_name`.

        Returns
        -------
        letter_log_probabilities : FloatArray
            Shape (letters + 1, units). The last row is for the closing boundary.
        ngram_log_likelihoods : FloatArray
            Shape (units,).
        """
        codes = self.alphabet.encode([normalized_name])
        letter_log_probabilities = self.letter_network.compute_log_probabilities(codes)
        return letter_log_probabilities[0], self.score_ngrams([normalized_name])[0]

    def compute_posterior(
        self,
        letter_log_likelihoods: FloatArray,
        ngram_log_likelihoods: FloatArray,
        *,
        uniform_prior: bool = False,
    ) -> FloatArray:
        """Apply Bayes' rule to the two log likelihoods.

        Parameters
        ----------
        letter_log_likelihoods, ngram_log_likelihoods
            Arrays of equal shape, with units along the last axis.
        uniform_prior
            Use a uniform prior instead of `prior`.

        Returns
        -------
        FloatArray
            P(unit | name) as float64, in the same shape.
        """
        letter_exponent, ngram_exponent = self.exponents
        # One array is updated in place, from log likelihood to probability, to save memory.
        posterior: FloatArray = letter_exponent * letter_log_likelihoods.astype(float)
        posterior += ngram_exponent * ngram_log_likelihoods
        posterior -= posterior.max(axis=-1, keepdims=True)
        np.exp(posterior, out=posterior)
        if not uniform_prior:
            posterior *= self.prior
        posterior /= posterior.sum(axis=-1, keepdims=True)
        return posterior

    def compute_surprisal(
        self, normalized_names: Sequence[str], letter_log_likelihoods: FloatArray
    ) -> FloatArray:
        """Compute -log2 P(name) per character, marginalized over units.

        Parameters
        ----------
        normalized_names
            The names. The closing boundary counts as a character.
        letter_log_likelihoods
            The result of `score_letters` for them.

        Returns
        -------
        FloatArray
            Bits per character, shaped (names,).
        """
        maxima = letter_log_likelihoods.max(axis=1)
        scaled_marginals = np.exp(letter_log_likelihoods - maxima[:, None]) @ self.prior
        log_marginals = maxima + np.log(scaled_marginals)
        return np.asarray(-log_marginals / np.log(2) / [len(name) + 1 for name in normalized_names])

    def _score_in_batches(
        self, normalized_names: Sequence[str], score_batch: Callable[[IntArray], FloatArray]
    ) -> FloatArray:
        """Apply `score_batch` to encoded batches in parallel, and restore the input order."""
        if len(normalized_names) == 1:  # batching would take 5% of the time
            return score_batch(self.alphabet.encode(normalized_names))
        scores = np.empty((len(normalized_names), len(self.prior)), np.float32)
        batches = list(batch_by_length(normalized_names, len(self.prior)))
        codes = (self.alphabet.encode([normalized_names[row] for row in rows]) for rows in batches)
        for rows, batch_scores in zip(batches, parallel_map(score_batch, codes), strict=True):
            scores[rows] = batch_scores
        return scores


def batch_by_length(normalized_names: Sequence[str], unit_count: int) -> Iterator[IntArray]:
    """Group names of equal length into batches, so that no padding is scored.

    Parameters
    ----------
    normalized_names
        The names to group.
    unit_count
        The number of units to be scored, which limits the batch size.

    Yields
    ------
    IntArray
        Indices into `normalized_names`.
    """
    lengths = np.array([len(name) for name in normalized_names], dtype=int)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        batch_size = max(1, _MAX_BATCH_ELEMENTS // ((length + 1) * unit_count))
        yield from np.split(rows, range(batch_size, len(rows), batch_size))
