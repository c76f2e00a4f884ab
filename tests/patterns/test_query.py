"""Parsing and validation of pattern queries."""

import contextlib
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.patterns.synthetic_data import create_listed_names
from toponymy.errors import InputError
from toponymy.patterns.matches import find
from toponymy.patterns.query import Pattern, parse_query


def test_hyphens_determine_the_pattern_position():
    assert [group.patterns[0] for group in parse_query("-by, Llan-, -ing-, berg")] == [
        Pattern("by", "end"),
        Pattern("llan", "start"),
        Pattern("ing", "anywhere"),
        Pattern("berg", "anywhere"),
    ]


@pytest.mark.parametrize(
    ("query", "expected_labels"),
    [
        ("-itz + -ow, -ingen", ["-itz + -ow", "-ingen"]),
        ("-itz and -ow", ["-itz + -ow"]),
        ("Llan- or Aber-", ["Llan- + Aber-"]),
        ("-itz/-ow;", ["-itz + -ow"]),
        ("-itz -ow", ["-itz", "-ow"]),
        ("Llan- Aber- -by", ["Llan-", "Aber-", "-by"]),
        ("–IKON, -ikon + -ikon", ["-ikon"]),
        ("Bad -, Saint--, - am see", ["Bad -", "Saint--", "- am see"]),
        ("-ово", ["-ово"]),
    ],
)
def test_informal_query_syntax_is_normalized(query, expected_labels):
    assert list(map(str, parse_query(query))) == expected_labels
    assert parse_query(", ".join(expected_labels)) == parse_query(query)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (" , ", "Type an ending"),
        ("-", "no letters"),
        ("(a+)+$", "cannot hold “\\(”"),
        ("*by", "cannot hold"),
        ("a" * 41, "limit is 40"),
        ("-a," * 200, "limit is 400"),
        ("a,b,c,d,e,f,g", "takes 6 patterns or groups, not 7"),
        ("+".join("abcdefghijklm"), "limit is 12"),
    ],
)
def test_invalid_query_is_rejected(query, message):
    with pytest.raises(InputError, match=message):
        parse_query(query)


SINGLE_NAME_SOURCE = create_listed_names([("Aa", 0)])


@given(st.text() | st.text("-+, /.'aßİ\u0301\u200d"))
def test_arbitrary_text_is_counted_or_rejected(query):
    with contextlib.suppress(InputError):
        assert find(SINGLE_NAME_SOURCE, query).counts.max() <= 1


def test_worst_case_query_time_is_bounded():
    source = create_listed_names([("a" * 500, 0)] * 1000)
    query = ",".join(
        "+".join(f"aaa{letter}" for letter in "bcdefghijkl" + last_letter)
        for last_letter in "mnopqr"
    )
    start_seconds = time.process_time()
    assert not find(source, query).counts.any()
    assert time.process_time() - start_seconds < 3
