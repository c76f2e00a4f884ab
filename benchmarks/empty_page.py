"""A minimal Streamlit app, which gives the lower bound on startup time."""

import streamlit as st

st.text("Ready")
