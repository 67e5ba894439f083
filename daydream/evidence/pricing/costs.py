"""Costs for the runs and steps whose backend reported none."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.pricing.built_in import BuiltInPrices
from daydream.evidence.pricing.price_list import (
    BUILT_IN,
    INCOMPLETE,
    PRICE_FILE,
    REPORTED,
    UNAVAILABLE,
    PriceList,
    charge,
)
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT, TIME

_TOKENS = ("input_tokens", "cached_tokens", "output_tokens", "cache_write_tokens")
_RATES = dict.fromkeys(("_input", "_cached", "_output", "_written", "_written_1h"), NUMBER) | {
    "_above": COUNT
}
_COST, _SOURCE = pl.col("cost_usd"), pl.col("cost_source")
_USED = (pl.col("input_tokens").fill_null(0) + pl.col("output_tokens").fill_null(0)) > 0


def with_costs(evidence: Evidence, kept: Path | None = None) -> Evidence:
    """Fill in ``cost_usd`` from prices, and say in ``cost_source`` where each cost came from.

    A run is priced step by step where it has steps. If only some of them have a price, its cost stays
    null and is called ``incomplete``; the known part is in ``steps``. ``kept`` caches the built-in prices.
    """
    runs = evidence.runs
    wanting = runs.filter(_COST.is_null() & _USED).select("run_id", "model", "started_at", *_TOKENS)
    if wanting.height:
        prices = replace(PriceList.load(), built_in=BuiltInPrices(kept))
        evidence, costs = _settle(evidence, wanting, prices)
        runs = runs.update(costs, on="run_id")
        complaints = pl.DataFrame({"message": prices.complaints}, {"message": TEXT})
        evidence = model.with_rows(
            evidence,
            problems=complaints.with_columns(
                path=pl.lit(str(prices.path)), affects_verdict=True, column_name=pl.lit("cost_usd")
            ),
        )
    fallback = pl.when(_COST.is_null()).then(pl.lit(UNAVAILABLE)).otherwise(pl.lit(REPORTED))
    return model.with_tables(evidence, runs=runs.with_columns(_SOURCE.fill_null(fallback)))


def _settle(evidence: Evidence, runs: pl.DataFrame, prices: PriceList) -> tuple[Evidence, pl.DataFrame]:
    """The evidence with these runs' steps priced, and each run's ``cost_usd`` and ``cost_source``."""
    steps = model.with_columns_held(model.scan(evidence, "steps"), cost_source=TEXT, pooled=FLAG)
    steps = steps.with_row_index("_row")
    own = (
        steps.filter(_USED | _COST.is_not_null())
        .join(runs.lazy().select("run_id", "started_at", _model="model"), on="run_id")
        .select(
            "_row",
            "run_id",
            *_TOKENS,
            "cost_usd",
            "pooled",
            "cache_write_1h_tokens",
            model=pl.coalesce("model", "_model"),
            at=pl.coalesce("at", "started_at"),
            cost_source=_SOURCE.fill_null(pl.when(_COST.is_not_null()).then(pl.lit(REPORTED))),
        )
        .collect()
    )
    # What the steps do not account for, which for most formats is the whole run.
    counted = own.group_by("run_id").agg(pl.col(_TOKENS).sum().name.prefix("_"))
    rest = (
        runs.join(counted, on="run_id", how="left")
        .select(
            "run_id",
            *((pl.col(name) - pl.col(f"_{name}").fill_null(0)).clip(0) for name in _TOKENS),
            model=pl.when(pl.col("input_tokens", "output_tokens").is_not_null().pipe(pl.all_horizontal)).then(
                "model"
            ),
            at="started_at",
            pooled=True,
        )
        .filter(_USED)
    )
    parts = pl.concat([own, rest], how="diagonal_relaxed")
    priced = _priced(parts.filter(_SOURCE.is_null()), prices)
    parts = pl.concat([parts.filter(_SOURCE.is_not_null()), priced])

    changed = priced.drop_nulls(["_row", "cost_usd"]).select("_row", "cost_usd", "cost_source")
    if changed.height:
        evidence = model.with_tables(evidence, steps=steps.update(changed.lazy(), on="_row").drop("_row"))
    sources = [
        pl.when(_SOURCE.eq(name).any()).then(pl.lit(name)) for name in (REPORTED, PRICE_FILE, BUILT_IN)
    ]
    whole = _SOURCE.is_not_null().all()
    return evidence, parts.group_by("run_id").agg(
        cost_usd=pl.when(whole).then(_COST.sum().round(10)),
        cost_source=pl.when(whole)
        .then(pl.concat_str(sources, separator="+", ignore_nulls=True))
        .when(_SOURCE.is_not_null().any())
        .then(pl.lit(INCOMPLETE)),
    )


def _priced(parts: pl.DataFrame, prices: PriceList) -> pl.DataFrame:
    """Each part with the cost and source that its model and time give it, where there is one."""
    sources = {
        name: source for name in parts["model"].drop_nulls().unique() if (source := prices.source(name))
    }
    hourly = [name for name in sources if prices.varies_by_hour(name)]
    slot = pl.when(pl.col("model").is_in(hourly)).then(pl.col("at").dt.truncate("30m"))
    slotted = parts.with_columns(_slot=slot.otherwise(pl.col("at").dt.truncate("1d"))).with_row_index("_part")
    slots = slotted.filter(pl.col("model").is_in(list(sources))).select("model", "_slot").unique()
    table = pl.DataFrame(
        [(name, at, *rates, sources[name]) for name, at in slots.rows() for rates in prices.rates(name, at)],
        {"model": TEXT, "_slot": TIME, **_RATES, "_source": TEXT},
        orient="row",
    )
    tokens, cached, output, written = (pl.col(name).fill_null(0) for name in _TOKENS)
    written_1h = pl.min_horizontal(pl.col("cache_write_1h_tokens").fill_null(0), written)
    # Higher rates for long requests cannot be told from a total over many requests.
    request = pl.when(pl.col("pooled")).then(0).otherwise(tokens)
    costs = (
        slotted.join(table, on=["model", "_slot"], nulls_equal=True)
        .filter(request > pl.col("_above"))
        .sort("_above")
        .unique("_part", keep="last")
        .select(
            "_part",
            cost_usd=charge(
                [pl.col(name) for name in _RATES],
                fresh=(tokens - cached - written).clip(0),
                cached=cached,
                output=output,
                written=written - written_1h,
                written_1h=written_1h,
            ),
            cost_source="_source",
        )
    )
    return slotted.update(costs, on="_part").select(parts.columns)
