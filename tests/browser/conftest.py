"""Fixtures that serve the app and open its pages in Chromium."""

from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.app_server import serve_app
from tests.support.browser import launch_chromium

TIMEOUT_MS = 60_000  # software rendering is slow


@pytest.fixture(scope="package")
def app_url():
    with serve_app() as url:
        yield url


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=TIMEOUT_MS)
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def open_page(browser, app_url):
    """Return a function that opens a page in a new browser context and session.

    A traceback, JavaScript error, dialog or request to an external host fails the test.
    """
    contexts, errors = [], []

    def block_external_request(route):
        errors.append(f"request to {route.request.url}")
        route.abort()

    def open_in_new_context(
        path="", *, theme="light", width=1280, has_touch=False, app_url=app_url, **params
    ):
        viewport = {"width": width, "height": 900}
        context = browser.new_context(color_scheme=theme, viewport=viewport, has_touch=has_touch)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", block_external_request)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.goto(f"{app_url}/{path}?{urlencode(params, doseq=True)}")
        return page

    yield open_in_new_context
    for context in contexts:
        for page in context.pages:
            errors += page.get_by_test_id("stException").all_inner_texts()
        context.close()
    assert not errors
