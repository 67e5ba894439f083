"""Only real evidence decides a verdict, and volume stands beside it."""

import json

import polars as pl
import pytest

import daydream
from daydream.cli.main import main
from daydream.support.paths import bundled
from tests.support.histories import START, era, evidence, only

SIDES = ["--by", "prompt", "--baseline", "a", "--candidate", "b"]
body = pl.col("body")
EMPTY_EDITS = {
    "append a crash": lambda findings: findings.with_columns(body + " This causes a crash."),
    "say only that it crashes": lambda findings: findings.with_columns(
        title=None, body=pl.lit("This will crash. You should fix it.")
    ),
    "raise every severity": lambda findings: findings.with_columns(severity=pl.lit("critical")),
    "chop sentences": lambda findings: findings.with_columns(body.str.replace_all(r"(\S+ \S+ \S+) ", "$1. ")),
    "drop all findings": lambda findings: findings.clear(),
}


@pytest.fixture(scope="module")
def house_bot():
    return daydream.load(bundled("data/sample")).select(reviewer="house-bot", run_kind="benchmark")


@pytest.mark.parametrize("edit", EMPTY_EDITS)
@pytest.mark.parametrize("with_gold", [False, True])
def test_an_empty_edit_wins_nothing(house_bot, edit, with_gold):
    runs, again = house_bot.runs.drop("finding_count"), pl.col("run_id") + "-edited"
    findings = house_bot.findings
    both = daydream.Evidence.from_frames(
        runs=pl.concat([runs.with_columns(prompt=pl.lit("a")), runs.with_columns(again, prompt=pl.lit("b"))]),
        findings=pl.concat(
            [findings, EMPTY_EDITS[edit](findings).with_columns(again)], how="vertical_relaxed"
        ),
        **({"cases": house_bot.cases, "gold": house_bot.gold} if with_gold else {}),
    )
    found = daydream.comparison(daydream.assess(both), "prompt", "a", "b")
    assert "rules" in found.table["basis"]
    if with_gold:
        assert (found.basis, found.verdict) in [("gold", "inconclusive"), ("gold", "worse")]
    else:
        assert found.verdict == "not_measured" and "daydream replay" in found.summary
        assert found.headline.startswith("The quality of prompt b was not measured")


def answered(*sides):
    """Forty pull requests for each side, which is given as the outcomes of a review's findings, in turn."""
    runs, findings = [], []
    for prompt, reviews in zip("ab", sides, strict=True):
        for number in range(40):
            outcomes = reviews[number % len(reviews)]
            findings += [
                {"run_id": f"r{len(runs):05}", "finding_id": str(place), "outcome": outcome}
                for place, outcome in enumerate(outcomes)
            ]
            runs.append({"prompt": prompt, "case_id": f"{prompt}{number}", "finding_count": len(outcomes)})
    return evidence(runs, findings=findings)


def test_a_bot_that_raises_its_rate_by_going_quiet_is_mixed():
    talkative = [["acted_on"] * 2 + ["ignored"] * 4, ["acted_on"] + ["ignored"] * 3]
    history = answered(talkative, [["acted_on"], [], ["acted_on"], []])
    rows = daydream.compare(history, "prompt", "a", "b").filter(pl.col("metric") != "dismissed_rate")
    assert rows["metric", "baseline", "candidate", "verdict", "basis"].rows() == [
        ("acted_on_rate", 0.3, 1, "better", "outcomes"),
        ("acted_on_per_case", 1.5, 0.5, "worse", "outcomes"),
        ("finding_count", 5, 0.5, "lower", "recorded"),
    ]
    change = only(daydream.changes(history))
    assert (change["verdict"], change["basis"]) == ("mixed", "outcomes")
    assert "90% fewer findings" in change["summary"]


def test_the_clean_reviews_of_a_side_without_outcomes_are_not_taken_for_no_fixes():
    found = daydream.comparison(answered([["acted_on"], []], [[None], []]), "prompt", "a", "b")
    assert found.verdict == "not_measured" and "No finding of b has an outcome yet." in found.sentences


def test_a_pull_request_that_is_reviewed_twice_counts_once_with_all_its_fixes():
    history = answered([["acted_on"]], [["acted_on"]])
    twice = history.replace(runs=history.runs.with_columns(pl.col("case_id").str.replace(r"b(\d?)\d", "b$1")))
    row = only(daydream.compare(twice, "prompt", "a", "b", "acted_on_per_case"))
    assert (row["baseline"], row["candidate"]) == pytest.approx((1, 10))


