import json

import geopandas as gpd
import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from toponymy.derivation.pointer import (
    STEM_CHECKPOINT_DIRECTORY,
    PromptEncoder,
    StemSpanExtractor,
    borrowed,
)
from toponymy.derivation.stems import parse
from toponymy.errors import InputError
from toponymy.paths import ROOT_DIRECTORY
from toponymy.runtime.onnx_session import create_session
from toponymy.training.stems.config import StemConfig
from toponymy.training.stems.dataset import (
    StemExample,
    label_stems_by_rules,
    read_stem_examples,
    remove_evaluation_overlap,
)
from toponymy.training.stems.evaluation import compute_metrics_by_ambiguity, compute_stem_metrics
from toponymy.training.stems.model import export_stem_model
from toponymy.training.stems.train import create_stem_model

VOCABULARY = "[PAD] [UNK] [CLS] [SEP] [MASK] town airport dam new paltz ada jones creek ##ville"
FEATURES = [  # name, category, longitude, expected stem key
    ("New Paltz", "town", -74.0, "newpaltz"),
    ("Jones New Paltz Airport", "airport", -74.01, "newpaltz"),
    ("Ada Jones Airport", "airport", -74.02, ""),
    ("Ada", "town", -96.0, "ada"),
    ("Scs Jones Creek Dam 4", "dam", -80.0, "jones"),
    ("Northeast Township", "township", -85.0, ""),
]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(VOCABULARY.split()), num_hidden_layers=2, **sizes)
    BertModel(config).save_pretrained(directory)
    BertTokenizer(vocab={word: i for i, word in enumerate(VOCABULARY.split())}).save_pretrained(
        directory
    )
    return str(directory)


@pytest.fixture
def features():
    names, categories, longitudes, _ = zip(*FEATURES, strict=True)
    points = gpd.points_from_xy(longitudes, [40] * len(names))
    return gpd.GeoDataFrame({"name": names, "category": categories}, geometry=points, crs=4326)


def create_example(name, start, stop):
    return StemExample(parse(name, "airport"), "airport", range(start, stop))


def test_stem_is_shared_only_with_nearby_source(features):
    assert [example.stem_key for example in label_stems_by_rules(features)] == [
        key for *_, key in FEATURES
    ]


def test_evaluation_names_and_stems_are_removed_from_training():
    evaluation_examples = [
        create_example("New Paltz Airport", 0, 2),
        create_example("Ada Jones Field", 0, 0),
    ]
    overlapping = [
        create_example("Newpaltz Strip", 0, 1),
        create_example("Ada New Paltz Field", 0, 1),
        evaluation_examples[1],
    ]
    disjoint = [create_example("New Ulm Airport", 0, 2), create_example("Site 4", 0, 0)]
    assert remove_evaluation_overlap(overlapping + disjoint, evaluation_examples) == disjoint


def test_stem_outside_its_name_is_rejected(tmp_path):
    (tmp_path / "stems.csv").write_text("name,category,stem\nAda Airport,airport,Ulm\n")
    with pytest.raises(InputError, match="“Ulm” is not in “Ada Airport”"):
        read_stem_examples(tmp_path / "stems.csv")


def test_stem_metrics_require_exact_match():
    examples = [create_example("New Ulm Field", 0, 2)] * 3 + [create_example("Jones Field", 0, 0)]
    scores = compute_stem_metrics([range(2), range(1, 2), range(0), range(0)], examples)
    assert scores == {"accuracy": 0.5, "precision": 0.5, "recall": 0.333, "F1": 0.4}


def test_onnx_export_matches_torch(encoder):
    model, tokenizer_json = create_stem_model(StemConfig(encoder))
    session, encode_prompt = create_session(export_stem_model(model)), PromptEncoder(tokenizer_json)
    for name, batch_size in [("", 1), ("Ada", 1), ("New Paltzville Creek Dam " * 4, 3)]:
        prompts = torch.tensor([encode_prompt(parse(name, "dam"), "dam")] * batch_size)
        (scores,) = session.run(None, {"prompts": prompts.numpy()})
        assert scores == pytest.approx(model.eval()(prompts).detach().numpy(), abs=1e-4)


def test_command_saves_model_that_fits_training_names(run_command, encoder, features, tmp_path):
    features_path, labels_path = tmp_path / "features.geojson", tmp_path / "stems.csv"
    features_path.write_text(features.to_json())
    labels_path.write_text("name,category,stem\nUlm Airport,airport,Ulm\n")
    options = ["--score", labels_path, "--out", tmp_path / "m", "--encoder", encoder]
    assert run_command("train-stems", features_path, *options, "--epochs", 70).returncode == 0
    names, categories, stems = zip(
        *(example for example in label_stems_by_rules(features) if example.name.is_ambiguous),
        strict=True,
    )
    assert StemSpanExtractor.load(tmp_path / "m").predict_spans(names, categories) == list(stems)
    assert str(tmp_path) not in (tmp_path / "m" / "card.json").read_text()


def test_shipped_card_metrics_match_shipped_model():
    examples = read_stem_examples(ROOT_DIRECTORY / "training-data" / "derivation" / "stems.csv")
    predicted_spans = borrowed(
        [example.name for example in examples], [example.category for example in examples]
    )
    card = json.loads((STEM_CHECKPOINT_DIRECTORY / "card.json").read_bytes())
    assert compute_metrics_by_ambiguity(predicted_spans, examples)["all"] == pytest.approx(
        card["scores"]["all"], abs=0.02
    )
