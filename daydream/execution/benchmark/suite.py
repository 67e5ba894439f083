"""The suite manifest that ``aggregate`` reads."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace.results import Results, Run, find_run, load_results
from daydream.evidence.readers.workspace.store import Workspace
from daydream.support.user_files import Typed, line_of, read_typed


class Entry(Typed):
    workspace: str
    run_id: str


class Suite(Typed):
    schema_version: Annotated[int, Field(ge=1, le=1)]
    entries: Annotated[list[Entry], Field(min_length=1)]


def read_suite(path: Path) -> tuple[Suite, list[tuple[Run, Results]]]:
    """The manifest and the runs that it names. Relative paths start at the current folder."""
    suite = read_typed(path, Suite)
    recorded: dict[str, tuple[Run, Results]] = {}
    for index, entry in enumerate(suite.entries):
        try:
            workspace = Workspace.open(entry.workspace)
            run = find_run(workspace, entry.run_id.strip())
            if run.run_id in recorded:
                raise DaydreamError(f"Run {run.run_id} is listed twice; keep one entry.")
            recorded[run.run_id] = run, load_results(workspace, run)
        except DaydreamError as error:
            raise DaydreamError(f"{path}, line {line_of(path, 'entries', index)}: {error}") from None
    return suite, list(recorded.values())
