"""What a review keeps: all that its reviewer said, whatever fails around it."""

import errno
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import daydream
from daydream.execution.review.backends.settings import Backend
from daydream.execution.review.reviewing import review_checkout
from tests.support.provider import Reply
from tests.support.reviews import DISCOUNT, archived, commit, git, printing, read, start


@pytest.mark.parametrize("kind", ["sarif", "rdjson", "gitlab"])
def test_a_linter_run_by_xargs_in_batches_counts(checkout, command, kind):
    commit(checkout, {"a.py": "import os\n", "b.py": "\nrate = undefined\n"})
    ruff = f"ruff check --no-cache --isolated --select F --output-format {kind}"

    command(checkout, "--no-eval", "--command", f'xargs -0 -n 1 {ruff} -- <"$DAYDREAM_CHANGED_FILES"')

    findings = daydream.load(archived()[0]).findings
    assert findings.select("path", "start_line", "rule").rows() == [("a.py", 1, "F401"), ("b.py", 2, "F821")]


def test_no_output_is_clean_from_a_command_that_prints_rdjsonl(checkout):
    outcome = review_checkout(checkout, "main", "HEAD", Backend("command", command="true --format rdjsonl"))
    assert (outcome.error, outcome.findings) == (None, [])


def test_an_unparsable_file_is_named_and_the_other_results_stand(checkout, command):
    def at(name):
        return [{"physicalLocation": {"artifactLocation": {"uri": (checkout / name).as_uri()}}}]

    # The shape in which ESLint 9 reports a syntax error.
    notice = {"level": "error", "message": {"text": "Parsing error"}, "locations": at("b.js")}
    run = {
        "tool": {"driver": {"name": "ESLint"}},
        "results": [{"level": "note", "message": {"text": "Unused"}, "locations": at("shop/cart.py")}],
        "invocations": [{"executionSuccessful": False, "toolConfigurationNotifications": [notice]}],
    }
    commit(checkout, {"b.js": "function ( {\n"})
    linter = f"{printing({'runs': [run]})}; exit 123"

    printed = command(checkout, "--command", linter, "--pr=1", "--findings-out=f.json", "--no-eval")

    assert "b.js was not reviewed: ESLint failed: Parsing error." in printed.err
    assert "- `b.js`: ESLint failed" in printed.out
    assert [(entry["path"], entry["severity"]) for entry in read(Path("f.json"))["findings"]] == [
        ("shop/cart.py", "low"),
        ("b.js", "medium"),
    ]
    assert daydream.load(archived()[0]).findings["title"].to_list() == ["Unused"]


def test_a_findings_labels_reach_the_tables(checkout, command):
    labels = {"severity": "critical", "category": "security", "confidence": 0.85, "rule": "S1"}
    command(checkout, "--command", printing([DISCOUNT | labels]), "--no-eval")
    assert daydream.load(archived()[0]).findings.select(*labels).rows() == [
        ("critical", "security", "0.85", "S1")
    ]


@pytest.mark.parametrize(("status", "expected"), [(402, (True, 402)), (400, (False, None))])
def test_a_providers_refusal_is_told_from_pis_own_failure(checkout, provider, status, expected):
    provider.script = [Reply("Refused", status=status)]
    outcome = review_checkout(checkout, "main", "HEAD", Backend.from_environment(), shallow=True)
    assert outcome.status == "failed" and (outcome.provider_failed, outcome.provider_status) == expected


@pytest.mark.parametrize(
    ("api", "path"), [("openai-responses", "/v1/responses"), ("anthropic-messages", "/v1/messages")]
)
def test_pi_speaks_the_chosen_kind_of_api(checkout, provider, api, path):
    """The scripted provider serves only chat completions, so it answers these with 404."""
    outcome = review_checkout(checkout, "main", "HEAD", Backend.from_environment(api=api), shallow=True)
    assert [request.path.partition("?")[0] for request in provider.requests] == [path]
    assert outcome.provider_status == 404


@pytest.mark.parametrize(
    ("program", "status"),
    [
        ("echo 'openai.AuthenticationError: Error code: 401 - bad key' >&2; exit 1", 401),
        ("echo 'urllib.error.HTTPError: HTTP Error 402: Payment Required' >&2; exit 1", 402),
        (printing({"error": {"message": "No such model", "code": 404}}), 404),
        ("echo 'File bot.py, line 401, in main' >&2; exit 1", None),
        (printing([{"title": "HTTP 404 is not handled"}]) + "; exit 2", None),
    ],
)
def test_a_providers_refusal_is_told_from_a_commands_own_failure(checkout, program, status):
    outcome = review_checkout(checkout, "main", "HEAD", Backend("command", command=program))
    assert (outcome.status, outcome.provider_failed, outcome.provider_status) == (
        "failed",
        bool(status),
        status,
    )


def test_the_next_run_clears_the_worktree_of_a_killed_one_and_no_other(checkout, command, tmp_path):
    git(checkout, "worktree", "add", "--detach", tmp_path / "mine")
    os.mkfifo(tmp_path / "started")
    waiting = f'echo "$$ $PWD" >{tmp_path}/started; exec sleep 600'
    with start(checkout, "--branch", "feature", "--command", waiting) as killed:
        reviewer, worktree = (tmp_path / "started").read_text().split()
        try:
            command(checkout, "--command", printing([]), "--no-eval")
            assert Path(worktree, "README.md").exists()
        finally:
            killed.kill()
            os.kill(int(reviewer), signal.SIGKILL)

    command(checkout, "--command", printing([]), "--no-eval")

    listed = [line.split()[0] for line in git(checkout, "worktree", "list").splitlines()]
    assert listed == [str(checkout), str(tmp_path / "mine")] and not Path(worktree).parent.exists()


def test_a_full_archive_disk_is_a_sentence_and_the_run_stays_in_the_checkout(checkout, command, monkeypatch):
    copy = shutil.copyfile

    def copy_to_full_disk(source, target, **options):
        if ".staging-" in str(target):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return copy(source, target, **options)

    monkeypatch.setattr(shutil, "copyfile", copy_to_full_disk)
    said = command(checkout, "--command", printing([DISCOUNT]), "--no-eval").err
    assert "/archive. No space left on device.\n" in said
    assert daydream.load(checkout / ".daydream").findings.height == 1


def test_corpus_lists_queries_and_exports_the_archive_with_its_labels(checkout, command):
    assert "There is no archive" in command("corpus", "list", status=1).err
    for findings in ([DISCOUNT], []):
        command(checkout, "--command", printing(findings), "--no-eval")
    first, second = (run.name for run in archived())
    command("label", first, "accepted")

    def listed(*options):
        rows = json.loads(command("corpus", "list", "--format=json", *options).out)
        return [(row["run_id"], row["finding_count"], row["label"]) for row in rows]

    assert listed() == [(second, 0, "unknown"), (first, 1, "accepted")]
    assert listed("--label", "accepted", "--archive", archived()[0].parents[1]) == [(first, 1, "accepted")]
    query = "select path from findings join runs using (run_id) where runs.outcome = 'accepted'"
    assert command("corpus", "sql", query, "--format=csv").out.split() == ["path", "shop/cart.py"]
    command("corpus", "export", "--out", "tables")
    assert dict(daydream.load("tables").runs.select("run_id", "outcome").rows()) == {
        first: "accepted",
        second: None,
    }
