"""From a report's settings to the evidence that it is about."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from daydream.analysis.gold.counting import GoldBasis, choose_gold_basis
from daydream.analysis.gold.leaderboard import standings
from daydream.analysis.history.change_verdicts import Change, baseline_runs, judged_changes
from daydream.analysis.history.shifts import lead_in
from daydream.analysis.judges import choice
from daydream.analysis.metric_values import per_run
from daydream.analysis.metrics import describe
from daydream.errors import DaydreamError
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.assess_and_match import judged
from daydream.judging.assessing import assess
from daydream.judging.classifying import classify
from daydream.judging.matching import match
from daydream.judging.names import split
from daydream.judging.rubrics_used import dimensions_of
from daydream.report import markers
from daydream.report.document import Lane
from daydream.report.parameters import ReportSettings
from daydream.report.sharing import NOT_ASKED_FOR, Aliases, shareable
from daydream.sources import load
from daydream.support.wording import UNIT_FORMATS, days, sentence_case

QUESTIONS = {
    "noob_friendliness": "Can a newcomer understand it?",
    "unjargonity": "Are the words precise and simple?",
    "readability": "Is it easy to scan?",
    "importance": "Do the findings have material engineering value?",
    "targeting": "Are anchors and suggestions well chosen?",
    "assessment_scope": "Does the overview cover the whole change?",
    "groundedness": "Does the run's recorded evidence support its claims?",
}


@dataclass(eq=False)
class Study:
    """The selected runs, and what several sections need to know about them."""

    evidence: Evidence
    history: Evidence
    """The selected runs, and the earlier ones that serve as a baseline for the first changes."""
    judge: str | None
    """The judge that the user asked for."""
    counting: str

    @property
    def since(self) -> datetime | None:
        return model.period_of(self.evidence).since

    @cached_property
    def assessor(self) -> str | None:
        """The judge of the seven dimensions."""
        asked = self.judge and choice.choose_judge(self.evidence, "assess", self.judge)
        return asked or choice.choose_judge(self.evidence, "assess")

    @cached_property
    def ground(self) -> GoldBasis | None:
        """What accuracy is counted on, when any run has gold."""
        evidence = self.evidence
        if not evidence.cases.height and not evidence.judgments["tp"].count():
            return None
        asked = self.judge and choice.choose_judge(evidence, "match", self.judge)
        chosen = choose_gold_basis(evidence, asked or None)
        return chosen if chosen.runs.height else None

    @cached_property
    def board(self) -> pl.DataFrame | None:
        return standings(self.ground, self.counting) if self.ground else None

    @cached_property
    def lanes(self) -> list[Lane]:
        """A lane for each dimension in which some run has a score."""
        dimensions = dimensions_of(self.evidence)
        return (
            lanes_of(per_run(self.evidence, dimensions, self.assessor), dimensions) if self.assessor else []
        )

    @cached_property
    def changes(self) -> list[Change]:
        """The verdict on each change of prompt, model or release in the period, newest first."""
        return judged_changes(self.history, self.since, self.judge, self.counting)

    @cached_property
    def strips(self) -> list[dict[str, Any]]:
        return markers.strips(self.evidence.runs, self.history)

    def showing(
        self,
        *,
        board: pl.DataFrame | None = None,
        scores: pl.DataFrame | None = None,
        changes: pl.DataFrame | None = None,
    ) -> "Study":
        """A copy that shows a notebook's own frames in place of those that it would compute."""
        study = copy(self)
        if changes is not None:
            known = {(each.label, each.value, each.reviewer, each.at): each for each in self.changes}
            wanted = changes.select("by", "candidate", "reviewer", "at").rows()
            study.changes = [known[key] for key in wanted if key in known]
        if board is not None:
            study.board = board if board.height else None
        if scores is not None:
            study.lanes = lanes_of(scores, dimensions_of(self.evidence))
        return study

    @property
    def has_markers(self) -> bool:
        return any(marker["change"] for strip in self.strips for marker in strip["markers"])


def lanes_of(values: pl.DataFrame, dimensions: Sequence[str] = ()) -> list[Lane]:
    """A lane for each ``metric`` of a frame that also has ``run_id`` and ``value``."""
    lanes = []
    for (name,), rows in values.select("run_id", "metric", "value").group_by("metric", maintain_order=True):
        metric = describe(name, dimensions=dimensions)
        lanes.append(
            Lane(
                sentence_case(metric.label.removeprefix("the ")),
                rows,
                UNIT_FORMATS[metric.unit],
                QUESTIONS.get(name),
            )
        )
    return lanes


def read(settings: ReportSettings, folder: Path, default: Path | None) -> Evidence:
    return load(
        settings.sources or ([default] if default else []),
        logs=settings.logs,
        columns=settings.columns,
        changes=settings.changes,
        output_dir=folder,
        scheduler=settings.scheduler,
    )


