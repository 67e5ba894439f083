"""``daydream.extract``: split reviews that were written as one text into findings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import polars as pl

from daydream.evidence import model
from daydream.evidence.comments.free_text import split_review
from daydream.evidence.comments.markup import Unreadable
from daydream.evidence.comments.records import Comment
from daydream.evidence.comments.status import says_clean
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, SCHEMAS, TEXT
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.model.asking import Invalid
from daydream.judging.model.budget import Budget
from daydream.judging.questions import Answers, QuestionType, ask_judge
from daydream.judging.resolve import Options
from daydream.support.progress import warn
from daydream.support.wording import counted

_Line = Annotated[int, msgspec.Meta(ge=1, le=10**9)]
_FIELDS = ("title", "body", "severity", "category", "suggestion", "path", "start_line", "end_line")
_PART = 30_000
"""Characters. A longer review is shown to a judge in parts, since each text in a question is bounded."""


class ExtractedFinding(msgspec.Struct, forbid_unknown_fields=True):
    title: Annotated[str, msgspec.Meta(min_length=1, max_length=300)]
    body: str
    severity: Literal["critical", "high", "medium", "low"] | None = None
    path: str | None = None
    start_line: _Line | None = None
    end_line: _Line | None = None


class Extraction(msgspec.Struct, forbid_unknown_fields=True):
    findings: list[ExtractedFinding]


def _check(given: dict[str, Any], answer: Extraction) -> None:
    text = "".join(given["review"])
    for finding in answer.findings:
        if finding.path and finding.path not in text:
            raise Invalid("a path must be written as it is in the review, or be null")
        if finding.start_line and finding.end_line and finding.end_line < finding.start_line:
            raise Invalid("end_line must not come before start_line")


_QUESTION = QuestionType(
    name="extract",
    purpose="Splitting reviews into findings",
    prompt="You are given a code review, as consecutive parts of one text. List its findings: each distinct "
    "problem that it claims, or change that it asks for, right or wrong. Leave out praise, "
    "descriptions of the change and checklists, and list a point that it repeats only once. Give "
    "each a short title, and as its body the review's own words. Give a severity, a path or lines "
    "only where the review states them. A review that raises nothing has an empty list.",
    answer=Extraction,
    expected_tokens=600,
    check=_check,
)


def extract(
    evidence: Evidence,
    judge: str = OFFLINE,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    cached_only: bool = False,
) -> Evidence:
    """Split the overview of each run that has no findings of its own into findings.

    A run with recorded findings, or recorded as clean, stays as it is. An earlier extraction is replaced.

    Args:
        evidence: The runs, from any source.
        judge: ``offline`` (for lists, headings and tables in Markdown), ``model``, ``model:NAME`` or
            ``agent:NAME``. For an agent, what it has yet to answer is written to batches in ``output_dir``.
        output_dir: Where a model's or agent's answers are cached; by default ``benchmark-report``.
        force: Ask again, although an answer is cached.
        max_cost: The most to spend on a model, in US dollars.
        cached_only: Use the cached answers, and ask for no others.

    Returns:
        New evidence with those findings, whose ``extractor`` is the judge, and with each run's
        ``finding_count``. That stays unknown for a review that could not be split, as plain prose cannot be
        offline.

    Example:
        >>> from daydream.evidence.model import from_frames
        >>> text = "## Issues\\n- **High:** `cart.py:8` - The total ignores shipping.\\n- Close the file."
        >>> evidence = from_frames(runs=pl.DataFrame({"run_id": "1", "overview": text}))
        >>> daydream.extract(evidence).findings.select("title", "severity", "path", "start_line").rows()
        [('The total ignores shipping', 'high', 'cart.py', 8), ('Close the file', None, None, None)]
    """
    if judge == OFFLINE:
        texts = _unsplit(evidence)
        found = {run_id: split for run_id, text in texts.items() if (split := _offline(text)) is not None}
        if len(found) < len(texts):
            warn(
                "Found no list, headings or table of findings in "
                f"{counted(len(texts) - len(found), 'review')}; "
                'extract(..., judge="model") can read prose.'
            )
        return _with_findings(evidence, found, OFFLINE)
    answers = ask_about(
        evidence, judge, Options(output_dir, force, Budget(max_cost), cached_only=cached_only)
    )
    found = {run_id: list(map(_as_comment, answer.findings)) for run_id, answer in answers.values.items()}
    return _with_findings(evidence, found, answers.judge)


def ask_about(evidence: Evidence, judge: str, options: Options) -> Answers[str, Extraction]:
    """A model's or agent's answers, by run."""
    inputs = {
        run_id: {"review": [text[start : start + _PART] for start in range(0, len(text), _PART)]}
        for run_id, text in _unsplit(evidence).items()
    }
    return ask_judge(_QUESTION, inputs, judge, options)


def _extracted_by(runs: pl.DataFrame) -> pl.Expr:
    return pl.col("extracted_by") if "extracted_by" in runs.columns else pl.lit(None, TEXT)


def _unsplit(evidence: Evidence) -> dict[str, str]:
    runs = evidence.runs
    has_findings = pl.col("run_id").is_in(evidence.findings["run_id"].implode())
    wanted = _extracted_by(runs).is_not_null() | (~has_findings & pl.col("finding_count").ne_missing(0))
    runs = runs.filter(wanted, pl.col("run_kind") != "task").drop_nulls("overview")
    return dict(runs.select("run_id", "overview").iter_rows())


def _offline(text: str) -> list[Comment] | None:
    with suppress(Unreadable):
        if (findings := split_review(text)) or says_clean(text):
            return findings
    return None


def _as_comment(found: ExtractedFinding) -> Comment:
    start = found.start_line or found.end_line
    return Comment(
        found.title,
        found.body or found.title,
        severity=found.severity,
        path=found.path,
        start_line=start,
        end_line=found.end_line or start,
    )


def _with_findings(evidence: Evidence, found: Mapping[str, Sequence[Comment]], judge: str) -> Evidence:
    if not found:
        return evidence
    rows = [
        (run_id, f"{judge}:{number}", judge, "summary", *(getattr(finding, name) for name in _FIELDS))
        for run_id, findings in found.items()
        for number, finding in enumerate(findings, 1)
    ]
    names = ("run_id", "finding_id", "extractor", "placement", *_FIELDS)
    added = pl.DataFrame(rows, {name: SCHEMAS["findings"][name] for name in names}, orient="row")
    is_split = pl.col("run_id").is_in(list(found))
    counts = {run_id: len(findings) for run_id, findings in found.items()}
    count = pl.col("run_id").replace_strict(counts, default=None, return_dtype=COUNT)
    runs = evidence.runs.with_columns(
        finding_count=pl.coalesce(count, "finding_count"),
        extracted_by=pl.when(is_split).then(pl.lit(judge)).otherwise(_extracted_by(evidence.runs)),
    )
    # Matches of an earlier extraction are about findings that are gone.
    is_stale = pl.col("run_id").is_in(
        evidence.runs.filter(is_split, _extracted_by(evidence.runs).is_not_null())["run_id"].implode()
    )
    evidence = model.with_tables(
        evidence,
        runs=runs,
        findings=evidence.findings.filter(~is_split),
        matches=evidence.matches.filter(~is_stale),
        judgments=evidence.judgments.filter(~(is_stale & pl.col("job").eq_missing("match"))),
    )
    return model.with_rows(evidence, findings=added)
