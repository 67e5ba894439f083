"""The processor time of offline matching, for Code Review Bench's 12 reviewers copied ten times.

    python benchmarks/judges/matching_speed.py CODE_REVIEW_BENCH_RESULTS

Each copy's findings end in a word of their own, so that no text is seen twice.
"""

import os
import sys
import time

import polars as pl

import daydream
from daydream.evidence.model import findings_for, from_frames


def copies(evidence, count):
    copy = pl.DataFrame({"copy": [f"copy{chr(ord('a') + number)}" for number in range(count)]})
    run_id = pl.format("{} {}", "run_id", "copy")
    runs = evidence.runs.join(copy, how="cross")
    findings = findings_for(evidence, "offline").join(copy, how="cross")
    return from_frames(
        runs=runs.with_columns(run_id=run_id, reviewer=pl.format("{} {}", "reviewer", "copy")),
        findings=findings.with_columns(run_id=run_id, body=pl.format("{} {}", "body", "copy")),
        gold=evidence.gold,
        cases=evidence.cases,
    )


def main():
    evidence = copies(daydream.load(sys.argv[1]), 10)
    started, used = time.perf_counter(), sum(os.times()[:4])
    matched = daydream.match(evidence)
    print(
        f"{evidence.runs['reviewer'].n_unique()} reviewers, {evidence.findings.height:,} findings, "
        f"{matched.matches.height:,} matches: {time.perf_counter() - started:.1f} s, "
        f"{sum(os.times()[:4]) - used:.1f} s of processor time with the workers'"
    )


if __name__ == "__main__":
    main()
