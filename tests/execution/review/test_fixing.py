"""Fixing, reverting and testing, with the real Pi making the edits."""

import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from atif import Trajectory

from daydream.execution.review.fixing import find_test_command
from daydream.execution.review.worktree_undo import Snapshots
from tests.support.provider import Reply
from tests.support.reviews import AFTER, DISCOUNT, archived, commit, git, read, start, task_of

FIXED = AFTER.replace("price * percent", "price * (100 - percent)")
README = {"title": "Discounts are not described", "severity": "low", "path": "README.md", "line": 1}
CHECK = "python -B -c 'from shop.cart import discount; assert discount(50, 10) == 45'"


def writing(files):
    return Reply(tools=[("write", {"path": path, "content": text}) for path, text in files.items()])


def script(findings, fixes):
    """`fixes` maps a finding's file to the replies of its fix agent."""

    def answer(request):
        if task_of(request) == "review":
            return {"findings": findings}
        [replies] = [replies for path, replies in fixes.items() if f'"file": "{path}"' in request.prompt]
        return [*replies, "Done."][request.turn]

    return answer


def test_a_confirmed_fix_is_kept_and_its_patch_is_captured_before_the_tests(checkout, provider):
    provider.script = script([DISCOUNT], {"shop/cart.py": [writing({"shop/cart.py": FIXED})]})
    tests = f"test -s .daydream/recommended.patch && {CHECK} && echo litter >> README.md"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    run = start(checkout, "--shallow", "--no-eval", "--test-command", tests, stdin=terminal, stderr=terminal)
    run.communicate(timeout=200)

    assert run.returncode == 0
    assert b"Fix 1 finding, then run `test -s" in os.read(keyboard, 10_000)
    assert provider.requests[-1].tool_names == ["edit", "find", "grep", "ls", "read", "write"]
    assert (checkout / "shop/cart.py").read_text() == FIXED
    [stored] = archived()
    manifest = read(stored / "manifest.json")
    assert (manifest["pipeline_status"], manifest["recommended_patch_capture"]) == ("succeeded", "pre_test")
    assert read(stored / "deep/test-verdict.json")["passed"] is True
    assert (
        Trajectory.model_validate(read(stored / "trajectory.json")).steps[-1].extra["daydream_phase"]
        == "test"
    )
    git(checkout, "checkout", ".")
    git(checkout, "apply", str(stored / "recommended.patch"))
    assert git(checkout, "diff", "--name-only") == "shop/cart.py"


@pytest.mark.parametrize("options", [[], ["--yes", "--review"], ["--yes", "--pr=1", "--findings-out=f.json"]])
def test_no_terminal_or_review_or_findings_out_stops_before_fixing(checkout, provider, command, options):
    provider.script = [{"findings": [DISCOUNT]}]
    command(checkout, "--shallow", "--no-archive", *options)
    assert [task_of(request) for request in provider.requests] == ["review"]


def test_a_failed_fix_is_reverted_without_touching_the_users_own_work(checkout, provider, command):
    (checkout / "README.md").write_text("Staged.\n")
    git(checkout, "add", "README.md")
    (checkout / "README.md").write_bytes(b"Staged.\r\nNot staged.\r\n")
    (checkout / "notes.txt").write_text("Untracked.\n")
    git(checkout, "config", "core.autocrlf", "input")
    broken = writing({"README.md": "Half an edit", "notes.txt": "Overwritten", "scratch.txt": "Litter"})
    fixes = {
        "shop/cart.py": [writing({"shop/cart.py": FIXED})],
        "README.md": [broken, Reply("No", status=400)],
    }
    provider.script = script([DISCOUNT, README], fixes)

    printed = command(checkout, "--shallow", "--no-eval", "--yes", "--test-command", CHECK, status=1)

    assert "The fix of `README.md` was reverted" in printed.err
    assert (checkout / "README.md").read_bytes() == b"Staged.\r\nNot staged.\r\n"
    assert git(checkout, "show", ":README.md") == "Staged."
    assert (checkout / "notes.txt").read_text() == "Untracked.\n"
    assert (checkout / "shop/cart.py").read_text() == FIXED
    [run] = archived()
    manifest = read(run / "manifest.json")
    assert list(manifest["fix_failures"]) == list(read(run / "deep/fix-failures.json")) == ["README.md"]
    assert manifest["fix_leftover_untracked"] == ["scratch.txt"]
    assert (manifest["status"], manifest["review_status"]) == ("partial", "complete")
    assert "+Half an edit" in (run / "recommended.patch").read_text()
    assert "still holds the reverted edits" in (run / "handoff.md").read_text()


