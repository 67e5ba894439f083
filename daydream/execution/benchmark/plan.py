"""What a run would do, and whether it may."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import shorten

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.results import Attempt
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark import harbor_dataset
from daydream.execution.benchmark.profile import BenchmarkProfile
from daydream.support.wording import counted

Record = Callable[[list[Attempt]], None]
"""Told of all the attempts that have ended, each time that there are more."""


@dataclass(frozen=True)
class BenchmarkPlan:
    workspace: Workspace
    profile: BenchmarkProfile
    cases: list[Case]
    oracle: bool
    local: bool
    attempts: int
    concurrency: int
    label: str | None

    def receipt(self, *, local: bool) -> str:
        """Where the proof lies that this judge recognises this gold. Reviewers have no part in it."""
        judge = self.profile.judge_identity() | {"url": self.profile.judge and self.profile.judge.base_url}
        return (
            f"runtime/receipts/{defects.digest([harbor_dataset.gold_digest(self.cases), judge, local])}.json"
        )

    def has_receipt(self) -> bool:
        names = {self.receipt(local=False), self.receipt(local=self.local)}
        return any(self.workspace.path(name).is_file() for name in names)

    def describe(self) -> str:
        backend, judge, prompts = self.profile.backend, self.profile.judge, self.profile.prompts
        reviewer = (
            f"`{shorten(backend.command or '', 200)}`"
            if backend.name == "command"
            else f"Pi with {backend.model}"
        )
        reviewer += f", prompts {prompts.name} ({prompts.digest[:12]})" if prompts else ""
        sizes = [len(case.gold()) for case in self.cases]
        calls = self.attempts * sum(size * (size if self.oracle else 5) for size in sizes)
        estimate = f"{calls:,} calls" if self.oracle else f"about {calls:,} calls if a review has 5 findings"
        where = "on this machine, not isolated" if self.local else "in containers"
        return (
            f"{counted(len(sizes), 'case')} with {counted(sum(sizes), 'gold finding')}, "
            f"{counted(self.attempts, 'attempt')} each, {where}.\n"
            f"  Reviewer: {'none; the Oracle submits the gold' if self.oracle else reviewer}\n"
            f"  Judge:    {f'{judge.model} at {judge.host}, {estimate}' if judge else 'offline, at no cost'}"
        )


def preflight(plan: BenchmarkPlan) -> None:
    """Refuse, before anything is built or spent, what could not run or could not be trusted."""
    profile = plan.profile
    if profile.judge or not plan.local:
        profile.require_judge()
    if plan.oracle:
        return
    profile.reviewer_edge()
    profile.backend.check(programs=plan.local)
    if not plan.local and not plan.has_receipt():
        raise DaydreamError(
            "The Oracle has not passed for this dataset and judge, so scores could not be trusted; run "
            "`daydream benchmark run --oracle` on the workspace first."
        )
