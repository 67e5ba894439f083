"""What a provider's reply says: its text and usage, or its fault and how long to wait. A light module."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from daydream.evidence.usage import Usage as TokenUsage
from daydream.support.dates import as_utc

if TYPE_CHECKING:
    import httpx

_SECONDS_IN = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


@dataclass(frozen=True)
class Usage(TokenUsage):
    """What requests used. A figure that no reply reported is None."""

    requests: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        sums: list[Any] = [
            theirs if ours is None else ours + (theirs or 0)
            for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        ]
        return Usage(*sums)


class Fault(Exception):
    """One request failed. ``status`` is None when no answer came.

    ``wait`` is the provider's ``Retry-After``, and ``resets_in`` the time until its rate limit starts anew.
    """

    def __init__(
        self, message: str, status: int | None = None, wait: float | None = None, resets_in: float = 0
    ) -> None:
        super().__init__(message)
        self.status, self.wait, self.resets_in = status, wait, resets_in


def answer_in(response: "httpx.Response", content: bytes) -> dict[str, Any]:
    """The JSON object of a reply that reports no fault."""
    try:
        answer = json.loads(content)
    except (ValueError, RecursionError):
        answer = None
    if not response.is_success:
        error = answer.get("error") or answer if isinstance(answer, dict) else response.reason_phrase
        raise _fault(error, response.status_code, response.headers)
    if not isinstance(answer, dict):
        raise Fault("the reply is not a JSON object", 502)
    if answer.get("error"):
        raise _fault(answer["error"], None, response.headers)
    return answer


def _fault(error: Any, status: int | None, headers: Mapping[str, str]) -> Fault:
    """An error inside a 200 reply has no ``status``, and stands for the one that its code names."""
    code = _field(error, "code")
    status = status or (code if isinstance(code, int) and 400 <= code < 600 else 502)
    # OpenRouter passes on the error and the headers of the provider behind it.
    metadata = _field(error, "metadata")
    text = ": ".join(filter(None, [_message(error), _message(_field(metadata, "raw"))]))
    passed_on = given if isinstance(given := _field(metadata, "headers"), dict) else {}
    told = {name.lower(): str(value) for name, value in (*passed_on.items(), *headers.items())}
    wait, resets_in = _retry_after(told), _resets_in(told) if status == 429 else 0
    if code == "insufficient_quota":
        status = 402  # OpenAI reports an empty account as a 429, which no waiting would end
    asked = f", wait {wait or round(resets_in):g} s" if wait or resets_in >= 1 else ""
    return Fault(f"HTTP {status}{asked}: {text}".removesuffix(": "), status, wait, resets_in)


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else None


def _message(error: Any) -> str:
    """The words of an error, which may be a text, an object, or a text that holds an object as JSON."""
    if isinstance(error, str) and error.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            error = json.loads(error)
    if isinstance(error, list) and error:
        error = error[0]
    error = _field(error, "error") or error
    return str((_field(error, "message") if isinstance(error, dict) else error) or "")


def text_of(answer: Mapping[str, Any]) -> tuple[str, bool]:
    choices = answer.get("choices")
    if not (isinstance(choices, list) and choices and isinstance(choice := choices[0], dict)):
        raise Fault("the reply has no choices", 502)
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise _fault(choice.get("error") or "the provider failed while answering", None, {})
    text = message.get("content") if isinstance(message := choice.get("message"), dict) else None
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    return text if isinstance(text, str) else "", choice.get("finish_reason") == "length"


def usage_of(reported: Any) -> Usage:
    def figure(holder: Any, name: str, kinds: tuple[type, ...] = (int,)) -> Any:
        value = _field(holder, name)
        return value if type(value) in kinds and 0 <= value < 1e12 else None

    details, cost = _field(reported, "prompt_tokens_details"), figure(reported, "cost", (int, float))
    if _field(reported, "is_byok") is True:
        # With the user's own provider key, `cost` is only OpenRouter's fee. The fee alone is no known cost.
        upstream = figure(_field(reported, "cost_details"), "upstream_inference_cost", (int, float))
        cost = None if upstream is None else upstream + (cost or 0)
    return Usage(
        input_tokens=figure(reported, "prompt_tokens"),
        cached_tokens=figure(details, "cached_tokens"),
        output_tokens=figure(reported, "completion_tokens"),
        cost_usd=cost,
    )


def _number(text: str | None) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text or "")):
            return max(number, 0)
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The header is a number of seconds or an HTTP date. OpenAI and Azure add one in milliseconds."""
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    header = headers.get("retry-after", "")
    if (seconds := _number(header)) is not None:
        return seconds
    try:
        return max((as_utc(parsedate_to_datetime(header)) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, OverflowError):
        return None


def _resets_in(headers: Mapping[str, str]) -> float:
    """OpenRouter gives a moment in milliseconds, and OpenAI a span such as ``1m30s`` for each limit."""
    if (reset := _number(headers.get("x-ratelimit-reset"))) is not None:
        seconds = reset / 1000 if reset > 1e11 else reset
        return max(seconds - time.time(), 0) if seconds > 1e9 else seconds
    # While requests are left, it is the tokens that ran short.
    limit = "requests" if headers.get("x-ratelimit-remaining-requests", "0") == "0" else "tokens"
    span = headers.get(f"x-ratelimit-reset-{limit}") or headers.get("x-ratelimit-reset-tokens", "")
    parts = re.findall(r"(\d{1,9}(?:\.\d+)?)(ms|h|m|s)", span)
    return _number(span) or sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)
