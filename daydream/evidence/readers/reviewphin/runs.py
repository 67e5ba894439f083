"""One ReviewPhin run, from its rows and logs to our tables."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from daydream.evidence.readers.reviewphin import logs
from daydream.evidence.readers.reviewphin.database import Record, Row
from daydream.evidence.readers.reviewphin.listing import LogFile
from daydream.evidence.rows import Rows
from daydream.evidence.vocabulary import REVIEW_MODES
from daydream.support.dates import parse_time

Shape = TypeVar("Shape", dict[str, Any], list[Any])

MAX_DIFF, MAX_DISCUSSION = 100_000, 20_000
_STATUSES = {"completed": "complete", "failed": "failed"}
_OUTCOMES = {"resolved": "acted_on", "dismissed": "dismissed"}  # an open finding is not settled
_TOKENS = {
    "input_tokens": "input_tokens",
    "cached_tokens": "cache_read_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "output_tokens": "output_tokens",
}
# Copilot's units are no currency and never add up with each other: (our column, its units in one of ours).
_USAGE = {
    "github.copilot.premium-request": ("premium_requests", 1),
    "github.copilot.nano-ai-unit": ("ai_credits", 1e9),
}
_CODE = re.compile(r"`([^`\n]{4,100})`")


def _in_order(rows: list[Row]) -> list[Row]:
    return (
        sorted(rows, key=lambda row: (str(row["created_at"]), str(row.get("id")))) if len(rows) > 1 else rows
    )


def _total(values: Sequence[Any]) -> Any:
    known = [value for value in values if isinstance(value, int | float)]
    return sum(known) if known else None


def _strings(value: Any, keys: tuple[str, ...]) -> list[str]:
    """The texts under these keys, at any depth, the shallowest first."""
    found, pending = [], [value]
    for item in pending:
        if type(item) is list:
            pending += item
        elif type(item) is dict:
            for key, inner in item.items():
                if type(inner) is not str:
                    pending.append(inner)
                elif key in keys:
                    found.append(inner)
    return found


def _lines_changed(change: dict[str, Any]) -> Any:
    if isinstance(diff := change.get("diff"), str) and diff and "additions" not in change:
        hunks = diff[max(diff.find("@@"), 0) :]
        return hunks.count("\n+") + hunks.count("\n-")
    return _total([change.get("additions"), change.get("deletions")])


class _Run:
    def __init__(self, record: Record, database: str, rows: Rows) -> None:
        self.record, self.database, self.rows = record, database, rows
        self.row = record.runs[0]
        self.id = str(self.row["id"])

    def parsed(self, row: Row, column: str, shape: type[Shape]) -> Shape:
        """A JSON column's content. One that is damaged is reported, and read as empty."""
        if row[column] in (None, "", "[]"):
            return shape()
        try:
            value = msgspec.json.decode(row[column])
            if value is None or isinstance(value, shape):
                return value or shape()
        except (ValueError, TypeError, RecursionError):
            pass
        self.rows.problem(
            self.database, f"The run's {column} is damaged, so that evidence is missing.", self.id
        )
        return shape()

    def context(self, kind: str, text: object, path: object = None) -> None:
        self.rows.add("context", run_id=self.id, kind=kind, path=path, text=text)

    def overview(self) -> str:
        overview = self.parsed(self.row, "result_json", dict).get("overview")
        if not isinstance(overview, dict):
            return ""
        highlights = overview.get("highlights")
        parts = [
            overview.get("summary"),
            overview.get("overallAssessment"),
            "\n".join(f"- {line}" for line in highlights) if isinstance(highlights, list) else None,
            *_strings(overview.get("mergeReadiness"), ("summary",)),
        ]
        text = ""
        for part in parts:
            if isinstance(part, str) and part.strip() not in text:
                text += f"\n\n{part.strip()}"
        return text.lstrip()

    def add_findings(self) -> None:
        for row in _in_order(self.record.findings):
            anchor = self.parsed(row, "anchor_json", dict)
            outcome = _OUTCOMES.get(row["status"])
            self.rows.add(
                "findings",
                run_id=self.id,
                finding_id=row["id"],
                title=row["title"],
                body=row["body"],
                severity=row["severity"],
                category=row["category"],
                path=anchor.get("path"),
                start_line=anchor.get("startLine"),
                end_line=anchor.get("endLine"),
                side=anchor.get("side"),
                suggestion=self.parsed(row, "suggestion_json", dict).get("replacement"),
                outcome=outcome,
                outcome_evidence=outcome and f"ReviewPhin marks it {row['status']}.",
            )

    def snapshot(self) -> Row | None:
        """The run's newest snapshot. Old ones link only to the job: there, one taken during this run."""
        own = [row for row in self.record.snapshots if row["interaction_run_id"] == self.id]
        start, end = str(self.row["started_at"]), str(self.row["finished_at"] or "9999")
        unlinked = [
            row
            for row in self.record.snapshots
            if row["interaction_run_id"] is None and start <= str(row["created_at"]) <= end
        ]
        return _in_order(own or unlinked)[-1] if own or unlinked else None

    def add_snapshot(self, snapshot: Row) -> dict[str, Any]:
        """Add what the reviewer was given, and return the run's columns that come from it."""
        review = self.parsed(snapshot, "code_review_json", dict)
        if description := review.get("description") or review.get("body"):
            self.context("description", description)
        changes = [
            change for change in self.parsed(snapshot, "changes_json", list) if isinstance(change, dict)
        ]
        for change in changes:
            path = (
                change.get("newPath")
                or change.get("new_path")
                or change.get("oldPath")
                or change.get("old_path")
            )
            self.context(
                "diff", diff[:MAX_DIFF] if isinstance(diff := change.get("diff"), str) else None, path
            )
        talk = [self.parsed(snapshot, column, list) for column in ("discussions_json", "comments_json")]
        guidance = [
            self.parsed(snapshot, "instructions_json", list),
            self.parsed(snapshot, "project_memory_json", dict),
        ]
        for kind, texts in (
            ("discussion", _strings(talk, ("body",))),
            ("instructions", _strings(guidance, ("content", "text"))),
        ):
            if text := "\n\n".join(dict.fromkeys(texts)):
                self.context(kind, text[:MAX_DISCUSSION])
        return {
            "title": review.get("title"),
            "author": _author(review),
            "url": review.get("web_url") or review.get("html_url"),
            "files_changed": len(changes) or None,
            "lines_changed": _total([_lines_changed(change) for change in changes]),
        }

    def session_model(self, session: Row) -> str | None:
        named = set(_strings(self.parsed(session, "usage_by_model_json", list), ("model",))) - {"unknown"}
        return named.pop() if len(named) == 1 else None

    def add_sessions(self, model: str | None) -> dict[str, Any]:
        """Add a step for each model session, and return the run's modes, model and totals."""
        sessions = _in_order(self.record.metrics)
        modes = [
            str(row["prompt_mode"] or "unknown").replace("follow-up-thread", "follow-up-discussion")
            for row in sessions
        ]
        ranked = [
            mode
            for wanted in (REVIEW_MODES, ("follow-up-discussion",), modes)
            for mode in modes
            if mode in wanted
        ]
        main = sessions[modes.index(ranked[0])] if ranked else None
        model = self.row["model"] or (main and self.session_model(main)) or model
        usage: dict[str, Any] = {}
        for number, (row, mode) in enumerate(zip(sessions, modes, strict=True), 1):
            self.rows.add(
                "steps",
                run_id=self.id,
                agent="reviewer" if row is main else "chatter",
                step=number,
                at=row["created_at"],
                role="agent",
                phase=None if mode == "unknown" else mode,
                model=self.session_model(row) or (model if row is main else None),
                **{ours: row[theirs] for ours, theirs in _TOKENS.items()},
            )
            column, scale = _USAGE.get(row["usage_unit"], ("premium_requests", 1))
            amount = row["usage_amount"] if row["usage_unit"] in _USAGE else row["premium_requests"]
            if isinstance(amount, int | float):
                usage[column] = usage.get(column, 0.0) + amount / scale
        return {
            "mode": ranked[0] if ranked and ranked[0] != "unknown" else None,
            "session_modes": ",".join(dict.fromkeys(modes)) or "unknown",
            "model": model,
            "files_changed": (main and main["prompt_context_changed_files"]) or None,
            **{ours: _total([row[theirs] for row in sessions]) for ours, theirs in _TOKENS.items()},
            **usage,
        }

    def add_logs(self, found: logs.Logs) -> None:
        for call in found.calls:
            self.rows.add("tool_calls", run_id=self.id, **call)
        if found.sessions:
            self.context("prompt", found.prompt)
        terms = {
            term
            for row in self.record.findings
            for term in (
                *_CODE.findall(f"{row['title']} {row['body']}"),
                *re.findall(r'"path":\s*"([^"]+)', str(row["anchor_json"])),
            )
        }
        for path, text in logs.most_relevant(found.inspections, terms):
            self.context("inspection", text, path)


