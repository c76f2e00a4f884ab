"""Typed session state and the per-session cache."""

import gc
import weakref
from dataclasses import dataclass, field

import pytest
import streamlit as st

from toponymy.errors import InputError
from toponymy.ui.state import session_cache
from toponymy.ui.state.session import get_session_state


class Payload:
    """An object that supports weak references."""


@dataclass
class ExampleState:
    names: list[str] = field(default_factory=list)


@pytest.fixture(autouse=True)
def empty_session(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})


def test_state_persists_within_a_session_only(monkeypatch):
    get_session_state(ExampleState).names.append("Bern")
    assert get_session_state(ExampleState).names == ["Bern"]
    monkeypatch.setattr(st, "session_state", {})
    assert get_session_state(ExampleState).names == []


def test_result_is_computed_once_and_freed_before_recomputation():
    first_result = weakref.ref(session_cache.memoize_in_session("key", 1, Payload))
    assert session_cache.memoize_in_session("key", 1, Payload) is first_result()
    assert session_cache.memoize_in_session("key", 2, first_result) is None


def test_discarded_result_is_freed():
    result = weakref.ref(session_cache.memoize_in_session("key", 1, Payload))
    session_cache.discard_memoized("key")
    assert result() is None


def test_error_is_cached_without_its_stack_frames():
    references = []

    def raise_error():
        payload = Payload()
        references.append(weakref.ref(payload))
        raise InputError("Too large.")

    for _ in range(2):
        with pytest.raises(InputError, match="Too large"):
            session_cache.memoize_in_session("key", 1, raise_error)
    gc.collect()
    assert [reference() for reference in references] == [None]
