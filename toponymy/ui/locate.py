"""The name input and the result panels of the Locate page."""

from dataclasses import dataclass
from html import escape

import geopandas as gpd
import pandas as pd
import streamlit as st

from toponymy.maps.atlas_maps import get_area_unit_label
from toponymy.maps.spec import format_probability
from toponymy.names.alphabet import fold_text, normalize_whitespace
from toponymy.names.atlas import Atlas, Prior
from toponymy.names.location_summary import GroupRanking, LocationSummary
from toponymy.names.registry import WORLD_ATLAS_ID, get_atlas_id_for_country, get_country_views
from toponymy.ui.components.loader import build_style_tag
from toponymy.ui.formatting import NEGATIVE_EVIDENCE_COLOR, POSITIVE_EVIDENCE_COLOR, escape_markdown
from toponymy.ui.page import PAGES, build_link_params, restore_name_input, set_region_id
from toponymy.ui.place_picker import format_unit_labels, get_unit_columns
from toponymy.ui.state import atlas_cache
from toponymy.ui.state.session import get_session_state
from toponymy.ui.widgets import render_table

_NAME_KEY = "name"
_MAX_LINKED_COUNTRIES = 3
_MIN_LINKED_PROBABILITY = 0.02
_MAX_HIGHLIGHT_ALPHA = 200  # of 255


@dataclass
class LocateState:
    """A session's state of the Locate page.

    Attributes
    ----------
    example_name
        The default name of the region in the previous run.
    is_name_carried_over
        Whether the next run keeps the current name, even if it is the previous region's example.
    """

    example_name: str | None = None
    is_name_carried_over: bool = False


def render_name_input(example_name: str) -> str:
    """Render the name input. A region change keeps a typed name, but replaces an example.

    Parameters
    ----------
    example_name
        The default for the current region.

    Returns
    -------
    str
        The text of the input, unvalidated.
    """
    restore_name_input("Locate", default=example_name)
    state = get_session_state(LocateState)
    has_example_changed = state.example_name not in (None, example_name)
    if has_example_changed and not state.is_name_carried_over and _NAME_KEY not in st.query_params:
        st.session_state[_NAME_KEY] = example_name
    state.example_name = example_name
    state.is_name_carried_over = False
    return st.text_input("Place name", example_name, key=_NAME_KEY, bind="query-params", live=True)


def render_location_summary(
    atlas: Atlas, name: str, ranked_units: gpd.GeoDataFrame, summary: LocationSummary
) -> None:
    """Display the most probable countries and provinces, the 80% region's area, and warnings.

    Parameters
    ----------
    atlas
        The atlas that located the name.
    name
        The name as it was typed.
    ranked_units
        The result of `atlas.locate(name)`.
    summary
        The result of `summarize_location` for `ranked_units`.
    """
    metadata, scored_name = atlas.region.about, atlas.as_scored(name)
    notices = st.container()
    if atlas.spell(name) != normalize_whitespace(fold_text(name)):
        notices.info(
            f"Scored as “{escape_markdown(scored_name)}”, in the letters that this atlas knows."
        )
    if atlas.is_unusual(name):
        warning = f"“{scored_name}” looks like no name in {metadata.title}, so trust the map less."
        notices.warning(escape_markdown(warning))

    text = "".join(map(_format_ranking, summary.rankings))
    unit_areas = atlas.region.unit_areas_km2
    credible_area = unit_areas[ranked_units.index[ranked_units["in_80"]]].sum()
    area_text = "" if metadata.plane else f"{credible_area:,.0f} km², "
    text += (
        f"The 80% region covers {area_text}{format_probability(credible_area / unit_areas.sum())} "
        f"of {escape_markdown(metadata.title)}."
    )
    if atlas.is_known(name):
        text += " This is a real name there."
    st.markdown(text)


def render_related_links(
    atlas: Atlas, ranked_units: gpd.GeoDataFrame, summary: LocationSummary, *, key: int
) -> None:
    """Render buttons that locate the name in a related atlas, and a link to Generate.

    The world atlas links to the regional atlases or views of the most probable countries. The other
    shipped regions link to the world, and a view also to the regional atlas of its country.

    Parameters
    ----------
    atlas, ranked_units, summary
        As for `render_location_summary`.
    key
        The index of the name on the page, which keeps the widget keys unique.
    """
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        for region_id, label in _get_related_region_labels(atlas, ranked_units).items():
            st.button(
                label,
                f"{region_id}-{key}",
                on_click=_switch_region,
                args=(region_id,),
                icon=":material/public:" if region_id == WORLD_ATLAS_ID else ":material/zoom_in:",
            )
        path, icon = PAGES["Generate"]
        place = summary.top_units["name"].iloc[0]
        (full_name,) = format_unit_labels(atlas, summary.top_units.index[:1])
        label = escape_markdown(f"Invent names for {full_name}")
        st.page_link(path, label=label, icon=icon, query_params=build_link_params(place=place))


