"""Runs without Docker, and all that reads a run: objective, aggregate, the reader and the gate."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import daydream
from daydream.analysis.history.eras import markers
from daydream.evidence.readers.workspace.defects import task_key
from daydream.execution.benchmark.judge_calibration import packaged_pairs
from tests.support import benchmark as support
from tests.support.benchmark import (
    DOCSTRING,
    EVICTION,
    NEGATIVE,
    TENANT,
    benchmark,
    contents,
    counts,
    ledger,
    objective,
    reporting,
)
from tests.support.browser import all_text
from tests.support.provider import Reply


def run(workspace, command, *options, status=0):
    benchmark("run", workspace, "--local", "--yes", "--command", command, *options, status=status)
    return ledger(workspace)[-1]["run_id"]


def test_with_no_docker_and_no_key_a_command_is_scored_offline_and_marked_not_isolated(
    workspace, capsys, cli
):
    benchmark("run", workspace, "--local", "--command", reporting([TENANT, DOCSTRING, NEGATIVE]))
    view = objective(workspace)
    assert (counts(view), view["isolated"], view["identity"]["judge_provider"]) == (
        (1, 1, 1),
        False,
        "offline",
    )
    assert not {"tokens", "cost"} & view["objective"].keys()
    benchmark("status", workspace)
    assert "not isolated" in capsys.readouterr().out

    evidence = daydream.match(daydream.load(workspace))
    board = {
        row[0]: row[1:]
        for row in daydream.leaderboard(evidence).select("reviewer", "cases", "tp", "fp", "fn").rows()
    }
    [ours] = [name for name in board if name.endswith("(not isolated)")]
    # The bot found the eviction and made a remark on quotes. Its summary is no finding.
    assert board == {ours: (2, 1, 1, 1), "helper[bot]": (2, 1, 1, 1)}
    page = all_text(Path(json.loads(cli("report", workspace, "--json", "-").stdout)["report"]))
    assert "(not isolated)" in page
    assert re.search(r"1 gold finding came from helper\[bot\].{1,6}s own comments", page)


def test_an_offline_oracle_asks_nothing_and_does_not_stand_for_one_in_containers(workspace, capsys):
    benchmark("run", workspace, "--local", "--oracle")
    assert counts(objective(workspace)) == (2, 0, 0)
    benchmark("status", workspace)
    assert "--oracle" in capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize("option", ["--base-image", "--daydream-wheel"])
def test_a_local_run_refuses_the_options_of_a_container(workspace, option):
    benchmark("run", workspace, "--local", "--command", "true", option, "mine", status=2)


def test_a_file_of_the_profile_that_the_reviewer_will_not_get_is_named(workspace, capsys):
    Path("prompts").mkdir()
    for name in ("review.md", "rules.yaml", "README.md", ".DS_Store"):
        Path("prompts", name).write_text("Look for bugs.")
    run(workspace, reporting([]), "--profile", "prompts")
    [warning] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Warning")]
    assert warning.endswith("is not given to a benchmark's reviewer: rules.yaml.")


def test_a_finding_that_a_command_prints_twice_costs_a_false_positive(workspace):
    once = counts(objective(workspace, run(workspace, reporting([TENANT]))))
    twice = counts(objective(workspace, run(workspace, reporting([TENANT, TENANT]))))
    assert (once, twice) == ((1, 0, 1), (1, 1, 1))


@pytest.mark.parametrize("command", ["sh bot.sh", "./bot.sh --quiet"])
def test_a_bot_in_the_current_folder_runs_and_its_scores_move_with_the_workspace(
    workspace, tmp_path, monkeypatch, command
):
    (home := tmp_path / "my bot").mkdir()
    monkeypatch.chdir(home)
    Path("bot.sh").write_text(f"#!/bin/sh\n{reporting([TENANT])}\n")
    Path("bot.sh").chmod(0o700)
    run(workspace, command)
    moved = workspace.rename(home / "moved")
    benchmark("clean", moved, "--derived")
    assert counts(objective(moved)) == (1, 0, 1)


def test_the_objective_is_opaque_and_reading_it_changes_nothing(workspace, judge, cli):
    usage = {"input_tokens": 100, "output_tokens": 20, "cost_usd": 0.25}
    run_id = run(
        workspace,
        reporting([TENANT, EVICTION, NEGATIVE], usage=usage, model="own/model", prompt="v7"),
        "--attempts",
        2,
    )
    assert [row["mode"] for row in ledger(workspace)] == ["oracle", "benchmark"]
    before, asked = contents(workspace), len(judge.requests)
    text = cli("benchmark", "objective", workspace, "--run-id", run_id, "--json", "-").stdout
    assert (contents(workspace), len(judge.requests)) == (before, asked)
    view = json.loads(text)
    assert (len(view["identity"]), counts(view)) == (18, (4, 2, 0))
    expected = {
        "precision": 2 / 3,
        "recall": 1,
        "f1": 0.8,
        "mean_task_score": 0.9,
        "task_count": 4,
        "tokens": 480,
        "cost": 1,
    }
    assert {name: view["objective"][name] for name in expected} == pytest.approx(expected)
    assert not re.search(r"acme|shop|pr-0|tenant|Private", text)
    runs = daydream.load(workspace).runs.filter(benchmark_run=run_id)
    assert runs.select("run_kind", "model", "prompt", "isolated").unique().rows() == [
        ("benchmark", "own/model", "v7", False)
    ]

    Path("kept.json").write_text("old")
    benchmark("objective", workspace, "--run-id", "unknown", "--json", "kept.json", status=1)
    assert Path("kept.json").read_text() == "old"


@pytest.mark.parametrize("command", ["echo not json", "exit 3", "sleep 600"])
def test_an_invalid_review_misses_its_gold_and_fails_a_clean_case(workspace, command):
    run_id = run(workspace, command, *(["--timeout", 2] if "sleep" in command else []))
    view = objective(workspace)
    assert (counts(view), view["objective"]["clean_pass_count"], view["objective"]["scored_task_count"]) == (
        (0, 0, 2),
        0,
        2,
    )
    evidence = daydream.match(daydream.load(workspace).select(benchmark_run=run_id))
    assert evidence.runs["status"].to_list() == ["failed", "failed"]
    assert daydream.leaderboard(evidence).select("tp", "fp", "fn").rows() == [(0, 0, 2)]


def test_a_judge_failure_is_unscored_and_cannot_be_pooled(workspace, judge, capsys):
    judge.script = lambda request: (
        Reply('{"match": tr') if "negative" in request.prompt else support.judge_script(request)
    )
    run_id = run(workspace, reporting([TENANT, NEGATIVE]))
    totals = objective(workspace)["objective"]
    names = ("tp", "fn", "scored_task_count", "verifier_error_task_count", "comparison_eligible")
    assert [totals[name] for name in names] == [0, 0, 1, 1, False]
    assert "precision n/a" in capsys.readouterr().out
    assert sorted(daydream.load(workspace).judgments["state"]) == ["failed", "scored"]
    aggregate([(workspace, run_id)], status=1)


def test_the_receipt_is_for_one_dataset_and_judge(workspace, judge, monkeypatch, capsys):
    judge.script = [{"match": True, "confidence": 0.69, "reasoning": ""}]
    run(workspace, f"touch {workspace}/ran", status=1)
    assert "The Oracle failed" in capsys.readouterr().err
    assert not (workspace / "ran").exists()

    judge.script = support.judge_script
    benchmark("run", workspace, "--local", "--oracle", "--yes")
    run(workspace, reporting([]))
    monkeypatch.setenv("DAYDREAM_JUDGE_MODEL", "another/judge")
    run(workspace, reporting([]))
    support.apply_gold(workspace, 1, {"findings": [support.as_gold(TENANT)]})
    run(workspace, reporting([]))
    assert [row["mode"][0] for row in ledger(workspace)] == list("oobobob")
    benchmark("run", workspace, "--yes", "--command", "true", status=1)  # proves nothing of the containers


@pytest.mark.parametrize(
    ("variables", "options", "expected"),
    [
        (
            {"DAYDREAM_JUDGE_BASE_URL": "https://127.0.0.2/v1"},
            [],
            "The judge's host, 127.0.0.2, is not on the allowlist",
        ),
        (
            {"DAYDREAM_REVIEW_BASE_URL": "https://127.0.0.2/v1"},
            [],
            "The reviewer's host, 127.0.0.2, is not on the",
        ),
        ({}, ["--reviewer-env", "DAYDREAM_JUDGE_API_KEY"], "is never given to a reviewer"),
        ({}, ["--command", "bot --key judge-key-0123456789"], "holds a credential"),
        ({"DAYDREAM_REVIEW_BACKEND": "claude"}, ["--command", ""], "There is no backend 'claude'"),
        ({}, [], "add --yes"),
    ],
)
def test_a_run_is_refused_before_anything_is_sent(
    workspace, judge, monkeypatch, capsys, variables, options, expected
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    benchmark("run", workspace, "--local", "--command", "true", *options, status=1)
    assert expected in capsys.readouterr().err
    assert (judge.requests, (workspace / "results").exists()) == ([], False)


def test_a_job_with_no_results_file_is_read_from_its_folder_as_the_originals_are(workspace, samples):
    job = support.copy_of(samples / "harbor-job", workspace / "harbor/jobs/theirs")
    subprocess.run(["chmod", "-R", "u+w", job], check=True)
    rewards = json.loads((samples / "benchmark-workspace/examples/reward.json").read_text())
    paths = sorted(job.rglob("*__*/result.json"))
    task = "daydream/" + task_key(support.case_of(workspace, 1)["case_id"])
    trial = json.loads(paths[0].read_text()) | {"task_name": task, "verifier_result": {"rewards": rewards}}
    support.copy_of(paths[0].parent, job / "case__one")
    (job / "case__one/result.json").write_text(json.dumps(trial | {"exception_info": None}))
    row = {"run_id": "theirs", "mode": "benchmark", "state": "complete", "environments": []}
    (workspace / "runtime").mkdir(exist_ok=True)
    (workspace / "runtime/harbor.json").write_text(json.dumps({"schema_version": 1, "runs": [row]}))
    assert counts(objective(workspace)) == (2, 2, 1)
    benchmark("clean", workspace, "--derived")
    assert (counts(objective(workspace)), ledger(workspace)[0]["environments"]) == ((2, 2, 1), [])


def test_drafts_stop_a_run_unless_ready_only(workspace):
    support.apply_gold(workspace, 2, {"clean": True}, "--draft")
    benchmark("run", workspace, "--local", "--command", reporting([]), status=1)
    run(workspace, reporting([]), "--ready-only")
    assert objective(workspace)["objective"]["task_count"] == 1


def test_a_killed_run_resumes_with_the_trials_that_had_ended(workspace, tmp_path):
    log = tmp_path / "ran.log"
    waiting = f"until test -f {tmp_path}/go; do sleep 0.1; done"
    command = f"echo ran >> {log}; test -f shop/cache.py || {waiting}; {reporting([TENANT])}"
    words = ["benchmark", "run", workspace, "--local", "--concurrency", "1", "--command", command]
    with subprocess.Popen([sys.executable, "-m", "daydream", *words], stderr=subprocess.PIPE) as first:
        next(line for line in first.stderr if line.startswith(b"[1/2]"))
        while log.read_text().count("ran") < 2:
            time.sleep(0.1)
        first.send_signal(signal.SIGKILL)
    (tmp_path / "go").touch()
    assert "did not finish" in "".join(daydream.load(workspace).problems["message"])
    support.daydream(*words)
    assert (len(ledger(workspace)), log.read_text().count("ran"), counts(objective(workspace))) == (
        1,
        3,
        (1, 0, 1),
    )


def aggregate(entries, status=0):
    listed = [{"workspace": str(folder), "run_id": run_id} for folder, run_id in entries]
    Path("suite.json").write_text(json.dumps({"schema_version": 1, "entries": listed}, indent="\t"))
    benchmark("aggregate", "suite.json", "--json", "pooled.json", status=status)
    return None if status else json.loads(Path("pooled.json").read_text())


def test_aggregate_pools_counts_across_repositories_and_refuses_what_differs(workspace, github, capsys):
    support.shop(github, "acme/other")
    other = support.curated(Path("other").resolve(), github, "acme/other")
    support.apply_gold(other, 1, {"findings": [support.as_gold(TENANT)]})
    entries = [(folder, run(folder, reporting([TENANT, EVICTION]))) for folder in (workspace, other)]
    pooled = aggregate(entries)
    expected = {
        "total_tp": 3,
        "total_fp": 1,
        "total_fn": 0,
        "micro_f1": 6 / 7,
        "task_count": 4,
        "clean_task_count": 2,
    }
    assert {name: pooled["objective"][name] for name in expected} == pytest.approx(expected)
    assert aggregate(entries[::-1]) == pooled
    assert "acme" not in json.dumps(pooled)

    refusals = {
        "differ in profile_digest": [entries[0], (other, run(other, reporting([])))],
        "is listed twice": [entries[0], (f"{workspace}/../workspace", entries[0][1])],
        "needs at least one entry": [],
    }
    for cause, listed in refusals.items():
        aggregate(listed, status=1)
        assert cause in capsys.readouterr().err


def test_clean_keeps_scores_and_never_leaves_the_workspace(workspace, tmp_path):
    run(workspace, reporting([TENANT]))
    view, before = objective(workspace), contents(workspace)
    outside = tmp_path / "outside"
    (outside / "agent").mkdir(parents=True)
    (outside / "agent/trajectory.json").write_text("mine")
    benchmark("clean", workspace)
    benchmark("clean", workspace, "--all", status=1)
    assert contents(workspace) == before
    benchmark("clean", workspace, "--trajectories")
    assert {Path(name).name for name in before.keys() - contents(workspace).keys()} == {"trajectory.json"}

    (next(workspace.glob("harbor/jobs/*")) / "linked").symlink_to(outside)
    benchmark("clean", workspace, "--trajectories", status=1)
    benchmark("clean", workspace, "--derived")
    assert objective(workspace) == view
    benchmark("validate", workspace)
    (workspace / "cache").symlink_to(outside)
    benchmark("clean", workspace, "--all", "--yes", status=1)
    (workspace / "cache").unlink()
    benchmark("clean", workspace, "--all", "--yes")
    assert (list(contents(workspace)), contents(outside)) == (
        [".gitignore"],
        {"agent/trajectory.json": b"mine"},
    )
    support.init(workspace)


def test_calibrate_judge_passes_a_right_judge_and_fails_one_that_always_agrees(workspace, judge, capsys):
    answers = {pair["gold"]["title"]: pair["match"] for pair in packaged_pairs()}
    assert sorted(answers.values()) == [False] * 12 + [True] * 12
    judge.script = lambda request: {
        "match": answers[json.loads(request.prompt.splitlines()[1])["title"]],
        "confidence": 0.9,
        "reasoning": "",
    }
    benchmark("calibrate-judge", workspace, status=1)
    benchmark("calibrate-judge", workspace, "--yes")
    assert (len(judge.requests), (workspace / "runtime/calibration-receipt.json").exists()) == (72, True)
    judge.script = [{"match": True, "confidence": 1, "reasoning": ""}]
    benchmark("calibrate-judge", workspace, "--yes", status=1)
    assert "balanced accuracy 0.50 on 24 model-written pairs" in capsys.readouterr().out
    assert not (workspace / "runtime/calibration-receipt.json").exists()


def test_any_damage_gives_a_problem_or_a_clear_error(workspace, judge):
    run_id = run(workspace, reporting([TENANT, NEGATIVE]))
    names = [
        "benchmark.yaml",
        "cases/*1-*",
        "imports/*1.json",
        f"results/{run_id}.json",
        "runtime/harbor.json",
    ]
    whole = daydream.load(workspace)
    noted = whole.problems.height

    @given(
        st.sampled_from(names),
        st.floats(0, 1),
        st.sampled_from([None, b"", b"\xff\0", b'"', b"\n- [", b"null"]),
    )
    def check(name, place, insert):
        path = next(workspace.glob(name))
        data = path.read_bytes()
        at = int(place * len(data))
        path.write_bytes(data[:at] + (b"" if insert is None else insert + data[at + 9 :]))
        try:
            evidence = daydream.load(workspace)
            assert evidence.runs.height == whole.runs.height or set(evidence.problems["message"]) - set(
                whole.problems["message"]
            )
        except daydream.DaydreamError:
            pass
        finally:
            path.write_bytes(data)

    assert noted == 1
    check()


def test_the_documented_ci_recipe_fails_a_worse_prompt_and_passes_an_equal_one(github, tmp_path):
    repository = github.repository()
    repository.commit({"README.md": "Shop\n"})
    support.init("benchmark")
    for number in range(1, 11):
        repository.open_pull({"shop/cache.py": f"{support.CACHE}# {number}\n"})
        benchmark("import-prs", "benchmark", "--pr", number)
        support.apply_gold(
            "benchmark", number, {"findings": [support.as_gold(TENANT), support.as_gold(EVICTION)]}
        )
    page = (Path(__file__).parents[3] / "docs/benchmark.md").read_text()
    recipe = re.search(r"## Gate a pull request.*?```sh\n(.*?)```", page, re.S)[1]
    # The reviewer stands in for a model that finds the eviction only when its prompt asks about memory.
    both, one = reporting([TENANT, EVICTION]), reporting([TENANT])
    bot = f'if grep -q memory "$DAYDREAM_PROFILE/review.md"; then {both}; else {one}; fi'
    variables = os.environ | {"REVIEWER": bot, "GITHUB_BASE_REF": "main"}
    Path("prompts").mkdir()
    Path("prompts/review.md").write_text("Look for bugs, and think of memory.")
    subprocess.run(
        "git init -q && git add prompts && git commit -qm Prompts && git branch origin/main",
        shell=True,
        check=True,
    )
    for prompt, status in (("Look for bugs.", 1), ("Think of memory, and look for bugs.", 0)):
        Path("prompts/review.md").write_text(prompt)
        subprocess.run(["git", "commit", "-qm", "Edit", "prompts"], check=True)
        done = subprocess.run(["bash", "-e", "-c", recipe], env=variables, capture_output=True, text=True)
        assert (bool(done.returncode), "Traceback" in done.stderr) == (bool(status), False), (
            done.stdout + done.stderr
        )
        assert ("worse" in done.stdout) or not status
    assert len(ledger("benchmark")) == 3  # main's run is used again
    runs = daydream.load("benchmark").runs
    assert markers(runs).filter(label="prompt").height == 2
