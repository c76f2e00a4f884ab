"""The content and the layout of a model report."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import altair as alt
import pandas as pd
import streamlit as st

from toponymy.ui.formatting import escape_markdown
from toponymy.ui.widgets import render_copyable_text, render_table

ValueFormatter = Callable[[float], str]
_EXPANDER_STYLE = '<style>[data-testid="stExpanderDetails"] { overflow-x: auto; }</style>'


def _format_or_blank(template: str, value: float) -> str:
    return "" if math.isnan(value) else template.format(value)


# Each formats NaN as "". Scores have the three decimals that cards store, to avoid double rounding.
format_count_metric = partial(_format_or_blank, "{:,.0f}")
format_km_metric = partial(_format_or_blank, "{:,.1f} km")
format_percent_metric = partial(_format_or_blank, "{:.1%}")
format_score_metric = partial(_format_or_blank, "{:.3f}")


class ReportFigure(NamedTuple):
    """One chart of a report.

    Attributes
    ----------
    title
        The header above the chart.
    caption
        How to read the chart. It is also the chart's accessible description.
    chart
        The Altair chart.
    table
        The chart's data, formatted as strings.
    """

    title: str
    caption: str
    chart: alt.LayerChart
    table: pd.DataFrame


class MetricTarget(NamedTuple):
    """A measured metric and its target range.

    Attributes
    ----------
    label
        The metric's display name.
    value
        The measured value.
    bounds
        The inclusive lower bound under "least", the upper bound under "most", or both.
    format_value
        Formats the value and the bounds.
    """

    label: str
    value: float
    bounds: Mapping[str, float]
    format_value: ValueFormatter = format_score_metric

    @property
    def is_met(self) -> bool:
        """Whether `value` is within `bounds`."""
        lower, upper = self.bounds.get("least", -math.inf), self.bounds.get("most", math.inf)
        return lower <= self.value <= upper

    @property
    def bounds_text(self) -> str:
        """The bounds as text, such as "at least 0.800" or "0.770 to 0.830"."""
        if "most" not in self.bounds:
            return f"at least {self.format_value(self.bounds['least'])}"
        upper_text = self.format_value(self.bounds["most"])
        if "least" not in self.bounds:
            return f"at most {upper_text}"
        return f"{self.format_value(self.bounds['least'])} to {upper_text}"


@dataclass(frozen=True)
class ModelReport:
    """All that the Models page displays about one model.

    Attributes
    ----------
    summary
        What the model does, in Markdown.
    citation
        The publication that the model follows, in plain text.
    headline_metrics
        Formatted values by label.
    caveats
        Markdown sentences on why the metrics are not directly comparable with the published
        ones.
    figures
        The charts, in display order.
    card
        The result of `model_card.read_card_with_metrics`.
    targets
        The metrics that have a target range.
    """

    summary: str
    citation: str
    headline_metrics: Mapping[str, str]
    caveats: Sequence[str]
    figures: Sequence[ReportFigure]
    card: Mapping[str, Any]
    targets: Sequence[MetricTarget] = ()


def render_model_report(report: ModelReport) -> None:
    """Render the summary and caveats, the charts and targets in two columns, and the provenance.

    Parameters
    ----------
    report
        The report of one model.
    """
    st.html(_EXPANDER_STYLE)
    summary_column, caveats_column = st.columns(2, gap="medium")
    summary_column.markdown(f"{report.summary} It follows {escape_markdown(report.citation)}.")
    headline_metrics = dict(report.headline_metrics)
    if targets := report.targets:
        headline_metrics["Targets met"] = (
            f"{sum(target.is_met for target in targets)} of {len(targets)}"
        )
    with summary_column.container(horizontal=True, gap="medium"):
        for label, value in headline_metrics.items():
            st.metric(label, value, width="content")
    with caveats_column.container(border=True):
        st.markdown("**Not like for like**\n" + "".join(f"\n- {line}" for line in report.caveats))

    panels = [partial(_render_figure, figure) for figure in report.figures]
    if targets:
        panels.append(partial(_render_targets, targets))
    for start in range(0, len(panels), 2):
        for column, render_panel in zip(st.columns(2, gap="medium"), panels[start:], strict=False):
            with column:
                render_panel()
    _render_provenance(report.card)


def _render_figure(figure: ReportFigure) -> None:
    st.header(figure.title, anchor=False)
    st.caption(figure.caption)
    st.altair_chart(figure.chart.properties(description=figure.caption))
    with st.expander("The numbers"):
        render_table({figure.table.index.name or "": figure.table.index, **figure.table})


def _render_targets(targets: Sequence[MetricTarget]) -> None:
    st.header("Targets", anchor=False)
    st.caption("The accuracy that this project set out to reach, and what it measured.")
    render_table(
        {
            "Measure": [target.label for target in targets],
            "Target": [target.bounds_text for target in targets],
            "Measured": [target.format_value(target.value) for target in targets],
            "Result": [
                "✓\N{NO-BREAK SPACE}Met" if target.is_met else "✗\N{NO-BREAK SPACE}Missed"
                for target in targets
            ],
        }
    )


def _render_provenance(card: Mapping[str, Any]) -> None:
    """Display the data's attribution, and the commands that trained and measured the model."""
    st.caption(f"Data: {escape_markdown(card['credit'])}")
    with st.expander("The commands behind these figures"):
        commands = [section["command"] for section in (card, *card["measured"].values())]
        render_copyable_text("\n".join(commands), key="commands", language="sh")
