"""What 75f692e stored opens whole. See stored/README.md."""

import json
from pathlib import Path

import pytest

import daydream
from tests.support import judging
from tests.support.benchmark import TENANT, counts, ledger, objective, reporting, shop
from tests.support.github import LoopbackGitHub
from tests.support.provider import Provider
from tests.support.reviews import AFTER, BEFORE, DISCOUNT

RUN = "6e44537b-4515-4d8a-bb88-8c31efd42f07"


def assert_sizes(evidence, **expected):
    assert {name: getattr(evidence, name).height for name in expected} == expected


@pytest.fixture
def github(tmp_path, monkeypatch):
    with LoopbackGitHub(tmp_path / "server") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def test_an_archive_opens_and_takes_a_new_label(printed):
    evidence = daydream.load("archive")
    assert_sizes(evidence, runs=1, findings=1, steps=9, tool_calls=1, context=4, scores=4)
    assert evidence.runs.select("model", "outcome", "input_tokens").rows() == [
        ("scripted/reviewer", "accepted", 4000)
    ]
    assert evidence.findings.select("title", "path", "start_line").rows() == [
        (DISCOUNT["title"], "shop/cart.py", 6)
    ]
    [warning] = evidence.problems["message"]  # the scripted model gave two steps the same usage
    assert "repeats the usage" in warning
    assert "scripted/reviewer" in printed("summarize", f"archive/runs/{RUN}/trajectory.json")
    printed("label", RUN, "rejected", "--archive", "archive")
    assert daydream.load("archive").runs["outcome"].to_list() == ["rejected"]


def test_a_findings_file_is_posted(github, printed):
    repository = github.repository("acme/shop")
    repository.commit({"shop/cart.py": BEFORE})
    pull = repository.open_pull({"shop/cart.py": AFTER}, number=7)
    file = Path("findings.json")  # The reviewed commit is not kept, so the copy names this one.
    file.write_text(file.read_text().replace(json.loads(file.read_text())["head_sha"], pull.head))
    printed("post-findings", file, "--repo", "acme/shop", "--pr", 7, "--head-sha", pull.head)
    [review] = github.posted
    [comment] = review.body["comments"]
    assert (comment["path"], comment["line"]) == ("shop/cart.py", 6)
    assert DISCOUNT["title"] in comment["body"]


def test_a_score_cache_is_reused_and_nobody_is_paid(monkeypatch):
    with Provider(judging.answer) as provider:
        judging.use(provider, monkeypatch)
        evidence = daydream.assess(daydream.load("judged"), "model", output_dir="score-cache")
        evidence = daydream.match(evidence, "model", output_dir="score-cache")
    assert provider.requests == []
    assert evidence.judgments.select("judge", "reused").rows() == [("model:judge-1", True)] * 2
    assert evidence.scores.filter(judge="model:judge-1")["value"].to_list() == [7] * 7
    assert judging.edges(evidence) == [("f1", "g1")]


def test_an_agents_answers_to_packets_are_stored(printed):
    assert "2 stored, 0 rejected" in printed("judge", "store", "--out", "packets")
    evidence = daydream.assess(daydream.load("judged"), "agent", output_dir="packets")
    evidence = daydream.match(evidence, "agent", output_dir="packets")
    scores = dict(evidence.scores.filter(judge="agent:agent-1").select("metric", "value").rows())
    assert (len(scores), scores["readability"], scores["importance"]) == (7, 8, 7)
    assert evidence.matches.select("finding_id", "gold_id", "reason").rows() == [
        ("f1", "g1", "The same crash.")
    ]


def test_a_workspace_opens_with_its_result_and_runs_again(printed):
    printed("benchmark", "validate", "workspace")
    evidence = daydream.load("workspace")
    assert_sizes(evidence, runs=4, findings=5, cases=2, gold=3, context=4)
    assert TENANT["title"] in evidence.gold["title"] and evidence.gold["optional"].sum() == 1
    [warning] = evidence.problems["message"]
    assert "own comments" in warning
    assert counts(objective("workspace")) == (1, 1, 1)
    printed("benchmark", "run", "workspace", "--local", "--yes", "--command", reporting([TENANT]))
    assert (len(ledger("workspace")), counts(objective("workspace"))) == (2, (1, 0, 1))


def test_a_task_manifest_and_its_results_open(printed):
    assert "arms raw, guided; 6 runs in all" in printed("tasks", "plan", "tasks/manifest.json")
    arms = json.loads(printed("tasks", "matrix", "tasks/manifest.json", "--json", "-"))["summary"]["byArm"]
    assert {name: (arm["runs"], arm["successRate"]) for name, arm in arms.items()} == {
        "raw": (3, 1),
        "guided": (3, 1),
    }
    assert_sizes(daydream.load("tasks/results"), runs=6, scores=18, problems=0)


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_an_export_opens(form):
    evidence = daydream.load(f"export/{form}")
    assert_sizes(evidence, runs=5, findings=6, cases=2, gold=3, scores=4, steps=9, tool_calls=1)
    assert_sizes(evidence, context=8, problems=2)
    assert evidence.runs.filter(outcome="accepted").select("reviewer", "input_tokens").rows() == [
        ("daydream", 4000)
    ]
    assert evidence.findings.filter(title=TENANT["title"])["start_line"].to_list() == [5]


def test_a_github_import_opens_and_keeps_its_reviews_when_more_are_added(github, printed):
    before = daydream.load("github")
    assert_sizes(before, runs=2, findings=2, context=3, problems=0)
    assert before.findings.select("start_line", "outcome").rows() == [(1, "ignored"), (4, "ignored")]
    shop(github, "acme/other")
    printed(
        "import", "github", "acme/other", "--bot", "helper[bot]", "--from", "2026-01-01", "--out", "github"
    )
    after = daydream.load("github")
    assert_sizes(after, runs=4, findings=4, problems=0)
    assert set(before.runs["run_id"]) < set(after.runs["run_id"])
