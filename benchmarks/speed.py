"""Time Daydream on large simulated sources, each figure beside a floor taken in the same run.

    python benchmarks/speed.py [reviewphin] [archive] [large] [table] [startup] [--work DIR] [--repeats N]

The floor is the time for one core to read the same files and rows and parse them with the standard library.
Daydream is timed as a whole command, start-up included. Cold means no Daydream cache, with the source already
in the system's memory. Memory is the peak of the resident sizes of the command and its workers, added up.
The ReviewPhin exports come from ``tools/make_reviewphin.py``, found beside ``DAYDREAM_REFERENCE_DATA``.
"""

import argparse
import csv
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from plain_tables import simulated_runs
from simulated_archive import write_archive

DAYDREAM = str(Path(sys.executable).with_name("daydream"))
DATABASE = "review-worker.sqlite"
READ_TABLES = (
    "interaction_runs interaction_jobs interaction_run_metrics review_findings code_review_snapshots"
)
EVALUATE = """
import sys, daydream
from daydream.analysis.behaviour.evaluation import evaluate
evidence = daydream.load(sys.argv[1], output_dir=sys.argv[2])
assert len(evaluate(evidence)) == evidence.runs.height == 2000 and not evidence.problems.height
"""


def floor(source):
    started = time.perf_counter()
    if (source / DATABASE).exists():
        with closing(sqlite3.connect(f"{(source / DATABASE).as_uri()}?immutable=1", uri=True)) as connection:
            for table in READ_TABLES.split():
                rows = connection.execute(f"select * from {table}")
                parsed = [n for n, column in enumerate(rows.description) if column[0].endswith("_json")]
                for row in rows:
                    for position in parsed:
                        json.loads(row[position] or "null")
    for folder, _, names in os.walk(source / ("run-logs" if (source / DATABASE).exists() else "runs")):
        for name in names:
            with open(f"{folder}/{name}", "rb") as file, suppress(ValueError):  # noqa: PTH123
                data = file.read()
                if name.endswith(".json"):
                    json.loads(data)
                elif name.endswith(".ndjson"):
                    for line in data.splitlines():
                        json.loads(line)
    return time.perf_counter() - started


def timed(*command):
    """The command's seconds and peak megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    process = psutil.Process(child.pid)
    peak, finished = [0], threading.Event()

    def watch():
        while not finished.wait(0.1):
            with suppress(psutil.Error):
                peak.append(
                    sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
                )

    threading.Thread(target=watch).start()
    status = child.wait()
    seconds = time.perf_counter() - started
    finished.set()
    if status:
        sys.exit(f"{command} failed")
    return seconds, max(peak) / 2**20


def show(work, samples, floors=()):
    seconds = [sample[0] for sample in samples]
    median, peak = statistics.median(seconds), max(sample[1] for sample in samples)
    base = statistics.median(floors) if floors else None
    against = f"{base:.2f} s | {median / base:.2f}" if base else "- | -"
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
    print(
        f"| {work} | {median:.2f} s ({spread}) | {against} | {f'{peak:,.0f} MiB' if base else '-'} |",
        flush=True,
    )
    return median


def export(work, runs):
    folder = work / f"reviewphin-{runs}"
    if not (folder / "truth.json").exists():
        reference = Path(os.environ["DAYDREAM_REFERENCE_DATA"])
        generator = next(
            path for root in (reference, reference.parent) for path in root.glob("tools/make_reviewphin.py")
        )
        subprocess.run(
            [sys.executable, generator, folder, "--runs", str(runs), "--seed", "1"],
            check=True,
            stdout=sys.stderr,
        )
    floor(folder)  # brings it into memory
    return folder


def cold_report(source, out):
    shutil.rmtree(out, ignore_errors=True)
    return timed(DAYDREAM, "report", source, "--out", out)


def report_with_new_runs(source, work):
    """Report on the export without its newest 1% of runs, then time the report on all of it."""
    growing, out = work / DATABASE, work / "out"
    shutil.copyfile(source / DATABASE, growing)
    with closing(sqlite3.connect(growing)) as connection, connection:
        connection.execute(
            "delete from interaction_runs where id in (select id from interaction_runs "
            "order by started_at desc limit (select count(*) / 100 from interaction_runs))"
        )
    command = (DAYDREAM, "report", "--db", growing, "--logs", source / "run-logs", "--out", out)
    shutil.rmtree(out, ignore_errors=True)
    timed(*command)
    shutil.copyfile(source / DATABASE, growing)
    return timed(*command)


def reviewphin(work, repeats):
    source, out = export(work, 10_000), work / "out"
    floors, cold, warm, grown = [], [], [], []
    for _ in range(repeats):
        floors.append(floor(source))
        cold.append(cold_report(source, out))
        warm.append(timed(DAYDREAM, "report", source, "--out", out))
        grown.append(report_with_new_runs(source, work))
    show("Report, 10,000 ReviewPhin runs, cold", cold, floors)
    show("The same, warm", warm, floors)
    show("The same, with 1% new runs", grown, floors)


def large(work, repeats):
    medians = []
    for runs in (10_000, 100_000):
        source = export(work, runs)
        pairs = [(floor(source), cold_report(source, work / "out")) for _ in range(repeats)]
        medians.append(
            show(f"Report, {runs:,} ReviewPhin runs, cold", [p[1] for p in pairs], [p[0] for p in pairs])
        )
    print(f"| 100,000 runs against 10,000 | {medians[1] / medians[0]:.1f} x | - | - | - |")


def csv_floor(path):
    started = time.perf_counter()
    with path.open(newline="") as file:
        for _ in csv.DictReader(file):
            pass
    return time.perf_counter() - started


def table(work, repeats):
    source = work / "runs.csv"
    if not source.exists():
        simulated_runs(1_000_000).write_csv(source)
    pairs = [(csv_floor(source), cold_report(source, work / "out")) for _ in range(repeats)]
    show("Report, a CSV of 1,000,000 runs, cold", [p[1] for p in pairs], [p[0] for p in pairs])


def simulated_archive(work):
    source = work / "archive-2000"
    if not source.exists():
        write_archive(source, 2000)
    return source


def archive(work, repeats):
    source, out = simulated_archive(work), work / "out"
    floor(source)
    floors, samples = [], []
    for _ in range(repeats):
        shutil.rmtree(out, ignore_errors=True)
        floors.append(floor(source))
        samples.append(timed(sys.executable, "-c", EVALUATE, source, out))
    show("Read and evaluate 2,000 archived runs, cold", samples, floors)


def startup(work, repeats):
    run = min((simulated_archive(work) / "runs").iterdir())
    show("`daydream --help`", [timed(DAYDREAM, "--help") for _ in range(3 * repeats)])
    show("`daydream summarize`, one run", [timed(DAYDREAM, "summarize", run) for _ in range(3 * repeats)])


def main():
    cases = {case.__name__: case for case in (reviewphin, archive, large, table, startup)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument(
        "--work", type=Path, help="keep the generated sources here (about 4 GB), to use them again"
    )
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        print("| Work | Median time (range) | Floor | x floor | Peak memory |\n|---|---|---|---|---|")
        for name in arguments.cases:
            cases[name](work, arguments.repeats)


if __name__ == "__main__":
    main()
