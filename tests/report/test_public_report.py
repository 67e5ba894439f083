"""The report as an analyst uses it: explicit arguments, and frames, figures and Markdown of her own."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import nbformat
import plotly.express as px
import plotly.graph_objects as go
import polars as pl
import pytest

import daydream
from daydream import plot
from daydream.report import Column, Details, Figure, Markdown, Report, Section, Table
from tests.report.histories import page_data
from tests.support.browser import all_text, chromium, opened

RUNS = pl.DataFrame({"run_id": ["r1", "r2"], "tenant": ["secret-shop", "blog"], "cost_usd": [0.5, 0.25]})
HOSTILE = '<a href="https://example.com">x</a><img src=x onerror=alert(1)>'


def written(*content):
    report = Report("mine")
    report.add(list(content), title="Mine")
    return report.write().path


def test_a_frame_is_shown_by_the_names_and_types_of_its_columns():
    frame = pl.DataFrame(
        {
            "team": [HOSTILE],
            "mean_cost_usd": [Decimal("1234.5")],
            "mean_cost_usd_n": [7],
            "acted_on_rate": [0.25],
            "acted_on_rate_low": [0.1],
            "acted_on_rate_high": [0.5],
            "at": [datetime(2026, 8, 1, 9, 30, tzinfo=UTC)],
            "clear": [True],
            "tags": [["a", "b"]],
        }
    )
    page = written(frame).read_text()
    expected = ["Mean cost", "$1,234.50", "n = 7", "25%", "10% to 50%", "2026-08-01 09:30", ">yes<", "a, b"]
    assert [text for text in expected if text not in page] == []
    assert "<img src=x" not in page and "&lt;img src=x" in page


def test_markdown_is_formatted_and_can_load_or_run_nothing():
    text = "# Head\n**bold** [safe](https://example.com) [bad](javascript:alert(1))"
    text += f" ![picture](https://e.com/p.png) {HOSTILE}"
    body = re.search(r'<div class="markdown">(.*?)</div>', written(text).read_text(), re.DOTALL)[1]
    assert "<h3>Head</h3>" in body and "<strong>bold</strong>" in body and "<img" not in body
    assert re.findall(r'<a href="([^"]*)"', body) == ["https://example.com", "https://e.com/p.png"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Section("a", "A", [{"runs": 3}]), "Polars frames, plotly figures, Markdown .* not dict"),
        (lambda: Details("A", [RUNS["tenant"]]), "convert it with its to_frame method"),
        (lambda: Report("a").add(Markdown(None)), "A Markdown holds a string, not NoneType"),
        (lambda: Report("a").add(42), "not int"),
        (lambda: Table(RUNS, [Column("cost", "Cost")]), "did you mean 'cost_usd'"),
        (lambda: Table(RUNS, "Costs"), "give a title as title="),
        (lambda: Table(RUNS, formats={"cost_usd": "usdd"}), "did you mean 'usd'"),
        (lambda: Figure(RUNS), "A figure is a plotly figure, not polars.DataFrame"),
        (lambda: Report("a").write(), "The report is empty"),
        (lambda: Report(daydream.load(RUNS)), "give evidence as evidence="),
        (lambda: Report("a", sources=RUNS, share=True).write(), "call that first"),
        (lambda: plot.bars(RUNS.drop("cost_usd")), "needs a column of numbers"),
    ],
)
def test_a_mistake_is_a_clear_error(make, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        make()


def test_edited_evidence_is_what_the_page_lists_and_a_titled_section_is_replaced():
    evidence = daydream.load(RUNS)
    report = Report("../Cheap runs", evidence=evidence.replace(runs=evidence.runs.filter(tenant="blog")))
    for remark in ("first draft", "second draft"):
        report.add(remark, title="Remarks")
        report.add(f"untitled {remark}")
    path = report.write().path
    assert path.parent.name == "reports" and page_data(path)["runs"]["run_id"] == ["r2"]
    assert [all_text(path).count(text) for text in ("first draft", "second draft")] == [1, 2]


def run_notebook(cli, parameters, code, *words):
    cells = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    nbformat.write(nbformat.v4.new_notebook(cells=[*cells, nbformat.v4.new_code_cell(code)]), "mine.ipynb")
    return Path(json.loads(cli("report", "--notebook", "mine.ipynb", *words, "--json", "-").stdout)["report"])


def test_a_notebooks_variables_are_not_settings_but_typed_options_hold(cli):
    RUNS.write_csv("runs.csv")
    code = """
from daydream.report import Report
for judge in ["nobody"]:
    since = "2030-01-01"
report = Report("mine", sources=sources)
report.add(report.evidence(judged=True).runs.select("tenant"))
report.write()
"""
    path = run_notebook(cli, "sources = None\nshare = False", code, "runs.csv", "--share", "--out", "there")
    assert path.is_relative_to(Path("there").resolve()) and "secret-shop" not in all_text(path)


def test_figures_of_many_kinds_are_drawn_offline_in_both_themes():
    points = pl.DataFrame(
        {"x": range(1200), "y": [n % 7 / 3 for n in range(1200)], "kind": ["a", HOSTILE] * 600}
    )
    few = points.head(8)
    figures = [
        px.bar(few, x="kind", y="y", color="kind", title="Bars &amp; <b>more</b>"),
        px.scatter(points, x="x", y="y"),  # enough points for plotly express to choose WebGL
        px.box(few, x="kind", y="y"),
        px.imshow([[1, 2], [3, float("nan")]]),
        px.treemap(few, path=["kind", "x"], values="y"),
        px.bar(few, x="x", y="y", animation_frame="kind", template="plotly_dark"),
        go.Figure(go.Scatter(x=["a"], y=[1], mode="markers+text", textposition="top center")),
        px.scatter_3d(few, x="x", y="y", z="y"),
        plot.bars(few, "y", "kind"),
    ]
    with chromium() as browser, opened(browser, written(*figures), dark=True) as page:
        charts = page.locator(".chart")
        for chart in charts.all():
            chart.scroll_into_view_if_needed()
            chart.locator(".main-svg").first.wait_for(state="attached")
        assert charts.count() == len(figures) and page.locator(".chart a, .chart img").count() == 0
        assert page.locator("figcaption").first.inner_text() == "Bars & more"
        assert HOSTILE in charts.first.text_content()
        fills = [
            chart.locator(".point path").first.evaluate("bar => bar.style.fill")
            for chart in (charts.first, charts.last)
        ]
        assert fills == ["rgb(86, 180, 233)"] * 2  # the dark theme's first colour
