"""The page in Chromium, with no network. `opened` fails a test on any request or console error."""

import json
import re

import pytest

from daydream.report.document import Figure, Section
from daydream.report.html import payloads
from daydream.report.notebook import Report
from tests.report.histories import contest, page_data, report, scored, tables
from tests.support import browser as support
from tests.support.browser import opened

NASTY = "</script><a href=//x.example>$'{{ x }}</a> & <b>%{y}</b> $&"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A run a day. Prompt p2 (from run 100) scores 7 where p1 scored 5; every tenth run has no prompt."""
    folder = tmp_path_factory.mktemp("history")
    runs = scored(
        200,
        hours=24,
        level=lambda n: 5 if n < 100 else 7,
        noise=0,
        prompt=lambda n: None if n % 10 == 9 else "p1" if n < 100 else "p2",
        tenant=lambda n: "shop" if n % 4 else "tiny" if n < 12 else "ledger",
        mode="review",
        model="m",
        release=lambda n: "1.9" if n < 150 else "1.10",
        isolated=lambda n: n != 199,
        finding_count=lambda n: int(n == 199),
    )
    runs[198] |= {"importance": None, "targeting": None}
    finding = {
        "run_id": "r0199",
        "title": "Total is wrong",
        "body": "`total` skips the tax.",
        "path": "cart.py",
    }
    finding |= {"start_line": 3, "end_line": 5, "severity": "high", "suggestion": "return net + tax"}
    return report(tables(folder / "runs", runs=runs, findings=[finding]), out=folder / "out")["report"]


def era_rows(page):
    return [row.locator("td").all_inner_texts() for row in page.locator(".groups tbody tr").all()]


def scale_ends(page):
    return set(page.locator(".lanes").first.locator(".lane-labels i").all_inner_texts())


def picture(page):
    """The first lanes, once the scroll and resize events of the next frame have been handled."""
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(".lanes canvas").first.evaluate("canvas => canvas.toDataURL()")


def test_filters_act_on_lanes_eras_and_runs_together_and_live_in_the_fragment(browser, history):
    with opened(browser, history, ready=None) as page:
        names = page.locator(".filters select").evaluate_all("all => all.map(each => each.name)")
        assert names == ["tenant", "mode", "model", "prompt", "release"]
        assert all(
            page.locator(f"[name={name}] option").last.inner_text().startswith("unknown") for name in names
        )
        before = picture(page)

        page.select_option("[name=prompt]", label="p2 (90)")
        assert page.evaluate("() => location.hash") == "#prompt=p2"
        assert page.inner_text(".filter-count") == "90 of 200 runs"
        assert page.inner_text(".lane-labels .lane small >> nth=0") == "mean 7.0, n = 90"
        assert [(row[1], row[3], row[4].split()[0]) for row in era_rows(page)] == [
            ("p2", "1.9", "45"),
            ("p2", "1.10", "45"),
        ]
        assert page.inner_text(".run-list output") == "Showing 8 of 90 runs"
        assert picture(page) != before
        assert page.locator("#answer .whole").first.inner_text() == "all runs, not filtered"

        page.select_option("[name=prompt]", label="unknown (20)")
        assert page.inner_text(".lane-labels .lane small >> nth=0") == "mean 6.0, n = 20"
        page.select_option("[name=model]", label="unknown (0)")
        assert page.inner_text(".run-list tbody") == "No run matches."
        page.click(".filters button")
        assert page.inner_text(".filter-count") == "200 runs"
        assert picture(page) == before


def test_a_link_carries_filters_and_scale_and_a_small_era_is_flagged(browser, history):
    with opened(browser, history, fragment="tenant=tiny&scale=fit", ready=None) as page:
        assert page.inner_text(".filter-count") == "3 of 200 runs"
        assert "small" in era_rows(page)[0][0]
        assert scale_ends(page) == {"5", "5.5"}
        page.click("nav >> text=Runs")
        assert page.evaluate("() => location.hash") == "#tenant=tiny&scale=fit"
        page.click(".filters button")
        assert scale_ends(page) == {"5", "7"}
        assert "small" not in era_rows(page)[0][0]
        page.click("text=0 to 10 >> visible=true >> nth=-1")
        assert scale_ends(page) == {"0", "10"}


def test_a_long_period_scrolls_sideways_while_lanes_keep_their_height(browser, history):
    with opened(browser, history, ready=None) as page:
        lanes = page.locator(".lane-scroll").first
        size = "node => [node.scrollWidth - node.clientWidth, node.scrollLeft, node.clientHeight]"
        hidden, left, height = lanes.evaluate(size)
        assert hidden > 1000 and left == hidden, "it opens at the newest runs"
        newest = picture(page)
        lanes.hover()
        page.mouse.wheel(-5000, 0)
        page.wait_for_function("() => document.querySelector('.lane-scroll').scrollLeft === 0")
        page.mouse.move(0, 0)
        assert picture(page) != newest and lanes.evaluate(size)[2] == height
        page.click("text=Whole period")
        assert lanes.evaluate(size) == [0, 0, height]


def test_a_run_opens_from_its_row_its_dot_and_the_keyboard(browser, history):
    with opened(browser, history, ready=None) as page:
        assert "not isolated" in page.inner_text(".run-list tbody tr >> nth=0")
        page.click(".run-list tbody tr >> nth=0")
        text = page.inner_text("dialog[open]")
        for part in (
            "Change 199",
            "16 Feb 2027, 00:00 UTC",
            "Total is wrong",
            "cart.py:3–5",
            "return net + tax",
        ):
            assert part in text
        assert "not isolated" in text and page.evaluate("() => location.hash") == "#run=r0199"
        page.keyboard.press("Escape")
        page.wait_for_function("() => !location.hash.includes('run=')")

        lanes = page.locator(".lane-scroll").first
        lanes.focus()
        for key in ("End", "ArrowLeft", *["ArrowDown"] * 3):
            page.keyboard.press(key)
        assert page.inner_text(".tip").startswith("Importance n/a\nChange 198")
        page.keyboard.press("Home")
        page.keyboard.press("Enter")
        assert page.inner_text("dialog[open] h2") == "Change 0"
        page.click("dialog[open] >> text=Close")
        page.wait_for_function("() => !location.hash.includes('run=')")

        # The first run is 12 pixels in, and a score of 5 is half way up the first lane, under three strips.
        page.locator(".lanes canvas").first.click(position={"x": 12, "y": 3 * 22 + 4 + 32})
        assert page.inner_text("dialog[open] h2") == "Change 0"


def test_runs_are_searched_and_sorted_with_unknown_values_last(browser, history):
    with opened(browser, history, ready=None) as page:
        titles = page.locator(".run-list tbody .link")
        page.fill(".run-list input", "LEDGER change 19")
        assert titles.all_inner_texts() == ["Change 196", "Change 192"]
        page.fill(".run-list input", "r019")
        for _ in ("descending", "ascending"):
            page.click(".run-list th >> text=Importance")
            page.click(".run-list >> text=Show more")
            assert titles.last.inner_text() == "Change 198"
        page.fill(".run-list input", "")
        page.click(".run-list >> text=Show more")
        assert titles.count() == 58


def test_a_report_with_many_charts_has_one_copy_of_plotly_and_fits_a_phone_in_the_dark(browser):
    path = report()["report"]
    html = path.read_text()
    assert sum("plotly.js v" in text for text in [html, *support.payloads(path).values()]) == 1
    assert re.search(
        r'Content-Security-Policy" content="default-src \'none\'; script-src( \'sha256-\S+){2};', html
    )
    assert path.stat().st_size < 3_000_000
    with opened(browser, path, width=375, dark=True) as page:
        page.evaluate(support.UNFOLD)
        assert (
            page.locator(".chart .cartesianlayer").count() >= 3 and page.locator(".barlayer .point").count()
        )
        assert page.evaluate("() => document.documentElement.scrollWidth") == 375
        colours = """() => [
            getComputedStyle(document.body).backgroundColor, document.querySelector('.ytick text').style.fill
        ]"""
        assert page.evaluate(colours) == ["rgb(20, 23, 28)", "rgb(232, 234, 237)"]
        page.click(".theme")
        assert page.evaluate(colours) == ["rgb(253, 253, 251)", "rgb(27, 31, 36)"]
        assert page.pdf().startswith(b"%PDF")


def test_markup_in_a_title_or_a_reviewers_name_is_shown_as_typed_in_tables_and_chart_labels(browser):
    name = "<a href=x>$'{{ x }}</a>"
    rows = contest(6, {name: range(5), "</script>": range(2)})
    for table, column in (("runs", "title"), ("findings", "title"), ("gold", "title")):
        rows[table] = [row | {column: NASTY} for row in rows[table]]
    result = report(tables("nasty", **rows))
    with opened(browser, result["report"]) as page:
        assert page.locator("#answer .ytick text").all_text_contents() == [name, "</script>"]
        assert name in page.locator("#accuracy .textpoint text").all_text_contents()
        assert page.inner_text("#accuracy tbody td.text >> nth=0").startswith(name)
        assert page.inner_text(".run-list .link >> nth=0") == NASTY
        page.click("text=Hits and misses")
        page.focus("table.grid [data-run] >> nth=0")
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        assert page.inner_text("dialog[open] h2") == page.inner_text("dialog[open] h4 >> nth=0") == NASTY
        assert "</script>" in page.inner_text("dialog dl >> nth=0")
        assert page.locator("main a, dialog a").count() == 0
    assert r"\<a href=x\>\$'{{ x }}\</a\>" in result["summary"].read_text()


def test_a_users_own_kind_of_chart_is_drawn_too(browser):
    own = Report("own", "Own", {"sources": tables("runs", runs=scored(3))})
    own.evidence()
    own.add(Section("spread", "Spread", [Figure({"data": [{"type": "box", "y": [1, 2, 4]}]}, "A box")]))
    with opened(browser, own.write().path) as page:
        assert page.locator(".boxlayer path.box").count() == 1


def test_past_the_size_budget_the_page_says_so_and_keeps_every_score(browser, monkeypatch):
    monkeypatch.setattr(payloads, "CHUNK", 10)
    runs = scored(30, overview=lambda n: f"Overview {n}.", noise=0, level=lambda n: n / 4)
    source = tables("runs", runs=runs)
    whole = re.findall(r'data-payload="details-\d+">([^<]*)', report(source)["report"].read_text())
    monkeypatch.setattr(payloads, "DETAIL_BUDGET", len(whole[0]) + len(whole[1]))
    path = report(source)["report"]
    assert len(whole) == 3 and "Overview 9." not in support.all_text(path)
    assert page_data(path)["runs"]["lane0"] == [n / 4 for n in range(30)]
    with opened(browser, path, fragment="run=r0008", ready=None) as page:
        assert "10 oldest runs are left out" in page.inner_text(".run-list .note")
        text = page.inner_text("dialog[open]")
        assert "left out" in text and re.search(r"Readability\s+2\.0", text)
        page.evaluate("() => { location.hash = 'run=r0010' }")
        page.wait_for_selector("dialog >> text=Overview 10.")


def test_the_reviewphin_sample_opens_with_its_runs_and_without_its_credentials(browser, samples):
    expected = json.loads((samples / "reviewphin/expected.json").read_text())["ranges"][0]["selectedRuns"]
    result = report(samples / "reviewphin")
    assert page_data(result["report"])["runs"]["run_id"] == [run["runId"] for run in expected]
    assert "CANARY-" not in support.all_text(result["report"]) + result["summary"].read_text()
    busiest = max(expected, key=lambda run: run["findingCount"])
    with opened(browser, result["report"], fragment=f"run={busiest['runId']}") as page:
        assert page.locator("dialog .finding").count() == busiest["findingCount"]
        assert "rule-based estimates" in page.inner_text("dialog[open]")
        assert "There is no session log" in page.inner_text("#limits")
