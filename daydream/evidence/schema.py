"""The declared columns of every table. Unknown is null, never 0 or an empty text. Times are UTC."""

from collections.abc import Mapping

import polars as pl

from daydream.evidence.vocabulary import SEVERITY_OF

TEXT, COUNT, NUMBER, FLAG = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean()
TIME = pl.Datetime("us", "UTC")


def _all(dtype: pl.DataType, names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names.split(), dtype)


_DEFECT = {**_all(TEXT, "title body severity path"), **_all(COUNT, "start_line end_line")}
_KIND = {"kind": TEXT, "kind_probability": NUMBER, "theme": TEXT}  # see ``kinds`` and ``daydream.classify``
_USAGE = {**_all(COUNT, "input_tokens cached_tokens output_tokens"), "cost_usd": NUMBER}

SCHEMAS: Mapping[str, Mapping[str, pl.DataType]] = {
    "runs": {
        **_all(TEXT, "run_id format source"),
        "started_at": TIME,
        **_all(TEXT, "status error reviewer model prompt release tenant mode case_id head_sha"),
        "attempt": COUNT,
        **_all(TEXT, "title overview"),
        **_all(COUNT, "files_changed lines_changed"),
        **_USAGE,
        "cache_write_tokens": COUNT,  # like the cached tokens, they are part of the input
        "cost_source": TEXT,
        "duration_s": NUMBER,
        "outcome": TEXT,
        "run_kind": TEXT,  # one of RUN_KINDS
        "finding_count": COUNT,  # null when the findings were not recorded; 0 for a clean review
        "session_modes": TEXT,  # comma-separated, in order, when a run did several jobs
        "skip_reason": TEXT,  # why ``select`` leaves the run out
        "limitation": TEXT,  # evidence that the run lacks
        "url": TEXT,
        "simulated": FLAG,
        "isolated": FLAG,  # false for a benchmark run made on the host
        "author": TEXT,  # who wrote the change under review
        "closed_at": TIME,  # when the pull request was merged or closed; null while it is open, or unknown
    },
    "findings": {
        **_all(TEXT, "run_id finding_id"),
        **_DEFECT,
        **_all(TEXT, "suggestion outcome extractor category confidence"),
        "side": TEXT,  # "old" when the lines count in the file before the change
        **_all(TEXT, "diff_hunk outcome_evidence"),
        "placement": TEXT,  # one of PLACEMENTS
        "times_posted": COUNT,  # a comment that the bot repeated on a pull request is one finding
        "outcome_basis": TEXT,  # one of OUTCOME_BASES: what ``outcome_evidence`` says, in one word
        "thread_outcome": TEXT,  # the outcome without the bot's own word on it
        "code_outcome": TEXT,  # the outcome from the later commits alone
        # Spans of the same length that nobody commented on, and how many of them changed all the same.
        **_all(COUNT, "similar_spans similar_spans_changed"),
        **_KIND,
    },
    # A case listed here has gold. With no rows in ``gold`` it is clean: any finding on it is false.
    "cases": {
        **_all(TEXT, "case_id gold_version"),
        "current": FLAG,
        "complete": FLAG,  # false when the gold lists only some defects: other findings are then unknown
        "kind": TEXT,  # how a case was made, such as "named" or "history"
    },
    "gold": {
        **_all(TEXT, "case_id gold_version gold_id"),
        **_DEFECT,
        "optional": FLAG,
        **_KIND,
        "noise": FLAG,  # an optional entry that is a dismissed or ignored comment; repeating it is false
        "places": TEXT,  # "path:first-last", one a line; offline, a finding that points there is a hit
        # On how many of the case's changed lines a comment would point at it, and how many there are.
        **_all(COUNT, "target_lines changed_lines"),
    },
    "judgments": {
        **_all(TEXT, "run_id judge job state gold_version"),
        **_all(COUNT, "tp fp fn"),
        "error": TEXT,
        "reused": FLAG,  # taken from the score cache
        **_USAGE,  # the judge's own
        "detail": TEXT,  # JSON: strengths, weaknesses and the scores of each finding
        "rubric": TEXT,  # the edition of the rubric that a model or an agent assessed by
    },
    "matches": {**_all(TEXT, "run_id judge finding_id gold_id"), "confidence": NUMBER, "reason": TEXT},
    "scores": {**_all(TEXT, "run_id judge metric"), "value": NUMBER, "reason": TEXT},
    "steps": {
        **_all(TEXT, "run_id agent"),
        "step": COUNT,
        "at": TIME,
        **_all(TEXT, "role phase model"),
        **_USAGE,
        **_all(COUNT, "cache_write_tokens cache_write_1h_tokens"),  # the second is part of the first
    },
    "tool_calls": {
        **_all(TEXT, "run_id agent"),
        "step": COUNT,
        **_all(TEXT, "phase tool"),
        "paths": pl.List(TEXT),  # files that the call read, relative to the checkout where known
    },
    # kind: "diff" (a row per changed file; text is null when only the name is known), "description",
    # "inspection" (a tool's result), "instructions", "discussion". Readers may add kinds.
    "context": _all(TEXT, "run_id kind path text"),
    # A row for each imported pull request and reviewer, whether or not that reviewer reviewed it.
    "pull_requests": {
        **_all(TEXT, "case_id tenant reviewer title author state"),
        **_all(TIME, "opened_at closed_at"),
        "reviews": COUNT,
        "first_comment_s": NUMBER,  # from its opening to the reviewer's first review
        **_all(TEXT, "base_sha head_sha url"),
        "mirror": TEXT,  # the git repository that has its commits, relative to the imported folder
    },
    # The threads that people other than the author started on pull requests that a bot reviewed.
    "people_comments": {
        **_all(TEXT, "case_id comment_id author"),
        "at": TIME,
        **_all(TEXT, "base_sha head_sha"),
        **_DEFECT,
        **_all(TEXT, "side suggestion outcome outcome_basis outcome_evidence code_outcome url"),
    },
    "problems": {
        **_all(TEXT, "path run_id message"),
        "affects_verdict": FLAG,  # mending it could change a verdict, so no gate decides meanwhile
        "column_name": TEXT,  # the one column that is in doubt; null when whole rows or files are
    },
}
TABLES = tuple(SCHEMAS)
RUN_TABLES = tuple(name for name in TABLES if "run_id" in SCHEMAS[name] and name != "problems")
"""The tables whose every row belongs to one run."""