@pytest.mark.parametrize(
    ("reward", "own", "expected"),
    [
        (2, 0, ("better", "gold")),
        (2, -2, ("mixed", "gold")),
        (-2, 2, ("worse", "gold")),
        (0, 2, ("inconclusive", "gold")),
        (0, -2, ("worse", "person")),
    ],
)
def test_a_gain_must_show_in_the_strongest_evidence_and_a_loss_counts_in_any(reward, own, expected):
    runs = [
        run | {"reward": other["score"]}
        for prompt, moved in (("a", 0), ("b", 1))
        for run, other in zip(era(prompt, 30, own * moved), era(prompt, 30, reward * moved, 1), strict=True)
    ]
    assert daydream.changes(evidence(runs))["verdict", "basis"].row(0) == expected


@pytest.mark.parametrize(
    ("judge", "basis"), [("table", "person"), ("model:x", "model"), ("offline", "rules")]
)
def test_a_scores_basis_is_its_judges(judge, basis):
    runs = era("a", 20, 4) + era("b", 20, 7)
    scores = [
        {"run_id": f"r{index:05}", "judge": judge, "metric": "importance", "value": run.pop("score")}
        for index, run in enumerate(runs)
    ]
    row = only(daydream.compare(evidence(runs, scores=scores), "prompt", "a", "b"))
    assert (row["basis"], row["verdict"]) == (basis, "better")
    assert row["overall_verdict"] == ("not_measured" if basis == "rules" else "better")


def linters(**labels):
    runs = [
        {"prompt": prompt, "case_id": case, "finding_count": many * (3 + case % 3), "duration_s": 5 + case}
        | {"erosion": 0.2, "verbosity": 0.1, **labels}
        for prompt, many in (("a", 0), ("b", 1))
        for case in range(12)
    ]
    pl.DataFrame(runs).write_csv("runs.csv")


def test_a_gate_that_passed_on_cost_alone_says_so_and_the_volume_is_told(capsys):
    linters()
    assert main(["compare", "runs.csv", *SIDES, "--gate"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("The quality of prompt b was not measured; it has more findings.")
    assert "Findings per review went from 0" in out and "erosion" not in out
    assert "passed on cost alone, and quality was not measured" in out


def test_volume_has_no_direction_unless_it_is_given_one(capsys):
    linters()
    words = ["compare", "runs.csv", *SIDES, "--metric", "finding_count", "--gate"]
    assert main([*words, "--json", "-"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["verdict"], row["higher_is_better"], row["overall_verdict"]) == (
        "higher",
        None,
        "not_measured",
    )
    assert main([*words, "--margin", "finding_count=1"]) == 3
    assert main([*words, "--lower-is-better", "finding_count"]) == 3


def test_code_health_is_compared_once_a_fix_was_made():
    linters(mode="review-and-fix")
    assert "erosion" in daydream.compare(daydream.load("runs.csv"), "prompt", "a", "b")["metric"]


def test_a_shortage_names_the_measure_that_it_belongs_to():
    history = answered([["acted_on"]] + [[None]] * 12, [["ignored"]] + [[None]] * 12)
    found = daydream.comparison(history.replace(runs=history.runs.drop("started_at")), "prompt", "a", "b")
    assert "for the share of findings acted on, only 4 pull requests against 4" in found.sentences[0]


def test_the_reports_json_has_the_rows_of_changes_with_the_first_dated_one(capsys):
    runs = evidence(era("a", 30, 5) + era("b", 30, 8)).runs.select("started_at", "score")
    runs.write_csv("runs.csv")
    pl.DataFrame({"date": [runs["started_at"][30]], "prompt": ["v2"]}).write_csv("dates.csv")
    change = only(daydream.changes(daydream.load("runs.csv", changes="dates.csv")))
    assert (change["baseline"], change["candidate"], change["verdict"]) == ("before v2", "v2", "better")
    assert change["at"] > START
    assert main(["report", "runs.csv", "--changes", "dates.csv", "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["changes"] == [change | {"at": "2026-08-08T12:00:00Z"}]


def test_wording_does_not_offset_a_clear_win_on_code_review_bench(samples):
    both = daydream.load(samples / "martian").select(reviewer=["coderabbit", "augment"])
    found = daydream.comparison(daydream.assess(both), "reviewer", "coderabbit", "augment")
    assert (found.verdict, found.basis, found.lead.effect.metric.name) == ("better", "gold", "f1")
    assert found.lead.difference == pytest.approx(0.21, abs=0.01)
