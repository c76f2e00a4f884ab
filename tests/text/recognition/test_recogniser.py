"""Spans and roles from the shipped tagger, and validation of its checkpoint."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toponymy.errors import CheckpointError
from toponymy.paths import ROOT_DIRECTORY
from toponymy.runtime.model_card import CARD_FILENAME
from toponymy.text.recognition.recogniser import (
    MODEL_FILENAME,
    TAGGER_CHECKPOINT_DIRECTORY,
    TOKENIZER_FILENAME,
    Recogniser,
)
from toponymy.text.resolution.resolver import resolve_mentions


@pytest.fixture(scope="module")
def predict():
    return Recogniser.load().predict


def get_role_by_name(mentions):
    return {mention.text: mention.role for mention in mentions}


def test_roles_in_london_ontario_example(predict):
    role_by_name = get_role_by_name(
        predict(
            "London is a city in Ontario, Canada. Its station, situated on York Street, has rail "
            "links to the neighbouring towns of Woodstock, and onward to Toronto."
        )
    )
    assert list(role_by_name) == [
        "London",
        "Ontario",
        "Canada",
        "York Street",
        "Woodstock",
        "Toronto",
    ]
    assert [role_by_name[name] for name in ("London", "Ontario", "Canada", "Toronto")] == [
        "target", "parent", "parent", "incidental",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "I'm on York Street in London, getting ready for my trip to Ontario",
            {"York Street": "target", "London": "parent", "Ontario": "incidental"},
        ),
        (
            "Ashwell is a village in Rutland, on the River Gwash. It is bordered by Teigh, "
            "includes the hamlet of Westfield, and is twinned with Bayeux.",
            {
                "Ashwell": "target",
                "Rutland": "parent",
                "River Gwash": "crossing",
                "Teigh": "adjacent",
                "Westfield": "child",
                "Bayeux": "incidental",
            },
        ),
        ("STORM HITS FT. WAYNE, IND.", {"FT. WAYNE": "target", "IND.": "parent"}),
        ("BRIDGE REOPENS IN ST. JOSEPH, MO.", {"ST. JOSEPH": "target", "MO.": "parent"}),
        ("DOVER, Del. — Officials said…", {"DOVER": "target", "Del.": "parent"}),
        ("YUMA, Ariz. — A crop duster crashed.", {"YUMA": "target", "Ariz.": "parent"}),
        ("Springfield, MO", {"Springfield": "target", "MO": "parent"}),
        ("Yakima, WA", {"Yakima": "target", "WA": "parent"}),
        ("Athens, Georgia", {"Athens": "target", "Georgia": "parent"}),
        ("Cordoba, Spain", {"Cordoba": "target", "Spain": "parent"}),
    ],
)
def test_predicted_roles_match_expected(predict, text, expected):
    assert get_role_by_name(predict(text)) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("the UK", "UK"),
        ("Nairobi", "Nairobi"),
        ("Montevideo", "Montevideo"),
        ("He flew to Athens", "Athens"),
        ("stuck at the airport in denver", "denver"),
        ("my cat hates living in tucson lol", "tucson"),
        ("Ten Reasons To Visit Prague", "Prague"),
        ("Nine Hidden Gems Worth Finding In Antwerp", "Antwerp"),
        ("Western Europe", "Western Europe"),
        ("🎉Denver", "Denver"),
        ("sunrise over👩‍👩‍👧Helsinki🇫🇮❤️", "Helsinki"),
        ("We spent the summer in San\nAntonio with friends.", "San\nAntonio"),
        ("The parcel was last seen in Santa  \r\n Barbara.", "Santa  \r\n Barbara"),
        ("They live in Asuncio\u0301n.", "Asuncio\u0301n"),
        ("They live in Lome\u0301.", "Lome\u0301"),
    ],
)
def test_name_is_detected_despite_case_emoji_whitespace_and_accents(predict, text, name):
    assert [mention.text for mention in predict(text)] == [name]


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n\t ",
        "🎉🎉",
        "Georgia Smith met Paris Hilton",
        "Asia Thompson argued with Kingston Reed.",
        "European officials",
        "Norwegian fishermen blamed Portuguese rivals.",
        "Stir the onions until they soften.",
    ],
)
def test_people_and_demonyms_are_not_places(predict, text):
    assert predict(text) == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.text(st.characters(), max_size=6)
        | st.sampled_from([" in Paris", "São Paulo", "İzmir", "\ud83c", "🎉", " \r\n\t", "[SEP]"]),
        max_size=12,
    ).map("".join)
)
def test_mentions_are_ordered_and_offsets_match_text(predict, text):
    mentions = predict(text)
    assert all(
        mention.text == text[mention.start : mention.end] == mention.text.strip() != ""
        for mention in mentions
    )
    assert all(0 < mention.confidence <= 1 and mention.place is None for mention in mentions)
    assert all(left.end <= right.start for left, right in pairwise(mentions))


def test_roles_at_end_of_long_text_are_relative_to_subject(predict):
    text = (
        "Marlby is a town in Norfolk, England. "
        + "The weekly market sells bread, wool and cheese, and draws a large crowd. " * 70
        + "Buses run from Norwich to Marlby. The town is bordered by Thornley."
    )
    assert [(mention.text, mention.role) for mention in predict(text)[-3:]] == [
        ("Norwich", "incidental"), ("Marlby", "target"), ("Thornley", "adjacent"),
    ]  # fmt: skip


def test_calibration_lowers_confidence_without_changing_places(predict):
    text = "Quellby, near Dublin, lies in Ohio. Paris and Athens, Georgia, sent help to Dublin."
    calibrated = resolve_mentions(text, predict(text)).mentions
    raw = resolve_mentions(
        text, [replace(mention, confidence=mention.trust) for mention in calibrated]
    ).mentions
    assert {mention.confidence < mention.raw_confidence for mention in calibrated} == {True}
    assert [replace(mention, confidence=mention.raw_confidence) for mention in calibrated] == raw


def test_predict_is_thread_safe(predict):
    texts = [f"Snow fell in {name}, Norway." for name in ("Bergen", "Tromsø", "Bodø", "Alta")] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(predict, texts)) == [predict(text) for text in texts]


def test_inference_does_not_import_torch_or_transformers():
    code = (
        "import sys; from toponymy.text.recognition.recogniser import Recogniser;"
        "Recogniser.load().predict('Oslo'); print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT_DIRECTORY).strip()
        == b"set()"
    )


@pytest.mark.parametrize("name", [CARD_FILENAME, MODEL_FILENAME, TOKENIZER_FILENAME])
def test_checkpoint_error_names_damaged_or_missing_file(tmp_path, name):
    checkpoint_directory = shutil.copytree(TAGGER_CHECKPOINT_DIRECTORY, tmp_path / "tagger")
    (checkpoint_directory / name).write_bytes((checkpoint_directory / name).read_bytes()[:100])
    with pytest.raises(CheckpointError, match=f"{name} is damaged"):
        Recogniser.load(checkpoint_directory)
    (checkpoint_directory / name).unlink()
    with pytest.raises(CheckpointError, match=f"{name} is missing"):
        Recogniser.load(checkpoint_directory)


def test_newer_checkpoint_format_is_rejected(tmp_path):
    (tmp_path / CARD_FILENAME).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(CheckpointError, match="upgrade"):
        Recogniser.load(tmp_path)
