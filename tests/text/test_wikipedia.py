"""Tests of the Wikipedia client against a local mock of the MediaWiki API."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from streamlit.testing.v1 import AppTest

from toponymy.errors import InputError
from toponymy.paths import ROOT_DIRECTORY
from toponymy.text import wikipedia
from toponymy.text.wikipedia import AmbiguousTitleError, WikipediaError

LEEDS_EXTRACT = (
    "Leeds is a city in England.\n\n\n== History ==\nIt grew.\n\n\n== References ==\nA book."
)


class MockApiHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((dict(parse_qsl(urlsplit(self.path).query)), self.headers))
        if not self.server.responses:
            self.server.stop_event.wait()
            return
        status, headers, body = self.server.responses.pop(0)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class MockApiServer(ThreadingHTTPServer):
    """Sends the queued responses in order, and blocks when the queue is empty."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockApiHandler)
        self.requests, self.responses, self.stop_event = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/w/api.php"

    def queue_response(self, body, status=200, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.responses.append((status, headers or {}, content))

    def queue_page(self, title, continuation=None, **fields):
        pages = [{"ns": 0, "title": title, **fields}]
        self.queue_response(
            {"query": {"pages": pages}} | ({"continue": continuation} if continuation else {})
        )

    def stop_serving(self):
        self.stop_event.set()
        self.shutdown()
        self.server_close()


@pytest.fixture(autouse=True)
def api_server(monkeypatch):
    server = MockApiServer()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setattr(wikipedia, "API_URL", server.url)
    monkeypatch.setattr(wikipedia, "_rate_limiter", wikipedia._RateLimiter())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.stop_serving()


def test_article_is_plain_text_without_appendices(api_server):
    api_server.queue_page("Leeds", extract=LEEDS_EXTRACT)
    assert wikipedia.fetch("Leeds").text == "Leeds is a city in England.\n\nHistory\nIt grew."


def test_url_uses_title_after_redirect(api_server):
    api_server.queue_page("Córdoba, Spain", extract="A city.")
    article = wikipedia.fetch("Cordova")
    assert api_server.requests[0][0]["redirects"] == "1"
    assert article.url == "https://en.wikipedia.org/wiki/C%C3%B3rdoba,_Spain"


def test_user_agent_includes_version_and_contact(api_server, monkeypatch):
    monkeypatch.setenv("TOPONYMY_CONTACT", "maps@example.org\n")
    api_server.queue_page("Leeds", extract=LEEDS_EXTRACT)
    wikipedia.fetch("Leeds")
    version = ProjectMetadata(str(ROOT_DIRECTORY), PluginManager()).version
    user_agent = api_server.requests[0][1]["User-Agent"]
    assert user_agent.startswith(f"ToponymyAtlas/{version} (maps@example.org) ")


@pytest.mark.parametrize(
    ("title_or_link", "title"),
    [
        ("  London,  Ontario ", "London, Ontario"),
        ("St. Louis#History", "St. Louis"),
        ("Biel/Bienne", "Biel/Bienne"),
        ("https://en.wikipedia.org/wiki/London,_Ontario#History", "London, Ontario"),
        ("HTTP://EN.M.WIKIPEDIA.ORG/wiki/Z%C3%BCrich?useskin=vector", "Zürich"),
        ("en.wikipedia.org/wiki/Biel/Bienne", "Biel/Bienne"),
        ("https://en.wikipedia.org/w/index.php?title=New_York_City&action=view", "New York City"),
    ],
)
def test_title_is_parsed_from_title_or_url(api_server, title_or_link, title):
    api_server.queue_page(title, extract="A city.")
    wikipedia.fetch(title_or_link)
    assert [params["titles"] for params, _ in api_server.requests] == [title]


@pytest.mark.parametrize(
    "link",
    [
        "https://example.invalid/wiki/Leeds",
        "example.invalid/wiki/Leeds",
        "https://en.wikipedia.org.example.invalid/wiki/Leeds",
        "https://en.wikipedia.org@example.invalid/wiki/Leeds",
        "https://de.wikipedia.org/wiki/Leeds",
    ],
)
def test_url_of_another_host_is_rejected(link):
    with pytest.raises(InputError, match="English Wikipedia"):
        wikipedia.parse_title(link)


@pytest.mark.parametrize(
    "title_or_link",
    ["", "Leeds|York", "A whole text. " * 30, "https://en.wikipedia.org/", "http://["],
)
def test_invalid_title_sends_no_request(api_server, title_or_link):
    with pytest.raises(InputError):
        wikipedia.fetch(title_or_link)
    assert not api_server.requests


def test_http_redirect_is_not_followed(api_server):
    api_server.queue_response(b"", 302, {"Location": f"{api_server.url}/elsewhere"})
    api_server.queue_page("Leeds", extract=LEEDS_EXTRACT)
    with pytest.raises(WikipediaError, match="HTTP 302"):
        wikipedia.fetch("Leeds")
    assert len(api_server.requests) == 1


def test_disambiguation_error_lists_all_links_with_towns_first(api_server):
    api_server.queue_page(
        "Newport", pageprops={"disambiguation": ""}, extract="Newport may refer to:"
    )
    continuation = {"plcontinue": "1|0|Newport", "continue": "||"}
    api_server.queue_page(
        "Newport", continuation, links=[{"title": "Chrysler"}, {"title": "Newport (band)"}]
    )
    api_server.queue_page("Newport", links=[{"title": "Newport, Wales"}])
    with pytest.raises(AmbiguousTitleError) as error:
        wikipedia.fetch("Newport")
    assert error.value.choices == ["Newport, Wales", "Newport (band)", "Chrysler"]
    assert api_server.requests[2][0].items() >= continuation.items()


@pytest.mark.parametrize(
    "query",
    [
        {"pages": [{"ns": 0, "title": "Nowhere", "missing": True}]},
        {"pages": [{"title": "Nowhere", "invalid": True}]},
        {"pages": [{"ns": -1, "title": "Special:Nowhere", "special": True}]},
        {"interwiki": [{"title": "fr:Nowhere", "iw": "fr"}]},
    ],
)
def test_missing_article_error_includes_title(api_server, query):
    api_server.queue_response({"query": query})
    with pytest.raises(WikipediaError, match="no article called “Nowhere”"):
        wikipedia.fetch("Nowhere")


@pytest.mark.parametrize(
    ("body", "status", "retry_after", "expected_seconds"),
    [
        (b"<html>", 429, "120", "120"),
        (b"<html>", 429, "Fri, 01 Jan 2100 00:00:00 GMT", r"\d{9,}"),
        (b"<html>", 503, "soon", "5"),
        ({"error": {"code": "ratelimited"}}, 200, "60", "60"),
    ],
)
def test_no_request_is_sent_during_backoff(api_server, body, status, retry_after, expected_seconds):
    api_server.queue_response(body, status, {"Retry-After": retry_after})
    with pytest.raises(WikipediaError, match=f"try again in {expected_seconds} seconds"):
        wikipedia.fetch("Leeds")
    with pytest.raises(WikipediaError, match="busy"):
        wikipedia.fetch("York")
    assert len(api_server.requests) == 1


def test_requests_resume_after_backoff(api_server):
    api_server.queue_response(b"", 429, {"Retry-After": "0"})
    api_server.queue_page("Leeds", extract=LEEDS_EXTRACT)
    with pytest.raises(WikipediaError):
        wikipedia.fetch("Leeds")
    assert wikipedia.fetch("Leeds").title == "Leeds"


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"[]", {"error": {"code": "internal"}}])
def test_invalid_response_raises_wikipedia_error(api_server, body):
    api_server.queue_response(body)
    with pytest.raises(WikipediaError, match="could not be read"):
        wikipedia.fetch("Leeds")


