"""Stronger designs: pairs on a commit, live trials, and effects by repository."""

import json
from collections import Counter
from hashlib import sha256

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import daydream
from daydream.analysis.comparing.repositories import heterogeneity
from daydream.analysis.gold.breakdowns import ranking_sentences
from daydream.analysis.stats.intervals import Estimate
from daydream.cli.main import main
from tests.analysis.test_time_and_people import compared, history
from tests.support.histories import benchmark, era, evidence, only


def test_runs_on_one_commit_pair_without_a_case_id():
    level = np.random.default_rng(0).normal(0, 3, 12)
    before, after = level, level + np.tile([0.4, 0.6], 6)
    commits = [f"{number:07x}" for number in range(12)]
    runs = pl.DataFrame(
        {"prompt": ["a"] * 12 + ["b"] * 12, "head_sha": commits * 2, "score": [*before, *after]}
    )
    loaded = daydream.load(runs)
    row = only(daydream.compare(loaded, "prompt", "a", "b"))
    assert (row["design"], row["p_value"]) == ("paired", pytest.approx(stats.ttest_rel(after, before).pvalue))
    assert sorted(daydream.cases_won_and_lost(loaded, "prompt", "a", "b", "score")["case_id"]) == commits


def test_a_side_that_also_did_much_other_work_is_paired_on_the_shared_cases():
    shared = [run | {"run_kind": "benchmark"} for side in "ab" for run in era(side, 8, 5, name="gold")]
    row = only(daydream.compare(evidence(shared + era("b", 60, 9)), "prompt", "a", "b"))
    assert (row["design"], row["candidate_cases"], row["unpaired_cases"]) == ("paired", 8, 60)
    assert row["candidate"] == pytest.approx(5)


def test_pull_requests_reviewed_again_after_the_change_are_no_pairs():
    runs = era("a", 60, 5, name="pr") + era("b", 8, 5, name="pr")
    assert only(daydream.compare(evidence(runs), "prompt", "a", "b"))["design"] == "adjusted"


def test_an_arm_comes_from_a_documented_hash_and_follows_the_shares():
    names = [f"shop#{number}" for number in range(4000)]
    even = [daydream.assign(name, ["old", "new"]) for name in names]
    by_hand = ["new" if sha256(f"\nnew\nold\n{name}".encode()).digest()[0] < 128 else "old" for name in names]
    assert even == by_hand == [daydream.assign(name, ["new", "old"]) for name in names]
    tenth = [daydream.assign(name, {"old": 90, "new": 10}) for name in names]
    assert tenth == [daydream.assign(name, ["old", "new"], [0.9, 0.1]) for name in names]
    assert tenth.count("new") == pytest.approx(400, abs=60)
    assert ("new", "old") not in set(zip(tenth, even, strict=True))
    again = [daydream.assign(name, ["old", "new"], trial="second") for name in names]
    assert min(Counter(zip(even, again, strict=True)).values()) > 900


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["shop#1", "old"], "at least two"),
        (["shop#1", "old", "old"], "each only once"),
        (["shop#1", "old=90", "new"], "every arm a share"),
        (["shop#1", "old=0", "new=0"], "not all 0"),
        (["shop#1", "old=nan", "new=1"], "0 or more"),
        (["", "old", "new"], "has no name"),
    ],
)
def test_a_mistake_in_assigning_gets_a_sentence(words, message, capsys):
    assert main(["assign", *words]) == 2
    assert message in capsys.readouterr().err


def test_the_command_prints_the_arm_alone(capsys):
    assert main(["assign", "shop#12", "old=30%", "new=70%"]) == 0
    assert capsys.readouterr().out == daydream.assign("shop#12", {"old": 30, "new": 70}) + "\n"


def trial(share, effect=0.0, count=600, days=84, seed=0, drift=0.0):
    """``share`` is the candidate's, as a function of the day."""
    runs = history(count, days, seed, day=lambda day, _: day, noise=lambda day, r: r.normal(size=len(day)))
    new = np.random.default_rng([seed, 1]).random(count) < share(runs["day"].to_numpy())
    score = pl.col("noise") + drift * pl.col("day") / days + pl.Series(effect * new)
    return runs.with_columns(prompt=np.where(new, "b", "a"), score=score).drop("day", "noise")


def test_sides_that_overlap_are_compared_within_periods():
    row = compared(trial(lambda day: 0.1 + day / 105, drift=4))
    assert (row["design"], row["verdict"]) == ("concurrent", "inconclusive")
    assert row["raw_difference"] > 0.8 and abs(row["difference"]) < 0.25
    assert compared(trial(lambda day: 0.1 + day / 105, effect=0.5, drift=4))["verdict"] == "better"


def test_the_time_before_a_trial_takes_no_part_and_a_handover_is_no_trial():
    row = compared(trial(lambda day: 0.5 * (day >= 56), drift=4))
    assert row["design"] == "concurrent" and 190 < row["baseline_cases"] + row["candidate_cases"] <= 200
    assert "split" not in row["summary"]
    assert compared(trial(lambda day: np.clip((day - 41) / 2, 0, 1)))["design"] == "adjusted"


