"""The package version, which the build backend also reads, and the User-Agent product token."""

# A constant, since Streamlit Community Cloud runs a checkout that has no package metadata.
__version__ = "0.5.0"

USER_AGENT_PRODUCT = f"ToponymyAtlas/{__version__}"
