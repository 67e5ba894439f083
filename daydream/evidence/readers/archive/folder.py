"""One Daydream run folder, in which a damaged file costs only what that file held."""

import os
import re
from collections.abc import Iterator
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.readers.archive.shapes import (
    Issue,
    MergedItems,
    Overlaps,
    PostedFindings,
    StackRecords,
)
from daydream.evidence.readers.atif.shapes import Result, text_of
from daydream.evidence.readers.atif.tool_reads import relative
from daydream.evidence.readers.json_files import Shape, read_tolerant
from daydream.evidence.rows import Rows, describe
from daydream.support.diff import parse_diff
from daydream.support.files import decode, read_bytes

ROOT_NAMES = ("trajectory.json", "trajectory.json.partial")

# Characters kept in ``context``, for one file and for a whole run.
DIFF_BUDGET = (30_000, 200_000)
INSPECTION_BUDGET = (12_000, 48_000)
_CUT = "\n[cut short]"

_RECORDS = re.compile(r"stack-(.+)-records\.json")
_RENDERED = re.compile(
    r"^(\d+)\.\s+(?:\[cross-stack\] +)?\[([^\n]*?)(?::(\d{1,9})[-\d]*)?\](?: +(.*))?$", re.MULTILINE
)


def names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208  (a Path for each file would double the time)
    except (FileNotFoundError, NotADirectoryError):
        return set()


class RunFolder:
    """``shared`` is where ``diff.patch`` and ``deep/`` are: a live run has them beside ``runs/``."""

    def __init__(self, path: str | None, shared: str | None = None) -> None:
        self.path = path
        self.problems: list[tuple[str, str]] = []
        self.files: dict[str, str] = {}
        if shared:
            self._list(shared, "", only={"diff.patch", "recommended.patch"})
            self._list(shared, "deep/")
        if path:
            self._list(path, "")
            for part in ("deep", "trajectories"):
                if part in self.files:
                    self._list(path, f"{part}/")

    def _list(self, base: str, part: str, only: set[str] | None = None) -> None:
        try:
            names = names_in(f"{base}/{part}")
        except OSError as error:
            self.problems.append((f"{base}/{part}", describe(error)))
            return
        for name in sorted(names & only if only else names):
            if name[0] != ".":
                self.files[f"{part}{name}"] = f"{base}/{part}{name}"

    def trajectory_files(self) -> tuple[list[str], list[str]]:
        """The copies of the root, and the children."""
        return [self.files[name] for name in ROOT_NAMES if name in self.files], [
            path
            for name, path in self.files.items()
            if name.startswith("trajectories/") and name.endswith((".json", ".json.partial"))
        ]

    def json(self, name: str, shape: type[Shape] | Any) -> Shape | None:
        if name not in self.files:
            return None
        value: Shape
        try:
            value, note = read_tolerant(self.files[name], shape)
        except (OSError, DaydreamError, RecursionError) as error:
            self.problems.append((self.files[name], describe(error)))
            return None
        if note:
            self.problems.append((self.files[name], note))
        return value

    def text(self, name: str) -> str | None:
        try:
            return decode(read_bytes(self.files[name])) if name in self.files else None
        except (OSError, DaydreamError) as error:
            self.problems.append((self.files[name], describe(error)))
            return None

    def shipped(self, posted: PostedFindings | None) -> list[Issue] | None:
        """The findings that the review ended with, or None if it did not get that far."""
        if merged := self.json("deep/merged-items.json", MergedItems):
            if merged.items is not None:
                return merged.items
            self.problems.append((self.files["deep/merged-items.json"], "It has no list of items."))
        if posted and posted.findings is not None:
            return [
                Issue(None, it.path, it.line, None, it.severity, it.confidence, it.title, rationale=it.body)
                for it in posted.findings
            ]
        # A rendered review without a numbered line may be an apology as well as a clean bill.
        rendered = self.text("deep/review-output.md") or self.text("review-output.md") or ""
        return [
            Issue(number, path, int(line) if line else None, title=title.strip())
            for number, path, line, title in _RENDERED.findall(rendered)
        ] or None

    def stacks(self) -> Iterator[tuple[str, list[Issue]]]:
        """Each stack's findings before merging."""
        for name in self.files:
            if name.startswith("deep/stack-") and (stack := _RECORDS.fullmatch(name, len("deep/"))):
                records: StackRecords | list[Issue] | None = self.json(name, StackRecords | list[Issue])
                if records is not None:
                    yield stack[1], records if isinstance(records, list) else records.issues or []


