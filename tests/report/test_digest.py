"""The digest, on simulated weeks whose figures are worked out by hand."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream.cli.main import main

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def write_history(counts, closing_dates=True):
    """Each pull request costs $0.50. Half close after an hour with one comment acted on, and the others after
    nine days with three. The history ends with its last review."""
    opened = [
        (f"shop#{week}{number:02}", START + timedelta(days=7 * week + number * 6 // (count - 1)), number % 2)
        for week, count in enumerate(counts)
        for number in range(count)
    ]
    runs, findings = [], []
    for case, at, is_slow in opened:
        closed = at + (timedelta(days=9) if is_slow else timedelta(hours=1))
        has_closed = closed <= opened[-1][1] + timedelta(hours=2)
        runs.append((case, case, "bot", at, closed if has_closed and closing_dates else None, 0.5))
        said = ["A <b>leak</b> for @someone", "An off-by-one", "A race"][: 3 if is_slow else 1]
        findings += [
            (case, title, "high" if "leak" in title else "low", "acted_on" if has_closed else None)
            for title in said
        ]
    Path("history").mkdir()
    names = ["run_id", "case_id", "reviewer", "started_at", "closed_at", "cost_usd"]
    pl.DataFrame(runs, names, orient="row").write_csv("history/runs.csv")
    pl.DataFrame(findings, ["run_id", "title", "severity", "outcome"], orient="row").write_csv(
        "history/findings.csv"
    )


@pytest.fixture
def digest(capsys):
    def run(*words):
        assert main(["report", "history", "--notebook", "digest", "--json", "-", *words]) == 0
        return Path(json.loads(capsys.readouterr().out)["summary"]).read_text()

    return run


def test_an_ordinary_week_is_called_ordinary_though_its_slow_pull_requests_are_open(digest):
    write_history([20, 24, 18, 22, 20])
    text = digest()
    assert text.startswith("# Review digest, 30 Mar to 5 Apr 2026")
    assert "Every figure moved no more than it ordinarily does." in text
    assert "New pull requests: **20** (Ordinary; 18 to 24 in the 4 periods before)" in text
    # Counting every settled pull request would give 1.00 now against 2.00 before.
    assert "Acted on per pull request: **1.00** (Ordinary; 1.00 in the 4 periods before)" in text
    assert "Cost per acted on comment: **\\$0.50**" in text
    assert "### Best catches\n\n- A \\<b\\>leak\\</b\\> for `@someone`" in text


def test_without_closing_dates_a_lagging_week_is_not_judged(digest):
    write_history([20, 24, 18, 22, 20], closing_dates=False)
    assert "Acted on per pull request: **n/a** (Not known yet" in digest()


def test_a_collapse_is_worth_a_look(digest):
    write_history([40, 44, 38, 42, 40, 4])
    assert "Worth a look. New pull requests: unusually low" in digest()


def test_a_week_without_reviews_says_so(digest):
    write_history([20, 24, 18, 22])
    assert "No review was recorded in this period." in digest("--from", "2026-04-06")


def test_a_short_history_is_not_judged(digest):
    write_history([20, 4])
    assert "too little history yet" in digest("--share")


def test_pull_requests_that_were_never_reviewed_are_counted():
    evidence = daydream.Evidence.from_frames(
        runs=pl.DataFrame({"run_id": ["r1"], "case_id": "shop#1", "reviewer": "bot", "started_at": START}),
        pull_requests=pl.DataFrame(
            {
                "case_id": ["shop#1", "shop#2", "shop#3"],
                "reviewer": "bot",
                "state": ["merged", "merged", "open"],
                "opened_at": START,
                "reviews": [1, 0, 0],
            }
        ),
    )
    assert daydream.pull_requests_by_period(evidence)["case_id", "reviews"].rows() == [
        ("shop#1", 1),
        ("shop#2", 0),
    ]
