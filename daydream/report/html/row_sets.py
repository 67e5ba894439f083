"""The rows behind the page's numbers, as places in its list of findings or its list of runs."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypedDict

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.schema import TEXT
from daydream.report.document import Rows

_IDS = ("run_id", "finding_id", "gold_id", "case_id")
Listed = Literal["findings", "runs"]


class RowSet(TypedDict):
    """What one number opens. ``gaps`` are the differences between its sorted places, which compress well."""

    of: Listed
    title: str
    gaps: list[int]
    absent: int


class _Group(NamedTuple):
    of: Listed
    places: list[int]
    absent: int


class RowSets:
    """Numbers each set of rows that the template asks for."""

    def __init__(self, runs: pl.DataFrame, findings: pl.DataFrame, sampled: bool = False) -> None:
        """Where the ``runs`` are ``sampled``, rows of other runs are not counted as ``absent``."""
        self._sampled = sampled
        self._runs = runs.select("run_id", "case_id").with_row_index("place")
        self._findings = findings.select("run_id", "finding_id", "gold_id", "result", place="row")
        self._groups: dict[Rows, dict[tuple[Any, ...], _Group]] = {}
        self._numbers: dict[tuple[Rows, tuple[Any, ...], str], int] = {}
        self.sets: list[RowSet] = []

    def number(self, rows: Rows | None, title: str, shared: Mapping[str, Any] | None = None) -> int | None:
        """The number of the rows that agree with ``shared``, or None if the page holds none of them."""
        if rows is None:
            return None
        shared = shared or {}
        for name in rows.by:
            if name not in shared or name not in rows.frame.columns:
                both = [column for column in rows.frame.columns if column in shared]
                raise unknown_name("column that both the table and its Rows have called", name, both)
        if rows not in self._groups:
            self._groups[rows] = self._grouped(rows)
        key = tuple(shared[name] for name in rows.by)
        if (group := self._groups[rows].get(key)) is None:
            return None
        if (named := (rows, key, rows.title or title)) in self._numbers:
            return self._numbers[named]
        self._numbers[named] = len(self.sets)
        gaps = [later - earlier for earlier, later in pairwise([0, *group.places])]
        self.sets.append(RowSet(of=group.of, title=rows.title or title, gaps=gaps, absent=group.absent))
        return len(self.sets) - 1

    def _grouped(self, rows: Rows) -> dict[tuple[Any, ...], _Group]:
        ids = [name for name in _IDS if name in rows.frame.columns]
        if "run_id" not in ids and "case_id" not in ids:
            raise DaydreamError("The frame of Rows has neither run_id nor case_id; keep one of them in it.")
        keys = [f"key{index}" for index in range(len(rows.by))]
        frame = rows.frame.select(pl.col(ids).cast(TEXT), **dict(zip(keys, rows.by, strict=True)))
        if "run_id" not in ids:
            frame = frame.unique().join(self._runs.drop("place"), on="case_id")
        elif self._sampled:
            frame = frame.filter(pl.col("run_id").is_in(self._runs["run_id"].implode()))
        runs = frame.select("run_id", *keys).unique().join(self._runs, on="run_id", how="left")
        groups = _places("runs", runs, keys)
        if "finding_id" in ids or "gold_id" in ids:
            # Where a source recorded only counts there is no finding to list, and the runs stand in.
            groups |= _places("findings", self._with_findings(frame), keys)
        return groups

    def _with_findings(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A gold entry stands for the finding that hit it, or for its own row as a miss."""
        absent = [name for name in ("finding_id", "gold_id") if name not in frame.columns]
        frame = frame.with_columns(pl.lit(None, TEXT).alias(name) for name in absent)
        own, entry = ["run_id", "finding_id"], ["run_id", "gold_id"]
        findings = self._findings.select(*own, "place").unique(own)
        gold = self._findings.filter(pl.col("result").is_in(["hit", "missed"])).select(*entry, "place")
        named = pl.col("finding_id").is_not_null()
        return pl.concat(
            [
                frame.filter(named).join(findings, on=own, how="left"),
                frame.filter(~named).join(gold.unique(entry), on=entry, how="left"),
            ]
        )


def _places(of: Listed, frame: pl.DataFrame, keys: list[str]) -> dict[tuple[Any, ...], _Group]:
    place = pl.col("place")
    groups = frame.group_by(pl.lit(0).alias("all"), *keys).agg(
        place.drop_nulls().unique().sort(), absent=place.null_count()
    )
    return {
        tuple(key): _Group(of, places, absent) for _, *key, places, absent in groups.iter_rows() if places
    }
