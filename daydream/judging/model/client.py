"""A client for OpenAI-compatible chat completions. It needs only httpx, so the verifier can use it."""

import json
import random
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from daydream.errors import DaydreamError
from daydream.judging.model.endpoint import OPENROUTER, JudgeEndpoint
from daydream.judging.model.replies import Fault, Usage, answer_in, text_of, usage_of
from daydream.support.hosts import is_loopback
from daydream.support.progress import notice
from daydream.support.redaction import redact

__all__ = ["OPENROUTER", "Client", "JudgeEndpoint", "Reply", "Usage"]

TRIES = 3
"""Tries of one request that meets a time-out, a broken connection or a server error."""
RATE_LIMITED_TRIES = 9
"""The pauses between these tries add up to over a minute, the window of most rate limits."""
MAX_WAIT_SECONDS = 300
MAX_REPLY_BYTES = 4 * 1024 * 1024
THINKING_TOKENS, MOST_THINKING_TOKENS = 8192, 65_536
"""The room that a reply has besides its answer: at first, and after any number of cut-off replies."""

_LIMIT_REACHED = re.compile(r"(?i)(max_\w*tokens|output limit).{0,60}(was|been|is) reached")
_LIMIT_TOO_HIGH = re.compile(
    r"(?i)fewer max_tokens|maximum context length|max_?\w*tokens.{0,120}"
    r"(too large|too high|exceed|greater than|less than|at most|maximum|range|limited|<=|>)"
)
_REMEDIES = {
    401: "set DAYDREAM_JUDGE_API_KEY to a key for that endpoint",
    402: "add credit to the account",
    404: "check DAYDREAM_JUDGE_MODEL, and that DAYDREAM_JUDGE_BASE_URL ends where /chat/completions starts",
    405: "check DAYDREAM_JUDGE_BASE_URL",
}


class Reply(NamedTuple):
    """A model's text, or in ``error`` why there is none."""

    text: str
    cut_off: bool
    usage: Usage
    error: str | None = None


