"""A person as a judge: a blind sample to label, and the table of labels that comes back."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence import model
from daydream.evidence.export import as_csv
from daydream.evidence.model import Evidence
from daydream.evidence.readers.tables.columns import name_columns, typed
from daydream.evidence.readers.tables.sheets import ROW, Sheet, column_key, read_sheet
from daydream.evidence.schema import FLAG, NUMBER, TEXT
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.cache import ScoreCache
from daydream.judging.match_inputs import contests, matchable
from daydream.judging.model import pair_question
from daydream.judging.model.packets import assessable, packets
from daydream.judging.model.prompting import MATCH, RUBRIC, clipped, prompt
from daydream.judging.model.rubric import LATEST, Rubric, rubric_for
from daydream.judging.rubrics_used import dimensions_of
from daydream.support.digests import digest
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder
from daydream.support.progress import warn

FOUND = "found"
"""The ``metric`` of the decision that a review found a gold entry: 1 or 0."""
RATINGS = {"judge": TEXT, "run_id": TEXT, "metric": TEXT, "gold_id": TEXT, "value": NUMBER, "reason": TEXT}
LABELS = "labels"
"""The judge's name when the table has no ``labeller``."""

_TYPES = {
    **dict.fromkeys(("run_id", "item", "labeller", "gold_id", "metric", "note"), TEXT),
    "value": NUMBER,
    FOUND: FLAG,
}
_ALIASES = {
    "judge": "labeller",
    "labeler": "labeller",
    "dimension": "metric",
    "score": "value",
    "reason": "note",
}
_CELL = 30_000
"""A spreadsheet's cell holds 32,767 characters."""


def _item(run_id: str) -> str:
    """Stands for a run in a blind sample, as a run's id may name its reviewer."""
    return f"review-{digest(run_id)[:12]}"


def label_files(given: str | Path | Iterable[str | Path] | None) -> list[Path]:
    """Paths from a list, or from a text with commas between them. A file's own name may hold a comma."""
    if not isinstance(given, str):
        return [given] if isinstance(given, Path) else [*map(Path, given or ())]
    files, parts = [], given.split(",") if given else []
    while parts:
        whole = (n for n in range(len(parts), 1, -1) if os.path.isfile(",".join(parts[:n])))  # noqa: PTH113
        taken = next(whole, 1)
        files.append(Path(",".join(parts[:taken]).strip()))
        del parts[:taken]
    return files


def read_labels(paths: Iterable[str | Path], evidence: Evidence) -> pl.DataFrame:
    """The labels as ``RATINGS``, in the order given. A second label of one thing is a repeat."""
    frames = [_ratings(Path(path).expanduser(), evidence) for path in paths]
    return pl.concat([pl.DataFrame(schema=RATINGS), *frames])


def _dimensions(evidence: Evidence, rubric: Rubric) -> list[str]:
    """Those that a judge has scored, and those that the user's rubric declares."""
    return [*dict.fromkeys([*dimensions_of(evidence), *(own.name for own in rubric.own_dimensions)])]


def _ratings(path: Path, evidence: Evidence) -> pl.DataFrame:
    dimensions = _dimensions(evidence, Rubric.of_edition(LATEST))
    types = _TYPES | dict.fromkeys(dimensions, NUMBER)
    sheet = read_sheet(path, types, short_rows=True)
    name_columns(sheet, types, {}, _ALIASES)
    if not {"run_id", "item"} & set(sheet.frame.columns):
        raise DaydreamError(f"{path} has no run_id or item column; add one to say which run a row is about.")
    for name in sheet.frame.columns:
        if name not in types and (meant := get_close_matches(name, [*dimensions, "labeller"], 1, 0.8)):
            raise DaydreamError(f"{path} has a column {name!r}; did you mean {meant[0]!r}?")
    sheet.frame = sheet.frame.select(name for name in sheet.frame.columns if name in (ROW, *types))
    frame = typed(sheet, types)
    sheet.refuse_complaints()
    frame = frame.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in types.items() if name not in frame
    )
    known = [*evidence.runs["run_id"], *evidence.excluded["run_id"]]
    items = {_item(run_id): run_id for run_id in known} if frame["item"].count() else {}
    frame = frame.with_columns(
        judge=pl.col("labeller").fill_null(LABELS),
        run_id=pl.coalesce("run_id", pl.col("item").str.to_lowercase().replace(items)),
        reason="note",
    )
    keys = [ROW, "judge", "run_id", "gold_id", "reason"]
    wide = frame.select(*keys, *dimensions, pl.col(FOUND).cast(NUMBER)).unpivot(
        index=keys, variable_name="metric"
    )
    ratings = (
        pl.concat([wide, _long(sheet, frame, dimensions).select(wide.columns)])
        .drop_nulls("value")
        .sort(ROW, maintain_order=True)
    )
    if ratings.is_empty():
        raise DaydreamError(f"{path} holds no label; fill in a column such as readability or {FOUND}.")
    ratings = ratings.with_columns(gold_id=pl.when(metric=FOUND).then("gold_id"))
    _check(sheet, ratings, evidence, known)
    return ratings.join(evidence.runs, on="run_id", how="semi", maintain_order="left").select(*RATINGS)


