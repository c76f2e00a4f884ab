"""Measure how local the names are that a world atlas generates at default options.

python -m benchmarks.generation_quality world-places.parquet [--region world]

Countries: a naive Bayes classifier over character n-grams, trained on the file's `train` rows,
assigns a country to the real `dev` names, and to names generated at the locations of `dev` rows.

Local features: at each of `PLACES`, the real names nearby are the distinct names of the 500 nearest
`train` rows in the same country. A feature is a name's first three letters, its last three, or a
non-ASCII letter in it. It is local if at least 2% of the names nearby have it, and that frequency p
is at least 3 times its frequency q in the classifier's worldwide sample. Of each kind, the three
local features with the largest p log(p / q) are compared between real and generated names.
"""

from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics.pairwise import haversine_distances
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline

import toponymy
from benchmarks.markdown_table import print_markdown_table
from toponymy.names.atlas import Atlas

# Country, latitude and longitude. The list was fixed before any name was generated.
PLACES = {
    "Wales": ("GB", 52.41, -3.95),
    "Scottish Highlands": ("GB", 57.45, -4.50),
    "Iceland": ("IS", 65.55, -18.20),
    "Brittany": ("FR", 48.25, -3.90),
    "Alsace": ("FR", 48.55, 7.55),
    "Saxony": ("DE", 51.15, 13.20),
    "Basque Country": ("ES", 43.20, -2.50),
    "Galicia": ("ES", 42.90, -8.30),
    "Finland": ("FI", 62.25, 25.75),
    "Hungary": ("HU", 47.15, 20.20),
    "Poland": ("PL", 52.40, 20.50),
    "Serbia": ("RS", 44.00, 20.90),
    "Central Russia": ("RU", 57.60, 39.85),
    "Anatolia": ("TR", 39.15, 34.15),
    "Iran": ("IR", 30.30, 57.05),
    "Tamil Nadu": ("IN", 10.80, 78.70),
    "Punjab": ("IN", 30.90, 75.85),
    "Thailand": ("TH", 16.45, 102.80),
    "Vietnam": ("VN", 20.95, 105.80),
    "Java": ("ID", -6.90, 107.60),
    "Hebei": ("CN", 38.05, 114.50),
    "Japan": ("JP", 36.65, 138.20),
    "South Korea": ("KR", 36.35, 127.40),
    "Morocco": ("MA", 31.20, -7.50),
    "Northern Nigeria": ("NG", 12.00, 8.50),
    "Madagascar": ("MG", -19.00, 47.50),
    "New Zealand": ("NZ", -38.15, 176.25),
    "Yucatán": ("MX", 20.70, -89.00),
    "Peru": ("PE", -13.50, -72.00),
    "Pennsylvania": ("US", 40.50, -77.50),
}
FEATURE_EXTRACTORS: dict[str, Callable[[str], set[str]]] = {
    "beginnings": lambda name: {name[:3].lower() + "-"},
    "endings": lambda name: {"-" + name[-3:].lower()},
    "letters": lambda name: {c.lower() for c in name if c.isalpha() and not c.isascii()},
}

_TRAINING_NAMES_PER_COUNTRY = 3_000
_DEV_LOCATIONS_PER_COUNTRY = 3
_NEARBY_PLACE_COUNT = 500
_CALLS_PER_PLACE = 20
_FEATURES_PER_KIND = 3
_MIN_LOCAL_FREQUENCY = 0.02
_MIN_FREQUENCY_RATIO = 3
_TARGET_RATIO = 0.5


def main(file: Path, region: str = "world") -> None:
    """Print the classifier's accuracy, and the frequencies of local features."""
    atlas = toponymy.load_atlas(region)
    places = pd.read_parquet(file, columns=["name", "lat", "lon", "country", "split"])
    train, dev = (places[places["split"] == split] for split in ("train", "dev"))
    world_sample = _sample_by_country(train, _TRAINING_NAMES_PER_COUNTRY)
    print_country_accuracy(atlas, fit_country_classifier(world_sample), dev)
    print_local_features(atlas, train, world_sample["name"].tolist())


def fit_country_classifier(places: pd.DataFrame) -> Pipeline:
    """Train a classifier that shares no code or parameters with the atlas.

    Parameters
    ----------
    places
        With `name` and `country`.

    Returns
    -------
    Pipeline
        Maps names to countries, under a uniform prior.
    """
    vectorizer = HashingVectorizer(
        analyzer="char",
        preprocessor=lambda name: f"^{name.lower()}$",
        ngram_range=(1, 4),
        n_features=2**17,
        alternate_sign=False,
        norm=None,
    )
    classifier = make_pipeline(vectorizer, MultinomialNB(alpha=0.03, fit_prior=False))
    for start in range(0, len(places), 50_000):  # a single call would need gigabytes of labels
        chunk = places[start : start + 50_000]
        classifier[-1].partial_fit(
            vectorizer.transform(chunk["name"]), chunk["country"], places["country"].unique()
        )
    return classifier


