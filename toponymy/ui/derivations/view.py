"""Render the body of the Derivations page: a family, the evidence for a link, and downloads."""

from functools import partial

import altair as alt
import pandas as pd
import streamlit as st

from toponymy.derivation import classifier, exports, pipeline, us_dataset
from toponymy.derivation.graph import NO_INDEX, DerivationForest, LinkGraph
from toponymy.derivation.pair_features import FEATURE_GROUPS
from toponymy.geo.planar_transform import is_flat_map
from toponymy.maps.spec import format_probability
from toponymy.ui.derivations.graph_component import render_family_graph
from toponymy.ui.derivations.inputs import render_family_search, render_link_filters, select_family
from toponymy.ui.downloads import render_download_button, slugify_file_name
from toponymy.ui.formatting import (
    NEGATIVE_EVIDENCE_COLOR,
    POSITIVE_EVIDENCE_COLOR,
    escape_markdown,
    format_count,
)
from toponymy.ui.widgets import render_table

_LINK_COLUMN_CONFIG = {
    "derived_name": st.column_config.TextColumn("Feature"),
    "derived_category": st.column_config.TextColumn("Category"),
    "source_name": st.column_config.TextColumn("Named after"),
    "source_category": st.column_config.TextColumn("Its category"),
    "probability": st.column_config.NumberColumn("Probability", format="percent", step=0.01),
    "evidence": st.column_config.TextColumn("Evidence"),
}


@st.cache_resource(max_entries=1, show_spinner="Opening the features of the United States…")
def load_us_graph() -> LinkGraph:
    """Load the bundled US features and links once per process, for all sessions."""
    return LinkGraph(us_dataset.load_wkb_features(), us_dataset.load_links_with_contributions())


def render_family_explorer(graph: LinkGraph, *, is_shipped: bool) -> None:
    """Render the search, the selected family, the filters, the evidence and the downloads.

    Parameters
    ----------
    graph
        The features and their links.
    is_shipped
        Whether `graph` is the bundled US data, rather than an upload.
    """
    top_container = st.container()
    with top_container:
        search = render_family_search(graph, is_shipped=is_shipped)
    forest = render_link_filters(graph, search.source_category)
    with top_container:
        if (selection := select_family(forest, search)) is None:
            return
        member_rows = forest.get_tree_members(selection.anchor_row)
        selected_row = selection.get_selected_row(forest, member_rows)
        render_family_graph(
            graph,
            member_rows,
            selected_row,
            is_shipped=is_shipped,
            on_select=selection.select_feature,
        )
    with st.container(key="why"):
        _render_link_explanation(forest, selected_row)
    all_links = forest.get_links(state=search.state)
    _render_link_table(graph, all_links, is_expanded=not is_shipped)
    _render_link_downloads(forest, member_rows[0], all_links)
    _render_accuracy_note()


def _render_link_explanation(forest: DerivationForest, feature_row: int) -> None:
    """Render the evidence for a feature's link to its source, or a message if it has none."""
    graph = forest.graph
    derived = graph.features.iloc[feature_row]
    derived_label = f"**{escape_markdown(derived['name'])}**"
    evidence_column, chart_column = st.columns(2, gap="medium")
    evidence_column.subheader("Why?", anchor=False)
    if graph.source[feature_row] == NO_INDEX:
        link_count = forest.size[feature_row] - 1
        evidence_column.markdown(
            f"Nothing in the data seems to have given {derived_label} its name."
            + (" Choose another feature to see the reasons for its link." if link_count else "")
        )
        return

    source = graph.features.iloc[graph.source[feature_row]]
    link_frame = graph.links.iloc[[graph.link_row[feature_row]]]
    link = link_frame.iloc[0]
    source_label = f"**{escape_markdown(source['name'])}**"
    probability = format_probability(link["probability"])
    if derived_label == source_label:
        derived_label, source_label = (
            f"{derived_label} ({derived['category']})",
            f"{source_label} ({source['category']})",
        )
    with evidence_column:
        if forest.depth[feature_row]:
            st.markdown(
                f"{derived_label} is inferred to be named after {source_label}: "
                f"probability {probability}."
            )
        else:
            st.markdown(
                f"The likeliest source of {derived_label} is {source_label}, at {probability}, "
                "but the filters leave that link out."
            )
        evidence = {
            "Shared stem": link["stem"],
            "Categories": f"{source['category'].capitalize()} → {derived['category']}",
            "Topology": f"The source {pipeline.describe_relation(link['relation'])}",
            "Distance": pipeline.format_map_distance(link["distance"])
            if is_flat_map(graph.features)
            else pipeline.format_distance(link["distance_m"]),
            "Dates": _format_link_dates(source, derived),
        }
        render_table({"Evidence": evidence, "": evidence.values()})
    with chart_column:
        st.subheader("What weighs for and against", anchor=False)
        has_contributions = set(FEATURE_GROUPS) <= set(link_frame)
        contributions = (
            link_frame[list(FEATURE_GROUPS)]
            if has_contributions
            else classifier.compute_contributions(link_frame)
        )
        st.altair_chart(_build_contribution_chart(contributions.iloc[0]))


