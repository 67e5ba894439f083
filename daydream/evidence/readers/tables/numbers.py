"""Numbers as spreadsheets write them, in any country."""

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.readers.tables.cells import ROW, normalized
from daydream.evidence.readers.tables.sheets import Sheet
from daydream.evidence.schema import NUMBER

_PLAIN = r"^-?[0-9]+(?:\.[0-9]+)?$"
_MOST_VERSIONS = 30
_GROUPS = r"^[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})"
_AMBIGUOUS = _GROUPS.format("[.,]") + "$"
# What can only be read with this decimal mark, unless it is ambiguous.
_WRITTEN_WITH = {
    mark: rf"^[-+]?\d*{decimal}\d+(?:[eE][-+]?\d+)?$|{_GROUPS.format(thousands)}+(?:{decimal}\d+)?$"
    for mark, decimal, thousands in ((".", r"\.", ","), (",", ",", r"\."))
}


def bare(cells: pl.Series) -> pl.Series:
    """Without the dollar sign, percent sign, seconds, and spaces between thousands."""
    text = normalized(cells, "NFKC").str.replace("−", "-", literal=True)
    text = text.str.replace(r"^(-?)(?:US\$|\$|USD)\s*", "${1}").str.replace(r"\s*(?:\$|USD|%| s)$", "")
    return text.str.replace_all(r"[ '’](\d{3})", "${1}")


def looks_numeric(cells: pl.Series) -> pl.Series:
    plain = cells.str.contains(_PLAIN)
    if plain.all():
        return plain
    return bare(cells).str.contains("|".join([r"^[-+]?\d+(?:[eE][-+]?\d+)?$", *_WRITTEN_WITH.values()]))


def version_among(cells: pl.Series) -> str | None:
    """A value such as 3.10 that shows a column of few decimals to hold versions: beside 3.1, or after 3.9."""
    if cells.head(1000).n_unique() > _MOST_VERSIONS or len(values := cells.unique()) > _MOST_VERSIONS:
        return None
    if not values.str.contains(r"^\d+\.\d{1,3}$").all():
        return None
    one_major = values.str.extract(r"^(\d+)").n_unique() == 1 and not values[0].startswith("0")
    has_shorter = one_major and values.str.contains(r"\.[1-9]$").any()
    tens: list[str] = sorted(values.filter(values.str.contains(r"\.[1-9]\d?0$")))
    return next((value for value in tens if has_shorter or value[:-1] in values), None)


def decimal_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that these cells prove."""
    text = bare(cells.filter(cells.str.contains("[.,]")))
    telling = text.filter(~text.str.contains(_AMBIGUOUS))
    return {mark for mark, pattern in _WRITTEN_WITH.items() if telling.str.contains(pattern).any()}


def to_numbers(sheet: Sheet, cells: pl.Series, whole: bool, marks_in_file: set[str]) -> pl.Series:
    """Null where a cell is no number. ``1,234`` is read by the other cells, or else refused."""
    if not cells.str.contains(r"[^0-9-]").any():
        return cells.cast(NUMBER, strict=False)
    point_is_decimal = not whole and sheet.separator != ";" and "," not in marks_in_file
    if point_is_decimal and cells.str.contains(_PLAIN).all():
        return cells.cast(NUMBER)
    text = bare(cells)
    ambiguous = text.str.contains(_AMBIGUOUS).fill_null(False)
    marks = decimal_marks(cells) or marks_in_file
    with_comma = text.str.contains(_WRITTEN_WITH[","]).fill_null(False) & ~ambiguous
    if ambiguous.any():
        has_comma = text.str.contains(",", literal=True).fill_null(False) & ambiguous
        if len(marks) == 1 and not (whole and sheet.separator):
            with_comma |= ambiguous if marks == {","} else False
        elif whole and sheet.separator:  # a count has no decimals
            with_comma |= ambiguous & ~has_comma
        elif whole and sheet.worksheet:
            pass  # a cell that holds a number has a point, so the comma of a count parts its thousands
        elif (unclear := ambiguous if sheet.separator == ";" else has_comma).any():
            index = unclear.arg_true()[0]
            value = text[index]
            raise DaydreamError(
                f"{sheet.place(sheet.frame[ROW][index])}: {value} in {cells.name} could be "
                f"{value.replace(',', '').replace('.', '')} or {float(value.replace(',', '.')):.4f}; "
                "write the one that you mean."
            )
    with_point = text.str.contains(_WRITTEN_WITH["."])
    value, percent = pl.lit(text), pl.lit(cells.str.ends_with("%"))
    number = (
        pl.when(with_comma)
        .then(value.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .when(with_point)
        .then(value.str.replace_all(",", ""))
        .otherwise(value)
        .cast(NUMBER, strict=False)
    )
    scaled = pl.when(percent).then(number / 100).otherwise(number)
    return pl.select(pl.when(number.is_finite()).then(scaled).alias(cells.name)).to_series()
