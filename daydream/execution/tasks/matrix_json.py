"""What ``daydream tasks matrix`` prints: each arm's rates and the paired attempts, in OmniBench's JSON."""

from typing import Any

import polars as pl

from daydream.analysis.task_readiness import MEDIUM_OR_HARD, pairs
from daydream.analysis.tasks import by_arm


def matrix(frame: pl.DataFrame, baseline: str, candidate: str) -> dict[str, Any]:
    """``summary``, ``pairs`` and ``comparison`` in OmniBench's shape. No mean includes unknowns."""
    ran = pl.col("success").is_not_null()
    further = frame.group_by("arm").agg(
        interventionCount=pl.when(pl.col("interventions").count() > 0).then(pl.col("interventions").sum()),
        mediumHardRate=pl.col("success").filter(MEDIUM_OR_HARD).mean(),
        telemetryCompleteRate=pl.col("telemetry_complete").filter(ran).mean(),
    )
    summary = (
        by_arm(frame)
        .join(further, on="arm", maintain_order="left")
        .select(
            "arm",
            "unscored",
            *further.columns[1:],
            runs="attempts",
            executed="scored",
            successRate="success",
            successLow="success_low",
            successHigh="success_high",
            falseCompletionCount="false_completions",
            falseCompletionRate="false_completion",
            avgCost="cost_usd",
            avgWallMs=pl.col("duration_s") * 1000,
        )
    )
    arms = summary.rows_by_key("arm", named=True, unique=True)
    paired = pairs(frame, baseline, candidate)
    ratios = ["costRatio", "wallRatio", "interventionReduction"]
    listed = paired.select(
        id="case_id",
        repo="tenant",
        run="round",
        difficulty="difficulty",
        uplift=pl.col("uplift").cast(int),
        **{name: name for name in ratios},
    )
    return {
        "summary": {"raw": arms.get("raw"), "omni": arms.get("omni"), "byArm": arms},
        "pairs": listed.to_dicts(),
        "comparison": {
            "baseline": baseline,
            "candidate": candidate,
            "pairs": paired.height,
            **paired.select(pl.col("uplift", *ratios).mean()).row(0, named=True),
        },
    }
