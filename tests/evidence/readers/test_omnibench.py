import json
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daydream
from tests.support.tasks import damaged

EARLY = {
    "id": "one",
    "arm": "raw",
    "run": 1,
    "repo": "shop",
    "commit": "abc1234",
    "task": "Fix it.",
    "success": True,
    "baselineExitCode": 1,
    "agentExitCode": 0,
    "verifyExitCode": 0,
    "durationMs": 1500,
    "agentOutput": "BENCHMARK: PASS",
    "verifyOutput": "",
    "metrics": {"tokens": 0, "cost": 0, "toolCalls": 0},
    "promptFile": "prompts/one-raw-1.txt",
    "ranAt": "2026-08-01T10:00:00.000Z",
}
LATE = EARLY | {
    "difficulty": "hard",
    "model": "fast",
    "taskValid": True,
    "agentClaimedPass": True,
    "falseCompletion": False,
    "telemetryComplete": True,
    "metrics": {
        "inputTokens": 900,
        "outputTokens": 40,
        "cachedTokens": 0,
        "cost": 0.02,
        "humanInterventions": 0,
    },
}


def load(*records, name="omnibench-v2-1.json"):
    Path(name).write_text(json.dumps(records))
    return daydream.load(name)


def scores(evidence):
    return dict(evidence.scores.select("metric", "value").rows())


def test_real_v1_results_are_one_source_whose_zeros_mean_not_measured(samples):
    evidence = daydream.load(samples / "omnibench" / "results-v1")
    runs = evidence.runs
    assert runs.group_by("source", "reviewer").len().sort("reviewer").rows() == [
        ("results-v1", "omni", 10),
        ("results-v1", "raw", 10),
    ]
    assert evidence.scores.filter(metric="success")["value"].to_list() == [1] * 20
    assert runs.select("cost_usd", "duration_s", "input_tokens").null_count().row(0) == (20, 20, 20)
    first = runs.filter(reviewer="omni", case_id="real-001")
    assert first["started_at"].item() == datetime(2026, 8, 21, 7, 14, 31, tzinfo=UTC)
    assert evidence.problems.is_empty()


def test_early_results_under_any_name():
    evidence = load(EARLY, name="latest.json")
    assert evidence.runs.select("format", "duration_s", "cost_usd").rows() == [("omnibench", 1.5, None)]
    assert scores(evidence) == {"reward": 1, "success": 1, "false_completion": 0}


def test_late_results_keep_their_telemetry():
    evidence = load(LATE)
    columns = ("input_tokens", "output_tokens", "cost_usd", "difficulty", "telemetry_complete")
    assert evidence.runs.select(columns).rows() == [(900, 40, 0.02, "hard", True)]
    assert scores(evidence)["human_interventions"] == 0


@pytest.mark.parametrize(
    ("record", "success", "false_completion"),
    [
        (EARLY | {"success": False, "verifyExitCode": 1}, 0, 1),
        (EARLY | {"success": False, "verifyExitCode": 1, "agentOutput": "x" * 4000}, 0, None),
        (EARLY | {"baselineExitCode": 0}, None, None),
        (EARLY | {"agentExitCode": None}, None, None),
        (LATE | {"success": None, "verifyExitCode": "timeout"}, 0, 1),
        (LATE | {"success": None, "verifyExitCode": 2, "agentClaimedPass": False}, 0, 0),
        (
            {"id": "one", "arm": "raw", "run": 1, "success": None, "taskValid": False, "reason": "absent"},
            None,
            None,
        ),
    ],
)
def test_what_omnibench_scored_wrongly_is_mended(record, success, false_completion):
    evidence = load(record)
    assert (scores(evidence).get("success"), scores(evidence).get("false_completion")) == (
        success,
        false_completion,
    )
    assert (evidence.runs["status"].item() == "unscored") == (success is None)


def test_a_success_that_nothing_verified_says_so():
    assert "own claim" in load(EARLY | {"verifyExitCode": None}).runs["limitation"].item()


def test_an_empty_telemetry_report_is_not_complete():
    runs = load(LATE | {"metrics": {"inputTokens": 0, "outputTokens": 0, "cost": 0}}).runs
    assert runs.select("telemetry_complete", "cost_usd").rows() == [(False, None)]


def test_results_of_a_later_release_are_refused():
    with pytest.raises(daydream.DaydreamError, match=r"version 2.*upgrade"):
        load(LATE | {"schemaVersion": 2})


@settings(max_examples=60)
@given(st.data())
def test_damage_to_one_record_is_reported_and_never_costs_another(data):
    path = Path(mkdtemp(dir="."), "omnibench-v2-1.json")
    path.write_bytes(b"[%s, %s]" % (json.dumps(LATE | {"id": "whole"}).encode(), damaged(LATE, data, st)))
    try:
        evidence = daydream.load(path)
    except daydream.DaydreamError:
        with pytest.raises(json.JSONDecodeError):
            json.loads(path.read_text())
    else:
        assert "whole" in evidence.runs["case_id"]
        assert evidence.runs.height == 2 or evidence.problems.height
