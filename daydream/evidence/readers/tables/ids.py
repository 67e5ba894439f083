"""Ids for the runs, cases, findings and gold of tables that have none."""

from hashlib import sha256

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.cells import ROW, changed_where
from daydream.evidence.readers.tables.columns import as_text
from daydream.evidence.schema import TEXT

_AT_ONCE = 50_000


def column(frame: pl.DataFrame, name: str) -> pl.Expr:
    """A column that the table may lack."""
    return pl.col(name) if name in frame.columns else pl.repeat(None, pl.len(), dtype=TEXT).alias(name)


def _content(frame: pl.DataFrame) -> pl.Series:
    """Each row as text that depends neither on the order of the columns nor on empty ones."""
    cells = [
        cells.cast(pl.Float64) if cells.dtype.is_integer() else cells for cells in frame if cells.name != ROW
    ]
    parts = [f"{part.name}=" + as_text(part) for part in sorted(cells, key=lambda part: part.name)]
    joined = pl.concat_str(pl.lit(""), *parts, separator="\x1f", ignore_nulls=True)
    return frame.with_columns(joined.alias(ROW))[ROW]


def digests(texts: pl.Series, length: int) -> pl.Series:
    """The start of each text's SHA-256. Polars' own hashes may change from one version to the next."""
    parts = [
        pl.Series([sha256(text).hexdigest() for text in part.cast(pl.Binary).to_list()], dtype=TEXT)
        for part in (texts.slice(start, _AT_ONCE) for start in range(0, len(texts) or 1, _AT_ONCE))
    ]
    return pl.concat(parts, rechunk=True).str.head(length)


def _row_ids(content: pl.Series, length: int) -> pl.Series:
    """Equal rows are told apart by their occurrence."""
    if content.hash().n_unique() == len(content):
        return digests(content + "\x1e0", length)
    text = pl.col("text")
    numbered = content.to_frame("text").select(text + "\x1e" + pl.int_range(pl.len()).over(text).cast(TEXT))
    return digests(numbered.to_series(), length)


def _complete(frame: pl.DataFrame, name: str) -> bool:
    return name in frame.columns and not frame[name].null_count()


def with_run_ids(runs: pl.DataFrame) -> pl.DataFrame:
    """A row with a time of day is the same run in any file; any other is a run of this table only.

    So overlapping exports count a run once, and equal rows of a baseline and a candidate stay two runs.
    """
    if _complete(runs, "run_id"):
        return runs
    content = _content(runs)
    started = pl.col("started_at")
    has_time = started != started.dt.truncate("1d") if "started_at" in runs.columns else pl.lit(False)
    timed = runs.with_columns(has_time.fill_null(False).alias(ROW))[ROW]
    if not timed.all():
        table = sha256(content.sort().str.join("\x1e").cast(pl.Binary).item()).hexdigest()
        content = changed_where(content, ~timed, lambda rows: rows + table)
    return runs.with_columns(run_id=pl.coalesce(column(runs, "run_id"), _row_ids(content, 24)))


def _defects(frame: pl.DataFrame, owner: str) -> pl.Series:
    names = (owner, "title", "body", "severity", "path", "start_line", "end_line", "optional")
    return _content(frame.select(name for name in names if name in frame.columns))


def with_defect_ids(frame: pl.DataFrame, name: str, owner: str) -> pl.DataFrame:
    """Ids for findings or gold. An id that its owner uses twice gets a suffix, so that both entries count."""
    if not _complete(frame, name):
        frame = frame.with_columns(pl.coalesce(column(frame, name), _row_ids(_defects(frame, owner), 12)))
    keys = [key for key in (owner, "gold_version", "extractor", name) if key in frame.columns]
    use = pl.int_range(1, pl.len() + 1).over(keys)
    return frame.with_columns(
        pl.when(use > 1).then(pl.format("{}~{}", name, use)).otherwise(name).alias(name)
    )


def with_gold_versions(gold: pl.DataFrame, cases: pl.DataFrame | None) -> pl.DataFrame:
    """Gold without a version takes that of its case, or else a digest of the case's entries."""
    if _complete(gold, "gold_version"):
        return gold
    entries = gold.with_columns(_defects(gold, "case_id").alias(ROW)).group_by("case_id")
    whole = entries.agg(pl.col(ROW).sort().str.join("\x1e"))
    versions = dict(zip(whole["case_id"], digests(whole[ROW], 12), strict=True))
    if cases is not None and "gold_version" in cases.columns:
        versions |= dict(cases.select("case_id", "gold_version").drop_nulls().iter_rows())
    derived = pl.col("case_id").replace_strict(versions, default=None, return_dtype=TEXT)
    return gold.with_columns(gold_version=pl.coalesce(column(gold, "gold_version"), derived))


def with_unique_cases(tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Put the tenant in front of a pull request's number, and of any name that two tenants use."""
    owning = {name: rows for name, rows in tables.items() if {"tenant", "case_id"} <= set(rows.columns)}
    if not owning:
        return tables
    case, tenant = pl.col("case_id"), pl.col("tenant")
    pairs = pl.concat(rows.select(tenant, case) for rows in owning.values()).drop_nulls().unique()
    shared = pairs.filter(case.is_duplicated())["case_id"]
    sole = pairs.filter(case.is_unique())
    result = dict(tables)
    for name, rows in tables.items():
        if "case_id" not in rows.columns:
            continue
        if name not in owning and (unclear := rows.filter(case.is_in(shared.implode()))).height:
            raise DaydreamError(
                f"Several tenants have a case {unclear['case_id'][0]!r}; add a tenant column to {name}."
            )
        owner = (
            tenant if name in owning else case.replace_strict(sole["case_id"], sole["tenant"], default=None)
        )
        needed = owner.is_not_null() & (case.str.contains(r"^[#!]?\d+$") | case.is_in(shared.implode()))
        qualified = pl.format("{}#{}", owner, case.str.strip_chars_start("#!"))
        result[name] = rows.with_columns(case_id=pl.when(needed).then(qualified).otherwise(case))
    return result
