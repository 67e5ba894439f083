"""Paid questions: reuse what is cached, say what the rest will cost, keep to a budget, store each answer."""

import json
import math
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.pricing.price_list import price
from daydream.judging.cache import ScoreCache
from daydream.judging.model.asking import JudgeAnswer, Question, ask, concurrently
from daydream.judging.model.client import Client, JudgeEndpoint, Usage
from daydream.support.progress import notice, progress, warn
from daydream.support.wording import counted

_CHARACTERS_PER_TOKEN = 3.5
_THINKING_KIND = "thinking-tokens"
"""In the cache: the room for thinking that a model turned out to need."""
_OUTAGE = 25
"""After this many questions in a row have failed, the rest are not asked."""


@dataclass
class Budget:
    """What one command may spend, in US dollars, over all its jobs."""

    limit: float | None = None
    spent: float = 0

    def __post_init__(self) -> None:
        if self.limit is not None and not (isinstance(self.limit, int | float) and self.limit >= 0):
            raise DaydreamError(f"--max-cost is {self.limit!r}; give an amount in US dollars, 0 or more.")

    @property
    def left(self) -> float:
        return math.inf if self.limit is None else self.limit - self.spent


def cached(cache: ScoreCache, kind: str, keys: Iterable[str]) -> dict[str, JudgeAnswer]:
    """The stored answers. One that cannot be read is reported, and counts as absent."""
    found, unreadable = {}, 0
    for key, text in cache.get_many(kind, keys).items():
        try:
            entry = json.loads(text)
            found[key] = JudgeAnswer(dict(entry["answer"]), None, Usage(**entry["usage"]), reused=True)
        except (ValueError, TypeError, KeyError):
            unreadable += 1
    if unreadable:
        warn(f"{cache.path} holds {unreadable:,} answers that cannot be read; they count as not judged.")
    return found


def entry(answer: Mapping[str, Any], usage: Usage | None = None) -> str:
    """An answer as the cache holds it."""
    return json.dumps({"answer": answer, "usage": asdict(usage or Usage())})


def usage_columns(outcomes: Collection[JudgeAnswer]) -> dict[str, Any]:
    """A judgment's usage: what its answers cost whenever they were bought, and what was spent just now."""
    paid = [outcome for outcome in outcomes if outcome.usage.requests]
    whole = sum((outcome.usage for outcome in paid), Usage())
    now = sum((outcome.usage for outcome in paid if not outcome.reused), Usage())
    reused = bool(outcomes) and all(outcome.reused for outcome in outcomes)
    return vars(whole) | {"requests": now.requests, "spent_usd": now.cost_usd, "reused": reused}


def _price(settings: JudgeEndpoint, usage: Usage) -> float | None:
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    return price(settings.model, usage.input_tokens, usage.output_tokens, usage.cached_tokens or 0)


def _expected(question: Question) -> Usage:
    tokens = math.ceil((len(question.system) + len(question.user)) / _CHARACTERS_PER_TOKEN)
    return Usage(requests=1, input_tokens=tokens, output_tokens=question.expected_tokens)


def dollars(amount: float) -> str:
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    return f"${amount:.2g}" if amount >= 1e-4 else "under $0.0001"


def announce(settings: JudgeEndpoint, questions: Collection[Question], budget: Budget, purpose: str) -> None:
    """Say what the questions will cost, and refuse them if that is over the budget."""
    if not questions:
        return
    settings.require_key()
    total = sum(map(_expected, questions), Usage())
    # Priced as so many average calls, because some models charge more for one very long prompt.
    count = total.requests
    each = Usage(
        requests=1,
        input_tokens=(total.input_tokens or 0) // count,
        output_tokens=(total.output_tokens or 0) // count,
    )
    cost = None if (one := _price(settings, each)) is None else one * count
    estimate = f"about {dollars(cost)}" if cost is not None else "its price is not known"
    calls = f"{counted(count, 'call')} to {settings.model} at {settings.host}"
    notice(f"{purpose}: {calls}, about {total.input_tokens:,} input tokens; {estimate}.")
    if budget.limit is not None and (cost > budget.left if cost is not None else budget.left <= 0):
        raise DaydreamError(
            f"{purpose} would go over --max-cost {budget.limit:g} ({estimate}), so nothing was asked; "
            "raise it, or select fewer runs."
        )


