"""Cases from a git history. The histories are written here, so each right answer is known."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

import daydream
from daydream.execution.benchmark.mining import messages
from daydream.judging.agent_answers import store
from tests.support import judging
from tests.support.benchmark import apply_gold, benchmark
from tests.support.clones import Clone, module, with_bugs
from tests.support.provider import Provider


@pytest.fixture
def clone(tmp_path):
    clone = Clone(tmp_path / "shop")
    clone.commit("Start", {"README.md": "Shop\n"})
    return clone


def mined(clone, *options):
    benchmark("mine", "--from-git", clone.folder, "--dry-run", "--json", "cases.json", *options)
    return json.loads(Path("cases.json").read_text())


def found(clone, kind):
    return [
        (case["head_commit"], case["fix_commit"], gold["path"], gold["start_line"], gold["end_line"])
        for case in mined(clone, "--kind", kind)
        for gold in case["gold"]
    ]


def checkout(workspace):
    [bundle] = Path(workspace, "snapshots").resolve().iterdir()
    subprocess.run(["git", "clone", "--quiet", "--branch", "head", bundle, "seen"], check=True)
    return lambda *words: subprocess.check_output(["git", "-C", "seen", *words], text=True)


def only_case(workspace):
    [path] = Path(workspace, "cases").iterdir()
    return yaml.safe_load(path.read_text())


@pytest.mark.parametrize(
    ("message", "is_fix", "blamed"),
    [
        ('net: Free the buffer.\n\nFixes: 1a2b3c4d5e6f ("net: Add a cache.")', True, ["1a2b3c4d5e6f"]),
        ("url: keep the port\n\nRegression from commit 1a2b3c4d", True, ["1a2b3c4d"]),
        ("Keep the port\n\nThe bug was introduced by\ncommit 1a2b3c4.", True, ["1a2b3c4"]),
        ("Fix the port\n\nBroken since https://example.com/a/b/commit/1a2b3c4d", True, ["1a2b3c4d"]),
        ('Revert "Add a cache"\n\nThis reverts commit 1a2b3c4d.', True, ["1a2b3c4d"]),
        ("Fix the port\n\nFollow-up to 1a2b3c4d", True, ["1a2b3c4d"]),
        ("Fix the port\n\nSee 1a2b3c4d for a like case.", True, []),
        ("Add a second cache\n\nFollow-up to 1a2b3c4d", False, ["1a2b3c4d"]),
        ('Revert "Revert "Add a cache""\n\nThis reverts commit 1a2b3c4d.', False, ["1a2b3c4d"]),
        ("Fix a typo", False, []),
        ("docs: fix the example", False, []),
        ("Add a prefix option", False, []),
    ],
)
def test_a_message_says_whether_it_fixes_a_bug_and_whose(message, is_fix, blamed):
    assert (messages.is_fix(message), messages.blamed_commits(message)) == (is_fix, blamed)


def test_a_named_culprit_has_its_gold_on_its_own_lines_and_its_reviewer_sees_nothing_later(clone):
    culprit = clone.commit("Add totals\n\nSigned-off-by: Test <test@example.com>", {"a.py": module("total")})
    clone.git("mv", "a.py", "b.py")
    clone.commit("Add a header", {"b.py": ("def total", "import os\nimport re\n\ndef total")})
    fix = clone.commit(f"Stop at the last row\n\nRegression from {culprit[:9]}.", {"b.py": ("<=", "<")})
    before = clone.state()
    assert found(clone, "named") == [(culprit, fix, "a.py", 10, 10)]
    benchmark("mine", "ws", "--from-git", clone.folder)
    benchmark("mine", "ws", "--from-git", clone.folder, "--kind", "traced")  # the same commit, so no new case
    benchmark("validate", "ws")
    assert clone.state() == before

    case, git = only_case("ws"), checkout("ws")
    assert case["origin"].items() >= {"kind": "named", "fix_commit": fix, "head_commit": culprit}.items()
    assert (case["pull_request"]["title"], case["pull_request"]["body"]) == ("Add totals", "")
    assert case["curation"]["findings"][0]["title"] == "Stop at the last row"
    assert git("log", "--all", "--format=%s").split("\n") == ["snapshot head", "snapshot base", ""]
    assert git("rev-parse", "HEAD^{tree}").strip() == clone.git("rev-parse", f"{culprit}^{{tree}}")
    assert daydream.load("ws").cases.select("kind", "complete").rows() == [("named", False)]


def test_a_revert_names_its_culprit_even_one_that_only_removed_code_or_was_a_merge(clone):
    clone.commit("Add totals", {"a.py": module("total")})
    removal = clone.commit("Drop a step", {"a.py": ("    total_4 = step(4)\n", "")})
    clone.git("revert", "--no-edit", removal)
    first = clone.git("rev-parse", "HEAD")
    clone.git("switch", "--quiet", "--create", "topic")
    clone.commit("Start the tax", {"tax.py": "rate = 19\n"})
    clone.commit("Finish the tax", {"tax.py": "import os\nrate = 19\n"})
    clone.git("switch", "--quiet", "main")
    clone.git("merge", "--no-ff", "--no-edit", "topic")
    merge = clone.git("rev-parse", "HEAD")
    second = clone.commit(f"Fix the rate\n\nBroken by {merge[:8]}", {"tax.py": ("19", "0.19")})
    assert found(clone, "named") == [(merge, second, "tax.py", 2, 2), (removal, first, "a.py", 4, 4)]


@pytest.mark.parametrize(
    ("name", "comment", "line_end"),
    [("a.py", "# {}", "\n"), ("src/café menu.c", "/* {} */", "\r\n"), ("a.lua", "-- {}", "\n")],
)
def test_tracing_looks_past_comments_formatting_and_tests(clone, name, comment, line_end):
    culprit = clone.commit("Add totals", {name: module("total").replace("\n", line_end)})
    clone.commit("Explain", {name: ("advance()", f"advance()  {comment.format('each row')}")})
    clone.commit("Reformat", {name: (" <= len(rows)", "<=len( rows )"), "tests/test_a.py": "check(1)\n"})
    clone.commit("Fix what it says", {name: ("each row", "every row")})
    clone.commit("Fix the check", {"tests/test_a.py": "check(2)\n"})
    fix = clone.commit("Fix an overrun", {name: ("<=", "<"), "tests/test_a.py": "check(3)\n"})
    assert found(clone, "traced") == [(culprit, fix, name, 10, 10)]


def test_tracing_follows_code_that_moved_to_another_file(clone):
    culprit = clone.commit("Add totals", {"a.py": module("total") + module("tax").replace("<=", "!=")})
    clone.commit("Split", {"a.py": module("tax").replace("<=", "!="), "b.py": module("total")})
    fix = clone.commit("Fix an overrun", {"b.py": ("<=", "<")})
    assert found(clone, "traced") == [(culprit, fix, "a.py", 10, 10)]


def test_a_missing_guard_is_traced_to_the_line_that_needed_it(clone):
    clone.commit("Add totals", {"a.py": module("total")})
    culprit = clone.commit("Divide", {"a.py": ("step(4)\n", "step(4)\n    mean = total / len(rows)\n")})
    fix = clone.commit("Fix a crash", {"a.py": ("    mean =", "    if not rows: return\n    mean =")})
    assert found(clone, "traced") == [(culprit, fix, "a.py", 6, 6)]


def test_tracing_gives_up_when_two_commits_could_be_to_blame(clone, capsys):
    clone.commit("Add totals", {"a.py": module("total"), "b.py": module("tax")})
    clone.commit("Tune", {"a.py": ("step(8)", "leap(8)"), "b.py": ("step(1)", "leap(1)")})
    clone.commit("Fix an overrun", {"a.py": ("<=", "<")})  # a later commit changed the line above
    clone.commit("Fix both", {"b.py": module("tax").replace("<=", "<")})
    assert mined(clone, "--kind", "traced") == []
    assert "None of the 2 fixes" in capsys.readouterr().err


@pytest.mark.parametrize("cover_comes", ["before", "after"])
def test_a_replanted_bug_hides_in_a_real_change_with_no_trace_of_its_fix(tmp_path, cover_comes):
    clone = Clone(tmp_path / "shop")
    clone.commit("Start", {"a.py": module("total"), "NEWS.md": "News\n"})
    cover = {"b.py": module("tax")}
    change = clone.commit("Add the tax", cover) if cover_comes == "before" else None
    mended = ("    while total_index <= len", "    # Secret: stop in time.\n    while total_index < len")
    files = {"a.py": mended, "NEWS.md": "Secret overrun\n", "tests/test_a.py": "secret()\n"}
    fix = clone.commit("Fix the secret overrun", files)
    change = change or clone.commit("Add the tax", cover)
    before = clone.state()
    assert found(clone, "replanted") == [(change, fix, "a.py", 10, 10)]
    benchmark("mine", "ws", "--from-git", clone.folder, "--kind", "replanted")
    assert clone.state() == before

    git = checkout("ws")
    assert git("diff", "--numstat", "origin/base") == "1\t1\ta.py\n20\t0\tb.py\n"
    assert Path("seen/a.py").read_text() == module("total")
    assert "secret" not in (git("log", "--all", "--patch") + str(only_case("ws")["pull_request"])).lower()


def test_since_and_limit_take_the_newest_fixes(tmp_path):
    clone = with_bugs(tmp_path / "shop", 3)
    assert [case["title"] for case in mined(clone, "--limit", 2)] == ["Add part2", "Add part1"]
    # The seven commits are a day apart, from 15 November 2023.
    assert [case["title"] for case in mined(clone, "--since", "2023-11-20")] == ["Add part2"]


def test_what_cannot_be_mined_gets_a_sentence_and_no_workspace(clone, tmp_path, capsys):
    with_bugs(tmp_path / "deep", 1)
    clone.git("clone", "--quiet", "--depth=1", f"file://{tmp_path}/deep", tmp_path / "shallow")
    Clone(tmp_path / "empty")
    (tmp_path / "plain").mkdir()
    causes = {
        "shallow": "git fetch --unshallow",
        "shop": "No fix was found among 1 commit",
        "empty": "has no commit yet",
        "plain": "is not a git repository",
        "absent": "is not a folder",
    }
    for name, cause in causes.items():
        benchmark("mine", "ws", "--from-git", name, status=1)
        assert cause in capsys.readouterr().err
    benchmark("mine", "--from-git", "deep", status=2)
    assert not Path("ws").exists()


def test_a_commit_or_a_range_is_added_by_hand_and_takes_complete_gold(clone, capsys):
    first = clone.commit("Add totals", {"a.py": module("total")})
    clone.commit("Add the tax", {"b.py": module("tax")})
    benchmark("add", "ws", "--from-git", clone.folder, first, "main~2..main")
    files = [
        yaml.safe_load(path.read_text())["snapshot"]["changed_files"] for path in Path("ws/cases").iterdir()
    ]
    assert sorted(files) == [["a.py"], ["a.py", "b.py"]]
    overrun = {"title": "Overrun", "body": "One too far.", "location": {"path": "a.py", "start_line": 10}}
    apply_gold("ws", first[:8], {"findings": [overrun]})
    assert sorted(daydream.load("ws").cases["complete"]) == [False, True]
    for revision, cause in (("nowhere", "no commit or branch"), ("main..main~1", "changes nothing")):
        benchmark("add", "ws", "--from-git", clone.folder, revision, status=1)
        assert cause in capsys.readouterr().err


def confirmation(given):
    visible = "part1" in given["fix_message"]
    return {"reason": "Read it.", "visible": visible, "title": "Reads past the end", "body": "It uses <=."}


def test_a_model_words_the_gold_and_drops_what_it_cannot_see(tmp_path, monkeypatch):
    clone = with_bugs(tmp_path / "shop", 2)
    with Provider(lambda request: confirmation(judging.fenced(request, "input"))) as provider:
        judging.use(provider, monkeypatch)
        for _ in range(2):
            benchmark("mine", "ws", "--from-git", clone.folder, "--judge", "model")
    assert len(provider.requests) == 2  # the second time, from the cache
    assert "+    while part" in judging.fenced(provider.requests[0], "input")["change_diff"]
    curation = only_case("ws")["curation"]
    assert (curation["findings"][0]["title"], curation["confirmed_by"]) == (
        "Reads past the end",
        "model:judge-1",
    )
    benchmark("validate", "ws")


def test_an_agents_answers_reach_cases_that_were_stored_before_it_gave_them(tmp_path):
    command = ("mine", "ws", "--from-git", with_bugs(tmp_path / "shop", 2).folder, "--judge", "agent:me")
    benchmark(*command, "--out", "out")
    [path] = Path("out/tmp/batches").glob("confirm-*.json")
    batch = json.loads(path.read_text())
    answers = {number: confirmation(given) for number, given in batch["items"].items()}
    Path(batch["answerFile"]).write_text(json.dumps({"batch": batch["batch"], "answers": answers}))
    store([], Path("out"))
    benchmark(*command, "--out", "out")
    assert daydream.load("ws").gold["title"].to_list() == ["Reads past the end"]
