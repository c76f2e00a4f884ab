"""Metrics of the tagger, and calibration of its confidence."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from toponymy.text.document import Mention
from toponymy.text.recognition.decoding import ROLES, PlattCalibration
from toponymy.training.tagger.dataset import LabeledSpan, Passage
from toponymy.types import FloatArray

PredictFunction = Callable[[str], Sequence[Mention]]
_COARSE_ROLES = {"TARGET", "PARENT", "CHILD"}
_ROLE_LABELS = [*(role.name for role in ROLES), "OTHER"]
NO_SPAN_LABEL = "NONE"
_CALIBRATION_BIN_EDGES = [0, 0.6, 0.8, 0.9, 0.99, 1]  # most confidences are close to 1


def compute_f1_by_role(predict: PredictFunction, passages: Sequence[Passage]) -> dict[str, float]:
    """Compute F1, counting a mention as correct if its start, end and role match.

    Parameters
    ----------
    predict
        Returns the mentions of a text.
    passages
        The labels. If they use the role OTHER, it stands for every role except TARGET, PARENT and
        CHILD.

    Returns
    -------
    dict
        F1 of each role that occurs, of `all` roles (micro-averaged), and of `spans` regardless of
        role.
    """
    correct_counts: Counter[str] = Counter()
    total_counts: Counter[str] = Counter()
    for passage, predicted_spans in zip(passages, _predict_spans(predict, passages), strict=True):
        predicted_keys, true_keys = (
            _build_metric_keys(predicted_spans),
            _build_metric_keys(passage.spans),
        )
        correct_counts.update(key[0] for key in predicted_keys & true_keys)
        total_counts.update(key[0] for key in [*predicted_keys, *true_keys])
    metric_names = [*_ROLE_LABELS, "all", "spans"]
    return {
        name: round(2 * correct_counts[name] / total_counts[name], 3)
        for name in metric_names
        if total_counts[name]
    }


def align_predictions(predict: PredictFunction, passages: Sequence[Passage]) -> pd.DataFrame:
    """Pair labeled and predicted spans that have the same start and end.

    Parameters
    ----------
    predict, passages
        See `compute_f1_by_role`.

    Returns
    -------
    DataFrame
        One row per span, with the roles `label` and `predicted`, and `confidence`. The role is
        `NO_SPAN_LABEL` on a side that lacks the span; `confidence` is NaN without a prediction.
    """
    rows = []
    for passage, predicted_spans in zip(passages, _predict_spans(predict, passages), strict=True):
        labels = {(span.start, span.end): span.role for span in passage.spans}
        rows += [
            (labels.pop((span.start, span.end), NO_SPAN_LABEL), span.role, confidence)
            for span, confidence in predicted_spans.items()
        ]
        rows += [(label, NO_SPAN_LABEL, float("nan")) for label in labels.values()]
    return pd.DataFrame(rows, columns=["label", "predicted", "confidence"])


def compute_role_confusion_matrix(aligned_spans: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Count spans by labeled role, then by predicted role.

    Parameters
    ----------
    aligned_spans
        The result of `align_predictions`.

    Returns
    -------
    dict
        A square matrix over the roles that occur, including `NO_SPAN_LABEL`.
    """
    present_roles = {*aligned_spans["label"], *aligned_spans["predicted"]}
    order = [role for role in [*_ROLE_LABELS, NO_SPAN_LABEL] if role in present_roles]
    counts = pd.crosstab(aligned_spans["label"], aligned_spans["predicted"])
    return counts.reindex(index=order, columns=order, fill_value=0).to_dict("index")


def filter_matched_spans(aligned_spans: pd.DataFrame) -> pd.DataFrame:
    """Keep the spans that are both labeled and predicted.

    Parameters
    ----------
    aligned_spans
        The result of `align_predictions`.

    Returns
    -------
    DataFrame
        The rows to calibrate on, since confidence refers to the role and not the boundaries.
    """
    return aligned_spans[
        (aligned_spans["label"] != NO_SPAN_LABEL) & (aligned_spans["predicted"] != NO_SPAN_LABEL)
    ]


def compute_calibration_curve(aligned_spans: pd.DataFrame) -> list[dict[str, float]]:
    """Compare confidence with role accuracy, in bins of confidence.

    Parameters
    ----------
    aligned_spans
        The result of `align_predictions`.

    Returns
    -------
    list of dict
        Per non-empty bin: `names` (span count), `said` (mean confidence) and `true` (accuracy).
    """
    matched_spans = filter_matched_spans(aligned_spans)
    return [
        {
            "names": len(rows),
            "said": round(float(rows["confidence"].mean()), 3),
            "true": round(float((rows["label"] == rows["predicted"]).mean()), 3),
        }
        for _, rows in matched_spans.groupby(
            pd.cut(matched_spans["confidence"], _CALIBRATION_BIN_EDGES), observed=True
        )
    ]


def fit_calibration(
    predict: PredictFunction, held_out_passages: Sequence[Passage]
) -> PlattCalibration:
    """Fit Platt scaling by minimizing the log loss of the role confidences.

    A unit normal prior keeps the mapping near the identity when there are few spans.

    Parameters
    ----------
    predict
        Returns the mentions of a text, with uncalibrated confidences.
    held_out_passages
        Labeled passages that the model was not trained on.

    Returns
    -------
    PlattCalibration
        Slope and shift, rounded to three decimals.
    """
    matched_spans = filter_matched_spans(align_predictions(predict, held_out_passages))
    raw_confidences, is_correct = (
        matched_spans["confidence"].to_numpy(float),
        matched_spans["label"] == matched_spans["predicted"],
    )

    def compute_loss(parameters: FloatArray) -> float:
        confidences = PlattCalibration(*parameters)(raw_confidences)
        log_losses = -np.log(np.where(is_correct, confidences, 1 - confidences) + 1e-9)
        return float(log_losses.sum() + np.square(parameters - PlattCalibration()).sum() / 2)

    result = minimize(compute_loss, PlattCalibration(), bounds=[(0.1, 10), (-10, 10)])
    return PlattCalibration(*result.x.round(3).tolist())


def _predict_spans(
    predict: PredictFunction, passages: Sequence[Passage]
) -> Iterator[dict[LabeledSpan, float]]:
    """Yield each passage's predicted spans and confidences, in the role set of the labels."""
    is_coarse = any(span.role == "OTHER" for passage in passages for span in passage.spans)

    def get_role_label(mention: Mention) -> str:
        role = mention.role.name
        return "OTHER" if is_coarse and role not in _COARSE_ROLES else role

    for passage in passages:
        yield {
            LabeledSpan(mention.start, mention.end, get_role_label(mention)): mention.confidence
            for mention in predict(passage.text)
        }


def _build_metric_keys(spans: Iterable[LabeledSpan]) -> set[tuple[str, LabeledSpan]]:
    """Return a (metric name, span) key for each metric that each span counts toward."""
    return {
        key
        for span in spans
        for key in [(span.role, span), ("all", span), ("spans", span._replace(role=""))]
    }
