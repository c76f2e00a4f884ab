"""The Python side of the custom components whose source is in `frontend/`."""
