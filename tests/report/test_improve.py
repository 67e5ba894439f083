"""The improve report, and the main report's pointer to it."""

import json
from pathlib import Path

import polars as pl
import pytest

import daydream
from daydream import advice
from daydream.cli.main import main


@pytest.fixture
def written(capsys):
    def run(*words):
        assert main(["report", *map(str, words), "--json", "-"]) == 0
        return Path(json.loads(capsys.readouterr().out)["summary"]).read_text()

    return run


def write_history(is_useful):
    runs = pl.DataFrame({"run_id": range(40), "reviewer": "bot"})
    runs = runs.with_columns(started_at=pl.datetime(2026, 3, 1) + pl.duration(days="run_id"))
    said = pl.DataFrame(
        {
            "title": ["The <img src=x> docstring is missing", "A race on `total` corrupts the order"],
            "severity": ["low", "high"],
        }
    )
    outcome = pl.when(is_useful).then(pl.lit("acted_on")).otherwise(pl.lit("ignored"))
    Path("history").mkdir()
    runs.write_csv("history/runs.csv")
    runs[["run_id"]].join(said, how="cross").with_columns(outcome=outcome).write_csv("history/findings.csv")


def test_the_proposed_rule_is_saved_for_the_filter_beside_a_brief(written, capsys):
    write_history(pl.col("severity") == "high")

    text = written("history", "--notebook", "improve")

    assert "**Filter: Hold back findings" in text
    assert "remove 100%" in text and "16 later pull requests" in text
    assert "noise may hold real bugs" in text
    [rules] = Path("benchmark-report/advice").glob("*.yaml")
    review = pl.read_csv("history/findings.csv").filter(run_id=0).select("title", "severity").to_dicts()
    Path("review.json").write_text(json.dumps({"findings": review}))
    assert main(["filter", str(rules), "review.json"]) == 0
    assert [each["severity"] for each in json.loads(capsys.readouterr().out)["findings"]] == ["high"]
    brief = Path("benchmark-report/advice/brief-bot.md").read_text()
    assert "### Missing documentation\n\n0 of 40 findings were useful" in brief
    assert "> The \\<img src=x\\> docstring is missing" in brief
    assert "For bot: hold back findings" in written("history")


def test_nothing_worth_changing_is_said_plainly(written):
    write_history(pl.col("run_id") % 2 == 0)
    assert "Nothing worth changing was found." in written("history", "--notebook", "improve")
    assert not list(Path("benchmark-report/advice").glob("*.yaml"))


def test_a_reviewer_without_gold_or_outcomes_is_told_how_to_get_them(capsys):
    pl.DataFrame({"run_id": ["r1"], "reviewer": "bot"}).write_csv("runs.csv")
    assert main(["report", "runs.csv", "--notebook", "improve"]) == 1
    assert "daydream replay" in capsys.readouterr().err


def test_in_an_imported_history_peoples_comments_are_the_known_defects():
    leak, total = "The retry loop in `fetch_page` leaks a socket", "`order_total` ignores the shipping cost"
    evidence = daydream.Evidence.from_frames(
        runs=pl.DataFrame({"run_id": ["r1", "r2"], "reviewer": "bot", "case_id": ["shop#1", "shop#2"]}),
        findings=pl.DataFrame({"run_id": ["r1"], "title": leak, "outcome": "acted_on"}),
        people_comments=pl.DataFrame(
            {
                "case_id": ["shop#1", "shop#2", "shop#2"],
                "comment_id": ["1", "2", "3"],
                "title": [leak, total, "Why this name?"],
                "outcome": ["acted_on", "acted_on", "ignored"],
            }
        ),
    )
    defects = advice.known_defects(evidence)
    assert defects["text", "found", "cause"].rows() == [(leak, True, None), (total, False, "it said nothing")]
