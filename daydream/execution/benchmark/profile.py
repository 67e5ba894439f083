"""The compiled profile: who reviews, who judges, and what each of them may reach.

Options win over the shell's variables, and those over what the last ``build-harbor`` was given. What
``run`` is given holds for that run alone, so a candidate's prompt never slips into the next baseline.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from daydream import __version__
from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.workspace.defects import MAX_FINDINGS, MAX_FINDINGS_OFFLINE
from daydream.evidence.readers.workspace.manifest import Privacy
from daydream.evidence.readers.workspace.store import Workspace, read_stored
from daydream.evidence.readers.workspace.stored import Versioned
from daydream.execution.benchmark.containers.egress_proxy import destination
from daydream.execution.review.backends.settings import BACKENDS, Backend
from daydream.execution.review.prompt_set import PromptSet as Prompts
from daydream.execution.review.prompt_set import load_profile
from daydream.judging.model import pair_question
from daydream.judging.model.client import JudgeEndpoint
from daydream.support.digests import ascii_digest
from daydream.support.hosts import is_loopback
from daydream.support.redaction import redact

_SAVED = "runtime/profile.json"
_REMEMBERED = (
    *(
        f"DAYDREAM_REVIEW_{name}"
        for name in ("BACKEND", "MODEL", "BASE_URL", "EFFORT", "API", "COMMAND", "VARIABLES")
    ),
    *(f"DAYDREAM_JUDGE_{name}" for name in ("PROVIDER", "MODEL", "BASE_URL")),
    *(f"DAYDREAM_BENCHMARK_{name}" for name in ("IMAGE", "WHEEL", "TIMEOUT")),
)
DEFAULT_JUDGE = "openai/gpt-5-mini"
"""On OpenRouter. It judges runs in containers when no judge is set."""
NEVER_FOR_REVIEWERS = re.compile(r"DAYDREAM_JUDGE_.*|(GH|GITHUB)_(ENTERPRISE_)?TOKEN")


class _Saved(Versioned):
    settings: dict[str, str] = Field(default_factory=dict)
    prompts_name: str = ""
    prompts: dict[str, str] = Field(default_factory=dict)
    ready_only: bool = False


@dataclass(frozen=True)
class BenchmarkProfile:
    settings: Mapping[str, str]
    backend: Backend
    prompts: Prompts | None
    """None for the bundled ones."""
    judge: JudgeEndpoint | None
    privacy: Privacy
    ready_only: bool

    @classmethod
    def resolve(
        cls, workspace: Workspace, options: Mapping[str, str], *, fresh: bool = False
    ) -> "BenchmarkProfile":
        """``options`` are named like the variables. With ``fresh``, the last build has no say."""
        path = workspace.path(_SAVED)
        saved = read_stored(path, _Saved) if path.exists() and not fresh else _Saved(schema_version=1)
        settings = dict(saved.settings)
        for layer in (os.environ, options):
            if layer.get("DAYDREAM_REVIEW_COMMAND"):
                settings.pop("DAYDREAM_REVIEW_BACKEND", None)
            settings |= {name: value for name, value in layer.items() if value.strip()}
        seconds = settings.get("DAYDREAM_BENCHMARK_TIMEOUT", "1800").strip()
        if not seconds.isdecimal() or not int(seconds):
            raise DaydreamError(f"The time limit is {seconds!r}; give it as a whole number of seconds.")
        backend = Backend.from_environment(environment=settings, timeout=int(seconds))
        if backend.name not in BACKENDS:
            raise unknown_name("backend", backend.name, BACKENDS)
        for text in (backend.command or "", backend.base_url or ""):
            if redact(text, backend.secrets) != text:
                raise DaydreamError(
                    "The reviewer's command or address holds a credential, and both are recorded; put it "
                    "in a variable, and pass that with --reviewer-env NAME."
                )
        folder = settings.get("DAYDREAM_REVIEW_PROFILE_CANDIDATE")
        kept = Prompts(saved.prompts_name, saved.prompts) if saved.prompts else None
        prompts = load_profile(folder) if folder else kept
        ready_only = saved.ready_only or "ready_only" in options
        return cls(settings, backend, prompts, _judge(settings), workspace.manifest().privacy, ready_only)

    def with_default_judge(self) -> "BenchmarkProfile":
        """The verifier's container needs a model. An endpoint of the user's own has no default one."""
        own_endpoint = {"DAYDREAM_JUDGE_BASE_URL", "DAYDREAM_JUDGE_PROVIDER"} & self.settings.keys()
        judge = self.judge or _judge({**self.settings, "DAYDREAM_JUDGE_MODEL": DEFAULT_JUDGE})
        return (
            self if own_endpoint and judge and judge.host != "openrouter.ai" else replace(self, judge=judge)
        )

    @property
    def diff_only(self) -> bool:
        """Whether findings on lines that the change left alone are held back."""
        return "diff_only" in self.settings

    @property
    def most_findings(self) -> int:
        return MAX_FINDINGS if self.judge else MAX_FINDINGS_OFFLINE

    def remember(self, workspace: Workspace) -> None:
        saved = _Saved(schema_version=1, ready_only=self.ready_only)
        saved.settings = {name: self.settings[name] for name in _REMEMBERED if name in self.settings}
        if self.prompts:
            saved.prompts_name, saved.prompts = self.prompts.name, dict(self.prompts.prompts)
        workspace.write(_SAVED, json.dumps(saved.model_dump(), indent=2) + "\n")

    @property
    def base_image(self) -> str | None:
        image = self.settings.get("DAYDREAM_BENCHMARK_IMAGE", "").strip()
        if not re.fullmatch(r"[\w./:@-]*", image):
            raise DaydreamError(f"{image!r} is not the name of an image; check --base-image.")
        return image or None

    @property
    def wheel(self) -> Path | None:
        return Path(name) if (name := self.settings.get("DAYDREAM_BENCHMARK_WHEEL")) else None

    @property
    def reviewer_url(self) -> str | None:
        return self.backend.url if self.backend.name == "pi" or self.backend.base_url else None

    def passed(self) -> list[str]:
        """The names of the further variables that the reviewer is given."""
        names = self.settings.get("DAYDREAM_REVIEW_VARIABLES", "").replace(",", " ").split()
        for name in names:
            if NEVER_FOR_REVIEWERS.fullmatch(name) or name not in os.environ:
                cause = "is never given to a reviewer" if name in os.environ else "is not set"
                raise DaydreamError(
                    f"{name.partition('=')[0]} {cause}; check --reviewer-env, which takes a name."
                )
        return names

    def reviewer_edge(self) -> dict[str, list[str]]:
        """The reviewer's ``destinations``, and the ``variables`` that it is given."""
        destinations = _destinations("reviewer", self.privacy.reviewer_allowed_hosts, self.reviewer_url)
        return {"destinations": destinations, "variables": ["DAYDREAM_REVIEW_API_KEY", *self.passed()]}

    def require_judge(self, *, local: bool = False) -> JudgeEndpoint:
        """On this machine an allowlist is heeded where the workspace has one."""
        if not self.judge:
            raise DaydreamError("The judge's endpoint is set, but not its model; set DAYDREAM_JUDGE_MODEL.")
        if not local or self.privacy.judge_allowed_hosts:
            self.judge_edge()
        self.judge.require_key()
        return self.judge

    def judge_edge(self) -> dict[str, list[str]]:
        url = self.judge.base_url if self.judge else None
        narrower = self.settings.get("DAYDREAM_JUDGE_ALLOWED_HOSTS", "").lower().replace(",", " ").split()
        hosts = [host for host in self.privacy.judge_allowed_hosts if not narrower or host in narrower]
        destinations = _destinations("judge", hosts, url)
        return {"destinations": destinations, "variables": ["DAYDREAM_JUDGE_API_KEY"]}

    def reviewer_identity(self) -> dict[str, Any]:
        backend, prompts = self.backend, self.prompts
        if backend.name == "pi":
            fingerprint = (prompts or load_profile()).digest
        else:
            fingerprint = ascii_digest([backend.command, prompts and prompts.digest])
        return {
            "profile_digest": ascii_digest([fingerprint, "diff-only"]) if self.diff_only else fingerprint,
            "reviewer_backend": backend.name,
            "reviewer_model": backend.model,
            "reviewer_base_url": self.reviewer_url,
            "reviewer_effort": backend.effort,
        } | ({"reviewer_api": backend.api} if backend.api else {})

    def judge_identity(self) -> dict[str, Any]:
        if not self.judge:
            return {"daydream_version": __version__, "judge_provider": "offline"}
        return {
            "daydream_version": __version__,
            "judge_provider": self.settings.get("DAYDREAM_JUDGE_PROVIDER", "openai-compatible"),
            "judge_model": self.judge.model,
            "judge_host": self.judge.host,
            "verifier_template_sha256": pair_question.prompt_digest(),
            "threshold": pair_question.MIN_CONFIDENCE,
        }


