"""Streamlit widgets, views and session state from which the page scripts are built."""
