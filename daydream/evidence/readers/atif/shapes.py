"""One ATIF 1.x file: the fields that the tables use. All others are skipped unparsed."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from daydream.errors import DaydreamError
from daydream.evidence.readers.json_files import read_tolerant
from daydream.support.files import read_bytes

Count = Annotated[int, Meta(ge=0, le=10**13)]
Dollars = Annotated[float, Meta(ge=0, le=10**9)]

_VERSION = re.compile(r"(?:ATIF-)?v?(\d{1,6})(?:\.\d+)*", re.IGNORECASE)
_LATER_VERSION = re.compile(rb'"schema_version"\s*:\s*"(ATIF-v(?!1[."])\d[\d.]{0,20})"')


class CacheCreation(Struct, frozen=True, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class MetricsExtra(Struct, frozen=True, gc=False):
    """ATIF has no field for what was written to the cache, so each agent has a name of its own for it."""

    cache_creation_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    cache_creation: CacheCreation | None = None


class Metrics(Struct, gc=False):
    prompt_tokens: Count | None = None
    cached_tokens: Count | None = None
    completion_tokens: Count | None = None
    cost_usd: Dollars | None = None
    extra: MetricsExtra | None = None

    @property
    def cache_write_tokens(self) -> int | None:
        if (extra := self.extra) is None:
            return None
        counts = (extra.cache_creation_input_tokens, extra.cache_write_input_tokens, extra.cache_write_tokens)
        return next((count for count in counts if count is not None), None)

    @property
    def cache_write_1h_tokens(self) -> int | None:
        """The part of those that is kept for an hour, at a higher price."""
        creation = self.extra.cache_creation if self.extra else None
        return creation.ephemeral_1h_input_tokens if creation else None


class TotalsExtra(Struct, frozen=True, gc=False):
    total_cache_creation_input_tokens: Count | None = None
    total_cache_write_input_tokens: Count | None = None
    daydream_metric_scope: str | None = None


class Totals(Struct, gc=False):
    total_prompt_tokens: Count | None = None
    total_cached_tokens: Count | None = None
    total_completion_tokens: Count | None = None
    total_cost_usd: Dollars | None = None
    extra: TotalsExtra = TotalsExtra()


class Arguments(Struct, gc=False):
    """The arguments that say what a tool read, under the names that agents give them."""

    file_path: Any = None
    path: Any = None
    filePath: Any = None
    absolute_path: Any = None
    target_file: Any = None
    pattern: Any = None
    output_mode: Any = None
    command: Any = None
    cmd: Any = None
    keystrokes: Any = None
    workdir: Any = None
    input: Any = None


class ToolCall(Struct, gc=False):
    tool_call_id: str | int | None = None
    function_name: str | None = None
    arguments: Arguments | list[Any] | str | None = None


class Reference(Struct, gc=False):
    trajectory_path: str | None = None


class ResultExtra(Struct, frozen=True, gc=False):
    is_error: bool | None = None
    tool_result_is_error: bool | None = None


class Result(Struct, gc=False):
    source_call_id: str | int | None = None
    content: Raw = Raw()
    subagent_trajectory_ref: list[Reference] | None = None
    extra: ResultExtra | None = None


class Observation(Struct, gc=False):
    results: list[Result] | None = None


class StepExtra(Struct, frozen=True, gc=False):
    daydream_phase: str | None = None
    daydream_run_flow: str | None = None
    error: Any = None


class Step(Struct, gc=False):
    step_id: Count | None = None
    timestamp: datetime | None = None
    source: str | None = None
    model_name: str | None = None
    message: Raw = Raw()
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    llm_call_count: Count | None = None
    is_copied_context: bool | None = None
    extra: StepExtra = StepExtra()


class AgentExtra(Struct, frozen=True, gc=False):
    cwds: list[str] | None = None


class Producer(Struct, frozen=True, gc=False):
    name: str | None = None
    version: str | int | float | None = None
    model_name: str | None = None
    model: str | None = None
    extra: AgentExtra = AgentExtra()


class AgentCall(Struct, gc=False):
    started_at: datetime | None = None
    step_ids: list[int] | None = None
    sibling_trajectory_ref: str | None = None


class Extra(Struct, frozen=True, gc=False):
    """What Daydream's reviewer adds to a document."""

    partial: bool | None = None
    target_dir: str | None = None
    backend: str | None = None
    review_backend: str | None = None
    fix_backend: str | None = None
    test_backend: str | None = None
    prompt_tokens_include_cached: bool | None = None
    subtrajectories: list[AgentCall] | None = None
    pr_number: int | None = None
    pr_repo: str | None = None
    repo_slug: str | None = None
    head_sha: str | None = None
    reviewer: str | None = None
    prompt: str | None = None
    release: str | None = None
    title: str | None = None
    error: Any = None
    review_status: str | None = None


class Document(Struct, gc=False):
    schema_version: str | float | None = None
    session_id: str | int | None = None
    trajectory_id: str | int | None = None
    agent: Producer = Producer()
    steps: list[Step] | None = None
    final_metrics: Totals | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: "list[Document] | None" = None
    extra: Extra = Extra()

    @property
    def by_daydream(self) -> bool:
        return self.agent.name == "daydream"


def _refusal(version: object) -> DaydreamError:
    return DaydreamError(f"It is {version}, and Daydream reads ATIF 1.x only; export it as ATIF 1.x.")


def read_document(path: str | Path) -> tuple[Document, str | None]:
    """A document, and a sentence on any values that were left out. Raises if the file is not ATIF 1.x."""
    try:
        document, note = read_tolerant(path, Document)
    except DaydreamError:
        # The 2.0 draft has a record on each line, so it is not one JSON value.
        if str(path).endswith(".jsonl") and (later := _LATER_VERSION.search(read_bytes(path), 0, 4096)):
            raise _refusal(later[1].decode()) from None
        raise
    version = _VERSION.fullmatch(str(document.schema_version))
    if version and version[1] != "1":
        raise _refusal(document.schema_version)
    if document.steps is None:
        raise DaydreamError("It has no list of steps, so it is not an ATIF trajectory.")
    return document, note


def text_of(raw: Raw) -> str:
    """A message or a tool's result as text. Of several parts, the images and sounds are left out."""
    try:
        value = msgspec.json.decode(raw) if raw else None
    except ValueError:
        return bytes(raw).decode(errors="replace")
    if type(value) is str:
        return value
    if isinstance(value, list):
        return "\n".join(
            str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in value
        )
    return "" if value is None else bytes(raw).decode(errors="replace")
