"""SQL conditions on findings. A condition sees one finding at a time, and can reach no file."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import duckdb
import polars as pl

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.query import ArrowStream

_SEALED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}
_BEYOND_ONE_FINDING = {"SUBQUERY": "a subquery", "WINDOW": "a window function", "STAR": "* or COLUMNS"}
_SELECT = "select "


def columns_in(condition: str, known: Iterable[str]) -> list[str]:
    """The columns that a condition reads. Raises ``DaydreamError``, naming the column or the place."""
    with duckdb.connect(config=_SEALED) as connection:
        [(text,)] = connection.execute("select json_serialize_sql(?)", [_SELECT + condition]).fetchall()
    tree = json.loads(text)
    if tree["error"]:
        if "position" not in tree:
            raise _refused(condition, "it holds more than one statement")
        place = int(tree["position"]) - len(_SELECT)
        raise _refused(condition, f"{tree['error_message']} (character {place + 1})")
    names = {name.lower(): name for name in known}
    used = []
    for node in _nodes(tree):
        if beyond := _BEYOND_ONE_FINDING.get(node.get("class", "")):
            raise _refused(condition, f"it holds {beyond}, but may look at one finding only")
        if node.get("class") == "COLUMN_REF":
            name = node["column_names"][0]
            if name.lower() not in names:
                advice = str(unknown_name("column", name, names.values()))
                raise DaydreamError(
                    f"The condition {condition!r} cannot be used. {advice} Text goes in single quotes."
                )
            used.append(names[name.lower()])
    return list(dict.fromkeys(used))


def holds(condition: str, findings: pl.DataFrame) -> pl.Series:
    """For each finding: true, false, or null where the condition rests on an unknown value."""
    used = findings.select(columns_in(condition, findings.columns) or findings.columns[:1])
    try:
        with duckdb.connect(config=_SEALED) as connection:
            connection.register("findings", ArrowStream(used))
            result = connection.table("findings").select(duckdb.SQLExpression(condition))
            if str(result.types[0]) != "BOOLEAN":
                raise _refused(condition, f"it gives {str(result.types[0]).lower()}, not true or false")
            answers = pl.DataFrame(result).to_series()
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        raise _refused(condition, str(error).splitlines()[0]) from error
    if len(answers) != findings.height:
        raise _refused(condition, "it does not give one answer for each finding")
    return answers


def quoted(text: str) -> str:
    """A text as an SQL literal."""
    return "'" + text.replace("'", "''") + "'"


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _refused(condition: str, cause: str) -> DaydreamError:
    return DaydreamError(
        f"The condition {condition!r} cannot be used: {cause.rstrip('.')}. "
        "Write one SQL condition, such as kind <> 'style'."
    )
