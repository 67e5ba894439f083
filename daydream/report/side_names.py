"""Which two sets of runs an A-against-B report is about, when the user names only some of that."""

from typing import Any, NamedTuple

import polars as pl

from daydream.analysis.history.eras import markers
from daydream.analysis.labels import as_text, find_value, noun
from daydream.errors import DaydreamError
from daydream.support.wording import listed


class SideNames(NamedTuple):
    by: str
    baseline: str | None
    candidate: str | None


def choose_sides(runs: pl.DataFrame, by: Any, baseline: Any, candidate: Any) -> SideNames:
    """What is not named is taken from the newest change, or from a label that has just two values."""
    typed = [value for value in (baseline, candidate) if value is not None]
    if by is None and typed:
        raise DaydreamError(
            "Say which label the baseline and the candidate are values of, such as -p by prompt."
        )
    if not typed:
        changes = markers(runs)
        changes = changes if by is None else changes.filter(label=str(by))
        if changes.height:
            return SideNames(*changes.select("label", "previous", "value").row(-1))
    if by is None:
        by = next((name for name in ("reviewer", "source", "model") if runs[name].n_unique() > 1), "prompt")
    by = str(by)
    if len(typed) == 2:
        return SideNames(by, find_value(runs, by, baseline), find_value(runs, by, candidate))
    values = as_text(runs.sort("started_at", "run_id"), by).drop_nulls().unique(maintain_order=True).to_list()
    if len(values) != 2:
        held = f"they have {listed(sorted(values), 8)}" if values else "they have none"
        raise DaydreamError(
            f"Name two values of {noun(by)} to compare, with -p by {by} -p baseline A -p candidate B; {held}."
        )
    if typed and (find_value(runs, by, typed[0]) == values[0]) == (baseline is None):
        values.reverse()
    return SideNames(by, *values)
