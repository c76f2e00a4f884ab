"""Table 5 of the paper: three classifiers evaluated against its labeling rules."""

from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from benchmarks.derivation_paper import dataset, replica, rules
from benchmarks.derivation_paper.pair_features import INPUT_COLUMNS
from benchmarks.markdown_table import print_markdown_table

_METRICS = {
    "accuracy": accuracy_score,
    "precision": precision_score,
    "recall": recall_score,
    "F1": f1_score,
}


def main(data_directory: Path) -> None:
    """Fit on the states without etymologies, and print metrics on the other states.

    Parameters
    ----------
    data_directory
        The directory that contains `features/`.
    """
    train, test = replica.split_train_test(
        dataset.load_us_features(data_directory), dataset.load_etymologies(data_directory)
    )
    spatial_rules = rules.estimate_spatial_rules(train)
    print_markdown_table(
        {
            category: {"relations": ", ".join(relations), "km": f"{distance_m / 1000:.1f}"}
            for category, (relations, distance_m) in spatial_rules.items()
        }
    )

    models = {
        "XGBoost": replica.create_classifier(),
        "Random forest": RandomForestClassifier(random_state=0),
        "Gaussian naive Bayes": make_pipeline(
            SimpleImputer(keep_empty_features=True), GaussianNB()
        ),
    }
    train_inputs, train_labels = replica.downsample_pairs(train, spatial_rules)
    test_inputs, test_labels = replica.downsample_pairs(test, spatial_rules)
    print(f"\nTrained on {len(train_labels):,} of {len(train):,} pairs.")
    print(f"Scored on {len(test_labels):,} of {len(test):,} pairs, in the other states.")
    all_test_labels, rows = rules.label_pairs(test, spatial_rules), {}
    for name, model in models.items():
        predictions = model.fit(train_inputs, train_labels).predict(test_inputs)
        rows[name] = {title: metric(test_labels, predictions) for title, metric in _METRICS.items()}
        rows[name]["F1, not downsampled"] = f1_score(
            all_test_labels, model.predict(test[INPUT_COLUMNS])
        )
    print_markdown_table(rows)

    booster = models["XGBoost"].get_booster()
    importance_types = {"splits": "weight", "gain": "total_gain"}
    importances = pd.DataFrame(
        {
            column: booster.get_score(importance_type=importance_type)
            for column, importance_type in importance_types.items()
        }
    )
    importances = (importances / importances.sum()).reindex(INPUT_COLUMNS).fillna(0)
    print_markdown_table(importances.sort_values("splits", ascending=False).to_dict("index"))
