"""Generate names by constrained sampling, then filter malformed, duplicate and known ones."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Protocol

import numpy as np
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from toponymy.errors import InputError
from toponymy.names.alphabet import BOUNDARY_CODE, Alphabet, normalize_whitespace
from toponymy.names.model import NameModel, batch_by_length
from toponymy.types import FloatArray, IntArray

MAX_GENERATED_LENGTH = 60
MAX_GENERATED_NAMES = 1_000
TEMPERATURE_RANGE = (0.3, 2.0)

# A sequence is abandoned once its remaining probability is e^-7 of its accumulated weight.
_PRUNING_THRESHOLD_NATS = 7.0
_MAX_SAMPLING_ROUNDS = 8
_SAMPLES_PER_NAME = 3
_SAMPLES_PER_WEIGHTED_NAME = 16  # an ending or the typicality raises the variance of the weights
_SAMPLES_PER_ROUND_RANGE = (48, 4 * MAX_GENERATED_NAMES)
_BACKGROUND_UNIT_COUNT = 32  # units sampled to estimate P(name) over the whole region
_FLUENCY_WEIGHT = 2.0
_MAX_TYPICALITY_NATS = 4.0  # without a cap, the longest names would always rank first
# Punctuation at either end, or two marks in a row other than as in "St. Anna".
_MISPLACED_PUNCTUATION = re.compile(r"^[ \-.]|[ \-'.]$|(?!\. )[ \-'.]{2}")

# Maps samples, their source units and a random generator to the samples, of which some may be
# replaced by names of equal length, and to a term of each one's log weight.
SampleAdjuster = Callable[[list[str], IntArray, np.random.Generator], tuple[list[str], FloatArray]]


class RecurrentNetwork(Protocol):
    """The part of the interface of `LetterNetwork` that sampling uses."""

    def create_initial_state(self, batch_size: int) -> FloatArray:
        """Create the state that precedes the first letter.

        Parameters
        ----------
        batch_size
            The number of names.

        Returns
        -------
        FloatArray
            An array with names along axis 1.
        """
        ...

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
        codes, targets
            Input codes and the codes to score, shaped (names, steps).
        unit_indices
            The unit of each name, shaped (names, 1).
        state
            From `create_initial_state` or an earlier call.

        Returns
        -------
        list of FloatArray
            log P(target), shaped (names, steps, 1); log P(code) after the last step, shaped
            (names, codes); and the new state.
        """
        ...


class GenerativeModel(Protocol):
    """A model of P(name | unit) that can be sampled one letter at a time."""

    @property
    def alphabet(self) -> Alphabet:
        """The characters that the network reads and writes."""
        ...

    @property
    def letter_network(self) -> RecurrentNetwork:
        """The model of P(next letter | previous letters, unit)."""
        ...


@dataclass(frozen=True)
class GenerationOptions:
    """Validated arguments of `Atlas.generate`, whose `n` is `name_count`.

    Raises
    ------
    InputError
        If a numeric field is out of range.
    """

    name_count: int
    prefix: str
    ending: str
    min_length: int
    max_length: int
    temperature: float
    seed: int | None
    typical: bool = False

    def __post_init__(self) -> None:
        name_count = self.name_count
        if not (isinstance(name_count, Integral) and 1 <= name_count <= MAX_GENERATED_NAMES):
            raise InputError(
                f"The number of names must be from 1 to {MAX_GENERATED_NAMES:,}, not {name_count}."
            )
        if self.min_length > self.max_length:
            raise InputError(
                f"The minimum length, {self.min_length}, is above the maximum length, "
                f"{self.max_length}."
            )
        if self.min_length < 1 or self.max_length > MAX_GENERATED_LENGTH:
            raise InputError(
                f"The minimum and maximum lengths must be from 1 to {MAX_GENERATED_LENGTH}, "
                f"not {self.min_length} and {self.max_length}."
            )
        min_temperature, max_temperature = TEMPERATURE_RANGE
        if not min_temperature <= self.temperature <= max_temperature:
            raise InputError(
                f"The temperature must be from {min_temperature} to {max_temperature}, "
                f"not {self.temperature}."
            )
        if self.seed is not None and not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"The seed must be a whole number, zero or more, not {self.seed}.")


