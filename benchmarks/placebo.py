"""How often does `compare` find a change in real histories in which nothing was changed?

    python benchmarks/placebo.py HISTORY... [--half first|second] [--past] [--looks]

A HISTORY is a CSV file with `started_at`, `author`, `lines_changed`, `detail`, `word_length` and `tested`,
or a git repository, from whose commits since 2018 those are measured. Commits are not reviews, but they have
a review history's texture: drift, busy weeks, and authors who work in bursts.

Every 56 days, the 42 days before a date are labelled prompt `old` and the 42 after it `new`, if both have 20
rows. Any `better` or `worse` is false. For power, 0.8 of the window's standard deviation is added to one
measure after the date. The baseline is the same comparison with the dates and authors withheld, which takes
pull requests to be independent. "Shifts" counts the windows in which, with no labels, an unexplained shift
is flagged.
"""

import argparse
import math
import re
import subprocess
from collections import Counter
from datetime import timedelta
from pathlib import Path

import polars as pl

import daydream
from daydream.analysis.history.shifts import level_shifts
from daydream.evidence.model import from_frames

MEASURES, PLANTED = ["detail", "word_length", "tested"], ["detail", "word_length"]
SIDE, STRIDE, FEWEST, STEP = timedelta(days=42), timedelta(days=56), 20, 0.8


def commits(repository):
    """A row for each commit without merges and bots. A shallow or partial clone may lack the sizes."""
    command = ["git", "-C", str(repository), "log", "--no-merges", "--no-renames", "--since=2018-01-01"]
    log = subprocess.run(
        [*command, "--numstat", "--format=%x1e%at%x1f%aN%x1f%B%x1f"], capture_output=True, check=True
    ).stdout.decode(errors="replace")
    rows = []
    for entry in log.split("\x1e")[1:]:
        moment, author, message, changed = entry.split("\x1f")
        words, files = re.findall(r"[A-Za-z]+", message), re.findall(r"^(\S+)\t(\S+)\t(.*)$", changed, re.M)
        if words and not re.search(r"\bbot\b", author, re.I):
            lines = sum(int(count) for file in files for count in file[:2] if count.isdigit())
            tested = any(re.search(r"test|^t/", file[2]) for file in files)
            length = sum(map(len, words)) / len(words)
            rows.append((int(moment), author, lines, math.log(len(words)), length, int(tested)))
    frame = pl.DataFrame(rows, ["started_at", "author", "lines_changed", *MEASURES], orient="row")
    frame = frame.with_columns(pl.from_epoch("started_at").dt.replace_time_zone("UTC"))
    return frame.filter(pl.col("started_at").dt.year() >= 2018)


def history(path):
    frame = commits(path) if path.is_dir() else pl.read_csv(path, try_parse_dates=True)
    number = pl.int_range(pl.len()).cast(pl.String)
    return frame.sort("started_at").with_columns(run_id=number, case_id=number)


def dates(rows):
    times = rows["started_at"]
    date = times[0] + SIDE
    while date + SIDE <= times[-1]:
        sides = ((date - SIDE, date), (date, date + SIDE))
        if all(times.is_between(*side, closed="left").sum() >= FEWEST for side in sides):
            yield date
        date += STRIDE


def window(rows, date, past=False):
    """The rows around a date. With ``past``, also the year before them, as an earlier prompt."""
    time = pl.col("started_at")
    start = date - SIDE - timedelta(days=365 if past else 0)
    prompt = pl.when(time >= date).then(pl.lit("new")).when(time >= date - SIDE).then(pl.lit("old"))
    return rows.filter(time.is_between(start, date + SIDE, closed="left")).with_columns(
        prompt=prompt.otherwise(pl.lit("earlier"))
    )


def verdicts(rows, measures, blind=False):
    runs = rows.drop("started_at", "author") if blind else rows
    return daydream.compare(from_frames(runs=runs), "prompt", "old", "new", measures)["verdict"].to_list()


def any_false(rows, blind=False):
    return bool({"better", "worse"} & set(verdicts(rows, MEASURES, blind)))


def tally(rows, half=None, past=False, looks=False, methods=("ours", "baseline")):
    """Counts of windows, and for each method of those with a false verdict and of planted steps found."""
    chosen, counts = list(dates(rows)), Counter()
    middle = len(chosen) // 2
    for date in {"first": chosen[:middle], "second": chosen[middle:], None: chosen}[half]:
        around = window(rows, date, past)
        weeks = range(1 if looks else 6, 7)
        seen = [around.filter(pl.col("started_at") < date + timedelta(weeks=week)) for week in weeks]
        seen = [part for part in seen if (part["prompt"] == "new").any()]
        counts["windows"] += 1
        unchanged = around.filter(pl.col("prompt") != "earlier").drop("prompt")
        counts["shifts"] += not level_shifts(from_frames(runs=unchanged)).is_empty()
        for method in methods:
            blind = method == "baseline"
            counts[method, "false"] += any(any_false(part, blind) for part in seen)
            for name in PLANTED:
                step = STEP * around.filter(pl.col("prompt") != "earlier")[name].std()
                planted = around.with_columns(pl.col(name) + step * (pl.col("prompt") == "new"))
                counts[method, "found"] += verdicts(planted, [name], blind) == ["better"]
    return counts


def row(name, counts):
    windows, cells = counts["windows"], []
    for method in ("ours", "baseline"):
        false, found = counts[method, "false"], counts[method, "found"]
        cells += [f"{false} ({false / windows:.1%})", f"{found / len(PLANTED) / windows:.0%}"]
    return f"| {name} | {windows} | {' | '.join(cells)} | {counts['shifts']} |"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("histories", nargs="+", type=Path, metavar="HISTORY")
    parser.add_argument("--half", choices=["first", "second"], help="use one half of each history's windows")
    parser.add_argument("--past", action="store_true", help="also give the year before each window")
    parser.add_argument("--looks", action="store_true", help="read the verdict after each of the six weeks")
    arguments = parser.parse_args()
    print("| History | Windows | False verdicts | Step found | Baseline: false | Baseline: found | Shifts |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    total = Counter()
    for path in arguments.histories:
        counts = tally(history(path), arguments.half, arguments.past, arguments.looks)
        print(row(path.stem, counts), flush=True)
        total.update(counts)
    print(row("All", total))


if __name__ == "__main__":
    main()
