"""Record a run's agents, and turn the record into redacted ATIF 1.7 documents."""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from datetime import UTC, datetime
from typing import Any

from daydream.evidence.usage import Usage
from daydream.support.redaction import redact_json

_METRICS = ("prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd")


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z"


@dataclass
class Turn:
    """One step of an agent. ``calls`` and ``results`` are by the id of the tool call."""

    message: str
    source: str = "agent"
    reasoning: str = ""
    model: str | None = None
    usage: Usage = field(default_factory=Usage)
    cache_write_tokens: int = 0
    calls: dict[str, tuple[str, dict[str, Any]]] = field(default_factory=dict)
    results: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """The output, and whether the tool failed."""
    error: str | None = None
    children: "list[Agent]" = field(default_factory=list)
    from_model: bool = True
    at: datetime = field(default_factory=now)


@dataclass
class Agent:
    """One trajectory file. Only one thread adds to it."""

    descriptor: str
    slug: str = ""
    steps: list[tuple[str, Turn]] = field(default_factory=list)
    """Each with its phase."""
    finished: bool = False

    def add(self, phase: str, turn: Turn) -> None:
        self.steps.append((phase, turn))

    @property
    def turns(self) -> list[Turn]:
        """The steps that a model took."""
        return [turn for _, turn in self.steps if turn.source == "agent" and turn.from_model]


def total_usage(turns: Iterable[Turn]) -> Usage:
    """Tokens are added where known. A cost is the whole cost or unknown, never a part."""
    reported = [astuple(turn.usage) for turn in turns if not turn.error or turn.usage != Usage()]
    if not reported:
        return Usage()
    *tokens, costs = zip(*reported, strict=True)
    sent, cached, received = (
        sum(filter(None, counts)) if set(counts) != {None} else None for counts in tokens
    )
    return Usage(sent, cached, received, None if None in costs else round(sum(costs), 10))