def generate_names(
    model: NameModel,
    unit_indices: IntArray,
    options: GenerationOptions,
    *,
    particles: Collection[str],
    is_excluded: Callable[[str], bool],
) -> list[str]:
    """Generate names from the letter model of a regional atlas.

    Parameters
    ----------
    model, unit_indices, options, particles, is_excluded
        See `resample_names`.

    Returns
    -------
    list of str
        `options.name_count` lowercase names.

    Raises
    ------
    InputError
        If the prefix or ending is invalid, or too few names satisfy the constraints.
    """
    names, _ = resample_names(
        model,
        unit_indices,
        options,
        prior=model.prior,
        particles=particles,
        is_excluded=is_excluded,
        adjust_samples=partial(_score_typicality, model) if options.typical else None,
        samples_per_name=_SAMPLES_PER_WEIGHTED_NAME if options.typical else _SAMPLES_PER_NAME,
    )
    return names


def resample_names(
    model: GenerativeModel,
    unit_indices: IntArray,
    options: GenerationOptions,
    *,
    prior: FloatArray,
    particles: Collection[str],
    is_excluded: Callable[[str], bool],
    adjust_samples: SampleAdjuster | None,
    samples_per_name: int,
    stop_early: bool = False,
) -> tuple[list[str], IntArray]:
    """Generate distinct, well-formed names by importance resampling of `sample_names`.

    Parameters
    ----------
    model
        The model to sample from.
    unit_indices
        The units to sample in, in proportion to their prior probability.
    options
        The number of names and their constraints.
    prior
        P(unit), for all units.
    particles
        Words such as "de", which may be one letter long and may not end a name.
    is_excluded
        Returns True for a name, in the model's alphabet, that must be skipped.
    adjust_samples
        If given, it is applied to each round of samples.
    samples_per_name
        The size of a round, relative to `options.name_count`. Ignored if there is an ending.
    stop_early
        See `sample_names`.

    Returns
    -------
    names : list of str
        `options.name_count` lowercase names, each at an edit distance of at least 2 from the rest.
    source_units : IntArray
        The unit in which each name was sampled.

    Raises
    ------
    InputError
        If the prefix or ending is invalid, or too few names satisfy the constraints.
    """
    # The leading hyphen of an ending such as "-ikon" is only notation, whereas the last character
    # of a prefix such as "Saint-" or "Le " is part of the name.
    prefix = _normalize_affix(model.alphabet, options.prefix, "prefix").lstrip(" -")
    ending = _normalize_affix(model.alphabet, options.ending, "ending")
    ending = ending.rstrip(" -").removeprefix("-")
    affix_length = len(prefix) + len(ending)
    if affix_length >= options.max_length:
        raise InputError(
            f"The prefix and ending take {affix_length} characters, which leaves no room in a name "
            f"of at most {options.max_length}."
        )
    model_prefix, model_ending = map(model.alphabet.transliterate, (prefix, ending))  # ß may be ss
    extra_length = len(model_prefix) + len(model_ending) - affix_length
    length_range = (
        max(options.min_length, affix_length + 1) + extra_length,
        options.max_length + extra_length,
    )

    # The units are part of the seed; otherwise adjacent towns would get the same names.
    rng = np.random.default_rng(None if options.seed is None else [options.seed, *unit_indices])
    unit_probabilities = prior[unit_indices] / prior[unit_indices].sum()
    if ending:
        samples_per_name = _SAMPLES_PER_WEIGHTED_NAME
    min_samples, max_samples = _SAMPLES_PER_ROUND_RANGE
    sample_count = min(max(min_samples, samples_per_name * options.name_count), max_samples)

    names_by_key: dict[str, str] = {}
    accepted_units = []
    for _ in range(_MAX_SAMPLING_ROUNDS):
        source_units = rng.choice(unit_indices, sample_count, p=unit_probabilities)
        samples, log_weights = sample_names(
            model,
            source_units,
            rng,
            prefix=model_prefix,
            ending=model_ending,
            length_range=length_range,
            temperature=options.temperature,
            stop_early=stop_early,
        )
        if adjust_samples:
            samples, scores = adjust_samples(samples, source_units, rng)
            log_weights += scores
        # Sorting by Gumbel-perturbed log weights is weighted sampling without replacement.
        for index in np.argsort(-log_weights - rng.gumbel(size=sample_count)):
            sample = samples[index]
            name = prefix + sample.removeprefix(model_prefix).removesuffix(model_ending) + ending
            ascii_key = re.sub("[^a-z]", "", anyascii(name).lower())
            if (
                _is_malformed(name, prefix, ending, particles)
                or _is_near_duplicate(ascii_key, names_by_key)
                or is_excluded(sample)
            ):
                continue
            names_by_key[ascii_key] = name
            accepted_units.append(source_units[index])
            if len(names_by_key) == options.name_count:
                return list(names_by_key.values()), np.array(accepted_units)
    raise InputError(
        f"Only {len(names_by_key)} of {options.name_count} distinct names fit these filters; "
        "ask for fewer, allow more letters or be more adventurous."
    )


