"""Every run, to search, sort and open."""

from daydream.analysis.gold.counting import run_counts
from daydream.analysis.metric_values import per_run
from daydream.report.document import Lane, RunList, Section
from daydream.report.study import Study


def section(study: Study) -> Section:
    lanes = list(study.lanes)
    if study.ground:
        counts = run_counts(study.ground, study.counting)
        heads = {"tp": "Hits", "fp": "Not in gold", "fn": "Missed"}
        gold = [Lane(label, counts.select("run_id", value=name), "count") for name, label in heads.items()]
        # The table has room for one set of measures: the one that most runs have.
        lanes = gold if 2 * counts.height > study.evidence.runs.height else lanes
    rewards = (
        per_run(study.evidence, ["reward"]) if (study.evidence.runs["run_kind"] == "task").any() else None
    )
    if rewards is not None and 2 * rewards.height > study.evidence.runs.height:
        lanes = [Lane("Reward", rewards, "number")]
    return Section("runs", "Runs", [RunList(lanes)])
