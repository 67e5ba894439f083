import json

import pytest

import daydream
from daydream.analysis.behaviour.evaluation import evaluate
from daydream.execution.review.recording.evaluation_json import evaluate_folder
from tests.support.trajectories import sample_run, write

# Where the stored evaluations are known to be wrong, with the right value worked out from the files.
CORRECTIONS = {
    "47aebb4f": {
        # An agent's model is the one it spent most on, not the first seen.
        "cost.by_agent.main.model": "claude-opus-5",
        "cost.by_agent.deep-uncovered-0.model": "claude-haiku-4-5",
        "tools.write_ratio": round(9 / 31, 4),  # Edit writes too
        "tools.redundant_reads.deep-python.file": "ledger/invoice.py",
        # The sweep's agent did read README.md.
        "grounding.grounding_rate": 3 / 5,
        "grounding.grounded_count": 3,
        "grounding.ungrounded_count": 2,
        "grounding.findings.uncovered 1.file_was_read": True,
        "grounding.findings.uncovered 1.grounded": True,
    },
    "48ed52eb": {
        "cost.by_agent.main.model": "gpt-5.6-sol",
        "tools.write_ratio": round(2 / 15, 4),
        # logging.info is not a file.
        "grounding.grounding_rate": 1.0,
        "grounding.grounded_count": 5,
        "grounding.ungrounded_count": 0,
        "grounding.findings.python 4.unread_rationale_refs": [],
        "grounding.findings.python 4.grounded": True,
        "training_signals.clean_for_training": 5,
        "training_signals.needs_review": 0,
        "training_signals.trajectories.deep-python.noise_flags": [],
        "training_signals.trajectories.deep-python.training_quality": "clean",
    },
    "d0aedd5d": {
        # An unknown cost is not 0.
        "cost.total_cost_usd": None,
        **{f"cost.by_agent.{agent}.cost_usd": None for agent in ("main", "deep-python", "deep-structure")},
        "tools.write_ratio": 2 / 5,
    },
    "5284ee8a": {
        # The interrupted call is priced: 29,723 in of which 22,009 cached, and 28 out.
        "cost.total_cost_usd": 0.204579 + (7714 * 2 + 22_009 * 0.2 + 28 * 10) / 1e6,
        "cost.by_agent.deep-python.cost_usd": (7714 * 2 + 22_009 * 0.2 + 28 * 10) / 1e6,
        "cost.by_agent.main.model": "claude-opus-5",
        # Nothing was shipped; the two records stand under before_merging.
        "findings.total": None,
        "findings.by_confidence.MEDIUM": None,
        "derived.cost_per_finding_usd": None,
    },
}
NAMES = ("agent", "trajectory", "name", "model")


def flat(value, path=""):
    """Leaves by dotted path. Entries of a list go by their name, so that order does not matter."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {
            next((it[name] for name in NAMES if name in it), None) or f"{it['stack']} {it['id']}": it
            for it in value
        }
    if not isinstance(value, dict):
        return {path: value}
    if path == "grounding":
        value = value | {
            "findings": value["grounded"] + value["ungrounded"],
            "grounded": {},
            "ungrounded": {},
        }
    return {
        key: leaf
        for name, it in value.items()
        for key, leaf in flat(it, f"{path}.{name}".lstrip(".")).items()
    }


def both(samples, tmp_path, prefix):
    folder = sample_run(samples, prefix)
    for path, text in json.loads(
        (samples / f"daydream-archive/checkouts/{folder.name}.json").read_text()
    ).items():
        write(tmp_path / path, text)
    stored = json.loads((folder / "evaluation.json").read_text())
    del stored["daydream_dir"]
    return stored, json.loads(json.dumps(evaluate_folder(folder, tmp_path), allow_nan=False))


@pytest.mark.parametrize("prefix", CORRECTIONS)
def test_it_equals_the_stored_evaluation_apart_from_its_known_faults(samples, tmp_path, prefix):
    stored, ours = map(flat, both(samples, tmp_path, prefix))
    for key, value in (stored | CORRECTIONS[prefix]).items():
        assert ours.get(key) == (pytest.approx(value) if isinstance(value, float) else value), key


def test_pis_cache_reads_tools_and_cost_are_counted(samples, tmp_path):
    stored, ours = both(samples, tmp_path, "64e8cf85")
    assert ours["cost"]["cache_hit_rate"] == round(79_016 / (40_068 + 79_016), 4)
    assert ours["cost"]["total_cost_usd"] > 0 and ours["cost"]["cost_source"] == "built_in"
    assert ours["tools"]["redundant_reads"] == [
        {"agent": "deep-structure", "file": "jobq/worker.py", "read_count": 2}
    ]
    for group in (
        "timing",
        "coverage",
        "findings",
        "grounding",
        "exploration_utilization",
        "training_signals",
        "quality",
    ):
        assert flat(stored[group], group).items() <= flat(ours[group], group).items()


def test_a_killed_runs_unfinished_trajectories_are_counted(samples, tmp_path):
    stored, ours = both(samples, tmp_path, "d803129d")
    assert (ours["trajectory_count"], ours["cost"]["total_input_tokens"], ours["tools"]["total_calls"]) == (
        3,
        48_039,
        6,
    )
    assert (ours["findings"]["total"], ours["findings"]["before_merging"]) == (None, 0)
    assert (ours["quality"], ours["coverage"]) == (stored["quality"], stored["coverage"])


def test_without_a_checkout_the_stored_code_health_stands(samples):
    folder = sample_run(samples, "47aebb4f")
    assert (
        evaluate_folder(folder)["quality"] == json.loads((folder / "evaluation.json").read_text())["quality"]
    )


def test_a_whole_archive_is_evaluated_at_once(samples):
    table = evaluate(daydream.load(samples / "daydream-archive"))
    run = table.filter(run_id=sample_run(samples, "47aebb4f").name).row(0, named=True)
    expected = {
        "tool_calls": 31,
        "agents": 13,
        "coverage": 0.8,
        "grounding_rate": 0.6,
        "utilization_rate": 0.4,
        "high_confidence": 2,
    }
    expected |= {"needs_review": 1, "redundant_reads": 1, "erosion": 0.6581, "cost_per_finding_usd": 0.1166}
    assert table.height == 6 and {name: run[name] for name in expected} == expected
