"""``daydream.rates``: shares from counts, with intervals that allow for cases."""

from collections.abc import Sequence

import polars as pl

from daydream.analysis.stats.intervals import pooled
from daydream.errors import DaydreamError, unknown_name


def rates(
    counts: pl.DataFrame, part: str, whole: str, by: str | Sequence[str] = (), case: str | None = "case_id"
) -> pl.DataFrame:
    """Add up counts, and give their ratio a 95% interval.

    The findings of one pull request tend to share a fate, so they are less evidence than as many unrelated
    ones. The interval allows for that by leaving out one case at a time.

    Args:
        counts: Rows of counts, such as the result of a SQL roll-up by case.
        part: The column that counts the successes.
        whole: The column that counts the trials.
        by: The columns to group by.
        case: The column that says which rows belong together. With None, every row stands alone.

    Returns:
        A row for each group, in order of first appearance: the sums of ``part`` and ``whole``, the number
        of ``cases``, and ``rate`` with ``rate_low`` and ``rate_high``.

    Example:
        >>> counts = pl.DataFrame({"case_id": ["a", "b", "c"], "acted_on": [1, 0, 2], "settled": [2, 1, 3]})
        >>> daydream.rates(counts, "acted_on", "settled").select("acted_on", "settled", "rate").rows()
        [(3, 6, 0.5)]
    """
    groups = [by] if isinstance(by, str) else list(by)
    for name in filter(None, [part, whole, case, *groups]):
        if name not in counts.columns:
            raise unknown_name("column of the counts called", name, counts.columns)
    if ((counts[part] < 0) | (counts[part] > counts[whole])).any():
        raise DaydreamError(f"A rate needs {part} to lie between 0 and {whole} in every row.")
    keys = {f"group{place}": name for place, name in enumerate(groups)}
    counts = counts.select(
        numerator=part, denominator=whole, case_id=pl.col(case) if case else pl.lit(None, pl.String), **keys
    ).with_columns(
        pl.col("numerator", "denominator").cast(pl.Int64 if counts[part].dtype.is_integer() else pl.Float64)
    )
    found = pooled(counts, list(keys))
    if keys:
        order = counts.select(*keys).unique(maintain_order=True)
        found = order.join(found, on=list(keys), nulls_equal=True, maintain_order="left")
    names = {**keys, "numerator": part, "denominator": whole, "cases": "cases"}
    names |= {"value": "rate", "low": "rate_low", "high": "rate_high"}
    return found.select(pl.col(ours).alias(theirs) for ours, theirs in names.items())
