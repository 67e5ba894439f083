"""``daydream.match``: decide which findings report which golden findings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from daydream.evidence.model import Evidence
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging import names
from daydream.judging.cache import ScoreCache
from daydream.judging.function_judges import Matcher, match_by
from daydream.judging.match_inputs import MAX_PAIRS, MatchInput, contests, gold_by_version, matchable
from daydream.judging.model import budget, pair_question
from daydream.judging.model.asking import JudgeAnswer, Question
from daydream.judging.model.client import Usage
from daydream.judging.model.key_redaction import redact_for_key
from daydream.judging.model.packets import rows_by
from daydream.judging.offline.match import Estimate, across_languages, estimate_all
from daydream.judging.offline.matcher.model import fitted
from daydream.judging.resolve import Judge, Options, choose, models_kind, replace_rows
from daydream.support.digests import digest
from daydream.support.progress import warn
from daydream.support.wording import counted

KIND = "pair"
_PURPOSE = "Matching findings to gold"
_IN_PLACE = "It points at lines that the fix changed; its wording alone would not match."

Pair = tuple[str, str]
"""A finding's id and a gold entry's."""
Verdicts = dict[Pair, JudgeAnswer]


def match(
    evidence: Evidence,
    judge: str | Matcher = OFFLINE,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    scheduler: str | None = None,
    cached_only: bool = False,
) -> Evidence:
    """Decide which findings report which entries of the current gold.

    Args:
        evidence: Runs on cases that have gold.
        judge: ``offline`` (names, wording and location), ``model`` (one call for each pair), ``cascade`` (the
            model for the pairs that are not clear offline), ``agent``, or a recorded judge. Or a named
            function: it is given a finding and a gold entry, as dicts of ``title``, ``body``, ``severity``,
            ``path``, ``start_line`` and ``end_line``, and returns True, False or a probability (a match from
            0.5), or that and a reason.
        output_dir: Where verdicts are cached, as for ``assess``.
        force: Judge these runs again, although their verdicts are cached.
        max_cost: The most to spend on a model, in US dollars.
        scheduler: The address of a Dask scheduler, for the offline judge.
        cached_only: Use the cached verdicts, and pay for nothing.

    Returns:
        New evidence with a row in ``matches`` for each pair that is one defect, and in ``judgments`` for each
        run. The judge's verdicts on older gold are replaced.

    Example:
        >>> def same_file(finding, gold):
        ...     return finding["path"] == gold["path"]
        >>> evidence = daydream.match(daydream.load("data/sample"), same_file)
        >>> evidence.matches.filter(judge="same_file").is_empty()
        False
    """
    if callable(judge):
        return match_by(evidence, judge)
    options = Options(output_dir, force, budget.Budget(max_cost), scheduler, cached_only)
    return match_with(evidence, judge, options)


def match_with(evidence: Evidence, judge: str, options: Options) -> Evidence:
    runs = matchable(evidence)
    if runs.is_empty() and names.split(judge)[0]:
        return evidence
    if (chosen := choose(evidence, judge, options)) is None:
        return evidence
    recorded = _recorded(evidence, chosen.name).clear() if options.force else _recorded(evidence, chosen.name)
    runs = runs.join(
        recorded, on=["run_id", "gold_version"], how="anti", nulls_equal=True, maintain_order="left"
    )
    every = contests(evidence, chosen.name, runs)
    sized = [contest for contest in every if not contest.is_too_large]

    verdicts: dict[str, Verdicts] = {contest.run_id: {} for contest in sized}
    if chosen.kind in (OFFLINE, names.CASCADE):
        verdicts |= _offline_verdicts(sized, options, only_clear=chosen.kind == names.CASCADE)
    if chosen.kind != OFFLINE:
        for run_id, pair, outcome in _carried_over(evidence, chosen.name, recorded, sized):
            verdicts[run_id][pair] = outcome
        _ask(sized, verdicts, chosen, options)
        if any(contest.pairs for contest in sized) and not any(verdicts.values()):
            return evidence  # the runs that need no verdict would alone make a false leaderboard

    judgments, matches = [], []
    for contest in every:
        judged = verdicts.get(contest.run_id)
        if judged is not None and len(judged) < len(contest.findings) * len(contest.gold):
            continue  # not judged yet
        judgment, edges = _rows(contest, chosen.name, judged)
        judgments.append(judgment)
        matches.extend(edges)
    return replace_rows(evidence, chosen.name, "match", judgments=judgments, matches=matches)


def pair_keys(contest: MatchInput, judge: str, prompt_digest: str) -> dict[Pair, str]:
    """A verdict's key holds the two texts and no id, so it outlives a change to the case's other gold."""
    ours = {
        name: digest(pair_question.content(defect, redact_for_key))
        for name, defect in contest.findings.items()
    }
    theirs = {
        name: digest(pair_question.content(defect, redact_for_key)) for name, defect in contest.gold.items()
    }
    return {pair: digest(judge, prompt_digest, ours[pair[0]], theirs[pair[1]]) for pair in contest.pairs}


def _verdict(is_match: bool, confidence: float | None, reasoning: str | None, reused: bool) -> JudgeAnswer:
    return JudgeAnswer({"edge": is_match, "confidence": confidence, "reasoning": reasoning}, reused=reused)


def _offline_verdicts(sized: list[MatchInput], options: Options, *, only_clear: bool) -> dict[str, Verdicts]:
    """Shared words mean nothing across languages: such a run is left to a cascade's model, or unscored."""
    across = across_languages(sized)
    alike = [contest for contest in sized if contest.run_id not in across]
    verdicts = {
        contest.run_id: _settled(contest, estimate, only_clear=only_clear)
        for contest, estimate in zip(alike, estimate_all(alike, options), strict=True)
    }
    if across and not only_clear:
        warn(
            f"{counted(len(across), 'run')} cannot be matched offline, as {next(iter(across.values()))}; "
            "use --judge model, cascade or agent."
        )
        for contest in (contest for contest in sized if contest.run_id in across):
            unjudged = JudgeAnswer(None, f"{across[contest.run_id]}; use a model or an agent as the judge")
            verdicts[contest.run_id] = dict.fromkeys(contest.pairs, unjudged)
    return verdicts


