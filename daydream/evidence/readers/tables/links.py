"""Join each row of findings, scores and the like to its run, and report every key that does not join."""

from collections.abc import Mapping

import polars as pl

from daydream.evidence.readers.tables.cells import ROW
from daydream.evidence.readers.tables.ids import column, digests
from daydream.evidence.readers.tables.known_columns import RUN_KEYS
from daydream.evidence.readers.tables.sheets import Complaint, Sheet
from daydream.evidence.schema import TEXT
from daydream.evidence.spellings import folded

GIVEN_ID = "_given_id"
"""In a table of runs where differently labelled runs share an id: the id that the file gives each."""


def with_distinct_ids(runs: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """Runs with one id and different labels get a suffix each, apart from the first by its labels."""
    keys = [key for key in RUN_KEYS if key in runs.columns]
    if not keys or runs["run_id"].n_unique() == runs.height:
        return runs
    differ = pl.any_horizontal(pl.col(key).drop_nulls().n_unique().over("run_id") > 1 for key in keys)
    labels = pl.concat_str([pl.col(key).cast(TEXT).fill_null("") for key in keys], separator="\x1f")
    later = runs.with_columns(_labels=labels).filter(differ)
    later = later.filter(pl.col("_labels") != pl.col("_labels").min().over("run_id"))
    if not later.height:
        return runs
    message = f"a different run has the id {later['run_id'][0]!r} too. Both are kept; this one gets a suffix."
    sheet.complain(later[ROW], message, affects_verdict=False)
    renamed = later.select(ROW, run_id=pl.col("run_id") + "~" + digests(later["_labels"], 8))
    return runs.with_columns(pl.col("run_id").alias(GIVEN_ID)).update(renamed, on=ROW)


def owned(rows: pl.DataFrame, runs: pl.DataFrame, sheet: Sheet) -> pl.DataFrame | None:
    """The rows whose run is there, with its id. None when no row can be told to belong to one run."""
    if not rows.height:
        return rows.with_columns(column(rows, "run_id"))
    labels = [key for key in RUN_KEYS if key in rows.columns and key in runs.columns]
    if "run_id" not in rows.columns:
        keys, owners = labels, runs.select(*labels, _id="run_id")
    elif GIVEN_ID in runs.columns:
        keys, owners = ["run_id", *labels], runs.select(*labels, _id="run_id", run_id=GIVEN_ID)
    else:
        keys, owners = ["run_id"], runs.select("run_id", _id="run_id")
    owners = owners.unique()
    if not keys or owners.select(keys).is_duplicated().any():
        remedy = "give each run an id of its own" if "run_id" in keys else "give both tables a run_id column"
        sheet.problems.append(Complaint(f"{sheet.name} is not read, as a row fits several runs; {remedy}."))
        return None

    joined = rows.join(owners, on=keys, how="left", nulls_equal=True, maintain_order="left")
    if (strays := joined.filter(pl.col("_id").is_null())).height:
        message = "the row belongs to no run in the table of runs, so it is left out."
        sheet.complain(strays[ROW], message + _nearest(strays, owners, keys))
    joined = joined.drop_nulls("_id").with_columns(run_id="_id").drop("_id")
    if "run_id" not in keys:
        return joined.drop(keys)
    _check_labels(joined, runs, sheet)
    return joined


def _nearest(strays: pl.DataFrame, owners: pl.DataFrame, keys: list[str]) -> str:
    """A sentence on the key that keeps the first of these rows from joining."""
    for key in keys:
        value, known = strays[key].cast(TEXT)[0], owners[key].cast(TEXT).drop_nulls().unique().sort()
        if value is not None and value not in known:
            alike = known.filter(folded(known) == folded(pl.Series([value]))[0])
            advice = f"; if it is {alike[0]!r}, spell them alike" if len(alike) else ""
            return f" No run has the {key} {value[:60]!r}{advice}."
    return ""


def _check_labels(rows: pl.DataFrame, runs: pl.DataFrame, sheet: Sheet) -> None:
    for key in ("reviewer", "case_id"):
        if key in rows.columns and key in runs.columns:
            pairs = rows.select(ROW, "run_id", key).join(
                runs.select("run_id", _of_run=key), on="run_id", maintain_order="left"
            )
            if (odd := pairs.filter(pl.col(key) != pl.col("_of_run"))).height:
                _, run_id, given, of_run = odd.row(0)
                message = (
                    f"the row names the {key} {given!r}, but counts for the run {run_id!r}, "
                    f"which has {of_run!r}; correct one of them."
                )
                sheet.complain(odd[ROW], message)


def check_matches(tables: Mapping[str, pl.DataFrame], sheet: Sheet) -> None:
    """A match must name a finding of its run, and a gold entry of that run's case."""
    runs = tables["runs"]
    matches = tables["matches"].select(ROW, "run_id", "finding_id", "gold_id")
    matches = matches.join(runs.select("run_id", column(runs, "case_id")), on="run_id", maintain_order="left")
    for table, owner, key in (("findings", "run_id", "finding_id"), ("gold", "case_id", "gold_id")):
        if table in tables:
            strays = matches.join(tables[table], on=[owner, key], how="anti", maintain_order="left")
            if strays.height:
                message = (
                    f"{table} has no {key} {strays[key][0]!r} for the {owner} {strays[owner][0]!r}, "
                    "so the match does not count; correct the id."
                )
                sheet.complain(strays[ROW], message, column="title")


def check_texts(tables: Mapping[str, pl.DataFrame], sheets: Mapping[str, Sheet]) -> None:
    """A judge joins findings to gold by what they say, unless the gold gives ``places`` instead."""
    if "places" in tables["gold"].columns:
        return
    for name in ("gold", "findings"):
        if name not in tables or not tables[name].height:
            continue
        has_text = any(cells.count() for cells in tables[name] if cells.name in ("title", "body"))
        if not has_text and not any(problem.column_name == "title" for problem in sheets[name].problems):
            message = f"{sheets[name].name} has no text to match by; give its rows a title or a body."
            sheets[name].problems.append(Complaint(message, column_name="title"))
