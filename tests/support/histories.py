"""Small histories and benchmarks whose truth is known."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from daydream.evidence.model import from_frames

START = datetime(2026, 8, 1, tzinfo=UTC)


def evidence(runs, **tables):
    """Evidence from lists of rows. Runs get ids and start six hours apart, unless they say otherwise."""
    runs = [
        {"run_id": f"r{index:05}", "started_at": START + timedelta(hours=6 * index), **run}
        for index, run in enumerate(runs)
    ]
    tables = {name: pl.from_dicts(rows, infer_schema_length=None) for name, rows in tables.items() if rows}
    return from_frames(runs=pl.from_dicts(runs, infer_schema_length=None), **tables)


def era(prompt, count, mean, seed=0, spread=1.0, name=None, **labels):
    """Runs of one prompt, each on a pull request of its own, whose ``score`` averages exactly ``mean``."""
    noise = np.random.default_rng([seed, count]).normal(0, spread, count)
    name = name or "-".join(map(str, [prompt, *labels.values(), seed]))
    return [
        {"prompt": prompt, "case_id": f"{name}#{index}", "score": mean + value, **labels}
        for index, value in enumerate(noise - noise.mean())
    ]


def benchmark(*attempts, gold, judge="panel", version="v1"):
    """Evidence from attempts like ``("bot", "case", {"finding": ["gold it matches"]}, {further columns})``.

    ``gold`` maps a case to its entries; one whose name ends in ``?`` is optional. Further columns may set the
    attempt's ``judge``, the judgment's ``state`` and the ``gold_version`` that it saw.
    """
    runs, findings, matches, judgments = [], [], [], []
    for index, (reviewer, case, found, *further) in enumerate(attempts):
        further, run_id = dict(*further), f"r{index:05}"
        own = {"run_id": run_id, "judge": further.pop("judge", judge)}
        state, seen = further.pop("state", "scored"), further.pop("gold_version", version)
        runs.append(
            {
                "reviewer": reviewer,
                "case_id": case,
                "run_kind": "benchmark",
                "finding_count": len(found),
                **further,
            }
        )
        findings += [{"run_id": run_id, "finding_id": name, "title": name} for name in found]
        if own["judge"]:
            judgments.append({**own, "job": "match", "state": state, "gold_version": seen})
            matches += [
                {**own, "finding_id": name, "gold_id": entry} for name in found for entry in found[name]
            ]
    entries = [
        {
            "case_id": case,
            "gold_version": version,
            "gold_id": name,
            "title": name,
            "optional": name.endswith("?"),
        }
        for case in gold
        for name in gold[case]
    ]
    cases = [{"case_id": case, "gold_version": version} for case in gold]
    return evidence(runs, findings=findings, matches=matches, judgments=judgments, gold=entries, cases=cases)


def only(table):
    """The one row of a table."""
    (row,) = table.to_dicts()
    return row
