"""Have a model or an agent confirm that each mined bug can be seen in its change, and word its gold."""

from dataclasses import replace
from typing import Any, Literal

import msgspec

from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import Gold
from daydream.execution import git
from daydream.execution.benchmark.gold.local_cases import NewCase
from daydream.execution.benchmark.mining.history import History
from daydream.judging.model.asking import Invalid
from daydream.judging.questions import QuestionType, ask_judge
from daydream.judging.resolve import Options
from daydream.support import line_spans
from daydream.support.diff import parse_diff
from daydream.support.progress import notice, warn
from daydream.support.wording import counted


class Confirmation(msgspec.Struct, forbid_unknown_fields=True):
    reason: str
    visible: bool
    title: str = ""
    body: str = ""
    severity: Literal["high", "medium", "low"] | None = None


def _check(given: dict[str, Any], answer: Confirmation) -> None:
    worded = dict.fromkeys(defects.CONTENT) | {"title": answer.title, "body": answer.body}
    if answer.visible and (cause := defects.fault(worded)):
        raise Invalid(cause)


_QUESTION = QuestionType(
    name="confirm",
    purpose="Confirming mined bugs",
    prompt="""
You are preparing a test for code reviewers. A reviewer will be shown `change_message` and `change_diff`, and
may read the repository as it stood then. A later commit, `fix_message` and `fix_diff`, altered the lines of
that change that `places` lists.

Set `visible` to true only if all of this holds: the fix mended a real defect, and was not a new feature, a
matter of taste or an adaptation to something that came later; the defect is in the change, at those lines;
and a careful reviewer could have noticed it without knowing of the fix. Give your `reason` first.

If it is visible, word the defect as that reviewer would have: a `title` of one line, and a `body` that says
what goes wrong, when, and in which function or variable. Do not mention the fix or any later event. Give a
`severity` too.
""",
    answer=Confirmation,
    expected_tokens=250,
    check=_check,
)


def confirmed(history: History, cases: list[NewCase], judge: str, options: Options) -> list[NewCase]:
    """The cases with the judge's wording, less the gold that it could not see. That may leave a case none.

    A case stays as it was mined until the judge has answered for all its gold.
    """
    inputs = {
        (case.case_id, index): _input(history, case, gold)
        for case in cases
        for index, gold in enumerate(case.gold)
    }
    answers = ask_judge(_QUESTION, inputs, judge, options)
    judged = []
    for case in cases:
        said = [answers.values.get((case.case_id, index)) for index in range(len(case.gold))]
        if None in said:
            judged.append(case)
            continue
        gold = []
        for entry, answer in zip(case.gold, filter(None, said), strict=True):
            if answer.visible:
                words = {"title": answer.title, "body": answer.body, "severity": answer.severity}
                gold.append(entry.model_copy(update=words))
        judged.append(replace(case, gold=gold, confirmed_by=answers.judge))
    answered = [case for case in judged if case.confirmed_by]
    if answered:
        seen = sum(bool(case.gold) for case in answered)
        notice(f"{answers.judge} saw the bug in {seen} of {counted(len(answered), 'case')}.")
    if waiting := len(cases) - len(answered):
        warn(f"The judge has not answered for {counted(waiting, 'case')}, whose gold stays as it was mined.")
    return judged


def _input(history: History, case: NewCase, gold: Gold) -> dict[str, Any]:
    fix, paths = history.commits[gold.fix_commit or ""], {place.path for place in gold.places}
    return {
        "change_message": f"{case.title}\n\n{case.body}",
        "change_diff": _patch(history, case.base, case.head, paths),
        "places": line_spans.as_text(place.span() for place in gold.places),
        "fix_message": fix.message,
        "fix_diff": _patch(history, fix.parent, fix.sha, paths),
    }


def _patch(history: History, old: str, new: str, first: set[str]) -> str:
    """The files that matter come first, since a long patch is cut."""
    patch = git.output(history.folder, "diff", *git.DIFF_OPTIONS, "--unified=10", old, new)
    files = sorted(parse_diff(patch.decode(errors="replace")), key=lambda file: file.path not in first)
    return "".join(file.text for file in files)
