import json
import stat
import subprocess
from datetime import UTC, datetime

import pytest
import yaml

from daydream import DaydreamError
from daydream.evidence.readers.workspace import store
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.gold import case_bundles
from tests.support import benchmark as support
from tests.support.benchmark import TENANT, apply_gold, as_gold, benchmark, case_of, contents
from tests.support.github import LoopbackGitHub


@pytest.fixture
def shop(github, tmp_path):
    """The repository and its commented commit. There is an empty workspace in ``ws``."""
    support.init("ws")
    return support.shop(github)


def manifest():
    return Workspace.open("ws").manifest()


def test_init_is_private_normalises_hosts_and_refuses_bad_input(tmp_path, cli):
    good = ["--repo", "acme/shop", "--judge-host", "HTTPS://me:secret@OpenRouter.ai:443/api/v1"]
    for words in (["--reviewer-host", "localhost"], ["--reviewer-host", "*.example.com"]):
        benchmark("init", "ws", *good, *words, status=1)
    assert not (tmp_path / "ws").exists()
    benchmark("init", "ws", *good, "--reviewer-host", "openrouter.ai")
    assert manifest().privacy.judge_allowed_hosts == ["openrouter.ai"]
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("ws", "ws/benchmark.yaml")] == [
        0o700,
        0o600,
    ]
    benchmark("init", "ws", *good, "--reviewer-host", "openrouter.ai", status=1)
    benchmark("validate", "ws", status=2)
    assert "calibrate-judge" in cli("benchmark").stdout
    assert "daydream benchmark" in cli("bench", status=2).stderr


def test_the_final_head_is_frozen_and_the_commented_commit_is_offered(shop, capsys, tmp_path):
    repository, commented = shop
    benchmark("import-prs", "ws", "--pr", "https://github.com/acme/shop/pull/1/files")
    assert f"--pr 1 --head 1={commented}" in capsys.readouterr().out
    final = case_of("ws", 1)
    assert final["case_id"] == f"pr-000001-{repository.pulls[1].head[:12]}"
    assert {item["not_exact_reason"] for item in final["candidates"]} == {"commit"}

    benchmark("import-prs", "ws", "--pr", 1, "--head", f"1={commented}")
    case = Workspace.open("ws").case(f"pr-000001-{commented[:12]}")
    assert (case.snapshot.policy, case.snapshot.changed_files, case.snapshot.lines_changed) == (
        "explicit_head",
        ["shop/cache.py"],
        5,
    )
    fixed = [(item.title, item.location.start_line) for item in case.candidates if item.followed_by_fix]
    assert fixed == [(TENANT["title"], 5)]
    assert len(manifest().cases) == 2
    subprocess.run(
        ["git", "clone", "-q", "-b", "head", f"ws/{case.snapshot.bundle_file}", "clone"], check=True
    )
    log = subprocess.check_output(["git", "-C", "clone", "log", "--all", "--format=%an|%s"], text=True)
    assert log == "Daydream Snapshot|snapshot head\nDaydream Snapshot|snapshot base\n"
    assert (tmp_path / "clone/shop/cache.py").read_text() == support.CACHE


def test_a_comment_whose_whole_body_is_a_trigger_is_no_candidate_and_nor_is_a_reply(shop):
    benchmark("import-prs", "ws", "--pr", 1)
    assert [item["title"] for item in case_of("ws", 1)["candidates"]] == [
        "does this ever get emptied?",
        TENANT["title"],
        support.EVICTION["title"],
        "Prefer single quotes in this module",
    ]


def test_snapshots_have_the_originals_digests_and_equal_bytes_from_any_mirror(github, samples, tmp_path):
    theirs = case_of(samples / "benchmark-workspace", 101)["snapshot"]
    subprocess.run(
        ["git", "clone", "-q", "--bare", samples / "benchmark-workspace" / theirs["bundle_file"], "clone"],
        check=True,
    )
    repository = github.repository()
    repository.adopt(tmp_path / "clone")
    moved_on = repository.commit({"unrelated.txt": "later\n"}, parent=repository.tips["refs/heads/base"])
    repository.open_pull(head=repository.tips["refs/heads/head"], base=moved_on)
    repository.open_pull({"other.py": "x = 1\n" * 500})
    for folder, numbers in (("ws", [1]), ("twin", [2, 1])):
        support.init(folder)
        benchmark("import-prs", folder, *(f"--pr={number}" for number in numbers))
    ours = case_of("ws", 1)["snapshot"]
    for name in ("base_tree_sha", "head_tree_sha", "diff_sha256"):
        assert ours[name] == theirs[name]
    assert ours == case_of("twin", 1)["snapshot"]


