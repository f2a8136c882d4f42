"""Headless Chromium, for the board and the report."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
VISIBLE_IDS = "#rows tr:visible th"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(original):
    """The programme is worked on first, since the job engine does not start inside Playwright's loop."""
    program = require("chromium", "sudo apt-get install chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=QUIET) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    """No test may see a script error, a breach of the content policy or a request to another place."""
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        page, trouble, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and trouble.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert not trouble
    assert all(url.startswith(("http://127.0.0.1:", "file://")) for url in urls)


@contextmanager
def working(rig):
    """Local rooms beside a browser, whose event loop has taken this thread."""
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(rig.start).result()
            yield rig
        finally:
            thread.submit(rig.close).result()
