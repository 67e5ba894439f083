"""Every notebook's report on the sample, made on this Python and on the oldest one, and used in a browser."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from daydream.support.paths import bundled
from tests.report.test_fragments import snapshots
from tests.support.browser import LAYOUT_FAULTS, UNFOLD, opened
from tests.support.firefox import firefox
from tests.support.installation import ROOT

NOTEBOOKS = [path.stem for path in sorted(bundled("notebooks").glob("*.ipynb"))]
DESKTOP, PHONE = 1280, 390
FIRST_RUN = ".run-list tbody .link"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The page of a notebook, as this Python makes it."""

    @cache
    def folder_of(_python):
        return tmp_path_factory.mktemp("pages")

    @cache
    def make(notebook, python=sys.executable):
        command = [python, "-m", "daydream", "report", "--notebook", notebook, "--json", "-"]
        return Path(json.loads(subprocess.check_output(command, cwd=folder_of(python)))["report"])

    return make


def use(page):
    """Filter, open a run, step to the next, and go Back through both."""
    everything = page.text_content(".filter-count")
    if page.is_visible("[data-panel=filters]"):
        page.click("[data-panel=filters]")
    page.locator(".filters select").first.select_option(index=1)
    page.keyboard.press("Escape")
    assert page.is_visible(".slice") and page.text_content(".filter-count") != everything
    page.locator(FIRST_RUN).first.click()
    dialog = page.locator("dialog.run[open]")
    dialog.wait_for()
    assert page.evaluate(LAYOUT_FAULTS) == []
    page.keyboard.press("ArrowRight")
    page.go_back()
    dialog.wait_for(state="detached")
    page.go_back()
    page.locator(".slice").wait_for(state="hidden")
    assert page.text_content(".filter-count") == everything


@pytest.mark.parametrize("python", ["this", "oldest"])
@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_a_report_works_on_a_desktop_and_a_phone(browser, made, request, notebook, python):
    interpreter = [request.getfixturevalue("oldest_python") / "python"] if python == "oldest" else []
    with opened(browser, made(notebook, *interpreter), width=DESKTOP) as page:
        assert "<span" not in page.text_content("main")
        for width in (DESKTOP, PHONE):
            page.set_viewport_size({"width": width, "height": 900})
            page.evaluate(UNFOLD)
            assert page.evaluate(LAYOUT_FAULTS) == [], f"at {width} px"
            use(page)


def test_the_oldest_python_renders_the_same_fragments(oldest_python):
    printed = subprocess.check_output([oldest_python / "python", ROOT / "tests/report/test_fragments.py"])
    assert json.loads(printed) == snapshots()


def test_the_main_report_works_in_firefox(made, oldest_python, tmp_path):
    pages = {DESKTOP: made("benchmark"), PHONE: made("benchmark", oldest_python / "python")}
    with firefox(tmp_path) as page:
        for width, path in pages.items():
            page.open(path, width)
            page.evaluate(UNFOLD)
            assert page.evaluate(LAYOUT_FAULTS) == []
            page.evaluate("""() => {
                const menu = document.querySelector(".filters select");
                menu.selectedIndex = 1;
                menu.dispatchEvent(new Event("change"));
            }""")
            page.wait_for("body.filtering")
            page.click("#accuracy td.numeric button.count")
            page.wait_for("dialog.rows[open] tbody .link")
            page.click("dialog.rows tbody .link")
            page.wait_for("dialog.run[open] .finding.current")
            assert page.evaluate(LAYOUT_FAULTS) == []
            for left in ("dialog.run[open]", "dialog.rows[open]", "body.filtering"):
                page.back()
                page.wait_for(left, present=False)
