"""The report on a shipped atlas, compared with its baselines and the other regions."""

from collections.abc import Iterator, Mapping

import pandas as pd

from toponymy.errors import ToponymyError
from toponymy.names.registry import WORLD_ATLAS_ID, get_country_views
from toponymy.paths import CHECKPOINTS_DIRECTORY, shipped_atlases
from toponymy.runtime import model_card
from toponymy.runtime.model_card import Metrics
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.models import charts
from toponymy.ui.models.charts import BASELINE_COLOR, MODEL_COLOR, PAPER_COLOR
from toponymy.ui.models.report import (
    MetricTarget,
    ModelReport,
    ReportFigure,
    ValueFormatter,
    format_count_metric,
    format_km_metric,
    format_percent_metric,
    format_score_metric,
)
from toponymy.ui.state import atlas_cache

# These labels are also keys in measured.json.
ATLAS_LABEL = "The atlas"
NGRAM_BASELINE_LABEL = "The n-gram expert"
_BITS_METRIC = "bits_gained"
_MEDIAN_ERROR_METRIC = "median_error_km"
_ALL_COUNTRIES_METRIC = "right_country_of_all"
_COVERAGE_METRIC = "inside_80_smallest_area"
_CALIBRATION_CAVEAT = (
    "**These names also tuned its calibration**, which flatters the scores a little."
)
# The display label and the formatter of each metric.
_METRIC_FORMATS: dict[str, tuple[str, ValueFormatter]] = {
    "names": ("Names scored", format_count_metric),
    _BITS_METRIC: ("Bits gained", format_score_metric),
    "margin": ("Bits above the n-gram expert", format_score_metric),
    _MEDIAN_ERROR_METRIC: ("Median error", format_km_metric),
    _COVERAGE_METRIC: ("Inside the 80% region", format_percent_metric),
    "right_country": ("Right country", format_percent_metric),
    _ALL_COUNTRIES_METRIC: ("Right country, among all", format_percent_metric),
}


def build_atlas_report(region_id: str) -> ModelReport:
    """Build the report on one shipped atlas.

    Parameters
    ----------
    region_id
        An untrusted id from the URL. A country view gets the report of the world atlas.

    Returns
    -------
    ModelReport
        The report, without the figures whose metrics were not recorded.

    Raises
    ------
    ToponymyError
        If `region_id` is neither a shipped atlas nor a country view, or a card cannot be read.
    """
    shipped_ids, view_caveats = shipped_atlases(), []
    if view := get_country_views().get(region_id):
        region_id = WORLD_ATLAS_ID
        view_caveats.append(
            f"**These scores are the whole world’s.** {escape_markdown(view.title)} is a view of "
            "the world atlas, and is not measured on its own."
        )
    elif region_id == atlas_cache.USER_ATLAS_ID:
        raise ToponymyError(
            "Only the shipped atlases are measured here; choose one above. An atlas of your own "
            "has its scores on the Your data page."
        )
    elif region_id not in shipped_ids:
        raise ToponymyError(atlas_cache.describe_unknown_region(region_id))
    cards = {
        atlas_id: model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / atlas_id)
        for atlas_id in shipped_ids
    }
    card, reference = cards[region_id], model_card.read_reference_metrics("atlas")
    scores = _extract_metrics(card)
    headline_metrics = {}
    for metric in (_BITS_METRIC, _MEDIAN_ERROR_METRIC, _ALL_COUNTRIES_METRIC):
        if metric in scores:
            label, format_value = _METRIC_FORMATS[metric]
            headline_metrics[label] = format_value(scores[metric])
    cards_by_title = {
        title: cards[atlas_id]
        for atlas_id, title in atlas_cache.get_atlas_titles().items()
        if atlas_id in cards
    }
    return ModelReport(
        "An atlas gives the probability that a name belongs to each part of its region, and is "
        "scored here on real places whose names it never saw.",
        reference["paper"],
        headline_metrics,
        [
            *view_caveats,
            "**Bits depend on the map’s units.** Compare models within a region, not one region "
            "with another.",
            "**The post gives no scores.** Its network, a GRU, was rebuilt here and is scored on "
            "a sample of the Swiss names.",
            *reference["caveats"].get(region_id, []),
            *([] if "dev" in card["scores"] | card["measured"] else [_CALIBRATION_CAVEAT]),
        ],
        [*_build_figures(card), _build_all_regions_figure(cards_by_title)],
        card,
        list(_build_targets(region_id, scores, reference)),
    )


def _build_targets(
    region_id: str, scores: Mapping[str, float], reference: Metrics
) -> Iterator[MetricTarget]:
    """Yield the targets of the measured metrics. A region's own overrides the general one."""
    bounds_by_metric = {
        target["measure"]: target
        for target in reference["targets"]
        if target.get("on", region_id) == region_id
    }
    for metric, bounds in bounds_by_metric.items():
        if metric in scores:
            label, format_value = _METRIC_FORMATS[metric]
            yield MetricTarget(label, scores[metric], bounds, format_value)


def _extract_metrics(card: Metrics) -> dict[str, float]:
    """Return the atlas's metrics, with the baseline's bits and the margin over it if measured."""
    scores = card["scores"].get("dev") or card["scores"].get("held_out", {})
    if dev := card["measured"].get("dev"):
        scores = dev["scores"][ATLAS_LABEL]
        if baseline := dev["scores"].get(NGRAM_BASELINE_LABEL):
            margin = round(scores[_BITS_METRIC] - baseline[_BITS_METRIC], 3)
            scores = scores | {"baseline_bits": baseline[_BITS_METRIC], "margin": margin}
    scores = _rename_country_metric(scores)
    for section_name in ("countries", "all_countries"):
        if section := card["measured"].get(section_name):
            scores |= section["scores"][ATLAS_LABEL]
    return scores


