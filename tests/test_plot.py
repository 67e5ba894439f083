import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest
from scipy import stats

import daydream
from daydream import plot
from daydream.analysis.history import trend
from tests.support.browser import chromium

START = datetime(2026, 8, 1, tzinfo=UTC)


def test_the_trend_restarts_at_a_marker_that_names_the_prompt():
    runs = pl.DataFrame(
        {
            "run_id": [f"r{number}" for number in range(60)],
            "started_at": [START + timedelta(hours=number) for number in range(60)],
            "prompt": ["old"] * 30 + ["<new>"] * 30,
            "cost_usd": [1.0] * 30 + [3.0] * 30,
        }
    )
    figure = plot.over_time(daydream.load(runs), "cost_usd")
    dots, line = figure.data
    assert isinstance(figure, go.Figure) and "var(--" not in figure.to_json()
    assert list(dots.y) == runs["cost_usd"].to_list()
    assert {round(mean, 9) for mean in line.y if mean is not None} == {1, 3}
    assert [shape.x0 for shape in figure.layout.shapes] == ["2026-08-02T06:00:00"]
    assert figure.layout.annotations[-1].text == "Prompt &lt;new&gt;"


def test_the_page_and_the_notebook_draw_the_same_trend():
    scripts = "\n".join(
        path.read_text() for path in (Path(__file__).parents[1] / "report_templates").rglob("*.js")
    )
    functions = re.findall(r"^function (?:smoothed|firstAtLeast)\(.*?^}$", scripts, re.MULTILINE | re.DOTALL)
    random = np.random.default_rng(0)
    places = np.sort(np.concatenate([random.uniform(0, 200, 150), random.uniform(900, 1000, 150)]))
    values = random.normal(5, 1, 300)
    with chromium() as browser:
        program = f"points => {{ {' '.join(functions)}; return smoothed(points); }}"
        drawn = browser.new_page().evaluate(program, np.column_stack([places, values]).tolist())
    at, means = trend.smoothed(places, values, least_reach=40)
    assert np.isnan(means).any()
    assert np.array(drawn)[:, :2] == pytest.approx(np.column_stack([at, means])[~np.isnan(means)])


def test_a_rise_in_cost_is_drawn_to_the_left_as_a_share_of_the_baseline():
    row = {"metric": "cost_usd", "baseline": 2.0, "difference": 0.5, "low": 0.2, "high": 0.8}
    figure = plot.effects(pl.DataFrame([row | {"verdict": "worse", "higher_is_better": False}]))
    assert figure.data[0].x[:2] == (-0.1, -0.4) and figure.data[1].x == (-0.25,)


def test_every_plot_of_nothing_is_an_empty_figure():
    evidence = daydream.load(pl.DataFrame({"run_id": ["r1"]}))
    figures = [
        plot.over_time(evidence),
        plot.leaderboard(daydream.leaderboard(evidence)),
        plot.bars(daydream.spend(evidence), "cost_usd", "model"),
    ]
    assert [x for figure in figures for trace in figure.data for x in trace.x if x is not None] == []


def test_rates_of_unrelated_rows_have_wilsons_interval_and_those_of_few_cases_a_wider_one():
    counts = pl.DataFrame(
        {"hit": [1] * 12 + [0] * 8, "of": 1, "case_id": [number // 4 for number in range(20)]}
    )
    alone = daydream.rates(counts, "hit", "of", case=None).row(0, named=True)
    wilson = stats.binomtest(12, 20).proportion_ci(method="wilson")
    assert (alone["rate_low"], alone["rate_high"]) == pytest.approx(tuple(wilson))
    assert daydream.rates(counts, "hit", "of")["rate_low"].item() < wilson.low
