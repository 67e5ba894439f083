"""``daydream.what_if``: a reviewer as it would have been with a filter, a cap or a partner."""

import polars as pl

from daydream.analysis.advice.reviewers import reviews, runs_of
from daydream.analysis.advice.rules import Rule, check_cap
from daydream.analysis.gold.counting import choose_gold_basis
from daydream.analysis.judges import offline_fallback
from daydream.errors import DaydreamError
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import TEXT
from daydream.judging.model.pair_question import CONTENT

_USAGE = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
_FINDING = ["run_id", "finding_id"]
_ADDED = "added:"


def what_if(
    evidence: Evidence,
    reviewer: str | None = None,
    *,
    keep: str | pl.Expr | None = None,
    cap: int | None = None,
    add: str | None = None,
    agree: str | None = None,
    name: str | None = None,
) -> Evidence:
    """Add a variant of a reviewer, for ``compare`` and ``leaderboard`` to judge on the same cases.

    No reviewer is run and no judge is paid: findings keep their recorded matches and outcomes. The steps
    apply in the order ``add``, ``agree``, ``keep``, ``cap``. Whether two findings say the same is decided
    by the offline matcher from their text and place, never from the gold, which a real pipeline lacks.

    Args:
        evidence: Runs with their findings.
        reviewer: The reviewer to vary. It may be left out when there is only one.
        keep: An SQL condition or a Polars expression on a finding's columns. Only findings for which it is
            true stay. It may also use ``position``, ``repetition``, ``confidence_score`` and ``words``.
        cap: The most findings to keep in a review: the most severe, and among equals the first.
        add: A second reviewer, whose findings are added unless the first already made them. Costs are summed.
        agree: A second reviewer, or the same one for another attempt. Only what both found stays.
        name: The variant's name as a reviewer. By default ``"<reviewer> (what if)"``.

    Returns:
        The evidence with the variant's runs added. With ``add`` or ``agree`` the variant has only the cases
        that both reviewed. Its runs name their originals in ``variant_of``.

    Example:
        >>> evidence = daydream.Evidence.from_frames(
        ...     runs=pl.DataFrame({"run_id": ["r1"], "reviewer": "bot", "case_id": "shop#1"}),
        ...     findings=pl.DataFrame(
        ...         {"run_id": "r1", "title": ["A socket leaks", "A typo"], "severity": ["high", "low"]}
        ...     ),
        ...     gold=pl.DataFrame({"case_id": "shop#1", "title": ["A socket leaks"]}),
        ... )
        >>> after = daydream.what_if(evidence, "bot", keep="severity <> 'low'", name="after")
        >>> daydream.leaderboard(after).select("reviewer", "tp", "fp").rows()
        [('after', 1, 0), ('bot', 1, 1)]
    """
    check_cap(cap)
    if keep is None and cap is None and add is None and agree is None:
        raise DaydreamError("There is nothing to vary; give `keep`, `cap`, `add` or `agree`.")
    if not isinstance(keep, str | pl.Expr | None):
        raise DaydreamError(f"`keep` is {keep!r}; give an SQL condition or a Polars expression.")
    runs = _with_recorded_findings(evidence, runs_of(evidence, reviewer))
    name = name or f"{reviewer or runs['reviewer'][0] or 'reviewer'} (what if)"
    if reviews(evidence).select(((pl.col("reviewer") == name) | (pl.col("setup") == name)).any()).item():
        raise DaydreamError(f"There is already a reviewer {name!r}; give the variant another `name`.")
    if evidence.cases.height:
        # Matching first lets both sides share one set of verdicts.
        evidence = choose_gold_basis(evidence).evidence

    variant = _alone(evidence, runs)
    if add is not None:
        variant = _with_added(variant, evidence, add)
    if agree is not None:
        variant = _with_agreed(variant, evidence, agree)
    kept = variant.findings.filter(Rule(keep, cap).held_back(variant.findings).is_null())
    return _joined(evidence, variant.replace(findings=kept), name)


def _with_recorded_findings(evidence: Evidence, runs: pl.DataFrame) -> pl.DataFrame:
    """A run whose findings are only counted, or not known at all, cannot be filtered."""
    listed = pl.col("run_id").is_in(evidence.findings["run_id"].implode())
    usable = runs.filter(listed | (pl.col("finding_count") == 0) | (pl.col("status") == "failed"))
    if usable.is_empty():
        raise DaydreamError("No run of that reviewer has its findings recorded, so there is nothing to vary.")
    return usable


def _alone(evidence: Evidence, runs: pl.DataFrame) -> Evidence:
    """The tables that a variant needs, for these runs. Scores are left out, since they judged other text."""
    own = pl.col("run_id").is_in(runs["run_id"].implode())
    return model.from_frames(
        runs=runs,
        findings=evidence.findings.filter(own),
        matches=evidence.matches.filter(own),
        judgments=evidence.judgments.filter(own, job="match").drop(_USAGE),
        cases=evidence.cases,
        gold=evidence.gold,
    )


