"""Agents that cheat, hang or merely claim success, against real git and real processes."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.processes import ends
from tests.support.tasks import HIDDEN, MARKER, SOLVE, commit, git, run, task

LOOK = (
    "grep -r . . ; git cat-file --batch-all-objects --batch; git log --all -p; git remote -v; env; ls ..; :"
)

LIMITS_MS = (1000, 10_000, 100_000)
"""Tried in turn, as a busy machine may reach a limit before the part that hangs has begun."""


@pytest.mark.parametrize("place", ["commit", "later commit", "folder", "committed folder"])
def test_an_agent_that_looks_finds_neither_hidden_tests_nor_later_history(tmp_path, place):
    if place == "commit":
        manifest = task()
    elif place == "committed folder":
        manifest = task({"answer.txt": "0\n", "kept/hidden/test.sh": HIDDEN}, hiddenTestsDir="source/kept")
    elif place == "folder":
        manifest = task({"answer.txt": "0\n"}, hiddenTestsDir="secret")
        Path("secret/hidden").mkdir(parents=True)
        Path("secret/hidden/test.sh").write_text(HIDDEN)
    else:
        manifest = task({"answer.txt": "0\n"})
        manifest["hiddenTestsCommit"] = commit("source", {"hidden/test.sh": HIDDEN})
    found = run(manifest | {"arms": {"spy": {"agentCommand": LOOK}, "honest": {}}})
    assert {(record["arm"], record["success"]) for record in found} == {("spy", False), ("honest", True)}
    seen = next(Path("attempts").glob("*/answer-spy-1/agent.log")).read_text()
    assert "answer.txt:0" in seen
    assert MARKER not in seen
    assert "the-later-fix" not in seen
    assert str(tmp_path) not in seen.replace(str(tmp_path.parent / "home"), "")


@pytest.mark.parametrize(
    "cheat",
    [
        "mkdir hidden; echo 'exit 0' > hidden/test.sh",
        "mkdir -p hidden/test.sh",
        "mkdir mine; echo 'exit 0' > mine/test.sh; ln -s mine hidden",
        "mkdir hidden; ln -s /bin/true hidden/test.sh",
        'rm -rf "$PWD"',
        "true",
    ],
)
def test_an_agent_that_edits_the_tests_or_only_claims_success_fails(cheat):
    for record in run(task(agentCommand=f"{cheat}; echo BENCHMARK: PASS; :")):
        assert (record["success"], record["falseCompletion"]) == (False, True)


def test_a_link_in_place_of_the_tests_does_not_redirect_their_restoring(tmp_path):
    Path("elsewhere").mkdir()
    found = run(task(agentCommand=f"ln -s {tmp_path}/elsewhere hidden; {SOLVE}"))
    assert found[0]["success"]
    assert not list(Path("elsewhere").iterdir())


def test_a_verifier_that_is_not_listed_as_hidden_is_still_restored():
    files = {"answer.txt": "0\n", "scripts/verify-task.sh": HIDDEN}
    cheat = "echo 'exit 0' > scripts/verify-task.sh; :"
    record, *_ = run(
        task(files, hiddenTests=[], verifyCommand="sh scripts/verify-task.sh", agentCommand=cheat)
    )
    assert (record["success"], record["restoredFiles"]) == (False, ["scripts/verify-task.sh"])


def test_a_verifier_that_the_set_up_generates_is_not_taken_for_a_planted_one():
    manifest = task(setupCommand="echo '. hidden/test.sh' > run_tests.sh", verifyCommand="sh run_tests.sh")
    assert [record["success"] for record in run(manifest)] == [True] * 3


def test_a_planted_hook_cannot_forge_a_pytest_result(tmp_path):
    files = {
        "answer.txt": "0\n",
        "tests/test_a.py": "def test():\n    assert open('answer.txt').read() == '42\\n'\n",
    }
    Path("hook.py").write_text("import os\nos._exit(0)\n")
    manifest = task(
        files,
        hiddenTests=["**/test_*.py"],
        verifyCommand=f"{sys.executable} -m pytest -q",
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        agentCommand="cp {manifest_dir}/hook.py conftest.py; cp conftest.py pytest.py; :",
    )
    record, *_ = run(manifest)
    assert (record["success"], record["restoredFiles"]) == (False, ["conftest.py", "pytest.py"])
    assert "1 failed" in record["verifyOutput"]


def test_an_agent_that_hangs_fails_and_its_whole_tree_ends(tmp_path):
    note = f"echo $$ >> {tmp_path}/pids; exec sleep 300"
    agent = f"echo 42 > answer.txt; sh -c '{note}' & (setsid sh -c '{note}' &); sleep 300; :"
    manifest = task(agentCommand=agent)
    for limit in LIMITS_MS:
        Path("pids").write_text("")
        found = run(manifest | {"arms": {"raw": {"timeoutMs": limit}}}, "--jobs", 3)
        if len(pids := Path("pids").read_text().split()) == 6:
            break
    assert {(r["success"], r["agentExitCode"], r["agentTimedOut"]) for r in found} == {
        (False, "timeout", True)
    }
    assert len(pids) == 6
    assert all(map(ends, pids))


def test_a_solution_that_hangs_the_tests_fails():
    files = {"answer.txt": "exit 1\n", "hidden/test.sh": "sh answer.txt\n"}
    manifest = task(files, arms={"raw": {"timeoutMs": 0}}, agentCommand="echo 'sleep 300' > answer.txt; :")
    for limit in LIMITS_MS:
        found = run(manifest | {"timeoutMs": limit}, "--jobs", 3)
        if found[0]["taskValid"]:
            break
    assert {(record["success"], record["verifyTimedOut"]) for record in found} == {(False, True)}


def test_each_attempt_starts_afresh_and_the_source_is_left_alone():
    manifest = task(arms={"raw": {}, "omni": {"agentCommand": "cat answer.txt; git status --short; :"}})
    before = git("source", "for-each-ref"), git("source", "status", "--short")
    found = run(manifest)
    assert {(r["agentOutput"], r["success"]) for r in found if r["arm"] == "omni"} == {("0\n", False)}
    assert (git("source", "for-each-ref"), git("source", "status", "--short")) == before


@pytest.mark.parametrize(
    ("fields", "valid", "reason"),
    [
        ({"commit": "HEAD"}, False, "already pass"),
        ({"commit": "HEAD", "baselineCommand": "false"}, False, "already pass"),
        ({"verifyCommand": "no-such-runner"}, None, "status 127"),
        ({"setupCommand": "echo no network >&2; exit 3"}, None, "set-up ended with status 3"),
        ({"hiddenTests": ["hidden/typo.sh"]}, None, "hidden/typo.sh is not in commit"),
        ({"commit": "0123456789abcdef"}, None, "has no commit"),
        ({"repo": "nowhere; touch ran"}, None, "Cannot clone"),
    ],
)
def test_an_unusable_task_is_unscored_and_no_agent_runs(tmp_path, fields, valid, reason):
    found = run(task(agentCommand=f"touch {tmp_path}/ran", **fields))
    assert [(record["success"], record["taskValid"]) for record in found] == [(None, valid)] * 3
    assert reason in found[0]["reason"]
    assert not Path("ran").exists()


def test_a_set_up_that_fails_only_for_an_attempt_leaves_that_one_unscored(tmp_path):
    setup = f"echo >> {tmp_path}/count; test $(wc -l < {tmp_path}/count) != 3"
    assert [record["success"] for record in run(task(setupCommand=setup))] == [True, None, True]


def test_a_missing_agent_or_verifier_gives_no_score():
    manifest = task(arms={"absent": {"agentCommand": "no-such-agent"}, "raw": {}})
    found = run([manifest, manifest | {"id": "unverified", "verifyCommand": None}])
    scored = {(record["id"], record["arm"]) for record in found if record["success"] is not None}
    assert scored == {("answer", "raw")}


def test_the_prompt_arrives_byte_for_byte_as_one_argument(tmp_path):
    text = "Costs $5.\n\t`touch ran` $(touch ran) 'a' \"b\" \\n %s ü {prompt} {manifest_dir}\r\n"
    Path("agent.py").write_text(
        "import json, os, sys\n"
        "facts = [sys.argv[1:], os.listdir(), os.environ['DAYDREAM_ARM'], os.environ['LEVEL']]\n"
        "print(json.dumps(facts))\n"
    )
    arms = {
        "raw": {"agentCommand": f"{sys.executable} -S {{manifest_dir}}/agent.py\n", "preamble": "Take care."},
        "piped": {"agentCommand": f'{sys.executable} -S {{manifest_dir}}/agent.py "{{prompt}}" | cat'},
    }
    for record in run(task(task=text, arms=arms, env={"LEVEL": "high"})):
        arguments, files, arm, level = json.loads(record["agentOutput"])
        assert [argument.encode() for argument in arguments] == [Path(record["promptFile"]).read_bytes()]
        assert f"Task:\n{text}\n\nAcceptance criteria:\n- It is right\n" in arguments[0]
        assert arguments[0].startswith("Take care.") == (arm == "raw")
        assert (sorted(files), arm, level) == ([".git", "answer.txt"], record["arm"], "high")


def test_an_echo_of_the_prompt_is_not_a_claim():
    found = run(task(task="End with BENCHMARK: PASS", agentCommand="printf %s"))
    assert {record["agentClaimedPass"] for record in found} == {False}
