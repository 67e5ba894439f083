"""Code Review Bench results: golden comments, and each judge's candidates and verdicts for each tool."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import Reader, Source, Unit, read_json, stamp
from daydream.evidence.rows import Rows
from daydream.support.digests import derive_id
from daydream.support.wording import counted

Review = tuple[str, str]
"""A pull request's address and a tool."""
_LABELS = (
    "domain",
    "change_type",
    "code_complexity",
    "review_difficulty",
    "risk_level",
    "requires_context",
    "primary_concern",
)


def _root(path: Path) -> Path:
    return path / "offline" if (path / "offline" / "golden_comments").is_dir() else path


def _detect(path: Path) -> bool:
    return (_root(path) / "golden_comments").is_dir()


def _units(source: Source) -> Iterator[Unit]:
    root = _root(source.path)
    yield Unit(str(root), stamp(root / "golden_comments", root / "results"))


class _Labels(NamedTuple):
    """A pull request's entry in ``pr_labels.json``."""

    columns: dict[str, Any]
    bug_types: list[str | None]


class _Case:
    """A pull request and its golden comments."""

    def __init__(self, tenant: str, entry: dict[str, Any]) -> None:
        self.tenant, self.url, self.title = tenant, entry["url"], entry.get("pr_title")
        # Some tenants' pull requests come from two repositories, whose numbers can coincide.
        parts = re.search(r"([^/]+)/pull/(\d+)", self.url)
        repository = "" if not parts or parts[1] == tenant else f"/{parts[1]}"
        self.id = f"{tenant}{repository}#{parts[2] if parts else derive_id(self.url)[:8]}"
        self.gold = {f"g{n}": (c["comment"], c.get("severity")) for n, c in enumerate(entry["comments"], 1)}
        self.version = derive_id(*self.gold.values())[:12]


def _read_cases(root: Path, rows: Rows, labels: dict[str, _Labels]) -> dict[str, _Case]:
    cases: dict[str, _Case] = {}
    for file in sorted((root / "golden_comments").glob("*.json")):
        with rows.attempt(file):
            found = [_Case(file.stem, entry) for entry in read_json(file, list[dict[str, Any]])]
            for case in found:
                rows.add("cases", case_id=case.id, gold_version=case.version)
                bug_types = labels[case.url].bug_types if case.url in labels else []
                # They follow the order of the golden comments, so a list of another length is of no use.
                bug_type = (
                    dict(zip(case.gold, bug_types, strict=True)) if len(bug_types) == len(case.gold) else {}
                )
                for gold_id, (body, severity) in case.gold.items():
                    entry = {
                        "gold_id": gold_id,
                        "body": body,
                        "severity": severity,
                        "bug_type": bug_type.get(gold_id),
                    }
                    rows.add("gold", case_id=case.id, gold_version=case.version, **entry)
            cases |= {case.url: case for case in found}
    return cases


def _by_review(file: Path, rows: Rows) -> dict[Review, Any]:
    reviews: dict[Review, Any] = {}
    if file.exists():
        with rows.attempt(file):
            content = read_json(file, dict[str, dict[str, Any]])
            reviews = {(url, tool): value for url, tools in content.items() for tool, value in tools.items()}
    return reviews


def _candidates(listed: list[dict[str, Any]], verdict: dict[str, Any]) -> list[dict[str, Any]]:
    """The judge's candidates. Its verdict can name some that its list lacks, and count some with no text."""
    named = [entry["matched_candidate"] for entry in verdict.get("true_positives") or []]
    named += [entry["candidate"] for entry in verdict.get("false_positives") or []]
    known = {candidate["text"] for candidate in listed}
    found = [*listed, *({"text": text} for text in dict.fromkeys(named) if text not in known)]
    unnamed = (verdict.get("total_candidates") or 0) - len(found)
    if unnamed > 1000:
        raise DaydreamError(f"A review claims {unnamed:,} candidates that it does not list.")
    return found + [{"text": None}] * unnamed


class _View(NamedTuple):
    """What one judge made of one review."""

    folder: Path
    candidates: list[dict[str, Any]]
    verdict: dict[str, Any]
    duplicates: list[list[int]]
    """Groups of candidates, by position, that the judge took for one finding."""


def _repeats(view: _View) -> set[int]:
    """The positions of the candidates for which another of their group stands: one that matched, if any."""
    matched = {entry["matched_candidate"] for entry in view.verdict.get("true_positives") or []}
    repeats: set[int] = set()
    for group in view.duplicates:
        members = [position for position in group if 0 <= position < len(view.candidates)]
        kept = [position for position in members if view.candidates[position]["text"] in matched]
        repeats |= set(members) - set(kept or members[:1])
    return repeats


