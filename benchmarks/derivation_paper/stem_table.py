"""Table 2 of the paper: stem extraction with and without the category, and rule baselines."""

from collections.abc import Sequence
from pathlib import Path
from time import process_time

from benchmarks.markdown_table import print_markdown_table
from toponymy.derivation.pointer import STEM_CHECKPOINT_DIRECTORY, StemSpanExtractor
from toponymy.derivation.stems import ParsedName
from toponymy.paths import ROOT_DIRECTORY
from toponymy.training.stems.dataset import infer_stem_without_context, read_stem_examples
from toponymy.training.stems.evaluation import compute_metrics_by_ambiguity

LABELED_STEMS_PATH = ROOT_DIRECTORY / "training-data" / "derivation" / "stems.csv"
_REPEAT_COUNT = 20


def predict_baseline_stems(names: Sequence[ParsedName]) -> dict[str, list[range]]:
    """Predict stems with the two rule-based baselines.

    Parameters
    ----------
    names
        The parsed feature names.

    Returns
    -------
    dict[str, list[range]]
        The word range of each name's stem, by the baseline's label in measured.json.
    """
    return {
        "The name less its generic words": [range(name.start, name.stop) for name in names],
        "The rules that taught it": [infer_stem_without_context(name) for name in names],
    }


def main(ablation_checkpoint_directory: Path) -> None:
    """Print the metrics of the shipped model, the ablated model and the baselines.

    Parameters
    ----------
    ablation_checkpoint_directory
        A checkpoint from `toponymy train-stems --no-category`.
    """
    examples = read_stem_examples(LABELED_STEMS_PATH)
    names, categories = (
        [example.name for example in examples],
        [example.category for example in examples],
    )
    extractor = StemSpanExtractor.load(STEM_CHECKPOINT_DIRECTORY)
    spans_by_method = {
        "BERT, with the category": extractor.predict_spans(names, categories),
        "BERT, without it": StemSpanExtractor.load(ablation_checkpoint_directory).predict_spans(
            names, [""] * len(names)
        ),
        **predict_baseline_stems(names),
    }
    scores = {
        method: compute_metrics_by_ambiguity(spans, examples)
        for method, spans in spans_by_method.items()
    }
    for subset in ("all", "in doubt"):
        print(f"\nNames: {subset}")
        print_markdown_table(
            {method: subset_metrics[subset] for method, subset_metrics in scores.items()}
        )

    ambiguous_examples = [
        example for example in examples if example.name.is_ambiguous
    ] * _REPEAT_COUNT
    start = process_time()
    extractor.predict_spans(
        [example.name for example in ambiguous_examples],
        [example.category for example in ambiguous_examples],
    )
    ms_per_name = 1000 * (process_time() - start) / len(ambiguous_examples)
    print(f"\n{ms_per_name:.2f} ms for a name in doubt")
