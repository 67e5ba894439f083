"""Reading a task manifest, with every error listed, and the order in which its attempts run."""

import json
import os
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.omnibench.results import GATE_NAMES, SETTINGS, Thresholds
from daydream.execution.tasks.manifest_schema import Arm, Task
from daydream.execution.tasks.placeholders import VARIABLE, buries_prompt, loses_prompt
from daydream.support.digests import derive_id
from daydream.support.files import read_text
from daydream.support.user_files import fault_sentence

VERSION = 1
MAX_PROMPT_BYTES = 120_000
"""Linux allows one argument of 128 KiB."""
_ARM_COMMAND = re.compile(r"(.+)AgentCommand")
_SHARED = ("arms", "gates", "schemaVersion")
_BURIED = (
    "has {prompt} inside a longer quoted text, where it would not arrive whole; make it a word of its own."
)
_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class Attempt:
    task: Task
    arm: Arm
    """With what the task states for every arm filled in."""
    run: int

    @property
    def name(self) -> str:
        return f"{self.task.folder_name}-{self.arm.name}-{self.run}"

    @property
    def prompt(self) -> str:
        return self.task.prompt(self.arm.preamble)

    @property
    def definition(self) -> str:
        """Changes with anything that could change the outcome, so that unlike attempts are not mixed."""
        labels = {"runs", "language", "framework", "difficulty", "varies", "image", "arm_commands"}
        task = self.task.model_dump(exclude_defaults=True, exclude=labels | set(Arm.model_fields))
        arm = self.arm.model_dump(exclude_defaults=True)
        return derive_id(json.dumps([task, arm, self.task.timeout_ms], sort_keys=True))[:12]


@dataclass(frozen=True)
class TaskManifest:
    path: Path
    tasks: Sequence[Task]
    arms: Sequence[Arm]
    gates: Thresholds
    baseline: str
    """The arm that the others are compared with: ``raw``, or else the first."""
    remarks: Sequence[str] = ()
    agent_command: str | None = None

    @property
    def folder(self) -> Path:
        return self.path.resolve().parent

    def narrowed(
        self, tasks: Sequence[str], arms: Sequence[str], agent_command: str | None
    ) -> "TaskManifest":
        """Only these tasks and arms (all, where none is named), perhaps with one command for all."""
        known_tasks, known_arms = {task.id: task for task in self.tasks}, {arm.name: arm for arm in self.arms}
        for name in tasks:
            if name not in known_tasks:
                raise unknown_name("task", name, known_tasks)
        errors: list[str] = []
        chosen = [known_arms.get(name) or _valid(Arm, {"name": name}, "--arms", errors) for name in arms]
        if buries_prompt(agent_command or ""):
            errors.append(f"--agent-command {_BURIED}")
        if errors:
            raise DaydreamError(" ".join(errors))
        slips = [
            f"the manifest has no arm {name}, so it gets no set-up of its own; did you mean {meant}?"
            for name in arms
            if name not in known_arms
            for meant in get_close_matches(name.lower(), known_arms.keys() - set(arms), n=1)
        ]
        return replace(
            self,
            tasks=[task for task in self.tasks if not tasks or task.id in tasks],
            arms=list({arm.name: arm for arm in chosen if arm}.values()) or self.arms,
            agent_command=agent_command,
            remarks=[*self.remarks, *slips],
        )

    def setups(self, task: Task) -> list[Arm]:
        return [task.setup_for(arm, self.agent_command) for arm in self.arms]

    def attempts(self, seed: int = 0) -> list[Attempt]:
        """Round by round, tasks shuffled, and each task's arms side by side in a shuffled order."""
        shuffle = random.Random(seed).sample
        return [
            Attempt(task, arm, run)
            for run in range(1, max(task.runs for task in self.tasks) + 1)
            for task in shuffle(self.tasks, len(self.tasks))
            if run <= task.runs
            for arm in shuffle(self.setups(task), len(self.arms))
        ]

    def warnings(self) -> list[str]:
        """What is allowed but would weaken the comparison. Each is said once, with its tasks."""
        found: dict[str, list[str]] = {}
        for task in self.tasks:
            for message in dict.fromkeys(_doubts(task, self.setups(task))):
                found.setdefault(message, []).append(task.id)
        return [
            *self.remarks,
            *(
                f"{', '.join(ids[:3])}{f' and {len(ids) - 3} more' if ids[3:] else ''}: {message}"
                for message, ids in found.items()
            ),
        ]


