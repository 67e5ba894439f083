"""Cost and behaviour: what the runs spent, how long they took, and what they read."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from daydream.analysis.behaviour import cost
from daydream.analysis.gold.counting import ONE_TO_ONE, GoldBasis, run_counts
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.pricing.price_list import BUILT_IN, INCOMPLETE, PRICE_FILE
from daydream.report import figures
from daydream.report.document import (
    Beside,
    Block,
    Column,
    Details,
    Lane,
    Lanes,
    Note,
    Paragraph,
    Rows,
    Section,
    Table,
    Tile,
    Tiles,
)
from daydream.report.phases import NO_PHASE, phase_name
from daydream.support.wording import Format, counted, formatted, listed

MOST_BARS = 8
MOST_OUTLIERS = 10
_COST = pl.col("cost_usd")
_LANES: dict[str, tuple[str, Format, str]] = {
    "cost_usd": ("Cost", "usd", "Per run, reported or priced from tokens"),
    "cost_per_finding": (
        "Cost per finding",
        "usd",
        "Only runs with a finding; the figure above also pays for the clean ones",
    ),
    "duration_s": ("Latency", "seconds", "From a run's start to its end"),
    "cache_hit_rate": ("Cache hit rate", "percent", "Share of input tokens read from the cache"),
    "coverage": ("Coverage", "percent", "Share of changed files that the reviewer read"),
    "grounding_rate": ("Grounding", "percent", "Share of findings that rest on files it read"),
}
_CODE_LANES: dict[str, tuple[str, Format, str]] = {
    "erosion": ("Erosion", "ratio", "Share of the code's weight in very complex functions"),
    "verbosity": ("Verbosity", "ratio", "Share of lines that are needless or repeated"),
}
_MEASURES = {"cost_usd": "cost", "duration_s": "latency", "input_tokens": "input tokens"}


def section(
    evidence: Evidence, ground: GoldBasis | None = None, counting: str = ONE_TO_ONE
) -> Section | None:
    """The section with the usual roll-ups. ``ground`` adds the cost per true positive."""
    runs = evidence.runs
    reviews = model.only_runs(evidence, _without_tasks(runs)["run_id"])
    hits = run_counts(ground, counting) if ground and runs["cost_usd"].count() else None
    facts = cost.costs_with(reviews, hits)
    return of_costs(evidence, facts, [*_spend(reviews), *_by_configuration(facts)])


def _without_tasks(runs: pl.DataFrame) -> pl.DataFrame:
    """Attempts at tasks have a section of their own, unless there is nothing else."""
    others = runs.filter(pl.col("run_kind") != "task")
    return others if others.height else runs


def of_costs(evidence: Evidence, facts: pl.DataFrame, roll_ups: Sequence[Block]) -> Section | None:
    """The section for these rows of ``daydream.costs``, with a notebook's own roll-ups."""
    if not any(facts[name].count() for name in (*cost.OUTLYING, *cost.BEHAVIOUR)):
        return None
    attempts = 0 if "task" in facts["run_kind"] else int((evidence.runs["run_kind"] == "task").sum())
    total = cost.totals(facts).row(0, named=True)
    odd = cost.outliers(facts)
    blocks: list[Block] = [
        Tiles(_tiles(total, facts)),
        *_unpriced(facts),
        *_over_time(facts, _LANES, "Over time"),
        *roll_ups,
        *_outliers(facts, odd),
    ]
    if health := _over_time(facts, _CODE_LANES, None):
        caption = "Measured on all Python files in the checkout after any fixes, not on the change alone."
        blocks.append(
            Details("Erosion and verbosity of the reviewed code", [*health, Paragraph(caption, quiet=True)])
        )
    blocks += _origins(facts)
    if attempts:
        blocks.append(Paragraph(f"Left to the section on tasks: {counted(attempts, 'attempt')}.", quiet=True))
    return Section("cost", "Cost and behaviour", blocks, _lead(total, odd.height))


