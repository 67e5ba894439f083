"""The columns that each plain table may have, and the other names and words that people use for them."""

from collections.abc import Mapping

import polars as pl

from daydream.evidence.schema import COUNT, NUMBER, SCHEMAS, TABLES, TEXT
from daydream.evidence.vocabulary import DIMENSIONS, RUN_KINDS

TASK_FACTS = ("reward", "success", "false_completion")
FACTS = (*TASK_FACTS, "coverage", "grounding_rate", "erosion", "verbosity")
COUNTS = ("tp", "fp", "fn")
TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")
RUN_KEYS = ("tenant", "case_id", "reviewer", "model", "prompt", "release", "mode", "head_sha", "attempt")
"""The labels by which a row of another table may name its run."""

_RUN_LABELS = {name: SCHEMAS["runs"][name] for name in RUN_KEYS}
TYPES: dict[str, dict[str, pl.DataType]] = {name: {**_RUN_LABELS, **SCHEMAS[name]} for name in TABLES}
TYPES["runs"] |= dict.fromkeys((*DIMENSIONS, *FACTS), NUMBER) | dict.fromkeys(COUNTS, COUNT)
TYPES["runs"] |= {"judge": TEXT, "findings": TEXT}

_DEFECT_ALIASES = {"file": "path", "line": "start_line"} | dict.fromkeys(
    ("description", "message", "comment"), "body"
)
ALIASES: Mapping[str, Mapping[str, str]] = {
    "runs": dict.fromkeys(("timestamp", "createdat", "date"), "started_at"),
    "findings": _DEFECT_ALIASES | {"id": "finding_id"},
    "gold": _DEFECT_ALIASES | {"id": "gold_id"},
}
"""By ``column_key``. A column with such a name takes ours, unless the table has that too."""

TEXT_HEADINGS = ("issue", "defect", "bug", "finding", "problem", "summary", "text", "goldencomment")
"""In findings or gold with neither a title nor a body, such a column gives the title and keeps its name."""

KEYWORDS: Mapping[str, Mapping[str, Mapping[str, str]]] = {
    "runs": {
        "status": {
            "complete": "completed success succeeded successful ok done finished passed",
            "partial": "incomplete interrupted cancelled canceled running pending",
            "failed": "failure fail error errored timeout timed_out crashed",
            "unscored": "",
        },
        "run_kind": dict.fromkeys(RUN_KINDS, ""),
    },
    "findings": {"outcome": {"acted_on": "fixed applied addressed", "dismissed": "rejected", "ignored": ""}},
    "judgments": {"job": {"assess": "", "match": ""}, "state": {"scored": "", "failed": "error"}},
}
"""For each column of enumerated values: every value, with its other spellings."""

_PLACE = {"path": "filename file_path file_name", "start_line": "line_number line_no lineno from_line"}
LOOKALIKES: Mapping[str, Mapping[str, str]] = {
    "runs": {
        "case_id": "case case_name pr pr_id pr_number pr_url pull_request mr mr_iid merge_request task "
        "task_id task_name instance_id sample_id example_id test_case",
        "head_sha": "commit commit_sha sha",
        "tenant": "repo repository project",
        "reviewer": "tool bot agent",
        "model": "model_name model_id llm",
        "prompt": "prompt_version prompt_name prompt_id",
        "started_at": "time start start_time started datetime when day",
        "cost_usd": "cost price spend usd total_cost total_cost_usd",
        "duration_s": "duration duration_seconds latency latency_s seconds elapsed",
        "input_tokens": "prompt_tokens tokens_in usage_input_tokens usage_prompt_tokens",
        "cached_tokens": "cache_read_tokens cache_read_input_tokens cached_input_tokens",
        "cache_write_tokens": "cache_creation_tokens cache_creation_input_tokens",
        "output_tokens": "completion_tokens tokens_out usage_output_tokens usage_completion_tokens",
        "tp": "true_positives true_positive",
        "fp": "false_positives false_positive",
        "fn": "false_negatives false_negative",
    },
    "findings": _PLACE | {"severity": "priority level", "outcome": "resolution", "category": "type"},
    "gold": _PLACE | {"severity": "priority level", "optional": "is_optional nice_to_have"},
}
"""Names that often mean one of ours. They may mean something else, so they are pointed out, never renamed."""
