"""The report on the derivation model."""

from collections.abc import Iterator

import pandas as pd

from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime import model_card
from toponymy.runtime.model_card import Metrics
from toponymy.ui.models import charts
from toponymy.ui.models.charts import BASELINE_COLOR, MODEL_COLOR, PAPER_COLOR
from toponymy.ui.models.report import (
    MetricTarget,
    ModelReport,
    ReportFigure,
    format_percent_metric,
    format_score_metric,
)

_TARGET_LABELS = {
    "etymologies": "F1 against etymologies",
    "read_links": "Random links judged right",
}
_SUBMODEL_LABELS = {"general": "Any other feature", "counties": "A US county"}


def build_derivation_report() -> ModelReport:
    """Build the report on the shipped derivation model, from its card and the published metrics."""
    card = model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / "derivation")
    reference, scores = model_card.read_reference_metrics("derivation"), card["scores"]
    targets = [
        MetricTarget(_TARGET_LABELS[target["on"]], scores[target["on"]][target["measure"]], target)
        for target in reference["targets"]
        if scores[target["on"]]
    ]
    caveats = [
        "**The paper’s score is agreement with its own rules**, not with history. Its "
        "data is not public, so its rules and its XGBoost were rebuilt here.",
        "**Nearly all the etymologies are of US counties.** A language model read each as a "
        "yes or a no, and the design was chosen on them, which flatters it.",
    ]
    if link_scores := scores["read_links"]:  # absent if the model was trained on other labels
        caveats.append(
            f"**A language model judged the {link_scores['links']} random links**, not a person."
        )
    return ModelReport(
        "The derivation model gives the probability that one feature is named after another. It "
        "is scored against human-written etymologies, each state by trees that never saw it.",
        reference["paper"],
        {target.label: format_score_metric(target.value) for target in targets},
        caveats,
        [*_build_figures(card, reference["figures"]["XGBoost"])],
        card,
        targets,
    )


def _build_figures(card: Metrics, paper_metrics: Metrics) -> Iterator[ReportFigure]:
    """Yield the figures in display order, without those whose metrics were not recorded."""
    scores, dev = card["scores"], card["measured"].get("dev", {})
    yield _build_baseline_figure(scores["etymologies"], dev.get("baselines", {}))
    if dev:
        yield _build_paper_comparison_figure(paper_metrics, dev)
        yield charts.build_confusion_figure(
            f"The {scores['etymologies']['pairs']} pairs, by what the etymology says and whether "
            "the model links them: the diagonal is right.",
            dev["confusion"],
            predicted_title="The model’s answer",
        )
    yield charts.build_calibration_figure(
        "Of the pairs given some probability, that share should be true, which would put every "
        "point on the dashes.",
        {
            "Etymologies": scores["calibration_on_etymologies"],
            "Model-labelled pairs": scores["calibration"],
        },
        predicted_title="Probability given",
        observed_title="Pairs that are true",
    )
    importances = pd.DataFrame(card["importance"]).sort_values("general", ascending=False)
    importances = importances.rename(columns=_SUBMODEL_LABELS)
    yield ReportFigure(
        "Feature importance",
        "How much of what the model learned comes from each kind of evidence; US counties, which "
        "mostly honour people, have trees of their own.",
        charts.build_grouped_bar_chart(
            importances,
            [MODEL_COLOR, BASELINE_COLOR],
            "Share of the trees’ gain",
            format_value=format_percent_metric,
        ),
        importances.map(format_percent_metric),
    )


def _build_baseline_figure(model_metrics: Metrics, baseline_metrics: Metrics) -> ReportFigure:
    """Build a bar chart of F1 against etymologies for the model and its baselines."""
    rows = {"The derivation model": model_metrics, **baseline_metrics}
    table = pd.DataFrame(rows).T[["precision", "recall", "f1"]].astype(float)
    colors = [
        MODEL_COLOR,
        *(PAPER_COLOR if "paper" in name else BASELINE_COLOR for name in baseline_metrics),
    ]
    lower, upper = map(format_score_metric, model_metrics["f1_interval"])
    return ReportFigure(
        "Beside the baselines",
        f"F1 is 1 when every true link is found and none wrongly; the line is the 95% interval, "
        f"{lower} to {upper}, so a lead over any bar that ends within it is not certain.",
        charts.build_bar_chart(
            table["f1"],
            colors,
            "F1 against etymologies",
            confidence_interval=model_metrics["f1_interval"],
        ),
        table.map(format_score_metric).rename(columns=str.capitalize),
    )


def _build_paper_comparison_figure(paper_metrics: Metrics, dev_metrics: Metrics) -> ReportFigure:
    """Build a bar chart of the paper's F1 against its own rules and against etymologies."""
    rebuilt_metrics = dev_metrics["baselines"]["The paper’s XGBoost"]
    f1 = pd.Series(
        {
            f"As published ({paper_metrics['table']}), against its rules": paper_metrics["f1"],
            "Rebuilt here, against its rules": dev_metrics["against_rules_f1"],
            "Rebuilt here, against etymologies": rebuilt_metrics["f1"],
        }
    )
    return ReportFigure(
        "What the paper’s score measures",
        "The paper’s XGBoost relearns the rules that labelled its pairs, and does far worse when "
        "asked what places were really named after.",
        charts.build_bar_chart(f1, [PAPER_COLOR] * len(f1), "F1", format_value=format_score_metric),
        f1.map(format_score_metric).to_frame("F1"),
    )
