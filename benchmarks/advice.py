"""How much noise ``daydream.advise`` removes, how often it advises wrongly, and how fast it is.

    python benchmarks/advice.py [real] [shuffled] [intervals] [speed] [--trials N]

``real``, ``shuffled`` and ``speed`` read the Code Review Bench results in ``DAYDREAM_REFERENCE_DATA``. The
search's settings were chosen on the tools with fewer than 150 findings; ``real`` reports the other five.
"""

import argparse
import os
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import daydream
from daydream import advice
from daydream.evidence.kinds import THEMES

SHARES = ("noise_removed", "hits_kept")


@cache
def real_reviews() -> tuple[daydream.Evidence, list[str]]:
    """The evidence, and the tools that made 150 findings or more."""
    with tempfile.TemporaryDirectory() as folder:
        loaded = daydream.load(Path(os.environ["DAYDREAM_REFERENCE_DATA"], "martian"), output_dir=folder)
        tables = ("runs", "findings", "cases", "gold", "judgments", "matches")
        evidence = daydream.classify(
            daydream.Evidence.from_frames(**{name: getattr(loaded, name) for name in tables})
        )
    board = daydream.leaderboard(evidence).filter(pl.col("tp") + pl.col("fp") >= 150)
    return evidence, sorted(board["reviewer"])


def pooled_shares(rows: pl.DataFrame) -> str:
    total = rows.select(pl.col("noise", "noise_dropped", "hits", "hits_dropped").sum()).row(0, named=True)
    return (
        f"removes {total['noise_dropped']}/{total['noise']} = "
        f"{total['noise_dropped'] / total['noise']:.1%} of the noise, "
        f"keeps {1 - total['hits_dropped'] / total['hits']:.1%} of {total['hits']} hits"
    )


def real(_: int) -> None:
    evidence, tools = real_reviews()
    print("Dropping at random removes 10% of the noise when it keeps 90% of the hits.")
    for label, view in (
        ("with the other tools", lambda _: evidence),
        ("alone", lambda tool: evidence.select(reviewer=tool)),
    ):
        rows = {tool: daydream.advise(view(tool), tool).filter(searched="everything") for tool in tools}
        print(f"Each tool {label}: {pooled_shares(pl.concat(rows.values()))}")
        for tool, row in rows.items():
            print(f"  {tool}: {pooled_shares(row)}; p {row['p_value'][0]:.2f}. {row['reason'][0]}")
            print(f"    {row['drops'][0]}")


def as_history(findings: pl.DataFrame, runs: pl.DataFrame | None = None) -> daydream.Evidence:
    """Evidence in which a useful finding is one that was acted on."""
    outcome = pl.when("useful").then(pl.lit("acted_on")).otherwise(pl.lit("ignored"))
    runs = (
        findings.select("run_id", "reviewer", "case_id").unique(maintain_order=True) if runs is None else runs
    )
    kept = [
        name
        for name in ("run_id", "body", "severity", "kind", "kind_probability", "theme")
        if name in findings
    ]
    return daydream.Evidence.from_frames(runs=runs, findings=findings.select(*kept, outcome=outcome))


def shuffled(trials: int) -> None:
    evidence, tools = real_reviews()
    everyone = pl.concat(
        advice.rated_findings(evidence, tool) for tool in evidence.runs["reviewer"].unique().sort()
    )
    random, advised = np.random.default_rng(0), 0
    for trial in range(trials):
        tool = tools[trial % len(tools)]
        mixed = everyone.with_columns(draw=random.random(everyone.height)).with_columns(
            useful=pl.when(reviewer=tool)
            .then(pl.col("useful").sort_by("draw").over("run_id"))
            .otherwise("useful")
        )
        advised += daydream.advise(as_history(mixed), tool)["recommended"].any()
    print(f"Hits shuffled among each review's findings: advice in {advised} of {trials} trials.")


def simulated(
    random: np.random.Generator, worth: np.ndarray, cases: int, *, dated: bool
) -> daydream.Evidence:
    """Reviews in which a finding's theme, its severity and its pull request all bear on its being useful."""
    case = np.repeat(np.arange(cases), 1 + random.poisson(4, cases))
    theme, severity = random.integers(len(worth), size=len(case)), random.integers(3, size=len(case))
    odds = np.exp(worth[theme] + 0.6 * severity - 1.2 + random.normal(0, 0.7, cases)[case])
    names = [name for name, kind in THEMES.items() if kind != "security"]
    findings = pl.DataFrame(
        {
            "run_id": case.astype(str),
            "theme": np.array(names)[theme],
            "severity": np.array(["low", "medium", "high"])[severity],
            "useful": random.random(len(case)) < odds / (1 + odds),
        }
    ).with_columns(kind=pl.col("theme").replace(THEMES))
    start = datetime(2026, 1, 1, tzinfo=UTC)
    times = [start + timedelta(hours=hour) if dated else None for hour in range(cases)]
    return as_history(findings, pl.DataFrame({"run_id": np.arange(cases).astype(str), "started_at": times}))


def intervals(trials: int) -> None:
    random = np.random.default_rng(1)
    for cases, dated in ((50, False), (150, False), (150, True), (600, True)):
        held = []
        for _ in range(trials):
            worth = random.normal(0, 1.3, 12)
            rules = daydream.advise(simulated(random, worth, cases, dated=dated)).head(1)
            for rule in rules.iter_rows(named=True):
                fresh = daydream.what_if(
                    simulated(random, worth, 4000, dated=False), keep=rule["keep"], name="after"
                )
                rows = fresh.findings.join(
                    fresh.runs.select("run_id", after=pl.col("reviewer").eq_missing("after")), on="run_id"
                )
                kept = dict(
                    rows.group_by("outcome").agg(pl.col("after").sum() / (~pl.col("after")).sum()).rows()
                )
                truth = {"noise_removed": 1 - kept["ignored"], "hits_kept": kept["acted_on"]}
                inside = [rule[f"{name}_low"] <= truth[name] <= rule[f"{name}_high"] for name in SHARES]
                held.append([rule["recommended"], *inside])
        table = np.array(held)
        for label, rows in (("all", table), ("recommended", table[table[:, 0]])):
            print(
                f"{cases} pull requests, {'dated' if dated else 'no dates'}, {label} ({len(rows)}): "
                f"the interval holds the noise removed in {rows[:, 1].mean():.1%}, "
                f"and the hits kept in {rows[:, 2].mean():.1%}"
            )


def speed(_: int) -> None:
    evidence, tools = real_reviews()
    rated = pl.concat(advice.rated_findings(evidence, tool) for tool in tools).with_columns(
        reviewer=pl.lit("bot")
    )
    copies = range(100_000 // rated.height + 1)
    many = pl.concat(rated.with_columns(pl.col("run_id", "case_id") + f"-{copy}") for copy in copies).head(
        100_000
    )
    for label, findings in (
        ("classified", many),
        ("unclassified", many.drop("kind", "kind_probability", "theme")),
    ):
        history, start = as_history(findings), time.perf_counter()
        daydream.advise(history)
        print(f"100,000 {label} findings: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, shuffled, intervals, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.trials)
