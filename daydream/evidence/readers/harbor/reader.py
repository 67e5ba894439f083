"""Harbor jobs, read from their trial files. A job's own ``result.json`` holds only totals."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.readers.atif.shapes import text_of
from daydream.evidence.readers.atif.steps import add_trajectory
from daydream.evidence.readers.atif.trajectory import read_trajectory
from daydream.evidence.readers.base import Reader, Source, Unit, read_json, stamp
from daydream.evidence.readers.harbor.trial import AGENT_TIMEOUT, Trial, part, read_trial, trial_folders
from daydream.evidence.readers.omnibench.results import ANSWER_REQUEST, claims_pass
from daydream.evidence.rows import Rows
from daydream.evidence.vocabulary import RECORDED
from daydream.support.digests import derive_id
from daydream.support.redaction import redact
from daydream.support.wording import abridged

_LONGEST_OUTPUT = 10_000
VERIFIER = "verifier"
"""The ``judge`` of the counts that a review task's verifier wrote among its rewards."""
LABELS_FILE = "task-labels.json"
"""What the verifier of a dataset made by ``daydream tasks build-harbor`` says about its task."""

_COUNTS = ("tp", "fp", "fn")
_FURTHER_SETTINGS = ("skills", "mcp_servers", "base_url", "model_api_format", "extra_allowed_hosts")
_RECOUNTED = ("input_tokens", "cached_tokens", "output_tokens")
_DAMAGE = (OSError, ValueError, RecursionError)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _mentions(path: Path, key: bytes) -> bool:
    return path.is_file() and b'"%s"' % key in _head(path)


def _is_trial(folder: Path) -> bool:
    return any(_mentions(folder / name, b"trial_name") for name in ("result.json", "config.json"))


def _detect(path: Path) -> bool:
    if not path.is_dir():
        return False
    if _mentions(path / "result.json", b"n_total_trials") or _is_trial(path):
        return True
    with os.scandir(path) as entries:
        named_like_trials = (entry for entry in entries if "__" in entry.name and entry.is_dir())
        return any(_is_trial(Path(entry.path)) for entry in islice(named_like_trials, 5))


def _scores_reviews(folders: list[Path]) -> bool:
    """Whether the job's rewards count true and false findings, as its first scored trial shows."""
    for folder in folders:
        with suppress(*_DAMAGE):
            if rewards := read_trial(folder).rewards:
                return all(name in rewards for name in _COUNTS)
    return False


def _units(source: Source) -> Iterator[Unit]:
    """A unit is all the trials of one task, since each attempt's number depends on the others."""
    single = _is_trial(source.path)
    folders = [source.path] if single else trial_folders(source.path)
    if not folders:
        raise DaydreamError(f"{source.path} is a Harbor job with no trials; read it when one has finished.")
    reviews = _scores_reviews(folders)
    by_task = defaultdict(list)
    for folder in folders:
        by_task[folder.name.rpartition("__")[0] or folder.name].append(folder)
    for group in by_task.values():
        yield Unit(str(group[0]), f"{stamp(*group)}:{reviews}", (group, reviews))
    if not single:
        yield Unit(str(source.path), f"{stamp(source.path / 'result.json')}:{len(folders)}", len(folders))


def _check_total(job: Path, found: int, rows: Rows) -> None:
    if (job / "result.json").exists():
        with rows.attempt(job / "result.json"):
            planned = part(read_json(job / "result.json"), "n_total_trials")
            if isinstance(planned, int) and planned > found:
                message = f"The job planned {planned} trials, and only {found} are here."
                rows.problem(job, message, affects_verdict=True)


def _settings(trial: Trial) -> dict[str, Any]:
    """What tells one arm of a job from another, and what should be equal between them."""
    agent = part(trial.config, "agent")
    options, environment = part(agent, "kwargs"), part(agent, "env")
    fixed = part(agent, "override_timeout_sec")
    scaled = trial.config.get("agent_timeout_multiplier") or trial.config.get("timeout_multiplier") or 1
    limit = f"{fixed} s" if fixed else "the task's own"
    effort = part(options, "reasoning_effort") or part(options, "thinking")
    identity = [part(agent, key) or None for key in ("name", "import_path", "model_name", "kwargs", "env")]
    identity += [{key: value} for key in _FURTHER_SETTINGS if (value := part(agent, key))]
    return {
        "reviewer": part(environment, "DAYDREAM_ARM") or trial.agent,
        "agent_options": derive_id(json.dumps(identity, sort_keys=True))[:6],
        "reasoning_effort": str(effort) if effort else None,
        "time_limit": limit if scaled == 1 else f"{limit} × {scaled}",
        "task_version": trial.checksum and trial.checksum[:12],
    }


def _labels(trial: Trial, rows: Rows) -> dict[str, Any]:
    path = trial.folder / "verifier" / LABELS_FILE
    if path.exists():
        with rows.attempt(path, trial.run_id):
            labels = read_json(path, dict[str, str | None])
            return {name: labels.get(name) for name in ("language", "difficulty", "tenant", "title")}
    return {}


