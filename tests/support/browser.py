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
        "request",
        lambda request: request.url.startswith((address, "data:", "blob:")) or faults.append(request.url),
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


LAYOUT_FAULTS = """() => {
  const faults = [];
  const ids = [...document.querySelectorAll("[id]")].map((node) => node.id);
  faults.push(...ids.filter((id, at) => ids.indexOf(id) !== at).map((id) => `duplicate id ${id}`));
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push(`${page.scrollWidth} px wide in ${page.clientWidth}`);

  // Every line of text that can be seen, cut to the boxes that clip it. In an open dialog, only its own.
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  const walker = document.createTreeWalker(top, NodeFilter.SHOW_TEXT);
  const [lines, range, clips] = [[], document.createRange(), new Map()];
  const clipOf = (node) => {
    if (node === top) return [-1e9, -1e9, 1e9, 1e9];
    if (!clips.has(node)) {
      const [outer, box] = [clipOf(node.parentElement), node.getBoundingClientRect()];
      const own = [box.left, box.top, box.right, box.bottom];
      const clipped = own.map((edge, side) => (side < 2 ? Math.max : Math.min)(edge, outer[side]));
      clips.set(node, getComputedStyle(node).overflowX === "visible" ? outer : clipped);
    }
    return clips.get(node);
  };
  while (walker.nextNode()) {
    const [text, parent] = [walker.currentNode.data.trim(), walker.currentNode.parentElement];
    const unseen = parent.closest("script, style, option, #js-plotly-tester") || !parent.checkVisibility();
    if (!text || unseen) continue;
    const clip = clipOf(parent);
    range.selectNodeContents(walker.currentNode);
    for (const { left, right, top, bottom, height } of range.getClientRects()) {
      // The boxes of neighbouring lines touch, so only the middle of the letters counts.
      const inset = Math.min(height, right - left) / 4;
      const box = [left + 1, top + inset, right - 1, bottom - inset];
      const seen = box.map((edge, side) => (side < 2 ? Math.max : Math.min)(edge, clip[side]));
      if (seen[0] < seen[2] && seen[1] < seen[3]) lines.push({ text, seen });
    }
  }
  lines.sort((a, b) => a.seen[1] - b.seen[1]);
  lines.forEach((line, at) => {
    for (let next = at + 1; next < lines.length && lines[next].seen[1] < line.seen[3]; next++) {
      const other = lines[next];
      if (other.seen[0] < line.seen[2] && line.seen[0] < other.seen[2]) {
        faults.push(`"${line.text.slice(0, 40)}" overlaps "${other.text.slice(0, 40)}"`);
      }
    }
  });
  return faults;
}"""
"""A function for the page, scrolled to its top: duplicate ids, a page too wide, and text over other text."""

UNFOLD = """async () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  scrollTo(0, 0);
  const isDrawn = (chart) => chart.firstChild && chart.layout?.width === chart.clientWidth;
  do await new Promise((resume) => setTimeout(resume, 30));
  while (![...document.querySelectorAll(".chart")].every(isDrawn));
}"""
"""A function for the page: open everything that is folded, and wait until each chart fits its place."""
