"""The review itself: explore, state the intent, review each stack, merge. It writes nothing but its cache.

This is what runs inside a benchmark's container, so it imports only the standard library.
"""

import hashlib
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from daydream import __version__
from daydream.errors import DaydreamError
from daydream.evidence.readers.findings.answer import BadAnswer, Finding, Unchecked, parse_answer
from daydream.execution.review import merge_findings
from daydream.execution.review.backends.command import ask_command
from daydream.execution.review.backends.pi import Pi, guarding_project
from daydream.execution.review.backends.provider_faults import ProviderFailed
from daydream.execution.review.backends.settings import Backend, Interrupted, ReviewFailed
from daydream.execution.review.change import Change, commit_of, find_checkout, read_change
from daydream.execution.review.prompt_set import PromptSet, load_profile
from daydream.execution.review.recording.outcome import ReviewResult
from daydream.execution.review.recording.trajectory import Agent, Recording
from daydream.execution.review.stacks import PROMPT_CHARACTERS, WHOLE, StackPlan, plan_review
from daydream.judging.model.asking import ASKS, Invalid, read_answer
from daydream.support.files import read_text, write_atomic
from daydream.support.redaction import redact

_AT_ONCE = 4


def review_checkout(
    checkout: str | Path,
    base: str,
    head: str,
    backend: Backend,
    profile: PromptSet | None = None,
    *,
    pr_text: str = "",
    shallow: bool = False,
    cancel: threading.Event | None = None,
) -> ReviewResult:
    """Review a checkout that has ``head`` checked out. A review that fails says so in ``error``.

    Raises ``DaydreamError`` only when it cannot start: no Pi, no key, no such commit, nothing to review.
    """
    backend.check()
    root = find_checkout(Path(checkout))
    change = read_change(root, base, description=pr_text)
    if commit_of(root, head) != change.head_sha:
        raise DaydreamError(f"{root} does not have {head} checked out; check it out first.")
    flow = "normal" if shallow else "ttt"
    review = Review(change, backend, profile or load_profile(), flow, cancel or threading.Event())
    # A benchmark scores a user's own bot on what it printed, and its duplicates count against it.
    return review.run(repeats=backend.name == "command")


