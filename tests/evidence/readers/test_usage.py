"""Tokens and money, as agents, gateways and clouds really record them."""

import json
from pathlib import Path

import pytest

import daydream
from daydream.evidence.pricing.price_list import price
from tests.support.tasks import trial
from tests.support.trajectories import document, only_run, step, write

SONNET = "claude-sonnet-4-5"  # per million: $3 input, $0.30 read, $3.75 written, $6 for an hour, $15 output


def load(*steps, **fields):
    return daydream.load(write("trajectory.json", document(*steps, **fields)))


def totals(prompt, completion, **more):
    return {"total_prompt_tokens": prompt, "total_completion_tokens": completion, **more}


def written(number, usage, **extra):
    built = step(number, usage=usage)
    built["metrics"]["extra"] = extra
    return built


def test_one_calls_usage_on_several_steps_counts_once():
    calls = [step(n, usage=(5000, 4000, 7)) for n in (1, 2, 3)] + [step(4, usage=(5200, 5000, 9))]
    evidence = load(*calls, final_metrics=totals(20_200, 30, total_cost_usd=0.5))
    run = only_run(evidence)
    assert (run["input_tokens"], run["cached_tokens"], run["output_tokens"]) == (10_200, 9000, 16)
    assert run["cost_usd"] == 0.5  # the agent's own bill was not added up from the steps
    assert evidence.steps["input_tokens"].to_list() == [5000, None, None, 5200]
    assert evidence.problems["affects_verdict"].to_list() == [False]


def test_a_streamed_reply_keeps_its_last_count_and_a_new_prompt_is_a_new_call():
    parts = [step(1, usage=(900, 0, 1)), step(2, usage=(900, 0, 80))]
    assert only_run(load(*parts, name="claude-code"))["output_tokens"] == 80
    asked_again = [step(1, usage=(900, 0, 5)), step(2, "user"), step(3, usage=(900, 0, 5))]
    assert only_run(load(*asked_again))["input_tokens"] == 1800


def test_a_total_that_holds_copied_steps_loses_them():
    steps = [step(1, usage=(400, 0, 4), is_copied_context=True), step(2, usage=(700, 0, 6))]
    run = only_run(load(*steps, final_metrics=totals(1100, 10)))
    assert (run["input_tokens"], run["output_tokens"]) == (700, 6)


@pytest.mark.parametrize(
    ("name", "prompt", "extra", "tokens", "dollars"),
    [
        ("claude-code", 50_100, {"cache_creation_input_tokens": 40_000}, 50_100, 0.1533),
        ("claude-code", 10_100, {"cache_creation_input_tokens": 40_000}, 50_100, 0.1533),
        ("opencode", 60_000, {"cache_write_tokens": 40_000}, 100_000, 0.303),
        (
            "claude-code",
            50_100,
            {"cache_creation_input_tokens": 40_000, "cache_creation": {"ephemeral_1h_input_tokens": 30_000}},
            50_100,
            0.2208,
        ),
    ],
)
def test_cache_writes_are_counted_and_priced(name, prompt, extra, tokens, dollars):
    run = only_run(load(written(1, (prompt, 10_000, 0), **extra), name=name, model=SONNET))
    assert (run["input_tokens"], run["cache_write_tokens"]) == (tokens, 40_000)
    assert run["cost_usd"] == pytest.approx(dollars)


def test_the_price_of_a_real_claude_code_run_is_what_it_was_billed(samples):
    recorded = json.loads((samples / "atif/claude-code/harbor-v1.7.json").read_text())
    billed = recorded["final_metrics"].pop("total_cost_usd")
    run = only_run(daydream.load(write("trajectory.json", recorded)))
    assert run["cost_source"] == "built_in"
    assert run["cost_usd"] == pytest.approx(billed)


def test_a_price_file_prices_cache_writes_under_any_spelling(monkeypatch):
    prices = write("prices.toml", '[prices."acme-1"]\ninput = 1\noutput = 2\ncache_write = 10\n')
    monkeypatch.setenv("DAYDREAM_PRICES_FILE", str(prices))
    usage = "model,input_tokens,cache_write_tokens,output_tokens\nlitellm_proxy/acme-1,3000,1000,500\n"
    assert only_run(daydream.load(write("runs.csv", usage)))["cost_usd"] == pytest.approx(0.013)


