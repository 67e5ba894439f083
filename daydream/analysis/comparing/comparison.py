"""``daydream.compare``: did the candidate do better than the baseline?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.comparing import sentences
from daydream.analysis.comparing.effects import EffectEstimator
from daydream.analysis.comparing.headline import headline
from daydream.analysis.comparing.overall import NOT_MEASURED, overall
from daydream.analysis.comparing.phrases import Setting
from daydream.analysis.comparing.sides import measured
from daydream.analysis.comparing.verdicts import Result, decide
from daydream.analysis.gold.counting import ONE_TO_ONE
from daydream.analysis.labels import as_text, find_value, noun, short
from daydream.analysis.metric_values import Measure
from daydream.analysis.metrics import BASES, Basis
from daydream.analysis.stats.design import SIZE, Covariates
from daydream.analysis.stats.intervals import Codes
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, only_runs, reviews_only
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT
from daydream.evidence.vocabulary import SIDE_MODES
from daydream.support.wording import counted, listed

COLUMNS: Mapping[str, pl.DataType] = {
    **dict.fromkeys(["metric", "design"], TEXT),
    **dict.fromkeys(["baseline", "candidate", "raw_difference", "difference", "low", "high"], NUMBER),
    **dict.fromkeys(["p_value", "p_adjusted"], NUMBER),
    "verdict": TEXT,
    "detectable": NUMBER,
    **dict.fromkeys(["baseline_cases", "candidate_cases", "baseline_runs", "candidate_runs"], COUNT),
    **dict.fromkeys(["unpaired_cases", "unscored_runs", "cases_needed"], COUNT),
    "judge": TEXT,
    "higher_is_better": FLAG,
    **dict.fromkeys(["summary", "basis", "overall_verdict"], TEXT),
}
_CASE_NOUNS = {"review": "pull request", "task": "task"}


@dataclass(frozen=True)
class Comparison:
    """The verdict on each metric, the strongest evidence first and cost last."""

    setting: Setting
    results: list[Result]
    judging: tuple[str, ...] = ()
    """How the judges were chosen."""

    @property
    def by(self) -> str:
        return self.setting.by

    @property
    def baseline(self) -> str | None:
        return self.setting.baseline

    @property
    def candidate(self) -> str | None:
        return self.setting.candidate

    @property
    def design(self) -> str | None:
        return self.results[0].effect.design if self.results else None

    @cached_property
    def verdict(self) -> str:
        """One word for quality as a whole, led by the strongest evidence. See ``overall``."""
        return overall(self.results).verdict

    @property
    def basis(self) -> Basis | None:
        """The kind of evidence that the verdict rests on."""
        return overall(self.results).basis

    @property
    def headline(self) -> str:
        return headline(self.results, self.setting)

    @cached_property
    def sentences(self) -> list[str]:
        return sentences.plain_sentences(self.results, self.setting)

    @property
    def summary(self) -> str:
        """The headline and the figures behind it, or what it would take to measure quality."""
        unmeasured = self.verdict == NOT_MEASURED
        return f"{self.headline} {self.sentences[-1 if unmeasured else 0]}"

    @cached_property
    def notes(self) -> list[str]:
        return [*sentences.notes(self.results, self.setting), *self.judging]

    @cached_property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(
            [self._row(result) for result in self.results], schema=dict(COLUMNS), orient="row"
        )

    def _row(self, result: Result) -> tuple[Any, ...]:
        effect = result.effect
        baseline, candidate = effect.baseline, effect.candidate
        return (
            *(effect.metric.name, effect.design, baseline.value, candidate.value, effect.raw_difference),
            *(result.difference, result.low, result.high, effect.estimate and effect.estimate.p_value),
            *(result.p_adjusted, result.verdict, result.detectable),
            *(baseline.cases, candidate.cases, baseline.scored, candidate.scored, effect.unpaired_cases),
            sum(side.unscored + side.unjudged for side in (baseline, candidate)),
            *(result.cases_needed, effect.judge, effect.metric.higher_is_better),
            *(sentences.summary(result, self.setting), effect.metric.basis, self.verdict),
        )


class Comparer:
    """Compares any two sets of one table's runs. Making it once serves all the changes of a history."""

    def __init__(self, runs: pl.DataFrame, measures: Sequence[Measure]) -> None:
        self.runs, self.covariates = runs, Covariates.of(runs)
        self._place = runs["run_id"].rank("ordinal").to_numpy()
        self.measures = sorted(
            measures, key=lambda m: (m.metric.family == "cost", BASES.index(m.metric.basis))
        )

    def study(self, by: str, baseline: Codes, candidate: Codes) -> EffectEstimator:
        # Sums of floats depend on their order, so the runs are put in one that the user cannot affect.
        first, second = (side[np.argsort(self._place[side])] for side in (baseline, candidate))
        return EffectEstimator(self.covariates, by, first, second)

    def compare(
        self,
        by: str,
        values: tuple[str | None, str | None],
        sides: tuple[Codes, Codes],
        *,
        named: bool = False,
        wanted: Mapping[str, float] | None = None,
        judging: Sequence[str] = (),
    ) -> Comparison:
        """Unless the user ``named`` the metrics, one that a side has no value for is left out."""
        study = self.study(by, *sides)
        effects = [
            study.effect(measure)
            for measure in self.measures
            if named or all(_speaks(measure, side) for side in sides)
        ]
        changed = {label for effect in effects for label in (*effect.confounders, *effect.companions)} - {
            SIZE
        }
        columns = self.runs.select("run_kind", "isolated", *changed)
        baseline, candidate = (columns[side] for side in sides)
        both = pl.concat([baseline, candidate])
        kinds = both["run_kind"].unique()
        setting = Setting(
            by,
            *values,
            _CASE_NOUNS.get(kinds[0], "case") if len(kinds) == 1 else "case",
            {label: (_usual(baseline[label]), _usual(candidate[label])) for label in changed},
            () if both["isolated"].all() else ("some runs were made on the host, not isolated",),
            named,
        )
        return Comparison(setting, decide(effects, wanted), tuple(judging))