def _failure(verdict: dict[str, Any]) -> str | None:
    """Why the verdict says nothing of the review. The benchmark counts a call that failed as no match."""
    if verdict.get("skipped"):
        return str(verdict.get("reason") or "The judge skipped it.")
    errors = verdict.get("errors") or []
    if count := verdict.get("errors_count") or len(errors):
        cause = errors[0].get("error") if errors and isinstance(errors[0], dict) else None
        return f"The judge failed on {counted(count, 'pair')}" + (f": {cause}" if cause else ".")
    return None


def _add_verdict(rows: Rows, run_id: str, case: _Case, view: _View) -> int:
    """Add one judge's view of one review, and return the number of its findings."""
    judge, verdict, repeats = view.folder.name, view.verdict, _repeats(view)
    candidates = {
        position + 1: candidate
        for position, candidate in enumerate(_candidates(view.candidates, verdict))
        if position not in repeats
    }
    finding_of: dict[str, str] = {}
    for number, candidate in candidates.items():
        finding_id = f"{judge}:{number}"
        finding_of.setdefault(candidate["text"], finding_id)
        line = candidate.get("line")
        place = {"path": candidate.get("path"), "start_line": line, "end_line": line}
        rows.add(
            "findings", run_id=run_id, finding_id=finding_id, body=candidate["text"], extractor=judge, **place
        )
    if not verdict:
        return len(candidates)

    judgment = {"run_id": run_id, "judge": judge, "job": "match", "gold_version": case.version}
    if failure := _failure(verdict):
        rows.add("judgments", **judgment, state="failed", error=failure)
        return len(candidates)
    rows.add("judgments", **judgment, **{count: verdict.get(count) for count in ("tp", "fp", "fn")})
    for entry in verdict.get("true_positives") or []:
        same_text = [key for key, (body, _) in case.gold.items() if body == entry["golden_comment"]]
        if not same_text:
            message = (
                "A verdict names a golden comment that is not in golden_comments/. Its published counts "
                "stand, but one-to-one counting cannot use that match."
            )
            rows.problem(view.folder / "evaluations.json", message, run_id, affects_verdict=True)
        for gold_id in same_text:
            pair = {"finding_id": finding_of[entry["matched_candidate"]], "gold_id": gold_id}
            why = {"confidence": entry.get("confidence"), "reason": entry.get("reasoning")}
            rows.add("matches", run_id=run_id, judge=judge, **pair, **why)
    return len(candidates)


def _labels(root: Path, rows: Rows) -> dict[str, _Labels]:
    labels: dict[str, _Labels] = {}
    if (file := root / "results" / "pr_labels.json").exists():
        with rows.attempt(file):
            for url, entry in read_json(file, dict[str, dict[str, Any]]).items():
                derived, labelled = entry.get("derived") or {}, entry.get("llm_pr_labels") or {}
                columns = {
                    "language": derived.get("language"),
                    "files_changed": derived.get("num_files_touched"),
                    "size": labelled.get("pr_size_category"),
                    **{name: labelled.get(name) for name in _LABELS},
                }
                labels[url] = _Labels(
                    columns, [each.get("bug_type") for each in entry.get("comment_bug_types") or []]
                )
    return labels


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    root = Path(unit.key)
    labels = _labels(root, rows)
    cases = _read_cases(root, rows, labels)
    views: dict[Review, list[_View]] = defaultdict(list)
    for folder in sorted(path for path in root.glob("results/*") if path.is_dir()):
        listed = _by_review(folder / "candidates.json", rows)
        verdicts = _by_review(folder / "evaluations.json", rows)
        groups = _by_review(folder / "dedup_groups.json", rows)
        for review in listed | verdicts:
            view = _View(
                folder, listed.get(review) or [], verdicts.get(review) or {}, groups.get(review) or []
            )
            views[review].append(view)

    for (url, tool), judged in views.items():
        if (case := cases.get(url)) is None:
            message = f"{url} has reviews but no golden comments; they are left out."
            rows.problem(root / "golden_comments", message, affects_verdict=True)
            continue
        run_id, counts = derive_id("code-review-bench", url, tool), []
        for view in judged:
            with rows.attempt(view.folder / "evaluations.json", run_id):
                counts.append(_add_verdict(rows, run_id, case, view))
        rows.add(
            "runs",
            run_id=run_id,
            run_kind="benchmark",
            status="complete" if counts else "unscored",
            reviewer=tool,
            tenant=case.tenant,
            case_id=case.id,
            title=case.title,
            url=url,
            finding_count=next(filter(None, counts), 0) if counts else None,
            **(labels[url].columns if url in labels else {}),
        )


READER = Reader("code-review-bench", _detect, _units, _read)
