import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import daydream
from tests.support.processes import ends
from tests.support.tasks import SOLVE, git, records, run, task, tasks

DOCUMENTED = (
    "id arm run repo commit task success baselineExitCode agentExitCode verifyExitCode durationMs "
    "agentOutput verifyOutput metrics promptFile ranAt difficulty model taskValid agentClaimedPass "
    "falseCompletion agentTimedOut verifyTimedOut telemetryComplete workspaceDir"
)


def test_without_exec_only_prompts_are_written(tmp_path):
    tasks("run", task(agentCommand=f"touch {tmp_path}/ran", arms=None))
    assert sorted(path.name for path in Path("prompts").glob("*.txt")) == [
        f"answer-{arm}-{number}.txt" for arm in ("omni", "raw") for number in (1, 2, 3)
    ]
    assert not any(Path(name).exists() for name in ("ran", "results", "repos"))


def test_results_are_beside_the_manifest_in_the_documented_shape(tmp_path, monkeypatch):
    manifest = task(model="small", reasoningEffort="low", tools=["read"], context=8000)
    Path("manifest.json").write_text(json.dumps(manifest))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    tasks("run", tmp_path / "manifest.json", "--exec")
    (path,) = (tmp_path / "results").glob("[!.]*")
    assert re.fullmatch(r"omnibench-v2-\d{13}\.json", path.name)
    record = json.loads(path.read_text())[0]
    assert set(DOCUMENTED.split()) <= set(record)
    assert [record[f"{stage}ExitCode"] for stage in ("baseline", "agent", "verify")] == [1, 0, 0]
    assert set(record["metrics"].values()) == {None}
    assert "+42" in Path(record["logsDir"], "changes.patch").read_text()
    columns = ("model", "reasoning_effort", "tools", "context_window", "time_limit", "head_sha", "cost_usd")
    assert daydream.load(path).runs.select(columns).unique().rows() == [
        ("small", "low", "read", "8000", "120 s", manifest["commit"], None)
    ]


def test_the_agent_command_option_beats_an_arms_own_which_beats_the_shared_one():
    manifest = task(arms=["raw", "omni"], agentCommand="echo shared; :", omniAgentCommand="echo own; :")
    assert {(r["arm"], r["agentOutput"]) for r in run(manifest)} == {("raw", "shared\n"), ("omni", "own\n")}
    found = run(manifest, "--arms", "omni", "--agent-command", "echo given; :")
    assert [record["agentOutput"] for record in found] == ["given\n"] * 3


def test_the_manifests_first_arm_is_the_baseline_whichever_ran_first(capsys):
    manifest = task(arms=["old", "new"])
    run(manifest, "--arms", "new")
    run(manifest, "--arms", "old")
    capsys.readouterr()
    tasks("matrix", "results")
    comparison = json.loads(capsys.readouterr().out)["comparison"]
    assert (comparison["baseline"], comparison["candidate"], comparison["pairs"]) == ("old", "new", 3)


def test_exec_needs_an_agent_command(capsys):
    tasks("run", task(agentCommand=None), "--exec", status=1)
    assert "give agentCommand or --agent-command" in capsys.readouterr().err


def test_long_output_keeps_its_end_its_errors_and_its_telemetry():
    line = json.dumps({"metrics": {"inputTokens": 900, "outputTokens": 0, "cost": 0.5}, "model": "big"})
    agent = f"seq 400000; echo 'TELEMETRY_JSON {line} }}'; echo complaint >&2; {SOLVE}"
    record, *_ = run(task(agentCommand=agent, model="small"))
    assert record["agentOutput"].endswith("complaint\nBENCHMARK: PASS\n")
    assert len(record["agentOutput"]) == 4000
    assert (record["success"], record["telemetryComplete"], record["model"]) == (True, True, "big")
    runs = daydream.load("results").runs
    assert runs.select("input_tokens", "output_tokens", "cached_tokens", "cost_usd").row(0) == (
        900,
        0,
        None,
        0.5,
    )


def test_usage_comes_from_a_trajectory_and_an_empty_or_broken_report_gives_null(samples):
    folder = samples / "atif" / "terminus-2" / "continuation"
    arms = {
        "atif": {"agentCommand": f'cp {folder}/*.json "$(dirname "$DAYDREAM_TRAJECTORY")"; :'},
        "empty": {"agentCommand": "echo 'TELEMETRY_JSON {}'; echo '{' > \"$DAYDREAM_TRAJECTORY\"; :"},
    }
    found = {record["arm"]: record for record in run(task(arms=arms))}
    assert found["atif"]["metrics"]["inputTokens"] == 7802
    assert (found["empty"]["metrics"]["inputTokens"], found["empty"]["telemetryComplete"]) == (None, False)
    assert "trajectory was not used" in daydream.load("results").problems["message"][0]


