"""Variants of a reviewer. The expected counts are worked out by hand from the tables below."""

import polars as pl
import pytest

import daydream

LEAK = "The retry loop in `fetch_page` leaks a socket when the request times out"
TOTAL = "`order_total` ignores the shipping cost, so invoices come out too low"
NAME = "Consider renaming the variable `d2` to something more descriptive"
DOCS = "The README has a spelling mistake in its installation section"


@pytest.fixture
def evidence():
    """Six cases with the gold LEAK and TOTAL. `bot` says NAME, LEAK, DOCS; `other` says LEAK, TOTAL."""
    said = {"bot": [(NAME, "low"), (LEAK, "high"), (DOCS, None)], "other": [(LEAK, "high"), (TOTAL, "high")]}
    gold = {"g1": LEAK, "g2": TOTAL}
    runs = [
        (f"{bot}{case}", bot, f"shop#{case}", cost)
        for bot, cost in (("bot", 1.0), ("other", 0.5))
        for case in range(6)
    ]
    findings = [(run, str(n), *each) for run, bot, *_ in runs for n, each in enumerate(said[bot])]
    matches = [(run, "jury", n, key) for run, n, text, _ in findings for key in gold if gold[key] == text]
    return daydream.Evidence.from_frames(
        runs=pl.DataFrame(runs, ["run_id", "reviewer", "case_id", "cost_usd"], orient="row"),
        findings=pl.DataFrame(findings, ["run_id", "finding_id", "body", "severity"], orient="row"),
        gold=pl.DataFrame(
            [(f"shop#{case}", *each) for case in range(6) for each in gold.items()],
            ["case_id", "gold_id", "body"],
            orient="row",
        ),
        matches=pl.DataFrame(matches, ["run_id", "judge", "finding_id", "gold_id"], orient="row"),
    )


def counts(evidence, **board):
    return (
        daydream.leaderboard(evidence, **board)
        .filter(reviewer="after")
        .select("tp", "fp", "fn", "judge")
        .row(0)
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"keep": "severity = 'high'"}, (6, 0, 6)),
        ({"keep": "(severity <> 'low') is not false"}, (6, 6, 6)),
        ({"keep": pl.col("position") == 1}, (0, 6, 12)),
        ({"keep": "kind = 'defect'"}, (6, 0, 6)),
        ({"keep": "'readme' in words"}, (0, 6, 12)),
        ({"keep": "false"}, (0, 0, 12)),
        ({"cap": 1}, (6, 0, 6)),
        ({"keep": "position <> 2", "cap": 1}, (0, 6, 12)),
        ({"add": "other"}, (12, 12, 0)),
        ({"add": "other", "cap": 2}, (12, 0, 0)),
        ({"agree": "other"}, (6, 0, 6)),
    ],
)
def test_a_variant_is_counted_with_the_recorded_matches(evidence, change, expected):
    assert counts(daydream.what_if(evidence, "bot", name="after", **change)) == (*expected, "jury")


def test_compare_pairs_the_variant_with_its_original(evidence):
    varied = daydream.what_if(evidence, "bot", cap=1, name="after")
    row = daydream.compare(varied, "reviewer", "bot", "after", ["precision"]).row(0, named=True)
    assert (row["design"], row["difference"]) == ("paired", pytest.approx(1 - 1 / 3))
    assert evidence.runs.height == 12


def test_two_reviewers_cost_as_much_as_both_and_meet_only_on_shared_cases(evidence):
    fewer = evidence.replace(runs=evidence.runs.filter(pl.col("run_id") != "other0"))
    varied = daydream.what_if(fewer, "bot", add="other", name="after")
    assert varied.runs.filter(reviewer="after")["cost_usd", "finding_count"].rows() == [(1.5, 4)] * 5


def test_two_attempts_agree(evidence):
    twice = evidence.runs.with_columns(reviewer=pl.lit("bot"), attempt=1 + (pl.col("reviewer") == "other"))
    varied = daydream.what_if(evidence.replace(runs=twice), agree="bot", name="after")
    assert counts(varied)[:3] == (12, 0, 12)


def test_outcomes_follow_their_findings_and_runs_without_cases_still_pair():
    runs = pl.DataFrame({"run_id": [f"r{n}" for n in range(8)], "reviewer": "bot"})
    habits = pl.DataFrame({"severity": ["high", "low"], "outcome": ["acted_on", "ignored"]})
    evidence = daydream.Evidence.from_frames(runs=runs, findings=runs[["run_id"]].join(habits, how="cross"))
    varied = daydream.what_if(evidence, keep="severity = 'high'")
    row = daydream.compare(varied, "reviewer", "bot", "bot (what if)", ["acted_on_rate"]).row(0, named=True)
    assert (row["design"], row["difference"]) == ("paired", 0.5)


@pytest.mark.parametrize("counting", ["one-to-one", "published"])
def test_real_runs_keep_each_judges_own_view(samples, counting):
    evidence = daydream.load(samples / "martian").select(reviewer="augment")
    same = daydream.what_if(evidence, keep="true", name="after")
    silent = daydream.what_if(evidence, keep="extractor <> 'openai_gpt-5.2'", name="after")
    # The sample's README gives augment's counts under its first judge.
    assert (
        counts(same, counting=counting)[:3]
        == {"one-to-one": (80, 98, 57), "published": (86, 97, 51)}[counting]
    )
    assert counts(silent, judge="openai_gpt-5.2", counting=counting)[:3] == (0, 0, 137)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reviewer": "bto", "cap": 1}, "did you mean 'bot'"),
        ({"cap": 1}, "name one of bot and other"),
        ({"reviewer": "bot"}, "nothing to vary"),
        ({"reviewer": "bot", "cap": 0}, "1 or more"),
        ({"reviewer": "bot", "cap": 1, "name": "other"}, "already a reviewer"),
        ({"reviewer": "bot", "keep": "sevrity = 'high'"}, "no column 'sevrity'"),
        ({"reviewer": "bot", "keep": pl.col("sevrity") == "high"}, "sevrity"),
        ({"reviewer": "bot", "keep": pl.col("severity")}, "true or false"),
        ({"reviewer": "bot", "agree": "bot"}, "no other run"),
    ],
)
def test_a_mistake_is_named(evidence, arguments, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        daydream.what_if(evidence, **arguments)
