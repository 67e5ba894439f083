"""Where tokens, money and time went."""

import polars as pl

from daydream.analysis.gold.counting import ONE_TO_ONE, choose_gold_basis, run_counts
from daydream.analysis.labels import configurations
from daydream.evidence import model
from daydream.evidence.model import Evidence, with_columns_held
from daydream.evidence.schema import NUMBER, TEXT
from daydream.evidence.vocabulary import RECORDED

TOKENS = ("input_tokens", "cached_tokens", "output_tokens")
BEHAVIOUR = ("coverage", "grounding_rate", "erosion", "verbosity")
OUTLYING = ("cost_usd", "duration_s", "input_tokens")
OUTLIER_SCORE = 3.5
"""Iglewicz and Hoaglin's limit for the modified z-score."""
OUTLIER_RATIO = 2
FEWEST_PEERS = 8
_COST = pl.col("cost_usd")


def known_sum(name: str) -> pl.Expr:
    """A column's sum, which is null and not 0 when no value is known."""
    return pl.when(pl.col(name).is_not_null().any()).then(pl.col(name).sum()).alias(name)


def usage_by(evidence: Evidence, *by: str) -> pl.DataFrame:
    """Steps, tokens, time and cost for each group of steps, in order of first appearance.

    ``cost_usd`` is null unless every step that used tokens has a cost; ``known_usd`` adds those that do.
    """
    used = pl.sum_horizontal("input_tokens", "output_tokens") > 0
    unpriced = used & _COST.is_null() & pl.col("cost_source").is_null()
    known = known_sum("cost_usd")
    return (
        with_columns_held(model.scan(evidence, "steps"), cost_source=TEXT)
        .group_by(by, maintain_order=True)
        .agg(
            *map(known_sum, TOKENS),
            steps=pl.len(),
            agent_steps=(pl.col("role") == "agent").sum(),
            models=pl.col("model").drop_nulls().unique(maintain_order=True),
            unpriced_models=pl.col("model").filter(unpriced).unique(maintain_order=True),
            start=pl.col("at").min(),
            end=pl.col("at").max(),
            known_usd=known,
            cost_usd=pl.when(~unpriced.any()).then(known),
        )
        .collect()
    )


def run_facts(evidence: Evidence, hits: pl.DataFrame | None = None) -> pl.DataFrame:
    """The runs, with ``BEHAVIOUR``, ``cache_hit_rate`` and, from ``hits`` (``run_id``, ``tp``), ``tp``."""
    recorded = evidence.scores.filter(pl.col("metric").is_in(BEHAVIOUR), judge=RECORDED)
    behaviour = recorded.group_by("run_id").agg(
        pl.col("value").filter(pl.col("metric") == name).first().alias(name) for name in BEHAVIOUR
    )
    cached, tokens = pl.col("cached_tokens"), pl.col("input_tokens")
    facts = (
        evidence.runs.drop(*BEHAVIOUR, "tp", strict=False)
        .join(behaviour, on="run_id", how="left", maintain_order="left")
        .with_columns(cache_hit_rate=pl.when(tokens > 0, cached <= tokens).then(cached / tokens))
    )
    if hits is None:
        return facts.with_columns(tp=pl.lit(None, NUMBER))
    return facts.join(hits.select("run_id", "tp"), on="run_id", how="left", maintain_order="left")


def costs(evidence: Evidence, judge: str | None = None, counting: str = ONE_TO_ONE) -> pl.DataFrame:
    """What each run cost, how long it took and how it behaved.

    Args:
        evidence: The runs.
        judge, counting: How true positives are counted where there is gold, as for ``leaderboard``.

    Returns:
        A row for each run, with every column of ``runs`` and these: ``configuration`` (the reviewer, with
        the settings that tell its runs apart), ``cost_per_finding``, ``cache_hit_rate``, ``coverage``,
        ``grounding_rate``, ``erosion``, ``verbosity`` and ``tp``. What is unknown is null.

    Example:
        >>> runs = pl.DataFrame({"run_id": ["r1", "r2"], "cost_usd": [0.6, 0.1], "finding_count": [3, 0]})
        >>> daydream.costs(daydream.load(runs))["cost_per_finding"].round(2).to_list()
        [0.2, None]
    """
    can_count = evidence.runs["cost_usd"].count() and (
        evidence.cases.height or evidence.judgments["tp"].count()
    )
    return costs_with(
        evidence, run_counts(choose_gold_basis(evidence, judge), counting) if can_count else None
    )


def costs_with(evidence: Evidence, hits: pl.DataFrame | None) -> pl.DataFrame:
    """``costs``, given each run's ``tp``."""
    return run_facts(evidence, hits).with_columns(
        configuration=configurations(evidence.runs),
        cost_per_finding=pl.when(pl.col("finding_count") > 0).then(_COST / pl.col("finding_count")),
    )


