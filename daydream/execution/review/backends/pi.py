"""Run the Pi coding agent headless, with none of the user's or the reviewed repository's configuration."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from daydream.execution import process
from daydream.execution.review.backends.pi_events import PiStream
from daydream.execution.review.backends.provider_faults import failure
from daydream.execution.review.backends.settings import APIS, Backend, Interrupted, ReviewFailed
from daydream.execution.review.recording.trajectory import Agent, Turn
from daydream.support.files import write_atomic, write_json

_ISOLATION = (
    "--mode json --no-session --offline --no-approve --no-context-files --no-extensions --no-mcp "
    "--no-skills --no-prompt-templates --no-themes"
)
# Pi can read any file, its own environment included, so it is given no credential but its key.
_INHERITED = (
    "PATH",
    "HOME",
    "LANG",
    "TMPDIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
)
_VERSION_MANAGERS = ("VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR", "ASDF_NODEJS_VERSION", "MISE_DATA_DIR")


@dataclass(frozen=True)
class Pi:
    backend: Backend
    checkout: Path
    system_prompt: str
    cancel: threading.Event

    def ask(self, agent: Agent, phase: str, prompt: str, *, may_edit: bool = False) -> PiStream:
        """Run one conversation and record it in ``agent``. Raises ``ReviewFailed`` or ``Interrupted``."""
        if self.cancel.is_set():
            raise Interrupted
        agent.add(phase, Turn(prompt, source="user"))
        stream = PiStream(lambda turn: agent.add(phase, turn))
        with tempfile.TemporaryDirectory(prefix="daydream-pi-") as folder:
            tools = "read,grep,find,ls" + (",edit,write" if may_edit else "")
            try:
                result = process.run(
                    ["pi", *_ISOLATION.split(), "--tools", tools, *self._configure(Path(folder))],
                    cwd=self.checkout,
                    env=self._environment(folder),
                    stdin=prompt.encode(errors="replace"),
                    timeout=self.backend.timeout,
                    cancel=self.cancel,
                    on_line=stream.feed,
                )
            except OSError as error:
                raise ReviewFailed(f"Pi cannot be started ({error.strerror}); install it again") from error
        if result.stopped == "cancelled":
            raise Interrupted
        agent.finished = True
        if cause := self._failure(result, stream):
            raise failure(cause, (stream.last and stream.last.error) or "")
        return stream

    def _configure(self, folder: Path) -> list[str]:
        """Write Pi's settings, which name the key's variable and never hold it. Returns Pi's options."""
        backend, provider = self.backend, "openrouter" if self.backend.on_openrouter else "daydream"
        # An undeclared model would be matched loosely, and borrow another's limits and prices.
        model: dict[str, object] = {
            "id": backend.model,
            "api": backend.api or APIS[0],
            "baseUrl": backend.url,
        }
        if backend.effort:
            model |= {
                "reasoning": True,
                "maxTokens": 32768,
                "thinkingLevelMap": {"xhigh": "xhigh", "max": "max"},
            }
        endpoint = {"baseUrl": backend.url, "apiKey": "$DAYDREAM_REVIEW_API_KEY", "models": [model]}
        write_json(folder / "models.json", {"providers": {provider: endpoint}})
        system = write_atomic(folder / "system.txt", self.system_prompt)
        options = [
            "--provider",
            provider,
            "--model",
            str(backend.model),
            "--append-system-prompt",
            str(system),
        ]
        return options + (["--thinking", backend.effort] if backend.effort else [])

    def _environment(self, folder: str) -> dict[str, str]:
        wanted = (*_INHERITED, *_VERSION_MANAGERS)
        return {name: value for name, value in self.backend.environment.items() if name.upper() in wanted} | {
            "PI_CODING_AGENT_DIR": folder,
            "PI_OFFLINE": "1",
            "PI_SKIP_VERSION_CHECK": "1",
            "PI_TELEMETRY": "0",
            "DAYDREAM_REVIEW_API_KEY": self.backend.api_key or "",
        }

    def _failure(self, result: process.Finished, stream: PiStream) -> str | None:
        if result.stopped == "timeout":
            return f"Pi gave no answer within {self.backend.timeout:g} seconds; try again, or raise --timeout"
        if not result.ok:
            said = result.complaint(400) or "no message"
            return f"Pi ended with status {result.returncode} ({said}); use Pi 1.10 on Node.js 22.19+"
        if stream.failure and "/v1/responses" in stream.failure and not self.backend.api:
            return f"{stream.failure[:600].rstrip('.')}; give --api openai-responses"
        if stream.failure:
            return f"{stream.failure[:600].rstrip('.')}; check the key, the model and {self.backend.url}"
        if stream.requested_model != self.backend.model:
            return f"Pi used the model {stream.requested_model}, not {self.backend.model}; check --model"
        return None


@contextmanager
def guarding_project(checkout: Path) -> Iterator[None]:
    """Pi renames a project's ``.pi/commands`` on start, even untrusted, unless ``.pi/prompts`` exists."""
    guard, made = checkout / ".pi" / "prompts", False
    if (checkout / ".pi" / "commands").exists():
        with suppress(OSError):
            guard.mkdir()
            made = True
    try:
        yield
    finally:
        if made:
            with suppress(OSError):
                guard.rmdir()
