"""Faults of the provider. The error shapes are those of OpenRouter's documentation."""

import json
import socket
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import jsonschema
import pytest

import daydream
from daydream.judging.model.client import OPENROUTER, Client, JudgeEndpoint
from tests.support import provider as loopback
from tests.support.judging import NULL_USER, answer, contest, edges, history, verdict
from tests.support.provider import Reply


def match_one():
    return daydream.match(contest([NULL_USER], [NULL_USER]), "model")


@pytest.mark.parametrize("fault", [Reply(status=429), Reply(status=500), Reply(drop=True)])
def test_a_rate_limit_a_server_error_and_a_dropped_connection_are_retried(provider, fault):
    provider.script = [fault, verdict(True)]
    assert edges(match_one()) == [("f1", "g1")]
    assert len(provider.requests) == 2


def test_a_time_out_is_retried_and_then_leaves_the_run_unscored(provider, monkeypatch):
    monkeypatch.setenv("DAYDREAM_JUDGE_TIMEOUT", "0.3")
    provider.script = [Reply(hang=True)]
    [failed] = match_one().judgments.to_dicts()
    assert (failed["state"], failed["requests"]) == ("failed", 3)
    assert "no reply within 0.3 s" in failed["error"]


def test_a_model_on_this_machine_is_reached_without_the_proxy(provider, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "example.com")
        provider.script = [verdict(True)]
        assert edges(match_one()) == [("f1", "g1")]


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True), (402, False)])
def test_retry_after_is_honoured(provider, status, as_date):
    arrivals = []

    def script(request):
        arrivals.append(time.monotonic())
        wait = format_datetime(datetime.now(UTC) + timedelta(seconds=2), usegmt=True) if as_date else "1"
        return verdict(True) if request.number else Reply(status=status, headers={"Retry-After": wait})

    provider.script = script
    assert edges(match_one()) == [("f1", "g1")]
    assert arrivals[1] - arrivals[0] >= 0.99


def test_a_retry_after_of_a_day_is_not_waited_for(provider):
    provider.script = [Reply(status=429, headers={"Retry-After": 86400})]
    assert "wait 86400 s" in match_one().judgments["error"][0]
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 502, "message": "Provider returned error", "metadata": {"provider_name": "X"}}},
        {"choices": [{"finish_reason": "error", "message": {"content": json.dumps(verdict(False))}}]},
        {"choices": [{"error": {"code": 429, "message": "Slow down"}, "message": {"content": ""}}]},
        {"choices": []},
        "<html>Bad gateway</html>",
    ],
)
def test_an_error_inside_a_200_reply_is_retried(provider, monkeypatch, body):
    encode, raw = loopback._encode, (body if isinstance(body, str) else json.dumps(body)).encode()
    monkeypatch.setattr(
        loopback, "_encode", lambda *sent: encode(*sent) if sent[0].number else ("text/plain", raw)
    )
    assert edges(match_one()) == [("f1", "g1")]
    assert len(provider.requests) == 2


def test_a_lasting_500_leaves_the_run_unscored_and_uncached(provider, capsys):
    provider.script = [Reply(f"No capacity for {provider.key}", status=500, headers={"Retry-After": 0})]
    [failed] = match_one().judgments.to_dicts()
    assert (failed["state"], len(provider.requests)) == ("failed", 3)
    assert "HTTP 500" in failed["error"]
    assert provider.key not in failed["error"] + capsys.readouterr().err
    provider.script = answer
    assert edges(match_one()) == [("f1", "g1")]


def test_an_outage_ends_the_asking(provider):
    provider.script = [Reply("Flagged", status=403)]
    findings = [f"Finding {number}" for number in range(200)]
    assert daydream.match(contest(findings, [NULL_USER]), "model").judgments["state"].to_list() == ["failed"]
    assert len(provider.requests) <= 25 + 8


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (Reply(status=401), "DAYDREAM_JUDGE_API_KEY"),
        (Reply(status=402), "add credit"),
        (Reply("judge-1 is not a valid model ID", status=400), "DAYDREAM_JUDGE_MODEL"),
        (Reply(status=307, headers={"Location": "/v2/chat/completions"}), "redirects are not followed"),
    ],
)
def test_a_fault_that_every_request_would_meet_stops_the_work(provider, reply, remedy):
    provider.script = [reply]
    with pytest.raises(daydream.DaydreamError, match=remedy):
        daydream.assess(history(range(1, 30)), "model")
    assert len(provider.requests) <= 8


