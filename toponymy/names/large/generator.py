"""Generate names for a large atlas, from an LSTM that has the location in its recurrence."""

import string
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import onnxruntime

from toponymy.names.alphabet import BOUNDARY_CODE
from toponymy.names.generation import GenerationOptions, compute_typicality, resample_names
from toponymy.names.large.local_features import (
    AFFIX_LENGTH,
    LocalFeatures,
    compute_raking_weights,
    find_missing_affixes,
    replace_affix,
)
from toponymy.names.large.spelling import (
    WrittenAlphabet,
    apply_case,
    find_word_bounds,
    is_word_character,
    romanize_text,
)
from toponymy.runtime.onnx_session import UntrustedGraph, create_session
from toponymy.types import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from toponymy.names.large.model import LargeNameModel

_GRAPH_FILENAME = "generator.onnx"
_ARRAYS_FILENAME = "generator.npz"
# A letter is foreign to a country if it occurs less often than this per training name.
_MIN_LETTER_FREQUENCY = 3e-4
# With fewer distinct training names, the absence of an ASCII letter is no evidence.
_MIN_NAMES_TO_MASK_ASCII = 300
# Finite, so that a required ending may start with a foreign letter, but never sampled.
_FOREIGN_LETTER_PENALTY_NATS = 200.0
_SAMPLES_PER_NAME = 10
_CANDIDATES_PER_AFFIX = 6
# Multiplies a sample's log probability per character under its country's n-gram model. This
# penalizes garbled samples, and those that the LSTM takes from a neighboring country.
_COUNTRY_FLUENCY_WEIGHT = 2.5
_ONE_LETTER_WORDS = frozenset("aeiouy")  # as in "Pen-y-bont" and "A Coruña"


