"""Time the verdicts on large simulated histories, and a `changes` file of 1,000 rows.

    python benchmarks/verdicts.py [RUNS...]

A history has a year of reviews in 200 repositories by 5,000 authors, with 8 changes and 6 metrics. Times
are seconds of processor time, on evidence that is already loaded. Memory is the process's peak so far.
"""

import resource
import sys
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

import daydream
from daydream.analysis.history.shifts import level_shifts
from daydream.evidence.dated_changes import with_baselines, with_changes

START, DAYS = datetime(2025, 1, 1, tzinfo=UTC), 365


def history(count):
    random = np.random.default_rng(0)
    case = np.sort(random.integers(0, count * 2 // 3, count))
    day = DAYS * np.arange(count) / count
    labels = {
        "run_id": np.arange(count),
        "case_id": case,
        "tenant": case * 7919 % 200,
        "author": random.zipf(1.3, count)[case] % 5000,
        "prompt": (day // 73).astype(int),
        "model": (day // 130).astype(int),
        "release": (day // 160).astype(int),
    }
    numbers = {name: random.normal(5, 1, count) for name in ("score", "clarity", "cost_usd", "duration_s")}
    counts = {name: random.poisson(40, count) for name in ("lines_changed", "input_tokens", "finding_count")}
    runs = pl.DataFrame(labels).cast(pl.String).hstack(pl.DataFrame(numbers | counts))
    times = pl.Series((day * 86_400).astype(int) + int(START.timestamp()))
    return runs.with_columns(started_at=pl.from_epoch(times).dt.replace_time_zone("UTC"))


def seconds(work):
    started = time.process_time()
    work()
    return f"{time.process_time() - started:.1f}"


def measure(count):
    runs = history(count)
    evidence = daydream.Evidence.from_frames(runs=runs)
    unlabelled = daydream.Evidence.from_frames(runs=runs.drop("prompt"))
    rows = [(START + timedelta(hours=8 * n), f"p{n}", str(n % 200), f"Note {n}") for n in range(1000)]
    dated = pl.DataFrame(rows, ["date", "prompt", "tenant", "note"], orient="row")
    cells = [
        seconds(lambda: daydream.compare(evidence, "prompt", "3", "4")),
        seconds(lambda: daydream.changes(evidence)),
        seconds(lambda: level_shifts(evidence)),
        seconds(lambda: with_baselines(with_changes(unlabelled, dated))),
    ]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {count:,} | {' | '.join(cells)} | {peak:,.0f} MB |", flush=True)


if __name__ == "__main__":
    print("| Runs | One comparison | All changes | Unexplained shifts | 1,000 dated changes | Memory |")
    print("|--:|--:|--:|--:|--:|--:|")
    for runs in map(int, sys.argv[1:] or [10_000, 100_000, 1_000_000]):
        measure(runs)
