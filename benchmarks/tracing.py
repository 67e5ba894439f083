"""How often ``mine --kind traced`` blames the commit that a fix's own message names.

    python benchmarks/tracing.py CLONE... [--since DATE] [--until DATE] [--sample N]

The fixes are those whose message names a commit of the history as their cause. Reverts are left out, as blame
cannot get them wrong. Tracing sees the diff alone. The baseline takes a fix when plain ``git blame`` gives
all the lines that it changed or removed to one commit.
"""

import argparse
import random
import re
from pathlib import Path

import polars as pl

from daydream.analysis.stats.intervals import pooled
from daydream.execution import git
from daydream.execution.benchmark.mining import culprits, history, messages
from daydream.support.dates import Period
from daydream.support.diff import parse_diff


def named_fixes(commits, period):
    first = period.since.timestamp() if period.since else 0
    last = period.until.timestamp() if period.until else float("inf")
    for fix in commits.commits.values():
        is_fix = (
            len(fix.parents) == 1 and messages.is_fix(fix.message) and not messages.is_revert(fix.message)
        )
        if is_fix and first <= fix.time <= last and (named := culprits.named_culprits(commits, fix)):
            yield fix, {commit.sha for commit in named}


def plain_blame(commits, fix):
    patch = git.git(commits.folder, "diff", "--unified=0", "--no-renames", fix.parent, fix.sha)
    blamed = set()
    for file in parse_diff(patch):
        hunks = re.findall(r"\n@@ -(\d+)(?:,(\d+))? ", file.text)
        if ranges := [f"-L{start},+{count or 1}" for start, count in hunks if count != "0"]:
            listing = git.git(
                commits.folder, "blame", "-l", "-s", "--root", *ranges, fix.parent, "--", file.path
            )
            blamed |= set(re.findall(r"(?m)^[0-9a-f]{40}", listing))
        if len(blamed) > 1:
            return None
    return blamed.pop() if blamed else None


def traced(commits, fix):
    bug = culprits.traced(commits, fix)
    return bug and bug.change.sha


def measure(clone, period, sample, methods):
    with history.opened(clone) as commits:
        fixes = list(named_fixes(commits, period))
        chosen = random.Random(1).sample(fixes, min(sample, len(fixes)))
        print(f"{clone}: {len(chosen):,} of {len(fixes):,} named fixes, at {commits.tip[:12]}")
        for method in methods:
            right = []
            for fix, named in chosen:
                try:
                    if answer := method(commits, fix):
                        right.append(int(answer in named))
                except git.GitError:
                    continue  # a file that the clone lacks; the fix counts as not answered
            if not right:
                print(f"  {method.__name__:<12} answered none")
                continue
            share = pooled(pl.DataFrame({"right": right, "one": 1, "case_id": None}), (), "right", "one").row(
                0, named=True
            )
            print(
                f"  {method.__name__:<12} right in {sum(right)} of {len(right)} "
                f"({share['value']:.0%}, {share['low']:.0%} to {share['high']:.0%}), "
                f"answering {len(right) / len(chosen):.0%} of the fixes",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--since")
    parser.add_argument("--until")
    parser.add_argument("--sample", type=int, default=400, help="at most this many fixes of each clone")
    parser.add_argument("--no-baseline", action="store_true", help="skip it; it takes most of the time")
    arguments = parser.parse_args()
    methods = [traced] if arguments.no_baseline else [traced, plain_blame]
    for path in arguments.clones:
        measure(path, Period.parse(arguments.since, arguments.until), arguments.sample, methods)