def test_since_picks_merged_pull_requests_with_peoples_comments_at_the_commented_commit(shop):
    repository, commented = shop
    repository.now = datetime(2026, 3, 1, tzinfo=UTC)
    for author, merged in (
        ("maintainer", True),
        ("maintainer", True),
        ("maintainer", False),
        ("a[bot]", True),
        ("dev", True),
    ):
        pull = repository.open_pull({"a.py": "a\n"})
        pull.comment(author, "a.py", 1, "This name is undefined.")
        pull.merge() if merged else pull.close()
    for words, expected in (
        (["2026-02-01", "--limit", 1], [4]),
        (["2026-02-01"], [3, 4]),
        (["2026-01-01"], [1, 3, 4]),
    ):
        benchmark("import-prs", "ws", "--since", *words)
        assert [case.pr_number for case in manifest().cases] == expected
    assert case_of("ws", 1)["snapshot"]["original_head_sha"] == commented


def test_one_failed_pull_request_keeps_the_others_and_a_rate_limit_is_waited_out(
    shop, github, tmp_path, capsys
):
    (tmp_path / "list.txt").write_bytes("\ufeff# wanted\r\n99\r\n\r\n#2  # clean\r\n1\r\n2\r\n".encode())
    github.rate_limit("secondary", when="/pulls/1/comments")
    benchmark("import-prs", "ws", "--pr-file", "list.txt", status=1)
    assert [(pull.number, pull.import_state) for pull in manifest().pull_requests] == [
        (1, "fetched"),
        (2, "fetched"),
        (99, "fetch_failed"),
    ]
    benchmark("validate", "ws", status=2)
    assert not any(github.token.encode() in data for data in contents("ws").values())

    for text, cause in (
        ("1\nfour\n", "line 2: 'four'"),
        ("https://github.com/other/repo/pull/1", "is not in acme/shop"),
    ):
        (tmp_path / "list.txt").write_text(text)
        benchmark("import-prs", "ws", "--pr-file", "list.txt", status=1)
        assert cause in capsys.readouterr().err


def test_a_mistyped_number_does_not_hold_the_workspace_back_once_it_is_dropped(github, tmp_path, capsys):
    support.shop(github)
    workspace = support.curated(tmp_path / "workspace", github)
    benchmark("import-prs", workspace, "--pr", 99, status=1)
    assert "delete its entry" in capsys.readouterr().out
    kept = yaml.safe_load((workspace / "benchmark.yaml").read_text())
    kept["pull_requests"].pop()
    (workspace / "benchmark.yaml").write_text(yaml.safe_dump(kept))
    benchmark("validate", workspace)


@pytest.mark.parametrize(("retry", "with_final"), [(["--refresh"], False), (["--pr", 1], True)])
def test_a_picked_pull_request_that_failed_is_still_frozen_at_the_commented_commit(
    shop, github, retry, with_final
):
    repository, commented = shop
    github.fail(403, when="/pulls/1/reviews")
    benchmark("import-prs", "ws", "--since", "2026-01-01", status=1)
    benchmark("import-prs", "ws", *retry)
    frozen = {case.snapshot.original_head_sha for case in Workspace.open("ws").cases()}
    assert frozen == {commented, *[repository.pulls[1].head] * with_final}
    assert manifest().pull_requests[0].requested_heads == ["final"] * with_final + [commented]


