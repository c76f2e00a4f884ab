"""Evaluate `toponymy.tag` against the gold coordinates of WikToR and LGL.

    python -m benchmarks.resolution_accuracy DATA

DATA is the directory that contains `text/`. Parameters were tuned on WikToR's training articles and
on the first half of LGL, so the second half is also reported separately.
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import toponymy
from benchmarks.json_lines import read_json_lines
from toponymy.geo import gazetteer
from toponymy.geo.distance import compute_haversine_km
from toponymy.geo.place import Place
from toponymy.text.document import Document, Role

Article = dict[str, Any]

MAX_ERROR_KM = 161
CONFIDENCE_BIN_EDGES = [0, 0.5, 0.8, 0.95, 1]


class ResolutionResult(NamedTuple):
    """The evaluation of one prediction.

    Attributes
    ----------
    error_km
        Distance to the gold coordinates; infinite if no place was predicted.
    is_correct
        Whether the place is within `MAX_ERROR_KM`, or is the gold country or state.
    confidence
        The predicted probability of the place.
    radius_km
        Uncertainty radius of an approximate place, else None.
    """

    error_km: float
    is_correct: bool
    confidence: float
    radius_km: float | None


def score_place(place: Place | None, confidence: float, gold: Article) -> ResolutionResult:
    """Compare a predicted place with the gold annotation.

    Parameters
    ----------
    place
        The prediction, or None if there is none.
    confidence
        Its probability, from 0 to 1.
    gold
        `lat` and `lon`, and optionally `is_country`, `feature_code` and `geonames_id`.

    Returns
    -------
    ResolutionResult
        The distance error and whether it counts as correct.
    """
    if place is None:
        return ResolutionResult(np.inf, False, 0, None)
    error_km = float(compute_haversine_km(place.lat, place.lon, gold["lat"], gold["lon"]))
    is_country = place.kind == "country" and place.country == gold.get("is_country", "")
    is_state = gold.get("feature_code") == "ADM1" and place.geonames_id == gold["geonames_id"]
    return ResolutionResult(
        error_km, error_km <= MAX_ERROR_KM or is_country or is_state, confidence, place.radius_km
    )


def score_subject(document: Document, article: Article) -> ResolutionResult:
    """Evaluate the predicted subject of a WikToR article.

    Parameters
    ----------
    document
        The tagged article.
    article
        Its gold `lat` and `lon`.

    Returns
    -------
    ResolutionResult
        The result, with the confidence of the subject's first mention.
    """
    targets = [mention for mention in document.mentions if mention.role == Role.TARGET]
    confidence = next(
        (mention.place_confidence for mention in targets if mention.place == document.subject), 0
    )
    return score_place(document.subject, confidence, article)


def has_gold_sign_error(document: Document, article: Article) -> bool:
    """Detect an error that is explained by a missing minus sign in WikToR's coordinates.

    Parameters
    ----------
    document
        The tagged article.
    article
        Its gold `lat` and `lon`.

    Returns
    -------
    bool
        True if the subject is incorrect, but correct with a negative latitude, longitude or both.
    """
    lat, lon = article["lat"], article["lon"]
    sign_variants = [(-abs(lat), lon), (lat, -abs(lon)), (-abs(lat), -abs(lon))]
    return not score_subject(document, article).is_correct and any(
        score_subject(document, {"lat": lat, "lon": lon}).is_correct for lat, lon in sign_variants
    )


def score_toponyms(
    document: Document, article: Article
) -> Iterator[tuple[str, Article, ResolutionResult]]:
    """Evaluate each LGL toponym whose span was recognized, ignoring a trailing period.

    Parameters
    ----------
    document
        The tagged article.
    article
        Its `text` and gold `toponyms`.

    Yields
    ------
    tuple[str, Article, ResolutionResult]
        The name, its gold annotation and the result.
    """
    mentions_by_span = {
        (mention.start, mention.text.rstrip(".")): mention for mention in document.mentions
    }
    for gold in article["toponyms"]:
        name = article["text"][gold["start"] : gold["end"]].rstrip(".")
        if mention := mentions_by_span.get((gold["start"], name)):
            yield name, gold, score_place(mention.place, mention.place_confidence, gold)


def score_prominence_baseline(name: str, gold: Article) -> ResolutionResult:
    """Evaluate the baseline that selects the most prominent place of a name, without context.

    Parameters
    ----------
    name
        The toponym.
    gold
        Its annotation, as for `score_place`.

    Returns
    -------
    ResolutionResult
        The result, with confidence 1.
    """
    return score_place(next(iter(gazetteer.named(name)), None), 1, gold)


def compute_accuracy(results: Iterable[ResolutionResult]) -> float:
    """Compute the fraction of correct predictions.

    Parameters
    ----------
    results
        At least one result.

    Returns
    -------
    float
        Accuracy, from 0 to 1.
    """
    return float(np.mean([result.is_correct for result in results]))


def print_report(
    title: str, results: list[ResolutionResult], baseline_results: list[ResolutionResult]
) -> None:
    """Print accuracy, median error, and the calibration of confidences and radii.

    Parameters
    ----------
    title
        Label of the first line.
    results
        Results of the resolver.
    baseline_results
        Results of the prominence baseline on the same items.
    """
    resolved = [result for result in results if result.error_km < np.inf]
    is_within_radius = [
        result.error_km <= result.radius_km for result in resolved if result.radius_km is not None
    ]
    print(f"{title}: {compute_accuracy(results):.1%} of {len(results):,}")
    print(f"  best-known namesake {compute_accuracy(baseline_results):.1%}")
    print(f"  no pin {1 - len(resolved) / len(results):.1%}")
    print(f"  median error {np.median([result.error_km for result in results]):.1f} km")
    print(
        f"  approximate {len(is_within_radius)}, "
        f"of which {sum(is_within_radius)} hold the truth within their radius"
    )
    for low, high in pairwise(CONFIDENCE_BIN_EDGES):
        if bin_results := [result for result in resolved if low < result.confidence <= high]:
            mean_confidence = np.mean([result.confidence for result in bin_results])
            print(
                f"  confidence {low} to {high}: {len(bin_results)} claim {mean_confidence:.0%}, "
                f"{compute_accuracy(bin_results):.0%} right"
            )


def main() -> None:
    """Tag both corpora and print their reports."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    text_directory = parser.parse_args().data / "text"

    articles = read_json_lines(text_directory / "articles.jsonl.gz")
    articles = [
        article
        for article in articles
        if article["source"] == "wiktor" and article["split"] == "dev"
    ]
    documents = [(toponymy.tag(article["text"]), article) for article in articles]
    print_report(
        "WikToR dev subjects",
        [score_subject(document, article) for document, article in documents],
        [
            score_prominence_baseline(article["title"].split(",")[0], article)
            for article in articles
        ],
    )
    sign_error_count = sum(starmap(has_gold_sign_error, documents))
    print(f"  misses where the truth lacks a minus sign {sign_error_count}")

    lgl_articles = read_json_lines(text_directory / "lgl.jsonl.gz")
    results_by_article = [
        list(score_toponyms(toponymy.tag(article["text"]), article)) for article in lgl_articles
    ]
    for title, start_index in (("LGL", 0), ("LGL, the half not tuned on", len(lgl_articles) // 2)):
        scored_toponyms = [item for article in results_by_article[start_index:] for item in article]
        toponym_count = sum(len(article["toponyms"]) for article in lgl_articles[start_index:])
        print_report(
            f"{title}, recognised among {toponym_count:,} toponyms",
            [result for _, _, result in scored_toponyms],
            [score_prominence_baseline(name, gold) for name, gold, _ in scored_toponyms],
        )


if __name__ == "__main__":
    main()
