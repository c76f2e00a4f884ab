"""The reports of the Models page agree with the model cards and the documentation."""

import json
import shutil
import subprocess
import sys
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

from toponymy.errors import CheckpointError, ToponymyError
from toponymy.paths import CHECKPOINTS_DIRECTORY, ROOT_DIRECTORY, shipped_atlases
from toponymy.runtime import model_card
from toponymy.text.document import Mention, Role
from toponymy.training.tagger import evaluation
from toponymy.training.tagger.dataset import parse_annotated_passage
from toponymy.ui.models import atlas, derivation, stems, tagger
from toponymy.ui.models.report import MetricTarget

MODELS = [*shipped_atlases(), "tagger", "stems", "derivation"]


def read_documented_row(page, row_prefix):
    """Return the values in the first row of a table that begins with `row_prefix`."""
    lines = (ROOT_DIRECTORY / "docs" / page).read_text(encoding="utf-8").splitlines()
    row = next(line for line in lines if line.startswith(f"| {row_prefix}"))
    cells = (cell.strip(" *").split(" ")[0].rstrip("%") for cell in row.split("|")[2:-1])
    return [float(cell.replace(",", "")) for cell in cells if cell]


def parse_figure_table(report, title):
    """Return the table of the figure called `title`, as floats."""
    (table,) = (figure.table for figure in report.figures if figure.title == title)
    return table.map(lambda cell: float(cell.rstrip("% km").replace(",", "") or "nan"))


@pytest.fixture
def card_directory(tmp_path, monkeypatch):
    """A checkpoints directory that contains only the cards."""
    for model in MODELS:
        (tmp_path / model).mkdir()
        shutil.copy(CHECKPOINTS_DIRECTORY / model / "card.json", tmp_path / model)
    for module in (atlas, tagger, stems, derivation):
        monkeypatch.setattr(module, "CHECKPOINTS_DIRECTORY", tmp_path)
    return tmp_path


@pytest.mark.parametrize("model", MODELS)
def test_recorded_metrics_match_shipped_weights(model):
    # There are no sections if measured.json is missing or was recorded for other weights.
    card = model_card.read_card_with_metrics(CHECKPOINTS_DIRECTORY / model)
    assert card["measured"]
    for name, expected_digest in card["sha256"].items():
        assert (
            sha256((CHECKPOINTS_DIRECTORY / model / name).read_bytes()).hexdigest()
            == expected_digest
        )


def test_atlas_metrics_match_documentation():
    swiss = atlas.build_atlas_report("switzerland")
    for title, row, row_prefix in [
        ("Beside the baselines", "The atlas", "**The Swiss atlas"),
        ("Beside the baselines", "The n-gram expert", "The n-gram expert"),
        ("Beside the post", "The post’s GRU, uniform prior", "The post's GRU with"),
        ("Beside the post", "The post’s GRU, density prior, tempered", "The same with the density"),
    ]:
        actual = parse_figure_table(swiss, title).loc[row, ["Bits gained", "Median error"]]
        assert [*actual] == pytest.approx(
            read_documented_row("methods/evaluation.md", row_prefix)[:2], abs=0.0051
        )
    columns = ["Names scored", "Bits gained", "The expert’s bits", "Bits above the n-gram expert"]
    poland = parse_figure_table(swiss, "Every region").loc["Poland", columns]
    assert [*poland] == pytest.approx(
        read_documented_row("methods/evaluation.md", "[`poland`]")[:4], abs=0.0051
    )


@pytest.mark.parametrize("region", shipped_atlases())
def test_atlas_calibration_curve_matches_coverage_metric(region):
    report = atlas.build_atlas_report(region)
    assert report.headline_metrics.keys() >= {"Bits gained", "Median error"}
    curve = parse_figure_table(report, "Calibration").query("`Region asked for, %` == 80")
    coverage = parse_figure_table(report, "Beside the baselines")["Inside the 80% region"]
    assert len(curve) > 0
    assert [*curve["True places in the region"]] == [*coverage[curve.index]]


@pytest.mark.parametrize("evaluation_set", tagger.EVALUATION_SET_LABELS)
def test_tagger_confusion_matrix_matches_documented_f1(evaluation_set):
    report = tagger.build_tagger_report(evaluation_set)
    f1 = parse_figure_table(report, "Beside the paper and a baseline")["The tagger"]
    assert [*f1] == read_documented_row("methods/evaluation.md", f"`{evaluation_set}`")
    matrix = parse_figure_table(report, "Confusion matrix")
    matrix_f1 = (2 * np.diag(matrix) / (matrix.sum(axis=0) + matrix.sum(axis=1))).drop("None")
    assert [*matrix_f1] == pytest.approx([*f1[matrix_f1.index]], abs=0.0005)