def test_an_import_that_fails_at_its_second_head_is_incomplete_and_not_corrupt(shop, monkeypatch):
    freeze = case_bundles.freeze

    def failing(workspace, mirror, pull, head, *rest):
        if head == shop[1]:
            raise DaydreamError("Git failed.")
        return freeze(workspace, mirror, pull, head, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(case_bundles, "freeze", failing)
        benchmark("import-prs", "ws", "--pr", 1, "--head", "commented", status=1)
    benchmark("validate", "ws", status=2)
    benchmark("import-prs", "ws", "--pr", 1)
    assert len(manifest().cases) == 2


def test_a_host_other_than_the_first_imports_gets_no_request(shop, tmp_path, capsys):
    benchmark("import-prs", "ws", "--pr", 2)
    with LoopbackGitHub(tmp_path / "other") as other:
        benchmark("import-prs", "ws", "--pr", 1, "--api-url", other.url, status=1)
    assert "acme/shop was imported from 127.0.0.1" in capsys.readouterr().err
    assert other.requests == []


def test_commits_that_cannot_be_replayed_say_why_and_take_no_gold(shop):
    repository, _ = shop
    pull = repository.open_pull({"a.py": "a\n"})
    pull.push({"a.py": None})
    heads = ["--head", "f" * 40, "--head", repository.pulls[2].head]
    benchmark("import-prs", "ws", "--pr", pull.number, *heads)
    cases = Workspace.open("ws").cases()
    assert {case.snapshot.error["reason"] for case in cases} == {
        "equal_trees",
        "head_unreachable",
        "head_not_on_pr",
    }
    apply_gold("ws", cases[0].case_id, {"clean": True}, status=1)
    apply_gold("ws", cases[0].case_id, {"case_exclusion": {"reason": "unreplayable"}})


def test_a_commented_commit_is_frozen_after_a_force_push(shop):
    repository, commented = shop
    repository.pulls[1].force_push({"shop/cache.py": "pass\n"})
    benchmark("import-prs", "ws", "--pr", 1, "--head", "commented")
    assert Workspace.open("ws").case(f"pr-000001-{commented[:12]}").snapshot.status == "ready"


def test_refresh_keeps_gold_and_unknown_keys_and_makes_a_changed_case_stale(shop, github, tmp_path):
    repository, _ = shop
    benchmark("import-prs", "ws", "--pr", 1)
    apply_gold("ws", 1, {"findings": [as_gold(TENANT)]})
    [path] = (tmp_path / "ws/cases").iterdir()
    path.write_text(path.read_text() + "prioritization: {rank: 3}\n")
    benchmark("import-prs", "ws", "--refresh")
    assert case_of("ws", 1)["curation"]["state"] == "ready"

    repository.pulls[1].say("maintainer", "On second thoughts, the tenant is always the same.")
    github.fail(403, when="/pulls/1/reviews")
    benchmark("import-prs", "ws", "--refresh", status=1)
    benchmark("validate", "ws")
    benchmark("import-prs", "ws", "--refresh")
    case = case_of("ws", 1)
    assert (case["curation"]["state"], len(case["curation"]["findings"]), case["prioritization"]) == (
        "stale",
        1,
        {"rank": 3},
    )
    benchmark("validate", "ws", status=2)


def test_a_repository_that_became_public_stops_imports(shop):
    benchmark("import-prs", "ws", "--pr", 2)
    shop[0].private = False
    benchmark("import-prs", "ws", "--pr", 1, status=1)
    assert len(manifest().cases) == 1


@pytest.mark.parametrize("writes", range(5))
def test_an_import_that_dies_at_any_write_is_not_corrupt_and_is_repaired(shop, writes, monkeypatch, tmp_path):
    repository, commented = shop
    benchmark("import-prs", "ws", "--pr", 1)
    case_id = case_of("ws", 1)["case_id"]
    apply_gold("ws", 1, {"findings": [as_gold(TENANT)]})
    repository.pulls[1].say("maintainer", "One more thought.")
    allowed, write = iter(range(writes)), store.write_atomic

    def dying(path, *arguments, **options):
        if next(allowed, None) is None:
            path.with_name(f".{path.name}.x.tmp").write_text("half a fi")
            raise SystemExit
        write(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(store, "write_atomic", dying)
        benchmark("import-prs", "ws", "--pr", 1, "--refresh", "--head", commented)
    benchmark("status", "ws")
    benchmark("import-prs", "ws", "--pr", 1, *([] if writes else ["--refresh", "--head", commented]))
    benchmark("validate", "ws", status=2)
    curation = yaml.safe_load((tmp_path / f"ws/cases/{case_id}.yaml").read_text())["curation"]
    assert (curation["state"], curation["findings"][0]["title"]) == ("stale", TENANT["title"])
    assert len(manifest().cases) == 2
    assert "One more thought." in json.dumps(json.loads((tmp_path / "ws/imports/pr-000001.json").read_text()))
