"""The event stream of ``pi --mode json``, as the turns of a trajectory."""

import json
from collections.abc import Callable
from typing import Any

from daydream.evidence.usage import Usage
from daydream.execution.review.recording.trajectory import Turn


class PiStream:
    """Feed it lines. Each of the model's turns goes to ``on_turn``, and later gains its tools' results."""

    def __init__(self, on_turn: Callable[[Turn], None]) -> None:
        self._on_turn = on_turn
        self._settled = False
        self._stop_reason: str | None = None
        self.last: Turn | None = None
        self.requested_model: str | None = None

    def feed(self, line: bytes) -> None:
        try:
            event = json.loads(line)
        except ValueError:
            return  # Pi prints a few notices as plain text.
        match event:
            # Other events repeat the message, and would count its usage again.
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                self._stop_reason, self.requested_model = message.get("stopReason"), message.get("model")
                self.last = _turn(message)
                self._on_turn(self.last)
            case {"type": "tool_execution_end", "toolCallId": call, "result": dict(result)} if self.last:
                self.last.results[call] = (_joined(result, "text"), bool(event.get("isError")))
            case {"type": "compaction_end", "result": {"summary": str(summary), "usage": dict(usage)}}:
                self._on_turn(Turn(summary, model=self.requested_model, usage=_usage(usage)))
            case {"type": "agent_settled"}:
                self._settled = True

    @property
    def answer(self) -> str:
        return self.last.message if self.last else ""

    @property
    def cut_off(self) -> bool:
        """The model ran into its limit on output."""
        return self._settled and self._stop_reason == "length"

    @property
    def failure(self) -> str | None:
        """Why there is no answer. Pi exits with 0 after a provider's error, so only the stream can tell."""
        if self.last and self.last.error:
            return f"the provider failed: {self.last.error}"
        if not self._settled or self._stop_reason not in ("stop", "length"):
            return "Pi stopped before the model had answered"
        return None


def _joined(message: dict[str, Any], kind: str) -> str:
    return "".join(part.get(kind, "") for part in message.get("content") or () if part.get("type") == kind)


def _turn(message: dict[str, Any]) -> Turn:
    calls = [part for part in message.get("content") or () if part.get("type") == "toolCall"]
    failed = message.get("stopReason") == "error"
    return Turn(
        _joined(message, "text"),
        reasoning=_joined(message, "thinking"),
        model=message.get("responseModel") or message.get("model"),
        usage=_usage(message.get("usage") or {}),
        cache_write_tokens=(message.get("usage") or {}).get("cacheWrite", 0),
        calls={call["id"]: (call["name"], call.get("arguments") or {}) for call in calls},
        error=(message.get("errorMessage") or "no reason given") if failed else None,
    )


def _usage(usage: dict[str, Any]) -> Usage:
    """Pi leaves cached tokens out of its input, reports unknown counts as 0, and guesses unbilled costs."""
    sent = sum(usage.get(name, 0) for name in ("input", "cacheRead", "cacheWrite"))
    if not sent and not usage.get("output"):
        return Usage()
    cost = usage.get("cost") or {}
    billed = cost.get("total") if cost.get("totalFromProvider") else None
    return Usage(sent, usage.get("cacheRead", 0), usage.get("output", 0), billed)
