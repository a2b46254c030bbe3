"""Opening a report in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@contextmanager
def opened(report):
    """The page, once it has been found to load alone, without errors, and with every figure drawn."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page, faults = browser.new_page(viewport={"width": 1100, "height": 900}), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url[:100]))
        page.goto(report.as_uri())
        assert faults == []
        figures = page.evaluate("[...document.images].map(image => [image.alt, image.naturalWidth])")
        assert figures and all(width > 300 for _, width in figures)
        assert all((report.parent / "figures" / f"{name}.pdf").stat().st_size > 1000 for name, _ in figures)
        yield page
        browser.close()
