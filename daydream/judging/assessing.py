"""``daydream.assess``: score each review on the seven dimensions."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging import names
from daydream.judging.cache import ScoreCache
from daydream.judging.function_judges import Assessor, assess_by
from daydream.judging.model import assessment_schema, budget, compact_answer
from daydream.judging.model.asking import JudgeAnswer, Question
from daydream.judging.model.assessment_schema import KIND, REPEAT_KIND
from daydream.judging.model.packets import MAX_FINDINGS, assessable, packets_with_digests
from daydream.judging.model.prompting import fenced
from daydream.judging.model.rubric import FIRST, Rubric, mention_latest, rubric_for
from daydream.judging.resolve import Judge, Options, choose, models_kind, replace_rows
from daydream.judging.rubrics_used import with_rubrics_apart

_TOO_LONG = JudgeAnswer(None, f"the review has more than {MAX_FINDINGS} findings")
_PURPOSE = "Assessing reviews"


def assess(
    evidence: Evidence,
    judge: str | Assessor = OFFLINE,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    scheduler: str | None = None,
    cached_only: bool = False,
) -> Evidence:
    """Score each review from 0 to 10 on the seven dimensions, and on any of your own.

    Args:
        evidence: The runs to assess.
        judge: ``offline`` (rule-based estimates), ``model`` (the one in ``DAYDREAM_JUDGE_MODEL``),
            ``model:NAME``, ``agent`` (what ``daydream judge store`` kept), or a recorded judge.
            ``cascade`` pays only for matching, and assesses offline. Or a named function: it is given a dict
            of ``run_id``, ``title``, ``overview``, ``findings`` (dicts) and ``diffs`` (texts by path), and
            returns a dict with a score, or a ``(score, reason)``, for each dimension that it judges.
        output_dir: Where scores are cached. For paid judges the default is ``benchmark-report``;
            the offline judge then writes nothing.
        force: Judge these runs again, although their scores are cached.
        max_cost: The most to spend on a model, in US dollars.
        scheduler: The address of a Dask scheduler, for the offline judge.
        cached_only: Use the cached scores, and pay for nothing.

    Returns:
        New evidence with a row in ``scores`` for each run and dimension, and in ``judgments`` for each run.

    Example:
        >>> def brevity(review):
        ...     return {"readability": 10 if len(review["overview"]) < 100 else 3}
        >>> evidence = daydream.load(pl.DataFrame({"run_id": ["r1"], "overview": ["Safe to merge."]}))
        >>> daydream.assess(evidence, brevity).scores.select("judge", "metric", "value").rows()
        [('brevity', 'readability', 10.0)]
    """
    if callable(judge):
        return assess_by(evidence, judge)
    options = Options(output_dir, force, budget.Budget(max_cost), scheduler, cached_only)
    return assess_with(evidence, judge, options)


def assess_with(evidence: Evidence, judge: str, options: Options) -> Evidence:
    chosen = choose(evidence, OFFLINE if names.split(judge)[0] == names.CASCADE else judge, options)
    if chosen is None or assessable(evidence).is_empty():
        return evidence
    if chosen.kind == OFFLINE:
        from daydream.judging.offline.assess import assess_offline

        folder = Path(options.output_dir) if options.output_dir else None
        return assess_offline(evidence, output_dir=folder, force=options.force, scheduler=options.scheduler)

    keys: dict[str, str] = {}
    outcomes: dict[str, JudgeAnswer] = {}
    pending: dict[str, Question] = {}
    may_pay = chosen.kind == names.MODEL and not options.cached_only
    with ScoreCache(options.output_dir) as cache:
        rubric = rubric_for(cache)
        asked = questions(evidence, chosen, rubric)
        # In batches, so that only the packets that must be sent stay in memory.
        while batch := list(islice(asked, 500)):
            keys |= {run_id: key for run_id, key, _ in batch}
            if not options.force:
                outcomes |= budget.cached(cache, KIND, [key for _, key, _ in batch])
            outcomes |= {key: _TOO_LONG for _, key, question in batch if question is None}
            if may_pay:
                pending |= {key: question for _, key, question in batch if question and key not in outcomes}
        if pending:
            mention_latest(rubric)
            budget.announce(chosen.settings(), pending.values(), options.budget, _PURPOSE)
            cache.put(models_kind("assess"), chosen.model, "")
            outcomes |= budget.buy(
                cache,
                KIND,
                pending,
                chosen.settings(),
                options.budget,
                _PURPOSE,
                force=options.force,
                keep_as=REPEAT_KIND,
            )
    by_run = {run_id: outcomes[key] for run_id, key in keys.items() if key in outcomes}
    return with_assessments(evidence, chosen.name, by_run, rubric.label)


def questions(evidence: Evidence, judge: Judge, rubric: Rubric) -> Iterator[tuple[str, str, Question | None]]:
    """Each run's id, cache key and question. A review that is too long to assess has no question."""
    version = rubric.version
    base_tokens, tokens_per_finding = (450, 150) if rubric.edition == FIRST else (150, 60)
    for run_id, packet, input_digest in packets_with_digests(evidence, judge.name):
        count = len(packet["reviewOutput"]["findings"])
        facts = assessment_schema.facts(packet, rubric.own_dimensions)
        question = Question(
            rubric.instructions,
            f"Assess this packet, and reply with the JSON object alone.\n\n{fenced('packet', packet)}",
            partial(assessment_schema.check, facts),
            expected_tokens=base_tokens + tokens_per_finding * count,
            schema=None if rubric.edition == FIRST else compact_answer.schema(facts),
        )
        key = assessment_schema.cache_key(judge.name, version, input_digest)
        yield run_id, key, question if count <= MAX_FINDINGS else None


def with_assessments(
    evidence: Evidence, judge: str, outcomes: dict[str, JudgeAnswer], rubric: str
) -> Evidence:
    judgments: list[dict[str, Any]] = []
    scores: list[dict[str, Any]] = []
    for run_id, outcome in outcomes.items():
        judgment: dict[str, Any] = {"run_id": run_id, "judge": judge, "job": "assess", "rubric": rubric}
        judgment |= budget.usage_columns([outcome])
        if outcome.value is None:
            judgments.append(judgment | {"state": "failed", "error": outcome.error})
        else:
            judgments.append(
                judgment | {"state": "scored", "detail": assessment_schema.detail(outcome.value)}
            )
            scores.extend(assessment_schema.score_rows(run_id, judge, outcome.value))
    assessed = replace_rows(evidence, judge, "assess", judgments=judgments, scores=scores)
    return with_rubrics_apart(assessed, rubric)
