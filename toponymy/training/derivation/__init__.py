"""Training and evaluation of the derivation classifier."""
