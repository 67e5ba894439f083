"""What follows from a user's tables: ids, the rows that belong to each run, scores and judgments."""

from collections.abc import Mapping

import polars as pl

from daydream.evidence.readers.tables import ids, links
from daydream.evidence.readers.tables.cells import ROW, column_key
from daydream.evidence.readers.tables.ids import column
from daydream.evidence.readers.tables.known_columns import COUNTS, FACTS, RUN_KEYS, TASK_FACTS
from daydream.evidence.readers.tables.sheets import Sheet
from daydream.evidence.readers.tables.times import to_times
from daydream.evidence.schema import COUNT, RUN_TABLES, TEXT, TIME, conform
from daydream.evidence.vocabulary import DIMENSIONS, RECORDED

TABLE_JUDGE = "table"
"""The judge of scores and matches in a table that names none."""
_AUTHOR_KEYS = ("prauthor", "mrauthor", "pullrequestauthor", "authorlogin", "authorusername", "developer")
_CLOSING_KEYS = ("mergedat", "prclosedat", "prmergedat")
_REQUIRED = {
    "cases": ["case_id"],
    "gold": ["case_id"],
    "scores": ["metric"],
    "judgments": ["job"],
    "matches": ["finding_id", "gold_id"],
}

Tables = dict[str, pl.DataFrame]


def complete(given: Tables, sheets: Mapping[str, Sheet]) -> tuple[Tables, dict[str, int]]:
    """The finished tables, and how many rows of each given table are used. ``runs`` has its ids.

    What cannot be used is left out, with a complaint on its sheet.
    """
    tables = dict(ids.with_unique_cases(given))
    if "runs" in tables:
        for name in RUN_TABLES:
            if name == "runs" or name not in tables:
                continue
            if (owned := links.owned(tables.pop(name), tables["runs"], sheets[name])) is not None:
                tables[name] = owned
    for name, required in _REQUIRED.items():
        if name in tables:
            tables[name] = _with_required(tables[name], required, sheets[name])
    used = {name: tables[name].height if name in tables else 0 for name in given}

    tables |= _gold(tables)
    if "runs" in tables:
        if "findings" in tables:
            tables["findings"] = _findings(tables["findings"])
        if "matches" in tables:
            links.check_matches(tables, sheets["matches"])
        elif "gold" in tables and "judgments" not in tables:
            links.check_texts(tables, sheets)
        tables["runs"] = _described(tables).drop(links.GIVEN_ID, strict=False)
        if "runs" in sheets:
            tables["runs"] = _with_pull_request_facts(tables["runs"], sheets["runs"])
        tables |= _verdicts(tables, sheets)
    return {name: rows.drop(ROW, strict=False) for name, rows in tables.items()}, used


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


def _gold(tables: Tables) -> Tables:
    """A row of gold that names only its case makes that a clean case."""
    found = {name: tables[name] for name in ("cases", "gold") if name in tables}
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


def _findings(findings: pl.DataFrame) -> pl.DataFrame:
    """A row that only names its run is no finding: a join of runs with findings gives a clean review one."""
    if content := [name for name in findings.columns if name not in (ROW, "run_id", *RUN_KEYS)]:
        alone = pl.col("run_id").is_unique()
        findings = findings.filter(pl.any_horizontal(pl.col(content).is_not_null()) | ~alone)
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


def _check_scores(scores: pl.DataFrame, sheet: Sheet) -> None:
    if "value" not in scores.columns:
        if scores.height:
            sheet.complain(scores[ROW], "the score has no value; add one, or --map value=COLUMN.")
        return
    first = pl.col("value").first().over("run_id", column(scores, "judge"), "metric")
    message = "an earlier row gives this run another value of the metric, so this one is left out."
    sheet.complain(scores.filter(pl.col("value") != first)[ROW], message)


def _scores(tables: Tables, sheets: Mapping[str, Sheet]) -> pl.DataFrame:
    runs = _with_judge(tables["runs"].drop("metric", strict=False))
    metrics = [name for name in (*DIMENSIONS, *FACTS) if name in runs.columns]
    parts = [runs.select("run_id", "judge", metric=pl.lit(name), value=name).drop_nulls() for name in metrics]
    if "scores" in tables:
        _check_scores(tables["scores"], sheets["scores"])
        parts.insert(0, tables["scores"].drop(ROW))
    scores = pl.concat(
        [conform("scores", pl.DataFrame()), *(conform("scores", part) for part in parts)], how="diagonal"
    )
    # The user's own measures are facts of the run, unless the table says whose opinion they are.
    own = pl.when(~pl.col("metric").is_in(DIMENSIONS)).then(pl.lit(RECORDED))
    scores = _with_judge(scores.with_columns(pl.col("judge").fill_null(own)))
    if "scores" not in tables and runs["run_id"].n_unique() == runs.height:
        return scores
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
        parts.insert(0, _with_judge(tables["judgments"]))
    if "matches" in tables:
        found["matches"] = _with_judge(tables["matches"])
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
