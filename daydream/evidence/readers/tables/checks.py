"""What is checked in each typed table: keywords, amounts, the text of defects, and columns not taken up."""

from collections.abc import Mapping
from difflib import get_close_matches

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.cells import ROW, by_value, column_key, normalized, present
from daydream.evidence.readers.tables.ids import column
from daydream.evidence.readers.tables.known_columns import (
    COUNTS,
    KEYWORDS,
    LOOKALIKES,
    TEXT_HEADINGS,
    TOKENS,
    TYPES,
)
from daydream.evidence.readers.tables.sheets import Complaint, Sheet
from daydream.evidence.readers.tables.totals import without_totals
from daydream.evidence.schema import TEXT
from daydream.evidence.vocabulary import DIMENSIONS

_AMOUNTS = ("cost_usd", "duration_s", *TOKENS, *COUNTS)
_DECISIVE = ("case_id", "status", "optional", "outcome", *COUNTS)
"""Without these columns the same rows are paired, selected or counted in another way."""
_SAYS_WHAT = ("title", "body", "path", "gold_id")


def checked(table: str, sheet: Sheet, frame: pl.DataFrame) -> pl.DataFrame:
    for name, spellings in KEYWORDS.get(table, {}).items():
        if name in frame.columns:
            frame = _keywords(sheet, frame, name, spellings)
    if table == "runs":
        frame = without_totals(sheet, frame)
        _check_scale(sheet, frame)
        if 0 < len(lacking := [name for name in COUNTS if name not in frame.columns]) < len(COUNTS):
            message = f"{sheet.name} has only some of tp, fp and fn; add or --map the column {lacking[0]}."
            sheet.problems.append(Complaint(message, column_name=lacking[0]))
    if table in ("runs", "steps"):
        frame = _with_whole_input(sheet, _without_negatives(sheet, frame))
    if table in ("findings", "gold"):
        frame = _with_text(table, sheet, frame)
    if table == "scores" and "metric" in frame.columns:
        ours = {column_key(name): name for name in TYPES["runs"]}
        spelled = {name: ours.get(column_key(name), name) for name in frame["metric"].drop_nulls().unique()}
        frame = frame.with_columns(pl.col("metric").replace(spelled))
    for name, meant in lookalikes(table, frame).items():
        if meant in _DECISIVE:
            theirs = sheet.headings.get(name, name)
            message = (
                f"{sheet.name} has no {meant}, and its column {theirs!r} looks like one; "
                f"if it is, add --map {meant}={name}."
            )
            sheet.problems.append(Complaint(message))
    return frame


def _meanings(spellings: Mapping[str, str]) -> dict[str, str]:
    return {column_key(word): value for value, words in spellings.items() for word in [value, *words.split()]}


def _as_keywords(cells: pl.Series, spellings: Mapping[str, str]) -> pl.Series:
    def meaning(values: pl.Series) -> pl.Series:
        keys = normalized(values, "NFKC").str.to_lowercase().str.replace_all(r"[\W_]+", "")
        return keys.replace_strict(_meanings(spellings), default=None, return_dtype=TEXT)

    return by_value(cells, meaning)


def _keywords(sheet: Sheet, frame: pl.DataFrame, name: str, spellings: Mapping[str, str]) -> pl.DataFrame:
    values = _as_keywords(frame[name], spellings)
    unknown = frame.select(ROW, name).filter(values.is_null())
    if (refused := unknown.filter(present(unknown[name]).is_not_null())).height:
        odd = refused[name][0][:60]
        message = f"the {name} {odd!r} is not known, so it counts as not given; use {', '.join(spellings)}."
        sheet.complain(refused[ROW], message, column=name)
    return frame.with_columns(values)


def _without_negatives(sheet: Sheet, frame: pl.DataFrame) -> pl.DataFrame:
    """Some programs write -1 for an amount that they did not measure."""
    for name in _AMOUNTS:
        if name not in frame.columns or not frame.schema[name].is_numeric():
            continue
        if (odd := frame.select(ROW, name).filter(pl.col(name) < 0)).height:
            message = f"{name} is left unknown, as {odd[name][0]:g} is below 0."
            sheet.complain(odd[ROW], message, column=name)
            frame = frame.with_columns(pl.when(pl.col(name) >= 0).then(name))
    return frame


def _with_whole_input(sheet: Sheet, frame: pl.DataFrame) -> pl.DataFrame:
    """Our input includes what was read from or written to the cache. Anthropic's leaves both out."""
    parts = [name for name in ("cached_tokens", "cache_write_tokens") if name in frame.columns]
    if "input_tokens" not in frame.columns or not parts:
        return frame
    given, cached = pl.col("input_tokens"), pl.sum_horizontal(parts)
    proven = frame.filter(cached > given)[ROW]
    if proven.is_empty():
        return frame
    message = "more tokens are cached than input_tokens holds, so they are added to it."
    unsure = frame.filter(cached > 0, cached <= given).height
    if unsure:
        message += f" Other rows ({unsure:,}) may leave them out too; make input_tokens include them."
    sheet.complain(proven, message, affects_verdict=bool(unsure), column="input_tokens")
    return frame.with_columns(input_tokens=pl.when(cached > given).then(given + cached).otherwise(given))


