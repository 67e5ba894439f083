"""Which backend reviews, and how to reach it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from daydream.errors import DaydreamError, unknown_name
from daydream.support.redaction import known_secrets

BACKENDS = ("pi", "command")
EFFORTS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
APIS = ("openai-completions", "openai-responses", "anthropic-messages")
"""The kinds of API that Pi can speak to an endpoint. The first is the default."""
OPENROUTER = "https://openrouter.ai/api/v1"
DEFAULT_MODEL = "anthropic/claude-sonnet-5"


class ReviewFailed(DaydreamError):
    """An agent gave no usable answer. The message is a clause."""


class Interrupted(Exception):
    """A signal ended an agent."""


@dataclass(frozen=True)
class Backend:
    name: str = "pi"
    model: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    effort: str | None = None
    command: str | None = None
    timeout: float = 900
    """Seconds for each agent."""
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    """What the backend's own variables are taken from."""
    api: str | None = None
    """One of ``APIS``."""

    @classmethod
    def from_environment(cls, **overrides: Any) -> "Backend":
        """Settings from ``DAYDREAM_REVIEW_*``, for whatever ``overrides`` lack or give as None."""
        given = {name: value for name, value in overrides.items() if value is not None}
        environment = given.get("environment", os.environ)
        if "command" in given:
            given.setdefault("name", "command")
        for name in ("name", "model", "base_url", "api_key", "effort", "command", "api"):
            variable = f"DAYDREAM_REVIEW_{'BACKEND' if name == 'name' else name.upper()}"
            if value := environment.get(variable, "").strip():
                given.setdefault(name, value)
        if given.setdefault("name", "command" if "command" in given else "pi") == "pi":
            host = _host(given.get("base_url") or OPENROUTER)
            # OpenRouter's key goes to OpenRouter or to this machine, and not to another vendor.
            if host in ("openrouter.ai", "localhost", "127.0.0.1", "::1"):
                given.setdefault("api_key", environment.get("OPENROUTER_API_KEY", "").strip() or None)
            if host == "openrouter.ai":
                given.setdefault("model", DEFAULT_MODEL)
        return cls(**given)

    @property
    def url(self) -> str:
        url = (self.base_url or OPENROUTER).rstrip("/")
        if self.api == "anthropic-messages":  # Anthropic's client adds /v1/messages itself.
            return url.removesuffix("/messages").removesuffix("/v1")
        return url.removesuffix("/chat/completions").removesuffix("/responses")

    @property
    def on_openrouter(self) -> bool:
        return _host(self.url) == "openrouter.ai" or (self.api_key or "").startswith("sk-or-")

    @property
    def secrets(self) -> tuple[str, ...]:
        """Credentials whose exact text is known, and so can be redacted whatever their shape."""
        return known_secrets({**self.environment, "REVIEWER_KEY": self.api_key or ""})

    def check(self, *, programs: bool = True) -> None:
        """Say what is missing, and how to get it. Without ``programs``, Pi is to run somewhere else."""
        if self.name not in BACKENDS:
            raise unknown_name("backend", self.name, BACKENDS)
        if self.name == "command":
            if not self.command:
                raise DaydreamError("The command backend has no program to run; give it with --command.")
            return
        if programs and not shutil.which("pi", path=self.environment.get("PATH")):
            raise DaydreamError(
                "Pi is not on PATH. With Node.js 22.19 or later, install it by `npm install --global "
                "--ignore-scripts @earendil-works/pi-coding-agent@1.10.0`, or review with a program of "
                "your own: --backend command --command CMD."
            )
        if not self.api_key:
            raise DaydreamError(
                "There is no API key. Create one at https://openrouter.ai/keys and set OPENROUTER_API_KEY; "
                "for another endpoint set DAYDREAM_REVIEW_API_KEY, to any text if it needs no key."
            )
        if not self.model:
            raise DaydreamError("No model is chosen; give --model, or set DAYDREAM_REVIEW_MODEL.")
        if self.effort not in (None, *EFFORTS):
            raise unknown_name("effort", str(self.effort), EFFORTS)
        if self.api not in (None, *APIS):
            raise unknown_name("kind of API", str(self.api), APIS)
        _host(self.url)


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc:
            return parts.hostname
    except ValueError:
        pass
    raise DaydreamError(f"The base URL is not valid; write one like {OPENROUTER}, with no password in it.")
