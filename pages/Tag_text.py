"""The Tag text page: recognize the place names in a text, and their roles and locations."""

import streamlit as st

from toponymy.ui import page
from toponymy.ui.tagging import batch_view, document_view, inputs

page.render_page_header("Tag text")
st.title("What place is a text about?", anchor=False)
document_tab, batch_tab = st.tabs(
    ["One text", "Many texts"], key="tag-tab", on_change="rerun", bind="query-params"
)

if document_tab.open:
    with document_tab:
        editor = inputs.get_session_editor()
        inputs.tag_with_progress(editor, *inputs.render_text_inputs())
        document_view.render_document(editor, key="one")
        with st.container(horizontal=True, gap="xsmall"):
            if editor.document.mentions:
                document_view.render_tagging_downloads(lambda: editor.document)
            inputs.render_undo_button(editor)
else:
    with batch_tab, page.display_input_errors():
        if (batch := batch_view.render_batch_inputs()) is not None:
            batch_view.run_batch_with_progress(batch)
            batch_view.render_batch_results(batch)
