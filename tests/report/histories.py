"""Small sources for the report's tests, and a way to report on them without starting a process."""

import json
import random
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path

import polars as pl

from daydream.cli.main import main
from daydream.evidence.vocabulary import DIMENSIONS
from tests.support.browser import payloads

START = datetime(2026, 8, 1, tzinfo=UTC)


def report(*words, out="out"):
    """Run `daydream report`, and return its JSON with the page's path as a Path."""
    with redirect_stdout(StringIO()) as printed:
        assert main(["report", *map(str, words), "--out", str(out), "--json", "-"]) == 0
    result = json.loads(printed.getvalue())
    return result | {"report": Path(result["report"]), "summary": Path(result["summary"])}


def page_data(path):
    return json.loads(payloads(path)["data"])


def tables(folder, **rows):
    """A folder of plain tables."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    for name, table in rows.items():
        pl.DataFrame(table, infer_schema_length=None).write_parquet(folder / f"{name}.parquet")
    return folder


def scored(count, hours=12, level=lambda number: 5, noise=0.4, **labels):
    """Runs at a steady pace, scored near `level`. A label is a value, or a function of the run's number."""
    chance = random.Random(1)
    return [
        {
            "run_id": f"r{number:04}",
            "case_id": f"pr{number}",
            "title": f"Change {number}",
            "started_at": START + timedelta(hours=hours * number),
            **{name: round(level(number) + chance.uniform(-noise, noise), 2) for name in DIMENSIONS},
            **{name: value(number) if callable(value) else value for name, value in labels.items()},
        }
        for number in range(count)
    ]


def contest(cases, found, extra=None, **labels):
    """One defect a case. Each reviewer in `found` finds those of these cases, and raises `extra` besides."""
    rows = {"runs": [], "findings": [], "judgments": [], "matches": []}
    for reviewer, hits in found.items():
        for case in range(cases):
            run = {"run_id": f"{reviewer}-{case}"}
            names = ["hit"] * (case in hits) + ["noise"] * (case in (extra or {}).get(reviewer, ()))
            about = {"reviewer": reviewer, "case_id": f"c{case}", "title": f"Case {case}"}
            own = {name: values[reviewer] for name, values in labels.items()}
            rows["runs"].append(run | about | own | {"run_kind": "benchmark", "finding_count": len(names)})
            rows["findings"] += [run | {"finding_id": name, "title": f"A {name} in {case}"} for name in names]
            rows["judgments"].append(run | {"judge": "panel", "job": "match"})
            rows["matches"] += [run | {"judge": "panel", "finding_id": "hit", "gold_id": "g"}] * (
                case in hits
            )
    gold = [
        {"case_id": f"c{n}", "gold_id": "g", "title": f"Defect {n}", "severity": "high"} for n in range(cases)
    ]
    return rows | {"gold": gold}
