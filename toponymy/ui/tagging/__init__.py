"""Panels of the Tag text page. A user's texts are stored only in that user's session."""
