"""The deterministic evaluation of any number of runs, as tables. No model is asked; unknown is null."""

from functools import cached_property

import polars as pl

from daydream.analysis.behaviour.cost import run_facts
from daydream.analysis.behaviour.files_read import Reading, reader_of_agent
from daydream.evidence import model
from daydream.evidence.model import Evidence, with_columns_held
from daydream.evidence.readers.atif.trajectory import MAIN
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT

_BY_AGENT = ["run_id", "agent"]


def _share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    return pl.when(whole > 0).then(part / whole).round(4)


class Evaluation:
    """Each property is computed when it is first used, for all of the evidence's runs at once."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.reading = Reading(evidence)
        self.files = self.reading.files()
        self.candidates = self.reading.candidates()
        self.shipped = self.reading.shipped()
        calls = with_columns_held(model.scan(evidence, "tool_calls"), action=TEXT)
        self.calls = calls.select(*_BY_AGENT, "tool", "action", "paths").collect()
        context = with_columns_held(model.scan(evidence, "context"), stack=TEXT, similarity=NUMBER)
        self.context = context.select("run_id", "kind", "stack", "similarity").collect()

    @cached_property
    def repeated_reads(self) -> pl.DataFrame:
        """The files that one agent opened more than once with a read tool."""
        return (
            self.calls.filter(action="read")
            .select(*_BY_AGENT, file="paths")
            .explode("file")
            .drop_nulls("file")
            .group_by(*_BY_AGENT, "file", maintain_order=True)
            .len("read_count")
            .filter(pl.col("read_count") > 1)
        )

    @cached_property
    def agents(self) -> pl.DataFrame:
        """A row for each agent of each run: its time, its tools, and its signals for training."""
        at, reasoning = pl.col("at"), pl.col("reasoning_chars")
        steps = with_columns_held(
            model.scan(self.evidence, "steps"), message_chars=COUNT, reasoning_chars=COUNT, empty_result=FLAG
        )
        notes = pl.col("paths").list.join("\n").str.count_matches(".daydream/exploration/", literal=True)
        calls = (
            self.calls.with_columns(notes=notes, read=pl.col("paths").list.len() > 0)
            .group_by(_BY_AGENT)
            .agg(
                tool_calls=pl.len(),
                writes=(pl.col("action") == "write").sum(),
                total_reads=pl.col("read").sum(),
                exploration_reads=pl.col("notes").sum(),
            )
        )
        ungrounded = (
            self.candidates.filter(~pl.col("grounded")).group_by("run_id", "reader").len("ungrounded")
        )
        is_child = pl.col("agent") != MAIN
        return (
            steps.group_by(_BY_AGENT, maintain_order=True)
            .agg(
                pl.col("reasoning_chars", "message_chars", "empty_result").sum(),
                steps=pl.len(),
                first=at.min(),
                last=at.max(),
                timed=at.count(),
            )
            .collect()
            .with_columns(reader=reader_of_agent())
            .join(calls, on=_BY_AGENT, how="left", maintain_order="left")
            .join(ungrounded, on=["run_id", "reader"], how="left", maintain_order="left")
            .with_columns(
                pl.col("tool_calls", "writes", "total_reads", "exploration_reads", "ungrounded").fill_null(0)
            )
            .with_columns(
                duration_seconds=pl.when(pl.col("timed") > 1)
                .then((pl.col("last") - pl.col("first")).dt.total_microseconds() / 1e6)
                .round(1),
                reasoning_fraction=_share(reasoning, reasoning + pl.col("message_chars")),
                utilized=pl.when(
                    pl.col("agent").str.starts_with("deep-"),
                    pl.col("run_id").is_in(self.reading.runs["run_id"].implode()),
                ).then(pl.col("exploration_reads") > 0),
                clean=pl.when(is_child).then(pl.col("empty_result") + pl.col("ungrounded") == 0),
            )
        )

    @cached_property
    def runs(self) -> pl.DataFrame:
        """A row for each run, with the headline figures of every group."""
        kind = pl.col("kind")
        confidence = pl.col("confidence").str.to_uppercase()
        parts = [
            self.agents.group_by("run_id").agg(
                pl.col("tool_calls", "writes").sum(),
                agents=pl.len(),
                longest_agent_s=pl.col("duration_seconds").max(),
                utilization_rate=pl.col("utilized").mean().round(4),
                clean_for_training=pl.col("clean").sum(),
                needs_review=(~pl.col("clean")).sum(),
            ),
            self.repeated_reads.group_by("run_id").len("redundant_reads"),
            self.files.group_by("run_id").agg(files_read=pl.col("read").sum()),
            self.shipped.group_by("run_id").agg(shipped_grounding_rate=pl.col("grounded").mean().round(4)),
            self.evidence.findings.drop_nulls("confidence")
            .group_by("run_id")
            .agg(high_confidence=(confidence == "HIGH").sum()),
            self.context.filter(kind.is_in(["stack", "record"]))
            .group_by("run_id")
            .agg(before_merging=(kind == "record").sum()),
        ]
        table = run_facts(self.evidence).select(
            *(
                "run_id",
                "cost_usd",
                "cost_source",
                "input_tokens",
                "cached_tokens",
                "output_tokens",
                "duration_s",
            ),
            *("files_changed", "coverage", "finding_count", "grounding_rate", "erosion", "verbosity"),
            pl.col("cache_hit_rate").round(4),
            cost_per_finding_usd=_share(pl.col("cost_usd"), pl.col("finding_count")),
        )
        for part in parts:
            table = table.join(part, on="run_id", how="left", maintain_order="left")
        return table.with_columns(
            write_ratio=_share(pl.col("writes"), pl.col("tool_calls")),
            redundant_reads=pl.col("redundant_reads").fill_null(pl.col("tool_calls") * 0),
        ).drop("writes")


def evaluate(evidence: Evidence) -> pl.DataFrame:
    """Measure how each run went about its work, from its recorded steps. No model is asked.

    Args:
        evidence: The runs. Most figures need a trajectory, and are null without one.

    Returns:
        A row for each run, with the headline figures of an archived run's ``evaluation.json``: cost and
        tokens, ``coverage`` of the changed files, ``grounding_rate``, ``tool_calls``, ``redundant_reads``,
        ``write_ratio``, the number of ``agents``, and the code's ``erosion`` and ``verbosity``.

    Example:
        >>> figures = daydream.evaluate(daydream.load("data/sample"))
        >>> 0 < figures["coverage"].mean() < 1
        True
    """
    return Evaluation(evidence).runs
