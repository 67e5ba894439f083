"""Values that differ only in case, spacing or leading zeros, and so are probably meant as one."""

import polars as pl


def folded(values: pl.Series) -> pl.Series:
    """What ``Old`` and ``old.``, or ``007``, ``#7`` and ``7``, have in common. 1.01 is still not 1.1."""
    if (values.str.len_bytes() != values.str.len_chars()).any():
        values = values.str.normalize("NFKC")
    text = values.str.to_lowercase().str.replace_all(r"[\s\u200b\ufeff]+|^[#!']|\.+$", "")
    return text.str.replace_all(r"(^|[^\d.])0+(\d)", "${1}${2}")


def alike(values: pl.Series) -> list[list[str]]:
    """The groups of distinct values that fold to one, each in order."""
    distinct = values.drop_nulls().unique().alias("value").to_frame()
    pairs = distinct.with_columns(key=folded(distinct["value"]))
    if pairs["key"].n_unique() == pairs.height:
        return []
    groups = pairs.filter(pl.col("key").is_duplicated()).group_by("key").agg(pl.col("value").sort())
    return sorted(groups["value"].to_list())
