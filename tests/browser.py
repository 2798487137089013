"""Chromium through Playwright, and a page that records whatever must not happen in it."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

ALL_DRAWN = """() => [...document.querySelectorAll('.plot')].every((plot) => plot.data)"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        reason = "chromium is not on PATH: install Debian's package of that name"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A test must take what it expects out of ``page.errors``, and name its ``page.home``."""
    context = browser.new_context(ignore_https_errors=True)
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.errors, requests = [], []
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("dialog", lambda dialog: (page.errors.append("a dialog opened"), dialog.dismiss()))
    context.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    yield page
    context.close()
    assert page.errors == []
    assert [url for url in requests if not url.startswith(page.home)] == []
