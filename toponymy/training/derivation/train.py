"""Training of the derivation classifier, from label files to a checkpoint."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from toponymy.derivation.classifier import (
    CLASSIFIER_CHECKPOINT_FORMAT,
    MODEL_FILES,
    sum_by_feature_group,
)
from toponymy.training.derivation import dataset, evaluation
from toponymy.training.derivation.config import DerivationConfig
from toponymy.training.derivation.fit import fit_classifier

DATA_CREDIT = (
    "Etymologies: Wikipedia (CC BY-SA), as compiled by Lia Prins, and Tennessee place-name records."
    " Features: US Census Bureau, USGS, Natural Earth, OurAirports, National Inventory of Dams,"
    " IPEDS, Geography of the Post, GeoNames (CC BY 4.0), © OpenStreetMap contributors (ODbL)."
)


def train_derivation_classifier(
    data_directory: Path, labels_directory: Path, output_directory: Path, config: DerivationConfig
) -> Mapping[str, object]:
    """Cross-validate the classifier, fit it on all labels and save it.

    Parameters
    ----------
    data_directory
        See `load_derivation_dataset`.
    labels_directory
        Contains `pairs.csv` and, optionally, `read-links.csv`.
    output_directory
        The checkpoint directory; created if missing.
    config
        Boosting settings.

    Returns
    -------
    Mapping
        The metrics that the card stores under `scores`.

    Raises
    ------
    InputError
        If an input file is missing or unreadable, or the checkpoint cannot be written.
    """
    training_data = dataset.load_derivation_dataset(data_directory, labels_directory / "pairs.csv")
    etymologies, predicted_pairs = evaluation.cross_validate_by_state(training_data, config)
    model = fit_classifier(training_data.labeled_pairs, config)
    metrics = {
        "etymologies": evaluation.compute_link_metrics(etymologies["full"], etymologies),
        "etymologies_withheld": evaluation.compute_link_metrics(
            etymologies["withheld"], etymologies
        ),
        "calibration": evaluation.compute_calibration_curve(
            predicted_pairs[~predicted_pairs["is_human"]]
        ),
        "calibration_on_etymologies": evaluation.compute_calibration_curve(
            predicted_pairs[predicted_pairs["is_human"]]
        ),
        "read_links": evaluation.read_reviewed_link_precision(labels_directory / "read-links.csv"),
    }
    importance = {}
    for submodel, booster in model.items():
        gains = sum_by_feature_group(pd.Series(booster.get_score(importance_type="total_gain")))
        importance[submodel] = (gains / gains.sum()).round(3).to_dict()
    card = {
        "data": training_data.labeled_pairs.groupby("data")["weight"]
        .sum()
        .round()
        .astype(int)
        .to_dict(),
        "credit": DATA_CREDIT,
        "command": "toponymy train-derivation DATA",
        "settings": asdict(config),
        "scores": metrics,
        "importance": importance,
    }
    files = {
        MODEL_FILES[submodel]: bytes(booster.save_raw("json"))
        for submodel, booster in model.items()
    }
    CLASSIFIER_CHECKPOINT_FORMAT.save_checkpoint(output_directory, files, card)
    return metrics
