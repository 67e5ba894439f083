"""Text in CSV that a spreadsheet will not run as a formula."""

import polars as pl


def guarded(text: pl.Series) -> pl.Series:
    """An apostrophe goes before what could start a formula. To be reversible, also before one, or nothing."""
    return text.str.replace(r"^(\s*[=+\-@＝＋－＠]|[\t\r\n']|$)", "'${1}")


def unguarded(text: pl.Series) -> pl.Series:
    return text.str.strip_prefix("'")
