"""Measure the report's page: its size, how soon it is usable, and how long a filter takes.

    python -m benchmarks.page [RUNS...] [--repeats N]

The reviews are simulated. Their text is drawn word by word from Python's own manual, so that it compresses no
better than real findings do; the ratio is printed. Over 100,000 runs, the source is a table of runs with no
findings. Times are medians in Chromium, from the start of loading the file to the first frame drawn after the
event, each in a new browser context.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from pydoc_data.topics import topics

import polars as pl

from benchmarks.plain_tables import simulated_runs
from tests.support.browser import chromium, payloads

WORDS = [word for word in " ".join(topics.values()).split() if any(map(str.isalpha, word))]
HUNK = "@@ -1,0 +1,500 @@\n+total = 0"
WATCH = """
window.times = {};
new MutationObserver(() => {
  const state = document.documentElement.dataset.ready;
  requestAnimationFrame(() => setTimeout(() => (times[state] ??= performance.now() / 1000)));
}).observe(document, { subtree: true, attributeFilter: ["data-ready"] });
"""
FILTER = """async ([name, index]) => {
  const select = document.querySelector(`.filters [name=${name}]`);
  const start = performance.now();
  select.selectedIndex = index;
  select.dispatchEvent(new Event("change"));
  await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
  return (performance.now() - start) / 1000;
}"""


def write_source(folder, count):
    """Twelve weeks of reviews with three prompts and two releases. Returns how far their text compresses."""
    chance = random.Random(1)

    def text(words):
        return " ".join(chance.choices(WORDS, k=chance.randint(words // 2, words * 3 // 2)))

    runs, findings = [], []
    for number in range(count):
        run_id, share, tenant = f"run_{chance.getrandbits(104):026X}", number / count, chance.randrange(12)
        raised = chance.choice([0, 1, 2, 3, 3, 4, 5, 6])
        runs.append(
            {"run_id": run_id, "started_at": datetime(2026, 8, 1, tzinfo=UTC) + timedelta(weeks=12 * share)}
            | {"tenant": f"repository-{tenant}", "case_id": f"{tenant}#{number // 20}", "title": text(7)}
            | {"prompt": f"p{int(share * 3)}", "release": f"1.{int(share * 2)}", "model": f"m{tenant % 2}"}
            | {"mode": chance.choice(["first-pass-full", "incremental-rereview"]), "overview": text(70)}
            | {"finding_count": raised, "cost_usd": chance.lognormvariate(-2, 0.5), "simulated": True}
            | {"duration_s": chance.lognormvariate(4, 0.5), "lines_changed": chance.randrange(5, 900)}
        )
        findings += [
            {"run_id": run_id, "finding_id": f"finding_{chance.getrandbits(104):026X}", "title": text(9)}
            | {"body": text(90), "suggestion": text(14) if chance.random() < 0.4 else None}
            | {"path": f"src/{chance.getrandbits(16):x}.py", "start_line": chance.randrange(1, 900)}
            | {"severity": chance.choice(["low", "medium", "high"])}
            | {"outcome": chance.choice(["acted_on", "dismissed", "ignored"])}
            for _ in range(raised)
        ]
    folder.mkdir()
    pl.DataFrame(runs).write_parquet(folder / "runs.parquet")
    pl.DataFrame(findings).write_parquet(folder / "findings.parquet")
    diffs = pl.DataFrame(findings).select("run_id", "path", kind=pl.lit("diff"), text=pl.lit(HUNK))
    read = diffs.with_columns(kind=pl.lit("inspection"))
    pl.concat([diffs, read]).write_parquet(folder / "context.parquet")
    bodies = "\n".join(finding["body"] for finding in findings).encode()
    return len(bodies) / len(zlib.compress(bodies, 9))


def visit(browser, path):
    """Seconds until the page is usable and until its first chart, and the slowest of four filter changes."""
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.add_init_script(WATCH)
        page.goto(path.as_uri())
        page.wait_for_function("() => times.complete")
        times = page.evaluate("() => times")
        page.locator(".lanes").first.scroll_into_view_if_needed()
        steps = [["tenant", 1], ["tenant", 0], ["prompt", 2], ["prompt", 0]]
        return times["usable"], times["chart"], max(page.evaluate(FILTER, step) for step in steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", type=int, default=[200, 10_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print("| Runs | Text compresses | Size | Runs in full detail | Usable | First chart | A filter |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as work, chromium() as browser:
        for count in arguments.runs:
            source = Path(work, str(count))
            if count > 100_000:
                source, ratio = source.with_suffix(".csv"), "-"
                simulated_runs(count).write_csv(source)
            else:
                ratio = f"{write_source(source, count):.1f} x"
            command = [sys.executable, "-m", "daydream", "report", source, "--out", Path(work, "out")]
            printed = subprocess.run([*command, "--json", "-"], check=True, stdout=subprocess.PIPE).stdout
            path = Path(json.loads(printed)["report"])
            chunks = [json.loads(text) for name, text in payloads(path).items() if name.startswith("details")]
            detailed = sum(len(chunk["runs"]["_position"]) for chunk in chunks)
            visits = [visit(browser, path) for _ in range(arguments.repeats)]
            times = " | ".join(f"{statistics.median(column):.2f} s" for column in zip(*visits, strict=True))
            size = path.stat().st_size / 1e6
            print(f"| {count:,} | {ratio} | {size:.2f} MB | {detailed:,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
