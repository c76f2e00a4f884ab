"""Renderer-independent map specifications, and their export as tables, GeoJSON and figures."""
