"""One run as Markdown: its totals, and a row for each phase."""

from collections import Counter
from typing import Any

import polars as pl

from daydream.analysis.behaviour.cost import known_sum, usage_by
from daydream.evidence.model import Evidence
from daydream.evidence.pricing.price_list import BUILT_IN, PRICE_FILE, REPORTED
from daydream.report.phases import phase_name
from daydream.report.text import tables
from daydream.report.text.summary import escaped
from daydream.support.wording import formatted, listed

_ORIGINS = {
    REPORTED: "reported by the backend",
    PRICE_FILE: "from your price file",
    BUILT_IN: "from list prices",
}
_HEADINGS = ("Phase", "Model", "Steps", "Tools", "Input (cached)", "Output", "Cost", "Latency")


def cost_origin(source: str | None) -> str:
    parts = [_ORIGINS[name] for name in (source or "").split("+") if name in _ORIGINS]
    return parts[0] if len(parts) == 1 else ", ".join(f"partly {part}" for part in parts)


def by_phase(evidence: Evidence) -> pl.DataFrame:
    """``usage_by`` phase with its ``name``, ``tools`` and ``seconds``, in the order in which they began."""
    phases = usage_by(evidence, "phase").sort("start", nulls_last=True, maintain_order=True)
    calls = Counter(evidence.tool_calls["phase"])
    elapsed = (pl.col("end") - pl.col("start")).dt.total_microseconds() / 1e6
    return phases.with_columns(
        name=pl.Series(map(phase_name, phases["phase"]), dtype=pl.String),
        tools=pl.Series([calls[phase] for phase in phases["phase"]], dtype=pl.Int64),
        seconds=pl.when(pl.col("steps") > 1).then(elapsed),
    )


def _count(value: int | None) -> str:
    return formatted(value, "count")


def _hit_rate(row: dict[str, Any]) -> str | None:
    cached, tokens = row["cached_tokens"], row["input_tokens"]
    return (
        formatted(cached / tokens, "percent") if cached is not None and tokens and cached <= tokens else None
    )


def _cost(whole: float | None, known: float | None) -> str:
    if whole is None and known:
        return f"at least {formatted(known, 'usd')}"
    return formatted(whole, "usd", "unavailable")


def _duration(seconds: float | None) -> str:
    if seconds is None or seconds < 1:
        return "n/a" if seconds is None else "under 1s"
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}h {minutes % 60}m"
        if minutes >= 60
        else f"{minutes}m {rest}s"
        if minutes
        else f"{rest}s"
    )


def _facts(evidence: Evidence, phases: pl.DataFrame) -> dict[str, str | None]:
    run = evidence.runs.row(0, named=True)
    models = list(dict.fromkeys(name for names in phases["models"] for name in names)) or [
        run["model"] or "n/a"
    ]
    origin = f" ({cost_origin(run['cost_source'])})" if run["cost_usd"] is not None else ""
    cached = f" ({_count(run['cached_tokens'])} cached, {rate} hit)" if (rate := _hit_rate(run)) else ""
    known = run["input_tokens"] is not None or run["output_tokens"] is not None
    return {
        "Run": escaped(run["run_id"]),
        "Status": run["status"],
        "Error": escaped(run["error"] or ""),
        "Agent": escaped(" ".join(filter(None, [run["reviewer"], run["release"]]))),
        "Model": escaped(listed(models)),
        "Cost": _cost(run["cost_usd"], phases.select(known_sum("known_usd")).item()) + origin,
        "Tokens": f"{_count(run['input_tokens'])} in{cached}, {_count(run['output_tokens'])} out"
        if known
        else "n/a",
        "Steps / tool calls": f"{phases['agent_steps'].sum():,} / {evidence.tool_calls.height:,}",
        "Duration": _duration(run["duration_s"]),
        "Findings": None if run["finding_count"] is None else _count(run["finding_count"]),
    }


def _row(phase: dict[str, Any]) -> list[str]:
    used = phase["input_tokens"] or phase["output_tokens"]
    return [
        escaped(phase["name"]),
        escaped(", ".join(phase["models"]) or "n/a"),
        _count(phase["agent_steps"]),
        _count(phase["tools"]),
        _count(phase["input_tokens"]) + (f" ({rate})" if (rate := _hit_rate(phase)) else ""),
        _count(phase["output_tokens"]),
        _cost(phase["cost_usd"], phase["known_usd"]) if used or phase["known_usd"] is not None else "n/a",
        _duration(phase["seconds"]),
    ]


def _notes(evidence: Evidence, phases: pl.DataFrame) -> list[str]:
    run = evidence.runs.row(0, named=True)
    notes = []
    if run["status"] == "partial" and "lower bounds" in (run["limitation"] or ""):
        notes.append("The run was interrupted, so its tokens and cost are lower bounds.")
    unpriced = sorted({name or "an unnamed model" for names in phases["unpriced_models"] for name in names})
    if run["cost_usd"] is None and (run["input_tokens"] or run["output_tokens"]):
        names = listed(unpriced or [run["model"] or "an unnamed model"])
        notes.append(f"No price is known for {escaped(names)}; add one to `~/.daydream/prices.toml`.")
    if (unseen := (run["input_tokens"] or 0) - int(phases["input_tokens"].sum())) > 0:
        notes.append(f"The recorded total has {unseen:,} more input tokens than the steps show.")
    return notes


def markdown(evidence: Evidence) -> str:
    """The summary of the evidence's only run."""
    phases = by_phase(evidence)
    run = evidence.runs.row(0, named=True)
    if phases.height == 1 and run["cost_usd"] is not None:  # some agents report only the total
        phases = phases.with_columns(cost_usd=run["cost_usd"], known_usd=run["cost_usd"])
    facts = "\n".join(f"- **{name}:** {value}" for name, value in _facts(evidence, phases).items() if value)
    rows = [_HEADINGS, *map(_row, phases.iter_rows(named=True))]
    table = tables.markdown(rows, right=range(2, len(_HEADINGS)))
    return "\n\n".join(["## Run summary", facts, "## By phase", table, *_notes(evidence, phases)]) + "\n"
