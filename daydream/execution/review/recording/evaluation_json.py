"""The groups of figures in a recorded run's ``evaluation.json``."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from daydream.analysis.behaviour.code_health import code_health, share
from daydream.analysis.behaviour.cost import usage_by
from daydream.analysis.behaviour.evaluation import Evaluation
from daydream.evidence import model
from daydream.evidence.loading.one_run import read_one, stored_quality
from daydream.evidence.model import Evidence
from daydream.evidence.pricing.costs import with_costs
from daydream.execution.review.recording.python_sources import python_sources

Group = dict[str, Any]


def evaluate_folder(folder: str | Path, checkout: str | Path | None = None) -> Group:
    """The content of ``evaluation.json`` for a run folder, which is only read.

    Erosion and verbosity are measured on ``checkout``; without one, the stored values stand.
    """
    evidence = with_costs(read_one(Path(folder)))
    quality = code_health(python_sources(Path(checkout))) if checkout else stored_quality(Path(folder))
    place = Path(checkout, ".daydream") if checkout else Path(folder)
    return evaluate_run(evidence, evidence.runs["run_id"][0], quality) | {"daydream_dir": str(place)}


def evaluate_run(evidence: Evidence, run_id: str, quality: Group | None = None) -> Group:
    """The evaluation's groups, from the tables."""
    evidence = model.only_runs(evidence, [run_id])
    tables = Evaluation(evidence)
    run = evidence.runs.row(0, named=True) | tables.runs.row(0, named=True)
    known = tables.reading.runs.height > 0
    tenant, _, number = (run["case_id"] or "").rpartition("#")
    return {
        "session_id": run_id,
        "agent": {"name": run["reviewer"], "version": run["release"], "model_name": run["model"]},
        "status": run["status"],
        "trajectory_count": tables.agents.height,
        "cost": _cost(evidence, run),
        "timing": _timing(tables.agents, run["duration_s"]),
        "tools": _tools(tables, run),
        "coverage": _coverage(tables.files, tables.context.filter(kind="diff").height),
        "findings": _findings(evidence.findings, run, tables.context),
        "grounding": _grounding(tables.candidates if tables.candidates.height else tables.shipped, known)
        | {"shipped": _grounding(tables.shipped, known and run["finding_count"] is not None)},
        "exploration_utilization": _exploration(tables.agents.drop_nulls("utilized").sort("agent"), run),
        "training_signals": _training(tables.agents.drop_nulls("clean").sort("agent"), run),
        "quality": quality or {name: run[name] for name in ("erosion", "verbosity")},
        "derived": {"cost_per_finding_usd": run["cost_per_finding_usd"]},
        "pr": {"pr_number": int(number) if tenant and number.isdecimal() else None, "pr_repo": run["tenant"]},
    }


def _spend(row: Group) -> Group:
    return {
        "cost_usd": None if row["cost_usd"] is None else round(row["cost_usd"], 10),
        "prompt_tokens": row["input_tokens"],
        "completion_tokens": row["output_tokens"],
        "cached_tokens": row["cached_tokens"],
        "steps": row["steps"],
    }


def _cost(evidence: Evidence, run: Group) -> Group:
    def dearest(*by: str) -> list[Group]:
        usage = usage_by(evidence, *by)
        return usage.sort(
            "known_usd", "input_tokens", descending=True, nulls_last=True, maintain_order=True
        ).to_dicts()

    models = [row for row in dearest("agent", "model") if row["model"]]
    by_agent = []
    for row in dearest("agent"):
        own = [used["model"] for used in models if used["agent"] == row["agent"]]
        by_agent.append(
            {"agent": row["agent"], **_spend(row), "model": own[0] if own else None, "models": own}
        )
    return {
        "total_cost_usd": None if run["cost_usd"] is None else round(run["cost_usd"], 10),
        "cost_source": run["cost_source"],
        "total_input_tokens": run["input_tokens"],
        "total_prompt_tokens_raw": run["input_tokens"],
        "total_completion_tokens": run["output_tokens"],
        "total_cached_tokens": run["cached_tokens"],
        "cache_hit_rate": run["cache_hit_rate"],
        "by_agent": by_agent,
        "by_model": [{"model": row["model"], **_spend(row)} for row in dearest("model") if row["model"]],
    }


def _timing(agents: pl.DataFrame, elapsed: float | None) -> Group:
    spans = (
        agents.select("agent", "duration_seconds")
        .drop_nulls()
        .sort("duration_seconds", descending=True, maintain_order=True)
    )
    return {
        "total_wall_clock_seconds": None if elapsed is None else round(elapsed, 1),
        "by_agent": spans.to_dicts(),
    }


