"""A saved SARIF, reviewdog or Code Quality file as a source: one run for each tool in it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from daydream.errors import DaydreamError
from daydream.evidence.readers.base import Reader, Source, Unit, stamp
from daydream.evidence.readers.findings.answer import Answer, BadAnswer
from daydream.evidence.readers.findings.parser import Output, parse_output
from daydream.evidence.readers.findings.sarif import local_path, parse_runs
from daydream.evidence.rows import Rows
from daydream.support.digests import derive_id
from daydream.support.files import MAX_FILE_BYTES, read_text

_OWN_SUFFIXES = (".sarif", ".sarif.json", ".rdjson", ".rdjsonl")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# A clean result has nothing in it to know it by, so the usual names of these files count too.
_USUAL_NAME = re.compile(r"(?:gl-)?code[-_]?(?:quality|climate)(?:-report)?\.json|reviewdog\.jsonl?")
_LOCATION = r'"location"\s*:\s*\{'
# For each format, the patterns that all stand near the start of its files.
_SIGNS = (
    (r"\A\s*\{", r'"runs"\s*:\s*\[', r'sarif|"driver"\s*:|"ruleId"\s*:'),
    (r"\A\s*\{", r'"diagnostics"\s*:\s*(?:\[|null)', rf'{_LOCATION}|"source"\s*:\s*\{{'),
    (r"\A\s*\{", r'"message"\s*:', _LOCATION, r'"path"\s*:'),
    (r"\A\s*\[", r'"description"\s*:', _LOCATION, r'"(?:check_name|fingerprint)"\s*:'),
)
_CASE_NAME = re.compile(r"(?:.*[-_#])?\d+")
_CI_CHECKOUT = re.compile(r"^(?:/home/runner/work/[^/]+/[^/]+|/__w/[^/]+/[^/]+|/github/workspace)/")


class _Review(NamedTuple):
    answer: Answer
    sarif_run: dict[str, Any]
    """Empty for the other formats, which say nothing about the run."""


def _detect(path: Path) -> bool:
    name = path.name.lower()
    if not name.endswith(_OWN_SUFFIXES + _JSON_SUFFIXES) or not path.is_file():
        return False
    if name.endswith(_OWN_SUFFIXES) or _USUAL_NAME.fullmatch(name):
        return True
    with path.open("rb") as file:
        # The signs are ASCII, so they show in any encoding once all other bytes are dropped.
        start = file.read(16_384).replace(b"\0", b"").decode("ascii", "ignore")
    is_table = re.search(r'"run_id"\s*:', start)
    return not is_table and any(all(re.search(sign, start) for sign in signs) for signs in _SIGNS)


def _units(source: Source) -> Iterator[Unit]:
    yield Unit(str(source.path), stamp(source.path))


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    path = source.path
    text = read_text(path, MAX_FILE_BYTES)
    try:
        output = parse_output(text, may_be_empty=path.suffix.lower().endswith("jsonl"))
        reviews = _reviews(output)
    except BadAnswer as error:
        raise DaydreamError(f"{path} cannot be read: {error}; have the tool write it again.") from error
    # In a file, a bare list can only be Code Quality's: an empty one looks like any other.
    format_name = "code-quality" if output.document == [] and output.format == "findings" else output.format
    for number, review in enumerate(reviews):
        # Two clean reviews are the same bytes, so only their names can tell them apart.
        run_id = derive_id(path.resolve().parent.name, path.name, number, text)
        _add_run(rows, run_id, review, path, format_name)
        if not text.strip():
            message = "It is empty, so it counts as a clean review; remove it if the tool failed to run."
            rows.problem(path, message, run_id)


def _reviews(output: Output) -> list[_Review]:
    if output.format != "sarif":
        return [_Review(output.answer, {})]
    by_tool: dict[tuple[str | None, str], _Review] = {}
    for answer, run in zip(parse_runs(output.document), output.document["runs"], strict=True):
        key = (answer.reviewer, str(run.get("properties")))
        if earlier := by_tool.get(key):  # One tool that was run on its files in several batches.
            earlier.answer.findings.extend(answer.findings)
            earlier.answer.unchecked.extend(answer.unchecked)
        else:
            by_tool[key] = _Review(answer, run)
    return list(by_tool.values())


def _add_run(rows: Rows, run_id: str, review: _Review, file: Path, format_name: str) -> None:
    answer, run = review
    invocation = (run.get("invocations") or [{}])[0]
    provenance = (run.get("versionControlProvenance") or [{}])[0]
    repository = re.search(r"://[^/]+/(.+?)(?:\.git)?/?$", provenance.get("repositoryUri") or "")
    names = (file.name[: -len(file.suffix)].removesuffix(".sarif"), file.resolve().parent.name)
    roots = _roots(run, invocation, file)
    causes = [
        f"{_relative(entry.path, roots)}: {entry.cause}" if entry.path else entry.cause
        for entry in answer.unchecked
    ]
    rows.add(
        "runs",
        run_id=run_id,
        started_at=invocation.get("startTimeUtc"),
        status="failed" if answer.failure else "partial" if causes else "complete",
        error="; ".join(causes),
        reviewer=answer.reviewer or format_name,
        release=answer.release,
        model=answer.model,
        prompt=answer.prompt,
        overview=answer.overview,
        tenant=repository and repository[1],
        case_id=(run.get("properties") or {}).get("case_id")
        or next(filter(_CASE_NAME.fullmatch, names), None),
        head_sha=provenance.get("revisionId"),
        finding_count=None if answer.failure else len(answer.findings),
        **vars(answer.usage),
    )
    for number, finding in enumerate(answer.findings, 1):
        rows.add(
            "findings",
            run_id=run_id,
            finding_id=str(number),
            title=finding.title,
            body=finding.body,
            severity=finding.severity,
            path=finding.path and _relative(finding.path, roots),
            start_line=finding.start_line,
            end_line=finding.end_line,
            suggestion=finding.suggestion,
            category=finding.category,
            confidence=finding.confidence,
            rule=finding.rule,
        )
    for cause in causes:
        rows.problem(file, f"The review is incomplete: {cause}.", run_id)


def _roots(run: dict[str, Any], invocation: dict[str, Any], file: Path) -> list[str]:
    """The folders that may have been the top of the checkout, the likeliest first."""
    bases = [base.get("uri") or "" for base in (run.get("originalUriBaseIds") or {}).values()]
    addresses = [*sorted(bases, key=len), (invocation.get("workingDirectory") or {}).get("uri") or ""]
    folders = [*map(local_path, addresses), str(file.resolve().parent)]
    return [f"{folder.rstrip('/')}/" for folder in folders if folder.startswith("/") and folder.strip("/")]


def _relative(path: str, roots: list[str]) -> str:
    root = next((root for root in roots if path.startswith(root)), None)
    return path.removeprefix(root) if root else _CI_CHECKOUT.sub("", path).removeprefix("./")


READER = Reader("findings", _detect, _units, _read, file_by_file=True)