def _partners(runs: pl.DataFrame, evidence: Evidence, second: str) -> pl.DataFrame:
    """For each ``run_id``, the ``partner`` run of the second reviewer on the same change."""
    others = _with_recorded_findings(evidence, runs_of(evidence, second))
    change = pl.coalesce("case_id", "head_sha")
    # A pull request's commits are told apart only when both reviewers recorded them.
    if not runs["head_sha"].has_nulls() and not others["head_sha"].has_nulls():
        change = pl.concat_str("case_id", "head_sha", separator=" ", ignore_nulls=True)
    ours, theirs = (
        side.sort("attempt", "started_at", maintain_order=True)
        .select("run_id", change=change)
        .with_columns(turn=pl.int_range(pl.len()).over("change"), turns=pl.len().over("change"))
        for side in (runs, others)
    )
    # Attempts are paired in order. A reviewer's partner in itself is its next attempt.
    step = int(runs["run_id"].is_in(others["run_id"].implode()).any())
    pairs = ours.join(theirs.rename({"run_id": "partner"}), on="change").filter(
        (pl.col("turn") + step) % pl.col("turns_right") == pl.col("turn_right"),
        pl.col("run_id") != pl.col("partner"),
    )
    if pairs.is_empty():
        raise DaydreamError(
            f"{second!r} has no other run on any of these cases; name a reviewer that reviewed the same ones."
        )
    return pairs.select("run_id", "partner")


def _paired(variant: Evidence, evidence: Evidence, second: str) -> tuple[Evidence, pl.DataFrame]:
    """The variant on the cases that have a partner, bearing both costs, and each run's partner."""
    pairs = _partners(variant.runs, evidence, second)
    theirs = evidence.runs.select(pl.col(*_USAGE, "duration_s").name.prefix("_"), partner="run_id")
    runs = (
        variant.runs.join(pairs.join(theirs, on="partner"), on="run_id", maintain_order="left")
        .with_columns(pl.col(name) + pl.col(f"_{name}") for name in _USAGE)
        # The two would run side by side.
        .with_columns(
            duration_s=pl.concat_list("duration_s", "_duration_s").list.sort(nulls_last=True).list.last()
        )
        .select(variant.runs.columns)
    )
    return _alone(variant, runs), pairs


def _of_partner(table: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """The partners' rows of a table, under the ids of the runs that they are paired with."""
    rows = table.rename({"run_id": "partner"}).join(pairs, on="partner", maintain_order="left")
    return rows.select(table.columns)


def _same_findings(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """``run_id``, ``finding_id`` and ``their_id`` of each two findings that report the same thing."""
    if len({side["extractor"].is_null().all() for side in (ours, theirs) if side.height}) > 1:
        raise DaydreamError(
            "One reviewer's findings were extracted by a judge and the other's were not, so they cannot be "
            "combined; give both reviewers' findings in the same form."
        )
    review = pl.concat_str("run_id", "extractor", separator="\0", ignore_nulls=True)
    keys = ours.select(review.alias("review"), "run_id").unique()
    # The second reviewer's findings stand in for gold.
    contest = model.from_frames(
        runs=keys.select(run_id="review", case_id="review"),
        findings=ours.select("finding_id", *CONTENT, run_id=review),
        gold=theirs.select(*CONTENT, case_id=review, gold_id="finding_id", gold_version=pl.lit(None, TEXT)),
    )
    same = offline_fallback.matched(contest).matches.select("finding_id", review="run_id", their_id="gold_id")
    return same.join(keys, on="review").drop("review")


def _with_agreed(variant: Evidence, evidence: Evidence, second: str) -> Evidence:
    variant, pairs = _paired(variant, evidence, second)
    same = _same_findings(variant.findings, _of_partner(evidence.findings, pairs))
    return variant.replace(
        findings=variant.findings.join(same, on=_FINDING, how="semi", maintain_order="left")
    )


def _with_added(variant: Evidence, evidence: Evidence, second: str) -> Evidence:
    variant, pairs = _paired(variant, evidence, second)
    theirs = _of_partner(evidence.findings, pairs)
    repeated = _same_findings(variant.findings, theirs).select("run_id", finding_id="their_id")
    new = theirs.join(repeated, on=_FINDING, how="anti", maintain_order="left")
    new_matches = _of_partner(evidence.matches, pairs).join(new, on=_FINDING, how="semi")
    renamed = (_ADDED + pl.col("finding_id")).alias("finding_id")

    # A judge's verdict stands only where it scored both runs.
    scored = _of_partner(evidence.judgments.filter(job="match", state="scored"), pairs)
    judgments = variant.judgments.join(scored, on=["run_id", "judge"], how="semi")
    return model.with_tables(variant, judgments=judgments).replace(
        findings=pl.concat([variant.findings, new.with_columns(renamed)], how="diagonal_relaxed"),
        matches=pl.concat([variant.matches, new_matches.with_columns(renamed)], how="diagonal_relaxed"),
    )


def _joined(evidence: Evidence, variant: Evidence, name: str) -> Evidence:
    """Add the variant's rows under new ids. A run without a case becomes one, so that the two sides pair."""
    is_varied = pl.col("run_id").is_in(variant.runs["run_id"].implode())
    case = pl.when(pl.col("case_id").is_null() & pl.col("head_sha").is_null()).then("run_id")
    originals = evidence.runs.with_columns(case_id=pl.coalesce("case_id", pl.when(is_varied).then(case)))
    renamed = (pl.col("run_id") + f" ({name})").alias("run_id")
    runs = variant.runs.with_columns(
        renamed, reviewer=pl.lit(name), variant_of="run_id", case_id=pl.coalesce("case_id", case)
    )
    tables = {
        table: model.table(variant, table).with_columns(renamed)
        for table in ("findings", "matches", "judgments")
    }
    return model.with_rows(model.with_tables(evidence, runs=originals), runs=runs, **tables)