def _counts(values: pl.Series) -> dict[str, int]:
    return dict(Counter(values.drop_nulls()).most_common())


def _tools(tables: Evaluation, run: Group) -> Group:
    by_agent = tables.calls.group_by("agent", maintain_order=True)
    return {
        "total_calls": run["tool_calls"],
        "by_type": _counts(tables.calls["tool"]),
        "by_agent": {agent: _counts(own["tool"]) for (agent,), own in by_agent},
        "write_ratio": run["write_ratio"],
        "redundant_reads": tables.repeated_reads.drop("run_id").to_dicts(),
    }


def _coverage(files: pl.DataFrame, changed: int) -> Group:
    read = files.filter("read").height if files.height else None
    return {
        "files_in_diff": changed or None,
        "files_read_by_reviewers": read,
        "coverage_ratio": share(read, changed),
        "uncovered_files": sorted(files.filter(~pl.col("read"))["path"]) if files.height else None,
    }


def _findings(findings: pl.DataFrame, run: Group, context: pl.DataFrame) -> Group:
    kinds, records = Counter(context["kind"]), Counter(context.filter(kind="record")["stack"])
    stacks = context.filter(kind="stack")["stack"].to_list()
    similarities = context.filter(kind="overlap")["similarity"].drop_nulls()
    return {
        "total": run["finding_count"],
        "before_merging": run["before_merging"],
        "by_confidence": _counts(findings["confidence"]),
        "stacks": [{"name": name, "finding_count": records[name]} for name in stacks],
        "dedup": {
            "record_alt_overlaps": kinds["overlap"],
            "record_duplicates": kinds["duplicate"],
            "avg_overlap_similarity": share(sum(similarities), len(similarities)) or 0.0,
        },
        "merged_review": {"merged_finding_count": run["finding_count"]},
        "per_lens": {
            "wonder": kinds["alternative"],
            "per-stack": kinds["record"] - records["uncovered"] - records["structure"],
            "uncovered": records["uncovered"],
            "structure": records["structure"],
        },
    }


def _grounding(findings: pl.DataFrame, known: bool) -> Group:
    entries = [
        {
            "id": int(row["finding_id"]) if (row["finding_id"] or "").isdecimal() else row["finding_id"],
            "stack": row.get("stack"),
            "file": row["path"],
            "confidence": row["confidence"],
            "file_was_read": row["file_was_read"],
            "unread_rationale_refs": row["unread"],
            "grounded": row["grounded"],
        }
        for row in findings.iter_rows(named=True)
    ]
    grounded, ungrounded = ([entry for entry in entries if entry["grounded"] is it] for it in (True, False))
    counts = {
        "total_findings": len(entries),
        "grounded_count": len(grounded),
        "ungrounded_count": len(ungrounded),
    }
    return {
        **(counts if known else dict.fromkeys(counts)),
        "grounding_rate": share(len(grounded), len(entries)),
        "grounded": grounded,
        "ungrounded": ungrounded,
    }


def _exploration(reviewers: pl.DataFrame, run: Group) -> Group:
    return {
        "reviewers_utilizing_exploration": reviewers["utilized"].sum(),
        "total_reviewers": reviewers.height,
        "utilization_rate": run["utilization_rate"],
        "by_agent": reviewers.select("agent", "total_reads", "exploration_reads", "utilized").to_dicts(),
    }


def _training(children: pl.DataFrame, run: Group) -> Group:
    """Whether each child's trajectory is clean enough to learn from."""
    trajectories = [
        {
            "trajectory": child["agent"],
            "source_file": f"{child['agent']}.json",
            "steps": child["steps"],
            "has_reasoning": child["reasoning_chars"] > 0,
            "tool_calls": child["tool_calls"],
            "reasoning_fraction": child["reasoning_fraction"],
            "noise_flags": _noise_flags(child["empty_result"], child["ungrounded"]),
            "training_quality": "clean" if child["clean"] else "review",
        }
        for child in children.iter_rows(named=True)
    ]
    return {
        "total_trajectories": len(trajectories),
        "clean_for_training": run["clean_for_training"],
        "needs_review": run["needs_review"],
        "trajectories": trajectories,
    }


def _noise_flags(empty_results: int, ungrounded: int) -> list[str]:
    flags = ["empty_tool_result" for _ in range(empty_results)]
    if ungrounded:
        flags.append(f"ungrounded_findings:{ungrounded}")
    return flags
