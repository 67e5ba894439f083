"""A workspace as rows: each version of its gold, its runs and their verdicts, and the bots that commented."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from daydream.evidence.comments.bots import reviewer_name
from daydream.evidence.readers.workspace import defects, results
from daydream.evidence.readers.workspace.candidates import bot_reviews
from daydream.evidence.readers.workspace.manifest import WorkspaceManifest
from daydream.evidence.readers.workspace.results import Account, Attempt, Run, Usage
from daydream.evidence.readers.workspace.shapes import Case, Imported
from daydream.evidence.readers.workspace.store import Workspace, import_file
from daydream.evidence.rows import Rows
from daydream.support.digests import ascii_digest, derive_id

NOT_ISOLATED = "Not isolated: it ran on the host, where it could have read the gold or used the network."
_EXPOSED = " (not isolated)"
_USAGE = set(Usage.model_fields)
_SCORING = ("places", "target_lines", "changed_lines")


def read_workspace(root: Path, rows: Rows) -> None:
    _Tables(Workspace.open(root), rows).fill()


class _Gold(NamedTuple):
    """One version of a case's gold."""

    entries: list[dict[str, Any]]
    complete: bool

    @property
    def version(self) -> str:
        listed = sorted((entry["finding_id"], bool(entry.get("optional"))) for entry in self.entries)
        return ascii_digest(listed if self.complete else [listed, "incomplete"])[:12]


def _content(defect: dict[str, Any]) -> dict[str, Any]:
    return {name: defect[name] for name in defects.CONTENT}


def _reviewer(run: Run, usual: Account | None) -> str:
    """The tool, so that a change of its prompt or model is marked. A nameless command goes by its label."""
    nameless = run.label or "command" if run.reviewer_backend == "command" else "daydream"
    return ((usual and usual.reviewer) or nameless) + ("" if run.isolated or run.label else _EXPOSED)


def _table_id(manifest: WorkspaceManifest, case: Case) -> str:
    return f"{_repository(manifest, case)}#{case.case_id}"


def trial_id(run: Run, attempt: Attempt) -> str:
    """A trial's id in the ``runs`` table."""
    return f"{run.run_id}/{attempt.trial}"


def recorded_id(manifest: WorkspaceManifest, case: Case, bot: str) -> str:
    """The id of the review that a bot made at the time."""
    return derive_id("bot", _table_id(manifest, case), bot)


def _repository(manifest: WorkspaceManifest, case: Case) -> str:
    return (case.origin and case.origin.repository) or manifest.source.repository