def _lead(total: dict[str, Any], odd: int) -> str | None:
    sentences = []
    if priced := total["cost_usd_runs"]:
        which = f"{counted(priced, 'run')} cost"
        if priced < total["runs"]:
            which = f"The cost is known for {priced:,} of {counted(total['runs'], 'run')}:"
        typical = f", a median of {formatted(total['median_cost'], 'usd')} each" if priced > 1 else ""
        sentences.append(f"{which} {formatted(total['cost_usd'], 'usd')}{typical}.")
    else:
        sentences.append("No run has a known cost.")
    if timed := total["duration_s_runs"]:
        which = "The median run" if timed > 1 else "The run"
        count = f" ({timed:,} timed)" if timed < total["runs"] else ""
        sentences.append(f"{which} took {formatted(total['duration_s'], 'seconds')}{count}.")
    if odd:
        sentences.append(f"{counted(odd, 'run')} took far more money, time or tokens than usual.")
    return " ".join(sentences)


def _tiles(total: dict[str, Any], facts: pl.DataFrame) -> list[Tile]:
    def runs(name: str) -> str:
        return counted(total[f"{name}_runs"], "run")

    def per(name: str, noun: str) -> str:
        return f"{counted(int(total[f'{name}_base'] or 0), noun)} in {runs(name)}"

    lacking = total["runs"] - total["cost_usd_runs"]
    tiles: list[tuple[str, str, Format, str]] = [
        ("cost_usd", "Spend", "usd", runs("cost_usd") + (f"; {lacking:,} more unknown" if lacking else "")),
        ("cost_per_run", "Per run", "usd", f"mean of {runs('cost_usd')}"),
        ("cost_per_finding", "Per finding", "usd", per("cost_per_finding", "finding")),
        ("cost_per_hit", "Per true positive", "usd", per("cost_per_hit", "hit")),
        (
            "duration_s",
            "Latency",
            "seconds",
            f"median of {runs('duration_s')}; 90% within {formatted(total['slow_s'], 'seconds')}",
        ),
        ("cache_hit_rate", "Cache hit rate", "percent", f"of the input of {runs('cache_hit_rate')}"),
        ("coverage", "Coverage", "percent", f"mean of {runs('coverage')}"),
        ("grounding_rate", "Grounding", "percent", f"mean of {runs('grounding_rate')}"),
    ]
    needs = {
        "cost_per_run": ["cost_usd"],
        "cost_per_finding": ["cost_usd", "finding_count"],
        "cost_per_hit": ["cost_usd", "tp"],
    }
    return [
        Tile(
            label, formatted(total[name], style), detail, opens=Rows(facts.drop_nulls(needs.get(name, name)))
        )
        for name, label, style, detail in tiles
        if total[name] is not None
    ]


def _unpriced(facts: pl.DataFrame) -> list[Block]:
    lacking = facts.filter(_COST.is_null())
    if not lacking.height:
        return []
    partly = lacking.filter(cost_source=INCOMPLETE)
    others = lacking.filter(pl.col("cost_source").ne_missing(INCOMPLETE))
    priceable = others.drop_nulls(["model", "input_tokens", "output_tokens"])
    causes = {
        f"used a model with no known price ({listed(sorted(set(priceable['model'])))})": priceable.height,
        "had a price for only some steps": partly.height,
        "lacked a model's name or token counts": others.height - priceable.height,
    }
    why = "; ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
    remedy = " Add prices to ~/.daydream/prices.toml." if priceable.height or partly.height else ""
    text = f"No cost for {lacking.height:,} of {counted(facts.height, 'run')} (which is not $0): {why}."
    return [Note(text + remedy, "warning" if lacking.height < facts.height else "neutral")]


def _origins(facts: pl.DataFrame) -> list[Block]:
    sources = facts.drop_nulls("cost_usd")["cost_source"].fill_null("")
    own, built_in = (int(sources.str.contains(name, literal=True).sum()) for name in (PRICE_FILE, BUILT_IN))
    reported = len(sources) - int(sources.str.contains_any([PRICE_FILE, BUILT_IN]).sum())
    counts = {
        "as the backend reported": reported,
        "wholly or partly from your price file": own,
        "wholly or partly from list prices (genai-prices), without discounts or cache writes": built_in,
    }
    text = "; ".join(f"{counted(count, 'run')} {origin}" for origin, count in counts.items() if count)
    return [Paragraph(f"Costs: {text}. The judge's own spend is not included.", quiet=True)] if text else []


def _over_time(
    facts: pl.DataFrame, wanted: dict[str, tuple[str, Format, str]], title: str | None
) -> list[Block]:
    dated = facts.drop_nulls("started_at").filter(pl.col("run_kind") != "task")
    # Benchmark runs are made in one go, and would pile up on one day of a history.
    if (dated["run_kind"] == "review").any():
        dated = dated.filter(run_kind="review")
    lanes = [
        Lane(label, dated.select("run_id", value=name), style, hint)
        for name, (label, style, hint) in wanted.items()
        if dated[name].count() > 1
    ]
    return [Lanes(lanes, title)] if lanes else []