def test_an_endpoint_that_is_not_listening(provider, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DAYDREAM_JUDGE_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(daydream.DaydreamError, match="Cannot reach the judge"):
            match_one()


def test_options_that_a_reasoning_model_refuses_are_dropped(provider):
    provider.script = [
        Reply("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", status=400),
        Reply("Unsupported value: 'temperature' does not support 0 with this model.", status=400),
        verdict(True),
    ]
    assert edges(match_one()) == [("f1", "g1")]
    assert set(provider.requests[-1].body) == {
        "model",
        "messages",
        "max_completion_tokens",
        "response_format",
    }


def test_concurrency_is_bounded(provider, monkeypatch):
    monkeypatch.setenv("DAYDREAM_JUDGE_CONCURRENCY", "3")
    together, inside, most = threading.Barrier(3, timeout=60), set(), []

    def script(request):
        inside.add(request.number)
        together.wait()
        time.sleep(0.05)
        most.append(len(inside))
        inside.remove(request.number)
        return answer(request)

    provider.script = script
    daydream.assess(history(range(1, 10)), "model")
    assert max(most) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"MODEL": " "}, "DAYDREAM_JUDGE_MODEL"),
        ({"BASE_URL": "localhost:11434"}, "not a plain web address"),
        ({"BASE_URL": "https://me:secret@judge.invalid"}, "not a plain web address"),
        ({"BASE_URL": "http://judge.invalid/v1", "API_KEY": "key"}, "unencrypted"),
        ({"BASE_URL": "https://judge.invalid/v1?key=secret"}, "in no other query"),
        ({"API_KEY": "“key”"}, "copy it again"),
        ({"CONCURRENCY": "many"}, "CONCURRENCY is 'many'"),
        ({"TIMEOUT": "nan"}, "TIMEOUT is 'nan'"),
    ],
)
def test_bad_settings(settings, message):
    environment = {f"DAYDREAM_JUDGE_{name}": value for name, value in ({"MODEL": "m"} | settings).items()}
    with pytest.raises(daydream.DaydreamError, match=message):
        JudgeEndpoint.from_environment(environment=environment)


def test_the_openrouter_key_goes_to_openrouter_alone():
    environment = {"DAYDREAM_JUDGE_MODEL": "m", "OPENROUTER_API_KEY": "key"}
    assert JudgeEndpoint.from_environment(environment=environment) == JudgeEndpoint("m", OPENROUTER, "key")
    environment["DAYDREAM_JUDGE_BASE_URL"] = "https://judge.invalid/v1/"
    assert JudgeEndpoint.from_environment(environment=environment) == JudgeEndpoint(
        "m", "https://judge.invalid/v1"
    )


