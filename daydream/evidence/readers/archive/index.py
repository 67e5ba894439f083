"""An archive's ``index.db``: its labels, and what it remembers of runs whose folders are gone."""

import json
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from daydream.support.dates import parse_time
from daydream.support.sqlite import open_database, settled_database

# Where each column of the index stands in a manifest.
_MANIFEST_KEYS = {
    "": "session_id archived_at status pipeline_status profile_digest",
    "run": "model per_stack_review_model backend",
    "git": "repo_slug branch head_sha",
    "metrics": "total_cost_usd total_prompt_tokens total_completion_tokens total_cached_tokens "
    "wall_clock_seconds erosion verbosity",
}
_RENAMED = {
    "run_flow": ("run", "flow"),
    "daydream_version": ("daydream", "version"),
    "pr_number": ("pr", "number"),
    "pr_repo": ("pr", "repo"),
}
_PLACES = {name: (part, name) for part, names in _MANIFEST_KEYS.items() for name in names.split()} | _RENAMED


class Indexed(NamedTuple):
    labels: list[str] | None = None
    """The current labels; None when the index has none."""
    row: dict[str, Any] | None = None

    def as_manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = {}
        for column, value in (self.row or {}).items():
            part, name = _PLACES[column]
            (manifest.setdefault(part, {}) if part else manifest)[name] = value
        return manifest


def _select(connection: Connection, table: str, wanted: list[str]) -> list[dict[str, Any]]:
    """Columns were added over time, so take those that are there."""
    held = {row[1] for row in connection.execute(f"pragma table_info({table})")}
    names = [name for name in wanted if name in held]
    if "session_id" not in names:
        return []
    rows = connection.execute(f"select {', '.join(names)} from {table}")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _labels(text: Any) -> list[str] | None:
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(labels := json.loads(text), list):
            return [str(label) for label in labels]
    return None


def _precedence(observation: dict[str, Any]) -> tuple[bool, float]:
    moment = parse_time(observation.get("observed_at"))
    return observation.get("source") == "human", moment.timestamp() if moment else 0


def read_index(path: Path, scratch: Path) -> dict[str, Indexed]:
    """Each run's entry. Its label is the newest that a person gave, and otherwise the newest."""
    with closing(open_database(settled_database(path, scratch))) as connection:
        runs = _select(connection, "runs", [*_PLACES, "outcome_labels"])
        observed = _select(
            connection, "label_observations", ["session_id", "observed_at", "labels", "source"]
        )
    entries = {
        str(row["session_id"]): Indexed(_labels(row.pop("outcome_labels", None)) or None, row) for row in runs
    }
    for observation in sorted(observed, key=_precedence):
        run_id = str(observation["session_id"])
        entries[run_id] = entries.get(run_id, Indexed())._replace(labels=_labels(observation.get("labels")))
    return entries
