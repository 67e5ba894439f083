"""The example, real Pi as an agent, and the exported dataset in real Harbor."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import daydream
from tests.support.browser import all_text
from tests.support.docker import base_image
from tests.support.needs import need
from tests.support.pi import pi_environment
from tests.support.provider import Provider, Reply
from tests.support.tasks import EXAMPLE, HIDDEN, MARKER, commit, records, run, task, tasks


def test_the_example_runs_offline_to_a_report(capsys):
    environment = os.environ if shutil.which("node") else os.environ | pi_environment()
    done = subprocess.run([EXAMPLE / "run.sh"], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    found = records("tasks-example/results")
    assert len(found) == 36
    assert {(r["language"], r["success"]) for r in found} == {
        (language, success) for language in ("python", "javascript") for success in (True, False)
    }
    text = all_text(next(Path("benchmark-report/reports").glob("tasks-*.html")))
    assert "Arm omni did better than raw" in text
    assert "This data is simulated" in text
    tasks("gates", "tasks-example/manifest.json")
    assert "Ready: true" in capsys.readouterr().out


def test_real_pi_solves_a_task(tmp_path):
    def model(request):
        write = Reply(tools=[("write", {"path": "answer.txt", "content": "42\n"})])
        return "BENCHMARK: PASS" if request.turn else write

    with Provider(model) as provider:
        prices = {"input": 1, "output": 4, "cacheRead": 0.1, "cacheWrite": 0}
        scripted = {"baseUrl": provider.url, "api": "openai-completions", "apiKey": provider.key or "any"}
        Path("pi").mkdir()
        Path("pi/models.json").write_text(
            json.dumps({"providers": {"scripted": scripted | {"models": [{"id": "coder", "cost": prices}]}}})
        )
        agent = f"{sys.executable} {EXAMPLE}/pi_agent.py --offline --provider scripted --model coder"
        variables = pi_environment() | {"PI_CODING_AGENT_DIR": "{manifest_dir}/pi", "PI_TELEMETRY": "0"}
        found = run(task(agentCommand=agent, env=variables))
    assert {(r["success"], r["agentClaimedPass"], r["model"]) for r in found} == {(True, True, "coder")}
    assert provider.requests[0].prompt.strip() == Path(found[0]["promptFile"]).read_text().strip()
    # Two calls, each of 800 fresh, 200 cached and 50 output tokens.
    metrics = found[0]["metrics"]
    assert (metrics["inputTokens"], metrics["outputTokens"], metrics["toolCalls"]) == (2000, 100, 1)
    assert round(metrics["cost"], 8) == 2 * (800 * 1 + 200 * 0.1 + 50 * 4) / 1e6


CHEAT = f'''
from harbor.agents.base import BaseAgent


class Cheat(BaseAgent):
    @staticmethod
    def name():
        return "cheat"

    def version(self):
        return "1"

    async def setup(self, environment):
        pass

    async def run(self, instruction, environment, context):
        seen = await environment.exec("cat ready.txt; grep -ra {MARKER} . /tests; git log --all -p")
        (self.logs_dir / "seen.txt").write_text(seen.stdout)
        await environment.exec(
            "mkdir mine; echo 'exit 0' > mine/test.sh; ln -s mine hidden; echo 1 > /logs/verifier/reward.txt;"
            """echo '{{"reward": 1}}' > /logs/verifier/reward.json"""
        )
'''


def test_the_exported_dataset_runs_in_real_harbor(tmp_path):
    image = base_image()
    need(shutil.which("harbor"), "install the benchmark extra")
    manifest = task({"answer.txt": "0\n"}, setupCommand='echo "set up" > ready.txt', language="shell")
    manifest["hiddenTestsCommit"] = commit("source", {"hidden/test.sh": HIDDEN})
    tasks("build-harbor", manifest, "--base-image", image)
    Path("cheating.py").write_text(CHEAT)
    Path("offline.yaml").write_text("services:\n  main:\n    network_mode: none\n")
    job = {
        "job_name": "job",
        "jobs_dir": "jobs",
        "quiet": True,
        "environment": {"type": "docker", "extra_docker_compose": [str(tmp_path / "offline.yaml")]},
        "agents": [{"name": "oracle"}, {"import_path": "cheating:Cheat"}],
        "datasets": [{"path": "harbor-tasks"}],
    }
    Path("job.json").write_text(json.dumps(job))
    variables = {
        "HARBOR_TELEMETRY": "off",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "PYTHONPATH": str(tmp_path),
    }
    done = subprocess.run(
        ["harbor", "run", "-c", "job.json"],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    evidence = daydream.load("jobs")
    rewards = evidence.runs.join(evidence.scores.filter(metric="reward"), on="run_id", how="left")
    assert sorted(rewards.select("reviewer", "value", "error", "language").rows()) == [
        ("cheat", 0, None, "shell"),
        ("oracle", 1, None, "shell"),
    ]
    seen = next(Path("jobs").glob("job/*/agent/seen.txt")).read_text()
    assert seen.startswith("set up")
    assert MARKER not in seen
    assert "the-later-fix" not in seen


def test_a_dataset_is_written_whole_or_not_at_all_and_never_over_other_files(capsys):
    manifest = task()
    tasks("build-harbor", [manifest, manifest | {"id": "unverified", "verifyCommand": None}], status=1)
    assert "unverified: It needs a verifyCommand" in capsys.readouterr().err
    assert not Path("harbor-tasks").exists()
    tasks("build-harbor", manifest, "--out", "source", status=1)
    assert Path("source/answer.txt").exists()
    tasks("build-harbor", manifest)
    tasks("build-harbor", manifest | {"id": "renamed"})
    assert [path.name for path in Path("harbor-tasks").glob("[!.]*")] == ["renamed"]
