"""The Derivations page: a graph and a map of which features are named after which."""

import streamlit as st

from toponymy.ui import page
from toponymy.ui.derivations import view

page.render_page_header("Derivations")
page.restore_name_input("Derivations", default="")
st.title("What is named after what?", anchor=False)
shipped_tab, upload_tab = st.tabs(
    ["United States", "Your file"], key="derive-tab", bind="query-params"
)

if shipped_tab.open:
    with shipped_tab, page.display_input_errors():
        view.render_family_explorer(view.load_us_graph(), is_shipped=True)
else:
    from toponymy.ui.derivations import upload  # the readers are slow to import

    with upload_tab, page.display_input_errors():
        if (graph := upload.render_feature_upload()) is not None:
            view.render_family_explorer(graph, is_shipped=False)
