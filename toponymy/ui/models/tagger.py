"""The report on the tagger, for one evaluation set."""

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

EVALUATION_SET_LABELS = {
    "roles-dev": "Wikipedia",
    "roles-dev-other": "News and posts",
    "redocred-dev": "Human-labelled",
}
_CAVEATS = {
    "roles-dev": "**These labels are a language model’s**, so the scores measure agreement with "
    "it. People tagged the paper’s.",
    "roles-dev-other": "**These labels are a language model’s**, and some settings were chosen on "
    "these texts, which flatters the scores.",
    "redocred-dev": "**People labelled these Re-DocRED articles for another task.** Children are "
    "few, and Other stands for adjacent, crossing and incidental.",
}
_AGGREGATE_LABELS = {"all": "All roles", "spans": "Names, whatever the role"}


def build_tagger_report(evaluation_set: str) -> ModelReport:
    """Build the report on the shipped tagger.

    Parameters
    ----------
    evaluation_set
        A key of `EVALUATION_SET_LABELS`.

    Returns
    -------
    ModelReport
        The report, without the figures whose metrics were not recorded.

    Raises
    ------
    CheckpointError
        If the card or its recorded metrics cannot be read.
    """
    card = model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / "tagger")
    reference = model_card.read_reference_metrics("tagger")
    scores = card["scores"][evaluation_set]
    set_metrics = card["measured"].get("dev", {}).get("sets", {}).get(evaluation_set, {})
    return ModelReport(
        "The tagger finds the place names in a text, and gives each a role: the target that the "
        "text is about, its parent, its child and so on.",
        reference["paper"],
        {
            "F1, names and roles": format_score_metric(scores["all"]),
            "F1, names alone": format_score_metric(scores["spans"]),
        },
        [
            f"**The paper scores other texts**: {reference['sentences']} sentences of its own, "
            "token by token. Here a whole name must be right. A longer bar does not show a better "
            "model than the paper’s.",
            _CAVEATS[evaluation_set],
        ],
        [
            _build_role_f1_figure(scores, set_metrics, reference["figures"]),
            *(_build_error_figures(set_metrics) if set_metrics else []),
        ],
        card,
        [
            MetricTarget(
                f"{target['measure'].capitalize()} F1, {EVALUATION_SET_LABELS[target['on']]}",
                card["scores"][target["on"]][target["measure"]],
                target,
            )
            for target in reference["targets"]
        ],
    )


def _build_role_f1_figure(
    f1_scores: Metrics, set_metrics: Metrics, paper_metrics: Metrics
) -> ReportFigure:
    """Build a chart of each role's F1 for the tagger, the positional baseline and the paper."""
    columns = {"The tagger": f1_scores, "Guessing by position": set_metrics.get("by_position", {})}
    columns |= {f"{name} ({row['table']})": row["f1"] for name, row in paper_metrics.items()}
    table = pd.DataFrame(columns, dtype=float).loc[[*f1_scores]]
    chart_values = table.drop(index=[*_AGGREGATE_LABELS]).iloc[:, :3].rename(index=str.capitalize)
    return ReportFigure(
        "Beside the paper and a baseline",
        "F1 is 1 when every name of a role is found and none wrongly; the baseline calls the "
        "first name the target and all the others parents.",
        charts.build_grouped_bar_chart(
            chart_values,
            [MODEL_COLOR, BASELINE_COLOR, PAPER_COLOR],
            "F1",
            format_value=format_score_metric,
        ),
        table.rename(index=lambda role: _AGGREGATE_LABELS.get(role, role.capitalize())).map(
            format_score_metric
        ),
    )


def _build_error_figures(set_metrics: Metrics) -> list[ReportFigure]:
    """Build the confusion matrix and the reliability diagram of one evaluation set."""
    bins = pd.DataFrame(set_metrics["calibration"])
    mean_confidence, accuracy = (bins["names"] @ bins[["said", "true"]]) / bins["names"].sum()
    return [
        charts.build_confusion_figure(
            f"The names in {set_metrics['passages']} texts, by their label and the tagger’s "
            "answer: the diagonal is right, and None means no name with just that start and end.",
            set_metrics["confusion"],
            predicted_title="The tagger’s answer",
        ),
        charts.build_calibration_figure(
            "A point under the dashes is too sure of itself: on names that it finds exactly, its "
            f"mean confidence is {format_percent_metric(mean_confidence)}, and "
            f"{format_percent_metric(accuracy)} of the roles are right.",
            {"The tagger": set_metrics["calibration"]},
            predicted_title="Confidence in the role",
            observed_title="Roles that are right",
        ),
    ]
