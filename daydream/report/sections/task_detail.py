"""The closer look at agents' attempts: how repeatable they are, and how each task went."""

import re
from typing import Any

import polars as pl

from daydream.analysis import tasks
from daydream.report import figures, palette
from daydream.report.document import Beside, Block, Column, Details, Figure, Grid, Rows, Section, Table
from daydream.support.wording import counted, formatted, listed

_MOST_ROUNDS = 20
_DIFFICULTIES = ("easy", "simple", "medium", "hard", "long")


def reliability(attempts: pl.DataFrame) -> Section | None:
    curves = _in_order(tasks.pass_at_k(attempts), attempts)
    if not (curves["k"] > 1).any():
        return None
    tables = [_k_table(curves, attempts)]
    if attempts["agent_options"].count():
        harbor = _in_order(tasks.pass_at_k(attempts, "harbor"), attempts)
        tables.append(_harbor_table(harbor))
    blocks: list[Block] = [_curves(curves), Details("pass@k and all-of-k as a table", tables)]
    flaky = _in_order(tasks.flaky(attempts), attempts)
    if flaky.height:
        scored, keys = attempts.drop_nulls("success"), ["case_id", "arm"]
        columns = [
            Column("case_id", "Task", opens=Rows(attempts, by=["case_id"])),
            Column("arm", "Arm"),
            Column("passed", "Passed", "count", opens=Rows(scored.filter(pl.col("success") >= 1), keys)),
            Column("scored", "Of", "count", opens=Rows(scored, keys)),
        ]
        caption = "One attempt at these tasks says little. The agent may be unsteady, or the tests may be."
        summary = f"Flaky tasks: {flaky['case_id'].n_unique():,} that an arm both passed and failed"
        blocks.append(Details(summary, [Table(flaky, columns, caption=caption)]))
    said = [
        f"Given {row['k']} attempts, {row['arm']} solves {formatted(row['pass_at_k'], 'percent')} of "
        f"{counted(row['tasks'], 'task')} at least once and "
        f"{formatted(row['all_of_k'], 'percent')} every time."
        for row in curves.filter(pl.col("k") > 1).unique("arm", keep="last", maintain_order=True).to_dicts()
    ]
    return Section("reliability", "Repeated attempts", blocks, " ".join(said[:4]))


def _in_order(frame: pl.DataFrame, attempts: pl.DataFrame) -> pl.DataFrame:
    """The frame with its arms in the order of the attempts: the baseline first."""
    return (
        attempts.select("arm").unique(maintain_order=True).join(frame, on="arm", maintain_order="left_right")
    )


def _curves(curves: pl.DataFrame) -> Figure:
    data: list[dict[str, Any]] = []
    for index, own in enumerate(curves.partition_by("arm", maintain_order=True)):
        for metric, name, dash in (("pass_at_k", "pass@k", "solid"), ("all_of_k", "all-of-k", "dot")):
            hints = [
                f"{row['arm']}\n{name}, k = {row['k']}: {formatted(row[metric], 'percent')}\n"
                + counted(row["tasks"], "task")
                for row in own.iter_rows(named=True)
            ]
            data.append(
                {
                    "type": "scatter",
                    "mode": "lines+markers",
                    "name": own["arm"][0],
                    "showlegend": dash == "solid",
                    "legendgroup": str(index),
                    "x": own["k"],
                    "y": own[metric],
                    "line": {"color": palette.series(index), "dash": dash, "width": 2},
                    "cliponaxis": False,
                    "hovertext": hints,
                    "hovertemplate": "%{hovertext}<extra></extra>",
                }
            )
    layout = {
        "showlegend": True,
        "xaxis": figures.axis("k, the number of attempts", "count", dtick=1, showgrid=False),
        "yaxis": figures.axis("share of tasks", "percent", rangemode="tozero"),
    }
    caption = (
        "Solid: at least one of k attempts passes (pass@k). Dotted: all k pass (all-of-k). The gap between "
        "them is luck. Each point covers the tasks with k scored attempts or more."
    )
    return Figure({"data": data, "layout": layout}, "pass@k and all-of-k", caption, 300)


def _k_table(curves: pl.DataFrame, attempts: pl.DataFrame) -> Table:
    by_task = tasks.by_task(attempts).join(curves.select("arm", "k"), on="arm")
    behind = by_task.filter(pl.col("scored") >= pl.col("k")).join(attempts, on=["arm", "case_id"])
    columns = [
        Column("arm", "Arm"),
        Column("k", "k", "count"),
        Column("tasks", "Tasks", "count", opens=Rows(behind.drop_nulls("success"), by=["arm", "k"])),
        Column("pass_at_k", "pass@k", "percent", interval=("pass_at_k_low", "pass_at_k_high")),
        Column("all_of_k", "all-of-k", "percent", interval=("all_of_k_low", "all_of_k_high")),
    ]
    firsts = curves.filter(k=1).join(tasks.by_arm(attempts), on="arm").select("arm", "pass_at_k", "success")
    unlike = [
        f"{arm} has {formatted(here, 'percent')} but passed {formatted(plain, 'percent')} of its attempts"
        for arm, here, plain in firsts.rows()
        if formatted(here, "percent") != formatted(plain, "percent")
    ]
    caption = f"At k = 1, {listed(unlike)}: here each task counts once, however many attempts were scored."
    return Table(curves, columns, caption=caption if unlike else None)


