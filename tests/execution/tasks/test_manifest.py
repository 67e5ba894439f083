import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.cli.main import main
from tests.support.tasks import damaged, tasks

TASK = {"id": "one", "repo": "r", "commit": "abc1234", "task": "Fix it.", "acceptance": ["Fixed"], "runs": 3}


def planned(capsys, manifest, *options):
    tasks("plan", manifest, "--json", "-", *options)
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("name", "runs"), [("manifest.example", 10), ("manifest.local.example", 6), ("smoke", 6)]
)
def test_omnibench_manifests_are_accepted_unchanged(samples, capsys, name, runs):
    tasks("plan", samples / "omnibench" / "manifests" / f"{name}.json")
    assert f"arms raw, omni; {runs} runs in all" in capsys.readouterr().out


def test_every_error_is_listed_at_once(capsys):
    broken = [
        TASK | {"runs": 2, "acceptance": [], "task": " "},
        TASK | {"repo": "--upload-pack=x", "hiddenTests": ["ok", "../outside"], "timeoutMs": "soon"},
        "text",
    ]
    tasks("plan", broken, status=1)
    said = capsys.readouterr().err
    for expected in (
        "task 1 (one): task is missing or empty",
        "task 1 (one): acceptance needs at least one entry",
        "task 1 (one): runs should be greater than or equal to 3, not 2",
        "task 2 (one): id is a duplicate of task 1's",
        "task 2 (one): repo must not start with a dash",
        "task 2 (one): hiddenTests[1] must be a path inside the repository",
        "task 2 (one): timeoutMs should be a valid integer",
        "task 3: the entry should be an object",
    ):
        assert expected in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"id": "a",}]', "line 2"),
        ("[" * 200_000, "nested too deeply"),
        ("[]", "no tasks"),
        (json.dumps(TASK)[:-1] + ', "runs": 4}', "'runs' is given twice"),
        (json.dumps(TASK | {"schemaVersion": 2}), "upgrade"),
        (json.dumps(TASK | {"gates": {"uplfit": 0}}), "did you mean 'uplift'"),
        (json.dumps(TASK | {"arms": ["a/b"]}), "arm 1: name must be made of"),
        (json.dumps(TASK | {"task": "x" * 130_000}), "too long for one argument"),
    ],
    ids=range(8),
)
def test_a_manifest_that_cannot_be_used_says_why(capsys, text, message):
    Path("m.json").write_text(text)
    tasks("plan", "m.json", status=1)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(capsys, encoding):
    Path("m.json").write_text(json.dumps(TASK | {"runs": "4"}, indent="\t"), encoding, newline="\r\n")
    assert len(planned(capsys, "m.json")["attempts"]) == 8


@pytest.mark.parametrize(
    ("fields", "warned"),
    [
        ({}, True),
        ({"omniAgentCommand": "other"}, False),
        ({"arms": {"raw": {}, "omni": {"env": {"ROUTER": "1"}}}}, False),
        ({"arms": ["raw", {"name": "omni", "preamble": "Take care."}]}, False),
    ],
)
def test_arms_that_only_their_names_tell_apart_are_warned_of(capsys, fields, warned):
    warnings = planned(capsys, TASK | {"agentCommand": "agent"} | fields)["warnings"]
    assert any("nothing but DAYDREAM_ARM" in warning for warning in warnings) == warned


def test_a_misspelt_field_and_an_undeclared_difference_are_warned_of(capsys):
    manifest = TASK | {
        "verifyComand": "x",
        "notes": "",
        "arms": {"a": {"model": "m", "timeoutMs": 9}, "b": {}},
    }
    warnings = "\n".join(planned(capsys, manifest | {"varies": ["model"]})["warnings"])
    assert "did you mean 'verifyCommand'" in warnings
    assert "differ in timeoutMs" in warnings
    assert "differ in model" not in warnings
    assert "notes" not in warnings


def test_arms_are_interleaved_in_a_seeded_order(capsys):
    manifest = TASK | {"task": None, "tasks": [{"id": f"t{n}", "task": "Do it."} for n in range(20)]}
    del manifest["task"]
    order, again, other = (planned(capsys, manifest, "--seed", seed)["attempts"] for seed in (1, 1, 2))
    assert order == again != other
    assert len({tuple(attempt.values()) for attempt in order}) == 120
    firsts, seconds = order[::2], order[1::2]
    assert all((a["id"], a["run"]) == (b["id"], b["run"]) for a, b in zip(firsts, seconds, strict=True))
    assert min(Counter(attempt["arm"] for attempt in firsts)[arm] for arm in ("raw", "omni")) > 15


def test_an_id_cannot_lead_outside_the_prompts_folder(tmp_path):
    tasks("generate", [TASK | {"id": "../../x"}, TASK | {"id": "../x"}])
    assert len(list((tmp_path / "prompts").glob("x-*.txt"))) == 12


@settings(max_examples=100)
@given(st.data())
def test_any_damage_gives_a_plan_or_a_sentence(data):
    whole = TASK | {"arms": [{"name": "a", "env": {"A": "b"}}], "gates": {"tasks": 1}, "hiddenTests": ["t"]}
    Path("m.json").write_bytes(damaged([whole | {"schemaVersion": 1, "aAgentCommand": "a"}], data, st))
    assert main(["tasks", "plan", "m.json"]) in (0, 1)


@pytest.mark.parametrize("command", ['agent "Do this: {prompt}"', "sh -c 'agent \"{prompt}\"'"])
def test_a_prompt_that_would_not_arrive_whole_is_refused(capsys, command):
    tasks("plan", TASK | {"omniAgentCommand": command}, status=1)
    tasks("plan", TASK, "--agent-command", command, status=1)
    assert capsys.readouterr().err.count("make it a word of its own") == 2


@pytest.mark.parametrize(
    ("fields", "options", "warning"),
    [
        ({"agentCommand": "agent --fast # the new one\n"}, [], "the agent gets no prompt"),
        ({"env": {"KEY": "${A_KEY_THAT_IS_NOT_SET}"}}, [], "${A_KEY_THAT_IS_NOT_SET}, which is not set"),
        ({"ominAgentCommand": "other"}, [], "did you mean omniAgentCommand?"),
        ({}, ["--arms", "raw,omin"], "no arm omin, so it gets no set-up of its own; did you mean omni?"),
    ],
)
def test_a_slip_that_would_spoil_the_run_in_silence_is_warned_of(capsys, fields, options, warning):
    sound = TASK | {"agentCommand": "# Ann's\nagent --tag '#1' --ask={prompt}", "env": {"P": "${PATH}"}}
    usual = planned(capsys, sound)["warnings"]
    assert len(usual) == 4, "alike arms, and no verifyCommand, hiddenTests or timeoutMs"
    assert any(warning in line for line in planned(capsys, sound | fields, *options)["warnings"])
