import json
from itertools import combinations
from statistics import mean

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daydream
from daydream.analysis import tasks as analysis
from tests.support.tasks import results, tasks, trial


def attempts(*sources):
    return analysis.attempts(daydream.load(*sources))


def test_harbors_own_figures_and_the_published_paired_difference(samples):
    frame = attempts(samples / "harbor-public" / "terminal-bench-2")
    curves = analysis.pass_at_k(frame, "harbor").filter(pl.col("k").is_in([1, 2, 5]))
    published = [0.211236, 0.276404, 0.337079, 0.271910, 0.319101, 0.404494]
    assert curves["pass_at_k"].to_list() == pytest.approx(published, abs=5e-7)
    assert analysis.matchups(frame) == [("qwen3.5-9b", "tmax-9b")]

    as_harbor = frame.with_columns(pl.col("success", "reward").fill_null(0))
    row = analysis.paired_verdict(as_harbor, "qwen3.5-9b", "tmax-9b").table.row(0, named=True)
    assert (row["difference"], row["low"], row["high"]) == pytest.approx((0.0607, 0.0074, 0.1140), abs=5e-5)
    assert analysis.won_and_lost(as_harbor, "qwen3.5-9b", "tmax-9b") == (24, 8, 57)


@given(st.lists(st.text("01-", min_size=1, max_size=6), min_size=1, max_size=4))
def test_pass_at_k_equals_an_enumeration_of_every_draw(marks):
    frame = attempts(results("r.json", {(f"t{n}", "raw"): own for n, own in enumerate(marks)}))
    scored = [own.replace("-", "") for own in marks]
    curves = analysis.pass_at_k(frame)
    assert bool(curves.height) == any(scored)
    for row in curves.iter_rows(named=True):
        draws = [list(combinations(own, row["k"])) for own in scored if len(own) >= row["k"]]
        assert row["tasks"] == len(draws)
        assert row["pass_at_k"] == pytest.approx(mean(mean("1" in d for d in own) for own in draws))
        assert row["all_of_k"] == pytest.approx(mean(mean("0" not in d for d in own) for own in draws))


def test_flaky_tasks_are_those_an_arm_both_passed_and_failed():
    frame = attempts(results("r.json", {("a", "raw"): "110", ("a", "omni"): "11-", ("b", "raw"): "000"}))
    assert analysis.flaky(frame).rows() == [("raw", "a", 3, 2)]


def test_repeats_of_few_tasks_are_not_independent_evidence():
    frame = attempts(
        results("r.json", {(t, arm): mark * 40 for t in "ab" for arm, mark in (("raw", "0"), ("omni", "1"))})
    )
    assert analysis.paired_verdict(frame, "raw", "omni").verdict == "too_few"


def agent(name, model=None, **options):
    return {
        "agent_info": {"name": name, "model_info": {"name": model}},
        "config": {"agent": {"name": name, "model_name": model, "kwargs": options}},
    }


@pytest.mark.parametrize(
    ("setups", "arms"),
    [
        ([("monday", agent("pi")), ("friday", agent("pi"))], {"monday", "friday"}),
        ([("job", agent("pi")), ("job", agent("aider"))], {"pi", "aider"}),
        ([("job", agent("pi", "small")), ("job", agent("pi", "large"))], {"small", "large"}),
        ([("a", agent("pi", "x")), ("a", agent("pi", "y")), ("b", agent("pi", "x"))], 3),
        ([("job", agent("pi", depth=1)), ("job", agent("pi", depth=2))], 2),
        ([("a", agent("pi")), ("a", agent("aider")), ("b", agent("pi")), ("b", agent("aider"))], 4),
    ],
)
def test_each_set_up_of_each_job_is_an_arm(setups, arms):
    for number, (job, fields) in enumerate(setups):
        trial(f"jobs/{job}", f"task__{number}", {"reward": 1}, **fields)
    found = set(attempts("jobs")["arm"])
    assert (len(found) if isinstance(arms, int) else found) == arms


