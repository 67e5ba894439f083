"""What the agents of one run did, call by call."""

import polars as pl

from daydream.evidence.model import Evidence
from daydream.evidence.schema import TEXT
from daydream.report.document import Block, Column, Details, Heading, Paragraph, Table
from daydream.report.phases import phase_name
from daydream.support.wording import counted, listed

MOST_CALLS = 1_000
"""Of one agent."""
MOST_AGENTS = 200


def blocks(evidence: Evidence) -> list[Block]:
    """A table of tool calls for each agent, in the order in which the agents began."""
    calls = evidence.tool_calls
    if not calls.height:
        return []
    times = evidence.steps.select("agent", "step", second=pl.col("at") - pl.col("at").min())
    calls = calls.join(
        times.unique(["agent", "step"]), on=["agent", "step"], how="left", maintain_order="left"
    ).with_columns(
        second=pl.col("second").dt.total_microseconds() / 1e6,
        subject=pl.col("subject") if "subject" in calls.columns else pl.lit(None, TEXT),
        read=pl.col("paths").list.join(", ").replace("", None),
        phase=pl.col("phase").replace({name: phase_name(name) for name in calls["phase"].drop_nulls()}),
    )
    agents = calls.sort(pl.col("second").min().over("agent"), maintain_order=True).partition_by("agent")
    if len(agents) == 1:
        return [Heading("Call by call"), _table(agents[0])]
    folded: list[Block] = [Details(_summary(own), [_table(own)]) for own in agents[:MOST_AGENTS]]
    if len(agents) > MOST_AGENTS:
        folded.append(Paragraph(f"The first {MOST_AGENTS} of {len(agents):,} agents are shown.", quiet=True))
    return [Heading("Call by call"), *folded]


def _summary(calls: pl.DataFrame) -> str:
    tools = calls["tool"].fill_null("unknown").value_counts().sort("count", "tool", descending=[True, False])
    tally = listed([f"{count:,} {tool}" for tool, count in tools.rows()])
    return f"{calls['agent'][0] or 'An agent'}: {counted(calls.height, 'call')} ({tally})"


def _table(calls: pl.DataFrame) -> Table:
    columns = [
        Column("tool", "Tool", note="phase"),
        Column("step", "Step", "count"),
        Column("second", "After", "seconds"),
        Column("subject", "Command or file", "code", missing=""),
        Column("read", "Files that it showed", "code", missing=""),
    ]
    known = [column for column in columns if column.key == "tool" or calls[column.key].count()]
    return Table(calls, known, limit=MOST_CALLS)
