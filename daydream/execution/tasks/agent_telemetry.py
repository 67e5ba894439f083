"""What an agent reports of its own use and settings: a telemetry line, or an ATIF trajectory."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from daydream.evidence.readers.atif.steps import model_of
from daydream.evidence.readers.atif.trajectory import read_trajectory
from daydream.evidence.readers.atif.usage import usage_of
from daydream.evidence.readers.omnibench.results import USAGE, amount
from daydream.evidence.rows import describe
from daydream.support.files import encodable

METRICS = (
    *USAGE.values(),
    "tokens",
    "agentTurns",
    "subagents",
    "contextTokens",
    "interventions",
    "humanInterventions",
    "noopPrecision",
    "recoveryAttempts",
    "recoverySuccesses",
    "recoverySuccessRate",
)
_REPORTED_SETTINGS = ("model", "reasoningEffort", "tools", "context", "simulated")


class AgentTelemetry(NamedTuple):
    metrics: dict[str, Any]
    """Every one of ``METRICS``, null where it was not reported."""
    settings: dict[str, Any]
    problem: str | None

    @property
    def complete(self) -> bool:
        known = {name for name, value in self.metrics.items() if value is not None}
        return {"inputTokens", "outputTokens", "cost"} <= known or {"tokens", "cost"} <= known


def _telemetry(output: str) -> dict[str, Any]:
    """The last JSON object after the word ``TELEMETRY_JSON``, with its ``metrics`` brought to the top."""
    for marker in reversed(list(re.finditer(r"TELEMETRY_JSON[\s:=]*(?=\{)", output))[-100:]):
        try:
            found, _ = json.JSONDecoder().raw_decode(output, marker.end())
        except (ValueError, RecursionError):
            continue
        return dict(found | found["metrics"] if isinstance(found.get("metrics"), dict) else found)
    return {}


def _recorded(path: Path) -> dict[str, Any]:
    trajectory = read_trajectory(path)
    used = usage_of(trajectory, trust_zero_cost=False)
    steps = [step for agent in trajectory.agents for step in agent.steps]
    return {theirs: used.get(ours) for ours, theirs in USAGE.items()} | {
        "toolCalls": sum(len(step.tool_calls or ()) for step in steps),
        "agentTurns": sum(step.source == "agent" for step in steps),
        "subagents": len(trajectory.agents) - 1,
        "model": model_of(trajectory.agents),
    }


def _setting(value: Any) -> Any:
    """A reported setting as text, or as a list of texts."""
    if isinstance(value, list):
        return [_setting(str(item)) for item in value[:200]]
    return encodable(value)[:200]


def agent_report(output: str, trajectory: Path | None) -> AgentTelemetry:
    """The telemetry line's values, and where it has none, the trajectory's."""
    found, problem = {}, None
    if trajectory and trajectory.exists():
        try:
            found = _recorded(trajectory)
        except (OSError, ValueError, RecursionError) as error:
            problem = f"The agent's trajectory was not used. {describe(error)}"
    found |= {name: value for name, value in _telemetry(output).items() if value is not None}
    settings = {name: _setting(found[name]) for name in _REPORTED_SETTINGS if found.get(name)}
    return AgentTelemetry({name: amount(found.get(name)) for name in METRICS}, settings, problem)
