"""The archive's ``index.db``: a row for each run, and an append-only table of labels."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.execution.review.recording.trajectory import now

LABELS = ("accepted", "contested", "rejected", "unknown")
_VERSION, _NEWEST_KNOWN = 7, 8


def _typed(declaration: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), declaration)


_RUNS = {
    **_typed("TEXT", "session_id archived_at status archive_status pipeline_status phase_states"),
    **_typed("TEXT", "daydream_version daydream_install_source daydream_commit daydream_container_digest"),
    **_typed("TEXT", "run_flow skill model backend review_backend fix_backend test_backend"),
    **_typed("TEXT", "per_stack_review_backend per_stack_review_model remote_url repo_slug source_path"),
    **_typed("TEXT", "branch base_branch head_sha base_sha changed_files pr_repo fix_quality_gate"),
    **_typed("TEXT", "recommended_patch_capture labeled_at rubric_json archive_path"),
    **_typed("TEXT", "profile_name profile_source_kind profile_digest"),
    **_typed("INTEGER", "daydream_dirty pr_number total_findings profile_schema_version"),
    **_typed("INTEGER", "total_prompt_tokens total_completion_tokens total_cached_tokens"),
    **_typed("REAL", "total_cost_usd grounding_rate coverage_ratio cost_per_finding_usd wall_clock_seconds"),
    **_typed("REAL", "erosion verbosity composite_reward"),
    **_typed("INTEGER NOT NULL DEFAULT 0", "review_only deep has_posterior"),
    "outcome_labels": "TEXT NOT NULL DEFAULT '[]'",
    "schema_version": "INTEGER NOT NULL DEFAULT 1",
}
_OBSERVATIONS = {
    **_typed("TEXT", "session_id observed_at labels pr_state labeler_version evidence_sha rubric_json"),
    **_typed("TEXT", "valid_at reward_version reward_json reviewer_logins"),
    "composite_reward": "REAL",
    "has_posterior": "INTEGER NOT NULL DEFAULT 0",
    "source": "TEXT NOT NULL DEFAULT 'auto'",
}


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction on the index, which first gains any table or column that it lacks."""
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            [[version]] = database.execute("PRAGMA user_version")
            if version > _NEWEST_KNOWN:
                raise DaydreamError(f"{path} is from a newer release (version {version}); upgrade Daydream.")
            _ensure(database, "runs", _RUNS, "session_id")
            _ensure(database, "label_observations", _OBSERVATIONS, "session_id, observed_at")
            database.execute(f"PRAGMA user_version = {version or _VERSION}")
            yield database
    except sqlite3.Error as error:
        raise DaydreamError(f"Cannot write to {path}: {error}; if it is damaged, move it aside.") from error


def _ensure(database: sqlite3.Connection, table: str, columns: dict[str, str], key: str) -> None:
    declared = ", ".join(f"{name} {declaration}" for name, declaration in columns.items())
    database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({declared}, PRIMARY KEY ({key}))")
    present = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
    for name, declaration in columns.items():
        if name not in present:
            database.execute(f"ALTER TABLE {table} ADD COLUMN {name} {declaration}")


def add_run(database: sqlite3.Connection, manifest: dict[str, Any]) -> None:
    """Index a run by its manifest, unless it is there already."""
    values = dict(manifest)
    for group in ("run", "git", "code_context", "metrics"):
        values |= manifest.get(group) or {}
    for group in ("daydream", "profile", "pr"):
        values |= {f"{group}_{name}": value for name, value in (manifest.get(group) or {}).items()}
    values |= {"run_flow": values.get("flow"), "schema_version": _VERSION}
    if not isinstance(values.get("daydream_dirty"), bool):
        values["daydream_dirty"] = None
    row = {
        name: json.dumps(value) if isinstance(value, dict | list) else value
        for name, value in values.items()
        if name in _RUNS and value is not None
    }
    _insert(database, "runs", row, "ON CONFLICT (session_id) DO NOTHING")


def add_label(database: sqlite3.Connection, run_id: str, label: str) -> list[str]:
    """Append a person's label, and return the labels that the run had."""
    [[earlier]] = database.execute("SELECT outcome_labels FROM runs WHERE session_id = ?", [run_id])
    labels, moment = json.dumps([label]), now().isoformat(timespec="microseconds")
    observation = {"session_id": run_id, "observed_at": moment, "valid_at": moment, "labels": labels}
    _insert(database, "label_observations", observation | {"labeler_version": "human", "source": "human"})
    update = "UPDATE runs SET outcome_labels = ?, labeled_at = ? WHERE session_id = ?"
    database.execute(update, [labels, moment, run_id])
    return list(json.loads(earlier or "[]"))


def _insert(database: sqlite3.Connection, table: str, row: dict[str, Any], conflict: str = "") -> None:
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) {conflict}"
    database.execute(statement, list(row.values()))