@pytest.mark.parametrize(("tests", "kept"), [("! grep -q '100 -' shop/cart.py", False), ("false", True)])
def test_fixes_are_reverted_only_if_they_are_what_breaks_the_tests(checkout, provider, command, tests, kept):
    provider.script = script([DISCOUNT], {"shop/cart.py": [writing({"shop/cart.py": FIXED})]})

    command(checkout, "--shallow", "--no-eval", "--yes", "--test-command", tests, status=1)

    assert (checkout / "shop/cart.py").read_text() == (FIXED if kept else AFTER)
    manifest = read(archived()[0] / "manifest.json")
    assert (manifest["pipeline_status"], manifest["fix_failures"] is None) == ("failed", kept)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_credential_beside_a_fix_reaches_no_bundle(checkout, provider, command, elsewhere):
    key = 'KEY = "ghp_Zq7Xw9Kp2Lm4Nv6Bc8Df"\n'
    commit(checkout, {"shop/cart.py": AFTER + key})
    provider.script = script([DISCOUNT], {"shop/cart.py": [writing({"shop/cart.py": FIXED + key})]})
    options = ["--branch", "feature"] if elsewhere else []
    printed = command(checkout, "--shallow", "--yes", "--no-eval", "--dump-artifacts", "bundle", *options)

    assert "redacted from recommended.patch" in printed.err
    assert ' KEY = "[REDACTED_API_KEY]"' in (archived()[0] / "recommended.patch").read_text()
    folders = (archived()[0], Path("bundle"), checkout / ".daydream")
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    holding = [path for path in files if b"Zq7Xw9" in path.read_bytes()]
    assert [path.parent.name for path in holding] == (["unredacted"] if elsewhere else [])
    for patch in holding:
        git(checkout, "apply", str(patch))
    assert (checkout / "shop/cart.py").read_text() == FIXED + key


def test_a_signal_during_a_fix_reverts_it(checkout, provider):
    edits = [writing({"shop/cart.py": "Half an edit"}), Reply(hang=True)]
    provider.script = script([DISCOUNT], {"shop/cart.py": edits})
    run = start(checkout, "--shallow", "--yes")
    provider.wait_for(lambda request: request.turn == 1)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=100)

    assert run.returncode == 130
    assert (checkout / "shop/cart.py").read_text() == AFTER
    assert read(archived()[0] / "manifest.json")["fix_failures"] == {
        "shop/cart.py": "the run was interrupted"
    }


def test_ctrl_c_at_the_question_fixes_nothing_and_keeps_the_review(checkout, provider):
    provider.script = [{"findings": [DISCOUNT]}]
    keyboard, terminal = pty.openpty()
    run = start(checkout, "--shallow", stdin=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(keyboard, 1000)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=100)

    assert (run.returncode, len(provider.requests)) == (130, 1)
    assert DISCOUNT["title"] in (archived()[0] / "review-output.md").read_text()


def test_snapshots_restore_modes_and_deleted_files_and_leave_ignored_ones_out(checkout, tmp_path):
    commit(checkout, {".gitignore": ".env\n", "run.sh": "true\n"})
    (checkout / ".env").write_text("private")
    (checkout / "run.sh").chmod(0o700)
    (checkout / "link").symlink_to("README.md")
    subprocess.run(["git", "init", "-q", checkout / "nested"], check=True)
    (tmp_path / "store").mkdir()
    snapshots = Snapshots(checkout, tmp_path / "store")
    before = snapshots.take()
    for name in (".gitignore", "run.sh"):
        (checkout / name).write_text("")
    (checkout / "README.md").unlink()

    changed = snapshots.changed(before, snapshots.take())
    snapshots.restore(before, changed)

    assert changed == {b".gitignore", b"run.sh", b"README.md"}
    assert snapshots.take() == before
    assert (checkout / "run.sh").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Makefile", "lint:\ntest: lint\n", "make test"),
        ("package.json", '{"scripts": {"test": "vitest"}}', "npm test"),
        ("package.json", '{"scripts": {"test": "echo no tests && exit 1"}}', None),
        ("go.mod", "module shop", "go test ./..."),
        ("test_cart.py", "", "pytest"),
    ],
)
def test_the_test_command_is_detected(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert find_test_command(tmp_path) == expected