ACCOUNT = "account"
"""What became of each file and column that was read. It is kept with the evidence, but is no public table."""
STORED_SCHEMAS: Mapping[str, Mapping[str, pl.DataType]] = {
    **SCHEMAS,
    # A row for a file has no heading, and counts rows. A row for a column counts its filled cells.
    ACCOUNT: {**_all(TEXT, "path table heading column_name reading lookalike"), **_all(COUNT, "given used")},
}

_DEFAULTS: Mapping[str, Mapping[str, str | bool]] = {
    "runs": {"status": "complete", "run_kind": "review"},
    "cases": {"current": True, "complete": True},
    "gold": {"optional": False, "noise": False},
    "judgments": {"state": "scored"},
    "problems": {"affects_verdict": False},
}


def empty(table: str) -> pl.DataFrame:
    return pl.DataFrame(schema=dict(STORED_SCHEMAS[table]))


def conform(table: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Give a frame the table's columns and types, in order. Further columns are kept after them."""
    if not frame.height and not frame.width:
        return empty(table)
    declared = STORED_SCHEMAS[table]
    columns = []
    for name, dtype in declared.items():
        column = pl.col(name).cast(dtype) if name in frame.columns else pl.lit(None, dtype)
        if name == "severity":
            spelling = column.str.strip_chars().str.to_lowercase()
            column = spelling.replace_strict(SEVERITY_OF, default=None, return_dtype=TEXT)
        elif name in frame.columns and dtype == TEXT:
            column = pl.when(column != "").then(column)
        elif name in frame.columns and dtype == NUMBER:
            column = pl.when(column.is_finite()).then(column)
        if (default := _DEFAULTS.get(table, {}).get(name)) is not None:
            column = column.fill_null(default)
        columns.append(column.alias(name))
    further = [name for name in frame.columns if name not in declared]
    return frame.with_columns(columns)[[*declared, *further]]
