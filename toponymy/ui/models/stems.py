"""The report on the stem model."""

import pandas as pd

from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime import model_card
from toponymy.ui.models import charts
from toponymy.ui.models.charts import BASELINE_COLOR, MODEL_COLOR, PAPER_COLOR
from toponymy.ui.models.report import ModelReport, ReportFigure, format_score_metric


def build_stem_report() -> ModelReport:
    """Build the report on the shipped stem model, from its card and the published metrics."""
    card = model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / "stems")
    reference = model_card.read_reference_metrics("stems")
    scores, dev = card["scores"], card["measured"].get("dev", {})
    baselines = dev.get("baselines", {})
    published = {f"{name} ({row['table']})": row for name, row in reference["figures"].items()}
    rows = {"The stem model": scores["all"], **baselines, **published}
    table = pd.DataFrame(rows).T[[*scores["all"]]].astype(float)
    colors = [MODEL_COLOR, *[BASELINE_COLOR] * len(baselines), *[PAPER_COLOR] * len(published)]
    figures = [
        ReportFigure(
            "Beside the paper and baselines",
            "F1 is 1 when every stem is found word for word and none wrongly; the paper’s bar is "
            "from other names.",
            charts.build_bar_chart(table["F1"], colors, "F1", format_value=format_score_metric),
            table.map(format_score_metric).rename(columns=str.capitalize),
        )
    ]
    if dev:
        caption = (
            f"The {card['scored']} names, by whether they have a stem and what the model points "
            "at: it is right to give the stem in the top row, and no stem in the bottom one."
        )
        figures.append(
            charts.build_confusion_figure(
                caption, dev["confusion"], predicted_title="The model’s answer"
            )
        )
    return ModelReport(
        "The stem model points at the words that a name borrows from a place, such as “Shaw” in "
        "“Shaw Creek Dam”. Derivations asks it about the names that rules leave in doubt.",
        reference["paper"],
        {
            "F1": format_score_metric(scores["all"]["F1"]),
            "F1, names in doubt": format_score_metric(scores["in doubt"]["F1"]),
        },
        [
            f"**The paper’s names are not public.** These are {card['scored']} US places, airports "
            "and heliports, with model-labelled stems.",
            "**This BERT is far smaller**, and rules labelled the names that it learned from. The "
            "rules were written with the scored names in view, which may flatter both.",
        ],
        figures,
        card,
    )