class GeneratorGraph:
    """One step of the LSTM in ONNX. The session is created on first use.

    Attributes
    ----------
    content
        The serialized ONNX model.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content

    @cached_property
    def session(self) -> onnxruntime.InferenceSession:
        """The session, which is sandboxed if `content` is an `UntrustedGraph`."""
        return create_session(self.content)

    @cached_property
    def hidden_size(self) -> int:
        """The size of the LSTM state."""
        return int(next(i.shape[2] for i in self.session.get_inputs() if i.name == "state"))


@dataclass(frozen=True, eq=False)
class GeneratorNetwork:
    """The model of P(next letter | previous letters, unit), and of each letter's case.

    Attributes
    ----------
    graph
        One step of the LSTM.
    locations
        The input that identifies each unit, as int8, shaped (units, location size).
    unit_country_indices
        The row of `is_foreign_code` for each unit.
    is_foreign_code
        The codes that are never sampled, shaped (countries, codes).
    """

    graph: GeneratorGraph
    locations: IntArray
    unit_country_indices: IntArray
    is_foreign_code: BoolArray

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
        return np.zeros((2, batch_size, self.graph.hidden_size), np.float32)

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
        codes, unit_indices, state, targets
            See `RecurrentNetwork.forward`.

        Returns
        -------
        list of FloatArray
            See `RecurrentNetwork.forward`. Only the second array has foreign letters masked.
        """
        targets = codes if targets is None else targets
        rows, units = np.arange(len(codes)), unit_indices[:, 0]
        target_log_p = np.empty((*codes.shape, 1), np.float32)
        for step in range(codes.shape[1]):
            log_p, _, state = self._run_step(codes[:, step], units, state)
            target_log_p[:, step, 0] = log_p[rows, targets[:, step]]
        is_foreign = self.is_foreign_code[self.unit_country_indices[units]]
        return [target_log_p, log_p - is_foreign * np.float32(_FOREIGN_LETTER_PENALTY_NATS), state]

    def score_sequences(
        self, codes: IntArray, unit_indices: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Run the network over complete names, skipping their padding.

        Parameters
        ----------
        codes
            A result of `Alphabet.encode`.
        unit_indices
            The unit of each name.

        Returns
        -------
        log_likelihoods : FloatArray
            log P(name | unit), shaped (names,).
        case_logits : FloatArray
            Shape (*codes.shape, 2). For each code, the log odds that it is uppercase if it is
            inside a word, and that its word is capitalized if it ends one.
        """
        log_likelihoods = np.zeros(len(codes))
        case_logits = np.zeros((*codes.shape, 2), np.float32)
        rows, state = np.arange(len(codes)), self.create_initial_state(len(codes))
        for step in range(codes.shape[1] - 1):
            log_p, case_logits[rows, step], state = self._run_step(
                codes[rows, step], unit_indices[rows], state
            )
            next_codes = codes[rows, step + 1]
            log_likelihoods[rows] += log_p[np.arange(len(rows)), next_codes]
            is_active = next_codes != BOUNDARY_CODE
            rows, state = rows[is_active], state[:, is_active]
        return log_likelihoods, case_logits

    def _run_step(
        self, codes: IntArray, unit_indices: IntArray, state: FloatArray
    ) -> list[FloatArray]:
        """Return log P(next code), the case logits and the next state."""
        input_feed = {"codes": codes, "locations": self.locations[unit_indices], "state": state}
        return list(self.graph.session.run(None, input_feed))


@dataclass(frozen=True, eq=False)
class LargeNameGenerator:
    """The generative model of a large atlas.

    Attributes
    ----------
    alphabet
        The letters of all countries.
    graph, locations, unit_country_indices
        See `GeneratorNetwork`.
    code_counts
        Occurrences of each code in each country's distinct training names, shaped (countries,
        codes). The count of `BOUNDARY_CODE` is the number of names.
    particles
        Words such as "de", which may be one letter long and may not end a name.
    local_features
        The frequencies that the samples of each unit are reweighted to match.
    """

    FILENAMES: ClassVar[tuple[str, ...]] = (_GRAPH_FILENAME, _ARRAYS_FILENAME)

    alphabet: WrittenAlphabet
    graph: GeneratorGraph
    locations: IntArray
    unit_country_indices: IntArray
    code_counts: IntArray
    particles: frozenset[str]
    local_features: LocalFeatures

    @classmethod
    def load(
        cls, directory: Path, unit_country_indices: IntArray, *, sandboxed: bool = False
    ) -> LargeNameGenerator:
        """Read the files without validating them, and without creating the ONNX session.

        Parameters
        ----------
        directory
            Contains `FILENAMES`.
        unit_country_indices
            Each unit's country, numbered from 0 in ascending order along the units.
        sandboxed
            Run the graph in a subprocess with time and memory limits.

        Returns
        -------
        LargeNameGenerator
            A generator that no longer depends on `directory`.
        """
        content = (directory / _GRAPH_FILENAME).read_bytes()
        with np.load(directory / _ARRAYS_FILENAME, allow_pickle=False) as arrays:
            return cls(
                WrittenAlphabet(arrays["letters"].item()),
                GeneratorGraph(UntrustedGraph(content) if sandboxed else content),
                arrays["locations"],
                unit_country_indices,
                arrays["code_counts"],
                frozenset(arrays["particles"].tolist()),
                LocalFeatures.from_arrays(arrays),
            )

    def save(self, directory: Path) -> None:
        """Write `FILENAMES`.

        Parameters
        ----------
        directory
            An existing directory.
        """
        (directory / _GRAPH_FILENAME).write_bytes(self.graph.content)
        # A selection of units may lack some countries, and `load` numbers the rest from 0.
        np.savez_compressed(
            directory / _ARRAYS_FILENAME,
            letters=np.array(self.alphabet.letters),
            locations=self.locations,
            code_counts=self.code_counts[np.unique(self.unit_country_indices)],
            particles=np.array(sorted(self.particles), dtype=str),
            allow_pickle=False,
            **self.local_features.to_arrays(),
        )

    def is_valid(self) -> bool:
        """Check the types, ranges and mutual consistency of the components, and run the graph.

        Returns
        -------
        bool
            True if names can be sampled. Content of the wrong type may raise any exception.
        """
        letters, countries = self.alphabet.letters, self.unit_country_indices
        if not (
            isinstance(letters, str)
            and letters.isprintable()
            and len(set(letters)) == len(letters)
            and set(letters) >= set(string.ascii_lowercase + " -'.")
            and all(isinstance(particle, str) for particle in self.particles)
            and self.locations.dtype == np.int8
            and self.locations.shape[:-1] == countries.shape
            and self.code_counts.dtype == np.uint32
            and self.code_counts.shape == (countries.max() + 1, len(self.alphabet))
            and self.local_features.is_valid(len(countries))
        ):
            return False
        network, codes = self.letter_network, self.alphabet.encode(["grimsby", "a"])
        unit_indices = np.array([0, len(countries) - 1])
        outputs = (
            *network.score_sequences(codes, unit_indices),
            *network.forward(codes, unit_indices[:, None], network.create_initial_state(2)),
        )
        return all(np.isfinite(output).all() for output in outputs)

    def select_units(self, unit_indices: IntArray) -> LargeNameGenerator:
        """Restrict the generator to some units.

        Parameters
        ----------
        unit_indices
            The units to keep, which are renumbered from 0 in this order.

        Returns
        -------
        LargeNameGenerator
            A generator that shares this one's graph and session.
        """
        return replace(
            self,
            locations=self.locations[unit_indices],
            unit_country_indices=self.unit_country_indices[unit_indices],
            local_features=self.local_features.select_units(unit_indices),
        )

    @cached_property
    def letter_network(self) -> GeneratorNetwork:
        """The network, with each country restricted to the letters of its names."""
        name_counts = self.code_counts[:, [BOUNDARY_CODE]]
        is_foreign_code = self.code_counts <= _MIN_LETTER_FREQUENCY * name_counts
        ascii_codes = self.alphabet.encode([string.ascii_lowercase])[0]
        is_foreign_code[:, ascii_codes] &= name_counts >= _MIN_NAMES_TO_MASK_ASCII
        return GeneratorNetwork(
            self.graph, self.locations, self.unit_country_indices, is_foreign_code
        )

    def generate_names(
        self,
        unit_indices: IntArray,
        options: GenerationOptions,
        *,
        model: LargeNameModel,
        is_excluded: Callable[[str], bool],
    ) -> list[str]:
        """Generate distinct, well-formed names.

        Parameters
        ----------
        unit_indices
            The units to sample in, in proportion to their prior probability.
        options
            The number of names and their constraints.
        model
            The locating model of the same units, which provides the prior and the typicality.
        is_excluded
            Returns True for a name that must be skipped. It receives the name's own letters,
            before capitalization.

        Returns
        -------
        list of str
            `options.name_count` capitalized names, each at an edit distance of at least 2 from
            the rest.

        Raises
        ------
        InputError
            If the prefix or ending is invalid, or too few names satisfy the constraints.
        """
        countries = np.unique(self.unit_country_indices[unit_indices])
        is_local_code = ~self.letter_network.is_foreign_code[countries].all(axis=0)
        local_letters = self.alphabet.decode(np.flatnonzero(is_local_code))
        options = replace(
            options,
            prefix=romanize_text(options.prefix, local_letters),
            ending=romanize_text(options.ending, local_letters),
        )
        names, source_units = resample_names(
            self,
            unit_indices,
            options,
            prior=model.prior,
            particles=self.particles | _ONE_LETTER_WORDS,
            is_excluded=is_excluded,
            adjust_samples=partial(self._adjust_samples, model, options),
            samples_per_name=_SAMPLES_PER_NAME,
            stop_early=True,
        )
        return self._capitalize_names(names, source_units)

    def _adjust_samples(
        self,
        model: LargeNameModel,
        options: GenerationOptions,
        names: list[str],
        source_units: IntArray,
        rng: np.random.Generator,
    ) -> tuple[list[str], FloatArray]:
        """Match samples to the local feature frequencies, and score their fit to the place."""
        frequencies = self.local_features.compute_frequencies(source_units)
        if not (options.prefix.strip() or options.ending.strip()):
            affixes = find_missing_affixes(names, frequencies, options.name_count)
            names = self._substitute_affixes(names, source_units, affixes, rng)
        scores = np.log(compute_raking_weights(names, frequencies))
        normalized_names = [model.alphabet.transliterate(name) for name in names]
        country_scores = model.score_countries(normalized_names)
        source_scores = country_scores[range(len(names)), self.unit_country_indices[source_units]]
        lengths = np.array([len(name) + 1 for name in names], float)
        scores += _COUNTRY_FLUENCY_WEIGHT * source_scores / lengths
        if options.typical:
            unit_scores = model.score_names(normalized_names, country_scores)
            scores += self._score_typicality(names, source_units, unit_scores, model.prior)
        return names, scores

    def _substitute_affixes(
        self, names: list[str], source_units: IntArray, affixes: list[str], rng: np.random.Generator
    ) -> list[str]:
        """Put each affix in one of `names`: of a few random ones, that which it fits best."""
        affixes = [
            affix for affix in affixes if set(affix.strip("^$")) <= set(self.alphabet.letters)
        ]
        rows = rng.permutation([row for row, name in enumerate(names) if len(name) > AFFIX_LENGTH])
        rows = rows[: _CANDIDATES_PER_AFFIX * len(affixes)]
        if not len(rows):
            return names
        affix_indices = np.arange(len(rows)) % len(affixes)
        candidates = [
            replace_affix(names[row], affixes[index])
            for row, index in zip(rows, affix_indices, strict=True)
        ]
        network, codes = self.letter_network, self.alphabet.encode(candidates)
        log_likelihoods, _ = network.score_sequences(codes, source_units[rows])
        fluencies = log_likelihoods / [len(candidate) + 1 for candidate in candidates]
        countries = self.unit_country_indices[source_units[rows], None]
        fluencies[network.is_foreign_code[countries, codes].any(axis=1)] = -np.inf
        names = names.copy()
        for index in np.unique(affix_indices):
            best = index + len(affixes) * fluencies[index :: len(affixes)].argmax()
            if np.isfinite(fluencies[best]):
                names[rows[best]] = candidates[best]
        return names

    def _score_typicality(
        self, names: list[str], source_units: IntArray, unit_scores: FloatArray, prior: FloatArray
    ) -> FloatArray:
        """Apply `compute_typicality` to the locating model's log likelihoods, `unit_scores`."""
        scores = unit_scores - unit_scores.max(axis=1, keepdims=True)
        log_ratios = scores[np.arange(len(names)), source_units] - np.log(np.exp(scores) @ prior)
        log_likelihoods, _ = self.letter_network.score_sequences(
            self.alphabet.encode(names), source_units
        )
        return compute_typicality(names, log_likelihoods, log_ratios)

    def _capitalize_names(self, names: list[str], source_units: IntArray) -> list[str]:
        """Give each letter the case that the network predicts at the name's source unit."""
        names = [self.alphabet.transliterate(name) for name in names]
        codes = self.alphabet.encode(names)
        _, case_logits = self.letter_network.score_sequences(codes, source_units)
        is_in_word = np.array([False, *map(is_word_character, self.alphabet.letters)])[codes]
        is_word_start, is_word_end = find_word_bounds(is_in_word)
        is_uppercase = case_logits[..., 0] > 0
        is_uppercase[is_word_start] = case_logits[is_word_end, 1] > 0
        is_uppercase[np.arange(len(names)), is_word_start.argmax(axis=1)] = True
        return list(map(apply_case, names, is_uppercase[:, 1:], strict=True))