@pytest.mark.parametrize(
    ("model", "per_million"),
    [
        ("codex/gpt-4o", 2.5),
        ("azure/GPT-4o", 2.5),
        ("openai:gpt-4o?temperature=0", 2.5),
        (f"litellm_proxy/anthropic/{SONNET}", 3),
        (f"vertex_ai/{SONNET}@20250929", 3),
        (f"{SONNET}[1m]", 3),
        (f"global.anthropic.{SONNET}-20250929-v1:0", 3),
        (f"bedrock/converse/us.anthropic.{SONNET}-20250929-v1:0", 3.3),  # a region costs a tenth more
        (f"us.anthropic.{SONNET}-20250929-tuned", None),
        ("codex/gpt-4o-ours", None),
        ("ollama/gpt-4o", None),
    ],
)
def test_a_listed_model_has_its_price_however_it_is_spelled(model, per_million):
    assert price(model, 1000, 0) == (per_million and pytest.approx(per_million / 1000))


def test_a_large_trajectory_with_sorted_keys_is_recognised():
    large = document(step(1, usage=(10, 0, 1)), extra={"notes": "x" * 400_000})
    assert only_run(daydream.load(write("t.json", json.dumps(large, sort_keys=True))))["input_tokens"] == 10


def test_files_that_codex_reads_from_a_script():
    script = (
        'const a = await tools.exec_command({cmd:"sed -n \\"1,9p\\" tax.py","workdir":"shop"});\n'
        "text(await tools.exec_command({ cmd: 'cat README.md' }));"
    )
    calls = [("exec", {"input": script}, "rate = 1\nrest"), ("exec", {"input": "text(1 + 1)"}, "2")]
    assert load(step(1, calls=calls)).tool_calls["paths"].to_list() == [["shop/tax.py", "README.md"], []]


def test_only_the_agents_own_failure_is_a_loss():
    theirs = ["RateLimitError", "ApiOverloadedError", "AgentAuthenticationError", "APIConnectionError"]
    own = ["ContextWindowExceededError", "AgentSafetyRefusalError", "ContentPolicyViolationError"]
    for number, exception in enumerate(theirs + own):
        trial("job", f"{exception}__{number}", exception=exception)
    trial("job", "verified__9", {"reward": 0}, "ApiRateLimitError")
    evidence = daydream.load("job")
    assert set(evidence.runs.filter(status="unscored")["case_id"]) == {*theirs, "verified"}
    assert evidence.scores.filter(metric="reward")["value"].to_list() == [0, 0, 0]


def test_a_trial_does_not_keep_the_repeated_usage_of_its_trajectory():
    folder = trial("job", "a__1", {"reward": 1}, agent_result={"n_input_tokens": 600, "n_output_tokens": 8})
    repeated = [step(n, usage=(300, 0, 4)) for n in (1, 2)]
    write(folder / "agent/trajectory.json", document(*repeated, final_metrics=totals(600, 8)))
    run = only_run(daydream.load("job"))
    assert (run["input_tokens"], run["output_tokens"]) == (300, 4)


@pytest.mark.parametrize("copied", [False, True])
def test_a_trajectory_outside_its_trial_is_that_attempt(copied):
    used = {"n_input_tokens": 300, "n_output_tokens": 4}
    folder = trial("all/harbor", "a__1", {"reward": 1}, agent_result=used)
    own = document(step(1, usage=(300, 0, 4)), name="agent")
    write("all/agent/trajectory.json", own)
    write("all/other.json", document(step(1, usage=(50, 0, 4)), name="agent", session_id="s2"))
    if copied:
        write(folder / "agent/trajectory.json", own)
    evidence = daydream.load("all")
    assert sorted(evidence.runs["run_id", "input_tokens"].rows()) == [("harbor-a__1", 300), ("s2", 50)]
    assert sorted(evidence.steps["run_id"]) == ["harbor-a__1", "s2"]