def test_a_live_trials_interval_leaves_room_for_a_look_each_week():
    runs = trial(lambda day: 0.5)
    dated, undated = compared(runs), compared(runs.drop("started_at"))
    widening = (dated["high"] - dated["low"]) / (undated["high"] - undated["low"])
    assert widening == pytest.approx(stats.norm.isf(0.025 / 13) / 1.96, rel=0.05)


@pytest.mark.parametrize(
    ("words", "warning"),
    [
        ([], "The split is uneven"),
        (["--split", "50:50"], "not what was planned"),
        (["--split", "80/20"], None),
    ],
)
def test_a_split_that_was_not_planned_gets_a_warning(words, warning, capsys):
    trial(lambda day: 0.2).write_csv("runs.csv")
    assert main(["compare", "runs.csv", "--by", "prompt", "--baseline", "a", "--candidate", "b", *words]) == 0
    out = capsys.readouterr().out
    assert warning in out if warning else "split" not in out


def test_a_trial_of_the_planned_length_finds_the_effect_about_four_times_in_five(capsys):
    trial(lambda day: 0).write_csv("runs.csv")
    assert main(["plan", "runs.csv", "--effect", "score=0.4", "--json", "-"]) == 0
    (plan,) = json.loads(capsys.readouterr().out)
    assert plan["cases_per_week"] == pytest.approx(50, rel=0.01)
    weeks = plan["weeks"]
    trials = (trial(lambda day: 0.5, 0.4, 50 * weeks, 7 * weeks, seed) for seed in range(60))
    assert 0.7 <= np.mean([compared(runs)["verdict"] == "better" for runs in trials]) <= 0.95
    uneven = daydream.plan_trial(daydream.load("runs.csv"), effects={"score": 0.4}, share=0.1)
    assert uneven["weeks"][0] > 2.5 * weeks


def test_a_plan_needs_a_dated_history_and_a_measure_of_quality():
    with pytest.raises(daydream.DaydreamError, match="show no pace"):
        daydream.plan_trial(daydream.load(trial(lambda day: 0).drop("started_at")))
    with pytest.raises(daydream.DaydreamError, match="no measure of quality"):
        daydream.plan_trial(daydream.load(trial(lambda day: 0).rename({"score": "cost_usd"})))


@pytest.mark.parametrize(("gains", "differ"), [((1, 1, 1), False), ((0, 1, 3), True)])
def test_a_changes_effect_by_repository(gains, differ):
    runs = [
        run | {"started_at": None}
        for place, gain in enumerate(gains)
        for run in era("a", 30, 5, place, tenant=f"t{place}") + era("b", 30, 5 + gain, 9, tenant=f"t{place}")
    ]
    table = daydream.compare_by_repository(evidence(runs + era("b", 9, 5, tenant="new")), "prompt", "a", "b")
    assert dict(table["tenant", "difference"].rows()) == pytest.approx({f"t{n}": gains[n] for n in range(3)})
    assert (table["p_repositories_differ"][0] < 0.05) == differ


def test_the_test_of_repositories_is_welchs_analysis_of_variance():
    random = np.random.default_rng(0)
    groups = [
        random.normal(mean, spread, count) for mean, spread, count in [(0, 1, 8), (1, 3, 20), (1, 1, 6)]
    ]
    estimates = [Estimate(group.mean(), stats.sem(group), len(group) - 1, 1.0) for group in groups]
    assert heterogeneity(estimates) == pytest.approx(anova_oneway(groups, use_var="unequal").pvalue)


def test_reviewers_that_met_different_cases_are_ranked_on_those_they_share():
    easy, hard = [f"easy{n}" for n in range(10)], [f"hard{n}" for n in range(30)]
    attempts = [("full", case, {"a": ["x"]} if case in easy else {}) for case in easy + hard]
    attempts += [("partial", case, {"a": ["x"], "noise": []}) for case in easy]
    board = daydream.leaderboard(benchmark(*attempts, gold={case: ["x"] for case in easy + hard}))
    assert board["reviewer", "rank_high", "shared_cases"].rows() == [("full", 1, 10), ("partial", 2, 10)]
    assert board["f1"].to_list() == pytest.approx([0.4, 2 / 3])
    assert board["shared_score"].to_list() == pytest.approx([1, 2 / 3], abs=1e-5)
    said = " ".join(ranking_sentences(board))
    assert said.startswith("full has the highest F1 on the cases that") and "met different cases" in said


def test_two_cases_name_no_leader():
    attempts = [(name, case, found) for name, found in (("good", {"a": ["x"]}), ("bad", {})) for case in "pq"]
    board = daydream.leaderboard(benchmark(*attempts, gold={case: ["x"] for case in "pq"}))
    assert ranking_sentences(board)[0].startswith("No leader can be named")
