"""Take the screenshots of the sample's report again: python -m docs.images.retake"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.browser import chromium, opened

HERE = Path(__file__).parent
WIDTH = 1280


def save(page, name, first, last):
    """The page from the top of one element to the bottom of another."""
    top, end = (page.locator(selector).first.bounding_box() for selector in (first, last))
    left = 0 if first == ".masthead" else top["x"] - 16
    clip = {
        "x": left,
        "y": top["y"],
        "width": WIDTH - left,
        "height": end["y"] + end["height"] + 8 - top["y"],
    }
    page.screenshot(path=HERE / name, full_page=True, clip=clip)


with tempfile.TemporaryDirectory() as out, chromium() as browser:
    command = [sys.executable, "-m", "daydream", "report", HERE.parents[1] / "data/sample", "--out", out]
    result = json.loads(subprocess.run([*command, "--json", "-"], check=True, stdout=subprocess.PIPE).stdout)
    with opened(browser, result["report"], width=WIDTH, scale=1.5) as page:
        save(page, "report.png", ".masthead", "#answer > .quiet:not(.terms)")
        save(page, "lanes.png", "#quality .lanes", "#quality .lanes")
        page.click("#accuracy td.numeric button.count >> nth=1")
        page.locator("dialog.rows[open]").screenshot(path=HERE / "findings.png")
