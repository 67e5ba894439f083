"""Where tokens, money and time went."""

import polars as pl

from daydream.analysis.behaviour import with_columns_held
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import TEXT

TOKENS = ("input_tokens", "cached_tokens", "output_tokens")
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
