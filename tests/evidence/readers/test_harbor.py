import json
import shutil
from pathlib import Path
from tempfile import mkdtemp

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daydream
from daydream.evidence.readers.omnibench.results import ANSWER_REQUEST
from tests.support.tasks import damaged, trial


def scores(evidence, metric="reward"):
    return dict(evidence.scores.filter(metric=metric).select("run_id", "value").rows())


def test_the_published_counts_of_two_public_jobs(samples):
    evidence = daydream.load(samples / "harbor-public" / "terminal-bench-2")
    runs = evidence.runs.with_columns(reward=pl.col("run_id").replace_strict(scores(evidence), default=None))
    counts = runs.group_by("source").agg(
        trials=pl.len(),
        passed=pl.col("reward").sum(),
        with_reward=(pl.col("status") == "complete").sum(),
        timeouts=pl.col("timed_out").sum(),
        late_passes=(pl.col("timed_out") & (pl.col("reward") == 1)).sum(),
        unscored=pl.col("reward").null_count(),
    )
    assert counts.sort("source").rows() == [
        ("qwen3.5-9b", 445, 94, 444, 34, 7, 1),
        ("tmax-9b", 445, 121, 438, 33, 9, 5),
    ]
    assert set(runs["reviewer"]) == {"vanillux2-agent"}
    assert set(runs.filter(source="tmax-9b")["model"]) == {"swerl-step200"}
    assert runs["attempt"].value_counts().sort("attempt").rows() == [(n, 178) for n in range(1, 6)]
    # Harbor's 0.0 for a self-hosted model is not a price, and a list of chat messages is not a problem.
    assert runs["cost_usd"].null_count() == 890
    assert evidence.problems.is_empty()


def test_cancelled_trials_have_no_score_and_stay_in_view(samples):
    evidence = daydream.load(samples / "harbor-public" / "cancelled").select()
    assert evidence.runs.select("status", "error").unique().rows() == [("unscored", "CancelledError")]
    assert evidence.runs.height == 64
    assert not scores(evidence)


def test_a_failed_attempt_keeps_its_verifiers_output_with_a_mark_where_it_is_cut():
    for name, reward in (("a__1", 0), ("a__2", 1)):
        trial("job", name, {"reward": reward})
        Path("job", name, "verifier").mkdir(exist_ok=True)
        Path("job", name, "verifier/test-stdout.txt").write_text("start " + "x " * 5_495 + "FAILED")
    failed, passed = daydream.load("job").runs.sort("run_id").select("folder", "verifier_output").rows()
    assert failed[0] == "job/a__1" and passed == ("job/a__2", None)
    assert failed[1].startswith("start") and failed[1].endswith("FAILED")
    assert "[… 1,002 characters left out …]" in failed[1]


def test_a_pass_and_two_agent_timeouts_are_one_in_three():
    trial("job", "a__1", {"reward": 1})
    trial("job", "a__2", exception="AgentTimeoutError")
    trial("job", "a__3", exception="AgentTimeoutError")
    assert sorted(scores(daydream.load("job").select(), "success").values()) == [0, 0, 1]


ENVIRONMENT_FRAME = {
    "exception_type": "RuntimeError",
    "exception_traceback": 'File "/x/harbor/environments/a.py"',
}


@pytest.mark.parametrize(
    ("fields", "status", "reward"),
    [
        ({"rewards": {"reward": 1}, "exception": "NonZeroAgentExitCodeError"}, "complete", 1),
        ({"rewards": {"accuracy": 0.5}}, "complete", 0.5),
        ({"exception": "SomeCustomError"}, "failed", 0),
        ({"exception": "RuntimeError", "stages": ["environment_setup"]}, "unscored", None),
        ({"exception": "NonZeroAgentExitCodeError", "stages": ["agent_setup"]}, "unscored", None),
        ({"exception": "EnvironmentStartTimeoutError"}, "unscored", None),
        ({"exception_info": ENVIRONMENT_FRAME}, "unscored", None),
        ({"exception": "RuntimeError", "stages": ["agent_execution", "verifier"]}, "unscored", None),
        ({"exception": "AgentTimeoutError", "config": {"verifier": {"disable": True}}}, "unscored", None),
        ({"rewards": {"reward": 1}, "reward_valid": False}, "unscored", None),
        ({}, "unscored", None),
    ],
)
def test_whose_failure_it_was_decides_between_zero_and_no_score(fields, status, reward):
    trial("job", "a__1", **fields)
    evidence = daydream.load("job")
    assert (evidence.runs["status"].item(), scores(evidence).get("job-a__1")) == (status, reward)


