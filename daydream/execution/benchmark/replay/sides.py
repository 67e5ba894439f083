"""The two sides of a replay: who each is, which of its reviews the workspace has, and which it lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from daydream import __version__
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.workspace import candidates, results, rows
from daydream.evidence.readers.workspace.results import Attempt, Run
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark import commands
from daydream.execution.benchmark.plan import BenchmarkPlan
from daydream.support.digests import ascii_digest

_LABEL_LENGTH = 60


@dataclass
class Side:
    """A reviewer that is run. ``plan`` is for all the cases and attempts, whatever has been run before."""

    name: str
    plan: BenchmarkPlan
    reviews: dict[str, list[tuple[Run, Attempt]]] = field(default_factory=dict)
    """By case: the trials that count."""

    @classmethod
    def of(cls, name: str, plan: BenchmarkPlan, unlike: "Side | None" = None) -> "Side":
        """``unlike`` is the other side. The same reviewer on both is run twice, which shows its own noise."""
        backend = plan.profile.backend
        command = commands.anchored(backend.command or "") if backend.name == "command" else ""
        identity = {
            **plan.reviewer_identity(),
            "command": command,
            "release": None if command else __version__,
            "image": None if plan.local else [plan.profile.base_image],
            "timeout": backend.timeout,
            "variables": plan.profile.passed(),
        }
        key = ascii_digest(identity)
        if unlike and unlike.plan.side_sha256 == key:
            key, plan = ascii_digest([key, "again"]), replace(plan, label=f"{_label(plan)}, again")
        files = (
            {name: commands.file_digest(name) for name in commands.named_files(command)} if plan.local else {}
        )
        inputs = {name: digest for name, digest in files.items() if digest}
        return cls(
            name,
            replace(
                plan,
                label=(plan.label or _label(plan)) + (f"+{plan.rule.label}" if plan.rule else ""),
                side_sha256=key,
                input_files=inputs,
            ),
        )

    def runs(self) -> list[Run]:
        """The workspace's runs of this very reviewer: the same settings, and the same files."""
        return [
            run
            for run in results.ledger(self.plan.workspace).runs
            if run.side_sha256 == self.plan.side_sha256 and self._has_same_files(run)
        ]

    def _has_same_files(self, run: Run) -> bool:
        return all(self.plan.input_files.get(name) == digest for name, digest in run.input_files.items())

    def collect(self, *, afresh: bool = False) -> None:
        """Find the trials that have been made, or with ``afresh`` count none."""
        self.reviews = {case.case_id: [] for case in self.plan.cases}
        for run in () if afresh else self.runs():
            for attempt in results.load_results(self.plan.workspace, run).attempts:
                held = self.reviews.get(attempt.case_id)
                if held is not None and attempt.reward and len(held) < self.plan.attempts:
                    held.append((run, attempt))

    def forget(self) -> None:
        """Have every trial made again. The earlier runs stay in the workspace as plain ones."""
        for run in self.runs():
            run.side_sha256 = None
            results.save_run(self.plan.workspace, run)

    def attempts(self) -> list[Attempt]:
        return [attempt for held in self.reviews.values() for _, attempt in held]

    def lacking(self) -> list[Case]:
        """A case for each trial that is still to be made."""
        return [case for case in self.plan.cases for _ in range(self._shortfall(case))]

    def plans(self) -> list[BenchmarkPlan]:
        """What is still to be run. Cases that lack equally many attempts go together."""
        by_shortfall: dict[int, list[Case]] = {}
        for case in self.plan.cases:
            by_shortfall.setdefault(self._shortfall(case), []).append(case)
        return [
            replace(self.plan, cases=cases, attempts=count) for count, cases in by_shortfall.items() if count
        ]

    def _shortfall(self, case: Case) -> int:
        return self.plan.attempts - len(self.reviews[case.case_id])

    def record(self) -> results.ReplaySide:
        ids = [rows.trial_id(run, attempt) for held in self.reviews.values() for run, attempt in held]
        return results.ReplaySide(description=self.plan.reviewer(), run_ids=ids)


def _label(plan: BenchmarkPlan) -> str:
    backend, prompts = plan.profile.backend, plan.profile.prompts
    if backend.name != "command":
        return f"{prompts.name if prompts else 'bundled prompts'}, {backend.model}"
    words = " ".join(
        Path(word).name if word.startswith("/") else word for word in str(backend.command).split()
    )
    words += f", {prompts.name}" if prompts else ""
    half = _LABEL_LENGTH // 2
    return words if len(words) <= _LABEL_LENGTH else f"{words[:half]}…{words[-half:]}"


def recorded_reviews(workspace: Workspace, cases: Sequence[Case]) -> dict[str, list[Case]]:
    """For each bot whose reviews came with the cases, the cases that it reviewed."""
    by_bot: dict[str, list[Case]] = {}
    for case in cases:
        bots = [review.reviewer for review in case.recorded_reviews]
        if case.number:
            bots += candidates.bot_reviews(workspace.imported(case.number), case.snapshot.original_head_sha)
        for bot in bots if case.curation.state == "ready" else ():
            by_bot.setdefault(bot, []).append(case)
    return by_bot


def choose_bot(bots: Mapping[str, object] | Sequence[str], wanted: str) -> str:
    """The bot that ``--baseline recorded:NAME`` means. Without a name there must be only one."""
    if not bots:
        raise DaydreamError("These cases have no recorded reviews to be the baseline; give --baseline CMD.")
    found = [
        bot
        for bot in bots
        if not wanted or wanted.lower() in (bot.lower(), bot.lower().removesuffix("[bot]"))
    ]
    if not found:
        raise unknown_name("recorded reviewer", wanted, bots)
    if len(found) > 1:
        raise DaydreamError(f"Several bots are recorded ({', '.join(found)}); give --baseline recorded:NAME.")
    return found[0]


def recorded_side(workspace: Workspace, bot: str, cases: Sequence[Case]) -> results.ReplaySide:
    manifest = workspace.manifest()
    ids = [rows.recorded_id(manifest, case, bot) for case in cases]
    return results.ReplaySide(description=f"the recorded reviews of {bot}", run_ids=ids)
