"""The ``command`` backend: any program that prints findings in a format that ``parse_output`` reads."""

import os
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from daydream.evidence.readers.findings.answer import Answer, BadAnswer, ReportedError
from daydream.evidence.readers.findings.parser import FORMATS, NotJson, parse_output
from daydream.execution import process
from daydream.execution.git import REPOSITORY_VARIABLES
from daydream.execution.review.backends.provider_faults import failure
from daydream.execution.review.backends.settings import Backend, Interrupted, ReviewFailed
from daydream.execution.review.change import Change
from daydream.execution.review.prompt_set import PromptSet
from daydream.execution.review.recording.trajectory import Agent, Turn
from daydream.support.diff import parse_diff
from daydream.support.files import MEGABYTE, decode

_MAX_OUTPUT = 64 * MEGABYTE
_RECORDED_OUTPUT = MEGABYTE
_NOT_FOUND = 127
# Linters end with 1 to say that they found something, and xargs passes that on as 123.
_FOUND_SOMETHING = (1, 123)


def ask_command(
    agent: Agent, backend: Backend, change: Change, profile: PromptSet, cancel: threading.Event
) -> tuple[Answer, str]:
    """The program's answer, and what it printed. Raises ``ReviewFailed`` or ``Interrupted``."""
    agent.add("deep", Turn(f"$ {backend.command}", source="user"))
    with tempfile.TemporaryDirectory(prefix="daydream-command-") as folder:
        result = process.run(
            ["/bin/sh", "-c", str(backend.command)],
            cwd=change.checkout,
            env=_environment(Path(folder), backend, change, profile),
            timeout=backend.timeout,
            cancel=cancel,
            max_output=_MAX_OUTPUT,
        )
    if result.stopped == "cancelled":
        raise Interrupted
    agent.finished = True
    printed = result.stdout[:_RECORDED_OUTPUT].decode(errors="replace")
    try:
        answer = _answer(result, backend)
    except ReviewFailed as error:
        agent.add("deep", Turn(printed, error=str(error)))
        raise
    answer = replace(answer, model=answer.model or backend.model)
    agent.add("deep", Turn(printed, model=answer.model, usage=answer.usage))
    return answer, printed


def _environment(folder: Path, backend: Backend, change: Change, profile: PromptSet) -> dict[str, str]:
    # Decoded as file names are, so that one that is not UTF-8 is passed on as it is.
    changed = [file.path for file in parse_diff(os.fsdecode(change.patch))]
    present = [path for path in changed if (change.checkout / path).is_file()]
    files = {
        "DAYDREAM_DIFF": ("diff.patch", change.patch),
        "DAYDREAM_CHANGED_FILES": ("changed-files", b"".join(os.fsencode(path) + b"\0" for path in present)),
        "DAYDREAM_PR_TEXT": ("pull-request.md", change.description.encode(errors="replace")),
    }
    variables = {
        "DAYDREAM_CHECKOUT": change.checkout,
        "DAYDREAM_BASE": change.base_sha,
        "DAYDREAM_HEAD": change.head_sha,
        "DAYDREAM_PROFILE": profile.folder,
        "DAYDREAM_REVIEW_MODEL": backend.model,
        "DAYDREAM_REVIEW_BASE_URL": backend.base_url,
        "DAYDREAM_REVIEW_API_KEY": backend.api_key,
        "DAYDREAM_REVIEW_API": backend.api,
        "DAYDREAM_REVIEW_EFFORT": backend.effort,
    }
    for variable, (name, content) in files.items():
        variables[variable] = folder / name
        (folder / name).write_bytes(content)
    return {
        name: value
        for name, value in backend.environment.items()
        if name not in REPOSITORY_VARIABLES and not name.startswith("DAYDREAM_JUDGE_")
    } | {name: str(value) for name, value in variables.items() if value}


def _answer(result: process.Finished, backend: Backend) -> Answer:
    if result.stopped == "timeout":
        raise ReviewFailed(
            f"the command gave no answer within {backend.timeout:g} seconds; mend it, or raise --timeout"
        )
    if result.stopped:
        raise ReviewFailed(f"the command printed more than {_MAX_OUTPUT // MEGABYTE} MB; have it print less")
    crash = f"the command ended with status {result.returncode} ({result.complaint(400) or 'no message'})"
    if result.returncode == _NOT_FOUND:
        crash += "; it runs at the top of the checkout, so give a program elsewhere by its full path"
    last_words = result.stderr[-600:].decode(errors="replace")
    # A program that prints a line for each finding prints nothing for a clean change.
    may_be_empty = "rdjsonl" in str(backend.command) and not result.returncode
    try:
        answer = parse_output(decode(result.stdout), may_be_empty=may_be_empty).answer
    except ReportedError as error:
        raise failure(f"the command's answer cannot be used: {error}", error.text) from error
    except ValueError as error:
        if result.returncode and (isinstance(error, NotJson) or not isinstance(error, BadAnswer)):
            raise failure(crash, last_words) from error
        fault = error if isinstance(error, BadAnswer) else f"it is not JSON ({error})"
        raise ReviewFailed(
            f"the command's answer cannot be used: {fault}; have it print only {FORMATS} on standard output"
        ) from error
    # Any other failure may have lost findings.
    explained = result.returncode in _FOUND_SOMETHING and (answer.findings or answer.unchecked)
    if result.returncode and not explained:
        raise failure(crash, last_words)
    return answer
