"""Regions and their units, the gazetteer, spatial relations and readers of geographic files."""
