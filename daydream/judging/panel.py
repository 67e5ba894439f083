"""Several judges on the same runs, and a judge's second opinion on runs that it has already scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging import names
from daydream.judging.assessing import assess_with, questions
from daydream.judging.cache import ScoreCache
from daydream.judging.labelling import FOUND, RATINGS, read_labels
from daydream.judging.matching import match_with
from daydream.judging.model import assessment_schema, budget
from daydream.judging.model.assessment_schema import KIND, REPEAT_KIND
from daydream.judging.model.rubric import rubric_for
from daydream.judging.resolve import AGENTS_KIND, Judge, Options, models_kind

_PURPOSE = "Assessing reviews a second time"


@dataclass(frozen=True, eq=False)
class Panel:
    evidence: Evidence
    """With every judge's verdicts, and people's scores."""
    labels: pl.DataFrame
    repeats: pl.DataFrame
    """Second ratings by a judge or a person. Both frames have the columns of ``RATINGS``."""


def convene(
    evidence: Evidence,
    judges: Sequence[str] = (),
    labels: Sequence[str | Path] = (),
    *,
    repeat: int = 0,
    output_dir: str | Path | None = None,
    max_cost: float | None = None,
    scheduler: str | None = None,
) -> Panel:
    """Gather the offline judge, the recorded ones, all that the cache knows, ``judges``, and ``labels``.

    Only a model among ``judges`` is paid: for what it has not judged, and to score ``repeat`` runs again.
    """
    if repeat and not any(names.split(judge)[0] == names.MODEL for judge in judges):
        raise DaydreamError("Only a model can be asked to repeat itself; add --judge model.")
    if not isinstance(repeat, int) or repeat < 0:
        raise DaydreamError(f"--repeat is {repeat!r}; give a whole number of runs.")
    given = read_labels(labels, evidence)
    paid = Options(output_dir, budget=budget.Budget(max_cost), scheduler=scheduler)
    with ScoreCache(output_dir) as cache:
        agents = [f"{names.AGENT}:{name}" for name in cache.keys(AGENTS_KIND)]
        models = {job: cache.keys(models_kind(job)) for job in ("assess", "match")}
    for job, work in (("assess", assess_with), ("match", match_with)):
        for judge in [OFFLINE, *agents, *(f"{names.MODEL}:{name}" for name in models[job])]:
            evidence = work(evidence, judge, replace(paid, cached_only=True))
        for judge in judges:
            evidence = work(evidence, judge, paid)

    assessors = (
        evidence.judgments.filter(pl.col("reused").is_not_null(), job="assess")["judge"].unique().sort()
    )
    asked_for = {names.resolve(judge, assessors) for judge in judges}
    first = pl.struct("judge", "run_id", "metric", "gold_id").is_first_distinct()
    repeats = [given.filter(~first).filter(first)]
    for name in assessors.filter(assessors != OFFLINE):
        repeats.append(_second_opinions(evidence, name, repeat if name in asked_for else 0, paid))
    scores = given.filter(first, pl.col("metric") != FOUND).drop("gold_id")
    return Panel(model.with_rows(evidence, scores=scores), given.filter(first), pl.concat(repeats))


def _second_opinions(evidence: Evidence, name: str, wanted: int, options: Options) -> pl.DataFrame:
    """Those that ``--force`` left behind or that were bought before, and new ones up to ``wanted``."""
    judge = Judge(*name.split(":", 1))
    with ScoreCache(options.output_dir) as cache:
        worth_a_look = set(cache.keys(KIND if wanted else REPEAT_KIND))
        asked = (
            {
                key: (run_id, question)
                for run_id, key, question in questions(evidence, judge, rubric_for(cache))
                if key in worth_a_look and question
            }
            if worth_a_look
            else {}
        )
        outcomes = budget.cached(cache, REPEAT_KIND, asked)
        if judge.kind == names.MODEL:
            # Keys are digests, so their order is a random one that stays the same.
            chosen = sorted(asked.keys() - outcomes.keys())[: max(wanted - len(outcomes), 0)]
            pending = {key: asked[key][1] for key in chosen}
            budget.announce(judge.settings(), pending.values(), options.budget, _PURPOSE)
            outcomes |= budget.buy(cache, REPEAT_KIND, pending, judge.settings(), options.budget, _PURPOSE)
    rows = [
        row
        for key, outcome in outcomes.items()
        if outcome.value
        for row in assessment_schema.score_rows(asked[key][0], name, outcome.value)
    ]
    return pl.DataFrame(rows, schema=RATINGS)
