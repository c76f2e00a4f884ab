"""Fetch an article's plain text from the English Wikipedia.

A URL is only parsed for its title, and HTTP redirects are not followed, so every request goes to
`API_URL`. The client follows https://www.mediawiki.org/wiki/API:Etiquette.
"""

import json
import math
import os
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

import requests

from toponymy.errors import InputError, ToponymyError
from toponymy.version import USER_AGENT_PRODUCT

API_URL = "https://en.wikipedia.org/w/api.php"
CONTACT_ENV_VAR = "TOPONYMY_CONTACT"
TIMEOUT_SECONDS = 10.0
MAX_RESPONSE_BYTES = 8_000_000
MAX_TITLE_BYTES = 255  # MediaWiki's own limit
MAX_LINK_BATCHES = 3
DEFAULT_RETRY_AFTER_SECONDS = 5

_MAX_QUOTED_CHARACTERS = 60  # of the input, in an error message
_URL_PREFIX = re.compile(r"([a-z][a-z0-9+.-]*:)?//|www\.|[\w.-]+\.[a-z]{2,}(:\d+)?/", re.IGNORECASE)
_ENGLISH_HOSTS = ("en.wikipedia.org", "en.m.wikipedia.org")
_APPENDIX_TITLE = re.compile(
    r"^== (See also|Notes|References|Further reading|External links) ==$", re.MULTILINE
)
_SECTION_TITLE = re.compile(r"^=+ (.*) =+$", re.MULTILINE)
_INVALID_RESPONSE_MESSAGE = (
    "Wikipedia's answer could not be read; try again later, or paste the text."
)


class WikipediaError(ToponymyError):
    """Wikipedia is unreachable, is limiting requests, or has no text for the title."""


class AmbiguousTitleError(WikipediaError):
    """The title is that of a disambiguation page.

    Parameters
    ----------
    title
        The page's title.
    choices
        The titles that the page links to, stored as the attribute `choices`.
    """

    def __init__(self, title: str, choices: list[str]) -> None:
        super().__init__(f"“{title}” has several meanings on Wikipedia; choose one.")
        self.choices = choices


@dataclass(frozen=True)
class Article:
    """An article's title after redirects, and its plain text, which is under CC BY-SA 4.0."""

    title: str
    text: str

    @property
    def url(self) -> str:
        """The article's URL, for reading and attribution."""
        return f"https://en.wikipedia.org/wiki/{quote(self.title.replace(' ', '_'), safe='/,:')}"


class _RateLimiter:
    """A context manager that serializes requests, and rejects them during a backoff period.

    Wikipedia counts all users of a server as one client, so one instance serves the process.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._backoff_deadline = 0.0

    def __enter__(self) -> None:
        if (wait_seconds := self._backoff_deadline - time.monotonic()) > 0:
            raise self._create_rate_limit_error(wait_seconds)
        if not self._lock.acquire(timeout=TIMEOUT_SECONDS):
            raise self._create_rate_limit_error(DEFAULT_RETRY_AFTER_SECONDS)

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def start_backoff(self, retry_after: str) -> WikipediaError:
        """Start the backoff that a Retry-After value (seconds or date) sets; return its error."""
        wait_seconds: float = DEFAULT_RETRY_AFTER_SECONDS
        if retry_after.isdecimal():
            wait_seconds = int(retry_after)
        elif date := parsedate_tz(retry_after):
            wait_seconds = mktime_tz(date) - time.time()
        self._backoff_deadline = time.monotonic() + wait_seconds
        return self._create_rate_limit_error(wait_seconds)

    @staticmethod
    def _create_rate_limit_error(wait_seconds: float) -> WikipediaError:
        return WikipediaError(
            f"Wikipedia is busy; try again in {max(2, math.ceil(wait_seconds))} seconds."
        )


_rate_limiter = _RateLimiter()


def fetch(title_or_link: str) -> Article:
    """Download an article without its references and other appendices.

    Parameters
    ----------
    title_or_link
        An article's title, or its URL on the English Wikipedia.

    Returns
    -------
    Article
        The title after redirects, and the plain text.

    Raises
    ------
    InputError
        If `title_or_link` is neither of those. No request is sent.
    AmbiguousTitleError
        If the title is that of a disambiguation page.
    WikipediaError
        If the article does not exist, or Wikipedia is unreachable or is limiting requests.
    """
    title = parse_title(title_or_link)
    payload = _query_api(
        titles=title,
        prop="extracts|pageprops",
        explaintext="1",
        exsectionformat="wiki",
        ppprop="disambiguation",
    )
    page = _get_first_page(payload)
    # A title with another wiki's prefix, such as "fr:Paris", gives no page at all.
    if page.get("missing") or page.get("ns") != 0:
        raise WikipediaError(
            f"The English Wikipedia has no article called “{title}”; check the spelling."
        )
    if "disambiguation" in page.get("pageprops", {}):
        raise AmbiguousTitleError(page["title"], _fetch_disambiguation_links(page["title"]))
    body = _SECTION_TITLE.sub(r"\1", _APPENDIX_TITLE.split(page.get("extract", ""), maxsplit=1)[0])
    if not body.strip():
        raise WikipediaError(f"The article “{page['title']}” has no running text.")
    return Article(page["title"], re.sub(r"\n{3,}", "\n\n", body).strip())


def parse_title(title_or_link: str) -> str:
    """Extract and validate an article title.

    Parameters
    ----------
    title_or_link
        An article's title, or its URL on the English Wikipedia.

    Returns
    -------
    str
        The title without a fragment, with single spaces between its words.

    Raises
    ------
    InputError
        If the URL is malformed or has another host, or the title is empty or invalid.
    """
    stripped_input = title_or_link.strip()
    title = (
        _extract_title_from_url(stripped_input)
        if _URL_PREFIX.match(stripped_input)
        else stripped_input.partition("#")[0]
    )
    title = " ".join(title.replace("_", " ").split())
    if not title:
        raise InputError("Give the title of a Wikipedia article, or a link that holds one.")
    # The API would read "|" as a list of titles.
    if len(title.encode(errors="replace")) > MAX_TITLE_BYTES or re.search(r"[<>\[\]{}|]", title):
        raise InputError(
            f"“{title[:_MAX_QUOTED_CHARACTERS]}” cannot be the title of a Wikipedia article."
        )
    return title


def _extract_title_from_url(url: str) -> str:
    """Return the title in a URL's `/wiki/` path or `title` parameter, or "" if it has none."""
    try:
        parts = urlsplit(url if re.match(r"[^/]*//", url) else f"//{url}")
    except ValueError as error:
        raise InputError(
            f"The link “{url[:_MAX_QUOTED_CHARACTERS]}” cannot be read; give the title instead."
        ) from error
    if parts.hostname not in _ENGLISH_HOSTS:
        raise InputError(
            "The link must be to the English Wikipedia, en.wikipedia.org, "
            f"not “{url[:_MAX_QUOTED_CHARACTERS]}”."
        )
    if parts.path.startswith("/wiki/"):
        return unquote(parts.path.removeprefix("/wiki/"))
    return parse_qs(parts.query).get("title", [""])[0]


