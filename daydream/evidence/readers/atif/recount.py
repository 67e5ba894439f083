"""Put a document's usage on our terms: each model call once, with cache reads and writes inside its input."""

import math
import re
from collections.abc import Iterable

from daydream.evidence.readers.atif.shapes import Document, Metrics, Step

MEASURES = ("prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd")
_A_STEP_PER_CALL = {"terminus", "terminus-1", "terminus-2"}
"""Agents that, like Daydream, never spread a call over steps. Two equal usages of theirs are two calls."""
_WRITES_APART = {"opencode", "mimo", "rovodev-cli"}
"""Agents whose ``prompt_tokens`` leave out what was written to the cache."""


def recount(document: Document) -> list[int | None]:
    """Correct the steps and the totals in place. Returns the steps whose usage was a repeat."""
    if document.by_daydream:
        _count_cache_reads_as_input(document)
        return []
    steps = document.steps or []
    own = [step for step in steps if not step.is_copied_context]
    _correct_totals(document, _sums(steps), _sums(own), exactly=True)

    before = _sums(own)
    name = document.agent.name
    repeated = [] if name in _A_STEP_PER_CALL else _drop_repeats(own, streamed=name == "claude-code")
    _count_cache_writes_as_input(document, [step.metrics for step in own if step.metrics])
    _correct_totals(document, before, _sums(own), exactly=False)
    return repeated


def _sums(steps: Iterable[Step]) -> dict[str, float]:
    usages = [step.metrics for step in steps if step.metrics]
    return {name: sum(getattr(usage, name) or 0 for usage in usages) for name in MEASURES}


def _correct_totals(
    document: Document, before: dict[str, float], after: dict[str, float], *, exactly: bool
) -> None:
    """A total that was added up from the steps has their error too. One below their sum was not.

    A total may also hold calls that no step shows, unless it must equal the sum ``exactly``. A cost always
    must, since an agent's own bill is right however its steps are counted.
    """
    for name in MEASURES:
        total = getattr(document.final_metrics, f"total_{name}", None)
        if total is None or before[name] == after[name]:
            continue
        if math.isclose(total, before[name]) or (total > before[name] and not exactly and name != "cost_usd"):
            setattr(document.final_metrics, f"total_{name}", total - before[name] + after[name])


def _drop_repeats(steps: list[Step], *, streamed: bool) -> list[int | None]:
    """A conversation grows, so two calls in a row never have the same usage: that is one call on two steps.

    In a ``streamed`` log the output is counted anew for each part of a reply, and the last count is whole.
    """
    repeated: list[int | None] = []
    call: Metrics | None = None
    for step in steps:
        usage = step.metrics
        if step.source == "user":
            call = None
        if not usage or not usage.prompt_tokens:
            continue
        same_input = call and (call.prompt_tokens, call.cached_tokens) == (
            usage.prompt_tokens,
            usage.cached_tokens,
        )
        if not call or not (usage == call or (streamed and same_input)):
            call = usage
            continue
        if (usage.completion_tokens or 0) > (call.completion_tokens or 0):
            call.completion_tokens, call.cost_usd = usage.completion_tokens, usage.cost_usd
        step.metrics = None
        repeated.append(step.step_id)
    return repeated


def _count_cache_writes_as_input(document: Document, usages: list[Metrics]) -> None:
    """One step whose cache reads and writes exceed its input shows how the whole document was written."""
    written = [usage for usage in usages if usage.cache_write_tokens and usage.prompt_tokens is not None]
    if document.agent.name in _WRITES_APART or any(
        (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0) > (usage.prompt_tokens or 0)
        for usage in written
    ):
        for usage in written:
            usage.prompt_tokens = (usage.prompt_tokens or 0) + (usage.cache_write_tokens or 0)


def backend_of(document: Document, phase: str | None) -> str | None:
    extra = document.extra
    own = extra.fix_backend if phase == "fix" else extra.test_backend if phase == "test" else None
    return own or extra.review_backend or extra.backend


def _count_cache_reads_as_input(document: Document) -> None:
    """Releases up to 0.27 stored Pi's uncached input as the prompt, and its $0 for "no price known"."""
    extra = document.extra
    backends = (extra.backend, extra.review_backend, extra.fix_backend, extra.test_backend)
    if "pi" not in backends or extra.prompt_tokens_include_cached or not document.by_daydream:
        return
    usages = [
        step.metrics
        for step in document.steps or ()
        if step.metrics and backend_of(document, step.extra.daydream_phase) == "pi"
    ]
    release = [int(part) for part in re.findall(r"\d{1,9}", str(document.agent.version))[:2]]
    apart = release <= [0, 27] or any((use.cached_tokens or 0) > (use.prompt_tokens or 0) for use in usages)
    for usage in usages:
        if apart and usage.cached_tokens:
            usage.prompt_tokens = (usage.prompt_tokens or 0) + usage.cached_tokens
        usage.cost_usd = usage.cost_usd or None
    if totals := document.final_metrics:
        totals.total_cost_usd = totals.total_cost_usd or None
        if apart and totals.total_cached_tokens and set(backends) <= {"pi", None}:
            totals.total_prompt_tokens = (totals.total_prompt_tokens or 0) + totals.total_cached_tokens
