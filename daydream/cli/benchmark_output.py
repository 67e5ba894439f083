"""What the benchmark's commands all say and ask."""

import shlex
import sys
from argparse import Namespace
from textwrap import shorten

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.gold.validation import Health, examine, next_step
from daydream.support.terminal import printable
from daydream.support.wording import counted


def confirm(question: str, arguments: Namespace) -> None:
    if arguments.yes:
        return
    if not sys.stdin.isatty():
        raise DaydreamError("There is no terminal to confirm on; add --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise DaydreamError("Not confirmed, so nothing was done.")


def say_next(arguments: Namespace, health: Health | None = None) -> None:
    health = health or examine(Workspace.open(arguments.workspace))
    print(f"Next: {next_step(health, shlex.quote(arguments.workspace))}")


def described(case: Case) -> str:
    gold = case.curation
    held = (
        "clean"
        if gold.clean_attested
        else counted(sum(not each.noise for each in gold.findings), "gold finding")
    )
    reason = f" ({case.snapshot.error.get('reason')})" if case.snapshot.error else ""
    if case.origin:
        return f"{case.case_id}  {gold.state:<8} {held}: {printable(shorten(case.pull_request.title, 70))}"
    comments = counted(len(case.candidates), "comment")
    return f"{case.case_id}  {gold.state:<12} snapshot {case.snapshot.status}{reason}, {comments}, {held}"