def _long(sheet: Sheet, frame: pl.DataFrame, dimensions: list[str]) -> pl.DataFrame:
    """The rows that name their dimension in ``metric``."""
    rows, names = frame.drop_nulls("value"), {column_key(name): name for name in dimensions}
    for row, metric in rows.select(ROW, "metric").iter_rows():
        if column_key(metric or "") not in names:
            raise DaydreamError(f"{sheet.place(row)}: {unknown_name('dimension', metric or '', dimensions)}")
    return rows.with_columns(
        metric=pl.Series([names[column_key(metric)] for metric in rows["metric"]], dtype=TEXT)
    )


def _check(sheet: Sheet, ratings: pl.DataFrame, evidence: Evidence, known: list[str]) -> None:
    selected = ratings.join(evidence.runs.select("run_id", "case_id"), on="run_id", maintain_order="left")
    gold = evidence.gold.join(
        evidence.cases.filter("current"), on=["case_id", "gold_version"], nulls_equal=True
    )
    faults = {
        "a score is from 0 to 10, not {value:g}": ratings.filter(~pl.col("value").is_between(0, 10)),
        "the row names no run; fill in its run_id": ratings.filter(pl.col("run_id").is_null()),
        "{judge!r} is already a judge of these runs; give the labeller another name": ratings.filter(
            pl.col("judge").is_in([OFFLINE, *evidence.judgments["judge"].unique()])
        ),
        "that run's case has no gold entry {gold_id!r}; check its gold_id": selected.filter(
            metric=FOUND
        ).join(gold, on=["case_id", "gold_id"], how="anti", maintain_order="left"),
    }
    for message, rows in faults.items():
        if rows.height:
            row = rows.row(0, named=True)
            raise DaydreamError(f"{sheet.place(row[ROW])}: {message.format(**row)}.")
    strangers = ratings.filter(~pl.col("run_id").is_in(known))
    if selected.is_empty():
        raise DaydreamError(
            f"{sheet.path} labels none of the selected runs; check the sources and the period."
        )
    if strangers.height:
        sheet.complain(
            strangers[ROW].unique().sort(),
            f"no source has the run {strangers['run_id'][0]!r}, so the row is left out.",
        )
        warn(sheet.complaints[-1])


def write_sample(evidence: Evidence, size: int, output_dir: str | Path | None, seed: int = 0) -> list[Path]:
    """Write tables of ``size`` random reviews to score, and as many decisions on gold, in a new folder.

    They show no judge's opinion, and not which reviewer, prompt or model wrote a review.
    """
    if not isinstance(size, int) or size < 1:
        raise DaydreamError(
            f"A sample of {size!r} cannot be drawn; give a whole number of reviews, 1 or more."
        )

    def drawn(ids: pl.Series) -> list[str]:
        return sorted(ids, key=lambda run_id: digest(seed, run_id))[:size]

    chosen = drawn(assessable(evidence)["run_id"])
    made = dict(packets(model.only_runs(evidence, chosen), OFFLINE))
    with ScoreCache(output_dir) as cache:
        rubric = rubric_for(cache)
    scores = [_to_score(made[run_id], _dimensions(evidence, rubric)) for run_id in chosen]
    decisions = [
        (digest(seed, contest.run_id, gold_id), contest, gold_id)
        for contest in contests(evidence, OFFLINE, matchable(evidence))
        for gold_id in (contest.gold if contest.findings else ())
    ]
    matches = [
        {"item": _item(contest.run_id), "gold_id": gold_id, FOUND: None, "note": None}
        | {"gold": _prose(contest.gold[gold_id]), "findings": _cell(map(_prose, contest.findings.values()))}
        for _, contest, gold_id in sorted(decisions, key=lambda decision: decision[0])[:size]
    ]
    if not scores and not matches:
        raise DaydreamError("None of the selected runs holds a review, so there is nothing to label.")
    parent = output_folder(output_dir, "labels")
    # Never an old folder: it may hold hours of someone's work.
    folder = next(path for number in count(1) if not (path := parent / f"sample-{number}").exists())
    written = []
    guides = {RUBRIC: rubric.text, MATCH: prompt(MATCH)}
    for name, rows, guide in (("scores", scores, RUBRIC), ("matches", matches, MATCH)):
        if rows:
            table = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], TEXT))
            written.append(write_atomic(folder / f"{name}.csv", f"\ufeff{as_csv(table)}"))
            write_atomic(folder / guide, f"{guides[guide]}\n")
    return written


def _cell(parts: Iterable[str | None]) -> str | None:
    return clipped("\n\n".join(filter(None, parts)), _CELL)


def _prose(defect: dict[str, Any]) -> str:
    shown = pair_question.content(defect)
    place = ":".join(str(shown[name]) for name in ("path", "start_line") if name in shown)
    return "\n".join(filter(None, [shown.get("title"), place, shown.get("body")]))


def _to_score(packet: dict[str, Any], dimensions: list[str]) -> dict[str, Any]:
    change, review = packet["codeReview"], packet["reviewOutput"]
    findings = []
    for finding in review["findings"]:
        anchor = finding["anchor"] or {}
        text = _prose(finding | {"path": anchor.get("path"), "start_line": anchor.get("startLine")})
        findings += [text, finding["suggestion"] and f"Suggestion:\n{finding['suggestion']}"]
    diffs = (f"{file['path']}\n{file['diff'] or ''}" for file in change["changedFiles"])
    seen = (piece["content"] for piece in packet["sessionEvidence"]["inspectionEvidence"])
    return {
        "item": _item(packet["run"]["id"]),
        **dict.fromkeys((*dimensions, "note")),
        "review": _cell([review["overview"], *findings]),
        "change": _cell([change["title"], change["description"], *diffs]),
        "evidence": _cell([*packet["absent"], *seen]),
    }
