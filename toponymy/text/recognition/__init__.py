"""Toponym recognition: find the place names in a text and classify their roles."""