def _speaks(measure: Measure, side: Codes) -> bool:
    """Whether a side has, or should have had, a value. A side whose findings have no outcome has none."""
    has = ~np.isnan(measure.numerator[side])
    if measure.unsettled is not None:
        unsettled = measure.unsettled[side]
        has &= (measure.denominator[side] > 0) & ((unsettled < 1).any() or np.isnan(unsettled).all())
    return bool(has.any() or measure.unscored[side].any())


def _usual(column: pl.Series) -> str:
    values = sorted(column.drop_nulls().unique())
    return listed([short(column.name, value) for value in values], most=2)


def _names(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def two_sides(
    evidence: Evidence, by: str, baseline: Any, candidate: Any
) -> tuple[Evidence, tuple[str | None, str | None]]:
    """The evidence of the two sides alone, and the label's values that were meant."""
    if not evidence.runs.height:
        reasons = listed(sorted(evidence.excluded["reason"].unique()), most=3)
        total = counted(evidence.excluded.height, "run")
        why = f"None of the {total} is selected ({reasons})" if reasons else "There are no runs to compare"
        raise DaydreamError(f"{why}; check the sources, the period and the modes.")
    values = find_value(evidence.runs, by, baseline), find_value(evidence.runs, by, candidate)
    if values[0] == values[1]:
        raise DaydreamError(
            f"The baseline and the candidate are the same {noun(by)}; name two different ones."
        )
    column = as_text(evidence.runs, by)
    keep = column.eq_missing(values[0]) | column.eq_missing(values[1])
    return evidence if keep.all() else only_runs(evidence, evidence.runs["run_id"].filter(keep)), values


def comparison(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metrics: str | Iterable[str] | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    lower_is_better: str | Iterable[str] = (),
    effects: Mapping[str, float] | None = None,
) -> Comparison:
    """``compare`` on selected evidence, with its sentences and notes."""
    names = _names(metrics)
    evidence, values = two_sides(evidence, by, baseline, candidate)
    sides = measured(evidence, by, values, names, judge, counting, _names(lower_is_better))
    compared = [measure.metric.name for measure in sides.measures]
    for name, size in (effects or {}).items():
        if name not in compared:
            raise unknown_name("compared metric", name, compared)
        if not 0 < size < np.inf:
            raise DaydreamError(f"The effect to look for in {name} is {size}; give a size above 0.")
    found = Comparer(sides.runs, sides.measures).compare(
        by, values, sides.rows, named=bool(names), wanted=effects, judging=sides.judging
    )
    if not found.results:
        raise DaydreamError(
            "No metric is recorded on both sides; assess the runs, or add gold or a column of numbers."
        )
    return found


def compare(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metrics: str | Iterable[str] | None = None,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    lower_is_better: str | Iterable[str] = (),
    effects: Mapping[str, float] | None = None,
) -> pl.DataFrame:
    """Say, for each metric, whether the runs labelled ``candidate`` did better than the ``baseline``.

    ``by`` is any column of ``runs``. Sides that ran the same cases are paired; others are adjusted for
    repository, mode, model and change size. ``metrics`` defaults to all that both sides have, and
    ``lower_is_better`` names those of your own that should fall. ``effects`` gives, for a metric, the size
    of change that ``cases_needed`` is worked out for.
    """
    if by != "status" and not (by == "mode" and {baseline, candidate} & set(SIDE_MODES)):
        evidence = reviews_only(evidence)
    return comparison(
        evidence,
        by,
        baseline,
        candidate,
        metrics,
        judge,
        counting,
        lower_is_better=lower_is_better,
        effects=effects,
    ).table


def cases_won_and_lost(
    evidence: Evidence,
    by: str,
    baseline: Any,
    candidate: Any,
    metric: str,
    judge: str | None = None,
    counting: str = ONE_TO_ONE,
    *,
    lower_is_better: str | Iterable[str] = (),
) -> pl.DataFrame:
    """Each case that both sides ran, the candidate's largest win first."""
    evidence, values = two_sides(evidence, by, baseline, candidate)
    sides = measured(evidence, by, values, [metric], judge, counting, _names(lower_is_better))
    (measure,), runs, comparer = sides.measures, sides.runs, Comparer(sides.runs, sides.measures)
    study = comparer.study(by, *sides.rows)
    pairs = study.pairs(*study.plan_for(measure))
    totals = [pl.Series(total, dtype=NUMBER) for total in pairs.totals(measure)]
    # With nothing to find and nothing reported, a review of a clean case is perfect.
    blank = 1.0 if metric == "f1" else None
    table = pl.DataFrame({"case": pl.Series(pairs.cases, dtype=COUNT)}).with_columns(
        baseline=(totals[0] / totals[1]).fill_nan(blank), candidate=(totals[2] / totals[3]).fill_nan(blank)
    )
    runs = runs.select("run_id", "case_id", "title", case=pl.Series(comparer.covariates.case, dtype=COUNT))
    table = table.join(runs.group_by("case").agg(pl.col("case_id", "title").min()), on="case")
    for name, rows in zip(("baseline_runs", "candidate_runs"), pairs.rows, strict=True):
        table = table.join(runs[rows].group_by("case").agg(pl.col("run_id").alias(name)), on="case")
    difference = pl.col("candidate") - pl.col("baseline")
    gain = (difference * (-1 if measure.metric.higher_is_better is False else 1)).round(9).fill_null(0)
    result = (
        pl.when(gain > 0).then(pl.lit("won")).when(gain < 0).then(pl.lit("lost")).otherwise(pl.lit("tied"))
    )
    table = table.sort(-gain, "case_id").with_columns(difference=difference, result=result)
    return table[
        "case_id", "title", "baseline", "candidate", "difference", "result", "baseline_runs", "candidate_runs"
    ]
