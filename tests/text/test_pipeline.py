"""End-to-end tests of `toponymy.tag` with the shipped tagger."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toponymy import tag
from toponymy.errors import InputError
from toponymy.paths import ROOT_DIRECTORY
from toponymy.text.pipeline import MAX_CHARACTERS, validate_text

LONDON = "London is a city in southwestern Ontario, Canada, on the Thames River."


def tag_places(text, **options):
    return {
        mention.place.name: mention.place
        for mention in tag(text, **options).mentions
        if mention.place
    }


def test_london_resolves_to_ontario():
    subject = tag(LONDON).subject
    assert (subject.name, *subject.parents) == ("London", "Ontario", "Canada")


@pytest.mark.parametrize(
    ("text", "name", "expected_parent"),
    [
        ("I'm on York Street in London, packing before a trip to Ontario.", "London", "England"),
        ("STORM HITS FT. WAYNE, IND.", "Fort Wayne", "Indiana"),
        ("DOVER, Del. — Officials said the road would stay closed.", "Dover", "Delaware"),
        ("Springfield, MO", "Springfield", "Missouri"),
        ("Prices are rising in the UK.", "United Kingdom", "Europe"),
        ("stuck at the airport in denver", "Denver", "Colorado"),
        ("Ten Reasons To Visit Prague", "Prague", "Czechia"),
        ("Nairobi", "Nairobi", "Kenya"),
        ("He flew to Athens", "Athens", "Greece"),
        ("Athens, Georgia", "Athens", "United States"),
        ("Cordoba, Spain", "Córdoba", "Spain"),
        ("🎉Denver", "Denver", "Colorado"),
        ("We moved to San\nFrancisco last year.", "San Francisco", "California"),
    ],
)
def test_name_resolves_to_expected_place(text, name, expected_parent):
    assert expected_parent in tag_places(text)[name].parents


def test_world_region_does_not_resolve_to_town():
    assert [place.kind for place in tag_places("Prices rose in Western Europe.").values()] == [
        "region"
    ]


@pytest.mark.parametrize(
    "text", ["", " \n\t", "Georgia Smith met Paris Hilton", "European officials", "It rained."]
)
def test_text_without_places_has_no_mentions(text):
    document = tag(text)
    assert (document.text, document.mentions, document.subject) == (text, [], None)


def test_fictional_names_have_low_place_confidence():
    document = tag("Hobbiton is a village in the Shire, west of Bree and far from Mordor.")
    assert document.mentions
    assert max(mention.place_confidence for mention in document.mentions) < 0.5


def test_hint_changes_resolved_place():
    text = "Two people were hurt in a crash in Athens on Monday."
    assert tag_places(text)["Athens"].country == "GR"
    assert "Ohio" in tag_places(text, hint="this is an Ohio paper")["Athens"].parents


@pytest.mark.parametrize(
    ("text", "hint", "expected_message"),
    [
        (None, None, "text must be a string"),
        (b"Paris", None, "text must be a string"),
        ("PK\x03\x04\x00\x00Paris", None, "binary"),
        (bytes(range(1, 256)).decode(errors="replace"), None, "binary"),
        ("x" * (MAX_CHARACTERS + 1), None, "1,000,000"),
        ("Paris", "qwzx", "hint"),
        ("", "qwzx", "hint"),
    ],
    ids=["none", "bytes", "nul", "undecodable", "long", "hint", "hint without text"],
)
def test_invalid_input_raises_one_sentence_error(text, hint, expected_message):
    with pytest.raises(InputError, match=expected_message) as error:
        tag(text, hint=hint)
    assert ". " not in str(error.value)


def test_max_length_and_single_replacement_character_are_accepted():
    assert validate_text("x" * MAX_CHARACTERS) is None
    assert "Oslo" in tag_places("The caf\ufffd is in Oslo.")


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(["Paris", "in Ohio", ", ", "\r\n", "   ", "🎉", "<b>"])
        | st.text(st.characters(exclude_categories=["Cc"]), max_size=5),
        max_size=12,
    ).map(" ".join)
)
def test_mention_offsets_match_text(text):
    mentions = tag(text).mentions
    assert [text[mention.start : mention.end] for mention in mentions] == [
        mention.text for mention in mentions
    ]


def test_concurrent_calls_return_equal_documents():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tag, [LONDON] * 8)) == [tag(LONDON)] * 8


def test_package_import_does_not_load_large_libraries():
    code = "import sys, toponymy; print({'numpy', 'onnxruntime', 'shapely'} & set(sys.modules))"
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT_DIRECTORY, capture_output=True, check=True
    )
    assert process.stdout.strip() == b"set()"
