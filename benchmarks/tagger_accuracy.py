"""Measure the shipped tagger's exact-span F1 on each dev set, and its time per passage.

python -m benchmarks.tagger_accuracy DATA [--record]
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import process_time

from benchmarks.markdown_table import print_markdown_table
from toponymy.runtime import model_card
from toponymy.text.document import Mention, Role
from toponymy.text.recognition.decoding import ROLES
from toponymy.text.recognition.recogniser import TAGGER_CHECKPOINT_DIRECTORY, Recogniser
from toponymy.training.tagger.dataset import Passage, read_passages
from toponymy.training.tagger.evaluation import (
    PredictFunction,
    align_predictions,
    compute_calibration_curve,
    compute_f1_by_role,
    compute_role_confusion_matrix,
)

_COLUMNS = [*(role.name for role in ROLES), "OTHER", "all", "spans"]


def print_f1_table(rows: Mapping[str, Mapping[str, float]]) -> None:
    """Print F1 scores as a Markdown table, leaving missing cells empty.

    Parameters
    ----------
    rows
        Results of `compute_f1_by_role`, by row label.
    """
    columns = [name for name in _COLUMNS if any(name in row for row in rows.values())]
    print_markdown_table(
        {name: {column: row.get(column, "") for column in columns} for name, row in rows.items()}
    )


def change_case(passage: Passage, *, upper: bool) -> Passage:
    """Convert a passage to one case, except characters whose length would change.

    Parameters
    ----------
    passage
        The labeled passage.
    upper
        True for uppercase, False for lowercase.

    Returns
    -------
    Passage
        A copy whose span offsets remain valid.
    """
    letter_pairs = [
        (letter, letter.upper() if upper else letter.lower()) for letter in passage.text
    ]
    return replace(
        passage, text="".join(new if len(new) == 1 else old for old, new in letter_pairs)
    )


def assign_roles_by_order(mentions: Sequence[Mention]) -> list[Mention]:
    """Apply the positional baseline: the first name is the target and all others are parents.

    Parameters
    ----------
    mentions
        Mentions in text order.

    Returns
    -------
    list[Mention]
        Copies with the new roles. Repetitions of the first name are targets too.
    """
    return [
        replace(mention, role=Role.TARGET if mention.text == mentions[0].text else Role.PARENT)
        for mention in mentions
    ]


def compute_detailed_metrics(
    predict: PredictFunction, passages: Sequence[Passage]
) -> dict[str, object]:
    """Compute the metrics of one data set that the Models page adds to the card's F1.

    Parameters
    ----------
    predict
        Returns the mentions of a text.
    passages
        The labeled passages.

    Returns
    -------
    dict[str, object]
        `passages` (count), `by_position` (F1 of the positional baseline), `confusion` and
        `calibration`.
    """
    spans = align_predictions(predict, passages)
    return {
        "passages": len(passages),
        "by_position": compute_f1_by_role(
            lambda text: assign_roles_by_order(predict(text)), passages
        ),
        "confusion": compute_role_confusion_matrix(spans),
        "calibration": compute_calibration_curve(spans),
    }


def main() -> None:
    """Print F1 by role for each dev set and its case variants."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="directory that contains text/roles-dev.jsonl")
    parser.add_argument("--checkpoint", type=Path, default=TAGGER_CHECKPOINT_DIRECTORY)
    parser.add_argument("--record", action="store_true", help="write the metrics to measured.json")
    options = parser.parse_args()

    predict = cache(Recogniser.load(options.checkpoint).predict)
    dataset_names = ["roles-dev", "roles-dev-other", "redocred-dev"]
    datasets = {
        name: read_passages([options.data / "text" / f"{name}.jsonl"]) for name in dataset_names
    }
    for label, upper in [("lower case", False), ("capitals", True)]:
        datasets[f"roles-dev-other in {label}"] = [
            change_case(passage, upper=upper) for passage in datasets["roles-dev-other"]
        ]
    rows, seconds_per_passage = {}, {}
    for name, passages in datasets.items():
        start = process_time()
        rows[name] = compute_f1_by_role(predict, passages)
        seconds_per_passage[name] = (process_time() - start) / len(passages)
    print_f1_table(rows)
    milliseconds = 1000 * seconds_per_passage["roles-dev"]
    print(f"\n{milliseconds:.0f} ms of processor time a passage of roles-dev")
    if options.record:
        metrics = {
            "sets": {
                name: compute_detailed_metrics(predict, datasets[name]) for name in dataset_names
            }
        }
        command = "python -m benchmarks.tagger_accuracy DATA --record"
        model_card.record_metrics(options.checkpoint, "dev", command, metrics)


if __name__ == "__main__":
    main()