def test_stem_and_derivation_metrics_match_documentation():
    model_row, *_, paper_row = (
        parse_figure_table(stems.build_stem_report(), "Beside the paper and baselines")
        .to_numpy()
        .tolist()
    )
    assert model_row == read_documented_row("methods/evaluation.md", "BERT, with the category")[:4]
    assert paper_row == read_documented_row("methods/evaluation.md", "The paper's BERT, with")

    report = derivation.build_derivation_report()
    table = parse_figure_table(report, "Beside the baselines")
    assert [*table.loc["The paper’s rules"]] == read_documented_row(
        "methods/evaluation.md", "The paper's rules"
    )[:3]
    (true_positives, false_negatives), (false_positives, _) = parse_figure_table(
        report, "Confusion matrix"
    ).to_numpy()
    precision = true_positives / (true_positives + false_positives)
    recall = true_positives / (true_positives + false_negatives)
    assert [precision, recall] == pytest.approx(
        read_documented_row("methods/evaluation.md", "**`derive`")[:2], abs=0.005
    )


@pytest.mark.parametrize(("value", "expected"), [(0.769, False), (0.77, True), (0.831, False)])
def test_target_is_met_only_within_bounds(value, expected):
    target = MetricTarget("Inside", value, {"least": 0.77, "most": 0.83})
    assert (target.is_met, target.bounds_text) == (expected, "0.770 to 0.830")


def test_report_omits_figures_without_recorded_metrics(card_directory):
    card = json.loads((card_directory / "austria" / "card.json").read_bytes())
    (card_directory / "austria" / "card.json").write_text(json.dumps(card | {"scores": {}}))
    reports = [
        atlas.build_atlas_report("austria"),
        atlas.build_atlas_report("poland"),
        tagger.build_tagger_report("roles-dev"),
    ]
    reports += [stems.build_stem_report(), derivation.build_derivation_report()]
    assert [len(report.figures) for report in reports] == [1, 1, 1, 1, 3]
    assert [target.label for target in reports[1].targets] == ["Inside the 80% region"]
    assert np.isnan(parse_figure_table(reports[0], "Every region").loc["Austria"]).all()
    assert all(figure.chart.to_dict() for report in reports[1:] for figure in report.figures)


def test_recording_keeps_other_sections_until_the_weights_change(card_directory):
    checkpoint_directory = card_directory / "stems"
    model_card.record_metrics(checkpoint_directory, "first", "run one", {"f1": 0.5})
    model_card.record_metrics(checkpoint_directory, "second", "run two", {})
    card = model_card.read_card_with_metrics(checkpoint_directory)
    assert card.pop("measured") == {
        "first": {"command": "run one", "f1": 0.5},
        "second": {"command": "run two"},
    }
    (checkpoint_directory / "card.json").write_text(
        json.dumps(card | {"sha256": {"stems.onnx": "retrained"}})
    )
    assert model_card.read_card_with_metrics(checkpoint_directory)["measured"] == {}


def test_corrupt_metrics_file_and_unknown_region_raise_errors(card_directory):
    (card_directory / "stems" / "measured.json").write_text("[1")
    with pytest.raises(CheckpointError, match=r"measured\.json in “stems”"):
        stems.build_stem_report()
    with pytest.raises(ToponymyError, match="There is no region called"):
        atlas.build_atlas_report("../tagger")
    with pytest.raises(ToponymyError, match="Only the shipped atlases"):
        atlas.build_atlas_report("yours")


def test_country_view_gets_the_report_of_the_world(card_directory):
    scores = {"bits_gained": 5.0, "median_error_km": 230.0, "right_country": 0.63}
    curve = [{"level": 80, "said": 0.8, "true": 0.79}]
    sections = {
        "dev": {"scores": {"The atlas": scores}, "calibration": {"The atlas": curve}},
        "countries": {"scores": {"The atlas": {"right_country": 0.77}}},
        "all_countries": {"scores": {"The atlas": {"right_country_of_all": 0.63}}},
    }
    for section_name, metrics in sections.items():
        model_card.record_metrics(card_directory / "world", section_name, "run", metrics)
    report = atlas.build_atlas_report("japan")
    assert "Japan is a view of the world atlas" in report.caveats[0]
    assert {target.label: (target.value, target.is_met) for target in report.targets} == {
        "Right country": (0.77, True),
        "Right country, among all": (0.63, True),
        "Median error": (230, False),
    }
    assert all(figure.chart.to_dict() for figure in report.figures)


def test_span_boundary_error_counts_as_none_and_is_excluded_from_calibration():
    passage = parse_annotated_passage("[Leeds|T], [York|P] and [New Hull|I]")
    mentions = [
        Mention(0, 5, "Leeds", Role.TARGET, 0.96),
        Mention(7, 11, "York", Role.TARGET, 0.92),
        Mention(20, 24, "Hull", Role.INCIDENTAL, 0.5),
    ]
    spans = evaluation.align_predictions(lambda _: mentions, [passage])
    counts = pd.DataFrame(evaluation.compute_role_confusion_matrix(spans)).T.stack()
    assert {*counts[counts == 1].index} == {
        ("TARGET", "TARGET"), ("PARENT", "TARGET"), ("INCIDENTAL", "NONE"), ("NONE", "INCIDENTAL"),
    }  # fmt: skip
    assert evaluation.compute_calibration_curve(spans) == [{"names": 2, "said": 0.94, "true": 0.5}]


def test_reports_do_not_import_model_libraries():
    code = (
        "import sys; from toponymy.ui.models import atlas, derivation, stems, tagger; "
        "print(*sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"tokenizers", "xgboost", "torch"} & {*process.stdout.split()}
