"""The Models page: each model's metrics, compared with its paper and baselines."""

import streamlit as st

from toponymy.ui import page
from toponymy.ui.models import atlas, derivation, stems, tagger
from toponymy.ui.models.report import render_model_report

page.render_page_header("Models")
st.title("How good are the models?", anchor=False)
atlas_tab, tagger_tab, stems_tab, derivation_tab = st.tabs(
    ["Atlases", "Tagger", "Stems", "Derivations"],
    key="models-tab",
    on_change="rerun",
    bind="query-params",
)

if atlas_tab.open:
    with atlas_tab, page.display_input_errors():
        with st.container(width=320):
            page.render_region_selector()
        render_model_report(atlas.build_atlas_report(page.get_region_id()))
elif tagger_tab.open:
    with tagger_tab, page.display_input_errors():
        evaluation_set = st.segmented_control(
            "Texts that score it",
            list(tagger.EVALUATION_SET_LABELS),
            default="roles-dev",
            required=True,
            format_func=tagger.EVALUATION_SET_LABELS.__getitem__,
            key="models-texts",
            persist_state="session",
        )
        render_model_report(tagger.build_tagger_report(evaluation_set))
elif stems_tab.open:
    with stems_tab, page.display_input_errors():
        render_model_report(stems.build_stem_report())
else:
    with derivation_tab, page.display_input_errors():
        render_model_report(derivation.build_derivation_report())
