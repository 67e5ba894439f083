"""The evidence packet: all that a judge sees of one run, normalised, redacted and bounded.

It leaves out the reviewer's model, prompt, release and date, which could sway a judge, and what later
became of the findings, which must not invalidate a score.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.judging.model.key_redaction import redact_for_key
from daydream.judging.model.prompting import clipped
from daydream.support.diff import HUNK_HEADER
from daydream.support.digests import digest
from daydream.support.redaction import redact

Row = dict[str, Any]
Redaction = Callable[..., str]

MAX_FINDINGS = 100
"""A judge must answer for every finding, so a run with more is not assessed."""
MAX_FILES = 150
_BUDGETS = {
    "findings": 40_000,
    "diff": 40_000,
    "inspection": 30_000,
    "instructions": 4000,
    "discussion": 4000,
}
_PIECE, _NAME, _PROSE = 10_000, 200, 6000
_SMALLEST_PIECE, _MAX_PIECES = 300, 20
_BATCH = 500
_NO_OVERVIEW, _NO_DESCRIPTION, _NO_READS, _NO_RESULTS = _SEEN_AT_A_GLANCE = (
    "The review has no recorded overview.",
    "The change has no recorded description.",
    "Which files the reviewer read was not recorded.",
    "No result of the reviewer's tools was recorded.",
)


def assessable(evidence: Evidence) -> pl.DataFrame:
    """The runs that hold a review to assess."""
    return evidence.runs.filter(
        pl.col("run_kind") != "task",
        pl.col("status") != "failed",
        pl.col("finding_count").is_not_null()
        | pl.col("overview").is_not_null()
        | pl.col("run_id").is_in(evidence.findings["run_id"].implode()),
    )


def packets(evidence: Evidence, judge: str, hide: Redaction = redact) -> Iterator[tuple[str, Row]]:
    """Each assessable run's id and packet."""
    findings = model.findings_for(evidence, judge).lazy()
    for runs in assessable(evidence).iter_slices(_BATCH):
        wanted = pl.col("run_id").is_in(runs["run_id"].implode())
        found = rows_by("run_id", findings.filter(wanted).collect())
        context = rows_by("run_id", model.scan(evidence, "context").filter(wanted).collect())
        calls = model.scan(evidence, "tool_calls").filter(wanted).select("run_id", "paths").collect()
        reads = rows_by("run_id", calls)
        for run in runs.iter_rows(named=True):
            run_id = run["run_id"]
            yield run_id, _packet(hide, run, found[run_id], context[run_id], reads[run_id])


def packets_with_digests(evidence: Evidence, judge: str) -> Iterator[tuple[str, Row, str]]:
    """``packets``, each with the digest that its scores are kept under."""
    for_keys = packets(evidence, judge, redact_for_key)
    for (run_id, packet), (_, keyed) in zip(packets(evidence, judge), for_keys, strict=True):
        yield run_id, packet, digest(keyed)


def brief(packet: Row) -> Row:
    """A packet as a batch shows it: without ids, empty parts, and the sentences that say they are empty."""
    review = packet["reviewOutput"]
    findings = [_pruned(finding | {"id": None}) for finding in review["findings"]]
    shown = {
        "promptMode": packet["run"]["promptMode"],
        "codeReview": _pruned(packet["codeReview"]),
        "reviewOutput": _pruned({"overview": review["overview"]}) | {"findings": findings},
        "sessionEvidence": _pruned(packet["sessionEvidence"]),
        "absent": [sentence for sentence in packet["absent"] if sentence not in _SEEN_AT_A_GLANCE],
    }
    return _pruned(shown)


def _pruned(part: Row) -> Row:
    return {name: value for name, value in part.items() if value}


def rows_by(column: str, frame: pl.DataFrame) -> defaultdict[Any, list[Row]]:
    grouped: defaultdict[Any, list[Row]] = defaultdict(list)
    for row in frame.iter_rows(named=True):
        grouped[row[column]].append(row)
    return grouped


def _text(hide: Redaction, text: str | None, limit: int) -> str | None:
    """Redaction reads a little past the limit, so that a cut cannot disguise a credential."""
    if not text:
        return None
    text, reach = text.replace("\r\n", "\n"), limit + 500
    return clipped(hide(text[:reach], homes=True) + text[reach:], limit)


