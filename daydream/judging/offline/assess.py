"""The offline judge's estimates of the seven dimensions: which runs need them, and their cache."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import polars as pl

from daydream.evidence.model import (
    Evidence,
    findings_for,
    only_runs,
    row_hashes,
    scan,
    with_rows,
    with_tables,
)
from daydream.evidence.schema import NUMBER, TEXT
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE
from daydream.judging.cache import ScoreCache
from daydream.judging.offline.rules import against_change, text_only
from daydream.support.code_keyed_cache import code_version
from daydream.support.parallel import map_batches

BATCH = 2500
_KIND = "estimates"
_RUN_COLUMNS = ("run_id", "title", "overview", "finding_count")
# Not the outcome: what became of a finding later must neither sway its score nor invalidate it.
_FINDING_COLUMNS = (
    "run_id",
    "title",
    "body",
    "severity",
    "path",
    "start_line",
    "end_line",
    "side",
    "suggestion",
    "diff_hunk",
)
_RESULT = pl.Struct({**dict.fromkeys(DIMENSIONS, NUMBER), **{f"{name}_reason": TEXT for name in DIMENSIONS}})


class _Batch(NamedTuple):
    runs: pl.DataFrame
    findings: pl.DataFrame
    context: pl.DataFrame
    calls: pl.DataFrame


def _estimate(batch: _Batch) -> pl.Series:
    """Each run's values and reasons, as the JSON that is cached."""
    both = text_only.estimate(batch.runs, batch.findings).hstack(
        against_change.estimate(*batch).drop("run_id")
    )
    return both.select(pl.struct(field.name for field in _RESULT.fields).struct.json_encode()).to_series()


def _batches(evidence: Evidence, runs: pl.DataFrame, findings: pl.DataFrame) -> Iterator[_Batch]:
    large = with_tables(evidence, runs=runs, findings=findings)
    for part in runs.iter_slices(BATCH):
        own = only_runs(large, part["run_id"])
        needed = pl.col("kind").is_in(["diff", "inspection", "prompt"])
        context = scan(own, "context").filter(needed).select("run_id", "kind", "path", "text")
        calls = scan(own, "tool_calls").select("run_id", "paths")
        yield _Batch(part, own.findings, *pl.collect_all([context, calls]))


def _keys(evidence: Evidence, runs: pl.DataFrame, findings: pl.DataFrame) -> pl.Series:
    """For each run, a key that changes with the rules and with anything that they can see."""
    seen = [findings.lazy().select("run_id", hash=pl.struct(pl.all()).hash())]
    seen += [row_hashes(evidence, name) for name in ("context", "tool_calls")]
    sums = pl.concat(seen).group_by("run_id").agg(pl.col("hash").sum())
    joined = runs.lazy().join(sums, on="run_id", how="left", maintain_order="left")
    return (
        joined.select(pl.format(f"{code_version('polars'):x}-{{}}", pl.struct(pl.all()).hash()))
        .collect()
        .to_series()
    )


def assess_offline(
    evidence: Evidence,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    scheduler: str | None = None,
) -> Evidence:
    """Add the estimates of every review that has text, in place of any earlier ones."""
    findings = findings_for(evidence, OFFLINE).select(_FINDING_COLUMNS)
    has_review = pl.any_horizontal(
        pl.col("overview", "finding_count").is_not_null(),
        pl.col("run_id").is_in(findings["run_id"].implode()),
    )
    reviews = (pl.col("run_kind") != "task") & (pl.col("status") != "failed")
    runs = evidence.runs.filter(reviews, has_review).select(_RUN_COLUMNS)
    if not runs.height:
        return evidence

    with ExitStack() as stack:
        store = stack.enter_context(ScoreCache(output_dir)) if output_dir else None
        keys = _keys(evidence, runs, findings) if store else runs["run_id"]
        known = store.get_many(_KIND, keys.to_list()) if store and not force else {}
        results = pl.Series([known.pop(key, None) for key in keys.to_list()], dtype=TEXT)
        reused = results.is_not_null()
        if not reused.all():
            batches = _batches(evidence, runs.filter(~reused), findings)
            fresh = pl.concat(map_batches(_estimate, batches, scheduler=scheduler))
            results.scatter((~reused).arg_true(), fresh)
            if store:
                store.put_many(_KIND, zip(keys.filter(~reused), fresh, strict=True))

    wide = (
        results.str.json_decode(_RESULT).struct.unnest().with_columns(runs["run_id"], judge=pl.lit(OFFLINE))
    )
    scores = pl.concat(
        wide.with_row_index().select(
            "index", "run_id", "judge", metric=pl.lit(name), value=name, reason=f"{name}_reason"
        )
        for name in DIMENSIONS
    )
    own = pl.col("judge") == OFFLINE
    others = with_tables(
        evidence,
        scores=evidence.scores.remove(own & pl.col("metric").is_in(DIMENSIONS)),
        judgments=evidence.judgments.remove(own & (pl.col("job") == "assess")),
    )
    return with_rows(
        others,
        scores=scores.sort("index", maintain_order=True).drop("index"),
        judgments=wide.select("run_id", "judge", job=pl.lit("assess"), reused=reused),
    )