def _verifier_output(trial: Trial, rows: Rows) -> str | None:
    """What the tests printed, for an attempt that did not pass them."""
    path = trial.folder / "verifier" / "test-stdout.txt"
    if (trial.reward or 0) < 1 and path.is_file():
        with rows.attempt(path, trial.run_id):
            # Redacted before it is cut, so that half of a credential is never left.
            output = redact(path.read_text("utf-8", errors="replace")).strip()
            return abridged(output, _LONGEST_OUTPUT) or None
    return None


def _add_scores(trial: Trial, rows: Rows) -> None:
    if (reward := trial.reward) is not None:
        scores = {"reward": reward, "success": float(reward >= 1)}
    else:
        scores = {f"reward_{name}": value for name, value in trial.rewards.items()}
        if scores and not set(_COUNTS) <= trial.rewards.keys():
            message = "None of its rewards is named `reward`, so it counts as neither a pass nor a failure."
            rows.problem(trial.folder, message, trial.run_id, affects_verdict=True)
    for metric, value in scores.items():
        rows.add("scores", run_id=trial.run_id, judge=RECORDED, metric=metric, value=value)


def _add_steps(trial: Trial, rows: Rows) -> dict[str, Any]:
    """Add the trial's ATIF trajectory, if it has one. Returns the usage that the trial lacks or has wrong."""
    path = trial.folder / "agent" / "trajectory.json"
    with rows.attempt(path, trial.run_id):
        # Some agents keep a list of chat messages under this name.
        if not path.is_file() or _head(path).lstrip().startswith(b"["):
            return {}
        trajectory = read_trajectory(path)
        during = (trial.started_at, trial.finished_at) if trial.zoned else (None, None)
        used = add_trajectory(rows, trial.run_id, trajectory, during=during, trust_zero_cost=False)
        steps = trajectory.agents[0].steps
        asked = any(ANSWER_REQUEST in text_of(step.message) for step in steps if step.source == "user")
        if asked and trial.reward is not None:
            said = "\n".join(text_of(step.message) for step in steps if step.source == "agent")
            value = float(claims_pass(said) and trial.reward < 1)
            rows.add("scores", run_id=trial.run_id, judge=RECORDED, metric="false_completion", value=value)
        lacking = {name: used[name] for name, value in trial.usage.items() if not value and used[name]}
        lacking["cache_write_tokens"] = used["cache_write_tokens"]
        # Harbor copies the trajectory's totals into the trial, with any call that they count twice.
        stated = trajectory.stated
        if stated and stated != trajectory.root.final_metrics:
            if stated.total_prompt_tokens == trial.usage.get("input_tokens"):
                lacking |= {name: used[name] for name in _RECOUNTED}
            if stated.total_cost_usd and stated.total_cost_usd == trial.usage.get("cost_usd"):
                lacking["cost_usd"] = used["cost_usd"]
        return lacking | ({"cost_source": used["cost_source"]} if "cost_usd" in lacking else {})
    return {}


def _add_counts(trial: Trial, siblings: list[Trial], rows: Rows) -> None:
    """A review's counts. A reviewer that failed found nothing, so it missed all of the case's gold."""
    judgment = {"run_id": trial.run_id, "judge": VERIFIER, "job": "match"}
    if set(_COUNTS) <= trial.rewards.keys():
        rows.add("judgments", **judgment, **{name: trial.rewards[name] for name in _COUNTS})
    elif trial.status == "failed":
        sizes = [
            other.rewards["tp"] + other.rewards["fn"]
            for other in siblings
            if other.task == trial.task and set(_COUNTS) <= other.rewards.keys()
        ]
        rows.add("judgments", **judgment, tp=0, fp=0, fn=max(sizes, default=1))
        if not sizes:
            rows.problem(
                trial.folder,
                "The reviewer failed, and no trial records how many defects this case holds. "
                "It counts as one miss, so recall may be lower still.",
                trial.run_id,
            )
    else:
        rows.add("judgments", **judgment, state="failed", error=trial.error)


def _read(source: Source, unit: Unit, rows: Rows) -> None:
    if isinstance(unit.payload, int):
        _check_total(source.path, unit.payload, rows)
        return
    folders, reviews = unit.payload
    trials: list[Trial] = []
    for folder in folders:
        with rows.attempt(folder / "result.json"):
            trials.append(read_trial(folder))
    trials.sort(key=lambda trial: (trial.started_at is None, trial.started_at or 0, trial.run_id))
    attempts = Counter[tuple[object, ...]]()
    for trial in trials:
        with rows.attempt(trial.folder, trial.run_id):
            settings = _settings(trial)
            series = (trial.task, trial.agent, trial.model, settings["agent_options"])
            attempts[series] += 1
            rows.add(
                "runs",
                **trial.run_columns() | settings | _labels(trial, rows) | _add_steps(trial, rows),
                run_kind="task",
                attempt=None if trial.folder == source.path else attempts[series],
                dataset=trial.dataset,
                timed_out=trial.exception == AGENT_TIMEOUT,
                folder=f"{trial.folder.parent.name}/{trial.folder.name}",
                verifier_output=_verifier_output(trial, rows),
            )
            _add_scores(trial, rows)
            if reviews:
                _add_counts(trial, trials, rows)


READER = Reader("harbor", _detect, _units, _read)