def _check_scale(sheet: Sheet, frame: pl.DataFrame) -> None:
    """Report scores on another scale than ours. They still compare with each other, so they are kept."""
    for name in DIMENSIONS:
        if name not in frame.columns:
            continue
        if (odd := frame.select(ROW, name).filter(~pl.col(name).is_between(0, 10))).height:
            message = f"{name} is {odd[name][0]:g}, off its scale of 0 to 10; rescale or rename it."
            sheet.complain(odd[ROW], message, affects_verdict=odd.height * 2 < frame.height, column=name)


def _with_text(table: str, sheet: Sheet, frame: pl.DataFrame) -> pl.DataFrame:
    """Make sure that what a finding or gold entry says is not lost in a column that we do not know."""
    unknown = [cells.name for cells in frame if cells.name not in TYPES[table] and cells.dtype == TEXT]
    unknown = [name for name in unknown if frame[name].count()]
    if not {"title", "body"} & set(frame.columns):
        if heading := next((name for name in unknown if column_key(name) in TEXT_HEADINGS), None):
            sheet.headings["title"] = sheet.headings.pop(heading, heading)
            frame = frame.with_columns(title=heading)
        elif unknown:
            name = max(unknown, key=lambda name: frame[name].str.len_chars().sum())
            message = (
                f"{sheet.name} has no title or body column, so its entries have no text; "
                f"if {sheet.headings.get(name, name)!r} holds it, add --map title={name}."
            )
            if table == "gold" and not set(_SAYS_WHAT) & set(frame.columns):
                raise DaydreamError(message)
            sheet.problems.append(Complaint(message, column_name="title"))
            return frame

    untitled = pl.all_horizontal(column(frame, name).is_null() for name in ("title", "body"))
    silent = pl.all_horizontal(column(frame, name).is_null() for name in _SAYS_WHAT)
    # One word in a column that the other rows fill too is a label, such as the case's language.
    wordy = [
        name
        for name in unknown
        if frame.filter(untitled)[name].str.contains(r"\s|[^\x00-\u024f]{4}").any()
        or not frame.filter(~untitled)[name].count()
    ]
    for name in [*wordy, *(["severity"] if table == "gold" and "severity" in frame.columns else [])]:
        stray = (silent if table == "gold" else untitled) & pl.col(name).is_not_null()
        result = "it is left out, and is not taken for a clean case" if table == "gold" else "it has no text"
        message = (
            f"the row has something in {sheet.headings.get(name, name)!r} but no title or body, so {result}; "
            "give it a title, or empty that cell."
        )
        sheet.complain(frame.filter(stray)[ROW], message, column="title")
        if table == "gold":
            frame = frame.filter(~stray)
    return frame


def lookalikes(table: str, frame: pl.DataFrame) -> dict[str, str]:
    """The user's own columns that may be one of ours that the table lacks, each with our name."""
    lacking = {column_key(name): name for name in TYPES[table] if name not in frame.columns}
    usual = {
        column_key(word): name
        for name, words in LOOKALIKES.get(table, {}).items()
        for word in words.split()
        if name not in frame.columns
    }
    found = {}
    for cells in frame:
        if cells.name in TYPES[table] or cells.name == ROW or not cells.count():
            continue
        key = column_key(cells.name)
        near = get_close_matches(key, lacking, n=1, cutoff=0.88)
        if meant := usual.get(key) or (lacking[near[0]] if near else _by_content(table, cells, frame)):
            found[cells.name] = meant
    return found


def _repeats_like_cases(cells: pl.Series) -> bool:
    """Whether there are many values, nearly all on the same few rows each: one for every side and attempt."""
    if cells.dtype != TEXT and not cells.dtype.is_integer():
        return False
    counts = cells.drop_nulls().unique_counts()
    most: int = counts.sort()[-1]
    return 2 <= most < len(counts) and len(counts) >= 5 and (counts == most).sum() >= 0.8 * len(counts)


def _by_content(table: str, cells: pl.Series, frame: pl.DataFrame) -> str | None:
    """A column that repeats as cases do, or that holds only words for a status or an outcome, may be that."""
    if table == "runs" and not {"case_id", "head_sha"} & set(frame.columns) and _repeats_like_cases(cells):
        return "case_id"
    for name in ("status", "outcome"):
        spellings = KEYWORDS.get(table, {}).get(name)
        if not spellings or name in frame.columns or cells.dtype != TEXT:
            continue
        if column_key(cells.drop_nulls()[0]) in _meanings(spellings):
            meanings = _as_keywords(cells.drop_nulls().unique(), spellings)
            if not meanings.has_nulls() and meanings.n_unique() > 1:
                return name
    return None
