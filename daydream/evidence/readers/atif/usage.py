"""A trajectory's tokens and reported cost, from steps and recorded totals that overlap."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from daydream.evidence.pricing.price_list import REPORTED
from daydream.evidence.readers.atif.shapes import Document, Step
from daydream.evidence.readers.atif.trajectory import Agent, Trajectory

_TOKENS = {
    "input_tokens": "prompt_tokens",
    "cached_tokens": "cached_tokens",
    "output_tokens": "completion_tokens",
}


def _sum(values: Iterable[Any]) -> Any:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _of_steps(steps: Iterable[Step], name: str) -> Any:
    known = [value for step in steps if step.metrics and (value := getattr(step.metrics, name)) is not None]
    return sum(known) if known else None


def _recorded(document: Document, name: str) -> Any:
    return getattr(document.final_metrics, f"total_{name}", None)


def _largest(one: Any, other: Any) -> Any:
    return other if one is None else one if other is None else max(one, other)


def _total(agent: Agent, name: str) -> Any:
    """A recorded total may hold calls that no step shows, and a total that falls short lacks the children."""
    first, *later = agent.documents
    recorded = _recorded(first, name)
    if not later and not agent.children:
        return _largest(recorded, _of_steps(agent.steps, name))
    for document in later:
        if (total := _recorded(document, name)) is not None:
            own = _of_steps([step for step in document.steps or () if not step.is_copied_context], name)
            cumulative = total >= ((recorded or 0) + (own or 0)) * (1 - 1e-9)
            recorded = total if cumulative else (recorded or 0) + total
    own, children = _of_steps(agent.steps, name), [_total(child, name) for child in agent.children]
    if first.by_daydream and not (first.final_metrics and first.final_metrics.extra.daydream_metric_scope):
        return _sum([_largest(recorded, own), *children])
    return _largest(recorded, _sum([own, *children]))


def _run_total(trajectory: Trajectory, name: str) -> Any:
    children = {child.name for agent in trajectory.agents for child in agent.children}
    return _sum(_total(agent, name) for agent in trajectory.agents if agent.name not in children)


def _cache_writes(trajectory: Trajectory) -> int | None:
    """The steps' sum comes first, as a recorded total of these may repeat a call."""
    writes: int | None = _sum(_of_steps(agent.steps, "cache_write_tokens") for agent in trajectory.agents)
    if writes is None and (totals := trajectory.root.final_metrics):
        return totals.extra.total_cache_creation_input_tokens or totals.extra.total_cache_write_input_tokens
    return writes


def billed_steps(agent: Agent, whole_run: bool) -> list[bool]:
    """For each step, whether a reported cost covers it.

    Some backends report the cost of a whole agent call on its last step. Pricing the call's other steps
    as well would count them twice.
    """
    costed = [step.metrics is not None and step.metrics.cost_usd is not None for step in agent.steps]
    document = agent.documents[0]
    if whole_run:
        return [True] * len(costed)
    if not document.by_daydream:
        return [True] * len(costed) if _recorded(agent.documents[-1], "cost_usd") is not None else costed
    listed = {
        step_id: -number
        for number, call in enumerate(document.extra.subtrajectories or (), start=1)
        for step_id in call.step_ids or ()
    }
    calls, prompts = [], 0
    for step in agent.steps:
        prompts += step.source == "user"
        calls.append(listed.get(step.step_id or 0, prompts))
    billed = {call for call, has_cost in zip(calls, costed, strict=True) if has_cost}
    return [call in billed for call in calls]


def bills_whole_run(trajectory: Trajectory) -> bool:
    """Whether the root's cost stands for every step. Daydream's only adds up what was reported."""
    if not trajectory.agents or _recorded(trajectory.agents[0].documents[-1], "cost_usd") is None:
        return False
    return not trajectory.root.by_daydream or all(
        _of_steps(agent.steps, "cost_usd") is None for agent in trajectory.agents
    )


def _forget_zero_costs(trajectory: Trajectory) -> None:
    for agent in trajectory.agents:
        for step in agent.steps:
            if step.metrics:
                step.metrics.cost_usd = step.metrics.cost_usd or None
        for document in agent.documents:
            if document.final_metrics:
                document.final_metrics.total_cost_usd = document.final_metrics.total_cost_usd or None


def usage_of(trajectory: Trajectory, *, trust_zero_cost: bool = True) -> dict[str, Any]:
    """A run's tokens, ``cost_usd`` and ``cost_source``, under the names of its columns.

    The cost is null unless reported costs cover every token; ``costs.with_costs`` completes the rest.
    Without ``trust_zero_cost``, a cost of 0 is taken to mean that the agent knew no price.
    """
    if not trust_zero_cost:
        _forget_zero_costs(trajectory)
    usage = {ours: _run_total(trajectory, theirs) for ours, theirs in _TOKENS.items()}
    if not any(usage.values()) and not any(
        step.metrics for agent in trajectory.agents for step in agent.steps
    ):
        usage = dict.fromkeys(usage)  # totals of 0 that no step bears out are a writer's defaults
    usage["cache_write_tokens"] = _cache_writes(trajectory)
    whole_run = bills_whole_run(trajectory)
    covered = whole_run or all(
        billed or not (step.metrics and (step.metrics.prompt_tokens or step.metrics.completion_tokens))
        for agent in trajectory.agents
        for step, billed in zip(agent.steps, billed_steps(agent, whole_run), strict=True)
    )
    cost = _run_total(trajectory, "cost_usd") if covered else None
    if cost is None:
        return usage | {"cost_usd": None, "cost_source": None}
    return usage | {"cost_usd": round(cost, 10), "cost_source": REPORTED}


def repeated_usage(agent: Agent) -> list[int | None]:
    """Steps with the very usage of the step before, which ``recount`` took for calls of their own."""
    return [
        step.step_id
        for before, step in pairwise(agent.steps)
        if step.metrics and step.metrics.prompt_tokens and step.metrics == before.metrics
    ]
