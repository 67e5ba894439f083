"""From a number to the findings behind it, in Chromium: lists, dialogs, history and the keyboard."""

import csv
import re
import shlex

import polars as pl
import pytest

import daydream
from daydream.report import Column, Report, Rows, Table
from daydream.report.html import finding_data
from tests.report.histories import contest, report, scored, tables
from tests.support.browser import opened

MARKDOWN = (
    "**Bold** and `code`.\n\n- one\n- two\n\n![x](https://x.example/a.png) <img src=https://x.example/b.png>"
    " <script>alert(1)</script> [run](javascript:alert(1))\n\n```diff\n-old\n+new\n```"
)
OUTCOMES = ("acted_on", "ignored", "ignored", "dismissed")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """200 daily reviews with a finding each, half of them ignored. Prompt p2 begins at run 100."""
    folder = tmp_path_factory.mktemp("history")
    runs = scored(
        200,
        hours=24,
        noise=0,
        prompt=lambda n: "p1" if n < 100 else "p2",
        tenant=lambda n: "shop" if n % 5 else "o'brien co",
        readability=lambda n: 0 if n == 3 else 10,
    )
    findings = [
        {
            "run_id": run["run_id"],
            "title": f"Finding {n}",
            "body": f"Plain text {n}.",
            "outcome": OUTCOMES[n % 4],
        }
        | {"severity": "high" if n < 10 else "low", "path": f"{'api' if n % 2 else 'web'}/f{n}.py"}
        | {"kind": "security" if n < 4 else "style", "theme": "injection" if n < 4 else "naming"}
        for n, run in enumerate(runs)
    ]
    findings[199] |= {"body": MARKDOWN, "diff_hunk": "@@ -1 +1 @@\n-a\n+b"}
    findings[1] |= {"title": '=HYPERLINK("x")', "body": "A zebra, in ü\nand two lines"}
    return report(tables(folder / "runs", runs=runs, findings=findings), out=folder / "out")["report"]


def shows(page, selector, text):
    page.locator(selector).filter(has_text=re.compile(f"^{re.escape(text)}$")).first.wait_for()


def fragment(page):
    return page.evaluate("() => location.hash")


def test_findings_are_filtered_searched_sorted_and_saved_safely(browser, history):
    with opened(browser, history) as page:
        listing, count = page.locator(".finding-list"), ".finding-list output"
        listing.get_by_label("Outcome").select_option(label="ignored (100)")
        listing.get_by_label("Severity").select_option(label="high (5)")
        shows(page, count, "Showing 5 of 5 findings")
        listing.get_by_label("Path").fill("API/")
        shows(page, count, "Showing 3 of 3 findings")
        listing.locator("[data-sort=kind]").click()
        page.reload()
        shows(page, count, "Showing 3 of 3 findings")
        assert listing.locator("tbody .link").all_inner_texts() == [
            '=HYPERLINK("x")',
            "Finding 5",
            "Finding 9",
        ]
        listing.get_by_label("Search the findings").fill("ZEBRA")
        shows(page, count, "Showing 1 of 1 finding")
        with page.expect_download() as saving:
            listing.get_by_text("Save as CSV").click()
        with saving.value.path().open(encoding="utf-8-sig", newline="") as saved:
            (row,) = csv.DictReader(saved)
    assert row["title"] == '\'=HYPERLINK("x")' and row["body"] == "A zebra, in ü\nand two lines"
    assert (row["run_id"], row["outcome"], row["kind"]) == ("r0001", "ignored", "security")


def test_back_undoes_each_filter_and_closes_a_run_whose_markdown_runs_nothing(browser, history):
    with opened(browser, history) as page:
        page.select_option("[name=tenant]", label="shop (160)")
        page.select_option("[name=prompt]", label="p2 (80)")
        page.click(".finding-list tbody .link >> nth=0")
        dialog = page.locator("dialog.run[open]")
        assert dialog.locator(".written strong").inner_text() == "Bold"
        assert dialog.locator(".written li").all_inner_texts() == ["one", "two"]
        assert dialog.locator("img, script, [href^=javascript]").count() == 0
        assert [line.strip() for line in dialog.locator(".diff .added").all_inner_texts()] == ["+b", "+new"]
        dialog.get_by_role("button", name="Next").click()
        shows(page, "dialog.run h2", "Change 198")
        page.keyboard.press("ArrowRight")
        shows(page, "dialog.run h2", "Change 197")
        assert dialog.locator(".steps span").inner_text() == "Finding 3 of 80"
        page.go_back()
        dialog.wait_for(state="detached")
        assert page.inner_text(".filter-count") == "80 of 200 runs"
        page.go_back()
        shows(page, ".filter-count", "160 of 200 runs")
        page.go_back()
        shows(page, ".filter-count", "200 runs")


def test_a_filter_moves_the_lanes_to_its_runs_and_leaves_the_page_where_it_is(browser, history):
    with opened(browser, history) as page:
        page.click("nav >> text=Runs")
        top = "node => Math.round(node.getBoundingClientRect().top)"
        before = page.locator("#runs").evaluate(top)
        page.select_option("[name=prompt]", label="p1 (100)")
        lanes = page.locator(".lane-scroll").first
        # Run 99 of 200 is half way along, and the view ends there.
        end = lanes.evaluate("node => (node.scrollLeft + node.clientWidth) / node.scrollWidth")
        assert end == pytest.approx(0.5, abs=0.02)
        page.focus("[name=tenant]")
        page.keyboard.press("Tab")
        page.click(".filters >> text=Reset")
        assert page.locator("#runs").evaluate(top) == pytest.approx(before, abs=2)


