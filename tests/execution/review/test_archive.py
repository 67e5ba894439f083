"""Where a run goes: the archive, a dump folder, the Hub; and what a signal or a worktree does to it."""

import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import daydream
from daydream.analysis.history.eras import eras
from tests.support.hub import LoopbackHub
from tests.support.processes import ends
from tests.support.provider import Reply
from tests.support.reviews import DISCOUNT, archived, git, printing, read, start, task_of

USAGE = {"input_tokens": 900, "output_tokens": 30, "cost_usd": 0.25}
REVIEWER = ("--command", printing({"findings": [DISCOUNT], "usage": USAGE}))


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("DAYDREAM_ARCHIVE_DIR", str(tmp_path / "archive"))
    return tmp_path / "archive"


@pytest.fixture
def hub(monkeypatch):
    """The client reads its address once, on import, so tests that upload run in a process of their own."""
    with LoopbackHub() as loopback:
        for name, value in loopback.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("DAYDREAM_TRAJECTORY_HUB_REPO", "acme/runs")
        yield loopback


def rows(root, query):
    with closing(sqlite3.connect(root / "index.db")) as database, database:
        return database.execute(query).fetchall()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_concurrent_runs_of_one_checkout_are_all_archived_whole(checkout, root):
    runs = [start(checkout, "--no-eval", "--command", printing([{"title": f"Of run {n}"}])) for n in range(5)]
    for run in runs:
        assert "Warning" not in run.communicate(timeout=200)[1] and run.returncode == 0

    assert sorted(rows(root, "SELECT session_id FROM runs")) == sorted((run.name,) for run in archived(root))
    assert sorted(daydream.load(root).findings["title"]) == [f"Of run {n}" for n in range(5)]
    assert root.stat().st_mode & 0o077 == 0


def test_an_existing_archive_is_taken_over_and_labelled(checkout, root, command, samples):
    shutil.copytree(samples / "daydream-archive", root, copy_function=shutil.copyfile)
    columns = ", ".join(row[1] for row in rows(root, "PRAGMA table_info(runs)"))
    before = rows(root, f"SELECT {columns} FROM runs")

    assert "Warning" not in command(checkout, *REVIEWER, "--no-eval").err
    assert rows(root, f"SELECT {columns} FROM runs")[:6] == before
    [(ours, *totals)] = rows(
        root, "SELECT session_id, total_prompt_tokens, total_cost_usd FROM runs LIMIT 9 OFFSET 6"
    )
    assert totals == [900, 0.25]

    command("label", ours, "accepted")
    assert "(it was accepted)" in command("label", "48ed52eb", "Rejected").out
    assert rows(root, "SELECT count(*) FROM label_observations") == [(3,)]
    runs = daydream.load(root).runs
    assert runs.height == 7
    labels = {run_id[:8]: label for run_id, label in runs.select("run_id", "outcome").drop_nulls().rows()}
    assert labels == {ours[:8]: "accepted", "48ed52eb": "rejected"}
    assert "give more of the id" in command("label", "d", "accepted", status=1).err
    assert "has no run" in command("label", "%", "accepted", status=1).err


def test_labels_give_acceptance_by_era_even_after_the_index_is_lost(checkout, root, command):
    for prompt in ("v1", "v1", "v2"):
        command(checkout, "--no-eval", "--command", printing({"findings": [], "prompt": prompt}))
    (root / "index.db").unlink()
    for run, label in zip(archived(root), ("accepted", "rejected", "accepted"), strict=True):
        command("label", run.name, label)

    table = eras(daydream.load(root), [])
    assert table.select("prompt", "accepted", "labelled").rows() == [("v1", 1, 2), ("v2", 1, 1)]


def test_a_failure_to_archive_index_or_evaluate_only_warns(checkout, root, command, monkeypatch):
    root.write_text("A file is in the way.")
    monkeypatch.setitem(sys.modules, "daydream.execution.review.recording.evaluation_json", None)
    warnings = command(checkout, *REVIEWER).err
    assert "The run was not archived" in warnings and "The run was not evaluated" in warnings

    root.unlink()
    root.mkdir()
    rows(root, "PRAGMA user_version = 99")
    assert "newer release" in command(checkout, *REVIEWER, "--no-eval").err
    (root / "index.db").write_text("Not a database. " * 20)
    assert "archived, but not indexed" in command(checkout, *REVIEWER, "--no-eval").err
    assert len(archived(root)) == 2 and (root / "index.db").read_text().startswith("Not a database.")


def test_no_eval_keeps_tokens_cost_and_time_and_no_archive_keeps_nothing(checkout, root, command):
    command(checkout, *REVIEWER, "--no-archive")
    assert not root.exists()

    command(checkout, *REVIEWER, "--no-eval", "--cleanup", "--trajectory", "out/run.json")
    [run] = archived(root)
    metrics = read(run / "manifest.json")["metrics"]
    assert (metrics["total_prompt_tokens"], metrics["total_cost_usd"]) == (900, 0.25)
    assert metrics["wall_clock_seconds"] > 0 and not (run / "evaluation.json").exists()
    assert read(Path("out/run.json"))["session_id"] == read(run / "trajectory.json")["session_id"]
    assert not (checkout / ".review-output.md").exists() and (run / "deep/review-output.md").exists()
    assert (run / "review-output.md").read_text() == (run / "deep/review-output.md").read_text()