def render_letter_attribution(attribution: pd.DataFrame) -> None:
    """Display the letters of a name, colored by their evidence for the most probable area.

    Parameters
    ----------
    attribution
        The result of `Atlas.letter_pull`, with the columns `letters` and `bits`.
    """
    max_bits = max(attribution["bits"].abs().max(), 1)
    spans = []
    for letters, bits in zip(attribution["letters"], attribution["bits"], strict=True):
        color = POSITIVE_EVIDENCE_COLOR if bits > 0 else NEGATIVE_EVIDENCE_COLOR
        alpha = round(_MAX_HIGHLIGHT_ALPHA * abs(bits) / max_bits)
        spans.append(
            f'<span title="{bits:+.1f} bits" style="background:{color}{alpha:02x}">'
            f"{escape(letters)}</span>"
        )
    st.subheader("Letters that pull it there", anchor=False)
    st.html(f'{build_style_tag("letter_attribution")}<div class="strip">{"".join(spans)}</div>')
    st.caption("Red pulls towards the likeliest area, blue away from it.")


def render_top_units(atlas: Atlas, summary: LocationSummary) -> None:
    """Display a table of the top units of the most probable groups, with probability and lift.

    Parameters
    ----------
    atlas, summary
        As for `render_location_summary`.
    """
    top_units = summary.top_units
    st.subheader("Likeliest places", anchor=False)
    render_table(
        {
            **{header: top_units[column] for header, column in get_unit_columns(atlas).items()},
            "Probability": top_units["probability"].map(format_probability),
            f"Per {get_area_unit_label(atlas)}": map(_format_lift, top_units["lift"]),
        }
    )
    if summary.rankings:
        st.caption(escape_markdown(f"The likeliest {summary.rankings[0].noun} comes first."))


def render_similar_towns(
    atlas: Atlas, name: str, ranked_units: gpd.GeoDataFrame, *, prior: Prior, within: str | None
) -> None:
    """Display a table of real towns with similar names, and whether each is in the 80% region.

    Parameters
    ----------
    atlas, name, ranked_units
        As for `render_location_summary`.
    prior, within
        The arguments with which the name was located.
    """
    towns = atlas.similar_towns(name, prior=prior, within=within)
    st.subheader("Real names like it", anchor=False)
    if towns.empty:
        st.caption("No town in the likely area begins or ends like this name.")
        return
    units = ranked_units.loc[towns["unit"]]
    header, coarsest_column = list(get_unit_columns(atlas).items())[-1]
    render_table(
        {
            "Town": towns["name"],
            header: units[coarsest_column],
            "80% region": units["in_80"].map({True: "inside", False: "outside"}),
        }
    )


def _format_ranking(ranking: GroupRanking) -> str:
    """Return a Markdown sentence that lists the groups with their probabilities."""
    listing = ", ".join(
        f"**{escape_markdown(name)}** {format_probability(probability)}"
        for name, probability in ranking.probabilities.items()
    )
    subject = f"{ranking.noun} in {ranking.parent}" if ranking.parent else ranking.noun
    return f"Likeliest {escape_markdown(subject)}: {listing}. "


def _format_lift(lift: float) -> str:
    return f"{lift:,.1f}×" if lift < 100 else f"{lift:,.0f}×"


def _get_related_region_labels(atlas: Atlas, ranked_units: gpd.GeoDataFrame) -> dict[str, str]:
    """Return the button label for each related atlas, by its id."""
    current_id = atlas_cache.get_shipped_region_id(atlas.region)
    labels = {}
    if atlas.region.about.is_global or current_id in get_country_views():
        probabilities = ranked_units["probability"].groupby(ranked_units["country"]).sum()
        top_countries = probabilities.nlargest(_MAX_LINKED_COUNTRIES)
        country_codes = top_countries.index[top_countries >= _MIN_LINKED_PROBABILITY]
        titles = atlas_cache.get_atlas_titles()
        labels = {
            region_id: f"Look closer: {titles[region_id]}"
            for region_id in map(get_atlas_id_for_country, country_codes)
            if region_id not in (WORLD_ATLAS_ID, current_id)
        }
    if current_id and not atlas.region.about.is_global:
        labels[WORLD_ATLAS_ID] = "Ask the whole world"
    return labels


def _switch_region(region_id: str) -> None:
    """Select another region and keep the current name, even if it is an example."""
    set_region_id(region_id)
    # The assignment makes Streamlit write the name to the URL, where an example is omitted.
    st.session_state[_NAME_KEY] = st.session_state[_NAME_KEY]
    get_session_state(LocateState).is_name_carried_over = True
