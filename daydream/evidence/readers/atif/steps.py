"""A trajectory as rows of ``steps`` and ``tool_calls``, and as the columns of its run."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any

from daydream.evidence.pricing.price_list import REPORTED
from daydream.evidence.readers.atif.recount import backend_of
from daydream.evidence.readers.atif.shapes import Metrics, Result, Step, text_of
from daydream.evidence.readers.atif.tool_reads import OTHER_PHASES, checkout_prefixes, examine, subject
from daydream.evidence.readers.atif.trajectory import Agent, Trajectory
from daydream.evidence.readers.atif.usage import billed_steps, bills_whole_run, repeated_usage, usage_of
from daydream.evidence.rows import Rows
from daydream.evidence.schema import COUNT, FLAG, SCHEMAS, TEXT
from daydream.support.dates import as_utc

CLOCK_TOLERANCE = timedelta(minutes=1)
_STEP_COLUMNS = {
    **{name: SCHEMAS["steps"][name] for name in ("run_id", "agent", "step", "at", "role", "phase", "model")},
    **{
        name: SCHEMAS["steps"][name]
        for name in ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
    },
    "cache_write_tokens": COUNT,
    "cache_write_1h_tokens": COUNT,
    "cost_source": TEXT,
    "pooled": FLAG,  # its tokens are the total of several requests
    "message_chars": COUNT,
    "reasoning_chars": COUNT,
    "empty_result": FLAG,
}
_CALL_COLUMNS = {
    **{name: SCHEMAS["tool_calls"][name] for name in ("run_id", "agent", "step", "phase", "tool", "paths")},
    "action": TEXT,
    "subject": TEXT,
}
_CONTENT = attrgetter("content")
_NO_METRICS = Metrics()
_BLANK = re.compile(rb'(?:"(?: |\\[nrt])*"|null|\[\s*\])?$')

Span = tuple[datetime | None, datetime | None]


def model_of(agents: Iterable[Agent]) -> str | None:
    """The model that took most of these agents' input, or of their steps when tokens are unknown."""
    weights: Counter[str] = Counter()
    for agent in agents:
        default = _default_model(agent)
        for step in agent.steps:
            if step.source == "agent" and (model := step.model_name or default):
                weights[model] += (step.metrics and step.metrics.prompt_tokens) or 1
        if default:
            weights[default] += 0
    return weights.most_common(1)[0][0] if weights else None


def _default_model(agent: Agent) -> str | None:
    producer = agent.documents[0].agent
    return producer.model_name or producer.model or None


def add_trajectory(
    rows: Rows,
    run_id: str,
    trajectory: Trajectory,
    *,
    during: Span = (None, None),
    trust_zero_cost: bool = True,
    contents: dict[str, Result] | None = None,
) -> dict[str, Any]:
    """Add the steps, tool calls and problems. Returns the run's usage, ``started_at`` and ``duration_s``.

    Steps dated outside ``during`` are flagged. ``contents`` gets the fullest view of each file reviewed.
    """
    usage = usage_of(trajectory, trust_zero_cost=trust_zero_cost)
    whole_run = bills_whole_run(trajectory)
    root = trajectory.root
    prefixes = checkout_prefixes(root.extra.target_dir or next(iter(root.agent.extra.cwds or ()), None))
    for path, message in trajectory.problems:
        rows.problem(path, message, run_id, affects_verdict=True, column_name="input_tokens")
    times: list[datetime] = []
    for agent in trajectory.agents:
        rows.add_typed("steps", _STEP_COLUMNS, list(_steps(run_id, agent, billed_steps(agent, whole_run))))
        calls = _tool_calls(run_id, agent, prefixes, {} if contents is None else contents)
        rows.add_typed("tool_calls", _CALL_COLUMNS, list(calls))
        times += [step.timestamp for step in agent.steps if step.timestamp]
        for doubt in _doubts(agent, during):
            rows.problem(agent.path, doubt, run_id)
    first, last = min(times, default=None), max(times, default=None)
    elapsed = (last - first).total_seconds() if first and last and len(times) > 1 else None
    return usage | {"started_at": first, "duration_s": elapsed}


