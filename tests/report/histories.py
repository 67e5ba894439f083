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

_OWN_COLUMNS = (
    "group",
    "value",
    "name",
    "label",
    "count",
    "case",
    "row",
    "new",
    "len",
    "index",
    "metric",
    "low",
)
"""Names that a user's columns may share with those of a calculation."""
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


def odd_tables(seed):
    """A few runs whose every column is absent, constant, partly unknown or extreme, by chance."""
    chance = random.Random(seed)
    texts = ["a", "b", "unknown", "=", "ü 💥", "x" * 400, "1.10"]
    choices = {
        **dict.fromkeys(["reviewer", "model", "prompt", "release", "tenant", "title", "overview"], texts),
        "case_id": [f"c{number}" for number in range(8)],
        "started_at": [START + timedelta(days=days) for days in (0, 0.001, 1, 2, 9, 30, -20_000)],
        "run_kind": ["review", "benchmark", "task"],
        "status": ["complete", "complete", "unscored", "failed"],
        "outcome": ["accepted", "rejected", "other"],
        "isolated": [True, False],
        **dict.fromkeys(["cost_usd", "duration_s"], (0.0, 0.001, 3.5, 1e12)),
        **dict.fromkeys(chance.sample(_OWN_COLUMNS, 4), chance.choice([(0.0, 2.5, -1.0), ("x", "y")])),
        **dict.fromkeys(["readability", "importance", "reward"], (0.0, 1.0, 0.5)),
        "finding_count": [0, 1, 5],
    }
    runs = [{"run_id": f"r{number}"} for number in range(chance.choice([1, 2, 12, 40]))]
    for name, values in choices.items():
        held = chance.sample([*values, None], chance.choice([0, 1, 2, 3]))
        for run in runs if held else ():
            run[name] = chance.choice(held if name != "case_id" else values)
    defect = {"title": chance.choice(["Null user crashes", None]), "severity": chance.choice(["high", None])}
    defect |= {"body": "The user may be null."}
    tables = {"runs": runs}
    if chance.random() < 0.6:
        outcomes = chance.choice([[None], ["acted_on", "ignored", None]])
        tables["findings"] = [
            {"run_id": run["run_id"], "outcome": chance.choice(outcomes)} | defect for run in runs[::2]
        ]
    if chance.random() < 0.6:
        tables["runs"] = [run | {"tenant": None} for run in runs]
        tables["gold"] = [
            {"case_id": case, "optional": chance.random() < 0.2} | defect for case in choices["case_id"][:6]
        ]
    return tables
