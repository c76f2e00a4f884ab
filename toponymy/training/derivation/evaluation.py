"""Cross-validation by state, and the metrics of the derivation classifier."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from toponymy.derivation import pipeline
from toponymy.derivation.classifier import predict_link_probabilities
from toponymy.training.derivation.config import DerivationConfig
from toponymy.training.derivation.dataset import PAIR_ID_COLUMNS, DerivationDataset
from toponymy.training.derivation.fit import fit_classifier
from toponymy.types import FloatArray

FOLD_COUNT = 8
_CALIBRATION_BIN_EDGES = np.linspace(0, 1, 6)


def cross_validate_by_state(
    dataset: DerivationDataset, config: DerivationConfig
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Predict each pair with a classifier trained on no label from its state.

    Parameters
    ----------
    dataset
        Its states are divided into `FOLD_COUNT` folds.
    config
        Training settings and the seed of the folds.

    Returns
    -------
    etymologies
        `dataset.etymologies` with a boolean column per view: whether `derive` returns the link.
    labeled_pairs
        `dataset.labeled_pairs` with the out-of-fold `probability`.
    """
    labeled_pairs, etymologies = dataset.labeled_pairs.copy(), dataset.etymologies.copy()
    states = np.random.default_rng(config.seed).permutation(sorted(set(labeled_pairs["state"])))
    for fold in range(FOLD_COUNT):
        is_held_out = labeled_pairs["state"].isin(states[fold::FOLD_COUNT])
        model = fit_classifier(labeled_pairs[~is_held_out], config)
        # Candidate sources compete only within one view of one file.
        for _, rows in labeled_pairs[is_held_out].groupby(["data", "view"]):
            labeled_pairs.loc[rows.index, "probability"] = predict_link_probabilities(rows, model)

        fold_etymologies = etymologies[etymologies["state"].isin(states[fold::FOLD_COUNT])]
        for view, pairs in dataset.candidate_pairs_by_view.items():
            # Only pairs that share a stem with this fold's pairs can compete or close a cycle.
            stem_keys = pairs.loc[pairs["derived_id"].isin(fold_etymologies["derived_id"]), "key"]
            related_pairs = pairs[
                pairs["derived"].isin(pairs.loc[pairs["key"].isin(stem_keys), "derived"])
            ]
            related_pairs = related_pairs.assign(
                probability=predict_link_probabilities(related_pairs, model)
            )
            links = pipeline.select_links(related_pairs[related_pairs["probability"] >= 0.5])
            is_linked = pd.MultiIndex.from_frame(fold_etymologies[PAIR_ID_COLUMNS]).isin(
                pd.MultiIndex.from_frame(links[PAIR_ID_COLUMNS])
            )
            etymologies.loc[fold_etymologies.index, view] = is_linked
    return etymologies, labeled_pairs


def compute_link_metrics(predictions: pd.Series, etymologies: pd.DataFrame) -> dict[str, Any]:
    """Compare predicted links with the etymologies.

    Parameters
    ----------
    predictions
        Whether each row of `etymologies` is predicted to be a link.
    etymologies
        Columns `named_after` (boolean) and `state`.

    Returns
    -------
    dict
        `pairs`, `precision`, `recall`, `f1`, and `f1_interval`, a 95% interval from a bootstrap
        over states.
    """
    predictions, labels = predictions.astype(bool), etymologies["named_after"]
    counts_by_state = (
        pd.concat([predictions & labels, predictions, labels], axis=1)
        .groupby(etymologies["state"])
        .sum()
    )
    counts = counts_by_state.to_numpy()
    bootstrap_counts = counts[
        np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    ]
    true_positives, predicted_count, positive_count = counts.sum(axis=0)
    return {
        "pairs": len(labels),
        "precision": round(true_positives / predicted_count, 3),
        "recall": round(true_positives / positive_count, 3),
        "f1": round(float(_compute_f1(counts)), 3),
        "f1_interval": np.quantile(_compute_f1(bootstrap_counts), [0.025, 0.975]).round(3).tolist(),
    }


def compute_link_confusion_matrix(
    metrics: dict[str, Any], etymologies: pd.DataFrame
) -> dict[str, dict[str, int]]:
    """Reconstruct the confusion matrix from precision and recall.

    Parameters
    ----------
    metrics
        The result of `compute_link_metrics`.
    etymologies
        The rows that `metrics` was computed on.

    Returns
    -------
    dict
        Pair counts by label, then by prediction.
    """
    positive_count = int(etymologies["named_after"].sum())
    # Three decimals determine a count below 1,000 exactly.
    true_positives = round(metrics["recall"] * positive_count)
    false_positives = round(true_positives / metrics["precision"]) - true_positives
    return {
        "named after it": {"a link": true_positives, "no link": positive_count - true_positives},
        "not named after it": {
            "a link": false_positives,
            "no link": len(etymologies) - positive_count - false_positives,
        },
    }


def compute_calibration_curve(labeled_pairs: pd.DataFrame) -> list[dict[str, float]]:
    """Compare predicted probabilities with labels in five bins of equal width.

    Parameters
    ----------
    labeled_pairs
        Columns `probability`, `label` and `weight`.

    Returns
    -------
    list of dict
        Per non-empty bin: `pairs` (total weight), `said` (mean probability) and `true` (mean
        label).
    """
    bins = labeled_pairs.groupby(
        pd.cut(labeled_pairs["probability"], _CALIBRATION_BIN_EDGES, include_lowest=True)
    )
    return [
        {
            "pairs": round(rows["weight"].sum()),
            "said": round(np.average(rows["probability"], weights=rows["weight"]), 3),
            "true": round(np.average(rows["label"], weights=rows["weight"]), 3),
        }
        for _, rows in bins
    ]


def read_reviewed_link_precision(path: Path) -> dict[str, float] | None:
    """Read the precision of a random sample of links that a model labeled.

    Parameters
    ----------
    path
        CSV file with a `label` column in [0, 1].

    Returns
    -------
    dict or None
        `links` (the sample size) and `precision`; None if the file does not exist.
    """
    if not path.exists():
        return None
    labels = pd.read_csv(path)["label"]
    return {"links": len(labels), "precision": round(labels.mean(), 3)}


def _compute_f1(counts: FloatArray) -> FloatArray:
    """Return F1 from (…, states, 3) counts of true, predicted and actual positives."""
    true_positives, predicted_count, positive_count = counts.sum(axis=-2).T
    return 2 * true_positives / (predicted_count + positive_count)