def test_the_verifiers_modules_load_no_analysis_library():
    code = (
        "import sys, daydream.judging.model.pair_question, daydream.judging.one_to_one; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "numpy", "scipy", "pydantic", "msgspec", "yaml"} & set(loaded)


def send_raw(monkeypatch, first_body):
    """The first reply keeps its scripted status and headers, and has this body."""
    encode, raw = loopback._encode, json.dumps(first_body).encode()
    monkeypatch.setattr(
        loopback, "_encode", lambda *sent: encode(*sent) if sent[0].number else ("application/json", raw)
    )


def limits(provider):
    return [request.body["max_tokens"] for request in provider.requests]


@pytest.mark.parametrize(
    "cut_off",
    [
        Reply(finish_reason="length"),
        Reply(
            "Could not finish the message because max_tokens or model output limit was reached.", status=400
        ),
    ],
)
def test_the_room_that_a_reasoning_model_needs_is_found_and_remembered(provider, cut_off):
    provider.script = lambda request: verdict(True) if request.body["max_tokens"] > 20_000 else cut_off
    assert edges(match_one()) == [("f1", "g1")]
    assert edges(daydream.match(contest(["Another."], [NULL_USER]), "model")) == [("f1", "g1")]
    first, raised, later = limits(provider)
    assert 8000 < first < 20_000 < raised == later


def test_a_limit_that_the_user_sets_is_kept_and_named(provider, monkeypatch):
    monkeypatch.setenv("DAYDREAM_JUDGE_MAX_TOKENS", "300")
    provider.script = [Reply(finish_reason="length")]
    assert "set DAYDREAM_JUDGE_MAX_TOKENS higher" in match_one().judgments["error"][0]
    assert limits(provider) == [300, 300]


@pytest.mark.parametrize(
    "refusal",
    [
        Reply(
            "max_tokens is too large: 8864. This model supports at most 4096 completion tokens.", status=400
        ),
        Reply("This model's maximum context length is 4096 tokens.", status=400),
        Reply("This request requires more credits, or fewer max_tokens.", status=402),
    ],
)
def test_a_limit_above_what_the_model_allows_is_lowered(provider, refusal):
    provider.script = lambda request: verdict(True) if request.body["max_tokens"] <= 4096 else refusal
    assert edges(match_one()) == [("f1", "g1")]


def test_the_error_of_the_provider_behind_openrouter_is_read(provider, monkeypatch):
    theirs = {"error": {"message": "'response_format' is not supported with this model."}}
    error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": json.dumps(theirs)}}
    send_raw(monkeypatch, {"error": error})
    provider.script = [Reply(status=400), verdict(True)]
    assert edges(match_one()) == [("f1", "g1")]
    assert ["response_format" in request.body for request in provider.requests] == [True, False]


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses in seconds, which are noted and skipped."""
    noted = []

    def note(client, moment):
        if moment:
            noted.append(moment - time.monotonic())
        return True

    monkeypatch.setattr(Client, "_wait_until", note)
    return noted


def test_a_rate_limit_of_a_minute_without_a_header_is_outlasted(provider, pauses):
    provider.script = lambda request: verdict(True) if sum(pauses) > 62 else Reply(status=429)
    assert edges(match_one()) == [("f1", "g1")]


@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "1m40s"},
        lambda: {"x-ratelimit-remaining-requests": 9, "x-ratelimit-reset-tokens": "99.9s"},
        lambda: {"X-RateLimit-Reset": int(1000 * (time.time() + 100))},
        lambda: {"retry-after-ms": 100_000},
    ],
)
def test_the_reset_headers_say_how_long_to_wait(provider, pauses, headers):
    provider.script = lambda request: (
        verdict(True) if request.number else Reply(status=429, headers=headers())
    )
    assert edges(match_one()) == [("f1", "g1")]
    assert pauses == [pytest.approx(100, abs=20)]


def test_an_empty_openai_account_is_no_rate_limit(provider, monkeypatch):
    send_raw(monkeypatch, {"error": {"code": "insufficient_quota", "message": "You exceeded your quota."}})
    provider.script = [Reply(status=429)]
    with pytest.raises(daydream.DaydreamError, match="add credit"):
        match_one()


def test_the_providers_own_bill_counts_when_the_key_is_the_users(provider, monkeypatch):
    usage = {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1.0}}
    send_raw(monkeypatch, {"choices": [{"message": {"content": json.dumps(verdict(True))}}], "usage": usage})
    judged = daydream.match(contest(["One.", "Two."], [NULL_USER]), "model", max_cost=1.5)
    assert judged.judgments["cost_usd"].to_list() == [1.05]
    assert "--max-cost 1.5 was reached" in judged.judgments["error"][0]


def test_an_azure_address_keeps_its_api_version_and_gets_the_key_in_its_header(provider, monkeypatch):
    monkeypatch.setenv("DAYDREAM_JUDGE_BASE_URL", f"{provider.url}/chat/completions?api-version=2024-10-21")
    assert edges(match_one()) == [("f1", "g1")]
    [request] = provider.requests
    assert (request.path, request.headers["api-key"]) == (
        "/v1/chat/completions?api-version=2024-10-21",
        provider.key,
    )


def test_a_local_server_whose_queue_times_out_gets_fewer_calls_at_once(provider, monkeypatch, capsys):
    monkeypatch.setenv("DAYDREAM_JUDGE_TIMEOUT", "2")
    monkeypatch.setenv("DAYDREAM_JUDGE_CONCURRENCY", "2")
    provider.script = lambda request: Reply(hang=True) if request.number < 2 else verdict(True)
    assert len(edges(daydream.match(contest(["One.", "Two."], [NULL_USER]), "model"))) == 2
    assert "gets 1 from here on; set DAYDREAM_JUDGE_CONCURRENCY" in capsys.readouterr().err


@pytest.mark.parametrize("knows_schemas", [True, False])
def test_after_a_reply_of_the_wrong_shape_the_server_is_asked_to_enforce_the_schema(provider, knows_schemas):
    provider.script = [{"same": "yes"}, *([] if knows_schemas else [Reply(status=400)]), verdict(True)]
    assert edges(match_one()) == [("f1", "g1")]
    first, second, *third = (request.body["response_format"] for request in provider.requests)
    assert [first, *third] == [{"type": "json_object"}] * (1 if knows_schemas else 2)
    jsonschema.validate(verdict(True), second["json_schema"]["schema"])
