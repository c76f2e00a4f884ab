"""Rebuild only `assets/derivation/`, which is required after training a new classifier."""

from scripts.assets.derivation import build_derivation_assets

build_derivation_assets()
