import gzip
import json
from hashlib import sha256
from random import Random

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BertConfig, BertModel, BertTokenizer

from toponymy.errors import InputError
from toponymy.paths import ROOT_DIRECTORY
from toponymy.text.document import Mention, Role
from toponymy.text.recognition.recogniser import Recogniser, load_onnx_tagger
from toponymy.training.tagger.augmentation import PassageAugmenter, PassageGrammar
from toponymy.training.tagger.collation import collate_batch, encode_passage
from toponymy.training.tagger.config import TaggerConfig
from toponymy.training.tagger.dataset import (
    LabeledSpan,
    Passage,
    parse_annotated_passage,
    read_passages,
)
from toponymy.training.tagger.evaluation import compute_f1_by_role, fit_calibration
from toponymy.training.tagger.model import compute_class_weights
from toponymy.training.tagger.quantization import apply_smoothquant, export_tagger, quantize_graph
from toponymy.training.tagger.train import TaggerDataSources, create_tagger, train_tagger

LINES = ["[Ash|T] is in [Kent|P].", "Rain in [Deal|T], near [Ash|I].", "Rain is near."]
VOCABULARY = "[PAD] [UNK] [CLS] [SEP] [MASK] . , ! ? ash is in kent rain deal near"
GRAMMAR_PATH = ROOT_DIRECTORY / "training-data" / "grammar.txt"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("encoder")
    vocabulary = {word: index for index, word in enumerate(VOCABULARY.split())}
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )
    BertModel(config).save_pretrained(directory)
    BertTokenizer(vocab=vocabulary).save_pretrained(directory)
    return str(directory)


@pytest.fixture
def passages_path(tmp_path):
    path = tmp_path / "passages.txt"
    path.write_text("\n".join(LINES * 12))
    return path


@pytest.mark.parametrize("head", ["topo", "linear"])
def test_onnx_export_matches_torch(encoder, head):
    model, tokenizer = create_tagger(TaggerConfig(encoder, head, frozen=1))
    torch.nn.init.normal_(model.case_embeddings, std=0.01)
    torch.nn.init.normal_(model.gap_embeddings, std=0.01)
    graph = export_tagger(
        apply_smoothquant(
            model,
            [encode_passage(parse_annotated_passage(line), tokenizer).inputs for line in LINES],
        )
    )
    float_tagger, quantized_tagger = (
        load_onnx_tagger(graph),
        load_onnx_tagger(quantize_graph(graph)),
    )
    for text in ["Ash", "RAIN in\nDeal, near ash. " * 20]:
        inputs = tokenizer.add_special_tokens(tokenizer.tokenize(text).inputs)
        expected = model.eval()(torch.from_numpy(inputs)[None])[0].detach().numpy()
        assert float_tagger(inputs) == pytest.approx(expected, abs=1e-4)
        assert quantized_tagger(inputs) == pytest.approx(expected, abs=float(np.ptp(expected)) / 20)


def test_shipped_weights_cannot_saturate_sixteen_bit_sums():
    graph = onnx.load(ROOT_DIRECTORY / "checkpoints/tagger/tagger.onnx").graph
    weights = {node.input[1] for node in graph.node if node.op_type == "MatMulInteger"}
    arrays = [onnx.numpy_helper.to_array(t) for t in graph.initializer if t.name in weights]
    assert 2 * 255 * max(np.abs(array.astype(int)).max() for array in arrays) < 2**15


def test_padding_does_not_change_logits(encoder):
    model, tokenizer = create_tagger(TaggerConfig(encoder, frozen=1))
    batch = collate_batch(
        [encode_passage(parse_annotated_passage(line), tokenizer) for line in LINES]
    )
    unpadded_logits = model.eval()(batch.inputs[:1, batch.attention_mask[0]])
    assert torch.allclose(
        model(batch.inputs, batch.attention_mask)[:1, batch.attention_mask[0]],
        unpadded_logits,
        atol=1e-5,
    )


def test_training_fits_data_and_resumes_to_identical_weights(encoder, passages_path, tmp_path):
    config = TaggerConfig(encoder, frozen=0, epochs=8, rate=3e-3, pieces=40)
    train_tagger(TaggerDataSources([passages_path]), tmp_path / "uninterrupted", config)
    mentions = Recogniser.load(tmp_path / "uninterrupted").predict("Ash is in Kent.")
    assert [(m.text, m.role) for m in mentions] == [("Ash", "target"), ("Kent", "parent")]

    def interrupt_training(_stage, fraction):
        if fraction > 0.55:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_tagger(
            TaggerDataSources([passages_path]), tmp_path / "resumed", config, interrupt_training
        )
    fractions = []
    train_tagger(
        TaggerDataSources([passages_path]),
        tmp_path / "resumed",
        config,
        lambda _, fraction: fractions.append(fraction),
    )
    assert fractions[0] == 0.5
    uninterrupted_graph, resumed_graph = (
        (tmp_path / name / "tagger.onnx").read_bytes() for name in ("uninterrupted", "resumed")
    )
    assert uninterrupted_graph == resumed_graph


