"""Training and evaluation of the model that extracts the stem of a name."""
