"""SQL over the tables, with DuckDB. Cached Parquet files are queried where they lie."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.loading.shards import ROW_HASH, StoredTable
from daydream.evidence.rows import UNIT

_CATALOGUE = ("show", "describe", "information_schema", "duckdb_", "pg_", "sqlite_", "pragma")
# Sums of integers are 128 bits wide in DuckDB, and its intervals count months and days apart.
_CONVERSIONS = {"HUGEINT": "{}::bigint", "INTERVAL": "(epoch({}) * 1e6)::bigint"}


class ArrowStream:
    """Shows DuckDB a frame through the Arrow C interface alone, which needs no pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


def _register(connection: duckdb.DuckDBPyConnection, name: str, table: pl.DataFrame | StoredTable) -> None:
    if isinstance(table, StoredTable):
        files = [str(part) for part in table.needed() if isinstance(part, Path)]
        # DuckDB would take these characters in a folder's name for wildcards.
        if files and len(files) == len(table.needed()) and not set("*?[") & set("".join(files)):
            connection.read_parquet(files, union_by_name=True).create_view(f"_{name}_files")
            connection.register(f"_{name}_owners", ArrowStream(table.owners))
            connection.execute(
                f"create view {name} as select stored.* exclude ({UNIT}, {ROW_HASH}) replace (_id as run_id) "
                f"from _{name}_files as stored join _{name}_owners using ({UNIT}, run_id)"
            )
            return
        table = table.collect()
    connection.register(name, ArrowStream(table))


def run_query(query: str, tables: Mapping[str, pl.DataFrame | StoredTable]) -> pl.DataFrame:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",
    }
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("set TimeZone = 'UTC'")
            # Showing DuckDB a table takes time, so it sees only those that the query may need.
            words = query.lower()
            named = [name for name in tables if name.lower() in words]
            needs_all = not named or any(word in words for word in _CATALOGUE)
            for name in tables if needs_all else named:
                _register(connection, name, tables[name])
            result = connection.sql(query)
            if result is None:
                raise DaydreamError(
                    "That statement returns no rows; write a query, such as `select * from runs`."
                )
            return _as_frame(result)
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        cause = " ".join(str(error).split("\n\nLINE")[0].split())
        raise DaydreamError(
            f"The query failed. {cause.rstrip('.')}. The tables are {', '.join(tables)}."
        ) from error


def _as_frame(result: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """The result with distinct column names, and in types that Polars can take."""
    columns, names = [], list[str]()
    for position, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1):
        names.append(f"{name}_{position}" if name in names else name)
        columns.append(f"{_CONVERSIONS.get(str(kind), '{}').format(f'#{position}')} as c{position}")
    frame = pl.DataFrame(result.project(", ".join(columns)))
    spans = [f"c{position}" for position, kind in enumerate(result.types, 1) if str(kind) == "INTERVAL"]
    frame = frame.with_columns(pl.col(spans).cast(pl.Duration("us")))
    return frame.rename(dict(zip(frame.columns, names, strict=True)))
