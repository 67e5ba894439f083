"""Agents' attempts at tasks: success by arm, pass@k, flaky tasks, and whether the arms were treated alike."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import polars as pl

from daydream.analysis.comparing.comparison import Comparison, comparison
from daydream.analysis.labels import UNKNOWN, case_key
from daydream.analysis.stats.intervals import pooled
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.model import Evidence, from_frames, with_columns_held
from daydream.evidence.readers.omnibench.results import SETTINGS
from daydream.evidence.schema import FLAG, NUMBER, SCHEMAS, TEXT
from daydream.evidence.vocabulary import RECORDED

Counting = Literal["scored", "harbor"]
"""``scored`` leaves out attempts without a score. ``harbor`` counts them as failures, as Harbor does."""

_SCORES = (
    "success",
    "reward",
    "false_completion",
    "human_interventions",
    "interventions",
    "noop_precision",
    "recovery_success_rate",
)
_FURTHER = {
    **dict.fromkeys(["language", "difficulty", "agent_options", "task_version", *SETTINGS.values()], TEXT),
    **dict.fromkeys(["declared_differences", "gate_thresholds", "restored_files"], TEXT),
    **dict.fromkeys(["timed_out", "telemetry_complete", "task_valid", "baseline_arm"], FLAG),
}
_MAX_K = 10
POOLED = (
    "Several results files are pooled for {arms}. If a set-up or a task changed between them, the figures "
    "mix old and new; name one file instead."
)


def _arm_names(runs: pl.DataFrame) -> pl.Series:
    """An arm is a named arm of task results, or one agent set-up of one Harbor job.

    Each gets the shortest name that no other arm has.
    """
    job = pl.col("agent_options").is_not_null()
    own = ["source", "agent_options"]
    keys = runs.select(
        # A trial that never finished has not recorded its agent's name or model.
        name=pl.coalesce(
            "reviewer", pl.when(job).then(pl.col("reviewer").max().over(own)), "source"
        ).fill_null(UNKNOWN),
        source=pl.when(job).then("source"),
        model=pl.when(job).then(pl.col("model").fill_null(pl.col("model").max().over(own))),
        options="agent_options",
    )
    arms = keys.unique()
    label = pl.col("name")
    for parts in (
        ["source"],
        ["model"],
        ["source", "name"],
        ["name", "model"],
        ["name", "options"],
        keys.columns,
    ):
        other = pl.concat_str(parts, separator=" · ", ignore_nulls=True)
        arms = arms.with_columns(arm=label)
        if not arms["arm"].is_duplicated().any():
            break
        clash = pl.col("arm").is_duplicated()
        settles = (other.n_unique() == pl.len()).over("arm") & (other != "").all().over("arm")
        label = pl.when(clash & settles).then(other).otherwise("arm")
    return keys.join(arms.with_columns(arm=label), on=keys.columns, nulls_equal=True, maintain_order="left")[
        "arm"
    ]


def attempts(evidence: Evidence) -> pl.DataFrame:
    """List agents' attempts at tasks with hidden tests.

    Args:
        evidence: Runs, of which only the attempts at tasks are used.

    Returns:
        A row for each attempt: the columns of ``runs`` (``case_id`` is the task), its ``arm``, and scores
        such as ``success``, ``reward`` and ``false_completion``. ``success`` is null for an attempt without
        a score. ``round`` numbers each arm's attempts at a task, so that results from several files pair up.

    Example:
        >>> daydream.attempts(daydream.load("data/sample"))["arm"].n_unique()
        2
    """
    runs = evidence.runs.filter(pl.col("run_kind") == "task")
    runs = with_columns_held(runs.lazy().drop(*_SCORES, "arm", "round", strict=False), **_FURTHER).collect()
    runs = runs.with_columns(case_id=case_key().str.strip_prefix("\0"))
    scores = (
        evidence.scores.filter(
            pl.col("judge").fill_null(RECORDED) == RECORDED, pl.col("metric").is_in(_SCORES)
        )
        .group_by("run_id")
        .agg(pl.col("value").filter(pl.col("metric") == name).first().alias(name) for name in _SCORES)
    )
    lost = pl.when(pl.col("status") == "failed").then(0.0)
    success = pl.coalesce("success", (pl.col("reward") >= 1).cast(NUMBER), lost)
    measured = pl.all_horizontal(pl.col("input_tokens", "output_tokens", "cost_usd").is_not_null())
    return (
        runs.with_columns(arm=_arm_names(runs))
        .join(scores, on="run_id", how="left")
        .sort("arm", "case_id", "source", "attempt", "started_at", "run_id", nulls_last=True)
        .with_columns(
            pl.col("language", "difficulty", "title")
            .fill_null(strategy="forward")
            .fill_null(strategy="backward")
            .over("case_id"),
            success=success,
            reward=pl.coalesce("reward", success),
            telemetry_complete=pl.coalesce("telemetry_complete", measured),
            round=pl.when((pl.col("attempt").drop_nulls().n_unique() == pl.len()).over("arm", "case_id"))
            .then("attempt")
            .otherwise(pl.int_range(1, pl.len() + 1).over("arm", "case_id")),
        )
    )


def matchups(
    frame: pl.DataFrame, baseline: str | None = None, candidate: str | None = None
) -> list[tuple[str, str]]:
    """The baseline and candidate of each comparison: arms that were scored on some of the same tasks.

    Unless it is named, the baseline is the arm called ``raw`` or ``baseline``, or else the
    manifest's first arm, or else the first to start.
    """
    usual = pl.col("arm").is_in(["raw", "baseline"])
    arms = (
        frame.group_by("arm")
        .agg(
            pl.col("started_at").min(),
            later=~pl.col("baseline_arm").any(),
            tasks=pl.col("case_id").filter(pl.col("success").is_not_null()).unique(),
        )
        .sort(~usual, "later", "started_at", "arm", nulls_last=True)
    )
    tasks = {arm: set(cases) for arm, cases in arms.select("arm", "tasks").rows()}
    for name in (baseline, candidate):
        if name is not None and name not in tasks:
            raise unknown_name("arm", name, tasks)
    if baseline and baseline == candidate:
        raise DaydreamError("The baseline and the candidate are the same arm; name two different ones.")
    if baseline and candidate:
        return [(baseline, candidate)]
    order = sorted(tasks, key=lambda arm: (arm != baseline, arm == candidate))
    found: dict[str, str] = {}
    for first, second in combinations(order, 2):
        if tasks[first] & tasks[second] and candidate in (None, second) and baseline in (None, first):
            found.setdefault(second, first)
    return [(first, second) for second, first in found.items()]


def paired_verdict(frame: pl.DataFrame, baseline: str, candidate: str) -> Comparison:
    """The comparison of two arms, task by task. Success alone is the measure of quality.

    False completions are failures too, so testing them as well would only dilute that test.
    """
    both = frame.filter(pl.col("arm").is_in([baseline, candidate]))
    graded = not both["reward"].drop_nulls().is_in([0.0, 1.0]).all()
    quality = "reward" if graded else "success"
    costs = [
        name
        for name in ("cost_usd", "duration_s")
        if both.filter(pl.col(name).is_not_null())["arm"].n_unique() == 2
    ]
    evidence = from_frames(
        runs=both.select(*SCHEMAS["runs"], "arm").with_columns(reviewer=None),
        scores=both.select(
            "run_id", judge=pl.lit(RECORDED), metric=pl.lit(quality), value=quality
        ).drop_nulls(),
    )
    return comparison(evidence, "arm", baseline, candidate, [quality, *costs])


def rates(frame: pl.DataFrame, metric: str, by: Sequence[str] = ()) -> pl.DataFrame:
    """Each arm's share of attempts with this outcome, and an interval that treats the task as the unit."""
    return pooled(frame, ["arm", *by], numerator=metric, denominator=pl.lit(1.0))


