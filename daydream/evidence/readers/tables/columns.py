"""Give a sheet's columns our names and their types. A cell that does not fit is unknown, and is reported."""

import re
import unicodedata
from collections.abc import Mapping

import msgspec
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables import numbers
from daydream.evidence.readers.tables.cells import (
    PLACEHOLDER,
    ROW,
    blanked,
    by_value,
    changed_where,
    column_key,
    normalized,
    present,
    stripped,
)
from daydream.evidence.readers.tables.records import typed_value
from daydream.evidence.readers.tables.sheets import Sheet
from daydream.evidence.readers.tables.times import to_times
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT, TIME
from daydream.evidence.vocabulary import SEVERITY_OF

Types = Mapping[str, pl.DataType]

_CELL_ERROR = r"(?i)^(?:#[A-Z/0]+[!?]|[-+]?(?:inf|infinity|∞))$"
_FLAGS = dict.fromkeys(["true", "yes"], True) | dict.fromkeys(["false", "no"], False)
_DECLARED_FLAGS = (
    _FLAGS
    | dict.fromkeys(["1", "1.0", "y", "x", "pass", "passed", "wahr", "vrai"], True)
    | dict.fromkeys(["0", "0.0", "n", "fail", "failed", "falsch", "faux"], False)
)
_NAMES_A_THING = re.compile(
    r"(?i:(?:^|[\W_])(?:id|sha|hash|commit|digest|fingerprint|version|label|pr|pr_number))$|[a-z]Id$"
)
_PROSE = {"body", "overview", "reason", "error"}
_CODE = {"suggestion", "diff_hunk", "text", "detail", "findings"}
_MAY_BE_NONE = {"prompt", "mode"}
"""In these, and in the user's own labels, `none` is a setting like `low` and `high`."""
_UNTIDY = rf"[^ -~]|^ | $|\.0$|^(?:{PLACEHOLDER}|none|\?|)$"
_SAMPLE = 1000


def name_columns(
    sheet: Sheet, types: Types, renames: Mapping[str, str], aliases: Mapping[str, str] | None = None
) -> set[str]:
    """Rename by the user's ``renames`` (ours to theirs), then by spelling, then by ``aliases``.

    Returns the keys of ``renames`` that found their column.
    """
    ours = {column_key(name): name for name in types}
    frame = sheet.frame
    while structs := [
        name for name, dtype in frame.schema.items() if dtype == pl.Struct and name != "detail"
    ]:
        frame = frame.unnest(structs, separator="_")
    given = [name for name in frame.columns if name != ROW]
    chosen: dict[str, str] = {}
    used = set()
    for name, theirs in renames.items():
        if (
            source := theirs
            if theirs in given
            else next((n for n in given if column_key(n) == column_key(theirs)), None)
        ):
            chosen[ours.get(column_key(name), name)] = source
            used.add(name)
    mapped = dict(chosen)
    for source in given:
        if source in mapped.values():
            continue
        name = ours.get(column_key(source)) or (
            _snake_case(source) if sheet.has_headings else source.lstrip("_")
        )
        name = f"original_{name}" if name in mapped else name or "column"
        if (
            name in chosen
            and frame.select((pl.col(source).is_not_null() & pl.col(chosen[name]).is_not_null()).any()).item()
        ):
            raise DaydreamError(f"{sheet.name} has both {chosen[name]!r} and {source!r}; rename one of them.")
        if name in chosen:  # a key that some records spell another way
            frame = frame.with_columns(pl.coalesce(frame[chosen[name]], frame[source]))
        else:
            chosen[name] = source
    for alias, name in (aliases or {}).items():
        if name not in chosen and (key := next((key for key in chosen if column_key(key) == alias), None)):
            chosen[name] = chosen.pop(key)
    sheet.frame = pl.DataFrame([frame[ROW], *(frame[source].alias(name) for name, source in chosen.items())])
    sheet.headings = chosen
    return used


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).lower()).strip("_")


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text: times in ISO 8601, lists and structs in JSON."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        texts = [
            None if value is None else msgspec.json.encode(value, enc_hook=str).decode()
            for value in cells.to_list()
        ]
        return pl.Series(cells.name, texts, TEXT)
    return (cells.dt.total_seconds(fractional=True) if cells.dtype == pl.Duration else cells).cast(TEXT)


def _severities(sheet: Sheet, cells: pl.Series) -> pl.Series:
    def meaning(values: pl.Series) -> pl.Series:
        word = normalized(values, "NFKC").str.to_lowercase().str.replace_all(r"\W", "")
        return word.replace_strict(SEVERITY_OF, default=None, return_dtype=TEXT)

    severities = by_value(cells, meaning)
    unknown = severities.is_null() & by_value(cells, present).is_not_null()
    if unknown.any():
        message = (
            f"the severity {cells.filter(unknown)[0][:60]!r} is not known, so it counts as not given; "
            "use critical, high, medium or low."
        )
        sheet.complain(sheet.frame[ROW].filter(unknown), message, affects_verdict=False, column="severity")
    return severities


def _tidy_text(sheet: Sheet, cells: pl.Series, declared: bool) -> pl.Series:
    if cells.name == "severity":
        return _severities(sheet, cells)
    if cells.name in _CODE:
        return cells
    if cells.name in _PROSE:
        return blanked(normalized(cells, "NFC"), rf"^\s*(?:{PLACEHOLDER}|none)?\s*$")
    is_id = cells.name.endswith("_id")
    none = "|none" if (declared and cells.name not in _MAY_BE_NONE) or is_id else ""

    def tidy(values: pl.Series) -> pl.Series:
        text = stripped(normalized(values, "NFC").str.replace_all("\u00a0", " ", literal=True))
        text = blanked(text, rf"^(?:{PLACEHOLDER}|\?{none})$")
        # A spreadsheet or a dataframe turns the number 12 into 12.0 as soon as one cell is empty.
        return text.str.replace(r"^(\d+)\.0$", "${1}") if is_id else text

    return changed_where(cells, cells.str.contains(_UNTIDY), tidy)