class _Meter:
    """Decides whether another call may start, from what the calls so far have cost."""

    def __init__(self, settings: JudgeEndpoint, budget: Budget) -> None:
        self.settings, self.budget = settings, budget
        self.dearest: float | None = None
        self.failures_in_a_row = 0
        self.unpriced = False

    def record(self, outcome: JudgeAnswer) -> None:
        if outcome.reused:
            return
        self.failures_in_a_row = self.failures_in_a_row + 1 if outcome.error else 0
        if (cost := outcome.usage.cost_usd) is not None:
            self.budget.spent += cost
            self.dearest = max(cost, self.dearest or 0)
        elif outcome.value is not None or outcome.usage.input_tokens is not None:
            self.unpriced = True

    def stop_reason(self, in_flight: int = 0) -> str | None:
        if self.failures_in_a_row >= _OUTAGE:
            return f"the judge had failed {_OUTAGE} times in a row"
        if self.budget.limit is None:
            return None
        if self.unpriced:
            return (
                "--max-cost cannot be kept, as the cost is neither reported nor in the price list; "
                "leave it out, or price the model in ~/.daydream/prices.toml"
            )
        if (in_flight + 1) * (self.dearest or 0) > self.budget.left + 1e-9:
            return f"--max-cost {self.budget.limit:g} was reached"
        return None

    def has_room(self, in_flight: int) -> bool:
        # Under a budget the first call goes alone, to learn what a call really costs.
        learning = self.budget.limit is not None and self.dearest is None
        return in_flight < (1 if learning else self.settings.concurrency) and not self.stop_reason(in_flight)


def buy(
    cache: ScoreCache,
    kind: str,
    questions: Mapping[str, Question],
    settings: JudgeEndpoint,
    budget: Budget,
    purpose: str,
    *,
    force: bool = False,
    keep_as: str | None = None,
) -> dict[str, JudgeAnswer]:
    """Ask each question, by its cache key. A valid answer is committed as it arrives; a failure is not.

    ``force`` drops the earlier answers, or moves them to the kind ``keep_as``. It waits for the first
    question to end, so that a wrong key or model costs nothing.
    """
    if not questions:
        return {}
    outcomes, meter = {}, _Meter(settings, budget)
    outdated, turn = set(questions if force else ()), threading.Lock()
    with Client(settings) as client, progress(purpose, len(questions)) as advance:
        if (remembered := cache.get(_THINKING_KIND, settings.judge) or "").isdecimal():
            client.thinking_tokens = int(remembered)
        usual_thinking = client.thinking_tokens

        def answer(key: str) -> JudgeAnswer:
            with cache.claim(key):
                if key not in outdated and (found := cached(cache, kind, [key])):
                    return found[key]  # another process has just paid for it
                outcome = ask(client, questions[key])
                with turn:
                    if outdated:
                        cache.forget(kind, outdated, keep_as=keep_as)
                        outdated.clear()
                usage = outcome.usage
                if usage.cost_usd is None:
                    usage = replace(usage, cost_usd=_price(settings, usage))
                if outcome.value is not None:
                    cache.put(kind, key, entry(outcome.value, usage))
                if client.thinking_tokens > usual_thinking:
                    cache.put(_THINKING_KIND, settings.judge, str(client.thinking_tokens))
                return outcome._replace(usage=usage)

        for key, outcome in concurrently(answer, questions, meter.has_room):
            outcomes[key] = outcome
            meter.record(outcome)
            advance(1)
    unasked = JudgeAnswer(None, f"not asked: {meter.stop_reason()}")
    outcomes = {key: outcomes.get(key, unasked) for key in questions}
    _sum_up(outcomes.values(), purpose)
    return outcomes


def _sum_up(outcomes: Collection[JudgeAnswer], purpose: str) -> None:
    errors = Counter(outcome.error for outcome in outcomes if outcome.error)
    spent = usage_columns(outcomes)["spent_usd"]
    cost = "" if spent is None else f", for {dollars(spent)}"
    notice(f"{purpose}: {len(outcomes) - errors.total():,} of {len(outcomes):,} answered{cost}.")
    for error, count in errors.most_common(3):
        warn(f"{count:,} left unscored ({error}). Run it again, without --force, to ask for these.")
