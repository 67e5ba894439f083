import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import polars as pl
import pytest

import daydream
from daydream.evidence.pricing.price_list import price
from tests.support.trajectories import document, only_run, step, write

DAY = datetime(2026, 8, 17, 12, tzinfo=UTC)


@pytest.fixture
def prices(monkeypatch, tmp_path):
    def use(text):
        monkeypatch.setenv("DAYDREAM_PRICES_FILE", str(write(tmp_path / "prices.toml", text)))

    return use


def priced(*models, **columns):
    usage = {"input_tokens": 1000, "cached_tokens": 800, "output_tokens": 100} | columns
    runs = pl.DataFrame({"run_id": [f"r{n}" for n in range(len(models))], "model": models, **usage})
    return daydream.load(runs.with_columns(started_at=DAY))


def test_reported_then_price_file_then_built_in_then_unavailable(prices):
    prices(
        '[prices."gpt-4o"]\ninput = 10\ncached_input = 1\noutput = 20\n[prices.mine]\ninput = 1\noutput = 2'
    )
    runs = priced(
        "gpt-4o", "gpt-4o", "mine", "gpt-4o-mini", "acme-9", cost_usd=[0.0, None, None, None, None]
    ).runs
    assert runs["cost_source"].to_list() == [
        "reported",
        "price_file",
        "price_file",
        "built_in",
        "unavailable",
    ]
    # OpenAI lists gpt-4o-mini at $0.15, $0.075 cached and $0.60.
    expected = [0, 200 * 10 + 800 + 100 * 20, 1000 + 100 * 2, 200 * 0.15 + 800 * 0.075 + 100 * 0.6]
    assert runs["cost_usd"].to_list() == [*(pytest.approx(cost / 1e6) for cost in expected), None]


def test_kept_prices_spare_the_import_and_never_change_a_cost(tmp_path):
    # o3's price fell on 2025-06-10, and DeepSeek's varies by the hour.
    models = ["o3", "o3", "acme-9", "deepseek-chat", "deepseek-chat"]
    times = [
        "2025-06-09T23:59",
        "2025-06-10T00:00",
        "2025-06-10T00:00",
        "2025-06-10T08:00",
        "2025-06-10T20:00",
    ]
    runs = pl.DataFrame({"model": models, "started_at": times, "input_tokens": 10**6, "output_tokens": 0})
    runs = runs.with_columns(run_id=pl.int_range(5))

    def costs(**options):
        return daydream.load(runs, **options).runs.sort("run_id")["cost_usd"].to_list()

    expected = costs()
    assert expected[:3] == [10, 2, None] and expected[3] > expected[4]
    assert costs(output_dir="out") == costs(output_dir="out") == expected
    kept = tmp_path / "out/evidence/prices"
    kept.write_bytes(kept.read_bytes()[:-9] + b"damaged!!")
    assert costs(output_dir="out") == expected

    runs.head(3).write_csv("runs.csv")
    program = "import sys, daydream; daydream.load('runs.csv', output_dir='out'); print(*sys.modules)"
    assert "genai_prices" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_the_price_file_in_the_home_folder_is_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(".daydream/prices.toml", "\ufeff[prices.acme-1.5]\r\ninput = 1\r\noutput = 0\r\n")
    assert only_run(priced("acme-1.5"))["cost_usd"] == pytest.approx(0.001)


@pytest.mark.parametrize(
    "model",
    ["claude-sonnet-4-5-tuned", "gpt-4o-ours", "my-claude-sonnet-4-5", "hosted_vllm/gpt-4o", "sonnet"],
)
def test_a_near_name_gets_no_price(model):
    assert price(model, 1000, 100) is None


@pytest.mark.parametrize(
    ("model", "provider", "name"),
    [
        ("claude-sonnet-4-5-20250929", "anthropic", "claude-sonnet-4-5"),
        ("openai/gpt-4o", "openai", "gpt-4o"),
        ("openrouter/z-ai/glm-5.2", "openrouter", "z-ai/glm-5.2"),
        ("gemini-2.5-pro", "google", "gemini-2.5-pro"),
        ("deepseek-chat", "deepseek", "deepseek-chat"),
    ],
)
def test_steps_are_priced_as_the_library_prices_requests(model, provider, name):
    requests = [(1000, 800, 100, DAY), (300_000, 1000, 50, DAY.replace(hour=20))]
    steps = [step(n, usage=usage, timestamp=at.isoformat()) for n, (*usage, at) in enumerate(requests, 1)]
    expected = [
        float(
            genai_prices.calc_price(
                genai_prices.Usage(input_tokens=tokens, cache_read_tokens=cached, output_tokens=output),
                name,
                provider_id=provider,
                genai_request_timestamp=at,
            ).total_price
        )
        for tokens, cached, output, at in requests
    ]
    evidence = daydream.load(write("t.json", document(*steps, model=model)))
    assert evidence.steps["cost_usd"].to_list() == pytest.approx(expected)
    assert only_run(evidence)["cost_usd"] == pytest.approx(sum(expected))
    assert price(model, 300_000, 50, 1000, at=requests[1][3]) == pytest.approx(expected[1])


def test_a_total_over_many_requests_is_not_charged_as_one_long_request():
    run = only_run(priced("claude-sonnet-4-5", input_tokens=1_000_000, cached_tokens=0, output_tokens=0))
    assert run["cost_usd"] == pytest.approx(3.0)


def test_a_run_with_an_unpriced_step_is_incomplete_until_its_price_is_given(prices):
    path = write("t.json", document(step(1, usage=(10, 0, 1, 0.5)), step(2, usage=(1_000_000, 0, 0))))
    run = only_run(daydream.load(path, output_dir="out"))
    assert (run["cost_usd"], run["cost_source"]) == (None, "incomplete")
    prices('[prices."acme-1"]\ninput = 2\noutput = 2')
    run = only_run(daydream.load(path, output_dir="out"))
    assert (run["cost_usd"], run["cost_source"]) == (2.5, "reported+price_file")


def test_a_run_without_its_output_tokens_is_not_priced():
    assert only_run(priced("gpt-4o", output_tokens=None))["cost_usd"] is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[prices.m]\ninput = 1", "no output"),
        ("[prices.m]\ninput = -1\noutput = 1", "input is -1"),
        ("[prices.m]\ninput = nan\noutput = 1", "input is nan"),
        ("[prices.m]\ninput = true\noutput = 1", "input is True"),
        ('[prices.m]\ninput = 1\noutput = "2"', "without quotes"),
        ("[prices.m]\ninput = 1\noutput = 2\ncached = 0.1", "'cached' is not one of"),
        ("[prices.m]\ninput = 1,5\noutput = 2", "line 2"),
        ("[m]\ninput = 1\noutput = 2", '[prices."MODEL"]'),
        ("[prices]\nm = 3", "as a table"),
    ],
)
def test_a_bad_price_is_reported_and_not_used(prices, text, complaint):
    prices(text)
    evidence = priced("m")
    assert only_run(evidence)["cost_usd"] is None
    assert complaint in evidence.problems["message"].item()


def test_a_named_price_file_that_is_missing_is_reported(monkeypatch):
    monkeypatch.setenv("DAYDREAM_PRICES_FILE", "gone.toml")
    assert "gone.toml" in priced("m").problems["message"].item()