def _judge(settings: Mapping[str, str]) -> JudgeEndpoint | None:
    if "DAYDREAM_JUDGE_MODEL" not in settings:
        return None
    key, provider = settings.get("DAYDREAM_JUDGE_API_KEY", "sk-or-"), settings.get("DAYDREAM_JUDGE_PROVIDER")
    addresses = {
        None: "",
        "openai-compatible": "" if key.startswith("sk-or-") else "https://api.openai.com/v1",
        "anthropic": "https://api.anthropic.com/v1",
    }
    if provider not in addresses:
        raise unknown_name("judge provider", str(provider), filter(None, addresses))
    return JudgeEndpoint.from_environment(
        environment={"DAYDREAM_JUDGE_BASE_URL": addresses[provider], **settings}
    )


def _destinations(edge: str, hosts: list[str], url: str | None) -> list[str]:
    """HTTPS to each allowed host, and the endpoint's own port. On this machine, that port alone."""
    if url:
        host = urlsplit(url).hostname or ""
        if not hosts:
            raise DaydreamError(
                f"A container reaches only the hosts that you allow, and the {edge} has none; add {host} to "
                f"privacy.{edge}_allowed_hosts in benchmark.yaml, or run on this machine with --local."
            )
        if host not in hosts:
            raise DaydreamError(
                f"The {edge}'s host, {host or url}, is not on the allowlist ({', '.join(hosts)}); "
                f"use another endpoint, or add it to privacy.{edge}_allowed_hosts in benchmark.yaml."
            )
        if not url.startswith("https://") and not is_loopback(host):
            raise DaydreamError(f"The {edge}'s address is not encrypted; use https.")
    return sorted(
        {f"{host}:443" for host in hosts if not is_loopback(host)} | ({destination(url)} if url else set())
    )
