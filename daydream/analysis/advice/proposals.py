"""The few changes most worth making to a reviewer, in plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from daydream.analysis.advice import conditions, facts, misses
from daydream.analysis.advice.advising import KEEP_HITS, MOST_PROPOSALS, advice_for
from daydream.analysis.advice.rated import GOLD, record_of
from daydream.analysis.advice.reviewers import SIZE, on_newest_cases
from daydream.analysis.advice.search import parts_of
from daydream.analysis.advice.spend import SLICES, spend_of
from daydream.analysis.labels import noun
from daydream.analysis.stats.intervals import ALPHA, MIN_CASES, holm, pooled, two_sided_p
from daydream.analysis.stats.paired import jackknife
from daydream.evidence.model import Evidence
from daydream.evidence.schema import TEXT
from daydream.support.wording import counted, formatted, listed, span

_EXAMPLE = pl.Struct(dict.fromkeys(("case_id", "run_id", "finding_id", "gold_id", "text"), TEXT))
_COLUMNS = {**dict.fromkeys(("action", "headline", "effect", "keep"), TEXT), "examples": pl.List(_EXAMPLE)}
_NOTABLE_SHARE = 0.15
"""A cause of misses, or a slice of the spend, must be at least this share of the whole."""
_UNSEEN = {
    "later": "later pull requests, which the search did not see",
    "split": "pull requests that the search did not see",
    "cross-validated": "pull requests, each judged by a search that did not see it",
}
_CAUSES = {
    misses.FAILED: "Find out why {reviewer} failed on {cases}",
    misses.SILENT: "Find out why {reviewer} said nothing on {cases}",
    misses.UNREAD: "Have {reviewer} read every changed file: it skipped one with a defect on {cases}",
}


class Proposal(NamedTuple):
    action: str
    headline: str
    effect: str
    keep: str | None
    examples: list[dict[str, str | None]]


def proposals(
    evidence: Evidence,
    reviewer: str | None = None,
    *,
    rules: pl.DataFrame | None = None,
    judge: str | None = None,
    basis: str | None = None,
    newest: int | None = None,
) -> pl.DataFrame:
    """At most five changes worth making, the best supported first. No rows means nothing is worth changing.

    The effects of a filter and of a saving are measured. The others say how much there is to gain.

    Args:
        evidence: Runs that have gold or outcomes.
        reviewer: The reviewer. It may be left out when there is only one.
        rules: The result of ``advise``, if you want other than its defaults.
        judge: The judge whose matches are used. By default it is chosen as ``leaderboard`` chooses it.
        basis: ``gold`` or ``outcomes``, as for ``rated_findings``.
        newest: Look only at this many of the reviewer's newest pull requests, which is quicker.

    Returns:
        A row for each proposal: its ``action`` (``filter``, ``coverage``, ``prompt`` or ``spend``), a
        ``headline``, the expected ``effect``, a filter's ``keep``, and the ``examples`` behind it.

    Example:
        >>> from daydream import advice
        >>> runs = pl.DataFrame({"run_id": [f"r{n}" for n in range(40)], "reviewer": "bot"})
        >>> habits = pl.DataFrame({"severity": ["high", "low"], "outcome": ["acted_on", "ignored"]})
        >>> findings = runs.select("run_id").join(habits, how="cross")
        >>> evidence = daydream.Evidence.from_frames(runs=runs, findings=findings)
        >>> advice.proposals(evidence)["headline"].to_list()
        ['Hold back findings of “low” severity.']
    """
    if newest is not None:
        evidence = on_newest_cases(evidence, reviewer, newest)
    record = record_of(evidence, reviewer, judge, basis)
    if rules is None:
        rules = advice_for(record, KEEP_HITS, None, protect=True, families=())
    defects = misses.defects_of(record)
    found = [
        *_filters(rules.filter("recommended").head(1), record.findings),
        *_coverage(defects, reviewer or record.runs["reviewer"][0] or "the reviewer"),
        *_blind_spot(defects),
        *_wasted_spend(spend_of(record)),
        *_found_by_others(defects),
    ]
    return pl.DataFrame([each._asdict() for each in found[:MOST_PROPOSALS]], schema=_COLUMNS)


def _percent(share: float | None) -> str:
    return formatted(share, "percent")


def _examples(rows: pl.DataFrame) -> list[dict[str, str | None]]:
    """The rows in an order that takes one from each pull request before it takes a second."""
    spread = rows.sort(pl.int_range(pl.len()).over("case_id"), maintain_order=True)
    return spread.select(name for name, _ in _EXAMPLE if name in rows.columns).to_dicts()


def _filters(rules: pl.DataFrame, rated: pl.DataFrame) -> Iterator[Proposal]:
    for rule in rules.iter_rows(named=True):
        noise, hits = (
            f"{_percent(rule[name])} ({span(rule[f'{name}_low'], rule[f'{name}_high'], 'percent')})"
            for name in ("noise_removed", "hits_kept")
        )
        good = "hits" if rule["basis"] == GOLD else "comments that were acted on"
        effect = (
            f"Expect it to remove {noise} of the noise and keep {hits} of the {good}. "
            f"That was measured on {rule['cases']:,} {_UNSEEN[rule['held_out']]}."
        )
        dropped = rated.filter(~conditions.holds(rule["keep"], rated).fill_null(False))
        examples = _examples(
            dropped.sort("useful", maintain_order=True).with_columns(text=facts.TEXT_OF_DEFECT)
        )
        yield Proposal("filter", f"Hold back {rule['drops']}.", effect, rule["keep"], examples)


def _room(missed: pl.DataFrame, chances: int, rest: pl.DataFrame) -> str:
    """What would be gained if some defects were found as often as the rest are."""
    rate = pooled(rest, (), pl.col("found").cast(pl.Int64), pl.lit(1))
    if rate.is_empty() or not rate["value"][0]:
        return ""
    found = chances - missed.height
    gain, low, high = (max(chances * rate[end][0] - found, 0) for end in ("value", "low", "high"))
    return (
        f" At its rate elsewhere, {_percent(rate['value'][0])}, it would find about {gain:,.0f} more "
        f"({span(low, high, 'count')})."
    )


def _coverage(defects: pl.DataFrame, reviewer: str) -> Iterator[Proposal]:
    all_missed = defects.filter(~pl.col("found")).height
    rest = defects.filter(~pl.col("cause").is_in(list(_CAUSES)).fill_null(False))
    for cause, headline in _CAUSES.items():
        missed = defects.filter(cause=cause)
        if (cases := missed["case_id"].n_unique()) < 3 or missed.height < _NOTABLE_SHARE * all_missed:
            continue
        among = f"{cases:,} of {counted(defects['case_id'].n_unique(), 'pull request')}"
        effect = f"They hold {missed.height:,} of its {counted(all_missed, 'miss', 'misses')}."
        if by_others := missed.filter(pl.col("found_by").list.len() > 0).height:
            effect += f" Others found {by_others:,} of those."
        effect += _room(missed, missed.height, rest)
        yield Proposal(
            "coverage", f"{headline.format(reviewer=reviewer, cases=among)}.", effect, None, _examples(missed)
        )


def _found_less_often(defects: pl.DataFrame, among: pl.Expr) -> float:
    """The p-value for a group's lower recall: Fisher's, or if larger, one that allows for pull requests."""
    found = pl.col("found")
    cases = defects.group_by("case_id").agg(
        rest_found=(found & ~among).sum(), rest=(~among).sum(), found=(found & among).sum(), size=among.sum()
    )
    totals = cases.drop("case_id").to_numpy().T.astype(float)
    difference, variance, _ = jackknife(*totals)
    informative = min((totals[1] > 0).sum(), (totals[3] > 0).sum())
    if informative < MIN_CASES or not difference < 0 < variance:
        return 1.0
    rest_found, rest, hits, size = totals.sum(axis=1)
    from scipy.stats import hypergeom  # slow to import

    exact = 2 * hypergeom.cdf(hits, size + rest, hits + rest_found, size)
    return float(max(two_sided_p(difference / variance**0.5, informative - 1), exact))


def _blind_spot(defects: pl.DataFrame) -> Iterator[Proposal]:
    """The sort of defect that is most clearly found less often than the rest, where the reviewer spoke."""
    seen = defects.filter(~pl.col("cause").is_in([misses.FAILED, misses.SILENT]).fill_null(False))
    groups = [
        (column, value)
        for column in ("kind", "theme", "language", SIZE)
        for value, cases in sorted(
            seen.drop_nulls(column).group_by(column).agg(pl.col("case_id").n_unique()).rows()
        )
        if value != "other" and cases >= MIN_CASES
    ]
    chances = holm([_found_less_often(seen, pl.col(column).eq_missing(value)) for column, value in groups])
    if not groups or min(chances) > ALPHA:
        return
    column, value = groups[chances.index(min(chances))]
    among, rest = seen.filter(pl.col(column) == value), seen.filter(pl.col(column).ne_missing(value))
    missed = among.filter(~pl.col("found"))
    what = f"defects of the {column}" if column in ("kind", "theme") else f"changes whose {column} is"
    effect = (
        f"It found {among.height - missed.height:,} of {among.height:,}.{_room(missed, among.height, rest)}"
    )
    yield Proposal("prompt", f"Have it look harder at {what} “{value}”.", effect, None, _examples(missed))


def _found_by_others(defects: pl.DataFrame) -> Iterator[Proposal]:
    """Misses that are within reach, since at least half of the other reviewers found them."""
    finders, others = pl.col("found_by").list.len(), defects["found_by"].explode().drop_nulls().n_unique()
    missed = defects.filter(
        pl.col("cause").is_in([misses.NEARBY, misses.ELSEWHERE]), finders >= max(others / 2, 1)
    )
    if missed["case_id"].n_unique() < MIN_CASES:
        return
    themes = missed.filter(pl.col("theme") != "other").group_by("theme").len().filter(pl.col("len") > 1)
    commonest = [
        f"“{theme}” ({count})"
        for theme, count in themes.sort(-pl.col("len").cast(pl.Int64), "theme").head(3).rows()
    ]
    who = "another reviewer" if others <= 2 else f"at least half of the other {others} reviewers"
    found = int(defects["found"].sum())
    effect = (
        f"It passed over {missed.height:,} defects that {who} found. "
        f"Finding them would raise recall from {_percent(found / defects.height)} to "
        f"{_percent((found + missed.height) / defects.height)}."
    )
    if commonest:
        effect += f" The commonest themes are {listed(commonest)}."
    headline = f"Aim the prompt at defects like the {missed.height:,} that others found and it did not."
    yield Proposal(
        "prompt",
        headline,
        effect,
        None,
        _examples(missed.sort(finders, descending=True, maintain_order=True)),
    )


def _wasted_spend(spend: pl.DataFrame) -> Iterator[Proposal]:
    """The slice of runs whose share of the cost most exceeds its share of the useful findings."""
    if (
        spend["case_id"].n_unique() < 4 * MIN_CASES
        or not spend["useful"].sum()
        or not spend["cost_usd"].sum()
    ):
        return
    [part], design = parts_of(spend, pl.lit(True), may_cross_validate=False)
    searched, unseen = spend.filter(part.searched), spend.filter(part.unseen)
    shares = pl.col("cost_usd", "useful") / pl.col("cost_usd", "useful").sum().over("variable")
    slices = (
        searched.unpivot(SLICES, index=["cost_usd", "useful"])
        .with_columns(shares)
        .drop_nulls("value")
        .group_by("variable", "value")
        .agg(pl.col("cost_usd", "useful").sum())
        .sort(2 * pl.col("useful") - pl.col("cost_usd"), "variable", "value")
    )
    column, value = slices["variable", "value"].row(0)
    among = pl.col(column).eq_missing(value)
    cost, useful = (
        pooled(unseen, (), pl.col(name) * among, name).row(0, named=True) for name in ("cost_usd", "useful")
    )
    if (
        useful["value"] is None
        or not max(_NOTABLE_SHARE, 3 * useful["value"], useful["high"]) <= cost["value"]
    ):
        return
    runs = {"round": f"every {value}", "status": f"runs that end as {value}"}.get(column)
    effect = (
        f"They take {_percent(cost['value'])} of the spend and bring {_percent(useful['value'])} "
        f"({span(useful['low'], useful['high'], 'percent')}) of the useful findings. "
        f"That was measured on {useful['cases']:,} {_UNSEEN[design]}."
    )
    dearest = spend.filter(among, useful=0).sort("cost_usd", descending=True, maintain_order=True)
    texts = [f"{formatted(cost, 'usd')} and no useful finding" for cost in dearest["cost_usd"]]
    headline = f"Spend less on {runs or f'runs whose {noun(column)} is “{value}”'}."
    yield Proposal(
        "spend", headline, effect, None, _examples(dearest.with_columns(text=pl.Series(texts, dtype=TEXT)))
    )
