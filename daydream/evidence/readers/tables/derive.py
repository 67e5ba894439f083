"""What follows from a user's tables: ids, the rows that belong to each run, scores and judgments."""

from collections.abc import Mapping

import polars as pl

from daydream.evidence.readers.tables import ids
from daydream.evidence.readers.tables.ids import column
from daydream.evidence.readers.tables.sheets import ROW, Sheet, column_key
from daydream.evidence.readers.tables.times import to_times
from daydream.evidence.schema import COUNT, RUN_TABLES, TEXT, TIME, conform
from daydream.evidence.vocabulary import DIMENSIONS, RECORDED

TABLE_JUDGE = "table"
"""The judge of scores and matches in a table that names none."""
TASK_FACTS = ("reward", "success", "false_completion")
FACTS = (*TASK_FACTS, "coverage", "grounding_rate", "erosion", "verbosity")
COUNTS = ("tp", "fp", "fn")
RUN_KEYS = ("tenant", "case_id", "reviewer", "model", "prompt", "release", "mode", "head_sha", "attempt")
_AUTHOR_KEYS = ("prauthor", "mrauthor", "pullrequestauthor", "authorlogin", "authorusername", "developer")
_CLOSING_KEYS = ("mergedat", "prclosedat", "prmergedat")

Tables = dict[str, pl.DataFrame]


def complete(given: Tables, sheets: Mapping[str, Sheet]) -> Tables:
    """``runs`` has its ids. What cannot be used is left out, with a complaint on its sheet."""
    tables = ids.with_unique_cases(given)
    tables = {name: rows for name, rows in tables.items() if name not in ("gold", "cases")} | _gold(
        tables, sheets
    )
    if "runs" in tables:
        for name in set(RUN_TABLES) - {"runs"} & tables.keys():
            if (owned := _owned(tables.pop(name), tables["runs"], sheets[name])) is not None:
                tables[name] = owned
        if "gold" in tables:
            _check_cases(tables["gold"], tables["runs"], sheets["gold"])
        if "findings" in tables:
            tables["findings"] = _findings(tables["findings"])
        tables["runs"] = _with_pull_request_facts(_described(tables), sheets["runs"])
        tables |= _verdicts(tables, sheets)
    return {name: rows.drop(ROW, strict=False) for name, rows in tables.items()}


def _with_required(rows: pl.DataFrame, names: list[str], sheet: Sheet) -> pl.DataFrame:
    for name in names:
        rows = rows.with_columns(column(rows, name))
        lacking = rows.filter(pl.col(name).is_null())
        sheet.complain(lacking[ROW], f"the row has no {name}, so it is left out; give it one.")
        rows = rows.drop_nulls(name)
    return rows


def _says_something(rows: pl.DataFrame) -> pl.Expr:
    return pl.any_horizontal(
        column(rows, name).is_not_null() for name in ("title", "body", "path", "gold_id")
    )


def _gold(tables: Tables, sheets: Mapping[str, Sheet]) -> Tables:
    """A row of gold that names only its case makes that a clean case."""
    found = {
        name: _with_required(tables[name], ["case_id"], sheets[name])
        for name in ("cases", "gold")
        if name in tables
    }
    if not found:
        return {}
    cases = conform("cases", found.get("cases", pl.DataFrame()))
    if "gold" in found:
        gold = ids.with_gold_versions(found["gold"], cases.filter("current"))
        found["gold"] = ids.with_defect_ids(gold.filter(_says_something(gold)), "gold_id", "case_id")
        # Of several versions of a case's gold, the last in the file is in force.
        version, case = pl.col("gold_version"), pl.col("case_id")
        implied = gold.select(case, version, current=version == version.last().over(case)).unique(
            maintain_order=True
        )
        listed = cases.filter(version.is_not_null() | ~case.is_in(implied["case_id"].implode()))
        cases = pl.concat([listed, implied.join(listed, on="case_id", how="anti")], how="diagonal")
    return found | {"cases": cases.with_columns(pl.col("gold_version").fill_null("clean"))}