def test_credentials_reach_no_file(monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", "plain-words-of-no-shape")
    agent = 'echo "$AGENT_TOKEN" | tee notes.txt; echo "${#AGENT_TOKEN} long"; :'
    record, *_ = run(task(env={"AGENT_TOKEN": "${VENDOR_KEY}"}, agentCommand=agent))
    assert record["agentOutput"] == "[REDACTED_CREDENTIAL]\n23 long\n"
    assert not [path for path in Path().rglob("*") if path.is_file() and b"of-no-shape" in path.read_bytes()]


def test_a_setting_named_like_a_token_leaves_the_telemetry_whole():
    agent = """echo 'TELEMETRY_JSON {"inputTokens": 200000, "cost": 0.5}'; :"""
    record, *_ = run(task(env={"MAX_TOKENS": "200000"}, agentCommand=agent))
    assert (record["metrics"]["inputTokens"], record["metrics"]["cost"]) == (200000, 0.5)


def test_a_passing_baseline_command_is_recorded_and_the_task_is_run():
    record, *_ = run(task(baselineCommand="true"))
    assert (record["baselineExitCode"], record["taskValid"], record["success"]) == (0, True, True)


def test_the_baseline_commands_own_status_and_output_are_recorded():
    record, *_ = run(task(baselineCommand="echo still broken; exit 3"))
    assert (record["baselineExitCode"], record["baselineOutput"]) == (3, "still broken\n")


def test_jobs_run_at_once(tmp_path):
    Path("here").mkdir()
    meet = f"(cd {tmp_path}/here; touch $DAYDREAM_RUN; until [ $(ls | wc -l) = 3 ]; do sleep 0.1; done)"
    assert [record["success"] for record in run(task(agentCommand=f"{meet}; {SOLVE}"), "--jobs", 3)] == [
        True
    ] * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_what_finished_and_resumes(tmp_path, capsys, number):
    wait = (
        f"if [ $DAYDREAM_RUN = 2 ] && [ ! -e {tmp_path}/pid ]; then echo $$ > {tmp_path}/pid; sleep 300; fi"
    )
    manifest = task(agentCommand=f"echo $DAYDREAM_RUN >> {tmp_path}/started; {wait}; {SOLVE}")
    Path("manifest.json").write_text(json.dumps(manifest))
    command = [sys.executable, "-m", "daydream", "tasks", "run", "manifest.json", "--exec"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        while child.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.05)
        tasks("run", "manifest.json", "--exec", "--resume", status=1)
        assert "Another run is writing" in capsys.readouterr().err
        child.send_signal(number)
        assert "--resume" in child.communicate(timeout=120)[1]
    assert child.returncode == 130
    assert ends(Path("pid").read_text())
    assert [record["run"] for record in records()] == [1]

    tasks("run", manifest | {"task": "Another task."}, "--exec", "--resume", status=1)
    assert "has changed since" in capsys.readouterr().err
    assert [record["success"] for record in run(manifest, "--resume")] == [True] * 3
    assert Path("started").read_text().split() == ["1", "2", "2", "3"]
    assert len(list(Path("results").glob("*.json"))) == 1


def test_a_task_that_cannot_be_cloned_costs_no_other_and_is_tried_again_on_resuming():
    first = task()
    manifest = [first, first | {"id": "second", "repo": "mirror"}]
    assert {(r["id"], r["success"]) for r in run(manifest)} == {("answer", True), ("second", None)}
    git(".", "clone", "-q", "--bare", "source", "mirror")
    assert [record["success"] for record in run(manifest, "--resume")] == [True] * 6


def test_work_by_hand_is_prepared_and_verified(capsys):
    manifest = task(arms=["raw", "omni"], agentCommand=None)
    tasks("prepare", manifest)
    checkout = Path("repos/answer")
    assert sorted(path.name for path in checkout.iterdir()) == [".git", "answer.txt"]
    tasks("verify", manifest, "--arm", "omin", status=2)
    tasks("verify", manifest, status=1)
    assert "Not saved" in capsys.readouterr().out and not list(Path("results").glob("*.json"))
    Path("said.txt").write_text("benchmark:pass")
    tasks("verify", manifest, "--arm", "raw", "--output", "said.txt", status=1)

    (checkout / "answer.txt").write_text("42\n")
    tasks("prepare", manifest)
    assert "was kept" in capsys.readouterr().out
    tasks("verify", manifest, "--arm", "raw")
    assert [(r["run"], r["success"], r["falseCompletion"]) for r in records()] == [
        (1, False, True),
        (2, True, None),
    ]
    assert not (checkout / "hidden").exists()

    tasks("prepare", manifest, "--force")
    assert (checkout / "answer.txt").read_text() == "0\n"


def test_a_commit_without_hidden_tests_is_checked_out_as_itself():
    manifest = task(hiddenTests=[])
    tasks("prepare", manifest, "copies")
    assert git("copies/answer", "log", "--all", "--format=%H") == manifest["commit"]


def test_manifests_in_one_folder_each_find_their_own_results(capsys):
    manifest = task()
    run(manifest)
    Path("other.json").write_text(json.dumps(manifest))
    tasks("matrix", "other.json", status=1)
    assert "holds no results of other.json" in capsys.readouterr().err


def test_prepare_never_discards_a_folder_that_it_did_not_make(capsys):
    manifest = task(id="source")
    tasks("prepare", [manifest, manifest | {"id": "other"}], ".", "--force", status=1)
    assert "source was not made by prepare" in capsys.readouterr().err
    assert Path("source/later.txt").read_text() == "the-later-fix"
    assert Path("other/answer.txt").read_text() == "0\n"


@pytest.mark.parametrize("script", ['"{manifest_dir}/a.sh"', "'{manifest_dir}/a.sh'", "{manifest_dir}/a.sh"])
def test_the_manifests_folder_may_be_written_inside_quotes(monkeypatch, script):
    Path("Ann's $tasks").mkdir()
    monkeypatch.chdir("Ann's $tasks")
    Path("a.sh").write_text(SOLVE)
    assert [record["success"] for record in run(task(agentCommand=f"sh {script}"))] == [True] * 3
