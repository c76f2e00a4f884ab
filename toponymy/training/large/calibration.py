"""Fit a large model's exponents and its threshold for unusual names to held-out places."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from toponymy.names.large.model import Exponents, LargeNameModel, marginalize_units
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.encoding import normalize_names
from toponymy.training.loop import TrainingRun
from toponymy.types import FloatArray, IntArray

_STAGE = "calibration"
_BATCH_SIZE = 128
_EXPONENT_BOUNDS = (0.05, 1.5)
# Log loss is nearly flat in the country model's exponent, and its minimum lies below the values at
# which the most probable country is most often right.
_COUNTRY_MODEL_EXPONENT_BOUNDS = (0.3, 1.5)
_CREDIBLE_MASS = 0.8
_TEMPERING_BOUNDS = (0.6, 1.2)
_BISECTION_STEP_COUNT = 5
_UNUSUAL_QUANTILE = 0.99
# A country with fewer held-out places gets proportionally less weight, to limit the variance.
_FULL_WEIGHT_PLACE_COUNT = 30


@dataclass(frozen=True, eq=False)
class _CalibrationSet:
    """Normalized names, their true units, and weights that sum to 1."""

    names: list[str]
    unit_indices: IntArray
    weights: FloatArray

    def iterate_batches(self) -> Iterator[slice]:
        for start in range(0, len(self.names), _BATCH_SIZE):
            yield slice(start, start + _BATCH_SIZE)


def calibrate_model(model: LargeNameModel, corpus: LargeCorpus, run: TrainingRun) -> LargeNameModel:
    """Minimize the log loss on held-out places, with countries weighted equally.

    The likelihood is then tempered, within `_TEMPERING_BOUNDS`, so that the smallest-area 80%
    credible regions contain 80% of those places.

    Parameters
    ----------
    model
        The uncalibrated model.
    corpus
        Must have at least one held-out place.
    run
        Supplies the progress callback.

    Returns
    -------
    LargeNameModel
        `model` with new `exponents` and `unusual_bits`.
    """
    run.on_progress(_STAGE, 0)
    places = _collect_held_out_places(model, corpus)
    model = replace(model, exponents=_minimize_log_loss(model, places))
    run.on_progress(_STAGE, 0.5)
    model = _temper_to_coverage(model, places, corpus.region.unit_areas_km2)
    surprisal = model.compute_surprisal(places.names)
    run.on_progress(_STAGE, 1)
    return replace(model, unusual_bits=round(float(np.quantile(surprisal, _UNUSUAL_QUANTILE)), 2))


def _collect_held_out_places(model: LargeNameModel, corpus: LargeCorpus) -> _CalibrationSet:
    places = np.flatnonzero(corpus.is_held_out)
    countries = corpus.unit_country_indices[corpus.unit_indices[places]]
    weights = 1 / np.maximum(np.bincount(countries), _FULL_WEIGHT_PLACE_COUNT)[countries]
    names = corpus.names.take(corpus.name_indices[places]).to_pylist()
    return _CalibrationSet(
        normalize_names(names, model.alphabet), corpus.unit_indices[places], weights / weights.sum()
    )


def _minimize_log_loss(model: LargeNameModel, places: _CalibrationSet) -> Exponents:
    """Search for the unit exponent, and for each candidate fit the two country exponents."""
    name_vectors = model.embed_names(places.names)
    country_scores = model.score_countries(places.names)
    true_scores = (name_vectors * model.unit_vectors[places.unit_indices]).sum(axis=1)
    true_cells = np.arange(len(places.names)), model.unit_country_indices[places.unit_indices]
    log_country_prior = np.log(np.bincount(model.unit_country_indices, model.prior))
    exponents_by_loss: dict[float, Exponents] = {}

    def compute_loss(unit_exponent: float) -> float:
        """Return the minimum of -log P(country | name) - log P(unit | country, name) + constant."""
        marginals = np.empty_like(country_scores)
        for rows in places.iterate_batches():
            scores = (float(unit_exponent) * name_vectors[rows]) @ model.unit_vectors.T
            marginals[rows] = marginalize_units(scores, model.prior, model.unit_country_indices)
        features = np.stack([country_scores, marginals], axis=-1, dtype=float)

        def compute_country_loss(exponents: FloatArray) -> tuple[float, FloatArray]:
            log_posterior = special.log_softmax(features @ exponents + log_country_prior, axis=1)
            expected_features = (np.exp(log_posterior)[:, None] @ features)[:, 0]
            gradient = places.weights @ (expected_features - features[true_cells])
            return -places.weights @ log_posterior[true_cells], gradient

        result = optimize.minimize(
            compute_country_loss,
            [0.4, 0.5],
            jac=True,
            bounds=[_COUNTRY_MODEL_EXPONENT_BOUNDS, _EXPONENT_BOUNDS],
            tol=1e-4,
        )
        unit_loss = places.weights @ (marginals[true_cells] - unit_exponent * true_scores)
        loss = float(result.fun + unit_loss)
        exponents_by_loss[loss] = Exponents._make([*result.x.tolist(), float(unit_exponent)])
        return loss

    optimize.minimize_scalar(compute_loss, bounds=_EXPONENT_BOUNDS, options={"xatol": 0.01})
    return exponents_by_loss[min(exponents_by_loss)]


def _temper_to_coverage(
    model: LargeNameModel, places: _CalibrationSet, areas: FloatArray
) -> LargeNameModel:
    """Bisect for the largest power of the likelihood at which coverage reaches `_CREDIBLE_MASS`."""

    def temper_model(power: float) -> LargeNameModel:
        # The classifier's country term already contains the unit exponent.
        country_model, classifier_country, classifier_unit = model.exponents
        exponents = power * country_model, classifier_country, power * classifier_unit
        return replace(model, exponents=Exponents(*(round(value, 4) for value in exponents)))

    low, high = _TEMPERING_BOUNDS
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        if _measure_coverage(temper_model(middle), places, areas) >= _CREDIBLE_MASS:
            low = middle
        else:
            high = middle
    return temper_model(low)


def _measure_coverage(model: LargeNameModel, places: _CalibrationSet, areas: FloatArray) -> float:
    """Return the weighted fraction of true units that are in the smallest-area credible region."""
    log_prior, areas = np.log(model.prior).astype(np.float32), areas.astype(np.float32)
    coverage = 0.0
    for rows in places.iterate_batches():
        posterior = special.softmax(model.score_names(places.names[rows]) + log_prior, axis=1)
        densities = posterior / areas
        true_densities = np.take_along_axis(densities, places.unit_indices[rows, None], axis=1)
        # Equivalent to `compute_credible_region`, without sorting every unit for every name.
        denser_mass = (posterior * (densities > true_densities)).sum(axis=1)
        coverage += float(places.weights[rows] @ (denser_mass < _CREDIBLE_MASS))
    return coverage
