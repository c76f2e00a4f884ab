"""The reports of the Models page, built from model cards without loading any model."""
