"""Where a model judge is, and how to call it: the ``DAYDREAM_JUDGE_*`` settings. A light module."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from daydream.errors import DaydreamError
from daydream.judging.names import MODEL
from daydream.support.hosts import is_loopback

OPENROUTER = "https://openrouter.ai/api/v1"


@dataclass(frozen=True)
class JudgeEndpoint:
    model: str
    base_url: str = OPENROUTER
    api_key: str | None = field(default=None, repr=False)
    concurrency: int = 8
    timeout_s: float = 120
    max_tokens: int | None = None
    """The user's limit on a reply, thinking included. Without one, the client finds a limit that works."""

    @classmethod
    def from_environment(
        cls, model: str | None = None, environment: Mapping[str, str] = os.environ
    ) -> "JudgeEndpoint":
        """Read ``DAYDREAM_JUDGE_*``. ``model`` takes the place of ``DAYDREAM_JUDGE_MODEL``."""

        def setting(name: str) -> str:
            return environment.get(f"DAYDREAM_JUDGE_{name}", "").strip()

        def positive(name: str, default: float, most: float) -> float:
            try:
                value = float(setting(name) or default)
            except ValueError:
                value = 0
            if not 0 < value <= most:
                raise DaydreamError(
                    f"DAYDREAM_JUDGE_{name} is {setting(name)!r}; set it to a number above 0, at most {most}."
                )
            return value

        if not (model := model or setting("MODEL")):
            raise DaydreamError("No judge model is set; put its name in DAYDREAM_JUDGE_MODEL.")
        address, mark, query = (setting("BASE_URL") or OPENROUTER).partition("?")
        base_url = address.rstrip("/").removesuffix("/chat/completions") + mark + query
        key = setting("API_KEY") or (
            environment.get("OPENROUTER_API_KEY", "").strip() if base_url == OPENROUTER else ""
        )
        _check_address(base_url, key, setting("ALLOWED_HOSTS").replace(",", " ").split())
        return cls(
            model=model,
            base_url=base_url,
            api_key=key or None,
            concurrency=math.ceil(positive("CONCURRENCY", cls.concurrency, 256)),
            timeout_s=positive("TIMEOUT", cls.timeout_s, 3600),
            max_tokens=math.ceil(positive("MAX_TOKENS", 0, 1_000_000)) if setting("MAX_TOKENS") else None,
        )

    @property
    def judge(self) -> str:
        """The model judge's name in the tables."""
        return f"{MODEL}:{self.model}"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    @property
    def completions_url(self) -> str:
        address, mark, query = self.base_url.partition("?")
        return f"{address}/chat/completions{mark}{query}"

    @property
    def headers(self) -> dict[str, str]:
        if not self.api_key:
            return {}
        headers = {"Authorization": f"Bearer {self.api_key}"}
        # Azure reads a key from a header of its own. An Entra token, which is a JWT, is an ordinary bearer.
        if "?api-version=" in self.base_url and not self.api_key.startswith("eyJ"):
            headers["api-key"] = self.api_key
        return headers

    @property
    def is_self_hosted(self) -> bool:
        return is_loopback(self.host) or self.base_url.startswith("http://")

    def require_key(self) -> None:
        if self.base_url == OPENROUTER and not self.api_key:
            raise DaydreamError(
                "The model judge has no key for OpenRouter; set DAYDREAM_JUDGE_API_KEY, "
                "or DAYDREAM_JUDGE_BASE_URL for another endpoint."
            )


def _check_address(base_url: str, key: str, allowed_hosts: Sequence[str]) -> None:
    try:
        address = urlsplit(base_url)
        usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in address.netloc or not base_url.isprintable():
        raise DaydreamError(
            f"DAYDREAM_JUDGE_BASE_URL is not a plain web address; write one like {OPENROUTER}, "
            "and put the key in DAYDREAM_JUDGE_API_KEY."
        )
    if address.query and not re.fullmatch(r"api-version=[\w.-]+", address.query):
        raise DaydreamError(
            "DAYDREAM_JUDGE_BASE_URL may end in Azure's ?api-version=DATE, and in no other query; "
            "remove the rest, and put the key in DAYDREAM_JUDGE_API_KEY."
        )
    if not (key.isascii() and key.isprintable()):
        raise DaydreamError("DAYDREAM_JUDGE_API_KEY holds a character that no key has; copy it again.")
    host = address.hostname or ""
    if key and address.scheme == "http" and not is_loopback(host) and host not in allowed_hosts:
        raise DaydreamError(
            f"The judge's key would travel to {host} unencrypted; use https, "
            "or list that host in DAYDREAM_JUDGE_ALLOWED_HOSTS."
        )