def test_a_dump_is_merged_into_its_folder_and_archived_even_with_no_archive(
    checkout, root, command, tmp_path
):
    (tmp_path / "dump").mkdir()
    (tmp_path / "dump/mine.txt").write_text("Mine.")
    printed = command(checkout, *REVIEWER, "--no-archive", "--dump-artifacts", "dump")
    assert "in spite of --no-archive" in printed.err
    assert contents(tmp_path / "dump") == contents(archived(root)[0]) | {"mine.txt": b"Mine."}
    assert rows(root, "SELECT total_findings FROM runs") == [(1,)]

    command(checkout, "--command", "false", "--no-eval", "--dump-artifacts", "dump", status=1)
    assert contents(tmp_path / "dump") == contents(archived(root)[1]) | {"mine.txt": b"Mine."}


def test_another_branch_is_reviewed_in_a_worktree_that_is_removed(checkout, root, command):
    git(checkout, "switch", "-q", "main")
    (checkout / "README.md").write_text("Work in progress.\n")
    reviewer = (
        "--branch",
        "feature",
        "--no-eval",
        "--command",
        f"grep -q discount shop/cart.py && {REVIEWER[1]}",
    )

    assert "only copy" in command(checkout, *reviewer, "--no-archive").err
    root.write_text("A file is in the way.")
    assert "which is now in" in command(checkout, *reviewer).err
    assert len(list(checkout.glob(".daydream/runs/*/trajectory.json"))) == 1
    root.unlink()
    assert "only copy" not in command(checkout, *reviewer).err

    context = read(archived(root)[0] / "manifest.json")["code_context"]
    assert (context["head_sha"], context["changed_files"]) == (
        git(checkout, "rev-parse", "feature"),
        ["shop/cart.py"],
    )
    assert len(git(checkout, "worktree", "list").splitlines()) == 1
    assert (checkout / "README.md").read_text() == "Work in progress.\n"


def test_sigint_writes_a_partial_trajectory_and_uploads_nothing(checkout, provider, hub):
    reading = [Reply(tools=[("read", {"path": "shop/cart.py"})]), Reply(hang=True)]
    provider.script = lambda request: reading[request.turn] if task_of(request) == "review" else "Text."
    run = start(checkout, "--trajectory", "run.json")
    provider.wait_for(lambda request: request.turn == 1)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=100)

    assert run.returncode == 130
    assert read(Path("run.json.partial"))["extra"]["partial"] is True and not Path("run.json").exists()
    [stored] = archived()
    assert sorted(name for name in contents(stored) if name.startswith("traj")) == [
        "trajectories/deep-python.json.partial",
        "trajectories/explore-repository.json",
        "trajectory.json.partial",
    ]
    manifest = read(stored / "manifest.json")
    assert (manifest["status"], manifest["pipeline_status"]) == ("partial", "cancelled")
    runs = daydream.load(stored).runs
    assert runs.select("status", "input_tokens", "finding_count").rows() == [("partial", 3000, None)]
    assert hub.requests == []


def test_sigterm_ends_every_child_and_removes_the_worktree(checkout, tmp_path):
    pids = tmp_path / "pids"
    # The ids are written only once the child has left the shell's group.
    child = "import os, time; os.setsid(); print(os.getppid(), os.getpid(), flush=True); time.sleep(600)"
    command = f"trap '' TERM; {sys.executable} -c '{child}' >{pids} & wait"
    run = start(checkout, "--branch=feature", "--command", command)
    while run.poll() is None and not (pids.exists() and pids.read_text().endswith("\n")):
        time.sleep(0.05)
    run.terminate()
    run.communicate(timeout=100)

    assert run.returncode == 143
    assert [ends(pid) for pid in pids.read_text().split()] == [True, True]
    assert read(archived()[0] / "trajectory.json.partial")["extra"]["partial"] is True
    assert len(git(checkout, "worktree", "list").splitlines()) == 1


def test_a_missing_dataset_is_created_private_and_a_conflict_is_retried(checkout, hub, cli):
    hub.refusals = [412, 409]
    (checkout / ".env").write_text("DAYDREAM_TRAJECTORY_HUB_REPO=someone/else\n")

    printed = cli(checkout, *REVIEWER, "--no-eval", "--trajectory-hub-repo", "acme/chosen")

    [run] = archived()
    files = {f"{run.name}/{name}": content for name, content in contents(run).items()}
    assert hub.datasets == {"acme/chosen": {"private": True, "files": files}}
    assert hub.commits == 3 and "Warning" not in printed.stderr


def test_a_public_dataset_stays_public_after_a_warning(checkout, hub, cli):
    hub.datasets["acme/runs"] = {"private": False, "files": {}}
    said = cli(checkout, *REVIEWER, "--no-eval").stderr
    assert said.index("is public") < said.index("Uploaded")
    assert hub.datasets["acme/runs"]["private"] is False and "POST /api/repos/create" not in hub.requests


@pytest.mark.parametrize(("refusals", "commits"), [([412] * 4, 3), ([403], 1)])
def test_a_failed_upload_only_warns(checkout, hub, cli, refusals, commits):
    hub.refusals = list(refusals)
    assert "Warning: The run was not uploaded" in cli(checkout, *REVIEWER, "--no-eval").stderr
    assert hub.commits == commits


def test_nothing_is_uploaded_without_a_token_the_package_the_archive_or_a_result(
    checkout, hub, command, monkeypatch
):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert "pip install huggingface_hub" in command(checkout, *REVIEWER, "--no-eval").err
    assert (
        "uploaded" not in command(checkout, *REVIEWER, "--no-eval", "--no-archive", "--dump-artifacts=d").err
    )
    assert "Only complete runs" in command(checkout, "--command=false", "--no-eval", status=1).err
    monkeypatch.delenv("HF_TOKEN")
    assert "HF_TOKEN is not set" in command(checkout, *REVIEWER, "--no-eval").err
    assert hub.requests == []