class _Tables:
    def __init__(self, workspace: Workspace, rows: Rows) -> None:
        self.workspace, self.rows, self.manifest = workspace, rows, workspace.manifest()
        self.cases: dict[str, Case] = {}
        self.versions: dict[str, dict[str, _Gold]] = {}
        """For each case, its gold by version. The last is the one in force."""
        self.own_gold: Counter[str] = Counter()
        """How many gold entries came from each bot's or reviewer's own findings."""
        self.replayed: dict[str, dict[str, str]] = {}
        """The further columns of the runs that the latest replay compared, by their ids."""

    def fill(self) -> None:
        root, rows = self.workspace.root, self.rows
        imports: dict[str, Imported] = {}
        for entry in self.manifest.cases:
            with rows.attempt(root / entry.case_file):
                case = self.cases[entry.case_id] = self.workspace.case(entry.case_id)
                if case.curation.state == "ready" and entry.pr_number:
                    with rows.attempt(root / import_file(entry.pr_number)):
                        imports[case.case_id] = self.workspace.imported(entry.pr_number)
                if case.curation.state == "ready":
                    self._count_own_gold(case, imports.get(case.case_id))
        with rows.attempt(root / results.REPLAY):
            for name, side in results.last_replay(self.workspace).sides.items():
                columns = {"replay": name, "replay_reviewer": side.description}
                self.replayed |= dict.fromkeys(side.run_ids, columns)
        runs: list[Run] = []
        with rows.attempt(root / results.LEDGER):
            runs = [run for run in results.ledger(self.workspace).runs if run.mode == "benchmark"]
        for run in runs:
            with rows.attempt(root / results.results_file(run)):
                self._add_run(run)
        for case_id, imported in imports.items():
            self._add_bots(self.cases[case_id], imported)
        for case in self.cases.values():
            self._add_recorded_reviews(case)
            self._add_gold(case)
        for name in self.own_gold:
            rows.problem(root, str(self._favoured(name)))
        if not runs and not self.versions:
            rows.problem(root, "No case is ready and nothing has been run; see `daydream benchmark status`.")

    def _table_id(self, case_id: str) -> str:
        return _table_id(self.manifest, self.cases[case_id])

    def _count_own_gold(self, case: Case, imported: Imported | None) -> None:
        comments = imported.evidence if imported else []
        bots = {comment.source_id: comment.author.login for comment in comments if comment.is_bot}
        for gold in case.curation.findings:
            authors = {gold.promoted_from, *map(bots.get, gold.provenance.source_ids)}
            if not gold.noise:
                self.own_gold.update(reviewer_name(name.removesuffix(_EXPOSED)) for name in authors if name)

    def _favoured(self, reviewer: str) -> str | None:
        if not (count := self.own_gold[reviewer.removesuffix(_EXPOSED)]):
            return None
        entries = "1 gold finding" if count == 1 else f"{count} gold findings"
        return f"{entries} came from {reviewer}'s own comments, which flatters its precision and recall."

    def _remember(self, case_id: str, gold: _Gold) -> str:
        versions, version = self.versions.setdefault(case_id, {}), gold.version
        versions.pop(version, None)
        versions[version] = gold
        return version

    def _add_gold(self, case: Case) -> None:
        """While a case is being edited, the gold that it was last run with stays in force."""
        if case.curation.state == "ready":
            self._remember(case.case_id, _Gold(case.gold(), case.curation.complete))
        versions = self.versions.get(case.case_id, {})
        for position, (version, gold) in enumerate(versions.items(), 1):
            whose = {"case_id": self._table_id(case.case_id), "gold_version": version}
            facts = {"complete": gold.complete, "kind": case.origin and case.origin.kind}
            self.rows.add("cases", **whose, current=position == len(versions), **facts)
            for entry in gold.entries:
                marks = {name: bool(entry.get(name)) for name in ("optional", "noise")}
                scoring = {name: entry.get(name) for name in _SCORING}
                self.rows.add(
                    "gold", **whose, gold_id=entry["finding_id"], **_content(entry), **marks, **scoring
                )

    def _add_review(
        self, run_id: str, case: Case, findings: list[dict[str, Any]] | None, **columns: Any
    ) -> None:
        snapshot = case.snapshot
        self.rows.add(
            "runs",
            run_id=run_id,
            run_kind="benchmark",
            tenant=_repository(self.manifest, case),
            case_id=self._table_id(case.case_id),
            head_sha=snapshot.original_head_sha,
            title=case.pull_request.title,
            url=case.pull_request.html_url,
            author=case.pull_request.author and case.pull_request.author.login,
            files_changed=len(snapshot.changed_files) or None,
            lines_changed=snapshot.lines_changed,
            finding_count=None if findings is None else len(findings),
            skip_reason="its case is now excluded" if case.curation.state == "excluded" else None,
            **columns,
            **({"case_kind": case.origin.kind} if case.origin else {}),
            **self.replayed.get(run_id, {}),
        )
        for finding in findings or ():
            said = _content(finding) | defects.details(finding)
            self.rows.add("findings", run_id=run_id, finding_id=finding["candidate_id"], **said)
        for path in snapshot.changed_files:
            self.rows.add("context", run_id=run_id, kind="diff", path=path)

    def _add_run(self, run: Run) -> None:
        recorded = results.load_results(self.workspace, run)
        if not recorded.complete:
            ended = f"{len(recorded.attempts)} of {recorded.planned}"
            self.rows.problem(self.workspace.root, f"Run {run.run_id} did not finish: {ended} trials ended.")
        # A review that failed could not say who made it, and must count against those that could.
        usual = next((item.account for item in recorded.attempts if item.status == "complete"), None)
        reviewer = _reviewer(run, usual)
        limitation = " ".join(
            filter(None, [None if run.isolated else NOT_ISOLATED, self._favoured(reviewer)])
        )
        for attempt in recorded.attempts:
            if (case := self.cases.get(attempt.case_id)) is None:
                message = f"Run {run.run_id} has a trial of {attempt.case_id}, a case that could not be read."
                self.rows.problem(self.workspace.root, message)
                continue
            run_id, account = trial_id(run, attempt), attempt.account
            maker = account if attempt.status == "complete" else usual or account
            self._add_review(
                run_id,
                case,
                attempt.findings,
                started_at=account.started_at or run.started_at,
                # The review is whole when only its judge failed, and another judge can score it.
                status="complete" if attempt.findings is not None else attempt.status,
                error=attempt.error,
                reviewer=reviewer,
                label=run.label,
                model=maker.model or run.reviewer_model,
                prompt=maker.prompt or (run.profile_digest or "")[:12],
                release=maker.release or (None if usual else run.daydream_version),
                attempt=attempt.attempt,
                duration_s=account.duration_s,
                isolated=run.isolated,
                limitation=limitation,
                benchmark_run=run.run_id,
                **account.usage.model_dump(include=_USAGE),
            )
            if (gold := recorded.gold.get(case.case_id)) is not None:
                version = self._remember(case.case_id, _Gold(gold, case.case_id not in recorded.incomplete))
                self._add_verdicts(run_id, run, attempt, version)

    def _add_verdicts(self, run_id: str, run: Run, attempt: Attempt, gold_version: str) -> None:
        if not run.judge_model:
            return  # the offline judge costs nothing, and is asked afresh
        whose = {"run_id": run_id, "judge": f"model:{run.judge_model}"}
        state = {"state": "scored"} if attempt.reward else {"state": "failed", "error": attempt.error}
        usage = attempt.judge_usage.model_dump(include=_USAGE)
        self.rows.add("judgments", **whose, job="match", gold_version=gold_version, **state, **usage)
        for verdict in attempt.verdicts:
            if verdict["confidence"] >= run.threshold:
                pair = {"finding_id": verdict["candidate_id"], "gold_id": verdict["gold_id"]}
                self.rows.add(
                    "matches", **whose, **pair, confidence=verdict["confidence"], reason=verdict["reasoning"]
                )

    def _add_recorded_reviews(self, case: Case) -> None:
        for review in case.recorded_reviews if case.curation.state == "ready" else ():
            self._add_review(
                recorded_id(self.manifest, case, review.reviewer),
                case,
                review.findings,
                started_at=review.started_at,
                reviewer=review.reviewer,
                label=review.reviewer,
                limitation=self._favoured(review.reviewer),
            )

    def _add_bots(self, case: Case, imported: Imported) -> None:
        for login, (at, found) in bot_reviews(imported, case.snapshot.original_head_sha).items():
            self._add_review(
                recorded_id(self.manifest, case, login),
                case,
                [{"candidate_id": candidate.source_id, **candidate.defect()} for candidate in found],
                started_at=at,
                reviewer=login,
                label=login,
                limitation=self._favoured(login),
            )
