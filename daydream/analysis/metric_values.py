"""Every metric's value in each run, as a numerator and a denominator."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from daydream.analysis.gold.chance import NET_RECALL_PARTS, with_chance
from daydream.analysis.gold.counting import (
    ONE_TO_ONE,
    GoldBasis,
    check_counting,
    choose_gold_basis,
    ratio_parts,
    run_counts,
)
from daydream.analysis.judges import choice
from daydream.analysis.metrics import (
    ACCURACY,
    ACTED_ON_PER_CASE,
    CODE_HEALTH,
    METRICS,
    NET_RECALL,
    ON_REQUEST,
    OUTCOME_RATES,
    Basis,
    Metric,
    describe,
)
from daydream.analysis.stats.intervals import Flags, Floats
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, findings_for, scan
from daydream.evidence.schema import NUMBER, SCHEMAS, TEXT
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE, OUTCOMES, RECORDED
from daydream.judging.names import resolve
from daydream.judging.rubrics_used import FUNCTION, dimensions_of

_PEOPLE = ("table", "person", "human")
"""Judges that stand for a user's own scores. Any other but the offline judge is taken to be a model."""


@dataclass(frozen=True)
class Measure:
    """One metric over the rows of ``runs``. A run that has no value has a NaN numerator."""

    metric: Metric
    numerator: Floats
    denominator: Floats
    unscored: Flags
    """Runs that should have had a value, but whose judge or environment failed."""
    unjudged: Flags
    """Runs that this judge never saw, or saw with other gold."""
    judge: str | None = None
    stale: Flags | None = None
    """Those of the unjudged that it saw with other gold."""
    unsettled: Floats | None = None
    """For a measure of outcomes, the share of a run's findings that have none yet. NaN for a clean review."""


# A report measures the same evidence for its verdicts, its lanes and its list of runs.
@lru_cache(maxsize=1)
def _scores_by_metric(evidence: Evidence, assessor: str | None) -> dict[tuple[str, ...], pl.DataFrame]:
    """For each metric, this judge's scores and the recorded facts, with their run's ``row``."""
    judge = pl.col("judge").fill_null(RECORDED)
    scores = (
        scan(evidence, "scores")
        .filter(judge.is_in([RECORDED, assessor]))
        .join(evidence.runs.lazy().select("run_id").with_row_index("row"), on="run_id")
        .select("row", "metric", "value", judged=judge != RECORDED)
    )
    return scores.collect().partition_by("metric", as_dict=True)