def print_country_accuracy(atlas: Atlas, classifier: Pipeline, dev: pd.DataFrame) -> None:
    """Print the share of real and of generated names that are assigned to the right country.

    Parameters
    ----------
    atlas
        Generates names at the locations of some rows of each country.
    classifier
        A result of `fit_country_classifier`.
    dev
        Places with `name`, `lat`, `lon` and `country`.
    """
    locations = _sample_by_country(dev, _DEV_LOCATIONS_PER_COUNTRY)
    # A village on a small island can be too far from every outline to be accepted as a point.
    unit_indices, _ = atlas.region.find_nearest_units(
        locations["lat"].to_numpy(), locations["lon"].to_numpy()
    )
    unit_names = atlas.units["name"].iloc[unit_indices]
    generated = pd.DataFrame(
        {"name": name, "country": country}
        for seed, (unit_name, country) in enumerate(
            zip(unit_names, locations["country"], strict=True)
        )
        for name in atlas.generate(place=unit_name, seed=seed)
    )
    print_markdown_table(
        {
            label: {
                "Names": len(table),
                "Right country": classifier.score(table["name"], table["country"]),
            }
            for label, table in {"Real dev names": dev, "Generated names": generated}.items()
        }
    )


def print_local_features(atlas: Atlas, train: pd.DataFrame, world_names: list[str]) -> None:
    """Print the frequency of each place's local features in generated and in real names.

    Parameters
    ----------
    atlas
        Generates names at each of `PLACES`.
    train
        Places with `name`, `lat`, `lon` and `country`.
    world_names
        The background against which features are local.
    """
    world_frequencies = {
        kind: compute_frequencies(world_names, kind) for kind in FEATURE_EXTRACTORS
    }
    rows: dict[str, dict[str, float | str]] = {}
    kind_ratios, feature_ratios = [], []
    for label, (country, lat, lon) in PLACES.items():
        real_names = _find_nearby_names(train[train["country"] == country], lat, lon)
        generated_names = [
            name for seed in range(_CALLS_PER_PLACE) for name in atlas.generate(lat, lon, seed=seed)
        ]
        rows[label] = dict.fromkeys(FEATURE_EXTRACTORS, "none")
        for kind in FEATURE_EXTRACTORS:
            real = select_local_features(
                compute_frequencies(real_names, kind), world_frequencies[kind]
            )
            if real.empty:
                continue
            generated = compute_frequencies(generated_names, kind).reindex(real.index, fill_value=0)
            kind_ratios.append(generated.sum() / real.sum())
            feature_ratios.extend(generated / real)
            details = ", ".join(f"{f} {generated[f]:.0%}/{real[f]:.0%}" for f in real.index)
            rows[label][kind] = f"{kind_ratios[-1]:.2f} ({details})"
    print("\nGenerated / real frequency of each kind's local features, together and separately:")
    print_markdown_table(rows)
    print_markdown_table(
        {
            label: {
                "Count": len(ratios),
                "At least half": int((np.array(ratios) >= _TARGET_RATIO).sum()),
                "Minimum ratio": float(np.min(ratios)),
                "Median ratio": float(np.median(ratios)),
            }
            for label, ratios in {"Kinds": kind_ratios, "Single features": feature_ratios}.items()
        }
    )


def compute_frequencies(names: Collection[str], kind: str) -> pd.Series:
    """Compute the share of `names` that has each feature.

    Parameters
    ----------
    names
        Names as written.
    kind
        A key of `FEATURE_EXTRACTORS`.

    Returns
    -------
    Series
        Frequencies, indexed by feature in sorted order.
    """
    counts = Counter(feature for name in names for feature in FEATURE_EXTRACTORS[kind](name))
    return pd.Series(counts, dtype=float).sort_index() / len(names)


def select_local_features(local_frequencies: pd.Series, world_frequencies: pd.Series) -> pd.Series:
    """Choose the features of one kind by the rule in the module's docstring.

    Parameters
    ----------
    local_frequencies, world_frequencies
        Results of `compute_frequencies`.

    Returns
    -------
    Series
        The local frequency of up to three features, the most distinctive first.
    """
    frequent = local_frequencies[local_frequencies >= _MIN_LOCAL_FREQUENCY]
    ratios = frequent / world_frequencies.reindex(frequent.index, fill_value=1e-6)
    scores = (frequent * np.log(ratios))[ratios >= _MIN_FREQUENCY_RATIO]
    return frequent[scores.nlargest(_FEATURES_PER_KIND).index]


def _find_nearby_names(places: pd.DataFrame, lat: float, lon: float) -> set[str]:
    distances = haversine_distances(np.radians(places[["lat", "lon"]]), np.radians([[lat, lon]]))
    return set(
        places["name"].iloc[np.argsort(distances[:, 0], kind="stable")[:_NEARBY_PLACE_COUNT]]
    )


def _sample_by_country(places: pd.DataFrame, row_count: int) -> pd.DataFrame:
    return places.sample(frac=1, random_state=0).groupby("country").head(row_count)


if __name__ == "__main__":
    typer.run(main)