def _largest(spend: pl.DataFrame, name: str, rest: str) -> pl.Expr:
    ranked = spend.group_by(name).agg(_COST.sum()).sort("cost_usd", name, descending=[True, False])[name]
    kept = ranked if len(ranked) <= MOST_BARS else ranked.head(MOST_BARS - 1)
    return pl.when(pl.col(name).is_in(kept.implode())).then(name).otherwise(pl.lit(rest)).alias(name)


def _spend(evidence: Evidence) -> list[Block]:
    spend = cost.spend(evidence)
    names = {phase: phase_name(phase) for phase in spend["phase"].drop_nulls().unique()}
    spend = spend.with_columns(
        pl.col("model").fill_null("unknown"), pl.col("phase").replace(names).fill_null(NO_PHASE)
    )
    charts: list[Block] = []
    for name in ("model", "phase"):
        if spend[name].n_unique() < 2:
            continue
        shares = (
            spend.group_by(label=_largest(spend, name, f"other {name}s"))
            .agg(value=_COST.sum(), runs=pl.col("run_id").n_unique())
            .sort("value", "label", descending=[True, False])
        )
        whole = float(shares["value"].sum())
        details = [
            f"{formatted(value / whole, 'percent')} of spend, {counted(runs, 'run')}"
            for _, value, runs in shares.rows()
        ]
        charts.append(
            figures.bars(shares.with_columns(detail=pl.Series(details)), f"Spend by {name}", style="usd")
        )
    return [Beside(charts)] if len(charts) == 2 else charts


def _by_configuration(facts: pl.DataFrame) -> list[Block]:
    table = cost.totals(facts.sort("started_at", "configuration", nulls_last=True), "configuration")
    if table.height < 2:
        return []
    figures_shown = [
        Column("cost_per_run", "Per run", "usd", count="cost_usd_runs"),
        Column("cost_per_finding", "Per finding", "usd", count="cost_per_finding_runs"),
        Column("cost_per_hit", "Per true positive", "usd", count="cost_per_hit_runs"),
        Column("duration_s", "Median latency", "seconds", count="duration_s_runs"),
        Column("cache_hit_rate", "Cache hits", "percent", count="cache_hit_rate_runs"),
        Column("coverage", "Coverage", "percent", count="coverage_runs"),
        Column("grounding_rate", "Grounding", "percent", count="grounding_rate_runs"),
    ]
    columns = [
        Column("configuration", "Configuration"),
        Column("runs", "Runs", "count", opens=Rows(facts, by=["configuration"])),
        *(column for column in figures_shown if table[column.key].count()),
    ]
    caption = (
        "Counts are runs. These are plain averages: configurations may have met different work, "
        "so read a difference from the verdicts, which allow for that."
    )
    shown = Table(table, columns, "By configuration", caption, limit=60)
    return [
        shown
        if table.height <= 12
        else Details(f"Cost and behaviour of {table.height:,} configurations", [shown])
    ]


def _outliers(facts: pl.DataFrame, odd: pl.DataFrame) -> list[Block]:
    if not odd.height:
        return []
    rows = odd.join(
        facts.drop("measure", "times", "peers", strict=False), on="run_id", maintain_order="left"
    ).with_columns(
        name=pl.coalesce("title", "case_id", "run_id"),
        why=pl.format("{}× the usual {}", pl.col("times").round(1), pl.col("measure").replace(_MEASURES)),
    )
    numbers = [
        Column("started_at", "Date", "date"),
        Column("cost_usd", "Cost", "usd"),
        Column("duration_s", "Latency", "seconds"),
        Column("input_tokens", "Input tokens", "count"),
        Column("lines_changed", "Lines changed", "count"),
    ]
    columns = [
        Column("name", "Run", run="run_id", note="configuration"),
        Column("why", "Stands out for"),
        *(column for column in numbers if rows[column.key].count()),
    ]
    caption = (
        f"At least {cost.OUTLIER_RATIO} times the median of the same reviewer and model, "
        "and far outside their usual spread. A large change may explain it."
    )
    return [Table(rows, columns, "Outlier runs", caption, limit=MOST_OUTLIERS)]
