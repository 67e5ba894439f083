"""Keys and labels that should agree across all the sources, and do not."""

from collections.abc import Iterator

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence
from daydream.evidence.schema import ACCOUNT, SCHEMAS, TEXT
from daydream.evidence.spellings import alike, folded
from daydream.support.wording import counted

KEY_LABELS = ("case_id", "head_sha", "tenant", "author", "reviewer", "model", "prompt", "release", "mode")
"""The labels of runs by which they are paired, grouped or adjusted, whatever is compared."""
_MOST_LABELS = 1000
"""A column of the user's with more values than this is text, not a label to compare by."""

_Problem = dict[str, str | bool | None]


def with_join_problems(evidence: Evidence) -> Evidence:
    """Values that are spelled almost alike may be meant to differ, so they are reported and not merged."""
    found = [*_spellings(evidence), *_unrun_gold(evidence), *_paths(evidence)]
    return model.with_rows(evidence, problems=pl.DataFrame(found, dict(SCHEMAS["problems"])))


def alike_sentence(groups: list[list[str]], name: str) -> str:
    one, other = (repr(value[:80]) for value in groups[0][:2])
    more = f" The same goes for {len(groups) - 1:,} more." if len(groups) > 1 else ""
    return f"{one} and {other} count as two values of {name}; if they are one, spell them alike.{more}"


def _is_label(cells: pl.Series) -> bool:
    return cells.head(10 * _MOST_LABELS).n_unique() <= _MOST_LABELS


def _spellings(evidence: Evidence) -> Iterator[_Problem]:
    runs = evidence.runs
    own = [
        cells.name
        for cells in runs
        if cells.name not in SCHEMAS["runs"] and cells.dtype == TEXT and _is_label(cells)
    ]
    for name in (*KEY_LABELS, *own):
        values = pl.concat([runs[name], evidence.cases[name]]) if name == "case_id" else runs[name]
        if groups := alike(values):
            source = runs.filter(pl.col(name).is_in(groups[0]))["source"].first()
            yield {
                "path": source if isinstance(source, str) else "gold",
                "message": alike_sentence(groups, name),
                "affects_verdict": True,
                "column_name": name,
            }
    for table, name in (("scores", "metric"), ("judgments", "judge"), ("findings", "category")):
        if groups := alike(model.table(evidence, table)[name]):
            yield {
                "path": table,
                "message": alike_sentence(groups, name),
                "affects_verdict": table != "findings",
            }


def _typed_gold(evidence: Evidence) -> str | None:
    """The file of gold that the user wrote, if there is one. A program's own gold joins by construction."""
    files = model.table(evidence, ACCOUNT).filter(table="gold", reading="read")
    return files["path"][0] if files.height else None


def _unrun_gold(evidence: Evidence) -> Iterator[_Problem]:
    runs, path = evidence.runs, _typed_gold(evidence)
    if not path or not runs.height:
        return
    cases = evidence.cases["case_id"].unique().sort()
    unrun = cases.filter(~cases.is_in(runs["case_id"].implode()))
    if unrun.is_empty():
        return
    without = runs["case_id"].filter(~runs["case_id"].is_in(cases.implode()).fill_null(False))
    message = f"{path}: no run is on the case {unrun[0]!r}"
    if len(unrun) > 1:
        message += f", nor on {len(unrun) - 1:,} more of its {len(cases):,}"
    if without.count():
        message += (
            f". There is no gold for {counted(len(without), 'run')}, such as on {without.min()!r}; "
            "if those are the same cases, spell them alike"
        )
    elif len(without):
        message += f". There is no case_id on {counted(len(without), 'run')}; add it, or --map case_id=COLUMN"
    yield {
        "path": path,
        "message": f"{message}.",
        "affects_verdict": len(without) > 0,
        "column_name": "title",
    }


def _paths(evidence: Evidence) -> Iterator[_Problem]:
    """A finding in ``Cart.py`` does not match gold in ``cart.py``."""
    if not (path := _typed_gold(evidence)):
        return
    gold = evidence.gold.select("case_id", "path").drop_nulls().unique()
    found = evidence.findings.select("run_id", "path").join(
        evidence.runs.select("run_id", "case_id"), on="run_id"
    )
    found = found.drop("run_id").drop_nulls().unique().join(gold, on=["case_id", "path"], how="anti")
    pairs = found.with_columns(key=folded(found["path"])).join(
        gold.with_columns(key=folded(gold["path"])), on=["case_id", "key"]
    )
    if groups := [list(pair) for pair in sorted(pairs.select("path", "path_right").rows())]:
        yield {
            "path": path,
            "message": alike_sentence(groups, "path"),
            "affects_verdict": True,
            "column_name": "path",
        }