@pytest.mark.parametrize(
    "setting", [{"skills": ["review"]}, {"mcp_servers": [{"name": "docs"}]}, {"base_url": "http://a.test"}]
)
def test_arms_that_differ_in_one_setting_are_two_arms(setting):
    trial("job", "a__1", {"reward": 0}, config={"agent": {"name": "agent"}})
    trial("job", "a__2", {"reward": 1}, config={"agent": {"name": "agent", **setting}})
    assert daydream.attempts(daydream.load("job"))["arm"].n_unique() == 2


def bench(verdicts, candidates, groups=None):
    """Code Review Bench results in which every pull request has the golden comment "Leak"."""
    urls = [f"https://example.com/a/shop/pull/{number}" for number in range(len(verdicts))]
    write("b/golden_comments/shop.json", [{"url": url, "comments": [{"comment": "Leak"}]} for url in urls])
    listed = [{"text": text} for text in candidates]
    write("b/results/j/candidates.json", {url: {"bot": listed} for url in urls})
    write("b/results/j/evaluations.json", {url: {"bot": v} for url, v in zip(urls, verdicts, strict=True)})
    if groups:
        write("b/results/j/dedup_groups.json", {url: {"bot": groups} for url in urls})
    return daydream.load("b")


def found(golden="Leak", **counts):
    return {
        "true_positives": [{"golden_comment": golden, "matched_candidate": "b"}],
        "tp": 1,
        "fn": 0,
    } | counts


def test_a_case_on_which_the_benchmarks_judge_failed_is_unscored():
    failed = {"tp": 0, "fp": 1, "fn": 1, "errors": [{"error": "HTTP 500"}], "errors_count": 1}
    evidence = bench([found(fp=0), failed], ["b"])
    assert daydream.leaderboard(evidence)["cases", "recall"].rows() == [(1, 1)]
    assert "HTTP 500" in evidence.judgments.filter(state="failed")["error"].item()


def test_candidates_that_the_benchmark_groups_are_one_finding():
    evidence = bench([found(fp=1)], ["a", "b", "c", "d"], groups=[[0, 1], [2, 3]])
    assert evidence.findings["body"].to_list() == ["b", "c"]
    assert daydream.leaderboard(evidence)["tp", "fp"].rows() == [(1, 1)]


def test_a_verdict_on_a_golden_comment_that_is_gone_keeps_its_published_counts():
    evidence = bench([found("Reworded since", fp=0)], ["b"])
    assert daydream.leaderboard(evidence, counting="published")["tp", "fp", "fn"].rows() == [(1, 0, 0)]
    assert "not in golden_comments/" in evidence.problems["message"].item()


def test_a_later_upstream_run_that_is_incomplete_or_a_diagram_is_no_clean_review():
    endings = {
        "whole": ({"terminal_result": {"analysis_state": "complete"}}, {}),
        "cut": ({"terminal_result": {"analysis_state": "incomplete"}}, {}),
        "cut-in-findings": ({}, {"terminal_result": {"analysis_state": "incomplete"}}),
        "drawing": ({"run": {"flow": "diagram"}}, {}),
    }
    for name, (manifest, findings) in endings.items():
        folder = Path("archive/runs", name)
        write(folder / "manifest.json", {"session_id": name, "status": "complete", **manifest})
        write(folder / "trajectory.json", document(step(1), name="daydream", session_id=name))
        write(folder / "findings.json", {"findings": [], **findings})
    evidence = daydream.load("archive").select()
    assert evidence.runs["run_id"].to_list() == ["whole"]
    assert dict(evidence.excluded.rows()) == {
        "cut": "the review did not finish",
        "cut-in-findings": "the review did not finish",
        "drawing": "mode diagram is not a review of the change",
    }


def test_a_programs_placeholder_for_a_label_is_unknown():
    trial("job", "a__1", {"reward": 1}, agent_info={"name": "agent", "version": "unknown"})
    assert only_run(daydream.load("job"))["release"] is None
