"""Streams recorded from the real Pi."""

import pytest

from daydream.evidence.usage import Usage
from daydream.execution.review.backends.pi_events import PiStream
from daydream.execution.review.recording.trajectory import Turn, total_usage


def play(lines):
    turns = []
    stream = PiStream(turns.append)
    for line in [b"A notice in plain text", b"[]", *lines]:
        stream.feed(line)
    return stream, turns


def recorded(samples, name):
    return (samples / "pi" / f"{name}.jsonl").read_bytes().splitlines()


def test_input_includes_the_cache_and_an_estimated_cost_is_unknown(samples):
    stream, turns = play(recorded(samples, "success-tool-call"))
    assert stream.failure is None and "add() subtracts" in stream.answer
    assert total_usage(turns) == Usage(2000, 400, 100, None)
    assert turns[0].results == {"call_1": ("def add(a, b):\n    return a - b\n", False)}


def test_a_billed_cost_is_kept_but_never_as_part_of_a_total(samples):
    _, turns = play(recorded(samples, "success-openrouter-cost"))
    assert total_usage(turns).cost_usd == pytest.approx(2 * turns[0].usage.cost_usd)
    assert total_usage([*turns, Turn("", usage=Usage(10, 0, 1))]).cost_usd is None


@pytest.mark.parametrize("status", ["401", "500-retries"])
def test_a_provider_error_is_a_failure_though_pi_exits_0(samples, status):
    stream, turns = play(recorded(samples, f"error-{status}"))
    assert status[:3] in stream.failure
    assert total_usage(turns) == Usage()


def test_a_stream_that_ends_early_is_a_failure(samples):
    assert play(recorded(samples, "success-tool-call")[:-1])[0].failure