def _harbor_table(curves: pl.DataFrame) -> Table:
    """With enough digits to check against the job's own ``result.json``."""
    rows: dict[str, dict[str, Any]] = {}
    for arm, k, count, value in curves.select("arm", "k", "tasks", "pass_at_k").rows():
        rows.setdefault(arm, {"arm": arm, "tasks": count})[f"pass@{k}"] = f"{value:.6f}"
    frame = pl.DataFrame(list(rows.values()), infer_schema_length=None)
    columns = [
        Column("arm", "Arm"),
        Column("tasks", "Tasks", "count"),
        *(Column(k, k, "ratio") for k in frame.columns[2:]),
    ]
    caption = (
        "Harbor counts an unscored trial as a failure. Elsewhere in this report it is left out, so the rates "
        "there can be higher."
    )
    return Table(frame, columns, "pass@k under Harbor's counting", caption)


def each_task(attempts: pl.DataFrame, matchup: tuple[str, str] | None) -> Section:
    slices = [chart for label in ("language", "difficulty") if (chart := _slices(attempts, label))]
    blocks: list[Block] = [_grid(attempts, matchup), *([Beside(slices)] if slices[1:] else slices)]
    totals = tasks.by_task(attempts).group_by("case_id").agg(pl.col("passed", "scored").sum())
    never, always = (totals.filter(pl.col("passed") == count).height for count in (0, pl.col("scored")))
    lead = f"Of {counted(totals.height, 'task')}, {never:,} never passed and {always:,} always did."
    return Section("each-task", "Task by task", blocks, lead if totals.height else None)


def _grid(attempts: pl.DataFrame, matchup: tuple[str, str] | None) -> Grid:
    success, late, claimed = pl.col("success"), pl.col("timed_out"), pl.col("false_completion") > 0
    outcomes = (
        (success.is_null() & late, "–t", "timed out and unscored"),
        (success.is_null(), "–", "unscored"),
        ((success >= 1) & late, "✓t", "timed out and still passed"),
        (success >= 1, "✓", "passed"),
        (claimed & late, "!t", "timed out after claiming a pass"),
        (claimed, "!", "failed after claiming a pass"),
        (late, "t", "timed out"),
        (pl.lit(True), "✗", "failed"),
    )
    word = pl.coalesce(pl.when(test).then(pl.lit(text)) for test, _, text in outcomes)
    cells = attempts.filter(pl.col("round") <= _MOST_ROUNDS).with_columns(
        row="case_id",
        column=pl.format("{} #{}", "arm", "round"),
        value=pl.col("reward").clip(0, 1),
        text=pl.coalesce(pl.when(test).then(pl.lit(mark)) for test, mark, _ in outcomes),
        hint=pl.format("{}, {} #{}: {}", "case_id", "arm", "round", word),
    )
    before, after = (success.filter(pl.col("arm") == arm).mean() for arm in matchup or ("", ""))
    gap = (after - before).round(9).fill_null(0)
    rows = cells.group_by("row").agg(level=gap == 0, loss=-gap, rate=-success.mean().round(9).fill_null(-1))
    rows = rows.sort("level", "loss", "rate", "row").select("row")
    # An empty column after each arm sets it apart from the next.
    columns = [
        name
        for index, own in enumerate(cells.partition_by("arm", maintain_order=True))
        for name in [" " * index, *own.sort("round")["column"].unique(maintain_order=True)]
    ][1:]
    full = rows.join(
        pl.DataFrame({"column": columns}, {"column": pl.String}), how="cross", maintain_order="left_right"
    )
    shown = cells.select("row", "column", "value", "text", "hint", "run_id")
    key = " · ".join(f"{mark} {text}" for _, mark, text in outcomes if mark in cells["text"])
    order = f" The tasks that {matchup[1]} won come first, then those it lost." if matchup else ""
    is_cut = cells.height < attempts.height
    cut = f" Only the first {_MOST_ROUNDS} attempts at a task are shown." if is_cut else ""
    return Grid(
        full.join(shown, on=["row", "column"], how="left", maintain_order="left"),
        "Every attempt",
        f"{key}. Choose a cell to open its attempt.{order}{cut}",
        corner="Task",
    )


def _slices(attempts: pl.DataFrame, label: str) -> Table | None:
    if attempts[label].drop_nulls().n_unique() < 2:
        return None
    rates = _in_order(tasks.rates(attempts, "success", [label]), attempts).with_columns(
        pl.col(label).fill_null("unknown"),
        passes=pl.format("{} of {}", pl.col("numerator").cast(int), pl.col("denominator").cast(int)),
    )
    order = pl.Enum(sorted(rates[label].unique(), key=_natural_order))
    table = rates.group_by(label).agg(pl.col("cases").max()).sort(pl.col(label).cast(order))
    scored = attempts.drop_nulls("success").with_columns(pl.col(label).fill_null("unknown"))
    columns = [
        Column(label, label.capitalize()),
        Column("cases", "Tasks", "count", opens=Rows(scored, [label])),
    ]
    for index, own in enumerate(rates.partition_by("arm", maintain_order=True)):
        value, low, high, passes = names = [f"{name}{index}" for name in ("value", "low", "high", "passes")]
        own_rates = own.select(label, **dict(zip(names, ("value", "low", "high", "passes"), strict=True)))
        table = table.join(own_rates, on=label, how="left", maintain_order="left")
        arm = own["arm"][0]
        behind = Rows(scored.filter(arm=arm), [label])
        columns.append(Column(value, arm, "percent", interval=(low, high), note=passes, opens=behind))
    return Table(table, columns, f"Success by {label}")


def _natural_order(name: str) -> tuple[int, str]:
    """The usual difficulties from easy to long, and then l1, l2, l10."""
    rank = _DIFFICULTIES.index(name) if name in _DIFFICULTIES else len(_DIFFICULTIES)
    return rank, re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
