import daydream
from daydream.execution.review.recording.evaluation_json import evaluate_folder
from tests.support.trajectories import document, edit, review, score, step, write


def reading(*paths):
    return [("Read", {"file_path": path}, "x") for path in paths]


def test_paths_are_compared_by_whole_parts():
    calls = reading("/srv/shop/data.py", "vendor/b.py", "./c.py", "/elsewhere/src/d.py")
    findings = [("a.py", ""), ("./c.py", ""), ("", ""), ("b.py", "")]
    folder = review("run", changed=["a.py", "b.py", "c.py", "src/d.py"], calls=calls, findings=findings)
    evaluation = evaluate_folder(folder)
    assert evaluation["coverage"]["uncovered_files"] == ["a.py", "b.py"]
    assert [entry["id"] for entry in evaluation["grounding"]["grounded"]] == [2]
    evidence = daydream.load(folder)
    assert (score(evidence, "coverage"), score(evidence, "grounding_rate")) == (0.5, 0.25)


def test_only_whole_names_of_files_count_as_cited():
    rationales = {
        "Calls logging.info, resp.json() and/or Node.js, e.g. v1.2.": [],
        "See https://example.com/docs/guide.md and web/App.tsx:12.": [],
        "As in App.tsx.": [],
        "Unlike `cmd/main.go` and src/lib.rs, (tests/a.test.ts).": [
            "cmd/main.go",
            "src/lib.rs",
            "tests/a.test.ts",
        ],
        "Breaks other.go and .github/ci.yml": [".github/ci.yml", "other.go"],
    }
    findings = [("web/App.tsx", text) for text in rationales]
    folder = review(
        "run", changed=["web/App.tsx", "pkg/other.go"], calls=reading("web/App.tsx"), findings=findings
    )
    grounding = evaluate_folder(folder)["grounding"]
    entries = sorted(grounding["grounded"] + grounding["ungrounded"], key=lambda entry: entry["id"])
    assert [entry["unread_rationale_refs"] for entry in entries] == list(rationales.values())


def test_a_stacks_findings_need_its_own_agents_reads_and_shipped_ones_anyones():
    folder = review("run", changed=["a.py", "b.py"], findings=[("a.py", ""), ("b.py", "")])
    for name, path in (("deep-python-0", "a.py"), ("deep-python-1", "b.py"), ("fix-c", "c.py")):
        child = document(step(1, phase=name.partition("-")[0], calls=reading(path)), name="daydream")
        write(folder / f"trajectories/{name}.json", child)
    write(folder / "deep/stack-python#0-records.json", [{"file": "a.py"}, {"file": "b.py"}])
    grounding = evaluate_folder(folder)["grounding"]
    assert (grounding["grounding_rate"], grounding["shipped"]["grounding_rate"]) == (0.5, 1.0)


def test_reading_a_file_to_fix_it_is_not_reviewing_it():
    folder = review("run", changed=["a.py"], findings=[])
    edit(
        folder / "trajectory.json",
        lambda root: root["steps"].append(step(2, phase="fix", calls=reading("a.py"))),
    )
    evidence = daydream.load(folder)
    assert (score(evidence, "coverage"), score(evidence, "grounding_rate")) == (0, None)


def test_a_redacted_home_folder_is_still_the_checkout():
    calls = reading("/home/[REDACTED_USER]/shop/a.py")
    evidence = daydream.load(review("run", changed=["a.py"], calls=calls, checkout="/home/user/shop"))
    assert evidence.tool_calls["paths"].to_list() == [["a.py"]]


def test_a_command_backends_reads_are_unknown():
    folder = review("run", changed=["a.py"], findings=[("a.py", "")])
    edit(folder / "trajectory.json", lambda root: root["extra"].update(backend="command"))
    assert daydream.load(folder).scores.is_empty()
    evaluation = evaluate_folder(folder)
    assert evaluation["coverage"]["coverage_ratio"] is evaluation["grounding"]["grounding_rate"] is None
    assert evaluation["findings"]["total"] == 1
