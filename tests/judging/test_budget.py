import json
from pathlib import Path

import pytest

import daydream
from daydream.evidence.model import from_frames
from daydream.judging.assess_and_match import judged
from tests.support.judging import NULL_USER, SQL_SEARCH, TYPO, answer, contest_tables, history
from tests.support.provider import Reply


@pytest.fixture
def priced(monkeypatch):
    Path("prices.toml").write_text('[prices."judge-1"]\ninput = 10\ncached_input = 1\noutput = 100\n')
    monkeypatch.setenv("DAYDREAM_PRICES_FILE", "prices.toml")


def billing(cost):
    return lambda request: Reply(json.dumps(answer(request)), cost=cost)


def test_calls_and_cost_are_estimated_first_and_spend_follows_the_price_list(provider, priced, capsys):
    spent = daydream.assess(history(), "model").judgments["spent_usd"]
    # 800 fresh tokens at $10, 200 cached at $1 and 50 out at $100 a million.
    assert spent.to_list() == pytest.approx([0.0132] * 3)
    before, after = capsys.readouterr().err.splitlines()
    assert "3 calls to judge-1 at 127.0.0.1" in before
    assert "about $0." in before
    assert "3 of 3 answered, for $0.04" in after


def test_an_estimate_over_the_limit_asks_nothing(provider, priced):
    with pytest.raises(daydream.DaydreamError, match="nothing was asked"):
        daydream.assess(history(), "model", max_cost=0.01)
    assert provider.requests == []


def test_asking_stops_at_the_limit_and_resumes_later(provider):
    provider.script = billing(0.3)
    rows = daydream.assess(history(range(1, 11)), "model", max_cost=1).judgments
    assert len(provider.requests) == 3
    assert rows.filter(state="failed")["error"].to_list() == ["not asked: --max-cost 1 was reached"] * 7
    assert daydream.assess(history(range(1, 11)), "model").scores.height == 70
    assert len(provider.requests) == 10


def test_a_limit_that_cannot_be_measured_stops_after_one_call(provider, capsys):
    daydream.assess(history(), "model", max_cost=5)
    assert len(provider.requests) == 1
    assert "neither reported nor in the price list" in capsys.readouterr().err


def test_one_limit_covers_both_jobs(provider):
    provider.script = billing(0.25)
    evidence = from_frames(**contest_tables([NULL_USER, SQL_SEARCH, TYPO], [NULL_USER, TYPO]))
    assert judged(evidence, "model", max_cost=1).judgments["spent_usd"].to_list() == [0.25, 0.75]


@pytest.mark.parametrize("limit", [-1, float("nan"), "a lot"])
def test_a_limit_that_is_no_amount(limit):
    with pytest.raises(daydream.DaydreamError, match="US dollars"):
        daydream.assess(history(), "model", max_cost=limit)