def task_results(evidence: Evidence) -> pl.DataFrame:
    """Sum up how each agent set-up did at tasks with hidden tests.

    Args:
        evidence: Runs, of which only the attempts at tasks are used.

    Returns:
        A row for each ``arm``: its ``attempts``, how many were ``scored`` and ``passed``, the ``success`` and
        ``false_completion`` rates with 95% intervals that take the task as the unit, and mean cost and time.

    Example:
        >>> results = daydream.task_results(daydream.load("data/sample"))
        >>> (results["success"] == results["passed"] / results["scored"]).all()
        True
    """
    return by_arm(attempts(evidence))


def by_arm(frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each arm: its counts, its success and false completions with intervals, its cost and time."""
    ran = pl.col("success").is_not_null()
    summary = frame.group_by("arm").agg(
        attempts=pl.len(),
        scored=ran.sum(),
        unscored=(~ran).sum(),
        passed=pl.col("success").sum().cast(pl.Int64),
        tasks=pl.col("case_id").filter(ran).n_unique(),
        timed_out=pl.col("timed_out").sum(),
        reward=pl.col("reward").mean(),
        claims_checked=pl.col("false_completion").count(),
        false_completions=pl.col("false_completion").sum().cast(pl.Int64),
        cost_usd=pl.col("cost_usd").filter(ran).mean(),
        priced=pl.col("cost_usd").filter(ran).count(),
        duration_s=pl.col("duration_s").filter(ran).mean(),
        timed=pl.col("duration_s").filter(ran).count(),
        tokens=(pl.col("input_tokens") + pl.col("output_tokens")).filter(ran).mean(),
        metered=(pl.col("input_tokens") + pl.col("output_tokens")).filter(ran).count(),
    )
    for metric in ("success", "false_completion"):
        names = {"value": metric, "low": f"{metric}_low", "high": f"{metric}_high"}
        summary = summary.join(rates(frame, metric).select("arm", *names).rename(names), on="arm", how="left")
    return summary.sort("arm")


def by_task(frame: pl.DataFrame, counting: Counting = "scored") -> pl.DataFrame:
    """``scored`` and ``passed`` attempts for each arm and task."""
    success = pl.col("success").fill_null(0) if counting == "harbor" else pl.col("success")
    return (
        frame.group_by("arm", "case_id")
        .agg(scored=success.count().cast(pl.Int64), passed=success.sum().cast(pl.Int64))
        .filter(pl.col("scored") > 0)
        .sort("arm", "case_id")
    )


def pass_at_k(frame: pl.DataFrame, counting: Counting = "scored") -> pl.DataFrame:
    """The chance that at least one of k attempts passes (``pass_at_k``) and that all do (``all_of_k``).

    Both are unbiased estimates, averaged over the ``tasks`` that have k attempts or more. k goes up to the
    number of attempts that most of an arm's tasks have.
    """
    n, c, k = pl.col("scored"), pl.col("passed"), pl.col("k")
    most = n.quantile(0.5, "higher").over("arm").cast(pl.Int64).clip(upper_bound=_MAX_K)
    draws = (
        by_task(frame, counting).with_columns(k=pl.int_ranges(1, pl.min_horizontal(n, most) + 1)).explode("k")
    )

    def all_drawn_from(count: pl.Expr) -> pl.Expr:
        return ((count - k + 1).clip(0) / (n - k + 1)).cum_prod().over("arm", "case_id")

    draws = draws.with_columns(pass_at_k=1 - all_drawn_from(n - c), all_of_k=all_drawn_from(c))
    result = draws.group_by("arm", "k").agg(tasks=pl.len())
    for metric in ("pass_at_k", "all_of_k"):
        names = {"value": metric, "low": f"{metric}_low", "high": f"{metric}_high"}
        result = result.join(
            rates(draws, metric, ["k"]).select("arm", "k", *names).rename(names), on=["arm", "k"]
        )
    return result.sort("arm", "k")


def rerun_arms(frame: pl.DataFrame) -> list[str]:
    """The arms that hold some task's run twice, as when the results of several days are read together."""
    scored = frame.filter(pl.col("agent_options").is_null()).drop_nulls(["attempt", "success"])
    twice = scored.filter(pl.struct("arm", "case_id", "attempt").is_duplicated())
    return twice["arm"].unique().sort().to_list()


def flaky(frame: pl.DataFrame) -> pl.DataFrame:
    """The tasks that an arm both passed and failed, the most evenly split first."""
    mixed = by_task(frame).filter(pl.col("passed") > 0, pl.col("passed") < pl.col("scored"))
    return mixed.sort((pl.col("passed") / pl.col("scored") - 0.5).abs().round(9), "case_id", "arm")


def won_and_lost(frame: pl.DataFrame, baseline: str, candidate: str) -> tuple[int, int, int]:
    """On how many tasks the candidate's mean reward was higher than the baseline's, lower, and the same."""
    before, after = (pl.col("reward").filter(pl.col("arm") == arm).mean() for arm in (baseline, candidate))
    gaps = frame.group_by("case_id").agg(gap=(after - before).round(9))["gap"]
    return int((gaps > 0).sum()), int((gaps < 0).sum()), int((gaps == 0).sum())


def ratio(frame: pl.DataFrame, baseline: str, candidate: str, amount: pl.Expr) -> dict[str, float] | None:
    """The candidate's amount over the baseline's on the tasks where both are known, each task counting once.

    Gives ``value``, ``low``, ``high`` and the number of ``cases``.
    """
    sides = {"numerator": candidate, "denominator": baseline}
    means = (
        frame.filter(pl.col("success").is_not_null())
        .group_by("case_id")
        .agg(amount.filter(pl.col("arm") == arm).mean().alias(side) for side, arm in sides.items())
    )
    found = pooled(means, share=False).drop_nulls("value").with_columns(pl.col("low").clip(0))
    return found.row(0, named=True) if found.height else None


def differences(frame: pl.DataFrame, baseline: str, candidate: str) -> pl.DataFrame:
    """The settings in which two arms differed on the same task, and whether the manifest declared it."""
    ran = frame.filter(pl.col("arm").is_in([baseline, candidate]), pl.col("success").is_not_null())
    declared = pl.col("declared_differences").str.split(",").list.contains(pl.col("setting")).fill_null(False)
    settings = [*SETTINGS.values(), "head_sha", "task_version"]
    index = ["arm", "case_id", "declared_differences", "timed_out"]
    values = ran.select(*index, *settings).unpivot(settings, index=index, variable_name="setting")
    held = {
        side: pl.col("value").filter(pl.col("arm") == arm).drop_nulls().unique().sort()
        for side, arm in (("baseline", baseline), ("candidate", candidate))
    }
    return (
        values.group_by("setting", "case_id")
        .agg(declared=declared.all(), **held)
        .filter(pl.col("baseline") != pl.col("candidate"), *(pl.col(side).list.len() > 0 for side in held))
        .group_by("setting", "declared")
        .agg(pl.col(*held).explode().unique().sort(), tasks=pl.len())
        .sort("declared", "setting")
    )
