"""Exact-match metrics of stem extraction."""

from collections.abc import Sequence

from toponymy.training.stems.dataset import StemExample


def compute_stem_metrics(
    predicted_spans: Sequence[range], examples: Sequence[StemExample]
) -> dict[str, float]:
    """Score predicted stems, counting only exact matches as correct.

    Parameters
    ----------
    predicted_spans
        Word indices for each example; empty for no stem.
    examples
        The labeled names.

    Returns
    -------
    dict
        `accuracy` over all names, and `precision`, `recall` and `F1` over non-empty stems. A metric
        whose denominator is 0 is 0.
    """
    correct_spans = [
        span
        for span, example in zip(predicted_spans, examples, strict=True)
        if span == example.stem
    ]
    true_positives, predicted_count = sum(map(bool, correct_spans)), sum(map(bool, predicted_spans))
    positive_count = sum(bool(example.stem) for example in examples)
    fractions = {
        "accuracy": (len(correct_spans), len(examples)),
        "precision": (true_positives, predicted_count),
        "recall": (true_positives, positive_count),
        "F1": (2 * true_positives, predicted_count + positive_count),
    }
    return {
        name: round(numerator / max(denominator, 1), 3)
        for name, (numerator, denominator) in fractions.items()
    }


def compute_stem_confusion_matrix(
    predicted_spans: Sequence[range], examples: Sequence[StemExample]
) -> dict[str, dict[str, int]]:
    """Count names by their label and by the outcome of the prediction.

    Parameters
    ----------
    predicted_spans, examples
        See `compute_stem_metrics`.

    Returns
    -------
    dict
        Counts by "a stem" or "no stem", then by "the stem", "other words" or "no stem".
    """
    outcomes = ["the stem", "other words", "no stem"]
    counts = {label: dict.fromkeys(outcomes, 0) for label in ("a stem", "no stem")}
    for span, example in zip(predicted_spans, examples, strict=True):
        outcome = "no stem" if not span else "the stem" if span == example.stem else "other words"
        counts["a stem" if example.stem else "no stem"][outcome] += 1
    return counts


def compute_metrics_by_ambiguity(
    predicted_spans: Sequence[range], examples: Sequence[StemExample]
) -> dict[str, dict[str, float]]:
    """Score all names, and separately those whose stem is ambiguous under the rules.

    Parameters
    ----------
    predicted_spans, examples
        See `compute_stem_metrics`.

    Returns
    -------
    dict
        The results of `compute_stem_metrics` under "all" and "in doubt".
    """
    ambiguous_indices = [
        index for index, example in enumerate(examples) if example.name.is_ambiguous
    ]
    ambiguous_metrics = compute_stem_metrics(
        [predicted_spans[index] for index in ambiguous_indices],
        [examples[index] for index in ambiguous_indices],
    )
    return {"all": compute_stem_metrics(predicted_spans, examples), "in doubt": ambiguous_metrics}