def _settled(contest: MatchInput, estimate: Estimate, *, only_clear: bool) -> Verdicts:
    """The offline judge's verdicts; with ``only_clear``, those outside the cascade's band."""
    low, high = fitted().band if only_clear else (fitted().threshold, fitted().threshold)
    verdicts = {}
    for pair, chance, reason in zip(contest.pairs, estimate.chances, estimate.reasons, strict=True):
        if chance < high and contest.is_in_place(pair):
            # A fix's message often says too little to match by wording. A cascade asks its model instead.
            if not only_clear:
                verdicts[pair] = _verdict(True, chance, _IN_PLACE, estimate.reused)
        elif not low <= chance < high:
            verdicts[pair] = _verdict(chance >= high, chance, reason, estimate.reused)
    return verdicts


def _recorded(evidence: Evidence, judge: str) -> pl.DataFrame:
    """The judge's verdicts that came with the sources: those made here say whether they were reused."""
    return evidence.judgments.filter(
        pl.col("reused").is_null(), judge=judge, job="match", state="scored"
    ).select("run_id", "gold_version")


def _carried_over(
    evidence: Evidence, judge: str, recorded: pl.DataFrame, current: list[MatchInput]
) -> Iterator[tuple[str, Pair, JudgeAnswer]]:
    """Verdicts recorded on older gold still hold for the entries that have not changed."""
    if recorded.is_empty():
        return
    versions, gold = dict(recorded.iter_rows()), gold_by_version(evidence)
    case_of = dict(evidence.runs.select("run_id", "case_id").iter_rows())
    edges = rows_by("run_id", evidence.matches.filter(judge=judge))
    for run_id, _, findings, entries, _ in (contest for contest in current if contest.run_id in versions):
        earlier = {
            digest(defect): name for name, defect in gold.get((case_of[run_id], versions[run_id]), {}).items()
        }
        found = {(row["finding_id"], row["gold_id"]): row for row in edges[run_id]}
        for gold_id, defect in entries.items():
            for finding_id in findings if (old_id := earlier.get(digest(defect))) else ():
                edge = found.get((finding_id, old_id), {})
                verdict = _verdict(bool(edge), edge.get("confidence"), edge.get("reason"), reused=True)
                yield run_id, (finding_id, gold_id), verdict


def _ask(sized: list[MatchInput], verdicts: dict[str, Verdicts], judge: Judge, options: Options) -> None:
    """Fill in the open pairs from the cache, and then from the model."""
    system, version = pair_question.instructions(), pair_question.prompt_digest()
    open_pairs = [
        (contest, pair, key)
        for contest in sized
        for pair, key in pair_keys(contest, judge.payer, version).items()
        if pair not in verdicts[contest.run_id]
    ]
    with ScoreCache(options.output_dir) as cache:
        outcomes = {} if options.force else budget.cached(cache, KIND, [key for _, _, key in open_pairs])
        if judge.kind != names.AGENT and not options.cached_only:
            pending: dict[str, Question] = {
                key: pair_question.question(
                    system,
                    pair_question.content(contest.findings[ours]),
                    pair_question.content(contest.gold[theirs]),
                )
                for contest, (ours, theirs), key in open_pairs
                if key not in outcomes
            }
            budget.announce(judge.settings(), pending.values(), options.budget, _PURPOSE)
            if judge.kind == names.MODEL:
                cache.put(models_kind("match"), judge.model, "")
            outcomes |= budget.buy(
                cache, KIND, pending, judge.settings(), options.budget, _PURPOSE, force=options.force
            )
    for contest, pair, key in open_pairs:
        if outcome := outcomes.get(key):
            value = outcome.value and outcome.value | {"edge": pair_question.is_edge(outcome.value)}
            verdicts[contest.run_id][pair] = outcome._replace(value=value)
            # Runs that share a pair share its verdict, and only the first bears its cost.
            outcomes[key] = outcome._replace(usage=Usage())


def _rows(
    contest: MatchInput, judge: str, verdicts: Verdicts | None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A run's judgment and matches. One pair without a verdict leaves the whole run unscored."""
    whose = {"run_id": contest.run_id, "judge": judge}
    judgment = whose | {
        "job": "match",
        "gold_version": contest.gold_version,
        "state": "failed",
        "reused": False,
    }
    if verdicts is None:
        return judgment | {"error": f"the findings and gold make more than {MAX_PAIRS:,} pairs"}, []
    judgment |= budget.usage_columns(verdicts.values())
    if errors := [outcome.error for outcome in verdicts.values() if outcome.error]:
        return judgment | {
            "error": f"{len(errors):,} of {len(verdicts):,} pairs have no verdict ({errors[0]})"
        }, []
    edges = [
        whose
        | {
            "finding_id": pair[0],
            "gold_id": pair[1],
            "confidence": value["confidence"],
            "reason": value["reasoning"],
        }
        for pair in contest.pairs
        if (value := verdicts[pair].value) and value["edge"]
    ]
    return judgment | {"state": "scored"}, edges
