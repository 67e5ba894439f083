"""Runs that share an id: one run that was reached twice, or different runs that must both be kept."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import polars as pl

from daydream.evidence.rows import UNIT
from daydream.support.digests import derive_id

# These can differ between two records of one run: a live folder and its archive, a source and its export.
_INCIDENTAL = {"source", "format", "outcome", "error", "limitation", "head_sha", "cost_source", UNIT}

Facts = dict[Any, Any]


def _facts(runs: pl.DataFrame, findings: pl.DataFrame, scores: pl.DataFrame) -> list[Facts]:
    """All that is known about each row of runs, as flat mappings that can be compared."""
    extra: dict[tuple[str, str], Facts] = defaultdict(dict)
    shared = pl.col("run_id").is_in(runs["run_id"].implode())
    texts = findings.filter(shared).select(UNIT, "run_id", "finding_id", "title", "body")
    for unit, run_id, finding_id, *text in texts.iter_rows():
        extra[unit, run_id]["finding", finding_id] = text
    for unit, run_id, *key, value in (
        scores.filter(shared).select(UNIT, "run_id", "judge", "metric", "value").rows()
    ):
        extra[unit, run_id][tuple(key)] = value
    return [
        {key: value for key, value in (row | extra[row[UNIT], row["run_id"]]).items() if value is not None}
        for row in runs.iter_rows(named=True)
    ]


def _digest(facts: Facts) -> str:
    return derive_id(*sorted(f"{key}={value}" for key, value in facts.items() if key not in _INCIDENTAL))


def _agree(one: Facts, other: Facts) -> bool:
    return all(one[key] == other[key] for key in (one.keys() & other.keys()) - _INCIDENTAL)


def _numbered_apart(groups: Iterable[list[Facts]]) -> set[frozenset[str]]:
    """The pairs of units that use one id for different runs, as two tables numbered from 1 do."""
    return {
        frozenset((one[UNIT], other[UNIT]))
        for group in groups
        for one, other in combinations({facts[UNIT]: facts for facts in group}.values(), 2)
        if not _agree(one, other)
    }


def _is_one_run(one: Facts, other: Facts, numbered_apart: set[frozenset[str]]) -> bool:
    """Between such units, equal results under one id are a coincidence, unless the times are equal too."""
    is_dated = "started_at" in one and "started_at" in other
    return _agree(one, other) and (is_dated or frozenset((one[UNIT], other[UNIT])) not in numbered_apart)


def resolve(
    runs: pl.DataFrame, findings: pl.DataFrame, scores: pl.DataFrame
) -> tuple[pl.DataFrame, list[Facts]]:
    """One row per distinct run, with a unique id in ``_id``; and a problem for each id that was shared.

    Of several records of one run the fullest is kept, and the others fill its gaps. The result does not
    depend on the order of loading.
    """
    if runs["run_id"].n_unique() == runs.height:
        return runs.with_columns(_id="run_id"), []
    repeated = pl.col("run_id").is_duplicated()
    contested = runs.filter(repeated)
    runs = runs.filter(~repeated).with_columns(_id="run_id")

    records: dict[str, list[Facts]] = defaultdict(list)
    for facts in _facts(contested, findings, scores):
        records[facts["run_id"]].append(facts)
    numbered_apart = _numbered_apart(records.values())
    kept, problems = [], []
    for run_id, group in records.items():
        distinct: list[Facts] = []
        for facts in sorted(group, key=lambda facts: (-len(facts), _digest(facts), facts["source"])):
            if same := next((known for known in distinct if _is_one_run(known, facts, numbered_apart)), None):
                # What the poorer record lacks is no limitation of the fuller one.
                same.update({key: facts[key] for key in facts.keys() - same.keys() - {"limitation"}})
            else:
                distinct.append(facts)
        names = [run_id]
        for facts in distinct[1:]:
            name = f"{run_id}~{_digest(facts)[:8]}"
            names.append(f"{name}-{len(names)}" if name in names else name)
        kept += [facts | {"_id": name} for facts, name in zip(distinct, names, strict=True)]
        for facts, name in zip(distinct[1:], names[1:], strict=True):
            message = f"A different run has the id {run_id} too. Both are kept; this one is called {name}."
            problems.append({UNIT: facts[UNIT], "run_id": name, "message": message})
    columns = {name: [facts.get(name) for facts in kept] for name in runs.columns}
    return pl.concat([runs, pl.DataFrame(columns, schema=runs.schema)]), problems
