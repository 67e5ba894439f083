"""One Harbor trial folder: what it recorded, and whose failure it was when there is no reward."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.pricing.price_list import REPORTED
from daydream.evidence.readers.base import read_json
from daydream.support.dates import parse_time
from daydream.support.digests import derive_id

AGENT_TIMEOUT = "AgentTimeoutError"
_CANCELLED = {"CancelledError", "KeyboardInterrupt", "SystemExit"}
_NOT_THE_AGENT = re.compile(
    r"Environment|Sandbox|Healthcheck|Setup|Verifier|Reward|AddTestsDir|"
    r"Docker|Daytona|Modal|E2B|GKE|Runloop|Vercel|Hosted"
)
_OF_THE_PROVIDER = re.compile(
    # Harbor's own names, then those of LiteLLM and the providers' libraries, which escape from some agents.
    r"(?:Unknown)?Api\w*Error|NetworkConnectionError|AgentAuthenticationError|ModelNotFoundError"
    r"|Unsupported(?:ModelParameters|Params)Error|API\w*Error|Timeout|(?:RateLimit|InternalServer|Overloaded"
    r"|ServiceUnavailable|BadGateway|BadRequest|UnprocessableEntity|BudgetExceeded|Authentication"
    r"|PermissionDenied|NotFound)Error"
)
"""A full context window, too long an answer and a refusal are the agent's own failures, and are not here."""
_OF_THE_HARNESS = re.compile(
    r"(?:MemoryLimitExceeded|SSHAccess|RuntimeRequest|ServiceOperationsUnsupported|DspyImport|MissingExtra"
    r"|Regrade)Error"
)
_OF_THE_AGENT = re.compile(
    r"(?:Context(?:Window|Length)|Output(?:Token|Length))ExceededError|ContentPolicyViolationError"
)
_LAST_FRAME = re.compile(r'.*File "([^"]+)"', re.DOTALL)
_USAGE = {
    "input_tokens": "n_input_tokens",
    "cached_tokens": "n_cache_tokens",
    "output_tokens": "n_output_tokens",
    "cost_usd": "cost_usd",
}


@dataclass(frozen=True)
class Trial:
    """``status`` is ``complete`` with rewards, ``failed`` by the agent's fault, or else ``unscored``."""

    folder: Path
    run_id: str
    task: str
    status: str
    error: str | None = None
    exception: str | None = None
    rewards: dict[str, float] = field(default_factory=dict)
    agent: str | None = None
    agent_version: str | None = None
    model: str | None = None
    dataset: str | None = None
    checksum: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    zoned: bool = True
    """False when the times were written in an unknown local zone, as older Harbors did."""
    agent_seconds: float | None = None
    usage: dict[str, float | None] = field(default_factory=dict)
    """Tokens and cost, under the names of the ``runs`` columns."""
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def reward(self) -> float | None:
        """The reward called ``reward``, or the only one. The agent's own failure scores 0."""
        if self.status == "failed":
            return 0.0
        return next(iter(self.rewards.values())) if len(self.rewards) == 1 else self.rewards.get("reward")

    def run_columns(self) -> dict[str, Any]:
        """The trial as a row of ``runs``, without ``run_kind`` and ``attempt``."""
        return {
            "run_id": self.run_id,
            "started_at": self.started_at,
            "status": self.status,
            "error": self.error,
            "reviewer": self.agent,
            "model": self.model,
            "release": self.agent_version,
            "case_id": self.task,
            "duration_s": self.agent_seconds,
            "cost_source": REPORTED if self.usage.get("cost_usd") else None,
            **self.usage,
        }


def part(record: Any, *names: str) -> Any:
    """The value at a path of keys, or None where the path ends early. Most fields can be null."""
    for name in names:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e300 and math.isfinite(value)


