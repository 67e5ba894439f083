"""Steps in a metric that no change of prompt, model or release explains."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from daydream.analysis.comparing.amounts import amount, change, interval
from daydream.analysis.comparing.comparer import Comparer
from daydream.analysis.comparing.ordinary import net_of_mix
from daydream.analysis.comparing.phrases import source
from daydream.analysis.comparing.verdicts import wanted_effect
from daydream.analysis.gold.counting import ONE_TO_ONE
from daydream.analysis.history.change_verdicts import comparers_of
from daydream.analysis.history.eras import LABELS
from daydream.analysis.metric_values import Measure
from daydream.analysis.stats.design import dense
from daydream.analysis.stats.intervals import Codes, Floats
from daydream.analysis.stats.movement import WEEK
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, NUMBER, TEXT, TIME
from daydream.support.wording import counted, day, sentence_case

_ALPHA = 0.01
"""The chance of any false alarm in a whole history. Nobody asked this question, so the bar is high."""
_FEWEST = 12
"""Pull requests on each side of a step."""
_LOOK_BACK = 200
_COLUMNS = {
    **dict.fromkeys(["reviewer", "metric"], TEXT),
    "at": TIME,
    **dict.fromkeys(["before", "after", "difference", "low", "high"], NUMBER),
    **dict.fromkeys(["cases_before", "cases_after"], COUNT),
    "sentence": TEXT,
}


def lead_in(runs: pl.DataFrame, since: datetime) -> pl.Series:
    """The ids of each reviewer's last reviews before a period, which show a step early in it."""
    earlier = runs.select("run_id", "reviewer", "run_kind", "started_at").filter(
        pl.col("started_at") < since, run_kind="review"
    )
    return earlier.sort("started_at", "run_id").group_by("reviewer").tail(_LOOK_BACK)["run_id"]


def level_shifts(evidence: Evidence, since: datetime | None = None, judge: str | None = None) -> pl.DataFrame:
    """The clearest step in each metric within each unchanged set-up, newest first."""
    runs = evidence.runs
    setups = (
        runs.select("reviewer", *LABELS, "started_at", "run_id", "run_kind")
        .with_row_index("row")
        .filter(pl.col("started_at").is_not_null(), run_kind="review")
        .sort("started_at", "run_id")
        # A run that lost its label may belong to any era, and would show the marked changes once more.
        .filter(
            pl.col(name).is_not_null() | (pl.col(name).cum_count().over("reviewer") == 0) for name in LABELS
        )
        .group_by("reviewer", *LABELS, maintain_order=True)
        .agg("row")
        .filter(pl.col("row").list.len() >= 2 * _FEWEST)
    )
    found: list[tuple[object, ...]] = []
    comparers = comparers_of(evidence, judge, ONE_TO_ONE)
    for listed in setups["row"]:
        rows = listed.to_numpy().astype(np.intp)
        found += _shifts(comparers.for_rows(rows)[0], rows, _ALPHA / setups.height)
    shifts = pl.DataFrame(found, schema=_COLUMNS, orient="row").sort(
        "at", descending=True, maintain_order=True
    )
    return shifts if since is None else shifts.filter(pl.col("at") >= since)


def _shifts(comparer: Comparer, rows: Codes, level: float) -> Iterator[tuple[object, ...]]:
    covariates = comparer.covariates
    # Each pull request stands at its first review, so that its later ones are not fresh evidence.
    _, first, case = np.unique(covariates.case[rows], return_index=True, return_inverse=True)
    kind = dense(covariates.labels["tenant"][rows], covariates.labels["mode"][rows])
    # Recent findings have had less time to be acted on, so those rates drift by themselves.
    measures = [m for m in comparer.measures if m.metric.basis not in ("gold", "outcomes")]
    for measure in measures:
        has = ~np.isnan(measure.numerator[rows])
        if has.sum() < 2 * _FEWEST:
            continue
        residuals = _residuals(measure.numerator[rows][has], kind[has], covariates.size[rows][has])
        place = first[case[has]]
        counts = np.bincount(place)
        places = np.flatnonzero(counts)
        step, p_value = _scan(np.bincount(place, residuals)[places] / counts[places])
        if p_value < level / len(measures) and (
            row := _confirmed(comparer, measure, rows, int(places[step]), level)
        ):
            yield row


def _residuals(values: Floats, kind: Codes, size: Floats) -> Floats:
    """Ranks, which a few huge values cannot sway, less what repository, mode and size account for."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[index]
    return net_of_mix(ranks, kind, size, np.ones(len(ranks)))


def _scan(series: Floats) -> tuple[int, float]:
    """Where a series steps most, and a p-value that allows for the search.

    The p-value of the largest of all the two-sample statistics is Miller and Siegmund's approximation.
    """
    count = len(series)
    if count < 2 * _FEWEST + 1 or series.std() < 1e-9:
        return 0, 1.0
    before = np.arange(_FEWEST, count - _FEWEST + 1)
    sums = np.cumsum(series - series.mean())[before - 1]
    scores = np.abs(sums) / series.std(ddof=1) / np.sqrt(before * (count - before) / count)
    z = max(float(scores.max()), 1.0)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    p_value = density * ((z - 1 / z) * 2 * np.log(count / _FEWEST - 1) + 4 / z)
    return int(before[scores.argmax()]), float(p_value)


def _confirmed(
    comparer: Comparer, measure: Measure, rows: Codes, split: int, level: float
) -> tuple[object, ...] | None:
    """The step, if it is large enough to matter and stands out from drift and from the mix of authors."""
    effect = comparer.study("started_at", rows[:split], rows[split:]).effect(measure)
    estimate, metric = effect.estimate, measure.metric
    # The date was picked as the most striking of all. Drift gives about one fresh chance of that a week.
    chances = 1 + float(np.ptp(comparer.covariates.day[rows])) / WEEK
    if estimate is None or effect.confounders or estimate.p_value * chances >= level:
        return None
    if abs(estimate.difference) < (wanted_effect(effect) or 0):
        return None
    reviewer, at = comparer.runs.select("reviewer", "started_at").row(int(rows[split]))
    low, high = estimate.difference - estimate.half_width, estimate.difference + estimate.half_width
    before, after = effect.baseline, effect.candidate
    sentence = (
        f"{source(effect)}{metric.label} "
        f"{'rose' if estimate.difference > 0 else 'fell'} from {amount(before.value, metric)} to "
        f"{amount(after.value, metric)} around {day(at)} ({change(estimate.difference, metric)}, "
        f"likely {interval(low, high, metric)}; {counted(after.cases, 'pull request')} against "
        f"{before.cases:,}), and no recorded change explains it; the provider may have changed the model."
    )
    return (
        *(reviewer, metric.name, at, before.value, after.value, estimate.difference, low, high),
        *(before.cases, after.cases, sentence_case(sentence)),
    )