class _Queue:
    """Lets only so many requests be under way at once."""

    def __init__(self, room: int) -> None:
        self.room, self.under_way = room, 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Yields how many are under way, with this one."""
        with self._changed:
            self._changed.wait_for(lambda: self.under_way < self.room)
            self.under_way = crowd = self.under_way + 1
        try:
            yield crowd
        finally:
            with self._changed:
                self.under_way -= 1
                self._changed.notify_all()


class Client:
    """Use as ``with Client(settings) as client``. Threads can share it. Redirects are never followed."""

    def __init__(self, settings: JudgeEndpoint) -> None:
        import httpx

        settings.require_key()
        self.settings = settings
        self.closed = threading.Event()
        self.thinking_tokens, self._most_thinking = THINKING_TOKENS, MOST_THINKING_TOKENS
        self._queue = _Queue(settings.concurrency)
        self._resume_at = 0.0
        self._was_reached = False
        self._refused: set[str] = set()
        try:
            self._http = httpx.Client(
                headers=settings.headers,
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

    def complete(
        self,
        messages: Sequence[Mapping[str, str]],
        answer_tokens: int,
        schema: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Ask once, waiting out passing faults. A fault that every request would meet is raised.

        The reply may be ``answer_tokens`` long, and has further room for a reasoning model's thinking. When
        it is cut off, every later reply gets more.
        """
        usage, failures, resume_at = Usage(), 0, 0.0
        thinking, crowd = min(self.thinking_tokens, self._most_thinking), 1
        while self._wait_until(resume_at):
            body = self._body(messages, self.settings.max_tokens or answer_tokens + thinking, schema)
            usage += Usage(requests=1)
            try:
                with self._queue.turn() as crowd:
                    answer = self._post(body)
                usage += usage_of(answer.get("usage"))
                text, cut_off = text_of(answer)
                return self._cut_off(thinking, usage) if cut_off else Reply(text, False, usage)
            except Fault as fault:
                message = " ".join(redact(str(fault), [self.settings.api_key or ""]).split())[:400]
                if fault.status in (400, 402, 413, 416, 422):
                    if _LIMIT_REACHED.search(message):
                        return self._cut_off(thinking, usage)
                    if _LIMIT_TOO_HIGH.search(message) and thinking and not self.settings.max_tokens:
                        thinking = thinking // 2 if thinking > 1024 else 0
                        if "context" not in message:  # one long packet says nothing about the next
                            self._most_thinking = min(self._most_thinking, thinking)
                        continue
                    if self._drop_refused_option(body, message):
                        continue
                if fault.status == 408 and self._ask_fewer_at_once(crowd):
                    continue
                failures += 1
                if not _worth_retrying(fault, failures):
                    self._raise_if_hopeless(fault, message)
                    return Reply("", False, usage, message)
                resume_at = self._pause(fault, failures)
        return Reply("", False, usage, "stopped before an answer came")

    def _cut_off(self, thinking: int, usage: Usage) -> Reply:
        if not self.settings.max_tokens:
            self.thinking_tokens = max(self.thinking_tokens, min(4 * thinking, MOST_THINKING_TOKENS))
        return Reply("", True, usage)

    def _ask_fewer_at_once(self, crowd: int) -> bool:
        """A server such as Ollama answers one request at a time, and the others time out in its queue."""
        if crowd == 1 or not self.settings.is_self_hosted:
            return False
        if self._queue.room > crowd // 2:
            self._queue.room = crowd // 2
            notice(
                f"{self.settings.host} did not answer {crowd} calls at once in time, so it gets "
                f"{crowd // 2} from here on; set DAYDREAM_JUDGE_CONCURRENCY to start with fewer."
            )
        return True

    def _pause(self, fault: Fault, failures: int) -> float:
        """The moment to try again."""
        backoff = min(0.5 * 2 ** (failures - 1), 30) * random.uniform(0.75, 1.25)
        resume_at: float = time.monotonic() + (
            max(backoff, fault.resets_in) if fault.wait is None else fault.wait
        )
        if fault.wait is not None or fault.status == 429:
            self._resume_at = max(self._resume_at, resume_at)  # a rate limit is the account's, so all wait
        return resume_at

    def _wait_until(self, moment: float) -> bool:
        while (left := max(moment, self._resume_at) - time.monotonic()) > 0 and not self.closed.wait(left):
            pass
        return not self.closed.is_set()

    def _body(
        self, messages: Sequence[Mapping[str, str]], max_tokens: int, schema: Mapping[str, Any] | None
    ) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        shape: dict[str, Any] = {"type": "json_object"}
        if schema and "json_schema" not in self._refused:
            shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        options = {"temperature": 0, "response_format": shape}
        kept = {name: value for name, value in options.items() if name not in self._refused}
        return {"model": self.settings.model, "messages": list(messages), limit: max_tokens, **kept}

    def _drop_refused_option(self, body: Mapping[str, Any], message: str) -> bool:
        """Reasoning models and some local servers refuse one of the options, and name it."""
        if "json_schema" in body.get("response_format", {}):
            self._refused.add("json_schema")  # whatever the words: the same request passed without it
            return True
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
                self.settings.completions_url,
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
                        raise Fault("the reply is over 4 MB", 502)
        except (httpx.ReadTimeout, httpx.WriteTimeout) as error:
            raise Fault(
                f"no reply within {self.settings.timeout_s:g} s; raise DAYDREAM_JUDGE_TIMEOUT", 408
            ) from error
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL) as error:
            raise Fault(str(error) or "the connection timed out") from error
        except httpx.HTTPError as error:
            raise Fault(f"the connection broke ({error})", 502) from error
        return answer_in(response, bytes(content))

    def _raise_if_hopeless(self, fault: Fault, message: str) -> None:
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


def _worth_retrying(fault: Fault, failures: int) -> bool:
    if (fault.resets_in if fault.wait is None else fault.wait) > MAX_WAIT_SECONDS:
        return False
    # OpenRouter's 402 passes only when it carries Retry-After: then it is a limit on calls in flight.
    if fault.status == 429 or (fault.status == 402 and fault.wait is not None):
        return failures < RATE_LIMITED_TRIES
    return failures < TRIES and (fault.status is None or fault.status == 408 or fault.status >= 500)