class Review:
    """One review of a change. ``flow`` is ``normal`` for one pass. ``say`` is told of its progress."""

    def __init__(
        self,
        change: Change,
        backend: Backend,
        profile: PromptSet,
        flow: str,
        cancel: threading.Event,
        *,
        cache_folder: Path | None = None,
        say: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.change, self.backend, self.profile, self.cancel = change, backend, profile, cancel
        self.cache_folder, self.say = cache_folder, say
        self.pi = Pi(backend, change.checkout, profile.prompts["system"], cancel)
        self.recording = Recording(__version__, flow, backend.secrets)
        self.recording.facts |= {"target_dir": str(change.checkout), "backend": backend.name}
        self.outcome = ReviewResult(
            self.recording, "daydream", __version__, backend.model, profile.digest[:12]
        )
        self.files = {file.path: file for file in change.files}
        self.plan = StackPlan({WHOLE: dict.fromkeys(self.files, "")}, {})
        if backend.name == "pi":
            self.plan = plan_review(change.files, one_pass=flow == "normal")
        self.outcome.assigned = {stack: list(share) for stack, share in self.plan.shares.items()}
        self.outcome.gaps = self.plan.gaps

    def run(self, *, repeats: bool = False) -> ReviewResult:
        outcome = self.outcome
        try:
            if self.backend.name == "command":
                self._ask_command()
            else:
                with guarding_project(self.change.checkout):
                    self._ask_pi()
        except Interrupted:
            outcome.interrupted = True
        except (ReviewFailed, OSError) as error:
            phase = self.recording.phases[-1][0] if self.recording.phases else "deep"
            self._note_failure(phase, error)
        if outcome.records and not outcome.interrupted:
            count = cache(self.change.line_count)
            checked = {
                stack: [merge_findings.anchored(finding, self.files, count) for finding in findings]
                for stack, findings in sorted(outcome.records.items())
            }
            outcome.findings, outcome.verdicts = merge_findings.merge(checked, repeats=repeats)
        return outcome

    def _ask_command(self) -> None:
        outcome, command = self.outcome, str(self.backend.command)
        outcome.reviewer = "command"
        if not self.profile.folder:
            outcome.prompt = hashlib.sha256(command.encode(errors="replace")).hexdigest()[:12]
        self.say("Running the review command.")
        with self.recording.phase("deep"):
            [agent] = self.recording.dispatch("deep", [f"deep-{WHOLE}"])
            answer, printed = ask_command(agent, self.backend, self.change, self.profile, self.cancel)
        for name in ("reviewer", "release", "model", "prompt", "overview"):
            if reported := getattr(answer, name):
                setattr(outcome, name, self._redacted(reported))
        self._keep(WHOLE, answer.findings, printed)
        for path, cause in answer.unchecked:
            named = path and merge_findings.git_path(path, str(self.change.checkout), self.files)
            outcome.unchecked.append(Unchecked(named, self._redacted(cause)))
            for file in [named] if named else self.files:
                outcome.gaps[file] = self._redacted(cause)

    def _ask_pi(self) -> None:
        material = {"description": self.change.description, "changed_files": "\n".join(self.files)[:20_000]}
        if self.recording.flow != "normal":
            diff = "".join(text for share in self.plan.shares.values() for text in share.values())
            diff = diff[: PROMPT_CHARACTERS // 2]
            with self.recording.phase("exploration"):
                material["notes"] = self._explore(self.profile.prompt("explore", **material, diff=diff))
            self.say("Stating the intent.")
            with self.recording.phase("intent"):
                prompt = self.profile.prompt("intent", **material, diff=diff)
                material["intent"] = self.pi.ask(self.recording.root, "intent", prompt).answer
            self.outcome.overview = self._redacted(material["intent"].strip()) or None
        stacks = list(self.plan.shares)
        self.say("Reviewing the change." if stacks == [WHOLE] else f"Reviewing {', '.join(stacks)}.")
        with self.recording.phase("deep"), ThreadPoolExecutor(_AT_ONCE) as pool:
            agents = self.recording.dispatch("deep", [f"deep-{stack}" for stack in stacks])
            try:
                list(pool.map(self._review_stack, stacks, agents, [material] * len(stacks)))
            except KeyboardInterrupt:
                self.cancel.set()  # Leaving the pool waits for its agents, so end them.
                raise

    def _explore(self, prompt: str) -> str:
        """Notes on the code around the change. They are reused only if all that shaped them is the same."""
        change, backend = self.change, self.backend
        inputs = [__version__, backend.model, backend.url, backend.effort, self.pi.system_prompt, prompt]
        if backend.api:
            inputs.append(backend.api)
        key = hashlib.sha256(json.dumps([*inputs, change.head_sha]).encode() + change.patch).hexdigest()
        file = self.cache_folder and self.cache_folder / f"{key}.md"
        with suppress(DaydreamError):
            if file and (notes := read_text(file)):
                self.say("Reusing the exploration of this change.")
                self.recording.facts["exploration_cached"] = True
                return notes
        self.say("Exploring the repository.")
        [agent] = self.recording.dispatch("exploration", ["explore-repository"])
        notes = self._redacted(self.pi.ask(agent, "exploration", prompt).answer)
        if file:
            write_atomic(file, notes)
        return notes

    def _review_stack(self, stack: str, agent: Agent, material: dict[str, str]) -> None:
        diff = "".join(self.plan.shares[stack].values())
        prompt = first = self.profile.prompt("review", stack, **material, diff=diff)
        try:
            for attempt in range(1, ASKS + 1):
                stream = self.pi.ask(agent, "deep", prompt)
                try:
                    if stream.cut_off:
                        raise Invalid("it was cut off at the model's limit on output")
                    return self._keep(stack, read_answer(stream.answer, _checked)["findings"], stream.answer)
                except Invalid as error:
                    fault = self._redacted(error)
                    self.outcome.recoveries.append({"stack": stack, "attempt": attempt, "fault": fault})
                    prompt = f"{first}\n\nAn earlier answer could not be used: {fault}. Keep to the shape."
            raise ReviewFailed(f"the model's answer could not be used, twice: {fault}; try another --model")
        except (ReviewFailed, OSError) as error:
            self._note_failure(stack, error)

    def _note_failure(self, part: str, error: Exception) -> None:
        outcome = self.outcome
        outcome.failures[part] = self._redacted(error)
        if isinstance(error, ProviderFailed):
            outcome.provider_failed, outcome.provider_status = True, outcome.provider_status or error.status

    def _keep(self, stack: str, findings: list[Finding], text: str) -> None:
        root = str(self.change.checkout)
        self.outcome.answers[stack] = self._redacted(text)
        self.outcome.records[stack] = [
            replace(merge_findings.relative(finding, root, self.files), stack=stack).redacted(
                self.recording.secrets
            )
            for finding in findings
        ]

    def _redacted(self, text: object) -> str:
        return redact(str(text), self.recording.secrets)


def _checked(value: dict[str, Any]) -> dict[str, Any]:
    """A model is trusted with findings only: what it says of its own cost or name is ignored."""
    try:
        return {"findings": parse_answer({"findings": value.get("findings")}).findings}
    except BadAnswer as error:
        raise Invalid(str(error)) from error
