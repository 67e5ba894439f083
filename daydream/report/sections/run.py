"""One run: its totals, its timeline, and the files that it read."""

from collections.abc import Callable
from typing import Any

import polars as pl

from daydream.analysis.behaviour import cost
from daydream.analysis.behaviour.files_read import Reading
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.report import figures, palette
from daydream.report.document import (
    Block,
    Code,
    Column,
    Details,
    Figure,
    Heading,
    Markdown,
    Note,
    Paragraph,
    Rows,
    Section,
    Table,
    Tile,
    Tiles,
)
from daydream.report.phases import phase_name
from daydream.report.sections import run_calls
from daydream.report.text.run_summary import by_phase, cost_origin
from daydream.support.dates import Moment, Period
from daydream.support.wording import counted, day, formatted, listed

MOST_AGENTS = 60

Row = dict[str, Any]


def only(run_id: object, since: Moment = None, until: Moment = None) -> Callable[[Evidence], Evidence]:
    """Keep the run whose id begins so. With no id, keep the period's latest with steps and findings."""

    def narrow(evidence: Evidence) -> Evidence:
        chosen = (
            _latest(evidence, Period.parse(since, until))
            if run_id in (None, "")
            else _named(evidence, str(run_id))
        )
        problems = evidence.problems.filter(run_id=chosen)
        return model.with_tables(model.only_runs(evidence, [chosen]), problems=problems)

    return narrow


def _latest(evidence: Evidence, period: Period) -> str:
    runs = evidence.runs
    runs = runs.filter(pl.col("started_at") >= period.since) if period.since else runs
    runs = runs.filter(pl.col("started_at") <= period.until) if period.until else runs
    if not runs.height:
        raise DaydreamError("There is no run to show; check the source, or widen --from and --to.")
    stepped = model.scan(evidence, "steps").select(pl.col("run_id").unique()).collect()["run_id"]
    order = [pl.col("run_id").is_in(stepped.implode()), pl.col("finding_count") > 0, "started_at", "run_id"]
    return str(runs.sort(order, descending=True, nulls_last=True)["run_id"][0])


def _named(evidence: Evidence, typed: str) -> str:
    ids = evidence.runs["run_id"]
    matching = [typed] if typed in ids else sorted(ids.filter(ids.str.starts_with(typed)))
    if not matching:
        raise unknown_name("run", typed, ids.head(5_000))
    if len(matching) > 1:
        raise DaydreamError(f"{typed!r} begins the ids of {listed(matching)}; give more of the id.")
    return matching[0]


def overview(evidence: Evidence) -> Section:
    run = cost.run_facts(evidence).row(0, named=True)
    reasons = dict(evidence.scores.select("metric", "reason").rows())
    cached = (
        "" if run["cache_hit_rate"] is None else f"{formatted(run['cache_hit_rate'], 'percent')} cached; "
    )
    tiles = [
        Tile("Findings", formatted(run["finding_count"], "count"), _size(run), opens=Rows(evidence.findings)),
        Tile(
            "Cost", formatted(run["cost_usd"], "usd"), cost_origin(run["cost_source"]) or run["cost_source"]
        ),
        Tile("Latency", formatted(run["duration_s"], "seconds")),
        Tile(
            "Input tokens",
            formatted(run["input_tokens"], "count"),
            f"{cached}{formatted(run['output_tokens'], 'count')} out",
        ),
        *(
            Tile(label, formatted(run[name], "percent"), (reasons.get(name) or "").removesuffix("."))
            for name, label in (("coverage", "Coverage"), ("grounding_rate", "Grounding"))
            if run[name] is not None
        ),
    ]
    blocks: list[Block] = [Tiles(tiles)]
    if run["status"] != "complete":
        blocks.insert(0, Note(f"This run is {run['status']}. {run['error'] or ''}".strip(), "warning"))
    blocks += [Note(run["limitation"])] if run["limitation"] else []
    if run["overview"]:
        blocks.append(Code(run["overview"]) if run["run_kind"] == "task" else Markdown(run["overview"]))
    if run.get("verifier_output"):
        blocks += [Heading("The verifier's output"), Code(str(run["verifier_output"]))]
    settings = [f"{name} {run[name]}" for name in ("model", "prompt", "release", "mode") if run[name]]
    lead = [
        f"Run {run['run_id']}",
        run["reviewer"] and f" by {run['reviewer']}",
        (place := run["case_id"] or run["tenant"]) and f" on {place}",
        run["started_at"] and f", {day(run['started_at'])} at {run['started_at']:%H:%M}",
        f" ({', '.join(settings)})." if settings else ".",
        run["outcome"] and f" Labelled {run['outcome']}.",
    ]
    return Section("run", run["title"] or "The run", blocks, "".join(filter(None, lead)))


def _size(run: Row) -> str | None:
    sizes = [
        counted(run[name], noun)
        for name, noun in (("files_changed", "file"), ("lines_changed", "line"))
        if run[name]
    ]
    return f"on {' and '.join(sizes)}" if sizes else None