def _steps(run_id: str, agent: Agent, billed: list[bool]) -> Iterator[tuple[Any, ...]]:
    default_model = _default_model(agent)
    # Codex reports one total for all the requests of a call.
    phases = {step.extra.daydream_phase for step in agent.steps}
    pooling = {phase for phase in phases if backend_of(agent.documents[0], phase) == "codex"}
    for position, (step, is_billed) in enumerate(zip(agent.steps, billed, strict=True), start=1):
        if step.timestamp and step.timestamp.tzinfo is not UTC:
            step.timestamp = as_utc(step.timestamp)
        if step.step_id is None or len(agent.documents) > 1:
            step.step_id = position  # each continuation counts from 1 again
        metrics, phase, by_agent = (
            step.metrics or _NO_METRICS,
            step.extra.daydream_phase,
            step.source == "agent",
        )
        results = step.observation and step.observation.results
        yield (
            run_id,
            agent.name,
            step.step_id,
            step.timestamp,
            step.source,
            phase,
            step.model_name or (default_model if by_agent and step.llm_call_count != 0 else None),
            metrics.prompt_tokens,
            metrics.cached_tokens,
            metrics.completion_tokens,
            metrics.cost_usd,
            metrics.cache_write_tokens,
            metrics.cache_write_1h_tokens,
            REPORTED if is_billed and step.metrics else None,
            (step.llm_call_count or 1) > 1 or phase in pooling,
            len(text_of(step.message)) if by_agent else None,
            len(step.reasoning_content or "") if by_agent else None,
            any(map(_BLANK.match, map(_CONTENT, results))) if results else None,
        )


def _results(step: Step) -> list[Result | None]:
    """The result of each of a step's calls. Some agents leave out the id when there is one result."""
    results = (step.observation and step.observation.results) or []
    if len(results) == len(step.tool_calls or ()) == 1:
        return [results[0]]
    by_id = {result.source_call_id: result for result in results}
    shared = by_id.get(None) if len(results) == 1 else None
    return [by_id.get(call.tool_call_id, shared) for call in step.tool_calls or ()]


def _tool_calls(
    run_id: str, agent: Agent, prefixes: tuple[str, ...], contents: dict[str, Result]
) -> Iterator[tuple[Any, ...]]:
    for step in agent.steps:
        if not step.tool_calls:
            continue
        for call, result in zip(step.tool_calls, _results(step), strict=True):
            action, paths = examine(call, result, prefixes)
            yield (
                run_id,
                agent.name,
                step.step_id,
                step.extra.daydream_phase,
                call.function_name,
                paths,
                action,
                subject(call, prefixes),
            )
            if result and len(paths) == 1 and step.extra.daydream_phase not in OTHER_PHASES:
                held = contents.get(paths[0])
                if held is None or len(held.content) < len(result.content):
                    contents[paths[0]] = result


def _doubts(agent: Agent, during: Span) -> Iterable[str]:
    if agent.repeated:
        yield (
            f"Agent {agent.name} repeats the usage of the step before at {_listed(agent.repeated)}; "
            "each model call is counted once."
        )
    elif repeated := repeated_usage(agent):
        yield (
            f"Agent {agent.name} repeats the usage of the step before at {_listed(repeated)}; "
            "one model call may be counted more than once."
        )
    start, end = during
    if (start or end) and (
        outside := [
            step.step_id
            for step in agent.steps
            if step.timestamp
            and (
                (start and as_utc(start) - step.timestamp > CLOCK_TOLERANCE)
                or (end and step.timestamp - as_utc(end) > CLOCK_TOLERANCE)
            )
        ]
    ):
        yield f"Agent {agent.name} has {_listed(outside)} dated outside the trial; they may be another run's."
    if inflated := [
        step.step_id
        for step in agent.steps
        if (use := step.metrics)
        and use.prompt_tokens is not None
        and (use.cached_tokens or 0) > use.prompt_tokens
    ]:
        yield (
            f"Agent {agent.name} has more cached than input tokens at {_listed(inflated)}; "
            "its input may leave out the cached ones."
        )


def _listed(step_ids: list[int | None]) -> str:
    shown = ", ".join(map(str, step_ids[:5]))
    more = f" and {len(step_ids) - 5:,} more" if len(step_ids) > 5 else ""
    return f"{'steps' if len(step_ids) > 1 else 'step'} {shown}{more}"
