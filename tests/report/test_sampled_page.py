"""A page with more runs than it can hold shows a sample of them, and its figures are still of all."""

import pytest

from daydream.report.html import sampling
from tests.report.histories import page_data, report, scored, tables
from tests.support.browser import LAYOUT_FAULTS, chromium, opened

SAMPLE = 40


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """400 runs, two on each pull request. Odd ones score 2 more, and prompt p2 (from run 200) adds 1."""
    runs = scored(
        400,
        level=lambda n: 4 + 2 * (n % 2) + (n >= 200),
        noise=0,
        case_id=lambda n: f"pr{n // 2}",
        prompt=lambda n: "p1" if n < 200 else "p2",
        tenant=lambda n: "tiny" if n // 2 == 150 else "shop",
        cost_usd=lambda n: 90.0 if n == 123 else 0.1 + n % 5 / 100,
    )
    findings = [{"run_id": run["run_id"], "title": "Total is wrong", "outcome": "ignored"} for run in runs]
    return tables(tmp_path_factory.mktemp("many") / "runs", runs=runs, findings=findings)


def test_means_and_counts_are_of_all_runs_beside_a_sample(source, tmp_path, monkeypatch):
    whole = report(source, out=tmp_path / "whole")
    monkeypatch.setattr(sampling, "MOST_RUNS", SAMPLE)
    sampled = report(source, out=tmp_path / "sampled")
    assert sampled["changes"] == whole["changes"]
    assert sampled["summary"].read_text() == whole["summary"].read_text().replace("/whole", "/sampled")
    held = page_data(sampled["report"])["runs"]["run_id"]
    assert {"r0000", "r0123", "r0399"} <= set(held) and SAMPLE <= len(held) <= SAMPLE + 3

    with chromium() as browser, opened(browser, sampled["report"]) as page:

        def eras():
            rows = page.locator(".groups tbody tr").all()
            return [
                [" ".join(text.split()) for text in row.locator("td").all_text_contents()] for row in rows
            ]

        assert f"a sample of {len(held)} of the 400 runs" in page.inner_text(".notices")
        assert page.inner_text(".filter-count") == "400 runs"
        assert page.locator("[name=tenant] option").all_inner_texts()[1:3] == ["shop (398)", "tiny (2)"]
        assert page.text_content("#quality .lane small") == "mean 5.5, n = 400"
        assert f"a sample: {len(held)} of 400 runs" in page.text_content("#quality .lane-status")
        assert [row[1:4] for row in eras()] == [
            ["p1", "200100 cases", "5.0n = 200"],
            ["p2", "200100 cases", "6.0n = 200"],
        ]
        for listing in (".run-list", ".finding-list"):
            assert page.inner_text(f"{listing} output").endswith("in the sample")
        assert page.evaluate(LAYOUT_FAULTS) == []

        page.select_option("[name=tenant]", "=tiny")
        assert page.inner_text(".filter-count") == "2 of 400 runs"
        assert page.text_content("#quality .lane small") == "mean 6.0, n = 2"
        assert [row[1:4] for row in eras()] == [["p2", "2", "6.0n = 2"]]
        page.click(".filters [type=reset]")

        page.click("#cost .tiles button >> nth=0")
        assert "from the page's sample" in page.inner_text("dialog.rows[open] .about")
        page.click("dialog.rows .close")
        page.locator("[data-run=r0123]").dispatch_event("click")
        assert page.inner_text("dialog.run[open] h2") == "Change 123"


def test_a_label_with_too_many_values_gets_no_filter(source, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_RUNS", SAMPLE)
    monkeypatch.setattr(sampling, "MOST_TOTALS", 2)
    path = report(source, out=tmp_path)["report"]
    with chromium() as browser, opened(browser, path, fragment="tenant=tiny&prompt=p2", ready=None) as page:
        assert "too many values to filter by repository" in page.inner_text(".notices")
        assert page.locator(".filters [name=tenant]").count() == 0
        assert page.inner_text(".filter-count") == "200 of 400 runs"
