"""What a run does when a provider refuses, and what it keeps and calls things."""

import json
from pathlib import Path

import pytest

import daydream
from tests.support import benchmark as support
from tests.support.benchmark import NEGATIVE, TENANT, benchmark, case_of, ledger, objective, reporting
from tests.support.provider import Provider, Reply


def until_mended(status):
    """A reviewer whose provider fails on the cache's case."""
    refusal = f"echo 'Error code: {status} - no' >&2; exit 1"
    log = Path("log").resolve()
    return (
        f'if test -f shop/cache.py -a -z "$MENDED"; then {refusal}; fi; echo >> {log}; {reporting([TENANT])}'
    )


@pytest.mark.parametrize(("status", "exit_status"), [(401, 1), (402, 1), (503, 0)])
def test_a_providers_fault_is_unscored_and_the_same_command_resumes(
    workspace, status, exit_status, capsys, monkeypatch
):
    command = ("run", workspace, "--local", "--concurrency", 1, "--command", until_mended(status))
    benchmark(*command, status=exit_status)
    assert str(status) in capsys.readouterr().err
    benchmark("status", workspace)
    shown = capsys.readouterr().out
    assert ("stopped" in shown, "complete" in shown, "cleanup_pending" in shown) == (True, False, False)
    assert "failed" not in daydream.load(workspace).runs["status"]
    monkeypatch.setenv("MENDED", "yes")
    benchmark(*command)
    assert (len(ledger(workspace)), Path("log").read_text()) == (1, "\n\n")
    assert support.counts(objective(workspace)) == (1, 0, 1)


def test_failed_reviews_are_counted_and_a_run_of_nothing_else_is_not_eligible(workspace):
    benchmark("run", workspace, "--local", "--command", "exit 2")
    view = objective(workspace)["objective"]
    assert (view["failed_review_count"], view["comparison_eligible"]) == (2, False)


def test_a_judge_without_credit_is_named_and_the_gold_is_not_blamed(workspace, monkeypatch, capsys):
    with Provider([Reply("Insufficient credits", status=402)]) as provider:
        for name, value in support.judge_environment(provider).items():
            monkeypatch.setenv(name, value)
        benchmark("run", workspace, "--local", "--oracle", "--yes", status=1)
    benchmark("status", workspace)
    for said in capsys.readouterr():
        assert "add credit" in said
        assert "word these cases" not in said


def test_the_default_judge_is_named_with_its_host_and_cost_before_anything_is_spent(workspace, cli):
    manifest = workspace / "benchmark.yaml"
    manifest.write_text(manifest.read_text().replace("- 127.0.0.1", "- openrouter.ai"))
    said = cli(
        "benchmark", "run", workspace, "--oracle", status=1, env={"OPENROUTER_API_KEY": "sk-or-none"}
    ).stderr
    assert "openai/gpt-5-mini at openrouter.ai, 9 calls; roughly $" in said
    assert "add --yes" in said


def test_a_local_run_needs_no_hosts_keeps_every_field_and_goes_by_its_label(github):
    support.shop(github)
    benchmark("init", "ws", "--repo", "acme/shop")
    benchmark("import-prs", "ws", "--since", "2026-01-01")
    benchmark("curate", "ws", "--accept-fixed")
    assert [gold["title"] for gold in case_of("ws", 1)["curation"]["findings"]] == [TENANT["title"]]
    more = {
        "severity": "critical",
        "confidence": 0.85,
        "suggestion": "Key on both.",
        "category": "bug",
        "rule": "B1",
    }
    for label in ("old", "new"):
        Path(label).mkdir()
        Path(label, "review.md").write_text(label)
        benchmark(
            "run",
            "ws",
            "--local",
            "--label",
            label,
            "--profile",
            label,
            "--command",
            reporting([TENANT | more]),
        )
    evidence = daydream.load("ws").select(label="old")
    assert evidence.findings.select(*more).to_dicts() == [more | {"confidence": "0.85"}]
    assert set(daydream.leaderboard(daydream.load("ws"))["reviewer"]) == {"old", "new", "helper[bot]"}


def test_the_commented_commit_is_a_bots_when_no_person_commented(github, capsys):
    repository = github.repository("acme/shop")
    repository.commit({"README.md": "Shop\n"})
    pull = repository.open_pull({"shop/cache.py": support.CACHE})
    commented = pull.head
    pull.comment("helper[bot]", "shop/cache.py", 5, TENANT["body"])
    pull.review("helper[bot]", "Reviewed.")
    pull.push({"shop/cache.py": support.CACHE.replace("(number, ", "((tenant, number), ")})
    repository.open_pull({"shop/total.py": "total = 0\n"})
    support.init("ws")
    benchmark("import-prs", "ws", "--pr", 1, "--pr", 2, "--head", "commented")
    case = Path(f"ws/cases/pr-000001-{commented[:12]}.yaml").read_text()
    assert TENANT["body"] in case
    assert "Reviewed." not in case
    assert "#2 has no commented commit" in capsys.readouterr().err


def test_rules_hold_findings_back_before_a_run_is_scored(workspace, capsys):
    Path("rules.json").write_text(json.dumps({"schema_version": 1, "keep": "title not like '%negative%'"}))
    benchmark(
        "run", workspace, "--local", "--rules", "rules.json", "--command", reporting([TENANT, NEGATIVE])
    )
    assert support.counts(objective(workspace)) == (1, 0, 1)
    assert "1 finding held back" in capsys.readouterr().err