def _check_cases(gold: pl.DataFrame, runs: pl.DataFrame, sheet: Sheet) -> None:
    """Gold may have cases that nobody ran, but ``Cart`` beside a run on ``cart`` is a slip."""
    ran = set(runs.select(column(runs, "case_id")).to_series().drop_nulls())
    unmatched = gold.filter(~pl.col("case_id").is_in(list(ran))).unique("case_id", maintain_order=True)
    spelled = {case.casefold(): case for case in sorted(ran)} if unmatched.height else {}
    for row, case in unmatched.select(ROW, "case_id").iter_rows():
        if meant := spelled.get(case.casefold()):
            sheet.complain([row], f"no run is on the case {case!r}; if it is {meant!r}, spell them alike.")
            return


def _owned(rows: pl.DataFrame, runs: pl.DataFrame, sheet: Sheet) -> pl.DataFrame | None:
    """The rows whose run is there. Without a ``run_id``, labels such as the case and reviewer name it."""
    if not rows.height:
        return rows.with_columns(column(rows, "run_id"))
    if "run_id" not in rows.columns:
        keys = [key for key in RUN_KEYS if key in rows.columns and key in runs.columns]
        if not keys or runs.select(keys).is_duplicated().any():
            sheet.complaints.append(
                f"{sheet.path} does not name each row's run; give it and the runs a run_id column."
            )
            return None
        rows = rows.join(
            runs.select(*keys, "run_id"), on=keys, how="left", nulls_equal=True, maintain_order="left"
        ).drop(keys)
    known = pl.col("run_id").is_in(runs["run_id"].implode()).fill_null(False)
    sheet.complain(
        rows.filter(~known)[ROW], "the row belongs to no run in the table of runs, so it is left out."
    )
    return rows.filter(known)


def _findings(findings: pl.DataFrame) -> pl.DataFrame:
    if "start_line" in findings.columns and "end_line" not in findings.columns:
        findings = findings.with_columns(end_line="start_line")
    return ids.with_defect_ids(findings, "finding_id", "run_id")


def _has(runs: pl.DataFrame, names: tuple[str, ...]) -> pl.Expr:
    return pl.any_horizontal(column(runs, name).is_not_null() for name in names)


def _described(tables: Tables) -> pl.DataFrame:
    """The runs with their kind, number of findings and source of cost."""
    runs = tables["runs"]

    def among(key: str, table: str) -> pl.Expr:
        if table not in tables:
            return pl.lit(False)
        return column(runs, key).is_in(tables[table][key].implode()).fill_null(False)

    scored = {
        *runs.columns,
        *(tables["scores"]["metric"].unique() if "metric" in tables.get("scores", ()) else ()),
    }
    of_tasks = bool(scored & set(TASK_FACTS)) and not scored & set(DIMENSIONS) and "findings" not in tables
    attempt = among("case_id", "cases") | _has(runs, COUNTS)
    kind = pl.when(attempt).then(pl.lit("benchmark")).otherwise(pl.lit("task" if of_tasks else "review"))
    runs = runs.with_columns(run_kind=pl.coalesce(column(runs, "run_kind"), kind))
    if "findings" in tables:
        own = tables["findings"].filter(column(tables["findings"], "extractor").is_null())
        counts = own.group_by("run_id").len()
        count = pl.col("run_id").replace_strict(
            counts["run_id"], counts["len"], default=None, return_dtype=COUNT
        )
        reviewed = (pl.col("run_kind") != "task") & column(runs, "status").ne_missing("failed")
        otherwise = pl.col("finding_count") if "finding_count" in runs.columns else pl.when(reviewed).then(0)
        runs = runs.with_columns(finding_count=pl.coalesce(count, otherwise))
    reported = pl.when(_has(runs, ("cost_usd",))).then(pl.lit("reported"))
    return runs.with_columns(cost_source=pl.coalesce(column(runs, "cost_source"), reported))