def test_command_records_arguments_and_metrics_in_card(
    run_command, encoder, passages_path, tmp_path
):
    arguments = [
        passages_path,
        "--out",
        tmp_path / "out",
        "--encoder",
        encoder,
        "--score",
        passages_path,
    ]
    result = run_command("train-tagger", *arguments, "--grammar", GRAMMAR_PATH, "--epochs", 1)
    assert result.returncode == 0
    card = json.loads((tmp_path / "out/card.json").read_text())
    assert card["command"].startswith("toponymy train-tagger passages.txt --out out")
    assert card["data"]["grammar"] == "grammar.txt"
    assert "TARGET" in card["scores"]["passages"]
    assert card["calibration"]["slope"] > 0
    result = run_command("train-tagger", "absent.txt", "--out", "out")
    assert result.returncode == 1
    assert "missing" in result.stderr


def test_class_weights_give_every_role_the_same_total():
    roles = [0] * 50 + [1] * 30 + [2, 3, 4, 5] * 5
    assert (
        compute_class_weights(roles) * torch.bincount(torch.tensor(roles))
    ).tolist() == pytest.approx([100 / 6] * 6)


def test_inline_annotations_are_parsed_to_spans():
    assert parse_annotated_passage(r"In\n[Ash|T], [Kent|P]") == Passage(
        "In\nAsh, Kent", (LabeledSpan(3, 6, "TARGET"), LabeledSpan(8, 12, "PARENT"))
    )


def test_malformed_line_error_gives_line_number(tmp_path):
    (tmp_path / "bad.txt").write_text("[Ash|T]\n[Kent|Q]")
    with pytest.raises(InputError, match="Line 2"):
        read_passages([tmp_path])


@settings(derandomize=True, deadline=None)
@given(st.integers())
def test_augmentation_keeps_spans_on_their_names(seed):
    passage = parse_annotated_passage(
        "[Großdorf|T] is a town in [New York|P]. It sells wool. Buses from [Elmby|I] reach "
        "[Großdorf|T] by way of the old bridge."
    )
    augmented = PassageAugmenter([passage])(passage, Random(seed))
    names = [augmented.text[span.start : span.end].casefold().split() for span in augmented.spans]
    assert [span.role for span in augmented.spans] == [span.role for span in passage.spans]
    assert names[0] == names[3]
    assert [len(name) for name in names] == [1, 2, 1, 1]
    assert {word for name in names for word in name} <= {"grossdorf", "new", "york", "elmby"}


def test_grammar_passages_contain_no_markup():
    grammar, rng = PassageGrammar(GRAMMAR_PATH), Random(0)
    passages = [grammar.sample_passage(rng) for _ in range(2000)]
    assert not any(set(passage.text) & set("{}[]|") for passage in passages)
    assert 0.1 < np.mean([not passage.spans for passage in passages]) < 0.6


def test_grammar_with_undefined_rule_is_rejected(tmp_path):
    (tmp_path / "grammar.txt").write_text("== passage\nRain in {city}")
    with pytest.raises(InputError, match="city"):
        PassageGrammar(tmp_path / "grammar.txt")


def test_f1_requires_exact_span_and_role():
    def predict_mentions(_text):
        return [Mention(0, 3, "Ash", Role.TARGET, 1), Mention(7, 11, "Kent", Role.ADJACENT, 1)]

    other_role = parse_annotated_passage("[Ash|T] in [Kent|P]")
    assert compute_f1_by_role(predict_mentions, [other_role]) == {
        "TARGET": 1, "PARENT": 0, "ADJACENT": 0, "all": 0.5, "spans": 1,
    }  # fmt: skip
    longer_span = parse_annotated_passage("[Ash|T] in [Kent Downs|A]")
    assert compute_f1_by_role(predict_mentions, [longer_span])["ADJACENT"] == 0
    coarse = Passage("Ash in Kent", (LabeledSpan(0, 3, "TARGET"), LabeledSpan(7, 11, "OTHER")))
    assert compute_f1_by_role(predict_mentions, [coarse])["OTHER"] == 1


def test_calibration_matches_accuracy_and_defaults_to_identity():
    def predict_mentions(text):
        return [Mention(0, 3, "Ash", Role.TARGET, float(text[4:]))]

    lines = ["[Ash|T] .99"] * 270 + ["[Ash|P] .99"] * 30 + ["[Ash|T] .8", "[Ash|P] .8"] * 150
    calibration = fit_calibration(
        predict_mentions, [parse_annotated_passage(line) for line in lines]
    )
    assert calibration(np.array([0.8, 0.99, 1])) == pytest.approx([0.5, 0.9, 1], abs=0.02)
    assert fit_calibration(predict_mentions, []) == (1, 0)


def test_join_excerpts_uses_only_training_split(run_command, tmp_path):
    rows = [
        {"text": "Ash is old. Yes. See it.", "split": "train"},
        {"text": "Deal", "split": "dev"},
    ]
    keep, spans = [[0, 11], [17, 24]], [[0, 3, "TARGET"]]
    labels = [
        {"article": sha256(row["text"].encode()).hexdigest()[:12], "keep": keep, "spans": spans}
        for row in rows
    ]
    (tmp_path / "a.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    (tmp_path / "labels").write_text("\n".join(map(json.dumps, labels)))
    lines = run_command("join-excerpts", "a.gz", "labels").stdout.splitlines()
    assert list(map(json.loads, lines)) == [{"text": "Ash is old. See it.", "spans": spans}]

    (tmp_path / "labels").write_text("not JSON")
    result = run_command("join-excerpts", "a.gz", "labels")
    assert result.returncode == 1
    assert "Cannot join “labels”" in result.stderr
