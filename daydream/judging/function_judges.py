"""A Python function of the user's as the judge. Its answers are not cached, as its code may change."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from daydream.errors import DaydreamError, UsageError
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import RECORDED
from daydream.judging import names
from daydream.judging.match_inputs import MatchInput, contests, matchable
from daydream.judging.model.asking import Invalid
from daydream.judging.model.packets import assessable, rows_by
from daydream.judging.model.pair_question import CONTENT
from daydream.judging.model.rubric import is_free_name
from daydream.judging.resolve import replace_rows
from daydream.judging.rubrics_used import FUNCTION
from daydream.support.progress import warn
from daydream.support.wording import counted

Row = dict[str, Any]
Assessor = Callable[[Row], Mapping[str, Any]]
"""Takes a review, and returns a score, or a score and a reason, for each of some dimensions."""
Matcher = Callable[[Row, Row], Any]
"""Takes a finding and a gold entry, and returns a flag or a probability, or that and a reason."""


def assess_by(evidence: Evidence, function: Assessor) -> Evidence:
    judge, runs = _name_of(function), assessable(evidence)
    findings = rows_by("run_id", model.findings_for(evidence, judge))
    diffs = rows_by("run_id", model.scan(evidence, "context").filter(kind="diff").collect())

    def scores(run: Row) -> list[Row]:
        review = {
            **{name: run[name] for name in ("run_id", "title", "overview")},
            "findings": [
                {name: row[name] for name in (*CONTENT, "suggestion", "diff_hunk")}
                for row in findings[run["run_id"]]
            ],
            "diffs": {row["path"]: row["text"] for row in diffs[run["run_id"]]},
        }
        if not isinstance(answer := function(review), Mapping):
            raise Invalid(f"it returned {answer!r:.60}, and must return a dict of scores by dimension")
        return [_score(name, given) for name, given in answer.items()]

    subjects = [({"run_id": run["run_id"]}, run) for run in runs.iter_rows(named=True)]
    judgments, rows = _apply(judge, "assess", scores, subjects)
    judgments = [judgment | {"rubric": FUNCTION} for judgment in judgments]
    return replace_rows(evidence, judge, "assess", judgments=judgments, scores=rows)


def match_by(evidence: Evidence, function: Matcher) -> Evidence:
    judge = _name_of(function)

    def matches(contest: MatchInput) -> list[Row]:
        edges = []
        for finding_id, gold_id in contest.pairs:
            chance, reason = _with_reason(
                function(dict(contest.findings[finding_id]), dict(contest.gold[gold_id]))
            )
            if not isinstance(chance, Real | np.bool_) or not 0 <= float(chance) <= 1:
                raise Invalid(
                    f"it returned {chance!r:.60}, and must return True, False or a number from 0 to 1"
                )
            if float(chance) >= 0.5:
                edges.append(
                    {
                        "finding_id": finding_id,
                        "gold_id": gold_id,
                        "confidence": float(chance),
                        "reason": reason,
                    }
                )
        return edges

    subjects = [
        ({"run_id": contest.run_id, "gold_version": contest.gold_version}, contest)
        for contest in contests(evidence, judge, matchable(evidence))
    ]
    judgments, rows = _apply(judge, "match", matches, subjects)
    return replace_rows(evidence, judge, "match", judgments=judgments, matches=rows)


def _name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__name__", "<unnamed>")
    if name.startswith("<") or name in (*names.KINDS, RECORDED):
        raise UsageError(
            f"A function's name becomes the judge's, and cannot be {name}; define it with `def`, "
            "under a name of its own."
        )
    return name


def _with_reason(answer: Any) -> tuple[Any, str | None]:
    if isinstance(answer, tuple) and len(answer) == 2:
        return answer[0], None if answer[1] is None else str(answer[1])
    return answer, None


def _score(name: Any, given: Any) -> Row:
    value, reason = _with_reason(given)
    if not isinstance(name, str) or not is_free_name(name):
        raise Invalid(f"a dimension cannot be called {name!r:.60}, which is taken or is no plain word")
    if value is not None and (not isinstance(value, Real) or not 0 <= float(value) <= 10):
        raise Invalid(f"its {name} is {value!r:.60}, and must be None or a number from 0 to 10")
    return {"metric": name, "value": None if value is None else float(value), "reason": reason}


def _apply(
    judge: str, job: str, work: Callable[[Any], list[Row]], subjects: list[tuple[Row, Any]]
) -> tuple[list[Row], list[Row]]:
    """A judgment for each run, and the rows of those that succeeded. A run whose call fails is unscored."""
    judgments, rows, failures = [], [], []
    for keys, subject in subjects:
        judgment = keys | {"judge": judge, "job": job, "reused": False}
        try:
            rows += [{"run_id": keys["run_id"], "judge": judge, **row} for row in work(subject)]
            judgments.append(judgment | {"state": "scored"})
        except Exception as error:
            told = str(error) if isinstance(error, Invalid) else f"it raised {type(error).__name__}: {error}"
            judgments.append(judgment | {"state": "failed", "error": told})
            failures.append((f"run {keys['run_id']}: {told}", error))
    if failures and not rows:
        raise DaydreamError(
            f"The judge {judge} failed on {failures[0][0]}; mend the function."
        ) from failures[0][1]
    if failures:
        warn(f"The judge {judge} left {counted(len(failures), 'run')} unscored, first {failures[0][0]}.")
    return judgments, rows