def _doubts(task: Task, arms: list[Arm]) -> Iterator[str]:
    for index, arm in enumerate(arms):
        if not arm.agent_command:
            yield f"arm {arm.name} has no agent command, so it can only be run by hand."
        elif loses_prompt(arm.agent_command):
            yield f"the command of arm {arm.name} ends in a comment, so the agent gets no prompt."
        for name in VARIABLE.findall(" ".join(arm.env.values())):
            if name not in os.environ:
                yield f"env uses ${{{name}}}, which is not set here, so it will be empty."
        for other in arms[:index]:
            if all(
                getattr(arm, name) == getattr(other, name) for name in ("agent_command", "env", "preamble")
            ):
                yield (
                    f"nothing but DAYDREAM_ARM tells the arms {other.name} and {arm.name} apart; unless the "
                    "agent reads it, give one its own agentCommand, env or preamble."
                )
    lacking = [arm.name for arm in arms if arm.name not in task.arm_commands]
    for name in sorted(task.arm_commands.keys() - {arm.name for arm in arms}):
        for meant in get_close_matches(name.lower(), lacking, n=1):
            yield f"{name}AgentCommand is ignored, as no such arm runs; did you mean {meant}AgentCommand?"
    stated = [arm.model_dump(by_alias=True) for arm in arms]
    for setting in SETTINGS:
        if setting not in task.varies and any(values[setting] != stated[0][setting] for values in stated):
            yield f'the arms differ in {setting}; if that is meant, declare it: "varies": ["{setting}"].'
    if not task.verify_command:
        yield "there is no verifyCommand, so attempts stay unscored: an agent's own claim never counts."
    if not task.hidden_tests:
        yield "there are no hiddenTests, so the agent can read whatever will verify it."
    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", task.commit):
        yield "commit is not a hash, so it may name another commit later."
    if not all(arm.timeout_ms for arm in arms):
        yield "there is no timeoutMs, so an agent that hangs stops the run."


def _valid(model: type[_Model], data: Any, where: str, errors: list[str]) -> _Model | None:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors():
            name, *inner = error["loc"] or ["the entry"]
            field = f"{name}{''.join(f'[{place}]' for place in inner if isinstance(place, int))}"
            errors.append(f"{where}: {fault_sentence(error, field)}")
        return None


def _misspelt(data: Any, model: type[BaseModel], where: str) -> Iterator[str]:
    """Unknown fields are ignored, as in OmniBench, but one that is nearly ours is probably a slip."""
    known = {str(field.alias).lower(): field.alias for field in model.model_fields.values()}
    known |= {name.lower(): name for name in _SHARED}
    for key in data if isinstance(data, dict) else ():
        near = get_close_matches(key.strip().lower(), known, n=1, cutoff=0.8)
        if near and key not in known.values() and not _ARM_COMMAND.fullmatch(key):
            yield f"{where}: the field {key!r} is ignored; did you mean {known[near[0]]!r}?"


def _arms(stated: Any, errors: list[str], remarks: list[str]) -> list[Arm]:
    if isinstance(stated, dict) and all(isinstance(value, dict) for value in stated.values()):
        stated = [value | {"name": name} for name, value in stated.items()]
    if not isinstance(stated, list) or not stated:
        errors.append("arms should be a list of names, or an object that describes each arm by its name.")
        return []
    arms = []
    for number, entry in enumerate(stated, 1):
        remarks.extend(_misspelt(entry, Arm, f"arm {number}"))
        if arm := _valid(Arm, {"name": entry} if isinstance(entry, str) else entry, f"arm {number}", errors):
            arms.append(arm)
    names = Counter(arm.name.lower() for arm in arms)
    errors += [f"the arm {name} is listed {count} times." for name, count in names.items() if count > 1]
    return arms


