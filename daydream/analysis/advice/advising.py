"""``daydream.advise``: filters that would remove noise, each with its effect on unseen pull requests."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from daydream.analysis.advice import clauses
from daydream.analysis.advice.rated import Record, record_of
from daydream.analysis.advice.search import LEVEL, Goal, Search, parts_of
from daydream.analysis.gold.counting import run_counts
from daydream.analysis.stats.intervals import MIN_CASES, Codes, Flags, pooled
from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT
from daydream.support.wording import formatted

MOST_PROPOSALS = 5
KEEP_HITS = 0.9
_LEAST_NOISE = 0.05
"""Removing a smaller share of the noise is not worth a rule."""
_SHORTFALL = 0.03
"""How far the hits kept may fall short of the goal. Even a fitting rule often misses it narrowly."""
_SHARES = ("noise_removed", "hits_kept")

COLUMNS = {
    **dict.fromkeys(("keep", "drops"), TEXT),
    "recommended": FLAG,
    "reason": TEXT,
    **{f"{share}{end}": NUMBER for share in _SHARES for end in ("", "_low", "_high")},
    **dict.fromkeys(("f_before", "f_after", "p_value"), NUMBER),
    **dict.fromkeys(("cases", "noise", "noise_dropped", "hits", "hits_dropped", "serious_dropped"), COUNT),
    **dict.fromkeys(("searched", "held_out", "basis"), TEXT),
}


@dataclass(frozen=True)
class Effect:
    """What a rule did on the pull requests that its search did not see."""

    noise_removed: float
    noise_removed_low: float
    noise_removed_high: float
    hits_kept: float
    hits_kept_low: float
    hits_kept_high: float
    f_before: float
    f_after: float
    cases: int
    noise: int
    noise_dropped: int
    hits: int
    hits_dropped: int
    p_value: float | None = None


def advise(
    evidence: Evidence,
    reviewer: str | None = None,
    *,
    keep_hits: float = KEEP_HITS,
    beta: float | None = None,
    protect: bool = True,
    judge: str | None = None,
    basis: str | None = None,
) -> pl.DataFrame:
    """Search for short rules that remove a reviewer's noise and keep its hits.

    Every effect is measured on pull requests that the search did not see: the later 40% where there are
    dates. A rule is ``recommended`` only if it clearly beats dropping as many findings of each review at
    random. Where gold is incomplete, or developers ignore good comments, "noise" may hold real bugs.

    Args:
        evidence: Runs that have gold or outcomes. Other reviewers' findings help the search a little.
        reviewer: The reviewer to advise. It may be left out when there is only one.
        keep_hits: The share of hits, or of comments that were acted on, that a rule must keep.
        beta: Search for the best F-beta instead. Under 1 favours precision, over 1 recall.
        protect: Make every rule keep security findings and critical ones. Without it, ``serious_dropped``
            counts those that a rule drops, and ``drops`` says so.
        judge: The judge whose matches are used. By default it is chosen as ``leaderboard`` chooses it.
        basis: ``gold`` or ``outcomes``. By default, the one that rates more of the reviewer's findings.

    Returns:
        At most five rows, the best first, or none when no rule was found. ``keep`` is the rule in SQL, for
        ``what_if`` and ``advice.save_rules``, and ``drops`` says it in words. ``reason`` says why it is or is
        not ``recommended``. The effect is ``noise_removed`` and ``hits_kept``, each with 95% limits, and
        ``f_before`` and ``f_after``. ``held_out`` is ``later``, ``split`` or ``cross-validated``.

    Example:
        >>> runs = pl.DataFrame({"run_id": [f"r{n}" for n in range(40)], "reviewer": "bot"})
        >>> habits = pl.DataFrame({"severity": ["high", "low"], "outcome": ["acted_on", "ignored"]})
        >>> findings = runs.select("run_id").join(habits, how="cross")
        >>> evidence = daydream.Evidence.from_frames(runs=runs, findings=findings)
        >>> daydream.advise(evidence).select("drops", "recommended", "noise_removed", "hits_kept").row(0)
        ('findings of “low” severity', True, 1.0, 1.0)
    """
    if not 0 < keep_hits <= 1:
        raise DaydreamError(f"`keep_hits` is {keep_hits!r}; give a share above 0 and up to 1, such as 0.9.")
    if beta is not None and not beta > 0:
        raise DaydreamError(f"`beta` is {beta!r}; give a number above 0, such as 1.")
    return advice_for(record_of(evidence, reviewer, judge, basis), keep_hits, beta, protect=protect)


def advice_for(
    record: Record,
    keep_hits: float,
    beta: float | None,
    *,
    protect: bool,
    families: Sequence[str] = clauses.FAMILIES,
) -> pl.DataFrame:
    """``advise`` on a record: one search among all clauses, and one within each of these families."""
    if record.findings["case_id"].n_unique() < 2 * MIN_CASES or record.findings["useful"].n_unique() < 2:
        return pl.DataFrame(schema=COLUMNS)
    findings = record.everyone
    own, serious = findings.select(own=record.is_own, serious=clauses.SERIOUS.fill_null(False)).to_numpy().T
    useful = findings["useful"].to_numpy()
    known, fits = clauses.candidates(findings, record.is_own)
    if protect:
        fits = fits.multiply(~serious).tocsr()
        fits.eliminate_zeros()
    doubts = np.array([clause.doubt for clause in known])
    parts, design = parts_of(findings, record.is_own)
    goal = Goal(keep_hits, beta, _misses_per_hit(record))
    everything = Search(fits, doubts, own, _codes(findings["reviewer"]), _reviews(findings, own), parts, goal)
    unseen = own & np.logical_or.reduce([part.unseen for part in parts])

    rows, seen, overall_chance = list[dict[str, object]](), set[bytes](), 1.0
    for family in (None, *families):
        among = [index for index, clause in enumerate(known) if family in (None, clause.family)]
        search = replace(everything, fits=fits[among], doubts=doubts[among])
        if not among or not (chosen := search.rule(useful)):
            continue
        drops = search.dropped_by(chosen) & own
        if drops.tobytes() in seen:
            continue
        seen.add(drops.tobytes())
        dropped = search.dropped_unseen(useful)
        if not (effect := _effect(findings, dropped, unseen, search)):
            continue
        # Rules of one family are tested only after the search among all clauses has beaten chance. That keeps
        # the risk of any false advice at that one test's.
        reason, chance = _shortcoming(effect, goal), None
        if family is None:
            chance = overall_chance = search.chance(useful, dropped)
        elif overall_chance <= LEVEL and not reason:
            chance = search.chance(useful, dropped)
        if not reason and (chance is None or chance > LEVEL):
            reason = "It did not clearly beat dropping as many findings at random."
        rule, lost = [known[among[index]] for index in chosen], int((drops & serious).sum())
        warning = f" ({lost:,} of them security findings or critical ones)" if lost else ""
        rows.append(
            asdict(replace(effect, p_value=chance))
            | {
                "keep": clauses.as_condition(rule, protect=protect),
                "drops": clauses.in_words(rule) + warning,
                "recommended": not reason,
                "reason": reason or "It clearly beat dropping as many findings at random.",
                "serious_dropped": lost,
                "searched": family or "everything",
                "held_out": design,
                "basis": record.basis,
            }
        )
    # The order does not follow the measured effects, since picking their winner would flatter it again.
    return (
        pl.DataFrame(rows, schema=COLUMNS)
        .sort(~pl.col("recommended"), maintain_order=True)
        .head(MOST_PROPOSALS)
    )


def _codes(labels: pl.Series) -> Codes:
    return labels.rank("dense").to_numpy().astype(np.intp) - 1


def _reviews(findings: pl.DataFrame, own: Flags) -> Codes:
    """The groups within which chance is judged: reviews.

    A reviewer that mostly makes one finding leaves nothing to shuffle, so its lone findings form one group.
    """
    review = _codes(findings["run_id"])
    alone = own & (np.bincount(review)[review] == 1)
    return np.where(alone, review.max() + 1, review) if alone.sum() > own.sum() / 2 else review


def _misses_per_hit(record: Record) -> float:
    """Outcomes know of no misses, so there recall is the share of acted-on comments that are kept."""
    if record.gold is None:
        return 0.0
    counts = run_counts(record.gold).filter(record.is_own)
    return float(counts["fn"].sum()) / max(float(counts["tp"].sum()), 1)


def _by_case(findings: pl.DataFrame, dropped: Flags, unseen: Flags) -> pl.DataFrame:
    useful, gone = pl.col("useful"), pl.col("dropped")
    return (
        findings.select("case_id", "useful", dropped=dropped)
        .filter(unseen)
        .group_by("case_id")
        .agg(
            hits=useful.sum(),
            noise=(~useful).sum(),
            hits_dropped=(useful & gone).sum(),
            noise_dropped=(~useful & gone).sum(),
        )
        .cast({pl.UInt32: COUNT})
        .sort("case_id")
    )


def _f_score(hits: int, noise: int, known: float, beta: float) -> float:
    """F-beta, where ``known`` is the number of defects that there were to find."""
    return (1 + beta**2) * hits / (beta**2 * known + hits + noise)


def _effect(findings: pl.DataFrame, dropped: Flags, unseen: Flags, search: Search) -> Effect | None:
    """None when the unseen pull requests are too few, or lack hits or noise."""
    cases = _by_case(findings, dropped, unseen)
    totals = cases.drop("case_id").sum().row(0, named=True)
    if cases.height < MIN_CASES or not totals["hits"] or not totals["noise"]:
        return None
    useful, goal, estimates = findings["useful"].to_numpy(), search.goal, dict[str, Any]()
    for name, part, whole, among in (
        ("noise_removed", pl.col("noise_dropped"), "noise", ~useful),
        ("hits_kept", pl.col("hits") - pl.col("hits_dropped"), "hits", useful),
    ):
        value, low, high = pooled(cases, (), part, whole).select("value", "low", "high").row(0)
        # Cross-validation needs wider limits. Its folds chose each other's rules, which can double the
        # variance, and the rule that is proposed may differ from those that were measured.
        widening = 1.0 if len(search.parts) == 1 else math.sqrt(2)
        allowance = 2 * search.instability(useful, among)
        estimates[name] = value
        estimates[f"{name}_low"] = max(value - math.hypot(widening * (value - low), allowance), 0.0)
        estimates[f"{name}_high"] = min(value + math.hypot(widening * (high - value), allowance), 1.0)
    hits, noise, beta = totals["hits"], totals["noise"], goal.beta or 1.0
    known = hits * (1 + goal.misses_per_hit)
    return Effect(
        **estimates,
        **totals,
        f_before=_f_score(hits, noise, known, beta),
        f_after=_f_score(hits - totals["hits_dropped"], noise - totals["noise_dropped"], known, beta),
        cases=cases.height,
    )


def _shortcoming(effect: Effect, goal: Goal) -> str | None:
    """Why this effect is not worth having, whatever chance had to do with it."""
    if effect.noise_removed < _LEAST_NOISE:
        return "It removed too little noise to be worth a rule."
    if effect.noise_removed <= 1 - effect.hits_kept:
        return "It dropped as large a share of the hits as of the noise."
    if goal.beta is not None:
        return None if effect.f_after > effect.f_before else f"It did not raise F{goal.beta:g}."
    if effect.hits_kept < goal.keep_hits - _SHORTFALL or effect.hits_kept_high < goal.keep_hits:
        kept, wanted = (formatted(share, "percent") for share in (effect.hits_kept, goal.keep_hits))
        return f"It kept {kept} of the hits, short of {wanted}."
    return None