def selected(loaded: Evidence, settings: ReportSettings) -> Evidence:
    evidence = loaded.select(settings.since, settings.until, settings.modes)
    if evidence.runs.height:
        return evidence
    if not loaded.runs.height:
        why = f" ({loaded.problems['message'][0].rstrip('.')})" if loaded.problems.height else ""
        names = ", ".join(str(source) for source in settings.sources if not isinstance(source, pl.DataFrame))
        raise DaydreamError(
            f"{names or 'The source'} holds no runs yet{why}; record some, or name another source."
        )
    tally = evidence.excluded["reason"].value_counts().sort("count", "reason", descending=[True, False])
    reasons = "; ".join(f"{count:,}: {reason}" for reason, count in tally.head(4).rows())
    times = loaded.runs["started_at"].drop_nulls().sort()
    advice = "check the source"
    if settings.modes:
        modes = loaded.runs["mode"].drop_nulls().unique().sort().head(10)
        advice = f"choose --modes from {', '.join(modes)}" if len(modes) else "leave out --modes"
    elif settings.since or settings.until:
        advice = "leave out --from and --to"
    if (settings.since or settings.until) and len(times):
        advice = f"the runs date from {days(times[0], times[-1])}, so widen --from and --to"
    raise DaydreamError(f"No run is selected, of {loaded.runs.height:,} read ({reasons}); {advice}.")


def narrowed(evidence: Evidence, part: Evidence) -> Evidence:
    """The part, with every other run counted as left out."""
    others = evidence.runs.join(part.runs, on="run_id", how="anti").select(
        "run_id", reason=pl.lit(NOT_ASKED_FOR)
    )
    return replace(
        part, excluded=pl.concat([part.excluded, others]).unique("run_id", keep="first", maintain_order=True)
    )


def judge_study(evidence: Evidence, loaded: Evidence | None, settings: ReportSettings, folder: Path) -> Study:
    """Judge the selected runs. Given ``loaded``, add the era before them, for which no judge is paid."""
    evidence = judged(
        evidence,
        settings.judge,
        output_dir=folder,
        force=settings.force,
        max_cost=settings.max_cost,
        scheduler=settings.scheduler,
    )
    study = Study(evidence, evidence, settings.judge, settings.counting)
    if loaded is None or study.since is None:
        return study
    history = loaded.select(until=settings.until, modes=settings.modes)
    needed = pl.concat([baseline_runs(history.runs, study.since), lead_in(history.runs, study.since)])
    earlier = model.only_runs(history, needed.unique())
    if not earlier.runs.height:
        return study
    both = model.only_runs(history, pl.concat([earlier.runs["run_id"], evidence.runs["run_id"]]))
    # A recorded judge may have seen only the selected runs, so it is not asked about the earlier ones.
    if study.assessor and split(study.assessor)[0]:
        earlier = assess(
            earlier, study.assessor, output_dir=folder, cached_only=True, scheduler=settings.scheduler
        )
    return _with_history(study, both, earlier)


def _with_history(study: Study, both: Evidence, others: Evidence) -> Study:
    """``both`` holds the study's runs and the ``others``. Each keeps the results that it has."""
    evidence = study.evidence
    results = {
        name: pl.concat([model.table(others, name), model.table(evidence, name)], how="diagonal_relaxed")
        for name in ("scores", "judgments", "matches")
    }
    return replace(study, history=replace(model.with_tables(both, **results), excluded=evidence.excluded))


def with_other_eras(study: Study, selection: Evidence) -> Study:
    """Add the same reviewers' other reviews to the history, unjudged. They show how much a metric moves."""
    own = study.evidence.runs
    reviews = pl.col("started_at").is_not_null() & (pl.col("run_kind") == "review")
    others = (
        selection.runs.filter(reviews)
        .join(own.filter(reviews), on="reviewer", how="semi", nulls_equal=True)
        .join(own, on="run_id", how="anti")["run_id"]
    )
    if others.is_empty():
        return study
    both = model.only_runs(selection, pl.concat([others, own["run_id"]]))
    return _with_history(study, both, model.only_runs(selection, others))


def shared(study: Study, keep: Iterable[str], named: Iterable[str], folder: Path) -> tuple[Study, Aliases]:
    """The study in opaque labels. Matching and classifying need the texts, so they are done first."""
    history = study.history
    if history.cases.height:
        chosen = replace(study, evidence=history).ground
        if chosen and (chosen.judge == OFFLINE or chosen.runs["state"].is_in(["stale", "unjudged"]).any()):
            history = match(history, OFFLINE, output_dir=folder)
    if not history.findings["kind_probability"].count():
        history = classify(history)
    history, aliases = shareable(history, keep, set(named))
    evidence = history
    if study.history is not study.evidence:
        ids = study.evidence.runs["run_id"].replace_strict(aliases.values["run"])
        evidence = replace(model.only_runs(history, ids), _period=model.period_of(study.evidence))
    asked = [
        study.judge and choice.choose_judge(study.evidence, job, study.judge) for job in ("match", "assess")
    ]
    judge = aliases.value("judge", next(filter(None, asked), None))
    return Study(evidence, history, judge, study.counting), aliases
