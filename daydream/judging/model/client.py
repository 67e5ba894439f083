"""A client for OpenAI-compatible chat completions. It needs only httpx, so the verifier can use it."""

import json
import math
import os
import random
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import urlsplit

from daydream.errors import DaydreamError
from daydream.judging.names import MODEL
from daydream.support.dates import as_utc
from daydream.support.hosts import is_loopback
from daydream.support.redaction import redact

if TYPE_CHECKING:
    import httpx

OPENROUTER = "https://openrouter.ai/api/v1"
TRIES = 3
"""Tries of one request that meets a time-out, a broken connection or a server error."""
RATE_LIMITED_TRIES = 6
MAX_WAIT_SECONDS = 300
MAX_REPLY_BYTES = 4 * 1024 * 1024

_REMEDIES = {
    401: "set DAYDREAM_JUDGE_API_KEY to a key for that endpoint",
    402: "add credit to the account",
    404: "check DAYDREAM_JUDGE_MODEL, and that DAYDREAM_JUDGE_BASE_URL ends where /chat/completions starts",
    405: "check DAYDREAM_JUDGE_BASE_URL",
}


@dataclass(frozen=True)
class JudgeEndpoint:
    model: str
    base_url: str = OPENROUTER
    api_key: str | None = field(default=None, repr=False)
    concurrency: int = 8
    timeout_s: float = 120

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
        base_url = (setting("BASE_URL") or OPENROUTER).rstrip("/").removesuffix("/chat/completions")
        key = setting("API_KEY") or (
            environment.get("OPENROUTER_API_KEY", "").strip() if base_url == OPENROUTER else ""
        )
        _check_address(base_url, key, setting("ALLOWED_HOSTS").replace(",", " ").split())
        concurrency = math.ceil(positive("CONCURRENCY", cls.concurrency, 256))
        return cls(model, base_url, key or None, concurrency, positive("TIMEOUT", cls.timeout_s, 3600))

    @property
    def judge(self) -> str:
        """The model judge's name in the tables."""
        return f"{MODEL}:{self.model}"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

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
    if not usable or "@" in address.netloc or address.query or not base_url.isprintable():
        raise DaydreamError(
            f"DAYDREAM_JUDGE_BASE_URL is not a plain web address; write one like {OPENROUTER}, "
            "and put the key in DAYDREAM_JUDGE_API_KEY."
        )
    if not (key.isascii() and key.isprintable()):
        raise DaydreamError("DAYDREAM_JUDGE_API_KEY holds a character that no key has; copy it again.")
    host = address.hostname or ""
    if key and address.scheme == "http" and not is_loopback(host) and host not in allowed_hosts:
        raise DaydreamError(
            f"The judge's key would travel to {host} unencrypted; use https, "
            "or list that host in DAYDREAM_JUDGE_ALLOWED_HOSTS."
        )


@dataclass(frozen=True)
class Usage:
    """What requests used. A figure that no reply reported is None."""

    requests: int = 0
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        sums: list[Any] = [
            theirs if ours is None else ours + (theirs or 0)
            for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        ]
        return Usage(*sums)


class Reply(NamedTuple):
    """A model's text, or in ``error`` why there is none."""

    text: str
    cut_off: bool
    usage: Usage
    error: str | None = None