def _gates(stated: Any, errors: list[str]) -> Thresholds:
    try:
        gates = TypeAdapter(Thresholds, config={"allow_inf_nan": False}).validate_python(stated)
    except ValidationError:
        errors.append("gates should give each gate's name a number, or null to turn it off.")
        return {}
    errors += [str(unknown_name("gate", name, GATE_NAMES)) for name in gates if name not in GATE_NAMES]
    return gates


def _entries(path: Path, errors: list[str]) -> list[Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        counts = Counter(key for key, _ in pairs)
        errors.extend(f"the field {key!r} is given twice in one object." for key in counts if counts[key] > 1)
        return dict(pairs)

    try:
        data = json.loads(read_text(path), object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise DaydreamError(f"{path} is empty; check that it was saved.") from error
        raise DaydreamError(
            f"{path} is not JSON: {error.msg} at line {error.lineno}, column {error.colno}; mend it there. "
            "JSON allows no comments, no code fence and no comma before a closing bracket."
        ) from error
    except RecursionError as error:
        raise DaydreamError(f"{path} is nested too deeply to be a manifest; check the path.") from error
    if isinstance(data, dict) and isinstance(data.get("tasks"), list) and "task" not in data:
        defaults = {key: value for key, value in data.items() if key != "tasks"}
        data = [defaults | entry if isinstance(entry, dict) else entry for entry in data["tasks"]]
    if data == []:
        raise DaydreamError(f"{path} lists no tasks; add one.")
    return data if isinstance(data, list) else [data]


def read_manifest(path: Path) -> TaskManifest:
    """Read a task, a list of tasks, or an object whose other fields are defaults for its ``tasks``."""
    errors: list[str] = []
    remarks: list[str] = []
    entries = _entries(path, errors)
    first = entries[0] if isinstance(entries[0], dict) else {}
    if first.get("schemaVersion", VERSION) not in range(VERSION + 1):
        raise DaydreamError(f"{path} has a schemaVersion that this release does not know; upgrade Daydream.")
    arms = _arms(["raw", "omni"] if first.get("arms") is None else first["arms"], errors, remarks)
    gates = _gates(first.get("gates") or {}, errors)
    tasks: list[Task] = []
    seen: dict[str, int] = {}
    for number, entry in enumerate(entries, 1):
        where = f"task {number}"
        if isinstance(entry, dict):
            if name := str(entry.get("id") or "").strip():
                where += f" ({name[:60]})"
                if seen.setdefault(name.lower(), number) != number:
                    errors.append(f"{where}: id is a duplicate of task {seen[name.lower()]}'s.")
            remarks += _misspelt(entry, Task, where)
            remarks += [
                f"{where}: {key} is read from the first task only, and is ignored here."
                for key in _SHARED
                if key in entry and entry[key] != first.get(key)
            ]
            commands = {
                own[1]: text for key, text in entry.items() if text and (own := _ARM_COMMAND.fullmatch(key))
            }
            entry = entry | {"armCommands": commands}
        if task := _valid(Task, entry, where, errors):
            tasks.append(task)
            errors += [f"{where}: {conflict}" for conflict in _conflicts(task, arms)]
    if errors:
        listing = "".join(f"\n  - {line}" for line in dict.fromkeys([*errors, *remarks]))
        raise DaydreamError(f"{path} is not a valid manifest; mend these:{listing}")
    baseline = min(arms, key=lambda arm: arm.name != "raw").name
    return TaskManifest(path, tasks, arms, gates, baseline, remarks)


def _conflicts(task: Task, arms: list[Arm]) -> Iterator[str]:
    if task.hidden_tests_dir and task.hidden_tests_commit:
        yield "give hiddenTestsDir or hiddenTestsCommit, not both."
    if (task.hidden_tests_dir or task.hidden_tests_commit) and not task.hidden_tests:
        yield "hiddenTests must list the paths to take from hiddenTestsDir or hiddenTestsCommit."
    stated = [task.agent_command, *task.arm_commands.values(), *(arm.agent_command for arm in arms)]
    if any(map(buries_prompt, filter(None, stated))):
        yield f"an agent command {_BURIED}"
    if any(len(task.prompt(task.setup_for(arm).preamble).encode()) > MAX_PROMPT_BYTES for arm in arms):
        yield f"the prompt is over {MAX_PROMPT_BYTES:,} bytes, too long for one argument; shorten the task."
