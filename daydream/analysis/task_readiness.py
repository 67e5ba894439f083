"""Paired attempts at tasks, and the gates that say whether a candidate is ready."""

import json
import operator
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from daydream.errors import unknown_name
from daydream.evidence.readers.omnibench.results import Thresholds

_SIMPLE = pl.col("difficulty").is_in(["easy", "simple"]).fill_null(False)
MEDIUM_OR_HARD = pl.col("difficulty").fill_null("medium").is_in(["medium", "hard", "long"])
_TESTS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Threshold:
    label: str
    test: str
    threshold: float
    optional: bool = False
    """Applies only when it was measured, or was given a threshold."""


GATES = {
    "uplift": Threshold("Mean uplift on medium and hard tasks", ">=", 0.10),
    "falseCompletionRate": Threshold("Candidate's false-completion rate", "<", 0.03),
    "telemetryCompleteRate": Threshold("Candidate's attempts with full telemetry", ">=", 1),
    "costRatio": Threshold("Mean cost ratio of a pair", "<=", 2.5),
    "pairsPerTask": Threshold("Fewest pairs for any task", ">=", 3),
    "repositories": Threshold("Distinct repositories", ">=", 50),
    "tasks": Threshold("Distinct tasks", ">=", 100),
    "simpleUplift": Threshold("Mean uplift on simple tasks", ">=", -0.02, optional=True),
    "noopPrecision": Threshold("Candidate's no-op precision", ">=", 0.90, optional=True),
    "recoverySuccessRate": Threshold("Candidate's recovery success rate", ">=", 0.75, optional=True),
    "interventionReduction": Threshold("Reduction in human interventions", ">=", 0.30, optional=True),
}


def pairs(frame: pl.DataFrame, baseline: str, candidate: str) -> pl.DataFrame:
    """The two arms' scored attempts at the same task in the same round. A ratio to 0 or unknown is null."""
    scored = frame.filter(pl.col("success").is_not_null())
    measures = ["success", "cost_usd", "duration_s", "human_interventions"]
    before = scored.filter(arm=baseline).select("case_id", "round", *measures)

    def ratio(name: str) -> pl.Expr:
        return pl.when(pl.col(f"{name}_before") > 0).then(pl.col(name) / pl.col(f"{name}_before"))

    return (
        scored.filter(pl.col("arm") != baseline, arm=candidate)
        .drop((f"{name}_before" for name in measures), strict=False)
        .join(before, on=["case_id", "round"], suffix="_before")
        .with_columns(
            uplift=pl.col("success") - pl.col("success_before"),
            costRatio=ratio("cost_usd"),
            wallRatio=ratio("duration_s"),
            interventionReduction=1 - ratio("human_interventions"),
        )
        .sort("case_id", "round")
    )


def _measures(frame: pl.DataFrame, baseline: str, candidate: str) -> dict[str, tuple[float | None, int]]:
    """Each gate's value, and the number of pairs, attempts or tasks behind it."""
    paired = pairs(frame, baseline, candidate)
    own = frame.filter(pl.col("arm") == candidate, pl.col("success").is_not_null())
    values = {
        "uplift": paired.filter(MEDIUM_OR_HARD)["uplift"],
        "falseCompletionRate": own["false_completion"],
        "telemetryCompleteRate": own["telemetry_complete"],
        "costRatio": paired["costRatio"],
        "simpleUplift": paired.filter(_SIMPLE)["uplift"],
        "noopPrecision": paired["noop_precision"],
        "recoverySuccessRate": paired["recovery_success_rate"],
        "interventionReduction": paired["interventionReduction"],
    }
    found = {
        name: (column.to_frame().select(pl.first().cast(pl.Float64).mean()).item(), column.count())
        for name, column in values.items()
    }
    # A valid task that produced no pair at all is the one with the fewest.
    tried = frame.filter(pl.col("arm").is_in([baseline, candidate]), pl.col("task_valid").ne_missing(False))
    counts = dict.fromkeys(tried["case_id"], 0) | dict(paired["case_id"].value_counts().rows())
    return found | {
        "pairsPerTask": (min(counts.values(), default=None), len(counts)),
        "repositories": (paired["tenant"].drop_nulls().n_unique() or None, paired.height),
        "tasks": (paired["case_id"].n_unique(), paired.height),
    }


def recorded_thresholds(frame: pl.DataFrame) -> Thresholds:
    """The thresholds that the manifest set for the newest of these attempts."""
    stated = frame.sort("started_at")["gate_thresholds"].drop_nulls()
    try:
        return {
            name: None if value is None else float(value)
            for name, value in json.loads(stated[-1] if len(stated) else "{}").items()
            if name in GATES
        }
    except (ValueError, TypeError, AttributeError):
        return {}


def gates(
    frame: pl.DataFrame, baseline: str, candidate: str, thresholds: Mapping[str, float | None] | None = None
) -> pl.DataFrame:
    """A row for each gate. ``passed`` is null for one that does not apply; an unknown value fails the others.

    ``thresholds`` replace the defaults, and None turns a gate off.
    """
    stated = dict(thresholds or {})
    for name in stated.keys() - GATES.keys():
        raise unknown_name("gate", name, GATES)
    measures, rows = _measures(frame, baseline, candidate), []
    for name, gate in GATES.items():
        (value, count), threshold = measures[name], stated.get(name, gate.threshold)
        passed = None
        if threshold is not None and (value is not None or not gate.optional or name in stated):
            passed = value is not None and _TESTS[gate.test](round(value, 9), threshold)
        idle = "off" if threshold is None else "not measured"
        result = idle if passed is None else "pass" if passed else "fail"
        label = gate.label
        if name == "uplift" and not frame["difficulty"].count():
            label = "Mean uplift on all tasks (none has a difficulty)"
        rows.append((name, label, value, count, gate.test, threshold, passed, result))
    schema = {"gate": str, "label": str, "value": float, "count": int, "test": str, "threshold": float}
    return pl.DataFrame(rows, schema | {"passed": bool, "result": str}, orient="row")
