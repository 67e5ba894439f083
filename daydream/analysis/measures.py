"""Every metric's value in each run, as a numerator and a denominator."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from daydream.analysis import judges
from daydream.analysis.counting import ONE_TO_ONE, Ground, check_counting, ground, ratio_parts, run_counts
from daydream.analysis.intervals import Flags, Floats
from daydream.analysis.metrics import ACCURACY, METRICS, ON_REQUEST, OUTCOME_RATES, Metric, describe
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, findings_for
from daydream.evidence.schema import NUMBER, SCHEMAS, TEXT
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE, OUTCOMES, RECORDED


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

    @property
    def rule_based(self) -> bool:
        """Whether it is the offline judge's estimate of a dimension."""
        return self.judge == OFFLINE and self.metric.basis == "judge"


class Measurer:
    """Finds metrics in evidence, wherever they are kept, under one judge for each job."""

    def __init__(
        self,
        evidence: Evidence,
        judge: str | None = None,
        counting: str = ONE_TO_ONE,
        sides: Sequence[pl.Series] = (),
    ) -> None:
        check_counting(counting)
        self.evidence, self._judge, self._counting, self._sides = evidence, judge, counting, sides
        self._ids = evidence.runs.select("run_id")
        self._counts: tuple[Ground, pl.DataFrame] | None = None
        self.notes: list[str] = []
        self.assessor = judges.choose_judge(evidence, "assess", judge)
        present = judges.judges_of(evidence, "assess")
        if judge is None and len(present) > 1:
            self.assessor = judges.best_judge(judges.judged_runs(evidence, "assess"), present, sides)
            self.notes.append(f"Scores are by the judge {self.assessor}. {judges.RULE}")
        self._matches = judge in (None, OFFLINE) or judges.choose_judge(evidence, "match", judge) is not None
        if judge and not self._matches and self.assessor is None:
            raise judges.unknown_judge(evidence, judge)
        usable = evidence.scores.filter(
            pl.col("judge").is_in([RECORDED, self.assessor]) | pl.col("judge").is_null()
        )
        self._scores = usable.select("run_id", "judge", "metric", "value").partition_by(
            "metric", as_dict=True
        )

    def names(self) -> list[str]:
        """The metrics that can be asked for."""
        numeric = [name for name, dtype in self.evidence.runs.schema.items() if _is_number(dtype)]
        scored = self.evidence.scores["metric"].drop_nulls().unique().sort()
        return list(dict.fromkeys([*METRICS, *scored, *numeric]))

    def usual(self, own: bool = True) -> list[str]:
        """The metrics that are compared when none is named. ``own`` adds the user's numeric columns."""
        runs = self.evidence.runs
        names = [name for name in METRICS if name not in ON_REQUEST]
        if own:
            tables = runs.filter(pl.col("format").is_null() | (pl.col("format") == "tables"))
            further = [name for name in runs.columns if name not in SCHEMAS["runs"] and name not in METRICS]
            names += [n for n in further if _is_number(runs.schema[n]) and tables[n].is_not_null().any()]
        return names

    def measure(self, names: Sequence[str], lower_is_better: Collection[str] = ()) -> list[Measure]:
        """The named metrics, leaving out those that no run has or should have had."""
        known = self.names()
        for name in [*names, *lower_is_better]:
            if name not in known:
                if name in self.evidence.runs.columns:
                    raise DaydreamError(f"The column {name!r} does not hold numbers, so it is not a metric.")
                raise unknown_name("metric", name, known)
        found = (self._measure(describe(name, lower_is_better)) for name in dict.fromkeys(names))
        return [measure for measure in found if measure is not None]

    def _measure(self, metric: Metric) -> Measure | None:
        runs, name = self.evidence.runs, metric.name
        if (name,) in self._scores:
            return self._from_scores(metric)
        if name in runs.columns and _is_number(runs.schema[name]):
            return self._of_runs(metric, runs[name].cast(NUMBER))
        if name in ACCURACY:
            return self._from_counts(metric)
        if name in OUTCOME_RATES:
            return self._from_outcomes(metric)
        if name == "acceptance_rate":
            verdicts = {"accepted": 1.0, "contested": 0.0, "rejected": 0.0}
            return self._of_runs(
                metric, runs["outcome"].replace_strict(verdicts, default=None, return_dtype=NUMBER)
            )
        if name in DIMENSIONS and self.assessor:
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
            failed = self.evidence.judgments.filter(job="assess", judge=judge, state="failed")["run_id"]
            unscored = missing & self._among(failed)
            seen = pl.concat(
                [rows.filter(judge=judge)["run_id"] for rows in self._scores.values()] + [failed]
            )
            unjudged = ~self._among(seen)
        elif metric.family == "quality" and (metric.name == "reward" or not missing.all()):
            unscored = missing & (runs["status"] == "unscored").to_numpy()
            if metric.name in ("reward", "success"):
                lost = (runs["status"] == "failed") & (runs["run_kind"] == "task")
                values[missing & lost.to_numpy()] = 0.0
        if missing.all() and not unscored.any():
            return None
        return Measure(metric, values, np.ones(len(values)), unscored, unjudged, judge)

    def _from_scores(self, metric: Metric) -> Measure | None:
        rows = self._scores.get((metric.name,), self.evidence.scores.clear())
        judged = rows.filter(pl.col("judge").eq_missing(self.assessor), pl.col("judge").is_not_null())
        judge = self.assessor if judged.height or not rows.height else None
        values = (judged if judge else rows).group_by("run_id").agg(pl.col("value").mean())
        return self._of_runs(metric, self._aligned(values)["value"], judge)

    def _from_counts(self, metric: Metric) -> Measure | None:
        evidence = self.evidence
        if not self._matches or not (evidence.cases.height or evidence.judgments["tp"].is_not_null().any()):
            return None
        if self._counts is None:
            chosen = ground(evidence, self._judge, self._sides)
            self._counts = chosen, self._aligned(run_counts(chosen, self._counting))
            self.notes += chosen.notes
        chosen, counts = self._counts
        if counts["state"].null_count() == counts.height:
            return None
        top, bottom = ratio_parts(metric.name)
        state = pl.col("state").fill_null("")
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
        outcome = pl.col("outcome")
        if not self.evidence.findings["outcome"].is_in(OUTCOMES).any():
            return None
        settled = (
            findings_for(self.evidence, None).select("run_id", "outcome").filter(outcome.is_in(OUTCOMES))
        )
        sums = settled.group_by("run_id").agg(
            top=(outcome == OUTCOME_RATES[metric.name]).sum(), bottom=pl.len()
        )
        top, bottom = (
            column.cast(NUMBER).to_numpy() for column in self._aligned(sums)["top", "bottom"].fill_null(0)
        )
        return Measure(metric, top, bottom, np.zeros(len(top), bool), np.zeros(len(top), bool))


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