def _pooled(name: str, part: str, whole: str, known: pl.Expr) -> list[pl.Expr]:
    """A ratio of sums over the runs that know both sides, with its denominator and its count of runs."""
    total = pl.col(whole).filter(known).sum()
    return [
        pl.when(total > 0).then(pl.col(part).filter(known).sum() / total).alias(name),
        total.alias(f"{name}_base"),
        known.sum().alias(f"{name}_runs"),
    ]


def totals(facts: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Cost and behaviour of each group of ``run_facts``. Every figure ``x`` has its count in ``x_runs``.

    Clean reviews count in the cost per finding: they are part of what the findings cost.
    """
    priced = _COST.is_not_null()
    figures = [
        pl.len().alias("runs"),
        known_sum("cost_usd"),
        _COST.mean().alias("cost_per_run"),
        _COST.median().alias("median_cost"),
        pl.col("duration_s").median(),
        pl.col("duration_s").quantile(0.9, "linear").alias("slow_s"),
        pl.col(BEHAVIOUR).mean(),
        pl.col("cost_usd", "duration_s", *BEHAVIOUR).count().name.suffix("_runs"),
        *_pooled(
            "cost_per_finding", "cost_usd", "finding_count", priced & pl.col("finding_count").is_not_null()
        ),
        *_pooled("cost_per_hit", "cost_usd", "tp", priced & pl.col("tp").is_not_null()),
        *_pooled("cache_hit_rate", "cached_tokens", "input_tokens", pl.col("cache_hit_rate").is_not_null()),
    ]
    return facts.group_by(by, maintain_order=True).agg(figures) if by else facts.select(figures)


def spend(evidence: Evidence) -> pl.DataFrame:
    """Split each run's cost between the models and phases of its steps.

    Args:
        evidence: The runs. Those without a known cost give no rows.

    Returns:
        ``run_id``, ``model``, ``phase`` and ``cost_usd``, which adds up to the cost of the runs. What a
        run's steps do not account for goes to the run's own model, with a null phase.

    Example:
        >>> evidence = daydream.load("data/sample")
        >>> round(daydream.spend(evidence)["cost_usd"].sum() / evidence.runs["cost_usd"].sum(), 3)
        1.0
    """
    runs = evidence.runs.lazy().drop_nulls("cost_usd").select("run_id", run_model="model", whole="cost_usd")
    stepped = (
        model.scan(evidence, "steps")
        .filter(_COST > 0)
        .group_by("run_id", "model", "phase")
        .agg(_COST.sum())
        .join(runs, on="run_id")
        .select(
            "run_id",
            pl.coalesce("model", "run_model"),
            "phase",
            _COST * (pl.col("whole") / _COST.sum().over("run_id")).clip(upper_bound=1),
        )
        .collect()
    )
    rest = (
        runs.collect()
        .join(stepped.group_by("run_id").agg(_COST.sum()), on="run_id", how="left")
        .select("run_id", model="run_model", cost_usd=pl.col("whole") - _COST.fill_null(0), whole="whole")
        .filter(pl.col("whole") * 0.001 < _COST)  # less than that is rounding
        .drop("whole")
    )
    return pl.concat([stepped, rest], how="diagonal_relaxed")


def outliers(facts: pl.DataFrame) -> pl.DataFrame:
    """Runs far above those of the same reviewer, model and kind, with the ``measure`` and how many ``times``.

    Costs and times are skewed, so the distance is taken between logarithms, in median absolute deviations.
    """
    runs = facts.select("run_id", *OUTLYING, group=pl.struct("reviewer", "model", "run_kind").hash())
    return (
        pl.concat(_outlying(runs, measure) for measure in OUTLYING)
        .sort("times", "run_id", "measure", descending=[True, False, False])
        .unique("run_id", keep="first", maintain_order=True)
    )


def _outlying(runs: pl.DataFrame, measure: str) -> pl.DataFrame:
    size, distance = pl.col(measure).cast(NUMBER).log(), pl.col("distance")
    return (
        runs.select("run_id", "group", measure)
        .filter(pl.col(measure) > 0)
        .with_columns(distance=size - size.median().over("group"), peers=pl.len().over("group"))
        .filter(
            0.6745 * distance > OUTLIER_SCORE * distance.abs().median().over("group"),
            distance.exp() >= OUTLIER_RATIO,
            pl.col("peers") >= FEWEST_PEERS,
        )
        .select("run_id", pl.lit(measure).alias("measure"), "peers", times=distance.exp())
    )
