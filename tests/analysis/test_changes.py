from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import daydream
from daydream.analysis.history.change_verdicts import baseline_runs
from daydream.analysis.history.change_verdicts import judged_changes as changes
from daydream.analysis.history.eras import eras, markers
from daydream.analysis.history.shifts import level_shifts
from daydream.cli.main import main
from daydream.support.paths import bundled
from tests.support.histories import START, era, evidence, only


def marked(runs):
    runs = [run if isinstance(run, dict) else {"prompt": None if run == "-" else run} for run in runs]
    return markers(evidence(runs).runs)["value", "previous", "kind"].rows()


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        ("a" * 30, []),
        ("--aaa--aabb-b", [("b", "a", "replaced")]),
        ("ab" * 50, [("b", "a", "alongside")]),
        ("a" * 30 + "babab" + "b" * 30, [("b", "a", "replaced")]),
        ("a" * 30 + ("b" + "a" * 24) * 6, [("b", "a", "alongside")]),
        ("a" * 30 + "b" * 30 + "a" * 30, [("b", "a", "replaced"), ("a", "b", "returned")]),
        ("ab" * 20 + "cb" * 20, [("b", "a", "alongside"), ("c", "b", "alongside")]),
    ],
)
def test_one_marker_for_each_real_change(prompts, expected):
    assert marked(prompts) == expected


@pytest.mark.parametrize("lane", ["mode", "reviewer"])
def test_a_prompt_of_another_mode_or_reviewer_replaces_nothing(lane):
    runs = [
        {"prompt": prompt, lane: "first" if prompt in "ab" else "second"} for prompt in "ax" * 20 + "bx" * 20
    ]
    assert marked(runs) == [("b", "a", "replaced")]


def test_eras_have_counts_means_acceptance_and_a_small_flag():
    runs = era("a", 12, 5) + era("b", 3, 7, outcome="accepted") + era("b", 2, 7, outcome="rejected")
    table = eras(evidence(runs), ["score"])
    assert table["prompt", "runs", "small", "accepted", "labelled", "score_count"].rows() == [
        ("a", 12, False, 0, 0, 12),
        ("b", 5, True, 3, 5, 5),
    ]
    assert table["score"].to_list() == pytest.approx([5, 7])


def test_changes_come_newest_first_with_their_cost():
    runs = era("a", 30, 5, cost_usd=0.10) + era("b", 30, 7, cost_usd=0.15) + era("c", 3, 7, cost_usd=0.15)
    newest, older = changes(evidence(runs))
    assert (newest.title, newest.comparison.headline) == (
        "Prompt c replaced b",
        "Too few pull requests to judge prompt c yet.",
    )
    assert older.comparison.headline == "Prompt b raised score, with 50% more cost."


def test_a_rollback_is_compared_with_what_it_replaced():
    found = changes(evidence(era("a", 30, 9) + era("b", 30, 5) + era("a", 30, 7, seed=1)))
    assert [change.comparison.table["difference"][0] for change in found] == pytest.approx([2, -4])


def test_the_era_before_the_period_is_the_baseline():
    history = evidence(era("a", 20, 3) + era("b", 20, 5) + era("c", 20, 7))
    since = START + timedelta(days=9)
    (change,) = changes(history, since)
    assert (change.value, change.comparison.table["baseline_cases"][0]) == ("c", 20)
    assert baseline_runs(history.runs, since).to_list() == [f"r{index:05}" for index in range(20, 36)]


def test_of_hundreds_of_releases_only_the_newest_are_judged():
    history = evidence([run for release in range(200) for run in era("a", 3, 5, release=str(release))])
    assert markers(history.runs).height == 199
    assert [change.value for change in changes(history, limit=3)] == ["199", "198", "197"]


def test_the_sample_credits_the_prompt_and_not_the_release():
    sample = daydream.assess(daydream.load(bundled("data/sample")).select())
    release, prompt = (change.comparison for change in changes(sample))
    assert (prompt.candidate, prompt.verdict) == ("c3d4", "better")
    assert prompt.basis == "outcomes"
    assert (release.candidate, release.verdict) == ("1.5.0", "inconclusive")
    assert "its apparent gain comes from a different mix" in release.headline
    assert level_shifts(sample).is_empty()


def test_a_step_without_a_marker_is_flagged_at_its_date():
    shift = only(level_shifts(evidence(era("a", 80, 7) + era("a", 40, 5, seed=1))))
    assert abs(shift["at"] - (START + timedelta(days=20))) <= timedelta(days=1)
    assert shift["low"] < -2 < shift["high"]
    assert "no recorded change explains it" in shift["sentence"]


def test_a_step_that_a_marker_or_the_mix_explains_is_not_flagged():
    assert level_shifts(evidence(era("a", 60, 7) + era("b", 60, 5))).is_empty()
    assert level_shifts(evidence(era("a", 60, 7, tenant="x") + era("a", 60, 5, tenant="y"))).is_empty()


def test_steady_histories_rarely_raise_a_false_alarm():
    alarms = 0
    for seed in range(60):
        runs = era("a", 100, 5, seed, spread=2)
        again = np.random.default_rng(seed).integers(1, 4, len(runs))
        alarms += level_shifts(
            evidence([run for run, times in zip(runs, again, strict=True) for _ in range(times)])
        ).height
    assert alarms <= 2


def test_a_change_is_judged_by_the_judge_that_scored_it_when_another_source_is_larger():
    def scored(reviewer, judge, prompts, levels):
        noise = np.random.default_rng(0).normal(0, 0.5, len(prompts))
        times = [START + timedelta(hours=hour) for hour in range(len(prompts))]
        runs = pl.DataFrame({"prompt": prompts, "started_at": times, "readability": noise + levels})
        return runs.with_columns(reviewer=pl.lit(reviewer), judge=pl.lit(judge), cost_usd=0.1)

    small = scored("ours", "strict", ["a"] * 20 + ["b"] * 20, np.repeat([7, 5], 20))
    (change,) = changes(daydream.load(small, scored("theirs", "kind", ["z"] * 100, 8)))
    assert change.comparison.headline == "Prompt b made reviews harder to read."
    (change,) = changes(daydream.load(small.drop("readability", "judge")))
    assert change.comparison.headline.startswith("The quality of prompt b was not measured")


def test_a_report_on_a_week_flags_a_step_on_its_second_day(tmp_path, capsys):
    days = np.repeat(np.arange(30), 4)
    scores = np.random.default_rng(0).normal(7, 0.5, len(days)) - 2 * (days >= 24)
    times = [START + timedelta(days=int(day), minutes=index) for index, day in enumerate(days)]
    pl.DataFrame({"started_at": times, "readability": scores}).write_csv(tmp_path / "runs.csv")
    since = (START + timedelta(days=23)).date().isoformat()
    assert main(["report", str(tmp_path / "runs.csv"), "--from", since, "--out", str(tmp_path / "out")]) == 0
    assert "Unexplained shift" in capsys.readouterr().out
