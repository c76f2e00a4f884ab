"""The result tables of the Patterns page."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from toponymy.maps.export import export_csv
from toponymy.patterns.matches import Matches
from toponymy.patterns.source import NameSource
from toponymy.patterns.typical import SIGNIFICANCE_LEVEL, typical
from toponymy.types import BoolArray
from toponymy.ui.downloads import render_download_button
from toponymy.ui.formatting import escape_markdown, format_count
from toponymy.ui.widgets import render_table

MAX_PROVINCE_ROWS = 8
MAX_AFFIX_ROWS = 7  # in each of the suffix and prefix tables
MAX_MAPPED_AFFIXES = 4
MAX_EXPORTED_AFFIXES = 200


def render_match_counts(matches: Matches, group_index: int | None) -> None:
    """Display the total count of each pattern group, and the provinces with the highest counts.

    Units replace provinces in a region that has fewer than two.

    Parameters
    ----------
    matches
        The query's result.
    group_index
        The index in `matches.labels` of the only group in the second table, or None for all.
    """
    summary, metadata = matches.summary(), matches.source.region.about
    render_table(
        {
            "Pattern": summary["pattern"],
            "Names": summary["names"].map("{:,}".format),
            f"Share of {matches.source.totals.sum():,}": summary["share"].map(_format_fraction),
        }
    )
    area_noun, counts = metadata.province, matches.summed("province")
    if len(counts) < 2:
        area_noun, counts = metadata.unit, matches.summed("name")
    labels = matches.labels if group_index is None else [matches.labels[group_index]]
    # Normalized per group, so that the top provinces of a rare pattern are listed too.
    weights = (counts[labels] / counts[labels].sum()).max(axis=1)
    top_counts = counts.loc[weights[weights > 0].nlargest(MAX_PROVINCE_ROWS).index]
    if top_counts.empty:
        return
    # The joiner prevents a line break between a hyphen and its suffix.
    columns = {
        label.replace("-", "-\N{WORD JOINER}"): top_counts[label].map("{:,}".format)
        for label in labels
    }
    columns["All names"] = top_counts["all_names"].map("{:,}".format)
    if len(labels) == 1:
        columns["Share"] = (top_counts[labels[0]] / top_counts["all_names"]).map(_format_fraction)
    render_table({area_noun.capitalize(): top_counts.index, **columns})
    if area_noun == metadata.province and metadata.unit == "cell":
        st.caption(
            escape_markdown(f"Each {metadata.unit} counts whole, in one {metadata.province}.")
        )


def render_typical_affixes(
    source: NameSource, area_mask: BoolArray, *, on_query: Callable[[str], None]
) -> None:
    """Display the suffixes and prefixes that are significantly over-represented in an area.

    Parameters
    ----------
    source
        The names to count.
    area_mask
        For each unit, whether it is in the area.
    on_query
        Receives a query of the strongest affixes when the user chooses to map them.
    """
    with st.spinner("Testing every beginning and ending…"):
        affixes = typical(source, area_mask, limit=MAX_EXPORTED_AFFIXES)
    count_text = format_count(int(source.totals[area_mask].sum()), "name")
    if affixes.empty:
        st.info(f"Among the {count_text} here, no beginning or ending stands out beyond chance.")
        return
    for position, header in [("end", "Ending"), ("start", "Beginning")]:
        rows = affixes[affixes["position"] == position].head(MAX_AFFIX_ROWS)
        if rows.empty:
            continue
        render_table(
            {
                header: rows["pattern"],
                "Inside": _format_counts_with_fractions(rows["inside"], rows["names_inside"]),
                "Outside": _format_counts_with_fractions(rows["outside"], rows["names_outside"]),
                "Corrected p": rows["p_corrected"].map(_format_p_value),
            }
        )
    with st.container(horizontal=True, gap="xsmall"):
        query = ", ".join(affixes["pattern"].head(MAX_MAPPED_AFFIXES))
        st.button(
            "Map the strongest", icon=":material/scatter_plot:", on_click=on_query, args=[query]
        )
        render_download_button("Whole list", lambda: export_csv(affixes), "typical.csv")
    st.caption(
        f"{count_text} inside, against {affixes['names_outside'][0]:,} outside. Fisher’s exact "
        f"test at {SIGNIFICANCE_LEVEL:.0%}, corrected by Holm’s method for "
        f"{affixes['tests'][0]:,} beginnings and endings."
    )


def _format_fraction(fraction: float) -> str:
    """Format a fraction as a percentage, with two decimals below 1% and one above."""
    if fraction == 0:
        return "0%"
    if fraction < 1e-4:
        return "under 0.01%"
    return f"{fraction:.1%}" if fraction >= 0.01 else f"{fraction:.2%}"


def _format_counts_with_fractions(counts: pd.Series, totals: pd.Series) -> list[str]:
    return [
        f"{count:,} ({_format_fraction(count / total)})"
        for count, total in zip(counts, totals, strict=True)
    ]


def _format_p_value(p_value: float) -> str:
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"