def _render_link_table(graph: LinkGraph, links: pd.DataFrame, *, is_expanded: bool) -> None:
    """Render an expander with a table of `links`, which is built only while it is open."""
    expander = st.expander(
        "The links of all families", is_expanded, key=f"all-links-{is_expanded}", on_change="rerun"
    )
    if expander.open:
        # The index orders the links by descending probability.
        table = exports.build_link_table(graph.features, links.sort_index())
        expander.dataframe(
            table[list(_LINK_COLUMN_CONFIG)], hide_index=True, column_config=_LINK_COLUMN_CONFIG
        )


def _render_link_downloads(
    forest: DerivationForest, root_row: int, all_links: pd.DataFrame
) -> None:
    features = forest.graph.features
    links_by_scope = {"This family": forest.get_links(root_row), "All families": all_links}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        scope = st.segmented_control(
            "Download",
            list(links_by_scope),
            default="This family",
            required=True,
            label_visibility="collapsed",
            key="download-scope",
            persist_state="session",
        )
        root_name = features["name"].iloc[root_row] if scope == "This family" else ""
        for label in ("CSV", "GeoJSON", "GraphML"):
            create_content = partial(
                exports.to_bytes, features, links_by_scope[scope], label.lower()
            )
            render_download_button(
                label,
                create_content,
                f"{slugify_file_name(f'derivations {root_name}')}.{label.lower()}",
            )
        st.caption(
            f"{format_count(len(links_by_scope[scope]), 'link')}, as filtered", width="content"
        )


def _render_accuracy_note() -> None:
    """Render the precision and recall recorded in the classifier's model card."""
    scores = classifier.load_classifier_card()["scores"]
    sentences = [
        "Links are **inferred** from names, categories, positions and dates, not looked up."
    ]
    if sample_scores := scores["read_links"]:  # empty for a newly trained model
        correct_count = round(sample_scores["precision"] * sample_scores["links"])
        sentences.append(
            f"Of {sample_scores['links']:,} random links with a probability of 0.5 or more, "
            f"{correct_count} were judged right (model-labelled)."
        )
    etymology_scores = scores["etymologies"]
    sentences.append(
        f"Against {etymology_scores['pairs']:,} pairs with human-written etymologies, "
        f"nearly all of counties, precision is {etymology_scores['precision']:.0%} "
        f"and recall {etymology_scores['recall']:.0%}."
    )
    st.caption(" ".join(sentences))


def _format_link_dates(source: pd.Series, derived: pd.Series) -> str:
    year_ranges = [_format_year_range(feature) for feature in (source, derived)]
    if not any(year_ranges):
        return "Not known for either"
    return f"Source {year_ranges[0] or 'undated'}; derived feature {year_ranges[1] or 'undated'}"


def _format_year_range(feature: pd.Series) -> str:
    years = {"from": feature.get("start"), "until": feature.get("end")}
    return " ".join(
        f"{preposition} {year:.0f}" for preposition, year in years.items() if pd.notna(year)
    )


def _build_contribution_chart(contributions: pd.Series) -> alt.Chart:
    """Build a bar chart of each input group's contribution to a link, in log-odds."""
    data = contributions.astype(float).round(2).rename_axis("Input").reset_index(name="Log-odds")
    return (
        alt.Chart(data, height=alt.Step(19), description="What each input adds to the link")
        .mark_bar(cornerRadiusEnd=2)
        .encode(
            alt.X("Log-odds:Q").title("XGBoost’s contribution, in log-odds").axis(tickCount=5),
            alt.Y("Input:N")
            .sort("-x")
            .title(None)
            .axis(labelLimit=230, labelOverlap=False, labelFlush=False),
            color=alt.when(alt.datum["Log-odds"] > 0)
            .then(alt.value(POSITIVE_EVIDENCE_COLOR))
            .otherwise(alt.value(NEGATIVE_EVIDENCE_COLOR)),
            tooltip=["Input", "Log-odds"],
        )
    )
