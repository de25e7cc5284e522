import os
import shutil
from contextlib import ExitStack

import pytest

from tests.console.office import Office

# Without these, Chromium calls home as it starts.
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture
def office_with(tmp_path):
    with ExitStack() as stack:
        yield lambda settings=(), **options: stack.enter_context(Office(tmp_path, settings, **options))


@pytest.fixture
def office(office_with):
    office = office_with()
    office.load_book()
    return office


@pytest.fixture(scope="module")
def browser():
    """For one module at a time: while Playwright runs, its thread cannot start another event loop."""
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        stop = pytest.fail if os.environ.get("KEEL_TEST_REQUIRE_SERVICES") == "1" else pytest.skip
        stop("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def sign_in(browser, office_with):
    """Gives a signed-in page. A script error, a breach of the content policy or a request elsewhere fails the test."""
    faults, contexts = [], []

    def sign_in(office, role="reviewer", **options):
        contexts.append(browser.new_context(base_url=office.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(office.url) or faults.append(request.url))
        page.goto("/console")
        page.get_by_label("Your token").fill(office.tokens[role])
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/console")
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert faults == []
