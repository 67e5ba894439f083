"""Files that people may well have, but that Daydream does not read. Each is refused by its name."""

import re
from pathlib import Path

_BY_SUFFIX = {
    ".xml": "XML, such as a JUnit or Checkstyle report",
    ".html": "a web page",
    ".pdf": "a PDF document",
    ".docx": "a Word document",
    ".numbers": "a Numbers spreadsheet",
    ".eval": "an Inspect AI log",
    ".ipynb": "a notebook",
    ".pkl": "a Python pickle",
} | dict.fromkeys(
    (".zip", ".gz", ".tgz", ".tar", ".zst", ".bz2", ".xz", ".7z"), "a compressed file or archive"
)

# A JSON file is in a format when all the keys of one of its signs stand near the start.
_BY_KEYS = {
    "an OpenTelemetry export": "resourceSpans | resourceLogs | resourceMetrics | traceId spanId | "
    "trace_id span_id attributes | traceID spans",
    "a Claude Code session": "parentUuid sessionId | leafUuid type",
    "a Codex session": "timestamp type payload",
    "a Langfuse export": "traceId startTime | htmlPath observations | projectId bookmarked",
    "a LangSmith export": "run_type dotted_order | run_type inputs outputs",
    "a promptfoo result": "evalId results",
    "an Inspect AI log": "eval task_id dataset",
    "a batch of requests to a model, or of its replies": "custom_id method url | custom_id response",
    "a chat with a model": "messages role content | choices finish_reason",
    "a reply of GitHub's API (`daydream import github` reads a bot's history)": "node_id html_url",
    "a reply of GitLab's API (`daydream import gitlab` reads a bot's history)": "noteable_type | iid web_url",
    "ESLint's own JSON (have it write SARIF)": "filePath messages",
    "Ruff's own JSON (have it write SARIF)": "filename location end_location | noqa_row",
    "Pylint's own JSON (convert it to SARIF)": "message-id symbol",
    "Semgrep's own JSON (have it write SARIF)": "results check_id",
    "Code Review Bench's gold (give the folder above golden_comments)": "pr_title comments comment",
}
_OF_A_TABLE = {"run_id", "case_id", "reviewer", "findings"}
"""No foreign format has these, so a table that carries some foreign keys along is still a table."""


def first_keys(path: Path, *, one_line: bool = False) -> set[str]:
    """The keys near the start of a JSON file. They are ASCII, so they show in any encoding."""
    with path.open("rb") as file:
        start = (file.readline(65_536) if one_line else file.read(16_384)).replace(b"\0", b"")
    return {key.decode() for key in re.findall(rb'(?<!\\)"([\w-]+)"\s*:', start)}


def foreign_format(path: Path) -> str | None:
    """What the file is, if it is known to be something that Daydream does not read."""
    suffix = path.suffix.lower()
    if not path.is_file():
        return None
    if suffix not in (".json", ".jsonl", ".ndjson"):
        return _BY_SUFFIX.get(suffix)
    keys = first_keys(path)
    if keys & _OF_A_TABLE and "eval" not in keys:
        return None
    return next(
        (
            name
            for name, signs in _BY_KEYS.items()
            if any(keys >= set(sign.split()) for sign in signs.split("|"))
        ),
        None,
    )