def _guess(sheet: Sheet, cells: pl.Series) -> pl.DataType:
    """The type of a column that is not ours, from all of its cells."""
    if cells.dtype != TEXT or sheet.path.suffix.lower() == ".parquet":
        plain = {FLAG: cells.dtype == FLAG, COUNT: cells.dtype.is_integer(), TIME: cells.dtype == pl.Datetime}
        plain[NUMBER] = cells.dtype.is_numeric() or cells.dtype == pl.Duration
        dtype = next((dtype for dtype, fits in plain.items() if fits), TEXT)
        return TEXT if dtype == COUNT and _NAMES_A_THING.search(cells.name) else dtype
    if _NAMES_A_THING.search(cells.name) or _starts_with_words(cells):
        return TEXT
    text = present(cells)
    values = text.filter(~text.str.contains(_CELL_ERROR))
    if values.is_empty() or values.str.contains(r"^0\d|^\d{16,}$").any():
        return TEXT
    if values[0].lower() in _FLAGS and values.unique().str.to_lowercase().is_in(list(_FLAGS)).all():
        return FLAG
    if values.str.contains(r"^-?\d+$").all():
        return COUNT
    numeric = numbers.looks_numeric(values)
    if numeric.all() and not (odd := numbers.version_among(values)):
        return NUMBER
    if numeric.all():
        cause = f"{odd} looks like a version"
    elif numeric.sum() >= 0.8 * len(values):
        odd = values.filter(~numeric)[0]
        cause = f"{odd[:60]!r} is not a number"
    else:
        return TEXT
    message = f"{cause}, so {cells.name} is read as a label and not as a metric."
    row = sheet.frame[ROW].filter(text == odd)[:1]
    sheet.complain(row, message, affects_verdict=not numeric.all(), column=cells.name)
    return TEXT


def _starts_with_words(cells: pl.Series) -> bool:
    """The first cells of a long column settle that it is a label."""
    first = present(cells.head(_SAMPLE)).drop_nulls()
    words = first.str.contains(r"^\pL") & ~first.str.to_lowercase().is_in(list(_FLAGS))
    return (words & ~numbers.looks_numeric(first)).sum() > _SAMPLE / 2


def _to_paths(cells: pl.Series) -> pl.Series:
    def paths(text: str) -> list[str | None]:
        listed = typed_value(text) if text.startswith("[") else None
        return (
            [item if item is None else str(item) for item in listed] if isinstance(listed, list) else [text]
        )

    return pl.Series(cells.name, [None if text is None else paths(text) for text in cells], pl.List(TEXT))


def _to_flags(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(_DECLARED_FLAGS, default=None, return_dtype=FLAG)


def _converted(sheet: Sheet, cells: pl.Series, dtype: pl.DataType, marks: set[str]) -> pl.Series:
    if dtype == TEXT:
        return as_text(cells)
    if cells.dtype == dtype:
        return cells
    text = present(as_text(cells))
    if dtype == pl.List:
        return _to_paths(text)
    if dtype == TIME:
        values, wanted = to_times(sheet, text), "a date; write it like 2026-08-01 or 2026-08-01T09:30:00Z"
    elif dtype == FLAG:
        values, wanted = by_value(text, _to_flags), "true or false"
    else:
        typed = cells.dtype.is_numeric()
        values = cells.cast(NUMBER) if typed else numbers.to_numbers(sheet, text, dtype == COUNT, marks)
        wanted = "a whole number" if dtype == COUNT else "a number"
        if dtype == COUNT:
            values = values.set((values % 1 != 0).fill_null(False), None).cast(COUNT, strict=False)
        elif cells.name in ("reward", "success", "false_completion"):
            values = values.fill_null(by_value(text, _to_flags).cast(NUMBER))
    if (refused := text.is_not_null() & values.is_null()).any():
        message = f"{cells.name} is left unknown, as {text.filter(refused)[0][:60]!r} is not {wanted}."
        sheet.complain(sheet.frame[ROW].filter(refused), message, column=cells.name)
    return values


def typed(sheet: Sheet, types: Types, *, verbatim: bool = False) -> pl.DataFrame:
    """The rows that hold anything, with the declared ``types`` and a guess for other columns.

    Labels lose surrounding spaces and take one Unicode form, unless ``verbatim``.
    """
    columns = [cells for cells in sheet.frame if cells.name != ROW]
    dtypes = {cells.name: types.get(cells.name) or _guess(sheet, cells) for cells in columns}
    numeric = [cells for cells in columns if cells.dtype == TEXT and dtypes[cells.name] in (COUNT, NUMBER)]
    marks: set[str] = set()
    if sheet.separator == ";" or any(cells.str.contains(",", literal=True).any() for cells in numeric):
        marks = {mark for cells in numeric for mark in numbers.decimal_marks(stripped(cells))}
    converted = [_converted(sheet, cells, dtypes[cells.name], marks) for cells in columns]
    if not verbatim:
        converted = [
            _tidy_text(sheet, cells, cells.name in types) if cells.dtype == TEXT else cells
            for cells in converted
        ]
    frame = pl.DataFrame([sheet.frame[ROW], *converted])
    if not verbatim:
        frame = frame.with_columns(pl.when(pl.col(NUMBER).is_finite()).then(pl.col(NUMBER)))
    return frame.filter(pl.any_horizontal(False, *(cells.is_not_null() for cells in columns)))
