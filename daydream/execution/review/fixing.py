"""Have agents mend the findings, revert the fixes that fail, and run the project's tests."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.evidence.readers.findings.answer import Finding
from daydream.execution import process
from daydream.execution.git import REPOSITORY_VARIABLES
from daydream.execution.review.backends.pi import guarding_project
from daydream.execution.review.backends.settings import Interrupted, ReviewFailed
from daydream.execution.review.recording.manifest import Fixes
from daydream.execution.review.recording.outcome import finding_record
from daydream.execution.review.recording.trajectory import Turn
from daydream.execution.review.reviewing import Review
from daydream.execution.review.worktree_undo import Snapshots
from daydream.support.files import read_text
from daydream.support.progress import notice, warn
from daydream.support.redaction import redact

_TEST_SIGNS = (
    ("Makefile", r"^test\s*:", "make test"),
    ("package.json", r'"test"\s*:\s*"(?!echo)', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    *((name, "pytest", "pytest") for name in ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")),
)
_KEPT_OUTPUT = 100_000


def find_test_command(checkout: Path) -> str | None:
    for name, sign, command in _TEST_SIGNS:
        with suppress(DaydreamError):
            if re.search(sign, read_text(checkout / name), re.MULTILINE):
                return command
    patterns = ("test_*.py", "tests/**/test_*.py", "conftest.py")
    return "pytest" if any(any(checkout.glob(pattern)) for pattern in patterns) else None


def fixable(review: Review) -> dict[str, list[Finding]]:
    """Findings by file, for the files that exist in the checkout."""
    groups: dict[str, list[Finding]] = {}
    for finding in review.outcome.findings:
        if finding.path and review.change.line_count(finding.path) is not None:
            groups.setdefault(finding.path, []).append(finding)
    return groups


@dataclass(frozen=True)
class _Attempt:
    path: str
    before: str
    touched: set[bytes]
    created: set[bytes]


class Fixer:
    """It fills ``fixes`` as it goes, so that an interruption loses no record."""

    def __init__(self, review: Review, fixes: Fixes, test_command: str | None) -> None:
        self.review, self.fixes, self.test_command = review, fixes, test_command
        self.attempts: list[_Attempt] = []

    def run(self, captured: Callable[[], None]) -> None:
        """``captured`` is called as soon as ``fixes.patch`` is known, before anything is reverted."""
        review, fixes = self.review, self.fixes
        with tempfile.TemporaryDirectory(prefix="daydream-snapshots-") as folder:
            snapshots = Snapshots(review.change.checkout, Path(folder))
            original = latest = snapshots.take()
            with review.recording.phase("fix"), guarding_project(review.change.checkout):
                # One agent at a time, so that every edit has one author and can be undone alone.
                for path, findings in fixable(review).items():
                    if not review.cancel.is_set():
                        self._fix(path, findings)
                        before, latest = latest, snapshots.take()
                        created = snapshots.changed(before, latest, only_new=True)
                        self.attempts.append(
                            _Attempt(path, before, snapshots.changed(before, latest), created)
                        )
            fixes.patch = snapshots.patch(original, latest)
            try:
                captured()
            finally:
                self._revert_failed(snapshots)
            kept = [
                attempt for attempt in self.attempts if attempt.touched and attempt.path not in fixes.failures
            ]
            if kept and not review.cancel.is_set():
                with review.recording.phase("test"), suppress(Interrupted):
                    self._test(snapshots, original, kept)

    def _fix(self, path: str, findings: list[Finding]) -> None:
        review = self.review
        notice(f"Fixing {path}.")
        self.fixes.attempted.append(path)
        [agent] = review.recording.dispatch("fix", [f"fix-{path}"])
        records = json.dumps(
            [finding_record(finding, number) for number, finding in enumerate(findings, 1)], indent=1
        )
        prompt = review.profile.prompt("fix", intent=review.outcome.overview or "", findings=records)
        try:
            if review.pi.ask(agent, "fix", prompt, may_edit=True).cut_off:
                self.fixes.failures[path] = "the model ran into its limit on output"
        except ReviewFailed as error:
            self.fixes.failures[path] = redact(str(error), review.recording.secrets)
        except Interrupted:
            self.fixes.failures[path] = "the run was interrupted"

    def _revert_failed(self, snapshots: Snapshots) -> None:
        """Undo each failed attempt, and each later one that edited the same files. New files stay."""
        undone: set[bytes] = set()
        new: set[bytes] = set()
        for attempt in self.attempts:
            if attempt.touched & undone:
                self.fixes.failures.setdefault(attempt.path, "it edited the same file as a fix that failed")
            if attempt.path in self.fixes.failures:
                snapshots.restore(attempt.before, attempt.touched - attempt.created - undone)
                undone |= attempt.touched
                new |= attempt.created
        self.fixes.leftovers = sorted(name.decode(errors="replace") for name in new)

    def _test(self, snapshots: Snapshots, original: str, kept: list[_Attempt]) -> None:
        fixes = self.fixes
        if not self.test_command:
            warn("No test command was found, so the fixes are untested; name one with --test-command.")
            return
        fixed = snapshots.take()
        notice(f"Running `{self.test_command}`.")
        passed, fixes.test_output = self._run_tests()
        command = redact(self.test_command, self.review.recording.secrets)
        fixes.test_verdict = {"passed": passed, "retries": 0, "ignored": False, "command": command}
        if passed:
            return
        notice("The tests fail. Running them without the fixes, to see whether those are the cause.")
        edited = snapshots.changed(original, fixed)
        try:
            snapshots.restore(original, edited)
            fixes.test_verdict["failed_without_fixes"] = not self._run_tests()[0]
        finally:
            snapshots.restore(fixed, edited)
        if not fixes.test_verdict["failed_without_fixes"]:
            fixes.failures |= {attempt.path: "the tests pass only without the fixes" for attempt in kept}
            self._revert_failed(snapshots)

    def _run_tests(self) -> tuple[bool, str]:
        review = self.review
        hidden = (*REPOSITORY_VARIABLES, "DAYDREAM_REVIEW_API_KEY", "DAYDREAM_JUDGE_API_KEY")
        result = process.run(
            ["/bin/sh", "-c", str(self.test_command)],
            cwd=review.change.checkout,
            env={name: value for name, value in os.environ.items() if name not in hidden},
            timeout=review.backend.timeout,
            cancel=review.cancel,
            merge_stderr=True,
        )
        if result.stopped == "cancelled":
            raise Interrupted
        ending = f"Stopped: {result.stopped}." if result.stopped else f"Exit status {result.returncode}."
        output = f"{result.stdout[-_KEPT_OUTPUT:].decode(errors='replace')}\n{ending}\n"
        calls = {"tests": ("test", {"command": self.test_command})}
        step = Turn(
            "Ran the tests.", calls=calls, results={"tests": (output, not result.ok)}, from_model=False
        )
        review.recording.root.add("test", step)
        return result.ok, redact(output, review.recording.secrets)
