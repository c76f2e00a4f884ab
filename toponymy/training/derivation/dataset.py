"""Labeled candidate pairs and their classifier inputs, from full and from reduced features."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from toponymy.derivation import us_dataset
from toponymy.derivation.generic_words import KIND_BY_CATEGORY
from toponymy.derivation.pair_features import compute_pair_features
from toponymy.errors import InputError
from toponymy.geo.features.reading import read_features

PAIR_ID_COLUMNS = ["source_id", "derived_id"]
US_FEATURES_FILE_NAME = "us-features.parquet"


@dataclass(frozen=True)
class DerivationDataset:
    """The training and evaluation data of the classifier.

    Attributes
    ----------
    labeled_pairs
        Classifier inputs with `label`, `weight`, `state`, `data`, `view` and `is_human`.
    etymologies
        The pairs that have a human-written etymology, whether or not they are candidates.
    candidate_pairs_by_view
        All candidate pairs of the US features: "full", and "withheld" (without dates and town
        outlines).
    """

    labeled_pairs: pd.DataFrame
    etymologies: pd.DataFrame
    candidate_pairs_by_view: dict[str, pd.DataFrame]


def load_derivation_dataset(data_directory: Path, labels_path: Path) -> DerivationDataset:
    """Join the etymologies and the model-labeled pairs to their classifier inputs.

    Parameters
    ----------
    data_directory
        Contains `features/` (the US features and `etymologies-dev.csv`) and `samples/`.
    labels_path
        CSV file with `data`, `state`, `source_id`, `derived_id` and `label`.

    Returns
    -------
    DerivationDataset
        A labeled US pair occurs once per view, with weight 0.5.

    Raises
    ------
    InputError
        If a file is missing or unreadable.
    """
    etymologies = _read_labels_csv(data_directory / "features" / "etymologies-dev.csv")
    human_labels = etymologies.assign(
        label=etymologies["named_after"].astype(float), data=US_FEATURES_FILE_NAME
    )
    labels = _read_labels_csv(labels_path).assign(is_human=False)
    labels = pd.concat([human_labels.assign(is_human=True)[labels.columns], labels])

    us_features = read_features(data_directory / "features" / US_FEATURES_FILE_NAME)
    pairs_by_view = {
        "full": build_candidate_table(us_features),
        "withheld": build_candidate_table(remove_dates_and_town_outlines(us_features)),
    }
    candidate_tables = [
        pairs.assign(data=US_FEATURES_FILE_NAME, view=view, weight=0.5)
        for view, pairs in pairs_by_view.items()
    ]
    for dataset_name in sorted(set(labels["data"]) - {US_FEATURES_FILE_NAME}):
        features = load_dataset_features(dataset_name, data_directory)
        candidate_tables.append(
            build_candidate_table(features).assign(data=dataset_name, view="full", weight=1.0)
        )
    return DerivationDataset(
        pd.concat(candidate_tables).merge(labels, on=["data", *PAIR_ID_COLUMNS]),
        etymologies,
        pairs_by_view,
    )


def load_dataset_features(dataset_name: str, data_directory: Path) -> gpd.GeoDataFrame:
    """Load the features that the `data` column of a label refers to.

    Parameters
    ----------
    dataset_name
        "shipped" for the bundled US features, otherwise a file name in `samples/`.
    data_directory
        Contains `samples/`.

    Returns
    -------
    GeoDataFrame
        The columns of `read_features`.
    """
    return (
        us_dataset.load_features()
        if dataset_name == "shipped"
        else read_features(data_directory / "samples" / dataset_name)
    )


def build_candidate_table(features: gpd.GeoDataFrame) -> pd.DataFrame:
    """Compute the classifier inputs of every candidate pair.

    Parameters
    ----------
    features
        The result of `read_features`.

    Returns
    -------
    DataFrame
        The result of `compute_pair_features`, with `source_id` and `derived_id` as strings.
    """
    pairs, ids = compute_pair_features(features), features["id"].astype(str).to_numpy()
    return pairs.assign(source_id=ids[pairs["source"]], derived_id=ids[pairs["derived"]])


def remove_dates_and_town_outlines(features: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Reduce features to the information that most gazetteers have.

    Parameters
    ----------
    features
        The result of `read_features`; not modified.

    Returns
    -------
    GeoDataFrame
        A copy in which `start` and `end` are NaN and each town is a point.
    """
    geometries = features.geometry.to_numpy().copy()
    is_town = features["category"].map(KIND_BY_CATEGORY) == "town"
    geometries[is_town] = shapely.point_on_surface(geometries[is_town])
    return features.assign(start=float("nan"), end=float("nan")).set_geometry(geometries, crs=4326)


def _read_labels_csv(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, dtype=dict.fromkeys(PAIR_ID_COLUMNS, str))
    except (OSError, ValueError) as error:
        raise InputError(f"“{path}” is missing, or is not a CSV file.") from error
