"""How a table shows a frame's columns, and the rows that a number opens."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import get_args

import polars as pl

from daydream.errors import unknown_name
from daydream.support.wording import Format, sentence_case

_UNITS: dict[str, Format] = {"_usd": "usd", "_s": "seconds"}
_LAST_WORDS: dict[str, Format] = {
    **dict.fromkeys(("rate", "share", "precision", "recall", "coverage"), "percent"),
    "f1": "ratio",
}
_NOT_AMOUNTS = ("year", "id", "number", "line")
_PROSE_FROM = 80


@dataclass(frozen=True, eq=False)
class Rows:
    """The findings or runs behind a number, which the page lists when the reader chooses that number.

    Args:
        frame: A row for each thing counted. With ``run_id`` and ``finding_id`` they are findings, and with
            ``run_id`` and ``gold_id`` they are gold entries. With ``run_id`` alone they are runs, and with
            ``case_id`` alone they are every run on those cases.
        by: For a table's column: the columns that ``frame`` shares with the table's own frame. Each cell then
            opens the rows that agree with its table row in all of them.
        title: The list's heading. By default it is made from the labels around the number.

    Example:
        >>> from daydream.report import Column, Rows, Table
        >>> findings = pl.DataFrame({"run_id": ["r1"], "finding_id": ["1"], "severity": ["high"]})
        >>> counts = findings.group_by("severity").len()
        >>> count = Column("len", "Findings", "count", opens=Rows(findings, by=["severity"]))
        >>> table = Table(counts, [Column("severity", "Severity"), count])
    """

    frame: pl.DataFrame
    by: Sequence[str] = ()
    title: str | None = None

    def for_each(self, table: pl.DataFrame) -> "list[Rows]":
        """Split these rows between the rows of a table, as a ``Figure`` of that table needs them.

        Args:
            table: A frame that has the columns of ``by``.

        Returns:
            For each row of the table, the rows that agree with it in those columns.

        Example:
            >>> from daydream.report import Rows
            >>> runs = pl.DataFrame({"run_id": ["r1", "r2", "r3"], "model": ["large", "small", "large"]})
            >>> parts = Rows(runs, by=["model"]).for_each(pl.DataFrame({"model": ["large", "small"]}))
            >>> [part.frame.height for part in parts]
            [2, 1]
        """
        parts = self.frame.partition_by(list(self.by), as_dict=True)
        return [Rows(parts.get(key, self.frame.clear())) for key in table.select(self.by).rows()]


@dataclass(frozen=True)
class Column:
    """How a table shows one column of its frame.

    Args:
        key: The frame's column.
        label: Its heading.
        format: ``text``, ``prose`` (long text that wraps), ``code``, ``date``, ``count``, ``number``,
            ``signed``, ``score``, ``usd``, ``seconds``, or for values from 0 to 1, ``ratio`` or ``percent``.
        interval: The columns of the low and high limits, shown under the value.
        count: The column of the number of observations, shown under the value.
        note: The column of a short text, shown under the value.
        flag: The column of a warning of a word or two, shown beside the value where it is not null.
        tone: The column that colours each value as ``good``, ``bad``, ``warning`` or ``neutral``.
        run: The column of a run id. The cell then opens that run.
        opens: The findings or runs that the cell counts. It then opens a list of them.
        bar: Draw a bar for the value, scaled to 1 for ratios and otherwise to the column's largest.
        missing: What stands for a null.

    Example:
        >>> from daydream.report import Column, Table
        >>> frame = pl.DataFrame({"mode": ["deep"], "cost": [0.42], "runs": [12]})
        >>> table = Table(frame, [Column("mode", "Mode"), Column("cost", "Mean cost", "usd", count="runs")])
    """

    key: str
    label: str
    format: Format = "text"
    _: KW_ONLY
    interval: tuple[str, str] | None = None
    count: str | None = None
    note: str | None = None
    flag: str | None = None
    tone: str | None = None
    run: str | None = None
    opens: Rows | None = None
    bar: bool = False
    missing: str = "n/a"


def check_columns(frame: pl.DataFrame, columns: Sequence[Column]) -> None:
    for column in columns:
        if column.format not in get_args(Format):
            raise unknown_name("format", column.format, get_args(Format))
        beside = (column.count, column.note, column.flag, column.tone, column.run, *(column.interval or ()))
        for name in (column.key, *filter(None, beside)):
            if name not in frame.columns:
                raise unknown_name("column of this table called", name, frame.columns)


def label_of(name: str) -> str:
    """``median_latency_s`` as "Median latency". The unit is shown with the values."""
    unit = next((unit for unit in _UNITS if name.endswith(unit)), "")
    return sentence_case(name.removesuffix(unit).replace("_", " ").strip())


def format_of(column: pl.Series) -> Format:
    """A column's format, from its type and the end of its name."""
    if not column.dtype.is_numeric():
        is_long = column.dtype == pl.String and (column.str.len_chars() > _PROSE_FROM).any()
        return "prose" if is_long else "text"
    if unit := next((unit for unit in _UNITS if column.name.endswith(unit)), None):
        return _UNITS[unit]
    last_word = column.name.lower().replace(" ", "_").rpartition("_")[2]
    if last_word in _NOT_AMOUNTS and column.dtype.is_integer():
        return "text"
    style = _LAST_WORDS.get(last_word)
    if style and column.cast(pl.Float64).fill_nan(None).is_between(0, 1).all():
        return style
    return "count" if column.dtype.is_integer() else "number"


def inferred_columns(
    frame: pl.DataFrame, formats: Mapping[str, Format], opens: Mapping[str, Rows]
) -> list[Column]:
    """Every column of a frame. ``x_low``, ``x_high`` and ``x_n`` are shown under the number ``x``."""
    for name in (*formats, *opens):
        if name not in frame.columns:
            raise unknown_name("column of this table called", name, frame.columns)
    numbers = {name for name, kind in frame.schema.items() if kind.is_numeric()}
    columns, shown_under = [], set[str | None]()
    for name in frame.columns:
        limits = (f"{name}_low", f"{name}_high")
        interval = limits if numbers.issuperset([name, *limits]) else None
        count = f"{name}_n" if numbers.issuperset([name, f"{name}_n"]) else None
        shown_under |= {count, *(interval or ())}
        style = formats.get(name) or format_of(frame[name])
        run = name if name == "run_id" else None
        columns.append(
            Column(
                name, label_of(name), style, interval=interval, count=count, run=run, opens=opens.get(name)
            )
        )
    return [column for column in columns if column.key not in shown_under]


def showable(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with only texts, numbers and days, which are what a cell can format."""
    columns = []
    for column in frame:
        if column.dtype.is_decimal():
            columns.append(column.cast(pl.Float64))
        elif column.dtype == pl.Datetime and (column.dt.truncate("1d") != column).any():
            columns.append(column.dt.to_string("%Y-%m-%d %H:%M"))
        elif column.dtype == pl.Boolean:
            columns.append(column.replace_strict({True: "yes", False: "no"}, return_dtype=pl.String))
        elif column.dtype.is_nested():
            columns.append(pl.Series(column.name, map(_joined, column.to_list()), pl.String))
    return frame.with_columns(columns)


def _joined(value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return None if value is None else str(value)
