"""A trajectory that was moved or copied out of its Harbor trial is that trial, not another run."""

from collections.abc import Mapping

import polars as pl

from daydream.evidence.loading.shards import Part, scan_parts
from daydream.evidence.rows import UNIT

_SAME = ("reviewer", "input_tokens", "output_tokens")


def moved_trajectories(runs: pl.DataFrame, steps: Mapping[str, Part]) -> pl.DataFrame:
    """For each such run: ``_unit``, ``run_id``, ``_id``, its ``trial``, and whether that ``lacks_steps``.

    The agent and both counts of tokens must agree, and the trajectory must not start before the trial does.
    """
    used = runs.filter(pl.col("format").is_in(["atif", "harbor"]), pl.col("input_tokens") > 0)
    trials = used.filter(format="harbor").select(*_SAME, trial="_id", _stored="run_id", _start="started_at")
    pairs = (
        used.filter(format="atif").select(UNIT, "run_id", "_id", "started_at", *_SAME).join(trials, on=_SAME)
    )
    pairs = pairs.filter((pl.col("started_at") >= pl.col("_start")).fill_null(True))
    # Attempts that used the very same tokens are told apart by time: the trial that started last before it.
    pairs = pairs.sort("_start", "trial", descending=True, nulls_last=True).unique("_id", keep="first")
    pairs = pairs.sort("_id")
    with_steps: list[str] = []
    if pairs.height and steps:
        with_steps = scan_parts(list(steps.values())).select("run_id").unique().collect()["run_id"].to_list()
    lacks_steps = ~pl.col("_stored").is_in(with_steps) & pl.col("trial").is_first_distinct()
    return pairs.select(UNIT, "run_id", "_id", "trial", lacks_steps=lacks_steps)