def _stages(result: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """A field of the trial, or in a trial of several steps the same field of each step."""
    steps = result.get("step_results")
    holders = [result] if result.get(name) or not isinstance(steps, list) else steps
    return [value for holder in holders if isinstance(value := part(holder, name), dict)]


def _usage(result: dict[str, Any]) -> dict[str, float | None]:
    contexts = _stages(result, "agent_result")
    usage: dict[str, float | None] = {}
    for ours, theirs in _USAGE.items():
        values = [own[theirs] for own in contexts if _is_number(own.get(theirs)) and own[theirs] >= 0]
        usage[ours] = sum(values) if values else None
    # Harbor writes 0.0 for a model that it has no price for, which does not mean free.
    return usage | {"cost_usd": usage["cost_usd"] or None}


def _agent_seconds(result: dict[str, Any]) -> float | None:
    spans = [
        (end - start).total_seconds()
        for timing in _stages(result, "agent_execution")
        if (start := parse_time(timing.get("started_at"))) and (end := parse_time(timing.get("finished_at")))
    ]
    return sum(spans) if spans and min(spans) >= 0 else None


def _agents_fault(result: dict[str, Any], exception: str) -> bool:
    """Custom agents raise what they like, so an unknown exception is placed by when and where it arose."""
    if exception == AGENT_TIMEOUT or _OF_THE_AGENT.fullmatch(exception):
        return True
    if exception in _CANCELLED or _NOT_THE_AGENT.search(exception):
        return False
    frame = _LAST_FRAME.match(str(part(result, "exception_info", "exception_traceback")))
    if frame and "harbor/environments/" in frame[1].replace("\\", "/"):
        return False
    if _stages(result, "agent_execution"):
        return "Agent" in exception or not _stages(result, "verifier")
    return "Agent" in exception and not result.get("agent_setup")


def _outcome(result: dict[str, Any]) -> dict[str, Any]:
    exception = _text(part(result, "exception_info", "exception_type"))
    message = (_text(part(result, "exception_info", "exception_message")) or "").strip()[:500]
    error = f"{exception}: {message}" if exception and message else exception
    recorded = part(result, "verifier_result", "rewards") or {}
    if not isinstance(recorded, dict) or not all(map(_is_number, recorded.values())):
        raise DaydreamError("Its rewards are not all finite numbers; run the trial's verifier again.")
    if exception and (_OF_THE_PROVIDER.fullmatch(exception) or _OF_THE_HARNESS.fullmatch(exception)):
        status = "unscored"  # whatever a verifier made of the work that was cut short
    elif recorded and (result.get("reward_valid") is False or recorded.get("verifier_error")):
        status, error = "unscored", error or "The verifier marked its own reward as not valid."
    elif recorded:
        rewards = {name: float(value) for name, value in recorded.items()}
        return {"status": "complete", "error": error, "exception": exception, "rewards": rewards}
    elif part(result, "config", "verifier", "disable"):
        # No attempt could have passed, so scoring the failures alone would report 0% success.
        status, error = "unscored", error or "The verifier was disabled."
    elif exception:
        status = "failed" if _agents_fault(result, exception) else "unscored"
    else:
        status, error = "unscored", "Harbor recorded neither a reward nor an exception."
    return {"status": status, "error": error, "exception": exception}


def _unfinished(folder: Path) -> Trial:
    """A trial that is running or was killed has only its configuration."""
    config = read_json(folder / "config.json", dict[str, Any])
    task = part(config, "task", "name") or Path(str(part(config, "task", "path") or folder.name)).name
    return Trial(
        folder=folder,
        run_id=derive_id("harbor", config.get("job_id"), config.get("trial_name") or folder.name),
        task=str(task),
        status="unscored",
        error="The trial did not finish: it has no result.json.",
        agent=_text(part(config, "agent", "name")),
        config=config,
    )


def read_trial(folder: Path) -> Trial:
    """Parse a trial folder. Raises for one that cannot be read, so call it inside ``Rows.attempt``."""
    if not (folder / "result.json").exists() and (folder / "config.json").exists():
        return _unfinished(folder)
    result = read_json(folder / "result.json", dict[str, Any])
    if not (task := _text(result.get("task_name"))):
        raise DaydreamError("It names no task, so it is not a Harbor trial's result; restore the file.")
    config = result["config"] if isinstance(result.get("config"), dict) else {}
    started = result.get("started_at")
    return Trial(
        folder=folder,
        run_id=_text(result.get("id")) or derive_id("harbor", task, result.get("trial_name"), started),
        task=task,
        agent=_text(part(result, "agent_info", "name") or part(config, "agent", "name")),
        agent_version=_text(part(result, "agent_info", "version")),
        model=_text(part(result, "agent_info", "model_info", "name") or part(config, "agent", "model_name")),
        dataset=_text(result.get("source")),
        checksum=_text(result.get("task_checksum")),
        started_at=parse_time(started),
        finished_at=parse_time(result.get("finished_at")),
        zoned=bool(re.search(r"(Z|[+-]\d\d:\d\d)$", str(started))),
        agent_seconds=_agent_seconds(result),
        usage=_usage(result),
        config=config,
        **_outcome(result),
    )


def trial_folders(job: Path) -> list[Path]:
    """The trial folders of a job, by name. A job's ``result.json`` does not list them."""
    return sorted(
        folder
        for folder in job.iterdir()
        if (folder / "result.json").exists() or (folder / "config.json").exists()
    )
