"""Streamlit's external IP lookup is disabled. The lookup is mocked, so nothing is requested."""

import pytest
from streamlit import net_util
from streamlit.web import cli as streamlit_cli
from streamlit.web.server.server_util import is_url_from_allowed_origins

from toponymy.cli import app


@pytest.fixture(autouse=True)
def _mock_ip_lookups(monkeypatch):
    monkeypatch.setattr(net_util, "get_external_ip", lambda: pytest.fail("IP lookup was called"))
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: None)


def test_app_command_disables_external_ip_lookup(run_command, monkeypatch):
    monkeypatch.setattr(streamlit_cli, "main", lambda *_, **__: None)
    monkeypatch.setattr(app, "_preload_default_atlas", lambda: None)
    assert run_command("app").returncode == 0
    assert not is_url_from_allowed_origins("https://example.invalid")


def test_page_disables_external_ip_lookup(open_page):
    assert not open_page("Models").exception
    assert not is_url_from_allowed_origins("https://example.invalid")