def _author(review: dict[str, Any]) -> str | None:
    """Who opened the merge request, as GitLab or GitHub records it."""
    person = review.get("author") or review.get("user")
    return person.get("username") or person.get("login") if isinstance(person, dict) else None


def add_run(record: Record, files: Sequence[LogFile], database: str, rows: Rows) -> None:
    run = _Run(record, database, rows)
    row = run.row
    found = logs.read(files, run.id, rows)
    job = record.jobs[0] if record.jobs else {}
    tenant = record.tenants[0]["tenant_key"] if record.tenants else None
    number = job.get("code_review_id")
    snapshot = run.snapshot()

    run.add_findings()
    columns = run.add_sessions(found.model)
    if snapshot:
        columns |= {name: value for name, value in run.add_snapshot(snapshot).items() if value is not None}
    run.add_logs(found)

    missing = [
        "A log is damaged, so some of what the reviewer read is unknown." if found.damaged else "",
        ""
        if found.sessions or found.damaged
        else "There is no session log, so what the reviewer read is unknown.",
        "" if snapshot else "There is no snapshot, so the change under review is unknown.",
    ]
    started, finished = parse_time(row["started_at"]), parse_time(row["finished_at"])
    rows.add(
        "runs",
        run_id=run.id,
        started_at=started or row["started_at"],
        status=_STATUSES.get(row["status"], "partial"),
        error=row["error"],
        reviewer="ReviewPhin",
        prompt=found.fingerprint,
        release=found.release,
        tenant=tenant,
        case_id=f"{tenant}#{number}" if tenant and number is not None else None,
        head_sha=job.get("head_sha"),
        overview=run.overview(),
        duration_s=(finished - started).total_seconds() if started and finished else None,
        finding_count=len(record.findings) if record.findings or row["result_json"] else None,
        skip_reason=None if job and record.tenants else "its job or tenant is missing from the database",
        limitation=" ".join(filter(None, missing)),
        **{"title": None if number is None else f"Code review {number}", **columns},
    )
