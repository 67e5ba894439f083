"""Put questions to a model, several at once, and accept only whole, valid answers. A light module."""

import json
import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from daydream.judging.model.client import Client, Usage

ASKS = 2
"""A reply that is not valid is asked for once more, and then the question is left unanswered."""
_MAX_OBJECT_STARTS = 2000
_CUT_OFF = "it was cut off"

Item = TypeVar("Item")
Result = TypeVar("Result")


class Invalid(ValueError):
    """An answer breaks its schema. The message says how."""


class Question(NamedTuple):
    system: str
    user: str
    check: Callable[[Any], dict[str, Any]]
    """Returns the answer in its stored form, or raises ``Invalid``."""
    expected_tokens: int
    """About how long the answer is."""
    schema: dict[str, Any] | None = None
    """The answer's JSON schema. After a reply of the wrong shape, the server is asked to enforce it."""


class JudgeAnswer(NamedTuple):
    """A checked answer, or in ``error`` why there is none."""

    value: dict[str, Any] | None
    error: str | None = None
    usage: Usage = Usage()
    reused: bool = False


def object_schema(**fields: Any) -> dict[str, Any]:
    """The JSON schema of an object with exactly these fields."""
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def ask(client: Client, question: Question) -> JudgeAnswer:
    usage, complaint = Usage(), ""
    for _ in range(ASKS):
        again = complaint and f"\n\nYour last reply was not usable: {complaint}. Send the JSON object alone."
        messages = [
            {"role": "system", "content": question.system},
            {"role": "user", "content": question.user + again},
        ]
        reply = client.complete(
            messages, 512 + 2 * question.expected_tokens, question.schema if complaint else None
        )
        usage += reply.usage
        if reply.error:
            return JudgeAnswer(None, reply.error, usage)
        if reply.cut_off:
            complaint = _CUT_OFF
            continue
        try:
            return JudgeAnswer(read_answer(reply.text, question.check), None, usage)
        except Invalid as error:
            complaint = str(error)
    remedy = "; set DAYDREAM_JUDGE_MAX_TOKENS higher" if complaint == _CUT_OFF else ""
    return JudgeAnswer(None, f"no valid reply in {ASKS} tries: {complaint}{remedy}", usage)


def read_answer(text: str, check: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """The one valid JSON object in a reply, which may have prose or a code fence around it.

    Nothing is repaired. Two valid objects that differ are no answer: one may be quoted from the review.
    """
    text = re.sub(r"\A\s*<think>.*?(</think>|\Z)", "", text, flags=re.DOTALL)
    answers: list[dict[str, Any]] = []
    complaint, longest = "it holds no complete JSON object", 0
    for value, length in _objects(text):
        try:
            if (answer := check(value)) not in answers:
                answers.append(answer)
        except Invalid as error:
            if length > longest:
                complaint, longest = str(error), length
    if len(answers) != 1:
        raise Invalid("it holds several different answers" if answers else complaint)
    return answers[0]


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object, unless a key is given two values."""
    value = dict(pairs)
    if repeated := [key for key, item in pairs if value[key] is not item and value[key] != item]:
        raise Invalid(f"the key {repeated[0][:40]!r} has two values")
    return value


def _objects(text: str) -> Iterator[tuple[Any, int]]:
    decoder, position = json.JSONDecoder(object_pairs_hook=unique_keys), 0
    for _ in range(_MAX_OBJECT_STARTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # What lies inside a broken object is part of it, and no answer of its own.
            position = max(error.pos, start + 1)
        except Invalid:
            raise
        except (ValueError, RecursionError):
            return
        else:
            yield value, position - start


def concurrently(
    work: Callable[[Item], Result], items: Iterable[Item], has_room: Callable[[int], bool]
) -> Iterator[tuple[Item, Result]]:
    """Yield each item with its result as it arrives.

    ``has_room`` is given the number in flight, and says whether to start another; if none is in flight and
    it says no, the work ends. After an error, the items in flight finish and then the error is raised. The
    threads are daemons, so that Ctrl-C need not wait for a slow reply.
    """
    finished: queue.SimpleQueue[tuple[Item, Any, Exception | None]] = queue.SimpleQueue()

    def run(item: Item) -> None:
        try:
            finished.put((item, work(item), None))
        except Exception as error:
            finished.put((item, None, error))

    waiting, in_flight, failure = list(items)[::-1], 0, None
    while True:
        while waiting and not failure and has_room(in_flight):
            threading.Thread(target=run, args=(waiting.pop(),), daemon=True).start()
            in_flight += 1
        if not in_flight:
            break
        item, result, error = finished.get()
        in_flight -= 1
        failure = failure or error
        if not error:
            yield item, result
    if failure:
        raise failure