def _fetch_disambiguation_links(title: str) -> list[str]:
    """Return the titles that a disambiguation page links to, with its namesakes first."""
    links: list[str] = []
    continuation: Mapping[str, str] = {}
    for _ in range(MAX_LINK_BATCHES):
        payload = _query_api(
            titles=title, prop="links", plnamespace="0", pllimit="max", **continuation
        )
        links += [link["title"] for link in _get_first_page(payload).get("links", [])]
        if not (continuation := payload.get("continue", {})):
            break
    name = title.removesuffix(" (disambiguation)")
    # The title of a town has the form "Name, Region".
    return sorted(links, key=lambda link: (not link.startswith(f"{name},"), name not in link))


def _get_first_page(payload: Mapping[str, Any]) -> dict[str, Any]:
    pages = payload.get("query", {}).get("pages") or [{}]
    return dict(pages[0])


def _query_api(**params: str) -> dict[str, Any]:
    """Send one `action=query` request and return its JSON payload."""
    # No maxlag: the API's manual exempts requests that a user is waiting for.
    params |= {"action": "query", "format": "json", "formatversion": "2", "redirects": "1"}
    try:
        with (
            _rate_limiter,
            requests.get(
                API_URL,
                params,
                headers={"User-Agent": _build_user_agent()},
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response,
        ):
            return _parse_response(response)
    except requests.Timeout as error:
        raise WikipediaError("Wikipedia took too long to answer; try again later.") from error
    except requests.RequestException as error:
        raise WikipediaError(
            "Wikipedia cannot be reached; check the connection, or paste the text instead."
        ) from error


def _build_user_agent() -> str:
    # Wikimedia asks for the contact details of the program's operator, not of its author.
    contact = re.sub(r"[^ -~]", "", os.environ.get(CONTACT_ENV_VAR, "")).strip()
    comment = contact or "fetches one article at a reader's request"
    return f"{USER_AGENT_PRODUCT} ({comment}) {requests.utils.default_user_agent()}"


def _parse_response(response: requests.Response) -> dict[str, Any]:
    """Decode a response of at most `MAX_RESPONSE_BYTES`, or raise `WikipediaError`."""
    status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        raise _rate_limiter.start_backoff(retry_after)
    if status != HTTPStatus.OK:
        raise WikipediaError(f"Wikipedia did not send the article (HTTP {status}); paste its text.")
    body = bytearray()
    for chunk in response.iter_content(2**16):
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise WikipediaError("That article is too long to fetch; paste a part of it.")
    try:
        payload = json.loads(body)
    except ValueError as error:
        raise WikipediaError(_INVALID_RESPONSE_MESSAGE) from error
    match payload:
        case {"error": {"code": "ratelimited" | "maxlag"}}:
            raise _rate_limiter.start_backoff(retry_after)
        case {"query": dict()}:
            return dict(payload)
    raise WikipediaError(_INVALID_RESPONSE_MESSAGE)