def test_an_errored_review_does_not_flatter_the_reviewer(samples):
    evidence = daydream.load(samples / "harbor-job")
    assert sorted(scores(evidence).values()) == pytest.approx([0, 2 / 3, 1])
    board = daydream.leaderboard(evidence)
    assert board.select("cases", "tp", "fp", "fn").rows() == [(3, 2, 0, 2)]
    assert "counts as one miss" in evidence.problems["message"].item()


def test_a_failed_review_misses_as_much_gold_as_another_attempt_shows():
    trial("job", "a__1", {"reward": 0.4, "tp": 1, "fp": 0, "fn": 3})
    trial("job", "a__2", exception="ProviderError")
    evidence = daydream.load("job")
    assert sorted(evidence.judgments.select("tp", "fn").rows()) == [(0, 4), (1, 3)]
    assert evidence.problems.is_empty()


def add_trajectory(folder, *times, said="Done."):
    steps = [{"step_id": 1, "source": "user", "message": f"Fix it. {ANSWER_REQUEST}"}] + [
        {
            "step_id": n,
            "timestamp": at,
            "source": "agent",
            "message": said,
            "metrics": {"prompt_tokens": 100 * n},
        }
        for n, at in enumerate(times, 2)
    ]
    (folder / "agent").mkdir()
    document = {"schema_version": "ATIF-v1.6", "session_id": "s", "agent": {"name": "a"}, "steps": steps}
    (folder / "agent" / "trajectory.json").write_text(json.dumps(document))


def test_steps_dated_outside_their_trial_are_flagged():
    add_trajectory(trial("job", "a__1", {"reward": 1}), "2026-08-01T10:01:00Z", "2026-07-30T09:00:00Z")
    add_trajectory(trial("job", "a__2", {"reward": 1}), "2026-08-01T10:01:00Z", "2026-08-01T10:04:00Z")
    evidence = daydream.load("job")
    ((run_id, message),) = evidence.problems.select("run_id", "message").rows()
    assert run_id == "job-a__1"
    assert "step 3 dated outside the trial" in message
    assert evidence.runs["input_tokens"].to_list() == [500, 500]


def test_a_claim_in_the_trajectory_of_a_failed_trial_is_a_false_completion():
    add_trajectory(trial("job", "a__1", {"reward": 0}), None, said="BENCHMARK: PASS")
    add_trajectory(trial("job", "a__2", {"reward": 0}), None, said="BENCHMARK: FAIL")
    assert scores(daydream.load("job"), "false_completion") == {"job-a__1": 1, "job-a__2": 0}


def test_usage_of_a_trial_in_several_steps_is_added_up():
    steps = [{"agent_result": {"n_input_tokens": n, "cost_usd": 0.25}} for n in (10, 30)]
    trial("job", "a__1", {"reward": 1}, step_results=steps)
    assert daydream.load("job").runs.select("input_tokens", "cost_usd").rows() == [(40, 0.5)]


def test_an_interrupted_job_shows_what_is_unfinished_or_absent(samples):
    job = Path(shutil.copytree(samples / "harbor-job" / "review-job", "job"))
    shutil.rmtree(next(job.glob("case-provider*")))
    next(job.glob("case-miss*/result.json")).unlink()
    evidence = daydream.load(job)
    assert sorted(evidence.runs["status"]) == ["complete", "unscored"]
    assert "planned 3 trials, and only 2" in evidence.problems["message"].item()


def test_a_trial_that_is_reached_alone_and_through_its_job_counts_once():
    trial("job", "a__1", {"reward": 1})
    assert daydream.load("job", trial("job", "a__2", {"reward": 0})).runs.height == 2


@settings(max_examples=60)
@given(st.data())
def test_damage_to_one_trial_never_costs_another(samples, data):
    original = json.loads(next(samples.glob("harbor-job/*/case-miss*/result.json")).read_text())
    job = Path(mkdtemp(dir="."))
    trial(job, "case-miss__whole", {"reward": 1})
    (trial(job, "case-miss__damaged") / "result.json").write_bytes(damaged(original, data, st))
    evidence = daydream.load(job)
    assert scores(evidence)[f"{job.name}-case-miss__whole"] == 1
    assert evidence.runs.height == 2 or evidence.problems.height
