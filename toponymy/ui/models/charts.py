"""Altair charts for the model reports, in colors that suit both the light and the dark theme."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from toponymy.ui.formatting import NEGATIVE_EVIDENCE_COLOR, POSITIVE_EVIDENCE_COLOR
from toponymy.ui.models.report import (
    ReportFigure,
    ValueFormatter,
    format_count_metric,
    format_percent_metric,
    format_score_metric,
)

MODEL_COLOR = POSITIVE_EVIDENCE_COLOR
PAPER_COLOR = NEGATIVE_EVIDENCE_COLOR
BASELINE_COLOR = "#9a968d"
_TEXT_COLOR = "currentColor"  # inherited from the theme
_LEGEND = alt.Legend(
    orient="top",
    title=None,
    labelLimit=0,
    direction="vertical",
    symbolType="circle",
    symbolSize=100,
    symbolStrokeWidth=0,
)


def build_bar_chart(
    values: pd.Series,
    colors: Sequence[str],
    axis_title: str,
    *,
    format_value: ValueFormatter = format_score_metric,
    confidence_interval: Sequence[float] = (),
) -> alt.LayerChart:
    """Build a horizontal bar chart with one bar per method.

    Parameters
    ----------
    values
        The metric by method name, in display order.
    colors
        The CSS color of each bar.
    axis_title
        The metric's name.
    format_value
        Formats the label at the end of each bar.
    confidence_interval
        The lower and upper bound of the first value, or empty for no error bar.

    Returns
    -------
    alt.LayerChart
        The bars, the error bar and the value labels.
    """
    data = pd.DataFrame({"name": values.index, "value": values.to_numpy(), "color": colors})
    data["text"] = data["value"].map(format_value)
    data["end"] = data["value"].clip(lower=0)
    if confidence_interval:
        data.loc[0, ["start", "end"]] = confidence_interval
    # Names go above their bars, which leaves a phone's whole width for both.
    label_axis = alt.Axis(
        labelAlign="left", labelPadding=0, labelOffset=-17, labelLimit=0, labelColor=_TEXT_COLOR,
        labelFontSize=13, labelOverlap=False, ticks=False, domain=False, maxExtent=0,
    )  # fmt: skip
    base = alt.Chart(data).encode(
        alt.Y("name:N", sort=[*data["name"]], title=None, axis=label_axis),
        tooltip=[alt.Tooltip("name", title="Method"), alt.Tooltip("text", title=axis_title)],
    )
    bar = base.mark_bar(size=15, cornerRadiusEnd=3).encode(
        _encode_bar_length(axis_title, data["end"].max()), alt.Color("color:N", scale=None)
    )
    layers = [bar]
    if confidence_interval:
        layers.append(base.mark_rule(color=_TEXT_COLOR, size=1.5).encode(x="start:Q", x2="end:Q"))
    layers.append(_build_value_labels(base).encode(x="end:Q"))
    return alt.LayerChart(layer=layers, height=48 * len(data) + 60, padding={"top": 8, "left": 6})


def build_grouped_bar_chart(
    values: pd.DataFrame,
    colors: Sequence[str],
    axis_title: str,
    *,
    format_value: ValueFormatter = format_score_metric,
) -> alt.LayerChart:
    """Build a horizontal bar chart with a group of bars per row.

    Parameters
    ----------
    values
        One row per group and one column per series. NaN has no bar.
    colors
        The CSS color of each column.
    axis_title
        The metric's name.
    format_value
        Formats the label at the end of each bar.

    Returns
    -------
    alt.LayerChart
        The bars and the value labels.
    """
    data = values.rename_axis("name").reset_index().melt("name", var_name="series").dropna()
    data["text"] = data["value"].map(format_value)
    base = alt.Chart(data).encode(
        alt.Y("name:N", sort=[*values.index], title=None)
        .scale(paddingInner=0.25)
        .axis(labelLimit=170, labelOverlap=False, labelColor=_TEXT_COLOR),
        alt.YOffset("series:N", sort=[*values.columns]),
        _encode_bar_length(axis_title, data["value"].max()),
        tooltip=[alt.Tooltip("series", title="Method"), alt.Tooltip("text", title=axis_title)],
    )
    bar = base.mark_bar(cornerRadiusEnd=2).encode(
        _encode_series_color(dict(zip(values, colors, strict=True)))
    )
    height = 18 * values.size + 20 * len(values.columns) + 70
    return alt.LayerChart(layer=[bar, _build_value_labels(base, font_size=11)], height=height)


def build_confusion_figure(
    caption: str, counts: Mapping[str, Mapping[str, int]], *, predicted_title: str
) -> ReportFigure:
    """Build a confusion matrix whose cells are shaded by their fraction of the row.

    Parameters
    ----------
    caption
        How to read the matrix.
    counts
        Counts by true label, then by predicted label.
    predicted_title
        The title of the axis of predicted labels.

    Returns
    -------
    ReportFigure
        The heat map and its table.
    """
    table = pd.DataFrame(counts).T.rename(index=str.capitalize, columns=str.capitalize)
    cells = table.stack().rename_axis(["label", "predicted"]).reset_index(name="count")
    row_totals = cells.groupby("label")["count"].transform("sum")
    cells["fraction"] = cells["count"] / row_totals.clip(lower=1)
    axis_options: dict[str, Any] = {
        "labelColor": _TEXT_COLOR,
        "labelOverlap": False,
        "labelLimit": 0,
    }
    label_angle = -40 if len(table.columns) > 3 else 0
    base = alt.Chart(cells).encode(
        alt.X("predicted:N", sort=[*table.columns], title=predicted_title).axis(
            labelAngle=label_angle, **axis_options
        ),
        alt.Y("label:N", sort=[*table.index], title="The label").axis(**axis_options),
        tooltip=[
            alt.Tooltip("label", title="The label"),
            alt.Tooltip("predicted", title=predicted_title),
            alt.Tooltip("count", title="Count"),
            alt.Tooltip("fraction", title="Share of the row", format=".0%"),
        ],
    )
    opacity_scale = alt.Scale(type="sqrt", domain=[0, 1], range=[0.03, 0.7])
    tiles = base.mark_rect(color=MODEL_COLOR, cornerRadius=3).encode(
        alt.Opacity("fraction:Q", scale=opacity_scale, legend=None)
    )
    count_labels = base.mark_text(color=_TEXT_COLOR, fontSize=13).encode(text="count:Q")
    chart = alt.LayerChart(layer=[tiles, count_labels], height=130 + 40 * len(table))
    chart = chart.configure_scale(bandPaddingInner=0.06)
    return ReportFigure(
        "Confusion matrix", caption, chart, table.map(format_count_metric).rename_axis("The label")
    )


def build_calibration_figure(
    caption: str,
    curves: Mapping[str, Sequence[Mapping[str, float]]],
    *,
    predicted_title: str,
    observed_title: str,
) -> ReportFigure:
    """Build a reliability diagram: observed frequency against predicted probability.

    Parameters
    ----------
    caption
        How to read the diagram.
    curves
        The points of the model and of at most one more series, by name. Each point has the
        predicted probability under "said", the observed frequency under "true", and optionally
        other numbers for the table.
    predicted_title
        The title of the x axis.
    observed_title
        The title of the y axis.

    Returns
    -------
    ReportFigure
        The diagram and its table.
    """
    data = pd.DataFrame([{"series": name, **row} for name, rows in curves.items() for row in rows])
    axis_options: dict[str, Any] = {
        "scale": alt.Scale(domain=[0, 1]),
        "axis": alt.Axis(format="%", tickCount=5, grid=True),
    }
    base = alt.Chart(data).encode(
        alt.X("said:Q", title=predicted_title, **axis_options),
        alt.Y("true:Q", title=observed_title, **axis_options),
    )
    ideal = base.properties(data=pd.DataFrame({"said": [0, 1], "true": [0, 1]}))
    lines = base.mark_line(point=alt.OverlayMarkDef(size=60)).encode(
        _encode_series_color(dict(zip(curves, (MODEL_COLOR, BASELINE_COLOR), strict=False))),
        tooltip=[
            alt.Tooltip("said", title=predicted_title, format=".1%"),
            alt.Tooltip("true", title=observed_title, format=".1%"),
        ],
    )
    diagonal = ideal.mark_line(color=_TEXT_COLOR, strokeDash=[4, 4], size=1, opacity=0.5)
    rows = data.set_index("series").rename_axis(None)
    table = (
        rows.drop(columns=["said", "true"]).rename(columns=str.capitalize).map(format_count_metric)
    )
    table = table.rename(columns={"Level": "Region asked for, %"})
    table[[predicted_title, observed_title]] = (
        rows[["said", "true"]].map(format_percent_metric).to_numpy()
    )
    return ReportFigure(
        "Calibration", caption, alt.LayerChart(layer=[diagonal, lines], height=400), table
    )


def _encode_bar_length(axis_title: str, max_value: float) -> alt.X:
    # The margin holds the value label at the end of the longest bar.
    scale = alt.Scale(domainMax=1.25 * max_value or 1, nice=False)
    return alt.X("value:Q", title=axis_title, scale=scale, axis=alt.Axis(labels=False, grid=False))


def _build_value_labels(base_chart: alt.Chart, font_size: int = 13) -> alt.Chart:
    return base_chart.mark_text(
        align="left", baseline="middle", dx=5, dy=1, color=_TEXT_COLOR, fontSize=font_size
    ).encode(text="text:N")


def _encode_series_color(colors: Mapping[str, str]) -> alt.Color:
    scale = alt.Scale(domain=[*colors], range=[*colors.values()])
    return alt.Color("series:N", scale=scale, legend=_LEGEND)
