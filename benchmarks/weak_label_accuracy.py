"""Label articles with the geometric rules, and evaluate the rules against model labels.

    python -m benchmarks.weak_label_accuracy DATA [--output weak-labels.jsonl]

DATA is the directory that contains `text/` and `features/`. Requires the `train` extra.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import torch
from transformers import pipeline

from benchmarks.json_lines import read_json_lines
from toponymy.text.document import Role
from toponymy.text.weak_labels import Span, SpanRecognizer, WeakLabeller

Passage = dict[str, Any]

NER_MODEL_ID = "dslim/distilbert-NER"
DEV_FILE_NAMES = ["roles-dev.jsonl", "roles-dev-other.jsonl", "redocred-dev.jsonl"]
COUNTRY_NAMES = ["United States", "United States of America", "US", "USA"]
MAX_LEAD_LENGTH = 400  # about the paper's 60 words
NAME_PATTERN = re.compile(r"\w(?:.*\w)?(?:(?<=\.[A-Z])\.)?")


def load_us_features(path: Path) -> gpd.GeoDataFrame:
    """Load the US features, and add the country as the union of its states.

    Parameters
    ----------
    path
        The GeoParquet file.

    Returns
    -------
    gpd.GeoDataFrame
        Columns `name`, `category` and `geometry`, with one row for each of `COUNTRY_NAMES`.
    """
    features = gpd.read_parquet(path, columns=["name", "category", "geometry"])
    country_geometry = features[features["category"] == "state"].make_valid().union_all()
    country = {"name": COUNTRY_NAMES, "geometry": [country_geometry] * len(COUNTRY_NAMES)}
    return pd.concat([features, gpd.GeoDataFrame(country, crs=features.crs)])


def load_ner_recognizer() -> SpanRecognizer:
    """Return a location recognizer from a CoNLL-2003 model, which has seen no role labels."""
    ner_pipeline = pipeline("token-classification", NER_MODEL_ID, aggregation_strategy="first")
    torch.ao.quantization.quantize_dynamic(ner_pipeline.model, inplace=True)  # type: ignore[no-untyped-call]

    def recognize_locations(text: str) -> list[Span]:
        locations = [entity for entity in ner_pipeline(text) if entity["entity_group"] == "LOC"]
        return merge_adjacent_spans(
            text, [(int(entity["start"]), int(entity["end"])) for entity in locations]
        )

    return recognize_locations


def merge_adjacent_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Merge fragments such as those of "U.S." or "Benton County", and trim punctuation.

    Parameters
    ----------
    text
        The passage.
    spans
        (start, end) character offsets, in text order.

    Returns
    -------
    list[Span]
        The spans, merged where at most one space separates them.
    """
    merged_spans: list[Span] = []
    for start, end in spans:
        is_adjacent = merged_spans and text[merged_spans[-1][1] : start] in ("", " ")
        merged_spans.append((merged_spans.pop()[0] if is_adjacent else start, end))
    matches = (NAME_PATTERN.search(text, start, end) for start, end in merged_spans)
    return [match.span() for match in matches if match]


def iter_training_leads(text_directory: Path) -> Iterator[Passage]:
    """Iterate over the training articles whose title is in no dev set.

    Parameters
    ----------
    text_directory
        Contains `articles.jsonl.gz` and the files of `DEV_FILE_NAMES`.

    Yields
    ------
    Passage
        The article with a new `id`, and `text` cut to the whole sentences of its first paragraph
        that fit in `MAX_LEAD_LENGTH` characters.
    """
    articles = read_json_lines(text_directory / "articles.jsonl.gz")
    held_out_titles = {article["title"] for article in articles if article["split"] != "train"}
    held_out_titles |= {
        passage["title"]
        for name in DEV_FILE_NAMES
        for passage in read_json_lines(text_directory / name)
    }
    for article_index, article in enumerate(articles):
        paragraph = article["text"].partition("\n")[0]
        sentence_ends = re.finditer(r"(?<=[a-z\d)]{3}\.)(?=\s+[A-Z]|\s*$)", paragraph)
        end = max(
            (match.end() for match in sentence_ends if match.end() <= MAX_LEAD_LENGTH), default=0
        )
        if end and article["title"] not in held_out_titles:
            yield {**article, "id": f"weak{article_index:05}", "text": article["text"][:end]}


def collect_word_roles(passages: Iterable[Passage]) -> set[tuple[str, int, str]]:
    """Split labeled spans into words.

    Parameters
    ----------
    passages
        Each has `id`, `text` and `spans`.

    Returns
    -------
    set[tuple[str, int, str]]
        (passage id, character offset, role) of every word in a span.
    """
    return {
        (passage["id"], start + word.start(), role)
        for passage in passages
        for start, end, role in passage["spans"]
        for word in re.finditer(r"\w+", passage["text"][start:end])
    }


def compute_word_metrics(reference: list[Passage], predicted: list[Passage]) -> pd.DataFrame:
    """Compute word-level agreement, as in Table 2 of the Topo-BERT paper.

    Parameters
    ----------
    reference
        Passages with reference labels.
    predicted
        The same passages, labeled by the rules.

    Returns
    -------
    pd.DataFrame
        One row per role: the word counts `reference` and `rules`, `precision`, `recall` and `f1`.
    """
    reference_words, predicted_words = collect_word_roles(reference), collect_word_roles(predicted)
    word_sets = {
        "reference": reference_words,
        "rules": predicted_words,
        "both": reference_words & predicted_words,
    }
    counts = {name: Counter(role for *_, role in words) for name, words in word_sets.items()}
    table = pd.DataFrame(counts).reindex([role.name for role in Role]).fillna(0).astype(int)
    true_positives = table.pop("both")
    return table.assign(
        precision=true_positives / table["rules"],
        recall=true_positives / table["reference"],
        f1=2 * true_positives / (table["rules"] + table["reference"]),
    ).round(3)


def main() -> None:
    """Write weak labels if --output is given, then print their metrics on roles-dev."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, help="JSON Lines file for the labeled articles")
    arguments = parser.parse_args()
    labeler = WeakLabeller(load_us_features(arguments.data / "features/us-features.parquet"))
    ner_recognizer = load_ner_recognizer()

    if arguments.output:
        role_counts: Counter[str] = Counter()
        with arguments.output.open("w", encoding="utf-8") as file:
            for passage in labeler.label(
                iter_training_leads(arguments.data / "text"), ner_recognizer
            ):
                record = {key: passage[key] for key in ("id", "source", "title", "text", "spans")}
                print(json.dumps(record, ensure_ascii=False), file=file)
                role_counts.update(["articles", *(role for *_, role in passage["spans"])])
        print("Wrote", dict(role_counts.most_common()))

    dev = read_json_lines(arguments.data / "text/roles-dev.jsonl")
    reference = [passage for passage in dev if labeler.find_subject(passage)]
    print(f"{len(reference)} of {len(dev)} passages have a subject with a polygon.")
    reference_spans = {
        passage["text"]: [(start, end) for start, end, _ in passage["spans"]]
        for passage in reference
    }
    for source_name, recognizer in [
        (NER_MODEL_ID, ner_recognizer),
        ("the reference", reference_spans.__getitem__),
    ]:
        print(f"\nNames from {source_name}")
        print(
            compute_word_metrics(reference, list(labeler.label(reference, recognizer))).to_string()
        )


if __name__ == "__main__":
    main()