def path_of(issue: Issue, prefixes: tuple[str, ...]) -> str | None:
    return relative(issue.file, prefixes) if issue.file else None


def add_findings(rows: Rows, run_id: str, issues: list[Issue], prefixes: tuple[str, ...]) -> None:
    own_ids = len({str(issue.id) for issue in issues if issue.id is not None}) == len(issues)
    for number, issue in enumerate(issues, start=1):
        rows.add(
            "findings",
            run_id=run_id,
            finding_id=str(issue.id if own_ids else number),
            title=issue.title or issue.description,
            body=issue.rationale,
            severity=issue.severity,
            path=path_of(issue, prefixes),
            start_line=issue.line or None,
            end_line=issue.end_line or issue.line or None,
            suggestion=issue.suggestion,
            confidence=issue.confidence,
            lens=issue.lens,
            category=issue.category,
            **({"rule": issue.rule} if issue.rule else {}),
        )


def add_candidates(rows: Rows, run_id: str, folder: RunFolder, prefixes: tuple[str, ...]) -> None:
    """What the review found before merging, as ``context``: each stack's records, and how they overlap."""
    for stack, issues in folder.stacks():
        rows.add("context", run_id=run_id, kind="stack", stack=stack)
        for issue in issues:
            rows.add(
                "context",
                run_id=run_id,
                kind="record",
                path=path_of(issue, prefixes),
                text=issue.rationale,
                stack=stack,
                record_id=None if issue.id is None else str(issue.id),
                title=issue.title or issue.description,
                confidence=issue.confidence,
            )
    for issue in folder.json("deep/alternatives.json", list[Issue]) or ():
        rows.add("context", run_id=run_id, kind="alternative", text=issue.rationale, title=issue.title)
    if overlaps := folder.json("deep/dedup-candidates.json", Overlaps):
        for kind, pairs in (
            ("overlap", overlaps.record_alt_pairs),
            ("duplicate", overlaps.record_duplicate_pairs),
        ):
            for pair in pairs or ():
                rows.add("context", run_id=run_id, kind=kind, similarity=pair.similarity)


def _within(texts: Iterator[tuple[str, str]], budget: tuple[int, int]) -> Iterator[tuple[str, str | None]]:
    each, left = budget
    for path, text in texts:
        room = min(each, left)
        left -= min(len(text), room)
        yield path, text if len(text) <= room else text[:room].rpartition("\n")[0] + _CUT if room else None


def add_diff(rows: Rows, run_id: str, folder: RunFolder, cited: set[str]) -> dict[str, int]:
    """Add a row for each changed file. Returns the size of the change, if there is a diff."""
    patch = folder.text("diff.patch")
    files = parse_diff(patch or "")
    if not files:
        if patch and patch.strip():
            folder.problems.append(
                (folder.files["diff.patch"], "It is not a git diff; the changed files are unknown.")
            )
        return {}
    cited_first = ((file.path, file.text) for file in sorted(files, key=lambda file: file.path not in cited))
    for path, text in _within(cited_first, DIFF_BUDGET):
        rows.add("context", run_id=run_id, kind="diff", path=path, text=text)
    return {"files_changed": len(files), "lines_changed": sum(file.lines_changed for file in files)}


def add_inspections(rows: Rows, run_id: str, contents: dict[str, Result], cited: set[str]) -> None:
    """Keep what the agent saw of the files that its findings cite, for judges to check them against."""
    texts = ((path, text_of(contents[path].content)) for path in sorted(cited & contents.keys()))
    for path, text in _within(texts, INSPECTION_BUDGET):
        if text:
            rows.add("context", run_id=run_id, kind="inspection", path=path, text=text)
