"""One run of ``daydream review``, from the diff to the upload."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from daydream.errors import DaydreamError
from daydream.execution import process
from daydream.execution.review import identity, pr_comments
from daydream.execution.review.change import REVIEW_FILE, find_checkout
from daydream.execution.review.fixing import Fixer, find_test_command, fixable
from daydream.execution.review.markdown import render_handoff, render_review, troubles
from daydream.execution.review.options import Options
from daydream.execution.review.recording import archive
from daydream.execution.review.recording.findings_file import findings_text
from daydream.execution.review.recording.folders import (
    copy_folder,
    files_in,
    share_latest,
    state_folder,
    write_files,
)
from daydream.execution.review.recording.manifest import Fixes, Subject, build_manifest, with_evaluation
from daydream.execution.review.recording.upload import upload
from daydream.execution.review.reviewing import Review
from daydream.execution.review.worktrees import remove_abandoned_worktrees, temporary_worktree
from daydream.support.diff import redact_diff
from daydream.support.files import write_atomic, write_json
from daydream.support.progress import notice, warn
from daydream.support.redaction import redact
from daydream.support.wording import counted, formatted


def run_review(options: Options) -> int:
    """Returns the exit status: 0, 1 after any failure, or 128 plus the number of a signal."""
    checkout = find_checkout(options.target)
    remove_abandoned_worktrees(checkout)
    with ExitStack() as stack:
        interruption = stack.enter_context(process.deferring_signals())
        tree = (
            stack.enter_context(temporary_worktree(checkout, options.branch)) if options.branch else checkout
        )
        folder = options.target.resolve().relative_to(checkout)
        change, subject = identity.describe(options, checkout, tree, folder)
        options.backend.check()
        state = state_folder(options.target.resolve())
        review = Review(
            change,
            options.backend,
            options.profile,
            "normal" if options.shallow else "deep" if options.confirm else "ttt",
            interruption,
            cache_folder=state / "exploration",
            say=notice,
        )
        session = _Session(options, subject, review, state_folder(tree) if options.branch else state)
        if options.branch and not (options.keeps_bundle or options.trajectory):
            warn(
                "With --branch and --no-archive, the only copy of this run is in a temporary worktree, and "
                "is removed with it. Use --dump-artifacts DIR to keep it."
            )
        session.work()
        succeeded = session.finish()
    if interruption.number:
        return 128 + interruption.number
    if options.hub_dataset and options.archive and session.stored:
        with _only_warning("The run was not uploaded.", options):
            if session.manifest["status"] != "complete":
                raise DaydreamError("Only complete runs are.")
            upload(session.stored, options.hub_dataset)
    return 0 if succeeded else 1


@contextmanager
def _only_warning(consequence: str, options: Options) -> Iterator[None]:
    """For steps whose failure, whatever it is, must not change the run's result."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:600] or type(error).__name__
        if isinstance(error, OSError) and error.strerror:
            cause = f"{_system_fault(error)}."
        warn(f"{consequence} {redact(cause, options.backend.secrets)}")


def _system_fault(error: OSError) -> str:
    place = error.filename2 or error.filename
    return f"{place}: {error.strerror}" if place and error.strerror else str(error.strerror or error)


