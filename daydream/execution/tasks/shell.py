"""A manifest's commands, run on the host: any amount of output, and nothing left running afterwards."""

import os
import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import psutil

from daydream.evidence.readers.omnibench.results import ExitCode
from daydream.execution import git, process
from daydream.execution.tasks import placeholders
from daydream.support.files import MEGABYTE
from daydream.support.redaction import known_secrets, redact

KEPT_BYTES = 4 * MEGABYTE
"""Of a longer output, this much is kept from its start and as much from its end."""
CANNOT_RUN = (126, 127)
_MARK = "DAYDREAM_STAGE"


class Stage(NamedTuple):
    code: ExitCode
    output: str
    """With credentials removed."""
    milliseconds: int


def _end_strays(mark: str) -> None:
    """End the command's daemons, which have left its process tree but still carry its environment."""
    for running in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if running.environ().get(_MARK) == mark:
                running.kill()


@dataclass(frozen=True)
class Shell:
    manifest_folder: Path
    cancel: threading.Event = field(default_factory=threading.Event)

    def environment(self, stated: Mapping[str, str]) -> dict[str, str]:
        """Ours, without what points at the manifest or a repository, and with ``${NAME}`` filled in."""
        withheld = {"PWD", "OLDPWD", "OMNIBENCH_REPOS", "OMNIBENCH_RESULTS", *git.REPOSITORY_VARIABLES}
        inherited = {name: value for name, value in os.environ.items() if name not in withheld}
        return inherited | {
            name: placeholders.VARIABLE.sub(lambda used: os.environ.get(used[1], ""), value).replace(
                placeholders.FOLDER, str(self.manifest_folder)
            )
            for name, value in stated.items()
        }

    def secrets(self, stated: Mapping[str, str]) -> tuple[str, ...]:
        return known_secrets(self.environment(stated))

    def run(
        self,
        command: str,
        checkout: Path,
        env: Mapping[str, str],
        timeout: float | None,
        prompt: str | None = None,
    ) -> Stage:
        script = placeholders.script(command, self.manifest_folder, prompt is not None)
        mark = uuid.uuid4().hex
        with NamedTemporaryFile(prefix="daydream-output-") as log:
            redirected = ["sh", "-c", 'exec "$@" >>"$0" 2>&1', log.name]
            try:
                finished = process.run(
                    [*redirected, "sh", "-c", script, "sh", *filter(None, [prompt])],
                    cwd=checkout,
                    env=self.environment(env) | {_MARK: mark},
                    timeout=timeout,
                    cancel=self.cancel,
                )
            finally:
                _end_strays(mark)
            if self.cancel.is_set():
                raise KeyboardInterrupt
            output = log.read(KEPT_BYTES)
            if os.fstat(log.fileno()).st_size > 2 * KEPT_BYTES:
                log.seek(-KEPT_BYTES, os.SEEK_END)
                output += b"\n[...]\n"
            output += log.read(KEPT_BYTES)
        text = redact(output.decode(errors="replace"), self.secrets(env))
        return Stage(
            "timeout" if finished.stopped else finished.returncode, text, round(finished.duration_s * 1000)
        )
