"""The inputs, name sources and result tables of the Patterns page."""
