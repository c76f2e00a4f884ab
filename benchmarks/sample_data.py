"""Benchmark inputs of any size, derived from the data in the repository."""

import re
from functools import cache

import geopandas as gpd
import numpy as np
import pandas as pd

import toponymy
from toponymy.paths import ASSETS_DIRECTORY, ROOT_DIRECTORY


@cache
def generate_places() -> pd.DataFrame:
    """Return 10,000 generated Swiss places (`name`, `lat`, `lon`), shuffled with a fixed seed."""
    atlas = toponymy.load_atlas()
    towns = atlas.region.towns.sample(200, random_state=0)
    rows = [
        (name, lat, lon)
        for lat, lon in towns[["lat", "lon"]].to_numpy()
        for name in atlas.generate(lat, lon, 50, temperature=1, seed=0)
    ]
    return pd.DataFrame(rows, columns=["name", "lat", "lon"]).sample(frac=1, random_state=0)


@cache
def load_texts() -> list[str]:
    """Return the tagger's model-written passages without labels, each twice, shuffled."""
    files = sorted((ROOT_DIRECTORY / "training-data" / "roles").glob("*.txt"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines() if line]
    unlabeled_texts = [re.sub(r"\[([^|\]]*)\|\w\]", r"\1", line) for line in lines]
    return list(np.random.default_rng(0).permutation(unlabeled_texts * 2).tolist())


def load_features(feature_count: int) -> gpd.GeoDataFrame:
    """Load the shipped features that are nearest to central Ohio.

    Parameters
    ----------
    feature_count
        Number of features.

    Returns
    -------
    gpd.GeoDataFrame
        Columns `id`, `name`, `category` and `geometry`, nearest first.
    """
    features = gpd.read_parquet(ASSETS_DIRECTORY / "derivation" / "features.parquet")
    west, south, _, _ = features.bounds.to_numpy().T
    nearest_indices = np.argsort(np.hypot(west + 83, south - 40))[:feature_count]
    return features.iloc[nearest_indices][["id", "name", "category", "geometry"]]