def _rename_country_metric(scores: Mapping[str, float]) -> dict[str, float]:
    """Rename `right_country`, which outside the "countries" section is among all countries."""
    return {
        _ALL_COUNTRIES_METRIC if metric == "right_country" else metric: value
        for metric, value in scores.items()
    }


def _build_figures(card: Metrics) -> Iterator[ReportFigure]:
    """Yield the figures for each section of metrics that was recorded for the atlas."""
    if all_countries := card["measured"].get("all_countries"):
        yield _build_comparison_figure(
            "The right country, among all",
            "Villages from around the world that no model was trained on; each model chooses "
            "among every country.",
            all_countries["scores"],
            _ALL_COUNTRIES_METRIC,
        )
    if countries := card["measured"].get("countries"):
        yield _build_comparison_figure(
            "The right country",
            "Villages that GeoNames’ list of towns lacks, equally many from each of 23 countries; "
            "each model chooses among those 23 unless it says otherwise.",
            countries["scores"],
            "right_country",
        )
    if dev := card["measured"].get("dev"):
        scores = {model: _rename_country_metric(row) for model, row in dev["scores"].items()}
        baseline_text = "; the n-gram expert counts runs of letters by fixed rules"
        yield _build_comparison_figure(
            "Beside the baselines",
            "Each bit doubles the probability given to the true place, starting from the prior, "
            f"which ignores the name{baseline_text if NGRAM_BASELINE_LABEL in scores else ''}.",
            scores,
            _BITS_METRIC,
        )
        yield _build_comparison_figure(
            "How far off",
            "Half of the names are placed closer than this to where they really are, so a "
            "shorter bar is better.",
            scores,
            _MEDIAN_ERROR_METRIC,
        )
        yield charts.build_calibration_figure(
            "A region drawn to hold some share of the probability should hold that share of the "
            "true places, so a line under the dashes is too sure of itself.",
            {
                model: curve
                for model, curve in dev["calibration"].items()
                if model in (ATLAS_LABEL, NGRAM_BASELINE_LABEL)
            },
            predicted_title="Probability in the region",
            observed_title="True places in the region",
        )
    if gru_comparison := card["measured"].get("post"):
        yield _build_gru_comparison_figure(gru_comparison["scores"])


def _build_comparison_figure(
    title: str, caption: str, metrics_by_model: Metrics, metric: str
) -> ReportFigure:
    """Build a bar chart of one `metric` for the atlas and its baselines."""
    table = pd.DataFrame(metrics_by_model).T
    axis_title, format_value = _METRIC_FORMATS[metric]
    colors = [
        MODEL_COLOR if model.startswith(ATLAS_LABEL) else BASELINE_COLOR
        for model in metrics_by_model
    ]
    chart = charts.build_bar_chart(table[metric], colors, axis_title, format_value=format_value)
    return ReportFigure(title, caption, chart, _format_metric_table(table))


def _build_gru_comparison_figure(metrics_by_model: Metrics) -> ReportFigure:
    """Build a bar chart of the bits gained by the atlas and by the blog post's GRU."""
    table = pd.DataFrame(metrics_by_model).T.filter(regex=f"{ATLAS_LABEL}|GRU", axis=0)
    name_count = format_count_metric(metrics_by_model[ATLAS_LABEL]["names"])
    axis_title, format_value = _METRIC_FORMATS[_BITS_METRIC]
    return ReportFigure(
        "Beside the post",
        f"Bits gained on {name_count} of the names, by the post’s network as "
        "it was published, and then with its prior and its confidence tuned as the atlas’s are.",
        charts.build_bar_chart(
            table[_BITS_METRIC],
            [MODEL_COLOR, *[PAPER_COLOR] * (len(table) - 1)],
            axis_title,
            format_value=format_value,
        ),
        _format_metric_table(table),
    )


def _build_all_regions_figure(cards: Mapping[str, Metrics]) -> ReportFigure:
    """Build a chart of each atlas's bits and its baseline's, from the cards by region title."""
    table = pd.DataFrame({title: _extract_metrics(card) for title, card in cards.items()}).T
    table = table.drop(columns=["right_country", _ALL_COUNTRIES_METRIC], errors="ignore")
    bits = table.reindex(columns=[_BITS_METRIC, "baseline_bits"]).set_axis(
        [ATLAS_LABEL, NGRAM_BASELINE_LABEL], axis=1
    )
    return ReportFigure(
        "Every region",
        "Each atlas beside the n-gram expert on the same map: the gap between the two matters, "
        "and the order of the regions does not. The world’s map is too large for that expert.",
        charts.build_grouped_bar_chart(bits, [MODEL_COLOR, BASELINE_COLOR], "Bits gained"),
        _format_metric_table(table).assign(
            **{"The expert’s bits": bits[NGRAM_BASELINE_LABEL].map(format_score_metric)}
        ),
    )


def _format_metric_table(table: pd.DataFrame) -> pd.DataFrame:
    """Format the columns that are in `_METRIC_FORMATS`, and rename them to their labels."""
    return pd.DataFrame(
        {
            label: table[metric].map(format_value)
            for metric, (label, format_value) in _METRIC_FORMATS.items()
            if metric in table
        }
    )