def _with_pull_request_facts(runs: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """Fill ``author`` and ``closed_at`` from columns that exports call otherwise. Those keep their names."""
    authors = [pl.col(name).cast(TEXT) for name in runs.columns if column_key(name) in _AUTHOR_KEYS]
    closings = [
        cells if cells.dtype == TIME else to_times(sheet, cells.cast(TEXT))
        for cells in runs
        if column_key(cells.name) in _CLOSING_KEYS
    ]
    return runs.with_columns(
        author=pl.coalesce(column(runs, "author"), *authors),
        closed_at=pl.coalesce(column(runs, "closed_at").cast(TIME), *closings),
    )


def _with_judge(rows: pl.DataFrame) -> pl.DataFrame:
    judge = column(rows, "judge").fill_null(TABLE_JUDGE)
    if "metric" in rows.columns:
        judge = pl.when(pl.col("metric").is_in(FACTS)).then(pl.lit(RECORDED)).otherwise(judge)
    return rows.with_columns(judge=judge)


def _scores(tables: Tables, sheets: Mapping[str, Sheet]) -> pl.DataFrame:
    runs = _with_judge(tables["runs"].drop("metric", strict=False))
    metrics = [name for name in (*DIMENSIONS, *FACTS) if name in runs.columns]
    parts = [runs.select("run_id", "judge", metric=pl.lit(name), value=name).drop_nulls() for name in metrics]
    if "scores" in tables:
        parts.insert(0, _with_required(tables["scores"], ["metric"], sheets["scores"]).drop(ROW))
    scores = pl.concat(
        [conform("scores", pl.DataFrame()), *(conform("scores", part) for part in parts)], how="diagonal"
    )
    # The user's own measures are facts of the run, unless the table says whose opinion they are.
    own = pl.when(~pl.col("metric").is_in(DIMENSIONS)).then(pl.lit(RECORDED))
    scores = _with_judge(scores.with_columns(pl.col("judge").fill_null(own)))
    return scores.unique(["run_id", "judge", "metric"], keep="first", maintain_order=True)


def _verdicts(tables: Tables, sheets: Mapping[str, Sheet]) -> Tables:
    """Scores and matches, and the judgments that they imply."""
    runs, found = tables["runs"], {"scores": _scores(tables, sheets)}
    assessed = found["scores"].filter(pl.col("judge") != RECORDED)
    parts = [
        _with_judge(runs.drop("metric", strict=False))
        .filter(_has(runs, COUNTS))
        .select("run_id", "judge", *(column(runs, name) for name in COUNTS), job=pl.lit("match")),
        assessed.select("run_id", "judge", job=pl.lit("assess")),
    ]
    if "judgments" in tables:
        parts.insert(0, _with_judge(_with_required(tables["judgments"], ["job"], sheets["judgments"])))
    if "matches" in tables:
        found["matches"] = _with_judge(
            _with_required(tables["matches"], ["finding_id", "gold_id"], sheets["matches"])
        )
        if "judgments" not in tables:  # then an attempt without a match was judged, and missed
            attempts = runs.filter(pl.col("run_kind") == "benchmark").select("run_id", job=pl.lit("match"))
            parts.append(
                attempts.join(found["matches"].select("judge").unique(maintain_order=True), how="cross")
            )
    judgments = pl.concat([conform("judgments", part) for part in parts], how="diagonal")
    judgments = judgments.unique(["run_id", "judge", "job"], keep="first", maintain_order=True)
    if "cases" in tables and "case_id" in runs.columns:
        versions = runs.join(tables["cases"].filter("current"), on="case_id").unique("run_id")
        current = pl.col("run_id").replace_strict(
            versions["run_id"], versions[:, "gold_version"], default=None
        )
        judgments = judgments.with_columns(
            pl.col("gold_version").fill_null(pl.when(pl.col("job") == "match").then(current))
        )
    return found | {"judgments": judgments}