class _Session:
    def __init__(self, options: Options, subject: Subject, review: Review, state: Path) -> None:
        self.options, self.subject, self.review = options, subject, review
        self.outcome, self.recording = review.outcome, review.recording
        self.run = state / "runs" / self.recording.session_id
        self.fixes = Fixes()
        self.errors: list[str] = []
        """Failures of our own, such as a file that could not be written."""
        self.manifest: dict[str, Any] = {}
        self.stored: Path | None = None

    def work(self) -> None:
        change, options = self.review.change, self.options
        diff = redact_diff(change.diff, self.recording.secrets).encode()
        write_files(self.run, {"diff.patch": diff, "deep/diff-key": hashlib.sha256(diff).hexdigest()})
        share_latest(self.run)
        # What an earlier run left must not pass for this one's result.
        for stale in filter(None, [options.target / REVIEW_FILE, options.findings_out]):
            stale.unlink(missing_ok=True)
        self.review.run()
        with self._noting_errors():
            self._hold_back()
        self.outcome.reviewer = options.reviewer or self.outcome.reviewer
        for path, cause in self.outcome.unchecked:
            warn(f"{path or 'Part of the change'} was not reviewed: {cause}.")
        rendered = render_review(self.subject, self.outcome)
        with self._noting_errors():
            write_files(self.run / "deep", self.outcome.deep_files() | {"review-output.md": rendered})
            write_atomic(self.run / "review-output.md", rendered)
            write_atomic(options.target / REVIEW_FILE, rendered)
            share_latest(self.run)
        with self._noting_errors():
            options.show(rendered)
        if not self.outcome.error and not self.review.cancel.is_set():
            with self._noting_errors():
                self._fix()
        self.outcome.interrupted = self.review.cancel.is_set()

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        """A run that has been paid for is recorded, even if one of its steps breaks."""
        try:
            yield
        except BrokenPipeError:
            pass
        except DaydreamError as error:
            self.errors.append(redact(str(error), self.recording.secrets))
        except OSError as error:
            self.errors.append(f"{_system_fault(error)}; mend that and run it again.")

    def _hold_back(self) -> None:
        if not (rule := self.options.rules):
            return
        from daydream.analysis.advice import filtering  # Polars and DuckDB are slow to import

        kept, held = filtering.split(rule, self.outcome.findings)
        self.outcome.findings, self.outcome.held_back = kept, list(held)
        self.outcome.prompt += f"+{rule.label}"
        notice(filtering.account(kept, held))

    def _fix(self) -> None:
        options, review = self.options, self.review
        if not options.confirm or not (groups := fixable(review)):
            return
        command = options.test_command or find_test_command(review.change.checkout)
        question = f"Fix {counted(sum(map(len, groups.values())), 'finding')}"
        if not options.confirm(
            f"{question}, then run `{command}`?" if command else f"{question}?", review.cancel
        ):
            return

        try:
            with FileLock(self.run.parents[1] / ".fix.lock", timeout=0):
                Fixer(review, self.fixes, command).run(self._save_patch)
        except Timeout as error:
            raise DaydreamError(
                "Another run is fixing this checkout; try again when it has ended."
            ) from error

    def _save_patch(self) -> None:
        if not (exact := self.fixes.patch):
            return
        text = redact_diff(exact.decode(errors="surrogateescape"), self.recording.secrets)
        patch = text.encode(errors="surrogateescape")
        write_atomic(self.run / "recommended.patch", patch)
        share_latest(self.run)
        if patch != exact:
            warn("A credential was redacted from recommended.patch, so it may not apply as it is.")
            if self.options.branch:  # The fixes go with the worktree, so keep them outside every bundle.
                kept = state_folder(self.options.target.resolve()) / "unredacted" / f"{self.run.name}.patch"
                notice(f"The exact patch is {write_atomic(kept, exact)}; delete it once you have applied it.")

    def finish(self) -> bool:
        """Record the run, say how it went, and return whether it succeeded."""
        options, outcome, fixes = self.options, self.outcome, self.fixes
        self.recording.facts |= self.subject.facts | outcome.facts
        if not self.recording.root.steps:
            shutil.rmtree(self.run)
            notice(" ".join([*self.errors, "The run ended before its first step, so nothing is recorded."]))
            return False
        write_files(self.run, self.recording.documents(partial=outcome.interrupted))
        write_files(self.run / "deep", fixes.deep_files())
        with self._noting_errors():
            if path := options.trajectory:
                write_json(Path(f"{path}.partial") if outcome.interrupted else path, outcome.trajectory)
        with self._noting_errors():
            if options.findings_out and not outcome.error:
                self._write_findings(options.findings_out)
        failures = troubles(outcome, fixes) + self.errors
        if failures:
            write_atomic(self.run / "handoff.md", render_handoff(self.subject, outcome, fixes, failures))
        if options.cleanup and not failures:
            (options.target / REVIEW_FILE).unlink(missing_ok=True)
        with _only_warning("The latest run's files in .daydream/ are not up to date.", options):
            share_latest(self.run)
        self._write_manifest()
        self._archive()
        self._conclude(failures)
        return not failures

    def _write_findings(self, path: Path) -> None:
        subject = self.subject
        entries = [pr_comments.entry(finding, self.review.files) for finding in self.outcome.findings]
        entries += [pr_comments.unchecked_entry(each, self.review.files) for each in self.outcome.unchecked]
        summary = None
        with _only_warning("The findings file has no summary of the run.", self.options):
            from daydream.evidence.loading.one_run import read_trajectories
            from daydream.evidence.pricing.costs import with_costs
            from daydream.report.text.run_summary import markdown

            summary = markdown(with_costs(read_trajectories(self.run)))
        summary = pr_comments.run_info(self.outcome.reviewer, summary)
        text = findings_text(str(subject.repo), subject.pr_number or 0, subject.head_sha, entries, summary)
        write_atomic(self.run / "findings.json", text)
        write_atomic(path, text, 0o644)

    def _write_manifest(self) -> None:
        options, profile = self.options, self.options.profile
        identified = {
            "schema_version": 1,
            "name": profile.name,
            "source_kind": "folder" if profile.folder else "default",
            "digest": profile.digest,
        }
        self.manifest = build_manifest(
            self.subject,
            self.outcome,
            self.fixes,
            profile=identified if options.backend.name == "pi" or profile.folder else None,
            effort=options.backend.effort,
            installation=identity.installation(),
        )
        write_json(self.run / "manifest.json", self.manifest)
        # Whoever sent a signal may not wait long, and a report works the evaluation out again anyway.
        if options.evaluate and options.keeps_bundle and not self.outcome.interrupted:
            with _only_warning("The run was not evaluated.", options):
                from daydream.execution.review.recording.evaluation_json import evaluate_folder

                evaluation = evaluate_folder(self.run, self.review.change.checkout)
                write_json(self.run / "evaluation.json", evaluation)
                self.manifest = with_evaluation(self.manifest, evaluation)
        self.manifest["files"] = files_in(self.run)
        write_json(self.run / "manifest.json", self.manifest)

    def _archive(self) -> None:
        options = self.options
        if options.keeps_bundle:
            with _only_warning(f"The run was not archived in {archive.archive_root()}.", options):
                self.stored = archive.store(self.run, self.manifest)
        if self.stored:
            with _only_warning("The run is archived, but not indexed.", options):
                archive.index_run(self.stored)
            if not options.archive:
                notice(
                    f"--dump-artifacts archives and indexes the run in spite of --no-archive: {self.stored}"
                )
        elif options.branch and (options.keeps_bundle or self.fixes.patch):
            with _only_warning("The only copy of the run is removed with the temporary worktree.", options):
                self.run = copy_folder(
                    self.run, state_folder(options.target.resolve()) / "runs" / self.run.name
                )
                warn(f"The temporary worktree held the only copy of the run, which is now in {self.run}.")
        if options.dump_folder:
            with _only_warning(f"The run was not copied to {options.dump_folder}.", options):
                archive.dump(self.stored or self.run, options.dump_folder)

    def _conclude(self, failures: list[str]) -> None:
        outcome, usage, place = self.outcome, self.outcome.usage, self.stored or self.run
        facts = [counted(len(outcome.findings), "finding") if not outcome.error else outcome.status]
        if usage.input_tokens is not None:
            facts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out")
        if usage.cost_usd is not None:
            facts.append(formatted(usage.cost_usd, "usd"))
        notice(f"Run {self.recording.session_id}: {'; '.join(facts)}.")
        if self.fixes.patch and not self.fixes.failures:
            where = "only in" if self.options.branch else "in your working tree, uncommitted, and in"
            tested = ", and the tests pass" if self.fixes.test_verdict and not self.fixes.tests_failed else ""
            notice(f"The fixes are {where} {place / 'recommended.patch'}{tested}.")
        elif self.fixes.attempted and not self.fixes.patch:
            notice("The fix agents changed nothing.")
        if self.stored or place.is_relative_to(self.options.target.resolve()):
            notice(f"Recorded in {place}. Redaction is not complete: inspect a run before you share it.")
            failures = failures and [*failures, f"See {place / 'handoff.md'}."]
        if failures:
            notice(f"daydream: {' '.join(failures)}")