def test_differences_between_arms_are_found_and_told_from_declared_ones():
    def settings(task, arm, _run):
        return {"model": f"{arm}-model", "timeoutMs": 2000 if (task, arm) == ("b", "omni") else 1000}

    outcomes = {(task, arm): "1" for task in "ab" for arm in ("raw", "omni")}
    frame = attempts(results("r.json", outcomes, settings=settings, varies=["model"]))
    assert analysis.differences(frame, "raw", "omni").rows() == [
        ("time_limit", False, ["1 s"], ["2 s"], 1),
        ("model", True, ["raw-model"], ["omni-model"], 2),
    ]


@pytest.fixture
def trial_results():
    """Task a is easy. Omni costs twice as much, except at c, where the raw arm's cost is unknown."""
    outcomes = {
        ("a", "raw"): "111",
        ("a", "omni"): "110",
        ("b", "raw"): "100",
        ("b", "omni"): "111",
        ("c", "raw"): "00-",
        ("c", "omni"): "011",
    }
    return results(
        "r.json",
        outcomes,
        task="The same words for every task",
        difficulty=lambda task, *_: "easy" if task == "a" else "hard",
        agentClaimedPass=True,
        telemetryComplete=True,
        durationMs=lambda _task, arm, _run: 3000 if arm == "omni" else 1000,
        metrics=lambda task, arm, _run: {"cost": 2 if arm == "omni" else 0 if task == "c" else 1},
    )


def test_the_matrix_pairs_by_id_and_leaves_unknown_costs_out(trial_results, capsys):
    tasks("matrix", trial_results)
    matrix = json.loads(capsys.readouterr().out)
    raw = matrix["summary"]["raw"]
    assert (raw["runs"], raw["executed"], raw["successRate"], raw["mediumHardRate"]) == (9, 8, 4 / 8, 1 / 5)
    assert (raw["falseCompletionCount"], raw["avgCost"], raw["avgWallMs"]) == (4, 1, 1000)
    assert [pair["uplift"] for pair in matrix["pairs"]] == [0, 0, -1, 0, 1, 1, 0, 1]
    assert [pair["costRatio"] for pair in matrix["pairs"]] == [2] * 6 + [None] * 2
    assert (matrix["comparison"]["uplift"], matrix["comparison"]["wallRatio"]) == (2 / 8, 3)


def test_gates_fail_until_every_threshold_is_met_or_set(trial_results, capsys):
    tasks("gates", trial_results, "--json", "-", status=1)
    gates = {
        gate["gate"]: (gate["value"], gate["result"]) for gate in json.loads(capsys.readouterr().out)["gates"]
    }
    assert gates == {
        "uplift": (pytest.approx(3 / 5), "pass"),
        "falseCompletionRate": (pytest.approx(2 / 9), "fail"),
        "telemetryCompleteRate": (1, "pass"),
        "costRatio": (2, "pass"),
        "pairsPerTask": (2, "fail"),
        "repositories": (3, "fail"),
        "tasks": (3, "fail"),
        "simpleUplift": (pytest.approx(-1 / 3), "fail"),
        **dict.fromkeys(
            ["noopPrecision", "recoverySuccessRate", "interventionReduction"], (None, "not measured")
        ),
    }
    thresholds = [
        "falseCompletionRate=25%",
        "pairsPerTask=2",
        "repositories=3",
        "tasks=3",
        "simpleUplift=off",
    ]
    options = [word for threshold in thresholds for word in ("--threshold", threshold)]
    tasks("gates", trial_results, *options)
    assert "Ready: true" in capsys.readouterr().out
    tasks("gates", trial_results, *options, "--threshold", "noopPrecision=0.9", status=1)
    tasks("gates", trial_results, "--threshold", "uplfit=1", status=1)
    assert "did you mean 'uplift'" in capsys.readouterr().err


def test_one_arm_alone_is_never_ready(capsys):
    path = results("r.json", {("a", "raw"): "111"})
    tasks("gates", path, "--json", "-", status=1)
    assert json.loads(capsys.readouterr().out)["gates"][0]["value"] is None
