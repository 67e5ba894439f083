"""The ``Evidence`` object: every table of a set of runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from daydream.evidence import display, selection
from daydream.evidence.loading.shards import ROW_HASH, StoredTable, in_run_order, row_hash
from daydream.evidence.schema import RUN_TABLES, TABLES, TEXT, conform, empty
from daydream.support.dates import Moment, Period

Table = pl.DataFrame | pl.LazyFrame | StoredTable


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Runs and what is known about them, as Polars frames. Get one from ``daydream.load``.

    It never changes: ``select``, ``assess`` and ``match`` return new evidence. A table is read from the
    Parquet cache when it is first used.
    """

    _tables: dict[str, Table] = field(default_factory=dict)
    excluded: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"run_id": TEXT, "reason": TEXT})
    )
    """The runs that ``select`` left out, with the reason for each."""
    _period: Period = field(default_factory=Period)

    @property
    def runs(self) -> pl.DataFrame:
        return table(self, "runs")

    @property
    def findings(self) -> pl.DataFrame:
        return table(self, "findings")

    @property
    def cases(self) -> pl.DataFrame:
        return table(self, "cases")

    @property
    def gold(self) -> pl.DataFrame:
        return table(self, "gold")

    @property
    def judgments(self) -> pl.DataFrame:
        return table(self, "judgments")

    @property
    def matches(self) -> pl.DataFrame:
        return table(self, "matches")

    @property
    def scores(self) -> pl.DataFrame:
        return table(self, "scores")

    @property
    def steps(self) -> pl.DataFrame:
        return table(self, "steps")

    @property
    def tool_calls(self) -> pl.DataFrame:
        return table(self, "tool_calls")

    @property
    def context(self) -> pl.DataFrame:
        return table(self, "context")

    @property
    def problems(self) -> pl.DataFrame:
        return table(self, "problems")

    def select(
        self,
        since: Moment = None,
        until: Moment = None,
        modes: str | Iterable[str] | None = None,
        **labels: Any,
    ) -> "Evidence":
        """Keep the runs of a period (inclusive, UTC) whose labels equal a value or one of a list.

        Chatter and unfinished runs are dropped from a review history; ``modes`` names the modes to keep
        instead. Failed benchmark and task attempts stay. ``excluded`` says what was left out and why.
        """
        period = Period.parse(since, until)
        kept, dropped = selection.split(self.runs, period, modes, labels)
        narrowed = only_runs(self, kept["run_id"]) if dropped.height else self
        return replace(
            with_tables(narrowed, runs=kept),
            excluded=pl.concat([self.excluded, dropped]),
            _period=Period(period.since or self._period.since, period.until or self._period.until),
        )

    def sql(self, query: str) -> pl.DataFrame:
        """Run a DuckDB query in which each table, and ``excluded``, is known by its name."""
        from daydream.evidence.query import run_query

        tables = {
            name: held if isinstance(held := self._tables.get(name), StoredTable) else table(self, name)
            for name in TABLES
        }
        return run_query(query, tables | {"excluded": self.excluded})

    def _summary(self) -> tuple[str, list[tuple[str, str]]]:
        sizes = {
            name: table(self, name).height for name in ("findings", "gold", "matches", "scores", "problems")
        }
        return display.summary(self.runs, self.excluded, sizes)

    def __repr__(self) -> str:
        return display.as_text(*self._summary())

    def _repr_html_(self) -> str:
        return display.as_html(*self._summary())


# The functions below serve the rest of the package. They are not methods, to keep the public class small.


def from_frames(**tables: pl.DataFrame) -> Evidence:
    """Evidence made of frames that hold some of their table's columns."""
    frames = {name: conform(name, frame) for name, frame in tables.items()}
    if "gold" in frames and "cases" not in frames:
        frames["cases"] = conform(
            "cases", frames["gold"].select("case_id", "gold_version").unique(maintain_order=True)
        )
    return Evidence(dict(frames))


def table(evidence: Evidence, name: str) -> pl.DataFrame:
    held = evidence._tables.get(name)
    if isinstance(held, StoredTable):
        held = evidence._tables[name] = held.collect()
    elif isinstance(held, pl.LazyFrame):
        held = evidence._tables[name] = in_run_order(name, held.collect(), evidence.runs["run_id"])
    return empty(name) if held is None else held


def scan(evidence: Evidence, name: str) -> pl.LazyFrame:
    """A table without reading it. Use this for ``context``, ``steps`` and ``tool_calls``, which are large."""
    return evidence._tables.get(name, empty(name)).lazy()


def period_of(evidence: Evidence) -> Period:
    """The dates that were given to ``select``."""
    return evidence._period


def with_tables(evidence: Evidence, **tables: Table) -> Evidence:
    """The evidence with these whole tables in place of its own."""
    return replace(evidence, _tables=evidence._tables | tables)


def with_rows(evidence: Evidence, **rows: pl.DataFrame) -> Evidence:
    """The evidence with these rows added to its tables."""
    added: Mapping[str, Table] = {
        name: pl.concat([table(evidence, name), conform(name, frame)], how="diagonal_relaxed")
        for name, frame in rows.items()
        if frame.height
    }
    return with_tables(evidence, **added)


def only_runs(evidence: Evidence, run_ids: Iterable[str] | pl.Series) -> Evidence:
    """The evidence of these runs alone, without counting the others as excluded. Problems all stay."""
    wanted = run_ids if isinstance(run_ids, pl.Series) else pl.Series(list(run_ids), dtype=TEXT)
    held: dict[str, Table] = {
        name: rows.filter(wanted)
        if isinstance(rows, StoredTable)
        else rows.filter(pl.col("run_id").is_in(wanted.implode()))
        for name, rows in evidence._tables.items()
        if name in RUN_TABLES
    }
    return with_tables(evidence, **held)


def row_hashes(evidence: Evidence, name: str) -> pl.LazyFrame:
    """``run_id`` and a ``hash`` for each row of a table. Hashes may differ between versions of Polars."""
    held = evidence._tables.get(name, empty(name))
    if isinstance(held, StoredTable):
        return held.hashed().select("run_id", hash=ROW_HASH)
    return held.lazy().select("run_id", hash=row_hash(name))


def findings_for(evidence: Evidence, judge: str | None) -> pl.DataFrame:
    """The findings that a judge sees: each run's own, or of those that judges extracted, one judge's.

    That is this judge's own extraction where it made one, and otherwise the first by name.
    """
    findings = evidence.findings
    if findings["extractor"].null_count() == findings.height:
        return findings
    extractor = pl.col("extractor")
    judged = (
        evidence.judgments.filter(pl.col("judge") == judge, pl.col("tp").is_not_null())
        if judge
        else empty("judgments")
    )
    own = pl.col("run_id").is_in(judged["run_id"].implode()) | extractor.eq_missing(judge).any().over(
        "run_id"
    )
    chosen = pl.when(own).then(pl.lit(judge, TEXT)).otherwise(extractor.min().over("run_id"))
    return findings.filter(extractor.is_null() | (extractor == chosen))