class Measurer:
    """Finds metrics in evidence, wherever they are kept, under one judge for each job."""

    def __init__(
        self,
        evidence: Evidence,
        judge: str | None = None,
        counting: str = ONE_TO_ONE,
        sides: Sequence[pl.Series] = (),
        assessor: str | None = None,
    ) -> None:
        """``assessor`` is the judge of the dimensions, where the caller has already applied the rule."""
        check_counting(counting)
        self.evidence, self._judge, self._counting, self._sides = evidence, judge, counting, sides
        self._ids = evidence.runs.select("run_id")
        self._counts: tuple[GoldBasis, pl.DataFrame] | None = None
        self._dimensions = dimensions_of(evidence)
        self.notes: list[str] = []
        present = choice.judges_of(evidence, "assess")
        self.assessor = resolve(judge, present) if judge else min(present, default=None)
        if judge is None and len(present) > 1:
            self.assessor = assessor or choice.best_judge(
                choice.judged_runs(evidence, "assess"), present, sides
            )
            self.notes.append(f"Scores are by the judge {self.assessor}. {choice.RULE}")
        self._matches = judge in (None, OFFLINE) or choice.choose_judge(evidence, "match", judge) is not None
        if judge and not self._matches and self.assessor is None:
            raise choice.unknown_judge(evidence, judge)

    @cached_property
    def _scores(self) -> dict[tuple[str, ...], pl.DataFrame]:
        return _scores_by_metric(self.evidence, self.assessor)

    @cached_property
    def _assessed(self) -> tuple[Flags, Flags]:
        """The runs that the chosen judge failed on, and those that it never saw."""
        judgments = self.evidence.judgments.select("run_id", "job", "judge", "state")
        failed = self._among(judgments.filter(job="assess", judge=self.assessor, state="failed")["run_id"])
        seen = failed.copy()
        for rows in self._scores.values():
            seen[rows["row"].filter(rows["judged"]).to_numpy()] = True
        return failed, ~seen

    @cached_property
    def _settled(self) -> pl.DataFrame | None:
        """For each run, its findings, how many of them are settled, and how many had each outcome."""
        outcome = pl.col("outcome")
        if not self.evidence.findings["outcome"].is_in(OUTCOMES).any():
            return None
        findings = findings_for(self.evidence, None).select("run_id", "outcome")
        tallies = {name: (outcome == wanted).sum() for name, wanted in OUTCOME_RATES.items()}
        counts = findings.group_by("run_id").agg(
            findings=pl.len(), settled=outcome.is_in(OUTCOMES).sum(), **tallies
        )
        return self._aligned(counts).fill_null(0)

    def names(self) -> list[str]:
        """The metrics that can be asked for."""
        numeric = [name for name, dtype in self.evidence.runs.schema.items() if _is_number(dtype)]
        scored = self.evidence.scores["metric"].drop_nulls().unique().sort()
        return list(dict.fromkeys([*METRICS, *scored, *numeric]))

    def usual(self, own: bool = True) -> list[str]:
        """The metrics that are compared when none is named. ``own`` adds the user's numeric columns."""
        runs = self.evidence.runs
        left_out = ON_REQUEST if self._code_was_edited() else (*ON_REQUEST, *CODE_HEALTH)
        names = [name for name in dict.fromkeys([*METRICS, *self._dimensions]) if name not in left_out]
        if own:
            plain = runs["format"].fill_null("tables") == "tables"
            further = [name for name in runs.columns if name not in SCHEMAS["runs"] and name not in METRICS]
            names += [n for n in further if _is_number(runs.schema[n]) and runs[n].filter(plain).count()]
        return names

    def _code_was_edited(self) -> bool:
        runs = self.evidence.runs
        if not any((name,) in self._scores or name in runs.columns for name in CODE_HEALTH):
            return False
        fixes = scan(self.evidence, "steps").filter(phase="fix").head(1).collect()
        return bool(
            fixes.height or runs["mode"].eq("review-and-fix").any() or runs["run_kind"].eq("task").any()
        )

    def measure(self, names: Sequence[str], lower_is_better: Collection[str] = ()) -> list[Measure]:
        """The named metrics, leaving out those that no run has or should have had."""
        for name in [*names, *lower_is_better]:
            if name not in METRICS and name not in (known := self.names()):
                if name in self.evidence.runs.columns:
                    raise DaydreamError(f"The column {name!r} does not hold numbers, so it is not a metric.")
                raise unknown_name("metric", name, known)
        found = (
            self._measure(describe(name, lower_is_better, self._dimensions)) for name in dict.fromkeys(names)
        )
        return [measure for measure in found if measure is not None]

    def _measure(self, metric: Metric) -> Measure | None:
        runs, name = self.evidence.runs, metric.name
        if (name,) in self._scores:
            return self._from_scores(metric)
        if name in runs.columns and _is_number(runs.schema[name]):
            if name in SCHEMAS["runs"]:
                metric = replace(metric, basis="recorded")
            return self._of_runs(metric, runs[name].cast(NUMBER))
        if name in ACCURACY:
            return self._from_counts(metric)
        if name in OUTCOME_RATES or name == ACTED_ON_PER_CASE:
            return self._from_outcomes(metric)
        if name == "acceptance_rate":
            verdicts = {"accepted": 1.0, "contested": 0.0, "rejected": 0.0}
            return self._of_runs(
                metric, runs["outcome"].replace_strict(verdicts, default=None, return_dtype=NUMBER)
            )
        if name in self._dimensions and self.assessor:
            return self._from_scores(metric)
        if name == "reward" and runs.filter(status="unscored", run_kind="task").height:
            return self._of_runs(metric, pl.repeat(None, runs.height, dtype=NUMBER, eager=True))
        return None

    def _aligned(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self._ids.join(frame, on="run_id", how="left", maintain_order="left")

    def _among(self, run_ids: pl.Series) -> Flags:
        return self._ids["run_id"].is_in(run_ids.implode()).to_numpy()

    def _of_runs(self, metric: Metric, column: pl.Series, judge: str | None = None) -> Measure | None:
        runs = self.evidence.runs
        values = column.to_numpy().astype(float)
        values[~np.isfinite(values)] = np.nan
        missing = np.isnan(values)
        unscored = unjudged = np.zeros(len(values), bool)
        if judge:
            failed, unjudged = self._assessed
            unscored = missing & failed
        elif metric.family == "quality" and (metric.name == "reward" or not missing.all()):
            unscored = missing & (runs["status"] == "unscored").to_numpy()
            if metric.name in ("reward", "success"):
                lost = (runs["status"] == "failed") & (runs["run_kind"] == "task")
                values[missing & lost.to_numpy()] = 0.0
        if missing.all() and not unscored.any():
            return None
        return Measure(metric, values, np.ones(len(values)), unscored, unjudged, judge)

    def _from_scores(self, metric: Metric) -> Measure | None:
        values, judge = np.full(self._ids.height, np.nan), self.assessor
        if (rows := self._scores.get((metric.name,))) is not None:
            rows, judge = (rows.filter("judged"), judge) if rows["judged"].any() else (rows, None)
            values[rows["row"].to_numpy()] = rows["value"].to_numpy()
        if metric.name in DIMENSIONS or metric.name not in METRICS:
            is_function = judge and self.evidence.judgments.filter(judge=judge, rubric=FUNCTION).height
            metric = replace(metric, basis="person" if is_function else _basis_of_scores(judge))
        return self._of_runs(metric, pl.Series(values), judge)

    def _from_counts(self, metric: Metric) -> Measure | None:
        evidence = self.evidence
        if not self._matches or not (evidence.cases.height or evidence.judgments["tp"].is_not_null().any()):
            return None
        if self._counts is None:
            chosen = choose_gold_basis(evidence, self._judge, self._sides)
            self._counts = chosen, self._aligned(with_chance(chosen, run_counts(chosen, self._counting)))
            self.notes += chosen.notes
        chosen, counts = self._counts
        applies = pl.col("state").is_not_null()
        if metric.name == "recall":
            if counts.filter(~pl.col("complete"), pl.col("tp") + pl.col("fn") > 0).height:
                # Nothing there holds volume in check: a comment on every line would have full recall.
                metric = replace(metric, basis="recorded")
        else:
            applies &= pl.col("complete") != (metric.name == NET_RECALL)
        nothing_known = ~pl.col("complete") & (pl.col("tp") + pl.col("fn") == 0).fill_null(False)
        if counts.filter(applies, ~nothing_known).is_empty():
            return None
        top, bottom = NET_RECALL_PARTS if metric.name == NET_RECALL else ratio_parts(metric.name)
        state = pl.when(applies).then("state").otherwise(pl.lit(""))
        parts = counts.select(
            top=top.cast(NUMBER),
            bottom=bottom.cast(NUMBER),
            unscored=state == "unscored",
            unjudged=state.is_in(["stale", "unjudged"]),
            stale=state == "stale",
        )
        numerator, denominator, unscored, unjudged, stale = (column.to_numpy() for column in parts)
        return Measure(metric, numerator, denominator, unscored, unjudged, chosen.judge, stale)

    def _from_outcomes(self, metric: Metric) -> Measure | None:
        """Only settled findings count, so that a recent era is not marked down for its open ones."""
        if self._settled is None:
            return None
        counts, settled = self._settled, pl.col("settled")
        unsettled = counts.select(1 - settled / pl.col("findings")).to_series().to_numpy()
        if metric.name in OUTCOME_RATES:
            parts = counts.select(metric.name, settled)
        else:
            # A clean review got nothing fixed, which is a value. A review that nobody answered yet has none.
            runs = self.evidence.runs.select("run_kind", "finding_count", "case_id", "reviewer")
            clean = (pl.col("finding_count") == 0) & (pl.col("run_kind") == "review")
            known = (settled > 0) | clean.fill_null(False)
            reviews = pl.when(pl.col("case_id").is_null()).then(1)
            parts = counts.hstack(runs).select(
                pl.when(known).then("acted_on_rate"),
                share=1 / reviews.otherwise(known.sum().over("case_id", "reviewer").clip(1)),
            )
        top, bottom = (column.cast(NUMBER).to_numpy() for column in parts)
        nothing = np.zeros(len(top), bool)
        return Measure(metric, top, bottom, nothing, nothing, unsettled=unsettled)


def _basis_of_scores(judge: str | None) -> Basis:
    if judge == OFFLINE:
        return "rules"
    return "person" if judge is None or judge.partition(":")[0].lower() in _PEOPLE else "model"


def _is_number(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def per_run(evidence: Evidence, metrics: Sequence[str], judge: str | None = None) -> pl.DataFrame:
    """A row for each run and metric that has a value: ``numerator``, ``denominator`` and their ratio."""
    schema = {"run_id": TEXT, "metric": TEXT, "numerator": NUMBER, "denominator": NUMBER}
    frames = [
        evidence.runs.select(
            "run_id",
            metric=pl.lit(measure.metric.name),
            numerator=pl.Series(measure.numerator),
            denominator=pl.Series(measure.denominator),
        ).filter(pl.col("numerator").is_not_nan())
        for measure in Measurer(evidence, judge).measure(metrics)
    ]
    value = pl.when(pl.col("denominator") > 0).then(pl.col("numerator") / pl.col("denominator"))
    return pl.concat([pl.DataFrame(schema=schema), *frames]).with_columns(value=value)
