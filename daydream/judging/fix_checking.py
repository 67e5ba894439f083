"""``daydream.check_fixes``: have a judge decide from the later diff whether each problem was really fixed."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import TEXT
from daydream.judging import names
from daydream.judging.model.budget import Budget
from daydream.judging.model.packets import rows_by
from daydream.judging.model.prompting import clipped
from daydream.judging.questions import Answers, QuestionType, ask_judge
from daydream.judging.resolve import Options
from daydream.support.progress import warn

_OTHER_FILES = 12_000
"""Characters of later changes that are shown besides those of the finding's own file."""
_KEYS = ["run_id", "finding_id"]


class FixVerdict(msgspec.Struct, forbid_unknown_fields=True):
    reason: str
    verdict: Literal["fixed", "not_fixed", "unclear"]


_QUESTION = QuestionType(
    name="fixes",
    purpose="Checking fixes",
    prompt="You are given one comment from a code review, the change that it was written on, and what the "
    "author changed afterwards, up to the end of the pull request. Decide whether the later changes "
    "remove the problem that the comment describes, in whatever file or way. Whether the comment was "
    "right does not matter. A change to the commented lines that leaves the problem, such as reformatting or "
    "renaming, is `not_fixed`. Say `unclear` if the answer may lie in a file whose changes are not "
    "shown. Give your reason in one sentence, then the verdict.",
    answer=FixVerdict,
    expected_tokens=60,
)


def check_fixes(
    evidence: Evidence,
    judge: str = "model",
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    cached_only: bool = False,
) -> Evidence:
    """Have a judge read what was changed after each imported finding, and say whether that fixed it.

    A changed line is only a sign of a fix, and a fix may be made elsewhere. What a person said in a reply or
    with a thumbs-down stands, and so does an applied suggestion; those findings are not asked about.

    Args:
        evidence: Runs from ``daydream import``, which records the later changes of closed pull requests.
        judge: ``model``, ``model:NAME`` or ``agent:NAME``. For an agent, what it has yet to answer is
            written to batches in ``output_dir``.
        output_dir: Where answers are cached; by default ``benchmark-report``.
        force: Ask again, although an answer is cached.
        max_cost: The most to spend on a model, in US dollars.
        cached_only: Use the cached answers, and ask for no others.

    Returns:
        New evidence in which a fixed finding is ``acted_on``, and one that only seemed so is ``ignored``.
        Their ``outcome_basis`` is ``judge``, and ``outcome_evidence`` gives its reason. An unclear verdict
        changes nothing.

    Example:
        >>> evidence = daydream.load("data/sample")  # it has no later changes, so nothing is asked
        >>> daydream.check_fixes(evidence, "agent:claude").findings.equals(evidence.findings)
        True
    """
    if not _has_later_changes(evidence):
        warn("No run records later changes, which come from `daydream import`; there are no fixes to check.")
    return _checked(evidence, judge, Options(output_dir, force, Budget(max_cost), cached_only=cached_only))


def with_fixes_checked(evidence: Evidence, judge: str | None, options: Options) -> Evidence:
    """For a report or a comparison: ``check_fixes``, where the judge can do it and there is any to check."""
    kind = names.split(judge)[0] if judge else None
    if not judge or kind not in (names.MODEL, names.CASCADE, names.AGENT) or not _has_later_changes(evidence):
        return evidence
    if kind == names.AGENT:  # it is given its questions by `daydream judge prepare`
        options = replace(options, force=False, cached_only=True)
    return _checked(evidence, judge, options)


def _has_later_changes(evidence: Evidence) -> bool:
    return not model.scan(evidence, "context").filter(kind="later_diff").head(1).collect().is_empty()


def _checked(evidence: Evidence, judge: str, options: Options) -> Evidence:
    answers = ask_about(evidence, judge, options)
    rows = [
        (*key, answer.verdict == "fixed", answer.reason)
        for key, answer in answers.values.items()
        if answer.verdict != "unclear"
    ]
    schema = {"run_id": TEXT, "finding_id": TEXT, "_fixed": pl.Boolean(), "_reason": TEXT}
    verdicts = pl.DataFrame(rows, schema, orient="row")
    fixed, is_judged = pl.col("_fixed"), pl.col("_fixed").is_not_null()
    # A thread that was resolved with no fix is still dismissed.
    is_judged &= fixed | pl.col("outcome").ne_missing("dismissed")
    outcome = pl.when(fixed).then(pl.lit("acted_on")).otherwise(pl.lit("ignored"))
    state = pl.when(fixed).then(pl.lit("fixed")).otherwise(pl.lit("not fixed"))
    decided = {
        "outcome": outcome,
        "thread_outcome": outcome,
        "outcome_basis": pl.lit("judge"),
        "outcome_evidence": pl.format("{} finds it {}: {}", pl.lit(answers.judge), state, "_reason"),
    }
    findings = evidence.findings.join(verdicts, on=_KEYS, how="left", maintain_order="left").with_columns(
        pl.when(is_judged).then(value).otherwise(name).alias(name) for name, value in decided.items()
    )
    return model.with_tables(evidence, findings=findings.drop("_fixed", "_reason"))


def ask_about(evidence: Evidence, judge: str, options: Options) -> Answers[tuple[str, str], FixVerdict]:
    """A model's or agent's answers, by run and finding."""
    context = model.scan(evidence, "context").select("run_id", "kind", "path", "text")
    later = rows_by("run_id", context.filter(kind="later_diff").collect())
    basis = pl.col("outcome_basis")
    is_settled = basis.is_in(["suggestion", "reply"]) | (
        (basis == "reaction") & (pl.col("outcome") == "dismissed")
    )
    findings = model.findings_for(evidence, None).filter(
        pl.col("run_id").is_in(list(later)), ~is_settled.fill_null(False)
    )
    diffs = context.filter(kind="diff").join(
        findings.lazy().select("run_id", "path").unique(), on=["run_id", "path"]
    )
    reviewed = {(run_id, path): text for run_id, _, path, text in diffs.collect().iter_rows()}
    inputs = {
        (row["run_id"], row["finding_id"]): _input(
            row, reviewed.get((row["run_id"], row["path"])), later[row["run_id"]]
        )
        for row in findings.iter_rows(named=True)
    }
    return ask_judge(_QUESTION, inputs, judge, options)


def _input(finding: dict[str, Any], reviewed: str | None, later: list[dict[str, Any]]) -> dict[str, Any]:
    """It holds neither the reviewer's name nor the outcome so far, so that all bots are judged alike."""
    shown, not_shown, room = [], [], _OTHER_FILES
    for file in sorted(later, key=lambda file: (file["path"] != finding["path"], len(file["text"] or ""))):
        is_own = file["path"] == finding["path"]
        if file["text"] and (is_own or len(file["text"]) <= room):
            shown.append(file["text"])
            room -= 0 if is_own else len(file["text"])
        else:
            not_shown.append(file["path"])
    comment = {name: finding[name] for name in ("title", "path", "start_line", "end_line", "suggestion")}
    return {
        "comment": comment | {"body": clipped(finding["body"] or "", 6_000)},
        "reviewedChange": finding["diff_hunk"] or reviewed,
        "laterChanges": shown,
        "filesWhoseChangesAreNotShown": not_shown[:100],
    }