def sample_names(
    model: GenerativeModel,
    unit_indices: IntArray,
    rng: np.random.Generator,
    *,
    prefix: str = "",
    ending: str = "",
    length_range: tuple[int, int] = (1, MAX_GENERATED_LENGTH),
    temperature: float = 1.0,
    stop_early: bool = False,
) -> tuple[list[str], FloatArray]:
    """Draw importance-weighted samples from the letter model, given a prefix and an ending.

    Each sequence is extended with the boundary code masked out. At every step, its stop probability
    is that of not having stopped earlier, then emitting `ending` and the boundary. The sequence is
    truncated at a step drawn in proportion to these probabilities, and their sum is its weight. A
    rare ending therefore costs no more than a common one. Without constraints every weight is 1.

    Parameters
    ----------
    model
        The model to sample from.
    unit_indices
        The unit of each sample.
    rng
        The source of randomness.
    prefix, ending
        Required text, in the model's alphabet.
    length_range
        Inclusive bounds on the length of a name, including `prefix` and `ending`.
    temperature
        The divisor of each step's log probabilities.
    stop_early
        Without an ending, sample the boundary like any other code once `length_range` allows it.
        The weighted distribution is the same in about half the steps, but the samples for a seed
        differ.

    Returns
    -------
    names : list of str
        One lowercase name per entry of `unit_indices`.
    log_weights : FloatArray
        The natural logarithm of each name's importance weight.
    """
    network, sample_count = model.letter_network, len(unit_indices)
    min_length, max_length = length_range
    affix_length = len(prefix) + len(ending)
    ending_codes = model.alphabet.encode([ending])[:, 1:]  # includes the closing boundary

    sampled_codes = np.zeros((sample_count, max_length - affix_length + 1), np.int64)
    stop_steps = np.zeros(sample_count, int)
    log_weights = np.full(sample_count, -np.inf)
    # These four arrays have entries only for the sequences that are not yet pruned.
    active_rows = np.arange(sample_count)
    log_survival = np.zeros(sample_count)
    input_codes = np.tile(model.alphabet.encode([prefix])[:, :-1], (sample_count, 1))
    state = network.create_initial_state(sample_count)
    for step in range(sampled_codes.shape[1]):
        active_units = unit_indices[active_rows, None]
        _, log_p, state = network.forward(input_codes, active_units, state)
        log_p = log_p / temperature
        log_p -= np.logaddexp.reduce(log_p, axis=1, keepdims=True)

        may_stop = affix_length + step >= min_length
        if stop_early and may_stop and not ending and affix_length + step < max_length:
            sampled_codes[active_rows, step] = _sample_codes(log_p, rng)
            is_active = sampled_codes[active_rows, step] != BOUNDARY_CODE
            stop_steps[active_rows] = step
            log_weights[active_rows[~is_active]] = log_survival[~is_active]
        else:
            if may_stop:
                log_stop = log_survival + log_p[:, ending_codes[0, 0]]
                if ending:
                    endings = np.tile(ending_codes, (len(active_rows), 1))
                    ending_log_p, _, _ = network.forward(
                        endings[:, :-1], active_units, state, endings[:, 1:]
                    )
                    log_stop += ending_log_p.sum(axis=(1, 2)) / temperature
                log_weights[active_rows] = np.logaddexp(log_weights[active_rows], log_stop)
                # Weighted reservoir sampling of the stop step.
                is_replaced = rng.random(len(active_rows)) < np.exp(
                    log_stop - log_weights[active_rows]
                )
                stop_steps[active_rows[is_replaced]] = step

            log_p[:, BOUNDARY_CODE] = -np.inf
            log_survival += np.logaddexp.reduce(log_p, axis=1)
            sampled_codes[active_rows, step] = _sample_codes(log_p, rng)
            is_active = log_survival > log_weights[active_rows] - _PRUNING_THRESHOLD_NATS
        if not is_active.any():
            break
        active_rows = active_rows[is_active]
        log_survival = log_survival[is_active]
        state = state[:, is_active]
        input_codes = sampled_codes[active_rows, step, None]

    names = [
        prefix + model.alphabet.decode(codes[:stop_step]) + ending
        for codes, stop_step in zip(sampled_codes, stop_steps, strict=True)
    ]
    return names, log_weights