def test_a_link_with_a_filter_says_so_and_gives_the_command_and_the_theme_is_kept(browser, history):
    with opened(browser, history, fragment="tenant=o%27brien+co", width=390, ready=None) as page:
        assert "repository o'brien co" in page.inner_text(".chips")
        assert page.inner_text(".slice code").endswith("""--where 'tenant=o'"'"'brien co'""")
        page.click(".theme")
        page.reload()
        page.wait_for_selector("html[data-ready][data-theme=dark]", state="attached")


def test_fitting_says_when_it_cannot_help_and_hiding_a_lane_refits_the_rest(browser, history):
    with opened(browser, history, fragment="scale=fit", ready=None) as page:
        assert "already span the whole scale. Hide Readability" in page.inner_text("#quality .lane-status")
        page.get_by_label("Hide Readability").click()
        assert set(page.locator("#quality .lane-labels i").all_inner_texts()) == {"5", "5.5"}
        lanes = page.locator("#quality .lane-scroll")
        for key in ("Home", "ArrowRight", "Enter"):
            lanes.press(key)
        shows(page, "dialog.run h2", "Change 1")
        page.keyboard.press("Escape")
        page.locator("dialog[open]").wait_for(state="detached")
        page.keyboard.press("ArrowRight")
        assert "Change 2\n" in page.inner_text(".tip")


def test_each_count_of_the_leaderboard_opens_as_many_rows_and_a_run_sets_them_beside_gold(browser):
    rows = contest(8, {"keen": range(6), "noisy": range(3)}, {"noisy": range(5)})
    # The judge matched one finding to two defects, and it can earn only one of them.
    rows["gold"].append({"case_id": "c0", "gold_id": "h", "title": "Second defect"})
    rows["matches"].append({"run_id": "keen-0", "judge": "panel", "finding_id": "hit", "gold_id": "h"})
    with opened(browser, report(tables("contest", **rows))["report"]) as page:
        noisy = page.locator("#accuracy tr", has=page.get_by_role("button", name="noisy", exact=True)).first
        for number, about in (("3", "3 findings."), ("5", "5 findings."), ("6", "6 missed defects.")):
            noisy.get_by_role("button", name=number, exact=True).click()
            assert page.inner_text("dialog.rows[open] .about").strip() == about
            assert page.locator("dialog.rows tbody tr").count() == int(number)
            page.keyboard.press("Escape")
            page.locator("dialog[open]").wait_for(state="detached")
        assert fragment(page) == ""
        page.evaluate("() => { location.hash = 'run=keen-0' }")
        hit, missed = (
            page.locator("dialog.run[open] .pair:not(.heads)").nth(0),
            page.locator("dialog.run .pair").last,
        )
        left, right = (card.bounding_box() for card in (hit.locator(".finding").first, hit.locator(".gold")))
        assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
        assert "missed" in missed.inner_text() and "credited to another" in missed.inner_text()
        assert "Matched by the judge panel" in page.inner_text("dialog.run")


@pytest.mark.parametrize(("choice", "count"), [("tenant=a+b", 30), ("mode=", 20)])
def test_the_command_under_a_filter_selects_the_same_runs(browser, choice, count):
    runs = scored(
        60,
        level=lambda n: 5 if n < 30 else 7,
        prompt=lambda n: "old" if n < 30 else "new",
        tenant=lambda n: "a b" if n % 2 else "c",
        mode=lambda n: "review" if n % 3 else None,
    )
    with opened(browser, report(tables("runs", runs=runs))["report"], fragment=choice, ready=None) as page:
        assert page.inner_text(".filter-count") == f"{count} of 60 runs"
        assert ("replaced old. In a b alone" in page.inner_text(".slice")) == (choice == "tenant=a+b")
        command = shlex.split(page.inner_text(".slice pre"))
    assert report(*command[2:])["selected"] == count


def test_where_judges_differ_a_run_gives_each_ones_opinion(browser):
    rows = contest(6, {"bot": range(6)})
    rows["matches"] = [match | {"reason": "The same null check."} for match in rows["matches"]]
    rows["judgments"] += [judgment | {"judge": "strict"} for judgment in rows["judgments"]]
    with opened(
        browser, report(tables("contest", **rows), "--notebook", "judges")["report"], ready=None
    ) as page:
        assert "panel: The same null check." in page.inner_text("#disagreements tbody tr >> nth=0")
        page.click("#disagreements tbody .link >> nth=0")
        gold = page.inner_text("dialog.run[open] .gold")
        assert (
            "Found, says panel: “A hit in 0” The same null check." in gold and "Missed, says strict." in gold
        )


def test_a_count_says_how_many_of_its_rows_are_not_in_a_large_page(browser, monkeypatch):
    monkeypatch.setattr(finding_data, "MOST_LISTED", 3)
    runs = scored(5)
    source = tables("runs", runs=runs, findings=[{"run_id": run["run_id"], "title": "A"} for run in runs])
    own = Report("own", sources=source)
    findings = own.evidence().findings
    counts = findings.group_by("severity").len()
    own.add(Table(counts, [Column("len", "Findings", "count", opens=Rows(findings, by=["severity"]))]))
    with opened(browser, own.write().path) as page:
        assert "the 2 oldest are not listed" in page.inner_text(".finding-list .note")
        page.click("button.count")
        assert page.inner_text("dialog.rows[open] .about").startswith("3 findings. 2 more are counted")


def test_rows_that_share_no_such_column_with_their_table_are_an_error():
    own = Report("own", sources=tables("runs", runs=scored(2)))
    opens = Rows(own.evidence().runs, by=["titel"])
    own.add(Table(pl.DataFrame({"title": ["Change 0"]}), [Column("title", "Title", opens=opens)]))
    with pytest.raises(daydream.DaydreamError, match="did you mean 'title'"):
        own.write()
