"""ReviewPhin's tables, in every schema that it has had.

Only the columns named here are ever selected: the same file holds credentials.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from daydream.errors import DaydreamError
from daydream.support.sqlite import open_database

Row = dict[str, Any]

# Our name for a table or column, then the names that older schemas gave it. The first column is the join.
_TABLES = {
    "interaction_runs": (
        "id interaction_job_id tenant_id status started_at finished_at model result_json error"
    ),
    "interaction_jobs": "id code_review_id|merge_request_iid head_sha",
    "tenants": "id tenant_key",
    "interaction_run_metrics": (
        "interaction_run_id id created_at prompt_mode session_type prompt_context_changed_files input_tokens "
        "output_tokens cache_read_tokens cache_write_tokens usage_unit usage_amount "
        "premium_requests usage_by_model_json"
    ),
    "review_findings": (
        "interaction_run_id id created_at severity category title body anchor_json suggestion_json status"
    ),
    "code_review_snapshots|merge_request_snapshots": (
        "interaction_job_id interaction_run_id created_at code_review_json|merge_request_json changes_json "
        "comments_json|notes_json discussions_json instructions_json project_memory_json"
    ),
}
# For each table after the runs: the column of a run that its first column joins to.
_JOINS = (1, 2, 0, 0, 1)

Location = tuple[Sequence[int], ...]
"""The row ids of one run, for each table."""


class Record(NamedTuple):
    """One run's rows."""

    runs: list[Row]
    jobs: list[Row]
    tenants: list[Row]
    metrics: list[Row]
    findings: list[Row]
    snapshots: list[Row]
    """Those of the run's job, which its retries share."""


class _Table(NamedTuple):
    name: str | None
    ours: list[str]
    theirs: list[str]
    """A column's name in this schema, or ``null``."""


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("select id, status from interaction_runs limit 1")
        present = {
            name for (name,) in connection.execute("select name from sqlite_master where type = 'table'")
        }
        self._tables = []
        for names, columns in _TABLES.items():
            name = next((name for name in names.split("|") if name in present), None)
            held = {row[1] for row in connection.execute(f"pragma table_info({name})")}
            spellings = [column.split("|") for column in columns.split()]
            theirs = [next((word for word in words if word in held), "null") for words in spellings]
            self._tables.append(_Table(name, [words[0] for words in spellings], theirs))

    def _checksums(self, table: _Table, keys: int) -> Iterator[tuple[Any, ...]]:
        """For each row: its content as bytes, its row id, and its first ``keys`` columns."""
        content = f"printf('{'%s|' * len(table.theirs)}', {', '.join(table.theirs)})"
        columns = f"cast({content} as blob), rowid, {', '.join(table.theirs[:keys])}"
        return self._connection.execute(f"select {columns} from {table.name}") if table.name else iter(())

    def survey(self) -> Iterator[tuple[str, tuple[int, ...], Location]]:
        """Each run's id, checksums of all the rows that it is made from, and where those rows are."""
        joined = []
        for table, column in zip(self._tables[1:], _JOINS, strict=True):
            checksums: dict[Any, int] = defaultdict(int)
            row_ids: dict[Any, list[int]] = defaultdict(list)
            for content, row_id, key in self._checksums(table, 1):
                checksums[key] = crc32(content, checksums[key])
                row_ids[key].append(row_id)
            joined.append((column, checksums, row_ids))
        for content, row_id, *keys in self._checksums(self._tables[0], 3):
            yield (
                str(keys[0]),
                (crc32(content), *[checksums[keys[column]] for column, checksums, _ in joined]),
                ((row_id,), *[row_ids[keys[column]] for column, _, row_ids in joined]),
            )

    def fetch(self, locations: Sequence[Location]) -> list[Record]:
        tables = []
        for table, wanted in zip(self._tables, zip(*locations, strict=True), strict=True):
            listed = ",".join(map(str, {row_id for row_ids in wanted for row_id in row_ids}))
            query = f"select rowid, {', '.join(table.theirs)} from {table.name} where rowid in ({listed})"
            found = self._connection.execute(query) if listed else ()
            rows = {row[0]: dict(zip(table.ours, row[1:], strict=True)) for row in found}
            tables.append([[rows[row_id] for row_id in row_ids] for row_ids in wanted])
        return [Record(*rows) for rows in zip(*tables, strict=True)]


@contextmanager
def opened(file: str, settled: str) -> Iterator[Database]:
    """The database at ``settled``, which is ``file`` or a copy of it. Errors name ``file``."""
    try:
        with closing(open_database(Path(settled))) as connection:
            yield Database(connection)
    except sqlite3.Error as error:
        raise DaydreamError(
            f"{file} is not a readable ReviewPhin database ({error}); export it again."
        ) from error
