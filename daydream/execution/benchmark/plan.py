"""What a run would do, and whether it may."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any
from urllib.parse import urlsplit

from daydream.analysis.advice.rules import Rule
from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace.results import Attempt
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark import estimates, harbor_dataset
from daydream.execution.benchmark.profile import BenchmarkProfile
from daydream.support.digests import ascii_digest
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
    rule: Rule | None = None
    side_sha256: str | None = None
    """Given by ``replay``, as is ``input_files``; see ``Run``."""
    input_files: Mapping[str, str] = field(default_factory=dict)

    def receipt(self, *, local: bool) -> str:
        """Where the proof lies that this judge recognises this gold. Reviewers have no part in it."""
        judge = self.profile.judge_identity() | {"url": self.profile.judge and self.profile.judge.base_url}
        return f"runtime/receipts/{ascii_digest([harbor_dataset.gold_digest(self.cases), judge, local])}.json"

    def has_receipt(self) -> bool:
        names = {self.receipt(local=False), self.receipt(local=self.local)}
        return any(self.workspace.path(name).is_file() for name in names)

    def reviewer(self) -> str:
        """Who reviews, and for a model where it is."""
        backend, prompts, url = self.profile.backend, self.profile.prompts, self.profile.reviewer_url
        reviewer = f"Pi with {backend.model}"
        if backend.name == "command":
            reviewer = f"`{shorten(backend.command or '', 200)}`"
        reviewer += f" at {urlsplit(url).hostname}" if url else ""
        reviewer += f", prompts {prompts.name} ({prompts.digest[:12]})" if prompts else ""
        reviewer += ", on changed lines only" if self.profile.diff_only else ""
        return reviewer + (f", with {self.rule.label}" if self.rule else "")

    def reviewer_identity(self) -> dict[str, Any]:
        """A reviewer whose findings are filtered is another reviewer."""
        identity = self.profile.reviewer_identity()
        if self.rule:
            identity["profile_digest"] = ascii_digest([identity["profile_digest"], self.rule.label])
        return identity

    def describe(self) -> str:
        sizes = [len(case.gold()) for case in self.cases]
        where = "on this machine, not isolated" if self.local else "in containers"
        reviewer = "none; the Oracle submits the gold"
        if not self.oracle:
            cost = estimates.of_reviews(self.workspace, self.profile, self.cases * self.attempts)
            reviewer = f"{self.reviewer()}; {cost}"
        judge = "offline, at no cost"
        if (endpoint := self.profile.judge) and self.oracle:
            calls = self.attempts * sum(size * size for size in sizes)
            judge = (
                f"{endpoint.model} at {endpoint.host}, {calls:,} calls; {estimates.of_pairs(endpoint, calls)}"
            )
        elif endpoint:
            judge = estimates.of_matching(endpoint, self.attempts * sum(sizes))
        return (
            f"{counted(len(sizes), 'case')} with {counted(sum(sizes), 'gold finding')}, "
            f"{counted(self.attempts, 'attempt')} each, {where}.\n  Reviewer: {reviewer}\n  Judge:    {judge}"
        )


def preflight(plan: BenchmarkPlan) -> None:
    """Refuse, before anything is built or spent, what could not run or could not be trusted."""
    profile = plan.profile
    if profile.judge or not (plan.local or plan.side_sha256):  # a replay is scored offline, on the host
        profile.require_judge(local=plan.local)
    if plan.oracle:
        return
    if not plan.local or profile.privacy.reviewer_allowed_hosts:
        profile.reviewer_edge()
    profile.passed()
    profile.backend.check(programs=plan.local)
    if profile.judge and not plan.local and not plan.has_receipt():
        raise DaydreamError(
            "The Oracle has not passed for this dataset and judge, so scores could not be trusted; run "
            "`daydream benchmark run --oracle` on the workspace first."
        )