def compute_typicality(
    names: list[str], log_likelihoods: FloatArray, log_likelihood_ratios: FloatArray
) -> FloatArray:
    """Compute the term that the `typical` option adds to the log weight of each sample.

    Parameters
    ----------
    names
        The samples.
    log_likelihoods
        log P(name | source unit).
    log_likelihood_ratios
        log P(name | source unit) - log P(name).

    Returns
    -------
    FloatArray
        The capped ratio plus a fluency term, shaped (names,).
    """
    # A garbled name is improbable elsewhere too, so the likelihood ratio alone would reward it.
    fluency = log_likelihoods / [len(name) + 1 for name in names]
    capped_ratios = np.minimum(log_likelihood_ratios, _MAX_TYPICALITY_NATS)
    return np.asarray(capped_ratios + _FLUENCY_WEIGHT * fluency)


def _sample_codes(log_p: FloatArray, rng: np.random.Generator) -> IntArray:
    """Draw one code from each row of unnormalized log probabilities."""
    return np.asarray((log_p + rng.gumbel(size=log_p.shape)).argmax(axis=1))


def _score_typicality(
    model: NameModel, names: list[str], source_units: IntArray, rng: np.random.Generator
) -> tuple[list[str], FloatArray]:
    """Return `names`, and `compute_typicality` of their likelihoods in the letter model."""
    background_units = rng.choice(
        len(model.prior), _BACKGROUND_UNIT_COUNT, p=model.prior / model.prior.sum()
    )
    unit_indices, columns = np.unique(np.r_[background_units, source_units], return_inverse=True)
    background_columns, source_columns = np.split(columns, [_BACKGROUND_UNIT_COUNT])
    log_likelihoods = np.empty((len(names), len(unit_indices)), np.float32)
    for rows in batch_by_length(names, len(unit_indices)):  # padding would double the work
        codes = model.alphabet.encode([names[row] for row in rows])
        log_p = model.letter_network.compute_log_probabilities(codes, unit_indices)
        log_likelihoods[rows] = log_p.sum(axis=1)
    background_log_sum = np.logaddexp.reduce(log_likelihoods[:, background_columns], axis=1)
    log_marginals = background_log_sum - np.log(_BACKGROUND_UNIT_COUNT)
    source_log_likelihoods = log_likelihoods[np.arange(len(names)), source_columns]
    log_ratios = source_log_likelihoods - log_marginals
    return names, compute_typicality(names, source_log_likelihoods, log_ratios)


def _normalize_affix(alphabet: Alphabet, text: str, parameter_name: str) -> str:
    """Validate and transliterate a prefix or ending, preserving ß and a space at either end."""
    if not text.strip():
        return ""
    if len(text) > MAX_GENERATED_LENGTH:
        raise InputError(
            f"The {parameter_name} has {len(text):,} characters, and the limit for a whole name "
            f"is {MAX_GENERATED_LENGTH}."
        )
    if any(map(str.isdigit, text)) or not any(map(str.isalpha, text)):
        printable_text = "".join(c if c.isprintable() else "?" for c in text)
        raise InputError(
            f"The {parameter_name} “{printable_text}” must be made of letters, "
            "not digits or symbols."
        )
    # Case folding turns ß into ss, but a user who requests "Groß-" does not expect "Gross-".
    transliterated = "ß".join(map(alphabet.transliterate, re.split("[ßẞ]", text)))
    # The sentinels stop `normalize_whitespace` from stripping the space in "Le ".
    return normalize_whitespace(f"|{transliterated}|")[1:-1]


def _is_malformed(name: str, prefix: str, ending: str, particles: Collection[str]) -> bool:
    """Test the generated part of `name` for defects. Words that the user supplied are exempt."""
    user_words = {*re.split("[ -]", prefix)[:-1], *re.split("[ -]", ending)[1:]}
    words = [word for word in re.split("[ -]", name) if word not in user_words]
    has_misplaced_punctuation = bool(_MISPLACED_PUNCTUATION.search(name, max(len(prefix) - 1, 0)))
    has_repeated_word = len(set(words)) < len(words)
    has_single_letter = any(len(word) == 1 and word not in particles for word in words)
    ends_with_particle = not ending and re.split("[ '-]", name)[-1] in particles
    has_detached_ending = ending[:1].isalpha() and not name[-len(ending) - 1].isalpha()
    return (
        has_misplaced_punctuation
        or has_repeated_word
        or has_single_letter
        or ends_with_particle
        or has_detached_ending
    )


def _is_near_duplicate(ascii_key: str, accepted_keys: Collection[str]) -> bool:
    """Test whether `ascii_key` is within an edit distance of 1 of any of `accepted_keys`."""
    match = process.extractOne(
        ascii_key, list(accepted_keys), scorer=Levenshtein.distance, score_cutoff=1
    )
    return match is not None
