"""Train and calibrate the name model of a large atlas."""

import numpy as np

from toponymy.names.large.model import LargeNameModel
from toponymy.training.large.calibration import calibrate_model
from toponymy.training.large.classifier import fit_classifier
from toponymy.training.large.corpus import LargeCorpus
from toponymy.training.large.country_model import fit_country_model
from toponymy.training.large.encoding import EncodedNames
from toponymy.training.large.model_config import LargeModelConfig
from toponymy.training.loop import TrainingRun
from toponymy.types import FloatArray


def fit_large_model(
    corpus: LargeCorpus, config: LargeModelConfig, run: TrainingRun
) -> LargeNameModel:
    """Fit the country model and the classifier, and calibrate their combination.

    Parameters
    ----------
    corpus
        Every country must have a training place, and at least one place must be held out.
    config
        The hyperparameters.
    run
        The classifier resumes from its directory. The other stages are short and are repeated.

    Returns
    -------
    LargeNameModel
        A model of all units.
    """
    names = EncodedNames.from_names(corpus.names)
    country_model = fit_country_model(corpus, names, config, run)
    encoder, unit_vectors = fit_classifier(corpus, names, config, run)
    model = LargeNameModel(
        names.alphabet,
        country_model,
        encoder,
        unit_vectors,
        corpus.unit_country_indices,
        compute_prior(corpus, config),
    )
    return calibrate_model(model, corpus, run)


def compute_prior(corpus: LargeCorpus, config: LargeModelConfig) -> FloatArray:
    """Compute P(unit): proportional to places within a country, with large countries capped.

    Parameters
    ----------
    corpus
        The places.
    config
        Supplies `prior_cap` and `prior_exponent`.

    Returns
    -------
    FloatArray
        Shape (units,), positive, with a sum of 1.
    """
    countries = corpus.unit_country_indices
    unit_sizes = np.bincount(corpus.unit_indices, minlength=len(countries)).clip(1)
    country_sizes = np.bincount(countries, unit_sizes)
    excess = np.maximum(country_sizes / config.prior_cap, 1)
    prior = unit_sizes * (excess ** (config.prior_exponent - 1))[countries]
    return np.asarray(prior / prior.sum())
