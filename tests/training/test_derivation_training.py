import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xgboost
from shapely import LineString, Point, box

from toponymy.derivation.classifier import CLASSIFIER_CHECKPOINT_FORMAT, MODEL_FILES
from toponymy.errors import InputError
from toponymy.training.derivation import dataset, evaluation
from toponymy.training.derivation.config import DerivationConfig
from toponymy.training.derivation.train import train_derivation_classifier

STEMS = ["Osage", "Pecos", "Wabash", "Brazos"]
FAST_CONFIG = DerivationConfig(trees=20, rate=0.5)


@pytest.fixture
def data_directory(tmp_path):
    """In each of eight states, counties named after their rivers and not after their towns."""
    rows, etymologies, labels = [], [], []
    for state in range(8):
        for stem_index, stem in enumerate(STEMS):
            x, y, river_id = 5 * state, 5 * stem_index, len(rows)
            rows += [
                (f"{stem} River", "river", LineString([(x - 1, y), (x + 1, y + 0.2)])),
                (stem, "town", Point(x + 0.1, y + 0.2).buffer(0.01)),
                (f"{stem} County", "county", box(x, y, x + 0.3, y + 0.3)),
            ]
            town_id, county_id = river_id + 1, river_id + 2
            etymologies.append((river_id, county_id, f"S{state}", True))
            etymologies.append((town_id, county_id, f"S{state}", False))
            labels.append((dataset.US_FEATURES_FILE_NAME, f"S{state}", county_id, town_id, 0.1))
    (tmp_path / "features").mkdir()
    features = gpd.GeoDataFrame(rows, columns=["name", "category", "geometry"], crs=4326)
    features.assign(id=features.index, start=1850).to_parquet(
        tmp_path / "features" / dataset.US_FEATURES_FILE_NAME
    )
    table = pd.DataFrame(etymologies, columns=[*dataset.PAIR_ID_COLUMNS, "state", "named_after"])
    table.to_csv(tmp_path / "features" / "etymologies-dev.csv", index=False)
    table = pd.DataFrame(labels, columns=["data", "state", *dataset.PAIR_ID_COLUMNS, "label"])
    table.to_csv(tmp_path / "pairs.csv", index=False)
    return tmp_path


def test_training_learns_rule_and_saves_checkpoint(data_directory):
    metrics = train_derivation_classifier(
        data_directory, data_directory, data_directory / "out", FAST_CONFIG
    )
    assert metrics["etymologies"]["f1"] == metrics["etymologies_withheld"]["f1"] == 1
    assert CLASSIFIER_CHECKPOINT_FORMAT.read_card(data_directory / "out")["scores"] == json.loads(
        json.dumps(metrics)
    )
    assert (
        xgboost.Booster(
            model_file=data_directory / "out" / MODEL_FILES["counties"]
        ).num_boosted_rounds()
        == 20
    )


def test_command_prints_metrics_and_records_itself(run_command, data_directory):
    result = run_command("train-derivation", ".", "--labels", ".", "--out", "out")
    card = CLASSIFIER_CHECKPOINT_FORMAT.read_card(data_directory / "out")
    assert json.loads(result.stdout) == card["scores"]
    assert card["command"] == "toponymy train-derivation DATA"


def test_cross_validation_excludes_labels_of_scored_state(data_directory):
    training_data = dataset.load_derivation_dataset(data_directory, data_directory / "pairs.csv")
    is_flipped_state = training_data.labeled_pairs["state"] == "S3"
    before = evaluation.cross_validate_by_state(training_data, FAST_CONFIG)[1]["probability"]
    training_data.labeled_pairs.loc[is_flipped_state, "label"] = (
        1 - training_data.labeled_pairs["label"]
    )
    after = evaluation.cross_validate_by_state(training_data, FAST_CONFIG)[1]["probability"]
    assert np.array_equal(before[is_flipped_state], after[is_flipped_state])
    assert not np.array_equal(before, after)


def test_withheld_features_have_no_dates_and_no_town_outlines(data_directory):
    reduced_features = dataset.remove_dates_and_town_outlines(
        gpd.read_parquet(data_directory / "features" / dataset.US_FEATURES_FILE_NAME)
    )
    assert reduced_features.geom_type[:3].tolist() == ["LineString", "Point", "Polygon"]
    assert reduced_features["start"].isna().all()


def test_missing_data_error_names_file(tmp_path):
    with pytest.raises(InputError, match="etymologies-dev"):
        train_derivation_classifier(tmp_path, tmp_path, tmp_path / "out", FAST_CONFIG)