class Recording:
    """The agents and phases of one run. ``facts`` go into the ``extra`` of its documents."""

    def __init__(self, version: str, flow: str, secrets: tuple[str, ...] = ()) -> None:
        self.session_id = str(uuid.uuid4())
        self.started_at = now()
        self.version, self.flow, self.secrets = version, flow, secrets
        self.facts: dict[str, Any] = {"prompt_tokens_include_cached": True}
        self.root = Agent("main")
        self.children: list[Agent] = []
        self.phases: list[tuple[str, datetime, datetime]] = []

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = now()
        try:
            yield
        finally:
            self.phases.append((name, started, now()))

    def dispatch(self, phase: str, descriptors: list[str]) -> list[Agent]:
        """Start child trajectories, and refer to them in a step of the root."""
        for descriptor in descriptors:
            slug = re.sub(r"[^a-z0-9]+", "-", descriptor.lower()).strip("-")[:100]
            while any(child.slug == slug for child in self.children):
                slug += f"-{len(self.children)}"
            self.children.append(Agent(descriptor, slug))
        children = self.children[-len(descriptors) :]
        self.root.add(phase, Turn(f"Started {', '.join(descriptors)}", children=children, from_model=False))
        return children

    @property
    def turns(self) -> list[Turn]:
        return [turn for agent in (self.root, *self.children) for turn in agent.turns]

    def documents(self, *, partial: bool = False) -> dict[str, dict[str, Any]]:
        """Each file of the run folder by its name. Empty until there is a step, as ATIF needs one."""
        if not self.root.steps:
            return {}
        suffix = ".partial" if partial else ""
        files = {f"trajectory.json{suffix}": self._document(self.root, partial, embed=False)}
        for child in _started(self.children):
            unfinished = partial and not child.finished
            name = f"trajectories/{child.slug}.json{suffix if unfinished else ''}"
            files[name] = self._document(child, unfinished, embed=False)
        return {name: redact_json(document, self.secrets, homes=True) for name, document in files.items()}

    def whole(self, *, partial: bool = False) -> dict[str, Any]:
        """One document that stands alone: the root with its children embedded."""
        document = self._document(self.root, partial, embed=True)
        if children := _started(self.children):
            document["subagent_trajectories"] = [
                self._document(child, partial and not child.finished, embed=True) for child in children
            ]
        redacted: dict[str, Any] = redact_json(document, self.secrets, homes=True)
        return redacted

    def _document(self, agent: Agent, partial: bool, *, embed: bool) -> dict[str, Any]:
        is_root = agent is self.root
        turns = self.turns if is_root else agent.turns
        totals = {f"total_{name}": value for name, value in _metrics(total_usage(turns)).items()}
        totals["total_steps"] = len(agent.steps)
        shared = ("target_dir", "backend", "prompt_tokens_include_cached")
        extra = {name: value for name, value in self.facts.items() if is_root or name in shared}
        if is_root:
            totals["extra"] = {"daydream_metric_scope": "whole_run_including_forks"}
            extra["phase_events"] = [
                {"phase": name, "event": event, "timestamp": stamp(moment)}
                for name, *moments in self.phases
                for event, moment in zip(("phase_start", "phase_end"), moments, strict=True)
            ]
            extra["subtrajectories"] = [self._summary(child, embed) for child in _started(self.children)]
        model = next((turn.model for turn in turns if turn.model), None)
        return {
            "schema_version": "ATIF-v1.7",
            "session_id": self.session_id,
            "trajectory_id": self._id(agent),
            "agent": _known({"name": "daydream", "version": self.version, "model_name": model}),
            "steps": [self._step(number, *step, embed) for number, step in enumerate(agent.steps, 1)],
            "final_metrics": totals,
            "extra": _known(extra | {"partial": partial or None}),
        }

    def _id(self, agent: Agent) -> str:
        return self.session_id if agent is self.root else f"{self.session_id}:{agent.descriptor}"

    def _file(self, child: Agent, embed: bool) -> str | None:
        return None if embed else f"runs/{self.session_id}/trajectories/{child.slug}.json"

    def _summary(self, child: Agent, embed: bool) -> dict[str, Any]:
        (phase, first), (_, last) = child.steps[0], child.steps[-1]
        times = {"started_at": stamp(first.at), "ended_at": stamp(last.at)}
        reference = _known({"sibling_trajectory_ref": self._file(child, embed)})
        return {"phase": phase, "descriptor": child.descriptor, **times, **reference}

    def _step(self, number: int, phase: str, turn: Turn, embed: bool) -> dict[str, Any]:
        results: list[dict[str, Any]] = [
            {"source_call_id": call, "content": text} | ({"extra": {"is_error": True}} if failed else {})
            for call, (text, failed) in turn.results.items()
            if call in turn.calls
        ]
        for child in _started(turn.children):
            reference = {"trajectory_id": self._id(child), "trajectory_path": self._file(child, embed)}
            references = [_known(reference | {"session_id": self.session_id})]
            results.append({"content": f"Started {child.descriptor}", "subagent_trajectory_ref": references})
        calls = [
            {"tool_call_id": call, "function_name": name, "arguments": arguments}
            for call, (name, arguments) in turn.calls.items()
        ]
        return _known(
            {
                "step_id": number,
                "timestamp": stamp(turn.at),
                "source": turn.source,
                "model_name": turn.model,
                "message": turn.message,
                "reasoning_content": turn.reasoning or None,
                "tool_calls": calls or None,
                "observation": {"results": results} if results else None,
                "metrics": _turn_metrics(turn) or None,
                "llm_call_count": None if turn.from_model else 0,
                "extra": _known(
                    {"daydream_phase": phase, "daydream_run_flow": self.flow, "error": turn.error}
                ),
            }
        )


def _started(agents: list[Agent]) -> list[Agent]:
    return [agent for agent in agents if agent.steps]


def _turn_metrics(turn: Turn) -> dict[str, Any]:
    written = {"extra": {"cache_creation_input_tokens": turn.cache_write_tokens}}
    return _metrics(turn.usage) | (written if turn.cache_write_tokens else {})


def _metrics(usage: Usage) -> dict[str, Any]:
    return _known(dict(zip(_METRICS, astuple(usage), strict=True)))


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