class _Fault(Exception):
    """One request failed. ``status`` is None when no answer came."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait


class Client:
    """Use as ``with Client(settings) as client``. Threads can share it. Redirects are never followed."""

    def __init__(self, settings: JudgeEndpoint) -> None:
        import httpx

        settings.require_key()
        self.settings = settings
        self.closed = threading.Event()
        self._resume_at = 0.0
        self._was_reached = False
        self._refused: set[str] = set()
        try:
            self._http = httpx.Client(
                headers={"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {},
                timeout=settings.timeout_s,
                limits=httpx.Limits(max_connections=None),
                # A proxy cannot reach a model on this machine. HTTPS is left alone: in a benchmark's
                # container the proxy is the only way out, also to the engine's own machine.
                mounts={f"http://{httpx.URL(settings.base_url).netloc.decode()}": None}
                if is_loopback(settings.host)
                else None,
            )
        except (ImportError, ValueError, OSError) as error:
            raise DaydreamError(
                f"The proxy or certificate settings are not usable ({redact(str(error))}); "
                "check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self._http.close()

    def complete(self, messages: Sequence[Mapping[str, str]], max_tokens: int) -> Reply:
        """Ask once, waiting out passing faults. A fault that every request would meet is raised."""
        usage, failures, resume_at = Usage(), 0, 0.0
        while self._wait_until(resume_at):
            body = self._body(messages, max_tokens)
            usage += Usage(requests=1)
            try:
                answer = self._post(body)
                usage += _usage(answer.get("usage"))
                return Reply(*_content(answer), usage)
            except _Fault as fault:
                message = " ".join(redact(str(fault), [self.settings.api_key or ""]).split())[:300]
                if fault.status in (400, 422) and self._drop_refused_option(body, message):
                    continue
                failures += 1
                if not _worth_retrying(fault, failures):
                    self._raise_if_hopeless(fault, message)
                    return Reply("", False, usage, message)
                backoff = 0.5 * 2 ** (failures - 1) * random.uniform(0.75, 1.25)
                resume_at = time.monotonic() + (backoff if fault.wait is None else fault.wait)
                if fault.wait is not None or fault.status == 429:
                    # A rate limit is the account's, so every thread waits.
                    self._resume_at = max(self._resume_at, resume_at)
        return Reply("", False, usage, "stopped before an answer came")

    def _wait_until(self, moment: float) -> bool:
        while (left := max(moment, self._resume_at) - time.monotonic()) > 0 and not self.closed.wait(left):
            pass
        return not self.closed.is_set()

    def _body(self, messages: Sequence[Mapping[str, str]], max_tokens: int) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        options = {"temperature": 0, "response_format": {"type": "json_object"}}
        kept = {name: value for name, value in options.items() if name not in self._refused}
        return {"model": self.settings.model, "messages": list(messages), limit: max_tokens, **kept}

    def _drop_refused_option(self, body: Mapping[str, Any], message: str) -> bool:
        """Reasoning models and some local servers refuse one of the options, and name it."""
        signs = {
            "temperature": "temperature",
            "response_format": "response_format",
            "max_tokens": "max_completion_tokens",
        }
        refused = {option for option, sign in signs.items() if option in body and sign in message}
        self._refused |= refused
        return bool(refused)

    def _post(self, body: Mapping[str, Any]) -> dict[str, Any]:
        import httpx

        deadline, content = time.monotonic() + self.settings.timeout_s, bytearray()
        try:
            with self._http.stream(
                "POST",
                f"{self.settings.base_url}/chat/completions",
                content=json.dumps(body),
                headers={"Content-Type": "application/json"},
            ) as response:
                self._was_reached = True
                for chunk in response.iter_bytes():
                    content += chunk
                    # Gateways keep a slow reply alive with blanks, which httpx's own time-out never ends.
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(content) > MAX_REPLY_BYTES:
                        raise _Fault("the reply is over 4 MB", 502)
        except (httpx.ReadTimeout, httpx.WriteTimeout) as error:
            raise _Fault(f"no reply within {self.settings.timeout_s:g} s", 408) from error
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
            raise _Fault(str(error) or "the connection timed out") from error
        except httpx.HTTPError as error:
            raise _Fault(f"the connection broke ({error})", 502) from error
        return _answer(response, bytes(content))

    def _raise_if_hopeless(self, fault: _Fault, message: str) -> None:
        status, host = fault.status, self.settings.host
        if status is None:
            if not self._was_reached:
                raise DaydreamError(
                    f"Cannot reach the judge at {host}: {message}; check DAYDREAM_JUDGE_BASE_URL "
                    "and the network."
                )
            return
        remedy = _REMEDIES.get(status)
        if 300 <= status < 400:
            remedy = "set DAYDREAM_JUDGE_BASE_URL to the final address, as redirects are not followed"
        elif status == 400 and "valid model" in message.lower():
            remedy = "check DAYDREAM_JUDGE_MODEL"
        if remedy:
            raise DaydreamError(f"The judge at {host} refused the request ({message}); {remedy}.")


def _worth_retrying(fault: _Fault, failures: int) -> bool:
    if fault.wait is not None and fault.wait > MAX_WAIT_SECONDS:
        return False
    # OpenRouter's 402 passes only when it carries Retry-After: then it is a limit on calls in flight.
    if fault.status == 429 or (fault.status == 402 and fault.wait is not None):
        return failures < RATE_LIMITED_TRIES
    return failures < TRIES and (fault.status is None or fault.status == 408 or fault.status >= 500)


def _answer(response: "httpx.Response", content: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(content)
    except (ValueError, RecursionError):
        answer = None
    wait = _retry_after(response.headers.get("Retry-After"))
    if not response.is_success:
        error = answer.get("error") or answer if isinstance(answer, dict) else response.reason_phrase
        raise _fault(error, response.status_code, wait)
    if not isinstance(answer, dict):
        raise _Fault("the reply is not a JSON object", 502)
    if answer.get("error"):
        raise _fault(answer["error"], None, wait)
    return answer


def _fault(error: Any, status: int | None, wait: float | None = None) -> _Fault:
    """An error inside a 200 reply has no ``status``, and stands for the one that its code names."""
    code, text = (error.get("code"), error.get("message", "")) if isinstance(error, dict) else (None, error)
    status = status or (code if isinstance(code, int) and 400 <= code < 600 else 502)
    asked = f", wait {wait:g} s" if wait else ""
    return _Fault(f"HTTP {status}{asked}: {text}".removesuffix(": "), status, wait)


def _content(answer: Mapping[str, Any]) -> tuple[str, bool]:
    choices = answer.get("choices")
    if not (isinstance(choices, list) and choices and isinstance(choice := choices[0], dict)):
        raise _Fault("the reply has no choices", 502)
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise _fault(choice.get("error") or "the provider failed while answering", None)
    text = message.get("content") if isinstance(message := choice.get("message"), dict) else None
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    return text if isinstance(text, str) else "", choice.get("finish_reason") == "length"


def _usage(reported: Any) -> Usage:
    def figure(holder: Any, name: str, kinds: tuple[type, ...] = (int,)) -> Any:
        value: Any = holder.get(name) if isinstance(holder, dict) else None
        return value if type(value) in kinds and 0 <= value < 1e12 else None

    details = reported.get("prompt_tokens_details") if isinstance(reported, dict) else None
    return Usage(
        input_tokens=figure(reported, "prompt_tokens"),
        cached_tokens=figure(details, "cached_tokens"),
        output_tokens=figure(reported, "completion_tokens"),
        cost_usd=figure(reported, "cost", (int, float)),
    )


def _retry_after(header: str | None) -> float | None:
    """The header is a number of seconds or an HTTP date."""
    if not header:
        return None
    try:
        seconds = float(header)
    except ValueError:
        try:
            seconds = (as_utc(parsedate_to_datetime(header)) - datetime.now(UTC)).total_seconds()
        except (ValueError, OverflowError):
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