def test_size_limit_applies_to_decompressed_bytes(api_server):
    api_server.queue_response(
        gzip.compress(b" " * (wikipedia.MAX_RESPONSE_BYTES + 1)), 200, {"Content-Encoding": "gzip"}
    )
    with pytest.raises(WikipediaError, match="too long to fetch"):
        wikipedia.fetch("Leeds")


def test_unresponsive_server_times_out(monkeypatch):
    monkeypatch.setattr(wikipedia, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(WikipediaError, match="too long to answer"):
        wikipedia.fetch("Leeds")


def test_connection_failure_raises_wikipedia_error(api_server):
    api_server.stop_serving()
    with pytest.raises(WikipediaError, match="cannot be reached"):
        wikipedia.fetch("Leeds")


def fetch_in_app(title):
    app = AppTest.from_string(
        "from toponymy.ui.tagging import inputs\ninputs.render_text_inputs()", default_timeout=60
    ).run()
    app.text_area[0].set_value("My own text.").run()
    app.text_input[0].set_value(title)
    return next(button for button in app.button if button.label == "Fetch").click().run()


def test_page_lists_disambiguation_choices_and_credits_selected_article(api_server):
    api_server.queue_page("Leeds (disambiguation)", pageprops={"disambiguation": ""})
    api_server.queue_page(
        "Leeds (disambiguation)", links=[{"title": "Leeds"}, {"title": "Leeds, Maine"}]
    )
    api_server.queue_page("Leeds", extract=LEEDS_EXTRACT)
    app = fetch_in_app("Leeds (disambiguation)")
    assert app.selectbox[0].options == ["Leeds, Maine", "Leeds"]
    app.selectbox[0].select("Leeds").run().run()
    assert app.text_area[0].value.startswith("Leeds is a city")
    assert "https://en.wikipedia.org/wiki/Leeds" in app.caption[-1].value
    assert len(api_server.requests) == 3


def test_page_keeps_text_after_connection_failure(api_server):
    api_server.stop_serving()
    app = fetch_in_app("Leeds")
    assert "cannot be reached" in app.error[0].value
    assert app.text_area[0].value == "My own text."
