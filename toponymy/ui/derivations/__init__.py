"""Panels of the Derivations page. A family is one tree of a `DerivationForest`."""
