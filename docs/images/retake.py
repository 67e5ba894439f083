"""Take the screenshots of the sample's report again: python -m docs.images.retake"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.browser import chromium, opened

HERE = Path(__file__).parent
WIDTH = 1120


def save(page, name, first, last):
    """The page from the top of one element to the bottom of another."""
    top, end = (page.locator(selector).first.bounding_box() for selector in (first, last))
    clip = {"x": 0, "y": top["y"], "width": WIDTH, "height": end["y"] + end["height"] + 8 - top["y"]}
    page.screenshot(path=HERE / name, full_page=True, clip=clip)


with tempfile.TemporaryDirectory() as out, chromium() as browser:
    command = [sys.executable, "-m", "daydream", "report", HERE.parents[1] / "data/sample", "--out", out]
    result = json.loads(subprocess.run([*command, "--json", "-"], check=True, stdout=subprocess.PIPE).stdout)
    with opened(browser, result["report"], width=WIDTH, scale=1.5) as page:
        save(page, "report.png", ".masthead", "#answer > .quiet")
        save(page, "lanes.png", ".filters", "#quality .groups")
