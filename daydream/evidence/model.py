"""The ``Evidence`` object: every table of a set of runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence import display, edited_tables, selection
from daydream.evidence.loading.shards import ROW_HASH, StoredTable, in_run_order, row_hash, taken
from daydream.evidence.schema import FLAG, RUN_TABLES, TABLES, TEXT, conform, empty
from daydream.support.dates import Moment, Period

Table = pl.DataFrame | pl.LazyFrame | StoredTable


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Runs and what is known about them, as Polars frames. Get one from ``daydream.load``.

    It never changes: ``select``, ``replace``, ``assess`` and ``match`` return new evidence. A table is read
    from the Parquet cache when it is first used. ``Evidence.from_frames`` makes one from your own frames.

    Example:
        >>> evidence = daydream.load("data/sample")
        >>> evidence.runs.select("run_id", "format").row(0)
        ('sim-0001', 'tables')
    """

    _tables: dict[str, Table] = field(default_factory=dict)
    excluded: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"run_id": TEXT, "reason": TEXT})
    )
    """The runs that ``select`` left out, with the reason for each."""
    _period: Period = field(default_factory=Period)
    _dated_changes: pl.DataFrame | None = None

    @classmethod
    def from_frames(cls, **tables: pl.DataFrame | pl.LazyFrame) -> "Evidence":
        """Make evidence from Polars frames, checking them against the tables' schemas.

        Args:
            **tables: A frame for each table that you have, such as ``runs``, ``findings`` and ``gold``. A
                frame needs only its table's ids. Other declared columns become null, and columns of your
                own are kept. Findings and gold entries without ids are numbered.

        Returns:
            New evidence. A missing id, a repeated id, a value of the wrong type or a row of an unknown run
            raises ``DaydreamError``.

        Example:
            >>> evidence = daydream.Evidence.from_frames(
            ...     runs=pl.DataFrame({"run_id": ["r1", "r2"], "reviewer": "bot"}),
            ...     findings=pl.DataFrame({"run_id": "r1", "title": ["The total is wrong.", "A typo."]}),
            ... )
            >>> evidence.runs["finding_count"].to_list()
            [2, 0]
        """
        evidence = cls().replace(**tables)
        if (
            "findings" in tables
            and "runs" in tables
            and "finding_count" not in tables["runs"].collect_schema()
        ):
            counts = edited_tables.count_findings(evidence.runs, evidence.findings)
            return with_tables(evidence, runs=evidence.runs.with_columns(counts))
        return evidence

    def replace(self, **tables: pl.DataFrame | pl.LazyFrame) -> "Evidence":
        """Put edited frames in place of some tables, checking them as ``from_frames`` does.

        The other tables follow. A removed run takes its rows with it, a removed finding takes its matches,
        and ``runs.finding_count`` and the counts in ``judgments`` are adjusted. Scores stay as they are.

        Args:
            **tables: The new frame of each table to replace, by the table's name.

        Returns:
            New evidence. This one is unchanged.

        Example:
            >>> evidence = daydream.load("data/sample")
            >>> serious = evidence.replace(findings=evidence.findings.filter(severity="high"))
            >>> serious.runs["finding_count"].sum() == serious.findings.height < evidence.findings.height
            True
        """
        frames = {name: edited_tables.checked(name, frame) for name, frame in tables.items()}
        run_ids = frames.get("runs", self.runs)["run_id"]
        for name in frames.keys() & set(RUN_TABLES):
            edited_tables.check_runs_exist(name, frames[name], pl.concat([self.runs["run_id"], run_ids]))
        if "gold" in frames:
            frames["cases"] = edited_tables.with_cases_of(frames["gold"], frames.get("cases", self.cases))
        edited = with_tables(self, **frames)
        if not self.runs["run_id"].is_in(run_ids.implode()).all():
            edited = only_runs(edited, run_ids)
        if frames.keys() & {"findings", "gold", "matches"}:
            names = ("runs", "findings", "gold", "matches", "judgments")
            before, after = ({name: table(each, name) for name in names} for each in (self, edited))
            edited = with_tables(edited, **edited_tables.recounted(before, after))
        return edited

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
    def pull_requests(self) -> pl.DataFrame:
        return table(self, "pull_requests")

    @property
    def people_comments(self) -> pl.DataFrame:
        return table(self, "people_comments")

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
        """Keep the finished reviews of a period that have the given labels.

        Chatter and unfinished runs are dropped from a review history. Failed benchmark and task attempts
        stay, since they count against their reviewer.

        Args:
            since: The first day or moment to keep, in UTC.
            until: The last day or moment to keep, in UTC.
            modes: The modes to keep, in place of those that review a change.
            **labels: For any column of ``runs``, the value to keep or a list of values.

        Returns:
            New evidence, whose ``excluded`` says which runs were left out and why.

        Example:
            >>> newer = daydream.load("data/sample").select(prompt="c3d4")
            >>> newer.runs["prompt"].unique().to_list()
            ['c3d4']
        """
        period = Period.parse(since, until)
        kept, dropped = selection.split(self.runs, period, modes, labels)
        narrowed = only_runs(self, kept["run_id"]) if dropped.height else self
        return replace(
            with_tables(narrowed, runs=kept),
            excluded=pl.concat([self.excluded, dropped]),
            _period=Period(period.since or self._period.since, period.until or self._period.until),
        )

    def sql(self, query: str, **frames: pl.DataFrame) -> pl.DataFrame:
        """Run a DuckDB query over the tables.

        Args:
            query: A query in which each table, and ``excluded``, is known by its name.
            **frames: Further Polars frames for the query to use, each known by its keyword.

        Returns:
            The result as a Polars frame.

        Example:
            >>> evidence = daydream.load("data/sample")
            >>> teams = pl.DataFrame({"run_id": ["sim-0001"], "team": ["payments"]})
            >>> evidence.sql("select team, format from runs join teams using (run_id)", teams=teams).rows()
            [('payments', 'tables')]
        """
        from daydream.evidence.query import run_query

        for name, frame in frames.items():
            if not isinstance(frame, pl.DataFrame):
                raise DaydreamError(f"The table {name} must be a Polars frame, not {type(frame).__name__}.")
        tables = {
            name: held if isinstance(held := self._tables.get(name), StoredTable) else table(self, name)
            for name in TABLES
        }
        return run_query(query, tables | {"excluded": self.excluded} | frames)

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


def with_columns_held(rows: pl.LazyFrame, **columns: pl.DataType) -> pl.LazyFrame:
    """The rows with these further columns, null where no reader supplied them.

    A user's column of words can have the name of a flag. It is a label, and says nothing of the flag.
    """
    held = rows.collect_schema()
    supplied = {name for name in held if (held[name], columns.get(name)) != (TEXT, FLAG)}
    return rows.with_columns(
        (pl.col(name) if name in supplied else pl.lit(None)).cast(dtype, strict=False).alias(name)
        for name, dtype in columns.items()
    )


def reviews_only(evidence: Evidence) -> Evidence:
    """Drop chatter and unfinished reviews, unless ``select`` has already decided what to keep."""
    if evidence.excluded.height or not selection.split(evidence.runs, Period(), None, {})[1].height:
        return evidence
    return evidence.select()


def dated_changes_of(evidence: Evidence) -> pl.DataFrame | None:
    """The table of changes that the runs were labelled from, until the runs before the first are named."""
    return evidence._dated_changes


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


def in_time_order(runs: pl.DataFrame) -> pl.DataFrame:
    """Dated runs by their start and id. They are loaded in that order, and are then not copied."""
    return taken(runs, runs.select(pl.arg_sort_by("started_at", "run_id")).to_series())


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
