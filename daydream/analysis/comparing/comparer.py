"""Two sets of runs, compared on every metric: the ``Comparison``, and the ``Comparer`` that makes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.comparing import sentences
from daydream.analysis.comparing.caveats import uneven_split
from daydream.analysis.comparing.effects import AGE, Effect, EffectEstimator, OtherEras
from daydream.analysis.comparing.headline import headline
from daydream.analysis.comparing.ordinary import QuietEras
from daydream.analysis.comparing.overall import NOT_MEASURED, overall
from daydream.analysis.comparing.phrases import Setting, sentence
from daydream.analysis.comparing.repositories import ByRepository
from daydream.analysis.comparing.verdicts import Result, decide
from daydream.analysis.labels import short
from daydream.analysis.metric_values import Measure
from daydream.analysis.metrics import BASES, Basis
from daydream.analysis.stats.bundles import MANY_RUNS
from daydream.analysis.stats.design import PERIOD, SIZE, Covariates, distinct
from daydream.analysis.stats.intervals import Codes
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT
from daydream.support.wording import listed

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
    "ordinary_movement": NUMBER,
    "doubts": COUNT,
}
_NOT_ASSIGNED = ("reviewer", "tenant", "mode", "source", "author", "status", "format")
"""Labels whose sides get what work they get, so that an uneven split is no sign of a fault."""
_CASE_NOUNS = {"review": "pull request", "task": "task"}


@dataclass(frozen=True)
class Comparison:
    """The verdict on each metric, the strongest evidence first and cost last."""

    setting: Setting
    results: list[Result]
    judging: tuple[str, ...] = ()
    """How the judges were chosen."""
    doubts: tuple[str, ...] = ()
    """The problems in the sources that could change the verdict."""
    left_aside: tuple[str, ...] = ()
    """Notes on the runs and columns that took no part."""
    _by_repository: Callable[[str, int], ByRepository] = field(kw_only=True, compare=False)
    side_runs: Callable[[int], pl.DataFrame] = field(kw_only=True, compare=False)
    """``run_id`` and ``tenant`` of the runs compared on the baseline's side (0) or the candidate's (1)."""

    @property
    def lead(self) -> Result | None:
        """The result that tells most: the one that leads the verdict, or else the first with an estimate."""
        ranked = [*overall(self.results).grounds, *self.results]
        return next((r for r in ranked if r.effect.estimate and not r.effect.rule_based), None)

    def by_repository(self, limit: int = 12) -> ByRepository:
        """The effect on the leading metric in each of the busiest repositories."""
        return self._by_repository((self.lead or self.results[0]).effect.metric.name, limit)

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
        """The design of the leading result. Each row of ``table`` has its own."""
        return (self.lead or self.results[0]).effect.design if self.results else None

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
        grounds, said = overall(self.results).grounds, [self.sentences[0]]
        if self.verdict == NOT_MEASURED:
            said = [sentences.how_to_measure(self.setting)]
        elif grounds[0].decided:
            # The first gain and the first loss.
            firsts = {result.verdict: result for result in reversed(grounds)}
            said = [sentences.levels(result, self.setting) for result in reversed(firsts.values())]
        warning = [sentence(self.setting.split_warning)] if self.setting.split_warning else []
        return " ".join([self.headline, *said, *warning])

    @cached_property
    def notes(self) -> list[str]:
        return [*sentences.notes(self.results, self.setting), *self.judging, *self.left_aside]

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
            effect.ordinary and effect.ordinary.reach,
            len(self.doubts),
        )


class Comparer:
    """Compares any two sets of one table's runs. Making it once serves all the changes of a history."""

    def __init__(
        self, runs: pl.DataFrame, measures: Sequence[Measure], history: OtherEras | None = None
    ) -> None:
        """``history`` gives the eras to learn ordinary movement from, if ``runs`` do not hold them."""
        self.runs, self.covariates, self._history = runs, Covariates.of(runs), history
        self._eras = QuietEras(self.covariates, list(measures))
        self.measures = sorted(
            measures, key=lambda m: (m.metric.family == "cost", BASES.index(m.metric.basis))
        )

    def _in_order(self, rows: Codes) -> Codes:
        """A sum's last digit depends on its order, so runs are put in one that the user cannot affect.

        For very many runs that digit is not worth the time, and they stay in the table's order.
        """
        if len(rows) > MANY_RUNS:
            return np.sort(rows)
        return rows.take(self.runs["run_id"].gather(rows).arg_sort().to_numpy())

    def study(self, by: str, baseline: Codes, candidate: Codes) -> EffectEstimator:
        first, second = self._in_order(baseline), self._in_order(candidate)
        history = self._history or partial(self.other_eras, np.concatenate([first, second]))
        return EffectEstimator(self.covariates, by, first, second, history)

    def other_eras(self, compared: Codes) -> tuple[QuietEras, list[int]]:
        return self._eras, self._eras.beside(compared)

    def compare(
        self,
        by: str,
        values: tuple[str | None, str | None],
        sides: tuple[Codes, Codes],
        *,
        named: bool = False,
        wanted: Mapping[str, float] | None = None,
        judging: Sequence[str] = (),
        split: tuple[float, float] | None = None,
    ) -> Comparison:
        """Unless the user ``named`` the metrics, one that a side has no value for is left out."""
        study = self.study(by, *sides)
        effects = [
            study.effect(measure)
            for measure in self.measures
            if named or all(_speaks(measure, side) for side in sides)
        ]
        changed = {label for effect in effects for label in (*effect.confounders, *effect.companions)}
        changed -= {SIZE, AGE, PERIOD}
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
        if study.design == "concurrent" and (split or by not in _NOT_ASSIGNED):
            first, second = (distinct(self.covariates.case[rows]) for rows in study.sides)
            setting = replace(setting, split_warning=uneven_split((first, second), setting.names, split))
        for measure in self.measures:
            speaks = [_speaks(measure, side) for side in sides] if measure.unsettled is not None else []
            if sorted(speaks) == [False, True]:
                setting = replace(setting, without_outcomes=setting.names[speaks.index(False)])
        by_repository = partial(self._by_repository, by, study.sides)
        return Comparison(
            setting,
            decide(effects, wanted),
            tuple(judging),
            _by_repository=by_repository,
            side_runs=partial(self._side_runs, study.sides),
        )

    def _side_runs(self, sides: tuple[Codes, Codes], side: int) -> pl.DataFrame:
        return self.runs.select("run_id", "tenant")[sides[side]]

    def _by_repository(self, by: str, sides: tuple[Codes, Codes], metric: str, limit: int) -> ByRepository:
        measure = next(measure for measure in self.measures if measure.metric.name == metric)

        def estimate(baseline: Codes, candidate: Codes) -> Effect:
            return EffectEstimator(self.covariates, by, baseline, candidate).effect(measure)

        return ByRepository.of(measure.metric, self.runs["tenant"], self.covariates, sides, estimate, limit)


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
