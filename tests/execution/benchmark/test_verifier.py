"""The verifier of a compiled task, started by hand."""

import json
from pathlib import Path

import pytest

from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark import harbor_dataset
from daydream.execution.benchmark.containers import egress_proxy, entry_points
from daydream.execution.benchmark.profile import BenchmarkProfile


@pytest.mark.parametrize("out", ["scores", "scores/reward.json"])
def test_two_variables_move_the_review_and_the_reward(workspace, judge, monkeypatch, out):
    opened = Workspace.open(workspace)
    case = opened.cases()[0]
    harbor_dataset.compile_dataset(opened, [case], BenchmarkProfile.resolve(opened, {}))
    key = defects.task_key(case.case_id)
    found = [entry for entry in case.gold() if "tenant" in entry["title"]]
    Path("mine.json").write_text(json.dumps(defects.review_of(key, found)))
    monkeypatch.setenv("DAYDREAM_JUDGE_ARTIFACT_PATH", "mine.json")
    monkeypatch.setenv("DAYDREAM_JUDGE_OUT_PATH", out)
    monkeypatch.setenv("DAYDREAM_JUDGE_PROMPTS", "")  # the verifier sets it, and this restores it
    monkeypatch.setattr(egress_proxy, "attach", lambda url: None)  # there is no gate outside a container
    entry_points.verify_task(workspace / "harbor" / key / "tests")
    reward = json.loads(Path("scores/reward.json").read_text())
    assert (reward["tp"], reward["fp"], reward["fn"]) == (1, 0, 1)
    assert Path("scores/reward-details.json").exists()
