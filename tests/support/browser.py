"""Reports in a real Chromium with no network. A request, a console error or a refused script fails the test.

with chromium() as browser, opened(browser, path) as page: ...
"""

import base64
import gzip
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import need


def executable():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("DAYDREAM_TEST_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = executable() or playwright.chromium.executable_path
        need(Path(path).exists(), "install Chromium, or name it in DAYDREAM_TEST_CHROMIUM")
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, path, *, fragment="", width=1200, height=900, dark=False, ready="complete", scale=1):
    """The page, once its charts are drawn, or with ``ready=None`` as soon as it is usable."""
    address = Path(path).resolve().as_uri()
    context = browser.new_context(
        offline=True,
        viewport={"width": width, "height": height},
        color_scheme="dark" if dark else "light",
        device_scale_factor=scale,
        timezone_id="Pacific/Auckland",  # far from UTC, so that a local time shows
    )
    context.set_default_timeout(90_000)
    faults = []
    page = context.new_page()
    page.on(
        "request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url)
    )
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack or str(error)))
    page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    try:
        page.goto(f"{address}#{fragment}" if fragment else address)
        page.wait_for_selector(f"html[data-ready={ready}]" if ready else "html[data-ready]", state="attached")
        yield page
    finally:
        context.close()
        assert not faults, faults


def payloads(path):
    """The compressed parts of a report, unpacked, by name."""
    pattern = r'<script type="application/octet-stream" data-payload="([^"]+)">([^<]*)</script>'
    found = re.findall(pattern, Path(path).read_text(encoding="utf-8"))
    return {name: gzip.decompress(base64.b64decode(packed)).decode() for name, packed in found}


def all_text(path):
    """Everything that a report holds, compressed or not, apart from plotly.js."""
    page = re.sub(
        r'(<script type="application/octet-stream"[^>]*>)[^<]*', r"\1", Path(path).read_text("utf-8")
    )
    return "\n".join([page, *(text for name, text in payloads(path).items() if name != "plotly")])