def timeline(evidence: Evidence) -> Section | None:
    """Who worked when, and what each phase used."""
    steps = evidence.steps
    if not steps.height:
        return None
    phases = by_phase(evidence).with_columns(model=pl.col("models").list.join(", "))
    columns = [
        Column("agent_steps", "Steps", "count"),
        Column("tools", "Tool calls", "count"),
        Column("input_tokens", "Input", "count"),
        Column("output_tokens", "Output", "count"),
        Column("cost_usd", "Cost", "usd"),
        Column("seconds", "Latency", "seconds"),
    ]
    shown = [
        Column("name", "Phase", note="model"),
        *(column for column in columns if phases[column.key].count()),
    ]
    blocks: list[Block] = [Table(phases, shown, "By phase")]
    if steps["at"].n_unique() > 1 + steps["at"].has_nulls():
        blocks.insert(0, _gantt(steps.drop_nulls("at")))
    else:
        blocks.append(
            Paragraph("The steps carry no times, so they cannot be drawn on a timeline.", quiet=True)
        )
    blocks += run_calls.blocks(evidence)
    agents = counted(steps["agent"].n_unique(), "agent")
    lead = f"{agents} made {counted(evidence.tool_calls.height, 'tool call')}."
    if phases.height > 1 and not phases["cost_usd"].has_nulls() and (whole := phases["cost_usd"].sum()):
        dearest = phases.sort("cost_usd").row(-1, named=True)
        lead += f" {dearest['name']} took {formatted(dearest['cost_usd'] / whole, 'percent')} of the cost."
    return Section("timeline", "Agents and phases", blocks, lead)


def _gantt(steps: pl.DataFrame) -> Figure:
    second = pl.col("second")
    steps = steps.with_columns(second=(pl.col("at") - pl.col("at").min()).dt.total_microseconds() / 1e6)
    # A bar is one call of an agent: it begins with a prompt or a new phase.
    opens = (pl.col("role") == "user").fill_null(False) | pl.col("phase").ne_missing(pl.col("phase").shift())
    calls = (
        steps.with_columns(call=opens.cum_sum().over("agent"))
        .group_by("agent", "call", "phase", maintain_order=True)
        .agg(
            cost.known_sum("cost_usd"),
            start=second.min(),
            end=second.max(),
            steps=pl.len(),
            model=pl.col("model").drop_nulls().first(),
        )
        .sort("start", maintain_order=True)
    )
    agents = calls["agent"].unique(maintain_order=True).to_list()
    places = {agent: place for place, agent in enumerate(agents[:MOST_AGENTS])}
    least = float(calls.select(pl.col("end").max()).item()) / 300
    data = []
    for index, ((phase,), own) in enumerate(calls.group_by("phase", maintain_order=True)):
        rows = [row for row in own.iter_rows(named=True) if row["agent"] in places]
        data.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": phase_name(phase),
                "base": [row["start"] for row in rows],
                "x": [max(row["end"] - row["start"], least) for row in rows],
                "y": [places[row["agent"]] for row in rows],
                "width": 0.62,
                "marker": {"color": palette.series(index), "line": {"color": palette.PAPER, "width": 1}},
                "hovertext": [_call_text(row) for row in rows],
                "hovertemplate": "%{hovertext}<extra></extra>",
            }
        )
    layout = {
        "barmode": "overlay",
        "showlegend": calls["phase"].count() > 0,
        "xaxis": figures.axis("Since the first step", "seconds"),
        "yaxis": figures.rows_axis(list(places)),
    }
    more = (
        f" The first {MOST_AGENTS} of {len(agents):,} agents are shown." if len(agents) > MOST_AGENTS else ""
    )
    caption = f"A bar is one call of an agent, from its first step to its last.{more}"
    return Figure({"data": data, "layout": layout}, "Timeline", caption, 26 * len(places) + 120)


def _call_text(row: Row) -> str:
    figures_known = [
        formatted(row["end"] - row["start"], "seconds"),
        counted(row["steps"], "step"),
        formatted(row["cost_usd"], "usd", ""),
    ]
    lines = [
        f"{row['agent']}: {phase_name(row['phase'])}",
        row["model"],
        ", ".join(filter(None, figures_known)),
    ]
    return "\n".join(filter(None, lines))


def files(evidence: Evidence) -> Section | None:
    """The files that changed against the files that were read."""
    reading = Reading(evidence)
    changed = reading.files()
    if not changed.height and not reading.reads.height:
        return None
    readers = reading.reads.group_by("path").agg(
        agents=pl.col("agent").filter("reviewing").unique().sort().str.join(", "),
        anyone=pl.col("agent").unique().sort().str.join(", "),
    )
    cited = evidence.findings.group_by("path").len("findings")
    table = (
        changed.join(readers, on="path", how="left")
        .join(cited, on="path", how="left")
        .with_columns(
            pl.col("findings").fill_null(0),
            state=pl.when("read").then(pl.lit("Read")).otherwise(pl.lit("Not read")),
            tone=pl.when("read").then(pl.lit("good")).otherwise(pl.lit("bad")),
        )
        .sort("read", "path")
    )
    columns = [
        Column("path", "Changed file", "code"),
        Column("state", "While reviewing", tone="tone"),
        Column("agents", "By", missing=""),
    ]
    columns += (
        [Column("findings", "Findings", "count", opens=Rows(evidence.findings, by=["path"]))]
        if cited.height
        else []
    )
    caption = (
        "A file counts as read when a tool showed its content. Seeing its diff in the prompt does not count."
    )
    blocks: list[Block] = [Table(table, columns, caption=caption)] if table.height else []
    others = readers.join(changed, on="path", how="anti").sort("path")
    if others.height:
        listing = Table(others, [Column("path", "File", "code"), Column("anyone", "Read by")])
        blocks.append(
            Details(f"{counted(others.height, 'other file')} read", [listing]) if table.height else listing
        )
    lead = f"{counted(others.height, 'file')} read; the change itself was not recorded."
    if table.height:
        lead = f"The reviewer read {table['read'].sum():,} of {counted(table.height, 'changed file')}."
    return Section("files", "Files changed and files read", blocks, lead)
