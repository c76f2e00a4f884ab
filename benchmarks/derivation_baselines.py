"""Record the baselines of the stem model and of the derivation model, for the Models page.

Usage: python -m benchmarks.derivation_baselines DATA
"""

from pathlib import Path

import pandas as pd
import typer
from sklearn.metrics import f1_score

from benchmarks.derivation_paper import dataset as paper_dataset
from benchmarks.derivation_paper import replica, rules, stem_table
from benchmarks.derivation_paper.pair_features import (
    INPUT_COLUMNS,
    add_pair_features,
    parse_feature_names,
)
from benchmarks.markdown_table import print_markdown_table
from toponymy.derivation.pointer import StemSpanExtractor
from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime import model_card
from toponymy.training.derivation.evaluation import (
    compute_link_confusion_matrix,
    compute_link_metrics,
)
from toponymy.training.stems import dataset, evaluation

COMMAND = "python -m benchmarks.derivation_baselines DATA"


def main(data_directory: Path) -> None:
    """Evaluate the baselines, and write the metrics to each checkpoint's measured.json."""
    stem_checkpoint, link_checkpoint = (
        CHECKPOINTS_DIRECTORY / "stems",
        CHECKPOINTS_DIRECTORY / "derivation",
    )
    model_card.record_metrics(
        stem_checkpoint, "dev", COMMAND, _evaluate_stem_baselines(stem_checkpoint)
    )
    model_card.record_metrics(
        link_checkpoint, "dev", COMMAND, _evaluate_link_baselines(link_checkpoint, data_directory)
    )


def _evaluate_stem_baselines(checkpoint_directory: Path) -> dict[str, object]:
    examples = dataset.read_stem_examples(stem_table.LABELED_STEMS_PATH)
    names = [example.name for example in examples]
    baselines = stem_table.predict_baseline_stems(names)
    predicted_spans = StemSpanExtractor.load(checkpoint_directory).predict_spans(
        names, [example.category for example in examples]
    )
    return {
        "baselines": {
            name: evaluation.compute_stem_metrics(spans, examples)
            for name, spans in baselines.items()
        },
        "confusion": evaluation.compute_stem_confusion_matrix(predicted_spans, examples),
    }


def _evaluate_link_baselines(checkpoint_directory: Path, data_directory: Path) -> dict[str, object]:
    features = paper_dataset.load_us_features(data_directory)
    etymologies = paper_dataset.load_etymologies(data_directory)
    train, test = replica.split_train_test(features, etymologies)
    spatial_rules = rules.estimate_spatial_rules(train)
    classifier = replica.create_classifier().fit(*replica.downsample_pairs(train, spatial_rules))
    inputs, labels = replica.downsample_pairs(test, spatial_rules)

    pairs = add_pair_features(
        paper_dataset.add_feature_indices(features, etymologies),
        features,
        parse_feature_names(features),
    )
    predictions_by_baseline = {
        "The paper’s rules": rules.label_pairs(pairs, spatial_rules),
        "The paper’s XGBoost": pd.Series(classifier.predict(pairs[INPUT_COLUMNS]), pairs.index),
        "Yes, if the source is a river": etymologies["source_category"] == "river",
        "Always yes": pd.Series(True, pairs.index),
    }
    baselines = {
        name: compute_link_metrics(predictions, pairs)
        for name, predictions in predictions_by_baseline.items()
    }
    print_markdown_table(
        {
            name: {metric: str(value) for metric, value in row.items()}
            for name, row in baselines.items()
        }
    )
    shipped_metrics = model_card.read_card_with_metrics(checkpoint_directory)["scores"][
        "etymologies"
    ]
    return {
        "baselines": baselines,
        "against_rules_f1": round(f1_score(labels, classifier.predict(inputs)), 3),
        "confusion": compute_link_confusion_matrix(shipped_metrics, etymologies),
    }


if __name__ == "__main__":
    typer.run(main)
