"""The deterministic evaluation of one run: the groups of ``evaluation.json``. What is not known is None."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from daydream.analysis.behaviour import Reading, reader_of_agent, with_columns_held
from daydream.analysis.code_health import code_health, share
from daydream.analysis.cost import usage_by
from daydream.evidence import model
from daydream.evidence.checkout import python_sources
from daydream.evidence.model import Evidence
from daydream.evidence.one_run import read_one, stored_quality
from daydream.evidence.prices import with_costs
from daydream.evidence.schema import COUNT, FLAG, NUMBER, TEXT
from daydream.evidence.trajectories.family import MAIN

Group = dict[str, Any]
_AGENT = pl.col("agent")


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
    run = evidence.runs.row(0, named=True)
    steps = with_columns_held(
        evidence.steps.lazy(), message_chars=COUNT, reasoning_chars=COUNT, empty_result=FLAG
    ).collect()
    calls = with_columns_held(evidence.tool_calls.lazy(), action=TEXT).collect()
    context = with_columns_held(evidence.context.lazy(), stack=TEXT, similarity=NUMBER).collect()
    reading = Reading(evidence)
    known = reading.runs.height > 0
    candidates, shipped = reading.candidates(), reading.shipped()
    recorded = dict(evidence.scores.filter(judge="recorded").select("metric", "value").rows())
    tenant, _, number = (run["case_id"] or "").rpartition("#")
    return {
        "session_id": run_id,
        "agent": {"name": run["reviewer"], "version": run["release"], "model_name": run["model"]},
        "status": run["status"],
        "trajectory_count": steps["agent"].n_unique(),
        "cost": _cost(evidence, run),
        "timing": _timing(steps, run["duration_s"]),
        "tools": _tools(calls),
        "coverage": _coverage(reading.files(), context.filter(kind="diff").height),
        "findings": _findings(evidence.findings, run["finding_count"], context),
        "grounding": _grounding(candidates if candidates.height else shipped, known)
        | {"shipped": _grounding(shipped, known and run["finding_count"] is not None)},
        "exploration_utilization": _exploration(steps, calls, known),
        "training_signals": _training(steps, calls, candidates),
        "quality": quality or {name: recorded.get(name) for name in ("erosion", "verbosity")},
        "derived": {"cost_per_finding_usd": share(run["cost_usd"], run["finding_count"])},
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
        "cache_hit_rate": share(run["cached_tokens"], run["input_tokens"]),
        "by_agent": by_agent,
        "by_model": [{"model": row["model"], **_spend(row)} for row in dearest("model") if row["model"]],
    }


def _timing(steps: pl.DataFrame, elapsed: float | None) -> Group:
    at = pl.col("at")
    spans = (
        steps.drop_nulls("at")
        .filter(pl.len().over("agent") > 1)
        .group_by("agent", maintain_order=True)
        .agg(duration_seconds=((at.max() - at.min()).dt.total_microseconds() / 1e6).round(1))
        .sort("duration_seconds", descending=True, maintain_order=True)
    )
    return {
        "total_wall_clock_seconds": None if elapsed is None else round(elapsed, 1),
        "by_agent": spans.to_dicts(),
    }


def _counts(values: pl.Series) -> dict[str, int]:
    return dict(Counter(values.drop_nulls()).most_common())


def _tools(calls: pl.DataFrame) -> Group:
    repeated = (
        calls.filter(action="read")
        .explode("paths")
        .drop_nulls("paths")
        .group_by("agent", file="paths", maintain_order=True)
        .len("read_count")
        .filter(pl.col("read_count") > 1)
    )
    return {
        "total_calls": calls.height,
        "by_type": _counts(calls["tool"]),
        "by_agent": {
            agent: _counts(own["tool"]) for (agent,), own in calls.group_by("agent", maintain_order=True)
        },
        "write_ratio": share(calls.filter(action="write").height, calls.height),
        "redundant_reads": repeated.to_dicts(),
    }


def _coverage(files: pl.DataFrame, changed: int) -> Group:
    read = files.filter("read").height if files.height else None
    return {
        "files_in_diff": changed or None,
        "files_read_by_reviewers": read,
        "coverage_ratio": share(read, changed),
        "uncovered_files": sorted(files.filter(~pl.col("read"))["path"]) if files.height else None,
    }


def _findings(findings: pl.DataFrame, total: int | None, context: pl.DataFrame) -> Group:
    kinds, records = Counter(context["kind"]), Counter(context.filter(kind="record")["stack"])
    stacks = context.filter(kind="stack")["stack"].to_list()
    similarities = context.filter(kind="overlap")["similarity"].drop_nulls()
    return {
        "total": total,
        "before_merging": kinds["record"] if stacks else None,
        "by_confidence": _counts(findings["confidence"]),
        "stacks": [{"name": name, "finding_count": records[name]} for name in stacks],
        "dedup": {
            "record_alt_overlaps": kinds["overlap"],
            "record_duplicates": kinds["duplicate"],
            "avg_overlap_similarity": share(sum(similarities), len(similarities)) or 0.0,
        },
        "merged_review": {"merged_finding_count": total},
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


def _exploration(steps: pl.DataFrame, calls: pl.DataFrame, known: bool) -> Group:
    by_agent = []
    for agent in sorted(set(steps.filter(_AGENT.str.starts_with("deep-"), known)["agent"])):
        reads = [paths for paths in calls.filter(agent=agent)["paths"].to_list() if paths]
        notes = sum(".daydream/exploration/" in path for paths in reads for path in paths)
        by_agent.append(
            {"agent": agent, "total_reads": len(reads), "exploration_reads": notes, "utilized": notes > 0}
        )
    using = sum(entry["utilized"] is True for entry in by_agent)
    return {
        "reviewers_utilizing_exploration": using,
        "total_reviewers": len(by_agent),
        "utilization_rate": share(using, len(by_agent)),
        "by_agent": by_agent,
    }


def _training(steps: pl.DataFrame, calls: pl.DataFrame, candidates: pl.DataFrame) -> Group:
    """Whether each child's trajectory is clean enough to learn from."""
    called, ungrounded = Counter(calls["agent"]), Counter(candidates.filter(~pl.col("grounded"))["reader"])
    children = (
        steps.filter(_AGENT != MAIN)
        .group_by("agent")
        .agg(
            pl.len(),
            pl.col("reasoning_chars", "message_chars", "empty_result").sum(),
            stack=reader_of_agent().first(),
        )
        .sort("agent")
    )
    trajectories = []
    for agent, count, reasoning, message, empty, stack in children.rows():
        flags = ["empty_tool_result"] * empty
        flags += [f"ungrounded_findings:{ungrounded[stack]}"] if ungrounded[stack] else []
        trajectories.append(
            {
                "trajectory": agent,
                "source_file": f"{agent}.json",
                "steps": count,
                "has_reasoning": reasoning > 0,
                "tool_calls": called[agent],
                "reasoning_fraction": share(reasoning, reasoning + message),
                "noise_flags": flags,
                "training_quality": "review" if flags else "clean",
            }
        )
    noisy = sum(bool(entry["noise_flags"]) for entry in trajectories)
    return {
        "total_trajectories": len(trajectories),
        "clean_for_training": len(trajectories) - noisy,
        "needs_review": noisy,
        "trajectories": trajectories,
    }