def _packet(hide: Redaction, run: Row, findings: list[Row], context: list[Row], calls: list[Row]) -> Row:
    of_kind: defaultdict[str, list[Row]] = defaultdict(list)
    for row in sorted(context, key=lambda row: (row["path"] or "", row["text"] or "")):
        of_kind[row["kind"]].append(row)
    absent: list[str] = []
    recorded = run["finding_count"] is not None or bool(findings)
    read = sorted({path for call in calls for path in call["paths"] or () if path})
    cited = {finding["path"] for finding in findings}
    description = "\n\n".join(row["text"] for row in of_kind["description"] if row["text"])
    change = {
        "title": _text(hide, run["title"], 2 * _NAME),
        "description": _text(hide, description, _PROSE),
        "changedFiles": _changed_files(hide, of_kind["diff"], findings, absent),
        "instructions": _pieces(hide, "instructions", of_kind["instructions"], absent),
        "discussions": _pieces(hide, "discussion", of_kind["discussion"], absent),
    }
    review: Row = {
        "overview": _text(hide, run["overview"], _PROSE),
        "findingsRecorded": recorded,
        "findings": [_finding(hide, row, _BUDGETS["findings"] // len(findings)) for row in findings],
    }
    session = {
        "filesRead": [
            _text(hide, path, _NAME) for path in sorted(read, key=lambda path: path not in cited)[:MAX_FILES]
        ],
        "inspectionEvidence": _pieces(
            hide, "inspection", _by_relevance(of_kind["inspection"], findings), absent
        ),
    }
    lacks = {
        _NO_OVERVIEW: not review["overview"],
        "The findings were not recorded, so there may have been some.": not recorded,
        _NO_DESCRIPTION: not description,
        _NO_READS: not read,
        f"Only {MAX_FILES} of the {len(read):,} files read are listed.": len(read) > MAX_FILES,
        _NO_RESULTS: not session["inspectionEvidence"],
    }
    return {
        "run": {"id": run["run_id"], "promptMode": _text(hide, run["mode"], _NAME)},
        "codeReview": change,
        "reviewOutput": review,
        "sessionEvidence": session,
        "absent": absent + [sentence for sentence, holds in lacks.items() if holds],
    }


def _finding(hide: Redaction, row: Row, room: int) -> Row:
    anchor = {
        "path": _text(hide, row["path"], _NAME),
        "startLine": row["start_line"],
        "endLine": row["end_line"],
    }
    return {
        "id": row["finding_id"],
        "severity": row["severity"],
        "title": _text(hide, row["title"], _NAME),
        "body": _text(hide, row["body"], min(room * 3 // 5, _PROSE)),
        "anchor": anchor | {"side": row["side"] or "new"} if row["path"] else None,
        "suggestion": _text(hide, row["suggestion"], min(room // 5, _PROSE)),
        "diffHunk": _text(hide, row["diff_hunk"], min(room // 5, _PROSE)),
    }


def _changed_files(hide: Redaction, rows: list[Row], findings: list[Row], absent: list[str]) -> list[Row]:
    """The files that findings point at come first, as they get the room for diffs first."""
    anchors: defaultdict[str, list[int]] = defaultdict(list)
    for finding in findings:
        anchors[finding["path"]].append(finding["start_line"] or 0)
    ordered = sorted(rows, key=lambda row: row["path"] not in anchors)
    files, room, left_out = [], _BUDGETS["diff"], 0
    for row in ordered[:MAX_FILES]:
        diff, limit = row["text"], min(room, _PIECE)
        if diff and len(diff) > limit and limit < _SMALLEST_PIECE:
            diff, left_out = None, left_out + 1
        elif diff and len(diff) > limit:
            diff = _anchored_hunks_first(diff, anchors.get(row["path"], []))
        files.append({"path": _text(hide, row["path"], _NAME), "diff": (diff := _text(hide, diff, limit))})
        room -= len(diff or "")
    if not rows:
        absent.append("The changed files and their diffs were not recorded.")
    if unrecorded := sum(not row["text"] for row in rows):
        absent.append(f"No diff was recorded for {unrecorded:,} of the {len(rows):,} changed files.")
    if left_out:
        absent.append(f"The diffs of {left_out:,} listed files were left out for size.")
    if len(rows) > MAX_FILES:
        absent.append(f"Only {MAX_FILES} of the {len(rows):,} changed files are listed.")
    return files


def _anchored_hunks_first(diff: str, lines: Sequence[int]) -> str:
    def is_anchored(hunk: str) -> bool:
        span = HUNK_HEADER.match(hunk[:80])
        return bool(span and any(0 <= line - int(span[3]) <= int(span[4] or 1) for line in lines))

    return "".join(sorted(re.split(r"(?m)^(?=@@ )", diff), key=is_anchored, reverse=True))


def _by_relevance(rows: list[Row], findings: list[Row]) -> list[Row]:
    """Tool results that mention the most of the files and names that the findings cite come first."""
    prose = " ".join(f"{finding['title'] or ''} {finding['body'] or ''}" for finding in findings)
    paths = {finding["path"] for finding in findings if finding["path"]}
    terms = paths | set(re.findall(r"`([^`\n]{4,100})`", prose)[:400])
    return sorted(
        rows,
        key=lambda row: -4 * (row["path"] in paths) - sum(term in (row["text"] or "") for term in terms),
    )


def _pieces(hide: Redaction, kind: str, rows: list[Row], absent: list[str]) -> list[Row]:
    distinct = dict.fromkeys((row["path"], row["text"]) for row in rows if row["text"])
    pieces: list[Row] = []
    room = _BUDGETS[kind]
    for path, text in distinct:
        if room < _SMALLEST_PIECE or len(pieces) == _MAX_PIECES:
            absent.append(
                f"{len(distinct) - len(pieces):,} pieces of recorded {kind} were left out for size."
            )
            break
        pieces.append(
            {"path": _text(hide, path, _NAME), "content": (content := _text(hide, text, min(room, _PIECE)))}
        )
        room -= len(content or "")
    return pieces
