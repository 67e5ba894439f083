"""Processor time and memory to load a large simulated CSV of runs, beside the standard library's parser.

    python benchmarks/plain_tables.py [--runs 1000000] [--folder DIR]

The floor is the time that ``csv.DictReader`` takes to parse the same file and keep nothing.
"""

import argparse
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

MEASURE = """
import csv, resource, sys, time
if sys.argv[2] == "load":
    from daydream import load
start = time.process_time()
if sys.argv[2] == "load":
    assert load(sys.argv[1]).runs.height
else:
    with open(sys.argv[1], newline="") as file:
        for row in csv.DictReader(file):
            pass
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def simulated_runs(count: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    number = pl.int_range(count)
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return pl.select(
        run_id=pl.format("run-{}", number),
        started_at=(start + pl.duration(seconds=number * 20)).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        reviewer=pl.lit("bot"),
        model=pl.format("model-{}", number * 2 // count),
        prompt=pl.format("v{}", number * 5 // count),
        tenant=pl.format("acme/repository-{}", number // 3 % 40),
        case_id=number // 3,
        lines_changed=random.integers(1, 900, count),
        input_tokens=random.integers(1000, 90_000, count),
        output_tokens=random.integers(50, 3000, count),
        cost_usd=random.gamma(2, 0.1, count).round(4),
        duration_s=random.gamma(4, 20, count).round(1),
        readability=random.uniform(3, 9, count).round(1),
        helpful=random.uniform(0, 1, count).round(3),
        team=pl.format("team {}", number % 7),
    )


def measured(path: Path, what: str) -> tuple[float, float]:
    """Seconds of all threads, and peak megabytes, in a process of its own."""
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", MEASURE, path, what]).split()
    return float(seconds), float(megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here")
    arguments = parser.parse_args()
    runs = simulated_runs(arguments.runs)
    with TemporaryDirectory() as scratch:
        print("| File | Processor time | Floor | x floor | Peak memory |\n|---|---|---|---|---|")
        for name, frame in (("with-ids.csv", runs), ("without-ids.csv", runs.drop("run_id"))):
            path = (arguments.folder or Path(scratch)) / name
            frame.write_csv(path)
            (floor, _), (seconds, megabytes) = measured(path, "floor"), measured(path, "load")
            print(
                f"| {name} | {seconds:.1f} s | {floor:.1f} s | {seconds / floor:.1f} | {megabytes:,.0f} MB |"
            )


if __name__ == "__main__":
    main()
